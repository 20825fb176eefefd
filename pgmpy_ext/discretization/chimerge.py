"""Supervised cuts: ChiMerge (Kerber, 1992), and the choice among its cuts by the MODL cost (Boullé, 2006)."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.discretization.bins import with_digits
from pgmpy_ext.discretization.measurements import SortedValues
from pgmpy_ext.tables.layout import Bools, Floats, Ints

MOST_GROUPS = 10_000  # for the automatic choice, more distinct values are first pooled into this many groups
SHORTLIST = 100  # intervals among whose cuts the automatic choice is made
TIE = 1e-12  # the price of a cut that adds nothing but rounding error
MAX_CELLS = 100_000_000  # distinct values times classes


def supervised_cuts(values: Floats, classes: Ints, weights: Floats | None, n_bins: int | None, least: float) -> Floats:
    """Cuts for at most `n_bins` bins, or for as many as pay if that is None, each of `least` rows or more.

    No row may lack its class.
    """
    column = SortedValues.of(values, weights)
    starts = column.distinct()[1:]  # the least value of each interval but the first
    if not len(starts):
        return starts
    if n_bins is None and len(starts) >= MOST_GROUPS:
        starts = np.unique(starts[np.linspace(0, len(starts) - 1, MOST_GROUPS - 1).round().astype(int)])
    counts = _class_counts(values, classes, weights, starts)
    kept = _first_intervals(counts, n_bins, least)
    lower, upper = column.around(starts[kept[1:] - 1])
    # Rounding takes off the error of the arithmetic, which would put a later 0.15 below the cut between 0.1 and 0.2.
    middle = np.array([with_digits(cut, 15) for cut in lower / 2 + upper / 2])
    return np.where((middle > lower) & (middle <= upper), middle, upper)


def _first_intervals(counts: Floats, n_bins: int | None, least: float) -> Ints:
    """The rows of `counts` (intervals, classes) that start a bin."""
    if n_bins is not None:
        merged = counts.copy() if least else counts  # `merge` overwrites them, and a small bin needs a second try
        kept = np.flatnonzero(merge(merged, int(n_bins)))
        if merged[kept].sum(1).min() >= least:
            return kept
    shortlist = np.flatnonzero(merge(counts, SHORTLIST + int(n_bins or 0)))
    if n_bins is None:
        return shortlist[cheapest_partition(counts[shortlist], least)]
    return shortlist[_most_dependent_partition(counts[shortlist], n_bins, least)]


def _class_counts(values: Floats, classes: Ints, weights: Floats | None, starts: Floats) -> Floats:
    """(intervals, classes): the rows of each class that has any."""
    present = np.flatnonzero(np.bincount(classes, weights))
    if len(starts) * len(present) > MAX_CELLS:
        raise ValueError(
            f"{len(starts) + 1:,} distinct values by {len(present):,} classes pass the limit of {MAX_CELLS:,} cells. "
            "Round the values, or use n_bins='auto'."
        )
    # Sorting each class by itself is several times faster than carrying the classes through one sort.
    counts = np.empty((len(starts) + 1, len(present)))
    for k, label in enumerate(present):
        own = classes == label
        counts[:, k] = SortedValues.of(values.compress(own), None if weights is None else weights[own]).counts(starts)
    return counts


class Intervals(NamedTuple):
    """A linked list of intervals. Each is known by the first of the original intervals that it holds."""

    counts: Floats  # (intervals, classes)
    sizes: Floats
    following: Ints
    preceding: Ints
    alive: Bools


@kernel
def merge(counts: Floats, n_intervals: int) -> Bools:
    """Merge the neighbours with the least χ², leftmost first, until `n_intervals` are left.

    `counts` is (intervals, classes). Returns which rows start an interval; those end up holding its counts.
    """
    n = len(counts)
    intervals = Intervals(counts, counts.sum(1), np.arange(1, n + 1), np.arange(-1, n - 1), np.ones(n, np.bool_))
    remaining = n
    # Neighbours in the same proportions come first and need no heap; they are half of all in continuous data.
    for right in range(1, n):
        left = intervals.preceding[right]
        if remaining > n_intervals and _chi_squared(intervals, left) == 0:
            _join(intervals, left)
            remaining -= 1
    heap = [(_chi_squared(intervals, left), left) for left in range(n) if _starts_pair(intervals, left)]
    heapq.heapify(heap)
    while remaining > n_intervals:
        queued, left = heapq.heappop(heap)
        if not _starts_pair(intervals, left) or queued != _chi_squared(intervals, left):
            continue  # the pair has changed since it was queued
        _join(intervals, left)
        remaining -= 1
        for changed in (intervals.preceding[left], left):
            if _starts_pair(intervals, changed):
                heapq.heappush(heap, (_chi_squared(intervals, changed), changed))
    return intervals.alive


@inner
def _starts_pair(intervals: Intervals, left: int) -> bool:
    return left >= 0 and intervals.alive[left] and intervals.following[left] < len(intervals.alive)


@inner
def _chi_squared(intervals: Intervals, left: int) -> float:
    """With counts a and b of sizes A and B, χ² = Σ (aB − bA)² / (a + b) / AB. Rounded, so that equal values tie."""
    right = intervals.following[left]
    total = 0.0
    for k in range(intervals.counts.shape[1]):
        both = intervals.counts[left, k] + intervals.counts[right, k]
        if both:
            gap = intervals.counts[left, k] * intervals.sizes[right]
            gap -= intervals.counts[right, k] * intervals.sizes[left]
            total += gap * gap / both
    return np.rint(total / (intervals.sizes[left] * intervals.sizes[right]) * 1e10)


@inner
def _join(intervals: Intervals, left: int) -> None:
    right = intervals.following[left]
    for k in range(intervals.counts.shape[1]):
        intervals.counts[left, k] += intervals.counts[right, k]
    intervals.sizes[left] += intervals.sizes[right]
    intervals.alive[right] = False
    intervals.following[left] = intervals.following[right]
    if intervals.following[left] < len(intervals.alive):
        intervals.preceding[intervals.following[left]] = left


def cheapest_partition(counts: Floats, least: float = 0) -> list[int]:
    """The rows of `counts` (intervals, classes) that start the groups of least MODL cost."""
    n_rows = counts.sum()
    n_classes = counts.shape[1]

    def cost(groups: Floats) -> Floats:
        """log C(n + J − 1, J − 1) + log(n! / Π nⱼ!)"""
        return gammaln(groups.sum(1) + n_classes) - gammaln(n_classes) - gammaln(groups + 1).sum(1)

    n_cuts = np.arange(len(counts))
    penalties = gammaln(n_rows + n_cuts + 1) - gammaln(n_cuts + 1) - gammaln(n_rows + 1)  # log C(n + I − 1, I − 1)
    return _best_partition(_group_costs(counts, cost, least), penalties)


def _most_dependent_partition(counts: Floats, n_groups: int, least: float) -> list[int]:
    """The rows of `counts` that start the groups, at most `n_groups`, whose table has the greatest χ²."""
    totals = counts.sum(0)

    def cost(groups: Floats) -> Floats:
        """χ² = N (Σ nⱼ² / (n Nⱼ) − 1), summed over groups and classes."""
        return -(groups**2 / totals).sum(1) / groups.sum(1)

    return _best_partition(_group_costs(counts, cost, least), TIE * np.arange(n_groups, dtype=float))


def _group_costs(counts: Floats, cost: Callable[[Floats], Floats], least: float) -> Floats:
    """At [first, end], the cost of making those intervals one group; infinite if it has under `least` rows."""
    running = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(0)])
    first, end = np.triu_indices(len(running), 1)
    groups = running[end] - running[first]
    costs = np.full((len(running), len(running)), np.inf)
    costs[first, end] = np.where(groups.sum(1) < least, np.inf, cost(groups))
    return costs


def _best_partition(costs: Floats, penalties: Floats) -> list[int]:
    """By dynamic programming, the starts of the groups of least cost. `penalties` rise with the number of cuts."""
    end = len(costs) - 1
    unpenalised = np.zeros(end + 1)  # the least cost of the first k intervals, were cuts free
    for k in range(1, end + 1):
        unpenalised[k] = (unpenalised[:k] + costs[:k, k]).min()

    best = costs[0]  # the least cost of the first k intervals, with the present number of cuts
    last_starts = []  # by number of cuts: where the last group of each of those partitions starts
    lowest_total = best[end]
    chosen_cuts = 0
    for n_cuts in range(1, len(penalties)):
        if penalties[n_cuts] + unpenalised[end] >= lowest_total:
            break
        options = best[:, None] + costs
        last_starts.append(options.argmin(0))
        best = options.min(0)
        if best[end] + penalties[n_cuts] < lowest_total:
            lowest_total = best[end] + penalties[n_cuts]
            chosen_cuts = n_cuts

    starts = [end]
    for last_start in reversed(last_starts[:chosen_cuts]):
        starts.append(int(last_start[starts[-1]]))
    return [0, *reversed(starts[1:])]
