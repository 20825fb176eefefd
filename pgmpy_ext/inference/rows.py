"""Exact answers for many rows with holes: a variable's distribution, and each row's probability."""

import numpy as np

from pgmpy_ext.inference.groups import merge_groups
from pgmpy_ext.inference.plan import Plan, ordered_groups, plan_joint
from pgmpy_ext.inference.structure import Graph, as_rows, graph_of
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout
from pgmpy_ext.tables.network import Network

CELLS_AT_A_TIME = 1 << 20  # rows times nodes


def blocks_of_rows(n_rows: int, n_nodes: int) -> list[slice]:
    """Runs of rows that are short enough to keep the memory bounded."""
    step = max(CELLS_AT_A_TIME // n_nodes, 256)
    return [slice(first, first + step) for first in range(0, n_rows, step)]


def posteriors(network: Network, codes: Ints, target: int) -> Floats:
    """(rows, states): the target's distribution given each row of codes (nodes, rows); NaN if the row is impossible.

    The target's own codes are ignored.
    """
    layout = network.layout
    graph = graph_of(layout.families, layout.cardinality)
    has_zeros = np.minimum.reduceat(network.tables, layout.node_starts[:-1]) == 0
    result = np.empty((codes.shape[1], layout.cardinality[target]))
    for block in blocks_of_rows(codes.shape[1], len(layout.nodes)):
        rows = as_rows(graph, codes[:, block])
        rows[:, target] = -1
        # The other groups do not change the answer, but one with a zero in its tables may rule the row out.
        groups = ordered_groups(graph, rows, [target], has_zeros)
        joint, logs = Plan(graph, groups.select(groups.has_kept), np.array([target])).solve(network.tables[None])
        logs = logs[0] + row_log_probabilities(Plan(graph, groups.select(~groups.has_kept)), network.tables, has_zeros)
        result[block] = np.where(logs[:, None] == -np.inf, np.nan, joint[0])
    return result


def log_probabilities(network: Network, codes: Ints) -> Floats:
    """The log probability of what each row of codes (nodes, rows) shows."""
    graph = graph_of(network.layout.families, network.layout.cardinality)
    result = np.empty(codes.shape[1])
    for block in blocks_of_rows(codes.shape[1], len(network.layout.nodes)):
        plan = Plan(graph, ordered_groups(graph, as_rows(graph, codes[:, block])))
        result[block] = row_log_probabilities(plan, network.tables)
    return result


def row_log_probabilities(plan: Plan, tables: Floats, nodes: Bools | None = None) -> Floats:
    """Per row, the sum of the terms of a plan's groups, and of the complete families of `nodes`, by default all."""
    rows = plan.groups.rows
    logs = np.bincount(plan.groups.row, plan.solve(tables[None])[1][0], len(rows)).astype(float)
    entries = complete_entries(plan.graph, rows, np.arange(rows.shape[1]) if nodes is None else np.flatnonzero(nodes))
    with np.errstate(divide="ignore"):
        log_tables = np.log(np.append(tables, 1))  # so the entry −1, of a family with a hole, adds nothing
    return logs + log_tables[entries].sum(0)


def complete_entries(graph: Graph, rows: Ints, nodes: Ints) -> Ints:
    """(nodes, rows): the entry of each node's table that each row falls on, or -1 if the family has a hole."""
    codes = np.ascontiguousarray(rows.T)
    entries = np.repeat(graph.first_entry[nodes, None].astype(np.int32), len(rows), axis=1)
    holed = np.zeros(entries.shape, bool)
    for k in range(graph.family_size[nodes].max(initial=0)):
        has_member = np.flatnonzero(graph.family_size[nodes] > k)
        states = codes[graph.members[nodes[has_member], k]]
        entries[has_member] += states * graph.strides[nodes[has_member], k, None].astype(np.int32)
        holed[has_member] |= states < 0
    return np.where(holed, -1, entries)


class DistinctCases:
    """The distribution of a target for many rows, under many draws of the tables. Equal cases are solved once.

    Attributes
    ----------
    case : which of the distinct cases each row is. Rows are the same case if they agree on all that matters.
    nodes : those whose tables some answer depends on.
    """

    def __init__(self, layout: Layout, codes: Ints, target: int) -> None:
        graph = graph_of(layout.families, layout.cardinality)
        rows = as_rows(graph, codes)
        rows[:, target] = -1
        plan = plan_joint(graph, rows, [target])
        self.nodes = np.unique(plan.groups.families).astype(np.intp)
        groups, self.case = merge_groups(graph, plan.groups)
        self.n_cases = len(groups.row)
        self._plan = Plan(graph, groups, plan.keep)

    def posteriors(self, tables: Floats, cases: slice = slice(None)) -> Floats:
        """(draws, cases, states) under tables (draws, entries)."""
        plan = self._plan
        return Plan(plan.graph, plan.groups.select(np.arange(self.n_cases)[cases]), plan.keep).solve(tables)[0]
