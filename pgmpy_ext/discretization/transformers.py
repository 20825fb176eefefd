"""The three discretisers."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pgmpy_ext.discretization.base import Cuts, Discretizer, Labels, TrainingRows
from pgmpy_ext.discretization.measurements import SortedValues
from pgmpy_ext.discretization.unsupervised import equal_width_cuts, quantile_cuts, without_small_bins
from pgmpy_ext.tables.layout import Floats


class EqualWidthDiscretizer(Discretizer):
    """Bins of equal width between each column's least and greatest finite value, as in the paper. See `Discretizer`.

    Examples
    --------
    >>> import pandas as pd
    >>> EqualWidthDiscretizer(2).fit_transform(pd.DataFrame({"dose": [1, 2, 8, 10]})).dose.tolist()
    ['below_5p5', 'below_5p5', 'from_5p5', 'from_5p5']
    """

    def __init__(
        self, n_bins: int | Mapping[Any, int] = 3, *, labels: Labels = None, cuts: Cuts = None, min_bin_size: float = 0
    ) -> None:
        super().__init__(n_bins, labels=labels, cuts=cuts, min_bin_size=min_bin_size)

    def _learn_cuts(self, values: Floats, column: SortedValues, n_bins: Any, rows: TrainingRows) -> Floats:
        return without_small_bins(equal_width_cuts(column, n_bins), column, self._least_size(column.size))


class QuantileDiscretizer(Discretizer):
    """Bins with equal numbers of rows, as nearly as ties allow. See `Discretizer`.

    Examples
    --------
    >>> import pandas as pd
    >>> QuantileDiscretizer(2).fit_transform(pd.DataFrame({"dose": [1, 2, 3, 100]})).dose.tolist()
    ['below_2p5', 'below_2p5', 'from_2p5', 'from_2p5']
    """

    def __init__(
        self, n_bins: int | Mapping[Any, int] = 4, *, labels: Labels = None, cuts: Cuts = None, min_bin_size: float = 0
    ) -> None:
        super().__init__(n_bins, labels=labels, cuts=cuts, min_bin_size=min_bin_size)

    def _learn_cuts(self, values: Floats, column: SortedValues, n_bins: Any, rows: TrainingRows) -> Floats:
        return without_small_bins(quantile_cuts(column, n_bins), column, self._least_size(column.size))


class ChiMergeDiscretizer(Discretizer):
    """Bins that keep what a measurement says about a class. See `Discretizer`.

    `n_bins="auto"`, the default, keeps only the cuts that pay for themselves, and none in a column of noise.
    A number of bins gives the paper's method.

    Examples
    --------
    >>> import pandas as pd
    >>> doses = pd.DataFrame({"dose": range(40)})
    >>> ChiMergeDiscretizer().fit(doses, doses.dose >= 12).bin_edges_
    {'dose': array([11.5])}
    """

    def __init__(
        self,
        n_bins: int | str | Mapping[Any, int | str] = "auto",
        *,
        labels: Labels = None,
        cuts: Cuts = None,
        min_bin_size: float = 0,
    ) -> None:
        super().__init__(n_bins, labels=labels, cuts=cuts, min_bin_size=min_bin_size)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_bins(self, name: Hashable, n_bins: Any) -> None:
        if not (isinstance(n_bins, str) and n_bins == "auto"):
            super()._check_bins(name, n_bins)

    def _learn_cuts(self, values: Floats, column: SortedValues, n_bins: Any, rows: TrainingRows) -> Floats:
        from pgmpy_ext.discretization.chimerge import supervised_cuts

        classes = rows.classes
        weights = rows.weights
        known = (classes >= 0) & ~np.isnan(values)
        if not known.all():
            values = values[known]
            classes = classes[known]
            weights = None if weights is None else weights[known]
        least = self._least_size(len(values) if weights is None else weights.sum())
        return supervised_cuts(values, classes, weights, None if n_bins == "auto" else n_bins, least)
