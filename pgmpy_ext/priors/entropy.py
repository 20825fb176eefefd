"""The published entropy-adaptive prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, ndtr, xlogy

from pgmpy_ext.priors.base import Dirichlet
from pgmpy_ext.tables.counts import split
from pgmpy_ext.tables.layout import Floats, Layout

EPSILONS = (0.0001, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.5)  # the values that the paper tries
NARROWEST = 1e-9  # a smaller standard deviation counts as zero, which leaves the frequencies as they are


@dataclass
class EntropyPrior:
    """The published prior at one width."""

    layout: Layout
    epsilon: float

    def update(self, counts: Floats, complete: Floats | None = None) -> Dirichlet:
        return entropy_posterior(self.layout, counts, self.epsilon)


def entropy_posterior(layout: Layout, counts: Floats, epsilon: float) -> Dirichlet:
    """The posterior when each entry's prior is a normal around its frequency, narrower where entropy is high.

    The normal is truncated to [0, 1], then matched to a Beta by mean and variance.
    """
    frequency = layout.normalise(counts)
    n_states = 1 / layout.uniform
    # σ = ε (1 - entropy / log r) / 3
    scaled_entropy = layout.spread(entr(frequency)) / np.log(np.maximum(n_states, 2))
    sigma = np.maximum(epsilon * (1 - scaled_entropy) / 3, NARROWEST)
    mean, variance = _truncated_moments(frequency, sigma)
    # α = m (m (1 - m) / v - 1), which is the first parameter of the Beta with the mean m and the variance v
    matched = mean * (mean * (1 - mean) / variance - 1)
    alpha = counts + np.where(sigma > NARROWEST, matched, frequency / NARROWEST)
    return Dirichlet(layout, layout.normalise(alpha), layout.spread(alpha))


def _truncated_moments(mu: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of normal(μ, σ²) within [0, 1].

    With the standardised ends a and b, and f = φ / (Φ(b) - Φ(a)), they are μ + σ (f(a) - f(b)) and
    σ² (1 + a f(a) - b f(b) - (f(a) - f(b))²).
    """
    lower = -mu / sigma
    upper = (1 - mu) / sigma
    normaliser = np.sqrt(2 * np.pi) * (ndtr(upper) - ndtr(lower))
    at_lower = np.exp(-(lower**2) / 2) / normaliser
    at_upper = np.exp(-(upper**2) / 2) / normaliser
    shift = at_lower - at_upper
    mean = mu + sigma * shift
    variance = sigma**2 * (1 + lower * at_lower - upper * at_upper - shift**2)
    return mean, variance


def choose_epsilon(layout: Layout, counts: Floats, folds: int) -> float:
    """The value in `EPSILONS` with the best held-out log-likelihood."""
    held_out = split(layout, counts, folds)
    scores = np.zeros(len(EPSILONS))
    for test in held_out:
        train = np.maximum(counts - test, 0)
        for k, epsilon in enumerate(EPSILONS):
            scores[k] += xlogy(test, entropy_posterior(layout, train, epsilon).mean).sum()
    return EPSILONS[int(scores.round(8).argmax())]  # rounded, so that the smaller value wins a tie
