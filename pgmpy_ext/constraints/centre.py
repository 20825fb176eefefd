"""The published centre of a region: the mean of the boundary points that maximise each entry."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from pgmpy_ext.constraints.region import TOLERANCE, Region
from pgmpy_ext.progress import progress
from pgmpy_ext.tables.layout import Bools, Floats, Ints

PULL = 1000.0  # how much more a boundary point cares for its entry than for staying near the analytic centre
MOST_DENSE_AXES = 150  # up to here an active-set method is several times faster than a call to cvxpy
MAX_BLOCK = 750  # entries; there is a quadratic program for each, so the time grows faster than their square


def boundary_centre(region: Region, show_progress: bool) -> Floats:
    """The centre's value for each of `region.entries`. Raises ValueError at once if a block is too large."""
    sizes = np.bincount(region.block, minlength=1)
    if sizes.max() > MAX_BLOCK:
        raise ValueError(
            f"Constraints link {sizes.max():,} entries around {region.node_of(sizes.argmax())!r}, and "
            f"method='published' takes at most {MAX_BLOCK:,}. Use the default method, or method='qmap'."
        )
    centre = region.centre.copy()
    for own, points in boundary_points(region, np.ones(region.n_blocks, bool), show_progress):
        centre[own] = np.maximum(points.mean(0), 1e-6 * centre[own])
    return region.point(centre)


def boundary_points(region: Region, blocks: Bools, show_progress: bool = False) -> Iterator[tuple[Ints, Floats]]:
    """For each of these blocks: its positions in `region.free`, and for each of them the point that maximises it.

    Maximisers are rarely unique, so each is made the one nearest the analytic centre.
    """
    polytope, numbers = region.polytope.select(blocks)
    for walls, matrix in polytope.blocks():
        slack = region.centre[numbers[walls]]
        own = numbers[walls][numbers[walls] < len(region.free)]
        moves = _dense_moves(matrix, slack, len(own)) if matrix.shape[1] <= MOST_DENSE_AXES else None
        if moves is None:
            from pgmpy_ext.constraints.programs import nearest_moves

            each = nearest_moves(-matrix[: len(own)], matrix, slack, PULL)
            moves = np.array(list(progress(each, len(own), "boundary points", show_progress)))
        yield own, slack[: len(own)] + moves


def _dense_moves(matrix: sparse.csr_matrix, slack: Floats, n_entries: int) -> Floats | None:
    """Each move as a least-distance problem (Lawson and Hanson, 1974, chapter 23); None if one comes out infeasible.

    In axes in which distance is that between tables, the move is the feasible point nearest PULL times the entry's
    own direction. With r the residual of a non-negative fit of (0, …, 0, 1), it lies −r[:-1] / r[-1] from there.
    """
    walls = matrix.toarray()
    metric = np.linalg.cholesky(walls[:n_entries].T @ walls[:n_entries])
    walls = np.linalg.solve(metric, walls.T).T
    aims = -walls[:n_entries]
    unit = np.eye(walls.shape[1] + 1)[-1]
    system = np.vstack([-walls.T, slack])
    residuals = np.empty((n_entries, len(unit)))
    for entry, excess in enumerate(aims @ walls.T - slack / PULL):
        system[-1] = excess
        try:
            residuals[entry] = system @ nnls(system, unit)[0] - unit
        except (RuntimeError, np.linalg.LinAlgError):
            return None
    used_slack = PULL * (aims - residuals[:, :-1] / residuals[:, -1:]) @ walls.T
    return -used_slack[:, :n_entries] if (used_slack <= slack + TOLERANCE).all() else None
