"""The default method: another prior's posterior, restricted to what one expert or several have stated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, softmax, xlogy

from pgmpy_ext.constraints.estimate import best_tables
from pgmpy_ext.constraints.posterior import Constrained, Panel
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.weights import matched_dirichlets, weigh
from pgmpy_ext.priors.base import Posterior, Prior
from pgmpy_ext.tables.layout import Bools, Floats, Ints

CREDIT = 2.0  # with enforce=False, the log odds in the expert's favour before the data speak


@dataclass
class ExpertPrior:
    """`prior`, restricted to one expert's region."""

    prior: Prior
    region: Region
    enforce: bool

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        return restrict(self.region, self.prior.update(counts, complete), counts, self.enforce)


@dataclass
class PanelPrior:
    """`prior`, restricted to a region for each expert.

    Where several experts speak about the same columns, their posteriors are mixed by how well each fits the counts.
    """

    prior: Prior
    regions: list[Region]
    enforce: bool

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        free = self.prior.update(counts, complete)
        experts = [restrict(region, free, counts, self.enforce) for region in self.regions]
        topic, speaks = self._topics
        fits = np.column_stack([np.bincount(topic, log_likelihoods(counts, expert.mean)) for expert in experts])
        return Panel(free, experts, topic, softmax(np.where(speaks, fits, -np.inf), axis=1))

    @cached_property
    def _topics(self) -> tuple[Ints, Bools]:
        """Each entry's topic, and (topics, experts): who speaks on each. What nobody speaks on goes to the first."""
        layout = self.regions[0].statements.extension.network
        memberships = []
        for region in self.regions:
            group = region.group[region.block[region.in_tables]]
            column = layout.entry_column[region.entries[region.in_tables]]
            shape = (region.n_blocks, len(layout.column_node))
            memberships.append(sparse.csr_matrix((np.ones(len(group)), (group, column)), shape))
        spoken = np.array([membership.getnnz(axis=0) > 0 for membership in memberships])
        groups = sparse.vstack(memberships)
        labels = connected_components(sparse.bmat([[None, groups.T], [groups, None]]), directed=False)[1]
        topic = np.unique(np.where(spoken.any(axis=0), labels[: groups.shape[1]], -1), return_inverse=True)[1]
        speaks = np.column_stack([np.bincount(topic, columns) > 0 for columns in spoken])
        speaks[~speaks.any(axis=1), 0] = True
        return topic[layout.entry_column], speaks


def restrict(region: Region, free: Posterior, counts: Floats, enforce: bool) -> Posterior:
    """One expert's posterior. Without `enforce`, each group of blocks holds only as far as the counts allow."""
    if not len(region.entries):
        return free
    weights = weigh(region, matched_dirichlets(region, free), counts)
    inside = best_tables(region, free.mean, weights.alpha + weights.middle, weights.barrier)
    trust = np.ones(region.group.max() + 1)
    mean = inside.copy()
    if not enforce:
        entries = region.entries[region.in_tables]
        group = region.group[region.block[region.in_tables]]
        loss = log_likelihoods(counts, free.mean) - log_likelihoods(counts, inside)
        trust = expit(CREDIT - np.bincount(group, loss[entries], len(trust)))
        mean[entries] += (1 - trust[group]) * (free.mean - inside)[entries]
    return Constrained(mean, free, region, inside, weights, trust)


def log_likelihoods(counts: Floats, tables: Floats) -> Floats:
    """Each entry's part of the log-likelihood, finite even where the tables rule out what was counted."""
    return xlogy(counts, np.maximum(tables, 1e-300))
