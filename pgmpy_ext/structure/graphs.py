"""Graphs as matrices with parents as rows, built from arcs or from their strengths."""

import networkx as nx
import numpy as np

from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.tables.layout import Bools, Floats, Ints


def matrix_of(arcs: Ints, n_nodes: int) -> Bools:
    """The graph with these rows of parent and child."""
    graph = np.zeros((n_nodes, n_nodes), bool)
    graph[arcs[:, 0], arcs[:, 1]] = True
    return graph


def acyclic(strength: Floats, knowledge: Knowledge) -> Bools:
    """The required arcs, then the allowed arcs of positive strength, strongest first.

    An arc is lost only if it is the weakest of some cycle or of some path to an earlier tier, or if its child has
    enough parents.
    """
    most_parents = len(strength) if knowledge.max_indegree is None else knowledge.max_indegree
    precedence = knowledge.precedence()
    graph = knowledge.required.copy()
    for parent, child in _strongest_first(strength, knowledge):
        if graph[:, child].sum() < most_parents and not nx.has_path(precedence, child, parent):
            precedence.add_edge(parent, child)
            graph[parent, child] = True
    return graph


def forward_in_time(strength: Floats, knowledge: Knowledge) -> Bools:
    """As `acyclic`, but with any number of parents, and with the cycles that lead to no earlier tier."""
    graph = knowledge.required.copy()
    if not knowledge.earlier.any():
        return graph | ((strength > 0) & knowledge.allowed)
    paths = nx.DiGraph(graph)
    for parent, child in _strongest_first(strength, knowledge):
        upstream = [parent, *nx.ancestors(paths, parent)]
        downstream = [child, *nx.descendants(paths, child)]
        if not knowledge.earlier[np.ix_(downstream, upstream)].any():
            paths.add_edge(parent, child)
            graph[parent, child] = True
    return graph


def _strongest_first(strength: Floats, knowledge: Knowledge) -> list[list[int]]:
    arcs = (strength > 0) & knowledge.allowed & ~knowledge.required
    return list(np.argwhere(arcs)[np.argsort(-strength[arcs], kind="stable")].tolist())
