"""A frame's index as a timeline: which unit each row belongs to, and how many steps from the start it lies."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmpy_ext.flow.times import DATED, JITTER, YEARS, as_numbers, as_times
from pgmpy_ext.messages import listing, warn
from pgmpy_ext.tables.layout import Bools, Floats, Ints

CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
TIME_WORDS = {*CALENDAR, "time", "t", "date", "timestamp", "period", "step", "wave", "visit"}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Shares of the gaps between rows. Beyond them the times count as uneven, and not as regular with rows missing.
FEWEST_FOLLOWING = 0.25  # that are one step
MOST_OFF_GRID = 0.1  # that are no whole number of steps


@dataclass
class Timeline:
    """The rows by unit, and within a unit by time. A single series is one unit."""

    rows: Ints
    units: Ints
    positions: Ints  # in steps from the earliest time of any unit
    follows: Bools  # for each row but the last, whether the next is one step later in the same unit


def read_timeline(index: pd.Index) -> Timeline:
    """Raises ValueError for times that are repeated, missing, ambiguous or unevenly spaced."""
    if isinstance(index, pd.MultiIndex) and index.nlevels > 1:
        units, times = _units_and_times(index)
    else:
        units = np.zeros(len(index), np.intp)
        times = _single_times(index.get_level_values(0))
    rows = np.lexsort([times, units])
    units = units[rows]
    times = times[rows]
    gaps = np.diff(times)
    within = units[1:] == units[:-1]
    if (repeated := within & (gaps == 0)).any():
        raise ValueError(
            f"The time {index[rows[repeated.argmax()]]} is repeated. Give one row per time or, for several units, "
            "an index of (unit, time)."
        )
    if not within.any():
        raise ValueError("No unit has two rows. Give an index of times, or of (unit, time).")

    # Missing rows only lengthen gaps, so a low quantile is one step.
    steps = gaps / np.quantile(gaps[within], FEWEST_FOLLOWING, method="lower")
    follows = within & (np.abs(steps - 1) <= JITTER)
    step = gaps[follows].mean()
    whole_steps = np.rint(gaps / step).clip(1)
    off_grid = within & (np.abs(gaps / step - whole_steps) > 2 * JITTER)
    if follows[within].mean() < FEWEST_FOLLOWING or off_grid[within].mean() > MOST_OFF_GRID:
        k = (within & ~follows).argmax()
        raise ValueError(
            f"The time steps are uneven, as from {index[rows[k]]} to {index[rows[k + 1]]}. "
            "Resample the series to a regular step."
        )
    # Steps are counted gap by gap, since months of unequal length would drift against any fixed step.
    counted = np.append(0, whole_steps.cumsum())
    first = units.searchsorted(units)
    positions = np.rint(times[first] / step) + counted - counted[first]
    return Timeline(rows, units, positions.astype(np.int64), follows)


def _single_times(index: pd.Index) -> Floats:
    times = as_times(index)
    if times is None:
        warn(
            f"The index, with labels such as {listing(index[:2].tolist())}, cannot be read as time, so the order of "
            "the rows is taken as the order in time. If that is right, call reset_index(drop=True); if not, convert "
            "the index with pandas.to_datetime."
        )
    elif isinstance(times, DATED) or _numbers_are_times(times, index.name):
        return _checked(times)
    else:
        warn(
            "The index is not increasing, so the order of the rows is taken as the order in time. "
            "If the index is the time, call sort_index(); if not, reset_index(drop=True)."
        )
    return np.arange(len(index), dtype=float)


def _numbers_are_times(numbers: pd.Index, name: object) -> bool:
    """Numbers without a name may be row numbers that sorting by time has shuffled or reversed."""
    in_order = numbers.is_monotonic_increasing or (name is not None and numbers.is_monotonic_decreasing)
    return _is_time_word(name) or (numbers.is_unique and in_order)


def _checked(times: pd.Index) -> Floats:
    if times.hasnans:
        raise ValueError("A row has no time. Drop it, or give it its time.")
    return as_numbers(times)


def _is_time_word(name: object) -> bool:
    return any(word.removesuffix("s") in TIME_WORDS for word in re.findall("[a-z]+", str(name).lower()))


def _units_and_times(index: pd.MultiIndex) -> tuple[Ints, Floats]:
    """The levels that are not part of the time make the unit."""
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    times = {k: as_times(_month_numbers(level)) for k, level in enumerate(levels)}
    dated = [k for k, level in times.items() if isinstance(level, DATED)]
    if any(level.name == "time" and times[k] is not None for k, level in enumerate(levels)):
        # Beside a level of that name, other dates are labels of the units: a cohort, or a number such as 200107.
        dated = [k for k in dated if _is_time_word(levels[k].name)]
    parts = _calendar_parts(levels)
    if dated:  # a date tells the year, the month and the day
        used = [dated[-1], *parts.values()]
        finer = [levels[k] for part, k in parts.items() if part in ("hour", "minute", "second") and k not in dated]
        time = _nested([times[dated[-1]], *finer]) if finer else _checked(times[dated[-1]])
    elif len(parts) > 1:
        used = list(parts.values())
        time = _calendar_time({part: levels[k] for part, k in parts.items()})
    else:
        used = [_time_level(levels, sorted(k for k in times if times[k] is not None))]
        time = _checked(times[used[0]])
    others = [index.codes[k] for k in range(index.nlevels) if k not in used]
    units = np.unique(others, axis=1, return_inverse=True)[1].ravel() if others else np.zeros(len(index), np.intp)
    return units, time


def _calendar_parts(levels: list[pd.Index]) -> dict[str, int]:
    """Which level holds the year, the month and so on, from coarse to fine: by name, or else by their values."""
    names = [str(level.name).lower() for level in levels]
    parts = {part: names.index(part) for part in CALENDAR if part in names}
    years, months = levels[-2:]
    unnamed = years.name is None and months.name is None
    if unnamed and years.isin(YEARS).all() and _month_numbers(months).isin(range(1, 13)).all():
        return parts | {"year": len(levels) - 2, "month": len(levels) - 1}
    return parts


def _month_numbers(level: pd.Index) -> pd.Index:
    """Months' names as numbers; anything else as it is."""
    codes, distinct = level.factorize()
    short = [str(label)[:3].lower() for label in distinct]
    if (codes < 0).any() or not set(short) <= set(MONTHS):
        return level
    return pd.Index([MONTHS.index(name) + 1 for name in short]).take(codes)


def _calendar_time(levels: dict[str, pd.Index]) -> Floats:
    numbers = {}
    for part, level in levels.items():
        numbers[part] = as_times(_month_numbers(level))
        if numbers[part] is None or isinstance(numbers[part], DATED):
            raise ValueError(f"The index has the {part} {level[0]!r}. Give a number.")
    if {"year", "month", "day"} <= set(numbers):
        fields = {part: values for part, values in numbers.items() if part not in ("quarter", "week")}
        return _checked(pd.DatetimeIndex(pd.to_datetime(pd.DataFrame(fields))))
    if "month" in numbers:
        numbers.pop("quarter", None)
    return _nested(list(numbers.values()))


def _nested(levels: list[pd.Index]) -> Floats:
    """One number from several, coarse to fine, each of which runs through its range before the previous moves on."""
    time = np.zeros(len(levels[0]))
    for level in levels:
        values = _checked(level)
        step = np.diff(np.unique(values)).min(initial=max(values.max(), 1))  # such as 15 for quarters of an hour
        steps = np.rint(values / step)
        time = time * (steps.max() + 1) + steps
    return time


def _time_level(levels: list[pd.Index], candidates: list[int]) -> int:
    """Of the levels that hold numbers, the one named like a time, and otherwise the last."""
    if not candidates:
        raise ValueError(
            f"No level of the index can be read as time: its first row is {tuple(level[0] for level in levels)}. "
            "Give an index of (unit, time), with dates or numbers for the time."
        )
    if named := [k for k in candidates if _is_time_word(levels[k].name)]:
        return named[-1]
    chosen = candidates[-1]
    rivals = [*candidates, *range(chosen + 1, len(levels))]
    if any(levels[k].nunique() > levels[chosen].nunique() for k in rivals):
        warn(
            f"Level {chosen} of the index is taken as the time, although it has fewer values than another. "
            "Give the name 'time' to the level that holds it."
        )
    return chosen
