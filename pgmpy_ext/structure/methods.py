"""The three ways to a graph, each of which can also run on a resample."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from pgmpy_ext.flow.information import Collinear, flow_matrices
from pgmpy_ext.flow.series import Steps, centred
from pgmpy_ext.progress import progress
from pgmpy_ext.structure.graphs import acyclic, compelled
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.rows import Rows
from pgmpy_ext.tables.layout import Bools, Floats, Ints

LEAST_FLOW = 0.01  # the paper's threshold on the normalised flow
SIGNIFICANCE = 0.05  # over all ordered pairs of series


@dataclass
class Result:
    """A graph, with parents as rows, and what the method found on the way."""

    graph: Bools
    trace: list[float] = field(default_factory=list)
    flow: Floats | None = None
    flow_graph: Bools | None = None  # the published method's initial graph, or every significant arc


@dataclass
class Task:
    """The data and settings of one search. The default has rows, "time_series" has steps, "published" both."""

    knowledge: Knowledge
    scoring: Any = None
    rows: Rows | None = None
    steps: Steps | None = None

    def solve(self, show_progress: bool = False) -> Result:
        """Run the method."""
        flow = start = None
        if self.steps is not None:
            _, flow, p_value = flow_matrices(self.steps, pairwise=self.rows is not None)
            if self.rows is None:
                significant = (p_value < SIGNIFICANCE / max(flow.size - len(flow), 1)) & self.knowledge.allowed
                graph = acyclic(significant * (np.abs(flow) + 1e-300), self.knowledge)
                return Result(graph, [], flow, significant | self.knowledge.required)
            start = acyclic(flow - LEAST_FLOW, self.knowledge)
        from pgmpy_ext.structure.holes import search_with_holes
        from pgmpy_ext.structure.search import greedy_search, search

        def find(rows: Rows) -> tuple[Bools, list[float]]:
            score = self.scoring.on(rows)
            return (
                search(score, self.knowledge, self.scoring.effort, show_progress)
                if start is None
                else greedy_search(score, start, self.knowledge)
            )

        assert self.rows is not None
        return Result(*search_with_holes(self.rows, find, self.scoring.takes_copies, show_progress), flow, start)

    def undirected(self, graph: Bools) -> Bools:
        """The arcs that neither the data nor the expert can direct. Time directs all that come from flows."""
        return graph & ~compelled(graph, self.knowledge) if self.steps is None else np.zeros_like(graph)

    def _on_resample(self, rng: np.random.Generator, tries: int = 50) -> Bools:
        task = Task(self.knowledge, self.scoring)
        if self.rows is not None:
            task.rows = self.rows.take(_resample(rng, self.rows.codes.shape[1]))
        if self.steps is not None:
            task.steps = centred(self.steps.take(_resample(rng, len(self.steps.time))))
        try:
            return task.solve().graph
        except Collinear:  # the few steps that tell two series apart were not drawn
            if not tries:
                raise
            return self._on_resample(rng, tries - 1)

    def tally(self, seeds: Ints) -> Floats:
        """Over a resample per seed, how often each arc came up. One whose direction is open counts half each way."""
        total = np.zeros(self.knowledge.allowed.shape)
        for seed in seeds:
            graph = self._on_resample(np.random.default_rng(seed))
            open_ = self.undirected(graph)
            total += graph + (open_.T.astype(float) - open_) / 2
        return total

    def bootstrap(self, n_resamples: int, n_jobs: int | None, show_progress: bool) -> Floats:
        """The share of resamples in which each arc came up."""
        task = Task(self.knowledge, self.scoring, self.rows and self.rows.in_order(), self.steps)
        batches = np.array_split(np.arange(n_resamples), min(n_resamples, max(20, 4 * effective_n_jobs(n_jobs))))
        # The search releases the GIL, so threads suit it; a backend that the user has chosen still wins.
        tallies = Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(task.tally)(batch) for batch in batches
        )
        return (
            np.asarray(sum(progress(tallies, len(batches), "AGS bootstrap, in batches", show_progress))) / n_resamples
        )


def _resample(rng: np.random.Generator, n: int) -> Ints:
    return rng.integers(n, size=n)
