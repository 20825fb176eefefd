"""The guess for families with ordered states: a softmax regression of the child on its parents' main effects.

It is fitted by Newton's method at several effect scales, which are averaged by Laplace's approximation to their
evidence. `design.py` has the terms and the notation.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import filler, inner
from pgmpy_ext.priors.design import Design, design_of
from pgmpy_ext.priors.families import Axis
from pgmpy_ext.tables.layout import Floats

EFFECT_SCALES = np.array([0.5, 2.0])  # weak and strong effects; more scales were slower and no better
SATURATION = 30.0  # the most rows that a column counts for, so that a full one cannot drown the rest
TOLERANCE = 1e-3  # Newton's method stops when a step promises a smaller gain in log probability
MOST_STEPS = 50
NEGLIGIBLE = 0.01  # an effect scale with less of the best one's evidence is left out, for speed
SMOOTHING = 2.0  # rows added to each state in the offset; more makes a smoother distribution
LEAST = 1e-12


class Fit(NamedTuple):
    """A normal approximation to the coefficients' posterior."""

    mode: Floats
    covariance: Floats  # holds the precision until that is inverted
    gradient: Floats
    step: Floats


class Fits(NamedTuple):
    """Space for a fit per effect scale."""

    scales: Floats
    modes: Floats
    covariances: Floats
    evidence: Floats
    gradient: Floats
    step: Floats


class Column(NamedTuple):
    """Working space for one column at a time."""

    x: Floats  # (coefficients,): its features
    u: Floats  # (directions,)
    p: Floats  # (states,): the softmax of its logits
    counts: Floats  # (states,): N, scaled down to at most SATURATION rows
    offset: Floats  # (states,): the part of its logits that lies outside the directions
    totals: Floats  # (states,): the sum of N over all columns
    gradient: Floats  # (directions,): of its log-likelihood, g = B'(N - n p), where B is `design.directions`
    information: Floats  # (directions, directions): H = n B'(diag p - p p')B
    covariance: Floats  # (directions, directions): V, of u
    expected: Floats  # (directions,): B'p


def regress(axes: tuple[Axis, ...], counts: Floats, out: Floats) -> None:
    """Write into `out` each column as the other columns predict it. A family too large to fit leaves `out` as it is."""
    design = design_of(axes)
    if design is None:
        return
    n_states, n_directions = design.directions.shape
    n_coefficients = len(design.direction)
    column = Column(
        x=np.empty(n_coefficients),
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
    fits = Fits(
        scales=EFFECT_SCALES,
        modes=np.zeros((len(EFFECT_SCALES), n_coefficients)),
        covariances=np.empty((len(EFFECT_SCALES), n_coefficients, n_coefficients)),
        evidence=np.empty(len(EFFECT_SCALES)),
        gradient=np.empty(n_coefficients),
        step=np.empty(n_coefficients),
    )
    out.fill(LEAST)
    _regress(design, counts.reshape(-1, n_states), fits, column, out.reshape(-1, n_states))


@filler
def _regress(design: Design, counts: Floats, fits: Fits, column: Column, out: Floats) -> None:
    for c in range(len(counts)):
        _saturate(counts[c], column)
        for state in range(len(column.totals)):
            column.totals[state] += column.counts[state]
    _set_offset(design, 0.0, column)
    evidence = fits.evidence
    best = -math.inf
    for k in range(len(evidence)):
        for i in range(len(fits.step)):
            fits.modes[k, i] = fits.modes[max(k - 1, 0), i]  # each fit starts from the last
        fit = Fit(fits.modes[k], fits.covariances[k], fits.gradient, fits.step)
        evidence[k] = _newton(design, counts, fits.scales[k], fit, column)
        best = max(best, evidence[k])
    total = 0.0
    for k in range(len(evidence)):
        evidence[k] = max(math.exp(evidence[k] - best) - NEGLIGIBLE, 0.0)
        total += evidence[k]
    for k in range(len(evidence)):
        if evidence[k] > 0:
            fit = Fit(fits.modes[k], fits.covariances[k], fits.gradient, fits.step)
            _add_predictions(design, counts, fit, column, evidence[k] / total, out)


@inner
def _saturate(counts: Floats, column: Column) -> float:
    """Fill in N from a column's counts, and return its sum n."""
    rows = 0.0
    for state in range(len(counts)):
        rows += counts[state]
    scale = SATURATION / (rows + SATURATION)
    for state in range(len(counts)):
        column.counts[state] = counts[state] * scale
    return rows * scale


@inner
def _set_offset(design: Design, left_out: float, column: Column) -> None:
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
def _newton(design: Design, counts: Floats, scale: float, fit: Fit, column: Column) -> float:
    """Find the mode and the covariance, and return the log evidence: log P(counts, mode) - ½ log det(precision)."""
    n_coefficients = len(fit.mode)
    reached = -math.inf
    log_determinant = 0.0
    for _ in range(MOST_STEPS):
        value = _expand(design, counts, scale, fit, column)
        if value < reached:  # the last step went too far: take half of it back
            for i in range(n_coefficients):
                fit.step[i] /= 2
                fit.mode[i] -= fit.step[i]
            continue
        log_determinant = _invert(fit.covariance)
        gain = 0.0
        for i in range(n_coefficients):
            fit.step[i] = 0.0
            for j in range(n_coefficients):
                fit.step[i] += fit.covariance[i, j] * fit.gradient[j]
            fit.mode[i] += fit.step[i]
            gain += fit.step[i] * fit.gradient[i] / 2
        reached = value
        if gain < TOLERANCE:
            break
    return reached - log_determinant / 2


@inner
def _expand(design: Design, counts: Floats, scale: float, fit: Fit, column: Column) -> float:
    """The log posterior at `fit.mode`. Its gradient and negative Hessian are left in `fit`."""
    n_coefficients = len(fit.mode)
    precision = fit.covariance
    value = 0.0
    for i in range(n_coefficients):
        prior_precision = 1.0 if i < len(column.u) else 1 / scale**2
        value += (math.log(prior_precision) - prior_precision * fit.mode[i] ** 2) / 2
        fit.gradient[i] = -prior_precision * fit.mode[i]
        for j in range(i):
            precision[i, j] = 0.0
        precision[i, i] = prior_precision
    for c in range(len(counts)):
        rows = _saturate(counts[c], column)
        if rows == 0:
            continue
        _predict(design, c, fit.mode, column)
        _softmax(design, 1.0, column)
        _differentiate(design, rows, column)
        for state in range(counts.shape[1]):
            if column.counts[state] > 0:
                value += column.counts[state] * math.log(column.p[state])
        for i in range(n_coefficients):
            direction = design.direction[i]
            fit.gradient[i] += column.x[i] * column.gradient[direction]
            for j in range(i + 1):
                precision[i, j] += column.x[i] * column.x[j] * column.information[direction, design.direction[j]]
    for i in range(n_coefficients):
        for j in range(i):
            precision[j, i] = precision[i, j]
    return value


@inner
def _predict(design: Design, c: int, coefficients: Floats, column: Column) -> None:
    """Fill in x and u for the column with this number."""
    for a in range(len(column.u)):
        column.u[a] = 0.0
    for i in range(len(coefficients)):
        column.x[i] = design.features[i, c // design.stride[i] % design.size[i]]
        column.u[design.direction[i]] += column.x[i] * coefficients[i]


@inner
def _softmax(design: Design, damping: float, column: Column) -> None:
    """Fill in p from u."""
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
def _differentiate(design: Design, rows: float, column: Column) -> None:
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
def _add_predictions(design: Design, counts: Floats, fit: Fit, column: Column, weight: float, out: Floats) -> None:
    """Add `weight` times each column's prediction, damped as in the probit approximation: by 1 / √(1 + π v / 8)."""
    n_directions = len(column.u)
    for c in range(len(counts)):
        _predict(design, c, fit.mode, column)
        for a in range(n_directions):
            for b in range(n_directions):
                column.covariance[a, b] = 0.0
        for i in range(len(fit.mode)):
            for j in range(len(fit.mode)):
                term = column.x[i] * column.x[j] * fit.covariance[i, j]
                column.covariance[design.direction[i], design.direction[j]] += term
        rows = _saturate(counts[c], column)
        if rows > 0:
            _softmax(design, 1.0, column)
            _differentiate(design, rows, column)
            _leave_out(column)
            _set_offset(design, 1.0, column)
        variance = 0.0  # v, the mean variance of the difference between two states' logits
        for a in range(n_directions):
            variance += 2 * column.covariance[a, a] / (len(column.p) - 1)
        _softmax(design, 1 / math.sqrt(1 + math.pi * variance / 8), column)
        for state in range(len(column.p)):
            out[c, state] += weight * column.p[state]
        if rows > 0:
            _set_offset(design, 0.0, column)


@inner
def _leave_out(column: Column) -> None:
    """Take a column's own rows out of u and V by one Newton step: V becomes (V⁻¹ - H)⁻¹, and u becomes u - V g."""
    n_directions = len(column.u)
    _invert(column.covariance)
    for a in range(n_directions):
        for b in range(n_directions):
            column.covariance[a, b] -= column.information[a, b]
    _invert(column.covariance)
    for a in range(n_directions):
        for b in range(n_directions):
            column.u[a] -= column.covariance[a, b] * column.gradient[b]


@inner
def _invert(matrix: Floats) -> float:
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
