"""The picture of a graph."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import TextToPath
from pgmpy.base import PDAG

from pgmpy_ext.decision import DecisionNetwork
from pgmpy_ext.plotting.canvas import BLUE, GREY, INK, PLAIN, RED, axes, wrapped
from pgmpy_ext.plotting.layers import lay_out
from pgmpy_ext.tables.layout import Floats

FONT, LINE, LAYER_GAP = 9, 0.15, 0.45  # points; inches per line of text; inches between layers
FILLS = {"chance": "#DDEBF7", "decision": "#FCE8C0", "utility": "#CFEBDD"}
STYLES = {"correct": (INK, "-"), "reversed": (BLUE, "-"), "extra": (RED, "-"), "missing": (GREY, "--")}
MAX_NODES = 1000

Arc = tuple[Hashable, Hashable]


def plot_network(
    graph: Any, confidence: pd.DataFrame | None = None, reference: Any = None, ax: Axes | None = None
) -> Axes:
    """A graph in layers, with parents above their children.

    Parameters
    ----------
    graph : DAG, PDAG, DiscreteBayesianNetwork, networkx.DiGraph or DecisionNetwork
        Decisions are boxes and utilities hexagons; a dotted arc shows what a decision observes.
    confidence : DataFrame, optional
        `AGS.arc_confidence_`. An arc's width and label then give its strength.
    reference : graph, optional
        Arcs are marked as correct, reversed, extra or missing against it.
    """
    graph = graph.graph if isinstance(graph, DecisionNetwork) else graph
    if not isinstance(graph, nx.DiGraph) or not 0 < len(graph) <= MAX_NODES:
        raise ValueError(f"plot_network takes a directed graph of 1 to {MAX_NODES:,} nodes, such as AGS.causal_graph_.")
    nodes = list(dict.fromkeys([*graph, *(reference or ())]))
    number, verdicts = {node: k for k, node in enumerate(nodes)}, _verdicts(graph, reference)
    kinds = [graph.nodes[node].get("kind", "chance") if node in graph else "chance" for node in nodes]
    texts = [wrapped(node, 16) for node in nodes]
    size = np.array([_text_size(text) for text in texts]) + np.array(
        [[0.36 if k == "utility" else 0.2, 0.14] for k in kinds]
    )
    x, layer, routes = lay_out(size[:, 0].tolist(), [(number[a], number[b]) for a, b in verdicts])
    tallest = np.zeros(layer.max() + 1)
    np.maximum.at(tallest, layer[: len(nodes)], size[:, 1])
    points = np.column_stack([x, (tallest / 2 - np.cumsum(tallest + LAYER_GAP) + LAYER_GAP)[layer]])
    half = np.vstack([size, np.column_stack([0 * x, tallest[layer]])[len(nodes) :]]) / 2
    (left, bottom), (right, top) = (points - half).min(0) - 0.1, (points + half).max(0) + 0.1
    bottom -= 0.35 * (reference is not None)

    ax = axes(ax, max(right - left, 4.5 * (reference is not None)) + 0.1, top - bottom + 0.1)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    if engine := ax.figure.figure.get_layout_engine():
        engine.execute(ax.figure.figure)
    box = ax.get_window_extent()
    scale = min(box.width / (right - left), box.height / (top - bottom)) / ax.figure.dpi
    for text, kind, centre, extent in zip(texts, kinds, points, half):
        ax.add_patch(
            _shape(kind, centre, extent, facecolor=FILLS.get(kind, "white"), edgecolor=INK, lw=0.8 * scale, zorder=2)
        )
        ax.text(centre[0], centre[1], text, ha="center", va="center", fontsize=FONT * scale, **PLAIN)
    strengths = (
        {}
        if confidence is None
        else dict(zip(map(frozenset, zip(confidence["from"], confidence["to"])), confidence.strength))
    )
    for (arc, verdict), route in zip(verdicts.items(), routes):
        (colour, dashes), path = STYLES[verdict], _curve(points[route], half[route])
        two_way, strength = graph.has_edge(*arc) and graph.has_edge(*arc[::-1]), strengths.get(frozenset(arc), 0)
        ax.add_patch(
            FancyArrowPatch(
                path=path,
                arrowstyle="-|>" if not two_way else "-" if isinstance(graph, PDAG) else "<|-|>",
                mutation_scale=10 * scale,
                lw=(1 if confidence is None else 0.5 + 1.7 * strength) * scale,
                ls=":" if kinds[route[-1]] == "decision" else dashes,
                color=colour,
            )
        )
        if confidence is not None and round(strength, 2) < 1:
            middle, backing = np.asarray(path.vertices)[[0, 3]].mean(0), {"color": "white", "pad": 0.3, "alpha": 0.9}
            ax.text(
                middle[0],
                middle[1],
                f"{strength:.2f}",
                ha="center",
                va="center",
                fontsize=7 * scale,
                color=colour,
                bbox=backing,
            )
    if reference is not None:
        shown = [verdict for verdict in STYLES if verdict in verdicts.values()]
        handles = [Line2D([], [], color=STYLES[verdict][0], ls=STYLES[verdict][1]) for verdict in shown]
        ax.legend(handles, shown, loc="lower center", ncols=4, frameon=False, fontsize=FONT * scale, borderaxespad=0)
    return ax


def _verdicts(graph: nx.DiGraph, reference: nx.DiGraph | None) -> dict[Arc, str]:
    """Each arc to draw, once per pair, with how it compares."""
    truth, verdicts = graph if reference is None else reference, {}
    for a, b in graph.edges:
        if (b, a) not in verdicts and a != b:
            agrees = truth.has_edge(a, b) or (truth.has_edge(b, a) and graph.has_edge(b, a))
            verdicts[a, b] = "correct" if agrees else "reversed" if truth.has_edge(b, a) else "extra"
    for a, b in truth.edges:
        if (a, b) not in verdicts and (b, a) not in verdicts and a != b:
            verdicts[a, b] = "missing"
    return verdicts


def _text_size(text: str) -> tuple[float, float]:
    font, lines = FontProperties(size=FONT), text.split("\n")
    return max(TextToPath().get_text_width_height_descent(line, font, False)[0] for line in lines) / 72, LINE * len(
        lines
    )


def _shape(kind: str, centre: Floats, half: Floats, **style: Any) -> FancyBboxPatch | Polygon:
    if kind == "utility":
        w, h = half
        return Polygon(
            centre + np.array([(-w, 0), (0.12 - w, h), (w - 0.12, h), (w, 0), (w - 0.12, -h), (0.12 - w, -h)]), **style
        )
    corner = "square,pad=0" if kind == "decision" else "round,pad=0,rounding_size=0.12"
    return FancyBboxPatch(tuple(centre - half), 2 * half[0], 2 * half[1], corner, **style)


def _curve(points: Floats, half: Floats) -> Path:
    """From the edge of one node to that of another, straight through each layer on the way."""
    down, vertices = np.array([0, np.sign(points[1, 1] - points[0, 1])]), []
    for k in range(len(points) - 1):
        # An arc meets a node on the side that it comes from, which keeps arrowheads apart.
        lean = np.array([np.tanh((points[k + 1, 0] - points[k, 0]) / 2), 0])
        start = points[k] + down * half[k, 1] + lean * 0.7 * half[k, 0]
        end = points[k + 1] - down * half[k + 1, 1] - lean * 0.7 * half[k + 1, 0]
        bend, straight = down * abs(end[1] - start[1]) / 2, (end - start) / 3
        vertices += [start, start + (bend if k else straight), end - (bend if k < len(points) - 2 else straight), end]
    codes = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * (len(points) - 1)
    return Path(np.array(vertices), [Path.MOVETO, *codes[1:]])
