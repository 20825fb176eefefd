"""A layered layout for directed graphs (Sugiyama, Tagawa and Toda, 1981)."""

from collections.abc import Sequence
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression

from pgmpy_ext.tables.layout import Floats, Ints

GAP = 0.2  # between neighbours in a layer
LANE = 0.02  # the width of an arc that passes through a layer


def lay_out(widths: Sequence[float], arcs: Sequence[tuple[int, int]]) -> tuple[Floats, Ints, list[list[int]]]:
    """Each point's x and layer, and the points along each arc. Nodes come first; the other points are bends."""
    layer = _layers(len(widths), arcs)
    width = list(widths)
    routes = []
    for tail, head in arcs:
        step = 1 if layer[head] > layer[tail] else -1
        crossed = range(layer[tail] + step, layer[head], step)
        routes.append([tail, *range(len(layer), len(layer) + len(crossed)), head])
        layer += crossed
        width += [LANE] * len(crossed)
    graph = nx.empty_graph(len(layer))
    graph.add_edges_from(pair for route in routes for pair in pairwise(route))
    layers = np.array(layer)
    sizes = np.array(width)
    links = np.array([sorted(pair, key=layer.__getitem__) for pair in graph.edges], int).reshape(-1, 2)
    rows = [np.flatnonzero(layers == k) for k in range(layers.max() + 1)]
    rng = np.random.default_rng(0)
    attempts = []
    for _ in range(max(1, min(12, 3000 // len(layer)))):
        x = rng.random(len(layer))
        for sweep in range(16):
            for row in rows[:: -1 if sweep % 2 else 1]:
                _place(x, row, sizes, links if sweep % 2 else links[:, ::-1], reorder=True)
        attempts.append((_crossings(x, layers, links), x))
    x = min(attempts, key=lambda attempt: attempt[0])[1]
    for row in rows * 20:
        _place(x, row, sizes, np.vstack([links, links[:, ::-1]]), reorder=False)
    return x - (x - sizes / 2).min(), layers, routes


def _layers(n: int, arcs: Sequence[tuple[int, int]]) -> list[int]:
    graph = nx.empty_graph(n, nx.DiGraph)
    for tail, head in arcs:  # an arc that would close a cycle is laid out backwards
        graph.add_edge(*((head, tail) if nx.has_path(graph, head, tail) else (tail, head)))
    layer = [0] * n
    generations = list(nx.topological_generations(graph))
    for k, nodes in enumerate(generations):
        for node in nodes:
            layer[node] = k
    for nodes in generations[::-1]:  # moving a node down to its children shortens more arcs than it stretches
        for node in nodes:
            if graph.out_degree(node) > graph.in_degree(node):
                layer[node] = min(layer[child] for child in graph.successors(node)) - 1
    per_row = max(int(np.sqrt(n)), len(generations[0]) - nx.number_of_isolates(graph), 4)
    for k, node in enumerate(nx.isolates(graph)):
        layer[node] = len(generations) - (not arcs) + k // per_row
    return layer


def _place(x: Floats, row: Ints, sizes: Floats, links: Ints, reorder: bool) -> None:
    """Move a layer's points as near the mean of those that they link to as their widths allow."""
    if not len(row):
        return
    degree = np.bincount(links[:, 0], minlength=len(x))[row]
    wanted = (np.bincount(links[:, 0], x[links[:, 1]], len(x))[row] + 0.01 * x[row]) / (degree + 0.01)
    order = np.argsort(wanted if reorder else x[row], kind="stable")
    offsets = np.cumsum(sizes[row[order]] + GAP) - sizes[row[order]] / 2
    x[row[order]] = isotonic_regression(wanted[order] - offsets).x + offsets


def _crossings(x: Floats, layers: Ints, links: Ints) -> int:
    total = 0
    for k in range(layers.max()):
        top, bottom = x[links[layers[links[:, 0]] == k]].T
        total += int(((top[:, None] < top) & (bottom[:, None] > bottom)).sum())
    return total
