"""The picture of a feasible region."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import linprog

from pgmpy_ext.constraints.centre import MAX_BLOCK, boundary_points
from pgmpy_ext.constraints.language import Expression
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.terms import Entries, Locator
from pgmpy_ext.internals import values_of
from pgmpy_ext.plotting.canvas import BLUE, GREY, INK, ORANGE, PLAIN, RED, axes, fitted, wrapped
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
EXPERT_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", GREY)


def plot_region(estimator: Any, entries: Sequence[Expression], ax: Axes | None = None) -> Axes:
    """The values that a fitted CMAP's constraints on entries of tables allow, and the estimate.

    `entries` are two entries, such as `P("cough", "yes", given={"smoker": "no"})`, or the three of one column, which
    are drawn in a triangle. One expert's region comes with the paper's boundary points and centre. Of several
    experts, each one who limits all of `entries` has a region.
    """
    regions: dict[Any, Region] = fitted(estimator, "regions_", "a fitted CMAP")
    layout = next(iter(regions.values())).statements.extension.network
    shown = _locate(layout, entries)
    regions = {name: region for name, region in regions.items() if np.isin(shown, region.entries).all()}
    if not regions:
        raise ValueError(f"No constraint limits all of {list(entries)}, so they have no region. Choose others.")
    view = CORNERS if len(shown) == 3 else np.eye(2)
    ax = axes(ax, 5.5, 5.2)
    handles = []
    for k, region in enumerate(regions.values()):
        colour = EXPERT_COLOURS[k % len(EXPERT_COLOURS)]
        outline = _outline(region, region.position(shown), view)
        handles += ax.fill(*outline.T, facecolor=(colour, 0.2), edgecolor=colour, lw=2)
    names = ["feasible region" if name is None else wrapped(name, 24) for name in regions]
    if None in regions:
        _draw_published_centre(ax, regions[None], regions[None].position(shown), view)
    estimate = np.array([_value(layout, fitted(estimator, "parameters_", "a fitted CMAP"), entry) for entry in shown])
    ax.plot(*estimate @ view, "*", color=RED, ms=14, clip_on=False, label="estimate")
    _draw_frame(ax, entries)
    names += [str(line.get_label()) for line in ax.lines]
    # matplotlib before 3.10 leaves out a label that starts with an underscore, so the names go in afterwards.
    legend = ax.legend([*handles, *ax.lines], ["-"] * len(names), fontsize=8, frameon=False, loc="best")
    for text, name in zip(legend.get_texts(), names):
        text.set_text(name)
        text.set(**PLAIN)
    return ax


def _locate(layout: Layout, entries: Sequence[Expression]) -> Ints:
    """The entries' positions in the flat vector."""
    found = []
    for entry in entries:
        is_one = isinstance(entry, Expression) and len(entry.terms) == 1
        place = Locator(layout).locate(entry.terms[0]) if is_one else None
        if not isinstance(place, Entries) or place.strides:
            raise ValueError(
                f"{entry!r} is not one entry of a table. Write P(variable, state, given=...) with every parent."
            )
        found.append(place.first)
    column = np.flatnonzero(layout.entry_column == layout.entry_column[found[0]]).tolist() if found else []
    if len(found) != 2 and not (len(found) == 3 and sorted(found) == column):
        raise ValueError(f"{list(entries)} cannot be drawn. Give any two entries, or all three of one column.")
    return np.array(found)


def _value(layout: Layout, cpds: list[Any], entry: int) -> float:
    node = layout.entry_node[entry]
    table = values_of(cpds[node], layout.family_names(node), layout.family_states(node))
    return float(table.flat[entry - layout.node_starts[node]])


def _blocks_of(region: Region, own: Ints) -> Bools:
    return np.isin(np.arange(region.n_blocks), region.block[own])


def _outline(region: Region, own: Ints, view: Floats) -> Floats:
    """The corners of the region's shadow on the view, found by pushing outwards on each side until none gives."""
    polytope, walls = region.polytope.select(_blocks_of(region, own))
    moving = np.isin(own, region.free)
    start = region.origin[own] @ view
    if not moving.any():
        return start[None]
    own_walls = np.searchsorted(walls, np.searchsorted(region.free, own[moving]))
    rates = -polytope.walls[own_walls].T @ view[moving]

    def farthest(direction: Floats) -> Floats:
        return start + linprog(-rates @ direction, polytope.walls, polytope.bounds, bounds=(None, None)).x @ rates

    corners = [farthest(np.array(direction)) for direction in ([1, 0], [0, 1], [-1, 0], [0, -1])]
    k = 0
    while k < len(corners):
        side = corners[(k + 1) % len(corners)] - corners[k]
        outward = np.array([side[1], -side[0]])
        beyond = farthest(outward)
        if (beyond - corners[k]) @ outward > 1e-9:
            corners.insert(k + 1, beyond)
        else:
            k += 1
    return np.array(corners)


def _draw_published_centre(ax: Axes, region: Region, own: Ints, view: Floats) -> None:
    """The boundary points and their mean, unless the published method would refuse so large a block."""
    blocks = _blocks_of(region, own)
    if np.bincount(region.block)[blocks].max() > MAX_BLOCK:
        return
    boundary = list(boundary_points(region, blocks))
    centre = region.centre.copy()
    for walls, points in boundary:
        centre[walls] = points.mean(0)
    spots = []
    for walls, points in boundary:
        for point in points:
            slack = centre.copy()
            slack[walls] = point
            spots.append(region.point(slack)[own] @ view)
    ax.plot(*np.reshape(spots, (-1, 2)).T, "o", color=INK, ms=5, clip_on=False, label="boundary points")
    ax.plot(*region.point(centre)[own] @ view, "D", color=ORANGE, ms=8, label="centre")


def _draw_frame(ax: Axes, entries: Sequence[Expression]) -> None:
    """Labelled axes for two entries, or the triangle for three."""
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    if len(entries) == 2:
        ax.set_xlabel(_label(entries[0]), **PLAIN)
        ax.set_ylabel(_label(entries[1]), **PLAIN)
        return
    ax.fill(*CORNERS.T, fill=False, edgecolor=GREY, zorder=0)
    for entry, (x, y), across in zip(entries, CORNERS, ("left", "right", "center")):
        label = wrapped(f"always {entry.terms[0].state}", 24)
        ax.text(x, y + (0.03 if y else -0.03), label, ha=across, va="bottom" if y else "top", fontsize=9, **PLAIN)
    ax.set_title(_label(entries[0], with_state=False), fontsize=10, **PLAIN)
    ax.set_axis_off()


def _label(entry: Expression, with_state: bool = True) -> str:
    term = entry.terms[0]
    event = f"{term.variable}={term.state}" if with_state else str(term.variable)
    condition = ", ".join(f"{parent}={state}" for parent, state in (term.given | term.do).items())
    return wrapped(f"P({event} | {condition})" if condition else f"P({event})", 55)
