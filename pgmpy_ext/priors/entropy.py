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
    entropy = layout.spread(entr(frequency)) / np.log(np.maximum(1 / layout.uniform, 2))
    sigma = np.maximum(epsilon * (1 - entropy) / 3, NARROWEST)
    ends = np.array([-frequency, 1 - frequency]) / sigma
    density = np.exp(-(ends**2) / 2) / (np.sqrt(2 * np.pi) * (ndtr(ends[1]) - ndtr(ends[0])))
    shift = density[0] - density[1]
    mean = frequency + sigma * shift
    variance = sigma**2 * (1 + ends[0] * density[0] - ends[1] * density[1] - shift**2)
    alpha = counts + np.where(sigma > NARROWEST, mean * (mean * (1 - mean) / variance - 1), frequency / NARROWEST)
    return Dirichlet(layout, layout.normalise(alpha), layout.spread(alpha))


def choose_epsilon(layout: Layout, counts: Floats, folds: int) -> float:
    """The value in `EPSILONS` with the best held-out log-likelihood."""
    held_out = split(layout, counts, folds)
    scores = [
        sum(xlogy(test, entropy_posterior(layout, np.maximum(counts - test, 0), e).mean).sum() for test in held_out)
        for e in EPSILONS
    ]
    return EPSILONS[int(np.argmax(np.round(scores, 8)))]
