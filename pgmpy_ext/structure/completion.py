"""Rows whose holes are drawn again and again, from the graph at hand with parameters learnt on the last draw."""

from collections.abc import Hashable

import numpy as np
from scipy.special import gammaln

from pgmpy_ext.data.dataset import HOLE, Dataset
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.inference.completion import draw_holes
from pgmpy_ext.priors.draws import draw_dirichlet
from pgmpy_ext.progress import progress
from pgmpy_ext.structure.best_graph import DEFAULT, best_graph
from pgmpy_ext.structure.default_score import ARC_COST, n_bins, needs_bins
from pgmpy_ext.structure.discrete_scores import CENTRED, MIXTURE, SYMMETRIC, DiscreteScore, Formula
from pgmpy_ext.structure.features import MOST_INDICATORS, Features, Levels, with_order
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import MAX_ENTRIES, Bools, Floats, Ints, Layout
from pgmpy_ext.tables.network import Network

FEWEST_SEARCHES = 3
SEARCHES_PER_SHARE = 120  # of missing cells. More leave fewer wrong arcs where many are missing, and take longer.
FIRST_COST = 0.15  # of an arc, as a share of its full cost
LARGEST_TABLE = 20_000  # entries; in a larger one, the rows are too thinly spread to say much about a hole
RIDGE = 0.1  # keeps a regression on collinear features solvable


class Completion:
    """A Gibbs sampler over the holes. Categories are drawn from tables, measurements and long scales by regression.

    Attributes
    ----------
    dataset : the rows as last completed. Each draw makes a new one.
    """

    def __init__(self, dataset: Dataset, rng: np.random.Generator) -> None:
        self.rng = rng
        self.dataset = dataset.in_order()
        self.holes = self.dataset.codes == HOLE
        self.ordered = with_order(dataset)
        self.by_regression = needs_bins(dataset)
        for variable in np.flatnonzero(self.holes.any(1)).tolist():
            seen = np.flatnonzero(~self.holes[variable])
            if len(seen):
                self._copy_cells(variable, rng.choice(seen, self.holes[variable].sum()))
            elif variable in dataset.measurements:  # a resample may have no value of it
                self.dataset.measurements[variable][:] = 0
        self.dataset.codes[self.dataset.codes == HOLE] = 0

    def redraw(self, graph: Bools) -> None:
        """Draw every hole anew."""
        self.dataset = self.dataset.take(np.arange(self.dataset.n_rows))
        has_holes = self.holes.any(1)
        if (has_holes & ~self.by_regression).any():
            self._redraw_categories(graph)
        for variable in np.flatnonzero(has_holes & self.by_regression & ~self.holes.all(1)).tolist():
            self._redraw_by_regression(variable, graph)

    def burn_in(self, show_progress: bool) -> Bools:
        """Draw holes and search in turn, until the holes no longer show their random start. Returns the last graph.

        Drawn values bear out the arcs that they were drawn from and no others, so a poor graph tends to stay. Two
        things free it: a child is scored only where it was seen, and arcs are cheap at first.
        """
        n_variables = len(self.holes)
        n_searches = FEWEST_SEARCHES + int(SEARCHES_PER_SHARE * min(self.holes.mean(), 0.5))
        full_cost = ARC_COST * np.log(n_variables)
        knowledge = Knowledge.none(n_variables)
        for share in progress(np.linspace(FIRST_COST, 1, n_searches), n_searches, "AGS with holes", show_progress):
            codes, cardinality = self._as_categories()
            score = DiscreteScore(codes, cardinality, Formula(MIXTURE, arc_cost=share * full_cost), counted=~self.holes)
            graph = best_graph(score, knowledge, DEFAULT, self.rng).result.graph
            self.redraw(graph)
        return graph

    def _copy_cells(self, variable: int, donors: Ints) -> None:
        """Fill a variable's holes with the values of these rows."""
        values = self.dataset.measurements.get(variable, self.dataset.codes[variable])
        values[self.holes[variable]] = values[donors]

    def _as_categories(self) -> tuple[Ints, Ints]:
        """The codes and the cardinalities, with measurements and long scales cut into bins."""
        codes = self.dataset.codes.copy()
        cardinality = self.dataset.cardinality
        for variable in np.flatnonzero(self.by_regression).tolist():
            codes[variable] = Levels.of(self.dataset, variable).bins(n_bins(self.dataset.n_rows))
            cardinality[variable] = codes[variable].max() + 1
        return codes, cardinality

    def _redraw_categories(self, graph: Bools) -> None:
        codes, cardinality = self._as_categories()
        layout = _layout(graph, cardinality)
        tables = _draw_tables(layout, count(layout, Dataset(layout.variables, codes)), self.rng)
        holes = self.holes & ~self.by_regression[:, None]
        codes[holes] = HOLE
        self.dataset.codes[holes] = draw_holes(Network(layout, tables), codes, self.rng)[holes]

    def _redraw_by_regression(self, variable: int, graph: Bools) -> None:
        """Draw normal scores from a regression on the Markov blanket, and take the seen values nearest to them."""
        blanket = graph[:, variable] | graph[variable] | graph[:, graph[variable]].any(1)
        blanket[variable] = False
        predictors = np.ones((self.dataset.n_rows, 1))
        if blanket.any():
            levels = [Levels.of(self.dataset, other) for other in np.flatnonzero(blanket).tolist()]
            ordered = self.ordered[blanket]
            few_states = self.dataset.cardinality[blanket] <= MOST_INDICATORS
            predictors = np.hstack([predictors, Features(levels, ordered, few_states & ~ordered).rows()])
        own = Levels.of(self.dataset, variable)
        scores = own.normal_scores[own.codes]
        holes = self.holes[variable]
        seen = np.flatnonzero(~holes)
        drawn = _draw_responses(predictors[seen], scores[seen], predictors[holes], self.rng)
        donors = seen[np.argsort(scores[seen], kind="stable")]
        halfway = (scores[donors[1:]] + scores[donors[:-1]]) / 2
        self._copy_cells(variable, donors[np.searchsorted(halfway, drawn)])


def _layout(graph: Bools, cardinality: Ints) -> Layout:
    """The graph's tables. One that would be too large loses its parents with most states."""
    largest = min(LARGEST_TABLE, MAX_ENTRIES // len(graph))
    parents: dict[Hashable, list[int]] = {}
    for child in range(len(graph)):
        own = np.flatnonzero(graph[:, child])
        own = own[np.argsort(cardinality[own], kind="stable")]
        entries = cardinality[child] * cardinality[own].cumprod(dtype=float)  # with the parents up to each
        parents[child] = own[entries <= largest].tolist()
    return Layout([Variable(node, list(range(size))) for node, size in enumerate(cardinality.tolist())], parents)


def _draw_tables(layout: Layout, counts: Floats, rng: np.random.Generator) -> Floats:
    """Tables from their posterior. Each node draws one of the default score's four priors, by how well it fits."""
    state_counts = np.bincount(layout.state_group, counts, layout.size)[layout.state_group]
    marginal = layout.normalise(state_counts + layout.uniform)
    strengths = np.array(SYMMETRIC + CENTRED)[:, None]
    pseudo_counts = strengths * np.repeat([layout.uniform, marginal], [len(SYMMETRIC), len(CENTRED)], axis=0)
    # (priors, nodes): log D(α) of `discrete_scores.py`
    cells = gammaln(pseudo_counts + counts) - gammaln(pseudo_counts)
    columns = gammaln(strengths + layout.totals(counts)) - gammaln(strengths)
    evidence = np.add.reduceat(cells, layout.node_starts[:-1], 1) - np.add.reduceat(columns, layout.first_columns, 1)
    prior = (evidence + rng.gumbel(size=evidence.shape)).argmax(0)  # a draw in proportion to exp(evidence)
    chosen = pseudo_counts[prior[layout.entry_node], np.arange(layout.size)]
    return draw_dirichlet(chosen + counts, layout.column_starts, rng)


def _draw_responses(predictors: Floats, responses: Floats, new: Floats, rng: np.random.Generator) -> Floats:
    """Responses for new predictors, from the posterior of a linear regression.

    With the precision P = X'X + ridge: σ² = residuals² / χ², β ~ normal(P⁻¹ X'y, σ² P⁻¹), and y ~ normal(x β, σ²).
    """
    n_rows, n_predictors = predictors.shape
    precision = predictors.T @ predictors + RIDGE * np.eye(n_predictors)
    coefficients = np.linalg.solve(precision, predictors.T @ responses)
    residuals = responses - predictors @ coefficients
    spread = np.sqrt(residuals @ residuals / rng.chisquare(max(n_rows - n_predictors, 1)))
    coefficients += spread * np.linalg.solve(np.linalg.cholesky(precision).T, rng.standard_normal(n_predictors))
    return np.asarray(new @ coefficients + spread * rng.standard_normal(len(new)))
