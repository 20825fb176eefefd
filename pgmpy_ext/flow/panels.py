"""Take each unit's own level, and if need be its own slope, out of a panel without biasing the flows.

Subtracting a unit's mean mixes its future into its present, and with many short units that shows as a flow against the
true one (Nickell's bias). So each step is compared only with its unit's later steps, and its deviation from the earlier
ones, which no later noise can have touched, serves as the instrument.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from pgmpy_ext.flow.seasons import group_sums
from pgmpy_ext.flow.series import Steps
from pgmpy_ext.flow.trends import detrended
from pgmpy_ext.tables.layout import Bools, Floats, Ints

LONG_UNIT = 50  # steps from which a unit can show a trend and seasons of its own
SHORT_UNIT = 15  # steps below which slopes of their own cost the units most of their power
SLOPES_P = 1e-3  # strict, since needless slopes cost power


def with_own_trends_out(steps: Steps) -> Steps:
    """The steps less any trend or season that a long unit shows by itself."""
    steps = replace(steps, before=steps.before.copy(), after=steps.after.copy(), fitted=steps.fitted.copy())
    for rows in np.split(np.arange(len(steps)), np.flatnonzero(np.diff(steps.units)) + 1):
        if len(rows) >= LONG_UNIT:
            unit = detrended(steps.take(rows), least_degree=0)
            steps.before[rows] = unit.before
            steps.after[rows] = unit.after
            steps.fitted += unit.fitted - 1  # the unit's mean is counted already
    return steps


def slopes_differ(steps: Steps) -> bool:
    """Whether a line for each unit improves some series' forecast by an F test. The units' means must be out."""
    units = np.unique(steps.units, return_inverse=True)[1]
    sizes = np.bincount(units)
    n_slopes = np.count_nonzero(sizes > 1)
    freedom = len(steps) - steps.fitted.max() - n_slopes - 1
    if freedom < 2 * len(sizes) or not steps.varying.any():  # too short to spare two more steps each
        return False
    time = steps.positions - (np.bincount(units, steps.positions) / sizes)[units]
    # Each unit's times get length 1, so that taking out its line is a projection.
    time /= np.sqrt(np.maximum(np.bincount(units, time**2), 1e-300))[units]
    x = steps.before[:, steps.varying]
    y = steps.after[:, steps.varying]

    def less_lines(values: Floats) -> Floats:
        return values - time[:, None] * group_sums(units, time[:, None] * values, len(sizes))[units]

    def unexplained(x: Floats, y: Floats) -> Floats:
        return np.maximum((y * y).sum(0) - (x * y).sum(0) ** 2 / np.maximum((x * x).sum(0), 1e-300), 1e-300)

    with_lines = unexplained(less_lines(x), less_lines(y))
    gain_per_slope = np.maximum(unexplained(x, y) - with_lines, 0) / n_slopes
    noise = with_lines / freedom + 1e-12 * y.var(0)
    differ = fdtrc(n_slopes, freedom, gain_per_slope / noise) < SLOPES_P
    if sizes.mean() < SHORT_UNIT:
        differ &= _keeps_its_course(x, sizes)
    return bool(differ.any())


def _keeps_its_course(values: Floats, sizes: Ints) -> Bools:
    """Whether units that rise in their first third tend to rise in their last. Mere persistence passes the F test."""
    last = sizes.cumsum() - 1
    first = last - sizes + 1
    third = sizes // 3
    agreement = (values[first + third] - values[first]) * (values[last] - values[last - third])
    return agreement.mean(0) > agreement.std(0) / np.sqrt(len(sizes))


def within_units(steps: Steps, own_slopes: bool) -> Steps:
    """Forward orthogonal deviations, with backward ones as instruments; NaN at each unit's ends, which have none."""

    def forward(values: Floats) -> Floats:
        """The same with time run backwards. The signs keep units and positions ascending."""
        return _deviations(values[::-1], -steps.units[::-1], -steps.positions[::-1], own_slopes)[::-1]

    before = forward(steps.before)
    after = forward(steps.after)
    instruments = _deviations(steps.before, steps.units, steps.positions, own_slopes)
    ends = np.isnan(before + instruments)
    for values in (before, after, instruments):
        values[ends] = np.nan
    # The steps lost at the ends have paid for the units' levels.
    fitted = steps.fitted - len(np.unique(steps.units)) + 1
    return replace(steps, before=before, after=after, instruments=instruments, fitted=fitted)


def _deviations(values: Floats, units: Ints, positions: Ints, own_slopes: bool) -> Floats:
    """Recursive residuals: each value less the mean, or the line, of its unit's earlier ones, at unchanged variance."""
    first = units.searchsorted(units)

    def earlier_sum(terms: Floats) -> Floats:
        running = terms.cumsum(0) - terms
        return running - running[first]

    time = (positions - positions[first]).astype(float)[:, None]
    count = earlier_sum(np.ones_like(time))
    count[count < (2 if own_slopes else 1)] = np.nan  # a line needs two earlier values, and a mean one
    mean = earlier_sum(values) / count
    residual = values - mean
    leverage = 1 / count
    if own_slopes:
        mean_time = earlier_sum(time) / count
        spread = earlier_sum(time**2) - count * mean_time**2
        slope = (earlier_sum(time * values) - count * mean_time * mean) / spread
        residual -= slope * (time - mean_time)
        leverage += (time - mean_time) ** 2 / spread
    residual[np.abs(residual) < 1e-9 * np.abs(values).max(0)] = 0  # rounding error, where a line fits exactly
    return residual / np.sqrt(1 + leverage)
