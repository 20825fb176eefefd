"""The Dirichlet distributions that the default prior mixes, and what each makes of a column's counts.

With r states, a centred component has the pseudo-counts strength · r/2 · guess. A peaked one has a peak on one state,
without saying which, and a leak on each of the others. Columns are the runs `starts[k]:starts[k + 1]` of the entries.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.priors.guesses import N_GUESSES, NAIVE_BAYES, REGRESSION, UNIFORM
from pgmpy_ext.tables.layout import Bools, Floats, Ints

STRENGTHS = np.array([0.003, 0.2, 1.0, 5.0, 50.0])  # from all but deterministic to all but equal to the guess
PEAKS = np.array([12.0, 80.0, 25.0])
LEAKS = np.array([1.5, 1.2, 1.2])  # each is divided by √(r - 1)
PEAK_GUESSES = np.array([UNIFORM, UNIFORM, NAIVE_BAYES])  # the chance that the peak lies on each state

# Components are numbered by guess and then by strength, and the peaked ones come last.
N_STRENGTHS = len(STRENGTHS)
N_PEAKS = len(PEAKS)
N_CENTRED = N_GUESSES * N_STRENGTHS
N_COMPONENTS = N_CENTRED + N_PEAKS
LEAST_LOG_LIKELIHOOD = -300.0  # beside the best component, which may have no weight; smaller numbers are slow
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


def log_marginals(starts: Ints, counts: Floats, alpha: Floats, scale: Floats) -> Floats:
    """Per column, the log probability of its rows under the pseudo-counts `scale[column] * alpha`."""
    result = np.zeros(len(scale))
    _log_marginals(starts, counts, alpha, scale, result)
    return result


@kernel
def _log_marginals(starts: Ints, counts: Floats, alpha: Floats, scale: Floats, out: Floats) -> None:
    for column in range(len(scale)):
        rows = 0.0
        strength = 0.0
        for entry in range(starts[column], starts[column + 1]):
            strength += scale[column] * alpha[entry]
            if counts[entry] > 0:
                rows += counts[entry]
                out[column] += log_rising(scale[column] * max(alpha[entry], 1e-12), counts[entry])
        if rows > 0:
            out[column] -= log_rising(strength, rows)


@inner
def _leak(peak: int, n_states: int) -> float:
    return LEAKS[peak] / math.sqrt(max(n_states - 1, 1))


@inner
def _peak_strength(peak: int, n_states: int) -> float:
    return PEAKS[peak] + _leak(peak, n_states) * (n_states - 1)


@inner
def _place_peak(peak: int, counts: Floats, guesses: Floats, first: int, end: int, chances: Floats) -> float:
    """Fill in the posterior chance that the peak lies on each state, and return the log of their normaliser."""
    leak = _leak(peak, end - first)
    largest = 0.0
    for entry in range(first, end):
        chances[entry - first] = log_rising(PEAKS[peak], counts[entry]) - log_rising(leak, counts[entry])
        largest = max(largest, chances[entry - first])
    unseen = math.exp(-largest)
    total = 0.0
    for state in range(end - first):
        lift = math.exp(chances[state] - largest) if counts[first + state] > 0 else unseen
        chances[state] = guesses[PEAK_GUESSES[peak], first + state] * lift
        total += chances[state]
    for state in range(end - first):
        chances[state] /= total
    return largest + math.log(total)


@inner
def _total(values: Floats, first: int, end: int) -> float:
    total = 0.0
    for entry in range(first, end):
        total += values[entry]
    return total


def _space(starts: Ints) -> Floats:
    """Working space of shape (peaks, states) for any one column."""
    return np.empty((N_PEAKS, (starts[1:] - starts[:-1]).max(initial=0)))


def seen_columns(starts: Ints, counts: Floats) -> Ints:
    """The columns that have rows."""
    return np.flatnonzero(np.add.reduceat(counts, starts[:-1]))


def likelihoods(
    starts: Ints, seen: Ints, counts: Floats, guesses: Floats, has_regression: Bools
) -> tuple[Floats, Floats]:
    """The probability of each seen column's rows: (columns, components) of at most 1, and the log of their factor."""
    logs = np.zeros((len(seen), N_COMPONENTS))
    _log_likelihoods(starts, seen, counts, guesses, has_regression, _space(starts)[0], logs)
    log_scales = logs.max(1)
    logs -= log_scales[:, None]
    return np.exp(np.maximum(logs, LEAST_LOG_LIKELIHOOD, out=logs), out=logs), log_scales


@kernel
def _log_likelihoods(
    starts: Ints, seen: Ints, counts: Floats, guesses: Floats, has_regression: Bools, chances: Floats, out: Floats
) -> None:
    """Σ log_rising(pseudo-count, count) - log_rising(strength, rows), added to `out` (seen columns, components)."""
    for row in range(len(seen)):
        first = starts[seen[row]]
        end = starts[seen[row] + 1]
        n_states = end - first
        rows = _total(counts, first, end)
        logs = out[row]
        for k in range(N_STRENGTHS):
            denominator = log_rising(STRENGTHS[k] * n_states / 2, rows)
            for guess in range(N_GUESSES):
                logs[guess * N_STRENGTHS + k] -= denominator
            if not has_regression[row]:
                logs[REGRESSION * N_STRENGTHS + k] = -math.inf
        for peak in range(N_PEAKS):
            logs[N_CENTRED + peak] += _place_peak(peak, counts, guesses, first, end, chances)
            logs[N_CENTRED + peak] -= log_rising(_peak_strength(peak, n_states), rows)
        for entry in range(first, end):
            if counts[entry] == 0:
                continue
            for guess in range(N_GUESSES if has_regression[row] else REGRESSION):
                for k in range(N_STRENGTHS):
                    pseudo_count = STRENGTHS[k] * n_states / 2 * guesses[guess, entry]
                    logs[guess * N_STRENGTHS + k] += log_rising(pseudo_count, counts[entry])
            for peak in range(N_PEAKS):
                logs[N_CENTRED + peak] += log_rising(_leak(peak, n_states), counts[entry])


def means(columns: Columns) -> Floats:
    """Per entry, Σ weight · (pseudo-count + count) / (strength + rows) over the components."""
    result = np.zeros(len(columns.counts))
    _add_means(columns, _space(columns.starts)[0], result)
    return result


@kernel
def _add_means(columns: Columns, chances: Floats, out: Floats) -> None:
    for column in range(len(columns.weight_row)):
        first = columns.starts[column]
        end = columns.starts[column + 1]
        n_states = end - first
        weights = columns.weights[columns.weight_row[column]]
        rows = _total(columns.counts, first, end)
        mean = out[first:end]
        per_count = 0.0
        for guess in range(N_GUESSES):
            pull = 0.0
            for k in range(N_STRENGTHS):
                strength = STRENGTHS[k] * n_states / 2
                share = weights[guess * N_STRENGTHS + k] / (strength + rows)
                per_count += share
                pull += share * strength
            _add(pull, columns.guesses[guess][first:end], mean)
        leaked = 0.0
        for peak in range(N_PEAKS):
            share = weights[N_CENTRED + peak] / (_peak_strength(peak, n_states) + rows)
            per_count += share
            leaked += share * _leak(peak, n_states)
            pull = share * (PEAKS[peak] - _leak(peak, n_states))
            if rows > 0:
                _place_peak(peak, columns.counts, columns.guesses, first, end, chances)
                _add(pull, chances, mean)
            else:
                _add(pull, columns.guesses[PEAK_GUESSES[peak]][first:end], mean)
        _add(per_count, columns.counts[first:end], mean)
        scale = 1 / (_total(out, first, end) + leaked * n_states)
        for state in range(n_states):
            mean[state] = (mean[state] + leaked) * scale


@inner
def _add(factor: float, values: Floats, out: Floats) -> None:
    for k in range(len(out)):
        out[k] += factor * values[k]


def variances(columns: Columns, mean: Floats) -> Floats:
    """The variance of each entry from `starts[0]` to `starts[-1]`: its mean square distance from `mean`."""
    result = np.zeros(columns.starts[-1] - columns.starts[0])
    _add_variances(columns, mean, _space(columns.starts)[0], result)
    return result


@kernel
def _add_variances(columns: Columns, mean: Floats, chances: Floats, result: Floats) -> None:
    for column in range(len(columns.weight_row)):
        first = columns.starts[column]
        end = columns.starts[column + 1]
        n_states = end - first
        weights = columns.weights[columns.weight_row[column]]
        rows = _total(columns.counts, first, end)
        out = result[first - columns.starts[0] :]
        for component in range(N_CENTRED):
            strength = STRENGTHS[component % N_STRENGTHS] * n_states / 2
            for entry in range(first, end):
                alpha = strength * columns.guesses[component // N_STRENGTHS, entry] + columns.counts[entry]
                out[entry - first] += weights[component] * _square_distance(alpha, strength + rows, mean[entry])
        for peak in range(N_PEAKS):
            _place_peak(peak, columns.counts, columns.guesses, first, end, chances)
            total = _peak_strength(peak, n_states) + rows
            for entry in range(first, end):
                on_peak = _square_distance(PEAKS[peak] + columns.counts[entry], total, mean[entry])
                off_peak = _square_distance(_leak(peak, n_states) + columns.counts[entry], total, mean[entry])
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


@kernel
def _fill_parameters(columns: Columns, for_component: Floats, for_peak: Floats, chances: Floats, alpha: Floats) -> None:
    for column in range(len(columns.weight_row)):
        first = columns.starts[column]
        end = columns.starts[column + 1]
        n_states = end - first
        weights = columns.weights[columns.weight_row[column]]
        for peak in range(N_PEAKS):
            _place_peak(peak, columns.counts, columns.guesses, first, end, chances[peak])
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
                    alpha[entry, draw] = _leak(peak, n_states) + columns.counts[entry]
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
