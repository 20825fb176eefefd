"""The default: a tree-augmented network whose graph and tables are chosen for predicting the class."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext.classifier.blend import fit_scores
from pgmpy_ext.classifier.doubt import Doubt
from pgmpy_ext.classifier.findings import Cases, Findings
from pgmpy_ext.classifier.forest import Forest, Levels
from pgmpy_ext.classifier.link_terms import dependence
from pgmpy_ext.classifier.reversal import fit_for_holes
from pgmpy_ext.classifier.sites import Encoded
from pgmpy_ext.classifier.tables import network_tables
from pgmpy_ext.internals import to_model
from pgmpy_ext.tables.layout import Floats, Ints, Layout
from pgmpy_ext.tables.network import Network

SOURCE_ROWS = 5.0  # the most rows that the sources count for in the target's distribution of a finding


class Tuned(NamedTuple):
    """The default's fit."""

    network: Network
    doubt: Doubt
    is_too_sure_with_holes: bool


def tree_augmented_graph(
    encoded: Encoded, pooled: dict[Hashable, Floats], rng: np.random.Generator
) -> DiscreteBayesianNetwork:
    """The default's graph, for an estimator to fit. Some finding must vary."""
    forest, _ = _prepared(encoded, pooled, rng)
    layout = _layout(encoded, forest)
    model = to_model(Network(layout, layout.uniform))
    model.cpds = []
    return model


def tuned_network(encoded: Encoded, pooled: dict[Hashable, Floats], rng: np.random.Generator) -> Tuned:
    """The network, and the doubt about its predictions. Some finding must vary."""
    forest, cases = _prepared(encoded, pooled, rng)
    layout = _layout(encoded, forest)
    scores, doubt = fit_scores(forest, cases, rng)
    findings = forest.findings
    own = cases.take(cases.sites == 0)
    counts = findings.counts(own.states)
    shares = (counts + SOURCE_ROWS * findings.share) / (findings.totals(counts) + SOURCE_ROWS)
    prior, tables = network_tables(forest, scores, cases.log_rates[0], shares, dependence(forest, cases))
    network = Network(layout, np.concatenate([prior, *tables], axis=None))

    codes = np.vstack([own.classes, findings.codes_of(own.states)])
    influence = np.add.reduceat(shares * findings.centred(scores.states).var(1), findings.starts[:-1])  # on the logits
    network, is_too_sure = fit_for_holes(network, codes, np.split(shares, findings.starts[1:-1]), influence)
    return Tuned(network, doubt, is_too_sure)


def _prepared(encoded: Encoded, pooled: dict[Hashable, Floats], rng: np.random.Generator) -> tuple[Forest, Cases]:
    """The cases, and the links between their findings. `pooled` has the measurements behind the bins."""
    values = {}
    for number, variable in enumerate(encoded.dataset.variables):
        if variable.name in pooled and variable.scale:
            values[number] = _bin_values(pooled[variable.name], encoded.dataset.codes[number], len(variable.states))
    findings = Findings(encoded.dataset, values)
    states = findings.states_of(encoded.dataset.codes)
    cases = Cases.dealt(states, encoded.classes, encoded.sites, len(encoded.target.states), rng)
    return Forest(Levels(findings), cases), cases


def _layout(encoded: Encoded, forest: Forest) -> Layout:
    """The class comes first, and is the first parent of every finding."""
    names = encoded.dataset.names
    parents = {encoded.target.name: [], **{name: [encoded.target.name] for name in names}}
    for parent, child in zip(forest.parents, forest.children):
        parents[names[child]].append(names[parent])
    return Layout([encoded.target, *encoded.dataset.variables], parents)


def _bin_values(values: Floats, codes: Ints, n_bins: int) -> Floats:
    """The mean of each bin's finite values, on a scale of at most 1. A bin without any lies between its neighbours."""
    finite = np.isfinite(values)
    counts = np.bincount(codes[finite], minlength=n_bins)
    filled = np.flatnonzero(counts)
    if len(filled) < 2:
        return np.arange(n_bins, dtype=float)
    scaled = values[finite] / np.abs(values[finite]).max()
    return np.interp(np.arange(n_bins), filled, np.bincount(codes[finite], scaled)[filled] / counts[filled])
