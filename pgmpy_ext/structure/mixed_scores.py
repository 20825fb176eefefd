"""Penalised likelihood for measurements, alone or with categories.

The model is Edwards' homogeneous conditional Gaussian: in each cell of the categories, the measurements have a
mean of their own and a covariance that all cells share. Without categories that is linear regression.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.structure.discrete_scores import TOO_LARGE
from pgmpy_ext.tables.layout import MAX_ENTRIES, Floats, Ints

RIDGE = 1e-12  # of the variance; keeps the likelihood of collinear columns finite


def cells_of(codes: Ints, cardinality: Ints) -> Ints:
    """The cell of each row, for codes of the shape (variables, ...)."""
    cell = np.zeros(codes.shape[1:], np.intp)
    for values, states in zip(codes, cardinality):
        cell = cell * states + values
    return cell


def cell_sums(cell: Ints, n_cells: int, values: Floats) -> Floats:
    """(cells, measurements) from values of the shape (measurements, rows)."""
    return sparse.csc_matrix((np.ones(len(cell)), cell, np.arange(len(cell) + 1)), (n_cells, len(cell))) @ values.T


class MixedScore:
    """A family scores what it does as a set of variables, less what its parents do."""

    def __init__(self, rows: Dataset, penalty: float, arc_cost: float = 0.0) -> None:
        self.rows, self.penalty, self.arc_cost = rows, penalty, arc_cost
        self.n = rows.size
        self.cardinality = rows.cardinality
        self.measured = self.cardinality == 0
        measurements = np.array(list(rows.measurements.values()))
        self.scale = np.maximum(measurements.std(1), 1e-150)
        self.values = (measurements - measurements.mean(1, keepdims=True)) / self.scale[:, None]
        self.covariance = self.values @ self.values.T / self.values.shape[1]
        self._given = lru_cache(max(16, 20_000_000 // (1 + self.covariance.size)))(self._fit_cells)

    def __call__(self, children: Ints, parents: Ints) -> Floats:
        """The score of each child with its row of `parents`, in which -1 is no parent."""
        sets = np.vstack([np.column_stack([last, parents]) for last in (children, np.full(len(children), -1))])
        whole, part = self._score_sets(sets).reshape(2, -1)
        n_parents = (parents >= 0).sum(1)
        fits = np.isfinite(whole + part)
        return np.subtract(whole, part, out=TOO_LARGE * n_parents, where=fits) - self.arc_cost * n_parents

    def _fit_cells(self, categories: tuple[int, ...]) -> tuple[float, int, Floats]:
        """The log-likelihood of these categories, the cells that have rows, and the covariance within cells."""
        chosen = list(categories)
        cell = np.unique(cells_of(self.rows.codes[chosen], self.cardinality[chosen]), return_inverse=True)[1]
        counts = np.bincount(cell)
        sums = cell_sums(cell, len(counts), self.values)
        within = self.covariance - (sums.T / counts) @ sums / len(cell) + RIDGE * np.eye(len(self.values))
        return xlogy(counts, counts / len(cell)).sum() * self.n / len(cell), len(counts), within

    def _score_sets(self, sets: Ints) -> Floats:
        measured = (sets >= 0) & self.measured[sets]
        positions = -np.sort(-np.where(measured, self.measured.cumsum()[sets] - 1, -1), axis=1)
        kinds = np.column_stack([np.sort(np.where(measured, -1, sets), axis=1), measured.sum(1)])
        order, scores = np.lexsort(kinds.T), np.full(len(sets), -np.inf)
        for group in np.split(order, np.flatnonzero(np.diff(kinds[order], axis=0).any(1)) + 1):
            *members, c = kinds[group[0]].tolist()
            categories = tuple(v for v in members if v >= 0)
            cells = math.prod(self.cardinality[list(categories)].tolist())
            if cells > MAX_ENTRIES:
                continue
            log_likelihood, seen, within = self._given(categories)
            if c and seen + c > max(self.n / 2, 2):  # too few rows are left to estimate the covariance
                continue
            picks = positions[group, :c]
            log_det = np.linalg.slogdet(within[picks[:, :, None], picks[:, None]])[1]
            log_det += 2 * np.log(self.scale)[picks].sum(1)
            parameters = cells - 1 + cells * c + c * (c + 1) / 2
            scores[group] = (
                log_likelihood - self.n / 2 * (log_det + c * (1 + np.log(2 * np.pi))) - self.penalty * parameters
            )
        return scores
