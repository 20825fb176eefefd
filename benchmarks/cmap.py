"""The CMAP paper's experiment, with its baselines, a node with 1,000 columns, and statements of other kinds."""

import time
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from scipy import sparse
from scipy.special import expit, rel_entr

from benchmarks.harness import best_time, blank, column_kl, joint_kl_for, sample, show
from pgmpy_ext import CMAP, EntropyAdaptive, P, increasing
from pgmpy_ext.constraints.questions import Question
from pgmpy_ext.constraints.system import write_out
from pgmpy_ext.internals import network_of, to_cpds
from pgmpy_ext.tables.counts import count
from tests.networks import graph, shipped

PER_NODE, TRIES = 15, 100_000
FAULTS = ["HYPOVOLEMIA", "LVFAILURE", "ANAPHYLAXIS", "PULMEMBOLUS", "INTUBATION", "KINKEDTUBE", "DISCONNECT"]


def interview(truth, across, rng):
    """Up to PER_NODE true statements per node: ranges, and orderings within a column or also across columns."""
    statements = {}
    for cpd in truth.cpds:
        node, *parents = cpd.variables
        keys = list(product(*(cpd.state_names[v] for v in cpd.variables)))
        cells = np.array([P(node, state, dict(zip(parents, at))) for state, *at in keys]).reshape(len(cpd.values), -1)
        values = cpd.get_values()
        for _ in range(min(PER_NODE, values.size)):
            first = second = tuple(rng.integers(values.shape))
            kind = rng.integers(3 if across else 2)
            if kind:
                other = rng.integers(values.shape)
                second = (other[0], first[1]) if kind == 1 else (first[0], other[1])
            if abs(values[first] - values[second]) > 0.001:
                low, high = sorted([first, second], key=values.__getitem__)
                statements[node, low, high] = cells[low] <= cells[high]
            else:
                start = values[first] - rng.uniform(0.01, 0.29)
                statements[node, first] = cells[first].between(start, start + 0.3)
    return list(statements.values())


def convex_baseline(truth, data, constraints, objective):
    """Constrained maximum likelihood, or the same with the entropy of each column added to the objective."""
    layout, rows = EntropyAdaptive()._encode(blank(truth), data)
    counts, system = count(layout, rows), write_out(constraints, layout).system
    x, seen = cp.Variable(layout.size, nonneg=True), np.flatnonzero(counts)
    sums = sparse.csr_matrix((np.ones(layout.size), (layout.entry_column, np.arange(layout.size))))
    goal = counts[seen] @ cp.log(x[seen]) + (cp.sum(cp.entr(x)) if objective == "entropy" else 0)
    cp.Problem(cp.Maximize(goal), [sums @ x == 1, system.matrix @ x <= system.bounds]).solve(
        cp.CLARABEL, max_step_fraction=0.8
    )
    model = blank(truth)
    model.add_cpds(*to_cpds(layout, layout.normalise(np.maximum(x.value, 0))))
    return model


def rejection_failures(truth, data, constraints, rng):
    """The share of nodes at which TRIES uniform tables all break a constraint."""
    layout, _rows = EntropyAdaptive()._encode(blank(truth), data)
    system, failed = write_out(constraints, layout).system, []
    for i in range(len(layout.nodes)):
        matrix = system.matrix[:, layout.entries(i)]
        own, r = np.diff(matrix.indptr) > 0, layout.cardinality[i]
        batches = (
            rng.dirichlet(np.ones(r), (1000, layout.n_columns[i])).reshape(1000, -1) for _ in range(TRIES // 1000)
        )
        failed.append(not any((tables @ matrix[own].T <= system.bounds[own]).all(1).any() for tables in batches))
    return np.mean(failed)


def trial(truth, across, seed):
    rng, data = np.random.default_rng(seed), sample(truth, 100, seed)
    constraints = interview(truth, across, rng)
    methods = {
        "default": lambda: blank(truth).fit(data, CMAP(constraints)),
        "published": lambda: blank(truth).fit(data, CMAP(constraints, method="published")),
        "QMAP": lambda: blank(truth).fit(data, CMAP(constraints, method="qmap")),
        "max. likelihood": lambda: convex_baseline(truth, data, constraints, "likelihood"),
        "max. entropy": lambda: convex_baseline(truth, data, constraints, "entropy"),
        "BDeu, no expert": lambda: blank(truth).fit(data, DiscreteBayesianEstimator(truth.states)),
    }
    result = {}
    for name, method in methods.items():
        start = time.perf_counter()
        model = method()
        result["ms", name], result["KL", name] = 1000 * (time.perf_counter() - start), column_kl(truth, model)
    start = time.perf_counter()
    result["KL", "rejection fails at"] = rejection_failures(truth, data, constraints, rng)
    result["ms", "rejection, first sample"] = 1000 * (time.perf_counter() - start)
    return result


def thousand_columns():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(10, size=(300, 3)), columns=list("abc"))
    data["y"] = data.sum(axis=1) + rng.normal(0, 3, 300) > 13
    model, rows = graph([(parent, "y") for parent in "abc"]), {}
    for parents, method in product(["a", "abc"], ["default", "published", "qmap"]):
        if (parents, method) == ("abc", "published"):  # past its limit
            continue
        estimator = CMAP([increasing("y", True, along=parent) for parent in parents], method=method)
        rows.setdefault(f"along {len(parents)} of 3 parents", {})[method] = best_time(
            lambda e=estimator: e.fit(model, data), 2
        )
    show("Seconds for one node with 1,000 columns under `increasing`", rows)


def diagnoses(truth, rng):
    """Twenty true ranges on Alarm, each for one of its faults given three of a patient's readings."""
    network, patients = network_of(truth), sample(truth, 20, int(rng.integers(1000, 2000)))
    readings = [node for node in truth if not truth.out_degree(node)]
    statements = []
    for k, patient in enumerate(patients.to_dict("records")):
        fault = FAULTS[k % len(FAULTS)]
        given = {name: patient[name] for name in rng.choice(readings, 3, replace=False).tolist()}
        diagnosis = P(fault, truth.states[fault][0], given)
        value = Question(diagnosis, network.layout).value(network.tables)
        width = min(value, 1 - value) / 2
        low = value - rng.uniform(0, width)
        statements.append(diagnosis.between(low, low + width))
    return statements, diagnosis


def alarm_diagnoses():
    truth = shipped("alarm")
    joint_kl, trials = joint_kl_for(truth), []
    for seed in range(5):
        statements, last = diagnoses(truth, np.random.default_rng(seed))
        data, estimator = sample(truth, 100, seed), CMAP(statements)
        trials.append(
            {
                "fit, s": best_time(lambda e=estimator, d=data: e.fit(blank(truth), d), 2),
                "one interval, s": best_time(lambda e=estimator, q=last: e.posterior_.query(q), 1),
                "joint KL": joint_kl(estimator.posterior_.model),
                "without them": joint_kl(estimator.prior_.posterior_.model),
            }
        )
    show("Twenty statements on diagnoses, with 100 rows", {"alarm": pd.DataFrame(trials).mean().to_dict()})


def trend_trial(risk, rng):
    """KL with and without true trends from 40 rows, the shift in the mean risk, and the intervals' coverage."""
    parents = list("abcd")
    codes = rng.integers(3, size=(40, 4))
    data = pd.DataFrame(codes, columns=parents).assign(y=rng.random(40) < risk[tuple(codes.T)])
    states = dict.fromkeys(parents, range(3)) | {"y": [False, True]}
    estimator = CMAP(increasing("y", True, along=parents), states).fit(graph([(p, "y") for p in parents]), data)
    stated, alone = (fit.credible_intervals("y").xs(True, level="y") for fit in (estimator, estimator.prior_))
    truth = risk.ravel()

    def kl(estimate):
        return (rel_entr(truth, estimate) + rel_entr(1 - truth, 1 - estimate)).mean()

    return {
        "KL": kl(stated.estimate),
        "KL without": kl(alone.estimate),
        "shift in mean risk": (stated.estimate - alone.estimate).mean(),
        "coverage of 90%": ((stated.lower <= truth) & (truth <= stated.upper)).mean(),
    }


def trends():
    levels = np.indices((3,) * 4)
    risks = {
        "no effect": np.full(levels.shape[1:], 0.1),
        "logistic": expit(levels.sum(0) * 0.6 - 3),
        "gate": np.where(levels.min(0) > 0, 0.9, 0.05),
    }
    rng = np.random.default_rng(0)
    rows = {name: pd.DataFrame([trend_trial(risk, rng) for _ in range(12)]).mean() for name, risk in risks.items()}
    show("True `increasing` statements on four parents, with 40 rows", {k: v.to_dict() for k, v in rows.items()})


if __name__ == "__main__":
    trial(shipped("asia"), True, 0)  # loads the sampler and cvxpy
    results = {
        f"{name}, {'with' if across else 'no'} cross-column": pd.DataFrame(
            [trial(shipped(name), across, seed) for seed in range(3)]
        ).mean()
        for across in (True, False)
        for name in ("asia", "alarm", "win95pts", "andes")
    }
    for measure, title in (("KL", "Column KL"), ("ms", "Milliseconds")):
        show(
            f"{title} with 100 rows",
            {case: {k[1]: v for k, v in means.items() if k[0] == measure} for case, means in results.items()},
        )
    thousand_columns()
    alarm_diagnoses()
    trends()
