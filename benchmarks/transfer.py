"""The transfer paper's two experiments on Asia, four real hospitals, and speed."""

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

from benchmarks import hospitals
from benchmarks.harness import best_time, blank, column_kl, sample, show
from pgmpy_ext import EntropyAdaptive, Source, Transfer, log_loss
from pgmpy_ext.estimators import TransferEstimator
from tests.networks import graph, shipped

ASIA, REPEATS = shipped("asia"), 30


def without(parent, child):
    """Asia less one arc. The paper's two source graphs are lost; each differed from Asia at one node."""
    model = ASIA.copy()
    cpd = model.get_cpds(child)
    kept = [v for v in cpd.variables if v != parent]
    values = cpd.values.mean(cpd.variables.index(parent))
    model.remove_edge(parent, child)
    model.add_cpds(
        TabularCPD(child, 2, values.reshape(2, -1), kept[1:], values.shape[1:], {v: cpd.state_names[v] for v in kept})
    )
    return model


DOMAINS = [without("smoke", "lung"), without("either", "xray")]


def trial(n_target, n_sources, seed):
    data = sample(ASIA, n_target, seed)
    sources = [Source(blank(d), sample(d, n, 100 * k + seed)) for k, (d, n) in enumerate(zip(DOMAINS, n_sources), 1)]
    # Models that state no sample size leave only the structure weights; a threshold of 5n fixes the balance at 0.2.
    tables_only = [Source(blank(s.model).fit(s.data, DiscreteMLE(ASIA.states))) for s in sources]
    estimators = {
        "default": Transfer(sources),
        "published": Transfer(sources, method="published"),
        "balance fixed at 0.2": Transfer(sources, method="published", threshold=5 * n_target),
        "structure weights only": Transfer(tables_only, method="published"),
        "own rows": EntropyAdaptive(),
    }
    return {name: column_kl(ASIA, blank(ASIA).fit(data, estimator)) for name, estimator in estimators.items()}


def mean_of_trials(n_target, n_sources):
    return pd.DataFrame([trial(n_target, n_sources, seed) for seed in range(REPEATS)]).mean().to_dict()


def four_hospitals(patients, site):
    rows, states = {}, {name: list(column.cat.categories) for name, column in patients.items()}
    for name in site.unique():
        sources, losses = [Source(data=patients[site == other]) for other in site.unique() if other != name], []
        for seed in range(10):
            train = patients[site == name].sample(30, random_state=seed)
            fits = {
                "default": (train, Transfer(sources)),
                "published": (train, Transfer(sources, method="published")),
                "own rows": (train, EntropyAdaptive(states)),
                "all rows pooled": (pd.concat([train, patients[site != name]]), EntropyAdaptive(states)),
            }
            test = patients[site == name].drop(train.index)
            losses.append({method: log_loss(graph(hospitals.EDGES).fit(*fit), test) for method, fit in fits.items()})
        rows[name] = pd.DataFrame(losses).mean().to_dict()
    show("Held-out log-loss at a hospital, from 30 of its patients and the other three hospitals", rows)


def speed(n_sources):
    alarm = shipped("alarm")
    data, model = sample(alarm, 100), blank(alarm)
    sources = [Source(data=sample(alarm, 1500, k + 1)) for k in range(n_sources)]
    pooled = pd.concat([data, *(source.data for source in sources)])
    jobs = {
        "model.fit": lambda: model.fit(data, Transfer(sources)),
        "classic API": lambda: TransferEstimator(model, data, sources).get_parameters(),
        "pgmpy BDeu on pooled rows": lambda: model.fit(pooled, DiscreteBayesianEstimator()),
    }
    return {name: 1000 * best_time(job) for name, job in jobs.items()}


def most_sources():
    """The most sources allowed, on a table of 200,000 entries."""
    rng = np.random.default_rng(0)

    def rows(n):
        parents = pd.DataFrame(rng.integers(10, size=(n, 5)), columns=list("abcde"))
        return parents.assign(y=rng.random(n) < parents.a / 10)

    sources = [Source(data=rows(2000)) for _ in range(200)]
    data = rows(300)
    seconds = best_time(lambda: Transfer(sources).fit(graph([(parent, "y") for parent in "abcde"]), data), 1)
    show("200 sources of 2,000 rows, a table of 200,000 entries", {"fit": {"seconds": seconds}})


if __name__ == "__main__":
    show(
        "Asia, column KL; two sources of 1,500 rows",
        {f"target of {n}": mean_of_trials(n, [1500, 1500]) for n in (20, 80, 320, 640)},
    )
    show(
        "Asia, column KL; a target of 100 rows and a first source of 500",
        {f"second source of {n:,}": mean_of_trials(100, [500, n]) for n in (100, 500, 2500)},
    )
    show("Milliseconds for Alarm; 100 target rows, 1,500 per source", {f"{k} sources": speed(k) for k in (3, 30)})
    most_sources()
    if loaded := hospitals.load():
        four_hospitals(*loaded)
