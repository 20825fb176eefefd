"""Raw rows as a classifier takes them: the class, the columns worth keeping, and the sources."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_ext.data.columns import Column, Number, check_frame, read_column
from pgmpy_ext.data.dataset import HOLE
from pgmpy_ext.data.encoding import labels
from pgmpy_ext.data.sources import Reading, Source, read_sources
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.discretization.base import Discretizer, columns_named_by
from pgmpy_ext.discretization.inputs import as_target
from pgmpy_ext.discretization.measurements import measurements
from pgmpy_ext.messages import listing, near_match, warn
from pgmpy_ext.tables.layout import in_order

MAX_CLASSES = 100


@dataclass
class Training:
    """The arguments of a fit, checked. `data` has only the columns to use."""

    data: pd.DataFrame
    y: pd.Series
    target: Column  # `y` as the classes that occur
    sources: list[Source]


def read_training(
    data: pd.DataFrame, y: Any, sources: Any, graph: DAG | None, discretizer: Discretizer | None
) -> Training:
    """Check a fit's arguments, and keep the graph's columns or, without one, all but the identifiers."""
    check_frame(data)
    if not data.size:
        raise ValueError(f"The data have {len(data)} rows and {data.shape[1]} columns. Give at least one of each.")
    if y is None:
        raise ValueError("NetworkClassifier requires y to be passed, but the target y is None. Give each row's class.")
    y = as_target(y, data)
    sources = as_sources(sources)
    nodes = [] if graph is None else [node for node in graph if node not in graph.latents]
    other_names = [list(source.data) for source in sources if isinstance(source, Source) and source.data is not None]
    target = _read_target(_class_name(y.name, data, [nodes] if nodes else other_names), y, data)
    named = _named_by(discretizer)
    if graph is None:
        return Training(_without_identifiers(data, named), y, target, sources)
    if target.name not in nodes:
        raise ValueError(
            f"The class is named {target.name!r}, and the graph has {listing(nodes)}.{near_match(target.name, nodes)} "
            "Add it to the graph, or rename y."
        )
    check_frame(data, [node for node in nodes if node != target.name])
    return Training(data.loc[:, [name in {*nodes, *named} for name in data.columns]], y, target, sources)


def _read_target(name: Hashable, y: pd.Series, data: pd.DataFrame) -> Column:
    """The classes that occur, sorted. Raises ValueError unless each row has one."""
    column = read_column(name, y)
    if len(missing := np.flatnonzero(column.codes == HOLE)):
        raise ValueError(
            f"{column.name!r} is missing (NaN) in {len(missing)} rows, such as "
            f"{data.index[missing[:1]].tolist()[0]!r}. Drop them, or give them a class of their own."
        )
    seen = column.seen()
    fractional = not column.declared and any(isinstance(value, Number) and value % 1 != 0 for value in seen)
    if fractional or len(seen) > MAX_CLASSES or column.kind() != "categories":
        raise ValueError(
            f"Unknown label type: {column.name!r} looks continuous, with {len(seen):,} distinct values such as "
            f"{listing(seen, 3)}. Cut it into at most {MAX_CLASSES} classes or, if each value is a class, give it the "
            "dtype 'category'."
        )
    # scikit-learn's metrics expect just the classes that occur. With only one, the declared ones are all there is.
    classes = seen if column.declared and len(seen) > 1 else column.own_states()
    variable = Variable(name, in_order(classes))
    if stray := [label for label in seen if label not in classes]:
        warn(
            f"{name!r} has {listing(stray)}, read as among the classes {listing(variable.states)}. scikit-learn's "
            "metrics would count them as classes of their own, so spell them alike, as with y.str.strip()."
        )
    return Column(name, column.recode(variable), variable.states, declared=True)


def as_sources(sources: Any) -> list[Any]:
    """None, one source or several, as a list. `read_sources` checks them."""
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def readings_of(sources: list[Source], names: list[Hashable]) -> list[Reading]:
    """What each source, if there are any, has of these columns."""
    return read_sources(sources, names) if sources else []


def _class_name(name: Hashable, data: pd.DataFrame, others: list[list[Hashable]]) -> Hashable:
    """The name of `y`; without one, the only name in the first of `others`, such as a graph, that is not a column."""
    if name is not None and name in data.columns:
        raise ValueError(f"X has a column {name!r}, which is the name of y. Drop it from X, or rename one of them.")
    if name is not None:
        return name
    for names in others:
        if len(spare := [other for other in names if other not in data.columns]) == 1:
            return spare[0]
    if others:
        raise ValueError(
            f"y has no name, so it is not clear which of {listing(others[0])} is the class. "
            "Give it as a Series with that name."
        )
    return unused("class", data.columns.tolist())


def unused(name: str, taken: list[Hashable]) -> str:
    """The name, with as many underscores after it as set it apart."""
    return unused(name + "_", taken) if name in taken else name


def _named_by(discretizer: Discretizer | None) -> set[Hashable]:
    """The columns that a user's discretiser is told to cut."""
    if discretizer is None:
        return set()
    if not isinstance(discretizer, Discretizer):
        raise TypeError(f"discretizer is {discretizer!r}. Give one of this package's, such as QuantileDiscretizer().")
    settings = (discretizer.n_bins, discretizer.cuts, discretizer.labels)
    return {name for setting in settings for name in columns_named_by(setting)}


def _without_identifiers(data: pd.DataFrame, kept: set[Hashable]) -> pd.DataFrame:
    """The frame less the columns, other than those `kept`, that name or number the rows."""
    identifiers = [name for name, series in data.items() if name not in kept and _is_identifier(name, series)]
    if not identifiers:
        return data
    if len(identifiers) == data.shape[1]:
        raise ValueError(f"X has only identifiers, with nearly a value per row: {listing(identifiers)}. Give findings.")
    warn(
        f"{listing(identifiers)} look like identifiers, with nearly a value per row, so they are left out. Drop them "
        "or, if they are measurements, name them in the discretiser's n_bins or cuts."
    )
    return data.drop(columns=labels(identifiers))


def _is_identifier(name: Hashable, series: pd.Series) -> bool:
    if series.dtype.kind == "f":
        fractions, _ = np.modf(series.to_numpy(float, na_value=np.nan))
        if (np.abs(fractions) > 0).any():
            return False  # reading many distinct floats as a Column would be slow
    column = read_column(name, series)
    if column.kind() != "identifier":
        return False
    texts = [str(value) for value in column.values]
    are_serial_numbers = all(text.isdigit() and len(text) == len(texts[0]) for text in texts)  # such as "00042"
    if not are_serial_numbers:
        measurements(name, series)  # refuses measurements that are stored as text
    return True
