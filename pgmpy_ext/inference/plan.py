"""Exact inference on a block of rows, planned once and run under any tables."""

import math
from collections.abc import Sequence

import numpy as np

from pgmpy_ext.inference import elimination
from pgmpy_ext.inference.buckets import room_for
from pgmpy_ext.inference.elimination import LOG_ZERO, Moments
from pgmpy_ext.inference.groups import find_groups
from pgmpy_ext.inference.ordering import order_holes
from pgmpy_ext.inference.structure import Graph, Groups
from pgmpy_ext.tables.layout import Bools, Floats, Ints

MAX_CELLS = 50_000_000  # in any one step of exact inference
NOTHING = np.zeros(0, np.intp)
NO_MOMENTS = Moments(NOTHING, np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0))


class TooLarge(ValueError):
    """Exact inference on a row would pass a limit on the cells in one step."""

    def __init__(self, row: int, cells: float, limit: int) -> None:
        super().__init__(row, cells, limit)
        self.limit = limit
        self.row = row
        self.cells = cells

    def __str__(self) -> str:
        return f"Exact inference needs a table of {self.cells:,.0f} cells, and the limit is {self.limit:,}."


class Plan:
    """Groups of holes that have been ordered, and the variables that each of them keeps.

    Raises TooLarge before anything is allocated.
    """

    def __init__(self, graph: Graph, groups: Groups, keep: Ints = NOTHING, limit: int = MAX_CELLS) -> None:
        if groups.largest.max(initial=0) > limit:
            worst = groups.largest.argmax()
            raise TooLarge(int(groups.row[worst]), float(groups.largest[worst]), limit)
        self.graph = graph
        self.groups = groups
        self.keep = keep

    def solve(self, tables: Floats) -> tuple[Floats, Floats]:
        """Under tables (draws, entries): the distribution of the kept variables, and each group's log-likelihood.

        Their shapes are (draws, groups, joint states) and (draws, groups). An impossible group has zeros and −∞.
        """
        logs = np.empty((len(tables), len(self.groups.row)))
        cells = math.prod(self.graph.cardinality[self.keep].tolist()) if len(self.keep) else 0
        joint = np.empty((*logs.shape, cells))
        if logs.size:
            work = room_for(self.graph, self.groups, with_beliefs=False)
            elimination.collect(self.graph, self.groups, self.keep, _plain(tables), work, joint, logs)
        impossible = logs <= LOG_ZERO
        joint[impossible] = 0
        return joint, np.where(impossible, -np.inf, logs)

    def add_expected_counts(
        self,
        tables: Floats,
        weights: Floats,
        counts: Floats,
        kept_weights: Floats | None = None,
        moments: Moments = NO_MOMENTS,
    ) -> float:
        """Add the expected counts of the groups, each with its weight. Returns their log-likelihood.

        `tables` and `counts` are (draws, entries). Each joint state of the kept variables counts `kept_weights`
        (draws, joint states) times, which may be negative.
        """
        work = room_for(self.graph, self.groups, with_beliefs=True)
        kept_weights = np.zeros((len(tables), 0)) if kept_weights is None else kept_weights
        return elimination.add_expected_counts(
            self.graph, self.groups, weights, self.keep, kept_weights, _plain(tables), work, counts, moments
        )

    def add_drawn_counts(self, tables: Floats, weights: Floats, counts: Floats, rng: np.random.Generator) -> Ints:
        """Add the counts of random completions of the groups. Returns the rows, with those groups' holes filled."""
        work = room_for(self.graph, self.groups, with_beliefs=True)
        completed = self.groups.rows.copy()
        elimination.add_drawn_counts(
            self.graph, self.groups, weights, self.keep, _plain(tables), work, counts, NO_MOMENTS, completed, rng
        )
        return completed


def ordered_groups(graph: Graph, rows: Ints, keep: Sequence[int] = (), wanted: Bools | None = None) -> Groups:
    """The groups that hold `keep` or a `wanted` node's table, by default all, each in its order of elimination."""
    kept = np.array(keep, np.intp)
    groups = find_groups(graph, rows, kept, np.ones(len(graph.cardinality), bool) if wanted is None else wanted)
    order_holes(graph, groups, kept)
    return groups


def plan_joint(graph: Graph, rows: Ints, keep: Sequence[int], limit: int = MAX_CELLS) -> Plan:
    """For each row, the one group that the distribution of `keep` depends on. They must be holes in every row."""
    nothing_else = np.zeros(len(graph.cardinality), bool)
    return Plan(graph, ordered_groups(graph, rows, keep, nothing_else), np.array(keep, np.intp), limit)


def _plain(tables: Floats) -> Floats:
    """One type of array, so that each kernel is compiled once."""
    return np.require(tables, float, ["C", "W"])
