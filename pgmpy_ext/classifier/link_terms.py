"""What each link adds to its two findings' terms: log P(a, b | class) / P(a | class) P(b | class)."""

import numpy as np

from pgmpy_ext.classifier.findings import PSEUDO_COUNT, Cases, with_hole
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.terms import SPREAD_STRENGTH, BellTerms, log_bell
from pgmpy_ext.tables.layout import Floats, Ints

LINK_STRENGTH = 20.0  # of the pull of a class's dependence towards that of all classes, in rows
MARGIN_STRENGTH = 2.0  # likewise for its margins
MOST_CORRELATION = 0.97  # copies of a column would otherwise have an infinite density


class LinkTerms:
    """Two kinds: from the counts of merged levels and, between ordered findings, from a bell curve of both.

    Where a link has both, each counts half.
    """

    def __init__(self, forest: Forest, cases: Cases, bells: BellTerms, subset: int) -> None:
        """`cases` are the rows of `subset`."""
        self.forest = forest
        self._is_bell = forest.findings.ordered[forest.parents] & forest.findings.ordered[forest.children]
        self._ratios, _ = _counted_ratios(forest, cases)
        self._standardised = bells.standardised[subset]
        self._correlation = _correlations(forest, cases, bells.mean[subset], bells.deviation[subset])

    def summed(self, states: Ints) -> Floats:
        """(kinds, rows, classes): the sum over the links of which a row shows both ends."""
        parent = states[:, self.forest.parents]
        child = states[:, self.forest.children]
        known = np.maximum(parent, child) < self.forest.findings.hole
        link = np.broadcast_to(np.arange(len(self.forest)), known.shape)
        terms = self._terms(link.ravel(), parent.ravel(), child.ravel())
        return (known[:, None, :] @ terms.reshape(2, *known.shape, terms.shape[2]))[:, :, 0]

    def tables(self) -> Floats:
        """(kinds, cells, classes)."""
        return self._terms(*self.forest.cells)

    def _terms(self, link: Ints, parent: Ints, child: Ints) -> Floats:
        """(kinds, entries, classes), for entries that each have a link and the states at its two ends."""
        local = self.forest.levels.local
        terms = np.zeros((2, len(link), self._ratios.shape[3]))
        n_kinds = 1 + self._is_bell[:, None, None, None]
        terms[0] = (self._ratios / n_kinds)[link, local[parent], local[child]]

        # Standardised scores with correlation r lie at the squared distance (a² − 2rab + b²) / (1 − r²).
        bell = np.flatnonzero(self._is_bell[link])
        a = self._standardised.take(parent[bell], 0)
        b = self._standardised.take(child[bell], 0)
        correlation = self._correlation.take(link[bell], 0)
        unexplained = 1 - correlation**2
        joint = log_bell((a**2 - 2 * correlation * a * b + b**2) / unexplained, 2) - np.log(unexplained) / 2
        terms[1, bell] = (joint - log_bell(a**2, 1) - log_bell(b**2, 1)) / 2
        return terms


def dependence(forest: Forest, cases: Cases) -> Floats:
    """For each of the forest's cells, the ratio as all classes share it."""
    link, parent, child = forest.cells
    _, shared = _counted_ratios(forest, cases)
    return shared[link, forest.levels.local[parent], forest.levels.local[child]]


def _counted_ratios(forest: Forest, cases: Cases) -> tuple[Floats, Floats]:
    """The log ratios (links, levels, levels, classes), and the ratios that all classes share.

    Without the classes, shared = (count + 1) / (count expected under independence in each class + 1). A class's joint
    distribution is its counts plus `LINK_STRENGTH` rows that are spread as its margins times `shared`.
    """
    levels = forest.levels
    counts = levels.pair_counts(cases, forest.parents, forest.children)  # (levels, levels, classes, links)
    rows = counts.sum((0, 1))

    def margin(counts: Ints, n_levels: Ints) -> Floats:
        """(levels, classes, links), pulled towards that of all classes."""
        exists = np.arange(len(counts))[:, None, None] < n_levels
        overall = counts.sum(1, keepdims=True) + np.where(exists, PSEUDO_COUNT, 1e-9)
        return (counts + MARGIN_STRENGTH * overall / overall.sum(0)) / (rows + MARGIN_STRENGTH)

    independent = margin(counts.sum(1), levels.cardinality[forest.parents])[:, None]
    independent = independent * margin(counts.sum(0), levels.cardinality[forest.children])
    shared = (counts.sum(2, keepdims=True) + 1) / ((independent * rows).sum(2, keepdims=True) + 1)
    expected = independent * shared
    joint = (counts + LINK_STRENGTH * expected / expected.sum((0, 1))) / (rows + LINK_STRENGTH)
    ratios = np.log(joint / joint.sum(0) / joint.sum(1, keepdims=True))
    return ratios.transpose(3, 0, 1, 2), shared[:, :, 0].transpose(2, 0, 1)


def _correlations(forest: Forest, cases: Cases, mean: Floats, deviation: Floats) -> Floats:
    """(links, classes): that of the two ends' scores, pulled towards that of all classes."""
    score = with_hole(forest.findings.score)
    parent = cases.states[:, forest.parents]
    child = cases.states[:, forest.children]
    known = np.maximum(parent, child) < forest.findings.hole
    a = score[parent] - mean[forest.parents].T[cases.classes]
    b = score[child] - mean[forest.children].T[cases.classes]
    scatter = (a * b * known).T @ cases.outcomes
    rows = known.T @ cases.outcomes
    pooled = scatter.sum(1, keepdims=True) / (rows.sum(1, keepdims=True) + 2)
    covariance = (scatter + SPREAD_STRENGTH * pooled) / (rows + SPREAD_STRENGTH)
    correlation = covariance / deviation[forest.parents] / deviation[forest.children]
    return correlation.clip(-MOST_CORRELATION, MOST_CORRELATION)
