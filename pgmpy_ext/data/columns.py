"""One column of a user's frame: its states, its integer codes, and what is wrong with it."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.variables import Kind, Number, Variable, tidy
from pgmpy_ext.messages import listing, near_match, spelling, warn
from pgmpy_ext.tables.layout import Floats, Ints, in_order

# Codes and scales rarely have more levels than these; measurements and identifiers soon do.
MOST_FRACTIONAL_LEVELS = 12
MOST_SPARSE_LEVELS = 25
MOST_LEVELS = 1000
FEW_LEVELS = 6  # fewer are categories however rarely they repeat
DECLARE = "Add it to state_names or correct the data."
NUMERAL = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*%?\s*")
HOLE_MARKS = frozenset({"?", "nan", "n/a", "#n/a", "<na>"})


@dataclass
class Column:
    """A column as positions in a list of its distinct values, with -1 for a hole."""

    name: Hashable
    codes: Ints
    values: list[Any]
    declared: bool  # the values are a categorical's categories
    ordered: bool = False

    def seen(self) -> list[Any]:
        """The values that occur in some row."""
        if not self.declared:
            return self.values
        return [self.values[k] for k in np.flatnonzero(np.bincount(self.codes + 1)[1:])]

    def numbers(self) -> Floats:
        """Each row's value, with NaN for a hole. The values must be numbers."""
        return np.array([*self.values, np.nan], float)[self.codes]

    def kind(self) -> Kind:
        """What the column holds, judged by its values and how often they repeat. This is the package's one rule."""
        levels = len(self.values)
        if levels < FEW_LEVELS or (self.declared and levels <= MOST_SPARSE_LEVELS):
            return "categories"
        rows = np.count_nonzero(self.codes >= 0)
        if self.declared:  # a whole frame is often made categorical, identifiers and all
            return "identifier" if len(self.seen()) > max(MOST_SPARSE_LEVELS, 0.9 * rows) else "categories"
        if not all(isinstance(value, Number) for value in self.values):
            unique = levels > MOST_LEVELS or (levels > MOST_SPARSE_LEVELS and 2 * levels > rows)
            return "identifier" if unique else "categories"
        if any(value % 1 != 0 for value in self.values):
            return "measurement" if levels > MOST_FRACTIONAL_LEVELS or 2 * levels > rows else "categories"
        if levels <= MOST_SPARSE_LEVELS or (levels <= MOST_LEVELS // 5 and rows >= 20 * levels):
            return "categories"
        return "identifier" if levels == rows and max(self.values) - min(self.values) < 2 * rows else "measurement"

    def own_states(self) -> list[Any]:
        """The states that the column itself suggests. Raises ValueError if it does not hold categories."""
        if not self.declared and (kind := self.kind()) != "categories":
            remedy = "Cut it into bins with ChiMergeDiscretizer" if kind == "measurement" else "Leave it out"
            raise ValueError(
                f"{self.name!r} looks like a column of {kind}s: it has {len(self.values):,} distinct values, such as "
                f"{listing(self.values, 3)}. {remedy}, or, if each value is a state, give it the dtype 'category'."
            )
        states = self.values if self.declared else in_order(merged(self.values))
        if doubt := _doubt(tuple(states)):
            warn(f"{self.name!r} has {doubt}")
        return states

    def variable(self, states: list[Any] | None = None) -> Variable:
        """The column's variable: one with these states if they are given, and otherwise whatever `kind` finds."""
        if states is None and (kind := self.kind()) != "categories":
            return Variable(self.name, [], kind=kind)
        return Variable(self.name, self.own_states() if states is None else states, self.scale)

    @property
    def scale(self) -> list[Any] | None:
        """The categories from low to high, if the column is an ordered categorical."""
        return self.values if self.ordered else None

    def recode(self, variable: Variable, remedy: str = DECLARE) -> Ints:
        """Positions among the variable's states. Raises ValueError for a value that stands for none of them."""
        states = variable.states
        if states == self.values:
            return self.codes
        lookup = [variable.match(value) for value in self.values]
        for value in self.seen() if -1 in lookup else ():
            if variable.match(value) < 0:
                raise ValueError(
                    f"{self.name!r} has the value {value!r}, which is not among its states {listing(states)}."
                    f"{near_match(value, states)} {remedy}"
                )
        return np.array([*lookup, -1], _code_type(len(states))).take(self.codes)


def read_column(name: Hashable, series: pd.Series) -> Column:
    """Number a column's distinct values. Blank text is a hole, and 1.0 is 1, since a hole turns integers to floats."""
    if isinstance(series.dtype, np.dtype) and not series.dtype.isnative:  # big-endian, as from FITS or NetCDF files
        series = series.astype(series.dtype.newbyteorder())
    array = series.array
    if isinstance(array, pd.Categorical):
        column = Column(name, array.codes, array.categories.tolist(), True, bool(array.ordered))
    else:
        try:
            codes, values = array.factorize()
        except TypeError as error:
            raise TypeError(f"{name!r} holds a value that cannot be a state ({error}). Use text or numbers.") from None
        column = Column(name, codes.astype(_code_type(len(values))), values.tolist(), declared=False)
    if all(type(value) is str and value.strip() for value in column.values):
        return column
    filled = [not _is_hole(value) for value in column.values]
    if not all(filled):
        new_codes = np.where(filled, np.cumsum(filled) - 1, -1)
        column.codes = np.append(new_codes, -1).astype(column.codes.dtype).take(column.codes)
        column.values = list(compress(column.values, filled))
    column.values = _plain_numbers(column.values)
    return column


def _is_hole(value: Any) -> bool:
    """Blank text, or the NaN that pandas' nullable floats keep apart from their own mark for a missing value."""
    return not value.strip() if isinstance(value, str) else isinstance(value, float) and math.isnan(value)


def _plain_numbers(values: list[Any]) -> list[Any]:
    """The values with Python's numbers for numpy's, and with integers for floats if all of those are whole."""
    values = [value.item() if isinstance(value, np.number | np.bool_) else value for value in values]
    if all(value.is_integer() for value in values if isinstance(value, float)):
        return [int(value) if isinstance(value, float) else value for value in values]
    return values


def empty_column(name: Hashable, n_rows: int) -> Column:
    """A column of nothing but holes."""
    return Column(name, np.full(n_rows, -1, np.int8), [], declared=False)


def check_states(variable: Hashable, states: Any) -> list[Any]:
    """States that a user declared, as a list. Raises ValueError unless they are distinct and in a definite order."""
    if isinstance(states, str | Set | Mapping) or not hasattr(states, "__len__"):
        raise ValueError(f"The states of {variable!r} are given as {states!r}. Give them as a list.")
    states = states.tolist() if hasattr(states, "tolist") else list(states)
    if not states or len(set(states)) < len(states) or any(pd.isna(state) is True for state in states):
        raise ValueError(
            f"The states of {variable!r} are given as {listing(states)}. "
            "List one or more, each once, and none that stands for a missing value."
        )
    return states


def check_frame(data: Any, names: Sequence[Hashable] | None = None) -> None:
    """Refuse anything but a frame that has each of `names`, by default its own columns, exactly once."""
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"The data are a {type(data).__name__}. Give a pandas DataFrame with a column per variable.")
    columns = data.columns.tolist()
    present = set(columns)
    for name in names or ():
        if name not in present:
            unused = [column for column in columns if column not in set(names or ())]
            raise ValueError(
                f"The data have no column {name!r}.{near_match(name, unused)} Add it, or rename the one that holds it."
            )
    if len(present) < len(columns):
        for name in columns if names is None else names:
            if columns.count(name) > 1:
                raise ValueError(f"The data have {columns.count(name)} columns named {name!r}. Keep one of them.")


def merged(labels: list[Any]) -> list[Any]:
    """The labels, where those that differ only in surrounding spaces or Unicode form have become their tidy form."""
    spellings: dict[Any, Any] = {}
    for label in labels:
        key = tidy(label) if isinstance(label, str) else label
        spellings[key] = key if key in spellings else label
    return list(spellings.values())


def _code_type(levels: int) -> np.dtype[Any]:
    return np.min_scalar_type(-levels - 1)


@lru_cache(maxsize=1024)
def _doubt(labels: tuple[Any, ...]) -> str:
    """What is odd about these labels, as the end of a sentence, or nothing."""
    if len(labels) > MOST_FRACTIONAL_LEVELS and all(
        isinstance(label, str) and NUMERAL.fullmatch(label) for label in labels
    ):
        return (
            f"numbers stored as text, such as {listing(labels, 3)}, which count as states without an order. Convert "
            "them with pandas.to_numeric, or list them in state_names if they are codes."
        )
    first: dict[str, Any] = {}
    for label in labels:
        text = tidy(spelling(label))
        if text in first:
            return (
                f"the labels {first[text]!r} and {label!r}, which differ only in case, spaces or type, and which count "
                "as two states. If they are one, spell them alike."
            )
        if text in HOLE_MARKS:
            return f"the label {label!r}, which counts as a state. If it marks a missing cell, replace it with None."
        first[text] = label
    return ""
