"""The training rows as numbers: the findings' states in one flat list, and each case's class, site and fold."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from pgmpy_ext.data.dataset import HOLE, Dataset
from pgmpy_ext.tables.layout import Bools, Floats, Ints, starts_of

N_FOLDS = 5  # more were slower and no better
# Counts are kept for subsets of the rows: without each fold, without each pair of folds, and last with all of them.
LEFT_OUT = [*map(set, combinations_with_replacement(range(N_FOLDS), 2)), set()]
# (subsets, folds): 1 where a subset has the fold.
INCLUDES = np.array([[fold not in left_out for fold in range(N_FOLDS)] for left_out in LEFT_OUT], float)
# (folds, folds): the subset without both. The diagonal has those without one.
WITHOUT = np.array([[LEFT_OUT.index({one, other}) for one in range(N_FOLDS)] for other in range(N_FOLDS)])
ALL_ROWS = len(LEFT_OUT) - 1
PSEUDO_COUNT = 0.5  # Jeffreys' prior


class Findings:
    """The variables that predict the class. Their states are numbered in one run, and `hole` comes after the last.

    Attributes
    ----------
    owner : for each state, its finding.
    ordered : for each finding, whether it has three or more states that run from low to high.
    nominal : for each finding, whether its states may differ in any way, whatever their order.
        Numbers without a declared order are both, since they may be codes.
    share : for each state, its smoothed share of the rows.
    rank : for each state, the share of rows below its middle.
    score : for each state of an ordered finding, a standardised number; otherwise 0.
    """

    def __init__(self, dataset: Dataset, values: dict[int, Floats]) -> None:
        """States with an order must be listed in it. `values` has the typical value of each bin of a measurement."""
        self.cardinality = dataset.cardinality
        self.starts = starts_of(self.cardinality)
        self.hole = int(self.starts[-1])
        self.owner = np.repeat(np.arange(len(self.cardinality)), self.cardinality)
        declared = np.array([v.states == v.scale or v.ordered for v in dataset.variables])
        self.ordered = np.array([known or v.ranks is not None for known, v in zip(declared, dataset.variables)])
        self.ordered &= self.cardinality > 2
        self.nominal = ~(self.ordered & declared)
        counts = self.counts(self.states_of(dataset.codes)) + PSEUDO_COUNT
        self.share = counts / self.totals(counts)
        self.rank = self.share.cumsum() - self.share / 2 - self.owner  # each earlier finding has added 1 to the sum
        # Halfway between the values, which suit a linear effect, and their normal scores, which resist outliers.
        normal_scores = self._standardised(ndtri(self.rank.clip(1e-9, 1 - 1e-9)))
        typical = (np.arange(self.hole) - self.starts[self.owner]).astype(float)
        for finding, bins in values.items():
            typical[self.span(finding)] = bins
        self.score = self._standardised(normal_scores + self._standardised(typical)) * self.ordered[self.owner]

    def __len__(self) -> int:
        return len(self.cardinality)

    def span(self, finding: int) -> slice:
        """A finding's states."""
        return slice(self.starts[finding], self.starts[finding + 1])

    def states_of(self, codes: Ints) -> Ints:
        """(rows, findings): the states for codes (findings, rows)."""
        return np.where(codes.T == HOLE, self.hole, codes.T + self.starts[:-1]).astype(np.int32, order="C")

    def codes_of(self, states: Ints) -> Ints:
        """(findings, rows): the codes for states (rows, findings)."""
        return np.where(states == self.hole, HOLE, states - self.starts[:-1]).T.astype(np.int16)

    def totals(self, values: Floats, axis: int = 0) -> Floats:
        """For each state, the sum of `values` over all states of its finding."""
        return np.add.reduceat(values, self.starts[:-1], axis).take(self.owner, axis)

    def counts(self, states: Ints) -> Floats:
        """How many of these rows have each state."""
        return np.bincount(states.ravel(), minlength=self.hole + 1)[:-1].astype(float)

    def centred(self, values: Floats) -> Floats:
        """Values (states, ...) less their finding's mean."""
        return values - self.totals((values.T * self.share).T)

    def _standardised(self, values: Floats) -> Floats:
        values = self.centred(values)
        return values / np.sqrt(np.maximum(self.totals(self.share * values**2), 1e-300))

    def pairs(self, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
        """Every pair of states of each of some pairs of findings: which pair it is, and the two states."""
        sizes = self.cardinality[first] * self.cardinality[second]
        pair = np.repeat(np.arange(len(sizes)), sizes)
        one, other = np.divmod(np.arange(sizes.sum()) - starts_of(sizes)[pair], self.cardinality[second][pair])
        return pair, self.starts[first][pair] + one, self.starts[second][pair] + other


@dataclass
class Cases:
    """Rows with a known class. Site 0 is the target, and the others are sources."""

    states: Ints  # (rows, findings)
    classes: Ints
    sites: Ints
    folds: Ints
    n_classes: int

    @classmethod
    def dealt(cls, states: Ints, classes: Ints, sites: Ints, n_classes: int, rng: np.random.Generator) -> "Cases":
        """The cases, with each site's classes spread evenly over the folds. The order of the rows plays no part."""
        by_content = np.lexsort([classes, *states.T, sites])
        order = by_content[rng.permutation(len(classes))]
        by_site_and_class = np.lexsort([classes[order], sites[order]])
        folds = np.empty(len(order), np.intp)
        folds[by_site_and_class] = np.arange(len(order)) % N_FOLDS
        return cls(states[order], classes[order], sites[order], folds, n_classes)

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, rows: Bools) -> "Cases":
        """A copy of some cases."""
        return replace(
            self, states=self.states[rows], classes=self.classes[rows], sites=self.sites[rows], folds=self.folds[rows]
        )

    @cached_property
    def outcomes(self) -> Floats:
        """(rows, classes): 1 at each row's class."""
        return np.eye(self.n_classes)[self.classes]

    @cached_property
    def log_rates(self) -> Floats:
        """(sites, classes): the log of each site's smoothed base rates."""
        counts = np.full((self.sites.max() + 1, self.n_classes), PSEUDO_COUNT)
        np.add.at(counts, (self.sites, self.classes), 1)
        return np.log(counts / counts.sum(1, keepdims=True))

    @cached_property
    def source_indicators(self) -> Floats:
        """(rows, sources that have rows): 1 at each row's source."""
        return (self.sites[:, None] == np.unique(self.sites[self.sites > 0])).astype(float)

    def counts(self, n_states: int) -> Floats:
        """(subsets, states, classes): how many rows of each subset have each state."""
        shape = (N_FOLDS, n_states + 1, self.n_classes)
        entries = (self.folds[:, None] * (n_states + 1) + self.states) * self.n_classes + self.classes[:, None]
        by_fold = np.bincount(entries.ravel(), minlength=np.prod(shape)).reshape(shape)
        return np.tensordot(INCLUDES, by_fold[:, :-1], 1)


def indicators(cells: Ints, n_cells: int) -> sparse.csr_array:
    """(rows, cells): 1 at each of a row's cells (rows, any). A product with it sums a table's entries by row."""
    row_starts = np.arange(len(cells) + 1) * cells.shape[1]
    return sparse.csr_array((np.ones(cells.size), cells.ravel(), row_starts), (len(cells), n_cells))


def with_hole(table: Floats, axis: int = 0) -> Floats:
    """A table with zeros at the end of an axis, where a hole looks."""
    shape = list(table.shape)
    shape[axis] = 1
    return np.concatenate([table, np.zeros(shape)], axis)
