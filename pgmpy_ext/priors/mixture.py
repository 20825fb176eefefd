"""The default prior: for each column, a mixture of Dirichlets whose weights are learnt from the network's own counts.

`guesses.py` gives the means that the components are centred on, `components.py` the components, `likelihood.py`
how well each predicts a column, and `weights.py` their weights. Those are compiled, and so imported on first use.
"""

from typing import TYPE_CHECKING

import numpy as np

from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.priors.design import design_of
from pgmpy_ext.priors.draws import Parameters, Selection, draw_with_doubt
from pgmpy_ext.priors.families import canonical_families, families_of
from pgmpy_ext.tables.layout import Floats, Ints, Layout

if TYPE_CHECKING:
    from pgmpy_ext.priors.components import Columns


RAKED_SHARE = 0.55  # of the draws; more covers strong main effects better, and single entries worse

# Under EM, for `witnessed_counts`
ECHO = 0.7  # imputed rows on a state that no complete row has count for half when they are this many
FEW_ROWS = 3.0  # in a column with this many complete rows, that number is halved: their lack of a state says little


class MixturePrior:
    """The default prior."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.families = families_of(layout)
        self.has_regression = np.zeros(len(layout.nodes), bool)
        for node, axes in self.families.ordered.items():
            self.has_regression[node] = design_of(axes) is not None

    def update(self, counts: Floats, complete: Floats | None = None) -> "Mixture":
        from pgmpy_ext.priors import components, weights
        from pgmpy_ext.priors.guesses import guess
        from pgmpy_ext.priors.likelihood import likelihoods

        layout = self.layout
        counts = np.ascontiguousarray(counts, float)
        guesses = guess(self.families, counts)
        witnessed = counts if complete is None else witnessed_counts(layout, counts, complete)
        seen = likelihoods(layout, witnessed, guesses, self.has_regression)
        kinds = weights.kinds_of(self.families.shapes, counts if complete is None else complete)
        mixing = weights.prior_weights(seen, kinds, self.has_regression)

        # Bayes' rule, in place, for the columns that have rows. The empty ones keep their node's prior weights.
        n_seen = len(seen.columns)
        joint = mixing[:n_seen]
        joint *= seen.likelihood
        marginal = np.einsum("ck->c", joint)
        joint /= marginal[:, None]
        evidence = np.bincount(seen.node, np.log(marginal) + seen.log_best, len(layout.nodes)).astype(float)

        weight_row = layout.column_node + n_seen
        weight_row[seen.columns] = np.arange(n_seen)
        columns = components.Columns(layout.column_starts, counts, guesses, mixing, weight_row)
        return Mixture(layout, components.means(columns), columns, evidence)


def witnessed_counts(layout: Layout, expected: Floats, complete: Floats) -> Floats:
    """The expected counts, as evidence about which prior suits.

    A fraction of a row on a state that no complete row has mostly echoes the tables that it was imputed from. Taken
    as seen, it would hide that the column is sharp, which would raise the fraction further. The complete rows alone
    would not do: unless cells are missing completely at random, they are a biased sample.

    So such a count N becomes N · N² / (N² + echo²).
    """
    complete_rows = layout.spread(complete)
    echo = ECHO * complete_rows / (complete_rows + FEW_ROWS)
    return np.where(complete > 0, expected, expected**3 / (expected**2 + echo**2 + 1e-300))


class Mixture(Posterior):
    """The posterior under the default prior.

    Attributes
    ----------
    evidence : per node, the sum of the log probability of each column's rows, given the other columns.
    """

    def __init__(self, layout: Layout, mean: Floats, columns: "Columns", evidence: Floats) -> None:
        self.layout = layout
        self.mean = mean
        self.columns = columns
        self.evidence = evidence

    def variance(self, part: slice) -> Floats:
        from pgmpy_ext.priors.components import variances

        column = self.layout.entry_column[part]
        columns = self.columns._replace(
            starts=self.columns.starts[column[0] : column[-1] + 2],
            weight_row=self.columns.weight_row[column[0] : column[-1] + 1],
        )
        return variances(columns, self.mean)

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        selection = Selection(self.layout, nodes)
        return draw_with_doubt(selection, self.columns.counts, self.parameters(selection, rng), n, rng)

    def parameters(self, selection: Selection, rng: np.random.Generator) -> Parameters:
        """What draws a component for each selected column, around guesses that are made from resampled counts.

        Which component suits is a doubt about the whole table, so one uniform number picks for all of its columns.
        The guesses shrink each parent's main effect, and averaging over many columns would not bring it back. So in
        some draws they are raked to the counts' margins.
        """
        from pgmpy_ext.priors.components import pick_parameters
        from pgmpy_ext.priors.guesses import guess
        from pgmpy_ext.priors.raking import rake

        families = canonical_families(self.layout, selection.nodes)
        columns = self.columns._replace(
            starts=selection.starts,
            counts=self.columns.counts[selection.entries],
            weight_row=self.columns.weight_row[selection.columns],
        )

        def draw(resampled: Floats, n: int) -> Floats:
            for_component = rng.random((len(selection.nodes), n))[selection.column_node]
            for_peak = rng.random(for_component.shape)
            guesses = guess(families, resampled)
            if rng.random() < RAKED_SHARE:
                rake(families.shapes, resampled, guesses)
            return pick_parameters(columns._replace(guesses=guesses), for_component, for_peak)

        return draw
