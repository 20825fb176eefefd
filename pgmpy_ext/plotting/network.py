"""The picture of a graph."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.bezier import BezierSegment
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

FONT = 9  # points
LINE = 0.15  # inches per line of text
LAYER_GAP = 0.45  # inches between layers
LABELLED_LAYER_GAP = 0.7  # leaves room for three labels, one above the other
LABEL_SIZE = np.array([0.27, 0.125])  # inches
LABEL_PLACES = np.array([0.5, 0.3, 0.7, 0.12, 0.4, 0.6, 0.2])  # along an arc, in order of preference
FILLS = {"chance": "#DDEBF7", "decision": "#FCE8C0", "utility": "#CFEBDD"}
STYLES = {"correct": (INK, "-"), "reversed": (BLUE, "-"), "extra": (RED, "-"), "missing": (GREY, "--")}
MAX_NODES = 1000

Arc = tuple[Hashable, Hashable]


class Label(NamedTuple):
    """A text that belongs on an arc."""

    path: Path
    text: str
    colour: str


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
    number = {node: k for k, node in enumerate(nodes)}
    verdicts = _verdicts(graph, reference)
    kinds = [graph.nodes[node].get("kind", "chance") if node in graph else "chance" for node in nodes]
    texts = [wrapped(node, 16) for node in nodes]
    gap = LAYER_GAP if confidence is None else LABELLED_LAYER_GAP
    centres, halves, routes = _arrange(texts, kinds, [(number[a], number[b]) for a, b in verdicts], gap)
    ax, scale = _canvas(ax, centres, halves, with_legend=reference is not None)
    for text, kind, centre, half in zip(texts, kinds, centres, halves):
        style = {"facecolor": FILLS.get(kind, "white"), "edgecolor": INK, "lw": 0.8 * scale, "zorder": 2}
        ax.add_patch(_shape(kind, centre, half, **style))
        ax.text(centre[0], centre[1], text, ha="center", va="center", fontsize=FONT * scale, **PLAIN)

    strengths = {}
    if confidence is not None:
        strengths = dict(zip(map(frozenset, zip(confidence["from"], confidence["to"])), confidence.strength))
    labels = []
    for (arc, verdict), route in zip(verdicts.items(), routes):
        colour, dashes = STYLES[verdict]
        path = _curve(centres[route], halves[route])
        two_way = graph.has_edge(*arc) and graph.has_edge(*arc[::-1])
        strength = strengths.get(frozenset(arc), 0)
        arrow = FancyArrowPatch(
            path=path,
            arrowstyle="-|>" if not two_way else "-" if isinstance(graph, PDAG) else "<|-|>",
            mutation_scale=10 * scale,
            lw=(1 if confidence is None else 0.5 + 1.7 * strength) * scale,
            ls=":" if kinds[route[-1]] == "decision" else dashes,
            color=colour,
        )
        ax.add_patch(arrow)
        if confidence is not None and round(strength, 2) < 1:
            labels.append(Label(path, f"{strength:.2f}", colour))
    _write_labels(ax, labels, scale)
    if reference is not None:
        shown = [verdict for verdict in STYLES if verdict in verdicts.values()]
        handles = [Line2D([], [], color=STYLES[verdict][0], ls=STYLES[verdict][1]) for verdict in shown]
        ax.legend(handles, shown, loc="lower center", ncols=4, frameon=False, fontsize=FONT * scale, borderaxespad=0)
    return ax


def _arrange(
    texts: list[str], kinds: list[str], arcs: list[tuple[int, int]], gap: float
) -> tuple[Floats, Floats, list[list[int]]]:
    """In inches, the centre and half the size of each node and then of each bend; and the points along each arc."""
    padding = np.array([[0.36 if kind == "utility" else 0.2, 0.14] for kind in kinds])
    sizes = np.array([_text_size(text) for text in texts]) + padding
    x, layer, routes = lay_out(sizes[:, 0].tolist(), arcs)
    tallest = np.zeros(layer.max() + 1)
    np.maximum.at(tallest, layer[: len(texts)], sizes[:, 1])
    y = tallest / 2 - np.cumsum(tallest + gap)
    bends = np.column_stack([np.zeros(len(x)), tallest[layer]])[len(texts) :]
    return np.column_stack([x, y[layer]]), np.vstack([sizes, bends]) / 2, routes


def _canvas(ax: Axes | None, centres: Floats, halves: Floats, with_legend: bool) -> tuple[Axes, float]:
    """Axes that show all these boxes, and how many inches on the page one of the layout's takes."""
    left, bottom = (centres - halves).min(0) - 0.1
    right, top = (centres + halves).max(0) + 0.1
    bottom -= 0.35 * with_legend
    ax = axes(ax, max(right - left, 4.5 * with_legend) + 0.1, top - bottom + 0.1)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    if engine := ax.figure.figure.get_layout_engine():
        engine.execute(ax.figure.figure)
    box = ax.get_window_extent()
    return ax, min(box.width / (right - left), box.height / (top - bottom)) / ax.figure.dpi


def _write_labels(ax: Axes, labels: list[Label], scale: float) -> None:
    """Write each label on its arc, as near the middle of a stretch between two layers as the earlier ones allow."""
    taken = np.full((1, 2), np.inf)
    for path, text, colour in labels:
        stretches = np.asarray(path.vertices).reshape(-1, 4, 2)
        spots = np.concatenate([BezierSegment(stretch)(LABEL_PLACES) for stretch in stretches])
        clearance = (np.abs(spots[:, None] - taken) / LABEL_SIZE).max(2).min(1)
        x, y = spots[np.minimum(clearance, 1).argmax()]
        taken = np.vstack([taken, [x, y]])
        backing = {"color": "white", "pad": 0.3, "alpha": 0.9}
        ax.text(x, y, text, ha="center", va="center", fontsize=7 * scale, color=colour, bbox=backing)


def _verdicts(graph: nx.DiGraph, reference: nx.DiGraph | None) -> dict[Arc, str]:
    """Each arc to draw, once per pair, with how it compares."""
    truth = graph if reference is None else reference
    verdicts = {}
    for a, b in graph.edges:
        if (b, a) not in verdicts and a != b:
            agrees = truth.has_edge(a, b) or (truth.has_edge(b, a) and graph.has_edge(b, a))
            verdicts[a, b] = "correct" if agrees else "reversed" if truth.has_edge(b, a) else "extra"
    for a, b in truth.edges:
        if (a, b) not in verdicts and (b, a) not in verdicts and a != b:
            verdicts[a, b] = "missing"
    return verdicts


def _text_size(text: str) -> tuple[float, float]:
    font = FontProperties(size=FONT)
    lines = text.split("\n")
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
    down = np.array([0, np.sign(points[1, 1] - points[0, 1])])
    vertices = []
    for k in range(len(points) - 1):
        # An arc meets a node on the side that it comes from, which keeps arrowheads apart.
        lean = np.array([np.tanh((points[k + 1, 0] - points[k, 0]) / 2), 0])
        start = points[k] + down * half[k, 1] + lean * 0.7 * half[k, 0]
        end = points[k + 1] - down * half[k + 1, 1] - lean * 0.7 * half[k + 1, 0]
        bend = down * abs(end[1] - start[1]) / 2
        straight = (end - start) / 3
        vertices += [start, start + (bend if k else straight), end - (bend if k < len(points) - 2 else straight), end]
    codes = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * (len(points) - 1)
    return Path(np.array(vertices), [Path.MOVETO, *codes[1:]])
