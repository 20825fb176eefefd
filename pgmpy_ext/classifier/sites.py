"""The binned rows of the target and its sources as one data set."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmpy_ext.classifier.binning import binned_source
from pgmpy_ext.classifier.reading import Training, readings_of
from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import HOLE, Dataset
from pgmpy_ext.data.sources import Reading, join_states
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.discretization.base import Discretizer
from pgmpy_ext.messages import listing, near_match
from pgmpy_ext.tables.layout import Ints, in_order

MAX_FINDINGS = 2000  # every pair is scored
MAX_CELLS = 50_000_000  # rows times classes times the greater of findings, and classes times sites


@dataclass
class Encoded:
    """All sites' rows. The findings are sorted by name, and only those that vary are kept."""

    target: Variable
    dataset: Dataset
    classes: Ints  # for each row
    sites: Ints  # for each row: 0 for the target, and then the sources in their order


def _check_size(training: Training) -> None:
    """Refuse more than the default can take."""
    n_rows = len(training.data) + sum(len(source.data) for source in training.sources if source.data is not None)
    n_classes = max(len(training.target.values), 2)
    n_columns = training.data.shape[1]
    if n_columns > MAX_FINDINGS:
        raise ValueError(f"X has {n_columns:,} columns, and the limit is {MAX_FINDINGS:,}. Select fewer.")
    if n_rows * n_classes * max(n_columns, n_classes * (len(training.sources) + 1)) > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows, {n_columns:,} columns, {n_classes} classes and {len(training.sources)} sources pass the "
            f"limit of {MAX_CELLS:,} cells. Use fewer of any of them."
        )


def encode_sites(training: Training, discretizer: Discretizer) -> Encoded:
    """The target's rows, then each source's, in the states that any of them has."""
    _check_size(training)
    name = training.target.name
    columns = {column: discretizer.read_column(column, series) for column, series in training.data.items()}
    columns = {name: training.target, **{column: columns[column] for column in in_order(columns)}}
    readings = readings_of([binned_source(source, discretizer) for source in training.sources], list(columns))
    for reading in readings:
        _check_source(reading, name)
    bins = {column: columns[column].values for column in discretizer.bin_edges_ if columns[column].declared}
    states = join_states(readings, columns, bins)
    sizes = [len(training.data), *(len(reading.columns[name].codes) for reading in readings)]

    def codes_of(variable: Variable) -> Ints:
        parts = [columns[variable.name].recode(variable)]
        for reading, size in zip(readings, sizes[1:]):
            column = reading.columns.get(variable.name)
            parts.append(np.full(size, HOLE, np.int8) if column is None else column.recode(variable))
        return np.concatenate(parts)

    target = Variable(name, in_order(states[name]))
    check_classes(target)
    variables = []
    codes = []
    for column in list(columns.values())[1:]:
        variable = _in_canonical_order(column, states[column.name])
        joined = codes_of(variable)
        lowest = joined.min(initial=len(variable.states), where=joined != HOLE)
        if joined.max() > lowest:
            variables.append(variable)
            codes.append(joined)
    dataset = Dataset(variables, np.array(codes, np.int16).reshape(len(variables), sum(sizes)))
    return Encoded(target, dataset, codes_of(target).astype(np.intp), np.repeat(np.arange(len(sizes)), sizes))


def check_classes(target: Variable) -> None:
    """Refuse a class that is never in doubt."""
    if len(target.states) < 2:
        raise ValueError(
            f"{target.name!r} has only one class, {target.states[0]!r}. Give rows of another, or list the others as "
            "the categories of a categorical y."
        )


def _check_source(reading: Reading, name: Hashable) -> None:
    data = reading.source.data
    if data is None:
        raise ValueError(
            f"The source {reading.name!r} is a model, and the default classifier borrows rows. Give Source(data=...), "
            "or give the classifier a graph."
        )
    if name not in reading.columns:
        raise ValueError(
            f"The source {reading.name!r} has no column {name!r} for the class, only {listing(data.columns.tolist())}."
            f"{near_match(name, data.columns)} Add it, or rename the one that holds it."
        )
    if n_missing := np.count_nonzero(reading.columns[name].codes == HOLE):
        raise ValueError(f"In the source {reading.name!r}, {name!r} is missing in {n_missing} rows. Drop them.")


def _in_canonical_order(column: Column, states: list[Any]) -> Variable:
    """From low to high if the states have an order, and otherwise sorted, so that the user's order plays no part."""
    variable = Variable(column.name, states, column.scale)
    if states == column.scale:
        return variable
    if variable.ranks is None:
        return Variable(column.name, sorted(states, key=str))
    return Variable(column.name, [states[code] for code in np.argsort(variable.ranks)], column.scale)
