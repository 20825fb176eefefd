"""The E-step: counts that rows with holes are expected to have under given tables."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy.special import xlogy

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.missing.groups import find_groups
from pgmpy_ext.missing.plans import plan_groups
from pgmpy_ext.missing.propagation import propagate
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Ints, Layout, in_order

CLUSTER_LIMIT = 1024  # cells; inference is exact up to here, and its cost per hole is bounded by this
CELLS_AT_A_TIME = 1 << 22  # of the frame; identical groups are merged within such a block of rows
PLAN_BLOCK = 1 << 22  # integers
PLANS_KEPT = 1 << 26  # integers; beyond this, planning anew in every iteration keeps memory bounded
FLOOR = 1e-12  # a row that the tables rule out still gets a share, so that EM can recover


class Expectation:
    """The E-step for one sample. Holes are grouped and planned once, for all iterations."""

    def __init__(self, layout: Layout, sample: Dataset, limit: int = CLUSTER_LIMIT) -> None:
        self.layout = layout
        self.limit, self.complete = limit, count(layout, sample)
        # Nodes are renumbered by name, so that ties in the elimination order fall alike for any order of the model.
        order = np.array([layout.number[node] for node in in_order(layout.nodes)])
        self.members = np.argsort(order)[layout.members[order]]
        self.strides, self.cardinality = layout.strides[order], layout.cardinality[order]
        graph = nx.DiGraph((v, u) for v, family in enumerate(self.members.tolist()) for u in family if u != v)
        graph.add_nodes_from(range(len(order)))
        self.starts, self.leaves_first = layout.node_starts[order], np.array(list(nx.topological_sort(graph)))
        self.sample, self.order = sample, order
        rows = np.flatnonzero(sample.codes.min(0) < 0)
        self.blocks = np.array_split(rows, len(rows) * len(order) // CELLS_AT_A_TIME + 1)
        self.kept: list[tuple[Ints, Floats]] = []
        while self.blocks and sum(len(plan) for plan, _ in self.kept) < PLANS_KEPT:
            self.kept.extend(self._plans(self.blocks.pop()))

    def _plans(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        codes = self.sample.codes[np.ix_(self.order, rows)].astype(np.int32)
        weights = np.ones(len(rows)) if self.sample.weights is None else self.sample.weights[rows]
        room = int((codes < 0)[self.members].any(1).sum())
        starts, nodes, families, weights = find_groups(
            np.ascontiguousarray(codes.T), weights, self.members, self.strides, self.starts, self.leaves_first, room
        )
        plan = np.empty(PLAN_BLOCK, np.int32)
        while len(weights):
            done, used = plan_groups(
                starts, nodes, families, self.members, self.strides, self.cardinality, self.limit, plan
            )
            if done:
                yield plan[:used].copy(), weights[:done]
                starts, weights = starts[done:], weights[done:]
            else:
                plan = np.empty(2 * len(plan), np.int32)

    def _run(self, tables: Floats, observed: Floats) -> tuple[Floats, float]:
        tables, counts = np.maximum(tables, FLOOR), self.complete.copy()
        log_likelihood = float(xlogy(counts, tables).sum())
        for plans in (self.kept, *map(self._plans, self.blocks)):
            for plan, weights in plans:
                log_likelihood += propagate(plan, weights, tables, self.layout.entry_column, counts, observed)
        return counts, log_likelihood

    def __call__(self, tables: Floats) -> tuple[Floats, float]:
        """The expected counts, and the log-likelihood of what was observed."""
        return self._run(tables, np.zeros((2, 0)))

    def assess(self, tables: Floats) -> tuple[Floats, float]:
        """Per entry, the share of its column's expected count that amounts to complete rows; and the log-likelihood.

        The share is the observed information over the complete-data information (Louis, 1982): with s the score of
        one row, the sum of E[s]² over that of E[s²].
        """
        layout, observed = self.layout, np.zeros((2, self.layout.size))
        counts, log_likelihood = self._run(tables, observed)
        purity = layout.spread(tables**2)
        whole, seen = (layout.spread(n * (1 - 2 * tables)) + purity * layout.spread(n) for n in (counts, self.complete))
        seen += layout.spread(observed[0]) + purity * observed[1][layout.entry_column]
        return np.divide(seen, whole, out=np.ones(layout.size), where=whole > 1e-9).clip(0, 1), log_likelihood
