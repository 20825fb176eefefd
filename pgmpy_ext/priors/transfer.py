"""The default transfer: per node, an average over hypotheses about which sources share its table, and how closely.

A hypothesis is no transfer, which leaves the default prior, or a subset of the sources at a closeness.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgmpy_ext.priors.base import Posterior, SourceCounts, dirichlet_variance
from pgmpy_ext.priors.draws import Selection, draw_categories, draw_with_doubt
from pgmpy_ext.priors.families import Shapes, canonical_families
from pgmpy_ext.priors.mixture import Mixture, MixturePrior, witnessed_counts
from pgmpy_ext.priors.subsets import (
    ALL_SUBSETS,
    CLOSENESS,
    SHIFTED,
    Sources,
    Subset,
    log_evidence,
    per_node,
    prior_means,
    shift,
    strengths,
)
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

INERTIA = 2.0  # nodes' worth of belief in the starting values of what is learnt across nodes
STEPS = 11  # of EM for that
# With this many rows, no transfer starts at half its odds. More suits updating a model, fewer an unrelated source.
ROWS_TO_STAND_ALONE = 15.0
RAKED_SHARE = 0.35  # of the draws; more covers a source with other effects better, and gains less from a good one
RAKING_DAMPING = 10.0  # rows per group that speak for a source's main effects; fewer give wider intervals


class Hypotheses(NamedTuple):
    """The probability of each hypothesis."""

    alone: Floats  # (nodes,): no transfer
    borrowing: Floats  # (subsets, closeness, nodes)


class TransferPrior:
    """The default transfer from these sources."""

    def __init__(self, layout: Layout, sources: list[SourceCounts]) -> None:
        self.layout = layout
        self.own = MixturePrior(layout)
        self.sources = Sources(self.own, sources)
        self._kept: list[Subset] = []
        self._kept_for: bytes | None = None

    def update(self, counts: Floats, complete: Floats | None = None) -> "TransferPosterior":
        """The posterior for these counts of the target.

        Sources are ranked on the complete rows, and expected counts carry no more evidence than those: imputed
        rows would only confirm the source that they were imputed from.
        """
        layout = self.layout
        own = self.own.update(counts, complete)
        counts = own.columns.counts
        witnessed = counts if complete is None else witnessed_counts(layout, counts, complete)
        complete = counts if complete is None else complete
        subsets = self._subsets(complete)
        means = np.array([prior_means(layout, subset.centre, counts) for subset in subsets])
        evidence = np.array([log_evidence(layout, witnessed, mean, s.rows) for mean, s in zip(means, subsets)])
        complete_rows = per_node(layout, complete)
        observed_share = (complete_rows / np.maximum(per_node(layout, witnessed), 1e-300)).clip(max=1)
        log_factors = (evidence - own.evidence) * observed_share
        hypotheses = _weigh(subsets, self.sources.covers, log_factors, complete_rows)
        return TransferPosterior(own, self.sources.sources, subsets, means, hypotheses)

    def _subsets(self, complete: Floats) -> list[Subset]:
        """The subsets to try. They are kept for as long as all that they depend on stays the same."""
        is_ranked = len(self.sources.sources) > ALL_SUBSETS
        key = complete.tobytes() if is_ranked else b""
        if key != self._kept_for:
            self._kept = self.sources.best_subsets(complete) if is_ranked else self.sources.all_subsets()
            self._kept_for = key
        return self._kept


def _weigh(subsets: list[Subset], covers: Bools, log_factors: Floats, rows: Floats) -> Hypotheses:
    """The hypotheses' posterior, from their log Bayes factors over no transfer (subsets, closeness, nodes).

    How reliable each source is, how close sources tend to be and how often none helps are shared by all nodes,
    and fitted by EM. With those, the hypotheses' priors are

        no transfer             none_helps
        a subset and a κ        (1 - none_helps) · closeness[κ] · choice[subset]

    where choice ∝ exp(the subset's log_prior) · Π over its members of reliability / (1 - reliability).
    """
    members = np.array([subset.members for subset in subsets], float)  # (subsets, sources, nodes)
    log_prior = np.array([subset.log_prior for subset in subsets])  # (subsets, nodes)
    is_served = np.isfinite(log_prior).any(0)  # by some subset
    is_informative = is_served & (rows > 0)

    log_likelihood = log_factors + np.array([subset.log_odds for subset in subsets])[:, None]
    log_likelihood = np.where(np.isfinite(log_prior)[:, None], log_likelihood, -np.inf)
    # A node with few rows of its own has little but the sources to go by, and one with none has nothing else.
    with np.errstate(divide="ignore"):
        log_likelihood_alone = np.where(is_served, np.log(rows**2 / (rows**2 + ROWS_TO_STAND_ALONE**2)), 0)
    largest = np.maximum(log_likelihood.max((0, 1)), log_likelihood_alone)
    likelihood = np.exp(log_likelihood - largest)
    likelihood_alone = np.exp(log_likelihood_alone - largest)

    reliability = np.full(len(covers), 0.5)
    closeness = np.full(len(CLOSENESS), 1 / len(CLOSENESS))
    none_helps = 0.5
    for _ in range(STEPS):
        # Expectation: each node's posterior over the hypotheses
        log_choice = np.maximum(log_prior + np.log(reliability / (1 - reliability)) @ members, -1e300)
        choice = np.exp(log_choice - log_choice.max(0)) + 1e-200
        choice /= choice.sum(0)
        borrowing = choice[:, None] * ((1 - none_helps) * closeness[:, None]) * likelihood
        alone = none_helps * likelihood_alone
        marginal = alone + borrowing.sum((0, 1))
        borrowing /= marginal
        alone /= marginal

        # Maximisation: each shared value is a smoothed frequency over the nodes that have both rows and sources
        used = borrowing * is_informative
        times_used = np.einsum("hn,hsn->s", used.sum(1), members)
        times_offered = covers @ used.sum((0, 1))
        reliability = (times_used + INERTIA / 2) / (times_offered + INERTIA)
        closeness = (used.sum((0, 2)) + INERTIA / len(CLOSENESS)) / (used.sum() + INERTIA)
        none_helps = (alone @ is_informative + INERTIA / 2) / (is_informative.sum() + INERTIA)
    return Hypotheses(alone, borrowing)


class TransferPosterior(Posterior):
    """The posterior averaged over the hypotheses.

    Attributes
    ----------
    own : the posterior without transfer.
    means : (subsets, 2, entries), each subset's `prior_means`.
    """

    def __init__(
        self, own: Mixture, sources: list[SourceCounts], subsets: list[Subset], means: Floats, hypotheses: Hypotheses
    ) -> None:
        self.layout = own.layout
        self.own = own
        self.sources = sources
        self.subsets = subsets
        self.means = means
        self.hypotheses = hypotheses
        self.counts = own.columns.counts
        self.rows = self.layout.totals(self.counts)
        self.mean = self._mean()

    def _factors(self) -> Iterator[tuple[Floats, Floats]]:
        """Per subset, what the counts and what the prior mean are multiplied by in `_mean`: (closeness, columns)."""
        for subset, weights in zip(self.subsets, self.hypotheses.borrowing):
            strength = strengths(subset.rows)
            per_count = weights.take(self.layout.column_node, 1) / (strength + self.rows)
            yield per_count, per_count * strength

    def _mean(self) -> Floats:
        """Σ weight · (strength · prior mean + count) / (strength + rows), beside the share of no transfer."""
        layout = self.layout
        mean = self.hypotheses.alone[layout.entry_node] * self.own.mean
        for (per_count, borrowed), (centre, shifted) in zip(self._factors(), self.means):
            mean += per_count.sum(0)[layout.entry_column] * self.counts
            mean += ((1 - SHIFTED) @ borrowed)[layout.entry_column] * centre
            mean += (SHIFTED @ borrowed)[layout.entry_column] * shifted
        return layout.normalise(mean)

    def variance(self, part: slice) -> Floats:
        """The mean over the hypotheses of their variance and of their square distance from the overall mean."""
        column = self.layout.entry_column[part]
        node = self.layout.entry_node[part]
        own_distance = self.own.mean[part] - self.mean[part]
        result = self.hypotheses.alone[node] * (self.own.variance(part) + own_distance**2)
        for subset, weights, means in zip(self.subsets, self.hypotheses.borrowing, self.means):
            strength = strengths(subset.rows[column])
            total = strength + self.rows[column]
            mean = (strength * means[SHIFTED, part] + self.counts[part]) / total
            result += (weights[:, node] * (dirichlet_variance(mean, total) + (mean - self.mean[part]) ** 2)).sum(0)
        return result

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        """Each draw takes one hypothesis per node."""
        selection = Selection(self.layout, nodes)
        shapes = canonical_families(self.layout, selection.nodes).shapes
        own_parameters = self.own.parameters(selection, rng)
        counts = self.counts[selection.entries, None]
        centres = np.array([subset.centre[selection.entries] for subset in self.subsets])
        strength = np.array([strengths(subset.rows[selection.columns]) for subset in self.subsets])
        # (nodes, hypotheses): by subset and then by closeness, with no transfer last
        weights = np.vstack([*self.hypotheses.borrowing, self.hypotheses.alone]).T[selection.nodes]
        # Per entry, as indices into arrays that become (entries, draws)
        entry = np.arange(len(counts))[:, None]
        column = selection.entry_column[:, None]
        node = selection.column_node[selection.entry_column]

        def parameters(resampled: Floats, n: int) -> Floats:
            hypothesis = draw_categories(weights, n, rng)  # (nodes, draws)
            is_alone = hypothesis == weights.shape[1] - 1
            subset, closeness = np.divmod(np.where(is_alone, 0, hypothesis), len(CLOSENESS))
            # Only the pairs of a subset and a shift that came up need their means drawn.
            pairs, place = np.unique(2 * subset + SHIFTED[closeness], return_inverse=True)
            pair_subset, pair_shifted = np.divmod(pairs, 2)
            means = _draw_means(centres[pair_subset], pair_shifted == 1, resampled, selection, shapes, rng)
            prior_mean = means[place.reshape(subset.shape)[node], entry]
            borrowed = strength[subset[node], closeness[node], column] * prior_mean + counts
            return np.where(is_alone[node], own_parameters(resampled, n), borrowed)

        return draw_with_doubt(selection, self.counts, parameters, n, rng)

    def source_weights(self) -> Floats:
        """(nodes, sources): each source's share of the estimate. What is left of 1 is the target's own.

        A subset's share of a column is split by its members' rows. Members without rows share equally.
        A column's importance is its rows in the target plus its mean rows in the sources.
        """
        layout = self.layout
        importance = self.rows + sum(layout.totals(source.counts) for source in self.sources) / len(self.sources)
        per_row = []  # per subset and column: importance · the subset's share of the column / its rows
        for subset, (_, borrowed) in zip(self.subsets, self._factors()):
            n_members = subset.members.sum(0)[layout.column_node]
            per_row.append(importance * borrowed.sum(0) / np.maximum(subset.rows + 1e-9 * n_members, 1e-9))
        weights = np.zeros((len(layout.nodes), len(self.sources)))
        for k, source in enumerate(self.sources):
            rows = layout.totals(source.counts) + 1e-9
            for subset, share in zip(self.subsets, per_row):
                if subset.members[k].any():
                    weights[:, k] += subset.members[k] * np.add.reduceat(share * rows, layout.first_columns)
        return weights / np.maximum(np.add.reduceat(importance, layout.first_columns), 1e-300)[:, None]


def _draw_means(
    centres: Floats, shifted: Bools, resampled: Floats, selection: Selection, shapes: Shapes, rng: np.random.Generator
) -> Floats:
    """The prior means for resampled counts of the target: each row of `centres`, as it is or `shifted`.

    The hypotheses let columns differ from a source one by one, so over many columns a parent's effect would be the
    source's for certain. Some draws therefore rake the means part of the way to the target's margins.
    """
    from pgmpy_ext.priors.raking import rake

    means = centres.copy()
    for k in np.flatnonzero(shifted):
        means[k] = shift(centres[k], resampled, selection.state_group, selection.entry_column)
    if rng.random() < RAKED_SHARE:
        rake(shapes, resampled, means, RAKING_DAMPING)
    return means
