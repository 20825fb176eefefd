"""Each node's candidate parents, and the sets of them that are worth having."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.orders import Choices, Links
from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

Score = Callable[[Ints, Ints], Floats]  # of children, each with a row of parents in which -1 is none

DEFAULT_INDEGREE = 8
BITS = 48  # candidates per node. A parent set's key is its node, shifted by this, with a bit per member.
MEMBERS = (1 << BITS) - 1
SCATTER = 0x9E3779B1  # an odd number with well-mixed bits, small enough that a node times it stays within MEMBERS
GRID = 2.0**20  # scores are rounded to 1/GRID, so that their sums are exact and rounding cannot decide a tie
BATCH = 1 << 18  # families scored at a time, which bounds the memory


class Breadth(NamedTuple):
    """How widely parent sets are explored. More of each finds more, and takes longer."""

    beam: int  # sets of each size that a node extends
    slack: float  # how far a set may lose to one of its subsets and still be kept
    least_gain: float  # of a candidate; one that loses a little alone may still gain with others
    patience: float  # how much a candidate may cost a set and still be tried with that set's extensions
    exhaustive: int  # up to this many variables, every parent set is scored
    all_pairs: int  # up to this many, every set of two is, which finds parents that matter only together


class Records(NamedTuple):
    """The scored parent sets. A gain is a score less that of the node's required parents."""

    key: Ints
    gain: Floats
    rival: Floats  # the best gain among its subsets
    promising: Ints  # the candidates that are worth adding to it
    visit: Ints  # the last pass that met it


def padded(graph: Bools) -> Ints:
    """Each node's parents as a row, padded with -1."""
    child, parent = np.nonzero(graph.T)
    slot = _ranks_within(child)
    parents = np.full((graph.shape[1], slot.max(initial=-1) + 1), -1)
    parents[child, slot] = parent
    return parents


def with_arc_gains(score: Score, gains: Floats) -> Score:
    """A score that adds for each arc its entry in a matrix with parents as rows."""
    gains = np.vstack([gains, np.zeros(len(gains))])  # the row of -1

    def each(children: Ints, parents: Ints) -> Floats:
        return np.asarray(score(children, parents) + gains[parents, children[:, None]].sum(1))

    return each


def _ranks_within(groups: Ints) -> Ints:
    """For sorted labels, how many equal ones come before each."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _rounded(scores: Floats) -> Floats:
    return np.rint(scores * GRID) / GRID


class ParentSets:
    """Parent sets, grown from candidates that `widen` adds round by round. No set is scored twice."""

    def __init__(self, score: Score, knowledge: Knowledge, breadth: Breadth) -> None:
        n_nodes = len(knowledge.allowed)
        self.score = score
        self.breadth = breadth
        self.barrier = knowledge.barrier
        self.nodes = np.arange(n_nodes)
        # Every set of up to so many parents is scored, beside the required ones.
        self.full_size = 1
        if n_nodes <= breadth.exhaustive:
            self.full_size = n_nodes
        elif n_nodes <= breadth.all_pairs:
            self.full_size = 2

        self.unused = knowledge.allowed.copy()  # arcs that may yet become candidates
        self.candidates = np.full((n_nodes, BITS), -1)
        self.n_candidates = np.zeros(n_nodes, np.int64)
        self.bit = np.zeros((n_nodes, n_nodes), np.int64)  # of a parent, among a child's candidates
        self._add_candidates(knowledge.required)
        self.n_required = self.n_candidates.copy()
        self.most_parents = DEFAULT_INDEGREE if knowledge.max_indegree is None else knowledge.max_indegree

        self.base = score(self.nodes, padded(knowledge.required))
        self.records = Records(
            key=self._keys(knowledge.required),
            gain=np.zeros(n_nodes),
            rival=np.full(n_nodes, -np.inf),
            promising=np.full(n_nodes, MEMBERS),
            visit=np.zeros(n_nodes, np.int64),
        )
        self.n_records = n_nodes
        self.record_of = _new_index()
        self.n_passes = 0
        self.screened: set[int] = set()  # the keys of the parents given which candidates have been sought

    def widen(self, graph: Bools, how_many: int) -> bool:
        """Give each node as candidates its children in `graph`, and the variables that gain most given its parents.

        Returns whether there was anything to do, as there is unless every node has had these parents before.
        """
        present = self._keys(graph)
        changed = np.array([key not in self.screened for key in present.tolist()])
        if not changed.any():
            return False
        self.screened.update(present.tolist())
        wanted = graph.T | (self.full_size > 1)  # in a small network, every variable is a candidate
        parents = padded(graph)
        for children in _batches(np.flatnonzero(changed), BATCH // len(graph)):
            wanted[:, children] |= self._most_helpful(children, parents[children], how_many).T
        n_known = self.n_candidates.copy()
        self._add_candidates(wanted)
        stale = np.flatnonzero(changed | (self.n_candidates > n_known))
        for nodes in _batches(stale, BATCH // (self.breadth.beam * BITS)):
            self._grow(nodes, present)
        return True

    def choices(self) -> Choices:
        """The sets that beat their subsets, or lose by less than the slack."""
        key = self.records.key[: self.n_records]
        gain = self.records.gain[: self.n_records]
        rival = self.records.rival[: self.n_records]
        kept = np.flatnonzero(gain > rival - self.breadth.slack)
        node = key[kept] >> BITS
        kept = kept[np.lexsort((-gain[kept], node))]
        return Choices(key[kept] & MEMBERS, gain[kept], starts_of(np.bincount(node)))

    def links(self, choices: Choices) -> Links:
        """The pairs in which one node is in some parent set of the other."""
        is_candidate = self.graph(np.bitwise_or.reduceat(choices.members, choices.starts[:-1]))
        node, neighbour = np.divmod(np.flatnonzero(is_candidate | is_candidate.T), len(self.nodes))
        starts = starts_of(np.bincount(node, minlength=len(self.nodes)))
        confined = np.asarray(self.barrier.any(1))
        return Links(neighbour, self.bit[neighbour, node], self.bit[node, neighbour], starts, self.barrier, confined)

    def graph(self, members: Ints) -> Bools:
        """The graph in which each node has the given set of its candidates."""
        return (self.bit & members) != 0

    def arcs(self, members: Ints) -> list[Ints]:
        """For sets of the shape (graphs, nodes), each graph as a row of parent and child per arc."""
        slots = [np.nonzero(members >> slot & 1) for slot in range(max(self.n_candidates.max(), 1))]
        graph, child = np.hstack(slots)  # per arc, listed slot by slot
        slot = np.repeat(np.arange(len(slots)), [len(own[0]) for own in slots])
        arcs = np.column_stack([self.candidates[child, slot], child])[np.argsort(graph, kind="stable")]
        starts = starts_of(np.bincount(graph, minlength=len(members))).tolist()
        return [arcs[start:end] for start, end in pairwise(starts)]

    def _keys(self, graph: Bools) -> Ints:
        return self.nodes << BITS | (self.bit * graph).sum(0)

    def _add_candidates(self, arcs: Bools) -> None:
        child, parent = np.nonzero((arcs & self.unused).T)
        slot = self.n_candidates[child] + _ranks_within(child)
        fits = slot < BITS
        child = child[fits]
        parent = parent[fits]
        slot = slot[fits]
        self.candidates[child, slot] = parent
        self.bit[parent, child] = 1 << slot
        self.unused[parent, child] = False
        self.n_candidates += np.bincount(child, minlength=len(self.nodes))

    def _most_helpful(self, children: Ints, parents: Ints, how_many: int) -> Bools:
        """(children, variables): the unused variables that gain most when added to each child's parents."""
        n_nodes = len(self.nodes)
        # A last option for each child stands for adding nothing.
        options = np.ones((len(children), n_nodes + 1), bool)
        options[:, :-1] = self.unused[:, children].T
        row, added = np.nonzero(options)
        families = np.column_stack([parents[row], np.where(added < n_nodes, added, -1)])
        scores = np.full(options.shape, -np.inf)
        scores[options] = self.score(children[row], families)
        gains = _rounded(scores[:, :-1] - scores[:, -1:])
        return _best_of_each_row(gains, how_many, self.breadth.least_gain)

    def _grow(self, nodes: Ints, present: Ints) -> None:
        """Grow these nodes' sets from their required parents, a parent at a time, extending the best of each size."""
        beam = nodes  # as records; the first are those of the required parents
        n_required = self.n_required.max()
        for n_added in range(1, self.most_parents + 1):
            if n_required:
                beam = beam[self.n_required[self.records.key[beam] >> BITS] + n_added <= self.most_parents]
            if not len(beam):
                return
            extensions = self._extensions(beam, n_required + n_added)
            self.n_passes += 1
            level = np.empty(extensions.size, np.int64)  # the records of the sets of this size
            n_level = _compare(self.records, beam, extensions, self.n_passes, self.breadth.patience, level)
            # Subsets of a node's present parents are always extended, and so is every set below the full size.
            kept_anyway = (present | MEMBERS) if n_added < self.full_size else present
            n_beam = _select(self.records, level[:n_level], kept_anyway, self.breadth.beam, self.breadth.slack / 2)
            beam = level[:n_beam]

    def _extensions(self, beam: Ints, width: int) -> Ints:
        """(beam, candidates): the record, now scored, of each set with each promising candidate added; else -1."""
        extensions = np.empty((len(beam), self.n_candidates.max()), np.int64)
        if self.n_records + extensions.size > len(self.records.key):
            self.records = Records(*(_enlarged(field[: self.n_records], extensions.size) for field in self.records))
        parents = np.empty((extensions.size, width), np.int64)
        n_new = _extend(self.records, self.record_of, self.n_records, beam, self.candidates, extensions, parents)
        if n_new:
            new = slice(self.n_records, self.n_records + n_new)
            children = self.records.key[new] >> BITS
            self.records.gain[new] = _rounded(self.score(children, parents[:n_new]) - self.base[children])
            self.n_records += n_new
        return extensions


def _batches(items: Ints, size: int) -> list[Ints]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def _enlarged(field: Any, room: int) -> Any:
    larger = np.empty(2 * (len(field) + room), field.dtype)
    larger[: len(field)] = field
    return larger


def _best_of_each_row(gains: Floats, how_many: int, least: float) -> Bools:
    """Mark in each row the `how_many` largest gains that exceed `least`. Of equal gains, the first wins."""
    row, column = np.nonzero(gains > least)
    order = np.lexsort((-gains[row, column], row))
    kept = order[_ranks_within(row) < how_many]
    best = np.zeros(gains.shape, bool)
    best[row[kept], column[kept]] = True
    return best


@kernel
def _new_index() -> dict[int, int]:
    """numba's typed dict from key to record. Made in a kernel, since making it in Python compiles in each process."""
    return {-1: -1}


@kernel
def _extend(
    records: Records,
    record_of: dict[int, int],
    n_records: int,
    beam: Ints,
    candidates: Ints,
    extensions: Ints,
    parents: Ints,
) -> int:
    """Fill `extensions`, and return how many of them are new.

    A new set gets a record without a gain, and a row in `parents` that ends in the added candidate.
    """
    n_new = 0
    for k in range(len(beam)):
        stem = records.key[beam[k]]
        node = stem >> BITS
        addable = records.promising[beam[k]] & ~stem
        for added in range(extensions.shape[1]):
            if candidates[node, added] < 0 or not addable >> added & 1:
                extensions[k, added] = -1
                continue
            key = stem | 1 << added
            # The dict hashes an integer by its low bits, which different nodes' keys would share.
            record = record_of.setdefault(key ^ node * SCATTER, n_records + n_new)
            extensions[k, added] = record
            if record == n_records + n_new:
                records.key[record] = key
                records.rival[record] = -np.inf
                records.visit[record] = 0
                _write_members(parents[n_new], stem & MEMBERS, candidates[node])
                parents[n_new, -1] = candidates[node, added]
                n_new += 1
    return n_new


@kernel
def _compare(records: Records, beam: Ints, extensions: Ints, visit: int, patience: float, level: Ints) -> int:
    """Tell the extensions how their stems fared. Lists them once each in `level`, and returns how many they are."""
    n_level = 0
    for k in range(len(beam)):
        stem = beam[k]
        promising = 0
        for added in range(extensions.shape[1]):
            record = extensions[k, added]
            if record >= 0 and records.gain[record] > records.gain[stem] - patience:
                promising |= 1 << added
        rival = max(records.gain[stem], records.rival[stem])
        for added in range(extensions.shape[1]):
            record = extensions[k, added]
            if record < 0:
                continue
            if records.visit[record] != visit:
                records.visit[record] = visit
                records.promising[record] = MEMBERS
                level[n_level] = record
                n_level += 1
            records.promising[record] &= promising
            records.rival[record] = max(records.rival[record], rival)
    return n_level


@inner
def _write_members(row: Ints, members: int, candidates: Ints) -> None:
    """Fill `row` with the candidates whose bits are set in `members`, and then with -1."""
    at = 0
    slot = 0
    while members >> slot:
        row[at] = candidates[slot]
        at += members >> slot & 1
        slot += 1
    for k in range(at, len(row)):
        row[k] = -1


@kernel
def _select(records: Records, level: Ints, kept_anyway: Ints, width: int, slack: float) -> int:
    """The next beam: each node's best sets among those that beat their subsets, and the subsets of `kept_anyway`.

    That holds a key per node. `level` has each node's sets together. The beam overwrites its start, and its length is
    returned.
    """
    best = np.empty(width + 1, np.int64)  # of the node at hand, best first
    n_best = 0
    n_beam = 0
    for k in range(len(level)):
        record = level[k]
        node = records.key[record] >> BITS
        gain = records.gain[record]
        if not records.key[record] & ~kept_anyway[node]:
            records.promising[record] = MEMBERS
            level[n_beam] = record
            n_beam += 1
        elif gain > records.rival[record] - slack:
            at = n_best
            while at > 0 and records.gain[best[at - 1]] < gain:
                best[at] = best[at - 1]
                at -= 1
            best[at] = record
            n_best = min(n_best + 1, width)
        if k == len(level) - 1 or records.key[level[k + 1]] >> BITS != node:
            for at in range(n_best):
                level[n_beam + at] = best[at]
            n_beam += n_best
            n_best = 0
    return n_beam
