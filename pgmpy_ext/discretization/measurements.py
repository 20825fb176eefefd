"""A column of a frame as measurements: its numbers as the user wrote them, and how many lie between given cuts."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_complex_dtype, is_numeric_dtype, is_string_dtype

from pgmpy_ext.data.columns import NUMERAL, Number, read_column
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Floats


def measurements(name: Hashable, series: pd.Series) -> Floats | None:
    """A column's numbers, with NaN for holes; None if it holds categories. Raises ValueError for numbers as text."""
    if isinstance(series.dtype, pd.CategoricalDtype) or is_bool_dtype(series):
        return None
    if is_complex_dtype(series):
        raise ValueError(f"Complex data not supported: {name!r} has the dtype {series.dtype}. Give real numbers.")
    if is_numeric_dtype(series):
        values = series.to_numpy(float, na_value=np.nan)
        precision = precision_of(series)
        return values if precision is np.float64 else _as_printed(values, precision)
    if not is_string_dtype(series.dtype):
        return None
    column = read_column(name, series)
    is_number = [isinstance(value, Number) and not isinstance(value, bool) for value in column.values]
    if all(is_number):
        return column.numbers()
    numerals = [value for value in column.values if isinstance(value, str) and NUMERAL.fullmatch(value)]
    if 2 * (sum(is_number) + len(numerals)) > len(column.values):
        text = [value for value in column.values if isinstance(value, str)]
        odd = [value for value in text if not NUMERAL.fullmatch(value)]
        raise ValueError(
            f"{name!r} holds numbers stored as text, with values such as {listing(odd or text, 3)}. Convert it with "
            "pandas.to_numeric, or give it the dtype 'category' if the values are codes."
        )
    return None


def precision_of(series: pd.Series) -> type[np.floating]:
    """The type of float in which a column's numbers are stored; float64 for anything but narrower floats."""
    dtype = getattr(series.dtype, "numpy_dtype", series.dtype)  # nullable and pyarrow dtypes wrap one of numpy's
    return dtype.type if dtype.type in (np.float16, np.float32) else np.float64


def _as_printed(values: Floats, precision: type[np.floating]) -> Floats:
    """The shortest decimals that these narrow floats stand for: 0.7, where widening alone gives 0.699999988.

    Going through text would do the same, and take ten times as long as cutting the column.
    """
    printed = values.copy()
    left = np.flatnonzero(np.isfinite(values) & (values != np.rint(values)))
    sure_digits = np.finfo(precision).precision
    for digits in range(sure_digits, sure_digits + 4):
        scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(values[left]))))
        rounded = np.rint(values[left] * scale) / scale
        same = rounded.astype(precision) == values[left]
        printed[left[same]] = rounded[same]
        left = left[~same]
    return printed


@dataclass
class SortedValues:
    """Measurements from low to high, without holes or rows of no weight."""

    values: Floats
    running_weight: Floats | None  # of the first 0, 1, 2, ... values; None if each counts for one
    precision: type[np.floating] = np.float64

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, precision: type[np.floating] = np.float64) -> "SortedValues":
        """Sort a column's values, which may have holes."""
        if weights is None:
            ordered = np.sort(values)  # holes go last
            return cls(ordered[: ordered.searchsorted(np.nan)], None, precision)
        rows = np.flatnonzero(~np.isnan(values) & (weights > 0))
        rows = rows[np.argsort(values[rows])]
        return cls(values[rows], np.append(0, weights[rows].cumsum()), precision)

    @property
    def size(self) -> float:
        """The weight of all values."""
        return len(self.values) if self.running_weight is None else float(self.running_weight[-1])

    @property
    def finite(self) -> Floats:
        """The finite values. An infinite one always shares a bin with the nearest of these."""
        return self.values[self.values.searchsorted(-np.inf, "right") : self.values.searchsorted(np.inf)]

    def distinct(self) -> Floats:
        """Each finite value once."""
        finite = self.finite
        return np.concatenate([finite[:1], finite[1:][finite[1:] != finite[:-1]]])

    def counts(self, cuts: Floats) -> Floats:
        """The weight of the values in each bin."""
        ends = np.concatenate([[0], self.values.searchsorted(cuts), [len(self.values)]])
        running = ends if self.running_weight is None else self.running_weight[ends]
        return running[1:] - running[:-1]

    def around(self, cuts: Floats) -> tuple[Floats, Floats]:
        """For each cut, the greatest value below it and the least that is not. Every cut must have both."""
        above = self.values.searchsorted(cuts)
        return self.values[above - 1], self.values[above]
