"""One level of an index as time: dates in any of pandas' forms, dates as text, or numbers."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

JITTER = 0.15  # how far a step may be from the usual one; months differ by a tenth
DATED = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)
# Forms that pandas would misread, or not read, without being told.
TEXT_FORMATS = ("ISO8601", "%b-%y", "%b %y", "%YM%m")
NUMBER_FORMATS = {6: "%Y%m", 8: "%Y%m%d"}  # by the number of digits
YEARS = range(1500, 2200)  # of numbers that may be taken for years
DAY_AND_MONTH = r"^(\d{1,2})[./ -](\d{1,2})[./ -]\d"


def as_times(index: pd.Index) -> pd.Index | None:
    """The labels as dates, periods, durations or numbers; None if they are none of these.

    Raises ValueError for text of which only a part is dates, or in which day and month cannot be told apart.
    """
    if isinstance(index, DATED):
        return index
    if is_numeric_dtype(index):
        return _from_numbers(index)
    codes, distinct = index.factorize()
    labels = pd.Index(distinct.tolist(), tupleize_cols=False)  # plain values, whatever the dtype that held them
    if labels.inferred_type in ("date", "datetime"):
        times = pd.to_datetime(labels, utc=True)
    elif labels.inferred_type == "string":
        times = _from_text(labels.str.strip())
    else:
        times = as_times(labels) if isinstance(labels, DATED) or is_numeric_dtype(labels) else None
    if times is not None and (codes < 0).any():
        raise ValueError("A row has no time. Drop it, or give it its time.")
    return None if times is None else times.take(codes)


def as_numbers(times: pd.Index) -> np.ndarray:
    """Times as numbers that start at 0."""
    numbers = times.asi8 if isinstance(times, DATED) else np.asarray(times)
    return np.asarray(numbers - numbers.min(), float)


def _from_numbers(numbers: pd.Index) -> pd.Index:
    """The numbers, unless all are dates such as 202103, 20210320 or 3.2021."""
    if numbers.dtype.kind == "f":
        return _from_month_dot_year(numbers)
    if numbers.dtype.kind not in "iu" or numbers.hasnans:
        return numbers
    ends = [str(numbers.min()), str(numbers.max())]
    if len(ends[0]) not in NUMBER_FORMATS or any(int(end[:4]) not in YEARS for end in ends):
        return numbers
    dates = pd.to_datetime(numbers.astype(str), format=NUMBER_FORMATS[len(ends[0])], errors="coerce")
    return numbers if dates.hasnans else dates


def _from_month_dot_year(numbers: pd.Index) -> pd.Index:
    """The numbers, unless all are dates such as 03.2021, which as decimals would sort by month before year."""
    if not numbers.to_series().between(1, 13).all() or numbers.hasnans:
        return numbers
    months, years = np.divmod((numbers.to_numpy(float) * 10_000).round(6), 10_000)
    if not np.isin(years, YEARS).all() or len(set(months)) < 2:
        return numbers
    return pd.DatetimeIndex(pd.to_datetime({"year": years, "month": months, "day": 1}))


def _counted(text: pd.Index) -> pd.Index | None:
    """The numbers in labels such as "17", "t17" or "day -3"; None unless all have the same word before them."""
    parts = text.str.extract(r"^(?P<word>\D*?)(?P<numeral>-?\d+(?:\.\d+)?)$")
    if parts.numeral.isna().any() or parts.word.nunique() != 1:
        return None
    # In "week-3" the dash is a hyphen. In "t-3", "day -3", or beside "day3", it is a minus.
    word = parts.word.iloc[0]
    is_hyphen = word[-1:].isalpha() and word.lower() != "t" and parts.numeral.str.startswith("-").all()
    return pd.Index(pd.to_numeric(parts.numeral.str.lstrip("-") if is_hyphen else parts.numeral))


def _from_text(text: pd.Index) -> pd.Index | None:
    if (numbers := _counted(text)) is not None:
        return _from_numbers(numbers)
    for form in TEXT_FORMATS:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=True)
        if not dates.hasnans:
            return dates
    if text.str.fullmatch(r"\d{4}-?W\d\d").all():
        return pd.to_datetime(text.str.replace("-", "") + "1", format="%GW%V%u")
    if text.str.fullmatch(r"\d{4}-?Q[1-4]").all():
        return pd.PeriodIndex(text, freq="Q")
    dates = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    unread = ~(dates.year >= YEARS.start)  # "May" and "Mon" are read as dates of the year 1
    if unread.mean() > 0.5:
        return None
    if unread.any():
        raise ValueError(f"The index holds dates, but {text[unread][0]!r} is not one. Correct it, or drop its row.")
    return _with_day_and_month_settled(text, dates)


def _with_day_and_month_settled(text: pd.Index, month_first: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The one order of day and month that fits all the dates, or else the one that leaves no gap between them."""
    fields = text.str.extract(DAY_AND_MONTH).astype(float).to_numpy()
    if np.isnan(fields).all():
        return month_first
    day_first = pd.to_datetime(text, format="mixed", dayfirst=True, utc=True)
    readings = [dates for dates, month in zip((month_first, day_first), fields.T) if (dates.month == month).all()]
    if len(readings) == 2 and not month_first.equals(day_first):
        readings = [dates for dates in readings if _is_unbroken(dates)]
        if len(readings) == 2:  # neither leaves a gap, so nothing decides
            readings = []
    if not readings:
        raise ValueError(
            f"Day and month cannot be told apart in the index, whose dates are like {text[-1]!r}. "
            "Convert it with pandas.to_datetime(data.index, format=...)."
        )
    return readings[0]


def _is_unbroken(dates: pd.DatetimeIndex) -> bool:
    gaps = np.diff(np.unique(dates.asi8))
    return bool(len(gaps) and gaps.max() <= (1 + JITTER) * gaps.min())
