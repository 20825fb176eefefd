"""Estimates within a region: the default, and the published form with its two kinds of centre."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, expit, xlogy

from pgmpy_ext.constraints.region import Region
from pgmpy_ext.priors.base import Betas, Dirichlet, Posterior
from pgmpy_ext.tables.counts import split
from pgmpy_ext.tables.layout import Floats, Layout

BARRIER = 0.75  # 1 suits a lone wall; walls that lean the same way share the work
CREDIT = 2.0  # with enforce=False, the log odds in the expert's favour before the data speak
SAMPLE_SIZES = (1, 2, 5, 10, 20, 50)  # the equivalent sample sizes that cross-validation tries
LEAST_WEIGHT = 1e-8
DRAWS, QMAP_DRAWS = 4000, 500
MOST_VALUES = 1_000_000  # draws times entries; larger tables get fewer draws, down to a fifth


@dataclass
class Constrained(Posterior):
    """A posterior in which the region's columns are Dirichlet distributions, truncated with some probability."""

    layout: Layout
    mean: Floats
    region: Region
    free: Posterior  # without the constraints
    alpha: Floats  # the Dirichlet parameter of each of the region's entries
    trust: Floats  # per block, the probability that the constraints hold

    def marginals(self, part: slice) -> Betas:
        """A summary that lets this serve as another estimator's prior; intervals come from `quantiles`."""
        strength = np.zeros(self.layout.size)
        strength[self.region.entries] = self.alpha
        strength = self.layout.spread(strength)
        free, bound = self.free.marginals(part), Dirichlet(self.layout, self.mean, strength + 1e-9).marginals(part)
        touched = strength[part] > 0
        return np.vstack([free[0] * ~touched, touched]), np.vstack([free[1], bound[1]]), np.vstack([free[2], bound[2]])

    def quantiles(self, node: int, levels: Floats, information: Floats) -> Floats:
        from pgmpy_ext.constraints.sampling import draw

        region, size = self.region, np.diff(self.layout.node_starts)[node]
        trusted = (self.layout.entry_node[region.entries] == node) & (self.trust[region.block] > 0)
        result = (
            np.empty((len(levels), size)) if trusted.sum() == size else self.free.quantiles(node, levels, information)
        )
        if not trusted.any():
            return result
        own, alpha = np.flatnonzero(trusted), self.alpha * information[region.entries]
        total = (region.sums @ alpha)[region.column]
        polytope, walls = region.polytope.select(np.isin(np.arange(region.n_blocks), region.block[own]))
        entries = region.free[walls[walls < len(region.free)]]
        shape, flat = np.ones(len(walls)), np.zeros(len(walls))
        start = region.maximise(np.maximum(alpha, 1), 1)[walls]
        shape[: len(entries)] = alpha[entries]
        flat[: len(entries)] = np.where(
            alpha[entries] < 1, np.minimum(0.02 / total[entries], start[: len(entries)] / 20), 0
        )
        n_draws = int(np.clip(MOST_VALUES // len(own), DRAWS // 5, DRAWS))
        draws = np.tile(region.point(region.centre)[own], (n_draws, 1))
        draws[:, np.isin(own, entries)] = draw(polytope, start, shape, flat, np.flatnonzero(trusted[entries]), n_draws)
        draw_number, k = np.nonzero(np.linspace(0, 1, n_draws)[:, None] > self.trust[region.block[own]])
        rest = np.maximum(total - alpha, LEAST_WEIGHT)
        draws[draw_number, k] = np.random.default_rng(0).beta(alpha[own[k]], rest[own[k]])
        result[:, region.entries[own] - self.layout.node_starts[node]] = np.quantile(draws, levels, axis=0)
        return result


def constrain(region: Region, prior: Posterior, counts: Floats, enforce: bool) -> Posterior:
    """The default: near the mean of the prior's posterior once that is truncated to the region."""
    layout, entries = region.layout, region.entries
    free, variance = prior.mean[entries], np.zeros(layout.size)
    # Nodes are taken in runs of bounded size, since a posterior has dozens of components per entry.
    nodes = np.unique(layout.entry_node[entries])
    for run in np.split(nodes, np.flatnonzero(np.diff(layout.node_starts[nodes] // 10_000)) + 1):
        part = slice(layout.node_starts[run[0]], layout.node_starts[run[-1] + 1])
        variance[part] = prior.variance(part)
    strength = (region.sums @ (free * (1 - free))) / np.maximum(region.sums @ variance[entries], 1e-300) - 1
    alpha = np.maximum(free * strength.clip(1, 1e12)[region.column], LEAST_WEIGHT)
    bound, trust = region.point(region.maximise(alpha, _barrier(region, alpha))), np.ones(region.n_blocks)
    if not enforce:
        loss = xlogy(counts[entries], np.maximum(free, 1e-300) / np.maximum(bound, 1e-300))
        trust = expit(CREDIT - np.bincount(region.block, loss))
    mean = prior.mean.copy()
    mean[entries] = bound + (1 - trust[region.block]) * (free - bound)
    return Constrained(layout, mean, region, prior, alpha, trust)


def _barrier(region: Region, alpha: Floats) -> Floats:
    """A weight per inequality that moves the estimate as far as truncating a normal there would move its mean.

    It is greatest for an inequality that the posterior breaks by far, and fades for one that it meets by far.
    """
    rows, total = region.inequalities, region.sums @ alpha
    mean = alpha / total[region.column]
    by_column = rows.matrix.multiply(mean) @ region.sums.T
    variance = rows.matrix.power(2) @ (mean / (total[region.column] + 1)) - by_column.power(2) @ (1 / (total + 1))
    z = (rows.slack(mean) / np.sqrt(np.maximum(variance, 1e-30))).clip(-100, 10)
    shift = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
    return np.maximum(BARRIER * shift * (z + shift), 1e-3)


def sampled_centre(region: Region) -> Floats:
    """QMAP's centre: the mean of uniform draws from the region, for each of `region.entries`."""
    from pgmpy_ext.constraints.sampling import draw

    ones = np.ones(len(region.centre))
    return region.point(
        draw(region.polytope, region.centre, ones, 0 * ones, np.arange(len(region.free)), QMAP_DRAWS).mean(0)
    )


def choose_sample_sizes(layout: Layout, counts: Floats, centre: Floats, folds: int) -> Floats:
    """For each node, the value in `SAMPLE_SIZES` with the best held-out log-likelihood."""
    scores = np.zeros((len(SAMPLE_SIZES), len(layout.nodes)))
    for test in split(layout, counts, folds):
        for score, size in zip(scores, SAMPLE_SIZES):
            tables = layout.normalise(np.maximum(counts - test, 0) + size * centre)
            score += np.bincount(layout.entry_node, test * np.log(np.maximum(tables, 1e-300)))
    return np.array(SAMPLE_SIZES, float)[scores.round(6).argmax(0)]


def shrink(region: Region, counts: Floats, pseudo_counts: Floats, enforce: bool) -> Posterior:
    """The published estimate. With `enforce`, a block that breaks its constraints is projected into the region."""
    layout, alpha = region.layout, counts + pseudo_counts
    free = Dirichlet(layout, layout.normalise(alpha), layout.spread(alpha))
    if not enforce or not len(region.entries):
        return free
    mean, broken = free.mean.copy(), np.zeros(layout.size, bool)
    broken[region.stated.matrix[region.stated.slack(mean) < 0].indices] = True
    moved = np.isin(region.block, region.block[broken[region.entries]])
    if moved.any():
        weights = np.maximum(mean[region.entries], LEAST_WEIGHT)
        mean[region.entries[moved]] = region.point(region.maximise(weights, 1e-11))[moved]
    return Constrained(
        layout, mean, region, free, np.maximum(alpha[region.entries], LEAST_WEIGHT), np.ones(region.n_blocks)
    )
