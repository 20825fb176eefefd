"""pgmpy's ExpertKnowledge as two matrices."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import check_number, listing, position
from pgmpy_ext.structure.reading import varying
from pgmpy_ext.tables.layout import MAX_ENTRIES, Bools, in_order

MOST_PARENTS = 20  # more would never fit a table


@dataclass
class Knowledge:
    """What a search may do. Matrices have parents as rows and children as columns."""

    allowed: Bools
    required: Bools
    max_indegree: int | None

    def restricted_to(self, rows: Dataset) -> "Knowledge":
        """Allow constants and identifiers no arcs but required ones. Raises ValueError if those cannot be scored."""
        varies = varying(rows)
        for child in np.flatnonzero(self.required.any(0)):
            family = np.append(np.flatnonzero(self.required[:, child]), child)
            if np.maximum(rows.cardinality[family], 1).prod(dtype=float) > MAX_ENTRIES:
                raise ValueError(
                    f"With its required parents, the table of {rows.names[child]!r} would pass the limit of "
                    f"{MAX_ENTRIES:,} entries. Require fewer parents, or merge states."
                )
        return replace(self, allowed=self.allowed & np.outer(varies, varies) | self.required)


def read_knowledge(expert: Any, names: list[Hashable], max_indegree: int | None) -> Knowledge:
    """Raises ValueError for unknown variables and for statements that conflict. `expert` is left unchanged."""
    check_number("max_indegree", max_indegree, 0, whole=True)
    n = len(names)
    if expert is None:
        return Knowledge(~np.eye(n, dtype=bool), np.zeros((n, n), bool), max_indegree)
    if not hasattr(expert, "required_edges"):
        raise TypeError(f"expert_knowledge is a {type(expert).__name__}. Give pgmpy's ExpertKnowledge.")
    number = {name: k for k, name in enumerate(names)}

    def find(name: Hashable, where: str) -> int:
        return number[name] if name in number else position(name, names, f"the columns that {where} may name,")

    def matrix(arcs: Iterable[Any], where: str) -> Bools:
        result = np.zeros((n, n), bool)
        for parent, child in in_order(arcs):
            result[find(parent, where), find(child, where)] = True
        return result

    required, tier = matrix(expert.required_edges, "required_edges"), np.full(n, np.nan)
    for k, members in enumerate(expert.temporal_order):
        tier[[find(name, "temporal_order") for name in in_order(members)]] = k
    banned = {
        "forbidden_edges": matrix(expert.forbidden_edges, "forbidden_edges"),
        "temporal_order": tier[:, None] > tier,
    }
    for reason, arcs in banned.items():
        for parent, child in np.argwhere(required & arcs):
            raise ValueError(f"{names[parent]!r} -> {names[child]!r} is required, but {reason} rules it out. Drop one.")
    graph = nx.DiGraph(np.argwhere(required).tolist())
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [(names[a], names[b]) for a, b in nx.find_cycle(graph)]
        raise ValueError(f"The required edges {listing(cycle)} form a cycle. Drop one of them.")
    most, indegree = min(MOST_PARENTS, MOST_PARENTS if max_indegree is None else max_indegree), required.sum(0)
    if indegree.max() > most:
        raise ValueError(
            f"{names[indegree.argmax()]!r} has {indegree.max()} required parents, and at most {most} are allowed. "
            f"Require fewer, or raise max_indegree as far as {MOST_PARENTS}."
        )
    allowed = matrix(expert.search_space, "search_space") if expert.search_space else np.ones((n, n), bool)
    allowed &= ~(banned["forbidden_edges"] | banned["temporal_order"] | required.T | np.eye(n, dtype=bool))
    return Knowledge(allowed | required, required, max_indegree)
