"""The joint distributions of sets of variables in a network, with nothing observed."""

from collections.abc import Iterator, Sequence

import numpy as np

from pgmpy_ext.inference.gibbs import draw_forward
from pgmpy_ext.inference.plan import TooLarge, plan_joint
from pgmpy_ext.inference.structure import as_rows, graph_of
from pgmpy_ext.tables.layout import Floats
from pgmpy_ext.tables.network import Network

DRAWN_ROWS = 20_000  # stand in for a distribution that is too large for exact inference
EXACT_CELLS = 1 << 22  # there may be a set for every node, so each must be quick


def marginals(network: Network, sets: Sequence[Sequence[int]]) -> Iterator[Floats]:
    """For each set of nodes, their joint distribution with an axis for each."""
    layout = network.layout
    graph = graph_of(layout.families, layout.cardinality)
    empty_row = as_rows(graph, np.full((len(layout.nodes), 1), -1))
    drawn = None
    for nodes in sets:
        shape = layout.cardinality[list(nodes)]
        try:
            plan = plan_joint(graph, empty_row, [node for node in nodes if layout.cardinality[node] > 1], EXACT_CELLS)
            yield plan.solve(network.tables[None])[0].reshape(shape) if shape.max() > 1 else np.ones(shape)
        except TooLarge:
            if drawn is None:
                drawn = np.repeat(empty_row, DRAWN_ROWS, axis=0)
                draw_forward(graph, network.tables, drawn, np.random.default_rng(0))
            cells = np.ravel_multi_index(tuple(drawn[:, list(nodes)].T), tuple(shape))
            yield np.bincount(cells, minlength=shape.prod()).reshape(shape) / DRAWN_ROWS
