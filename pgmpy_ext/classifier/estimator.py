"""The scikit-learn classifier."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from pgmpy_ext.classifier import binning, own_network, reading
from pgmpy_ext.classifier.sites import check_classes, encode_sites
from pgmpy_ext.classifier.tuned_network import tree_augmented_graph, tuned_network
from pgmpy_ext.data.columns import read_column
from pgmpy_ext.data.dataset import HOLE
from pgmpy_ext.data.encoding import grid, labels, read_weights
from pgmpy_ext.data.sources import Source
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.discretization.base import Discretizer
from pgmpy_ext.discretization.inputs import as_frame, as_target, remember_columns
from pgmpy_ext.evaluation import checked_posteriors
from pgmpy_ext.internals import network_of, to_model
from pgmpy_ext.messages import listing, seed_of, warn
from pgmpy_ext.posterior.intervals import check_level
from pgmpy_ext.posterior.network import BOUNDS, NetworkPosterior
from pgmpy_ext.tables.layout import Floats, Ints, RandomState, in_order
from pgmpy_ext.tables.network import Network


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """A Bayesian network that predicts a class from raw rows: measurements, text, categories and holes.

    With no arguments the graph and the tables are chosen for prediction. They are then not the best estimate of
    the joint distribution, and the arcs are not causes.

    Parameters
    ----------
    graph : DAG or list of arcs, optional
        Your own graph, with the class as one of its nodes. Columns outside it are ignored.
    estimator : parameter estimator, optional
        Such as `CMAP(constraints)`. With it or with a graph, the tables are that estimator's, by default
        `EntropyAdaptive`'s, and nothing is tuned.
    discretizer : discretiser, optional
        By default 20 quantile bins, or 4 with a graph or an estimator.
    random_state : int or numpy Generator, default 0
        Seeds the default's folds, and the draws behind its intervals.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    class_name_ :
        The class's node: the name of `y`.
    model_ : DiscreteBayesianNetwork
        `predict_proba(model_, discretizer_.transform(X), class_name_)` gives exactly this classifier's probabilities.
    discretizer_ : discretiser
        The fitted bins.
    estimator_ : parameter estimator
        With a graph or an estimator: the fitted copy, with its reports but without its sources' rows.
    posterior_ : NetworkPosterior
        That of `estimator_`, for other questions with intervals. The default's tuned tables have none.

    Examples
    --------
    >>> rows = pd.DataFrame({"fever": [36.5, 36.9, 37.2, None, 38.6, 39.4] * 5, "cough": list("nnynyy") * 5})
    >>> ill = pd.Series(list("nnnnyy") * 5, name="ill")
    >>> NetworkClassifier().fit(rows, ill).predict(pd.DataFrame({"fever": [39.0, None], "cough": ["y", "n"]})).tolist()
    ['y', 'n']
    """

    def __init__(
        self,
        graph: Any = None,
        estimator: Any = None,
        discretizer: Discretizer | None = None,
        *,
        random_state: RandomState = 0,
    ) -> None:
        self.graph = graph
        self.estimator = estimator
        self.discretizer = discretizer
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: pd.DataFrame, y: Any, sources: Source | Sequence[Source] | None = None) -> "NetworkClassifier":
        """Learn from rows and their classes.

        `sources` are raw rows from other sites, each with a column for the class. They are cut with the same bins
        and used as far as they predict the target's rows, while the base rate stays the target's.
        """
        data = as_frame(X)
        rng = np.random.default_rng(seed_of(self.random_state))
        graph = None if self.graph is None else own_network.read_graph(self.graph)
        training = reading.read_training(data, y, sources, graph, self.discretizer)
        is_tuned = graph is None and self.estimator is None
        pooled = binning.pooled_measurements(training)
        if is_tuned:
            discretizer = self.discretizer or binning.tuned_discretizer(pooled)
            discretizer = binning.fitted_discretizer(discretizer, training, pooled)
        else:
            discretizer = own_network.shared_bins(self.discretizer, self.estimator, training)

        tuned = None
        estimator = None
        if graph is not None:
            model = graph
        elif not (encoded := encode_sites(training, discretizer)).dataset.variables:
            model = own_network.class_alone(training.target.name)
        elif is_tuned:
            # numpy and scipy each keep threads, which on matrices this small only get in each other's way.
            with _thread_pools().limit(limits=1, user_api="blas"):
                tuned = tuned_network(encoded, pooled, rng)
            model = to_model(tuned.network)
        else:
            model = tree_augmented_graph(encoded, pooled, rng)
        if tuned is None:
            estimator = own_network.fit_tables(model, self.estimator, training, discretizer)
        network = tuned.network if tuned else network_of(model)
        target = network.layout.number[training.target.name]
        check_classes(network.layout.variables[target])

        self.classes_ = _as_array(in_order(network.layout.states[target]), y)
        self.class_name_ = training.target.name
        self.model_ = model
        self.discretizer_ = discretizer
        self._estimator = estimator
        self._network: Network = network
        self._tuned = tuned
        self._columns = remember_columns(self, X, data.columns.tolist())
        return self

    @property
    def estimator_(self) -> Any:
        check_is_fitted(self)
        if self._estimator is None:
            raise AttributeError(
                "The default's tables are tuned for prediction, so it has neither estimator_ nor posterior_. For a "
                "decision, give model_ to DecisionNetwork, and compare predict_interval with the threshold to see how "
                "sure it is. For a posterior, fit NetworkClassifier(estimator=EntropyAdaptive())."
            )
        return self._estimator

    @property
    def posterior_(self) -> NetworkPosterior:
        if not hasattr(self.estimator_, "posterior_"):
            raise AttributeError(self._no_posterior())
        return self.estimator_.posterior_

    def _no_posterior(self) -> str:
        name = type(self._estimator).__name__
        return f"The estimator {name} has no posterior. Use one of this package's, such as EntropyAdaptive."

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        """(rows, classes): each class's probability, in the order of `classes_`. Holes are summed out."""
        codes, index = self._evidence(X)
        return checked_posteriors(self._network, codes, self._target, index)[:, self._class_order]

    def predict(self, X: pd.DataFrame) -> Any:
        """Each row's most probable class."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def score(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted. `y` is read as `fit` reads it, so stray spaces do not count."""
        predicted = self.predict_proba(X).argmax(1)
        column = read_column(self.class_name_, as_target(y, as_frame(X)))
        if (column.codes == HOLE).any():
            raise ValueError(f"{self.class_name_!r} is missing (NaN) in some rows. Drop them before scoring.")
        actual = binning.matched(column, Variable(self.class_name_, self.classes_.tolist()))
        if (actual == HOLE).all():
            warn(f"y has {listing(column.seen())}, and none is among the classes {listing(self.classes_.tolist())}.")
        return float(np.average(predicted == actual, weights=read_weights(sample_weight, as_frame(X))))

    def predict_interval(self, X: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
        """Each probability with an interval: how far it might move if there were many more rows to learn from.

        Returns
        -------
        DataFrame
            With the index of `X`. Its columns have two levels: "estimate", "lower" or "upper", and the class.
        """
        check_level(level)
        codes, index = self._evidence(X)
        layout = self._network.layout
        columns = grid([None, self.class_name_], [BOUNDS, in_order(layout.states[self._target])])
        if self._tuned is not None:
            estimate = checked_posteriors(self._network, codes, self._target, index)
            bounds = self._tuned.doubt.bounds(codes[1:], estimate, level)  # the class is node 0
            return pd.DataFrame(np.hstack([estimate, bounds[:, 0], bounds[:, 1]]), index, columns)
        if not hasattr(self, "posterior_"):
            raise ValueError(self._no_posterior())
        rows = {
            node: pd.Categorical.from_codes(codes[k], labels(layout.states[k])) for k, node in enumerate(layout.nodes)
        }
        return self.posterior_.predict_proba(pd.DataFrame(rows, index), self.class_name_, level).loc[:, columns]

    def explain(self, X: pd.DataFrame, of: Any = None) -> pd.DataFrame:
        """What each finding adds to each row's log odds of the class `of`, against all others.

        By default that is the second of two classes, and among more each row's most probable one.

        Returns
        -------
        DataFrame
            With the index of `X`. The first column, "baseline", has the log odds before any finding, and there is
            one for each finding in the model. A row sums to its log odds, and a hole adds 0.
        """
        from pgmpy_ext.classifier.explanation import contributions

        codes, index = self._evidence(X)
        layout = self._network.layout
        explained = checked_posteriors(self._network, codes, self._target, index).argmax(1)
        if of is not None:
            explained[:] = layout.variables[self._target].code(of)
        elif len(self.classes_) == 2:
            explained[:] = self._class_order[1]
        names = [name for name in self._columns.names if name in layout.number]
        values = contributions(self._network, codes, self._target, explained)
        order = [self._target, *(layout.number[name] for name in names)]
        return pd.DataFrame(values[:, order], index, labels([reading.unused("baseline", names), *names]))

    @property
    def _target(self) -> int:
        return self._network.layout.number[self.class_name_]

    @property
    def _class_order(self) -> list[int]:
        """The model's state for each of `classes_`."""
        states = self._network.layout.states[self._target]
        return [states.index(state) for state in in_order(states)]

    def _evidence(self, X: Any) -> tuple[Ints, pd.Index]:
        """The codes (nodes, rows) of new rows, and their labels."""
        check_is_fitted(self)
        data = self._columns.frame(X, type(self).__name__)
        layout = self._network.layout
        observed = sorted(layout.number[name] for name in self._columns.names if name in layout.number)
        codes = np.full((len(layout.nodes), len(data)), HOLE, np.int16)
        codes[observed] = binning.read_cases(data, [layout.variables[node] for node in observed], self.discretizer_)
        if self._tuned and self._tuned.is_too_sure_with_holes and (codes[observed] == HOLE).any():
            warn(
                f"The findings together all but fix {self.class_name_!r}, so rows with holes get too sure an answer. "
                "Fit on rows that have as many holes as these, blanking cells at random if need be."
            )
        return codes, data.index


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _as_array(classes: list[Any], y: Any) -> Any:
    """The classes in an array that keeps their types, and has the dtype of `y` if that is one of numpy's numbers."""
    dtype = getattr(y, "dtype", None)
    return labels(classes).to_numpy(dtype if isinstance(dtype, np.dtype) and dtype.kind in "iuf" else None)
