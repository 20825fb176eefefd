"""Rows as integer codes and measurements: the form in which every method takes them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from pgmpy_ext.data.columns import DECLARE, Column
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.tables.layout import Bools, Floats, Ints

HOLE = -1


@dataclass
class Dataset:
    """A frame's rows, a variable at a time.

    Attributes
    ----------
    codes : (variables, rows). A state's position or `HOLE`; for a variable without states, 0 or `HOLE`.
    measurements : by the number of each measured variable, its value in each row, with NaN for a hole.
    weights : how many rows each row counts for; None if each counts for one.
    """

    variables: list[Variable]
    codes: Ints
    measurements: dict[int, Floats] = field(default_factory=dict)
    weights: Floats | None = None

    @property
    def names(self) -> list[Hashable]:
        """The name of each variable."""
        return [variable.name for variable in self.variables]

    @property
    def cardinality(self) -> Ints:
        """The number of states of each variable; 0 for a measurement or an identifier."""
        return np.array([len(variable.states) for variable in self.variables], np.intp)

    @property
    def n_rows(self) -> int:
        """The number of rows, empty ones included."""
        return int(self.codes.shape[1])

    @property
    def filled(self) -> Bools:
        """Which rows hold anything."""
        return self.codes.max(0) > HOLE

    @property
    def size(self) -> float:
        """The total weight of the rows that hold anything."""
        return float(self.filled.sum() if self.weights is None else self.weights @ self.filled)

    @property
    def has_holes(self) -> bool:
        """Whether some row has both a value and a hole."""
        return self.codes.min(initial=0) == HOLE and bool(((self.codes.min(0) == HOLE) & self.filled).any())

    def take(self, rows: Ints) -> "Dataset":
        """A copy of some rows."""
        return replace(
            self,
            codes=self.codes.take(rows, 1),
            measurements={number: values[rows] for number, values in self.measurements.items()},
            weights=None if self.weights is None else self.weights[rows],
        )

    def in_order(self) -> "Dataset":
        """The rows sorted by their values, so that random draws do not depend on the order in which they came."""
        return self.take(np.lexsort([*self.codes, *self.measurements.values()]))


def encode(variables: Iterable[Variable], columns: Iterable[Column], remedy: str = DECLARE) -> Dataset:
    """Each column as its variable. Raises ValueError, ending in `remedy`, for a value that is not a state."""
    variables = list(variables)
    columns = list(columns)
    most_states = max(len(variable.states) for variable in variables)
    codes = np.empty((len(variables), len(columns[0].codes)), np.min_scalar_type(-max(most_states, 1)))
    dataset = Dataset(variables, codes)
    for number, (variable, column) in enumerate(zip(variables, columns)):
        if variable.kind == "categories":
            codes[number] = column.recode(variable, remedy)
        else:
            codes[number] = np.minimum(column.codes, 0)
        if variable.kind == "measurement":
            dataset.measurements[number] = column.numbers()
    # A variable with one state is never in doubt, so its holes are filled unless the whole row is empty.
    if constants := [number for number, variable in enumerate(variables) if len(variable.states) == 1]:
        codes[constants] = np.where(dataset.filled, 0, HOLE)
    return dataset
