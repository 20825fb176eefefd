"""The published transfer rule."""

import numpy as np

from pgmpy_ext.priors.base import Betas, Posterior
from pgmpy_ext.priors.transfer import Loan
from pgmpy_ext.tables.layout import Floats, Layout


class Blend(Posterior):
    """The published transfer: a weighted mean of frequencies, with weights from graphs and sample sizes alone."""

    def __init__(self, layout: Layout, loans: list[Loan], balance: float, counts: Floats) -> None:
        candidate = np.array([loan.covers & loan.same_parents for loan in loans])
        structure = _shares(candidate / (1 + np.array([[loan.arcs_apart] for loan in loans])))
        volume = _shares(candidate * np.array([[loan.size] for loan in loans]))
        self.weights = (1 - balance) * _shares(structure + volume)  # (sources, nodes)
        weights = np.vstack([1 - self.weights.sum(0), self.weights])[:, layout.entry_node]
        tables = [counts, *(loan.counts if loan.tables is None else loan.tables for loan in loans)]
        self.layout = layout
        self.mean = layout.normalise((weights.clip(0) * np.array([layout.normalise(t) for t in tables])).sum(0))
        # The paper has no posterior. A weighted mean of frequencies is as precise as this many rows.
        rows = np.array([layout.spread(n) for n in (counts, *(loan.counts for loan in loans))])
        self.rows = 1 / (weights**2 / np.maximum(rows, 1e-3)).sum(0)

    def marginals(self, part: slice) -> Betas:
        a, b = self.mean[None, part] * self.rows[part], (1 - self.mean[None, part]) * self.rows[part]
        return np.ones_like(a), a + self.layout.uniform[part], b + 1 - self.layout.uniform[part]

    def source_weights(self) -> Floats:
        """(nodes, sources): each source's share of the estimate."""
        return self.weights.T


def _shares(values: Floats) -> Floats:
    return values / np.maximum(values.sum(0), 1e-300)
