"""A frame as the searches see it: variables sorted by name, as codes or as measurements."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.columns import Column, Number, check_frame, read_column
from pgmpy_ext.data.encoding import declared_states
from pgmpy_ext.messages import listing, warn
from pgmpy_ext.tables.layout import Bools, Floats, Ints, in_order

MAX_VARIABLES = 5000  # every pair is scored


@dataclass
class Rows:
    """The data of a search. A variable is in `codes` or, if it is a measurement, in `measurements`."""

    names: list[Hashable]
    cardinality: Ints  # 0 for a measurement
    codes: Ints  # (variables, rows); -1 is a hole; zeros for a measurement, apart from its holes
    measurements: Floats  # (measurements, rows); NaN is a hole
    usable: Bools  # false for constants and identifiers, which get no arcs
    copies: int = 1  # how many times each row is repeated, with its holes filled differently

    @property
    def measured(self) -> Bools:
        """Which variables are measurements."""
        return self.cardinality == 0

    def take(self, rows: Ints) -> "Rows":
        """A copy of some rows."""
        return replace(self, codes=self.codes.take(rows, 1), measurements=self.measurements.take(rows, 1))

    def in_order(self) -> "Rows":
        """The rows sorted by their values, so that random draws do not depend on how they came."""
        return self.take(np.lexsort([*self.codes, *self.measurements]))


def sorted_names(data: pd.DataFrame) -> list[Hashable]:
    """The names of the columns, sorted, once the frame's shape has been checked."""
    check_frame(data)
    if not 1 <= data.shape[1] <= MAX_VARIABLES or len(data) < 2:
        raise ValueError(
            f"The data have {len(data):,} rows and {data.shape[1]:,} columns. "
            f"Give at least 2 rows, and from 1 to {MAX_VARIABLES:,} columns."
        )
    return in_order(data.columns.tolist())


def read_rows(data: pd.DataFrame, state_names: Mapping[Any, Any] | None, all_measured: bool = False) -> Rows:
    """Encode a frame. With `all_measured`, integers are measurements too, as a Gaussian score needs."""
    names = sorted_names(data)
    declared = declared_states(state_names, names, data)
    codes, measurements, cardinality, identifiers = [], [], [], []
    for name in names:
        column = read_column(name, data[name])
        kind = "measurement" if all_measured else "categories" if name in declared else column.kind()
        if kind == "categories":
            states = sorted(declared.get(name) or column.own_states(), key=str)
            codes.append(column.recode(column.variable(states)))
            cardinality.append(max(len(states), 1))
            continue
        codes.append(-(column.codes < 0).astype(np.int8))
        cardinality.append(int(kind == "identifier"))
        if kind == "identifier":
            identifiers.append(name)
        else:
            measurements.append(_numbers(column))
    if identifiers:
        warn(
            f"{listing(identifiers)} look like identifiers, with nearly a value per row, so they get no arcs. "
            "Drop them or, if their values are states, list them in state_names."
        )
    matrix = np.array(codes)
    rows = Rows(names, np.array(cardinality), matrix, np.array(measurements).reshape(-1, len(data)), np.zeros(0, bool))
    # As unsigned integers, holes are the largest values, so the minimum skips them.
    rows.usable = matrix.max(1) > matrix.view(f"u{matrix.itemsize}").min(1)
    rows.usable[rows.measured] = [np.fmax.reduce(values) > np.fmin.reduce(values) for values in measurements]
    if matrix.min() < 0:
        matrix[~rows.usable] = np.where((matrix[rows.usable] < 0).all(0), -1, 0)
        rows.measurements[~rows.usable[rows.measured]] = 0
        rows = rows.take(np.flatnonzero(matrix.max(0) >= 0)) if rows.usable.any() else replace(rows, codes=0 * matrix)
    return rows.in_order() if measurements else rows  # even the rounding of sums must not depend on the order


def _numbers(column: Column) -> Floats:
    for value in column.values:
        if not isinstance(value, Number) or value in (np.inf, -np.inf):
            raise ValueError(
                f"{column.name!r} has the value {value!r}, but it is scored as a measurement, which needs finite "
                "numbers. Correct the value, or choose a score for categories."
            )
    return column.numbers()
