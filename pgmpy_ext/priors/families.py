"""The shapes of some tables that lie end to end, in the form that compiled code takes."""

from typing import NamedTuple

import numpy as np

from pgmpy_ext.data.variables import Variable
from pgmpy_ext.tables.layout import Ints, Layout, starts_of

Axis = int | tuple[int, ...]  # a number of states without an order, or the rank of each state
FEWEST_ORDERED = 3  # the order of two states says nothing


class Shapes(NamedTuple):
    """Per node."""

    starts: Ints  # where its table starts, followed by the end of the last
    n_states: Ints
    n_parents: Ints
    # (nodes, most parents): the number of states of each parent, from the last to the first, and then padding
    parent_sizes: Ints


class Families(NamedTuple):
    """All that the guesses need to know of a network."""

    shapes: Shapes
    ordered: dict[int, tuple[Axis, ...]]  # for nodes with parents and an order in their family: the table's axes


def families_of(layout: Layout) -> Families:
    """The families of all nodes, as the layout has them."""
    axes = [_axis(variable) for variable in layout.variables]
    return Families(_shapes(layout, np.arange(len(axes))), _ordered(layout.families, axes))


def canonical_families(layout: Layout, nodes: Ints) -> Families:
    """The families of these nodes, with each variable's states in the order of `layout.canonical`."""
    families = [layout.families[node] for node in nodes]
    axes = {k: _canonical_axis(layout.variables[k]) for family in families for k in family}
    return Families(_shapes(layout, nodes), _ordered(families, axes))


def _shapes(layout: Layout, nodes: Ints) -> Shapes:
    n_states = layout.cardinality[nodes]
    return Shapes(
        starts=starts_of(layout.n_columns[nodes] * n_states),
        n_states=n_states,
        n_parents=layout.n_parents[nodes],
        parent_sizes=layout.cardinality[layout.members[nodes, 1:]].copy(order="C"),
    )


def _ordered(families: list[list[int]], axes: list[Axis] | dict[int, Axis]) -> dict[int, tuple[Axis, ...]]:
    ordered = {}
    for node, family in enumerate(families):
        family_axes = tuple([axes[k] for k in family])
        has_order = tuple in map(type, family_axes)  # see `Axis`
        if len(family) > 1 and has_order:
            ordered[node] = family_axes
    return ordered


def _axis(variable: Variable) -> Axis:
    if len(variable.states) < FEWEST_ORDERED or variable.ranks is None:
        return len(variable.states)
    return tuple(variable.ranks.tolist())


def _canonical_axis(variable: Variable) -> Axis:
    axis = _axis(variable)
    if isinstance(axis, int):
        return axis
    by_name = sorted(range(len(axis)), key=lambda code: str(variable.states[code]))
    return tuple(axis[code] for code in by_name)
