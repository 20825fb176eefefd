"""A product of independent polytopes, and Newton's method for its weighted centres."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

MAX_STEPS = 150
THINNEST = 1e-14  # a block whose analytic centre has less slack than this has no interior
STIFF = 1e9  # a row with more curvature would drown its neighbours in the normal equations


class SolverError(RuntimeError):
    """A numerical method failed, so there is no estimate."""


@dataclass
class Polytope:
    """The points t with `walls @ t <= bounds`. Walls and axes belong to blocks that do not interact."""

    walls: sparse.csr_matrix
    bounds: Floats
    wall_block: Ints
    axis_block: Ints
    n_blocks: int

    @cached_property
    def _transposed(self) -> sparse.csr_matrix:
        return self.walls.T.tocsr()

    def _largest(self, values: Floats) -> Floats:
        largest = np.zeros(self.n_blocks)
        np.maximum.at(largest, self.wall_block, values)
        return largest

    def centre(self, weights: Floats, start: Floats | None = None) -> tuple[Floats, Bools]:
        """The slack at the point that maximises Σ weights·log(slack), and which blocks reached it.

        Primal-dual Newton on slack·dual = weights, with a step length per block. `start` is the slack at the
        analytic centre. Without it the search starts anywhere, and gives up on blocks that have no interior.
        """
        block, point = self.wall_block, np.zeros(self.walls.shape[1])
        bounds = self.bounds if start is None else start
        slack = np.maximum(bounds, 0.05) if start is None else start.copy()
        dual, floor = np.maximum(weights, 1) / slack, np.ones(self.n_blocks)
        solved, open_ = np.zeros(self.n_blocks, bool), np.ones(self.n_blocks, bool)
        solved[self._largest(np.ones(len(block))) == 0] = True
        for _ in range(MAX_STEPS):
            open_ &= ~solved
            if not open_.any():
                break
            # Small weights are approached from above, as in any interior-point method.
            target, live = np.maximum(weights, floor[block]), open_[block]
            residual = bounds - self.walls @ point - slack
            curvature = np.where(live, dual / slack, 1)
            pull = np.where(live, target / slack, 0)
            try:
                move, new_dual = self._newton(curvature, pull, residual * live)
            except RuntimeError:  # singular, because walls have closed in on one another
                open_[block[curvature.argmax()]] = False
                continue
            slack_move = (residual - self.walls @ move) * live
            stiff = curvature > STIFF  # there the difference above is mostly rounding error
            slack_move[stiff] = (pull - new_dual)[stiff] / curvature[stiff]
            dual_move = (new_dual - dual) * live
            steps = [
                1 / np.maximum(self._largest(-d / v) / 0.99, 1) for v, d in ((slack, slack_move), (dual, dual_move))
            ]
            error = np.maximum(np.abs(slack_move) / (slack + 1e-9), target / weights - 1)
            solved |= open_ & (self._largest(np.maximum(error, np.abs(dual_move) / dual * 1e-3)) < 1e-6)
            point += steps[0][self.axis_block] * move
            slack += steps[0][block] * slack_move
            dual += steps[1][block] * dual_move
            floor *= np.where(np.minimum(*steps) > 0.5, 0.1, 1)
            if start is None:
                open_ &= self._largest((slack < THINNEST) | (dual > 1 / THINNEST**2)) == 0
                solved &= self._largest(slack < THINNEST) == 0
        return slack, solved

    def _newton(self, curvature: Floats, pull: Floats, residual: Floats) -> tuple[Floats, Floats]:
        """Solve wallsᵀ·dual = 0 with dual = pull + curvature·(walls·move − residual)."""
        stiff, n = np.flatnonzero(curvature > STIFF), self.walls.shape[1]
        soft, force = curvature.copy(), curvature * residual - pull
        soft[stiff] = force[stiff] = 0
        scaled = self._transposed.copy()
        scaled.data *= soft[scaled.indices]
        matrix, right = (scaled @ self.walls).T, self._transposed @ force
        if len(stiff):
            walls = self.walls[stiff]
            matrix = sparse.bmat([[matrix, walls.T], [walls, sparse.diags(-1 / curvature[stiff])]], "csc")
            right = np.concatenate([right, (residual - pull / curvature)[stiff]])
        solution = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0.1 if len(stiff) else 0).solve(right)
        dual = pull + curvature * (self.walls @ solution[:n] - residual)
        dual[stiff] = solution[n:]
        return solution[:n], dual

    def select(self, blocks: Bools) -> tuple["Polytope", Ints]:
        """The polytope of some blocks alone, and which walls it has."""
        walls, axes = np.flatnonzero(blocks[self.wall_block]), np.flatnonzero(blocks[self.axis_block])
        matrix = self.walls[walls][:, axes]
        return Polytope(matrix, self.bounds[walls], self.wall_block[walls], self.axis_block[axes], self.n_blocks), walls

    def blocks(self) -> Iterator[tuple[Ints, sparse.csr_matrix]]:
        """The walls, in order, and the matrix of each block that is more than a point."""
        walls, axes = np.argsort(self.wall_block, kind="stable"), np.argsort(self.axis_block, kind="stable")
        rows, columns = (starts_of(np.bincount(b, minlength=self.n_blocks)) for b in (self.wall_block, self.axis_block))
        matrix = self.walls[walls][:, axes]
        for k in np.flatnonzero(np.diff(columns)):
            yield walls[rows[k] : rows[k + 1]], matrix[rows[k] : rows[k + 1], columns[k] : columns[k + 1]]
