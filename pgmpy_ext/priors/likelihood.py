"""The probability of each column's rows under each component of the default prior.

With pseudo-counts α that sum to A and counts N that sum to n, it is Π rising(α, N) / rising(A, n).
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import filler, inner
from pgmpy_ext.priors.components import (
    N_CENTRED,
    N_COMPONENTS,
    N_PEAKS,
    N_STRENGTHS,
    STRENGTHS,
    leak,
    log_rising,
    peak_strength,
    place_peak,
)
from pgmpy_ext.priors.guesses import LEAST, N_GUESSES
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

MOST_IN_URN = 60  # rows; the probability of more could underflow
LEAST_LIKELIHOOD = 1e-130  # beside the best component's, which may have no weight


class Seen(NamedTuple):
    """The columns that have rows."""

    columns: Ints  # their numbers in the layout
    node: Ints  # of each
    likelihood: Floats  # (columns, components), over that of the best component
    log_best: Floats  # the log-likelihood of that one


class Space(NamedTuple):
    """Working space for one column at a time."""

    pseudo_counts: Floats  # (components,), of one entry
    strengths: Floats  # (components,)
    chances: Floats  # (states,)


def likelihoods(layout: Layout, counts: Floats, guesses: Floats, has_regression: Bools) -> Seen:
    """`has_regression` is per node. Elsewhere the components around the regression have no meaningful likelihood."""
    columns = np.flatnonzero(np.add.reduceat(counts, layout.column_starts[:-1]))
    seen = Seen(
        columns=columns,
        node=layout.column_node[columns],
        likelihood=np.empty((len(columns), N_COMPONENTS)),
        log_best=np.empty(len(columns)),
    )
    space = Space(
        pseudo_counts=np.empty(N_COMPONENTS),
        strengths=np.empty(N_COMPONENTS),
        chances=np.empty(layout.cardinality.max()),
    )
    _fill_likelihoods(layout.column_starts, counts, guesses, has_regression, space, seen)
    return seen


@filler
def _fill_likelihoods(
    starts: Ints, counts: Floats, guesses: Floats, has_regression: Bools, space: Space, seen: Seen
) -> None:
    for row in range(len(seen.columns)):
        first = starts[seen.columns[row]]
        end = starts[seen.columns[row] + 1]
        rows = 0.0
        is_whole = True
        for count in counts[first:end]:
            rows += count
            is_whole &= count == math.floor(count)
        out = seen.likelihood[row]
        if is_whole and rows <= MOST_IN_URN:
            seen.log_best[row] = _by_urn(counts, guesses, first, end, space, out)
        else:
            n_guesses = N_GUESSES if has_regression[seen.node[row]] else N_GUESSES - 1  # the regression is last
            seen.log_best[row] = _by_logs(counts, guesses, n_guesses, first, end, rows, space, out)


@inner
def _by_urn(counts: Floats, guesses: Floats, first: int, end: int, space: Space, out: Floats) -> float:
    """Fill `out` with each component's likelihood over the best one's, and return the log of the best.

    As in Pólya's urn, each row has the probability (α + earlier rows of its state) / (A + earlier rows). That takes
    no logs, which are most of the cost of `_by_logs`.
    """
    n_states = end - first
    for guess in range(N_GUESSES):
        for k in range(N_STRENGTHS):
            space.strengths[guess * N_STRENGTHS + k] = STRENGTHS[k] * n_states / 2
            out[guess * N_STRENGTHS + k] = 1.0
    for peak in range(N_PEAKS):
        space.strengths[N_CENTRED + peak] = peak_strength(peak, n_states)
        space.pseudo_counts[N_CENTRED + peak] = leak(peak, n_states)
        out[N_CENTRED + peak] = math.exp(place_peak(peak, counts, guesses, first, end, space.chances))
    drawn = 0
    for entry in range(first, end):
        if counts[entry] == 0:
            continue
        for guess in range(N_GUESSES):
            for k in range(N_STRENGTHS):
                space.pseudo_counts[guess * N_STRENGTHS + k] = space.strengths[k] * guesses[guess, entry]
        for alike in range(int(counts[entry])):
            for k in range(len(out)):
                out[k] *= (space.pseudo_counts[k] + alike) / (space.strengths[k] + drawn)
            drawn += 1
    best = 0.0
    for likelihood in out:
        best = max(best, likelihood)
    for k in range(len(out)):
        out[k] = out[k] / best + LEAST_LIKELIHOOD
    return math.log(best)


@inner
def _by_logs(
    counts: Floats, guesses: Floats, n_guesses: int, first: int, end: int, rows: float, space: Space, out: Floats
) -> float:
    """As `_by_urn`, for any counts, and the components around the first `n_guesses` guesses."""
    n_states = end - first
    for k in range(N_STRENGTHS):
        denominator = log_rising(STRENGTHS[k] * n_states / 2, rows)
        for guess in range(N_GUESSES):
            out[guess * N_STRENGTHS + k] = -denominator if guess < n_guesses else -math.inf
    for peak in range(N_PEAKS):
        out[N_CENTRED + peak] = place_peak(peak, counts, guesses, first, end, space.chances)
        out[N_CENTRED + peak] -= log_rising(peak_strength(peak, n_states), rows)
    for entry in range(first, end):
        if counts[entry] == 0:
            continue
        for guess in range(n_guesses):
            for k in range(N_STRENGTHS):
                pseudo_count = STRENGTHS[k] * n_states / 2 * guesses[guess, entry]
                out[guess * N_STRENGTHS + k] += log_rising(pseudo_count, counts[entry])
        for peak in range(N_PEAKS):
            out[N_CENTRED + peak] += log_rising(leak(peak, n_states), counts[entry])
    best = -math.inf
    for log_likelihood in out:
        best = max(best, log_likelihood)
    for k in range(len(out)):
        out[k] = math.exp(out[k] - best) + LEAST_LIKELIHOOD
    return best


def log_marginals(starts: Ints, counts: Floats, alpha: Floats, scale: Floats) -> Floats:
    """Per column, the log probability of its rows under one Dirichlet, with the pseudo-counts scale[column] · alpha."""
    result = np.zeros(len(scale))
    _add_log_marginals(starts, counts, alpha, scale, result)
    return result


@filler
def _add_log_marginals(starts: Ints, counts: Floats, alpha: Floats, scale: Floats, out: Floats) -> None:
    for column in range(len(scale)):
        rows = 0.0
        strength = 0.0
        for entry in range(starts[column], starts[column + 1]):
            strength += scale[column] * alpha[entry]
            if counts[entry] > 0:
                rows += counts[entry]
                out[column] += log_rising(scale[column] * max(alpha[entry], LEAST), counts[entry])
        if rows > 0:
            out[column] -= log_rising(strength, rows)
