"""The evidence for a family in linear regressions, all read from one covariance matrix.

A response of variance 1 whose k predictors leave the variance v, in n rows, has the log Bayes factor

    -(n - 1 - k) / 2 · ln v - k / 2 · ln(1 + n s²)

against no predictors. That is Laplace's approximation, where s is the prior spread of a standardised coefficient.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.tables.layout import Bools, Floats, Ints

EFFECT_SPREAD = 0.5  # s: a smaller one finds weaker arcs, and more false ones
LEAST_VARIANCE = 0.003  # a response that is predicted this well is a copy, and further parents cannot help it
COLLINEAR = 1e-5  # of its variance: a feature of which the earlier ones leave less is left out
MOST_PREDICTORS = 150  # the time grows with their cube


class Design(NamedTuple):
    """How each variable enters the regressions."""

    normal: Bools  # whether it can be a response, which is then its first feature
    first: Ints  # of its features as a predictor
    width: Ints  # the number of those; more than MOST_PREDICTORS if it cannot be one
    variance: Floats  # by feature, as a predictor


class Room(NamedTuple):
    """Scratch arrays."""

    features: Ints
    factor: Floats  # the Cholesky factor of their covariance


def regression_gains(covariance: Floats, design: Design, n_rows: float, children: Ints, parents: Ints) -> Floats:
    """The log Bayes factor of each family, or -inf if it has too many features.

    For a normal child, that is its regression on the parents. For a category y with normal parents x and other
    parents c, it is p(x | y, c) / p(x | c), which by Bayes' rule is what x adds to the table P(y | c).
    """
    room = Room(np.empty(MOST_PREDICTORS + 1, np.int64), np.empty((MOST_PREDICTORS + 1, MOST_PREDICTORS + 1)))
    gains = np.empty(len(children))
    _gains(covariance, design, float(n_rows), children, parents, room, gains)
    return gains


@inner
def log_bayes_factor(left: float, n_predictors: int, n_rows: float) -> float:
    """For predictors that leave this much of a response's variance."""
    least = max(LEAST_VARIANCE, 1 / n_rows)  # normal scores resolve no more
    fit = -max(n_rows - 1 - n_predictors, 0.0) / 2 * math.log(max(left, least))
    return fit - n_predictors / 2 * math.log1p(n_rows * EFFECT_SPREAD**2)


@inner
def _append(design: Design, variable: int, features: Ints, size: int) -> int:
    for k in range(design.width[variable]):
        features[size + k] = design.first[variable] + k
    return int(size + design.width[variable])


@inner
def _evidence(covariance: Floats, design: Design, n_rows: float, room: Room, n_given: int, size: int) -> float:
    """The summed log Bayes factors of the features from `n_given` on, each regressed on all those before it."""
    features, factor = room
    evidence = 0.0
    rank = 0  # the features kept so far are moved to the front
    for k in range(size):
        feature = features[k]
        variance = design.variance[feature] if k < n_given else 1.0
        left = variance
        for j in range(rank):
            entry = np.float64(covariance[feature, features[j]])
            for i in range(j):
                entry -= factor[rank, i] * factor[j, i]
            factor[rank, j] = entry / factor[j, j]
            left -= factor[rank, j] ** 2
        if k >= n_given:
            evidence += log_bayes_factor(left, rank, n_rows)
        if left > COLLINEAR * variance:
            features[rank] = feature
            factor[rank, rank] = math.sqrt(left)
            rank += 1
    return evidence


@inner
def _category_gain(covariance: Floats, design: Design, n_rows: float, child: int, parents: Ints, room: Room) -> float:
    gain = 0.0
    for sign in (1, -1):  # with the child among the predictors, and without
        size = _append(design, child, room.features, 0) if sign > 0 else 0
        for parent in parents:
            if parent >= 0 and not design.normal[parent]:
                size = _append(design, parent, room.features, size)
        n_given = size
        for parent in parents:
            if parent >= 0 and design.normal[parent]:
                room.features[size] = design.first[parent]
                size += 1
        gain += sign * _evidence(covariance, design, n_rows, room, n_given, size)
    return gain


@kernel
def _gains(
    covariance: Floats, design: Design, n_rows: float, children: Ints, parents: Ints, room: Room, gains: Floats
) -> None:
    for family in range(len(children)):
        child = children[family]
        n_features = 0 if design.normal[child] else design.width[child]
        any_normal = design.normal[child]
        for parent in parents[family]:
            if parent >= 0:
                n_features += design.width[parent]
                any_normal |= design.normal[parent]
        if not any_normal:
            gains[family] = 0
        elif n_features > MOST_PREDICTORS:
            gains[family] = -np.inf
        elif design.normal[child]:
            size = 0
            for parent in parents[family]:
                if parent >= 0:
                    size = _append(design, parent, room.features, size)
            room.features[size] = design.first[child]
            gains[family] = _evidence(covariance, design, n_rows, room, size, size + 1)
        else:
            gains[family] = _category_gain(covariance, design, n_rows, child, parents[family], room)
