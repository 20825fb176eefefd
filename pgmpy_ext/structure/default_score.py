"""The default score, for any mix of categories, scales and measurements.

A family's score is the child's score alone, plus the log of the mean Bayes factor for its parents in four views:

    tables   every variable is a category; measurements and long scales are cut into a few bins
    codes    measurements are normal scores; scales are categories, since their numbers may be mere codes
    lines    measurements and scales are normal scores; a measurement's slopes may differ between categories
    curves   as lines, but the effect of a parent may bend

For a family without an order, all four are the same table. No family's score depends on any other column.
"""

from dataclasses import dataclass

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.structure.discrete_scores import MIXTURE, DiscreteScore, Formula
from pgmpy_ext.structure.features import MOST_INDICATORS, Features, Levels, with_order
from pgmpy_ext.structure.parent_sets import Score
from pgmpy_ext.structure.regressions import MOST_PREDICTORS, Design, regression_gains
from pgmpy_ext.structure.slopes import Columns, slope_gains
from pgmpy_ext.tables.layout import Bools, Floats, Ints

ARC_COST = 0.9  # per arc, in logs of the number of variables: the more pairs there are, the more look linked by chance
CAUTION = 0.5  # the part of that cost which drawn graphs go without; more lets noise reach strengths of 0.8
# The views' prior weights
TABLES = 0.3
CODES = 0.15
LINES = 0.4
CURVES = 0.15
SLOPES = 0.1  # taken from the lines' 0.4, in the families that can have separate slopes
LINES_VIEW = 0  # its place among the views
# Bins and normal scores fit no data exactly, and with very many rows further arcs would be added to patch that. So in
# them an arc must gain this much per row, as a partial correlation of 0.03 does. Tables of categories pay nothing.
MISFIT = 4e-4
CURVE_MISFIT = 0.02  # a slight bend often fits better against the true direction, which then takes a further arc
SLOPE_MISFIT = 0.01  # likewise for slopes that differ slightly
LONG_SCALE = 10  # states; a scale with more is cut into bins for the tables
FEWEST_BINS = 3
MOST_BINS = 8


def default_score(dataset: Dataset, arc_cost: float) -> Score:
    """The score of complete rows."""
    ordered = with_order(dataset)
    weight = dataset.size / dataset.n_rows
    if ordered.any():
        return AveragedScore(dataset, ordered, arc_cost)
    return DiscreteScore(dataset.codes, dataset.cardinality, Formula(MIXTURE, arc_cost=arc_cost, weight=weight))


def needs_bins(dataset: Dataset) -> Bools:
    """Which variables have too many levels for a table."""
    cardinality = dataset.cardinality
    return with_order(dataset) & ((cardinality == 0) | (cardinality > LONG_SCALE))


def n_bins(n_rows: float) -> int:
    """Finer bins show more of a relation, and need more rows."""
    return int(np.clip(round(n_rows**0.25), FEWEST_BINS, MOST_BINS))


@dataclass
class View:
    """One way to model families."""

    weight: Floats  # by child
    in_tables: Ints  # each variable's number among those of the tables, or -1 if it is normal; a last -1 for no parent
    approximate: Bools  # the variables that are binned or normal; a last False for no parent
    misfit: float = MISFIT
    design: Design | None = None


class AveragedScore:
    """The default score where some variable has an order."""

    def __init__(self, dataset: Dataset, ordered: Bools, arc_cost: float) -> None:
        self.arc_cost = arc_cost
        self.n_rows = dataset.size
        measured = dataset.cardinality == 0
        levels = [Levels.of(dataset, variable) for variable in range(len(ordered))]

        # The tables have each variable as it is, and then the bins of those that need them.
        self.binned = needs_bins(dataset)
        binned = np.flatnonzero(self.binned)
        bins = [levels[variable].bins(n_bins(self.n_rows)) for variable in binned]
        codes = np.vstack([dataset.codes, *bins])
        cardinality = np.array([*np.maximum(dataset.cardinality, 1), *(own.max() + 1 for own in bins)])
        self.table_score = DiscreteScore(codes, cardinality, Formula(MIXTURE, weight=self.n_rows / dataset.n_rows))
        self.parentless = self.table_score.terms.parentless
        # Each variable's number among those of the tables, which is that of its bins if it has any; then -1 for none
        self.coarse = np.append(np.arange(len(ordered)), -1)
        self.coarse[binned] = len(ordered) + np.arange(len(binned))

        # A scale needs indicators only as a category beside a measurement.
        few_states = np.array([len(own.shares) <= MOST_INDICATORS for own in levels])
        with_indicators = few_states & ~measured & (~ordered | measured.any())
        features = Features(levels, ordered, with_indicators)
        self.covariance = features.covariance()
        self.views = self._views(features, with_indicators, ordered, measured)
        has_slopes = len(binned) and not ordered.all()
        self.columns = (
            Columns.of(levels, ordered, self.table_score.rows.codes, dataset.cardinality) if has_slopes else None
        )

    def _views(self, features: Features, with_indicators: Bools, ordered: Bools, measured: Bools) -> list[View]:
        """Lines first, then curves, tables and codes."""
        starts = features.starts[:-1]
        # A category without indicators is given too many, so that no regression can take it as a predictor.
        n_indicators = np.where(with_indicators, np.diff(features.starts) - features.n_curve, MOST_PREDICTORS + 1)
        exact = self.covariance.diagonal().astype(float)
        # With the spread within its levels, a normal score has variance 1. That keeps two coarse or lopsided scales
        # from seeming to share more information than they hold.
        blurred = exact.copy()
        blurred[starts[ordered]] = 1

        def view(
            weight: Floats | float, normal: Bools, n_features: Ints | int, variance: Floats, misfit: float = MISFIT
        ) -> View:
            """The view in which the `normal` variables enter by the first `n_features` of their curves."""
            first = np.where(normal, starts, starts + features.n_curve)
            design = Design(normal, first, np.where(normal, n_features, n_indicators), variance)
            in_tables = np.append(np.where(normal, -1, np.arange(len(normal))), -1)
            return View(np.full(len(normal), weight), in_tables, np.append(normal, False), misfit, design)

        # Where two views are the same, one takes the weight of both. A category's curves are its lines.
        lines_weight = LINES
        tables_weight = TABLES
        no_scales = (ordered == measured).all()
        no_bins = not self.binned.any()
        if no_scales:
            lines_weight += CODES
        if no_bins:
            tables_weight += CODES
        lines = view(lines_weight + np.where(ordered, 0, CURVES), ordered, 1, blurred)
        curves = view(np.where(ordered, CURVES, 0), ordered, features.n_curve, exact, CURVE_MISFIT)
        tables = View(np.full(len(ordered), tables_weight), self.coarse, np.append(self.binned, False))
        if no_scales or no_bins:
            return [lines, curves, tables]
        codes = view(CODES, measured, 1, blurred)
        return [lines, curves, tables, codes]

    def __call__(self, children: Ints, parents: Ints) -> Floats:
        """The score of each child with its row of `parents`, in which -1 is no parent."""
        gains = np.full((len(self.views), len(children)), -np.inf)
        n_parents = (parents >= 0).sum(1)
        for view, own_gains in zip(self.views, gains):
            families = np.flatnonzero(view.weight[children])
            chosen = children[families]
            own_parents = parents.take(families, axis=0)
            approximate = view.approximate[chosen] | view.approximate[own_parents.T].any(0)
            misfit = view.misfit * self.n_rows * approximate * n_parents[families]
            own_gains[families] = np.log(view.weight[chosen]) + self._gains(view, chosen, own_parents) - misfit
        if self.columns is not None:
            self._add_slopes(self.columns, gains[LINES_VIEW], children, parents)
        top = gains.max(0)
        mean_gain = top + np.log(np.exp(gains - top).sum(0))
        return np.asarray(self.parentless[self.coarse[children]] + mean_gain - self.arc_cost * n_parents)

    def _add_slopes(self, columns: Columns, lines: Floats, children: Ints, parents: Ints) -> None:
        """Where they apply, give separate slopes a share of the lines' weight. `lines` is weighted, and in logs."""
        families = np.flatnonzero(self.binned[children])
        slopes = slope_gains(columns, self.n_rows, children[families], parents[families])
        applies = ~np.isnan(slopes)
        families = families[applies]
        weight = self.views[LINES_VIEW].weight[children[families]]
        slopes = slopes[applies] - SLOPE_MISFIT * self.n_rows * (parents[families] >= 0).sum(1)
        lines[families] = np.logaddexp(lines[families] + np.log1p(-SLOPES / weight), slopes + np.log(SLOPES))

    def _gains(self, view: View, children: Ints, parents: Ints) -> Floats:
        """Log Bayes factors: a category's table on those of its parents that are categories, and the regression."""
        gains = np.zeros(len(children))
        families = np.flatnonzero(view.in_tables[children] >= 0)
        if len(families):
            categories = view.in_tables[children[families]]
            scores = self.table_score(categories, view.in_tables[parents[families]])
            gains[families] = scores - self.parentless[categories]
        if view.design is not None:
            gains += regression_gains(self.covariance, view.design, self.n_rows, children, parents)
        return gains
