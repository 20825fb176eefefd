"""The two searches that rest on information flow, each with its reading of the frame and its resampling."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.flow.information import check_serial, warn_of_unseen_pairs
from pgmpy_ext.flow.preparation import prepared, warn_of_random_walks
from pgmpy_ext.flow.regression import Collinear, flow_matrices
from pgmpy_ext.flow.series import Steps, read_steps
from pgmpy_ext.structure.base import Result
from pgmpy_ext.structure.graphs import acyclic
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.tables.layout import Bools

LEAST_FLOW = 0.01  # the paper's threshold on the normalised flow
SIGNIFICANCE = 0.05  # over all ordered pairs of series
REDRAWS = 50  # of a resample that lacks the few steps that tell two series apart


class TimeSeriesSearch:
    """Keeps the significant flows between series. Matrices follow the order of `names`."""

    def __init__(self, data: pd.DataFrame, names: list[Hashable], knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.steps, wandering = prepared(read_steps(data, names), detrend=True)
        warn_of_random_walks(self.steps, wandering, detrend=True)

    def run(self, rng: np.random.Generator, show_progress: bool) -> Result:
        """Search on all the steps."""
        return self._run(self.steps)

    def run_on_resample(self, rng: np.random.Generator) -> Bools:
        """The graph of steps drawn with replacement."""
        for _ in range(REDRAWS):
            try:
                return self._run(_resampled(self.steps, rng)).graph
            except Collinear:
                continue
        return self._run(_resampled(self.steps, rng)).graph

    def undirected(self, graph: Bools) -> Bools:
        """None: time directs every arc."""
        return np.zeros_like(graph)

    def _run(self, steps: Steps) -> Result:
        flows = flow_matrices(steps, pairwise=False)
        flow = flows.normalized
        n_pairs = max(flow.size - len(flow), 1)
        significant = (flows.p_value < SIGNIFICANCE / n_pairs) & self.knowledge.allowed
        graph = acyclic(significant * (np.abs(flow) + 1e-300), self.knowledge)
        return Result(graph, flow=flow, flow_graph=significant | self.knowledge.required)


class PublishedSearch:
    """The paper's algorithm: pairwise flows give a graph, whose arcs a greedy search then deletes and restores."""

    def __init__(
        self,
        data: pd.DataFrame,
        names: list[Hashable],
        knowledge: Knowledge,
        scoring_method: Any,
        state_names: Mapping[Any, Any] | None,
    ) -> None:
        from pgmpy_ext.structure.scores import Scoring  # imports numba, which the time series do without

        self.scoring = Scoring.of(scoring_method, default="bic")
        self.dataset = self.scoring.read(data, state_names).in_order()
        self.knowledge = knowledge.restricted_to(self.dataset)
        self.steps, _ = prepared(read_steps(data, names, keep_holes=True, code_text=True), detrend=False)
        check_serial(self.steps)
        warn_of_unseen_pairs(self.steps, flow_matrices(self.steps, pairwise=True))

    def run(self, rng: np.random.Generator, show_progress: bool) -> Result:
        """Search on all the rows."""
        return self._run(self.steps, self.dataset, rng, show_progress)

    def run_on_resample(self, rng: np.random.Generator) -> Bools:
        """The graph of resampled steps and rows."""
        return self._run(_resampled(self.steps, rng), self.scoring.resample(self.dataset, rng), rng, False).graph

    def undirected(self, graph: Bools) -> Bools:
        """None: time directs every arc."""
        return np.zeros_like(graph)

    def _run(self, steps: Steps, dataset: Dataset, rng: np.random.Generator, show_progress: bool) -> Result:
        from pgmpy_ext.structure.greedy import prune

        flow = flow_matrices(steps, pairwise=True).normalized
        start = acyclic(flow - LEAST_FLOW, self.knowledge)
        pruned = prune(start, dataset, self.scoring, self.knowledge, rng, show_progress)
        return Result(pruned.graph, pruned.trace, flow=flow, initial_graph=start)


def _resampled(steps: Steps, rng: np.random.Generator) -> Steps:
    return steps.take(rng.integers(len(steps), size=len(steps)))
