"""pgmpy's ExpertKnowledge as arrays."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import check_number, listing, position
from pgmpy_ext.structure.reading import varying
from pgmpy_ext.tables.layout import MAX_ENTRIES, Bools, Floats, Ints, in_order

MOST_PARENTS = 20  # more would never fit a table
# The last is pgmpy's own index of the temporal order.
HONOURED = ("required_edges", "forbidden_edges", "search_space", "temporal_order", "temporal_ordering")


@dataclass
class Knowledge:
    """What a search may do. Matrices have parents as rows and children as columns."""

    allowed: Bools
    required: Bools
    tier: Floats  # NaN for a node without one. No path may run from a later tier to an earlier one.
    max_indegree: int | None

    @classmethod
    def none(cls, n_nodes: int, max_indegree: int | None = None) -> "Knowledge":
        """Every arc is allowed."""
        no_arcs = np.zeros((n_nodes, n_nodes), bool)
        return cls(~np.eye(n_nodes, dtype=bool), no_arcs, np.full(n_nodes, np.nan), max_indegree)

    @cached_property
    def earlier(self) -> Bools:
        """The pairs in which the first has an earlier tier than the second."""
        return self.tier[:, None] < self.tier

    @cached_property
    def barrier(self) -> Bools:
        """The pairs whose order is fixed, either way."""
        fixed = self.required | self.earlier
        return fixed | fixed.T

    def precedence(self) -> nx.DiGraph:
        """The required arcs, and a path from each tier to the next through a further node with a negative number.

        Arcs agree with the tiers if adding them to this graph closes no cycle.
        """
        graph = nx.empty_graph(len(self.tier), nx.DiGraph)
        graph.add_edges_from(np.argwhere(self.required).tolist())
        tiers = [np.flatnonzero(self.tier == k).tolist() for k in np.unique(self.tier[~np.isnan(self.tier)])]
        for boundary, (earlier, later) in enumerate(pairwise(tiers), 1):
            graph.add_edges_from((node, -boundary) for node in earlier)
            graph.add_edges_from((-boundary, node) for node in later)
        return graph

    def order_like(self, ranks: Ints) -> Ints:
        """The nodes by these ranks, as far as the required arcs and the tiers let them."""
        if not self.barrier.any():
            return np.argsort(ranks)
        order = nx.lexicographical_topological_sort(self.precedence(), lambda node: ranks[node] if node >= 0 else -1)
        return np.array([node for node in order if node >= 0])

    def restricted_to(self, dataset: Dataset) -> "Knowledge":
        """Allow constants and identifiers no arcs but required ones. Raises ValueError if those cannot be scored."""
        for child in np.flatnonzero(self.required.any(0)):
            family = np.append(np.flatnonzero(self.required[:, child]), child)
            if np.maximum(dataset.cardinality[family], 1).prod(dtype=float) > MAX_ENTRIES:
                raise ValueError(
                    f"With its required parents, the table of {dataset.names[child]!r} would pass the limit of "
                    f"{MAX_ENTRIES:,} entries. Require fewer parents, or merge states."
                )
        varies = varying(dataset)
        return replace(self, allowed=(self.allowed & np.outer(varies, varies)) | self.required)


def read_knowledge(expert: Any, names: list[Hashable], max_indegree: int | None) -> Knowledge:
    """Raises ValueError for unknown variables and for statements that conflict. `expert` is left unchanged."""
    check_number("max_indegree", max_indegree, 0, whole=True)
    knowledge = Knowledge.none(len(names), max_indegree)
    if expert is None:
        return knowledge
    _check_fields(expert)
    number = {name: k for k, name in enumerate(names)}

    def find(name: Hashable, field: str) -> int:
        return number[name] if name in number else position(name, names, f"the columns that {field} may name,")

    def matrix(field: str) -> Bools:
        arcs: Iterable[Any] = getattr(expert, field)
        result = np.zeros((len(names), len(names)), bool)
        for parent, child in in_order(arcs):
            result[find(parent, field), find(child, field)] = True
        return result

    for tier, members in enumerate(expert.temporal_order):
        knowledge.tier[[find(name, "temporal_order") for name in in_order(members)]] = tier
    knowledge.required = matrix("required_edges")
    forbidden = matrix("forbidden_edges")
    _check_required(knowledge, forbidden, names)
    if expert.search_space:
        knowledge.allowed &= matrix("search_space")
    knowledge.allowed &= ~(forbidden | knowledge.earlier.T | knowledge.required.T)
    knowledge.allowed |= knowledge.required
    return knowledge


def _check_fields(expert: Any) -> None:
    if not hasattr(expert, "required_edges"):
        raise TypeError(f"expert_knowledge is a {type(expert).__name__}. Give pgmpy's ExpertKnowledge.")
    for field, value in vars(expert).items():
        is_empty = value is None or (hasattr(value, "__len__") and not len(value))
        if field not in HONOURED and not field.startswith("_") and not is_empty:
            raise ValueError(
                f"expert_knowledge has {field}={value!r}, which AGS cannot honour. "
                f"Leave it out, or say the same with {listing(HONOURED[:-1])}."
            )


def _check_required(knowledge: Knowledge, forbidden: Bools, names: list[Hashable]) -> None:
    required = knowledge.required
    for reason, banned in (("forbidden_edges", forbidden), ("temporal_order", knowledge.earlier.T)):
        if (required & banned).any():
            parent, child = np.argwhere(required & banned)[0]
            raise ValueError(f"{names[parent]!r} -> {names[child]!r} is required, but {reason} rules it out. Drop one.")
    graph = knowledge.precedence()
    if not nx.is_directed_acyclic_graph(graph):
        cycle = nx.find_cycle(graph)
        arcs = [(names[parent], names[child]) for parent, child in cycle if min(parent, child) >= 0]
        fault = "form a cycle" if len(arcs) == len(cycle) else "lead from a later tier of temporal_order to an earlier"
        raise ValueError(f"The required edges {listing(arcs)} {fault}. Drop one of them.")
    most = MOST_PARENTS if knowledge.max_indegree is None else min(knowledge.max_indegree, MOST_PARENTS)
    indegree = required.sum(0)
    if indegree.max() > most:
        raise ValueError(
            f"{names[indegree.argmax()]!r} has {indegree.max()} required parents, and at most {most} are allowed. "
            f"Require fewer, or raise max_indegree as far as {MOST_PARENTS}."
        )
