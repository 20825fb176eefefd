"""From a `scoring_method` to a function that scores families."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import listing, position
from pgmpy_ext.structure import discrete_scores as discrete
from pgmpy_ext.structure.mixed_scores import MixedScore
from pgmpy_ext.structure.parent_sets import Score
from pgmpy_ext.structure.reading import read_rows, varying
from pgmpy_ext.tables.layout import Floats, Ints

ARC_COST = 0.9  # per arc, in logs of the number of variables: the more pairs there are, the more look linked by chance
DIRICHLET = {"k2": discrete.K2, "bdeu": discrete.BDEU, "bds": discrete.BDS}
NAMES = [*DIRICHLET, *(f"{penalty}-{family}" for family in ("d", "g", "cg") for penalty in ("bic", "aic", "ll"))]
CLASSES = [
    *("K2", "BDeu", "BDs"),
    *(penalty + family for family in ("", "Gauss", "CondGauss") for penalty in ("BIC", "AIC", "LogLikelihood")),
]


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
        if type(method).__module__.startswith("pgmpy.") and type(method).__name__ in CLASSES:
            return cls(NAMES[CLASSES.index(type(method).__name__)], getattr(method, "equivalent_sample_size", 10))
        return cls(custom=method)

    @property
    def gaussian(self) -> bool:
        """Whether every column counts as a measurement."""
        return str(self.name).endswith("-g")

    @property
    def effort(self) -> int:
        """The default score lets in larger families than BIC does, and a wider search finds truer graphs with it."""
        return 2 if self.name is None and self.custom is None else 1

    @property
    def takes_copies(self) -> bool:
        """Whether rows can count for a fraction."""
        return not str(self.name).endswith("-cg")

    def read(self, data: pd.DataFrame, state_names: Mapping[Any, Any] | None) -> Dataset:
        """A frame's rows as this score takes them."""
        dataset = read_rows(data, state_names, self.gaussian)
        if dataset.has_holes:
            self._refuse_custom("completed where they have holes")
        return dataset

    def resample(self, dataset: Dataset, rng: np.random.Generator) -> Dataset:
        """Rows for one round of the bootstrap."""
        self._refuse_custom("resampled")
        return dataset.take(rng.integers(dataset.n_rows, size=dataset.n_rows))

    def _refuse_custom(self, what: str) -> None:
        if self.custom is not None:
            raise ValueError(
                f"A {type(self.custom).__name__} object holds its own rows, so they cannot be {what}. "
                "Give a score by name."
            )

    def on(self, rows: Dataset) -> Score:
        """The score for these rows, which have no holes."""
        if self.custom is not None:
            return _delegate(self.custom, rows.names)
        if not self.takes_copies:
            return _conditional_gaussian(str(self.name), rows)
        name, measured = self.name or "bic", bool(rows.measurements)
        arc_cost = ARC_COST * np.log(max(varying(rows).sum(), 1)) if self.name is None else np.log(2) * (name == "bds")
        penalty = {"bic": np.log(rows.size) / 2, "aic": 1.0}.get(name.split("-")[0], 0.0)
        if measured and (name in DIRICHLET or name.endswith("-d")):
            raise ValueError(
                f"{rows.names[min(rows.measurements)]!r} is a column of measurements, and the score {name!r} is for "
                "categories. Cut it into bins with ChiMergeDiscretizer, or leave scoring_method out."
            )
        if measured:
            return MixedScore(rows, penalty, arc_cost)
        if self.name is None:
            return discrete.DiscreteScore(rows, discrete.MIXTURE, arc_cost=arc_cost)
        if name in DIRICHLET:
            return discrete.DiscreteScore(rows, DIRICHLET[name], self.sample_size, arc_cost)
        return discrete.DiscreteScore(rows, discrete.LIKELIHOOD, penalty)


def _delegate(score: Any, names: Sequence[Hashable]) -> Score:
    arc_gain = score.structure_prior_ratio("+") if hasattr(score, "structure_prior_ratio") else 0

    def each(children: Ints, parents: Ints) -> Floats:
        sets = [tuple(names[p] for p in sorted(row) if p >= 0) for row in parents.tolist()]
        scores = [score.local_score(names[child], s) + arc_gain * len(s) for child, s in zip(children.tolist(), sets)]
        return np.where(np.isfinite(scores), scores, discrete.TOO_LARGE)

    return each


def _conditional_gaussian(name: str, rows: Dataset) -> Score:
    """pgmpy's own score, on a frame in which codes are categories and names cannot upset its formulas."""
    from pgmpy.structure_score import get_scoring_method

    columns = [rows.measurements.get(number, pd.Categorical(codes)) for number, codes in enumerate(rows.codes)]
    frame = pd.DataFrame(dict(enumerate(columns))).add_prefix("x")
    return _delegate(get_scoring_method(name, frame), list(frame))
