"""An elimination order for each group of holes, by the greedy weighted min-fill rule (Kjærulff, 1990).

Each row has its own holes, and so its own order. The heuristics of networkx and opt_einsum take milliseconds for
one order, where the sums of a row take microseconds.
"""

from typing import Any, NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.inference.structure import MOST_AXES, Graph, Groups
from pgmpy_ext.tables.layout import Bools, Floats, Ints

SIZE_WEIGHT = 1e-3  # of a bucket's cells beside its fill-in: little more than a way to break ties
HOPELESS = 1e100  # the cost of a hole with more neighbours than a bucket can have axes


class Moral(NamedTuple):
    """The moral graph of one group's holes, which are numbered from 0."""

    number: Ints  # per node
    node: Ints  # this and the rest are per hole
    states: Floats
    linked: Bools  # (holes, holes)
    neighbours: Ints  # (holes, holes): the first `degree` count
    degree: Ints
    cost: Floats  # infinite for a hole that is kept or already eliminated


def order_holes(graph: Graph, groups: Groups, keep: Ints) -> None:
    """Move to the front of each group's families its holes, in the order of elimination, and fill in its sizes."""
    most = int((groups.end - groups.start).max(initial=0))
    moral = Moral(
        number=np.empty(len(graph.cardinality), np.intp),
        node=np.empty(most, np.intp),
        states=np.empty(most),
        linked=np.zeros((most, most), bool),
        neighbours=np.empty((most, most), np.intp),
        degree=np.empty(most, np.intp),
        cost=np.empty(most),
    )
    is_kept = np.zeros(len(graph.cardinality), bool)
    is_kept[keep] = True
    _order_holes(graph, groups, is_kept, moral)


@inner
def _link(moral: Moral, hole: int, other: int) -> None:
    if hole != other and not moral.linked[hole, other]:
        moral.linked[hole, other] = True
        moral.neighbours[hole, moral.degree[hole]] = other
        moral.degree[hole] += 1


@inner
def _moralise(graph: Graph, row: Ints, families: Ints, moral: Moral) -> int:
    """Number the holes and link those that share a family. Returns how many there are."""
    n_holes = 0
    for node in families:
        if row[node] < 0:
            moral.number[node] = n_holes
            moral.node[n_holes] = node
            moral.states[n_holes] = graph.cardinality[node]
            moral.degree[n_holes] = 0
            n_holes += 1
    for hole in range(n_holes):
        for other in range(n_holes):
            moral.linked[hole, other] = False
    for node in families:
        for i in range(graph.family_size[node]):
            first = graph.members[node, i]
            if row[first] < 0:
                for j in range(graph.family_size[node]):
                    second = graph.members[node, j]
                    if row[second] < 0:
                        _link(moral, moral.number[first], moral.number[second])
    return n_holes


@inner
def _message_cells(moral: Moral, hole: int) -> float:
    cells = 1.0
    for k in range(moral.degree[hole]):
        cells *= moral.states[moral.neighbours[hole, k]]
    return cells


@inner
def _cost(moral: Moral, hole: int) -> float:
    """Σ states(a)·states(b) over the pairs of neighbours that eliminating the hole would newly link."""
    if moral.degree[hole] >= MOST_AXES:
        return HOPELESS
    fill_in = 0.0
    for i in range(moral.degree[hole]):
        first = moral.neighbours[hole, i]
        for j in range(i):
            second = moral.neighbours[hole, j]
            if not moral.linked[first, second]:
                fill_in += moral.states[first] * moral.states[second]
    return fill_in + SIZE_WEIGHT * _message_cells(moral, hole) * moral.states[hole]


@inner
def _eliminate(moral: Moral, hole: int) -> None:
    """Take a hole out of the graph, and link its neighbours to one another."""
    moral.cost[hole] = np.inf
    for i in range(moral.degree[hole]):
        neighbour = moral.neighbours[hole, i]
        place = 0
        while moral.neighbours[neighbour, place] != hole:
            place += 1
        moral.degree[neighbour] -= 1
        moral.neighbours[neighbour, place] = moral.neighbours[neighbour, moral.degree[neighbour]]
        for j in range(moral.degree[hole]):
            _link(moral, neighbour, moral.neighbours[hole, j])
    for i in range(moral.degree[hole]):
        neighbour = moral.neighbours[hole, i]
        if moral.cost[neighbour] < np.inf:
            moral.cost[neighbour] = _cost(moral, neighbour)


@kernel
def _order_holes(graph: Graph, groups: Groups, is_kept: Bools, moral: Moral) -> None:
    for group in range(len(groups.row)):
        row = groups.rows[groups.row[group]]
        families = groups.families[groups.start[group] : groups.end[group]]
        n_holes = _moralise(graph, row, families, moral)
        n_steps = 0
        largest = 1.0
        for hole in range(n_holes):
            if is_kept[moral.node[hole]]:
                moral.cost[hole] = np.inf
                largest *= moral.states[hole]
            else:
                moral.cost[hole] = _cost(moral, hole)
                n_steps += 1
        message_cells = 0.0
        for step in range(n_steps):
            best: Any = np.intp(0)  # with a plain 0, numba compiles each step again for that constant
            for hole in range(n_holes):
                if moral.cost[hole] < moral.cost[best]:
                    best = hole
            cells = _message_cells(moral, best)
            message_cells += cells
            largest = max(largest, cells * moral.states[best])
            if moral.cost[best] == HOPELESS:
                break
            _eliminate(moral, best)
            place = step
            while families[place] != moral.node[best]:
                place += 1
            families[place] = families[step]
            families[step] = moral.node[best]
        groups.largest[group] = largest
        groups.message_cells[group] = message_cells
