"""The default transfer: per node, an average over hypotheses about which sources share its table, and how closely."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import logsumexp, softmax

from pgmpy_ext.priors.base import Betas, Posterior
from pgmpy_ext.priors.draws import Selection, draw_categories
from pgmpy_ext.priors.guesses import others
from pgmpy_ext.priors.mixture import Mixture, log_rising
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

CLOSENESS = np.array([4, 16, 64, 256, 1e12, 16, 128])  # the most rows per column that a subset can count for
SHIFTED = np.array([0, 0, 0, 0, 0, 1, 1])  # which of these first move the table to the target's base rates
SHIFT_DAMPING = 4.0  # rows that speak against a shift
OTHER_PARENTS = 0.01  # prior odds for a source whose own graph gives the node other parents
MOST_DISAGREEMENT = 0.7  # the log Bayes factor between two sources is clipped here: no two are exactly alike
ALL_SUBSETS = 3  # up to this many sources every subset is tried; beyond, the best 1, 2, 3, 4, 6, 9, ... for each node
ENOUGH_ROWS = 200.0  # a subset with fewer rows for a node starts behind, or a few cells could displace hundreds
INERTIA = 2.0  # nodes' worth of belief in the starting values of what is learnt across nodes


@dataclass
class SourceCounts:
    """What one source offers, on the target's layout."""

    counts: Floats  # per entry; what a fitted model's sample would have held
    covers: Bools  # per node, whether the source has its whole family
    same_parents: Bools  # per node; true if the source has no graph
    tables: Floats | None = None  # a fitted model's own tables, which need no further smoothing
    size: float = 0
    arcs_apart: int = 0  # arcs that only one of the two graphs has


class TransferPrior:
    """The sources, and what can be worked out about them before seeing the target's counts."""

    def __init__(self, layout: Layout, sources: list[SourceCounts]) -> None:
        self.layout, self.sources = layout, sources
        self.counts = np.array([source.counts for source in sources])
        self.covers = np.array([source.covers for source in sources]) & (self.per_node(self.counts) > 0)
        self.odds = np.where([source.same_parents for source in sources], 0, np.log(OTHER_PARENTS))
        self.agreement = np.zeros((len(sources), len(sources), len(layout.nodes)))
        alone = np.array([self._jeffreys(counts[None])[0] for counts in self.counts])
        for s in range(1, len(sources)):
            factor = self._jeffreys(self.counts[:s] + self.counts[s]) - alone[:s] - alone[s]
            self.agreement[s, :s] = factor.clip(-MOST_DISAGREEMENT, MOST_DISAGREEMENT)
        self.subsets: Subsets | None = None

    def per_node(self, flat: Floats) -> Floats:
        """Sums over each node's entries, along the last axis."""
        return np.add.reduceat(flat, self.layout.node_starts[:-1], axis=-1)

    def _jeffreys(self, counts: Floats) -> Floats:
        layout = self.layout
        columns = log_rising(layout.column_width / 2, np.add.reduceat(counts, layout.column_starts[:-1], axis=1))
        return self.per_node(log_rising(np.array(0.5), counts)) - np.add.reduceat(columns, layout.first_columns, axis=1)

    def update(self, counts: Floats, complete: Floats | None = None) -> "TransferPosterior":
        """The posterior for these counts of the target.

        Sources are ranked on the complete rows, and expected counts carry no more evidence than those: imputed
        rows would only confirm the source that they were imputed from.
        """
        complete = counts if complete is None else complete
        members = self._members(complete)
        if self.subsets is None or not np.array_equal(members, self.subsets.members):  # a cache: it changes no result
            self.subsets = Subsets(self, members)
        observed = self.per_node(complete) / np.maximum(self.per_node(counts), 1e-300)
        return TransferPosterior(self.subsets, counts, observed)

    def _members(self, counts: Floats) -> Bools:
        """(subsets, sources, nodes): the subsets to try."""
        n, nodes = self.covers.shape
        if n <= ALL_SUBSETS:
            subsets = [np.isin(range(n), chosen) for k in range(n) for chosen in combinations(range(n), k + 1)]
            return np.repeat(np.array(subsets)[:, :, None], nodes, axis=2)
        single = Subsets(self, np.repeat(np.eye(n, dtype=bool)[:, :, None], nodes, axis=2))
        fit = logsumexp(single.evidence(counts, single.means(counts)), axis=1)
        # A node's few rows rank sources poorly, so a source's standing over all nodes counts too.
        behind = np.where(self.covers, fit - np.where(self.covers, fit, -np.inf).max(0), 0)
        standing = behind.clip(-5, 0).sum(1) / np.maximum(self.covers.sum(1), 1)
        merit = (behind + self.odds + INERTIA * standing[:, None]).round(9)
        merit = np.where(self.covers, merit, -np.inf)
        sizes = np.unique(np.minimum(np.round(1.5 ** np.arange(np.log(n) / np.log(1.5) + 1)), n)).astype(int)
        # Sources that tie enter together, so their order in the list does not matter.
        return (merit >= -np.sort(-merit, axis=0)[sizes - 1, None]) & self.covers


class Subsets:
    """The prior that each subset of sources implies, at each closeness."""

    def __init__(self, prior: TransferPrior, members: Bools) -> None:
        layout, self.prior, self.members = prior.layout, prior, members
        self.layout, self.in_subset = layout, members.astype(float)
        is_model = np.array([source.tables is not None for source in prior.sources])
        tables = np.array([layout.uniform if source.tables is None else source.tables for source in prior.sources])
        source_rows = np.add.reduceat(prior.counts, layout.column_starts[:-1], axis=1)[:, layout.entry_column]
        centres, rows = [], []
        for subset in members:
            inside = subset[:, layout.entry_node]
            pooled, centre = (prior.counts * inside).sum(0), np.zeros(layout.size)
            has_rows = inside[~is_model].any(0)
            if has_rows.any():
                centre = Mixture(layout, pooled).mean
            if not has_rows.all():
                centre = np.where(has_rows, centre, layout.normalise((tables * (source_rows + 1e-9) * inside).sum(0)))
            centres.append(centre)
            rows.append(layout.totals(pooled))
        self.centres, pooled_rows = (
            np.array(centres),
            np.array(rows)[:, None],
        )  # (subsets, entries), (subsets, 1, columns)
        self.strengths = 2 + CLOSENESS[:, None] * pooled_rows / (CLOSENESS[:, None] + pooled_rows)
        self.possible = np.asarray(~(members & ~prior.covers).any(1) & members.any(1))  # (subsets, nodes)
        self.possible[1:] &= (members[1:] != members[:-1]).any(1)
        pairs = np.array([np.einsum("sn,stn,tn->n", one, prior.agreement, one) for one in self.in_subset])
        # In a large subset each source answers for its mean agreement with two others, as it does among three.
        self.agreement = pairs * 2 / np.maximum(members.sum(1) - 1, 2)
        self.volume = -np.log1p(ENOUGH_ROWS / (np.add.reduceat(np.array(rows), layout.first_columns, axis=1) + 1e-9))
        self.odds = np.einsum("hsn,sn->hn", self.in_subset, prior.odds)

    def means(self, counts: Floats) -> Floats:
        """(subsets, 2, entries): each subset's tables as they are, and moved to the target's base rates.

        A state is scaled by its observed over its expected count in the node's other columns. So a hospital where
        a disease is commoner can still lend what raises its risk.
        """
        layout = self.layout
        rows = layout.spread(counts)
        seen = np.flatnonzero(rows)
        observed = others(layout.state_group, seen, counts[seen])
        means = np.repeat(self.centres[:, None], 2, axis=1)
        for centre, shifted in means:
            damping = SHIFT_DAMPING * layout.uniform
            expected = others(layout.state_group, seen, rows[seen] * centre[seen])
            shifted[:] = layout.normalise(centre * (observed + damping) / (expected + damping))
        return means

    def evidence(self, counts: Floats, means: Floats) -> Floats:
        """(subsets, closeness, nodes): the log probability of the target's rows."""
        layout, filled = self.layout, np.flatnonzero(counts)
        rows, result = layout.totals(counts), np.zeros((*self.strengths.shape[:2], len(layout.nodes)))
        seen, column = np.flatnonzero(rows), layout.entry_column[filled]
        nodes, firsts = np.unique(layout.column_node[seen], return_index=True)
        for out, mean, strength in zip(result, means, self.strengths):
            cells = log_rising(
                np.maximum(mean.take(filled, 1), 1e-12)[SHIFTED] * strength.take(column, 1), counts[filled]
            )
            columns = np.add.reduceat(cells, np.searchsorted(column, seen), axis=1)
            out[:, nodes] = np.add.reduceat(columns - log_rising(strength.take(seen, 1), rows[seen]), firsts, axis=1)
        return result


class TransferPosterior(Posterior):
    """The posterior averaged over no transfer and every subset and closeness."""

    def __init__(self, subsets: Subsets, counts: Floats, observed: Floats) -> None:
        layout = self.layout = subsets.layout
        self.subsets, self.counts, self.own = subsets, counts, Mixture(layout, counts)
        own_evidence = np.bincount(layout.column_node, self.own.evidence)
        self.means = subsets.means(counts)
        gain = (subsets.evidence(counts, self.means) - own_evidence) * observed
        self.alone, self.weights = _weigh(subsets, gain, observed > 0)
        self.mean = self.alone[layout.entry_node] * self.own.mean
        for weights, means, strength in zip(self.weights, self.means, subsets.strengths):
            scaled = weights.take(layout.column_node, 1) / (strength + self.own.rows)
            pulls = (np.eye(2)[:, SHIFTED] @ (scaled * strength)).take(layout.entry_column, 1)
            self.mean += counts * scaled.sum(0)[layout.entry_column] + (means * pulls).sum(0)
        self.mean = layout.normalise(self.mean)

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        selection = Selection(self.layout, nodes)
        entries = selection.entries[:, None]
        node = self.layout.entry_node[selection.entries]
        is_first = np.diff(node, prepend=-1) != 0
        weights = np.vstack([*self.weights, self.alone]).T
        hypothesis = draw_categories(weights[node[is_first]], n, rng)[is_first.cumsum() - 1]
        subset, closeness = np.divmod(hypothesis, len(CLOSENESS))
        alone = subset == len(self.means)
        subset[alone] = 0
        strength = self.subsets.strengths[subset, closeness, self.layout.entry_column[entries]]
        borrowed = strength * self.means[subset, SHIFTED[closeness], entries] + self.counts[entries]
        return selection.draw(np.where(alone, self.own.draw_parameters(n, rng, selection), borrowed), rng)

    def marginals(self, part: slice) -> Betas:
        column, node = self.layout.entry_column[part], self.layout.entry_node[part]
        strength, own = self.subsets.strengths[:, :, column], self.own.marginals(part)
        a = self.means[:, SHIFTED, part] * strength + self.counts[part]
        b = np.maximum(strength + self.own.rows[column] - a, 0)
        weights = np.vstack([own[0] * self.alone[node], *self.weights[:, :, node]])
        return weights, np.vstack([own[1], *a]), np.vstack([own[2], *b])

    def source_weights(self) -> Floats:
        """(nodes, sources): each source's share of the estimate. What is left of 1 is the target's own."""
        layout, subsets = self.layout, self.subsets
        rows = np.add.reduceat(subsets.prior.counts, layout.column_starts[:-1], axis=1)
        # Columns count by the rows that they have on either side.
        importance, shares = self.own.rows + rows.mean(0), np.zeros_like(rows)
        for weights, strength, subset in zip(self.weights, subsets.strengths, subsets.members):
            borrowed = (weights.take(layout.column_node, 1) * strength / (strength + self.own.rows)).sum(0)
            lent = (rows + 1e-9) * subset.take(layout.column_node, 1)
            shares += borrowed * lent / np.maximum(lent.sum(0), 1e-300)
        totals = np.add.reduceat(np.vstack([shares * importance, importance]), layout.first_columns, axis=1)
        return (totals[:-1] / np.maximum(totals[-1], 1e-300)).T


def _weigh(subsets: Subsets, gain: Floats, has_rows: Bools) -> tuple[Floats, Floats]:
    """The probability of no transfer (nodes,) and of each other hypothesis (subsets, closeness, nodes).

    `gain` is each hypothesis's log Bayes factor over no transfer. How reliable each source is, how close sources
    tend to be and how often none helps are shared by all nodes, and fitted by EM.
    """
    covers, served = subsets.prior.covers, subsets.possible.any(0)
    reliable, close, none = np.full(len(covers), 0.5), np.full(len(CLOSENESS), 1 / len(CLOSENESS)), 0.5
    informative = served & has_rows
    for _ in range(11):
        prior = (
            subsets.agreement
            + subsets.volume
            + np.einsum("hsn,s->hn", subsets.in_subset, np.log(reliable / (1 - reliable)))
        )
        prior = np.where(subsets.possible, prior, -1e300)
        prior = np.log(np.maximum(softmax(prior, axis=0), 1e-300)) + np.where(subsets.possible, subsets.odds, -1e300)
        joint = prior[:, None] + np.log(close * (1 - none))[:, None] + gain
        # Without rows of its own a node has nothing but the sources to go by.
        own = np.where(served & ~has_rows, -1e300, np.log(none))
        weights = softmax(np.vstack([own, *joint]), axis=0)
        alone, weights = weights[0], weights[1:].reshape(joint.shape)
        used = weights * informative
        by_source = np.einsum("hn,hsn->s", used.sum(1), subsets.in_subset)
        reliable = (by_source + INERTIA / 2) / (covers @ used.sum((0, 1)) + INERTIA)
        close = (used.sum((0, 2)) + INERTIA / len(close)) / (used.sum() + INERTIA)
        none = (alone @ informative + INERTIA / 2) / (informative.sum() + INERTIA)
    return alone, weights
