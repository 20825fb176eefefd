"""Structure search with holes: stochastic structural EM (Friedman, 1998).

Holes are drawn from the network found so far, and the search is repeated on the completed rows. So all parent sets
are compared on the same rows, and a variable is not passed over for having more holes than a rival.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.progress import progress
from pgmpy_ext.structure.base import Result
from pgmpy_ext.structure.mixed_scores import cell_sums, cells_of
from pgmpy_ext.tables.layout import Bools, Floats, Ints

SEARCHES, SWEEPS = 8, 4  # the sweeps over all holes come between two searches
MOST_COPIES, ENOUGH_ROWS = 5, 5000  # small samples are completed several times over, which averages out the draws
PROPOSALS = 8  # per hole in a measurement


def search_with_holes(
    rows: Dataset, find: Callable[[Dataset], Result], takes_copies: bool, rng: np.random.Generator, show_progress: bool
) -> Result:
    """What `find` gives on complete rows, for rows that may have holes."""
    if rows.codes.min() >= 0:
        return find(rows)
    n = rows.codes.shape[1]
    copies = min(max(ENOUGH_ROWS // n, 1), MOST_COPIES) if takes_copies else 1
    chain = _Chain(
        replace(rows.in_order().take(np.tile(np.arange(n), copies)), weights=np.full(n * copies, 1 / copies)), rng
    )
    found = find(chain.rows)
    for _ in progress(range(SEARCHES - 1), SEARCHES - 1, "AGS with holes", show_progress):
        for _ in range(SWEEPS):
            chain.sweep(found.graph)
        found = find(chain.rows)
    return found


class _Chain:
    """A Gibbs sampler over the holes, which it fills in place."""

    def __init__(self, rows: Dataset, rng: np.random.Generator) -> None:
        self.rows = rows
        self.rng = rng
        self.measured = rows.cardinality == 0
        self.holes = {v: np.flatnonzero(codes < 0) for v, codes in enumerate(rows.codes) if codes.min() < 0}
        for v, holes in self.holes.items():
            seen = np.delete(self.values(v), holes)  # a resample may have none
            self.values(v)[holes] = self.rng.choice(seen, len(holes)) if len(seen) else 0
        rows.codes[self.measured] = 0

    def values(self, v: int) -> Floats:
        return self.rows.measurements[v] if self.measured[v] else self.rows.codes[v]

    def sweep(self, graph: Bools) -> None:
        families = [_Family(self, [*np.flatnonzero(graph[:, v]), v]) for v in range(len(graph))]
        for v, holes in self.holes.items():
            values, size = self.values(v), len(holes)
            if self.measured[v]:
                # The present value and the proposals are exchangeable around a centre, so the density alone decides.
                spread = values.std() * 10 ** self.rng.uniform(-2, 0.3, size)
                noise = self.rng.standard_normal((PROPOSALS, size))
                options = values[holes] + spread * (noise - noise[0])
            else:
                options = np.repeat(np.arange(self.rows.cardinality[v])[:, None], size, axis=1)
            weight = sum(families[u].log_density(holes, v, options) for u in (v, *np.flatnonzero(graph[v])))
            values[holes] = options[(weight + self.rng.gumbel(size=options.shape)).argmax(0), np.arange(size)]


class _Family:
    """A node's distribution given its parents, fitted to the completed rows."""

    def __init__(self, chain: _Chain, members: list[int]) -> None:
        rows = chain.rows
        self.chain, self.members, self.measured = chain, members, chain.measured[members]
        self.cardinality = rows.cardinality[members]
        values, self.table = [chain.values(v) for v in members], None
        if not self.measured[-1]:
            r = self.cardinality[-1]
            counts = np.bincount(self._cells(values), minlength=self.cardinality[~self.measured].prod()).reshape(-1, r)
            counts = counts * rows.size / rows.n_rows + 1 / r
            self.table = np.log(counts / counts.sum(1, keepdims=True)).ravel()
        # The density is that of the measurements in the family over that of those among the parents.
        self.normals = [
            (k, *self._fit_normal(values[:k])) for k in (len(members), len(members) - 1) if self.measured[:k].any()
        ]

    def _cells(self, values: list[Floats]) -> Ints:
        discrete = np.flatnonzero(~self.measured[: len(values)])
        codes = np.array([values[k] for k in discrete], np.intp).reshape(len(discrete), *values[0].shape)
        return cells_of(codes, self.cardinality[discrete])

    def _measurements(self, values: list[Floats]) -> Floats:
        return np.array([column for column, measured in zip(values, self.measured) if measured])

    def _fit_normal(self, values: list[Floats]) -> tuple[Floats, Floats]:
        """The mean in each cell, and the matrix that whitens deviations from it."""
        cell, x = self._cells(values), self._measurements(values)
        n_cells = int(np.maximum(self.cardinality[: len(values)], 1).prod())
        means = (cell_sums(cell, n_cells, x) + x.mean(1)) / (np.bincount(cell, minlength=n_cells)[:, None] + 1)
        deviations = x.T - means[cell]
        covariance = deviations.T @ deviations / len(cell) + np.diag(1e-8 * x.var(1) + 1e-300)
        return means, np.linalg.inv(np.linalg.cholesky(covariance)).T

    def log_density(self, holes: Ints, variable: int, options: Floats) -> Floats:
        """(options, holes): up to a constant, with each option in place of the variable's value."""
        values = list(
            np.broadcast_arrays(*(options if v == variable else self.chain.values(v)[holes] for v in self.members))
        )
        density = np.zeros(options.shape) if self.table is None else self.table[self._cells(values)]
        for k, means, whiten in self.normals:
            deviations = np.moveaxis(self._measurements(values[:k]), 0, -1) - means[self._cells(values[:k])]
            density += ((deviations @ whiten) ** 2).sum(-1) * (-0.5 if k == len(values) else 0.5)
        return density
