"""Links between findings that depend on each other given the class: a maximum spanning forest of Bayes factors."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import gammaln

from pgmpy_ext.classifier.findings import Cases, Findings, indicators
from pgmpy_ext.tables.layout import MAX_ENTRIES, Floats, Ints, starts_of

ORDERED_LEVELS = 3  # to which an ordered finding is merged when dependence is counted
MOST_LEVELS = 8  # of any other finding; its rarer states share the last
PRIOR_ROWS = 8.0  # of the Dirichlet prior, for each class
CANDIDATES = 6  # partners of each finding whose Bayes factor is worked out; more were slower and no better
CELLS_AT_A_TIME = 1 << 22


class Levels:
    """The findings' states merged into a few levels each, so that a table of two is not mostly empty."""

    def __init__(self, findings: Findings) -> None:
        local = np.append(np.arange(findings.hole) - findings.starts[findings.owner], -1)
        for finding in np.flatnonzero(findings.cardinality > ORDERED_LEVELS).tolist():
            span = findings.span(finding)
            if findings.nominal[finding]:
                by_share = np.argsort(np.argsort(-findings.share[span], kind="stable"))
                local[span] = np.minimum(by_share, MOST_LEVELS - 1)
            else:
                thirds = (findings.rank[span] * ORDERED_LEVELS).astype(int)
                local[span] = np.append(0, (np.diff(thirds) > 0).cumsum())
        self.findings = findings
        self.local = local  # for each state, its level within its finding; -1 for a hole
        self.cardinality = np.maximum.reduceat(local[:-1], findings.starts[:-1]) + 1
        self.owner = np.repeat(np.arange(len(findings)), self.cardinality)  # of each level, numbered in one run
        # For each state, its level in that run. A hole comes after the last.
        self.flat = np.append(starts_of(self.cardinality)[findings.owner] + local[:-1], len(self.owner))
        self.shares = np.zeros((MOST_LEVELS, len(findings)))  # of the rows, at each level of each finding
        np.add.at(self.shares, (local[:-1], findings.owner), findings.share)

    def pair_counts(self, cases: Cases, first: Ints, second: Ints) -> Ints:
        """(levels, levels, classes, pairs): the rows that have both findings of each pair."""
        width = int(self.cardinality[np.append(first, second)].max(initial=1)) + 1  # the first place is for holes
        shape = (width, width, cases.n_classes, len(first))
        counts = np.zeros(np.prod(shape), np.intp)
        step = max(CELLS_AT_A_TIME // max(len(first), 1), 1)
        for start in range(0, len(cases), step):
            rows = slice(start, start + step)
            places = self.local[cases.states[rows]] + 1
            cells = (places[:, first] * width + places[:, second]) * cases.n_classes + cases.classes[rows, None]
            counts += np.bincount((cells * len(first) + np.arange(len(first))).ravel(), minlength=len(counts))
        return counts.reshape(shape)[1:, 1:]


class Forest:
    """Links from `parents` to `children`, each parent before its children. A cell is a pair of a link's states."""

    def __init__(self, levels: Levels, cases: Cases) -> None:
        self.levels = levels
        self.findings = findings = levels.findings
        # A link starts at odds of one to the number of findings, so that many findings bring no more false links each.
        first, second = _candidates(levels, cases)
        evidence = _log_bayes_factors(levels, cases, first, second) - np.log(len(findings))
        likely = evidence > 0
        costs = sparse.csr_matrix((-evidence[likely], (first[likely], second[likely])), (len(findings),) * 2)
        tree = minimum_spanning_tree(costs).tocoo()
        strongest = np.argsort(tree.data, kind="stable")
        links = np.column_stack([tree.row, tree.col])[strongest]
        entries = findings.cardinality[links].prod(1).cumsum() + findings.hole + 1
        has_room = entries * cases.n_classes <= MAX_ENTRIES  # in the network's tables, for the links so far
        directed = list(_directed(links[has_room].tolist()))
        self.parents, self.children = np.array(directed, np.intp).reshape(-1, 2).T
        self.cell_starts = starts_of(findings.cardinality[self.parents] * findings.cardinality[self.children])
        self.n_cells = int(self.cell_starts[-1])

    def __len__(self) -> int:
        return len(self.children)

    @cached_property
    def cells(self) -> tuple[Ints, Ints, Ints]:
        """For each cell, its link, the parent's state and the child's."""
        return self.findings.pairs(self.parents, self.children)

    def cells_of(self, states: Ints) -> Ints:
        """(rows, links): each row's cell, or `n_cells` if either state is a hole."""
        findings = self.findings
        parent = states[:, self.parents]
        child = states[:, self.children]
        within = (parent - findings.starts[self.parents]) * findings.cardinality[self.children]
        within += child - findings.starts[self.children]
        return np.where(np.maximum(parent, child) == findings.hole, self.n_cells, self.cell_starts[:-1] + within)


def _directed(links: list[list[int]]) -> Iterator[tuple[int, int]]:
    """The links of a forest, pointing away from each tree's lowest finding."""
    neighbours: dict[int, list[int]] = {}
    for one, other in sorted(links):
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    reached = set()
    for root in sorted(neighbours):
        if root in reached:
            continue
        waiting = [root]
        while waiting:
            parent = waiting.pop()
            reached.add(parent)
            children = [child for child in neighbours[parent] if child not in reached]
            yield from ((parent, child) for child in children)
            waiting += children


def _candidates(levels: Levels, cases: Cases) -> tuple[Ints, Ints]:
    """Pairs of findings, the lower first: each finding with the few whose χ² with it, given the class, is highest."""
    n_findings = len(levels.cardinality)
    if n_findings <= 2 * CANDIDATES:
        return np.triu_indices(n_findings, 1)  # type: ignore[return-value]
    n_levels = len(levels.owner)
    by_finding = indicators(levels.owner[:, None], n_findings).T.astype(np.float32).tocsr()
    excess = np.zeros((n_findings, n_findings), np.float32)  # χ² less twice its degrees of freedom
    step = max(CELLS_AT_A_TIME // n_levels, 1)
    for label in np.flatnonzero(np.bincount(cases.classes) > 1):
        shown = indicators(levels.flat[cases.states[cases.classes == label]], n_levels + 1)
        shown = shown.astype(np.float32).toarray()[:, :-1].T  # (levels, rows)
        known = (by_finding @ shown)[levels.owner]
        shares = (shown.sum(1) / known.sum(1).clip(1))[:, None]
        # With z = (indicator − share) / √share, χ² is the sum of (z·z′)² / n over a pair's levels.
        z = (shown - shares * known) / np.sqrt(shares.clip(1e-9) * np.sqrt(np.float32(shown.shape[1])))
        squares = [by_finding @ np.square(z @ z[first : first + step].T) for first in range(0, n_levels, step)]
        freedom = (by_finding @ (shares[:, 0] > 0) - 1).clip(0)
        excess += by_finding @ np.hstack(squares).T - np.outer(2 * freedom, freedom)
    np.fill_diagonal(excess, -np.inf)
    chosen = excess >= np.partition(excess, -CANDIDATES)[:, -CANDIDATES, None]
    chosen &= chosen.cumsum(1) <= 2 * CANDIDATES  # copies of one column would all tie
    return np.nonzero(np.triu(chosen | chosen.T, 1))  # type: ignore[return-value]


def _log_bayes_factors(levels: Levels, cases: Cases, first: Ints, second: Ints) -> Floats:
    """For each pair's dependence within each class, on the rows that have both.

    With L the Dirichlet-multinomial log evidence, it is Σ over classes of L(pair) − L(one) − L(other).
    """
    counts = levels.pair_counts(cases, first, second)
    shares_first = levels.shares[: len(counts), None, first]
    shares_second = levels.shares[: len(counts), None, second]

    def log_evidence(shares: Floats, counts: Ints) -> Floats:
        """Σ log Γ(a + n) − log Γ(a) for each pair, worked out only where n is not 0."""
        filled = np.nonzero(counts)
        prior = PRIOR_ROWS * np.broadcast_to(shares, counts.shape)[filled]
        return np.bincount(filled[-1], gammaln(prior + counts[filled]) - gammaln(prior), len(first)).astype(float)

    joint = log_evidence(shares_first[:, None] * shares_second, counts)
    margins = log_evidence(shares_first, counts.sum(1)) + log_evidence(shares_second, counts.sum(0))
    return joint - margins + log_evidence(np.ones(1), counts.sum((0, 1)))
