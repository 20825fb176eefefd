"""One probability, planned once: its value under many draws of the tables, and its gradient."""

from collections.abc import Mapping

import numpy as np

from pgmpy_ext.inference.plan import Plan, ordered_groups
from pgmpy_ext.inference.rows import complete_entries
from pgmpy_ext.inference.structure import as_rows, graph_of
from pgmpy_ext.tables.layout import Floats, Layout

TINY = 1e-30  # stands for a zero in a gradient, which is a count divided by its entry


class Query:
    """P(target = state | given, do), where nodes and states are numbers.

    Attributes
    ----------
    nodes : those whose tables the probability depends on, in ascending order.
    """

    def __init__(
        self,
        layout: Layout,
        target: int,
        state: int,
        given: Mapping[int, int] | None = None,
        do: Mapping[int, int] | None = None,
    ) -> None:
        given = dict(given or {})
        do = dict(do or {})
        self.state = state
        self._consistent = all(given.get(node, code) == code for node, code in do.items())
        # An intervention cuts a node from its parents. It is then observed, so its own table is never read.
        graph = graph_of(layout.families, layout.cardinality)
        graph.family_size[list(do)] = 1
        known = given | do
        codes = np.full((len(layout.nodes), 1), -1)
        codes[list(known), 0] = list(known.values())
        rows = as_rows(graph, codes)
        # The answer, if the target is itself given or set, or has one state.
        self._settled = float(rows[0, target] == state) if rows[0, target] >= 0 else None
        keep = [target] if self._settled is None else []
        groups = ordered_groups(graph, rows, keep)
        self._plan = Plan(graph, groups.select(groups.has_kept), np.array(keep, np.intp))
        # The rest of the condition does not change the answer, unless it cannot occur.
        self._rest = Plan(graph, groups.select(~groups.has_kept))
        entries = complete_entries(graph, rows, np.array([node for node in given if node not in do], np.intp))
        self._observed_entries = entries[entries >= 0]
        own = self._plan.groups  # the target's one group, or none if the target is settled
        families = own.families[own.start[0] : own.end[0]] if keep else own.families[:0]
        self.nodes = np.sort(families).astype(np.intp)

    def probability(self, tables: Floats) -> Floats:
        """The value under tables (entries,), or one for each of (draws, entries). NaN if the condition cannot occur."""
        draws = np.atleast_2d(tables)
        joint, logs = self._plan.solve(draws)
        possible = (logs > -np.inf).all(1) & (self._rest.solve(draws)[1] > -np.inf).all(1)
        possible &= (draws[:, self._observed_entries] > 0).all(1) & self._consistent
        values = joint[:, 0, self.state] if self._settled is None else self._settled
        return np.where(possible, values, np.nan).reshape(tables.shape[:-1])

    def gradient(self, tables: Floats) -> tuple[Floats, Floats]:
        """The probability, and its derivative by each entry in the shape of `tables`.

        Entries move freely here, so only differences within a column have a meaning.
        """
        probability = self.probability(tables)
        if self._settled is not None:
            return probability, np.zeros(tables.shape)
        # θ·∂p/∂θ = Σₜ P(t | given)·(1[t = state] − p)·E[N | t, given], where N counts the row on the entry θ.
        draws = np.maximum(np.atleast_2d(tables), TINY)
        states = np.arange(self._plan.graph.cardinality[self._plan.keep[0]])
        kept_weights = (states == self.state) - probability.reshape(-1, 1)
        counts = np.zeros(draws.shape)
        self._plan.add_expected_counts(draws, np.ones(1), counts, kept_weights)
        return probability, (counts / draws).reshape(tables.shape)
