"""The AGS paper's tables, the Sachs data, and growth with variables and rows."""

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import HillClimbSearch

from benchmarks import peers
from benchmarks.harness import best_time, public_file, sample, show
from pgmpy_ext import AGS
from pgmpy_ext.estimators import AGSEstimator
from tests.networks import shipped

# The paper's table 3. Its table 4, for Alarm, is missing from our copy.
CLAIMED = {("asia", 800): (8, 0, 1.4, 0.2, 1.6), ("asia", 3200): (8, 0, 0.1, 0, 0.1)}
MEASURES = ["correct", "lost", "extra", "reversed", "Hamming"]


def equivalence_class(edges):
    pdag = DAG(edges).to_pdag()
    return {frozenset(e): e for e in pdag.directed_edges} | {frozenset(e): "open" for e in pdag.undirected_edges}


def compare(true, found):
    """The paper's measures, and the distance between equivalence classes, which excuses unknowable directions."""
    true, found = set(true), set(found)
    correct, turned = len(true & found), len(true & {(b, a) for a, b in found})
    lost, extra = len(true) - correct - turned, len(found) - correct - turned
    first, second = equivalence_class(true), equivalence_class(found)
    distance = sum(first.get(pair) != second.get(pair) for pair in first | second)
    return dict(zip(MEASURES, (correct, lost, extra, turned, lost + extra + turned))) | {"SHD of classes": distance}


def states_of(data):
    return {name: list(column.cat.categories) for name, column in data.items()}


def searches(data):
    template = peers.agrum_template(states_of(data))
    found = {
        "default": AGS().fit(data).causal_graph_.edges,
        "published": AGS("published").fit(data).causal_graph_.edges,
        "pyAgrum MIIC": peers.agrum_search(template, data, "MIIC"),
        "pyAgrum tabu": peers.agrum_search(template, data, "tabu"),
        "bnlearn tabu": peers.bnlearn("tabu(rows)", data, repeat=1)[1],
    }
    return {
        name: edges
        for name, edges in found.items()
        if edges is not None and nx.is_directed_acyclic_graph(nx.DiGraph(edges))
    }


def paper_table(name):
    truth, rows = shipped(name), {}
    for n in (800, 3200):
        runs = [
            {"method": m, **compare(truth.edges, edges)}
            for seed in range(10)
            for m, edges in searches(sample(truth, n, seed)).items()
        ]
        if (name, n) in CLAIMED:
            rows[f"{n:,} rows, the paper's claim"] = dict(zip(MEASURES, CLAIMED[name, n]))
        for method, means in pd.DataFrame(runs).groupby("method", sort=False).mean().iterrows():
            rows[f"{n:,} rows, {method}"] = means.to_dict()
    show(f"Arcs of {name}, mean of 10 samples", rows)


def sachs():
    if (rows := public_file("sachs_discrete.csv")) and (arcs := public_file("sachs_edges.csv")):
        data, true = (
            pd.read_csv(rows, dtype=str).astype("category"),
            list(pd.read_csv(arcs).itertuples(index=False, name=None)),
        )
        show(
            f"The Sachs data, {len(data):,} rows",
            {name: compare(true, edges) for name, edges in searches(data).items()},
        )


def times(name, n):
    """A peer is left out where it would take many minutes."""
    data = sample(shipped(name), n)
    template, repeat = peers.agrum_template(states_of(data)), 3 if data.size < 200_000 else 1
    narrow, small = data.shape[1] < 300, data.size < 30_000
    return {
        "default": best_time(lambda: AGS().fit(data), repeat),
        "classic API": best_time(lambda: AGSEstimator(data).estimate(), repeat),
        "BIC": best_time(lambda: AGS(scoring_method="bic-d").fit(data), repeat),
        "pyAgrum greedy": best_time(lambda: peers.agrum_search(template, data, "greedy"), repeat) if narrow else np.nan,
        "bnlearn hc": peers.bnlearn("hc(rows)", data, repeat=repeat)[0] if narrow else np.nan,
        "pgmpy hc": best_time(lambda: HillClimbSearch("bic-d").fit(data), 1) if small else np.nan,
    }


if __name__ == "__main__":
    paper_table("asia")
    paper_table("alarm")
    sachs()
    cases = [("asia", 800), ("alarm", 800), ("andes", 800), ("link", 800), ("alarm", 100_000), ("alarm", 1_000_000)]
    show(
        "Seconds per search",
        {f"{name} ({len(shipped(name))} variables), {n:,} rows": times(name, n) for name, n in cases},
    )
