"""The published transfer rule: a weighted mean of frequencies, with weights from graphs and sample sizes alone."""

import numpy as np

from pgmpy_ext.priors.base import Dirichlet, Posterior, SourceCounts
from pgmpy_ext.tables.layout import Floats, Ints, Layout

FEWEST_ROWS = 1e-3  # what an empty column counts for when precisions are added up


class BlendPrior:
    """The estimate balance * θ + (1 - balance) * Σ ω θₛ, of the target's frequencies θ and the sources' θₛ."""

    def __init__(self, layout: Layout, sources: list[SourceCounts], balance: float) -> None:
        self.layout = layout
        is_candidate = np.array([source.covers & source.same_parents for source in sources])
        arcs_apart = np.array([source.arcs_apart for source in sources])
        sizes = np.array([source.size for source in sources])
        # ω is the mean of a share ∝ 1 / (1 + arcs apart) and a share ∝ rows, among a node's candidates.
        by_structure = _shares(is_candidate / (1 + arcs_apart[:, None]))
        by_volume = _shares(is_candidate * sizes[:, None])
        self.weights = (1 - balance) * _shares(by_structure + by_volume)  # (sources, nodes)

        self.borrowed = np.zeros(layout.size)
        self.borrowed_noise = np.zeros(layout.size)
        for source, node_weights in zip(sources, self.weights):
            weights = node_weights[layout.entry_node]
            self.borrowed += weights * layout.normalise(source.counts if source.tables is None else source.tables)
            self.borrowed_noise += _noise(layout, weights, source.counts)

    def update(self, counts: Floats, complete: Floats | None = None) -> "Blend":
        layout = self.layout
        own_weights = np.maximum(1 - self.weights.sum(0), 0)[layout.entry_node]
        mean = layout.normalise(own_weights * layout.normalise(counts) + self.borrowed)
        rows = 1 / (_noise(layout, own_weights, counts) + self.borrowed_noise)
        return Blend(layout, mean, rows, self.weights)


class Blend(Posterior):
    """The paper has no posterior. This one has the sampling noise of frequencies from `rows` rows."""

    def __init__(self, layout: Layout, mean: Floats, rows: Floats, weights: Floats) -> None:
        self.layout = layout
        self.mean = mean
        self.weights = weights
        self.noise = Dirichlet(layout, (mean * rows + layout.uniform) / (rows + 1), rows + 1)

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        return self.noise.sample(n, rng, nodes)

    def variance(self, part: slice) -> Floats:
        return self.noise.variance(part)

    def source_weights(self) -> Floats:
        """(nodes, sources): each source's share of the estimate."""
        return self.weights.T


def _shares(values: Floats) -> Floats:
    """(sources, nodes), scaled to a sum of one for each node that has any."""
    return values / np.maximum(values.sum(0), 1e-300)


def _noise(layout: Layout, weights: Floats, counts: Floats) -> Floats:
    """A term of Σ w² / n. A weighted mean of frequencies is as precise as one from 1 / that sum rows."""
    return weights**2 / np.maximum(layout.spread(counts), FEWEST_ROWS)
