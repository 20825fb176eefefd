"""Cuts that need no class: equal widths and quantiles.

scikit-learn's KBinsDiscretizer takes neither holes nor infinite values, and puts a value on a cut on either side.
"""

import numpy as np

from pgmpy_ext.discretization.measurements import SortedValues
from pgmpy_ext.tables.layout import Floats

SIZE_TOLERANCE = 1e-9  # sums of weights carry rounding error, which must not make a bin too small


def equal_width_cuts(column: SortedValues, n_bins: int) -> Floats:
    """Cuts at equal distances between the least and the greatest finite value."""
    distinct = column.distinct()
    n_bins = min(n_bins, len(distinct))
    if n_bins < 2:
        return distinct[:0]
    least, greatest = distinct[[0, -1]]
    magnitude = max(-least, greatest)
    # Rounding takes off the error of the arithmetic, so that the cuts between 0 and 0.9 are 0.3 and 0.6 exactly.
    decimals = 14 - int(np.floor(np.log10(magnitude)))
    cuts = np.array([round(cut, decimals) + 0.0 for cut in np.linspace(least, greatest, n_bins + 1)[1:-1].tolist()])
    cuts = cuts[(cuts > least) & (cuts <= greatest)]
    # A cut such as 2/3 has no exact form. A value that only rounding keeps below it belongs to the bin above.
    below = column.around(cuts)[0]
    rounding = magnitude * max(float(np.finfo(column.precision).eps), 1e-14)
    on_cut = cuts - below <= min(rounding, (greatest - least) / n_bins / 100)
    return np.unique(np.where(on_cut, below, cuts))


def quantile_cuts(column: SortedValues, n_bins: int) -> Floats:
    """Cuts between values, at round numbers, that give the bins as nearly equal counts as ties allow."""
    distinct = column.distinct()
    gaps = np.arange(len(distinct) - 1)  # gap k lies between the distinct values k and k + 1
    if len(distinct) > n_bins:
        running = column.counts(distinct[1:]).cumsum()
        shares = running[:-1] / running[-1]
        # Each quantile takes the gap whose share of rows below is nearest to it.
        halfway = (shares[1:] + shares[:-1]) / 2
        gaps = np.unique(halfway.searchsorted(np.arange(1, n_bins) / n_bins - SIZE_TOLERANCE))
    lower = distinct[gaps]
    upper = distinct[gaps + 1]
    # Rounding at the first digit of half the gap keeps the cut within the middle half of it.
    decimals = -np.floor(np.log10(np.maximum(upper / 2 - lower / 2, np.finfo(float).tiny))).astype(int)
    cuts = np.array(list(map(round, (lower / 2 + upper / 2).tolist(), decimals.tolist())), float)
    return np.where((cuts > lower) & (cuts <= upper), cuts + 0.0, upper)


def without_small_bins(cuts: Floats, column: SortedValues, least: float) -> Floats:
    """The cuts that are left when each bin of under `least` rows, smallest first, has joined its smaller neighbour."""
    while least and len(cuts):
        counts = column.counts(cuts)
        smallest = int(counts.argmin())
        if counts[smallest] >= least:
            break
        padded = np.concatenate([[np.inf], counts, [np.inf]])
        joins_lower = padded[smallest] <= padded[smallest + 2]
        cuts = np.delete(cuts, smallest - 1 if joins_lower else smallest)
    return cuts
