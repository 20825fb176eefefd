"""One set of bins for the target, its sources and new rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from pgmpy_ext.classifier.reading import Training, readings_of
from pgmpy_ext.data.columns import MOST_FRACTIONAL_LEVELS, Column, check_frame, read_column
from pgmpy_ext.data.dataset import HOLE
from pgmpy_ext.data.encoding import labels
from pgmpy_ext.data.sources import Source
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.discretization import QuantileDiscretizer
from pgmpy_ext.discretization.base import Discretizer
from pgmpy_ext.discretization.measurements import measurements
from pgmpy_ext.messages import listing, near_match, warn
from pgmpy_ext.tables.layout import Floats, Ints

TUNED_BINS = 20  # the default smooths across bins, so more of them lose less of a measurement
OWN_BINS = 4  # an estimator's tables are counted cell by cell
MOST_CODES = 10  # for an estimator, a column of so few recurring numbers keeps them as its states


def _numbers_of(name: Hashable, series: pd.Series) -> Floats | None:
    """A column's measurements; None for categories, which a few numerals such as "1", "2" and "3+" are too."""
    if series.dtype.kind in "iufc":
        return measurements(name, series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return None
    values = read_column(name, series).values
    if len(values) <= MOST_FRACTIONAL_LEVELS and any(isinstance(value, str) for value in values):
        return None
    return measurements(name, series)


def pooled_measurements(training: Training) -> dict[Hashable, Floats]:
    """For each column of numbers, its values in the target's rows and then in each source's."""
    readings = readings_of(training.sources, [*training.data.columns, training.target.name])
    readings = [reading for reading in readings if reading.source.data is not None]
    pooled = {}
    for name, series in training.data.items():
        own = _numbers_of(name, series)
        if own is None:
            continue
        parts: list[Any] = [own]
        for reading in readings:
            with reading.named():
                parts.append(_source_numbers(name, reading.source.data, required=not np.isnan(own).all()))
        if all(part is not None for part in parts):
            pooled[name] = np.concatenate(parts)
    return pooled


def _source_numbers(name: Hashable, data: Any, required: bool) -> Floats | None:
    """A source's column as numbers, all NaN if it has none. Other values give None, or an error if `required`."""
    if name not in data.columns or data[name].isna().all():
        return np.full(len(data), np.nan)
    series = data[name]
    values = measurements(name, series.astype(object) if isinstance(series.dtype, pd.CategoricalDtype) else series)
    if values is None and required:
        raise ValueError(f"{name!r} has values such as {listing(series.dropna().tolist()[:3])}. Give numbers, as in X.")
    return values


def has_raw_rows(source: Any, training: Training) -> bool:
    """Whether a source has rows, with numbers and not bins in the columns where the target has numbers."""
    if not isinstance(source, Source) or source.data is None:
        return False
    numeric = [name for name, series in training.data.items() if _numbers_of(name, series) is not None]
    return all(_source_numbers(name, source.data, required=False) is not None for name in numeric)


def tuned_discretizer(pooled: dict[Hashable, Floats]) -> Discretizer:
    """Fine quantile bins for every column of numbers."""
    return QuantileDiscretizer(dict.fromkeys(pooled, TUNED_BINS))


def coarse_discretizer(training: Training, pooled: dict[Hashable, Floats], estimator: Any) -> Discretizer:
    """A few quantile bins. An estimator's constraints and `state_names` name codes such as 0 and 1, so those stay."""
    declared = getattr(estimator, "state_names", None) or {}
    sizes = [len(training.data), *(len(source.data) for source in training.sources if source.data is not None)]
    measured = []
    for name, values in pooled.items():
        # The estimator reads each site by itself, and refuses what looks like a measurement there.
        by_site = np.split(values, np.cumsum(sizes)[:-1])
        if name not in declared and not all(_are_codes(name, part) for part in [values, *by_site]):
            measured.append(name)
    return QuantileDiscretizer(dict.fromkeys(measured, OWN_BINS))


def _are_codes(name: Hashable, values: Floats) -> bool:
    column = read_column(name, pd.Series(values))
    return column.kind() == "categories" and len(column.values) <= MOST_CODES


def fitted_discretizer(discretizer: Discretizer, training: Training, pooled: dict[Hashable, Floats]) -> Discretizer:
    """A copy, fitted to the measurements of all sites, so that they share their bins."""
    target = training.target
    frames = [source.data for source in training.sources if source.data is not None]
    classes = pd.Categorical.from_codes(target.codes, labels(target.values))
    if not frames:
        return clone(discretizer).fit(training.data, classes)
    variable = Variable(target.name, target.values)
    codes = [target.codes]
    for frame in frames:
        if target.name in frame.columns:
            codes.append(matched(read_column(target.name, frame[target.name]), variable))
        else:
            codes.append(np.full(len(frame), HOLE))
    classes = pd.Categorical.from_codes(np.concatenate(codes), classes.categories)
    data = training.data.reset_index(drop=True).reindex(range(len(classes)))  # empty rows for the sources'
    for name, values in pooled.items():
        data[name] = values
    return clone(discretizer).fit(data, classes)


def binned_source(source: Source, discretizer: Discretizer) -> Source:
    """A source with bins in place of its measurements. One that has bins already, or no rows, stays as it is."""
    if source.data is None:
        return source
    data = source.data.copy()
    for name in discretizer.bin_edges_:
        if name in data.columns and (values := _source_numbers(name, data, required=False)) is not None:
            column = discretizer.read_column(name, pd.Series(values))
            data[name] = as_categorical(column) if column.declared else values
    return replace(source, data=data)


def as_categorical(column: Column) -> pd.Categorical:
    """A column as pandas keeps it."""
    return pd.Categorical.from_codes(column.codes, labels(column.values), ordered=column.ordered)


def matched(column: Column, variable: Variable) -> Ints:
    """Each row's state, with a hole for a value that is none."""
    return np.array([*map(variable.match, column.values), HOLE], np.int16)[column.codes]


def read_cases(data: pd.DataFrame, variables: Sequence[Variable], discretizer: Discretizer) -> Ints:
    """(variables, rows): new rows as codes. A value that the fit never saw is a hole, with a warning."""
    check_frame(data, [variable.name for variable in variables])
    codes = np.empty((len(variables), len(data)), np.int16)
    for variable, row in zip(variables, codes):
        column = discretizer.read_column(variable.name, data[variable.name])
        row[:] = matched(column, variable)
        is_unseen = (row == HOLE) & (column.codes != HOLE)
        if is_unseen.any():
            unseen = [column.values[code] for code in np.unique(column.codes[is_unseen])]
            warn(
                f"{variable.name!r} has {listing(unseen, 5)}, which the fit never saw, so those cells count as holes."
                f"{near_match(unseen[0], variable.states)}"
            )
    return codes
