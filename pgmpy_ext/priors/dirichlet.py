"""The compiled loops of `draws.py`. Arrays are (entries, draws), and columns are runs `starts[k]:starts[k + 1]`."""

import math

import numpy as np

from pgmpy_ext.compiled import kernel
from pgmpy_ext.tables.layout import Bools, Floats, Ints

LEAST_LOG_FACTOR = -70.0  # so that what is possible never rounds to impossible, even in a product of several entries


@kernel
def fill_dirichlet(alpha: Floats, starts: Ints, rng: np.random.Generator, log_factors: Floats, out: Floats) -> None:
    """Normalised gamma variates. `log_factors` is working space for one column.

    Below a = 1 these may underflow, so they are drawn as Gamma(a) = Gamma(a + 1) · exp(-Exponential / a), and the
    second factor stays in logs until the column's largest is known.
    """
    for column in range(len(starts) - 1):
        first = starts[column]
        n_states = starts[column + 1] - first
        for draw in range(alpha.shape[1]):
            largest = -math.inf
            for state in range(n_states):
                a = alpha[first + state, draw]
                is_small = a < 1
                out[first + state, draw] = rng.standard_gamma(a + is_small) if a > 0 else 0.0
                log_factors[state] = -rng.standard_exponential() / max(a, 1e-300) if is_small else 0.0
                largest = max(largest, log_factors[state])
            total = 0.0
            for state in range(n_states):
                if log_factors[state] < largest:
                    out[first + state, draw] *= math.exp(max(log_factors[state] - largest, LEAST_LOG_FACTOR))
                total += out[first + state, draw]
            for state in range(n_states):
                out[first + state, draw] /= total


@kernel
def raise_to_leaks(
    alpha: Floats, starts: Ints, cautious: Bools, most_rates: Floats, leak: float, leak_rows: float
) -> None:
    """Where `cautious` (columns, draws), raise each parameter to A · min(leak / r / (A + leak_rows), its most rate).

    A is the sum of the column's r parameters.
    """
    for column in range(len(starts) - 1):
        entries = range(starts[column], starts[column + 1])
        for draw in range(alpha.shape[1]):
            if cautious[column, draw]:
                total = 0.0
                for entry in entries:
                    total += alpha[entry, draw]
                rate = leak / (len(entries) * (total + leak_rows))
                for entry in entries:
                    alpha[entry, draw] = max(alpha[entry, draw], total * min(rate, most_rates[entry]))
