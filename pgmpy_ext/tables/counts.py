"""Counts for all families at once."""

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.tables.layout import Floats, Ints, Layout

BLOCK = 1 << 17  # cells indexed at a time: enough to hide numpy's overhead, few enough to stay in the cache


def count(layout: Layout, dataset: Dataset) -> Floats:
    """The weight of the rows that fall on each entry. A row with a hole in a family does not count for that family."""
    counts = np.zeros(layout.size)
    for first_row in range(0, dataset.n_rows, BLOCK):
        rows = slice(first_row, first_row + BLOCK)
        codes = dataset.codes[:, rows]
        has_holes = bool(codes.min() < 0)
        nodes_at_a_time = BLOCK // codes.shape[1]
        for first in range(0, len(layout.nodes), nodes_at_a_time):
            nodes = slice(first, min(first + nodes_at_a_time, len(layout.nodes)))
            own = counts[layout.node_starts[nodes.start] : layout.node_starts[nodes.stop]]
            entries = _entries(layout, codes, nodes, has_holes)
            if dataset.weights is None:
                own += _tally(entries.ravel(), len(own) + 1)[:-1]
            else:
                own += np.bincount(entries.ravel(), np.tile(dataset.weights[rows], len(entries)), len(own) + 1)[:-1]
    return counts


def _entries(layout: Layout, codes: Ints, nodes: slice, has_holes: bool) -> Ints:
    """(nodes, rows): the entry that each row falls on, counted from these nodes' first; past their last for a hole."""
    starts = layout.node_starts[nodes.start : nodes.stop + 1] - layout.node_starts[nodes.start]
    width = layout.n_parents[nodes].max() + 1
    narrow = np.min_scalar_type(-starts[-1] - 1)  # the fewer bytes, the faster
    members = codes[layout.members[nodes, :width]]
    strides = layout.strides[nodes, :width].astype(narrow)
    entries = starts[:-1, None].astype(narrow) + members[:, 0]
    for k in range(1, width):
        entries += members[:, k] * strides[:, k, None]
    if has_holes:
        entries[members.min(1) < 0] = starts[-1]
    return entries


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
    rng = np.random.default_rng(0)
    ordered = counts[layout.canonical]
    whole = np.floor(ordered + 1e-9)
    dealt = rng.multinomial(whole.astype(np.int64), np.full(folds, 1 / folds)).T.astype(float)
    dealt[rng.integers(folds, size=layout.size), np.arange(layout.size)] += np.maximum(ordered - whole, 0)
    return dealt[:, np.argsort(layout.canonical)]
