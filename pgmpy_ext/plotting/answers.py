"""Charts of estimates with their intervals, and of where the doubt comes from."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pgmpy_ext.discretization.bins import readable
from pgmpy_ext.messages import check_number, position
from pgmpy_ext.plotting.canvas import BLUE, INK, PLAIN, RED, axes, fitted, wrapped
from pgmpy_ext.posterior.network import BOUNDS
from pgmpy_ext.tables.layout import Ints

MOST_ROWS = 200


def plot_answers(answers: Any, state: Any = None, threshold: float | None = None, ax: Axes | None = None) -> Axes:
    """Estimates with their intervals, one under the other.

    Parameters
    ----------
    answers : list, dict or DataFrame
        Results of `posterior_.query`, alone, in a list or in a dict by label; or that of `posterior_.predict_proba`.
    state : optional
        For `predict_proba`'s result: the state to show. With two states it is the second by default.
    threshold : float, optional
        A line to draw, such as the risk from which to act. Intervals that cross it are marked.
    """
    table, title = _answers_table(answers, state)
    if not 0 < len(table) <= MOST_ROWS:
        raise ValueError(f"There are {len(table):,} answers, and a plot shows from 1 to {MOST_ROWS}. Choose some.")
    undecided = (
        np.zeros(len(table), bool) if threshold is None else table.lower.lt(threshold) & table.upper.gt(threshold)
    )
    ax = _intervals(table, [wrapped(label, 45) for label in table.index], np.where(undecided, RED, BLUE).tolist(), ax)
    if threshold is not None:
        ax.axvline(threshold, color=INK, ls="--", lw=1)
    if title:
        ax.set_xlim(-0.02, 1.02)
    ax.set_xlabel(wrapped(f"{title or 'estimate'}, with its interval", 60), **PLAIN)
    return ax


def plot_sensitivity(sensitivity: pd.DataFrame, top: int = 10, ax: Axes | None = None) -> Axes:
    """The `top` columns in a result of `posterior_.sensitivity`: their shares of the variance, and their rows."""
    if not isinstance(sensitivity, pd.DataFrame) or not {"node", "parents", "rows", "share"} <= set(sensitivity):
        raise TypeError(f"plot_sensitivity got a {type(sensitivity).__name__}. Give posterior_.sensitivity(question).")
    check_number("top", top, 1, MOST_ROWS, whole=True)
    table = sensitivity.head(min(top, max(int((sensitivity.share > 0).sum()), 1)))
    texts = []
    for node, parents in zip(table.node, table.parents):
        condition = ", ".join(_finding(parent, state) for parent, state in parents.items())
        texts.append(wrapped(f"{node} | {condition}" if parents else node, 50))
    ax = _axes_for_rows(texts, ax)
    bars = ax.barh(range(len(table)), table.share, color=BLUE, alpha=0.8)
    ax.bar_label(bars, [f"{rows:.0f} row{'s' * (round(rows) != 1)}" for rows in table.rows], padding=3, fontsize=8)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlim=(0, 1.19 * table.share.max() or 1), xlabel="share of the answer's variance")  # room for the rows
    return ax


def plot_table(
    estimator: Any,
    node: Hashable,
    state: Any = None,
    given: Mapping[Any, Any] | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """A node's table: each entry's estimate and credible interval, and its rows out of its column's.

    `estimator` is a fitted estimator or its `posterior_`. `state` shows only that state of the node, and `given`
    only those states of its parents.
    """
    table = fitted(estimator, "credible_intervals", "a fitted parameter estimator")(node, level)
    parents = list(table.index.names[:-1])
    keys = table.index.to_frame(index=False, name=range(table.index.nlevels))
    column = np.arange(len(table)) // keys.iloc[:, -1].nunique()
    totals = np.bincount(column, table["count"])[column]
    shown = _chosen_entries(keys, [*parents, node], {**(given or {}), **({} if state is None else {node: state})})
    texts = []
    for *condition, own in keys.iloc[shown].itertuples(index=False):
        parts = [str(readable(own))] if state is None or not parents else []
        parts += [" · ".join(str(readable(value)) for value in condition)] if parents else []
        texts.append(" | ".join(parts))
    ax = _intervals(table.iloc[shown], texts, [BLUE] * len(shown), ax)
    for row in np.flatnonzero(pd.factorize(column[shown])[0] % 2 == 0):
        ax.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", lw=0, zorder=0)
    ax.set(xlim=(-0.02, 1.02), xlabel=f"probability, with {level:.0%} interval")
    counts = [f"{round(n, 1):g} of {round(total, 1):g}" for n, total in zip(table["count"].iloc[shown], totals[shown])]
    ax.secondary_yaxis("right").set_ticks(range(len(shown)), counts, fontsize=8, color=INK)
    event = node if state is None else _finding(node, state)
    ax.set_title(wrapped(f"P({event}{' | ' * bool(parents)}{' · '.join(map(str, parents))})", 60), fontsize=10, **PLAIN)
    return ax


def _chosen_entries(keys: pd.DataFrame, names: list[Hashable], wanted: Mapping[Any, Any]) -> Ints:
    """The rows of `keys`, which has a column for each of `names`, that have the wanted states."""
    keep = np.ones(len(keys), bool)
    for name, state in wanted.items():
        values = keys[position(name, names, f"the variables in the table of {names[-1]!r},")].tolist()
        position(state, dict.fromkeys(values), f"the states of {name!r}, which are")
        keep &= [value == state for value in values]
    if keep.sum() > MOST_ROWS:
        raise ValueError(
            f"The table of {names[-1]!r} has {keep.sum():,} entries, and a plot shows at most {MOST_ROWS}. "
            "Choose some with state= or given=."
        )
    return np.flatnonzero(keep)


def _answers_table(answers: Any, state: Any) -> tuple[pd.DataFrame, str]:
    """A row for each answer and, if all are one probability, its name."""
    title = ""
    if isinstance(answers, pd.DataFrame) and answers.columns.nlevels == 2:
        states = answers.columns.unique(1).tolist()
        if state is None and len(states) != 2:
            raise ValueError(f"The answers are for the states {states}. Choose one with state=.")
        state = states[1 if state is None else position(state, states, "the states")]
        title = f"P({_finding(answers.columns.names[1], state)})"
        answers = answers.loc[:, [own == state for _, own in answers.columns]].droplevel(1, axis=1)
    elif isinstance(answers, Mapping):
        answers = pd.DataFrame(list(answers.values()), [str(label) for label in answers])
    elif isinstance(answers, pd.Series | list | tuple):
        answers = pd.DataFrame([answers] if isinstance(answers, pd.Series) else list(answers))
    if not isinstance(answers, pd.DataFrame) or not set(BOUNDS) <= set(answers):
        raise TypeError("These are not answers with intervals. Give results of posterior_.query or its predict_proba.")
    return answers[BOUNDS], title


def _finding(variable: Hashable, state: Any) -> str:
    """As in "smoker = yes", or for a bin "age ≥ 65"."""
    text = str(readable(state))
    return f"{variable} {text}" if text != str(state) else f"{variable} = {text}"


def _axes_for_rows(texts: Sequence[str], ax: Axes | None) -> Axes:
    """Axes with these labels from top to bottom."""
    lines = [text.split("\n") for text in texts]
    longest = max(len(line) for label in lines for line in label)
    ax = axes(ax, 5.5 + 0.075 * longest, 1.3 + (0.1 + 0.15 * max(map(len, lines))) * len(texts))
    ax.set_ylim(len(texts) - 0.5, -0.5)
    ax.set_yticks(range(len(texts)), texts, fontsize=9, **PLAIN)
    return ax


def _intervals(table: pd.DataFrame, texts: Sequence[str], colours: list[str], ax: Axes | None) -> Axes:
    ax = _axes_for_rows(texts, ax)
    ax.hlines(range(len(table)), table.lower, table.upper, colors=colours, lw=2, alpha=0.6)
    ax.plot(table.estimate, range(len(table)), "o", color=INK, ms=4.5)
    return ax
