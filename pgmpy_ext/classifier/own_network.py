"""A classifier on the user's own graph or estimator, whose tables stay as that estimator makes them."""

import copy
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteParameterEstimator

from pgmpy_ext.classifier import binning
from pgmpy_ext.classifier.reading import Training, as_sources
from pgmpy_ext.data.encoding import labels
from pgmpy_ext.data.sources import read_sources
from pgmpy_ext.discretization.base import Discretizer
from pgmpy_ext.parameter_estimator import CMAP, EntropyAdaptive, Transfer


def read_graph(graph: Any) -> DiscreteBayesianNetwork:
    """A new model without tables, from a DAG or a list of arcs."""
    if not isinstance(graph, DAG | list | tuple):
        raise TypeError(f"graph is a {type(graph).__name__}. Give a DAG, a DiscreteBayesianNetwork or a list of arcs.")
    if not isinstance(graph, DAG):
        return DiscreteBayesianNetwork(list(graph))
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(graph.nodes)
    model.add_edges_from(graph.edges)
    if graph.latents:
        model.latents = set(graph.latents)
    return model


def class_alone(name: Hashable) -> DiscreteBayesianNetwork:
    """The graph for rows in which no finding varies."""
    model = DiscreteBayesianNetwork()
    model.add_node(name)
    return model


def shared_bins(discretizer: Discretizer | None, estimator: Any, training: Training) -> Discretizer:
    """The user's discretiser or a coarse one, fitted to the rows of all sites that the estimator will see."""
    training = _with_estimators_sources(training, estimator)
    pooled = binning.pooled_measurements(training)
    discretizer = discretizer or binning.coarse_discretizer(training, pooled, estimator)
    return binning.fitted_discretizer(discretizer, training, pooled)


def _with_estimators_sources(training: Training, estimator: Any) -> Training:
    """The training rows, with the raw sources of a `Transfer` among them, so that the bins suit those too."""
    while isinstance(estimator, CMAP):
        estimator = estimator.prior
    if not isinstance(estimator, Transfer):
        return training
    raw = [source for source in as_sources(estimator.sources) if binning.has_raw_rows(source, training)]
    return replace(training, sources=raw + training.sources)


def fit_tables(
    model: DiscreteBayesianNetwork, estimator: Any, training: Training, discretizer: Discretizer
) -> DiscreteParameterEstimator:
    """Fit the model to the binned rows with a copy of the estimator, and return that copy."""
    if not isinstance(estimator, DiscreteParameterEstimator | None):
        raise TypeError(f"estimator is {estimator!r}. Give a parameter estimator, such as CMAP(constraints).")
    estimator = _with_binned_sources(estimator, training, discretizer)
    columns = {training.target.name: training.y.reset_index(drop=True)}
    for name, series in training.data.items():
        column = discretizer.read_column(name, series)
        columns[name] = pd.Series(binning.as_categorical(column)) if column.declared else series.reset_index(drop=True)
    model.fit(pd.concat(columns.values(), axis=1).set_axis(labels(list(columns)), axis=1), estimator=estimator)
    _forget_sources(estimator)
    return estimator


def _forget_sources(estimator: Any) -> None:
    """Take the sources' rows out of a fitted copy, so that they do not travel with a pickled classifier."""
    if isinstance(estimator, Transfer):
        estimator.sources = []
        estimator._readings = []
    elif isinstance(estimator, CMAP):
        _forget_sources(estimator.prior)
        _forget_sources(getattr(estimator, "prior_", None))


def _with_binned_sources(estimator: Any, training: Training, discretizer: Discretizer) -> Any:
    """A copy of the estimator whose sources, with those given to `fit`, are cut into the target's bins."""
    sources = training.sources
    if estimator is None:
        estimator = Transfer([]) if sources else EntropyAdaptive()
    estimator = copy.copy(estimator)
    if isinstance(estimator, Transfer):
        given = as_sources(estimator.sources)
        readings = read_sources(given + sources, [*training.data.columns, training.target.name])
        estimator.sources = [binning.binned_source(reading.source, discretizer) for reading in readings]
    elif isinstance(estimator, CMAP) and (sources or estimator.prior is not None):
        estimator.prior = _with_binned_sources(estimator.prior, training, discretizer)
    elif sources:
        raise ValueError(
            f"{type(estimator).__name__} cannot borrow from sources. Leave it out, or use Transfer or CMAP."
        )
    return estimator
