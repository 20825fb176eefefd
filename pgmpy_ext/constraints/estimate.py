"""The tables that maximise a weighted sum of logs within a region, links included."""

import numpy as np

from pgmpy_ext.constraints.parts import Part, linked_parts
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.system import Unsatisfiable
from pgmpy_ext.tables.layout import Floats

LINK_WEIGHT = 1e-3  # of a probability that takes inference, whose doubt the tables' own weights already carry
SETTLED = 1e-7  # the gain in the objective at which the search under links ends
FALLBACK_WEIGHTS = (0.3, 100.0)  # pseudo-counts added to every entry for a smoother search, if the first one fails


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
    region.statements.check_conditions(region.statements.extension.extend(flat[: len(tables)]))
    weights = region.wall_weights(np.where(region.in_tables, alpha, LINK_WEIGHT), barrier)
    failed = []
    for part in linked_parts(region).values():
        slack[part.walls], met = _close(region, part, weights, slack, flat, tolerance)
        failed += [] if met else [link.entry for link in part.links]
    flat[region.entries] = region.point(slack)
    if failed:
        _refuse(region, flat[: len(tables)], failed)
    return flat[: len(tables)]


def _close(
    region: Region, part: Part, weights: Floats, slack: Floats, flat: Floats, tolerance: float
) -> tuple[Floats, bool]:
    """The links make the region non-convex. A search that gets stuck starts again nearer the centre, links first."""
    own = weights[None, part.walls]
    found, met = part.close_links(own, slack[None, part.walls], flat, tolerance)
    if met[0]:
        return found[0], True
    for added in FALLBACK_WEIGHTS:
        start, _ = part.polytope.maximise(own + added, region.centre[part.walls])
        feasible, met = part.close_links(own + added, start, flat, None)
        if met[0]:
            found, met = part.close_links(own, feasible, flat, tolerance)
            return (found if met[0] else feasible)[0], True
    return feasible[0], False


def _refuse(region: Region, tables: Floats, entries: list[int]) -> None:
    statements, layout = region.statements, region.layout
    flat = statements.extension.extend(tables)
    statements.check_conditions(flat)
    broken = statements.system.owner[statements.system.slack(flat) < 0]
    involved = statements.owners_of(np.flatnonzero(np.isin(layout.entry_column, layout.entry_column[entries])))
    raise Unsatisfiable(
        "No tables were found that meet all constraints. They may contradict each other, or need a dependence that "
        f"the graph lacks. These stay broken:{statements.quote(broken if len(broken) else involved)}"
    )
