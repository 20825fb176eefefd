"""Operations on graphs held as boolean matrices, with parents as rows."""

import networkx as nx
import numpy as np

from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.tables.layout import Bools, Floats


def acyclic(strength: Floats, knowledge: Knowledge) -> Bools:
    """The required arcs, then the allowed arcs of positive strength, strongest first, unless one closes a cycle.

    So an arc is lost only if it is the weakest of some cycle, or if its child has enough parents.
    """
    graph, most = (
        nx.DiGraph(knowledge.required),
        len(strength) if knowledge.max_indegree is None else knowledge.max_indegree,
    )
    arcs = (strength > 0) & knowledge.allowed & ~knowledge.required
    result = knowledge.required.copy()
    for parent, child in np.argwhere(arcs)[np.argsort(-strength[arcs], kind="stable")].tolist():
        if graph.in_degree(child) < most and not nx.has_path(graph, child, parent):
            graph.add_edge(parent, child)
            result[parent, child] = True
    return result


def compelled(graph: Bools, knowledge: Knowledge) -> Bools:
    """The arcs whose direction all equivalent graphs share that agree with the knowledge (Meek, 1995)."""
    near = graph | graph.T
    apart = ~near & ~np.eye(len(graph), dtype=bool)
    fixed, loose = graph & ~knowledge.allowed.T, np.argwhere(graph).tolist()

    def follows(a: int, b: int) -> bool:
        if (graph[:, b] & apart[a]).any() or (fixed[:, a] & apart[b]).any() or (fixed[a] & fixed[:, b]).any():
            return True
        beside, into = np.flatnonzero(near[a] & ~fixed[a] & ~fixed[:, a]), near[a] & fixed[:, b]
        third = apart[np.ix_(beside, beside)] & into[beside] & into[beside, None]
        return bool(third.any() or (fixed[beside] & into)[apart[b, beside]].any())

    changed = True
    while changed:
        loose, changed = [[a, b] for a, b in loose if not fixed[a, b]], False
        for a, b in loose:
            if follows(a, b):
                fixed[a, b] = changed = True
    return fixed
