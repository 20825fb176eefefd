"""From a user's graph, frame and settings to variables, a layout and weights."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_ext.data.columns import Column, check_frame, check_states, empty_column, read_column
from pgmpy_ext.data.dataset import Dataset, encode
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.messages import listing, near_match, spelling
from pgmpy_ext.tables.layout import Floats, Layout, in_order

States = dict[Hashable, list[Any]]


def parents_of(model: Any) -> dict[Hashable, list[Hashable]]:
    """Each node's parents, in the order that pgmpy's estimators use."""
    if not isinstance(model, DAG):
        raise TypeError(f"The model is a {type(model).__name__}. Give a DiscreteBayesianNetwork or a DAG.")
    if not len(model):
        raise ValueError("The model has no nodes. Add the variables and arcs before fitting.")
    return {node: in_order(model.predecessors(node)) for node in model}


def read_columns(
    data: pd.DataFrame, names: Sequence[Hashable], latents: Collection[Hashable] = ()
) -> dict[Hashable, Column]:
    """The named columns. A frame need not have those of `latents`, nor any if it has no rows."""
    check_frame(data, [])
    optional = latents if len(data) else names
    absent = {name for name in optional if name not in data.columns}
    check_frame(data, [name for name in names if name not in absent])
    return {name: empty_column(name, len(data)) if name in absent else read_column(name, data[name]) for name in names}


def declared_states(state_names: Any, nodes: Sequence[Hashable], data: pd.DataFrame) -> States:
    """The checked `state_names`. Raises ValueError for a key that can only be a slip."""
    if state_names is None:
        return {}
    if not isinstance(state_names, Mapping):
        raise TypeError(f"state_names is {state_names!r}. Give a dict from each variable to the list of its states.")
    # With every node declared, another key does no harm: DiscreteEM passes its latent variables that way.
    if undeclared := [node for node in nodes if node not in state_names]:
        known = {*nodes, *data.columns}
        for key in state_names:
            if key not in known:
                raise ValueError(
                    f"state_names has the key {key!r}, which is neither a variable of the model nor a column."
                    f"{near_match(key, undeclared)} Correct it or remove it."
                )
    return {node: check_states(node, state_names[node]) for node in nodes if node in state_names}


def read_evidence(variables: Sequence[Variable], rows: pd.DataFrame, ignored: Collection[Hashable] = ()) -> Dataset:
    """Rows as codes of a fitted model's variables. An absent or `ignored` column is all holes.

    Raises ValueError if a column seems to be absent only because its name is spelt otherwise.
    """
    names = [variable.name for variable in variables]
    given = set(rows.columns.tolist())
    present = [name for name in names if name in given and name not in ignored]
    check_frame(rows, present)
    others = {spelling(column): column for column in given.difference(names)}
    for name in names if others else ():
        if name not in given and name not in ignored and spelling(name) in others:
            raise ValueError(
                f"The rows have the column {others[spelling(name)]!r} where the model has {name!r}. "
                "Rename it, or drop it if it is another variable."
            )
    if others and given.isdisjoint(names):
        raise ValueError(
            f"The rows have the columns {listing(rows.columns.tolist())}, and the model has none of them: it has "
            f"{listing(names)}. Name them alike."
        )
    columns = {name: read_column(name, rows[name]) for name in present}
    remedy = "Refit the model with it in state_names, or correct the data."
    return encode(variables, [columns.get(name) or empty_column(name, len(rows)) for name in names], remedy)


def settled_states(model: DAG, columns: Mapping[Hashable, Column], declared: States) -> States:
    """States that the user fixed: by `state_names`, else by a categorical dtype, else in the model's tables."""
    existing = {cpd.variable: cpd.state_names[cpd.variable] for cpd in getattr(model, "cpds", ())}
    states = {}
    for node, column in columns.items():
        if node in declared:
            states[node] = declared[node]
        elif node in existing and _model_decides(Variable(node, list(existing[node])), column):
            states[node] = list(existing[node])
        elif column.declared and column.values:
            states[node] = column.own_states()
    return states


def _model_decides(variable: Variable, column: Column) -> bool:
    """Whether a model keeps this variable's states when it is refitted on the column."""
    if column.ordered and column.values:
        return False
    unknown = [value for value in column.values if variable.match(value) < 0]
    if column.declared:  # `simulate` gives a categorical of just the states that it drew
        return not unknown
    unnamed = variable.states == list(range(len(variable.states)))  # pgmpy numbers the states that have no names
    return not (unnamed and any(isinstance(value, str) for value in unknown))


def encode_for(
    parents: Mapping[Hashable, Sequence[Hashable]],
    columns: Mapping[Hashable, Column],
    states: States,
    latents: Collection[Hashable] = (),
) -> tuple[Layout, Dataset]:
    """A graph's layout and its rows. A node that is not in `states` gets the values seen in its column."""
    variables = [columns[node].variable(states.get(node) or columns[node].own_states()) for node in parents]
    for variable in variables:
        variable.latent = variable.name in latents
    if unknown := [variable.name for variable in variables if not variable.states]:
        raise ValueError(
            f"The data have no values for {listing(unknown)}, so the states are unknown. "
            "List them in state_names, as a latent variable needs, or use a categorical dtype."
        )
    return Layout(variables, parents), encode(variables, [columns[node] for node in parents])


def aligned(series: pd.Series, data: pd.DataFrame) -> pd.Series:
    """A Series in the order of the frame's rows: by label if it has the same labels, by position if it has none.

    Raises ValueError if it has only some of them, since either reading could be the wrong one.
    """
    if series.index.equals(data.index) or len(series) != len(data):
        return series
    known = series.index.isin(data.index)
    if not known.any():
        return series
    lacking = data.index[~data.index.isin(series.index)].tolist()
    stray = series.index[~known].tolist()
    if lacking or stray:
        faults = [f"has the label {label!r}, which the frame lacks" for label in stray[:1]]
        faults += [f"lacks the frame's label {label!r}" for label in lacking[:1]]
        raise ValueError(
            f"A Series has only some of the frame's labels: it {', and '.join(faults)}. "
            "Give it the frame's index, or pass .to_numpy() if it is in the order of the rows."
        )
    if not data.index.is_unique:
        raise ValueError(
            f"The rows' labels repeat, as {data.index[data.index.duplicated()].tolist()[0]!r} does, so a Series with "
            "another index cannot be aligned with them. Give an array in the order of the rows."
        )
    return series.reindex(data.index)


def read_weights(sample_weight: Any, data: pd.DataFrame) -> Floats | None:
    """A checked weight per row."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, pd.DataFrame):
        sample_weight = sample_weight.squeeze("columns")
    if isinstance(sample_weight, pd.Series):
        sample_weight = aligned(sample_weight, data)
    try:
        weights = np.asarray(sample_weight, float).ravel()
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight is not numeric ({error}). Give one number per row.") from None
    if len(weights) != len(data):
        raise ValueError(f"sample_weight has {len(weights)} values for {len(data)} rows. Give one weight per row.")
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} for the row {data.index.tolist()[bad[0]]!r}. "
            "Give each row a finite weight of zero or more."
        )
    if len(weights) and not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


def labels(names: Sequence[Hashable], name: Hashable = None) -> pd.Index:
    """An index in which a tuple is one label."""
    return pd.Index(names, name=name, tupleize_cols=False)


def grid(names: Sequence[Hashable], states: Sequence[list[Any]]) -> pd.Index:
    """An index of every combination of these variables' states, the last fastest."""
    levels = [labels(values, name) for name, values in zip(names, states)]
    if len(levels) == 1:
        return levels[0]
    codes = np.indices([len(level) for level in levels]).reshape(len(levels), -1)
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)
