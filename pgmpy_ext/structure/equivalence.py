"""Which arcs of a graph could point the other way in an equivalent graph that agrees with the expert."""

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.tables.layout import Bools, Ints


def reversible(graph: Bools, knowledge: Knowledge) -> Bools:
    """The arcs that neither the graph's independences nor the expert can direct (Meek, 1995)."""
    graph = np.ascontiguousarray(graph)
    linked = graph | graph.T
    parents, children = np.divmod(np.flatnonzero(graph), len(graph))
    fixed = np.zeros_like(graph)
    if knowledge.earlier.any():
        _apply_rules(parents, children, graph, linked, fixed)
        passable = linked & ~fixed.T  # the directions that a link may still take
        fixed |= graph & _fixed_by_tiers(passable, linked, knowledge.earlier)
    fixed |= graph & ~knowledge.allowed.T
    _apply_rules(parents, children, graph, linked, fixed)
    return graph & ~fixed


def _fixed_by_tiers(passable: Bools, linked: Bools, earlier: Bools) -> Bools:
    """The arcs into each node that keep it from being an ancestor of an earlier tier.

    Those are the first links of the chordless paths that could lead there: were one to point away from the node,
    the rest of its path would have to follow (Fang and He, 2020).
    """
    fixed = np.zeros_like(linked)
    for late in np.flatnonzero(earlier.any(0) & (passable & passable.T).any(0)):
        far = ~linked[late]
        far[late] = False
        leads_back = frontier = earlier[:, late] & far
        while frontier.any():
            frontier = passable[:, frontier].any(1) & far & ~leads_back
            leads_back = leads_back | frontier
        fixed[:, late] = earlier[:, late] | passable[:, leads_back].any(1)
    return fixed


@inner
def _is_compelled(graph: Bools, linked: Bools, fixed: Bools, a: int, b: int) -> bool:
    """Whether b → a, in place of a → b, would change the colliders or close a cycle."""
    for c in range(len(graph)):
        if graph[c, b] and c != a and not linked[a, c]:  # a → b ← c is a collider
            return True
        if fixed[c, a] and not linked[c, b]:  # rule 1: c → a - b
            return True
        if fixed[a, c] and fixed[c, b]:  # rule 2: a → c → b
            return True
        if not (linked[a, c] and fixed[c, b]):
            continue
        for d in range(len(graph)):
            if linked[a, d] and not fixed[a, d] and not fixed[d, a] and d != b and d != c:
                if fixed[d, b] and not linked[c, d] and not fixed[c, a]:  # rule 3: a - c → b and a - d → b
                    return True
                if fixed[d, c] and not linked[d, b]:  # rule 4: a - d → c → b
                    return True
    return False


@kernel
def _apply_rules(parents: Ints, children: Ints, graph: Bools, linked: Bools, fixed: Bools) -> None:
    """Add to `fixed` the arcs that follow from it, until no more do."""
    changed = True
    while changed:
        changed = False
        for arc in range(len(parents)):
            a = parents[arc]
            b = children[arc]
            if not fixed[a, b] and _is_compelled(graph, linked, fixed, a, b):
                fixed[a, b] = True
                changed = True
