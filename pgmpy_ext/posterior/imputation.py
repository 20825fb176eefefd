"""The posterior for rows with holes, by data augmentation (Tanner and Wong, 1987).

A chain draws the holes given the tables, and the tables given the completed rows. The posterior is then the even
mixture of those for some of the completions, which carries the doubt that several tables share.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.priors.base import Posterior, Prior
from pgmpy_ext.priors.em import Fit
from pgmpy_ext.progress import progress
from pgmpy_ext.tables.layout import Floats, Ints, starts_of

FIRST_STEPS = 50  # of the chain, which doubles in length while it has too few effective completions
MOST_STEPS = 800
MOST_CHEAP_STEPS = 3200  # where the frame's cells and the tables' entries together are at most
CHEAP_SIZE = 5000
EFFECTIVE_COMPLETIONS = 50  # then the spread that comes from the holes is known to about a tenth
MOST_COMPLETIONS = 200  # that are kept, evenly spaced; a question costs an update of the prior for each
MOST_KEPT_ENTRIES = 1_000_000  # up to here the completions' posteriors are kept from one question to the next


class Counts(NamedTuple):
    """The counts of one completion that are not zero."""

    entries: Ints
    values: Floats


class ImputedPosterior(Posterior):
    """EM's estimate as the mean, and draws from the chain.

    The chain runs when draws are first wanted, or when this object is pickled. After that it holds the counts of
    the completions, and no rows.
    """

    def __init__(self, fit: Fit, prior: Prior, dataset: Dataset, seed: int, show_progress: bool) -> None:
        self.layout = fit.posterior.layout
        self.mean = fit.posterior.mean
        self.most_draws = fit.posterior.most_draws
        self._prior = prior
        self._seed = seed
        self._show_progress = show_progress
        self._dataset: Dataset | None = dataset
        self._completions = sparse.csr_matrix((0, 0))  # (completions, entries)
        self._posteriors: dict[int, Posterior] = {}

    def __getstate__(self) -> dict[str, Any]:
        self._run_chain()
        return {**vars(self), "_posteriors": {}}

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        self._run_chain()
        n_completions = self._completions.shape[0]
        completion = rng.permutation(max(n, n_completions))[:n] % n_completions
        draws = np.empty((n, len(self.layout.entries_of(nodes))))
        for k in np.unique(completion).tolist():
            draws[completion == k] = self._posterior(k).sample(int((completion == k).sum()), rng, nodes)
        return draws

    def _posterior(self, completion: int) -> Posterior:
        posterior = self._posteriors.get(completion) or self._prior.update(self._completions[completion].toarray()[0])
        if self._completions.shape[0] * self.layout.size <= MOST_KEPT_ENTRIES:
            self._posteriors[completion] = posterior
        return posterior

    def _run_chain(self) -> None:
        """Replace the rows by the counts of their completions."""
        if self._dataset is None:
            return
        most_steps = MOST_CHEAP_STEPS if self._dataset.codes.size + self.layout.size <= CHEAP_SIZE else MOST_STEPS
        chain = progress(self._chain(self._dataset), None, "drawing the holes", self._show_progress)
        steps = list(islice(chain, FIRST_STEPS))
        while len(steps) < most_steps and _effective_size(self._matrix(steps)) < EFFECTIVE_COMPLETIONS:
            steps += islice(chain, len(steps))
        self._completions = self._matrix(steps[:: max(len(steps) // MOST_COMPLETIONS, 1)])
        self._dataset = None

    def _matrix(self, steps: list[Counts]) -> sparse.csr_matrix:
        values = np.concatenate([counts.values for counts in steps])
        entries = np.concatenate([counts.entries for counts in steps])
        starts = starts_of(np.array([len(counts.entries) for counts in steps]))
        return sparse.csr_matrix((values, entries, starts), (len(steps), self.layout.size))

    def _chain(self, dataset: Dataset) -> Iterator[Counts]:
        """The counts of one completion after another. EM's answer is a start that needs no burn-in."""
        from pgmpy_ext.inference.expectation import Expectation

        rng = np.random.default_rng(self._seed)
        expectation = Expectation(self.layout, dataset, rng)
        nodes = np.arange(len(self.layout.nodes))
        tables = self.mean
        while True:
            counts = expectation.drawn_counts(tables, rng)
            filled = np.flatnonzero(counts)
            yield Counts(filled, counts[filled])
            tables = self._prior.update(counts).sample(1, rng, nodes)[0]


def _effective_size(completions: sparse.csr_matrix) -> float:
    """How many independent completions the chain is worth, for the count that is known worst.

    With the correlation ρ from one step to the next, n steps are worth n·(1 − ρ) / (1 + ρ). An error in the spread
    between completions matters by that spread's share in the count's whole variance.
    """
    counts = completions[:, np.unique(completions.indices)].toarray()
    deviations = counts - counts.mean(0)
    between = (deviations**2).mean(0) + 1e-12
    correlation = ((deviations[1:] * deviations[:-1]).mean(0) / between).clip(0, 0.999)
    share = between / (between + counts.mean(0) / 2 + 1)
    return float((len(counts) * (1 - correlation) / (1 + correlation) / share**2).min())
