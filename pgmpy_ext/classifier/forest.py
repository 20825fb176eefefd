"""Links between findings that depend on each other given the class: a maximum spanning forest of Bayes factors."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import gammaln

from pgmpy_ext.classifier.findings import PSEUDO_COUNT, Cases, Findings, indicators
from pgmpy_ext.tables.layout import MAX_ENTRIES, Floats, Ints, starts_of

ORDERED_LEVELS = 3  # to which an ordered finding is merged when dependence is counted
MOST_LEVELS = 8  # of any other finding; its rarer states share the last
PRIOR_ROWS = 8.0  # of the Dirichlet prior, for each class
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
        self.starts = starts_of(self.cardinality)
        self.flat = np.append(self.starts[findings.owner] + local[:-1], self.starts[-1])


class Forest:
    """Links from `parents` to `children`, each parent before its children. A cell is a pair of a link's states."""

    def __init__(self, levels: Levels, cases: Cases) -> None:
        self.levels = levels
        self.findings = findings = levels.findings
        # A link starts at odds of one to the number of findings, so that many findings bring no more false links each.
        evidence = np.triu(_log_bayes_factors(self.levels, cases) - np.log(len(findings)), 1)
        tree = minimum_spanning_tree(-np.maximum(evidence, 0)).tocoo()
        strongest = np.argsort(tree.data, kind="stable")
        links = np.column_stack([tree.row, tree.col])[strongest]
        entries = findings.cardinality[links].prod(1).cumsum() + findings.hole + 1
        directed = list(_directed(links[entries * cases.n_classes <= MAX_ENTRIES].tolist()))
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
        waiting = [] if root in reached else [root]
        while waiting:
            parent = waiting.pop()
            reached.add(parent)
            children = [child for child in neighbours[parent] if child not in reached]
            yield from ((parent, child) for child in children)
            waiting += children


def _log_bayes_factors(levels: Levels, cases: Cases) -> Floats:
    """(findings, findings): for dependence within each class, on the rows that have both.

    With L the Dirichlet-multinomial log evidence, it is Σ over classes of L(pair) − L(one) − L(other).
    """
    starts = levels.starts[:-1]
    n_levels = levels.starts[-1]
    owner = np.repeat(np.arange(len(starts)), levels.cardinality)
    flat = levels.flat[cases.states]
    shares = np.bincount(flat.ravel(), minlength=n_levels + 1)[:-1] + PSEUDO_COUNT
    shares /= np.add.reduceat(shares, starts)[owner]
    joint = np.zeros((len(starts), len(starts)))
    margins = np.zeros((n_levels, len(starts)))  # a level's evidence, on the rows that have another finding
    n_common = np.zeros_like(joint)
    step = max(CELLS_AT_A_TIME // (n_levels * MOST_LEVELS), 1)
    for label in np.flatnonzero(np.bincount(cases.classes) > 1):
        shown = indicators(flat[cases.classes == label], n_levels + 1).astype(np.float32).toarray()[:, :-1]
        for first in range(0, len(starts), step):
            block = slice(first, min(first + step, len(starts)))
            rows = slice(levels.starts[block.start], levels.starts[block.stop])
            block_starts = starts[block] - rows.start
            counts = (shown[:, rows].T @ shown).astype(float)
            evidence = _rising(PRIOR_ROWS * np.outer(shares[rows], shares), counts)
            joint[block] += np.add.reduceat(np.add.reduceat(evidence, block_starts), starts, 1)
            totals = np.add.reduceat(counts, starts, 1)
            margins[rows] += gammaln(PRIOR_ROWS * shares[rows, None] + totals) - gammaln(
                PRIOR_ROWS * shares[rows, None]
            )
            n_common[block] += gammaln(PRIOR_ROWS + np.add.reduceat(totals, block_starts)) - gammaln(PRIOR_ROWS)
    single = np.add.reduceat(margins, starts)
    return joint - single - single.T + n_common


def _rising(prior: Floats, counts: Floats) -> Floats:
    """log Γ(a + n) − log Γ(a), worked out only where n is not 0."""
    result = np.zeros_like(counts)
    filled = counts > 0
    prior = prior[filled]
    result[filled] = gammaln(prior + counts[filled]) - gammaln(prior)
    return result
