"""The default method, for independent rows: its best graph, its drawn graphs, and its use of sources."""

from collections.abc import Hashable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.structure.base import Ensemble, Result
from pgmpy_ext.structure.best_graph import CLASSIC, DEFAULT, best_graph
from pgmpy_ext.structure.ensemble import draw_graphs
from pgmpy_ext.structure.equivalence import reversible
from pgmpy_ext.structure.holes import completed
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.parent_sets import Score, with_arc_gains
from pgmpy_ext.structure.scores import Scoring
from pgmpy_ext.structure.sources import Sources
from pgmpy_ext.structure.trust import Target
from pgmpy_ext.tables.layout import Bools, Floats


class OrderSearch:
    """Searches over orders of the variables."""

    def __init__(
        self, data: pd.DataFrame, knowledge: Knowledge, scoring_method: Any, state_names: Mapping[Any, Any] | None
    ) -> None:
        self.state_names = state_names
        self.scoring = Scoring.of(scoring_method)
        self.dataset = self.scoring.read(data, state_names)
        self.knowledge = knowledge.restricted_to(self.dataset)
        self.arc_gains: Floats | None = None  # from sources

    def consult(self, sources: Any, rng: np.random.Generator, show_progress: bool) -> dict[Hashable, float]:
        """Let sources inform all that follows. Returns how far each is trusted."""
        related = Sources(sources, self.dataset, self.scoring, self.state_names)
        score = self._score_on(self._completed(self.dataset, rng, show_progress))
        target = Target(score, self.scoring.arc_cost(self.dataset), self.knowledge, rng)
        prior = related.prior(target, show_progress)
        self.arc_gains = prior.gains
        return prior.trust

    def run(self, rng: np.random.Generator, show_progress: bool) -> Result:
        """Search on all the rows."""
        return self._search(self._completed(self.dataset, rng, show_progress), rng, show_progress)

    def run_on_resample(self, rng: np.random.Generator) -> Bools:
        """The graph of some of the rows."""
        rows = self.scoring.resample(self._sorted_rows, rng)
        return self._search(self._completed(rows, rng, False), rng, False).graph

    def draw(self, n_graphs: int, rng: np.random.Generator, show_progress: bool) -> Ensemble:
        """Graphs from their posterior."""
        self.scoring.check_is_posterior()
        score_on = partial(self._score_on, arc_cost=self.scoring.drawn_arc_cost(self.dataset))
        return draw_graphs(self.dataset, score_on, self.knowledge, n_graphs, rng, show_progress)

    def undirected(self, graph: Bools) -> Bools:
        """The arcs that some equivalent graph has the other way round."""
        return reversible(graph, self.knowledge)

    @cached_property
    def _sorted_rows(self) -> Dataset:
        return self.dataset.in_order()

    def _score_on(self, dataset: Dataset, arc_cost: float | None = None) -> Score:
        score = self.scoring.on(dataset, arc_cost)
        return score if self.arc_gains is None else with_arc_gains(score, self.arc_gains)

    def _search(self, dataset: Dataset, rng: np.random.Generator, show_progress: bool) -> Result:
        effort = DEFAULT if self.scoring.is_default else CLASSIC
        return best_graph(self._score_on(dataset), self.knowledge, effort, rng, show_progress).result

    def _completed(self, dataset: Dataset, rng: np.random.Generator, show_progress: bool) -> Dataset:
        def find(rows: Dataset) -> Bools:
            return self._search(rows, rng, False).graph

        return completed(dataset, find, self.scoring.takes_weights(dataset), rng, show_progress)
