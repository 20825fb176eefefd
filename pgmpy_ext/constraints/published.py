"""The paper's estimate, and QMAP's: the counts plus a multiple of the region's centre."""

from dataclasses import dataclass

import numpy as np

from pgmpy_ext.constraints.posterior import Constrained, Spliced
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.weights import LEAST_WEIGHT, Weights, weigh
from pgmpy_ext.priors.base import Dirichlet, Posterior, Prior
from pgmpy_ext.tables.counts import split
from pgmpy_ext.tables.layout import Floats, Layout

SAMPLE_SIZES = (1, 2, 5, 10, 20, 50)  # the equivalent sample sizes that cross-validation tries
NO_BARRIER = 1e-11  # a weight that leaves a projection on the walls, to rounding


@dataclass
class CentredPrior:
    """Dirichlet priors with these pseudo-counts.

    With `enforce`, a block whose estimate breaks its constraints is projected into the region. Nodes without
    constraints follow `others`, if that is given.
    """

    region: Region
    pseudo_counts: Floats
    enforce: bool
    others: Prior | None

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        layout = self.region.layout
        alpha = counts + self.pseudo_counts
        posterior: Posterior = Dirichlet(layout, layout.normalise(alpha), layout.spread(alpha))
        if self.enforce and len(self.region.entries):
            weights = weigh(self.region, posterior, counts)
            posterior = self._projected(posterior, weights)
        if self.others is None:
            return posterior
        return Spliced(posterior, self.region.nodes, self.others.update(counts, complete))

    def _projected(self, free: Posterior, weights: Weights) -> Posterior:
        region = self.region
        stated = region.statements.system
        mean = free.mean.copy()
        broken = np.isin(region.entries, stated.matrix[stated.slack(mean) < 0].indices)
        moved = np.isin(region.block, region.block[broken])
        if moved.any():
            nearest = region.maximise(np.maximum(mean[region.entries], LEAST_WEIGHT), NO_BARRIER)
            mean[region.entries[moved]] = region.point(nearest)[moved]
        return Constrained(mean, free, region, mean, weights, np.ones(region.n_blocks))


def choose_sample_sizes(layout: Layout, counts: Floats, centre: Floats, folds: int) -> Floats:
    """For each node, the value in `SAMPLE_SIZES` with the best held-out log-likelihood."""
    scores = np.zeros((len(SAMPLE_SIZES), len(layout.nodes)))
    for test in split(layout, counts, folds):
        for score, size in zip(scores, SAMPLE_SIZES):
            tables = layout.normalise(np.maximum(counts - test, 0) + size * centre)
            score += np.bincount(layout.entry_node, test * np.log(np.maximum(tables, 1e-300)))
    return np.array(SAMPLE_SIZES, float)[scores.round(6).argmax(0)]
