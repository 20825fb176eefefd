"""The linear equations of a Newton step between walls, for one set of curvatures or for many."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from pgmpy_ext.tables.layout import Floats

STIFF = 1e9  # a wall with more curvature would drown its neighbours in the normal equations
ROUGHLY_STIFF = 1e13  # the same for draws, which need fewer digits
WIDEST_BAND = 400  # beyond it a sparse factorisation is faster than a banded one


class Step(NamedTuple):
    """A solution, in arrays of shape (forces, draws, walls)."""

    approach: Floats  # W·t: how much nearer each wall comes
    reaction: Floats  # C·W·t − F, which for a stiff wall is more accurate than `approach`


class _Band(NamedTuple):
    walls: sparse.csr_matrix  # with the axes in an order that makes WᵀCW narrow
    width: int
    cells: sparse.csr_matrix  # (axes · width, walls): from curvatures to the lower band, axis by axis


class NormalEquations:
    """Solves WᵀCW·t = WᵀF, for the matrix W of walls, a diagonal C of curvatures and forces F on the walls."""

    def __init__(self, walls: sparse.csr_matrix) -> None:
        self.walls = walls
        self._transposed = walls.T.tocsr()

    def solve(self, curvature: Floats, forces: Floats) -> Step:
        """For curvatures (draws, walls) and forces (forces, draws, walls). Raises RuntimeError if singular."""
        if len(curvature) == 1 or self._band is None:
            return self._solve_sparse(curvature, forces)
        stiff = curvature.max(axis=1) > ROUGHLY_STIFF
        step = self._solve_banded(self._band, np.where(stiff[:, None], 1.0, curvature), forces)
        if stiff.any():
            step.approach[:, stiff], step.reaction[:, stiff] = self._solve_sparse(curvature[stiff], forces[:, stiff])
        return step

    def _solve_sparse(self, curvatures: Floats, forces: Floats) -> Step:
        """Stiff walls stay out of the product, with their reactions y as unknowns: W·t − y / C = F / C."""
        walls = self.walls
        transposed = self._transposed
        if len(curvatures) > 1:
            walls = sparse.kron(sparse.identity(len(curvatures)), walls, "csr")
            transposed = walls.T.tocsr()
        curvature = curvatures.ravel()
        force = forces.reshape(len(forces), -1).T
        stiff = curvature > STIFF
        scaled = transposed.copy()
        scaled.data *= np.where(stiff, 0, curvature)[scaled.indices]
        matrix = (scaled @ walls).T
        right = transposed @ (force * ~stiff[:, None])
        if stiff.any():
            matrix = sparse.bmat([[matrix, walls[stiff].T], [walls[stiff], sparse.diags(-1 / curvature[stiff])]], "csc")
            right = np.vstack([right, force[stiff] / curvature[stiff, None]])
        solution = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0.1 if stiff.any() else 0).solve(right)
        approach = walls @ solution[: walls.shape[1]]
        reaction = curvature[:, None] * approach - force
        reaction[stiff] = solution[walls.shape[1] :]
        return Step(approach.T.reshape(forces.shape), reaction.T.reshape(forces.shape))

    def _solve_banded(self, band: _Band, curvature: Floats, forces: Floats) -> Step:
        """The draws' matrices lie along the diagonal of one band matrix."""
        matrix = (curvature @ band.cells.T).reshape(-1, band.width)
        matrix[:, 0] *= 1 + 1e-13  # keeps it positive definite through rounding
        right = (forces.reshape(-1, forces.shape[-1]) @ band.walls).reshape(len(forces), -1)
        moves = solveh_banded(matrix.T, right.T, overwrite_ab=True, overwrite_b=True, lower=True, check_finite=False)
        approach = np.ascontiguousarray(moves.T.reshape(-1, band.walls.shape[1]) @ band.walls.T).reshape(forces.shape)
        return Step(approach, curvature * approach - forces)

    @cached_property
    def _band(self) -> _Band | None:
        pattern = abs(self._transposed) @ abs(self.walls)
        order = reverse_cuthill_mckee(pattern, symmetric_mode=True)
        width = 1 + int(np.abs(np.subtract(*pattern[order][:, order].nonzero())).max())
        if width > WIDEST_BAND:
            return None
        walls = self.walls[:, order]
        # Two values of one wall, on the axes i >= j, add their product to the cell i − j of the axis j.
        wall = np.repeat(np.arange(walls.shape[0]), np.diff(walls.indptr))
        membership = sparse.csr_matrix((np.ones(walls.nnz), (np.arange(walls.nnz), wall)))
        first, second = (membership @ membership.T).nonzero()
        lower = walls.indices[first] >= walls.indices[second]
        first, second = first[lower], second[lower]
        cell = walls.indices[second].astype(np.intp) * (width - 1) + walls.indices[first]
        products = walls.data[first] * walls.data[second]
        shape = (len(order) * width, walls.shape[0])
        return _Band(walls, width, sparse.csr_matrix((products, (cell, wall[first])), shape))
