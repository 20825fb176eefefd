"""The tables that satisfy a system of constraints, as a polytope with an interior."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pgmpy_ext.constraints.language import Constraint
from pgmpy_ext.constraints.polytope import Polytope, SolverError
from pgmpy_ext.constraints.system import System
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout, starts_of

TOLERANCE = 1e-7  # no result breaks a constraint by more
MAX_TIED = 4000  # entries that equalities link to one another; their null space is found densely


class Region:
    """The columns that constraints touch, split into independent blocks.

    Equalities, stated or implied, are eliminated. The first walls of `polytope` are those of x >= 0 for the
    entries in `free`, so that their slack is the probability itself.

    Raises ValueError, quoting a minimal set of them, if the constraints cannot all hold.

    Attributes
    ----------
    entries : the entries of the touched columns, as positions in the flat vector.
    block : the block of each of `entries`.
    free : the positions in `entries` that are not pinned to one value.
    inequalities : the rows, on `entries`, that make the other walls.
    centre : the slack of each wall at the analytic centre.
    """

    def __init__(self, layout: Layout, system: System, constraints: Sequence[Constraint]) -> None:
        self.layout, self.stated = layout, system
        rows = _essential(layout, system)
        touched = np.zeros(len(layout.column_node), bool)
        touched[layout.entry_column[rows.matrix.indices]] = True
        self.entries = layout.canonical[touched[layout.entry_column[layout.canonical]]]
        rows.matrix = rows.matrix[:, self.entries]
        self.column = np.cumsum(np.diff(layout.entry_column[self.entries], prepend=-1) != 0) - 1
        n = len(self.entries)
        self.sums = sparse.csr_matrix((np.ones(n), (self.column, np.arange(n))), (int(touched.sum()), n))
        self.block, row_block = self._components(rows.matrix)
        self.n_blocks = int(row_block.max(initial=-1)) + 1
        start = layout.uniform[self.entries]
        failed = self._shape(rows, row_block, start)
        if not failed.any():
            return
        from pgmpy_ext.constraints import programs

        doubtful, used = failed[row_block], np.flatnonzero(failed[self.block])
        part = rows[doubtful]
        part.matrix = part.matrix[:, used]
        interior = programs.relative_interior(layout, part, self.entries[used]) if len(used) else None
        if interior is None:
            quoted = "\n".join(f"  {constraints[k]}" for k in programs.conflict(layout, system))
            raise ValueError(
                f"These constraints cannot all hold in columns that sum to 1. Loosen or drop one:\n{quoted}"
            )
        start[used], tight, zeros = interior
        rows.equality[doubtful] |= tight
        # The new equalities are laid through the feasible point, so that they cannot disagree by rounding.
        rows.bounds = np.where(doubtful & rows.equality, rows.matrix @ start, rows.bounds)
        if self._shape(rows, row_block, start, used[zeros]).any():
            raise SolverError("The constraints leave a region too thin to solve. State near-equalities with ==.")

    def _components(self, matrix: sparse.csr_matrix) -> tuple[Ints, Ints]:
        """Labels for entries and for rows, equal where rows link their columns."""
        incidence = abs(matrix) @ self.sums.T
        labels = connected_components(sparse.bmat([[None, incidence.T], [incidence, None]]), directed=False)[1]
        return labels[self.column], labels[self.sums.shape[0] :]

    def _shape(self, rows: System, row_block: Ints, start: Floats, zeros: Ints | None = None) -> Bools:
        """Build the polytope and find its analytic centre. Returns which blocks have none."""
        n, stated = len(self.entries), rows[rows.equality]
        pinned = sparse.identity(n, format="csr")[[] if zeros is None else zeros]
        equalities = sparse.vstack([stated.matrix, pinned], "csr")
        self.origin, basis = self._null_space(equalities, np.append(stated.bounds, pinned @ start), start)
        slack = rows.slack(self.origin)
        walls = sparse.vstack([-basis, rows.matrix @ basis], "csr")
        walls.data[np.abs(walls.data) < 1e-12] = 0
        walls.eliminate_zeros()
        bounds, block = np.append(self.origin, slack), np.append(self.block, row_block)
        live = (np.diff(walls.indptr) > 0) & np.append(np.ones(n, bool), ~rows.equality)
        self.free, self.inequalities = np.flatnonzero(live[:n]), rows[live[n:]]
        axis_block = self.block[basis.indices[basis.indptr[:-1]]]
        self.polytope = Polytope(walls[live], bounds[live], block[live], axis_block, self.n_blocks)
        self.centre, solved = self.polytope.centre(np.ones(live.sum()))
        solved[block[~live & (bounds < -TOLERANCE / 2)]] = False
        solved[self.block[np.abs(self.sums @ self.origin - 1)[self.column] > TOLERANCE / 2]] = False
        return ~solved

    def _null_space(
        self, equalities: sparse.csr_matrix, values: Floats, start: Floats
    ) -> tuple[Floats, sparse.csc_matrix]:
        """The point nearest `start` that meets the equalities and column sums, and a basis of moves that keep them."""
        n, origin = len(self.entries), start.copy()
        group, row_group = self._components(equalities)
        tied, last = np.isin(group, row_group), (self.sums.indptr[1:] - 1)[self.column]
        plain = np.flatnonzero(~tied & (np.arange(n) != last))
        # Each move is a list of entries and a list of amounts: in an untied column, from the last entry to another.
        entries, amounts = [np.column_stack([plain, last[plain]])], [np.tile([1.0, -1.0], (len(plain), 1))]
        all_rows = sparse.vstack([equalities, self.sums], "csr")
        all_values = np.append(values, np.ones(self.sums.shape[0]))
        all_groups = np.append(row_group, group[self.sums.indptr[:-1]])
        for label in np.unique(row_group[np.diff(equalities.indptr) > 0]):
            members, own = np.flatnonzero(group == label), np.flatnonzero(all_groups == label)
            if len(members) > MAX_TIED:
                node = self.node_of(self.block[members[0]])
                raise ValueError(
                    f"Equalities tie {len(members):,} entries together around {node!r}, and the limit is "
                    f"{MAX_TIED:,}. Remove the parents that make no difference, or use close_to."
                )
            matrix = all_rows[own][:, members].toarray()
            left, singular, right = np.linalg.svd(matrix, full_matrices=len(own) < len(members))
            rank = int((singular > 1e-10 * singular[0]).sum())
            miss = all_values[own] - matrix @ origin[members]
            origin[members] += right[:rank].T @ (left[:, :rank].T @ miss / singular[:rank])
            entries.append(np.tile(members, (len(members) - rank, 1)))
            amounts.append(right[rank:])
        lengths = np.concatenate([np.full(*moves.shape) for moves in entries])
        flat = [np.concatenate([moves.ravel() for moves in part]) for part in (amounts, entries)]
        return np.where(np.abs(origin) < 1e-14, 0, origin), sparse.csc_matrix(
            (*flat, starts_of(lengths)), (n, len(lengths))
        )

    def node_of(self, block: Any) -> Hashable:
        """The name of a node that has entries in this block."""
        return self.layout.nodes[self.layout.entry_node[self.entries[self.block == block][-1]]]

    def point(self, slack: Floats) -> Floats:
        """The values of `entries` at the point with this slack."""
        values = np.maximum(self.origin, 0)
        values[self.free] = slack[: len(self.free)]
        return values / (self.sums @ values)[self.column]

    def maximise(self, weights: Floats, barrier: float | Floats) -> Floats:
        """The slack at the maximum of Σ weights·log(x) + Σ barrier·log(slack), over `entries` and `inequalities`."""
        all_weights = np.append(weights[self.free], np.broadcast_to(barrier, len(self.inequalities.bounds)))
        slack, solved = self.polytope.centre(all_weights, self.centre)
        if not solved.all():
            node = self.node_of(solved.argmin())
            raise SolverError(f"The estimate of {node!r} did not converge. State near-equalities with ==.")
        return slack

    def check(self, tables: Floats) -> None:
        """Raise SolverError unless these tables satisfy the constraints."""
        worst = -self.stated.slack(tables).min(initial=0)
        if not worst <= TOLERANCE * max(abs(self.stated.matrix.data).max(initial=1), 1):
            raise SolverError(f"The solver's answer breaks a constraint by {worst:.2g}. State near-equalities with ==.")


def column_runs(layout: Layout, matrix: sparse.csr_matrix) -> tuple[Ints, Ints, Ints]:
    """The runs of a sorted matrix's values that share a row and a table's column: their starts, rows and columns."""
    row, column = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), layout.entry_column[matrix.indices]
    starts = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(column, prepend=-1))
    return starts, row[starts], column[starts]


def _essential(layout: Layout, system: System) -> System:
    """The rows, scaled and in a fixed order, less those that any table meets and those that a parallel row implies.

    A repeated row would double its barrier and move the estimate.
    """
    matrix, n = system.matrix, len(system.bounds)
    starts, row, column = column_runs(layout, matrix)
    width, sums = layout.column_width[column], np.add.reduceat(matrix.data, starts)
    highest = np.maximum.reduceat(matrix.data, starts)
    highest = np.where(np.diff(starts, append=matrix.nnz) < width, np.maximum(highest, 0), highest)
    # Adding a constant to a column's factors changes nothing, so rows are compared with their means removed.
    squares = np.bincount(row, np.add.reduceat(matrix.data**2, starts), n)
    squares = np.where((centred := squares - np.bincount(row, sums**2 / width, n)) > 1e-14 * squares, centred, 0)
    norm, margin = np.sqrt(np.where(squares > 0, squares, 1)), system.bounds - matrix @ layout.uniform
    needed = np.bincount(row, highest, n) > system.bounds + 1e-15 * norm
    needed = np.where(system.equality, (squares > 0) | (np.abs(margin) > 1e-12), needed)
    probe = np.empty(layout.size)
    probe[layout.canonical] = np.random.default_rng(0).standard_normal(layout.size)
    direction = matrix @ (probe - layout.spread(probe) * layout.uniform) / norm
    order = np.flatnonzero(needed)[np.argsort(direction[needed], kind="stable")]
    family = np.cumsum(np.diff(direction[order], prepend=-np.inf) > 1e-13)
    order = order[np.lexsort(((margin / norm)[order], system.equality[order], family))]
    order = order[(np.diff(family, prepend=-1) > 0) | system.equality[order]]
    rows = system[order]
    rows.matrix, rows.bounds = (sparse.diags(1 / norm[order]) @ rows.matrix).tocsr(), rows.bounds / norm[order]
    return rows
