"""Variables as the columns of a regression: normal scores, hinges that let a line bend, and indicators of states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

KNOTS = (0.2, 0.5, 0.8)  # the quantiles at which a curve may bend
MOST_INDICATORS = 100  # a variable with more states is left to the tables
MAX_FEATURES = 20_000  # their covariance takes 1.6 GB
CELLS_AT_A_TIME = 1 << 22  # of the matrix of rows by features


def with_order(dataset: Dataset) -> Bools:
    """Which variables are measurements, or scales: three or more states that are numbers or in a declared order."""
    return np.array(
        [
            variable.kind == "measurement" or (len(variable.states) > 2 and variable.ranks is not None)
            for variable in dataset.variables
        ]
    )


@dataclass
class Levels:
    """A variable's distinct values, from low to high if they have an order."""

    codes: Ints  # of each row
    shares: Floats  # of the rows

    @classmethod
    def of(cls, dataset: Dataset, variable: int) -> "Levels":
        """The levels that occur in complete rows."""
        if variable in dataset.measurements:
            _, codes, counts = np.unique(dataset.measurements[variable], return_inverse=True, return_counts=True)
            return cls(codes, counts / len(codes))
        counts = np.bincount(dataset.codes[variable])
        occurs = counts > 0
        return cls((occurs.cumsum() - 1)[dataset.codes[variable]], counts[occurs] / dataset.n_rows)

    @property
    def bounds(self) -> Floats:
        """The points that cut a standard normal distribution into the levels' shares."""
        return np.asarray(ndtri(self.shares.cumsum()[:-1]))

    @property
    def normal_scores(self) -> Floats:
        """The mean of a standard normal variable between each level's bounds: (φ(lower) - φ(upper)) / share.

        Only ranks count, so units and outliers do not. What their variance lacks of 1 is the spread within levels.
        """
        density = np.zeros(len(self.shares) + 1)
        density[1:-1] = np.exp(-(self.bounds**2) / 2) / np.sqrt(2 * np.pi)
        return (density[:-1] - density[1:]) / self.shares

    def bins(self, n_bins: int) -> Ints:
        """Each row's bin, of at most so many with about equal shares. Equal values stay together."""
        middles = self.shares.cumsum() - self.shares / 2
        return np.unique((middles * n_bins).astype(int), return_inverse=True)[1][self.codes]

    def curve(self) -> Floats:
        """(levels, features): the normal score z, then max(z - knot, 0) for each knot that is not at an end."""
        scores = self.normal_scores
        knots = sorted(set(np.searchsorted(self.shares.cumsum(), KNOTS).tolist()) - {0, len(scores) - 1})
        return np.column_stack([scores, np.maximum(scores[:, None] - scores[knots], 0)])

    def indicators(self) -> Floats:
        """(levels, features): one for each level but the first."""
        return np.eye(len(self.shares))[:, 1:]


class Features:
    """The centred features of all variables. Each has its curve, if it has an order, and then its indicators."""

    def __init__(self, levels: list[Levels], with_curve: Bools, with_indicators: Bools) -> None:
        self.levels = levels
        self.by_level: list[Floats] = []
        self.n_curve = np.zeros(len(levels), np.int64)
        for variable, own in enumerate(levels):
            nothing = np.empty((len(own.shares), 0))
            curve = own.curve() if with_curve[variable] else nothing
            values = np.hstack([curve, own.indicators() if with_indicators[variable] else nothing])
            self.by_level.append(values - own.shares @ values)
            self.n_curve[variable] = curve.shape[1]
        self.starts = starts_of(np.array([values.shape[1] for values in self.by_level]))

    def rows(self, which: slice = slice(None)) -> Floats:
        """(rows, features)."""
        return np.hstack([values[own.codes[which]] for own, values in zip(self.levels, self.by_level)])

    def covariance(self) -> NDArray[Any]:
        """(features, features), in single precision. Raises ValueError past `MAX_FEATURES`."""
        n_features = int(self.starts[-1])
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"The columns make {n_features:,} terms for the default score's regressions, and the limit is "
                f"{MAX_FEATURES:,}. Give fewer columns, or another scoring_method."
            )
        n_rows = len(self.levels[0].codes)
        step = CELLS_AT_A_TIME // n_features
        covariance = np.zeros((n_features, n_features), np.float32)
        for first in range(0, n_rows, step):
            block = self.rows(slice(first, first + step))
            for top in range(0, n_features, step):
                covariance[top : top + step] += block[:, top : top + step].T @ block / n_rows
        return covariance
