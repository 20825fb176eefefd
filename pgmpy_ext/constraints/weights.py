"""The weights with which a posterior and a region's walls pull on the estimate and on its draws."""

from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, ndtr

from pgmpy_ext.constraints.inferred import Link
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.tables.layout import Floats

BARRIER = 0.75  # 1 suits a lone wall; walls that lean the same way share the work
LEAST_BARRIER = 3e-4  # a smaller weight would change nothing but the number of Newton steps
LEAST_WEIGHT = 1e-8
SHARING = 1.5  # less helps steady trends a little more, but blurs a sharp threshold
MIDDLE = 0.6  # pseudo-counts on a ranked node's middle state, per unit of barrier weight; more peaks it more sharply
TOGETHER = 0.6  # the correlation of empty columns in a large block; more widens intervals, less lets them miss
HEAVIEST_TAIL = 3.0  # the most that a tail is taken to be flatter; strength beyond that is a source's, and real
ENTRIES_AT_ONCE = 10_000  # for variances, since a posterior has dozens of components per entry


class Weights(NamedTuple):
    """The estimate maximises Σ (alpha + middle)·log(x) + Σ barrier·log(slack) over a region.

    Attributes
    ----------
    alpha : for each of its entries, the Dirichlet parameter before the constraints.
    middle : for each entry, what a ranked node's inner states get on top.
    barrier : for each of its inequalities.
    drawn_barrier : the mean of the barrier weight in draws.
    correlation : for each of its columns, how far its draws move with the others in its block.
    pooled : for each entry, its part of the parameters that the rows fit freely and the walls may pool.
    """

    alpha: Floats
    middle: Floats
    barrier: Floats
    drawn_barrier: Floats
    correlation: Floats
    pooled: Floats


def weigh(region: Region, posterior: Posterior, counts: Floats) -> Weights:
    """The weights for a posterior that was learnt from these counts.

    Independent columns that are forced into order spread out as order statistics do, however alike they truly are,
    and their average seems far surer than the rows make it. So in a block of k columns, a wall between columns keeps
    only a power of 2 / k of its weight, and the part of each column that comes from the prior moves with the others.
    """
    mean = np.nan_to_num(region.statements.extension.extend(posterior.mean), nan=0.5)
    strength, real_strength = _strengths(region, posterior, mean, counts)
    alpha = np.maximum(mean[region.entries] * strength[region.column], LEAST_WEIGHT)

    incidence = (abs(region.inequalities.matrix) @ region.sums.T).astype(bool)
    spans_columns = incidence.getnnz(axis=1) > 1
    column_block = region.block[region.sums.indptr[:-1]]
    share = np.minimum(2 / np.bincount(column_block), 1)
    wall_share = np.where(spans_columns, share[region.polytope.wall_block[len(region.free) :]] ** SHARING, 1)
    barrier, broken = _lone_barrier(region, mean[region.entries], strength, real_strength)
    barrier = np.maximum(barrier * wall_share, LEAST_BARRIER)

    # Walls on a ranked node's tails push outwards, and would leave its columns U-shaped.
    middle = MIDDLE * (incidence.T @ (barrier * spans_columns))[region.column] * _innerness(region)

    rows = region.sums[:, region.in_tables] @ counts[region.entries[region.in_tables]]
    from_rows = np.minimum(rows / strength, 1)
    tied = 1 - share[column_block]
    pooled = (tied * from_rows)[region.column] * (1 - region.layout.uniform[region.entries])

    # A broken wall lies in the posterior's tail, where only its weak components are left: little more than the rows.
    # The matched Dirichlet falls off faster there, so its draws would huddle at the wall unless that pushes harder.
    # It is also centred farther from the wall than the rows are, hence a power above 1.
    in_tables = region.sums @ region.in_tables > 0
    too_sure = np.where(
        in_tables, np.clip((strength / (rows + region.sums.getnnz(axis=1))) ** 1.5, 1, HEAVIEST_TAIL), 1
    )
    alone = 1 + (1 / BARRIER - 1) * broken**8  # a wall that is surely broken does all the work itself
    extra_push = ~spans_columns * (alone * (1 + broken**2 * (incidence @ too_sure - 1)) - 1)
    return Weights(alpha, middle, barrier, barrier * (1 + extra_push), TOGETHER * tied * (1 - from_rows), pooled)


def _strengths(region: Region, posterior: Posterior, mean: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """For each of the region's columns, the sum of the parameters of the Dirichlet with its mean and variance.

    For an inferred probability, the first result takes the tables' columns as independent, as the objective does.
    The second allows for the errors that they share.
    """
    network = posterior.layout
    layout = region.layout
    variance = np.zeros(layout.size)
    nodes = np.flatnonzero(region.nodes)
    for run in np.split(nodes, np.flatnonzero(np.diff(network.node_starts[nodes] // ENTRIES_AT_ONCE)) + 1):
        part = slice(network.node_starts[run[0]], network.node_starts[run[-1] + 1])
        variance[part] = posterior.variance(part)
    spread = np.maximum(mean * (1 - mean), 1e-300)
    # A Dirichlet's variances are m·(1 − m)·looseness, where looseness = 1 / (strength + 1).
    looseness = layout.totals(variance) / layout.totals(spread)
    shared = np.zeros(len(looseness))
    for link in region.links:
        column = layout.entry_column[link.entry]
        apart, together = _link_variances(link, posterior, looseness[network.entry_column], counts)
        looseness[column] = max(looseness[column], apart / spread[link.entry])
        shared[column] = max(shared[column], together / spread[link.entry])
    columns = layout.entry_column[region.entries[region.sums.indptr[:-1]]]
    return _strength(looseness[columns]), _strength((looseness + shared)[columns])


def _strength(looseness: Floats) -> Floats:
    """The inverse of looseness = 1 / (strength + 1), kept finite and at least 1."""
    return 1 / np.clip(looseness, 1e-12, 0.5) - 1


def _link_variances(link: Link, posterior: Posterior, looseness: Floats, counts: Floats) -> tuple[float, float]:
    """A probability's variance if columns were independent, and the sum of the covariances that this leaves out.

    What a table's columns take from the prior was learnt from the same rows. So the logs of one state's entries
    share an error, whose variance is 1 / (that state's count + 1), but no more than each entry's own.
    """
    layout = posterior.layout
    mean = posterior.mean
    _, gradient = link.query.gradient(mean)
    centred = gradient - layout.spread(gradient * mean)
    strength = _strength(looseness)
    from_prior = np.maximum(1 - layout.spread(counts) / strength, 0)
    state_counts = np.bincount(layout.state_group, counts)[layout.state_group]
    errors = centred * mean * from_prior / np.sqrt(np.maximum(state_counts, mean * strength) + 1)
    covariances = (np.bincount(layout.state_group, errors) ** 2).sum() - (errors**2).sum()
    return float(centred**2 @ (mean * looseness)), float(covariances)


def _lone_barrier(region: Region, mean: Floats, strength: Floats, real_strength: Floats) -> tuple[Floats, Floats]:
    """A weight per inequality that moves the estimate as truncating a normal would, and the chance that it is broken.

    For a wall z standard deviations beyond the mean, that is λ·(z + λ) with λ = φ(z) / Φ(z). It is greatest for an
    inequality that the posterior breaks by far, and fades for one that it meets by far. Where the objective is
    surer than the posterior, the wall must push that much harder.
    """
    rows = region.inequalities
    # Over a Dirichlet column with the mean m, a·x has the variance (Σa²m − (Σam)²) / (strength + 1).
    squares = rows.matrix.power(2).multiply(mean) @ region.sums.T
    means = rows.matrix.multiply(mean) @ region.sums.T
    spread = squares - means.power(2)
    assumed = np.maximum(spread @ (1 / (strength + 1)), 1e-30)
    variance = np.maximum(spread @ (1 / (real_strength + 1)), 1e-30)
    z = np.clip(rows.slack(mean) / np.sqrt(variance), -100, 10)
    shift = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
    return BARRIER * shift * (z + shift) * variance / assumed, ndtr(-z)


def _innerness(region: Region) -> Floats:
    """For each entry of a ranked node, a bell from 0 at its outer states to 1 in the middle; 0 for other nodes."""
    layout = region.layout
    innerness = np.zeros(layout.size)
    for node, codes in region.statements.scales.items():
        place = np.linspace(0, 1, len(codes))
        layout.table(innerness, node)[..., codes] = (4 * place * (1 - place)) ** 2
    return innerness[region.entries]
