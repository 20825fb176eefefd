"""Counts for all families at once."""

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.tables.layout import Floats, Ints, Layout

BLOCK = 1 << 17  # cells indexed at a time: enough to hide numpy's overhead, few enough to stay in the cache


def count(layout: Layout, dataset: Dataset) -> Floats:
    """The weight of the rows that fall on each entry. A row with a hole in a family does not count for that family."""
    counts = np.zeros(layout.size)
    for first_row in range(0, dataset.codes.shape[1], BLOCK):
        rows = slice(first_row, first_row + BLOCK)
        codes = dataset.codes[:, rows]
        step, holes = BLOCK // codes.shape[1], codes.min() < 0
        for first in range(0, len(layout.nodes), step):
            nodes = slice(first, first + step)
            starts = layout.node_starts[first : first + step + 1]
            size, width = starts[-1] - starts[0], layout.n_parents[nodes].max() + 1
            narrow = np.min_scalar_type(-size - 1)
            members, strides = codes[layout.members[nodes, :width]], layout.strides[nodes, :width].astype(narrow)
            index = (starts[:-1, None] - starts[0]).astype(narrow) + members[:, 0]
            for k in range(1, width):
                index += members[:, k] * strides[:, k, None]
            if holes:
                index[members.min(1) < 0] = size
            if dataset.weights is None:
                tally = _tally(index.ravel(), int(size) + 1)
            else:
                tally = np.bincount(index.ravel(), np.tile(dataset.weights[rows], len(index)), size + 1)
            counts[starts[0] : starts[-1]] += tally[:size]
    return counts


def _tally(values: Ints, bins: int) -> Ints:
    """np.bincount, which is slow per value, made faster for few bins by counting pairs of values."""
    half = len(values) // 2
    if bins * bins * 4 > half:
        return np.bincount(values, minlength=bins)
    pairs = values[:half].astype(np.min_scalar_type(-bins * bins)) * bins + values[half : 2 * half]
    table = _tally(pairs, bins * bins).reshape(bins, bins)
    tally = table.sum(0) + table.sum(1)
    tally[values[2 * half :]] += 1
    return tally


def split(layout: Layout, counts: Floats, folds: int) -> Floats:
    """(folds, entries): each family's rows dealt at random into folds, in the same way on every run.

    The likelihood is a sum over families, so dealing counts serves as well as dealing rows, and it makes the
    folds independent of the order of the rows. The fractional part of a weight goes to one fold whole.
    """
    rng, ordered = np.random.default_rng(0), counts[layout.canonical]
    whole = np.floor(ordered + 1e-9)
    dealt = rng.multinomial(whole.astype(np.int64), np.full(folds, 1 / folds)).T.astype(float)
    dealt[rng.integers(folds, size=layout.size), np.arange(layout.size)] += np.maximum(ordered - whole, 0)
    return dealt[:, np.argsort(layout.canonical)]
