"""The default method: another prior's posterior, restricted to what an expert has stated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, xlogy

from pgmpy_ext.constraints.estimate import best_tables
from pgmpy_ext.constraints.posterior import Constrained
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.weights import weigh
from pgmpy_ext.priors.base import Posterior, Prior
from pgmpy_ext.tables.layout import Floats

CREDIT = 2.0  # with enforce=False, the log odds in the expert's favour before the data speak
ALLOWANCE = 1 / 3  # log-likelihood per pooled parameter; chance gives up to 1/2, but that would shield a wrong trend


@dataclass
class ExpertPrior:
    """`prior`, restricted to one expert's region."""

    prior: Prior
    region: Region
    enforce: bool

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        return restrict(self.region, self.prior.update(counts, complete), counts, self.enforce)


def restrict(region: Region, free: Posterior, counts: Floats, enforce: bool) -> Posterior:
    """One expert's posterior. Without `enforce`, each group of blocks holds only as far as the counts allow."""
    if not region.nodes.any():
        return free
    weights = weigh(region, free, counts)
    inside = best_tables(region, free.mean, weights.alpha + weights.middle, weights.barrier)
    enforced = Constrained(inside, free, region, inside, weights, trust=np.ones(region.group.max() + 1))
    if enforce:
        return enforced
    entries = region.entries[region.in_tables]
    group = region.group[region.block[region.in_tables]]
    loss = fit_of(free, counts) - fit_of(enforced, counts)
    trust = expit(CREDIT - np.bincount(group, loss[entries], len(enforced.trust)))
    mean = inside.copy()
    mean[entries] += (1 - trust[group]) * (free.mean - inside)[entries]
    return replace(enforced, mean=mean, trust=trust)


def fit_of(posterior: Posterior, counts: Floats) -> Floats:
    """Each entry's part of the log-likelihood, with an allowance for the noise that pooled columns cannot follow."""
    fit = log_likelihoods(counts, posterior.mean)
    if isinstance(posterior, Constrained):
        region = posterior.region
        fit[region.entries[region.in_tables]] += ALLOWANCE * posterior.weights.pooled[region.in_tables]
    return fit


def log_likelihoods(counts: Floats, tables: Floats) -> Floats:
    """Each entry's part of the log-likelihood, finite even where the tables rule out what was counted."""
    return xlogy(counts, np.maximum(tables, 1e-300))
