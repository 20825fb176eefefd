"""The order in which decisions are taken."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import pairwise

import networkx as nx

from pgmpy_ext.messages import listing

Parents = Mapping[Hashable, Sequence[Hashable]]


def decision_sequence(parents: Parents, observes: Parents, evidence: Collection[Hashable]) -> list[Hashable]:
    """The decisions in order. Raises ValueError if the arcs give no one order, or evidence follows an open one."""
    graph = nx.DiGraph({**parents, **observes}).reverse(copy=False)
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [node for _, node in nx.find_cycle(graph)]
        raise ValueError(
            f"{listing(cycle)} form a cycle: a decision cannot observe what follows from it. Remove it from observes."
        )
    # A node's depth is the most decisions on a path into it. The decisions have one order if no two are equally deep.
    depth: dict[Hashable, int] = {}
    for node in nx.topological_sort(graph):
        depth[node] = max((depth[parent] + (parent in observes) for parent in graph.predecessors(node)), default=0)
    order = sorted(observes, key=depth.__getitem__)
    for first, second in pairwise(order):
        if depth[first] == depth[second]:
            raise ValueError(
                f"Nothing says whether {first!r} or {second!r} is decided first. "
                "Add the earlier one to what the later one observes."
            )
    for variable in evidence:
        if causes := [decision for decision in order[: depth[variable]] if decision not in evidence]:
            raise ValueError(
                f"The evidence on {variable!r} comes after the open decision {causes[0]!r}. "
                f"Give the option that was taken for {causes[0]!r} as evidence too."
            )
    return order
