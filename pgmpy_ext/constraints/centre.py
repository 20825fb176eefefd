"""The published centre of a region: the mean of the boundary points that maximise each entry."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from pgmpy_ext.constraints.region import TOLERANCE, Region
from pgmpy_ext.progress import progress
from pgmpy_ext.tables.layout import Floats, Ints

PULL = 1000.0  # how much more a boundary point cares for its entry than for staying near the analytic centre
MOST_DENSE_AXES = 150  # up to here an active-set method is several times faster than a call to cvxpy
MAX_BLOCK = 5000  # entries; there is a quadratic program for each


def boundary_points(region: Region, show_progress: bool = False) -> Iterator[tuple[Ints, Floats]]:
    """Per block: its positions in `region.free`, and for each of them a row with the point that maximises it.

    Maximisers are rarely unique, so each is made the one nearest the analytic centre.
    """
    sizes = np.bincount(region.block, minlength=1)
    if sizes.max() > MAX_BLOCK:
        raise ValueError(
            f"Constraints link {sizes.max():,} entries around {region.node_of(sizes.argmax())!r}, and "
            f"method='published' takes at most {MAX_BLOCK:,}. Use the default method."
        )
    for walls, matrix in region.polytope.blocks():
        own, slack = walls[walls < len(region.free)], region.centre[walls]
        moves = _dense_moves(matrix, slack, len(own)) if matrix.shape[1] <= MOST_DENSE_AXES else None
        if moves is None:
            from pgmpy_ext.constraints.programs import nearest_moves

            each = nearest_moves(-matrix[: len(own)], matrix, slack, PULL)
            moves = np.array(list(progress(each, len(own), "boundary points", show_progress)))
        yield own, slack[: len(own)] + moves


def _dense_moves(matrix: sparse.csr_matrix, slack: Floats, n_entries: int) -> Floats | None:
    """Each move as a least-distance problem (Lawson and Hanson, 1974, chapter 23); None if one comes out infeasible."""
    walls = matrix.toarray()
    walls = np.linalg.solve(np.linalg.cholesky(walls[:n_entries].T @ walls[:n_entries]), walls.T).T
    aims, unit = -walls[:n_entries], np.eye(walls.shape[1] + 1)[-1]
    system, residuals = np.vstack([-walls.T, slack]), []
    for excess in aims @ walls.T - slack / PULL:
        system[-1] = excess
        try:
            residuals.append(system @ nnls(system, unit)[0] - unit)
        except (RuntimeError, np.linalg.LinAlgError):
            return None
    residual = np.array(residuals)
    used = PULL * (aims - residual[:, :-1] / residual[:, -1:]) @ walls.T
    return -used[:, :n_entries] if (used <= slack + TOLERANCE).all() else None


def boundary_centre(region: Region, show_progress: bool) -> Floats:
    """The centre's value for each of `region.entries`."""
    centre = region.centre.copy()
    for own, points in boundary_points(region, show_progress):
        centre[own] = np.maximum(points.mean(0), 1e-6 * centre[own])
    return region.point(centre)
