"""Guesses at each column from the other columns of its table, which serve as prior means."""

from collections.abc import Iterator

import numpy as np

from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

NAMES = ("uniform", "neighbours", "naive Bayes", "contrast", "weakest link", "best parent")
SATURATION = 4.0  # a column's say levels off at this many rows, so that one full column cannot drown the rest
BLOCK = 1 << 17  # (parent, entry) pairs handled at a time


def guess(layout: Layout, counts: Floats) -> Floats:
    """(guesses, entries), in the order of `NAMES`. No guess uses the counts of the column that it is for."""
    uniform, column, node = layout.uniform, layout.entry_column, layout.entry_node
    rows, filled = layout.totals(counts), np.flatnonzero(counts)
    say = SATURATION / (rows + SATURATION)
    votes, voters = counts[filled] * say[column[filled]], rows * say
    every, entry = np.arange(len(rows)), np.arange(layout.size)

    def entry_groups(groups: Ints) -> Ints:
        """From each column's group, named by a member, to each entry's."""
        return entry + (layout.column_starts[groups] - layout.column_starts[:-1]).take(column, -1)

    def pooled(groups: Ints, members: Ints, cells: Floats, totals: Floats, prior: Floats) -> Floats:
        result = others(members, filled, cells)
        result += prior
        result /= (others(groups, every, totals) + 1).take(column, -1)
        return result

    whole, guesses = (layout.first_columns[layout.column_node], layout.state_group), np.zeros((len(NAMES), layout.size))
    log_margin, vote = np.log(pooled(*whole, counts[filled], rows, uniform)), pooled(*whole, votes, voters, uniform)
    guesses[:2], guesses[2], guesses[3], guesses[4] = uniform, log_margin, 1 / vote, 1
    _, neighbours, naive, _, weakest, best = guesses
    best_fit = np.full(len(layout.nodes), -1e300)
    for real, same_state, same_but_one in _groups(layout):
        members = entry_groups(same_state)
        naive += np.log(pooled(same_state, members, counts[filled], rows, uniform)).sum(0) - len(real) * log_margin
        neighbours += others(entry_groups(same_but_one), filled, votes).sum(0)
        single = pooled(same_state, members, votes, voters, vote)
        np.minimum(weakest, (single + (~real).take(node, 1)).min(0), out=weakest)
        # A softmax over parents, by how well each alone predicts the table, accumulated block by block.
        fit = [np.bincount(node[filled], one, len(best_fit)) for one in votes * np.log(single.take(filled, 1))]
        top = np.maximum(best_fit, np.where(real, fit, -np.inf).max(0))
        best *= np.exp(best_fit - top)[node]
        best += np.einsum("pe,pe->e", np.exp(np.where(real, fit - top, -np.inf)).take(node, 1), single)
        best_fit = top
    np.exp(naive - np.maximum.reduceat(naive, layout.column_starts[:-1])[column], out=naive)
    guesses += 1e-12
    guesses /= np.add.reduceat(guesses, layout.column_starts[:-1], axis=1).take(column, 1)
    return guesses


def others(groups: Ints, where: Ints, values: Floats) -> Floats:
    """For each place, the sum over the other places in its group, of values that are zero except at `where`.

    `groups` may have several rows, each a grouping of its own.
    """
    size, result = groups.shape[-1], np.empty(groups.shape)
    for grouping, out in zip(groups.reshape(-1, size), result.reshape(-1, size)):
        own = grouping[where]
        sums = np.bincount(own, values, size).astype(float, copy=False)
        sums.take(grouping, out=out, mode="clip")
        out[where] = np.maximum(sums[own] - values, 0)
    return result


def _groups(layout: Layout) -> Iterator[tuple[Bools, Ints, Ints]]:
    """Per parent: which nodes have it, the columns that agree on it, and the columns that differ only in it."""
    node, column = layout.column_node, np.arange(len(layout.column_node))
    first, step = layout.first_columns[node], max(BLOCK // layout.size, 1)
    for slot in range(1, layout.members.shape[1], step):
        strides = layout.strides.T[slot : slot + step] // layout.cardinality
        spans = strides * layout.cardinality[layout.members.T[slot : slot + step]]
        offset = (column - first) % np.maximum(spans, 1)[:, node] - (column - first) % np.maximum(strides, 1)[:, node]
        yield strides > 0, first + offset, column - offset
