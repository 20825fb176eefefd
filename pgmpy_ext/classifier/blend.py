"""The default model: both experts on each plausible pool of sites, averaged by how well they predict held-out rows."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from pgmpy_ext.classifier.doubt import N_DRAWS, Doubt
from pgmpy_ext.classifier.findings import ALL_ROWS, Cases, indicators
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.ridge import Ridge, RidgeFit
from pgmpy_ext.classifier.scores import Expert, Scores, combined, log_likelihood
from pgmpy_ext.classifier.terms import state_terms
from pgmpy_ext.classifier.weighting import weighted_terms
from pgmpy_ext.tables.layout import Floats, Ints

TRUST = 0.5  # the power of the held-out likelihood; below 1 because the rows' held-out fits overlap
# The values that are tried, each with its prior weight.
SHARE_PRIOR = {0.0: 0.6, 0.25: 1.0, 0.5: 1.0, 0.75: 0.7, 1.0: 0.4}  # of the weighted terms, beside the ridge regression
SCALE_PRIOR = {0.1: 0.7, 0.8: 0.7, 1.0: 1.0, 1.25: 0.7}  # of all effects together
MOST_POOLS = 3  # with sources; each costs a fit
POOLING_PRIOR = 30.0  # the odds that all sources are worth pooling, against any smaller pool
WIDE_PENALTY = 0.8  # intervals use this quantile of the coefficients' variance, since too small a one hides doubt


@dataclass
class Pooled:
    """The fit to the target's rows and those of some sources. The experts' held-out logits are for the target's."""

    experts: list[Expert]  # the weighted terms and the ridge regression
    weights: Floats  # of those two
    ridge: Ridge
    wide_fit: RidgeFit  # at the penalty that the intervals use
    link_variance: float


@dataclass
class Mix:
    """Weights of logits, which sum to one."""

    rates: float  # negative where the effects are scaled up
    terms: float
    ridge_fits: Floats  # by penalty


def fit_scores(forest: Forest, cases: Cases, rng: np.random.Generator) -> tuple[Scores, Doubt]:
    """The log-linear model for the target site, and how sure it is."""
    fits = [_fit_pool(forest, cases.take(np.isin(cases.sites, pool))) for pool in _pools(forest, cases)]
    blends = [combined(fit.experts, fit.weights) for fit in fits]
    # Each pool alone, and each halfway to the target's own fit, which comes first.
    alone = np.eye(len(fits))
    candidates = np.vstack([alone, (alone[1:] + alone[0]) / 2])
    prior = np.ones(len(candidates))
    prior[len(fits) - 1] = POOLING_PRIOR  # the last pool has all sources
    held_out = np.array([blend.held_out for blend in blends])
    pool_weights = _posterior(candidates, prior, held_out, cases.classes[cases.sites == 0]) @ candidates
    scores = combined(blends, pool_weights).scores

    chief = fits[pool_weights.argmax()]
    experts = [expert.scores for fit in fits for expert in fit.experts]
    weights = np.concatenate([weight * fit.weights for weight, fit in zip(pool_weights, fits)])
    errors = chief.ridge.draws(chief.wide_fit, N_DRAWS, rng)
    return scores, Doubt(
        forest, experts, weights, chief.ridge.basis, errors, chief.link_variance, len(chief.ridge.cases)
    )


def _fit_pool(forest: Forest, cases: Cases) -> Pooled:
    terms, link_variance = weighted_terms(forest, cases)
    ridge = Ridge(forest, cases)
    path = ridge.path()
    no_effects = Scores(cases.log_rates[0], np.zeros_like(terms.scores.states), np.zeros_like(terms.scores.cells))
    rates = Expert(no_effects, cases.log_rates[cases.sites])
    ridge_fits = [fit.expert for fit in path]
    mix = _best_mix(rates, terms, ridge_fits, cases.classes)

    # The base rates' weight goes into both experts alike, so that their own two weights sum to one.
    scale = 1 - mix.rates
    by_penalty = mix.ridge_fits + 1e-12  # all may have underflowed
    experts = []
    for expert in (terms, combined(ridge_fits, by_penalty / by_penalty.sum())):
        scaled = combined([rates, expert], np.array([mix.rates, scale]))
        experts.append(Expert(scaled.scores, scaled.held_out[cases.sites == 0]))
    weights = np.array([mix.terms, scale - mix.terms]) / scale
    penalty_posterior = softmax([fit.log_evidence for fit in path])
    wide_fit = path[penalty_posterior.cumsum().searchsorted(WIDE_PENALTY)]
    return Pooled(experts, weights, ridge, wide_fit, mix.terms * link_variance)


def _best_mix(rates: Expert, terms: Expert, ridge_fits: list[Expert], classes: Ints) -> Mix:
    """The posterior mean weights of (1 − scale) · rates + scale · (share · terms + (1 − share) · a ridge fit)."""
    candidates = []
    prior = []
    for one_fit in np.eye(len(ridge_fits)):
        for share, scale in product(SHARE_PRIOR, SCALE_PRIOR):
            candidates.append([1 - scale, scale * share, *(scale * (1 - share) * one_fit)])
            prior.append(SHARE_PRIOR[share] * SCALE_PRIOR[scale])
    held_out = np.array([expert.held_out for expert in (rates, terms, *ridge_fits)])
    weights = _posterior(np.array(candidates), np.array(prior), held_out, classes) @ candidates
    return Mix(rates=weights[0], terms=weights[1], ridge_fits=weights[2:])


def _posterior(candidates: Floats, prior: Floats, held_out: Floats, classes: Ints) -> Floats:
    """The weight of each candidate, which is a weighted sum of the logits `held_out` (experts, rows, classes)."""
    by_class = np.ascontiguousarray(held_out.transpose(0, 2, 1)).reshape(len(held_out), -1)
    evidence = [log_likelihood((weights @ by_class).reshape(-1, len(classes)).T, classes) for weights in candidates]
    return softmax(TRUST * np.array(evidence) + np.log(prior))


def _pools(forest: Forest, cases: Cases) -> list[Ints]:
    """The target alone, then with more and more sources, starting with those that agree with it best."""
    sources = np.unique(cases.sites[cases.sites > 0])
    if len(sources) > 1:
        agreement = np.array([_agreement(forest, cases, source) for source in sources])
        sources = sources[np.argsort(-agreement, kind="stable")]
    sizes = np.unique(np.ceil(np.linspace(0, len(sources), MOST_POOLS + 1)).astype(int))
    return [np.append(0, sources[:size]) for size in sizes]


def _agreement(forest: Forest, cases: Cases, source: int) -> float:
    """The score test of whether the sum of a source's terms points to the target's classes."""
    table = state_terms(forest.findings, cases.take(cases.sites == source).counts(forest.findings.hole)[ALL_ROWS:])[0]
    own = cases.take(cases.sites == 0)
    logits = indicators(own.states, len(table)) @ table
    logits = logits - logits.mean(0) - logits.mean(1, keepdims=True) + logits.mean()
    return float(np.vdot(logits, own.outcomes) / (np.linalg.norm(logits) + 1e-12))
