"""Supervised cuts: ChiMerge (Kerber, 1992), and the choice among its cuts by the MODL cost (Boullé, 2006)."""

import heapq
from typing import Any

import numpy as np
from scipy.special import gammaln

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.tables.layout import Floats, Ints

MOST_GROUPS = 10_000  # for the automatic choice, more distinct values are first pooled into this many groups
SHORTLIST = 100  # intervals among whose cuts the automatic choice is made
MAX_CELLS = 100_000_000  # distinct values times classes


def supervised_cuts(values: Floats, classes: Ints, n_bins: int | None) -> Floats:
    """Cuts for at most `n_bins` bins, or for as many as pay if that is None. Neither array has holes."""
    ordered = np.sort(values)
    # An infinite value always shares a bin with the nearest finite one.
    finite = ordered[np.searchsorted(ordered, -np.inf, "right") : np.searchsorted(ordered, np.inf)]
    starts = finite[1:][finite[1:] != finite[:-1]]
    if n_bins is None and len(starts) >= MOST_GROUPS:
        starts = np.unique(starts[np.linspace(0, len(starts) - 1, MOST_GROUPS - 1).round().astype(int)])
    if not len(starts):
        return starts
    present = np.flatnonzero(np.bincount(classes))
    if len(starts) * len(present) > MAX_CELLS:
        raise ValueError(
            f"{len(starts) + 1:,} distinct values by {len(present):,} classes pass the limit of {MAX_CELLS:,} cells. "
            "Round the values, or use n_bins='auto'."
        )
    # Sorting each class by itself is several times faster than carrying the classes through one sort.
    counts = np.empty((len(starts) + 1, len(present)))
    for k, label in enumerate(present):
        own = np.sort(values.compress(classes == label))
        counts[:, k] = np.diff(np.searchsorted(own, starts), prepend=0, append=len(own))
    kept = np.flatnonzero(merge(counts, n_bins or SHORTLIST))
    if n_bins is None:
        kept = kept[cheapest_partition(counts[kept])]
    upper = starts[kept[1:] - 1]
    lower = finite[np.searchsorted(finite, upper) - 1]
    middle = lower / 2 + upper / 2
    return np.where(middle > lower, middle, upper)  # neighbouring floats have nothing between them


@inner
def _chi_squared(counts: Floats, left: int, right: int) -> float:
    rows_left = rows_right = total = 0.0
    for k in range(counts.shape[1]):
        rows_left, rows_right = rows_left + counts[left, k], rows_right + counts[right, k]
    for k in range(counts.shape[1]):
        if counts[left, k] + counts[right, k]:
            gap = counts[left, k] * rows_right - counts[right, k] * rows_left
            total += gap * gap / (counts[left, k] + counts[right, k])
    return np.rint(total / (rows_left * rows_right) * 1e10)  # rounded, so that equal values tie


@kernel
def merge(counts: Floats, n_intervals: int) -> Any:
    """Merge the neighbours with the least χ², leftmost first, until `n_intervals` are left.

    `counts` is (intervals, classes). Returns which rows start an interval; those end up holding its counts.
    """
    n = len(counts)
    following, preceding, alive = np.arange(1, n + 1), np.arange(-1, n - 1), np.ones(n, np.bool_)
    current, heap, left_over = np.zeros(n), [(0.0, 0)], n
    heap.pop()
    # Neighbours in the same proportions come first and need no heap; they are half of all in continuous data.
    for right in range(1, n):
        left = preceding[right]
        if left_over > n_intervals and _chi_squared(counts, left, right) == 0:
            _join(counts, following, preceding, alive, left)
            left_over -= 1
    for left in range(n):
        if alive[left] and following[left] < n:
            current[left] = _chi_squared(counts, left, following[left])
            heapq.heappush(heap, (current[left], left))
    while left_over > n_intervals:
        value, left = heapq.heappop(heap)
        if not alive[left] or following[left] == n or value != current[left]:
            continue
        _join(counts, following, preceding, alive, left)
        left_over -= 1
        for changed in (preceding[left], left):
            if changed >= 0 and following[changed] < n:
                current[changed] = _chi_squared(counts, changed, following[changed])
                heapq.heappush(heap, (current[changed], changed))
    return alive


@inner
def _join(counts: Floats, following: Ints, preceding: Ints, alive: Any, left: int) -> None:
    right = following[left]
    for k in range(counts.shape[1]):
        counts[left, k] += counts[right, k]
    alive[right], following[left] = False, following[right]
    if following[left] < len(counts):
        preceding[following[left]] = left


def cheapest_partition(counts: Floats) -> list[int]:
    """The rows of `counts` (intervals, classes) that start the groups of least MODL cost, by dynamic programming."""
    m, n_classes = counts.shape
    running, n = np.vstack([np.zeros(n_classes), counts.cumsum(0)]), counts.sum()
    first, end = np.triu_indices(m + 1, 1)
    inside, cost = running[end] - running[first], np.full((m + 1, m + 1), np.inf)
    cost[first, end] = gammaln(inside.sum(1) + n_classes) - gammaln(n_classes) - gammaln(inside + 1).sum(1)
    unpenalised = np.zeros(m + 1)
    for k in range(1, m + 1):
        unpenalised[k] = (unpenalised[:k] + cost[:k, k]).min()
    best, choices, winner = cost[0], [], (cost[0, m], 0)
    for cuts in range(1, m):
        penalty = gammaln(n + cuts + 1) - gammaln(cuts + 1) - gammaln(n + 1)
        if penalty + unpenalised[m] >= winner[0]:
            break
        options = best[:, None] + cost
        choices.append(options.argmin(0))
        best = options.min(0)
        winner = min(winner, (best[m] + penalty, cuts))
    starts = [m]
    for choice in choices[: winner[1]][::-1]:
        starts.append(int(choice[starts[-1]]))
    return [0, *starts[:0:-1]]
