"""The structure search."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG

from pgmpy_ext.data.encoding import labels
from pgmpy_ext.data.sources import Source
from pgmpy_ext.internals import discovery_base
from pgmpy_ext.messages import check_method, check_number, position, seed_of
from pgmpy_ext.structure.base import Result, Search
from pgmpy_ext.structure.confidence import bootstrap_shares, drawn_shares
from pgmpy_ext.structure.flow_searches import PublishedSearch, TimeSeriesSearch
from pgmpy_ext.structure.graphs import acyclic, forward_in_time
from pgmpy_ext.structure.knowledge import read_knowledge
from pgmpy_ext.structure.reading import sorted_names, with_categories
from pgmpy_ext.tables.layout import Bools, Floats, Ints, RandomState

Base: Any = discovery_base()
OPTIONS = {
    "default": ("scoring_method", "state_names", "n_graphs", "sources"),
    "published": ("scoring_method", "state_names"),
    "time_series": (),
}
MAX_DRAWN_NODES = 10_000_000  # n_graphs times the columns
TIE_BREAK = 0.05  # for the best graph's direction of an arc, in the averaged graph


class AGS(Base):
    """Learn a network's graph from data.

    Parameters
    ----------
    method : {"default", "published", "time_series"}
        The default, for independent rows, searches over orders of the variables. "time_series" keeps the
        significant information flows between series. "published" is the paper's algorithm, which does poorly.
    scoring_method : str or pgmpy score, optional
        Any of pgmpy's scores, by name or as an object. The default is a Bayesian score for any mix of categories,
        scales and measurements; for "published" it is plain BIC.
    expert_knowledge : ExpertKnowledge, optional
        Required and forbidden edges, temporal order and search space.
    max_indegree : int, optional
        The most parents of a node. Without it the default method stops at 8.
    return_type : {"dag", "pdag"}, default "dag"
        "pdag" leaves an edge undirected if neither the data nor the expert can direct it.
    n_graphs : int, default 0
        How many graphs to draw from their posterior, for `graphs_`, `arc_confidence_` and `averaged_graph`.
        500 is usual. For the default method.
    n_bootstrap : int, default 0
        In place of `n_graphs`, and for any method: how many resamples to repeat the search on. 200 is usual.
    sources : list of Source, optional
        Rows, graphs or models from related domains. They inform the default method as far as they agree with the data.
    n_jobs : int, optional
        joblib's workers for the resamples. The result does not depend on it.
    state_names : dict, optional
        Variables to treat as categories, with their states.
    show_progress : bool, default True
        Show a bar when the search takes long, unless pgmpy's configuration forbids it.
    random_state : int, Generator or None, default 0
        The source of every random choice: restarts, drawn graphs, resamples and the values drawn for holes.

    Attributes
    ----------
    causal_graph_ : DAG or PDAG
        Every column is a node.
    adjacency_matrix_ : DataFrame
        1 where the row is a parent of the column.
    score_trace_ : list of float
        The score after each round, or for "published" at the start and after each move. Not for "time_series".
    flow_matrix_ : DataFrame
        The normalised information flow from row to column. Not for the default method.
    initial_graph_ : DAG
        For "published": the graph that the flows give, from which the search starts.
    flow_graph_ : networkx.DiGraph
        For "time_series": every significant flow, feedback included.
    graphs_ : list of DAG
        With `n_graphs`: the drawn graphs.
    arc_confidence_ : DataFrame
        With `n_graphs` or `n_bootstrap`: for each arc `from`, `to` that came up, the share of graphs that link the
        two (`strength`), and the share of those in which the arc points this way (`direction`).
    source_trust_ : Series
        With `sources`: for each, the share of its graph that the data seem to have too, from 0 to 1.

    Examples
    --------
    >>> coins = np.random.default_rng(0).integers(2, size=(2, 200))
    >>> data = pd.DataFrame({"a": coins[0], "b": coins[1], "either": coins[0] | coins[1]})
    >>> sorted(AGS().fit(data).causal_graph_.edges())
    [('a', 'either'), ('b', 'either')]
    """

    def __init__(
        self,
        method: str = "default",
        *,
        scoring_method: Any = None,
        expert_knowledge: Any = None,
        max_indegree: int | None = None,
        return_type: str = "dag",
        n_graphs: int = 0,
        n_bootstrap: int = 0,
        sources: Source | Sequence[Source] | None = None,
        n_jobs: int | None = None,
        state_names: Mapping[Any, Any] | None = None,
        show_progress: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.method = method
        self.scoring_method = scoring_method
        self.expert_knowledge = expert_knowledge
        self.max_indegree = max_indegree
        self.return_type = return_type
        self.n_graphs = n_graphs
        self.n_bootstrap = n_bootstrap
        self.sources = sources
        self.n_jobs = n_jobs
        self.state_names = state_names
        self.show_progress = show_progress
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: pd.DataFrame, y: None = None) -> "AGS":
        """Learn the graph of the frame `X`. `y` is ignored. The columns of an array are named x0, x1 and so on."""
        data = _as_frame(X)
        names = sorted_names(data)
        self._check_settings(len(names))
        rng = np.random.default_rng(seed_of(self.random_state))
        search = self._search(data, names)
        trust = None if self.sources is None else search.consult(self.sources, rng, self.show_progress)
        result = search.run(rng, self.show_progress)
        ensemble = shares = None
        if self.n_graphs:
            ensemble = search.draw(self.n_graphs, rng, self.show_progress)
            shares = drawn_shares(search, ensemble)
        elif self.n_bootstrap:
            shares = bootstrap_shares(search, self.n_bootstrap, rng, self.n_jobs, self.show_progress)

        # Nothing can be refused from here on, so the last fit may go.
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._names = names
        self._knowledge = search.knowledge
        self._ensemble = ensemble
        self._shares = shares
        self.variables_ = data.columns.tolist()
        self.n_features_in_ = len(names)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(self.variables_, object)
        self._keep(result, search)
        if shares is not None:
            self.arc_confidence_ = self._confidence(shares)
        if trust is not None:
            self.source_trust_ = pd.Series(list(trust.values()), labels(list(trust)), name="trust")
        return self

    @cached_property
    def adjacency_matrix_(self) -> pd.DataFrame:
        """1 where the row is a parent of the column. Built on first use, since it takes a tenth of a small search."""
        return self._frame(self._adjacency.astype(int))

    @cached_property
    def graphs_(self) -> list[DAG]:
        """The drawn graphs. They are built on first use, since that takes longer than drawing them."""
        if (ensemble := getattr(self, "_ensemble", None)) is None:
            raise AttributeError("No graphs have been drawn. Fit AGS(n_graphs=500) first.")
        return [self._graph(DAG(), ensemble.distinct[draw]) for draw in ensemble.drawn]

    def score(self, X: pd.DataFrame | None = None, true_graph: DAG | None = None, metric: Any = None) -> Any:
        """A metric of pgmpy's, against a true graph or against the complete rows of `X`."""
        if X is not None and hasattr(self, "variables_"):
            X = with_categories(_as_frame(X), self.variables_, self.state_names).dropna()
        return super().score(X, true_graph, metric)

    def averaged_graph(self, threshold: float = 0.5) -> DAG:
        """The arcs whose strength exceeds `threshold`, each in its likelier direction unless that closes a cycle."""
        check_number("threshold", threshold, 0, 1)
        if not hasattr(self, "arc_confidence_") or self._shares is None:
            raise ValueError("There are no graphs to average. Fit AGS(n_graphs=500) or AGS(n_bootstrap=200) first.")
        strong = self._shares + self._shares.T > threshold
        # Where the direction is a toss-up, that of the best graph avoids colliders that nothing supports.
        preference = self._shares + TIE_BREAK * self._best
        return self._graph(DAG(), np.argwhere(acyclic(np.where(strong, preference, 0), self._knowledge)))

    def _check_settings(self, n_columns: int) -> None:
        check_number("n_graphs", self.n_graphs, 0, MAX_DRAWN_NODES // n_columns, whole=True)
        check_number("n_bootstrap", self.n_bootstrap, 0, whole=True)
        check_method(
            self.method,
            OPTIONS,
            scoring_method=self.scoring_method,
            state_names=self.state_names,
            n_graphs=self.n_graphs or None,
            sources=self.sources,
        )
        position(str(self.return_type).lower(), ["dag", "pdag", "cpdag"], "the return types")
        if self.n_graphs and self.n_bootstrap:
            raise ValueError("n_graphs and n_bootstrap are two ways to fill arc_confidence_. Give one of the two.")

    def _search(self, data: pd.DataFrame, names: list[Hashable]) -> Any:
        """The method's `Search`. Only the default one can also `consult` and `draw`."""
        knowledge = read_knowledge(self.expert_knowledge, names, self.max_indegree)
        if self.method == "time_series":
            return TimeSeriesSearch(data, names, knowledge)
        if self.method == "published":
            return PublishedSearch(data, names, knowledge, self.scoring_method, self.state_names)
        from pgmpy_ext.structure.search import OrderSearch  # imports numba

        return OrderSearch(data, knowledge, self.scoring_method, self.state_names)

    def _keep(self, result: Result, search: Search) -> None:
        graph = result.graph
        self._best = graph
        if self.return_type.lower() == "dag":
            self.causal_graph_ = self._graph(DAG(), np.argwhere(graph))
            self._adjacency = graph
        else:
            undirected = search.undirected(graph)
            self.causal_graph_ = PDAG(self._arcs(np.argwhere(graph & ~undirected)), self._arcs(np.argwhere(undirected)))
            self.causal_graph_.add_nodes_from(self.variables_)
            self._adjacency = graph | undirected.T
        if result.trace:
            self.score_trace_ = result.trace
        if result.initial_graph is not None:
            self.initial_graph_ = self._graph(DAG(), np.argwhere(result.initial_graph))
        if result.flow is not None:
            self.flow_matrix_ = self._frame(result.flow)
            if result.flow_graph is not None:
                # A normalised flow is at most 1, so the arcs of the graph itself come first, and none is lost.
                strength = result.flow_graph * (1 + np.abs(result.flow) + graph)
                self.flow_graph_ = self._graph(nx.DiGraph(), np.argwhere(forward_in_time(strength, self._knowledge)))

    def _confidence(self, shares: Floats) -> pd.DataFrame:
        came_up = shares > 0
        strength = (shares + shares.T)[came_up].round(12)  # so that a required arc has exactly 1
        table = pd.DataFrame(self._arcs(np.argwhere(came_up)), columns=["from", "to"])
        table = table.assign(strength=strength, direction=(shares[came_up] / strength).round(12))
        return table.sort_values(["strength", "direction"], ascending=False, ignore_index=True)

    def _arcs(self, arcs: Ints) -> list[tuple[Hashable, Hashable]]:
        return [(self._names[parent], self._names[child]) for parent, child in arcs.tolist()]

    def _graph(self, empty: Any, arcs: Ints) -> Any:
        empty.add_nodes_from(self.variables_)
        empty.add_edges_from(self._arcs(arcs))
        return empty

    def _frame(self, matrix: Bools | Ints | Floats) -> pd.DataFrame:
        """A matrix over the sorted names, as a frame in the order of the user's columns."""
        number = {name: k for k, name in enumerate(self._names)}
        order = [number[name] for name in self.variables_]
        index = labels(self.variables_)
        return pd.DataFrame(matrix[order][:, order], index, index, copy=False)


def _as_frame(X: Any) -> Any:
    """An array as a frame with the columns x0, x1 and so on. Anything else is left as it is."""
    return pd.DataFrame(X).add_prefix("x") if isinstance(X, np.ndarray) else X
