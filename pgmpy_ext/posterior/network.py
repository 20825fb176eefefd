"""The posterior that users question, by name."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext.constraints.language import Expression, Quantity
from pgmpy_ext.data.columns import check_frame
from pgmpy_ext.data.encoding import grid, read_evidence
from pgmpy_ext.evaluation import checked_posteriors
from pgmpy_ext.internals import to_model
from pgmpy_ext.messages import check_number, seed_of
from pgmpy_ext.posterior.draws import Draws
from pgmpy_ext.posterior.intervals import central_interval, check_level, shortest_interval
from pgmpy_ext.posterior.sensitivity import column_variances, ranking
from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.tables.layout import Floats, Ints, RandomState
from pgmpy_ext.tables.network import Network

if TYPE_CHECKING:
    from pgmpy_ext.constraints.questions import Question

BOUNDS = ["estimate", "lower", "upper"]
ROW_DRAWS = 1000  # behind each row's interval
VALUES_AT_A_TIME = 1 << 22  # draws times rows times states
SMALL_NETWORK = 1000  # entries; up to here one set of draws of all tables serves every question
MAX_DRAWS = 1_000_000


class NetworkPosterior:
    """What the rows, the experts and the sources leave open about a network's tables.

    Every parameter estimator sets one as `posterior_`. Questions are written with `P`, as statements are. Answers
    rest on random draws of the tables, seeded by the estimator's `random_state`, so a repeated call repeats its
    result. A pickled posterior holds counts, and no rows.

    Examples
    --------
    >>> from pgmpy_ext import EntropyAdaptive, P
    >>> data = pd.DataFrame({"drug": list("yyyyynnnnn") * 3, "cured": list("yyyynynnnn") * 3})
    >>> posterior = EntropyAdaptive().fit(DiscreteBayesianNetwork([("drug", "cured")]), data).posterior_
    >>> treated, untreated = (P("cured", "y", do={"drug": drug}) for drug in "yn")
    >>> gain = posterior.query(treated - untreated)
    >>> bool(0.2 < gain.lower < gain.estimate < gain.upper < 0.9)
    True
    """

    def __init__(self, distribution: Posterior, counts: Floats, seed: int) -> None:
        self.layout = distribution.layout
        self.distribution = distribution
        self._counts = counts
        self._seed = seed
        self._last_draws: Draws | None = None  # the next question is often about the same tables

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_last_draws": None}

    def __repr__(self) -> str:
        return f"NetworkPosterior(<{len(self.layout.nodes)} nodes>)"

    @property
    def model(self) -> DiscreteBayesianNetwork:
        """A new copy of the fitted model."""
        return to_model(Network(self.layout, self.distribution.mean))

    def query(self, expression: Quantity, level: float = 0.9) -> pd.Series:
        """The `estimate` of an expression, which is what the fitted model gives, and its `lower` and `upper` bound.

        The expression is a `P`, or sums, differences and multiples of them, or a ratio of two such. A single
        probability gets the shortest of the central and the one-sided intervals, and anything else the central one.
        """
        check_level(level)
        question, estimate = self._ask(expression)
        values = np.concatenate([question.value(tables) for tables in self.drawn_tables(question.nodes)])
        interval = shortest_interval if _is_probability(expression) else central_interval
        return pd.Series([estimate, *interval(values, estimate, level)], BOUNDS, float, name=str(expression))

    def draws(self, expression: Quantity, n: int = 1000, random_state: RandomState = None) -> Floats:
        """The expression's value in each of the n networks that `sample` gives.

        So the draws of several expressions belong together, if n and `random_state` are the same.
        """
        question, _ = self._ask(expression)
        return np.concatenate([question.value(tables) for tables in self._whole_networks(n, random_state)])

    def sample(self, n: int = 1, random_state: RandomState = None) -> list[DiscreteBayesianNetwork]:
        """n pgmpy models drawn from the posterior. Give a `random_state` to get others than the last time."""
        batches = self._whole_networks(n, random_state)
        return [to_model(Network(self.layout, tables)) for batch in batches for tables in batch]

    def predict_proba(self, rows: pd.DataFrame, variable: Hashable, level: float = 0.9) -> pd.DataFrame:
        """As `pgmpy_ext.predict_proba`, with an interval for each probability.

        Returns
        -------
        DataFrame
            With the index of `rows`. Its columns have two levels: "estimate", "lower" or "upper", and the state.
        """
        from pgmpy_ext.inference.rows import blocks_of_rows

        check_level(level)
        check_frame(rows, [])
        layout = self.layout
        target = layout.find(variable)
        result = np.empty((len(rows), len(BOUNDS), layout.cardinality[target]))
        for block in blocks_of_rows(len(rows), len(layout.nodes)):
            part = rows.iloc[block]
            codes = read_evidence(layout.variables, part, ignored=[variable]).codes
            estimate = checked_posteriors(Network(layout, self.distribution.mean), codes, target, part.index)
            result[block] = np.stack([estimate, *self._row_intervals(codes, target, estimate, level)], axis=1)
        columns = grid([None, variable], [BOUNDS, layout.states[target]])
        return pd.DataFrame(result.reshape(len(rows), len(columns)), rows.index, columns)

    def sensitivity(self, expression: Quantity) -> pd.DataFrame:
        """Which columns of which tables the doubt about an expression comes from.

        A large share with few rows behind it says what to collect next, or what to ask an expert.

        Returns
        -------
        DataFrame
            A row for each column of each table, the largest share first: its `node`, its `parents` as a dict of
            their states, the `rows` behind it, and its `share` of the expression's variance.
        """
        question, _ = self._ask(expression)
        gradient = question.gradient(self.distribution.mean)[1]
        draws = self.drawn_tables(question.nodes)
        return ranking(self.layout, column_variances(draws, gradient), self._counts)

    def credible_intervals(self, node: Hashable, level: float = 0.9) -> pd.DataFrame:
        """Each entry of a node's table, with its credible interval and the rows behind it.

        Returns
        -------
        DataFrame
            Indexed by the node's parents and the node, with the columns `estimate`, `lower`, `upper` and `count`.
            `count` is the entry's number of rows: weighted, and expected where cells are missing. The interval is
            that of `query`.
        """
        check_level(level)
        layout = self.layout
        number = layout.find(node)
        estimate = self.distribution.mean[layout.entries(number)]
        values = np.concatenate(list(self.drawn_tables(np.array([number])).compact()))
        lower, upper = shortest_interval(values, estimate, level)
        return pd.DataFrame(
            {"estimate": estimate, "lower": lower, "upper": upper, "count": self._counts[layout.entries(number)]},
            grid(layout.family_names(number), layout.family_states(number)),
        )

    def drawn_tables(self, nodes: Ints, most: int = MAX_DRAWS) -> Draws:
        """For the package's own use: up to `most` draws of these nodes' tables, fewer if the tables are large."""
        if self.layout.size <= SMALL_NETWORK:
            return self._remembered(np.arange(len(self.layout.nodes)), MAX_DRAWS).part(nodes, most)
        return self._remembered(nodes, most)

    def _remembered(self, nodes: Ints, most: int) -> Draws:
        draws = Draws.affordable(self.distribution, nodes, most, self._seed)
        last = self._last_draws
        if last and last.n == draws.n and np.array_equal(last.nodes, nodes):
            return last
        self._last_draws = draws
        return draws

    def _whole_networks(self, n: int, random_state: RandomState) -> Iterator[Floats]:
        check_number("n", n, 1, MAX_DRAWS, whole=True, required=True)
        seed = self._seed if random_state is None else seed_of(random_state)
        return Draws(self.distribution, np.arange(len(self.layout.nodes)), n, seed).compact()

    def _ask(self, expression: Quantity) -> tuple[Question, float]:
        """The question, and its value in the fitted model. Raises ValueError if it has none."""
        from pgmpy_ext.constraints.questions import Question

        question = Question(expression, self.layout)
        estimate = float(question.value(self.distribution.mean))
        if not np.isfinite(estimate):
            raise ValueError(
                f"{expression} has no value: the fitted model rules out its condition, or its denominator is zero. "
                "Ask about a case that can occur."
            )
        return question, estimate

    def _row_intervals(self, codes: Ints, target: int, estimate: Floats, level: float) -> Floats:
        """(2, rows, states)."""
        from pgmpy_ext.inference.rows import DistinctCases

        cases = DistinctCases(self.layout, codes, target)
        case_estimate = np.empty((cases.n_cases, estimate.shape[1]))
        case_estimate[cases.case] = estimate
        draws = self.drawn_tables(cases.nodes, ROW_DRAWS)
        bounds = np.empty((2, *case_estimate.shape))
        step = max(VALUES_AT_A_TIME // (draws.n * estimate.shape[1]), 1)
        for first in range(0, cases.n_cases, step):
            part = slice(first, first + step)
            values = np.concatenate([cases.posteriors(tables, part) for tables in draws])
            bounds[:, part] = shortest_interval(values, case_estimate[part], level)
        return bounds[:, cases.case]


def _is_probability(expression: Quantity) -> bool:
    """Whether this is one `P` as it stands, for one state or for several."""
    return isinstance(expression, Expression) and not expression.is_sum and all(t.factor == 1 for t in expression.terms)
