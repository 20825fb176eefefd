"""A network's graph, and groups of holes in rows, as the arrays that the kernels read."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

MOST_AXES = 32  # of a bucket; with two states on each it would be far past any limit on cells


class Graph(NamedTuple):
    """Each node's family, and where its table lies in the flat vector."""

    members: Ints  # (nodes, largest family): the node, then its parents from last to first
    strides: Ints  # likewise: how far one state of each member moves along the flat vector
    family_size: Ints
    cardinality: Ints
    first_entry: Ints
    leaves_first: Ints  # the nodes, each before its parents


class Groups(NamedTuple):
    """Sets of holes that can be solved apart from the rest of their rows. All but the first two are per group."""

    rows: Ints  # (rows, nodes): the codes, with -1 for a hole
    families: Ints  # the nodes whose tables hold the holes, group after group
    row: Ints
    start: Ints  # in `families`
    end: Ints
    has_kept: Bools  # whether the group holds the variables that are asked about
    largest: Floats  # cells in the largest bucket
    message_cells: Floats  # in all messages together

    def select(self, chosen: Ints | Bools) -> "Groups":
        """Some of the groups."""
        return self._replace(**{name: getattr(self, name)[chosen] for name in self._fields[2:]})


def graph_of(families: Sequence[Sequence[int]], cardinality: Ints) -> Graph:
    """The graph of tables that follow one another. A family lists a node's parents, then the node itself."""
    family_size = np.array([len(family) for family in families], np.intp)
    width = int(family_size.max())
    members = np.array([[*family[::-1], *[0] * (width - len(family))] for family in families], np.intp)
    axes = np.where(np.arange(width) < family_size[:, None], cardinality[members], 1)
    spans = axes.cumprod(1)
    roots_first = list(TopologicalSorter({family[-1]: family[:-1] for family in families}).static_order())
    return Graph(
        members=members,
        strides=spans // axes,
        family_size=family_size,
        cardinality=np.array(cardinality, np.intp),
        first_entry=starts_of(spans[:, -1]),
        leaves_first=np.array(roots_first[::-1], np.intp),
    )


def as_rows(graph: Graph, codes: Ints) -> Ints:
    """(rows, nodes) from codes (nodes, rows). A variable with one state is never a hole."""
    rows = np.array(codes.T, np.int32, order="C")
    rows[:, graph.cardinality == 1] = 0
    return rows
