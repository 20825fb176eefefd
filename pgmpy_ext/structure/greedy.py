"""The published greedy search, which only deletes and restores the arcs of a given graph."""

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.structure.base import Result
from pgmpy_ext.structure.holes import completed
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.parent_sets import GRID, Score, padded
from pgmpy_ext.structure.scores import Scoring
from pgmpy_ext.tables.layout import Bools, Floats


def prune(
    start: Bools,
    dataset: Dataset,
    scoring: Scoring,
    knowledge: Knowledge,
    rng: np.random.Generator,
    show_progress: bool,
) -> Result:
    """From `start`, delete or restore whichever of its arcs gains most, until none does. Rows may have holes."""

    def climb(rows: Dataset) -> Result:
        return _climb(scoring.on(rows), start, start & ~knowledge.required)

    filled = completed(dataset, lambda rows: climb(rows).graph, scoring.takes_weights(dataset), rng, show_progress)
    return climb(filled)


def _climb(score: Score, start: Bools, movable: Bools) -> Result:
    graph = start.copy()
    nodes = np.arange(len(graph))
    trace = [float(score(nodes, padded(graph)).sum())]
    gain = np.column_stack([_gains(score, graph, movable, child) for child in nodes.tolist()])
    while True:
        parent, child = np.unravel_index(np.round(gain * GRID).argmax(), gain.shape)
        if gain[parent, child] * GRID < 1:
            return Result(graph, trace)
        graph[parent, child] = not graph[parent, child]
        trace.append(trace[-1] + float(gain[parent, child]))
        gain[:, child] = _gains(score, graph, movable, int(child))


def _gains(score: Score, graph: Bools, movable: Bools, child: int) -> Floats:
    """For each variable, what it gains to delete or restore its arc into the child."""
    parents = np.flatnonzero(movable[:, child])
    options = np.repeat(graph[:, child, None], len(parents) + 1, axis=1)  # the last stays the present set
    options[parents, np.arange(len(parents))] ^= True
    scores = score(np.full(len(parents) + 1, child), padded(options))
    gains = np.zeros(len(graph))
    gains[parents] = scores[:-1] - scores[-1]
    return gains
