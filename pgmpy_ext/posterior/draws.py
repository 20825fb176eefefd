"""Draws of some nodes' tables, in batches of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.tables.layout import Floats, Ints

VALUES_AT_A_TIME = 1 << 23  # draws times entries
USUAL_VALUES = 4_000_000  # for one answer; larger tables get fewer draws
FEWEST_DRAWS = 200
TINY = 1e-30  # a draw can underflow to zero, which would rule out a case that the posterior allows


@dataclass
class Draws:
    """n draws of the tables of `nodes`. Every pass over them gives the same ones."""

    distribution: Posterior
    nodes: Ints
    n: int
    seed: int

    @classmethod
    def affordable(cls, distribution: Posterior, nodes: Ints, most: int, seed: int) -> "Draws":
        """As many draws as the size of the tables makes reasonable, up to `most`."""
        n_entries = np.diff(distribution.layout.node_starts)[nodes].sum()
        n = max(USUAL_VALUES // max(int(n_entries), 1), FEWEST_DRAWS)
        return cls(distribution, nodes, min(n, most, distribution.most_draws), seed)

    def part(self, nodes: Ints, most: int) -> "Draws":
        """Up to `most` of these draws, which are of all the tables, for some of the nodes."""
        part = Draws(self.distribution, nodes, min(most, self.n), self.seed)
        part._kept = self._kept[: part.n, part.entries]
        return part

    @cached_property
    def entries(self) -> Ints:
        """The positions of the drawn entries in the flat vector."""
        return self.distribution.layout.entries_of(self.nodes)

    def compact(self) -> Iterator[Floats]:
        """Batches of the shape (draws, drawn entries). A single batch is kept for the next pass."""
        return iter([self._kept]) if self.n * len(self.entries) <= VALUES_AT_A_TIME else self._batches()

    @cached_property
    def _kept(self) -> Floats:
        return np.concatenate(list(self._batches())) if len(self.nodes) else np.zeros((self.n, 0))

    def _batches(self) -> Iterator[Floats]:
        rng = np.random.default_rng(self.seed)
        floor = np.minimum(self.distribution.mean[self.entries], TINY)
        step = max(VALUES_AT_A_TIME // len(self.entries), 1)
        for first in range(0, self.n, step):
            yield np.maximum(self.distribution.sample(min(step, self.n - first), rng, self.nodes), floor)

    def __iter__(self) -> Iterator[Floats]:
        """Batches (draws, all entries), where other nodes keep their means. Each overwrites the one before."""
        mean = self.distribution.mean
        whole = np.tile(mean, (min(max(VALUES_AT_A_TIME // 8 // len(mean), 1), self.n), 1))
        for batch in self.compact():
            for first in range(0, len(batch), len(whole)):
                part = batch[first : first + len(whole)]
                whole[: len(part), self.entries] = part
                yield whole[: len(part)]
