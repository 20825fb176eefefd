"""ChiMerge's growth, and a decision added to Alarm and to Hepar2 beside pyAgrum's solver."""

import numpy as np
import pandas as pd
import pyagrum as gum

from benchmarks import peers
from benchmarks.harness import best_time, sample, show
from pgmpy_ext import ChiMergeDiscretizer, DecisionNetwork, EntropyAdaptive
from tests.networks import shipped

PROBLEMS = {
    "alarm": ("LVFAILURE", ["HISTORY", "CVP", "PCWP", "BP", "HRBP"]),
    "hepar2": ("Cirrhosis", ["bilirubin", "fatigue", "ascites", "spleen", "alcoholism"]),
}


def influence_diagram(model, target, observes, payoff):
    diagram = gum.InfluenceDiagram()
    for name, states in model.states.items():
        diagram.addChanceNode(gum.LabelizedVariable(name, name, states))
    diagram.addDecisionNode(gum.LabelizedVariable("treat", "treat", ["yes", "no"]))
    diagram.addUtilityNode(gum.LabelizedVariable("gain", "gain", 1))
    for arc in (*model.edges, *((sign, "treat") for sign in observes), ("treat", "gain"), (target, "gain")):
        diagram.addArc(*arc)
    peers.copy_tables(model, diagram)
    diagram.utility("gain").fillWith(payoff.T.ravel().tolist())
    return diagram


def decide(name):
    model, (target, observes) = shipped(name), PROBLEMS[name]
    payoff = np.zeros((2, len(model.states[target])))
    payoff[0] = np.linspace(10, -1, payoff.shape[1])
    posterior = EntropyAdaptive().fit(model, sample(model, 300)).posterior_
    network, doubtful = (
        DecisionNetwork(base)
        .add_decision("treat", ["yes", "no"], observes)
        .add_utility("gain", ["treat", target], payoff)
        for base in (model, posterior)
    )
    diagram, cases = influence_diagram(model, target, observes, payoff), sample(model, 100_000, holes=0.1)

    def peer():
        solver = gum.ShaferShenoyLIMIDInference(diagram)
        solver.makeInference()
        return solver.MEU()["mean"]

    return {
        "solve, ms": 1000 * best_time(network.solve, 7),
        "pyAgrum, ms": 1000 * best_time(peer, 7),
        "gap in expected utility": abs(network.solve().expected_utility - peer()),
        "decide 100,000 rows, ms": 1000 * best_time(lambda: network.decide(cases)),
        "solve on a posterior, ms": 1000 * best_time(doubtful.solve),
        "assess 100,000 rows, ms": 1000 * best_time(lambda: doubtful.assess(cases), 2),
    }


def cut(n):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.standard_normal(n)})
    classes = data.x + rng.standard_normal(n) > 0
    jobs = {"auto": ChiMergeDiscretizer(), "3 bins": ChiMergeDiscretizer(3)}
    return {name: 1000 * best_time(lambda job=job: job.fit(data, classes)) for name, job in jobs.items()}


if __name__ == "__main__":
    show("One decision that observes five variables", {name: decide(name) for name in PROBLEMS})
    show("Milliseconds for ChiMerge on one column", {f"{n:,} rows": cut(n) for n in (1000, 100_000, 1_000_000)})
