"""The default search, over orders of the variables."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.progress import progress
from pgmpy_ext.structure.base import Result
from pgmpy_ext.structure.graphs import compelled
from pgmpy_ext.structure.holes import search_with_holes
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.orders import improve_order
from pgmpy_ext.structure.parent_sets import GRID, ParentSets, Score
from pgmpy_ext.structure.scores import Scoring
from pgmpy_ext.tables.layout import Bools

CANDIDATES = (8, 4, 4, 4)  # that a node may add in each round
KICKS = (0.2, 0.4, 0.8, 1.2)  # per variable, in each round


class OrderSearch:
    """The default method, for independent rows."""

    def __init__(
        self, data: pd.DataFrame, knowledge: Knowledge, scoring_method: Any, state_names: Mapping[Any, Any] | None
    ) -> None:
        self.scoring = Scoring.of(scoring_method)
        self.dataset = self.scoring.read(data, state_names)
        self.knowledge = knowledge.restricted_to(self.dataset)

    def run(self, rng: np.random.Generator, show_progress: bool) -> Result:
        """Search on all the rows."""
        return self._run(self.dataset, rng, show_progress)

    def run_on_resample(self, rng: np.random.Generator) -> Bools:
        """The graph of resampled rows."""
        return self._run(self.scoring.resample(self.dataset.in_order(), rng), rng, False).graph

    def undirected(self, graph: Bools) -> Bools:
        """The arcs that some equivalent graph has the other way round."""
        return graph & ~compelled(graph, self.knowledge)

    def _run(self, dataset: Dataset, rng: np.random.Generator, show_progress: bool) -> Result:
        def find(completed: Dataset) -> Result:
            return search(self.scoring.on(completed), self.knowledge, self.scoring.effort, rng, show_progress)

        return search_with_holes(dataset, find, self.scoring.takes_copies, rng, show_progress)


def search(score: Score, knowledge: Knowledge, effort: int, rng: np.random.Generator, show_progress: bool) -> Result:
    """Widen the candidates, search over orders, and repeat. Returns the graph, and its score after each round.

    `effort` multiplies the candidates and the kicks.
    """
    n, graph = len(knowledge.allowed), knowledge.required
    sets, trace = ParentSets(score, knowledge), []
    order = np.array(list(nx.topological_sort(nx.DiGraph(graph)))) if graph.any() else np.arange(n)
    for step, kicks in progress(enumerate(KICKS), len(KICKS), "AGS", show_progress):
        sets.widen(graph, effort * CANDIDATES[step])
        table, starts = sets.table()
        chosen = table[
            improve_order(
                table, starts, *sets.links(), order, int(effort * kicks * max(n, 15)), int(rng.integers(1, 2**31 - 1))
            )
        ]
        graph = sets.bit & chosen[:, 0] != 0
        trace.append(float((chosen[:, 1] / GRID + sets.base).sum()))
    return Result(graph, trace)
