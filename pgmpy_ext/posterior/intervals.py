"""Credible intervals from draws."""

import numpy as np

from pgmpy_ext.messages import check_number
from pgmpy_ext.tables.layout import Floats

ONE_SIDED_GAIN = 0.97  # a one-sided interval must be this much shorter, so that the noise of draws cannot pick it


def check_level(level: float) -> None:
    """Refuse a level that is not a probability."""
    check_number("level", level, 0.001, 0.999999, required=True)


def central_interval(draws: Floats, estimate: Floats | float, level: float) -> Floats:
    """(2, ...) from draws (n, ...): equal tails, stretched if need be to hold the estimate."""
    tail = (1 - level) / 2
    return _holding(_quantiles(draws, [tail, 1 - tail]), estimate)


def shortest_interval(draws: Floats, estimate: Floats | float, level: float) -> Floats:
    """As `central_interval`, for a probability, unless one of the two one-sided intervals is shorter.

    After no event in 20 rows, that gives "0 to 0.06", where the central interval would rule out 0.
    """
    tail = 1 - level
    levels = [[tail / 2, 1 - tail / 2], [0, level], [tail, 1]]
    options = _quantiles(draws, np.ravel(levels).tolist()).reshape(3, 2, *draws.shape[1:])
    widths = options[:, 1] - options[:, 0]
    widths[0] *= ONE_SIDED_GAIN
    bounds = np.take_along_axis(options, widths.argmin(0)[None, None], axis=0)[0]
    return _holding(bounds.round(12), estimate)


def _quantiles(draws: Floats, levels: list[float]) -> Floats:
    """The k-th smallest of n draws has a share k / (n + 1) of the distribution below it. Infinite draws are fine."""
    ordered = np.sort(np.moveaxis(draws, 0, -1).copy(), axis=-1)
    ranks = np.rint(np.array(levels) * (len(draws) + 1)).clip(1, len(draws)).astype(int)
    return np.moveaxis(ordered[..., ranks - 1], -1, 0)


def _holding(bounds: Floats, estimate: Floats | float) -> Floats:
    return np.array([np.minimum(bounds[0], estimate), np.maximum(bounds[1], estimate)])
