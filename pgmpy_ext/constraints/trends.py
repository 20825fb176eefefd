"""Statements on how a table changes along ordered parents: monotone influence and synergy."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pgmpy_ext.constraints.language import Constraint, P, Row, Term, call_text, conditions
from pgmpy_ext.messages import listing, position
from pgmpy_ext.tables.layout import Layout

Order = Sequence[Any] | Mapping[Any, Sequence[Any]] | None


@dataclass(frozen=True, repr=False)
class Trend(Constraint):
    """The sign of differences between neighbouring states of parents. Its rows depend on the model: see `rows_in`.

    Attributes
    ----------
    state : a state or a list of them; None for every upper tail of an ordered variable.
    differences : for each, the parents that it is taken along: one for a monotone influence, two for a synergy.
    orders : the states, from low to high, of the variables for which the user gave them.
    """

    variable: Hashable
    state: Any
    given: dict[Hashable, Any]
    differences: tuple[tuple[Hashable, ...], ...]
    orders: dict[Hashable, Sequence[Any]]
    rising: bool

    def names(self) -> set[Hashable]:
        return {self.variable, *self.given, *(parent for parents in self.differences for parent in parents)}

    def rows_in(self, layout: Layout) -> list[Row]:
        """The statement as rows that hold everywhere. Raises ValueError if it does not fit the model."""
        if self.state is None:
            scale = self.order_of(self.variable, layout)
            events = [scale[k:] for k in range(1, len(scale))]
        else:
            events = [self.state]
        probabilities = [P(self.variable, event, self.given, everywhere=True) for event in events]
        signed = [(-probability if self.rising else probability).terms for probability in probabilities]
        rows = []
        for parents in self.differences:
            sums = signed
            for parent in parents:
                sums = self._differences_along(parent, sums, layout)
            rows += [Row(terms, 0.0) for terms in sums]
        return rows

    def order_of(self, name: Hashable, layout: Layout) -> list[Any]:
        """A variable's states from low to high."""
        variable = layout.variables[layout.find(name)]
        if name in self.orders:
            order = self.orders[name]
            if isinstance(order, str | set) or len(set(order)) < max(len(order), 2):
                raise ValueError(f"the order of {name!r} is {order!r}. List two or more of its states, each once.")
            return list(order)
        if variable.ranks is None:
            remedy = "Name a state, or give" if name == self.variable else "Give"
            raise ValueError(
                f"the states {listing(variable.states)} of {name!r} have no known order. "
                f"{remedy} order={{{name!r}: [...]}}, from low to high."
            )
        return [variable.states[code] for code in np.argsort(variable.ranks)]

    def _differences_along(
        self, parent: Hashable, sums: list[tuple[Term, ...]], layout: Layout
    ) -> list[tuple[Term, ...]]:
        """Each sum at a state of the parent, less the same at the state below."""
        parents = layout.family_names(layout.find(self.variable))[:-1]
        position(parent, parents, f"the parents of {self.variable!r}, which are")

        def at(terms: tuple[Term, ...], state: Any, sign: int) -> tuple[Term, ...]:
            return tuple(term.scaled(sign)._replace(given={**term.given, parent: state}) for term in terms)

        steps = pairwise(self.order_of(parent, layout))
        return [at(terms, high, 1) + at(terms, low, -1) for low, high in steps for terms in sums]


def increasing(
    variable: Hashable,
    state: Any = None,
    along: Hashable | list[Any] = None,
    order: Order = None,
    given: Mapping[Any, Any] | None = None,
) -> Constraint:
    """The probability of `state` never falls as a parent rises, whatever the other parents are.

    Parameters
    ----------
    state : optional
        A state or a list of states. Without it the variable must be ordered, and the statement is about all of it:
        the probability of any state or a higher one never falls.
    along : a parent, or a list of parents
        The statement holds for each.
    order : list or dict, optional
        The states of `along` from low to high, or a dict of such lists for parents and for the variable. Numbers
        and ordered categoricals need none.
    given : dict, optional
        Limits the statement to these states of other parents.

    Examples
    --------
    >>> increasing("severity", along=["age", "dose"])
    increasing('severity', along=['age', 'dose'])
    """
    return _monotone("increasing", variable, state, along, order, given)


def decreasing(
    variable: Hashable,
    state: Any = None,
    along: Hashable | list[Any] = None,
    order: Order = None,
    given: Mapping[Any, Any] | None = None,
) -> Constraint:
    """The opposite of `increasing`."""
    return _monotone("decreasing", variable, state, along, order, given)


def synergy(
    variable: Hashable,
    state: Any,
    along: Sequence[Hashable],
    order: Mapping[Any, Sequence[Any]] | None = None,
    given: Mapping[Any, Any] | None = None,
    negative: bool = False,
) -> Constraint:
    """Raising the two parents in `along` together adds at least as much to the probability as raising each alone.

    That is P(high, high) + P(low, low) >= P(high, low) + P(low, high) for neighbouring states, or <= if `negative`.
    `order` maps each of the two parents to its states from low to high, as for `increasing`.
    """
    text = call_text("synergy", variable, state, along=along, order=order, given=given, negative=negative or None)
    if isinstance(along, str) or len(along) != 2 or along[0] == along[1]:
        raise ValueError(f"{text} needs two different parents. Write along=[first, second].")
    return _trend(text, variable, state, (tuple(along),), order, given, rising=not negative)


def _monotone(
    function: str, variable: Hashable, state: Any, along: Any, order: Order, given: Mapping[Any, Any] | None
) -> Trend:
    arguments = (variable,) if state is None else (variable, state)
    text = call_text(function, *arguments, along=along, order=order, given=given)
    parents = along if isinstance(along, list) else [along]
    if along is None or not parents or not all(isinstance(parent, Hashable) for parent in parents):
        raise TypeError(f"{text} names no parent. Write along=parent, or along=[first, second].")
    if len(parents) == 1 and not isinstance(order, Mapping | None):
        order = {parents[0]: order}
    differences = tuple((parent,) for parent in parents)
    return _trend(text, variable, state, differences, order, given, rising=function == "increasing")


def _trend(
    text: str,
    variable: Hashable,
    state: Any,
    differences: tuple[tuple[Hashable, ...], ...],
    order: Order,
    given: Mapping[Any, Any] | None,
    rising: bool,
) -> Trend:
    along = [parent for parents in differences for parent in parents]
    if not isinstance(order, Mapping | None) or any(name not in (variable, *along) for name in order or ()):
        raise ValueError(f"In {text}, order must be a dict from the parents in along to their states, low to high.")
    fixed = conditions(variable, "given", given)
    if both := [parent for parent in along if parent in fixed]:
        raise ValueError(f"In {text}, {both[0]!r} is both in along and in given. Remove it from given.")
    return Trend(text, (), variable, state, fixed, differences, dict(order or {}), rising)
