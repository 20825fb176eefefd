"""Probabilities that take inference, as further columns after a network's tables.

A statement about P(disease | symptom) is not linear in the tables, but it is linear in that probability. So each
distribution that the statements mention becomes a column of its own. All statements are then linear, and what is
left is that these columns must equal what the tables imply.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pgmpy_ext.constraints.questions import query_for
from pgmpy_ext.constraints.terms import Distribution, Inferred
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.inference.queries import Query
from pgmpy_ext.tables.layout import Floats, Ints, Layout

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
        mentioned: dict[Distribution, list[Inferred]] = {}
        for probability in sorted(probabilities):
            mentioned.setdefault(probability.distribution, []).append(probability)
        variables = []
        start = network.size
        for distribution, column in mentioned.items():
            states = network.states[distribution.node]
            labels = [states[probability.state] for probability in column]
            if len(column) < len(states):
                labels.append(OTHER_STATES)
            variables.append(Variable(_name(network, distribution), labels))
            self.position |= {probability: start + k for k, probability in enumerate(column)}
            self.links += [_link(network, start + k, column[k]) for k in range(len(labels) - 1)]
            start += len(labels)
        parents = {node: network.family_names(k)[:-1] for k, node in enumerate(network.nodes)}
        parents |= {variable.name: [] for variable in variables}
        self.layout = Layout(network.variables + variables, parents) if variables else network

    def extend(self, tables: Floats) -> Floats:
        """The tables, followed by the further columns that they imply. NaN where a condition cannot occur."""
        flat = np.zeros(self.layout.size)
        flat[: self.network.size] = tables
        for link in self.links:
            flat[link.entry] = link.query.probability(tables)
        further = np.arange(len(self.network.column_node), len(self.layout.column_node))
        flat[self.layout.column_starts[further + 1] - 1] = np.maximum(1 - self.layout.totals(flat)[further], 0)
        return flat


def _link(layout: Layout, entry: int, probability: Inferred) -> Link:
    query = query_for(layout, probability)
    # Under tables without any pattern, a derivative is zero only if the query never reads the entry.
    _, gradient = query.gradient(layout.normalise(np.random.default_rng(0).uniform(1, 2, layout.size)))
    return Link(entry, query, np.unique(layout.entry_column[gradient != 0]))


def _name(layout: Layout, distribution: Distribution) -> str:
    """A text such as P('cured' | 'age'='old', do('drug'='yes')), whatever the order of the nodes."""

    def equation(node: int, code: int) -> str:
        return f"{layout.nodes[node]!r}={layout.states[node][code]!r}"

    conditions = sorted(equation(*pair) for pair in distribution.given)
    conditions += sorted(f"do({equation(*pair)})" for pair in distribution.do)
    condition = f" | {', '.join(conditions)}" if conditions else ""
    return f"P({layout.nodes[distribution.node]!r}{condition})"
