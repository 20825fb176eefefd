"""The tables that maximise a weighted sum of logs within a region, links included."""

import numpy as np

from pgmpy_ext.constraints.parts import Part, linked_parts
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.system import Unsatisfiable
from pgmpy_ext.tables.layout import Floats

LINK_WEIGHT = 1e-3  # of a probability that takes inference, whose doubt the tables' own weights already carry
SETTLED = 1e-7  # the gain in the objective at which the search under links ends
MOST_QUOTED = 5
FALLBACK_WEIGHTS = (0.3, 100.0)  # pseudo-counts added to every entry for a smoother search, if the first one fails
SHARES_KEPT = (0.1, 0.01, 0.001, 0)  # of those pseudo-counts, as they are taken away again


def best_tables(
    region: Region, tables: Floats, alpha: Floats, barrier: float | Floats, tolerance: float = SETTLED
) -> Floats:
    """`tables`, with the region's entries at a maximum of Σ alpha·log(x) + Σ barrier·log(slack).

    Raises Unsatisfiable, quoting the constraints that stay broken, if the links cannot be met.
    """
    flat = np.append(tables, np.zeros(region.layout.size - len(tables)))
    slack = region.maximise(alpha, barrier)
    flat[region.entries] = region.point(slack)
    if not region.links:
        return flat[: len(tables)]
    implied = region.statements.extension.extend(flat[: len(tables)])
    region.statements.refuse_conditions(np.flatnonzero(np.isnan(implied)))
    weights = region.wall_weights(np.where(region.in_tables, alpha, LINK_WEIGHT), barrier)
    for part in linked_parts(region).values():
        slack[part.walls] = _close(region, part, weights, slack, flat, tolerance)
    flat[region.entries] = region.point(slack)
    _check_links(region, flat[: len(tables)])
    return flat[: len(tables)]


def _close(region: Region, part: Part, weights: Floats, slack: Floats, flat: Floats, tolerance: float) -> Floats:
    """The slack of a part's walls at a maximum that meets its links; if none is found, where the first search ended.

    The links make the region non-convex, so a search may get stuck. It then starts again with pseudo-counts that keep
    it from the corners. It closes the links first, and from there takes the pseudo-counts away step by step.
    """
    own = weights[None, part.walls]
    first, met = part.close_links(own, slack[None, part.walls], flat, tolerance)
    if met[0]:
        return first[0]
    for added in FALLBACK_WEIGHTS:
        start, _ = part.polytope.maximise(own + added, region.centre[part.walls])
        best, met = part.close_links(own + added, start, flat, None)
        if not met[0]:
            continue
        for share in SHARES_KEPT:
            found, met = part.close_links(own + share * added, best, flat, tolerance)
            if met[0]:
                best = found
        return best[0]
    return first[0]


def _check_links(region: Region, tables: Floats) -> None:
    statements = region.statements
    broken = region.broken_by(tables)
    if not len(broken):
        return
    others = np.setdiff1d(statements.system.owner, broken)
    beside = f"\nwhile these hold:{statements.quote(others)}" if 0 < len(others) <= MOST_QUOTED else ""
    raise Unsatisfiable(
        "No tables were found that meet all constraints. They may contradict each other, rule out a condition, or "
        f"need a dependence that the graph lacks. These stay broken:{statements.quote(broken)}{beside}"
    )
