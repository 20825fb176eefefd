"""Questions and statements about probabilities, as plain objects that print as they were written."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, NoReturn


class Term(NamedTuple):
    """A multiple of one probability. The fields after `factor` are the arguments of `P`."""

    factor: float
    variable: Hashable
    state: Any
    given: dict[Hashable, Any]
    do: dict[Hashable, Any]
    everywhere: bool

    def scaled(self, factor: float) -> Term:
        return Term(factor * self.factor, self.variable, self.state, self.given, self.do, self.everywhere)


class Row(NamedTuple):
    """The statement that a sum of terms is at most, or exactly, a bound."""

    terms: tuple[Term, ...]
    bound: float
    equality: bool = False


@dataclass(frozen=True, repr=False)
class Constraint:
    """A statement about probabilities. Make one by comparing `P` expressions, or with `increasing` and its kin."""

    text: str
    rows: tuple[Row, ...]

    def __repr__(self) -> str:
        return self.text

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"The constraint {self} is not true or false, so it cannot be chained or joined with 'and'. "
            "Write P(...).between(low, high) for a range, and list other constraints one by one."
        )

    @property
    def is_range(self) -> bool:
        """Whether its two rows bound one quantity from either side."""
        return len(self.rows) == 2

    def names(self) -> set[Hashable]:
        """Every variable that the statement mentions."""
        terms = [term for row in self.rows for term in row.terms]
        return {name for term in terms for name in (term.variable, *term.given, *term.do)}


class Quantity:
    """What can be asked for, and compared to make a constraint: an `Expression` or a `Ratio`."""

    __array_ufunc__ = None  # makes numpy's numbers hand the operation over

    def __init__(self, text: str, is_sum: bool) -> None:
        self.text = text
        self.is_sum = is_sum

    def __repr__(self) -> str:
        return self.text

    def __le__(self, other: Quantity | float) -> Constraint:
        return Constraint(f"{self} <= {other}", (_at_most(self, other),))

    def __ge__(self, other: Quantity | float) -> Constraint:
        return Constraint(f"{self} >= {other}", (_at_most(other, self),))

    def __eq__(self, other: Quantity | float) -> Constraint:  # type: ignore[override]
        return Constraint(f"{self} == {other}", (_at_most(self, other)._replace(equality=True),))

    def __lt__(self, other: object) -> NoReturn:
        raise TypeError(f"Strict bounds have no best estimate. Write {self} <= {other}, with a margin if you need one.")

    def __gt__(self, other: object) -> NoReturn:
        raise TypeError(f"Strict bounds have no best estimate. Write {self} >= {other}, with a margin if you need one.")

    def __ne__(self, other: object) -> NoReturn:
        raise TypeError(f"{self} != {other} does not say which is larger. Write <= or >=, with a margin.")

    def between(self, low: Expression | float, high: Expression | float) -> Constraint:
        """The constraint that this lies from `low` to `high`."""
        text = f"{self._receiver()}.between({low}, {high})"
        return Constraint(text, (_at_most(low, self), _at_most(self, high)))

    def close_to(self, other: Expression | float, tolerance: float) -> Constraint:
        """The constraint that this differs from `other` by at most `tolerance`."""
        if _number(tolerance) < 0:
            raise ValueError(f"The tolerance for {self} is {tolerance}. Give a number of zero or more.")
        rows = self.between(other - tolerance, other + tolerance).rows
        return Constraint(f"{self._receiver()}.close_to({other}, {tolerance})", rows)

    def _operand(self) -> str:
        """The text as it stands in a product or after a minus sign."""
        return f"({self})" if self.is_sum else self.text

    def _receiver(self) -> str:
        """The text as it stands before a method's name or after a division sign."""
        return f"({self})"


class Expression(Quantity):
    """A constant plus multiples of probabilities."""

    def __init__(self, terms: tuple[Term, ...], constant: float, text: str, is_sum: bool = False) -> None:
        super().__init__(text, is_sum)
        self.terms = terms
        self.constant = constant

    def __add__(self, other: Expression | float) -> Expression:
        other = _expression(other)
        return Expression(self.terms + other.terms, self.constant + other.constant, f"{self} + {other}", is_sum=True)

    def __radd__(self, other: float) -> Expression:
        return self if other == 0 else _expression(other) + self

    def __neg__(self) -> Expression:
        return self._scaled(-1, f"-{self._operand()}")

    def __sub__(self, other: Expression | float) -> Expression:
        other = _expression(other)
        total = self + -other
        return Expression(total.terms, total.constant, f"{self} - {other._operand()}", is_sum=True)

    def __rsub__(self, other: float) -> Expression:
        return _expression(other) - self

    def __mul__(self, other: float) -> Expression:
        if isinstance(other, Quantity):
            raise TypeError(
                f"{self._operand()} * {other._operand()} multiplies probabilities, which cannot be stated or asked. "
                "Take each factor by itself, or multiply by a number, as in 2 * P(...)."
            )
        return self._scaled(_number(other), f"{self._operand()} * {other}")

    def __rmul__(self, other: float) -> Expression:
        return self._scaled(_number(other), f"{other} * {self._operand()}")

    def __truediv__(self, other: Expression | float) -> Any:
        if isinstance(other, Quantity):
            return Ratio(self, _expression(other), f"{self._operand()} / {other._receiver()}")
        return self._scaled(1 / _number(other), f"{self._operand()} / {other}")

    def __rtruediv__(self, other: float) -> Ratio:
        return Ratio(_expression(other), self, f"{other} / {self._receiver()}")

    def _scaled(self, factor: float, text: str) -> Expression:
        return Expression(tuple(term.scaled(factor) for term in self.terms), factor * self.constant, text)

    def _receiver(self) -> str:
        is_bare = not self.is_sum and self.text.startswith("P(") and self.text.endswith(")")
        return self.text if is_bare else f"({self})"


class Ratio(Quantity):
    """One expression divided by another, such as a relative risk. It combines and compares with numbers only."""

    def __init__(self, numerator: Expression, denominator: Expression, text: str, is_sum: bool = False) -> None:
        super().__init__(text, is_sum)
        self.numerator = numerator
        self.denominator = denominator

    def __add__(self, other: float) -> Ratio:
        return self._mapped(1, _number(other), f"{self} + {other}", is_sum=True)

    def __radd__(self, other: float) -> Ratio:
        return self._mapped(1, _number(other), f"{other} + {self}", is_sum=True)

    def __neg__(self) -> Ratio:
        return self._mapped(-1, 0, f"-{self._operand()}")

    def __sub__(self, other: float) -> Ratio:
        return self._mapped(1, -_number(other), f"{self} - {other}", is_sum=True)

    def __rsub__(self, other: float) -> Ratio:
        return self._mapped(-1, _number(other), f"{other} - {self._operand()}", is_sum=True)

    def __mul__(self, other: float) -> Ratio:
        return self._mapped(_number(other), 0, f"{self._operand()} * {other}")

    def __rmul__(self, other: float) -> Ratio:
        return self._mapped(_number(other), 0, f"{other} * {self._operand()}")

    def __truediv__(self, other: float) -> Ratio:
        return self._mapped(1 / _number(other), 0, f"{self._operand()} / {other}")

    def _mapped(self, factor: float, shift: float, text: str, is_sum: bool = False) -> Ratio:
        """factor · a / b + shift = (factor · a + shift · b) / b"""
        return Ratio(self.numerator * factor + self.denominator * shift, self.denominator, text, is_sum)

    def _excess_over(self, bound: Quantity | float) -> Expression:
        """a − bound · b, which has the sign of a / b − bound."""
        if _lowest(self.denominator) < 0:
            raise ValueError(
                f"{self} cannot be bounded, since {self.denominator} may be negative. "
                "Multiply it out, and state its sign in a constraint of its own."
            )
        return self.numerator - self.denominator * _number(bound)


def P(
    variable: Hashable,
    state: Any,
    given: Mapping[Any, Any] | None = None,
    do: Mapping[Any, Any] | None = None,
    everywhere: bool = False,
) -> Expression:
    """The network's probability that `variable` takes `state`, or one of a list of states.

    Parameters
    ----------
    given : dict, optional
        Observed states of any other variables. Without it, the probability is the overall rate.
    do : dict, optional
        States that are set by intervention, whatever would have caused them.
    everywhere : bool, default False
        For constraints: `given` names only parents, and the statement holds for every state of the parents that it
        leaves out, the same on both sides of a comparison.

    Examples
    --------
    >>> P("cancer", "yes", given={"smoker": "yes"}) / P("cancer", "yes", given={"smoker": "no"}) >= 2
    P('cancer', 'yes', given={'smoker': 'yes'}) / P('cancer', 'yes', given={'smoker': 'no'}) >= 2
    """
    observed = conditions(variable, "given", given)
    forced = conditions(variable, "do", do)
    text = call_text("P", variable, state, given=observed or None, do=forced or None, everywhere=everywhere or None)
    states = state if isinstance(state, list) else [state]
    if not all(isinstance(label, Hashable) for label in (variable, *states)):
        raise TypeError(f"{text} names no variable and state. Write P(variable, state), or give a list of states.")
    if not states or len(set(states)) < len(states):
        raise ValueError(f"The states {states} for {variable!r} are empty or repeat. List each state once.")
    if both := [name for name in observed if name in forced]:
        raise ValueError(f"{text} has {both[0]!r} both in given and in do. Keep one of the two.")
    terms = tuple(Term(1.0, variable, one, observed, forced, bool(everywhere)) for one in states)
    return Expression(terms, 0.0, text)


def conditions(variable: Hashable, argument: str, states: Mapping[Any, Any] | None) -> dict[Hashable, Any]:
    """A checked copy of `given` or `do`."""
    if not isinstance(states, Mapping | None):
        raise TypeError(f"{argument}={states!r} for {variable!r} is not a dict. Write {argument}={{variable: state}}.")
    for name, state in (states or {}).items():
        if name == variable:
            raise ValueError(f"{argument}={states!r} fixes {variable!r} itself. Remove it from {argument}.")
        if not isinstance(state, Hashable):
            raise TypeError(f"{argument}={states!r} has several states for {name!r}. Give one state.")
    return dict(states or {})


def call_text(function: str, *values: Any, **options: Any) -> str:
    """A call as it was written, without the options that are None."""
    shown = [*map(repr, values), *(f"{key}={value!r}" for key, value in options.items() if value is not None)]
    return f"{function}({', '.join(shown)})"


def _number(value: Any) -> float:
    if isinstance(value, Quantity):
        raise TypeError(f"A ratio combines and compares with numbers only, not with {value}. Take each by itself.")
    if not isinstance(value, Real):
        raise TypeError(f"{value!r} cannot stand in a constraint. Use a number or P(variable, state).")
    if not math.isfinite(value):
        raise ValueError(f"{value!r} cannot stand in a constraint. Use a finite number.")
    return float(value)


def _expression(value: Quantity | float) -> Expression:
    return value if isinstance(value, Expression) else Expression((), _number(value), str(value))


def _lowest(expression: Expression) -> float:
    """A value that the expression never falls below. The states of one distribution share a probability of 1."""
    factors: dict[Hashable, dict[Any, float]] = {}  # by distribution, then by state
    for term in expression.terms:
        distribution = term.variable, frozenset(term.given.items()), frozenset(term.do.items()), term.everywhere
        by_state = factors.setdefault(distribution, {})
        by_state[term.state] = by_state.get(term.state, 0) + term.factor
    return expression.constant + sum(min(0, *by_state.values()) for by_state in factors.values())


def _at_most(small: Quantity | float, large: Quantity | float) -> Row:
    if isinstance(small, Ratio):
        difference = small._excess_over(large)
    elif isinstance(large, Ratio):
        difference = -large._excess_over(small)
    else:
        difference = _expression(small) - _expression(large)
    return Row(difference.terms, -difference.constant)
