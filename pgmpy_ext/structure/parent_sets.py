"""Each node's candidate parents, and the sets of them that are worth having."""

from collections.abc import Callable

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.orders import INFEASIBLE
from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

Score = Callable[[Ints, Ints], Floats]  # of children, each with a row of parents in which -1 is none

LEAST_GAIN = -2.0  # a variable that loses less than this alone may still gain with others
BEAM = 12  # parent sets of each size that a node extends
DEFAULT_INDEGREE = 8
EXHAUSTIVE = 6  # up to this many variables, every parent set is scored
BITS = 48  # candidates per node; a parent set's key is its node, shifted by this, with a bit per member
MASK = (1 << BITS) - 1
WIDEST = BEAM + 20
LEVEL = WIDEST * BITS  # the most sets of one size that one node can propose
GRID = 2.0**20  # scores are rounded to whole steps, so that the order of a sum cannot decide a tie
BATCH = 1 << 18  # families scored at a time
KEY, GAIN, USEFUL, VISIT, BEATEN = range(5)  # the columns of a record


def padded(graph: Bools) -> Ints:
    """Each node's parents as a row, padded with -1."""
    child, parent = np.nonzero(graph.T)
    parents = np.full((graph.shape[1], int(graph.sum(0).max())), -1)
    parents[child, np.arange(len(child)) - np.searchsorted(child, child)] = parent
    return parents


class ParentSets:
    """Scored parent sets. Scores are held as whole-number gains over that of the node's required parents."""

    def __init__(self, score: Score, knowledge: Knowledge) -> None:
        n = self.n = len(knowledge.allowed)
        self.score, self.unused, self.nodes = score, knowledge.allowed.copy(), np.arange(n)
        most = DEFAULT_INDEGREE if knowledge.max_indegree is None else knowledge.max_indegree
        self.most = min(max(most, int(knowledge.required.sum(0).max())), n - 1, BITS)
        self.candidates, self.n_candidates = np.full((n, BITS), -1), np.zeros(n, np.int64)
        self.bit = np.zeros((n, n), np.int64)  # of a parent, among a child's candidates
        self._add_candidates(knowledge.required)
        self.base, self.roots = score(self.nodes, padded(knowledge.required)), self.nodes << BITS | self.bit.sum(0)
        self.records, self.slots = np.zeros((0, 5), np.int64), np.zeros(0, np.int32)
        self.counters = np.zeros(2, np.int64)  # records in use, and visits so far
        self.tried: set[int] = set()

    def _add_candidates(self, arcs: Bools) -> None:
        child, parent = np.nonzero((arcs & self.unused).T)
        slot = self.n_candidates[child] + np.arange(len(child)) - np.searchsorted(child, child)
        child, parent, slot = child[slot < BITS], parent[slot < BITS], slot[slot < BITS]
        self.candidates[child, slot], self.bit[parent, child], self.unused[parent, child] = parent, 1 << slot, False
        self.n_candidates += np.bincount(child, minlength=self.n)

    def widen(self, graph: Bools, how_many: int) -> None:
        """Give each node as candidates its children, and the variables that gain most given its parents."""
        present, known = self.nodes << BITS | (self.bit * graph).sum(0), self.n_candidates.copy()
        fresh = np.array([key not in self.tried for key in present.tolist()])
        self.tried.update(present.tolist())
        if not fresh.any():
            return
        wanted, stale, step = graph.T | (self.n <= EXHAUSTIVE), np.flatnonzero(fresh), BATCH // self.n
        for first in range(0, len(stale), step):
            nodes = stale[first : first + step]
            # The last place in each row stands for adding nothing.
            k, other = np.nonzero(np.column_stack([self.unused[:, nodes].T, np.ones(len(nodes), bool)]))
            parents = np.column_stack([padded(graph)[nodes][k], np.where(other < self.n, other, -1)])
            scores = np.full((len(nodes), self.n + 1), -np.inf)
            scores[k, other] = self.score(nodes[k], parents)
            loss = np.round((scores[:, -1:] - scores[:, :-1]) * GRID).clip(max=-LEAST_GAIN * GRID)
            best = np.argsort(loss, axis=1, kind="stable")[:, :how_many]
            wanted[best, nodes[:, None]] |= loss[np.arange(len(nodes))[:, None], best] < -LEAST_GAIN * GRID
        self._add_candidates(wanted)
        self._grow(fresh | (self.n_candidates > known), present)

    def _grow(self, waiting: Bools, present: Ints) -> None:
        parents = np.empty((min(BATCH, 50 * self.n) + LEVEL, self.most + 1), np.int64)
        while waiting.any():
            start = self.counters[0]
            if start + len(parents) > len(self.records):
                self.records = np.concatenate([self.records[:start], np.empty((start + 2 * len(parents), 5), np.int64)])
                self.slots = np.full(1 << int(2 * len(self.records)).bit_length(), -1, np.int32)
                _index(self.records[:start], self.slots)
            arrays = self.candidates, self.n_candidates, self.records, self.slots, self.counters
            _extend(waiting, self.roots, present, *arrays, parents, self.n <= EXHAUSTIVE)
            new = self.records[start : self.counters[0]]
            if len(new):
                children = new[:, KEY] >> BITS
                new[:, GAIN] = np.round((self.score(children, parents[: len(new)]) - self.base[children]) * GRID)

    def table(self) -> tuple[Ints, Ints]:
        """The sets that beat their subsets, as `improve_order` takes them."""
        records = self.records[: self.counters[0]]
        useful = records[records[:, USEFUL] > 0]
        keys = np.concatenate([useful[:, KEY], self.roots, self.nodes << BITS])
        gains = np.concatenate([useful[:, GAIN], np.repeat([0, INFEASIBLE], self.n)])
        order = np.lexsort((-gains, keys >> BITS))
        return np.column_stack([keys & MASK, gains])[order], starts_of(np.bincount(keys >> BITS))

    def links(self) -> tuple[Ints, Ints]:
        """The pairs in which one node is a candidate of the other, as `improve_order` takes them."""
        node, other = np.nonzero(self.bit | self.bit.T)
        links = np.column_stack([other, self.bit[other, node], self.bit[node, other]])
        return links, starts_of(np.bincount(node, minlength=self.n))


@inner
def _slot(records: Ints, slots: Ints, key: int) -> int:
    """Where the hash table has this key's record, or would have it."""
    at = np.int64(np.uint64(key ^ key >> 32) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(34)) & len(slots) - 1
    while slots[at] >= 0 and records[slots[at], KEY] != key:
        at = at + 1 & len(slots) - 1
    return int(at)


@kernel
def _index(records: Ints, slots: Ints) -> None:
    for k in range(len(records)):
        slots[_slot(records, slots, records[k, KEY])] = k


@inner
def _write_parents(row: Ints, stem: int, last: int, candidates: Ints, n_candidates: int) -> None:
    at = 0
    for k in range(n_candidates):
        if stem >> k & 1:
            row[at], at = candidates[k], at + 1
    for k in range(at, len(row)):
        row[k] = -1
    row[-1] = candidates[last]


@kernel
def _extend(
    waiting: Bools,
    roots: Ints,
    present: Ints,
    candidates: Ints,
    n_candidates: Ints,
    records: Ints,
    slots: Ints,
    counters: Ints,
    parents: Ints,
    exhaustive: bool,
) -> None:
    """Grow each waiting node's sets a parent at a time, extending the best of those that beat their subsets.

    A node stops at the first size that has unscored sets. Those get new records and rows in `parents`, and the
    node goes on waiting for their scores. Subsets of the present parents are extended in any case.
    """
    beam, level = np.empty((WIDEST, 2), np.int64), np.empty(LEVEL, np.int64)  # keys with their best gains; records
    start = counters[0]
    for node in range(len(waiting)):
        if not waiting[node] or counters[0] - start + LEVEL > len(parents):
            continue
        beam[0, 0], beam[0, 1], width, known, room = roots[node], 0, 1, counters[0], parents.shape[1] - 1
        for k in range(n_candidates[node]):
            room -= roots[node] >> k & 1
        while width and room and counters[0] == known:
            size, room, counters[1] = 0, room - 1, counters[1] + 1
            for b in range(width):
                for k in range(n_candidates[node]):
                    key = beam[b, 0] | 1 << k
                    if key == beam[b, 0]:
                        continue
                    at = _slot(records, slots, key)
                    if slots[at] < 0:
                        slots[at], counters[0] = counters[0], counters[0] + 1
                        records[slots[at], KEY], records[slots[at], USEFUL], records[slots[at], VISIT] = key, 0, 0
                        _write_parents(parents[slots[at] - start], beam[b, 0], k, candidates[node], n_candidates[node])
                    r = slots[at]
                    if records[r, VISIT] != counters[1]:
                        records[r, VISIT], records[r, BEATEN], level[size], size = counters[1], beam[b, 1], r, size + 1
                    records[r, BEATEN] = max(records[r, BEATEN], beam[b, 1])
            width = 0
            for pinned in range(2 if counters[0] == known else 0):  # first the best sets, then those kept anyway
                for k in range(size):
                    key, gain, beaten = records[level[k], KEY], records[level[k], GAIN], records[level[k], BEATEN]
                    records[level[k], USEFUL] |= gain > beaten
                    if exhaustive or not key & ~present[node]:
                        if pinned and width < WIDEST:
                            beam[width, 0], beam[width, 1], width = key, max(gain, beaten), width + 1
                    elif not pinned and gain > beaten:
                        at, width = width, min(width + 1, BEAM)
                        while at and beam[at - 1, 1] < gain:
                            beam[at, 0], beam[at, 1], at = beam[at - 1, 0], beam[at - 1, 1], at - 1
                        beam[at, 0], beam[at, 1] = key, gain
        waiting[node] = counters[0] > known
