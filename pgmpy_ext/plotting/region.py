"""The picture of a feasible region."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import linprog

from pgmpy_ext.constraints.centre import boundary_points
from pgmpy_ext.constraints.language import Expression
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.system import write_out
from pgmpy_ext.plotting.canvas import BLUE, GREY, INK, ORANGE, PLAIN, RED, axes, fitted, wrapped
from pgmpy_ext.tables.layout import Floats, Ints

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def plot_region(estimator: Any, entries: Sequence[Expression], ax: Axes | None = None) -> Axes:
    """The values that a fitted CMAP's constraints allow, with the paper's boundary points and centre, and the estimate.

    `entries` are two probabilities, such as `P("cough", "yes", given={"smoker": "no"})`, or the three of one column,
    which are drawn in a triangle.
    """
    fitted(estimator, "constraint_report_", "a fitted CMAP")
    region: Region = fitted(estimator, "_region", "a fitted CMAP")
    own = _locate(region, entries)
    view = CORNERS if len(own) == 3 else np.eye(2)
    centre, boundary = region.centre.copy(), []
    for walls, points in boundary_points(region):
        centre[walls] = points.mean(0)
        if np.isin(region.free[walls], own).any():
            boundary.append((walls, points))
    corners = []
    for walls, points in boundary:
        for point in points:
            slack = centre.copy()
            slack[walls] = point
            corners.append(region.point(slack)[own] @ view)
    ax = axes(ax, 5.5, 5.2)
    ax.fill(*_outline(region, own, view).T, facecolor=(BLUE, 0.2), edgecolor=BLUE, lw=2, label="feasible region")
    ax.plot(*np.reshape(corners, (-1, 2)).T, "o", color=INK, ms=5, clip_on=False, label="boundary points")
    ax.plot(*region.point(centre)[own] @ view, "D", color=ORANGE, ms=8, label="centre")
    estimate = fitted(estimator, "_result", "a fitted CMAP").posterior.mean[region.entries[own]]
    ax.plot(*estimate @ view, "*", color=RED, ms=14, clip_on=False, label="estimate")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    if len(own) == 3:
        ax.fill(*CORNERS.T, fill=False, edgecolor=GREY, zorder=0)
        for entry, (x, y), across in zip(entries, CORNERS, ("left", "right", "center")):
            label, up = wrapped(f"always {entry.terms[0].state}", 24), "bottom" if y else "top"
            ax.text(x, y + (0.03 if y else -0.03), label, ha=across, va=up, fontsize=9, **PLAIN)
        ax.set_title(_label(entries[0], with_state=False), fontsize=10, **PLAIN)
        ax.set_axis_off()
    else:
        ax.set_xlabel(_label(entries[0]), **PLAIN)
        ax.set_ylabel(_label(entries[1]), **PLAIN)
    ax.legend(fontsize=8, frameon=False, loc="best")
    return ax


def _label(entry: Expression, with_state: bool = True) -> str:
    _, variable, state, given, *_ = entry.terms[0]
    condition = ", ".join(f"{parent}={value}" for parent, value in given.items())
    return wrapped(f"P({variable}{f'={state}' * with_state}{' | ' * bool(given)}{condition})", 55)


def _locate(region: Region, entries: Sequence[Expression]) -> Ints:
    """The positions of the entries among the region's."""
    layout, found = region.layout, []
    for entry in entries:
        matrix = write_out([entry >= 0], layout).system.matrix if isinstance(entry, Expression) else None
        if matrix is None or matrix.nnz != 1 or matrix.indices[0] >= layout.size:
            raise ValueError(
                f"{entry!r} is not one entry of a table. Write P(variable, state, given=...) with every parent."
            )
        if matrix.indices[0] not in region.entries:
            raise ValueError(f"No constraint limits {entry}, so it has no region. Choose a constrained entry.")
        found.append(int(np.flatnonzero(region.entries == matrix.indices[0])[0]))
    column = np.flatnonzero(region.column == region.column[found[0]]).tolist() if found else []
    if len(found) != 2 and not (len(found) == 3 and sorted(found) == column):
        raise ValueError(f"{list(entries)} cannot be drawn. Give any two entries, or all three of one column.")
    return np.array(found)


def _outline(region: Region, own: Ints, view: Floats) -> Floats:
    """The corners of the region's shadow on the view, found by pushing outwards on each side until none gives."""
    polytope, walls = region.polytope.select(np.isin(np.arange(region.n_blocks), region.block[own]))
    moving = np.isin(own, region.free)
    start = region.origin[own] @ view
    if not moving.any():
        return start[None]
    rates = -polytope.walls[np.searchsorted(walls, np.searchsorted(region.free, own[moving]))].T @ view[moving]

    def farthest(direction: Floats) -> Floats:
        return start + linprog(-rates @ direction, polytope.walls, polytope.bounds, bounds=(None, None)).x @ rates

    corners, k = [farthest(np.array(direction)) for direction in ([1, 0], [0, 1], [-1, 0], [0, -1])], 0
    while k < len(corners):
        side = corners[(k + 1) % len(corners)] - corners[k]
        outward = np.array([side[1], -side[0]])
        if ((beyond := farthest(outward)) - corners[k]) @ outward > 1e-9:
            corners.insert(k + 1, beyond)
        else:
            k += 1
    return np.array(corners)
