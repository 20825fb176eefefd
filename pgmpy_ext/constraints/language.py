"""Statements about probabilities, as plain objects that print as they were written."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, NoReturn


class Term(NamedTuple):
    """A multiple of one probability."""

    factor: float
    variable: Hashable
    state: Any
    given: dict[Hashable, Any]


class Row(NamedTuple):
    """The statement that a sum of terms is at most, or exactly, a bound."""

    terms: tuple[Term, ...]
    bound: float
    equality: bool = False


@dataclass(frozen=True, repr=False)
class Constraint:
    """A statement about probabilities. Make one by comparing `P` expressions, or with `increasing` and its kin.

    With `along`, the rows state the sign of a difference between neighbouring states of each of those parents.
    """

    text: str
    rows: tuple[Row, ...]
    along: tuple[tuple[Hashable, Sequence[Any] | None], ...] = ()

    def __repr__(self) -> str:
        return self.text

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"The constraint {self} is not true or false, so it cannot be chained or joined with 'and'. "
            "Write P(...).between(low, high) for a range, and list other constraints one by one."
        )


class Expression:
    """A constant plus multiples of probabilities."""

    __array_ufunc__ = None  # makes numpy's numbers hand the operation over

    def __init__(self, terms: tuple[Term, ...], constant: float, text: str, is_sum: bool = False) -> None:
        self.terms, self.constant, self.text, self.is_sum = terms, constant, text, is_sum

    def __repr__(self) -> str:
        return self.text

    def _operand(self) -> str:
        return f"({self})" if self.is_sum else self.text

    def _scaled(self, factor: float, text: str) -> Expression:
        terms = tuple(Term(factor * term.factor, *term[1:]) for term in self.terms)
        return Expression(terms, factor * self.constant, text)

    def __add__(self, other: Expression | float) -> Expression:
        other = _expression(other)
        return Expression(self.terms + other.terms, self.constant + other.constant, f"{self} + {other}", True)

    def __radd__(self, other: float) -> Expression:
        return self if other == 0 else _expression(other) + self

    def __neg__(self) -> Expression:
        return self._scaled(-1, f"-{self._operand()}")

    def __sub__(self, other: Expression | float) -> Expression:
        other = _expression(other)
        total = self + -other
        return Expression(total.terms, total.constant, f"{self} - {other._operand()}", True)

    def __rsub__(self, other: float) -> Expression:
        return _expression(other) - self

    def __mul__(self, other: float) -> Expression:
        if isinstance(other, Expression):
            raise TypeError(
                f"{self._operand()} * {other._operand()} multiplies probabilities, but constraints are linear. "
                "Bound each factor by itself, or multiply by a number, as in 2 * P(...)."
            )
        return self._scaled(_number(other), f"{self._operand()} * {other}")

    def __rmul__(self, other: float) -> Expression:
        return self._scaled(_number(other), f"{other} * {self._operand()}")

    def __truediv__(self, other: float) -> Expression:
        if isinstance(other, Expression):
            raise TypeError(
                f"{self._operand()} / {other._operand()} divides probabilities, but constraints are linear. "
                f"For a ratio of at least 2, write {self} >= 2 * {other._operand()}."
            )
        return self._scaled(1 / _number(other), f"{self._operand()} / {other}")

    def __le__(self, other: Expression | float) -> Constraint:
        return Constraint(f"{self} <= {other}", (_at_most(self, other),))

    def __ge__(self, other: Expression | float) -> Constraint:
        return Constraint(f"{self} >= {other}", (_at_most(other, self),))

    def __eq__(self, other: Expression | float) -> Constraint:  # type: ignore[override]
        return Constraint(f"{self} == {other}", (_at_most(self, other)._replace(equality=True),))

    def __lt__(self, other: object) -> NoReturn:
        raise TypeError(f"Strict bounds have no best estimate. Write {self} <= {other}, with a margin if you need one.")

    def __gt__(self, other: object) -> NoReturn:
        raise TypeError(f"Strict bounds have no best estimate. Write {self} >= {other}, with a margin if you need one.")

    def __ne__(self, other: object) -> NoReturn:
        raise TypeError(f"{self} != {other} does not say which is larger. Write <= or >=, with a margin.")

    def between(self, low: Expression | float, high: Expression | float) -> Constraint:
        """The constraint that this lies from `low` to `high`."""
        return Constraint(f"{self._operand()}.between({low}, {high})", (_at_most(low, self), _at_most(self, high)))

    def close_to(self, other: Expression | float, tolerance: float) -> Constraint:
        """The constraint that this differs from `other` by at most `tolerance`."""
        if _number(tolerance) < 0:
            raise ValueError(f"The tolerance for {self} is {tolerance}. Give a number of zero or more.")
        rows = (self - other).between(-tolerance, tolerance).rows
        return Constraint(f"{self._operand()}.close_to({other}, {tolerance})", rows)


def P(variable: Hashable, state: Any, given: Mapping[Any, Any] | None = None) -> Expression:
    """The probability that `variable` takes `state`, or one of a list of states, given states of its parents.

    A parent that is left out of `given` means "for every state of that parent", the same on both sides of a
    comparison. It does not mean the average over that parent.

    Examples
    --------
    >>> P("cancer", "yes", given={"smoker": "yes"}) >= 2 * P("cancer", "yes", given={"smoker": "no"})
    P('cancer', 'yes', given={'smoker': 'yes'}) >= 2 * P('cancer', 'yes', given={'smoker': 'no'})
    """
    if not isinstance(given, Mapping | None):
        raise TypeError(f"given={given!r} for {variable!r} is not a dict. Write given={{parent: state}}.")
    states = state if isinstance(state, list) else [state]
    if not states or len(set(states)) < len(states):
        raise ValueError(f"The states {states} for {variable!r} are empty or repeat. List each state once.")
    terms = tuple(Term(1.0, variable, one, dict(given or {})) for one in states)
    return Expression(terms, 0.0, _call("P", variable, state, given=given or None))


def increasing(
    variable: Hashable,
    state: Any,
    along: Hashable,
    order: Sequence[Any] | None = None,
    given: Mapping[Any, Any] | None = None,
) -> Constraint:
    """The probability of `state` never falls as the parent `along` goes through `order`, whatever the other parents.

    `order` may be left out if the parent's states are numbers or an ordered categorical. `given` limits the
    statement to some states of the other parents.
    """
    text = _call("increasing", variable, state, along=along, order=order, given=given)
    return Constraint(text, (P(variable, state, given) >= 0).rows, ((_parent(text, along), order),))


def decreasing(
    variable: Hashable,
    state: Any,
    along: Hashable,
    order: Sequence[Any] | None = None,
    given: Mapping[Any, Any] | None = None,
) -> Constraint:
    """The opposite of `increasing`."""
    text = _call("decreasing", variable, state, along=along, order=order, given=given)
    return Constraint(text, (P(variable, state, given) <= 0).rows, ((_parent(text, along), order),))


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
    text = _call("synergy", variable, state, along=along, order=order, given=given, negative=negative or None)
    if isinstance(along, str) or len(along) != 2 or along[0] == along[1]:
        raise ValueError(f"{text} needs two different parents. Write along=[first, second].")
    if not isinstance(order, Mapping | None) or any(parent not in along for parent in order or ()):
        raise ValueError(f"In {text}, order must be a dict from the parents in along to their states, low to high.")
    probability = P(variable, state, given)
    rows = (probability <= 0 if negative else probability >= 0).rows
    return Constraint(text, rows, tuple((parent, (order or {}).get(parent)) for parent in along))


def _parent(text: str, along: Any) -> Hashable:
    if not isinstance(along, Hashable):
        raise TypeError(f"{text} takes one parent as along. Write a constraint for each.")
    return along


def _call(name: str, *values: Any, **options: Any) -> str:
    shown = [*map(repr, values), *(f"{key}={value!r}" for key, value in options.items() if value is not None)]
    return f"{name}({', '.join(shown)})"


def _number(value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{value!r} cannot stand in a constraint. Use a number or P(variable, state).")
    if not math.isfinite(value):
        raise ValueError(f"{value!r} cannot stand in a constraint. Use a finite number.")
    return float(value)


def _expression(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Expression((), _number(value), str(value))


def _at_most(small: Expression | float, large: Expression | float) -> Row:
    difference = _expression(small) - large
    return Row(difference.terms, -difference.constant)
