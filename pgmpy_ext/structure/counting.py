"""Counting the rows in the cells of a family's table, for a search that scores thousands of families.

A table has a column per configuration of the parents, and a cell per column and state of the child. Families that
follow one another often differ only in their last parent. The rest, their stem, splits the rows once. A small
table is counted on bitsets, 64 rows at a time, and a large one by a scan of the rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from pgmpy_ext.compiled import inlined, kernel
from pgmpy_ext.tables.layout import Bools, Ints, starts_of

MOST_BITSET_CELLS = 256  # past this, a scan of the rows is quicker
CELLS, SCRATCH_A, SCRATCH_B = range(3)  # the blocks of `Stem.masks`


class IndexedRows(NamedTuple):
    """Complete rows. The states of all variables are numbered consecutively."""

    codes: Ints  # (variables, rows)
    cardinality: Ints
    first_state: Ints  # the number of each variable's
    counted: Bools  # (variables, rows): the rows that count for each variable as a child; empty if all do
    state_counts: Ints  # in those rows
    bitsets: Ints  # (states, words): the rows that have each state
    counted_bits: Ints  # (variables, words)
    first_bitset: Ints  # a variable with too many states for them has none


class Stem(NamedTuple):
    """Room for the rows, split by a stem's columns and the child's states. Columns without rows are left out."""

    masks: Ints  # (3, cells, words): the rows of each cell, then two blocks of scratch
    sizes: Ints  # the number of rows in each mask of the first block
    cell: Ints  # of each row
    column: Ints  # of each row
    tally: Ints  # all zeros between uses


class Table(NamedTuple):
    """Room for a family's cells and columns that have rows, in no particular order."""

    counts: Ints
    states: Ints  # the child's, for each count
    totals: Ints


def index_rows(codes: Ints, cardinality: Ints, counted: Bools | None) -> IndexedRows:
    """Prepare codes without holes for counting."""
    cardinality = cardinality.astype(np.int64)
    first_state = starts_of(cardinality)
    first_bitset = starts_of(np.where(cardinality <= MOST_BITSET_CELLS, cardinality, 0))
    n_words = math.ceil(codes.shape[1] / 64)
    rows = IndexedRows(
        codes=codes.astype(np.uint16 if cardinality.max() < 1 << 16 else np.uint32, order="C"),
        cardinality=cardinality,
        first_state=first_state,
        counted=np.empty((0, 0), bool) if counted is None else np.ascontiguousarray(counted),
        state_counts=np.zeros(first_state[-1], np.int64),
        bitsets=np.zeros((first_bitset[-1], n_words), np.uint64),
        counted_bits=np.zeros((len(codes), n_words), np.uint64),
        first_bitset=first_bitset,
    )
    _fill(rows)
    return rows


def make_room(rows: IndexedRows) -> tuple[Stem, Table]:
    """Scratch arrays for counting. The tally must grow with the tables."""
    n_rows = rows.codes.shape[1]
    stem = Stem(
        masks=np.empty((3, MOST_BITSET_CELLS + 1, rows.bitsets.shape[1]), np.uint64),
        sizes=np.empty(MOST_BITSET_CELLS, np.int64),
        cell=np.empty(n_rows, np.uint32),
        column=np.empty(n_rows, np.uint32),
        tally=np.zeros(MOST_BITSET_CELLS, np.uint32),
    )
    return stem, Table(*np.empty((3, n_rows + 1), np.uint32))


def _count_ones(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_count_ones)  # the processor's instruction, which numba does not offer


@kernel
def _fill(rows: IndexedRows) -> None:
    for variable in range(len(rows.codes)):
        has_bitsets = rows.cardinality[variable] <= MOST_BITSET_CELLS
        counts = rows.state_counts[rows.first_state[variable] :]
        bitsets = rows.bitsets[rows.first_bitset[variable] :]
        for row in range(rows.codes.shape[1]):
            state = rows.codes[variable, row]
            bit = np.uint64(1) << np.uint64(row & 63)
            if has_bitsets:
                bitsets[state, row >> 6] |= bit
            if not len(rows.counted) or rows.counted[variable, row]:
                counts[state] += 1
                rows.counted_bits[variable, row >> 6] |= bit


@inlined
def _intersect(first: Ints, second: Ints, both: Ints) -> int:
    """Fill `both` with the rows that two bitsets share, and return how many they are."""
    size = np.uint64(0)
    for word in range(len(both)):
        both[word] = first[word] & second[word]
        size += _popcount(both[word])
    return int(size)


@inlined
def split_by_bits(rows: IndexedRows, child: int, parents: Ints, stem: Stem) -> int:
    """Fill `stem.masks` and `stem.sizes`. Returns the number of columns."""
    masks = stem.masks
    n_words = masks.shape[2]
    source = SCRATCH_A
    n_columns = 1
    for word in range(n_words):
        masks[source, 0, word] = rows.counted_bits[child, word]
    for parent in parents:
        if parent < 0:
            continue
        sink = SCRATCH_B if source == SCRATCH_A else SCRATCH_A
        n_kept = 0
        for column in range(n_columns):
            for state in range(rows.first_bitset[parent], rows.first_bitset[parent + 1]):
                size = _intersect(masks[source, column], rows.bitsets[state], masks[sink, n_kept])
                n_kept += size > 0  # an empty column is overwritten by the next
        source = sink
        n_columns = n_kept
    cell = 0
    for column in range(n_columns):
        for state in range(rows.first_bitset[child], rows.first_bitset[child + 1]):
            stem.sizes[cell] = _intersect(masks[source, column], rows.bitsets[state], masks[CELLS, cell])
            cell += 1
    return n_columns


@inlined
def count_by_bits(rows: IndexedRows, n_cells: int, last: int, n_last: int, stem: Stem) -> None:
    """Split each cell of the stem by the last parent, into `stem.tally`, as (cells, states of that parent)."""
    bitsets = rows.bitsets[rows.first_bitset[last] :]
    masks = stem.masks[CELLS]
    for cell in range(n_cells):
        remaining = stem.sizes[cell]
        state = 0
        while remaining and state < n_last - 1:
            count = np.uint64(0)
            for word in range(masks.shape[1]):
                count += _popcount(masks[cell, word] & bitsets[state, word])
            stem.tally[cell * n_last + state] = count
            remaining -= np.int64(count)
            state += 1
        stem.tally[cell * n_last + n_last - 1] = remaining


@inlined
def split_by_scan(rows: IndexedRows, child: int, parents: Ints, stem: Stem, table: Table) -> int:
    """Fill `stem.cell` and `stem.column`. Returns the number of columns. Rows that do not count get the next."""
    n_rows = len(stem.cell)
    configuration = stem.cell
    for row in range(n_rows):
        configuration[row] = 0
    for parent in parents:
        if parent >= 0:
            n_states = np.uint32(rows.cardinality[parent])
            for row in range(n_rows):
                configuration[row] = configuration[row] * n_states + rows.codes[parent, row]
    # Number the configurations that occur. For now, the tally holds each one's number plus 1.
    occurring = table.totals
    n_columns = 0
    for row in range(n_rows):
        if stem.tally[configuration[row]] == 0:
            occurring[n_columns] = configuration[row]
            n_columns += 1
            stem.tally[configuration[row]] = n_columns
        stem.column[row] = stem.tally[configuration[row]] - 1
    for column in range(n_columns):
        stem.tally[occurring[column]] = 0
    n_states = np.uint32(rows.cardinality[child])
    for row in range(n_rows):
        stem.cell[row] = stem.column[row] * n_states + rows.codes[child, row]
    if len(rows.counted):
        for row in range(n_rows):
            if not rows.counted[child, row]:
                stem.column[row] = n_columns
                stem.cell[row] = n_columns * n_states
    return n_columns


@inlined
def _place(group: int, n_last: int, code: int) -> Any:
    """Unsigned, which spares numba's check for an index from the end. Without a last parent, its code is ignored."""
    return np.uint64(group) * np.uint64(n_last) + np.uint64(code if n_last > 1 else 0)


@inlined
def count_by_scan(groups: Ints, n_groups: int, last_codes: Ints, n_last: int, tally: Ints) -> None:
    """Count the rows into `tally`, as (groups, states of the last parent), leaving out the group `n_groups`."""
    for row in range(len(groups)):
        tally[_place(groups[row], n_last, last_codes[row])] += 1
    for state in range(n_last):
        tally[n_groups * n_last + state] = 0


@inlined
def collect_dense(tally: Ints, n_stem_columns: int, n_states: int, n_last: int, table: Table) -> tuple[int, int]:
    """Empty the tally into the table, cell by cell. Returns the numbers of cells and of columns that have rows."""
    n_cells = 0
    n_columns = 0
    for stem_column in range(n_stem_columns):
        for last_state in range(n_last):
            total = 0
            for state in range(n_states):
                at = np.uint64((stem_column * n_states + state) * n_last + last_state)
                count = tally[at]
                tally[at] = 0
                total += count
                # Writing every count and advancing past those that are not zero avoids a branch.
                table.counts[np.uint64(n_cells)] = count
                table.states[np.uint64(n_cells)] = state
                n_cells += count > 0
            table.totals[np.uint64(n_columns)] = total
            n_columns += total > 0
    return n_cells, n_columns


@inlined
def collect_sparse(
    groups: Ints, last_codes: Ints, n_last: int, tally: Ints, child_codes: Ints, counts: Ints, states: Ints
) -> int:
    """Empty the tally into `counts`, row by row, which is quicker if most cells are empty. Returns how many."""
    n_counts = 0
    for row in range(len(groups)):
        at = _place(groups[row], n_last, last_codes[row])
        count = tally[at]
        tally[at] = 0
        counts[np.uint64(n_counts)] = count
        states[np.uint64(n_counts)] = child_codes[row]
        n_counts += count > 0
    return n_counts
