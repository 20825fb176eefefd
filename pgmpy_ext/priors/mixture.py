"""The default prior: for each column, a mixture of Dirichlets whose weights are learnt from the network's own counts.

`guesses.py` gives the means that the components are centred on, `components.py` the components, and `weights.py`
their weights. Those are compiled, and so imported on first use.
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

        layout = self.layout
        counts = np.ascontiguousarray(counts, float)
        guesses = guess(self.families, counts)
        seen = components.seen_columns(layout.column_starts, counts)
        node = layout.column_node[seen]
        likelihood, log_scales = components.likelihoods(
            layout.column_starts, seen, counts, guesses, self.has_regression[node]
        )
        kinds = weights.kinds_of(self.families.shapes, counts if complete is None else complete)
        mixing = weights.prior_weights(weights.Seen(node, likelihood), kinds, self.has_regression)

        # Bayes' rule, for the columns that have rows
        joint = mixing[: len(seen)]
        joint *= likelihood
        marginal = np.einsum("ck->c", joint)
        joint /= marginal[:, None]
        evidence = np.bincount(node, np.log(marginal) + log_scales, len(layout.nodes)).astype(float)

        weight_row = layout.column_node + len(seen)
        weight_row[seen] = np.arange(len(seen))
        columns = components.Columns(layout.column_starts, counts, guesses, mixing, weight_row)
        return Mixture(layout, components.means(columns), columns, evidence)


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
        """
        from pgmpy_ext.priors.components import pick_parameters
        from pgmpy_ext.priors.guesses import guess

        families = canonical_families(self.layout, selection.nodes)
        columns = self.columns._replace(
            starts=selection.starts,
            counts=self.columns.counts[selection.entries],
            weight_row=self.columns.weight_row[selection.columns],
        )

        def draw(resampled: Floats, n: int) -> Floats:
            for_component = rng.random((len(selection.nodes), n))[selection.column_node]
            for_peak = rng.random(for_component.shape)
            return pick_parameters(columns._replace(guesses=guess(families, resampled)), for_component, for_peak)

        return draw
