"""The searches over family scores: the default one over orders, and the published greedy one."""

import networkx as nx
import numpy as np

from pgmpy_ext.progress import progress
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.orders import improve_order
from pgmpy_ext.structure.parent_sets import GRID, ParentSets, Score, padded
from pgmpy_ext.tables.layout import Bools

CANDIDATES = (8, 4, 4, 4)  # that a node may add in each round
KICKS = (0.2, 0.4, 0.8, 1.2)  # per variable, in each round


def search(score: Score, knowledge: Knowledge, effort: int, show_progress: bool) -> tuple[Bools, list[float]]:
    """Widen the candidates, search over orders, and repeat. Returns the graph, and its score after each round.

    `effort` multiplies the candidates and the kicks.
    """
    n, graph = len(knowledge.allowed), knowledge.required
    sets, trace = ParentSets(score, knowledge), []
    order = np.array(list(nx.topological_sort(nx.DiGraph(graph)))) if graph.any() else np.arange(n)
    for step, kicks in progress(enumerate(KICKS), len(KICKS), "AGS", show_progress):
        sets.widen(graph, effort * CANDIDATES[step])
        table, starts = sets.table()
        chosen = table[improve_order(table, starts, *sets.links(), order, int(effort * kicks * max(n, 15)), step + 1)]
        graph = sets.bit & chosen[:, 0] != 0
        trace.append(float((chosen[:, 1] / GRID + sets.base).sum()))
    return graph, trace


def greedy_search(score: Score, start: Bools, knowledge: Knowledge) -> tuple[Bools, list[float]]:
    """The published search: from `start`, delete or restore whichever of its arcs gains most, until none does."""
    graph, gain = start.copy(), np.zeros(start.shape)
    stale, trace = np.arange(len(graph)), [float(score(np.arange(len(graph)), padded(graph)).sum())]
    while True:
        for child in stale:
            movable = np.flatnonzero(start[:, child] & ~knowledge.required[:, child])
            options = np.repeat(graph[:, child, None], len(movable) + 1, axis=1)  # the last is the present set
            options[movable, np.arange(len(movable))] ^= True
            scores = score(np.full(len(movable) + 1, child), padded(options))
            gain[movable, child] = scores[:-1] - scores[-1]
        parent, child = np.unravel_index(np.round(gain * GRID).argmax(), gain.shape)
        if gain[parent, child] * GRID < 1:
            return graph, trace
        graph[parent, child], stale = not graph[parent, child], np.array([child])
        trace.append(trace[-1] + float(gain[parent, child]))
