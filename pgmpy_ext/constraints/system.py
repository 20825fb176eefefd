"""From constraints on names to one sparse linear system on the flat vector."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from pgmpy_ext.constraints.language import Constraint, Expression, Row, Term
from pgmpy_ext.messages import listing, position
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

MAX_ROWS = 200_000  # inequalities, once every "for each state of a parent" is written out


@dataclass
class System:
    """The rows `matrix @ x <= bounds`, some of them equalities, each with the number of the constraint it came from."""

    matrix: sparse.csr_matrix
    bounds: Floats
    equality: Bools
    owner: Ints

    def __getitem__(self, rows: Any) -> "System":
        return System(self.matrix[rows], self.bounds[rows], self.equality[rows], self.owner[rows])

    def slack(self, x: Floats) -> Floats:
        """How far each row is from failing; negative if it fails."""
        slack = self.bounds - self.matrix @ x
        return np.where(self.equality, -np.abs(slack), slack)


def as_list(constraints: Any) -> list[Constraint]:
    """One constraint, or nested lists of them, as a flat list."""
    if isinstance(constraints, Constraint):
        return [constraints]
    if isinstance(constraints, list | tuple):
        return [one for part in constraints for one in as_list(part)]
    remedy = "Compare it with something" if isinstance(constraints, Expression) else "Give a list of statements"
    raise TypeError(f"{constraints!r} is not a constraint. {remedy}, as in [P('smoker', 'yes') <= 0.3].")


def names_in(constraint: Constraint) -> set[Hashable]:
    """Every variable that a constraint mentions."""
    terms = [term for row in constraint.rows for term in row.terms]
    return {name for term in terms for name in (term.variable, *term.given)} | {name for name, _ in constraint.along}


def build(constraints: Sequence[Constraint], layout: Layout) -> System:
    """Write the constraints out. Raises ValueError, quoting the constraint, for a name that does not fit the model."""
    locator = _Locator(layout)
    entries: list[int] = []
    factors: list[float] = []
    rows: list[tuple[int, float, bool, int]] = []
    for owner, constraint in enumerate(constraints):
        try:
            for row in _rows(constraint, layout):
                expanded = locator.expand(row.terms, MAX_ROWS - len(rows))
                entries += expanded
                repeats = len(expanded) // len(row.terms) if row.terms else 1
                factors += [term.factor for term in row.terms] * repeats
                rows += [(len(row.terms), row.bound, row.equality, owner)] * repeats
        except ValueError as error:
            raise ValueError(f"In the constraint {constraint}: {error}") from None
    lengths, bounds, equality, owners = np.array(rows, float).reshape(-1, 4).T
    matrix = sparse.csr_matrix((factors, entries, np.append(0, lengths.cumsum())), (len(rows), layout.size), float)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return System(matrix, bounds, equality > 0, owners.astype(int))


def _rows(constraint: Constraint, layout: Layout) -> Iterator[Row]:
    rows: Sequence[Row] = constraint.rows
    for parent, order in constraint.along:
        if parent in constraint.rows[0].terms[0].given:
            raise ValueError(f"{parent!r} is both in along and in given. Remove it from given.")
        variable = constraint.rows[0].terms[0].variable
        position(parent, layout.family_names(layout.find(variable))[:-1], f"the parents of {variable!r}, which are")
        rows = [
            Row(_at(row.terms, 1, parent, high) + _at(row.terms, -1, parent, low), 0)
            for low, high in pairwise(_order(parent, order, layout))
            for row in rows
        ]
    yield from rows


def _at(terms: tuple[Term, ...], sign: int, parent: Hashable, state: Any) -> tuple[Term, ...]:
    return tuple(Term(sign * t.factor, t.variable, t.state, {**t.given, parent: state}) for t in terms)


def _order(parent: Hashable, order: Sequence[Any] | None, layout: Layout) -> Sequence[Any]:
    variable = layout.variables[layout.find(parent)]
    states = variable.states
    if order is not None:
        if isinstance(order, str | set) or len(set(order)) < max(len(order), 2):
            raise ValueError(f"the order of {parent!r} is {order!r}. List two or more of its states, each once.")
        return order
    if variable.ranks is not None:
        return [states[code] for code in np.argsort(variable.ranks)]
    raise ValueError(f"the states {listing(states)} of {parent!r} have no known order. Give order=, from low to high.")


class _Locator:
    """Finds the entries that terms stand for."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.starts = layout, layout.node_starts.tolist()
        self.codes = [{state: k for k, state in enumerate(states)} for states in layout.states]
        self.strides = [
            {layout.nodes[parent]: (parent, stride) for parent, stride in zip(members[1:], strides[1:]) if stride}
            for members, strides in zip(layout.members.tolist(), layout.strides.tolist())
        ]

    def _code(self, node: int, state: Any) -> int:
        return self.layout.variables[node].code(state)

    def expand(self, terms: tuple[Term, ...], room: int) -> list[int]:
        """The terms' entries, one run per combination of states of the parents that are not given."""
        entries, free = [], {}
        for k, (_, variable, state, given) in enumerate(terms):
            node = self.layout.find(variable)
            entry, strides = self.starts[node] + self._code(node, state), self.strides[node]
            for name, value in given.items():
                if name not in strides:
                    position(name, list(strides)[::-1], f"the parents of {variable!r}, which are")
                entry += self._code(strides[name][0], value) * strides[name][1]
            entries.append(entry)
            if len(given) < len(strides):
                free.update({(parent, k): stride for name, (parent, stride) in strides.items() if name not in given})
        parents = sorted({parent for parent, _ in free})
        shape = [len(self.codes[parent]) for parent in parents]
        if math.prod(shape) > room:
            raise ValueError(f"the constraints stand for over {MAX_ROWS:,} inequalities. Name more parents in given.")
        if not free:
            return entries
        steps = np.array([[free.get((parent, k), 0) for k in range(len(terms))] for parent in parents])
        return (np.indices(shape).reshape(len(shape), -1).T @ steps + entries).ravel().tolist()
