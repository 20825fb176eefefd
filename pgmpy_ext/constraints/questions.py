"""An expression or a ratio of probabilities, as a function of one network's tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pgmpy_ext.constraints.language import Constraint, Expression, Quantity, Ratio
from pgmpy_ext.constraints.terms import Entries, Inferred, Locator
from pgmpy_ext.tables.layout import Floats, Ints, Layout

if TYPE_CHECKING:
    from pgmpy_ext.inference.queries import Query


class Question:
    """A quantity tied to a layout, and planned once.

    Tables have the shape (entries,) or (draws, entries). A value is NaN where a condition cannot occur, and a
    ratio is infinite or NaN where its denominator is zero.

    Raises TypeError for anything but an expression or a ratio, and ValueError for names that the model lacks and
    for `everywhere=True`.

    Attributes
    ----------
    nodes : the ascending numbers of the nodes whose tables the value depends on.
    """

    def __init__(self, expression: Quantity, layout: Layout) -> None:
        if not isinstance(expression, Expression | Ratio):
            remedy = "Leave out the comparison" if isinstance(expression, Constraint) else "Write it with P"
            raise TypeError(f"{expression!r} is not a question. {remedy}, as in P('smoker', 'yes').")
        parts = [expression.numerator, expression.denominator] if isinstance(expression, Ratio) else [expression]
        if any(term.everywhere for part in parts for term in part.terms):
            raise ValueError(
                f"{expression} stands for many probabilities, so it has no one answer. "
                "Remove everywhere=True, and name in given the states that you ask about."
            )
        locator = Locator(layout)
        try:
            self._sums = [_Sum(part, locator) for part in parts]
        except ValueError as error:
            raise ValueError(f"In {expression}: {error}") from None
        self.nodes: Ints = np.array(sorted({node for part in self._sums for node in part.nodes}), np.intp)

    def value(self, tables: Floats) -> Any:
        """A number, or one for each draw."""
        values = [part.value(tables) for part in self._sums]
        with np.errstate(divide="ignore", invalid="ignore"):
            return values[0] / values[1] if len(values) == 2 else values[0]

    def gradient(self, tables: Floats) -> tuple[Any, Floats]:
        """The value for one set of tables, and its derivative by each entry."""
        numerator, numerator_gradient = self._sums[0].gradient(tables)
        if len(self._sums) == 1:
            return numerator, numerator_gradient
        denominator, denominator_gradient = self._sums[1].gradient(tables)
        # (a / b)′ = (a′ − (a / b) · b′) / b
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.divide(numerator, denominator)
            return ratio, (numerator_gradient - ratio * denominator_gradient) / denominator


def query_for(layout: Layout, probability: Inferred) -> Query:
    """The engine's plan for one probability."""
    from pgmpy_ext.inference.queries import Query

    node, given, do = probability.distribution
    return Query(layout, node, probability.state, given=dict(given), do=dict(do))


class _Sum:
    """A constant, plus multiples of entries, plus multiples of queries."""

    def __init__(self, expression: Expression, locator: Locator) -> None:
        layout = locator.layout
        located = [(locator.locate(term), term.factor) for term in expression.terms]
        direct = [(place.first, factor) for place, factor in located if isinstance(place, Entries)]
        self.constant = expression.constant
        self.entries = np.array([entry for entry, _ in direct], np.intp)
        self.factors = np.array([factor for _, factor in direct], float)
        self.queries = [(query_for(layout, place), factor) for place, factor in located if isinstance(place, Inferred)]
        self.nodes = {*layout.entry_node[self.entries], *(node for query, _ in self.queries for node in query.nodes)}

    def value(self, tables: Floats) -> Any:
        inferred = sum(factor * query.probability(tables) for query, factor in self.queries)
        return self.constant + tables[..., self.entries] @ self.factors + inferred

    def gradient(self, tables: Floats) -> tuple[Any, Floats]:
        value = self.constant + tables[self.entries] @ self.factors
        gradient = np.zeros(len(tables))
        np.add.at(gradient, self.entries, self.factors)
        for query, factor in self.queries:
            probability, slope = query.gradient(tables)
            value += factor * probability
            gradient += factor * slope
        return value, gradient
