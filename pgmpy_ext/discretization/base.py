"""What the discretisers share: a scikit-learn transformer from a frame of measurements to a frame of bins."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pgmpy_ext.data.columns import Column, check_frame, read_column
from pgmpy_ext.data.encoding import labels as index_of
from pgmpy_ext.data.encoding import read_weights
from pgmpy_ext.discretization.bins import Bins, check_cuts, check_labels, range_labels, shortened
from pgmpy_ext.discretization.inputs import as_frame, as_target, remember_columns
from pgmpy_ext.discretization.measurements import SortedValues, measurements, precision_of
from pgmpy_ext.discretization.unsupervised import SIZE_TOLERANCE
from pgmpy_ext.messages import check_number, listing, position
from pgmpy_ext.tables.layout import Floats, Ints

MAX_BINS = 1000
Labels = Sequence[str] | Mapping[Any, Sequence[str]] | None
Cuts = Mapping[Any, Sequence[float]] | None


def columns_named_by(setting: Any) -> list[Hashable]:
    """The keys of a setting that is given by column. One for all columns names none."""
    return list(setting) if isinstance(setting, Mapping) else []


@dataclass
class TrainingRows:
    """The arguments of a fit."""

    data: pd.DataFrame
    y: Any
    weights: Floats | None

    @cached_property
    def classes(self) -> Ints:
        """Each row's class, with -1 for a hole. Raises ValueError unless `y` holds classes."""
        if self.y is None:
            raise ValueError("ChiMerge requires y to be passed, but the target y is None. Give each row's class.")
        target = as_target(self.y, self.data)
        column = read_column("y" if target.name is None else target.name, target)
        if column.kind() != "categories" or not column.values:
            raise ValueError(
                f"The target {column.name!r} has {len(column.values):,} distinct values, such as "
                f"{listing(column.values, 3)}, but ChiMerge needs classes. Cut it into classes first, or, if each "
                "value is a class, give it the dtype 'category'."
            )
        return column.recode(column.variable())


class Discretizer(TransformerMixin, BaseEstimator):
    """Base of the discretisers: a frame in, a frame of ordered categoricals out.

    Columns of text, booleans and categoricals pass through, and a hole stays a hole. A bin includes its lower
    edge, and the outer bins are open, so any new value has a bin.

    Parameters
    ----------
    n_bins : int or dict
        For every numeric column, or by column; columns that neither the dict nor `cuts` names pass through.
        A column with too few distinct values gets fewer bins.
    labels : list or dict of lists, optional
        Names for the bins, for every column or by column. By default a name gives the range: `from_2p5_to_10`.
    cuts : dict of lists, optional
        Your own cuts for some columns, such as `{"age": [18, 65]}`. They are used as they are.
    min_bin_size : float, default 0
        The fewest training rows in a learnt bin; below 1, a share of the rows that have a value.

    Attributes
    ----------
    bin_edges_ : dict
        The cuts between each column's bins.
    bins_ : DataFrame
        By column and label: the bin's `lower` and `upper` edge, and its `count` and `share` of the training rows.
    """

    n_features_in_: int

    def __init__(self, n_bins: Any, *, labels: Labels = None, cuts: Cuts = None, min_bin_size: float = 0) -> None:
        self.n_bins = n_bins
        self.labels = labels
        self.cuts = cuts
        self.min_bin_size = min_bin_size

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _learn_cuts(self, values: Floats, column: SortedValues, n_bins: Any, rows: TrainingRows) -> Floats:
        """One column's cuts, ascending. `values` is in the order of the rows, and `column` has the same sorted."""
        raise NotImplementedError

    def _check_bins(self, name: Hashable, n_bins: Any) -> None:
        single = n_bins is not None and not hasattr(n_bins, "__len__")
        if not single and not isinstance(n_bins, str):
            raise ValueError(
                f"n_bins for {name!r} is {n_bins!r}. Give one whole number, or a dict with one for each column. "
                f"Your own edges go in cuts={{{name!r}: [...]}}."
            )
        check_number(f"n_bins for {name!r}", n_bins, 1, MAX_BINS, whole=True)

    def _least_size(self, n_rows: float) -> float:
        """`min_bin_size` as a number of rows."""
        least = self.min_bin_size or 0
        return (least * n_rows if least < 1 else least) * (1 - SIZE_TOLERANCE)

    def fit(self, X: pd.DataFrame, y: Any = None, sample_weight: Any = None) -> "Discretizer":
        """Learn the cuts. `y` holds each row's class, which only ChiMerge reads. A row of weight 3 counts as three."""
        data = as_frame(X)
        check_frame(data)
        if not data.size:
            raise ValueError(f"The data have {len(data)} rows and {data.shape[1]} columns. Give at least one of each.")
        names = data.columns.tolist()
        self._check_settings(names)
        rows = TrainingRows(data, y, read_weights(sample_weight, data))
        by_column = isinstance(self.n_bins, Mapping)
        named = {*columns_named_by(self.cuts), *columns_named_by(self.n_bins)}
        bins = {}
        for name, series in data.items():
            if by_column and name not in named:
                continue
            values = measurements(name, series)
            if values is not None:
                bins[name] = self._fit_column(name, values, precision_of(series), rows)
            elif name in named:
                raise ValueError(f"{name!r} is to be cut, but does not hold numbers. Convert it, or leave it out.")
        self._bins = bins
        self.bin_edges_ = {name: column.cuts for name, column in bins.items()}
        self._columns = remember_columns(self, X, names)
        return self

    def _check_settings(self, names: list[Hashable]) -> None:
        check_number("min_bin_size", self.min_bin_size, 0)
        if self.cuts is not None and not isinstance(self.cuts, Mapping):
            raise ValueError(f"cuts is {self.cuts!r}. Give a dict from a column to its cuts: {{'age': [18, 65]}}.")
        for setting, by_column in (("n_bins", self.n_bins), ("labels", self.labels), ("cuts", self.cuts)):
            for name in columns_named_by(by_column):
                position(name, names, f"the columns that {setting} may name,")
        for name in columns_named_by(self.n_bins):
            if name in (self.cuts or ()):
                raise ValueError(f"Both n_bins and cuts name {name!r}. Leave it out of one of them.")

    def _fit_column(self, name: Hashable, values: Floats, precision: Any, rows: TrainingRows) -> Bins:
        column = SortedValues.of(values, rows.weights, precision)
        if self.cuts and name in self.cuts:
            cuts = check_cuts(name, self.cuts[name], MAX_BINS)
            edges = cuts.tolist()
        else:
            n_bins = self.n_bins[name] if isinstance(self.n_bins, Mapping) else self.n_bins
            self._check_bins(name, n_bins)
            cuts = self._learn_cuts(values, column, n_bins, rows)
            edges = shortened(cuts, column)
        given = self.labels.get(name) if isinstance(self.labels, Mapping) else self.labels
        labels = range_labels(edges) if given is None else check_labels(name, given, len(cuts) + 1)
        return Bins(cuts, labels, column.counts(cuts))

    def transform(self, X: pd.DataFrame) -> Any:
        """A copy of the frame with bins in place of the measurements. Columns are matched by name.

        An array gives an array, of bin numbers.
        """
        check_is_fitted(self)
        data = self._columns.frame(X, type(self).__name__)
        check_frame(data, list(self._bins))
        result = data.copy()
        for name, bins in self._bins.items():
            codes = self._codes(name, data[name])
            if codes is None:
                continue
            if isinstance(X, pd.DataFrame):
                result[name] = pd.Categorical.from_codes(codes, bins.labels, ordered=True)
            else:
                result[name] = np.where(codes < 0, np.nan, codes)
        if not isinstance(X, pd.DataFrame):
            return result.to_numpy()
        # scikit-learn's set_output renames columns by position, so they keep the order that fit saw.
        known = set(self._columns.names)
        order = [name for name in self._columns.names if name in result.columns]
        order += [name for name in result.columns if name not in known]
        return result if order == result.columns.tolist() else result.loc[:, index_of(order)]

    def read_column(self, name: Hashable, series: pd.Series) -> Column:
        """One column as `transform` would leave it, without the cost of building a frame."""
        codes = self._codes(name, series) if name in self._bins and not self._bins[name].was_empty else None
        if codes is None:
            return read_column(name, series)
        return Column(name, codes, self._bins[name].labels, declared=True, ordered=True)

    def _codes(self, name: Hashable, series: pd.Series) -> Ints | None:
        """The bins of a column that was cut. None if it was only empty then, and has since turned out to be text."""
        bins = self._bins[name]
        if bins.was_empty and series.infer_objects().dtype.kind not in "iuf" and series.notna().any():
            return None
        values = measurements(name, series)
        if values is not None:
            return bins.codes(values)
        if series.isna().all():
            return np.full(len(series), -1)
        raise ValueError(
            f"{name!r} held numbers when the bins were learnt, and now has values such as "
            f"{listing(series.dropna().tolist()[:3])} of dtype {series.dtype}. Give the measurements."
        )

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the output's columns, which are those of the input."""
        check_is_fitted(self)
        names = self._columns.names if input_features is None else list(input_features)
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to the {self.n_features_in_} columns that fit saw, "
                f"but has {len(names)} names."
            )
        if hasattr(self, "feature_names_in_") and names != self._columns.names:
            raise ValueError(
                f"input_features is not equal to feature_names_in_, which is {listing(self._columns.names)}. "
                "Give those names, or none."
            )
        return np.asarray(index_of(names), object)

    @property
    def bins_(self) -> pd.DataFrame:
        check_is_fitted(self)
        rows = []
        for name, bins in self._bins.items():
            shares = bins.counts / (bins.counts.sum() or 1)
            lower = [-np.inf, *bins.cuts]
            upper = [*bins.cuts, np.inf]
            rows += [(name, *row) for row in zip(bins.labels, lower, upper, bins.counts, shares)]
        table = pd.DataFrame(rows, columns=["variable", "label", "lower", "upper", "count", "share"])
        return table.set_index(["variable", "label"])
