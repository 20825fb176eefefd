"""Related data sets and models, and their alignment with the target by name."""

import ast
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.encoding import States, read_columns
from pgmpy_ext.data.variables import Variable, texts
from pgmpy_ext.internals import network_of
from pgmpy_ext.messages import check_number, listing, near_match, spelling, warn
from pgmpy_ext.tables.layout import in_order

MAX_SOURCES = 200  # Transfer compares every pair of sources


@dataclass(eq=False, repr=False)
class Source:
    """A related data set or model to borrow from. Variables and states are matched by name.

    Parameters
    ----------
    model : DAG or DiscreteBayesianNetwork, optional
        With `data`, the graph that suits those rows. Alone, a fitted network, such as one read from a BIF file;
        for `AGS`, a graph without tables will do.
    data : DataFrame, optional
        The source's rows, which may have holes, other columns and only some of the target's.
    n_samples : float, optional
        How many rows a fitted model was learnt from. By default 1,000 are assumed, and by "published" none.
    name : optional
        For messages and `source_weights_`; by default "source 1", "source 2" and so on.
    """

    model: DAG | None = None
    data: pd.DataFrame | None = None
    n_samples: float | None = None
    name: Hashable | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, DAG | None) or not isinstance(self.data, pd.DataFrame | None):
            raise TypeError(
                f"A Source got a {type(self.model).__name__} as model and a {type(self.data).__name__} as data. "
                "Write Source(data=frame), Source(model=network), or both."
            )
        if self.data is None and self.model is None:
            raise ValueError(f"{self} has neither rows nor a graph. Give it data= or model=.")
        check_number("n_samples", self.n_samples, 1e-6)
        if self.data is not None and self.n_samples is not None:
            raise ValueError(f"n_samples={self.n_samples} has no effect on {self}, which has rows. Leave it out.")

    def __repr__(self) -> str:
        shown = [f"model=<{len(self.model)} nodes>"] if self.model is not None else []
        shown += [f"data=<{len(self.data)} rows>"] if self.data is not None else []
        shown += [f"{key}={getattr(self, key)!r}" for key in ("n_samples", "name") if getattr(self, key) is not None]
        return f"Source({', '.join(shown)})"


class Reading:
    """The part of a source that concerns the target's variables."""

    def __init__(self, source: Source, name: Hashable, nodes: Sequence[Hashable]) -> None:
        self.source = source
        self.name = name
        own = list(source.model if source.data is None else source.data.columns)  # type: ignore[arg-type]
        both = set(own) & set(nodes)
        self.shared = [node for node in nodes if node in both]
        spare = [v for v in own if v not in both]
        absent = [v for v in nodes if v not in both]
        if not self.shared:
            hints = [f" For {node!r}:{hint}" for node in nodes[:50] if (hint := near_match(node, spare))]
            raise ValueError(
                f"The source {name!r} shares no variable with the model: it has {listing(own)}, and the model "
                f"{listing(nodes)}.{''.join(hints[:3])} Rename its variables."
            )
        spellings = {spelling(variable): variable for variable in spare}
        for node in absent:
            if spelling(node) in spellings:
                raise ValueError(
                    f"The source {name!r} has {spellings[spelling(node)]!r} where the model has {node!r}. "
                    "Rename it, or drop it if it is another variable."
                )
        model: Any = source.model
        if model is not None and not any(node in model for node in self.shared):
            raise ValueError(
                f"The graph of the source {name!r} has {listing(list(model))}, and its rows {listing(own)}. "
                "Name the variables alike, or leave the graph out."
            )
        with self.named():
            if source.data is not None:
                self.columns = read_columns(source.data, self.shared)
            elif not getattr(model, "cpds", None):
                self.columns = {}
            else:
                layout = network_of(model).layout
                states = dict(zip(layout.nodes, layout.states))
                self.columns = {v: Column(v, np.arange(len(states[v])), list(states[v]), True) for v in self.shared}
        self.seen = {node: column.seen() for node, column in self.columns.items()}

    @contextmanager
    def named(self) -> Iterator[None]:
        """Say which source an error is about."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"In the source {self.name!r}: {error}") from None

    def offers(self, node: Hashable) -> list[Any]:
        """The states that occur in the source."""
        return self.seen.get(node, [])

    def new_states(self, variable: Variable, is_fixed: bool) -> list[Any]:
        """The source's states that the target lacks. Raises ValueError if the two do not seem to correspond."""
        node = variable.name
        known = variable.states
        offered = self.offers(variable.name)
        codes = [variable.match(label) for label in offered]
        if min(codes, default=0) >= 0:
            return []
        with self.named():
            distinct = self.columns[node].variable(self.columns[node].own_states())  # refuses measurements
        unmatched = {distinct.match(label) for label, code in zip(offered, codes) if code < 0}
        new = [distinct.states[code] for code in sorted(unmatched)]
        if not known:
            return new
        if is_fixed or max(codes) < 0 or {spelling(label) for label in new} & {spelling(state) for state in known}:
            raise ValueError(
                f"The source {self.name!r} has the states {listing(offered)} for {node!r}, and the target has "
                f"{listing(known)}. Rename them alike, or list them all in state_names if they really are different."
            )
        if lacking := [state for code, state in enumerate(known) if code not in codes]:
            warn(
                f"For {node!r} the source {self.name!r} has {listing(offered)} and the target {listing(known)}. "
                f"{listing(new)} and {listing(lacking)} count as different states: rename them if they are the "
                "same, or list them all in state_names."
            )
        same_type = all(label in known for label, code in zip(offered, codes) if code >= 0)
        return new if same_type else [_typed_like(label, known) for label in new]


def read_sources(sources: Any, nodes: Sequence[Hashable]) -> list[Reading]:
    """A user's `sources`, which is a list or a single one, each under a name of its own."""
    sources = [sources] if isinstance(sources, Source) else sources
    if not isinstance(sources, list | tuple) or not all(isinstance(source, Source) for source in sources):
        raise TypeError("sources must be a list of Source objects, as in [Source(data=frame), Source(model=old)].")
    if not 1 <= len(sources) <= MAX_SOURCES:
        raise ValueError(f"There are {len(sources)} sources. Give from 1 to {MAX_SOURCES}, pooling similar ones.")
    names = [f"source {k + 1}" if source.name is None else source.name for k, source in enumerate(sources)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Several sources are named {repeated[0]!r}. Give each its own name.")
    return [Reading(source, name, nodes) for source, name in zip(sources, names)]


def join_states(readings: Sequence[Reading], columns: Mapping[Hashable, Column], fixed: States) -> States:
    """The target's states: those that are fixed, else all that it or a source has seen, if they correspond."""
    states = {}
    for node, column in columns.items():
        known = list(fixed.get(node) or column.own_states())
        # The fullest list goes first: it may link a target and a source that have seen different states.
        for reading in sorted(readings, key=lambda reading: -len(reading.offers(node))):
            known += reading.new_states(Variable(node, list(known)), is_fixed=node in fixed)
        states[node] = known if node in fixed else _arranged(Variable(node, known), readings)
    return states


def _arranged(variable: Variable, readings: Sequence[Reading]) -> list[Any]:
    """The states in the order of the first source that declares just these, and otherwise sorted."""
    for reading in readings:
        if reading.offers(variable.name) and (column := reading.columns[variable.name]).declared:
            codes = [variable.match(value) for value in column.values]
            if sorted(codes) == list(range(len(variable.states))):
                return [variable.states[code] for code in codes]
    return in_order(variable.states)


def _typed_like(label: Any, states: list[Any]) -> Any:
    """A source's label in the form that the target's states have, since a file turns numbers into text."""
    if all(isinstance(state, str) for state in states):
        return str(label)
    try:
        value = ast.literal_eval(label) if isinstance(label, str) else label
    except (ValueError, SyntaxError):
        return label
    if not isinstance(value, Real) or label not in {value, *texts(value)}:
        return label
    return int(value) if isinstance(value, float) and all(type(s) is int for s in states) and value % 1 == 0 else value
