"""The evidence for a regression with lines of its own in each cell of the parents that are categories.

That is how a treatment whose effect depends on age is modelled. The Bayes factor is that of `regressions.py`, with
one variance for all cells. It takes a pass over the rows, since the cells differ from family to family.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.structure.features import Levels
from pgmpy_ext.structure.regressions import COLLINEAR, log_bayes_factor
from pgmpy_ext.tables.layout import Bools, Floats, Ints

MOST_CELLS = 12  # with more, few data sets could pay for so many slopes
MOST_SLOPES = 3  # in a cell; the time grows with their square


class Columns(NamedTuple):
    """The variables, each as a category or as normal scores."""

    n_states: Ints  # 0 for a variable with an order
    codes: Ints  # (variables, rows)
    scores: Floats  # (variables + 1, rows); the last row is all ones, for the intercept

    @classmethod
    def of(cls, levels: list[Levels], ordered: Bools, codes: Ints, cardinality: Ints) -> "Columns":
        """From each variable's levels, and the codes and numbers of states of the categories."""
        scores = np.ones((len(levels) + 1, codes.shape[1]))
        for variable in np.flatnonzero(ordered):
            scores[variable] = levels[variable].normal_scores[levels[variable].codes]
        return cls(np.where(ordered, 0, cardinality), codes, scores)


def slope_gains(columns: Columns, n_rows: float, children: Ints, parents: Ints) -> Floats:
    """The log Bayes factor of each family, whose child has an order. NaN where the cells or the slopes are too many."""
    most_terms = MOST_SLOPES + 2  # with the intercept first and the child last
    gains = np.empty(len(children))
    cell = np.empty(columns.codes.shape[1], np.uint64)  # of each row
    terms = np.empty(most_terms, np.int64)  # rows of `columns.scores`
    moments = np.empty((MOST_CELLS, most_terms, most_terms))
    _gains(columns, n_rows, children, parents, cell, terms, moments, gains)
    return gains


@inner
def _add_moments(scores: Floats, terms: Ints, cell: Ints, moments: Floats) -> None:
    """Fill the lower triangle of each cell's sums of products."""
    for i in range(len(terms)):
        for j in range(i + 1):
            for k in range(len(moments)):
                moments[k, i, j] = 0
            first = scores[terms[i]]
            second = scores[terms[j]]
            for row in range(len(cell)):
                moments[cell[row], i, j] += first[row] * second[row]


@inner
def _explain(moments: Floats, size: int) -> tuple[float, int]:
    """The sum of squares of the last term that the others explain, by elimination, and how many of them take part."""
    total = moments[size - 1, size - 1]
    rank = 0
    for pivot in range(size - 1):
        if moments[pivot, pivot] > COLLINEAR * moments[0, 0]:
            rank += 1
            for i in range(pivot + 1, size):
                for j in range(pivot + 1, i + 1):
                    moments[i, j] -= moments[i, pivot] * moments[j, pivot] / moments[pivot, pivot]
    return total - moments[size - 1, size - 1], rank


@kernel
def _gains(
    columns: Columns,
    n_rows: float,
    children: Ints,
    parents: Ints,
    cell: Ints,
    terms: Ints,
    moments: Floats,
    gains: Floats,
) -> None:
    for family in range(len(children)):
        n_cells = 1.0
        n_slopes = 0
        for parent in parents[family]:
            if parent >= 0:
                n_cells *= max(columns.n_states[parent], 1)
                n_slopes += columns.n_states[parent] == 0
        if not (1 < n_cells <= MOST_CELLS and 0 < n_slopes <= MOST_SLOPES):
            gains[family] = math.nan
            continue
        for row in range(len(cell)):
            cell[row] = 0
        terms[0] = len(columns.scores) - 1
        size = 1
        for parent in parents[family]:
            if parent >= 0 and columns.n_states[parent]:
                for row in range(len(cell)):
                    cell[row] = cell[row] * np.uint64(columns.n_states[parent]) + np.uint64(columns.codes[parent, row])
            elif parent >= 0:
                terms[size] = parent
                size += 1
        terms[size] = children[family]
        _add_moments(columns.scores, terms[: size + 1], cell, moments[: int(n_cells)])
        left = 1.0
        n_predictors = -1  # one intercept comes free
        for k in range(int(n_cells)):
            explained, rank = _explain(moments[k], size + 1)
            left -= explained / len(cell)
            n_predictors += rank
        gains[family] = log_bayes_factor(left, n_predictors, n_rows)
