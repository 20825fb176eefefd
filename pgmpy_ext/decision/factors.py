"""Variable elimination on tables whose axes are numbered variables."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgmpy_ext.tables.layout import Floats

MAX_CELLS = 50_000_000  # in any table that inference makes
ROWS = -1  # the axis along which a frame's rows lie


class Factor(NamedTuple):
    """A table with an axis per variable."""

    axes: tuple[int, ...]
    values: Floats

    def spread(self, axes: Sequence[int]) -> Floats:
        """The values with these axes, which include its own, ready to broadcast."""
        size = dict(zip(self.axes, self.values.shape))
        values = self.values.transpose([self.axes.index(axis) for axis in axes if axis in size])
        return values.reshape([size.get(axis, 1) for axis in axes])


def elimination_order(
    scopes: Sequence[Sequence[int]], keep: Sequence[int], sizes: Mapping[int, int]
) -> tuple[list[int], int]:
    """An order in which to sum out all but `keep`, the cheapest first, and the most cells that a step takes."""
    near: dict[int, set[int]] = {}
    for scope in scopes:
        for axis in scope:
            near.setdefault(axis, set()).update(scope)
    cost = {axis: math.prod([sizes[a] for a in near[axis]]) for axis in near if axis not in keep}
    heap = sorted((cells, axis) for axis, cells in cost.items())
    order, largest = [], math.prod([sizes[axis] for axis in keep])
    while heap:
        cells, axis = heapq.heappop(heap)
        if cost.get(axis) != cells:
            continue
        del cost[axis]
        order.append(axis)
        largest, around = max(largest, cells), near.pop(axis) - {axis}
        for other in around:
            near[other] |= around
            near[other].remove(axis)
            if other in cost:
                cost[other] = math.prod([sizes[a] for a in near[other]])
                heapq.heappush(heap, (cost[other], other))
    return order, largest


def contract(factors: Sequence[Factor], keep: Sequence[int], order: Sequence[int]) -> Floats:
    """The product of the factors, summed in this order down to `keep`, up to a positive constant per row."""
    step = {axis: k for k, axis in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]
    pending = list(factors)
    for k, bucket in enumerate(buckets):
        for factor in pending:
            buckets[min([step.get(axis, len(order)) for axis in factor.axes], default=len(order))].append(factor)
        axes = list(keep) if k == len(order) else [order[k], *sorted({a for f in bucket for a in f.axes} - {order[k]})]
        product = np.ones([1] * len(axes))
        for count, factor in enumerate(bucket, 1):
            product = product * factor.spread(axes)
            if count % 8 == 0:
                product = _rescaled(product, axes)
        if k < len(order):
            message = product.sum(0)
            pending = [Factor(tuple(axes[1:]), _rescaled(message, axes[1:]) if len(bucket) > 1 else message)]
    return product


def _rescaled(values: Floats, axes: list[int]) -> Floats:
    """Many small probabilities would underflow."""
    others = tuple(k for k, axis in enumerate(axes) if axis != ROWS)
    return values / np.maximum(values.max(others, keepdims=True), 1e-300)
