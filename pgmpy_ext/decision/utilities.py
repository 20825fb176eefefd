"""From the ways in which users write a utility to an array."""

import math
from collections.abc import Hashable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.variables import Variable
from pgmpy_ext.messages import listing, position, spelling
from pgmpy_ext.tables.layout import MAX_ENTRIES, Floats


def utility_table(name: Hashable, variables: list[Variable], utility: Any) -> Floats:
    """A finite value for each combination of states. Raises ValueError, naming the combination, if one lacks it."""
    on = [variable.name for variable in variables]
    states = [variable.states for variable in variables]
    shape = tuple(len(options) for options in states)
    if math.prod(shape) > MAX_ENTRIES:
        raise ValueError(
            f"The utility {name!r} would have {math.prod(shape):,} entries, and the limit is {MAX_ENTRIES:,}. "
            "Split it into a sum of utilities on fewer variables."
        )
    values = _listed(name, variables, utility)
    for combination, value in zip(product(*states), values):
        if isinstance(value, str) or not hasattr(value, "__float__") or not math.isfinite(value):
            raise ValueError(
                f"The utility {name!r} is {value!r} for {dict(zip(on, combination))}. Give a finite number."
            )
    return np.array(values, float).reshape(shape)


def _listed(name: Hashable, variables: list[Variable], utility: Any) -> list[Any]:
    """What the user gave for each combination of states, the last variable fastest."""
    on = [variable.name for variable in variables]
    if isinstance(utility, pd.DataFrame | pd.Series):
        return _look_up(name, variables, _labelled_cells(name, utility, on))
    if isinstance(utility, Mapping):
        return _look_up(name, variables, _flattened(utility, len(on)))
    if callable(utility):
        return [utility(*combination) for combination in product(*(variable.states for variable in variables))]
    array = np.asarray(utility, object)
    shape = tuple(len(variable.states) for variable in variables)
    if array.shape != shape:
        raise ValueError(
            f"The utility {name!r} has the shape {array.shape}, but {listing(on)} need {shape}. "
            "Give an axis per variable."
        )
    return array.ravel().tolist()


def _labelled_cells(name: Hashable, utility: pd.DataFrame | pd.Series, on: list[Hashable]) -> dict[Any, Any]:
    """The values of a frame or Series, each under a tuple of its labels in the order of `on`."""
    for index in utility.axes:
        if not index.is_unique:
            raise ValueError(f"The utility {name!r} lists {index[index.duplicated()][0]!r} twice. Keep one.")
    if isinstance(utility, pd.Series):
        cells = {_parts(key, utility.index): value for key, value in utility.items()}
    else:
        cells = {
            (*_parts(row, utility.index), *_parts(column, utility.columns)): value
            for column, series in utility.items()
            for row, value in series.items()
        }
    return _reordered(cells, [level for index in utility.axes for level in index.names], on)


def _parts(key: Any, index: pd.Index) -> tuple[Any, ...]:
    return key if index.nlevels > 1 else (key,)


def _reordered(cells: dict[Any, Any], levels: list[Any], on: list[Hashable]) -> dict[Any, Any]:
    """Levels that are named after the variables, apart from case and spaces, are matched so; others by position."""
    by_spelling = {spelling(variable): variable for variable in on if variable not in levels}
    levels = [level if level in on else by_spelling.pop(spelling(level), level) for level in levels]
    if len(levels) != len(on) or not set(levels) & set(on):
        return cells
    unnamed = (k for k, level in enumerate(levels) if level not in on)
    order = [levels.index(variable) if variable in levels else next(unnamed) for variable in on]
    return {tuple(key[k] for k in order): value for key, value in cells.items()}


def _flattened(table: Mapping[Any, Any], depth: int) -> dict[Any, Any]:
    cells = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            cells.update({(key, *rest): inner for rest, inner in _flattened(value, depth - 1).items()})
        else:
            cells[key if isinstance(key, tuple) and (depth > 1 or len(key) == 1) else (key,)] = value
    return cells


def _look_up(name: Hashable, variables: list[Variable], cells: dict[Any, Any]) -> list[Any]:
    on = [variable.name for variable in variables]
    found = {}
    for key, value in cells.items():
        if len(key) != len(on):
            raise ValueError(f"The utility {name!r} has the key {key!r}. Give one state for each of {listing(on)}.")
        for variable, state in zip(variables, key):
            if variable.match(state) < 0:
                position(state, variable.states, f"the states that {variable.name!r} has in the utility {name!r},")
        found[tuple(variable.states[variable.match(state)] for variable, state in zip(variables, key))] = value
    combinations = list(product(*(variable.states for variable in variables)))
    for combination in combinations:
        if combination not in found:
            raise ValueError(
                f"The utility {name!r} has no value for {dict(zip(on, combination))}. Add one, even if it is 0."
            )
    return [found[combination] for combination in combinations]
