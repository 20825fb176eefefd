"""The graph with the highest score: candidate parents and the order of the nodes, improved in turn."""

from typing import NamedTuple

import numpy as np

from pgmpy_ext.progress import progress
from pgmpy_ext.structure.base import Result
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.orders import improve_order
from pgmpy_ext.structure.parent_sets import Breadth, ParentSets, Score
from pgmpy_ext.tables.layout import Ints


class Round(NamedTuple):
    """One round of the search."""

    candidates: int  # that a node may add
    restarts: float  # per node


class Effort(NamedTuple):
    """How hard to search."""

    rounds: tuple[Round, ...]
    breadth: Breadth


CLASSIC = Effort(
    (Round(8, 0.8), Round(6, 2.0), Round(4, 4.0)),
    Breadth(beam=6, slack=0.0, least_gain=-2.0, patience=0.0, exhaustive=6, all_pairs=0),
)
# The default score lets in larger families than BIC does, and a wider search finds truer graphs with it.
DEFAULT = Effort((Round(12, 0.6), Round(5, 1.4), Round(4, 2.4)), CLASSIC.breadth._replace(patience=4.0, all_pairs=20))
FEW_NODES = 15  # a smaller network gets the restarts of one of this size, which cost next to nothing


class Found(NamedTuple):
    """The result, and the state of the search that led to it."""

    result: Result
    sets: ParentSets
    order: Ints  # the nodes, first to last


def best_graph(
    score: Score, knowledge: Knowledge, effort: Effort, rng: np.random.Generator, show_progress: bool = False
) -> Found:
    """Widen the candidates, search over orders, and repeat."""
    n_nodes = len(knowledge.allowed)
    sets = ParentSets(score, knowledge, effort.breadth)
    result = Result(knowledge.required)
    start = knowledge.order_like(np.arange(n_nodes))
    for this_round in progress(effort.rounds, len(effort.rounds), "AGS", show_progress):
        if sets.widen(result.graph, this_round.candidates):
            choices = sets.choices()
            links = sets.links(choices)
        restarts = int(this_round.restarts * max(n_nodes, FEW_NODES))
        order = improve_order(choices, links, start, restarts, rng)
        start = order.node_at
        result.graph = sets.graph(choices.members[order.choice])
        result.trace.append(float((sets.base + choices.gains[order.choice]).sum()))
    return Found(result, sets, start)
