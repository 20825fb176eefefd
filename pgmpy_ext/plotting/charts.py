"""Charts of source weights, flows and bins."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgmpy_ext.data.columns import check_frame
from pgmpy_ext.data.encoding import aligned
from pgmpy_ext.discretization.measurements import measurements
from pgmpy_ext.messages import position
from pgmpy_ext.plotting.canvas import GREY, INK, PLAIN, axes, fitted, wrapped


def plot_source_weights(estimator: Any, ax: Axes | None = None) -> Axes:
    """The share of each node's estimate that came from each source, and from the target's own rows."""
    weights = fitted(estimator, "source_weights_", "a fitted Transfer, or a CMAP on one")
    shares = np.column_stack([weights, 1 - weights.sum(axis=1)]).clip(0, 1)
    return _heat_map(
        shares,
        list(weights.index),
        [*weights.columns, "own rows"],
        shares >= 0.005,
        "share of the estimate",
        ax,
        cmap="Blues",
        vmin=0,
        vmax=1,
    )


def plot_flow(flow: Any, significance: float = 0.05, ax: Axes | None = None) -> Axes:
    """The normalised flows in a result of `information_flow`, from row to column.

    Those that are significant over all pairs carry their value.
    """
    values = fitted(flow, "normalized", "the result of information_flow")
    marked = flow.p_value.to_numpy() < significance / max(values.size - len(values), 1)
    limit = max(np.abs(values.to_numpy()).max(), 1e-9)
    ax = _heat_map(
        values.to_numpy(),
        list(values.index),
        list(values.columns),
        marked,
        "normalised flow",
        ax,
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
    )
    ax.set(xlabel="effect", ylabel="cause")
    return ax


def _heat_map(
    values: Any, rows: list[Any], columns: list[Any], marked: Any, label: str, ax: Axes | None, **colours: Any
) -> Axes:
    left, below = ([wrapped(name, 32) for name in names] for names in (rows, columns))
    margins = [0.07 * max(len(line) for text in texts for line in text.split("\n")) for texts in (left, below)]
    ax = axes(
        ax,
        2 + margins[0] + (0.6 if len(columns) < 12 else 0.32) * len(columns),
        1.3 + 0.7 * margins[1] + 0.3 * len(rows),
    )
    ax.figure.colorbar(ax.imshow(values, aspect="auto", **colours), ax=ax, label=label, aspect=max(len(rows), 12))
    ax.set_yticks(range(len(rows)), left, fontsize=8, **PLAIN)
    ax.set_xticks(range(len(columns)), below, fontsize=8, rotation=45, ha="right", rotation_mode="anchor", **PLAIN)
    for i, j in np.argwhere(marked):
        colour = "white" if abs(values[i, j]) > 0.6 * colours["vmax"] else INK
        ax.text(
            j,
            i,
            f"{values[i, j]:.{2 if colours['vmax'] > 0.1 else 3}f}".replace("0.", "."),
            ha="center",
            va="center",
            fontsize=7,
            color=colour,
        )
    return ax


def plot_bins(discretizer: Any, data: pd.DataFrame, column: Hashable, y: Any = None, ax: Axes | None = None) -> Axes:
    """A histogram of a column, stacked by the classes `y` if they are given, with the discretiser's cuts."""
    edges = fitted(discretizer, "bin_edges_", "a fitted discretiser")
    position(column, edges, "the columns that were cut,")
    check_frame(data, [column])
    values = measurements(column, data[column])
    cuts = edges[column]
    if values is None:
        raise ValueError(f"{column!r} does not hold numbers. Give the frame from before it was cut.")
    classes = pd.Series(np.zeros(len(data))) if y is None else aligned(pd.Series(y), data)
    codes, names = pd.factorize(classes, use_na_sentinel=False)
    finite = np.isfinite(values)
    ax = axes(ax, 6.5, 3.3)
    colours = [GREY] if y is None else [f"C{k}" for k in range(len(names))]
    ax.hist([values[finite & (codes == k)] for k in range(len(names))], 40, stacked=True, color=colours, alpha=0.8)
    for cut in cuts:
        ax.axvline(cut, color=INK, ls="--")
    ax.secondary_xaxis("top").set_ticks(cuts, [f"{cut:.4g}" for cut in cuts], fontsize=9, rotation=90 * (len(cuts) > 1))
    ax.set_xlabel(wrapped(column, 70), **PLAIN)
    ax.set_ylabel("rows")
    if y is not None:
        legend = ax.legend(
            ax.containers, [f" {name}" for name in names], title=wrapped(classes.name or "", 25), frameon=False
        )
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(**PLAIN)
    return ax
