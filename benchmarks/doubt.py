"""How often 90% intervals hold the truth, beside those of Laplace's prior, and what they cost."""

import numpy as np
import pandas as pd
from pgmpy.inference import VariableElimination

from benchmarks.harness import best_time, blank, sample, show
from pgmpy_ext import CMAP, EntropyAdaptive, NetworkPosterior, P, Source, Transfer
from pgmpy_ext.priors.base import Dirichlet
from pgmpy_ext.tables.counts import count
from tests.networks import graph, shipped

NETWORKS = ["asia", "survey", "sachs", "child", "insurance", "alarm"]


def laplace(model, data):
    """The posterior with one pseudo-count in every entry, from the rows that are complete for each family."""
    layout, dataset = EntropyAdaptive()._encode(model, data)
    alpha = count(layout, dataset) + 1
    return NetworkPosterior(Dirichlet(layout, layout.normalise(alpha), layout.spread(alpha)), alpha, 0)


def questions(truth, rng, n):
    """Probabilities of a random state given two findings of a random case, with their true values."""
    engine = VariableElimination(truth)
    for _, case in sample(truth, n, rng.integers(1 << 30)).iterrows():
        target, *seen = rng.choice(sorted(truth), 3, replace=False).tolist()
        given, k = case[seen].to_dict(), rng.integers(len(truth.states[target]))
        yield P(target, truth.states[target][k], given), engine.query([target], given, show_progress=False).values[k]


def summary(answers):
    """Coverage, to within 0.001, and the interval score of Gneiting and Raftery (2007)."""
    table = pd.DataFrame(answers, columns=["estimate", "lower", "upper", "truth"])
    miss = np.maximum(table.lower - table.truth, table.truth - table.upper).clip(lower=0)
    return (miss <= 0.001).mean(), (table.upper - table.lower + 20 * miss).mean()


def compare(trials):
    """From trials of a graph, rows, and questions with their true values."""
    ours, plain = [], []
    for model, data, asked in trials:
        for answers, posterior in (
            (ours, EntropyAdaptive().fit(model, data).posterior_),
            (plain, laplace(model, data)),
        ):
            answers += [[*posterior.query(question), truth] for question, truth in asked]
    return dict(
        zip(["coverage", "interval score", "Laplace's coverage", "Laplace's score"], summary(ours) + summary(plain))
    )


def network_trials(n, holes):
    rng = np.random.default_rng(0)
    for truth in map(shipped, NETWORKS):
        for seed in range(4):
            yield blank(truth), sample(truth, n, seed, holes), list(questions(truth, rng, 10))


def rare_trials(risk, n):
    for seed in range(200):
        events = pd.Categorical(np.random.default_rng(seed).random(n) < risk, [False, True])
        data = pd.DataFrame({"group": np.arange(n) % 2, "event": events})
        yield graph([("group", "event")]), data, [(P("event", True, {"group": 0}), risk)]


def times(estimator, holes):
    truth = shipped("alarm")
    data, cases = sample(truth, 300, holes=holes), sample(truth, 1000, 1, 0.2)
    question = P("LVFAILURE", "TRUE", {"BP": "LOW", "CVP": "HIGH"})
    fit = best_time(lambda: estimator.fit(truth, data))
    jobs = {
        "first query": lambda: estimator.fit(truth, data).posterior_.query(question),
        "another query": lambda: estimator.posterior_.query(P("HYPOVOLEMIA", "TRUE", {"HRBP": "HIGH"})),
        "sensitivity": lambda: estimator.posterior_.sensitivity(question),
        "1,000 rows": lambda: estimator.posterior_.predict_proba(cases, "LVFAILURE"),
    }
    jobs["first query"]()  # loads the compiled code
    seconds = {"fit": fit} | {name: best_time(job, 1) for name, job in jobs.items()}
    seconds["first query"] -= fit
    return {name: 1000 * value for name, value in seconds.items()}


if __name__ == "__main__":
    show(
        "90% intervals",
        {
            "six networks, 50 rows": compare(network_trials(50, 0)),
            "six networks, 500 rows": compare(network_trials(500, 0)),
            "six networks, 200 rows, 30% missing": compare(network_trials(200, 0.3)),
            "a risk of 3%, 30 rows a group": compare(rare_trials(0.03, 60)),
            "a risk of 0.5%, 300 rows a group": compare(rare_trials(0.005, 600)),
        },
    )
    expert = [P("LVFAILURE", "TRUE").between(0.02, 0.1), P("LVFAILURE", "TRUE", {"HISTORY": "TRUE"}) >= 0.6]
    cases = {
        "EntropyAdaptive": (EntropyAdaptive(), 0),
        "EntropyAdaptive, 20% missing": (EntropyAdaptive(), 0.2),
        "Transfer": (Transfer(Source(data=sample(shipped("alarm"), 1000, 2))), 0),
        "CMAP": (CMAP(expert), 0),
        "CMAP, 20% missing": (CMAP(expert), 0.2),
    }
    show("Milliseconds on Alarm with 300 rows", {name: times(*case) for name, case in cases.items()})
