"""A frame as time series: the steps from one row to the next, less their trends."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from pgmpy_ext.data.columns import Number, read_column
from pgmpy_ext.messages import listing, warn
from pgmpy_ext.tables.layout import Bools, Floats, Ints, in_order

JITTER = 0.15  # how far a step may be from the usual one; months differ by a tenth
HIGHEST_DEGREE = 8


@dataclass
class Steps:
    """Pairs of rows that are one time step apart and have no holes."""

    names: list[Hashable]
    before: Floats  # (steps, series)
    after: Floats
    time: Floats  # of each step, scaled to [-1, 1]
    fitted: int = 1  # terms taken out of each series: its mean and its trend

    def take(self, steps: Ints) -> "Steps":
        """A copy of some steps."""
        return replace(self, before=self.before[steps], after=self.after[steps], time=self.time[steps])


def read_steps(data: pd.DataFrame, names: list[Hashable], code_text: bool = False) -> Steps:
    """With `code_text`, unordered categories are numbered, with a warning, instead of refused."""
    values = np.array([_numbers(name, data[name], code_text) for name in names]).T
    order, times, follows = _timeline(data.index)
    values = values[order]
    complete = ~np.isnan(values).any(1)
    usable = np.flatnonzero(follows & complete[:-1] & complete[1:])
    if len(usable) < 10:
        raise ValueError(
            f"The data have {len(usable)} pairs of consecutive rows without holes, and information flow needs at "
            "least 10. Give more rows, or drop the columns with most holes."
        )
    time = times[usable] - times[usable[0]]
    return Steps(names, values[usable], values[usable + 1], 2 * time / time[-1] - 1)


def _numbers(name: Hashable, series: pd.Series, code_text: bool) -> Floats:
    if is_numeric_dtype(series) or is_bool_dtype(series):
        values = series.to_numpy(float, na_value=np.nan)
    else:
        column = read_column(name, series)
        if all(isinstance(value, Number) for value in column.values):
            values = column.numbers()
        else:
            # Flow does not depend on how two values are numbered; with more, it does.
            if not column.ordered and len(column.seen()) > 2:
                problem = f"{name!r} has the unordered values {listing(column.values, 4)}, and flow needs numbers."
                if not code_text:
                    raise ValueError(
                        f"{problem} Make it numeric or an ordered categorical; if it is the time, make it the index."
                    )
                warn(f"{problem} They are numbered in sorted order, on which the result depends.")
            codes = column.recode(column.variable(column.values if column.ordered else in_order(column.values)))
            values = np.where(codes < 0, np.nan, codes)
    if np.isinf(values).any():
        raise ValueError(f"{name!r} has the value {values[np.isinf(values)][0]}. Replace it with a number or NaN.")
    return values


def _timeline(index: pd.Index) -> tuple[Ints, Floats, Bools]:
    """The rows in time order, their times, and whether each is one step after the one before."""
    if index.inferred_type in ("date", "datetime", "string"):
        dates = pd.to_datetime(index, format="ISO8601", errors="coerce", utc=True)
        index = index if dates.hasnans else dates
    dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
    if not dated and not (is_numeric_dtype(index) and index.is_monotonic_increasing and index.is_unique):
        if is_numeric_dtype(index):
            warn(
                "The index is not increasing, so the order of the rows is taken as the order in time. "
                "If the index is the time, call sort_index(); if not, reset_index(drop=True)."
            )
        index = pd.RangeIndex(len(index))
    if not index.is_unique or index.hasnans:
        raise ValueError(
            f"The time {index[index.duplicated() | index.isna()][0]} is repeated or missing. Give one row per time."
        )
    times = np.asarray(index.asi8 - index.asi8.min() if dated else index, float)
    order = np.argsort(times, kind="stable")
    gaps = np.diff(times[order])
    step = np.quantile(gaps, 0.25, method="lower")
    follows = np.abs(gaps / step - 1) <= JITTER
    if follows.mean() < 0.25 or (np.abs(gaps / step - np.round(gaps / step).clip(1)) > 2 * JITTER).mean() > 0.1:
        k = follows.argmin()
        raise ValueError(
            f"The time steps are uneven, as from {index[order[k]]} to {index[order[k + 1]]}. "
            "Resample the series to a regular step."
        )
    return order, times[order], follows


def centred(steps: Steps) -> Steps:
    """The steps less their means."""
    before, after = steps.before - steps.before[0], steps.after - steps.after[0]  # leaves a constant exactly zero
    return replace(steps, before=before - before.mean(0), after=after - after.mean(0))


def detrended(steps: Steps) -> Steps:
    """The steps less a polynomial in time: at least a line, and of the highest degree that BIC picks for any series."""
    n, steps = len(steps.time), centred(steps)
    basis = np.polynomial.legendre.legvander(steps.time, min(HIGHEST_DEGREE, max(n // 10, 1)))
    basis = basis @ np.linalg.inv(np.linalg.cholesky(basis.T @ basis)).T
    x, y = steps.before, steps.after
    on_x, on_y = basis.T @ x, basis.T @ y
    # By degree: the residual sum of squares of each series' next value, given its present one and the trend.
    xx, xy, yy = (
        np.einsum("tv,tv->v", a, b) - (c * d).cumsum(0)
        for a, b, c, d in ((x, x, on_x, on_x), (x, y, on_x, on_y), (y, y, on_y, on_y))
    )
    floor = 1e-13 * yy[0] + 1e-300
    residual = np.maximum(yy - xy**2 / np.maximum(xx, floor), floor)
    terms = 2 + int((n * np.log(residual) + np.log(n) * np.arange(len(xx))[:, None])[1:].argmin(0).max())
    before, after = x - basis[:, :terms] @ on_x[:terms], y - basis[:, :terms] @ on_y[:terms]
    pure = (before.var(0) <= 1e-20 * x.var(0)) & (x.var(0) > 0)
    before[:, pure] = after[:, pure] = 0
    return replace(steps, before=before, after=after, fitted=terms)
