"""The weights with which a posterior and a region's walls pull on the estimate and on its draws."""

from typing import NamedTuple

import numpy as np
from scipy.special import erfcx

from pgmpy_ext.constraints.region import Region
from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.tables.layout import Floats

BARRIER = 0.75  # 1 suits a lone wall; walls that lean the same way share the work
LEAST_BARRIER = 3e-4  # a smaller weight would change nothing but the number of Newton steps
LEAST_WEIGHT = 1e-8
MIDDLE = 0.6  # pseudo-counts on a ranked node's middle state, per unit of barrier weight; more peaks it more sharply
TOGETHER = 0.7  # the correlation of empty columns in a large block; more widens intervals, less lets them miss
ENTRIES_AT_ONCE = 10_000  # for variances, since a posterior has dozens of components per entry


class Weights(NamedTuple):
    """The estimate maximises Σ (alpha + middle)·log(x) + Σ barrier·log(slack) over a region.

    Attributes
    ----------
    alpha : for each of its entries, the Dirichlet parameter before the constraints.
    middle : for each entry, what a ranked node's inner states get on top.
    barrier : for each of its inequalities.
    correlation : for each of its columns, how far its draws move with the others in its block.
    pooled : for each entry, its part of the parameters that the rows fit freely and the walls may pool.
    """

    alpha: Floats
    middle: Floats
    barrier: Floats
    correlation: Floats
    pooled: Floats


def weigh(region: Region, alpha: Floats, counts: Floats) -> Weights:
    """The weights for these Dirichlet parameters, which include the tables' `counts`.

    Independent columns that are forced into order spread out as order statistics do, however alike they truly are,
    and their average seems far surer than the rows make it. So in a block of k columns, a wall between columns keeps
    only 2 / k of its weight, and the part of each column that comes from the prior moves with the others.
    """
    incidence = (abs(region.inequalities.matrix) @ region.sums.T).astype(bool)
    spans_columns = incidence.getnnz(axis=1) > 1
    column_block = region.block[region.sums.indptr[:-1]]
    share = np.minimum(2 / np.bincount(column_block), 1)
    wall_share = np.where(spans_columns, share[region.polytope.wall_block[len(region.free) :]], 1)
    barrier = np.maximum(_lone_barrier(region, alpha) * wall_share, LEAST_BARRIER)

    # Walls on a ranked node's tails push outwards, and would leave its columns U-shaped.
    middle = MIDDLE * (incidence.T @ (barrier * spans_columns))[region.column] * _innerness(region)

    rows = region.sums @ np.append(counts, np.zeros(region.layout.size - len(counts)))[region.entries]
    from_prior = np.clip(1 - rows / (region.sums @ alpha), 0, 1)
    tied = 1 - share[column_block]
    pooled = (tied * (1 - from_prior))[region.column] * (1 - region.layout.uniform[region.entries])
    return Weights(alpha, middle, barrier, TOGETHER * tied * from_prior, pooled)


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


def _lone_barrier(region: Region, alpha: Floats) -> Floats:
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
    return BARRIER * shift * (z + shift)


def _innerness(region: Region) -> Floats:
    """For each entry of a ranked node, a bell from 0 at its outer states to 1 in the middle; 0 for other nodes."""
    layout = region.layout
    innerness = np.zeros(layout.size)
    for node, codes in region.statements.scales.items():
        place = np.linspace(0, 1, len(codes))
        layout.table(innerness, node)[..., codes] = (4 * place * (1 - place)) ** 2
    return innerness[region.entries]
