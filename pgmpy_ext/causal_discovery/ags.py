"""The structure search."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG

from pgmpy_ext.data.encoding import labels
from pgmpy_ext.internals import discovery_base
from pgmpy_ext.messages import check_method, check_number, position
from pgmpy_ext.structure.base import Search
from pgmpy_ext.structure.bootstrap import bootstrap
from pgmpy_ext.structure.flow_searches import PublishedSearch, TimeSeriesSearch
from pgmpy_ext.structure.graphs import acyclic
from pgmpy_ext.structure.knowledge import read_knowledge
from pgmpy_ext.structure.reading import sorted_names
from pgmpy_ext.tables.layout import Bools

Base: Any = discovery_base()
SCORED = ("scoring_method", "state_names")


class AGS(Base):
    """Learn a network's graph from data.

    Parameters
    ----------
    method : {"default", "published", "time_series"}
        The default, for independent rows, searches over orders of the variables. "time_series" keeps the
        significant information flows between series. "published" is the paper's algorithm, which does poorly.
    scoring_method : str or pgmpy score, optional
        Any of pgmpy's scores, by name or as an object. The default is a Bayesian score for categories, and a
        Gaussian or mixed BIC if there are measurements, with a cost per arc; for "published" it is plain BIC.
    expert_knowledge : ExpertKnowledge, optional
        Required and forbidden edges, temporal order and search space.
    max_indegree : int, optional
        The most parents of a node. Without it the default method stops at 8.
    return_type : {"dag", "pdag"}, default "dag"
        "pdag" leaves an edge undirected if neither the data nor the expert can direct it.
    n_bootstrap : int, default 0
        How many resamples to repeat the search on, for `arc_confidence_` and `averaged_graph`. 200 is usual.
    n_jobs : int, optional
        joblib's workers for the resamples. The result does not depend on it.
    state_names : dict, optional
        Variables to treat as categories, with their states.
    show_progress : bool, default True
        Show a bar when the search takes long, unless pgmpy's configuration forbids it.
    random_state : int, Generator or None, default 0
        The source of every random choice: the search's restarts, the resamples and the values drawn for holes.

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
    arc_confidence_ : DataFrame
        With `n_bootstrap`: for each arc `from`, `to` that came up, the share of resamples that link the two
        (`strength`), and the share of those in which the arc points this way (`direction`).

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
        n_bootstrap: int = 0,
        n_jobs: int | None = None,
        state_names: Mapping[Any, Any] | None = None,
        show_progress: bool = True,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.method = method
        self.scoring_method = scoring_method
        self.expert_knowledge = expert_knowledge
        self.max_indegree = max_indegree
        self.return_type = return_type
        self.n_bootstrap = n_bootstrap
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
        data = pd.DataFrame(X).add_prefix("x") if isinstance(X, np.ndarray) else X
        names = sorted_names(data)
        search = self._search(data, names)
        rng = np.random.default_rng(self.random_state)
        result = search.run(rng, self.show_progress)
        shares = bootstrap(search, self.n_bootstrap, rng, self.n_jobs, self.show_progress) if self.n_bootstrap else None

        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._names, self._knowledge, self._shares = names, search.knowledge, shares
        self.variables_, self.n_features_in_ = data.columns.tolist(), len(names)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(self.variables_, object)
        graph = result.graph
        open_ = np.zeros_like(graph)
        if self.return_type.lower() == "dag":
            self.causal_graph_ = self._graph(DAG(), graph)
        else:
            open_ = search.undirected(graph)
            self.causal_graph_ = PDAG(self._arcs(graph & ~open_), self._arcs(open_))
            self.causal_graph_.add_nodes_from(self.variables_)
        self.adjacency_matrix_ = self._frame((graph | open_.T).astype(int))
        if result.trace:
            self.score_trace_ = result.trace
        if result.flow is not None:
            self.flow_matrix_ = self._frame(result.flow)
        if result.initial_graph is not None:
            self.initial_graph_ = self._graph(DAG(), result.initial_graph)
        if result.flow_graph is not None:
            self.flow_graph_ = self._graph(nx.DiGraph(), result.flow_graph)
        if shares is not None:
            strength = shares + shares.T
            arcs = pd.DataFrame(self._arcs(shares > 0), columns=["from", "to"])
            arcs = arcs.assign(strength=strength[shares > 0], direction=shares[shares > 0] / strength[shares > 0])
            self.arc_confidence_ = arcs.sort_values(["strength", "direction"], ascending=False, ignore_index=True)
        return self

    def score(self, X: pd.DataFrame | None = None, true_graph: DAG | None = None, metric: Any = None) -> Any:
        """A metric of pgmpy's, against a true graph or against the complete rows of `X`."""
        if isinstance(X, pd.DataFrame) and hasattr(self, "variables_"):
            X = X[labels(self.variables_)].dropna()
        return super().score(X, true_graph, metric)

    def averaged_graph(self, threshold: float = 0.5) -> DAG:
        """The arcs whose strength exceeds `threshold`, each in its likelier direction unless that closes a cycle."""
        check_number("threshold", threshold, 0, 1)
        if not hasattr(self, "arc_confidence_") or self._shares is None:
            raise ValueError("There are no resamples to average. Fit AGS(n_bootstrap=200) first.")
        strength = self._shares + self._shares.T
        # Where the direction is a toss-up, that of the whole data's graph avoids colliders that nothing supports.
        own = self.adjacency_matrix_.loc[labels(self._names), labels(self._names)].to_numpy()
        return self._graph(DAG(), acyclic((strength > threshold) * (self._shares + 0.05 * own), self._knowledge))

    def _search(self, data: pd.DataFrame, names: list[Hashable]) -> Search:
        methods = {"default": SCORED, "published": SCORED, "time_series": ()}
        check_method(self.method, methods, scoring_method=self.scoring_method, state_names=self.state_names)
        position(str(self.return_type).lower(), ["dag", "pdag", "cpdag"], "the return types")
        check_number("n_bootstrap", self.n_bootstrap, 0, whole=True)
        knowledge = read_knowledge(self.expert_knowledge, names, self.max_indegree)
        if self.method == "time_series":
            return TimeSeriesSearch(data, names, knowledge)
        if self.method == "published":
            return PublishedSearch(data, names, knowledge, self.scoring_method, self.state_names)
        from pgmpy_ext.structure.search import OrderSearch  # imports numba

        return OrderSearch(data, knowledge, self.scoring_method, self.state_names)

    def _arcs(self, graph: Bools) -> list[tuple[Hashable, Hashable]]:
        return [(self._names[a], self._names[b]) for a, b in np.argwhere(graph).tolist()]

    def _graph(self, empty: Any, graph: Bools) -> Any:
        empty.add_nodes_from(self.variables_)
        empty.add_edges_from(self._arcs(graph))
        return empty

    def _frame(self, matrix: Any) -> pd.DataFrame:
        number = {name: k for k, name in enumerate(self._names)}
        order, index = [number[name] for name in self.variables_], labels(self.variables_)
        return pd.DataFrame(matrix[order][:, order], index, index, copy=False)
