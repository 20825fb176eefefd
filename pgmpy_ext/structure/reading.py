"""A frame as the searches see it: variables sorted by name, and states in an order that the frame cannot change."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.columns import Column, Number, check_frame
from pgmpy_ext.data.dataset import HOLE, Dataset, encode
from pgmpy_ext.data.encoding import declared_states, labels, read_columns
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.messages import listing, warn
from pgmpy_ext.tables.layout import Bools, in_order

MAX_VARIABLES = 5000  # every pair is scored


def sorted_names(data: pd.DataFrame) -> list[Hashable]:
    """The names of the columns, sorted, once the frame's shape has been checked."""
    check_frame(data)
    if not 1 <= data.shape[1] <= MAX_VARIABLES or len(data) < 2:
        raise ValueError(
            f"The data have {len(data):,} rows and {data.shape[1]:,} columns. "
            f"Give at least 2 rows, and from 1 to {MAX_VARIABLES:,} columns."
        )
    return in_order(data.columns.tolist())


def read_rows(data: pd.DataFrame, state_names: Mapping[Any, Any] | None, all_measured: bool = False) -> Dataset:
    """Encode a frame, less its empty rows. Constants and identifiers become variables with a single state.

    With `all_measured`, integers are measurements too, as a Gaussian score needs.
    """
    names = sorted_names(data)
    declared = declared_states(state_names, names, data)
    columns = read_columns(data, names).values()
    variables = [
        _measurement(column) if all_measured else _variable(column, declared.get(column.name)) for column in columns
    ]
    if identifiers := [variable.name for variable in variables if variable.kind == "identifier"]:
        warn(
            f"{listing(identifiers)} look like identifiers, with nearly a value per row, so they get no arcs. "
            "Drop them or, if their values are states, list them in state_names."
        )
    dataset = _without_idle_cells(encode(variables, columns))
    # Even the rounding of sums must not depend on the order of the rows.
    return dataset.in_order() if dataset.measurements else dataset


def with_categories(data: pd.DataFrame, names: list[Hashable], state_names: Mapping[Any, Any] | None) -> pd.DataFrame:
    """The named columns, with those that hold categories as categoricals. pgmpy takes any number for a measurement."""
    columns = read_columns(data, names)
    frame = data.loc[:, labels(names)].copy()
    for number, (name, column) in enumerate(columns.items()):
        if name in (state_names or ()) or column.kind() == "categories":
            frame.isetitem(number, pd.Categorical.from_codes(column.codes, labels(column.values)))
    return frame


def varying(dataset: Dataset) -> Bools:
    """Which variables take more than one value. The others get no arcs."""
    codes = dataset.codes
    lowest = codes.view(f"u{codes.itemsize}").min(1)  # as unsigned integers, holes are the largest values
    result: Bools = codes.max(1) > lowest
    for number, values in dataset.measurements.items():
        result[number] = np.fmax.reduce(values) > np.fmin.reduce(values)
    return result


def _variable(column: Column, states: list[Any] | None) -> Variable:
    """The column's variable, with its states from low to high, or sorted as text if they have no order."""
    variable = column.variable(states)
    if variable.kind == "measurement":
        return _measurement(column)
    if variable.ranks is None:
        return Variable(variable.name, sorted(variable.states, key=str), kind=variable.kind)
    ascending = [variable.states[code] for code in np.argsort(variable.ranks)]
    return Variable(variable.name, ascending, variable.scale, variable.kind)


def _measurement(column: Column) -> Variable:
    other_types = {own for own in set(map(type, column.values)) if not issubclass(own, Number)}
    unfit = [value for value in column.values if type(value) in other_types or value in (np.inf, -np.inf)]
    if unfit:
        raise ValueError(
            f"{column.name!r} has the value {unfit[0]!r}, but it is scored as a measurement, which needs finite "
            "numbers. Correct the value, or choose a score for categories."
        )
    return Variable(column.name, [], kind="measurement")


def _without_idle_cells(dataset: Dataset) -> Dataset:
    """Give a single state to each variable that does not vary, and drop the rows that are otherwise empty."""
    varies = varying(dataset)
    for number in np.flatnonzero(~varies).tolist():
        dataset.variables[number] = Variable(dataset.variables[number].name, [0])
        dataset.measurements.pop(number, None)
        dataset.codes[number] = 0
    if dataset.codes.min() == HOLE:
        return dataset.take(np.flatnonzero(dataset.codes[varies].max(0) > HOLE))
    return dataset
