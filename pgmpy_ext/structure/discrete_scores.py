"""Scores of many discrete families at once: counted on bitsets, or by a scan if the table is large."""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.tables.layout import MAX_ENTRIES, Floats, Ints, starts_of

MIXTURE, K2, BDEU, BDS, LIKELIHOOD = range(5)
STRENGTHS = (0.25, 1.5, 16.0)  # the default score averages over priors with these pseudo-counts per column
MOST_BITSET_CELLS = 512
MEMO = 4096  # counts below this have their terms remembered
TOO_LARGE = -1e8  # per parent, for a family whose table could not be fitted


class DiscreteScore:
    """A decomposable score. `setting` is BDeu's equivalent sample size, or the likelihood's penalty per parameter."""

    def __init__(self, rows: Dataset, kind: int, setting: float = 0.0, arc_cost: float = 0.0) -> None:
        self.kind, self.setting, self.weight = kind, float(setting), rows.size / rows.n_rows
        self.arc_cost = float(arc_cost)
        self.codes, self.cardinality = rows.codes, rows.cardinality.astype(np.int64)
        self.codes = self.codes.astype(np.uint8 if self.cardinality.max() < 256 else np.uint32)
        self.first_bitset = starts_of(np.where(self.cardinality <= MOST_BITSET_CELLS, self.cardinality, 0))
        self.bitsets = np.zeros((self.first_bitset[-1], -(-self.codes.shape[1] // 64)), np.uint64)
        _fill_bitsets(self.codes, self.first_bitset, self.bitsets)
        sizes, self.memo_row = np.unique(self.cardinality, return_inverse=True)
        # by the child's cardinality, for cells and for columns, by count, and by prior
        self.memo = np.full((len(sizes), 2, min(MEMO, self.codes.shape[1] + 1), len(STRENGTHS)), np.nan)

    def __call__(self, children: Ints, parents: Ints) -> Floats:
        """The score of each child with its row of `parents`, in which -1 is no parent."""
        scores = np.empty(len(children))
        _score_families(
            np.ascontiguousarray(children, np.int64),
            np.ascontiguousarray(parents, np.int64) if parents.shape[1] else np.full((len(children), 1), -1),
            self.codes,
            self.cardinality,
            self.bitsets,
            self.first_bitset,
            self.memo,
            self.memo_row,
            (self.kind, self.setting, self.weight),
            self.arc_cost,
            scores,
        )
        return scores


def _count_ones(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_count_ones)


@kernel
def _fill_bitsets(codes: Ints, first_bitset: Ints, bitsets: Ints) -> None:
    for v in range(len(codes)):
        for row in range(codes.shape[1] if first_bitset[v + 1] > first_bitset[v] else 0):
            bitsets[first_bitset[v] + codes[v, row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@inner
def _split_bits(child: int, stem: Ints, first: Ints, bitsets: Ints, masks: Ints, totals: Ints) -> int:
    """Put in `masks` the rows of each cell of the stem's columns that have any, and in `totals` how many they are.

    Returns the number of those columns. The last of `masks` has every row.
    """
    words, half = bitsets.shape[1], len(masks) // 4
    start, end = len(masks) - 1, len(masks)
    for parent in stem:
        if parent >= 0:
            begin = top = 3 * half if start == 2 * half else 2 * half
            for mask in range(start, end):
                for state in range(first[parent], first[parent + 1]):
                    any_row = np.uint64(0)
                    for w in range(words):
                        masks[top, w] = masks[mask, w] & bitsets[state, w]
                        any_row |= masks[top, w]
                    top += any_row != 0
            start, end = begin, top
    at = 0
    for mask in range(start, end):
        for state in range(first[child], first[child + 1]):
            total = np.uint64(0)
            for w in range(words):
                masks[at, w] = masks[mask, w] & bitsets[state, w]
                total += _popcount(masks[at, w])
            totals[at], at = total, at + 1
    return end - start


@inner
def _count_bits(cells: int, states: int, bitsets: Ints, masks: Ints, totals: Ints, counts: Ints) -> None:
    """Split each cell of the stem by one more parent, whose bitsets come first in `bitsets`."""
    for cell in range(cells):
        left = totals[cell]
        for state in range(states - 1):
            total = np.uint64(0)
            for w in range(masks.shape[1] if left else 0):
                total += _popcount(masks[cell, w] & bitsets[state, w])
            counts[cell * states + state] = total
            left -= np.int64(total)
        counts[cell * states + states - 1] = left


@inner
def _split_rows(child: int, stem: Ints, codes: Ints, cardinality: Ints, place: Ints, slot: Ints) -> int:
    """As `_split_bits`, but by a scan, which puts each row's cell and column in `place`.

    `slot` has room for two entries per column of the table, and is all zeros before and after.
    """
    seen, half, cell = 0, len(slot) // 2, place[0]
    for row in range(len(cell)):
        cell[row] = 0
    for parent in stem:
        states = np.uint32(cardinality[parent])
        for row in range(len(cell) if parent >= 0 else 0):
            cell[row] = cell[row] * states + codes[parent, row]
    for row in range(len(cell)):
        column = cell[row]
        if slot[column] == 0:
            slot[column], slot[half + seen], seen = seen + 1, column, seen + 1
        place[1, row] = slot[column] - 1
        cell[row] = place[1, row] * cardinality[child] + codes[child, row]
    for k in range(half, half + seen):
        slot[slot[k]] = slot[k] = 0
    return seen


@inner
def _count_rows(cells: int, states: int, values: Ints, cell: Ints, counts: Ints) -> None:
    for k in range(cells * states):
        counts[k] = 0
    for row in range(len(cell)):
        counts[np.uint64(cell[row]) * np.uint64(states) + np.uint64(values[row] if states > 1 else 0)] += 1


@inner
def _count_sparse(states: int, values: Ints, cell: Ints, slot: Ints, counts: Ints) -> int:
    """The counts that are not zero, and how many they are, for a table with more cells than there are rows."""
    for row in range(len(cell)):
        slot[np.uint64(cell[row]) * np.uint64(states) + np.uint64(values[row] if states > 1 else 0)] += 1
    filled = 0
    for row in range(len(cell)):
        k = np.uint64(cell[row]) * np.uint64(states) + np.uint64(values[row] if states > 1 else 0)
        counts[filled], slot[k], filled = slot[k], 0, filled + (slot[k] > 0)
    return filled


@inner
def _column_totals(counts: Ints, stems: int, r: int, states: int, totals: Ints) -> int:
    """From counts of the shape (stems, r, states), the totals of the columns that have rows, and how many they are."""
    seen = 0
    for stem in range(stems):
        for state in range(states):
            total = 0
            for k in range(stem * r, stem * r + r):
                total += counts[k * states + state]
            totals[seen] = total
            seen += total > 0
    return seen


@inner
def _term(kind: int, pseudo_count: float, count: float) -> float:
    if kind == LIKELIHOOD:
        return count * math.log(count) if count else 0.0
    return math.lgamma(pseudo_count + count) - math.lgamma(pseudo_count)


@inner
def _terms(kind: int, strength: float, share: float, count: float) -> tuple[float, float, float]:
    if kind != MIXTURE:
        return _term(kind, strength * share, count), 0.0, 0.0
    low, middle, high = STRENGTHS
    return _term(kind, low * share, count), _term(kind, middle * share, count), _term(kind, high * share, count)


@inner
def _sum_terms(counts: Ints, memo: Floats, kind: int, strength: float, share: float, weight: float) -> Any:
    """The sum of a term per count, for each of three priors. The terms of small counts are remembered."""
    first = second = third = 0.0
    for k in range(len(counts)):
        count = np.uint64(counts[k])
        if count < len(memo) and not math.isnan(memo[count, 0]):
            a, b, c = memo[count, 0], memo[count, 1], memo[count, 2]
        else:
            a, b, c = _terms(kind, strength, share, weight * count)
            if count < len(memo) and kind != BDEU and kind != BDS:
                memo[count, 0], memo[count, 1], memo[count, 2] = a, b, c
        first, second, third = first + a, second + b, third + c
    return first, second, third


@inner
def _score_counts(counts: Ints, totals: Ints, r: int, columns: float, memo: Floats, settings: Any) -> float:
    """The score of a table with this many columns of r cells, from its counts and column totals in any order."""
    (kind, setting, weight), seen = settings, len(totals)
    strength = float(r) if kind == K2 else setting / (seen if kind == BDS else columns)
    cells = _sum_terms(counts, memo[0], kind, strength, 1 / r, weight)
    sums = _sum_terms(totals, memo[1], kind, strength, 1.0, weight)
    a, b, c = cells[0] - sums[0], cells[1] - sums[1], cells[2] - sums[2]
    if kind == MIXTURE:
        top = max(a, b, c)
        return top + math.log((math.exp(a - top) + math.exp(b - top) + math.exp(c - top)) / 3)
    return a - (setting * columns * (r - 1) if kind == LIKELIHOOD else 0.0)


@kernel
def _score_families(
    children: Ints,
    parents: Ints,
    codes: Ints,
    cardinality: Ints,
    bitsets: Ints,
    first: Ints,
    memo: Floats,
    memo_row: Ints,
    settings: tuple[int, float, float],
    arc_cost: float,
    scores: Floats,
) -> None:
    """Families that follow one another often differ only in the last parent. The rest, their stem, is split once."""
    largest, width, bitset_cells = 1, parents.shape[1] - 1, min(MOST_BITSET_CELLS, codes.shape[1] + 64)
    for f in range(len(children)):
        scores[f] = cardinality[children[f]]
        for k in range(width + 1):
            scores[f] *= cardinality[parents[f, k]] if parents[f, k] >= 0 else 1
        largest = max(largest, int(scores[f]) if scores[f] <= MAX_ENTRIES else 1)
    masks = np.empty((4 * min(largest, MOST_BITSET_CELLS) + 4, bitsets.shape[1]), np.uint64)
    for w in range(bitsets.shape[1]):
        masks[-1, w] = ~np.uint64(0)
    counts, totals, in_mask = (
        np.empty(largest + 1, np.int64),
        np.empty(largest + 1, np.int64),
        np.empty(len(masks), np.int64),
    )
    slot, place = np.zeros(2 * largest, np.uint32), np.empty((2, codes.shape[1]), np.uint32)
    by_bits = by_rows = 0  # the stem's columns with rows, once it has been split in that way
    for f in range(len(children)):
        child, last, size = children[f], parents[f, width], scores[f]
        same = f > 0 and child == children[f - 1]
        for k in range(width):
            same = same and parents[f, k] == parents[f - 1, k]
        by_bits, by_rows = by_bits * same, by_rows * same
        r, states = cardinality[child], cardinality[last] if last >= 0 else 1
        if size > MAX_ENTRIES:
            scores[f] = TOO_LARGE * math.log2(size)
            continue
        if size <= bitset_cells:
            stems = by_bits = by_bits or _split_bits(child, parents[f, :width], first, bitsets, masks, in_mask)
        else:
            stems = by_rows = by_rows or _split_rows(child, parents[f, :width], codes, cardinality, place, slot)
        filled = stems * r * states
        if filled > max(bitset_cells, 2 * codes.shape[1]):
            filled = _count_sparse(states, codes[last], place[0], slot, counts)
            seen = _count_sparse(states, codes[last], place[1], slot, totals)
        else:
            if size <= bitset_cells:
                _count_bits(stems * r, states, bitsets[first[last] :], masks, in_mask, counts)
            else:
                _count_rows(stems * r, states, codes[last], place[0], counts)
            seen = _column_totals(counts, stems, r, states, totals)
        scores[f] = _score_counts(counts[:filled], totals[:seen], r, size / r, memo[memo_row[child]], settings)
        for k in range(width + 1):
            scores[f] -= arc_cost * (parents[f, k] >= 0)
