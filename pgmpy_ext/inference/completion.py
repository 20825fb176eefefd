"""Rows with their holes filled by draws from a network."""

import numpy as np

from pgmpy_ext.inference.expectation import EXACT_CELLS, FLOOR
from pgmpy_ext.inference.gibbs import Chains, draw_forward
from pgmpy_ext.inference.plan import Plan, ordered_groups
from pgmpy_ext.inference.structure import as_rows, graph_of
from pgmpy_ext.tables.layout import Ints
from pgmpy_ext.tables.network import Network

BURN_IN = 50  # sweeps of a Gibbs sampler, for a group that is too large for an exact draw


def draw_holes(network: Network, codes: Ints, rng: np.random.Generator) -> Ints:
    """A copy of codes (nodes, rows) in which each row's holes are drawn together, given what the row shows."""
    graph = graph_of(network.layout.families, network.layout.cardinality)
    tables = np.maximum(network.tables, FLOOR)
    groups = ordered_groups(graph, as_rows(graph, codes))
    small = groups.largest <= EXACT_CELLS
    unused_counts = np.zeros(len(tables))
    rows = groups.rows
    if small.any():
        rows = Plan(graph, groups.select(small)).add_drawn_counts(tables, np.ones(small.sum()), unused_counts, rng)
    if not small.all():
        large = groups.select(~small)
        chains = Chains(graph, large)
        chains.add_counts(tables, np.ones(len(large.row)), unused_counts, BURN_IN, rng)
        for row, start, end, states in zip(large.row, large.start, large.end, chains.states):
            nodes = large.families[start:end]
            rows[row, nodes] = states[nodes]
    draw_forward(graph, tables, rows, rng)  # the holes that are left have nothing observed below them
    return np.array(rows.T, codes.dtype, order="C")
