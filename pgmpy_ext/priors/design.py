"""The terms of a family's softmax regression, and how large each is expected to be.

A column's logits are `directions @ u`, plus an offset. Each coefficient β adds β · (a feature of one parent's state) to
one element of u. Ordered variables enter by orthonormal polynomials, and the others by orthonormal contrasts. Features
are scaled so that each β has a standard normal prior at an effect scale of 1.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from pgmpy_ext.priors.families import Axis
from pgmpy_ext.tables.layout import Floats, Ints

# The expected size of a linear and of a quadratic term. Higher degrees were slower and predicted no better.
IMPORTANCE = np.array([1, 0.25])
SMALLEST_TERM = 0.1  # which leaves out the product of two quadratic terms
INTERCEPT_SCALE = 2.5
MOST_DIRECTIONS = 12  # of a child without an order; the time for a column grows with their cube
MOST_COEFFICIENTS = 100  # the time for a fit grows with their cube


class Design(NamedTuple):
    """The first `directions.shape[1]` coefficients are the intercepts."""

    directions: Floats  # (child's states, directions), orthonormal
    direction: Ints  # per coefficient, the element of u that it adds to
    features: Floats  # (coefficients, most states of a parent): what it is multiplied by, for each state
    stride: Ints  # per coefficient; its parent's state in a column is column // stride % size
    size: Ints  # per coefficient, its parent's number of states; 1 for an intercept


class Basis(NamedTuple):
    """Functions of one variable's state."""

    vectors: Floats  # (states, functions), orthonormal and orthogonal to a constant
    importance: Floats  # per function, its expected size beside that of the first
    scale: float  # the expected size of the first


@lru_cache(maxsize=1024)
def design_of(axes: tuple[Axis, ...]) -> Design | None:
    """The regression of the last axis on the others, or None if it would be too large or have nothing to predict."""
    sizes = [axis if isinstance(axis, int) else len(axis) for axis in axes]
    unordered = [axis for axis in axes if isinstance(axis, int)]
    if sizes[-1] == 1 or max(unordered, default=0) > MOST_COEFFICIENTS:
        return None
    child = _basis(axes[-1])
    n_directions = len(child.importance)
    direction = list(range(n_directions))
    features = [np.array([INTERCEPT_SCALE])] * n_directions
    stride = [1] * n_directions
    for place, axis in enumerate(axes[:-1]):
        parent = _basis(axis)
        importance = np.outer(parent.importance, child.importance)
        for function, child_function in np.argwhere(importance >= SMALLEST_TERM):
            scale = parent.scale * child.scale * importance[function, child_function]
            direction.append(child_function)
            features.append(scale * parent.vectors[:, function])
            stride.append(math.prod(sizes[place + 1 : -1]))
    if n_directions > MOST_DIRECTIONS or len(features) > MOST_COEFFICIENTS:
        return None
    size = np.array([len(values) for values in features])
    padded = np.zeros((len(features), size.max()))
    padded[np.arange(size.max()) < size[:, None]] = np.concatenate(features)
    return Design(child.vectors, np.array(direction), padded, np.array(stride), size)


@lru_cache(maxsize=1024)
def _basis(axis: Axis) -> Basis:
    if isinstance(axis, int):
        contrasts = np.linalg.qr(np.ones((axis, 1)), mode="complete").Q[:, 1:]
        return Basis(contrasts.copy(), np.ones(axis - 1), 1.0)
    # QR makes the polynomials orthonormal on the states' positions. Its first column is the constant.
    positions = np.linspace(-1, 1, len(axis))[list(axis)]
    polynomials = np.linalg.qr(legvander(positions, len(IMPORTANCE))).Q[:, 1:]
    return Basis(polynomials.copy(), IMPORTANCE, math.sqrt(len(axis) / 2))
