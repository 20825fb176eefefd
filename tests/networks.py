"""Small networks with known tables, and brute-force answers about them."""

import gzip
from functools import cache
from importlib.resources import files
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFReader

from pgmpy_ext.data.encoding import read_evidence
from pgmpy_ext.internals import network_of

EDGES = [("age", "ill"), ("smoker", "ill"), ("ill", "cough"), ("age", "smoker")]
STATES = {"age": ["young", "mid", "old"], "smoker": ["no", "yes"], "ill": ["no", "yes"], "cough": ["no", "mild", "bad"]}


def graph(edges=EDGES, nodes=()):
    model = DiscreteBayesianNetwork(edges)
    model.add_nodes_from(nodes)
    return model


def random_model(seed, edges=EDGES, states=STATES, concentration=1.0):
    rng, model = np.random.default_rng(seed), graph(edges, states)
    for node in states:
        parents = list(model.predecessors(node))
        shape = [len(states[parent]) for parent in parents]
        values = rng.dirichlet(np.full(len(states[node]), concentration), int(np.prod(shape))).T
        names = {v: list(states[v]) for v in (node, *parents)}
        model.add_cpds(TabularCPD(node, len(values), values, parents or None, shape or None, names))
    return model


def random_dag(seed, n, density=0.5, most_states=3):
    """Edges and states for `random_model`."""
    rng = np.random.default_rng(seed)
    names = [f"v{k}" for k in rng.permutation(n)]
    edges = [(a, b) for k, b in enumerate(names) for a in names[:k] if rng.random() < density]
    return edges, {name: list("abcdefgh"[: rng.integers(2, most_states + 1)]) for name in names}


@cache
def shipped(name):
    packed = (files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz").read_bytes()
    return BIFReader(string=gzip.decompress(packed).decode()).get_model()


def draw(model, n, seed=0, holes=0.0, dtype=object):
    rng, codes = np.random.default_rng(seed), {}
    for node in nx.lexicographical_topological_sort(model):
        cpd = model.get_cpds(node)
        below = cpd.values.cumsum(0)[(slice(-1), *(codes[p] for p in cpd.variables[1:]))]
        codes[node] = (rng.random(n) > below.reshape(len(below), -1)).sum(0)
    states, hidden = model.states, holes > rng.random((n, len(codes))).T
    columns = {v: pd.Categorical.from_codes(np.where(h, -1, codes[v]), states[v]) for v, h in zip(codes, hidden)}
    return pd.DataFrame(columns).astype(dtype)


def encoded(model, data):
    """The model's tables, and the rows as codes on their layout."""
    network = network_of(model)
    return network, read_evidence(network.layout.variables, data)


def entries(cpds):
    """Every probability, keyed by names alone."""
    return {
        (cpd.variable, frozenset((v, cpd.state_names[v][k]) for v, k in zip(cpd.variables, index))): value
        for cpd in getattr(cpds, "cpds", cpds)
        for index, value in np.ndenumerate(cpd.values)
    }


def gap(first, second):
    first, second = entries(first), entries(second)
    assert first.keys() == second.keys()
    return max(abs(first[key] - second[key]) for key in first)


def value(model, node, **states):
    cpd = model.get_cpds(node)
    return cpd.values[tuple(cpd.state_names[v].index(states[v]) for v in cpd.variables)]


def worlds(model):
    """A frame of every joint state, with its probability in the column p."""
    states = model.states
    rows = [dict(zip(states, combination)) for combination in product(*states.values())]
    return pd.DataFrame(rows).assign(p=[np.prod([value(model, node, **row) for node in states]) for row in rows])


def column_kl(truth, model):
    true, fitted = entries(truth), entries(model)
    return sum(p * np.log(p / max(fitted[key], 1e-12)) for key, p in true.items() if p > 0)
