"""Draws from Dirichlet distributions restricted to a region, by hit-and-run."""

import numpy as np
from scipy import sparse

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.constraints.polytope import Polytope
from pgmpy_ext.tables.layout import Floats, Ints

MOST_ROUNDED_AXES = 100  # smaller blocks also move along dense directions that suit their shape
FARTHEST = 15.0  # in log-odds along a line


def draw(polytope: Polytope, start: Floats, alpha: Floats, flat: Floats, walls: Ints, n_draws: int) -> Floats:
    """(draws, walls): the slack of some walls under the density Π slack^(alpha − 1), from a chain at `start`.

    Below `flat`, a wall's density is replaced by its mean there, since a chain would stay in a spike for ever.
    """
    lines = [polytope.walls.tocsc()]
    for own, matrix in polytope.blocks():
        if 1 < matrix.shape[1] <= MOST_ROUNDED_AXES:
            scale = start[own] / np.sqrt(np.maximum(alpha[own], 1))
            rounded = np.linalg.qr(matrix.toarray() / scale[:, None])[0] * scale[:, None]
            starts = np.arange(0, rounded.size + 1, len(own))
            parts = rounded.T.ravel(), np.tile(own, rounded.shape[1]), starts
            lines.append(sparse.csc_matrix(parts, (len(start), rounded.shape[1])))
    line = sparse.hstack(lines, "csc")
    draws = np.empty((n_draws, len(walls)))
    indices = line.indptr.astype(np.int64), line.indices.astype(np.int64)
    _walk(*indices, line.data, start.copy(), alpha, flat, walls, draws, np.random.default_rng(0))
    return draws


@inner
def _log_density(slack: float, alpha: float, flat: float) -> float:
    if alpha == 1:
        return 0.0
    return (alpha - 1) * np.log(max(slack, flat, 1e-300)) - (np.log(alpha) if slack < flat else 0.0)


@kernel
def _walk(
    starts: Ints,
    rows: Ints,
    rates: Floats,
    slack: Floats,
    alpha: Floats,
    flat: Floats,
    kept: Ints,
    draws: Floats,
    rng: np.random.Generator,
) -> None:
    """One slice-sampling step along each line per draw, after a tenth as many sweeps to forget the start.

    On a line whose density has spikes at the walls, the step is taken in log-odds, where spikes are broad.
    """
    for sweep in range(-len(draws) // 10, len(draws)):
        for line in range(len(starts) - 1):
            first, last, level, spiked = -np.inf, np.inf, np.log(rng.random()), False
            for k in range(starts[line], starts[line + 1]):
                wall = rows[k]
                level, spiked = level + _log_density(slack[wall], alpha[wall], flat[wall]), spiked or alpha[wall] < 1
                if rates[k] > 0:
                    last = min(last, slack[wall] / rates[k])
                elif rates[k] < 0:
                    first = max(first, slack[wall] / rates[k])
            low, here, high = first, 0.0, last
            if spiked:
                low, here, high = -FARTHEST, np.log(-first / last), FARTHEST
                level += np.log(-first * last)
            for _ in range(60 if low <= here <= high else 0):
                step = place = low + (high - low) * rng.random()
                density = 0.0
                if spiked:
                    step = first + (last - first) / (1 + np.exp(-place))
                    density = np.log((step - first) * (last - step))
                for k in range(starts[line], starts[line + 1]):
                    density += _log_density(slack[rows[k]] - step * rates[k], alpha[rows[k]], flat[rows[k]])
                if density >= level:
                    for k in range(starts[line], starts[line + 1]):
                        slack[rows[k]] = max(slack[rows[k]] - step * rates[k], 0.0)
                    break
                low, high = (place, high) if place < here else (low, place)
        for k in range(len(kept)):
            draws[max(sweep, 0), k] = slack[kept[k]]
