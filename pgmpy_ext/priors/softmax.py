"""One column's part in the softmax regression: its prediction, its derivatives, and how to leave it out."""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner
from pgmpy_ext.priors.design import Design
from pgmpy_ext.tables.layout import Floats

SMOOTHING = 2.0  # rows added to each state in the offset; more makes a smoother distribution


class Column(NamedTuple):
    """Working space for one column at a time."""

    x: Floats  # (coefficients,): its features
    u: Floats  # (directions,): its logits along each direction
    p: Floats  # (states,): the softmax of its logits
    counts: Floats  # (states,): N, its counts, scaled down if they are many
    offset: Floats  # (states,): the part of its logits that lies outside the directions
    totals: Floats  # (states,): the sum of N over all columns
    gradient: Floats  # (directions,): of its log-likelihood, g = B'(N - n p), where B is `design.directions`
    information: Floats  # (directions, directions): H = n B'(diag p - p p')B
    covariance: Floats  # (directions, directions): V, of u
    expected: Floats  # (directions,): B'p


def column_for(design: Design) -> Column:
    """Working space of the sizes that this design needs."""
    n_states, n_directions = design.directions.shape
    return Column(
        x=np.empty(len(design.direction)),
        u=np.empty(n_directions),
        p=np.empty(n_states),
        counts=np.empty(n_states),
        offset=np.zeros(n_states),
        totals=np.zeros(n_states),
        gradient=np.empty(n_directions),
        information=np.empty((n_directions, n_directions)),
        covariance=np.empty((n_directions, n_directions)),
        expected=np.empty(n_directions),
    )


@inner
def set_offset(design: Design, column: Column, left_out: float) -> None:
    """Fill in the offset: the log of the child's overall counts less `left_out` times N, off the directions.

    It gives a child with many states its jagged overall shape, at less cost than an intercept for each state.
    """
    n_states, n_directions = design.directions.shape
    if n_directions == n_states - 1:
        return
    for state in range(n_states):
        column.offset[state] = math.log(column.totals[state] - left_out * column.counts[state] + SMOOTHING)
    for a in range(n_directions):
        along = 0.0
        for state in range(n_states):
            along += design.directions[state, a] * column.offset[state]
        for state in range(n_states):
            column.offset[state] -= along * design.directions[state, a]


@inner
def predict(design: Design, c: int, coefficients: Floats, column: Column) -> None:
    """Fill in x and u for the column with this number."""
    for a in range(len(column.u)):
        column.u[a] = 0.0
    for i in range(len(coefficients)):
        column.x[i] = design.features[i, c // design.stride[i] % design.size[i]]
        column.u[design.direction[i]] += column.x[i] * coefficients[i]


@inner
def softmax(design: Design, column: Column, damping: float) -> None:
    """Fill in p = softmax(damping · B u + offset)."""
    p = column.p
    largest = -math.inf
    for state in range(len(p)):
        logit = 0.0
        for a in range(len(column.u)):
            logit += design.directions[state, a] * column.u[a]
        p[state] = logit * damping + column.offset[state]
        largest = max(largest, p[state])
    total = 0.0
    for state in range(len(p)):
        p[state] = math.exp(p[state] - largest)
        total += p[state]
    for state in range(len(p)):
        p[state] /= total


@inner
def differentiate(design: Design, rows: float, column: Column) -> None:
    """Fill in g and H from p."""
    basis = design.directions
    counts = column.counts
    for a in range(len(column.u)):
        observed = 0.0
        expected = 0.0
        for state in range(len(counts)):
            observed += basis[state, a] * counts[state]
            expected += basis[state, a] * column.p[state]
        column.expected[a] = expected
        column.gradient[a] = observed - rows * expected
        for b in range(a + 1):
            moment = 0.0
            for state in range(len(counts)):
                moment += basis[state, a] * basis[state, b] * column.p[state]
            column.information[a, b] = rows * (moment - expected * column.expected[b])
            column.information[b, a] = column.information[a, b]


@inner
def leave_out(column: Column) -> None:
    """Take a column's own rows out of u and V by one Newton step: V becomes (V⁻¹ - H)⁻¹, and u becomes u - V g."""
    n_directions = len(column.u)
    invert(column.covariance)
    for a in range(n_directions):
        for b in range(n_directions):
            column.covariance[a, b] -= column.information[a, b]
    invert(column.covariance)
    for a in range(n_directions):
        for b in range(n_directions):
            column.u[a] -= column.covariance[a, b] * column.gradient[b]


@inner
def invert(matrix: Floats) -> float:
    """Invert a positive definite matrix in place by Gauss-Jordan elimination, and return its log determinant.

    On matrices this small, LAPACK costs more per call, and seconds more to compile.
    """
    log_determinant = 0.0
    for k in range(len(matrix)):
        pivot = matrix[k, k]
        log_determinant += math.log(pivot)
        matrix[k, k] = 1.0
        for j in range(len(matrix)):
            matrix[k, j] /= pivot
        for i in range(len(matrix)):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(len(matrix)):
                    matrix[i, j] -= factor * matrix[k, j]
    return log_determinant
