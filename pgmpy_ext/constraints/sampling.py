"""QMAP's centre of a region: the mean of uniform draws, by hit-and-run."""

import numpy as np
from scipy import sparse

from pgmpy_ext.compiled import kernel
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.tables.layout import Floats, Ints

SWEEPS = 500
WARM_UP = 50  # sweeps to forget the start
MOST_ROUNDED_AXES = 100  # smaller blocks also move along dense directions that suit their shape


def sampled_centre(region: Region, rng: np.random.Generator) -> Floats:
    """The centre's value for each of `region.entries`."""
    lines = _directions(region)
    starts = lines.indptr.astype(np.int64)
    walls = lines.indices.astype(np.int64)
    return region.point(_mean_of_walk(starts, walls, lines.data, region.centre.copy(), rng))


def _directions(region: Region) -> sparse.csc_matrix:
    """(walls, lines): how fast each wall comes nearer along the axes, and along those of the Dikin ellipsoid."""
    lines = [region.polytope.walls.tocsc()]
    for own, matrix in region.polytope.blocks():
        if 1 < matrix.shape[1] <= MOST_ROUNDED_AXES:
            slack = region.centre[own, None]
            rounded = np.linalg.qr(matrix.toarray() / slack)[0] * slack
            starts = np.arange(0, rounded.size + 1, len(own))
            shape = (len(region.centre), rounded.shape[1])
            lines.append(sparse.csc_matrix((rounded.T.ravel(), np.tile(own, shape[1]), starts), shape))
    return sparse.hstack(lines, "csc")


@kernel
def _mean_of_walk(starts: Ints, walls: Ints, rates: Floats, slack: Floats, rng: np.random.Generator) -> Floats:
    """The mean slack of a walk that, along each line in turn, jumps to a uniform point between the nearest walls."""
    mean = np.zeros(len(slack))
    for sweep in range(WARM_UP + SWEEPS):
        for line in range(len(starts) - 1):
            behind = -np.inf
            ahead = np.inf
            for k in range(starts[line], starts[line + 1]):
                if rates[k] > 0:
                    ahead = min(ahead, slack[walls[k]] / rates[k])
                elif rates[k] < 0:
                    behind = max(behind, slack[walls[k]] / rates[k])
            jump = behind + (ahead - behind) * rng.random()
            for k in range(starts[line], starts[line + 1]):
                slack[walls[k]] = max(slack[walls[k]] - jump * rates[k], 0.0)
        if sweep >= WARM_UP:
            for wall in range(len(slack)):
                mean[wall] += slack[wall] / SWEEPS
    return mean
