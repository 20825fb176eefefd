"""The default estimate within a region: near the mean of a posterior that is truncated to it."""

import numpy as np
from scipy.special import erfcx

from pgmpy_ext.constraints.parts import Part, linked_parts
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.tables.layout import Floats

BARRIER = 0.75  # 1 suits a lone wall; walls that lean the same way share the work
LEAST_BARRIER = 1e-3
LEAST_WEIGHT = 1e-8
LINK_WEIGHT = 1e-3  # of a probability that takes inference, whose doubt the tables' own weights already carry
SETTLED = 1e-7  # the gain in the objective at which the search under links ends
FALLBACK_WEIGHTS = (0.3, 5.0)  # pseudo-counts added to every entry for a smoother search, if the first one fails
ENTRIES_AT_ONCE = 10_000  # for variances, since a posterior has dozens of components per entry


class NoTablesFound(ValueError):
    """The search for tables that meet statements on inferred probabilities failed."""


def matched_dirichlets(region: Region, posterior: Posterior) -> Floats:
    """For each of `region.entries`, its parameter in the Dirichlet with the mean and variance of its column."""
    network, layout = posterior.layout, region.layout
    variance = np.zeros(layout.size)
    nodes = np.unique(network.entry_node[region.entries[region.in_tables]])
    for run in np.split(nodes, np.flatnonzero(np.diff(network.node_starts[nodes] // ENTRIES_AT_ONCE)) + 1):
        if len(run):
            part = slice(network.node_starts[run[0]], network.node_starts[run[-1] + 1])
            variance[part] = posterior.variance(part)
    mean = np.nan_to_num(region.statements.extension.extend(posterior.mean), nan=0.5)
    spread = mean * (1 - mean)
    # A Dirichlet's variances are m·(1 − m) / (strength + 1).
    share = layout.totals(variance) / np.maximum(layout.totals(spread), 1e-300)
    for link in region.links:
        column = layout.entry_column[link.entry]
        _, gradient = link.query.gradient(posterior.mean)
        centred = gradient - network.spread(gradient * posterior.mean)
        link_variance = network.totals(centred**2 * posterior.mean) @ share[: len(network.column_node)]
        share[column] = max(share[column], link_variance / max(spread[link.entry], 1e-300))
    strength = np.clip(1 / np.maximum(share, 1e-12) - 1, 1, None)
    return np.maximum(mean * strength[layout.entry_column], LEAST_WEIGHT)[region.entries]


def barrier_weights(region: Region, alpha: Floats) -> Floats:
    """A weight per inequality that moves the estimate as far as truncating a normal there would move its mean.

    For a wall z standard deviations beyond the mean, that is λ·(z + λ) with λ = φ(z) / Φ(z). It is greatest for an
    inequality that the posterior breaks by far, and fades for one that it meets by far.
    """
    rows = region.inequalities
    total = region.sums @ alpha
    mean = alpha / total[region.column]
    by_column = rows.matrix.multiply(mean) @ region.sums.T
    variance = rows.matrix.power(2) @ (mean / (total[region.column] + 1)) - by_column.power(2) @ (1 / (total + 1))
    z = np.clip(rows.slack(mean) / np.sqrt(np.maximum(variance, 1e-30)), -100, 10)
    shift = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
    return np.maximum(BARRIER * shift * (z + shift), LEAST_BARRIER)


def best_tables(
    region: Region, tables: Floats, alpha: Floats, barrier: float | Floats, tolerance: float = SETTLED
) -> Floats:
    """`tables`, with the region's entries at a maximum of Σ alpha·log(x) + Σ barrier·log(slack).

    Raises NoTablesFound, quoting the constraints that stay broken, if the links cannot be met.
    """
    flat = np.append(tables, np.zeros(region.layout.size - len(tables)))
    slack = region.maximise(alpha, barrier)
    flat[region.entries] = region.point(slack)
    if not region.links:
        return flat[: len(tables)]
    region.statements.check_conditions(region.statements.extension.extend(flat[: len(tables)]))
    weights = region.wall_weights(without_inferred(region, alpha), barrier)
    failed = []
    for part in linked_parts(region).values():
        slack[part.walls], met = _close(region, part, weights, slack, flat, tolerance)
        failed += [] if met else [link.entry for link in part.links]
    flat[region.entries] = region.point(slack)
    if failed:
        _refuse(region, flat[: len(tables)], failed)
    return flat[: len(tables)]


def without_inferred(region: Region, alpha: Floats) -> Floats:
    """The weights of `region.entries` once links tie the inferred probabilities to the tables."""
    return np.where(region.in_tables, alpha, LINK_WEIGHT)


def _close(
    region: Region, part: Part, weights: Floats, slack: Floats, flat: Floats, tolerance: float
) -> tuple[Floats, bool]:
    """The links make the region non-convex. Where the search gets stuck, it starts again nearer the centre."""
    own, other = weights[None, part.walls], flat[None]
    found, met = part.close_links(own, slack[None, part.walls], other, tolerance)
    for added in FALLBACK_WEIGHTS:
        if met[0]:
            break
        start, _ = part.polytope.maximise(own + added, region.centre[part.walls])
        found, met = part.close_links(own + added, start, other, tolerance)
        if met[0]:
            closer, also_met = part.close_links(own, found, other, tolerance)
            found = closer if also_met[0] else found
    return found[0], bool(met[0])


def _refuse(region: Region, tables: Floats, entries: list[int]) -> None:
    statements, layout = region.statements, region.layout
    flat = statements.extension.extend(tables)
    statements.check_conditions(flat)
    broken = statements.system.owner[statements.system.slack(flat) < 0]
    involved = statements.owners_of(np.flatnonzero(np.isin(layout.entry_column, layout.entry_column[entries])))
    raise NoTablesFound(
        "No tables were found that meet all constraints. They may contradict each other, or need a dependence that "
        f"the graph lacks. These stay broken:{statements.quote(broken if len(broken) else involved)}"
    )
