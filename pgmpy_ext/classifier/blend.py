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
SHARES = np.linspace(0, 1, 5)  # of the weighted terms, beside the ridge regression
SHARE_PRIOR = np.array([0.6, 1, 1, 0.7, 0.4])
SCALES = np.array([0.1, 0.8, 1, 1.25])  # of all effects together
SCALE_PRIOR = np.array([0.7, 0.7, 1, 0.7])
MOST_POOLS = 3  # with sources; each costs a fit
POOLING_PRIOR = 30.0  # the odds that all sources are worth pooling, against any smaller pool
WIDE_PENALTY = 0.8  # intervals use this quantile of the coefficients' variance, since too small a one hides doubt


@dataclass
class Pooled:
    """The fit to the target's rows and those of some sources. The experts' held-out logits are for the target's."""

    experts: list[Expert]  # the weighted terms and the ridge regression
    weights: Floats
    ridge: Ridge
    wide_fit: RidgeFit
    link_variance: float


def fit_scores(forest: Forest, cases: Cases, rng: np.random.Generator) -> tuple[Scores, Doubt]:
    """The log-linear model for the target site, and how sure it is."""
    fits = [_fit_pool(forest, cases.take(np.isin(cases.sites, pool))) for pool in _pools(forest, cases)]
    blends = [combined(fit.experts, fit.weights) for fit in fits]
    # Each pool alone, and each halfway to the target's own fit, which comes first.
    alone = np.eye(len(fits))
    candidates = np.vstack([alone, (alone[1:] + alone[0]) / 2])
    prior = np.ones(len(candidates))
    prior[len(fits) - 1] = POOLING_PRIOR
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
    offset = cases.log_rates[cases.sites]

    grid = np.array(list(product(range(len(path)), range(len(SHARES)), range(len(SCALES)))))
    penalty, share, scale = grid.T
    candidates = np.zeros((len(grid), 2 + len(path)))  # weights of the base rates, the terms and each ridge fit
    candidates[:, 0] = 1 - SCALES[scale]
    candidates[:, 1] = SCALES[scale] * SHARES[share]
    candidates[np.arange(len(grid)), 2 + penalty] = SCALES[scale] * (1 - SHARES[share])
    held_out = np.array([offset, terms.held_out, *(fit.expert.held_out for fit in path)])
    posterior = _posterior(candidates, SHARE_PRIOR[share] * SCALE_PRIOR[scale], held_out, cases.classes)

    # Each expert is scaled about the base rates, so that the two weights sum to one.
    weights = posterior @ candidates
    overall = 1 - weights[0]
    by_penalty = (weights[2:] + 1e-12) / (weights[2:] + 1e-12).sum()
    rates = Expert(Scores(cases.log_rates[0], 0 * terms.scores.states, 0 * terms.scores.cells), offset)
    experts = []
    for expert in (terms, combined([fit.expert for fit in path], by_penalty)):
        scaled = combined([rates, expert], np.array([1 - overall, overall]))
        experts.append(Expert(scaled.scores, scaled.held_out[cases.sites == 0]))
    wide_fit = path[softmax([fit.log_evidence for fit in path]).cumsum().searchsorted(WIDE_PENALTY)]
    return Pooled(
        experts, np.array([weights[1], overall - weights[1]]) / overall, ridge, wide_fit, weights[1] * link_variance
    )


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
