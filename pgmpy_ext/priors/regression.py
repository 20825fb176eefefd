"""The guess for families with ordered states: a softmax regression of the child on its parents' main effects.

It is fitted by Newton's method at several effect scales, which are averaged by Laplace's approximation to their
evidence. `design.py` has the terms, and `softmax.py` the notation and the work on one column.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import filler, inner
from pgmpy_ext.priors.design import Design, design_of
from pgmpy_ext.priors.families import Axis
from pgmpy_ext.priors.guesses import LEAST, saturate
from pgmpy_ext.priors.softmax import Column, column_for, differentiate, invert, leave_out, predict, set_offset, softmax
from pgmpy_ext.tables.layout import Floats

EFFECT_SCALES = np.array([0.5, 2.0])  # weak and strong effects; more scales were slower and no better
SATURATION = 30.0  # the most rows that a column counts for, so that a full one cannot drown the rest
TOLERANCE = 1e-3  # Newton's method stops when a step promises a smaller gain in log probability
MOST_STEPS = 50
NEGLIGIBLE = 0.01  # an effect scale with less of the best one's evidence is left out, for speed


class Fit(NamedTuple):
    """A normal approximation to the coefficients' posterior."""

    mode: Floats
    covariance: Floats  # holds the precision until that is inverted
    gradient: Floats
    step: Floats


class Fits(NamedTuple):
    """Space for a fit per effect scale."""

    scales: Floats
    modes: Floats  # (scales, coefficients)
    covariances: Floats  # (scales, coefficients, coefficients)
    evidence: Floats  # (scales,): first in logs, then as weights
    gradient: Floats  # (coefficients,), for each fit in turn
    step: Floats  # likewise


def regress(axes: tuple[Axis, ...], counts: Floats, out: Floats) -> None:
    """Write into `out` each column as the other columns predict it. A family too large to fit leaves `out` as it is."""
    design = design_of(axes)
    if design is None:
        return
    n_states = len(design.directions)
    n_coefficients = len(design.direction)
    column = column_for(design)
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
        saturate(counts[c], SATURATION, column.counts)
        for state in range(len(column.totals)):
            column.totals[state] += column.counts[state]
    set_offset(design, column, left_out=0.0)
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
def _newton(design: Design, counts: Floats, scale: float, fit: Fit, column: Column) -> float:
    """Find the mode and the covariance, and return the log evidence: log P(counts, mode) - ½ log det(precision)."""
    n_coefficients = len(fit.mode)
    reached = -math.inf
    log_determinant = 0.0
    for _ in range(MOST_STEPS):
        value = _log_posterior(design, counts, scale, fit, column)
        if value < reached:  # the last step went too far: take half of it back
            for i in range(n_coefficients):
                fit.step[i] /= 2
                fit.mode[i] -= fit.step[i]
            continue
        log_determinant = invert(fit.covariance)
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
def _log_posterior(design: Design, counts: Floats, scale: float, fit: Fit, column: Column) -> float:
    """The log posterior at `fit.mode`. Its gradient and negative Hessian are left in `fit`."""
    n_coefficients = len(fit.mode)
    precision = fit.covariance
    value = 0.0
    for i in range(n_coefficients):
        is_intercept = i < len(column.u)
        prior_precision = 1.0 if is_intercept else 1 / scale**2
        value += (math.log(prior_precision) - prior_precision * fit.mode[i] ** 2) / 2
        fit.gradient[i] = -prior_precision * fit.mode[i]
        for j in range(i):
            precision[i, j] = 0.0
        precision[i, i] = prior_precision
    for c in range(len(counts)):
        rows = saturate(counts[c], SATURATION, column.counts)
        if rows == 0:
            continue
        predict(design, c, fit.mode, column)
        softmax(design, column, damping=1.0)
        differentiate(design, rows, column)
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
def _add_predictions(design: Design, counts: Floats, fit: Fit, column: Column, weight: float, out: Floats) -> None:
    """Add `weight` times each column's prediction, damped as in the probit approximation: by 1 / √(1 + π v / 8)."""
    n_directions = len(column.u)
    for c in range(len(counts)):
        predict(design, c, fit.mode, column)
        for a in range(n_directions):
            for b in range(n_directions):
                column.covariance[a, b] = 0.0
        for i in range(len(fit.mode)):
            for j in range(len(fit.mode)):
                term = column.x[i] * column.x[j] * fit.covariance[i, j]
                column.covariance[design.direction[i], design.direction[j]] += term
        rows = saturate(counts[c], SATURATION, column.counts)
        if rows > 0:
            softmax(design, column, damping=1.0)
            differentiate(design, rows, column)
            leave_out(column)
            set_offset(design, column, left_out=1.0)
        variance = 0.0  # v, the mean variance of the difference between two states' logits
        for a in range(n_directions):
            variance += 2 * column.covariance[a, a] / (len(column.p) - 1)
        softmax(design, column, damping=1 / math.sqrt(1 + math.pi * variance / 8))
        for state in range(len(column.p)):
            out[c, state] += weight * column.p[state]
        if rows > 0:
            set_offset(design, column, left_out=0.0)
