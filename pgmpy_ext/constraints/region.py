"""The tables that satisfy a system of constraints, as a polytope with an interior."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from pgmpy_ext.constraints.inferred import Link
from pgmpy_ext.constraints.polytope import THINNEST, Polytope, SolverError
from pgmpy_ext.constraints.redundancy import distinct_rows, implied_walls
from pgmpy_ext.constraints.subspace import MAX_TIED, TooManyTied, components, null_space
from pgmpy_ext.constraints.system import Statements, System, Unsatisfiable
from pgmpy_ext.tables.layout import Bools, Floats, Ints

TOLERANCE = 1e-7  # no result breaks a constraint by more


class Region:
    """The columns that constraints touch, split into independent blocks.

    Equalities, stated or implied, are eliminated, and so are inequalities that follow from others. The first walls
    of `polytope` are those of x >= 0 for the entries in `free`, so that their slack is the probability itself.

    Raises Unsatisfiable, quoting a minimal set of them, if the constraints cannot all hold.

    Attributes
    ----------
    layout : the network's, extended by the probabilities that take inference.
    links : those of the extension's links that the constraints need. The polytope knows nothing of them.
    entries : the entries of the touched columns and of those on which the links depend, as positions in `layout`.
    in_tables : which of `entries` belong to tables.
    nodes : which of the network's nodes have some of them.
    column, block : for each of `entries`, the number of its column among them, and its block.
    sums : a row for each of these columns, which adds up its entries.
    group : for each block, a number that it shares with those that links tie to it.
    free : the positions in `entries` that are not pinned to one value.
    origin : values of `entries` that meet the equalities.
    inequalities : the rows, on `entries`, that make the other walls.
    centre : the slack of each wall at the analytic centre.
    """

    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.layout = statements.extension.layout
        rows = distinct_rows(self.layout, statements.system)
        self._choose_entries(rows)
        rows = rows.on(self.entries)
        start = self.layout.uniform[self.entries]
        no_interior = self._shape(rows, start)
        if no_interior.any():
            rows, start = self._find_equalities(rows, start, no_interior)
            self._reshape(rows, start)
        if (implied := self._implied()).any():
            self._reshape(rows[np.delete(np.arange(len(rows)), self._wall_rows[implied])], start)
        self.group = self._groups()
        zeros = np.setdiff1d(np.flatnonzero(~self.in_tables & (self.origin <= 0)), self.free)
        statements.refuse_conditions(statements.extension.ruled_out_by(self.entries[zeros]))

    def _choose_entries(self, rows: System) -> None:
        """Set `links`, `entries` and what describes those: `in_tables`, `nodes`, `column` and `sums`."""
        layout = self.layout
        extension = self.statements.extension
        network = extension.network
        touched = np.zeros(len(layout.column_node), bool)
        touched[layout.entry_column[rows.matrix.indices]] = True
        self.links = [link for link in extension.links if touched[layout.entry_column[link.entry]]]
        for link in self.links:
            touched[link.columns] = True
        self.entries = layout.canonical[touched[layout.entry_column[layout.canonical]]]
        self.in_tables = self.entries < network.size
        self.nodes = np.bincount(network.entry_node[self.entries[self.in_tables]], minlength=len(network.nodes)) > 0
        self.column = np.cumsum(np.diff(layout.entry_column[self.entries], prepend=-1) != 0) - 1
        size = len(self.entries)
        self.sums = sparse.csr_matrix((np.ones(size), (self.column, np.arange(size))), (int(touched.sum()), size))

    @property
    def n_blocks(self) -> int:
        return self.polytope.n_blocks

    def position(self, entries: Ints) -> Ints:
        """Where these entries of the layout stand in `entries`."""
        order = np.argsort(self.entries)
        return order[np.searchsorted(self.entries, entries, sorter=order)]

    def group_of(self, link: Link) -> int:
        return int(self.group[self.block[self.entries == link.entry][0]])

    def node_of(self, block: int | np.integer) -> Hashable:
        """The name of a node that has entries in this block."""
        return self.layout.nodes[self.layout.entry_node[self.entries[self.block == block][-1]]]

    def point(self, slack: Floats) -> Floats:
        """The values of `entries` at the point with this slack."""
        values = np.maximum(self.origin, 0)
        values[self.free] = slack[: len(self.free)]
        return values / (self.sums @ values)[self.column]

    def slack_at(self, values: Floats) -> Floats:
        """The opposite of `point`, kept off the walls that rounding would put it on."""
        return np.maximum(np.append(values[self.free], self.inequalities.slack(values)), THINNEST)

    def wall_weights(self, weights: Floats, barrier: float | Floats) -> Floats:
        """A weight for each wall, from those of `entries` and of `inequalities`."""
        return np.append(weights[self.free], np.broadcast_to(barrier, len(self.inequalities)))

    def maximise(self, weights: Floats, barrier: float | Floats) -> Floats:
        """The slack at the maximum of Σ weights·log(x) + Σ barrier·log(slack), over `entries` and `inequalities`."""
        slack, solved = self.polytope.maximise(self.wall_weights(weights, barrier)[None], self.centre)
        if not solved.all():
            node = self.node_of(solved[0].argmin())
            raise SolverError(f"The estimate of {node!r} did not converge. State near-equalities with ==.")
        return slack[0]

    def broken_by(self, tables: Floats) -> Ints:
        """The constraints that these tables break. Raises Unsatisfiable if they rule out a condition."""
        stated = self.statements.system
        flat = self.statements.extension.extend(tables)
        self.statements.refuse_conditions(np.flatnonzero(np.isnan(flat)))
        broken = stated.slack(flat) < -TOLERANCE * abs(stated.matrix.data).max(initial=1)
        return np.unique(stated.owner[broken])

    def check(self, tables: Floats) -> None:
        """Raise SolverError, quoting them, if these tables break any constraints."""
        if len(broken := self.broken_by(tables)):
            quoted = self.statements.quote(broken)
            raise SolverError(f"The solver's answer breaks these constraints. State near-equalities with ==:{quoted}")

    def _shape(self, rows: System, start: Floats) -> Bools:
        """Build the polytope and find its analytic centre. Returns which blocks have none."""
        size = len(self.entries)
        self.block, self._row_block = components(self.sums, rows.matrix)
        self.origin, basis = self._null_space(rows[rows.equality], start)
        # With x = origin + basis·t, x >= 0 is −basis·t <= origin, and A·x <= b is A·basis·t <= b − A·origin.
        walls = sparse.vstack([-basis, rows.matrix @ basis], "csr")
        walls.data[np.abs(walls.data) < 1e-12] = 0
        walls.eliminate_zeros()
        bounds = np.append(self.origin, rows.slack(self.origin))
        block = np.append(self.block, self._row_block)
        live = (np.diff(walls.indptr) > 0) & np.append(np.ones(size, bool), ~rows.equality)
        self.free = np.flatnonzero(live[:size])
        self._wall_rows = np.flatnonzero(live[size:])
        self.inequalities = rows[self._wall_rows]
        axis_block = self.block[basis.indices[basis.indptr[:-1]]]
        self.polytope = Polytope(walls[live], bounds[live], block[live], axis_block, int(block.max(initial=-1)) + 1)
        self.centre, solved = self.polytope.analytic_centre()
        # A block also fails if a row that no move can change is broken, or its equalities contradict a column's sum.
        solved[block[~live & (bounds < -TOLERANCE / 2)]] = False
        solved[self.block[np.abs(self.sums @ self.origin - 1)[self.column] > TOLERANCE / 2]] = False
        return ~solved

    def _reshape(self, rows: System, start: Floats) -> None:
        if self._shape(rows, start).any():
            raise SolverError("The constraints leave a region too thin to solve. State near-equalities with ==.")

    def _null_space(self, equalities: System, start: Floats) -> tuple[Floats, sparse.csc_matrix]:
        try:
            return null_space(self.sums, equalities.matrix, equalities.bounds, start)
        except TooManyTied as error:
            tied = error.args[0]
            raise ValueError(
                f"Equalities tie {len(tied):,} entries together around {self.node_of(self.block[tied[0]])!r}, and "
                f"the limit is {MAX_TIED:,}. Remove the parents that make no difference, or use close_to."
            ) from None

    def _find_equalities(self, rows: System, start: Floats, no_interior: Bools) -> tuple[System, Floats]:
        """For blocks without an interior: the rows with the equalities that they hide, and a point that meets them."""
        from pgmpy_ext.constraints import programs

        doubtful = no_interior[self._row_block]
        used = np.flatnonzero(no_interior[self.block])
        part = rows[doubtful].on(used)
        interior = programs.relative_interior(self.layout, part, self.entries[used]) if len(used) else None
        if interior is None:
            quoted = self.statements.quote(programs.conflict(self.layout, self.statements.system))
            raise Unsatisfiable(
                f"These constraints cannot all hold in the tables of this graph. Loosen or drop one:{quoted}"
            )
        start = start.copy()
        start[used] = interior.point
        equality = rows.equality.copy()
        equality[doubtful] |= interior.tight_rows
        # The new equalities are laid through the feasible point, so that they cannot disagree by rounding.
        bounds = np.where(doubtful & equality, rows.matrix @ start, rows.bounds)
        zeros = used[interior.zero_entries]
        extended = System(
            sparse.vstack([rows.matrix, sparse.identity(len(start), format="csr")[zeros]], "csr"),
            bounds=np.append(bounds, start[zeros]),
            equality=np.append(equality, np.ones(len(zeros), bool)),
            owner=np.append(rows.owner, np.full(len(zeros), -1)),
        )
        return extended, start

    def _implied(self) -> Bools:
        """Which of `inequalities` follow from others. Those of a statement that has its block to itself do not."""
        stated = self.statements.system
        block = self.polytope.wall_block[len(self.free) :]
        entry_block = np.full(self.layout.size, self.n_blocks)
        entry_block[self.entries] = self.block
        n_owners = len(self.statements.constraints)
        pairs = np.unique(entry_block[stated.matrix.indices] * n_owners + stated.factor_owner)  # (block, owner)
        shared = np.bincount(pairs // max(n_owners, 1), minlength=self.n_blocks) > 1
        candidates = np.append(np.zeros(len(self.free), bool), shared[block])
        if not candidates.any():
            return shared[block]
        return implied_walls(self.polytope, self.centre, candidates)[len(self.free) :]

    def _groups(self) -> Ints:
        """For each block, a number that it shares with those that links tie to it."""
        group = np.arange(self.n_blocks)
        for link in self.links:
            tied = self.position(np.append(self.layout.column_starts[link.columns], link.entry))
            joined = group[self.block[tied]]
            group[np.isin(group, joined)] = joined.min()
        return np.unique(group, return_inverse=True)[1]
