"""Finds the rows that say nothing new. Each wall pushes the estimate, so a needless one would move it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from pgmpy_ext.constraints.polytope import Polytope
from pgmpy_ext.constraints.system import System
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

SMALL_BLOCK = 200  # walls; in a larger block a wall is compared only with those around it
MOST_NEIGHBOURS = 2000  # a wall with more is kept unchecked


class Runs(NamedTuple):
    """The runs of a sorted matrix's values that share a row of the matrix and a column of a table."""

    starts: Ints
    row: Ints
    column: Ints


def column_runs(layout: Layout, matrix: sparse.csr_matrix) -> Runs:
    """The runs of a matrix on the flat vector."""
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    column = layout.entry_column[matrix.indices]
    starts = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(column, prepend=-1))
    return Runs(starts, row[starts], column[starts])


def distinct_rows(layout: Layout, system: System) -> System:
    """The rows, scaled and in a fixed order, less those that any table meets and those that a parallel row implies."""
    highest, length = _highest_and_length(layout, system.matrix)
    scale = np.where(length > 0, length, 1)
    margin = system.bounds - system.matrix @ layout.uniform
    can_fail = np.where(
        system.equality,
        (length > 0) | (np.abs(margin) > 1e-12),
        highest > system.bounds + 1e-15 * scale,
    )
    # Rows are parallel if they rise alike along a random direction that keeps the columns' sums.
    probe = np.empty(layout.size)
    probe[layout.canonical] = np.random.default_rng(0).standard_normal(layout.size)
    rise = system.matrix @ (probe - layout.spread(probe) * layout.uniform) / scale
    order = np.flatnonzero(can_fail)[np.argsort(rise[can_fail], kind="stable")]
    direction = np.cumsum(np.diff(rise[order], prepend=-np.inf) > 1e-13)
    order = order[np.lexsort(((margin / scale)[order], system.equality[order], direction))]
    is_tightest = np.diff(direction, prepend=-1) > 0
    order = order[is_tightest | system.equality[order]]
    rows = system[order]
    matrix = (sparse.diags(1 / scale[order]) @ rows.matrix).tocsr()
    return System(matrix, rows.bounds / scale[order], rows.equality, rows.owner)


def _highest_and_length(layout: Layout, matrix: sparse.csr_matrix) -> tuple[Floats, Floats]:
    """Per row: the most that any tables make of it, and its length once each column's mean factor is removed."""
    runs = column_runs(layout, matrix)
    width = layout.column_width[runs.column]

    def per_row(by_run: Floats) -> Floats:
        return np.bincount(runs.row, by_run, matrix.shape[0]).astype(float)

    highest = np.maximum.reduceat(matrix.data, runs.starts)
    has_zero = np.diff(runs.starts, append=matrix.nnz) < width
    highest[has_zero] = np.maximum(highest[has_zero], 0)
    squares = per_row(np.add.reduceat(matrix.data**2, runs.starts))
    centred = squares - per_row(np.add.reduceat(matrix.data, runs.starts) ** 2 / width)
    return per_row(highest), np.sqrt(np.where(centred > 1e-14 * squares, centred, 0))


def implied_walls(polytope: Polytope, slack: Floats, candidates: Bools) -> Bools:
    """Which of the candidates follow from other walls. `slack` is that of a point inside.

    By Farkas's lemma a wall does if it is a sum of non-negative multiples of others, with no less slack than they.
    """
    walls = polytope.walls
    pattern = walls.astype(bool).astype(float)
    candidates = candidates & (pattern @ pattern.getnnz(axis=0) <= MOST_NEIGHBOURS)
    candidates[candidates] = ~_met_first(walls, slack, np.flatnonzero(candidates))
    implied = np.zeros(len(slack), bool)
    if not candidates.any():
        return implied
    doubtful, numbers = polytope.select(np.bincount(polytope.wall_block, candidates, polytope.n_blocks) > 0)
    for own, matrix in doubtful.blocks():
        own = numbers[own]
        if len(own) <= SMALL_BLOCK:
            implied[own] = _implied_among(matrix.toarray(), slack[own], np.flatnonzero(candidates[own]))
            continue
        checked = own[candidates[own]]
        for wall, near in zip(checked, _neighbourhoods(pattern, checked)):
            dense = _dense_rows(walls, near)
            # A dropped wall still holds, and so may stand in a proof, unless it was dropped for this very wall.
            along = dense @ dense[near == wall][0]
            is_twin = along**2 > (1 - 1e-9) * (dense**2).sum(axis=1) * along[near == wall]
            kept = ~(implied[near] & is_twin)
            implied[wall] = _implied_among(dense[kept], slack[near[kept]], np.flatnonzero(near[kept] == wall)).any()
    return implied


def _neighbourhoods(pattern: sparse.csr_matrix, chosen: Ints) -> list[Ints]:
    """For each chosen wall, those that use no axes but its own and the ones that a wall joins to them."""
    axes = (pattern[chosen] @ pattern.T @ pattern).astype(bool).astype(float)
    shared = axes @ pattern.T
    shared.data *= shared.data == np.diff(pattern.indptr)[shared.indices]
    shared.eliminate_zeros()
    return np.split(shared.indices, shared.indptr[1:-1])


def _met_first(walls: sparse.csr_matrix, slack: Floats, chosen: Ints) -> Bools:
    """Whether a ray from the point straight towards each chosen wall meets it first. If so, it is not implied."""
    scaled = sparse.diags(1 / slack) @ walls
    speeds = (scaled[chosen] @ scaled.T).tocoo()
    is_own = speeds.col == chosen[speeds.row]
    own_speed = np.bincount(speeds.row, speeds.data * is_own, len(chosen))
    rivals = speeds.data >= (1 - 1e-9) * own_speed[speeds.row]
    return np.bincount(speeds.row, rivals, len(chosen)) == 1


def _dense_rows(matrix: sparse.csr_matrix, rows: Ints) -> Floats:
    """These rows, on the axes that they use."""
    part = matrix[rows]
    axes, indices = np.unique(part.indices, return_inverse=True)
    return sparse.csr_matrix((part.data, indices, part.indptr), (len(rows), len(axes))).toarray()


def _implied_among(walls: Floats, slack: Floats, checked: Ints) -> Bools:
    """Walls are dropped one by one, so that of two that coincide one stays."""
    vectors = np.vstack([walls.T, slack])
    spare_slack = np.eye(len(vectors))[-1]
    implied = np.zeros(len(slack), bool)
    for wall in checked:
        own = vectors[:, wall].copy()
        vectors[:, wall] = spare_slack
        try:
            implied[wall] = np.abs(vectors @ nnls(vectors, own)[0] - own).max() < 1e-12
        except (RuntimeError, np.linalg.LinAlgError):  # undecided, and a wall too many breaks nothing
            implied[wall] = False
        if not implied[wall]:
            vectors[:, wall] = own
    return implied
