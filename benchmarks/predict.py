"""Exact predictions for rows with holes, beside pyAgrum's LazyPropagation."""

import numpy as np
import pyagrum as gum

from benchmarks import peers
from benchmarks.harness import best_time, peak_megabytes, sample, show
from pgmpy_ext import predict_proba
from tests.networks import shipped

TARGETS = {"alarm": "LVFAILURE", "hepar2": "Cirrhosis", "hailfinder": "Scenario", "pathfinder": "Fault"}


def beside_agrum(model, target, holes):
    rows = sample(model, 1000, holes=holes).drop(columns=target)
    cases = [row.dropna().to_dict() for _, row in rows.iterrows()]
    network, theirs = peers.agrum_network(model), []

    def peer():
        engine = gum.LazyPropagation(network)
        engine.setTargets({target})
        for case in cases:
            engine.setEvidence(case)
            theirs.append(engine.posterior(target).toarray())

    return {
        "ms": 1000 * best_time(lambda: predict_proba(model, rows, target)),
        "pyAgrum, ms": 1000 * best_time(peer, 1),
        "largest gap": np.abs(predict_proba(model, rows, target).to_numpy() - theirs).max(),
    }


def growth(n):
    model = shipped("alarm")
    rows = sample(model, n, holes=0.2)
    return {
        "seconds": best_time(lambda: predict_proba(model, rows, "LVFAILURE"), 2),
        "MB beyond the result": peak_megabytes(lambda: predict_proba(model, rows, "LVFAILURE")) - 16 * n / 1e6,
    }


if __name__ == "__main__":
    cases = [(name, holes) for name in TARGETS for holes in (0.2, 0.8)]
    show("1,000 rows", {f"{name}, {h:.0%} missing": beside_agrum(shipped(name), TARGETS[name], h) for name, h in cases})
    show("Alarm with 20% missing", {f"{n:,} rows": growth(n) for n in (100_000, 1_000_000)})
