"""EM around any prior, for rows with holes and for variables that are never observed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import xlogy

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import warn
from pgmpy_ext.priors.base import Posterior, Prior
from pgmpy_ext.progress import progress
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Bools, Floats, Layout, RandomState, with_ancestors

if TYPE_CHECKING:
    from pgmpy_ext.inference.expectation import Expectation

MAX_ITER = 200
TOLERANCE = 0.01  # in standard errors of an entry
SAMPLED_ITERATIONS = 15  # where the E-step is sampled: those before the counts start to be averaged
LEAP_GROWTH = 4.0  # how fast the longest extrapolation grows while it succeeds, and shrinks when it fails
SHORTEST_LEAP = 0.25  # one below 1 damps iterates that swing to and fro, as under a contradicted statement
NOISE = 1.0  # the log-likelihood that a leap may lose and still be kept
RESTARTS = 10  # for latent variables
WARM_UP = 25  # iterations of each restart under a weak fixed prior
TRIAL_ITERATIONS = 10  # and then under the estimator's own
ALIKE = 1e-3  # tables that differ less than this between a latent variable's states do not tell them apart


@dataclass
class Fit:
    """A posterior, with the counts that it came from."""

    posterior: Posterior
    counts: Floats  # expected counts, where there are holes
    information: Floats  # per entry, the share of the count that was observed rather than imputed
    log_likelihood: float
    n_iter: int = 0
    converged: bool = True


class Step(NamedTuple):
    """One iteration's result."""

    counts: Floats
    posterior: Posterior
    moved: float  # the largest change of an entry, in its standard errors
    log_likelihood: float  # under the tables that the iteration started from


def learn(
    layout: Layout,
    dataset: Dataset,
    prior: Prior,
    max_iter: int = MAX_ITER,
    tol: float = TOLERANCE,
    show_progress: bool = False,
    random_state: RandomState = 0,
) -> Fit:
    """Apply `prior` to the counts, and iterate if there are holes. Warns if that does not settle."""
    if not dataset.has_holes:
        counts = count(layout, dataset)
        posterior = prior.update(counts)
        filled = np.flatnonzero(counts)
        log_likelihood = float(xlogy(counts[filled], posterior.mean[filled]).sum())
        return Fit(posterior, counts, np.broadcast_to(1.0, layout.size), log_likelihood)

    from pgmpy_ext.inference.expectation import Expectation

    rng = np.random.default_rng(random_state)
    em = EM(Expectation(layout, dataset, rng), prior)
    tables = prior.update(em.expectation.complete).mean
    if (unsettled := _unsettled_nodes(layout, dataset, tables)).any():
        tables = em.best_restart(tables, unsettled, rng)
    n_iter = 0
    for step in progress(islice(em.steps(tables), max_iter), max_iter, "EM", show_progress):
        n_iter += 1
        if step.moved <= tol:
            break
    if step.moved > tol:
        warn(
            f"EM stopped after max_iter={max_iter} iterations while an entry still moved by {step.moved:.2g} standard "
            f"errors, more than tol={tol}. Raise max_iter for a settled result."
        )
    information, log_likelihood = em.expectation.assess(step.posterior.mean)
    return Fit(step.posterior, step.counts, information, log_likelihood, n_iter, step.moved <= tol)


@dataclass
class EM:
    """The two steps: expected counts under tables, and the prior's estimate from counts."""

    expectation: Expectation
    prior: Prior

    def steps(self, tables: Floats) -> Iterator[Step]:
        """The iterations from these tables, without end."""
        return self._accelerated(tables) if self.expectation.exact else self._averaged(tables)

    def _step(self, tables: Floats, earlier: Floats | None = None, share: float = 1) -> Step:
        """One iteration. With `earlier` counts, the new ones get only this share."""
        counts, log_likelihood = self.expectation.expected_counts(tables)
        if earlier is not None:
            counts = earlier + share * (counts - earlier)
        posterior = self.prior.update(counts, self.expectation.complete)
        # The arcsine of its square root gives any frequency the standard error 1 / (2·√rows).
        angles = np.arcsin(np.sqrt(np.clip([tables, posterior.mean], 0, 1)))
        moves = 2 * np.sqrt(posterior.layout.spread(counts)) * np.abs(angles[1] - angles[0])
        return Step(counts, posterior, float(moves.max()), log_likelihood)

    def _accelerated(self, tables: Floats) -> Iterator[Step]:
        """SQUAREM (Varadhan and Roland, 2008): two plain iterations, then one from a leap along their path.

        The priors adapt, so there is no objective that must rise. Leaps are shortened when one loses likelihood
        beyond noise, and when a round brings neither a better likelihood nor a smaller move than any before.
        """
        longest = LEAP_GROWTH
        least_move = np.inf
        best_likelihood = -np.inf
        while True:
            first = self._step(tables)
            yield first
            second = self._step(first.posterior.mean)
            yield second
            leap, length = _leap(tables, first, second, longest)
            third = self._step(leap)
            if length > 1 and third.log_likelihood < second.log_likelihood - NOISE:
                tables = second.posterior.mean
                longest = max(length / LEAP_GROWTH, 1)
                continue
            yield third
            tables = third.posterior.mean
            if second.moved >= least_move and second.log_likelihood <= best_likelihood:
                longest = max(length / LEAP_GROWTH, 1)
            elif length == longest:
                longest *= LEAP_GROWTH
            least_move = min(least_move, second.moved)
            best_likelihood = max(best_likelihood, second.log_likelihood)

    def _averaged(self, tables: Floats) -> Iterator[Step]:
        """Stochastic approximation EM (Delyon, Lavielle and Moulines, 1999), for an E-step that is sampled.

        Counts are averaged over more and more iterations, but only once the likelihood's climb has given way to
        noise: that is, once successive changes of the counts point in opposite directions.
        """
        step = self._step(tables)
        change = np.zeros(len(tables))
        reversals = 0
        while True:
            yield step
            share = 1 / max(reversals - SAMPLED_ITERATIONS, 1)
            following = self._step(step.posterior.mean, step.counts, share)
            reversals += bool(share < 1 or change @ (following.counts - step.counts) <= 0)
            change = following.counts - step.counts
            step = following

    def best_restart(self, tables: Floats, unsettled: Bools, rng: np.random.Generator) -> Floats:
        """The best tables that EM reaches from random ones for the `unsettled` nodes.

        Each restart begins under a weak fixed prior. One that adapts would see the first, faint contrasts as noise
        and erase them, which leaves the latent variable independent of its children.
        """
        layout = self.expectation.layout
        trials = []
        for _ in range(RESTARTS if self.expectation.exact else 1):
            noise = np.empty(layout.size)
            noise[layout.canonical] = rng.exponential(size=layout.size)
            start = np.where(unsettled[layout.entry_node], layout.normalise(noise), tables)
            for _ in range(WARM_UP):
                start = layout.normalise(self.expectation.expected_counts(start)[0] + layout.uniform)
            *_, last = islice(self.steps(start), TRIAL_ITERATIONS)
            trials.append(last)
        # Rounding lets the first of several equivalent labellings win, whatever the order of the rows.
        return max(trials, key=lambda trial: round(trial.log_likelihood, 4)).posterior.mean


def _leap(tables: Floats, first: Step, second: Step, longest: float) -> tuple[Floats, float]:
    """Tables far along the path of three iterates, and the length a of that leap.

    On the square roots x₀, x₁, x₂, with r = x₁ − x₀ and v = x₂ − 2x₁ + x₀, the leap is to x₀ + 2ar + a²v, where
    a = |r| / |v|. Plain EM is a = 1, which crawls where most of the information is missing.
    """
    layout = second.posterior.layout
    roots = np.sqrt([tables, first.posterior.mean, second.posterior.mean])
    r = roots[1] - roots[0]
    v = roots[2] - 2 * roots[1] + roots[0]
    rows = layout.spread(second.counts)
    a = float(np.clip(np.sqrt((rows @ r**2) / (rows @ v**2 + 1e-300)), SHORTEST_LEAP, longest))
    # No entry falls by more than three quarters, since EM takes long to recover from nearly zero.
    return layout.normalise(np.maximum(roots[0] + 2 * a * r + a**2 * v, roots[2] / 2) ** 2), a


def _unsettled_nodes(layout: Layout, dataset: Dataset, tables: Floats) -> Bools:
    """The children of latent variables, unless a source or an expert tells their states apart.

    EM cannot leave tables in which a latent variable's states are alike, so those need a random start. Any other
    empty column gets none: its states have meanings, and a random start would give them arbitrary effects.
    """
    hidden = dataset.codes.max(1) < 0
    unsettled = np.zeros(len(layout.nodes), bool)
    declared = np.array([variable.latent for variable in layout.variables])
    for latent in np.flatnonzero(declared & hidden).tolist():
        children = [child for child, family in enumerate(layout.families) if latent in family[:-1]]
        contrasts = [np.ptp(layout.table(tables, c), axis=layout.families[c].index(latent)).max() for c in children]
        if max(contrasts, default=1) < ALIKE:
            unsettled[children] = True
    informed = with_ancestors(layout.families, np.flatnonzero(~hidden).tolist())  # the others get no counts
    return unsettled & np.isin(np.arange(len(unsettled)), informed)
