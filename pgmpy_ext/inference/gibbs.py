"""Sampling holes a node at a time: for groups too large to solve exactly, and for holes with nothing observed below."""

from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.inference.structure import Graph, Groups
from pgmpy_ext.tables.layout import Floats, Ints, starts_of


class Links(NamedTuple):
    """The tables that each node is in, node after node."""

    starts: Ints  # per node, followed by the end
    table: Ints  # the node that owns the table
    stride: Ints  # how far one state of the member moves in it


class Chains:
    """A Gibbs sampler for each of some groups. The chains go on from call to call, as the tables change.

    Attributes
    ----------
    states : (groups, nodes), each group's row with the holes as they now stand.
    """

    def __init__(self, graph: Graph, groups: Groups) -> None:
        self.graph = graph
        self.groups = groups
        self.states = groups.rows[groups.row]
        self.started = False
        node, place = np.nonzero(np.arange(graph.members.shape[1]) < graph.family_size[:, None])
        member = graph.members[node, place]
        by_member = np.argsort(member, kind="stable")
        self._links = Links(
            starts=starts_of(np.bincount(member)),
            table=node[by_member],
            stride=graph.strides[node, place][by_member],
        )

    def add_counts(
        self, tables: Floats, weights: Floats, counts: Floats, sweeps: int, rng: np.random.Generator
    ) -> None:
        """Run the chains on, and add the mean counts over those sweeps to `counts`. The tables have no zeros."""
        if not self.started:
            draw_forward(self.graph, tables, self.states, rng)
            self.started = True
        _sweep(self.graph, self.groups, self._links, np.log(tables), weights / sweeps, sweeps, self.states, counts, rng)


@inner
def _entry(graph: Graph, row: Ints, node: int) -> int:
    """The entry of a node's table that a row falls on."""
    entry = graph.first_entry[node]
    for k in range(graph.family_size[node]):
        entry += row[graph.members[node, k]] * graph.strides[node, k]
    return int(entry)


@kernel
def draw_forward(graph: Graph, tables: Floats, rows: Ints, rng: np.random.Generator) -> None:
    """Fill each hole with a draw given its parents."""
    for r in range(len(rows)):
        row = rows[r]
        for node in graph.leaves_first[::-1]:
            if row[node] < 0:
                row[node] = 0
                column = tables[_entry(graph, row, node) :]
                left = rng.random() - column[0]
                while left >= 0 and row[node] < graph.cardinality[node] - 1:
                    row[node] += 1
                    left -= column[row[node]]


@kernel
def _sweep(
    graph: Graph,
    groups: Groups,
    links: Links,
    log_tables: Floats,
    weights: Floats,
    sweeps: int,
    states: Ints,
    counts: Floats,
    rng: np.random.Generator,
) -> None:
    """Redraw each hole of each group in turn, `sweeps` times. After each sweep, add the group's weight to `counts`."""
    entries = np.empty(len(graph.cardinality), np.intp)  # per table of the group, where the row now falls; else -1
    for group in range(len(groups.row)):
        observed = groups.rows[groups.row[group]]
        families = groups.families[groups.start[group] : groups.end[group]]
        row = states[group]
        entries[:] = -1
        for node in families:
            entries[node] = _entry(graph, row, node)
        for _ in range(sweeps):
            for hole in families:
                if observed[hole] >= 0:
                    continue
                # The state with the largest log probability plus Gumbel noise is a draw from the conditional.
                best_step = 0
                best = -np.inf
                for step in range(-row[hole], graph.cardinality[hole] - row[hole]):
                    value = -np.log(-np.log(rng.random()))
                    for link in range(links.starts[hole], links.starts[hole + 1]):
                        if entries[links.table[link]] >= 0:
                            value += log_tables[entries[links.table[link]] + step * links.stride[link]]
                    if value > best:
                        best = value
                        best_step = step
                row[hole] += best_step
                for link in range(links.starts[hole], links.starts[hole + 1]):
                    if entries[links.table[link]] >= 0:
                        entries[links.table[link]] += best_step * links.stride[link]
            for node in families:
                counts[entries[node]] += weights[group]
