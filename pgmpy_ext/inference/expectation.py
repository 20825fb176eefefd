"""The counts that rows with holes are expected to have under given tables, or have in a random completion."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.inference.elimination import Moments
from pgmpy_ext.inference.gibbs import Chains
from pgmpy_ext.inference.groups import find_groups, merge_groups, total_weights
from pgmpy_ext.inference.ordering import order_holes
from pgmpy_ext.inference.plan import NO_MOMENTS, NOTHING, Plan
from pgmpy_ext.inference.structure import as_rows, graph_of
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Ints, Layout, RandomState

EXACT_CELLS = 1 << 18  # a group that needs more in one step is sampled: EM solves each group in every iteration
CELLS_AT_A_TIME = 1 << 22  # of the frame; identical groups are merged within such a block of rows
MOST_CHAINS = 10_000  # for one group; below this, each row that it stands for gets its own
SWEEPS = 10  # of each chain in one E-step
FLOOR = 1e-12  # a row that the tables rule out still gets a share, so that EM can recover


@dataclass
class Block:
    """The distinct groups of some rows, with the weight behind each: those solved exactly, and those sampled."""

    plan: Plan
    weights: Floats
    chains: Chains | None
    chain_weights: Floats


class Expectation:
    """The E-step for one data set. Holes are grouped and ordered once, for all iterations.

    Attributes
    ----------
    complete : the counts of the rows that are complete for each family.
    exact : whether no group is too large for exact inference. The others are left to Gibbs sampling.
    """

    def __init__(self, layout: Layout, dataset: Dataset, random_state: RandomState = 0) -> None:
        self.layout = layout
        self.graph = graph_of(layout.families, layout.cardinality)
        self.rng = np.random.default_rng(random_state)
        self.complete = count(layout, dataset)
        weights = np.ones(dataset.n_rows) if dataset.weights is None else dataset.weights
        holed = np.flatnonzero((dataset.codes.min(0) < 0) & dataset.filled & (weights > 0))
        n_blocks = len(holed) * len(layout.nodes) // CELLS_AT_A_TIME + 1
        self.blocks = [self._block(dataset.codes[:, rows], weights[rows]) for rows in np.array_split(holed, n_blocks)]
        self.exact = all(block.chains is None for block in self.blocks)

    def _block(self, codes: Ints, row_weights: Floats) -> Block:
        graph = self.graph
        found = find_groups(graph, as_rows(graph, codes), NOTHING, np.ones(len(codes), bool))
        groups, labels = merge_groups(graph, found)
        weights = total_weights(labels, row_weights[found.row])
        order_holes(graph, groups, NOTHING)
        small = groups.largest <= EXACT_CELLS
        large = np.flatnonzero(~small)
        n_chains = np.ceil(weights[large]).clip(max=MOST_CHAINS).astype(int)
        chains = Chains(graph, groups.select(np.repeat(large, n_chains))) if len(large) else None
        chain_weights = np.repeat(weights[large] / n_chains, n_chains)
        return Block(Plan(graph, groups.select(small)), weights[small], chains, chain_weights)

    def expected_counts(self, tables: Floats, moments: Moments = NO_MOMENTS) -> tuple[Floats, float]:
        """The expected counts, and the log-likelihood of what was observed; NaN for that unless all is `exact`."""
        tables = np.maximum(tables, FLOOR)
        counts = self.complete.copy()
        log_likelihood = float(xlogy(counts, tables).sum())
        for block in self.blocks:
            log_likelihood += block.plan.add_expected_counts(tables[None], block.weights, counts[None], moments=moments)
            if block.chains:
                block.chains.add_counts(tables, block.chain_weights, counts, SWEEPS, self.rng)
        return counts, log_likelihood if self.exact else np.nan

    def drawn_counts(self, tables: Floats, rng: np.random.Generator) -> Floats:
        """The counts of one random completion of the rows."""
        tables = np.maximum(tables, FLOOR)
        counts = self.complete.copy()
        for block in self.blocks:
            block.plan.add_drawn_counts(tables, block.weights, counts, rng)
            if block.chains:
                block.chains.add_counts(tables, block.chain_weights, counts, 1, rng)
        return counts

    def assess(self, tables: Floats) -> tuple[Floats, float]:
        """Per entry, the share of its column's expected count that amounts to complete rows; and the log-likelihood.

        The share is the observed information over the complete-data information (Louis, 1982): with s the score of
        one row, the sum of E[s]² over that of E[s²]. Groups that are sampled are given no credit.
        """
        layout = self.layout
        n_columns = len(layout.column_node)
        moments = Moments(
            column=layout.entry_column,
            entry_sums=np.zeros(layout.size),
            column_sums=np.zeros(n_columns),
            entry_share=np.zeros(layout.size),
            column_share=np.zeros(n_columns),
        )
        counts, log_likelihood = self.expected_counts(tables, moments)
        # A complete row on entry e has s = 1ₑ − θ, and so |s|² = 1 − 2θₑ + Σθ².
        purity = layout.spread(tables**2)
        squared_score = 1 - 2 * tables + purity
        whole = layout.spread(counts * squared_score)
        seen = layout.spread(self.complete * squared_score + moments.entry_sums)
        seen += purity * moments.column_sums[layout.entry_column]
        return np.divide(seen, whole, out=np.ones(layout.size), where=whole > 1e-9).clip(0, 1), log_likelihood
