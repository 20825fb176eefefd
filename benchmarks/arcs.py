"""Whether arcs can be believed: noise, probabilities, kinds of column, sources, and the time to draw graphs."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import best_time, sample, show
from benchmarks.structure import compare
from pgmpy_ext import AGS, Source
from tests.networks import random_model, shipped


def links(edges):
    return set(map(frozenset, edges))


def learnt(data, **settings):
    return AGS(**settings).fit(data).causal_graph_.edges


def noise():
    rng = np.random.default_rng(0)
    rows = {}
    for n_states, n_rows in (2, 50), (4, 100), (7, 150):
        frames = [pd.DataFrame(rng.integers(n_states, size=(n_rows, 10))).astype(str) for _ in range(20)]
        tables = [AGS(n_graphs=200).fit(data).arc_confidence_ for data in frames]
        rows[f"{n_states} states, {n_rows} rows"] = {
            "arcs in the best graph": np.mean([len(learnt(data)) for data in frames]),
            "pairs stronger than 0.8": np.mean([len(strengths(table[table.strength > 0.8])) for table in tables]),
        }
    show("Ten independent columns, mean of 20 samples", rows)


def strengths(table):
    return {frozenset(pair): strength for *pair, strength in table[["from", "to", "strength"]].to_numpy()}


def calibration():
    rows = {}
    for setting in {"n_graphs": 500}, {"n_bootstrap": 100}:
        pairs = []
        for truth in map(shipped, ["asia", "sachs", "child", "insurance", "alarm"]):
            true = links(truth.edges)
            for seed, n_rows in enumerate([100, 100, 500, 500]):
                found = strengths(AGS(**setting).fit(sample(truth, n_rows, seed)).arc_confidence_)
                pairs += [(found.get(pair, 0), pair in true) for pair in map(frozenset, combinations(truth, 2))]
        strength, is_true = np.array(pairs, float).T
        bands = pd.cut(strength, [0, 0.05, 0.2, 0.5, 0.8, 1], include_lowest=True, labels=False)
        shares = pd.Series(is_true).groupby(bands).mean()
        names = ["to 0.05", "to 0.2", "to 0.5", "to 0.8", "over 0.8"]
        rows[next(iter(setting))] = dict(zip(names, shares)) | {"Brier score": np.mean((strength - is_true) ** 2)}
    show("Share of true links by strength, on five networks with 100 and 500 rows", rows)


def chain_of(kind, n_rows, rng):
    """Three columns, in which the middle one is all that links the others."""
    first = rng.normal(size=n_rows)
    second = rng.normal(0.5 * first)
    third = rng.normal(0.5 * second)
    columns = {
        "measurements": [first, second, third],
        "skewed whole numbers": np.exp(3 + np.array([first, second, third])).round(),
        "five-point scales": np.clip(np.round([first, second, third]), -2, 2),
        "a U shape": [first, second, rng.normal(0.5 * second**2)],
        "a binary outcome": [first, second, rng.random(n_rows) < expit(second - 1)],
    }
    return pd.DataFrame(dict(enumerate(columns[kind])))


def kinds_of_column():
    rng = np.random.default_rng(0)
    true = links([(0, 1), (1, 2)])
    rows = {
        kind: {
            f"{n:,} rows": np.mean([links(learnt(chain_of(kind, n, rng))) == true for _ in range(20)])
            for n in (100, 1000, 10_000)
        }
        for kind in ["measurements", "skewed whole numbers", "five-point scales", "a U shape", "a binary outcome"]
    }
    show("Share of 20 samples in which a chain of three is found exactly", rows)


def rewired(truth, seed):
    """A network on the same variables, in which each has two random parents."""
    rng = np.random.default_rng(seed)
    nodes = list(nx.topological_sort(truth))
    edges = [(nodes[parent], child) for k, child in enumerate(nodes) for parent in rng.permutation(k)[:2]]
    return random_model(seed, edges, truth.states, concentration=0.5)


def sources():
    rows = {}
    for name in "sachs", "child", "insurance", "alarm":
        truth = shipped(name)
        runs = []
        for seed in range(5):
            offers = {
                "no source": None,
                "1,000 related rows": Source(data=sample(truth, 1000, seed + 100)),
                "the true graph": Source(model=truth),
                "1,000 unrelated rows": Source(data=sample(rewired(truth, seed), 1000, seed)),
            }
            own = sample(truth, 100, seed)
            found = {offer: learnt(own, sources=source) for offer, source in offers.items()}
            runs.append({offer: compare(truth.edges, edges)["SHD of classes"] for offer, edges in found.items()})
        rows[name] = pd.DataFrame(runs).mean().to_dict()
    show("SHD of classes from 100 own rows, mean of 5 samples", rows)


def seconds(name, holes=0.0):
    data = sample(shipped(name), 800, holes=holes)
    row = {"1,000 graphs": best_time(lambda: AGS(n_graphs=1000).fit(data).graphs_, 2)}
    return row if holes else row | {"200 resamples": best_time(lambda: AGS(n_bootstrap=200).fit(data), 1)}


if __name__ == "__main__":
    noise()
    calibration()
    kinds_of_column()
    sources()
    rows = {name: seconds(name) for name in ("asia", "alarm", "andes")} | {"alarm, 10% missing": seconds("alarm", 0.1)}
    show("Seconds, with 800 rows", rows)
