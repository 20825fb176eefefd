"""What each finding adds to a case's log odds.

The findings are revealed one at a time, and each is credited with the change that it makes. Where findings are linked
the credit depends on their order, so it is averaged over one order and its reverse.
"""

import networkx as nx
import numpy as np
from scipy.special import logsumexp

from pgmpy_ext.data.dataset import HOLE
from pgmpy_ext.inference.rows import posteriors
from pgmpy_ext.tables.layout import Floats, Ints, Layout, in_order
from pgmpy_ext.tables.network import Network

LEAST = 1e-300  # stands for a probability of zero, so that the log odds stay finite


def contributions(network: Network, codes: Ints, target: int, explained: Ints) -> Floats:
    """(rows, nodes): what each node adds to the log odds of each row's `explained` class; at `target`, the baseline."""
    layout = network.layout
    baseline = _log_posteriors(network, np.full((len(codes), 1), HOLE, codes.dtype), target)
    is_explained = explained[:, None] == np.arange(layout.cardinality[target])

    def log_odds(logits: Floats) -> Floats:
        return (logits * is_explained).sum(1) - logsumexp(np.where(is_explained, -np.inf, logits), 1)

    result = np.zeros(codes.shape[::-1])
    result[:, target] = log_odds(np.broadcast_to(baseline, is_explained.shape))
    parts = [(nodes, _part(network, nodes, target)) for nodes in _independent_groups(layout, target)]
    for direction in (1, -1):
        logits = np.broadcast_to(baseline, is_explained.shape)
        reached = result[:, target]
        for nodes, part in parts[::direction]:
            # Groups are independent given the class, so what a finding does to the logits depends only on its own.
            shown = np.full((len(nodes) + 1, codes.shape[1]), HOLE, codes.dtype)
            before = _log_posteriors(part, shown[:, :1], 0)
            for place, node in list(enumerate(nodes, 1))[::direction]:
                shown[place] = codes[node]
                after = _log_posteriors(part, shown, 0)
                logits = logits + np.where(codes[node, :, None] == HOLE, 0, after - before)
                before = after
                previous = reached
                reached = log_odds(logits)
                result[:, node] += (reached - previous) / 2
    return result


def _log_posteriors(network: Network, codes: Ints, target: int) -> Floats:
    return np.log(np.maximum(posteriors(network, codes, target), LEAST))


def _independent_groups(layout: Layout, target: int) -> list[list[int]]:
    """The other nodes in groups that are independent given the class, so that each needs only its own tables."""
    graph = nx.Graph()
    for family in layout.families:
        nx.add_path(graph, [node for node in family if node != target])
    by_name = [layout.number[name] for name in in_order(layout.nodes)]
    place = {node: k for k, node in enumerate(by_name)}
    groups = [sorted(group, key=place.__getitem__) for group in nx.connected_components(graph)]
    return sorted(groups, key=lambda group: place[group[0]])


def _part(network: Network, nodes: list[int], target: int) -> Network:
    """The network of the class, first, and one group. The class is uniform unless its parents are in the group."""
    layout = network.layout
    parents = {layout.nodes[node]: layout.family_names(node)[:-1] for node in [target, *nodes]}
    tables = [network.tables[layout.entries(node)] for node in [target, *nodes]]
    if not set(layout.families[target][:-1]) & set(nodes):
        parents[layout.nodes[target]] = []
        tables[0] = np.full(layout.cardinality[target], 1 / layout.cardinality[target])
    return Network(Layout([layout.variables[node] for node in [target, *nodes]], parents), np.concatenate(tables))
