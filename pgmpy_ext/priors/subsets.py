"""Which subsets of the sources the default transfer tries, and the prior that each implies."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from pgmpy_ext.priors.base import SourceCounts
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

# Each subset is tried at each closeness κ: the most rows per column that it can count for.
CLOSENESS = np.array([4, 16, 64, 256, 1e12, 16, 128])
# Per closeness, which of a subset's two `prior_means` it takes: 1 for the one moved to the target's base rates
SHIFTED = np.array([0, 0, 0, 0, 0, 1, 1])
LEAST_STRENGTH = 2.0  # what a subset's estimate counts for in a column for which it has no rows
SHIFT_DAMPING = 4.0  # rows that speak against a shift

OTHER_PARENTS = 0.01  # prior odds for a source whose own graph gives the node other parents
MOST_DISAGREEMENT = 0.7  # the log Bayes factor between sources is clipped here: no two are exactly alike
ENOUGH_ROWS = 200.0  # a subset with fewer rows for a node starts behind, or a few cells could displace hundreds

ALL_SUBSETS = 3  # up to this many sources every subset is tried; beyond, the best 1, 2, 3, 5, 8, ... for each node
GROWTH = 1.5  # from one of those sizes to the next; less is slower
STANDING = 2.0  # in a node's ranking, how many nodes' worth a source's mean fit over all nodes counts for
FURTHEST_BEHIND = 5.0  # in log-likelihood; the most that one node can cost a source's standing


@dataclass
class Subset:
    """Some of the sources for each node, pooled."""

    members: Bools  # (sources, nodes)
    centre: Floats  # per entry, the table that the members estimate
    rows: Floats  # per column
    log_prior: Floats  # per node, from the members' agreement and rows; -inf if the subset is not tried for it
    log_odds: Floats  # per node, from the members' graphs; unlike `log_prior`, this also favours no transfer


class Sources:
    """The sources, with what can be worked out about them before the target's counts are seen.

    Attributes
    ----------
    covers : (sources, nodes), whether the source has rows for the node's whole family.
    log_odds : (sources, nodes), the prior log odds that the source's own graph leaves it.
    log_marginal : per source and node, the log probability of its rows by themselves.
    """

    def __init__(self, own: MixturePrior, sources: list[SourceCounts]) -> None:
        self.own = own
        layout = own.layout
        self.layout = layout
        self.sources = sources
        self.covers = np.array([source.covers & (per_node(layout, source.counts) > 0) for source in sources])
        self.log_odds = np.where([source.same_parents for source in sources], 0, np.log(OTHER_PARENTS))
        self.log_marginal = [self._predict(source.counts, np.zeros(layout.size)) for source in sources]

    def all_subsets(self) -> list[Subset]:
        """Every subset but the empty one."""
        numbers = range(len(self.sources))
        subsets = []
        for size in range(1, len(numbers) + 1):
            for chosen in combinations(numbers, size):
                members = np.isin(numbers, chosen)[:, None].repeat(len(self.layout.nodes), axis=1)
                all_cover = (members & self.covers).sum(0) == size
                subsets.append(self._pool(members, tried=all_cover))
        return subsets

    def best_subsets(self, counts: Floats) -> list[Subset]:
        """For each node, growing numbers of the sources that predict the target's counts best."""
        n_sources = len(self.sources)
        merit = self._merit(counts)
        descending = -np.sort(-merit, axis=0)
        powers = GROWTH ** np.arange(np.log(n_sources) / np.log(GROWTH) + 1)
        sizes = np.unique(np.minimum(powers.round().astype(int), n_sources))
        previous = np.zeros_like(self.covers)
        subsets = []
        for size in sizes:
            # Sources that tie enter together, so their order in the list does not matter.
            members = (merit >= descending[size - 1]) & self.covers
            subsets.append(self._pool(members, tried=(members != previous).any(0)))
            previous = members
        return subsets

    def _merit(self, counts: Floats) -> Floats:
        """(sources, nodes). A node's few rows rank sources poorly, so a source's standing over all nodes counts too."""
        layout = self.layout
        fits = np.empty(self.covers.shape)
        for k, source in enumerate(self.sources):
            centre = source.tables
            if centre is None:  # a rough estimate will do for a ranking: each column gets one row like the margin
                margin = np.bincount(layout.state_group, source.counts)[layout.state_group]
                centre = layout.normalise(source.counts + layout.normalise(margin + layout.uniform))
            means = prior_means(layout, centre, counts)
            fits[k] = logsumexp(log_evidence(layout, counts, means, layout.totals(source.counts)), axis=0)
        best = np.where(self.covers, fits, -np.inf).max(0)
        behind = np.where(self.covers, fits - best, 0)
        standing = np.maximum(behind, -FURTHEST_BEHIND).sum(1) / np.maximum(self.covers.sum(1), 1)
        merit = behind + self.log_odds + STANDING * standing[:, None]
        return np.where(self.covers, merit.round(9), -np.inf)

    def _pool(self, members: Bools, tried: Bools) -> Subset:
        """The subset with these members (sources, nodes), as a hypothesis for the nodes where it is `tried`."""
        layout = self.layout
        pooled = np.zeros(layout.size)
        for k in np.flatnonzero(members.any(1)):
            pooled += self.sources[k].counts * members[k, layout.entry_node]
        # log(M / (M + ENOUGH_ROWS)), where the subset has M rows for the node
        volume = -np.log1p(ENOUGH_ROWS / (per_node(layout, pooled) + 1e-9))
        return Subset(
            members=members,
            centre=self._centre(members, pooled),
            rows=layout.totals(pooled),
            log_prior=np.where(tried, self._agreement(members, pooled) + volume, -np.inf),
            log_odds=(members * self.log_odds).sum(0),
        )

    def _centre(self, members: Bools, pooled: Floats) -> Floats:
        """The default estimate from the pooled counts. Where all members are fitted models, their tables' mean."""
        layout = self.layout
        has_rows = np.zeros(len(layout.nodes), bool)
        tables = np.zeros(layout.size)
        for k in np.flatnonzero(members.any(1)):
            source = self.sources[k]
            if source.tables is None:
                has_rows |= members[k]
            else:
                tables += source.tables * (layout.spread(source.counts) + 1e-9) * members[k, layout.entry_node]
        if not has_rows.any():
            return layout.normalise(tables)
        return np.where(has_rows[layout.entry_node], self.own.update(pooled).mean, layout.normalise(tables))

    def _agreement(self, members: Bools, pooled: Floats) -> Floats:
        """Per node, the sum over the members of the log Bayes factor for sharing a table with the other members."""
        size = members.sum(0)
        total = np.zeros(len(size))
        for k in np.flatnonzero((members & (size > 1)).any(1)):
            counts = self.sources[k].counts
            factor = self._predict(counts, np.maximum(pooled - counts, 0)) - self.log_marginal[k]
            total += members[k] * factor.clip(-MOST_DISAGREEMENT, MOST_DISAGREEMENT)
        return np.where(size == 2, total / 2, total)  # two members have the same factor, which counts once

    def _predict(self, counts: Floats, given: Floats) -> Floats:
        """Per node, the log probability of some rows after others, under Jeffreys' prior."""
        from pgmpy_ext.priors.likelihood import log_marginals

        layout = self.layout
        by_column = log_marginals(layout.column_starts, counts, given + 0.5, np.ones(len(layout.column_node)))
        return np.add.reduceat(by_column, layout.first_columns)


def per_node(layout: Layout, flat: Floats) -> Floats:
    """The sum of each node's entries."""
    return np.add.reduceat(flat, layout.node_starts[:-1])


def strengths(rows: Floats) -> Floats:
    """(closeness, columns): the sum of the prior's pseudo-counts, 2 + κ M / (κ + M), where a subset has M rows."""
    return LEAST_STRENGTH + CLOSENESS[:, None] * rows / (CLOSENESS[:, None] + rows)


def shift(centre: Floats, counts: Floats, state_group: Ints, entry_column: Ints) -> Floats:
    """A subset's tables, moved to the base rates of the target's counts.

    A state is scaled by its observed over its expected count in the node's other columns. So a hospital where a
    disease is commoner can still lend what raises its risk.
    """
    damping = SHIFT_DAMPING / np.bincount(entry_column)[entry_column]
    expected = centre * np.bincount(entry_column, counts)[entry_column]
    observed_elsewhere = np.bincount(state_group, counts)[state_group] - counts
    expected_elsewhere = np.bincount(state_group, expected)[state_group] - expected
    shifted = centre * (observed_elsewhere + damping) / (expected_elsewhere + damping)
    return shifted / np.bincount(entry_column, shifted)[entry_column]


def prior_means(layout: Layout, centre: Floats, counts: Floats) -> Floats:
    """(2, entries): a subset's centre as it is, and shifted to the base rates of `counts`. `SHIFTED` indexes them."""
    return np.array([centre, shift(centre, counts, layout.state_group, layout.entry_column)])


def log_evidence(layout: Layout, counts: Floats, means: Floats, rows: Floats) -> Floats:
    """(closeness, nodes): the log probability of the target's rows, given a subset's `prior_means` and `rows`."""
    from pgmpy_ext.priors.likelihood import log_marginals

    by_column = [
        log_marginals(layout.column_starts, counts, means[shifted], strength)
        for shifted, strength in zip(SHIFTED, strengths(rows))
    ]
    return np.add.reduceat(by_column, layout.first_columns, axis=1)
