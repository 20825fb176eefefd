"""The Dirichlet distributions that the default prior mixes, and what each makes of a column's counts.

With r states, a centred component has the pseudo-counts strength · r/2 · guess. A peaked one has a peak on one state,
without saying which, and a leak on each of the others. Columns are the runs `starts[k]:starts[k + 1]` of the entries.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import filler, inlined, inner
from pgmpy_ext.priors.guesses import N_GUESSES, NAIVE_BAYES, UNIFORM
from pgmpy_ext.tables.layout import Floats, Ints

STRENGTHS = np.array([0.003, 0.2, 1.0, 5.0, 50.0])  # from all but deterministic to all but equal to the guess
PEAKS = np.array([12.0, 80.0, 25.0])
LEAKS = np.array([1.5, 1.2, 1.2])  # each is divided by √(r - 1)
PEAK_GUESSES = np.array([UNIFORM, UNIFORM, NAIVE_BAYES])  # the chance that the peak lies on each state

# Components are numbered by guess and then by strength, and the peaked ones come last.
N_STRENGTHS = len(STRENGTHS)
N_PEAKS = len(PEAKS)
N_CENTRED = N_GUESSES * N_STRENGTHS
N_COMPONENTS = N_CENTRED + N_PEAKS
MOST_FACTORS = 16  # a longer product is slower than two calls of lgamma


class Columns(NamedTuple):
    """Some columns' posteriors."""

    starts: Ints
    counts: Floats
    guesses: Floats  # (guesses, entries)
    weights: Floats  # (rows, components): the posterior probability of each component
    weight_row: Ints  # per column, its row of `weights`; a node's empty columns share one


@inner
def log_rising(start: float, steps: float) -> float:
    """The log of the rising factorial start · (start + 1) ···, from which a Dirichlet's marginal likelihood is built.

    It is linear between whole steps: a tenth of an imputed row costs a tenth of a row, even of one all but ruled out.
    """
    whole = math.floor(steps)
    result = 0.0
    if whole > MOST_FACTORS:
        result = math.lgamma(start + whole) - math.lgamma(start)
    elif whole > 0:
        product = start
        for step in range(1, whole):
            product *= start + step
        result = math.log(product)
    if steps > whole:
        result += (steps - whole) * math.log(start + whole)
    return result


@inlined
def leak(peak: int, n_states: int) -> float:
    """A peaked component's pseudo-count for each state but the one with the peak."""
    return LEAKS[peak] / math.sqrt(max(n_states - 1, 1))


@inlined
def peak_strength(peak: int, n_states: int) -> float:
    """The sum of a peaked component's pseudo-counts."""
    return PEAKS[peak] + leak(peak, n_states) * (n_states - 1)


@inner
def place_peak(peak: int, counts: Floats, guesses: Floats, first: int, end: int, chances: Floats) -> float:
    """Fill in the chance that the peak lies on each state, ∝ guess · rising(peak, count) / rising(leak, count).

    Returns the log of the sum of those terms.
    """
    column = counts[first:end]
    guess = guesses[PEAK_GUESSES[peak]][first:end]
    largest = 0.0
    for state in range(len(column)):
        if column[state] > 0:
            chances[state] = log_rising(PEAKS[peak], column[state]) - log_rising(leak(peak, len(column)), column[state])
            largest = max(largest, chances[state])
    unseen = math.exp(-largest)
    total = 0.0
    for state in range(len(column)):
        chances[state] = guess[state] * (math.exp(chances[state] - largest) if column[state] > 0 else unseen)
        total += chances[state]
    scale = 1 / total
    for state in range(len(column)):
        chances[state] *= scale
    return largest + math.log(total)


@inlined
def _total(values: Floats) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
    return total


def _space(starts: Ints) -> Floats:
    """Working space of shape (peaks, states) for any one column."""
    return np.empty((N_PEAKS, (starts[1:] - starts[:-1]).max(initial=0)))


def means(columns: Columns) -> Floats:
    """Per entry, Σ weight · (pseudo-count + count) / (strength + rows) over the components."""
    result = np.empty(len(columns.counts))
    _fill_means(columns, np.empty(N_GUESSES), np.empty(N_PEAKS), _space(columns.starts)[0], result)
    return result


@filler
def _fill_means(columns: Columns, on_guess: Floats, on_peak: Floats, chances: Floats, out: Floats) -> None:
    on_count = 0.0
    leaked = 0.0
    factors_row = -1  # a run of empty columns has one row of weights, and so the same factors
    for column in range(len(columns.weight_row)):
        first = columns.starts[column]
        end = columns.starts[column + 1]
        rows = _total(columns.counts[first:end])
        row = columns.weight_row[column]
        if rows > 0 or row != factors_row:
            on_count, leaked = _factors(columns.weights[row], end - first, rows, on_guess, on_peak)
            factors_row = row if rows == 0 else -1
        mean = out[first:end]
        for state in range(len(mean)):
            entry = np.uintp(first + state)  # an index that cannot be negative needs no test
            value = leaked + on_count * columns.counts[entry]
            for guess in range(N_GUESSES):
                value += on_guess[guess] * columns.guesses[guess, entry]
            mean[state] = value
        if rows > 0:
            for peak in range(N_PEAKS):
                place_peak(peak, columns.counts, columns.guesses, first, end, chances)
                for state in range(len(mean)):
                    mean[state] += on_peak[peak] * chances[state]
        scale = 1 / _total(mean)
        for state in range(len(mean)):
            mean[state] *= scale


@inner
def _factors(weights: Floats, n_states: int, rows: float, on_guess: Floats, on_peak: Floats) -> tuple[float, float]:
    """A mean is linear in the guesses, the peaks' chances and the counts.

    Fill in the factors of the first two, and return that of the counts and the constant term.
    """
    on_count = 0.0
    leaked = 0.0
    for guess in range(N_GUESSES):
        on_guess[guess] = 0.0
    for k in range(N_STRENGTHS):
        strength = STRENGTHS[k] * n_states / 2
        scale = 1 / (strength + rows)
        for guess in range(N_GUESSES):
            share = weights[guess * N_STRENGTHS + k] * scale
            on_count += share
            on_guess[guess] += share * strength
    for peak in range(N_PEAKS):
        share = weights[N_CENTRED + peak] / (peak_strength(peak, n_states) + rows)
        on_count += share
        leaked += share * leak(peak, n_states)
        on_peak[peak] = share * (PEAKS[peak] - leak(peak, n_states))
        if rows == 0:  # then a peak's chances are its guess
            on_guess[PEAK_GUESSES[peak]] += on_peak[peak]
    return on_count, leaked


def variances(columns: Columns, mean: Floats) -> Floats:
    """The variance of each entry from `starts[0]` to `starts[-1]`: its mean square distance from `mean`."""
    result = np.zeros(columns.starts[-1] - columns.starts[0])
    _add_variances(columns, mean, _space(columns.starts)[0], result)
    return result


@filler
def _add_variances(columns: Columns, mean: Floats, chances: Floats, result: Floats) -> None:
    for column in range(len(columns.weight_row)):
        first = columns.starts[column]
        end = columns.starts[column + 1]
        n_states = end - first
        weights = columns.weights[columns.weight_row[column]]
        rows = _total(columns.counts[first:end])
        out = result[first - columns.starts[0] :]
        for component in range(N_CENTRED):
            strength = STRENGTHS[component % N_STRENGTHS] * n_states / 2
            for entry in range(first, end):
                alpha = strength * columns.guesses[component // N_STRENGTHS, entry] + columns.counts[entry]
                out[entry - first] += weights[component] * _square_distance(alpha, strength + rows, mean[entry])
        for peak in range(N_PEAKS):
            place_peak(peak, columns.counts, columns.guesses, first, end, chances)
            total = peak_strength(peak, n_states) + rows
            for entry in range(first, end):
                on_peak = _square_distance(PEAKS[peak] + columns.counts[entry], total, mean[entry])
                off_peak = _square_distance(leak(peak, n_states) + columns.counts[entry], total, mean[entry])
                chance = chances[entry - first]
                out[entry - first] += weights[N_CENTRED + peak] * (chance * on_peak + (1 - chance) * off_peak)


@inner
def _square_distance(alpha: float, total: float, point: float) -> float:
    """E (p - point)² for p ~ Beta(alpha, total - alpha)."""
    mean = alpha / total
    return mean * (1 - mean) / (total + 1) + (mean - point) ** 2


def pick_parameters(columns: Columns, for_component: Floats, for_peak: Floats) -> Floats:
    """(entries, draws): the posterior parameters of the components that uniform numbers (columns, draws) pick."""
    alpha = np.empty((len(columns.counts), for_peak.shape[1]))
    _fill_parameters(columns, for_component, for_peak, _space(columns.starts), alpha)
    return alpha


@filler
def _fill_parameters(columns: Columns, for_component: Floats, for_peak: Floats, chances: Floats, alpha: Floats) -> None:
    for column in range(len(columns.weight_row)):
        first = columns.starts[column]
        end = columns.starts[column + 1]
        n_states = end - first
        weights = columns.weights[columns.weight_row[column]]
        for peak in range(N_PEAKS):
            place_peak(peak, columns.counts, columns.guesses, first, end, chances[peak])
        for draw in range(for_peak.shape[1]):
            component = _pick(weights, for_component[column, draw])
            if component < N_CENTRED:
                strength = STRENGTHS[component % N_STRENGTHS] * n_states / 2
                guess = columns.guesses[component // N_STRENGTHS]
                for entry in range(first, end):
                    alpha[entry, draw] = strength * guess[entry] + columns.counts[entry]
            else:
                peak = component - N_CENTRED
                for entry in range(first, end):
                    alpha[entry, draw] = leak(peak, n_states) + columns.counts[entry]
                state = _pick(chances[peak][:n_states], for_peak[column, draw])
                alpha[first + state, draw] = PEAKS[peak] + columns.counts[first + state]


@inner
def _pick(chances: Floats, uniform: float) -> int:
    """The outcome that a uniform number falls on."""
    outcome = 0
    while outcome < len(chances) - 1 and uniform >= chances[outcome]:
        uniform -= chances[outcome]
        outcome += 1
    return outcome
