"""The linear and quadratic programs on the constraints, through cvxpy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from pgmpy_ext.constraints.polytope import SolverError
from pgmpy_ext.constraints.system import System
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

SCALE = 100.0  # of probabilities in linear programs, whose solver tolerates an error of 1e-7
ENOUGH = 0.01  # slack, on that scale; a low cap lets all rows that can have slack have it at once
THIN = 1e-8  # a row that cannot have more slack than this is an equality


class Interior(NamedTuple):
    """A feasible point, the rows that can only hold as equalities, and the entries that can only be zero."""

    point: Floats
    tight_rows: Bools
    zero_entries: Bools


def _solve(problem: cp.Problem, solver: str, **options: Any) -> bool:
    """Whether the problem is feasible. Raises SolverError if the solver cannot tell, or finds no optimum."""
    try:
        problem.solve(solver, **options)
    except cp.SolverError as error:
        raise SolverError(f"{solver} failed on the constraints: {error}") from None
    if problem.status not in (cp.OPTIMAL, cp.INFEASIBLE):
        raise SolverError(f"{solver} ended with the status {problem.status!r} on the constraints.")
    return bool(problem.status == cp.OPTIMAL)


def _feasible_set(layout: Layout, rows: System, entries: Ints, slack: Any = 0.0) -> tuple[Any, list[Any]]:
    """A variable for `SCALE` times these entries, and the rows and column sums as cvxpy constraints on it."""
    column = np.unique(layout.entry_column[entries], return_inverse=True)[1]
    x = cp.Variable(len(entries), nonneg=True)
    equal = rows[rows.equality]
    sums = sparse.csr_matrix((np.ones(x.size), (column, np.arange(x.size))))
    constraints = [rows.matrix @ x + slack <= SCALE * rows.bounds, sums @ x == SCALE]
    return x, constraints + ([equal.matrix @ x == SCALE * equal.bounds] if len(equal.bounds) else [])


def _solve_linear(problem: cp.Problem) -> bool:
    # Presolve declares some regions empty that are merely flat.
    return _solve(problem, cp.SCIPY, scipy_options={"method": "highs", "presolve": False})


def relative_interior(layout: Layout, rows: System, entries: Ints) -> Interior | None:
    """Slack is maximised over the rows that have shown none so far, until no more show any. None if infeasible."""
    m = len(rows)
    slack = cp.Variable(m + len(entries), nonneg=True)
    tight = np.ones(slack.size, bool)
    points = []
    x, constraints = _feasible_set(layout, rows, entries, slack[:m])
    while True:
        problem = cp.Problem(cp.Maximize(tight @ slack), [*constraints, slack <= ENOUGH, slack[m:] <= x])
        if not _solve_linear(problem):
            return None
        points.append(x.value / SCALE)
        loose = tight & (np.asarray(slack.value) > SCALE * THIN)
        if not loose.any():
            return Interior(np.mean(points, axis=0), tight[:m], tight[m:])
        tight = tight & ~loose


def conflict(layout: Layout, system: System) -> list[int]:
    """Constraints that cannot all hold, although they can without any one of them (Junker's QuickXplain)."""

    def feasible(owners: list[int]) -> bool:
        rows = system[np.isin(system.owner, owners)]
        constant = np.diff(rows.matrix.indptr) == 0
        if (rows[constant].slack(layout.uniform) < 0).any():
            return False
        if constant.all():
            return True
        rows = rows[~constant]
        entries = np.flatnonzero(np.isin(layout.entry_column, layout.entry_column[rows.matrix.indices]))
        problem = cp.Problem(cp.Minimize(0), _feasible_set(layout, rows.on(entries), entries)[1])
        return _solve_linear(problem)

    def needed(kept: list[int], candidates: list[int]) -> list[int]:
        if not feasible(kept):
            return []
        if len(candidates) == 1:
            return candidates
        first = candidates[: len(candidates) // 2]
        second = needed(kept + first, candidates[len(first) :])
        return needed(kept + second, first) + second

    return needed([], np.unique(system.owner).tolist())


def nearest_moves(entries: sparse.csr_matrix, walls: sparse.csr_matrix, slack: Floats, pull: float) -> Iterator[Floats]:
    """For each row i of `entries`, the change d = entries·t that minimises ½‖d‖² − pull·dᵢ with walls·t <= slack."""
    t = cp.Variable(walls.shape[1])
    gradient = cp.Parameter(walls.shape[1])
    distance = cp.quad_form(t, (entries.T @ entries).tocsc(), assume_PSD=True)
    problem = cp.Problem(cp.Minimize(distance / 2 - gradient @ t), [walls @ t <= slack])
    for row in entries:
        gradient.value = pull * row.toarray().ravel()
        if not _solve(problem, cp.CLARABEL, tol_gap_rel=1e-10):
            raise SolverError("Clarabel found no boundary point in a region that has an interior.")
        yield entries @ t.value
