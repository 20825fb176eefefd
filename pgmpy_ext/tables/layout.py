"""A network's tables as one flat vector.

Nodes follow one another. Within a node come its columns, one per configuration of its parents with the last
parent fastest, and within a column come its entries, one per state.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmpy_ext.data.variables import Variable
from pgmpy_ext.messages import listing, position

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
RandomState = int | np.random.Generator | None

MAX_ENTRIES = 2_000_000  # in all tables together; the largest published networks have about half a million


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Labels sorted as pgmpy sorts them, or by their text if they do not compare."""
    labels = list(labels)
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (str(label), type(label).__name__))


def starts_of(sizes: Ints) -> Ints:
    """Where each of several consecutive runs starts, followed by the end of the last."""
    starts = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=starts[1:])
    return starts


def with_ancestors(families: Sequence[Sequence[int]], nodes: Iterable[int]) -> list[int]:
    """These nodes and all above them, ascending. A family lists a node's parents, then the node itself."""
    found: set[int] = set()
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += families[node][:-1]
    return sorted(found)


class Layout:
    """Where each node, column and entry lies in the flat vector.

    Raises ValueError, before allocating, if the tables would hold more than `MAX_ENTRIES` entries.

    Attributes
    ----------
    nodes, number : the names in order, and each name's number.
    families, shapes : per node, the numbers of its parents and then its own, and how many states each of them has.
    cardinality, n_parents, n_columns, first_columns : per node.
    column_node, column_width : per column, its node and its number of entries.
    node_starts, column_starts : the first entry of each node or column, followed by `size`.
    """

    def __init__(self, variables: Sequence[Variable], parents: Mapping[Hashable, Sequence[Hashable]]) -> None:
        self.variables = list(variables)
        self.nodes = [variable.name for variable in variables]
        self.number = {node: i for i, node in enumerate(self.nodes)}
        self.states = [variable.states for variable in variables]
        self.families = [[*(self.number[p] for p in parents[node]), i] for i, node in enumerate(self.nodes)]
        self.shapes = [tuple(len(self.states[k]) for k in family) for family in self.families]
        sizes = [math.prod(shape) for shape in self.shapes]
        self.size = sum(sizes)
        if self.size > MAX_ENTRIES:
            largest = self.nodes[sizes.index(max(sizes))]
            raise ValueError(
                f"The tables would hold {self.size:,} entries, and the limit is {MAX_ENTRIES:,}. The largest is that "
                f"of {largest!r}, with {max(sizes):,} for the parents {listing(parents[largest])}. "
                "Give it fewer parents, or merge states."
            )
        self.cardinality = np.array([shape[-1] for shape in self.shapes], np.intp)
        self.n_parents = np.array([len(shape) - 1 for shape in self.shapes], np.intp)
        self.node_starts = starts_of(np.array(sizes, np.intp))
        self.n_columns = np.diff(self.node_starts) // self.cardinality
        self.first_columns = starts_of(self.n_columns)[:-1]
        self.column_node = np.repeat(np.arange(len(sizes)), self.n_columns)
        self.column_width = self.cardinality[self.column_node]
        self.column_starts = starts_of(self.column_width)

    def find(self, node: Hashable) -> int:
        """A node's number. Raises ValueError, with the near match, for an unknown name."""
        return self.number[node] if node in self.number else position(node, self.nodes, "the model's variables")

    def family_names(self, node: int) -> list[Hashable]:
        """The names of a node's parents, then its own."""
        return [self.nodes[k] for k in self.families[node]]

    def family_states(self, node: int) -> list[list[Any]]:
        """The states of a node's parents, then its own."""
        return [self.states[k] for k in self.families[node]]

    def entries(self, node: int) -> slice:
        """The part of the flat vector that holds a node's table."""
        return slice(self.node_starts[node], self.node_starts[node + 1])

    def entries_of(self, nodes: Ints) -> Ints:
        """The positions of these nodes' entries, table after table."""
        sizes = np.diff(self.node_starts)[nodes]
        return np.arange(sizes.sum()) + np.repeat(self.node_starts[nodes] - starts_of(sizes)[:-1], sizes)

    def table(self, flat: NDArray[Any], node: int) -> NDArray[Any]:
        """A view of a node's table, with an axis per parent and a last one for its states."""
        return flat[self.entries(node)].reshape(self.shapes[node])

    def totals(self, flat: Floats) -> Floats:
        """The sum of each column."""
        return np.asarray(np.bincount(self.entry_column, flat), float)

    def spread(self, flat: Floats) -> Floats:
        """The sum of each column, repeated for each of its entries."""
        return self.totals(flat)[self.entry_column]

    def normalise(self, flat: Floats) -> Floats:
        """Columns scaled to sum to one; uniform where they are empty."""
        totals = self.spread(flat)
        return np.divide(flat, totals, out=self.uniform.copy(), where=totals > 0)

    @cached_property
    def entry_column(self) -> Ints:
        """Each entry's column."""
        return np.repeat(np.arange(len(self.column_node)), self.column_width)

    @cached_property
    def entry_node(self) -> Ints:
        """Each entry's node."""
        return np.repeat(np.arange(len(self.nodes)), np.diff(self.node_starts))

    @cached_property
    def uniform(self) -> Floats:
        """The tables in which all states are equally likely."""
        return np.repeat(1 / self.cardinality, np.diff(self.node_starts))

    @cached_property
    def state_group(self) -> Ints:
        """For each entry, the entry of the same state in its node's first column."""
        return np.arange(self.size) - self.column_starts[self.entry_column] + self.node_starts[self.entry_node]

    @cached_property
    def members(self) -> Ints:
        """(nodes, largest family): each node, then its parents from last to first; padded with the node."""
        width = int(self.n_parents.max()) + 1
        return np.array([family[::-1] + family[-1:] * (width - len(family)) for family in self.families], np.intp)

    @cached_property
    def strides(self) -> Ints:
        """How far one state of each of `members` moves along the flat vector; 0 for padding."""
        real = np.arange(self.members.shape[1]) <= self.n_parents[:, None]
        cardinalities = np.where(real, self.cardinality[self.members], 1)
        return cardinalities.cumprod(1) // cardinalities * real

    @cached_property
    def canonical(self) -> Ints:
        """The entries ordered by the names of nodes and states.

        Whatever draws random numbers walks the entries in this order, so that the user's orders do not matter.
        """
        state_orders = [np.argsort([str(state) for state in states], kind="stable") for states in self.states]
        positions = np.arange(self.size)
        tables = []
        for name in in_order(self.nodes):
            node = self.number[name]
            cells = np.ix_(*(state_orders[member] for member in self.families[node]))
            tables.append(self.table(positions, node)[cells].ravel())
        return np.concatenate(tables)
