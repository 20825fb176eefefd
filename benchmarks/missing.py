"""Rows with holes: beside pyAgrum's EM, on Andes, and on the heart disease data."""

import numpy as np
import pandas as pd
from pgmpy.parameter_estimator import DiscreteBayesianEstimator

from benchmarks import harness, hospitals, peers
from benchmarks.harness import best_time, blank, sample, show
from benchmarks.structure import compare
from pgmpy_ext import AGS, EntropyAdaptive, log_loss
from tests.networks import graph, shipped


def beside_agrum(truth):
    data, joint_kl, fitted = sample(truth, 300, holes=0.2), harness.joint_kl_for(truth), []
    template = peers.agrum_template(truth.states, truth.edges)
    theirs = best_time(lambda: fitted.append(peers.agrum_fit(template, data, holes=True)), 1)
    return {
        "joint KL": joint_kl(blank(truth).fit(data, EntropyAdaptive())),
        "pyAgrum's": joint_kl(peers.from_agrum(fitted[0], truth)),
        "seconds": best_time(lambda: blank(truth).fit(data, EntropyAdaptive())),
        "pyAgrum's seconds": theirs,
    }


def cost(model, data):
    estimator = EntropyAdaptive()
    return {
        "seconds": best_time(lambda: model.fit(data, estimator), 2),
        "peak MB": harness.peak_megabytes(lambda: model.fit(data, estimator)),
        "iterations": estimator.n_iter_,
    }


def heart(patients):
    states, losses = {name: list(column.cat.categories) for name, column in patients.items()}, []
    for seed in range(10):
        train = patients.sample(200, random_state=seed)
        fits = {
            "EM on all rows": (train, EntropyAdaptive()),
            "complete rows only": (train.dropna(), EntropyAdaptive()),
            "pgmpy BDeu": (train, DiscreteBayesianEstimator(states)),
        }
        losses.append(
            {k: log_loss(graph(hospitals.EDGES).fit(*fit), patients.drop(train.index)) for k, fit in fits.items()}
        )
    show("Heart disease, from 200 patients", {"held-out log-loss": pd.DataFrame(losses).mean().to_dict()})


def structure_errors(truth, holes):
    found = [AGS().fit(sample(truth, 1000, seed, holes)).causal_graph_.edges for seed in range(3)]
    return np.mean([compare(truth.edges, edges)["SHD of classes"] for edges in found])


if __name__ == "__main__":
    show("300 rows, 20% missing", {name: beside_agrum(shipped(name)) for name in ("child", "alarm", "hepar2")})
    andes = shipped("andes")
    rows = {
        f"Andes, 1,000 rows, {h:.0%} missing": cost(blank(andes), sample(andes, 1000, holes=h))
        for h in (0.05, 0.2, 0.6)
    }
    if loaded := hospitals.load():
        heart(loaded[0])
        rows[f"heart disease, 920 rows, {loaded[0].isna().to_numpy().mean():.0%} missing"] = cost(
            graph(hospitals.EDGES), loaded[0]
        )
    show("Time and memory", rows)
    show(
        "AGS on 1,000 rows, SHD of classes",
        {
            name: {f"{h:.0%} missing": structure_errors(shipped(name), h) for h in (0, 0.1, 0.3, 0.5)}
            for name in ("child", "alarm")
        },
    )
