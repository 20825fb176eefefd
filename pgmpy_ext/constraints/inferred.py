"""Probabilities that take inference, as further columns after a network's tables.

A statement about P(disease | symptom) is not linear in the tables, but it is linear in that probability. So each
distribution that the statements mention becomes a column of its own. All statements are then linear, and what is
left is that these columns must equal what the tables imply.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgmpy_ext.constraints.questions import query_for
from pgmpy_ext.constraints.terms import Distribution, Inferred
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.tables.layout import Floats, Ints, Layout

if TYPE_CHECKING:
    from pgmpy_ext.inference.queries import Query

OTHER_STATES = "any other state"


class Link(NamedTuple):
    """An entry of a further column, the query that it must equal, and the tables' columns that the query reads."""

    entry: int
    query: Query
    columns: Ints


class Extension:
    """A network's layout with a further column for each distribution among some inferred probabilities.

    A column has an entry for each state that is mentioned, and one for the other states together.

    Attributes
    ----------
    network : the layout of the tables alone, with which `layout` begins.
    position : the place of each probability in the flat vector of `layout`.
    links : one for each further entry but the last of its column, which the column's sum settles.
    """

    def __init__(self, network: Layout, probabilities: Collection[Inferred]) -> None:
        self.network = network
        self.position: dict[Inferred, int] = {}
        self.links: list[Link] = []
        self._entries: dict[Distribution, Ints] = {}  # for each of its states, the entry that includes it
        variables: list[Variable] = []
        start = network.size
        for distribution, alike in _alike(network, probabilities).items():
            variables.append(self._add_column(distribution, alike, start))
            start += len(variables[-1].states)
        parents = {node: network.family_names(k)[:-1] for k, node in enumerate(network.nodes)}
        parents |= {variable.name: [] for variable in variables}
        self.layout = Layout(network.variables + variables, parents) if variables else network

    def _add_column(self, distribution: Distribution, probabilities: list[Inferred], start: int) -> Variable:
        """Place and link the entries of the column that begins at `start`. Returns the variable that stands for it."""
        network = self.network
        states = network.states[distribution.node]
        codes = sorted({probability.state for probability in probabilities})
        labels = [states[code] for code in codes] + ([OTHER_STATES] if len(codes) < len(states) else [])
        entries = np.full(len(states), start + len(codes))
        entries[codes] = start + np.arange(len(codes))
        self._entries[distribution] = entries
        self.position |= {probability: int(entries[probability.state]) for probability in probabilities}
        for code in codes[: len(labels) - 1]:
            query = query_for(network, Inferred(distribution, code))
            columns = np.unique(network.entry_column[_entries_read(network, query)])
            self.links.append(Link(int(entries[code]), query, columns))
        return Variable(_name(network, distribution), labels)

    def extend(self, tables: Floats) -> Floats:
        """The tables, followed by the further columns that they imply. NaN where a condition cannot occur."""
        flat = np.zeros(self.layout.size)
        flat[: self.network.size] = tables
        for link in self.links:
            flat[link.entry] = link.query.probability(tables)
        further = np.arange(len(self.network.column_node), len(self.layout.column_node))
        flat[self.layout.column_starts[further + 1] - 1] = np.maximum(1 - self.layout.totals(flat)[further], 0)
        return flat

    def ruled_out_by(self, zeros: Ints) -> Ints:
        """The further entries whose conditions cannot occur if these further entries are 0."""
        events = [
            ({*distribution.given, (distribution.node, code)}, distribution.do)
            for distribution, entries in self._entries.items()
            for code in np.flatnonzero(np.isin(entries, zeros)).tolist()
        ]
        ruled_out = [
            entry
            for (distribution, _), entry in self.position.items()
            if any(event <= set(distribution.given) and do == distribution.do for event, do in events)
        ]
        return np.array(ruled_out, np.intp)


def _alike(layout: Layout, probabilities: Collection[Inferred]) -> dict[Distribution, list[Inferred]]:
    """The probabilities by distribution. Two that differ only in conditions that the graph makes idle are one."""
    by_distribution: dict[Distribution, list[Inferred]] = {}
    for probability in probabilities:
        by_distribution.setdefault(probability.distribution, []).append(probability)
    first_to_read: dict[tuple[int, bytes], Distribution] = {}
    alike: dict[Distribution, list[Inferred]] = {}
    for distribution in sorted(by_distribution, key=lambda one: (-len(one.given), _name(layout, one))):
        read = _entries_read(layout, query_for(layout, Inferred(distribution, 0)))
        first = first_to_read.setdefault((distribution.node, read.tobytes()), distribution)
        alike.setdefault(first, []).extend(by_distribution[distribution])
    return alike


def _entries_read(layout: Layout, query: Query) -> Ints:
    """Under tables without any pattern, a derivative is zero only if the query never reads the entry."""
    _, gradient = query.gradient(layout.normalise(np.random.default_rng(0).uniform(1, 2, layout.size)))
    return np.flatnonzero(gradient)


def _name(layout: Layout, distribution: Distribution) -> str:
    """A text such as P('cured' | 'age'='old', do('drug'='yes')), whatever the order of the nodes."""

    def equation(node: int, code: int) -> str:
        return f"{layout.nodes[node]!r}={layout.states[node][code]!r}"

    conditions = sorted(equation(*pair) for pair in distribution.given)
    conditions += sorted(f"do({equation(*pair)})" for pair in distribution.do)
    condition = f" | {', '.join(conditions)}" if conditions else ""
    return f"P({layout.nodes[distribution.node]!r}{condition})"
