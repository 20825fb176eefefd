"""From constraints on names to one sparse linear system."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pgmpy_ext.constraints.inferred import Extension
from pgmpy_ext.constraints.language import Constraint, Quantity, Row
from pgmpy_ext.constraints.terms import Entries, Inferred, Locator, describe
from pgmpy_ext.constraints.trends import Trend
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout, starts_of

MAX_ROWS = 200_000  # inequalities, once every "for each state of a parent" is written out


class Unsatisfiable(ValueError):
    """No tables were found under which all constraints have a meaning and hold."""


@dataclass
class System:
    """The rows `matrix @ x <= bounds`, some of them equalities, each with the number of the constraint it came from."""

    matrix: sparse.csr_matrix
    bounds: Floats
    equality: Bools
    owner: Ints

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, rows: Any) -> "System":
        return System(self.matrix[rows], self.bounds[rows], self.equality[rows], self.owner[rows])

    @property
    def factor_owner(self) -> Ints:
        """The constraint behind each stored factor of the matrix, in the order of `matrix.indices`."""
        return self.owner.repeat(np.diff(self.matrix.indptr))

    def on(self, entries: Ints) -> "System":
        """The same rows on a vector of just these entries."""
        return System(self.matrix[:, entries], self.bounds, self.equality, self.owner)

    def slack(self, x: Floats) -> Floats:
        """How far each row is from failing; negative if it fails."""
        slack = self.bounds - self.matrix @ x
        return np.where(self.equality, -np.abs(slack), slack)


@dataclass
class Statements:
    """Constraints written out for one model.

    Attributes
    ----------
    system : rows on the flat vector of `extension.layout`: the tables, then the probabilities that take inference.
    readings : what each constraint was taken to be about, in words.
    scales : for each node that a trend ranks as a whole, the codes of its states from low to high.
    """

    constraints: Sequence[Constraint]
    system: System
    extension: Extension
    readings: list[str]
    scales: dict[int, list[int]]

    def quote(self, owners: Any) -> str:
        """Some of the constraints, a line each."""
        return "".join(f"\n  {self.constraints[owner]}" for owner in np.unique(owners))

    def owners_of(self, entries: Ints) -> Ints:
        """The constraints that are about any of these entries."""
        return np.unique(self.system.owner[self.system.matrix[:, entries].getnnz(axis=1) > 0])

    def inferring(self) -> Ints:
        """The constraints that are about probabilities that take inference."""
        return self.owners_of(np.arange(self.extension.network.size, self.extension.layout.size))

    def refuse_conditions(self, entries: Ints) -> None:
        """Raise Unsatisfiable if constraints are about these further entries, whose conditions cannot occur."""
        if len(entries) and len(owners := self.owners_of(entries)):
            raise Unsatisfiable(
                "Other constraints rule out what these take as given. "
                f"Drop them, or allow their conditions a small probability:{self.quote(owners)}"
            )


class _LocatedRow(NamedTuple):
    row: Row
    places: list[Entries | Inferred]  # one for each of the row's terms
    owner: int


def as_list(constraints: Any) -> list[Constraint]:
    """One constraint, or nested lists of them, as a flat list."""
    if isinstance(constraints, Constraint):
        return [constraints]
    if isinstance(constraints, list | tuple):
        return [one for part in constraints for one in as_list(part)]
    remedy = "Compare it with something" if isinstance(constraints, Quantity) else "Give a list of statements"
    raise TypeError(f"{constraints!r} is not a constraint. {remedy}, as in [P('smoker', 'yes') <= 0.3].")


def write_out(constraints: Sequence[Constraint], layout: Layout) -> Statements:
    """Raises ValueError, quoting the constraint, for a name that does not fit the model."""
    located = _locate(constraints, layout)
    inferred = {place for row in located for place in row.places if isinstance(place, Inferred)}
    extension = Extension(layout, inferred)
    system = _system(constraints, located, extension)
    readings = _readings(len(constraints), located, system, layout)
    return Statements(constraints, system, extension, readings, _scales(constraints, layout))


def _system(constraints: Sequence[Constraint], located: list[_LocatedRow], extension: Extension) -> System:
    """Each row, repeated for every combination of the parents that it leaves out. Raises ValueError if too many."""
    layout = extension.network
    entries: list[int] = []
    factors: list[float] = []
    repeats: list[int] = []
    n_rows = 0
    for row, places, owner in located:
        terms = [Entries(extension.position[place], {}) if isinstance(place, Inferred) else place for place in places]
        parents = sorted({parent for term in terms for parent in term.strides})
        repeats.append(math.prod(len(layout.states[parent]) for parent in parents))
        n_rows += repeats[-1]
        if n_rows > MAX_ROWS:
            raise ValueError(
                f"With {constraints[owner]}, the constraints stand for over {MAX_ROWS:,} inequalities. "
                "Name more parents in given."
            )
        entries += _expand(terms, parents, layout)
        factors += [term.factor for term in row.terms] * repeats[-1]

    def per_row(values: list[Any], dtype: type) -> Any:
        return np.repeat(np.array(values, dtype), np.array(repeats, int))

    lengths = per_row([len(places) for _, places, _ in located], int)
    matrix = sparse.csr_matrix((factors, entries, starts_of(lengths)), (n_rows, extension.layout.size), float)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return System(
        matrix,
        bounds=per_row([row.bound for row, _, _ in located], float),
        equality=per_row([row.equality for row, _, _ in located], bool),
        owner=per_row([owner for _, _, owner in located], int),
    )


def _scales(constraints: Sequence[Constraint], layout: Layout) -> dict[int, list[int]]:
    """See `Statements.scales`."""
    scales = {}
    for trend in constraints:
        if isinstance(trend, Trend) and trend.state is None:
            node = layout.find(trend.variable)
            scales[node] = [layout.variables[node].code(state) for state in trend.order_of(trend.variable, layout)]
    return scales


def _readings(n: int, located: list[_LocatedRow], system: System, layout: Layout) -> list[str]:
    """For each of n constraints, the distinct kinds of probability in it, in the order in which they are written."""
    phrases: list[dict[str, None]] = [{} for _ in range(n)]
    for _, places, owner in located:
        phrases[owner] |= dict.fromkeys(describe(place, layout) for place in places)
    n_rows = np.bincount(system.owner, minlength=n).tolist()
    tallies = [f" ({count:,} inequalities)" if count > 2 else "" for count in n_rows]
    return [("; ".join(own) or "nothing in this model") + tally for own, tally in zip(phrases, tallies)]


def _locate(constraints: Sequence[Constraint], layout: Layout) -> list[_LocatedRow]:
    locator = Locator(layout)
    located = []
    for owner, constraint in enumerate(constraints):
        try:
            rows = constraint.rows_in(layout) if isinstance(constraint, Trend) else constraint.rows
            located += [_LocatedRow(row, [locator.locate(term) for term in row.terms], owner) for row in rows]
        except ValueError as error:
            raise ValueError(f"In the constraint {constraint}: {error}") from None
    return located


def _expand(terms: list[Entries], parents: list[int], layout: Layout) -> list[int]:
    """The terms' entries, one run for each combination of the states of these parents."""
    firsts = [term.first for term in terms]
    if not parents:
        return firsts
    combinations = np.indices(layout.cardinality[parents].tolist()).reshape(len(parents), -1).T
    strides = np.array([[term.strides.get(parent, 0) for term in terms] for parent in parents])
    return (firsts + combinations @ strides).ravel().tolist()
