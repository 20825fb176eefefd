"""A product of independent polytopes, and Newton's method for its weighted centres."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pgmpy_ext.constraints.equations import STIFF, NormalEquations
from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

MAX_STEPS = 150
THINNEST = 1e-14  # a block whose analytic centre has less slack than this has no interior
PRECISE = 1e-6  # relative change of a slack at which an estimate is settled
REACH = 0.99  # the share of the way to a wall that one step may go


class SolverError(RuntimeError):
    """A numerical method failed, so there is no estimate."""


@dataclass
class _Iterate:
    """The state of the primal-dual method, with a row for each set of weights."""

    weights: Floats
    slack: Floats
    dual: Floats  # at the solution, slack · dual = weights
    residual: Floats  # by how much `slack` differs from that of a real point; 0 once a full step was taken
    floor: Floats  # per block: small weights are approached from above, as in any interior-point method
    unsettled: Bools  # per block

    def __getitem__(self, rows: Bools) -> "_Iterate":
        return _Iterate(**{name: values[rows] for name, values in vars(self).items()})


@dataclass
class Polytope:
    """The points t with `walls @ t <= bounds`. Walls and axes belong to blocks that do not interact.

    A point is known by its slack, `bounds - walls @ t`.
    """

    walls: sparse.csr_matrix
    bounds: Floats
    wall_block: Ints
    axis_block: Ints
    n_blocks: int

    @cached_property
    def equations(self) -> NormalEquations:
        return NormalEquations(self.walls)

    def analytic_centre(self) -> tuple[Floats, Bools]:
        """The slack at the maximum of Σ log(slack), and which blocks have one; the others have no interior."""
        slack = np.maximum(self.bounds, 0.05)
        state = self._start(np.ones((1, len(slack))), slack, self.bounds - slack)
        failed = np.zeros(self.n_blocks, bool)
        for _ in range(MAX_STEPS):
            if not state.unsettled.any():
                break
            try:
                self._advance(state, PRECISE)
            except RuntimeError:  # singular, because walls have closed in on one another
                curvature = state.unsettled[0, self.wall_block] * state.dual[0] / state.slack[0]
                failed[self.wall_block[curvature.argmax()]] = True
            failed[self.wall_block[(state.slack[0] < THINNEST) | (state.dual[0] > THINNEST**-2)]] = True
            state.unsettled &= ~failed
        return state.slack[0], ~failed & ~state.unsettled[0]

    def maximise(self, weights: Floats, start: Floats, tolerance: float = PRECISE) -> tuple[Floats, Bools]:
        """For each row of weights, the slack at the maximum of Σ weights·log(slack), and which blocks reached it.

        `start` is the slack at the analytic centre. Every result lies inside, also one that is not the maximum.
        """
        state = self._start(weights, start, np.zeros(len(start)))
        slack = state.slack.copy()
        solved = ~state.unsettled
        rows = np.arange(len(weights))
        for _ in range(MAX_STEPS):
            going = np.asarray(state.unsettled.any(axis=1))
            if not going.all():
                state = state[going]
                rows = rows[going]
            if not len(rows):
                break
            try:
                self._advance(state, tolerance)
            except RuntimeError:  # singular
                break
            slack[rows] = state.slack
            solved[rows] = ~state.unsettled
        return slack, solved

    def _start(self, weights: Floats, slack: Floats, residual: Floats) -> _Iterate:
        copies = (len(weights), 1)
        return _Iterate(
            weights,
            slack=np.tile(slack, copies),
            dual=np.maximum(weights, 1) / slack,
            residual=np.tile(residual, copies),
            floor=np.ones((len(weights), self.n_blocks)),
            unsettled=np.tile(np.bincount(self.wall_block, minlength=self.n_blocks) > 0, copies),
        )

    def _advance(self, state: _Iterate, tolerance: float) -> None:
        """One Newton step on slack·dual = weights and wallsᵀ·dual = 0, with a step length for each block."""
        target = np.maximum(state.weights, self._per_wall(state.floor))
        live = self._per_wall(state.unsettled)
        curvature = np.where(live, state.dual / state.slack, 1)
        pull = live * target / state.slack
        step = self.equations.solve(curvature, (curvature * state.residual * live - pull)[None])
        approach = step.approach[0]
        new_dual = step.reaction[0]
        slack_move = live * np.where(curvature > STIFF, (pull - new_dual) / curvature, state.residual - approach)
        dual_move = live * (new_dual - state.dual)

        dual_change = dual_move / state.dual
        slack_length = REACH / np.maximum(self._largest(-slack_move / state.slack), REACH)
        dual_length = REACH / np.maximum(self._largest(-dual_change), REACH)
        error = np.maximum(np.abs(slack_move) / (state.slack + 1e-9), 1e-3 * np.abs(dual_change))
        state.unsettled &= self._largest(np.maximum(error, target / state.weights - 1)) >= tolerance

        wall_length = self._per_wall(slack_length)
        state.slack += wall_length * slack_move
        state.residual *= 1 - wall_length * live
        state.dual += self._per_wall(dual_length) * dual_move
        state.floor *= np.where(np.minimum(slack_length, dual_length) > 0.5, 0.1, 1)

    def _per_wall(self, by_block: np.ndarray) -> np.ndarray:
        return by_block if self.n_blocks == 1 else by_block.take(self.wall_block, axis=1)

    def _largest(self, by_wall: Floats) -> Floats:
        """(rows, blocks): the largest value in each block."""
        if self.n_blocks == 1:
            return by_wall.max(axis=1, keepdims=True)
        largest = np.zeros((len(by_wall), self.n_blocks))
        cells = np.arange(0, largest.size, self.n_blocks)[:, None] + self.wall_block
        np.maximum.at(largest.ravel(), cells.ravel(), by_wall.ravel())
        return largest

    def select(self, blocks: Bools) -> tuple["Polytope", Ints]:
        """The polytope of some blocks alone, and which walls it has."""
        walls = np.flatnonzero(blocks[self.wall_block])
        axes = np.flatnonzero(blocks[self.axis_block])
        number = np.cumsum(blocks) - 1
        part = Polytope(
            self.walls[walls][:, axes],
            self.bounds[walls],
            wall_block=number[self.wall_block[walls]],
            axis_block=number[self.axis_block[axes]],
            n_blocks=int(blocks.sum()),
        )
        return part, walls

    def blocks(self) -> Iterator[tuple[Ints, sparse.csr_matrix]]:
        """The walls, in order, and the matrix of each block that is more than a point."""
        walls = np.argsort(self.wall_block, kind="stable")
        axes = np.argsort(self.axis_block, kind="stable")
        wall_starts = starts_of(np.bincount(self.wall_block, minlength=self.n_blocks))
        axis_starts = starts_of(np.bincount(self.axis_block, minlength=self.n_blocks))
        matrix = self.walls[walls][:, axes]
        for block in np.flatnonzero(np.diff(axis_starts)):
            own = slice(wall_starts[block], wall_starts[block + 1])
            yield walls[own], matrix[own, axis_starts[block] : axis_starts[block + 1]]
