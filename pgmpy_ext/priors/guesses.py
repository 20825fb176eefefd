"""Guesses at each column from the other columns of its table, which serve as prior means."""

from collections.abc import Iterator

import numpy as np

from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

NAMES = ("uniform", "neighbours", "naive Bayes", "contrast", "weakest link", "best parent")
SATURATION = 4.0  # a column's say levels off at this many rows, so that one full column cannot drown the rest
BLOCK = 1 << 18  # (parent, entry) pairs handled at a time


def guess(layout: Layout, counts: Floats) -> Floats:
    """(guesses, entries), in the order of `NAMES`. No guess uses the counts of the column that it is for."""
    uniform, node = layout.uniform, layout.entry_node
    rows = layout.spread(counts)
    say = SATURATION / (rows + SATURATION)
    votes, voters = counts * say, rows * say
    whole_table = layout.state_group

    def pooled(group: Ints, cells: Floats, totals: Floats, prior: Floats) -> Floats:
        return (others(group, cells) + prior) / (others(group, totals) + 1)

    margin, vote = pooled(whole_table, counts, rows, uniform), pooled(whole_table, votes, voters, uniform)
    log_margin = np.log(margin)
    naive, neighbours, weakest = log_margin.copy(), uniform.copy(), np.ones(layout.size)
    best, best_fit = np.zeros(layout.size), np.full(len(layout.nodes), -1e300)
    for real, same_state, same_but_one in _groups(layout, whole_table):
        naive += (np.log(pooled(same_state, counts, rows, uniform)) - log_margin).sum(0)
        neighbours += others(same_but_one, votes).sum(0)
        single = pooled(same_state, votes, voters, vote)
        weakest = np.minimum(weakest, np.where(real[:, node], single, 1).min(0))
        # A softmax over parents, by how well each alone predicts the table, accumulated block by block.
        fit = np.where(real, np.add.reduceat(votes * np.log(single), layout.node_starts[:-1], axis=1), -np.inf)
        top = np.maximum(best_fit, fit.max(0))
        best = best * np.exp(best_fit - top)[node] + (np.exp(fit - top)[:, node] * single).sum(0)
        best_fit = top
    naive = np.exp(naive - np.maximum.reduceat(naive, layout.column_starts[:-1])[layout.entry_column])
    guesses = np.array([uniform, neighbours, naive, 1 / (others(whole_table, votes) + uniform), weakest, best]) + 1e-12
    return np.array([layout.normalise(row) for row in guesses])


def others(group: Ints, values: Floats) -> Floats:
    """For each entry, the sum of the values of the other entries in its group; `group` may have a row per parent."""
    repeated = values if group.ndim == 1 else np.concatenate([values] * len(group))
    return np.maximum(np.bincount(group.ravel(), repeated)[group] - values, 0)


def _groups(layout: Layout, whole_table: Ints) -> Iterator[tuple[Bools, Ints, Ints]]:
    """Per parent: which nodes have it, the entries that agree on it, and the entries that differ only in it."""
    node, entry = layout.entry_node, np.arange(layout.size)
    local, step = (entry - layout.node_starts[node]).astype(np.int32), max(BLOCK // layout.size, 1)
    for first in range(1, layout.members.shape[1], step):
        strides = layout.strides.T[first : first + step].astype(np.int32)
        spans = strides * layout.cardinality[layout.members.T[first : first + step]].astype(np.int32)
        offset = local % np.maximum(spans, 1)[:, node] - local % np.maximum(strides, 1)[:, node]
        apart = np.arange(len(strides))[:, None] * layout.size
        yield strides > 0, apart + whole_table + offset, apart + entry - offset
