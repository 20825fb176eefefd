"""The linear and quadratic programs on the constraints, through cvxpy."""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from pgmpy_ext.constraints.polytope import SolverError
from pgmpy_ext.constraints.system import System
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

EXACT = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


def _solve(problem: cp.Problem, solver: str, **options: Any) -> bool:
    """Whether the problem is feasible. Raises SolverError if the solver cannot tell, or finds no optimum."""
    try:
        problem.solve(solver, **options)
    except cp.SolverError as error:
        raise SolverError(f"{solver} failed on the constraints: {error}") from None
    if problem.status not in (cp.OPTIMAL, cp.INFEASIBLE):
        raise SolverError(f"{solver} ended with the status {problem.status!r} on the constraints.")
    return bool(problem.status == cp.OPTIMAL)


def _feasible_set(
    layout: Layout, rows: System, entries: Ints, scale: Any = 1.0, slack: Any = 0.0
) -> tuple[Any, list[Any]]:
    """A variable for these entries, and the rows and column sums as cvxpy constraints on it."""
    column = np.unique(layout.entry_column[entries], return_inverse=True)[1]
    x = cp.Variable(len(entries), nonneg=True)
    values, equal = rows.matrix @ x - scale * rows.bounds, rows[rows.equality]
    constraints = [values + slack <= 0, sparse.csr_matrix((np.ones(x.size), (column, np.arange(x.size)))) @ x == scale]
    return x, constraints + ([equal.matrix @ x == scale * equal.bounds] if len(equal.bounds) else [])


def tight_rows(layout: Layout, rows: System, entries: Ints, used: Bools) -> tuple[Bools, Bools] | None:
    """The rows that can only hold as equalities and the `used` entries that can only be zero; None if infeasible.

    Scaled up, any row that can have slack can have a slack of one, and all at once (Freund, Roundy and Todd, 1985).
    """
    if not used.any():
        return None
    rows.matrix = rows.matrix[:, used]
    scale, slack, positive = cp.Variable(), cp.Variable(len(rows.bounds), nonneg=True), cp.Variable(int(used.sum()))
    x, constraints = _feasible_set(layout, rows, entries[used], scale, slack)
    constraints += [scale >= 1, scale <= 1e7, slack <= 1, positive <= 1, positive <= x]
    problem = cp.Problem(cp.Maximize(cp.sum(slack) + cp.sum(positive)), constraints)
    if not _solve(problem, cp.SCIPY, scipy_options={"method": "highs", **EXACT}):
        return None
    return np.asarray(slack.value) < 0.5, np.asarray(positive.value) < 0.5


def conflict(layout: Layout, system: System) -> list[int]:
    """Constraints that cannot all hold, although they can without any one of them (Junker's QuickXplain)."""

    def feasible(owners: list[int]) -> bool:
        rows = system[np.isin(system.owner, owners)]
        entries = np.flatnonzero(np.isin(layout.entry_column, layout.entry_column[rows.matrix.indices]))
        if not len(entries):
            return bool((rows.slack(layout.uniform) >= 0).all())
        rows.matrix = rows.matrix[:, entries]
        problem = cp.Problem(cp.Minimize(0), _feasible_set(layout, rows, entries)[1])
        return _solve(problem, cp.SCIPY, scipy_options={"method": "highs", **EXACT})

    def needed(kept: list[int], candidates: list[int]) -> list[int]:
        if not feasible(kept):
            return []
        if len(candidates) == 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        second = needed(kept + first, second)
        return needed(kept + second, first) + second

    return needed([], np.unique(system.owner).tolist())


def nearest_moves(entries: sparse.csr_matrix, walls: sparse.csr_matrix, slack: Floats, pull: float) -> Iterator[Floats]:
    """For each row i of `entries`, the change d = entries·t that minimises ½‖d‖² − pull·dᵢ with walls·t <= slack."""
    t, gradient = cp.Variable(walls.shape[1]), cp.Parameter(walls.shape[1])
    distance = cp.quad_form(t, (entries.T @ entries).tocsc(), assume_PSD=True)
    problem = cp.Problem(cp.Minimize(distance / 2 - gradient @ t), [walls @ t <= slack])
    for row in entries:
        gradient.value = pull * row.toarray().ravel()
        if not _solve(problem, cp.CLARABEL, tol_gap_rel=1e-10):
            raise SolverError("Clarabel found no boundary point in a region that has an interior.")
        yield entries @ t.value
