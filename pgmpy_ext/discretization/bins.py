"""Which columns are measurements, and what their bins are called."""

import re
from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_complex_dtype, is_numeric_dtype, is_string_dtype

from pgmpy_ext.data.columns import Number, read_column
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Floats

NUMERAL = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*%?\s*")


def measurements(name: Hashable, series: pd.Series) -> Floats | None:
    """A column's numbers, with NaN for holes; None if it holds categories. Raises ValueError for numbers as text."""
    if isinstance(series.dtype, pd.CategoricalDtype) or is_bool_dtype(series):
        return None
    if is_complex_dtype(series):
        raise ValueError(f"Complex data not supported: {name!r} has the dtype {series.dtype}. Give real numbers.")
    if is_numeric_dtype(series):
        return series.to_numpy(float, na_value=np.nan)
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


def range_labels(cuts: Floats) -> list[str]:
    """Names such as `below_2p5`, `from_2p5_to_10` and `from_10`, which survive pgmpy's file formats.

    A point is written p and a minus sign m. Cuts get 4 significant digits, or as many more as tell them apart.
    """
    if not len(cuts):
        return ["all"]
    for digits in range(4, 18):
        texts = [_numeral(cut, digits) for cut in cuts]
        if len(set(texts)) == len(texts):
            break
    return [f"below_{texts[0]}", *(f"from_{low}_to_{high}" for low, high in pairwise(texts)), f"from_{texts[-1]}"]


def _numeral(cut: float, digits: int) -> str:
    whole = len(str(int(abs(cut))))
    text = f"{cut + 0.0:.{max(digits, whole + 1) if whole < 10 else digits}g}"
    return text.replace(".", "p").replace("-", "m").replace("+", "")


def check_labels(name: Hashable, labels: Any, n_bins: int) -> list[str]:
    """A user's names for a column's bins. Raises ValueError unless they fit, and can be saved."""
    if isinstance(labels, str) or len(set(labels)) != len(labels) or len(labels) != n_bins:
        raise ValueError(f"{name!r} has {n_bins} bins, and the labels {labels!r}. Give one distinct label per bin.")
    for label in labels:
        if not isinstance(label, str) or not re.fullmatch(r"[A-Za-z0-9_]+", label):
            raise ValueError(
                f"The label {label!r} of {name!r} would not survive pgmpy's file formats. Use letters, digits and _."
            )
    return list(labels)
