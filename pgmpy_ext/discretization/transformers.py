"""The two discretisers, as scikit-learn transformers."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from pgmpy_ext.data.columns import check_frame, read_column
from pgmpy_ext.data.encoding import aligned
from pgmpy_ext.data.encoding import labels as index_of
from pgmpy_ext.discretization.bins import check_labels, measurements, range_labels
from pgmpy_ext.messages import check_number, listing, position
from pgmpy_ext.tables.layout import Floats, Ints

MAX_BINS = 1000
Labels = Sequence[str] | Mapping[Any, Sequence[str]] | None
Cutter = Callable[[Floats, Any], Floats]  # a column's values and its `n_bins`, to its cuts


class Discretizer(TransformerMixin, BaseEstimator):
    """Base of the discretisers: a frame in, a frame of ordered categoricals out.

    Columns of text, booleans and categoricals pass through, and a hole stays a hole. A bin includes its lower
    edge, and the outer bins are open, so any new value has a bin.

    Parameters
    ----------
    n_bins : int or dict
        For every numeric column, or by column; columns that the dict leaves out pass through. A column with too
        few distinct values gets fewer bins.
    labels : list or dict of lists, optional
        Names for the bins, for every column or by column. By default a name gives the range: `from_2p5_to_10`.

    Attributes
    ----------
    bin_edges_ : dict
        The cuts between each column's bins.
    bins_ : DataFrame
        By column and label: the bin's `lower` and `upper` edge, and its `count` and `share` of the training rows.
    """

    n_bins: Any
    labels: Labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _cutter(self, data: pd.DataFrame, y: Any) -> Cutter:
        raise NotImplementedError

    def _check_bins(self, name: Hashable, n_bins: Any) -> None:
        check_number(f"n_bins for {name!r}", "None" if n_bins is None else n_bins, 1, MAX_BINS, whole=True)

    def fit(self, X: pd.DataFrame, y: Any = None) -> "Discretizer":
        """Learn the cuts. `y` holds each row's class, which only ChiMerge reads."""
        data = _as_frame(X)
        check_frame(data)
        if not data.size:
            raise ValueError(f"The data have {len(data)} rows and {data.shape[1]} columns. Give at least one of each.")
        names = data.columns.tolist()
        for setting, by_column in (("n_bins", self.n_bins), ("labels", self.labels)):
            for name in by_column if isinstance(by_column, Mapping) else ():
                position(name, names, f"the columns that {setting} may name,")
        cut, by_column = self._cutter(data, y), isinstance(self.n_bins, Mapping)
        edges, bin_names, counts = {}, {}, {}
        for name in (name for name in names if not by_column or name in self.n_bins):
            values, n_bins = measurements(name, data[name]), self.n_bins[name] if by_column else self.n_bins
            if values is None and by_column:
                raise ValueError(f"n_bins names {name!r}, which does not hold numbers. Convert it, or leave it out.")
            if values is None:
                continue
            self._check_bins(name, n_bins)
            cuts = edges[name] = cut(values, n_bins)
            labels = self.labels.get(name) if isinstance(self.labels, Mapping) else self.labels
            bin_names[name] = range_labels(cuts) if labels is None else check_labels(name, labels, len(cuts) + 1)
            counts[name] = -np.diff([np.count_nonzero(values >= edge) for edge in (-np.inf, *cuts)], append=0)
        self.bin_edges_, self._bin_names, self._counts = edges, bin_names, counts
        self.n_features_in_, self._columns, self._named = len(names), names, isinstance(X, pd.DataFrame)
        if hasattr(self, "feature_names_in_"):
            delattr(self, "feature_names_in_")
        if self._named and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        return self

    def transform(self, X: pd.DataFrame) -> Any:
        """A copy of the frame with bins in place of the measurements. Columns are matched by name.

        An array gives an array, of bin numbers.
        """
        check_is_fitted(self)
        data = _as_frame(X)
        if not (self._named and isinstance(X, pd.DataFrame)):
            if data.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {data.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                    "features as input. Give the same columns as to fit."
                )
            data = data.set_axis(index_of(self._columns), axis=1)
        check_frame(data, list(self.bin_edges_))
        result = data.copy()
        for name, cuts in self.bin_edges_.items():
            values = measurements(name, data[name])
            if values is None:
                raise ValueError(
                    f"{name!r} held numbers when the bins were learnt, and now has values such as "
                    f"{listing(data[name].dropna().tolist()[:3])} of dtype {data[name].dtype}. Give the measurements."
                )
            codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, "right"))
            bins = pd.Categorical.from_codes(codes, self._bin_names[name], ordered=True)
            result[name] = bins if isinstance(X, pd.DataFrame) else np.where(codes < 0, np.nan, codes)
        if not isinstance(X, pd.DataFrame):
            return result.to_numpy()
        # scikit-learn's set_output renames columns by position, so they keep the order that fit saw.
        order = [name for name in self._columns if name in result.columns]
        order += [name for name in result.columns if name not in set(self._columns)]
        return result if order == result.columns.tolist() else result.loc[:, index_of(order)]

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the output's columns, which are those of the input."""
        check_is_fitted(self)
        return np.asarray(index_of(self._columns if input_features is None else list(input_features)), object)

    @property
    def bins_(self) -> pd.DataFrame:
        check_is_fitted(self)
        rows = [
            (name, *row)
            for name, cuts in self.bin_edges_.items()
            for row in zip(
                self._bin_names[name],
                [-np.inf, *cuts],
                [*cuts, np.inf],
                self._counts[name],
                self._counts[name] / max(self._counts[name].sum(), 1),
            )
        ]
        table = pd.DataFrame(rows, columns=["variable", "label", "lower", "upper", "count", "share"])
        return table.set_index(["variable", "label"])


class EqualWidthDiscretizer(Discretizer):
    """Bins of equal width between each column's least and greatest finite value. See `Discretizer`.

    Examples
    --------
    >>> EqualWidthDiscretizer(2).fit_transform(pd.DataFrame({"dose": [1, 2, 8, 10]})).dose.tolist()
    ['below_5p5', 'below_5p5', 'from_5p5', 'from_5p5']
    """

    def __init__(self, n_bins: int | Mapping[Any, int] = 3, *, labels: Labels = None) -> None:
        self.n_bins = n_bins
        self.labels = labels

    def _cutter(self, data: pd.DataFrame, y: Any) -> Cutter:
        return _equal_width_cuts


class ChiMergeDiscretizer(Discretizer):
    """Bins that keep what a measurement says about a class. See `Discretizer`.

    `n_bins="auto"`, the default, keeps only the cuts that pay for themselves, and none in a column of noise.
    A number of bins gives the paper's method.

    Examples
    --------
    >>> doses = pd.DataFrame({"dose": range(40)})
    >>> ChiMergeDiscretizer().fit(doses, doses.dose >= 12).bin_edges_
    {'dose': array([11.5])}
    """

    def __init__(self, n_bins: int | str | Mapping[Any, int | str] = "auto", *, labels: Labels = None) -> None:
        self.n_bins = n_bins
        self.labels = labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_bins(self, name: Hashable, n_bins: Any) -> None:
        if n_bins != "auto":
            super()._check_bins(name, n_bins)

    def _cutter(self, data: pd.DataFrame, y: Any) -> Cutter:
        from pgmpy_ext.discretization.chimerge import supervised_cuts

        classes = _classes(y, data)

        def cut(values: Floats, n_bins: Any) -> Floats:
            known = (classes >= 0) & ~np.isnan(values)
            rows = slice(None) if known.all() else known
            return supervised_cuts(values[rows], classes[rows], None if n_bins == "auto" else n_bins)

        return cut


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).add_prefix("x")


def _equal_width_cuts(values: Floats, n_bins: int) -> Floats:
    """scikit-learn's KBinsDiscretizer would do, but it takes neither holes nor infinite values."""
    finite = values[np.isfinite(values)]
    distinct = len(np.unique(finite[: 100 * n_bins]))
    n_bins = n_bins if distinct >= n_bins else min(n_bins, len(np.unique(finite)))
    if n_bins < 2:
        return finite[:0]
    # Rounding keeps a value that lies on a cut, such as 0.3 between 0 and 0.9, in the bin that starts there.
    digits = 14 - int(np.floor(np.log10(np.abs(finite).max())))
    cuts = np.unique(
        [round(cut, digits) + 0.0 for cut in np.linspace(finite.min(), finite.max(), n_bins + 1)[1:-1].tolist()]
    )
    return cuts[cuts > finite.min()]


def _classes(y: Any, data: pd.DataFrame) -> Ints:
    if y is None:
        raise ValueError("ChiMerge requires y to be passed, but the target y is None. Give each row's class.")
    target = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    if not isinstance(target, pd.Series):
        target = pd.Series(target if isinstance(target, pd.Categorical) else np.asarray(target).ravel())
    else:
        target = aligned(target, data)
    if len(target) != len(data):
        raise ValueError(f"y has {len(target)} values for {len(data)} rows. Give one class per row.")
    column = read_column("y" if target.name is None else target.name, target)
    if column.kind() != "categories" or not column.values:
        raise ValueError(
            f"The target {column.name!r} has {len(column.values):,} distinct values, such as "
            f"{listing(column.values, 3)}, but ChiMerge needs classes. Cut it into classes first, or, if each "
            "value is a class, give it the dtype 'category'."
        )
    return column.recode(column.variable())
