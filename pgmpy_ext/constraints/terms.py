"""What a `P` stands for in a network: entries of a table, or a probability that takes inference."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from pgmpy_ext.constraints.language import Term
from pgmpy_ext.messages import listing, near_match
from pgmpy_ext.tables.layout import Layout


class Entries(NamedTuple):
    """An entry of a table, or under `everywhere=True` one for each state of some parents.

    Attributes
    ----------
    first : the position in the flat vector, with those parents in their first states.
    strides : for each of those parents, how far one of its states moves that position.
    """

    first: int
    strides: dict[int, int]


class Distribution(NamedTuple):
    """A node's distribution after observations and interventions, each a sorted tuple of (node, state's code)."""

    node: int
    given: tuple[tuple[int, int], ...]
    do: tuple[tuple[int, int], ...]


class Inferred(NamedTuple):
    """The probability of one state in a distribution that is no column of a table."""

    distribution: Distribution
    state: int


class Locator:
    """Looks up the names in terms. Raises ValueError, with the near match, for one that the model lacks."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._starts = layout.node_starts.tolist()
        self._strides = [
            {parent: stride for parent, stride in zip(members[1:], strides[1:]) if stride}
            for members, strides in zip(layout.members.tolist(), layout.strides.tolist())
        ]

    def locate(self, term: Term) -> Entries | Inferred:
        """What the term's probability is, whatever its factor."""
        node = self.layout.find(term.variable)
        state = self.layout.variables[node].code(term.state)
        given = self._codes(term.given)
        do = self._codes(term.do)
        fixed = given | do
        strides = self._strides[node]
        others = fixed.keys() - strides.keys()
        left_out = {parent: stride for parent, stride in strides.items() if parent not in fixed}
        if term.everywhere and others:
            self._refuse_other(node, min(others))
        # Once its parents are known, only its descendants tell more about a node.
        if term.everywhere or not (left_out or self._has_descendant(node, others - do.keys(), do)):
            offset = sum(stride * fixed.get(parent, 0) for parent, stride in strides.items())
            return Entries(self._starts[node] + offset + state, left_out)
        return Inferred(Distribution(node, tuple(sorted(given.items())), tuple(sorted(do.items()))), state)

    def _codes(self, states: dict) -> dict[int, int]:
        nodes = map(self.layout.find, states)
        return {node: self.layout.variables[node].code(state) for node, state in zip(nodes, states.values())}

    @cached_property
    def _graph(self) -> nx.DiGraph:
        return nx.DiGraph({node: list(strides) for node, strides in enumerate(self._strides)}).reverse()

    def _has_descendant(self, node: int, among: set[int], cut: Collection[int]) -> bool:
        return bool(among and among & nx.descendants(nx.restricted_view(self._graph, cut, []), node))

    def _refuse_other(self, node: int, other: int) -> None:
        *parents, variable = self.layout.family_names(node)
        name = self.layout.nodes[other]
        raise ValueError(
            f"{name!r} is not among the parents of {variable!r}, which are {listing(parents)}."
            f"{near_match(name, parents)} A statement that holds everywhere can fix only parents."
        )


def describe(place: Entries | Inferred, layout: Layout) -> str:
    """What kind of probability this is, in words."""

    def names(nodes: Iterable[int]) -> str:
        return ", ".join(sorted(repr(layout.nodes[node]) for node in nodes))

    if isinstance(place, Entries):
        table = f"the table of {layout.nodes[layout.entry_node[place.first]]!r}"
        return f"{table}, for every state of {names(place.strides)}" if place.strides else table
    node, given, do = place.distribution
    cases = (
        f"the rate of {names([node])} given {names(dict(given))}" if given else f"the overall rate of {names([node])}"
    )
    return f"{cases} after setting {names(dict(do))}" if do else cases
