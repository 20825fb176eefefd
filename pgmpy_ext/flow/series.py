"""A frame as time series: the steps from one row to the next."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmpy_ext.data.columns import Column, Number, merged, read_column
from pgmpy_ext.data.dataset import HOLE, Dataset
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.flow.timeline import read_timeline
from pgmpy_ext.messages import listing, warn
from pgmpy_ext.tables.layout import Bools, Floats, Ints, in_order

FEWEST_STEPS = 10


@dataclass
class Steps:
    """Pairs of rows that are one time step apart in one unit, by unit and then by time.

    Attributes
    ----------
    before, after : (steps, series). Both are NaN where either is a hole.
    positions : the time of each step's start, in steps.
    instruments : (steps, series), what stands in for `before` where least squares would be biased; else None.
    fitted : for each series, the number of terms that have been taken out of it: its mean, trend and seasons.
    trend_terms : how many of those are the mean and the trend.
    """

    names: list[Hashable]
    before: Floats
    after: Floats
    units: Ints
    positions: Ints
    fitted: Ints
    trend_terms: int = 1
    instruments: Floats | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_panel(self) -> bool:
        """Whether there are several units."""
        return bool((self.units != self.units[:1]).any())

    @property
    def varying(self) -> Bools:
        """Which series take more than one value."""
        return np.fmax.reduce(self.before, initial=-np.inf) > np.fmin.reduce(self.before, initial=np.inf)

    def take(self, steps: Ints) -> "Steps":
        """A copy of some steps."""
        return replace(
            self,
            before=self.before[steps],
            after=self.after[steps],
            units=self.units[steps],
            positions=self.positions[steps],
            instruments=None if self.instruments is None else self.instruments[steps],
        )

    def of_series(self, series: Ints) -> "Steps":
        """A copy of some series."""
        return replace(
            self,
            names=[self.names[k] for k in series],
            before=self.before[:, series],
            after=self.after[:, series],
            fitted=self.fitted[series],
            instruments=None if self.instruments is None else self.instruments[:, series],
        )


def read_steps(data: pd.DataFrame, names: list[Hashable], keep_holes: bool = False, code_text: bool = False) -> Steps:
    """The steps at which all series are known or, with `keep_holes`, at least two.

    With `code_text`, unordered categories are numbered, with a warning, instead of refused.
    """
    dataset = _read_series(data, names, code_text)
    timeline = read_timeline(data.index)
    known = dataset.codes[:, timeline.rows] != HOLE
    known = known[:, :-1] & known[:, 1:]  # (series, steps)
    needed = min(2, len(names)) if keep_holes else len(names)
    usable = np.flatnonzero(timeline.follows & (known.sum(0) >= needed))
    if len(usable) < FEWEST_STEPS:
        raise ValueError(
            f"The data have {len(usable)} pairs of consecutive rows without holes, and information flow needs at "
            f"least {FEWEST_STEPS}. Give more rows, or drop the columns with most holes."
        )
    values = np.array(list(dataset.measurements.values()))
    before = np.where(known[:, usable], values[:, timeline.rows[usable]], np.nan).T
    after = np.where(known[:, usable], values[:, timeline.rows[usable + 1]], np.nan).T
    fitted = np.zeros(len(names), np.intp)
    return Steps(names, before, after, timeline.units[usable], timeline.positions[usable], fitted)


def _read_series(data: pd.DataFrame, names: list[Hashable], code_text: bool) -> Dataset:
    """Every column as a measurement, however few its values."""
    measurements = {}
    for number, name in enumerate(names):
        series = data[name]
        if series.dtype.kind in "biuf":
            values = series.to_numpy(float, na_value=np.nan)
        else:
            values = _numbered(read_column(name, series), code_text)
        if np.isinf(values).any():
            raise ValueError(f"{name!r} has the value {values[np.isinf(values)][0]}. Replace it with a number or NaN.")
        measurements[number] = values
    codes = np.array([np.where(np.isnan(values), np.int8(HOLE), np.int8(0)) for values in measurements.values()])
    return Dataset([Variable(name, [], kind="measurement") for name in names], codes, measurements)


def _numbered(column: Column, code_text: bool) -> Floats:
    """A column's numbers, or else the rank of each row's state."""
    if all(isinstance(value, Number) for value in column.values):
        return column.numbers()
    variable = column.variable(column.values if column.ordered else in_order(merged(column.values)))
    codes = column.recode(variable)
    # Flow does not depend on how two values are numbered; with more, it does.
    if not variable.ordered and len(np.unique(codes[codes != HOLE])) > 2:
        problem = f"{column.name!r} has the unordered values {listing(column.values, 4)}, and flow needs numbers."
        if not code_text:
            raise ValueError(
                f"{problem} Make it numeric or an ordered categorical; if it is the time or the unit, "
                "put it in the index."
            )
        warn(f"{problem} They are numbered in sorted order, on which the result depends.")
    return np.where(codes == HOLE, np.nan, codes)
