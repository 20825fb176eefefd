"""From a `scoring_method` to a function that scores families."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import listing, position
from pgmpy_ext.structure.default_score import ARC_COST, CAUTION, default_score
from pgmpy_ext.structure.discrete_scores import BDEU, BDS, K2, LIKELIHOOD, TOO_LARGE, DiscreteScore, Formula
from pgmpy_ext.structure.parent_sets import Score
from pgmpy_ext.structure.reading import read_rows, varying
from pgmpy_ext.tables.layout import Floats, Ints

SUBSAMPLE = 0.632  # of the rows: as many as are distinct in a resample with replacement
RIDGE = 1e-12  # of the variance; keeps the Gaussian likelihood of collinear columns finite
DIRICHLET = {"k2": K2, "bdeu": BDEU, "bds": BDS}
NAME_OF_CLASS = {
    "K2": "k2",
    "BDeu": "bdeu",
    "BDs": "bds",
    "BIC": "bic-d",
    "AIC": "aic-d",
    "LogLikelihood": "ll-d",
    "BICGauss": "bic-g",
    "AICGauss": "aic-g",
    "LogLikelihoodGauss": "ll-g",
    "BICCondGauss": "bic-cg",
    "AICCondGauss": "aic-cg",
    "LogLikelihoodCondGauss": "ll-cg",
}
NAMES = list(NAME_OF_CLASS.values())


@dataclass
class Scoring:
    """A score that is not yet tied to rows."""

    name: str | None = None  # one of NAMES; "bic" is BIC for whatever the columns hold, and None the default
    sample_size: float = 10  # of BDeu and BDs
    custom: Any = None  # a user's own score object, which holds its data

    @classmethod
    def of(cls, method: Any, default: str | None = None) -> "Scoring":
        """Read a `scoring_method`. pgmpy's own score objects stand for their names and settings."""
        if method is None:
            return cls(default)
        if isinstance(method, str):
            return cls(NAMES[position(method.lower(), NAMES, "the scores")])
        if isinstance(method, type) or not hasattr(method, "local_score"):
            raise TypeError(f"scoring_method is {method!r}. Give one of {listing(NAMES)}, or a pgmpy score object.")
        if type(method).__module__.startswith("pgmpy.") and type(method).__name__ in NAME_OF_CLASS:
            return cls(NAME_OF_CLASS[type(method).__name__], getattr(method, "equivalent_sample_size", 10))
        return cls(custom=method)

    @property
    def is_default(self) -> bool:
        """Whether this is the package's own score."""
        return self.name is None and self.custom is None

    def read(self, data: pd.DataFrame, state_names: Mapping[Any, Any] | None) -> Dataset:
        """A frame's rows as this score takes them. Raises ValueError if it cannot."""
        name = self.name or ""
        dataset = read_rows(data, state_names, all_measured=name.endswith("-g"))
        if dataset.measurements and (name in DIRICHLET or name.endswith("-d")):
            raise ValueError(
                f"{dataset.names[min(dataset.measurements)]!r} is a column of measurements, and the score {name!r} is "
                "for categories. Cut it into bins with ChiMergeDiscretizer, or leave scoring_method out."
            )
        if dataset.has_holes:
            self.refuse_custom("completed where they have holes")
        return dataset

    def resample(self, dataset: Dataset, rng: np.random.Generator) -> Dataset:
        """Rows for one round of the bootstrap. None is repeated, since equal rows would look like dependence."""
        self.refuse_custom("resampled")
        return dataset.take(rng.choice(dataset.n_rows, max(round(SUBSAMPLE * dataset.n_rows), 1), replace=False))

    def refuse_custom(self, what: str) -> None:
        """Raise ValueError if the score is an object of the user's, whose rows would have to be `what`."""
        if self.custom is not None:
            raise ValueError(
                f"A {type(self.custom).__name__} object holds its own rows, so they cannot be {what}. "
                "Give a score by name."
            )

    def check_is_posterior(self) -> None:
        """Raise ValueError for a score that does not even approximate the log probability of a graph."""
        if (self.name or "").startswith(("aic", "ll")):
            raise ValueError(
                f"The score {self.name!r} gives graphs no probability, so n_graphs cannot draw them. "
                "Leave scoring_method out, or use n_bootstrap."
            )

    def arc_cost(self, dataset: Dataset) -> float:
        """The log of the prior odds against an arc, which is part of the score."""
        if self.is_default:
            return ARC_COST * float(np.log(max(varying(dataset).sum(), 1)))
        return float(np.log(2)) if self.name == "bds" else 0.0

    def drawn_arc_cost(self, dataset: Dataset) -> float:
        """That for drawn graphs. One graph should leave a doubtful arc out, but its probability should be fair."""
        return max(self.arc_cost(dataset) - CAUTION, 0.0) if self.is_default else self.arc_cost(dataset)

    def takes_weights(self, dataset: Dataset) -> bool:
        """Whether rows can count for a fraction. pgmpy's scores cannot do that."""
        return not self._name_for(dataset).endswith("-cg")

    def _name_for(self, dataset: Dataset) -> str:
        if self.name != "bic":
            return self.name or ""
        if not dataset.measurements:
            return "bic-d"
        return "bic-cg" if dataset.cardinality.max() > 1 else "bic-g"

    def on(self, dataset: Dataset, arc_cost: float | None = None) -> Score:
        """The score for these rows, which have no holes, and equal weights. `arc_cost` replaces the usual one."""
        name = self._name_for(dataset)
        arc_cost = self.arc_cost(dataset) if arc_cost is None else arc_cost
        if self.is_default:
            return default_score(dataset, arc_cost)
        if self.custom is not None:
            return _delegate(self.custom, dataset.names)
        if name.endswith("-cg"):
            return _conditional_gaussian(name, dataset)
        per_parameter = {"bic": np.log(dataset.size) / 2, "aic": 1.0}.get(name.split("-")[0], 0.0)
        if name.endswith("-g"):
            return _gaussian(dataset, per_parameter)
        weight = dataset.size / dataset.n_rows
        if name in DIRICHLET:
            formula = Formula(DIRICHLET[name], self.sample_size, arc_cost, weight)
        else:
            formula = Formula(LIKELIHOOD, per_parameter, arc_cost, weight)
        return DiscreteScore(dataset.codes, dataset.cardinality, formula)


def _gaussian(dataset: Dataset, per_parameter: float) -> Score:
    """-n/2 (ln 2πv + 1), for the variance v that a linear regression leaves, less a penalty per parameter."""
    constant = np.zeros(dataset.n_rows)
    values = np.array([dataset.measurements.get(number, constant) for number in range(len(dataset.variables))])
    spread = values.std(1)
    spread[spread == 0] = 1
    values = (values - values.mean(1, keepdims=True)) / spread[:, None]
    correlation = values @ values.T / dataset.n_rows
    np.fill_diagonal(correlation, 1 + RIDGE)
    n_rows = dataset.size

    def log_determinant(sets: Ints) -> Floats:
        present = (sets[:, :, None] >= 0) & (sets[:, None] >= 0)
        blocks = np.where(present, correlation[sets[:, :, None], sets[:, None]], np.eye(sets.shape[1]))
        return np.asarray(np.linalg.slogdet(blocks)[1])

    def each(children: Ints, parents: Ints) -> Floats:
        n_parents = (parents >= 0).sum(1)
        # The share of the child's variance that is left is det(family's correlations) / det(parents' correlations).
        log_share = log_determinant(np.column_stack([children, parents])) - log_determinant(parents)
        log_variance = log_share + 2 * np.log(spread[children])
        scores = -n_rows / 2 * (np.log(2 * np.pi) + log_variance + 1) - per_parameter * (n_parents + 2)
        too_few_rows = n_parents + 2 > max(n_rows / 2, 2)
        return np.where(too_few_rows, TOO_LARGE * n_parents, scores)

    return each


def _delegate(score: Any, names: Sequence[Hashable]) -> Score:
    """The score that calls a pgmpy score object's `local_score`, family by family."""
    arc_gain = score.structure_prior_ratio("+") if hasattr(score, "structure_prior_ratio") else 0

    def one(child: int, row: list[int]) -> float:
        parents = tuple(names[parent] for parent in sorted(row) if parent >= 0)
        return float(score.local_score(names[child], parents) + arc_gain * len(parents))

    def each(children: Ints, parents: Ints) -> Floats:
        scores = np.array([one(child, row) for child, row in zip(children.tolist(), parents.tolist())])
        return np.where(np.isfinite(scores), scores, TOO_LARGE)

    return each


def _conditional_gaussian(name: str, dataset: Dataset) -> Score:
    """pgmpy's own score, on a frame in which codes are categories and names cannot upset its formulas."""
    from pgmpy.structure_score import get_scoring_method

    columns = {
        f"x{number}": dataset.measurements.get(number, pd.Categorical(codes))
        for number, codes in enumerate(dataset.codes)
    }
    return _delegate(get_scoring_method(name, pd.DataFrame(columns)), list(columns))
