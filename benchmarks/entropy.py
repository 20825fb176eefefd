"""Tables from rows alone: accuracy, speed and memory. `--picture FILE` also draws the README's figure."""

import argparse
import gzip
import json

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE
from scipy.stats import gmean
from statsmodels.datasets import anes96, fair

from benchmarks import harness, peers
from benchmarks.harness import best_time, blank, column_kl, sample, show
from pgmpy_ext import EntropyAdaptive, log_loss
from pgmpy_ext.estimators import EntropyAdaptiveEstimator
from tests.networks import graph, shipped

FAMILIAR = ["asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes"]
UNSEEN = ["barley", "mildew", "pathfinder", "link"]  # no constant that affects a result was chosen on these


def fits(truth, data, with_agrum=True):
    states = truth.states
    estimators = {
        "EntropyAdaptive": EntropyAdaptive(),
        "published": EntropyAdaptive(method="published"),
        "pgmpy BDeu": DiscreteBayesianEstimator(states),
        "pgmpy Laplace": DiscreteBayesianEstimator(states, prior_type="K2"),
        "pgmpy MLE": DiscreteMLE(states),
    }
    models = {name: blank(truth).fit(data, estimator) for name, estimator in estimators.items()}
    if with_agrum:
        models["pyAgrum Jeffreys"] = peers.from_agrum(
            peers.agrum_fit(peers.agrum_template(states, truth.edges), data), truth
        )
    return models


def errors(truth, sizes, repeats, with_agrum=True):
    joint_kl = harness.joint_kl_for(truth)
    records = [
        {"rows": n, "method": name, "joint": joint_kl(model), "column": column_kl(truth, model)}
        for n in sizes
        for seed in range(repeats)
        for name, model in fits(truth, sample(truth, n, seed), with_agrum).items()
    ]
    return pd.DataFrame(records).groupby(["rows", "method"], sort=False).mean()


def repository(path):
    """The networks of bnRep, from a JSON object of lists of nodes."""
    for nodes in json.loads(gzip.decompress(path.read_bytes())).values():
        states = {node["name"]: node["states"] for node in nodes}
        model = graph([(parent, node["name"]) for node in nodes for parent in node["parents"]], states)
        for node in nodes:
            name, parents, table = node["name"], node["parents"], np.array(node["table"]).T
            shape, own = [len(states[p]) for p in parents], {v: states[v] for v in (name, *parents)}
            model.add_cpds(TabularCPD(name, len(table), table / table.sum(0), parents, shape, own))
        yield model


def accuracy():
    groups = {
        "9 classic networks": [shipped(name) for name in FAMILIAR],
        "4 large unseen ones": [shipped(name) for name in UNSEEN],
    }
    if path := harness.public_file("bnrep.json.gz"):
        groups["bnRep"] = list(repository(path))
    rows = {}
    for group, networks in groups.items():
        tables = [errors(truth, (50, 200, 1000), 3 if len(truth) < 20 else 1, "classic" in group) for truth in networks]
        ratios = (
            pd.concat([table / table.xs("pgmpy BDeu", level="method") for table in tables])
            .groupby("method", sort=False)
            .agg(gmean)
        )
        for measure in ("joint", "column"):
            rows[f"{group}, {measure}"] = ratios[measure].drop("pgmpy BDeu").to_dict()
    show("KL divergence over that of pgmpy's BDeu; geometric mean over networks and 50, 200 and 1,000 rows", rows)
    show("Asia, 100 rows, 100 samples", {"column KL": errors(shipped("asia"), [100], 100).column.loc[100].to_dict()})


def held_out_loss(data, child, estimator):
    """The log-loss of one table, over 20 samples of 80 rows."""
    parents = [name for name in data if name != child]
    losses = []
    for seed in range(20):
        train = data.sample(80, random_state=seed)
        test = data.drop(train.index)
        model = graph([(parent, child) for parent in parents]).fit(train, estimator)
        losses.append(log_loss(model, test) - log_loss(model, test.assign(**{child: None})))
    return np.mean(losses)


def survey_scales():
    election = anes96.load_pandas().data
    marriage = fair.load_pandas().data
    families = [
        (election, "DoleLR", ["selfLR", "PID"]),
        (election, "PID", ["selfLR", "ClinLR"]),
        (election, "income", ["educ", "vote"]),
        (marriage, "children", ["age", "yrs_married"]),
        (marriage, "occupation", ["educ", "occupation_husb"]),
    ]
    rows = {}
    for survey, child, parents in families:
        text = survey[[*parents, child]].astype(str)
        scales = {name: [str(value) for value in sorted(survey[name].unique())] for name in text}
        ordered = text.astype({name: pd.CategoricalDtype(scale, ordered=True) for name, scale in scales.items()})
        rows[f"{child} given {' and '.join(parents)}"] = {
            "ordered": held_out_loss(ordered, child, EntropyAdaptive()),
            "as text": held_out_loss(text, child, EntropyAdaptive(scales)),
            "pgmpy BDeu": held_out_loss(text, child, DiscreteBayesianEstimator(scales)),
            "pgmpy Laplace": held_out_loss(text, child, DiscreteBayesianEstimator(scales, prior_type="K2")),
        }
    show("Held-out log-loss on survey scales, from 80 rows", rows)


def fit_times(truth, n):
    """Milliseconds from a frame to a fitted model."""
    data = sample(truth, n)
    ordered = data.apply(lambda column: column.cat.as_ordered())
    template = peers.agrum_template(truth.states, truth.edges)
    models = [blank(truth) for _ in range(25)]
    seconds = {
        "model.fit": best_time(lambda: models.pop().fit(data, EntropyAdaptive()), 7),
        "all states ordered": best_time(lambda: models.pop().fit(ordered, EntropyAdaptive()), 7),
        "classic API": best_time(lambda: EntropyAdaptiveEstimator(models[0], data).get_parameters(), 7),
        "pgmpy BDeu": best_time(lambda: models.pop().fit(data, DiscreteBayesianEstimator()), 2),
        "pyAgrum": best_time(lambda: peers.agrum_fit(template, data), 7 if n < 10_000 else 1),
        "bnlearn": peers.bnlearn('bn.fit(dag, rows, method = "bayes")', data, truth.edges, 7)[0],
    }
    return {name: 1000 * value for name, value in seconds.items()}


def scale():
    codes = np.random.default_rng(0).integers(3, size=(100, 1_000_000), dtype=np.int8)
    data = pd.DataFrame({k: pd.Categorical.from_codes(row, list("abc")) for k, row in enumerate(codes)})
    model = graph([(k - step, k) for k in range(100) for step in (1, 2) if k >= step])
    figures = {
        "seconds": best_time(lambda: model.fit(data, EntropyAdaptive())),
        "frame, MB": data.memory_usage().sum() / 1e6,
        "extra memory, MB": harness.peak_megabytes(lambda: model.fit(data, EntropyAdaptive())),
    }
    show("1,000,000 rows by 100 columns", {"model.fit": figures})


def picture(path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
    sizes = [30, 100, 300, 1000, 3000]
    for ax, name in zip(axes, ["insurance", "hepar2", "win95pts"]):
        table = errors(shipped(name), sizes, 3).joint.unstack()
        for method in ("EntropyAdaptive", "pgmpy BDeu", "pgmpy Laplace", "pyAgrum Jeffreys"):
            ax.loglog(table[method], "o-", label=method, lw=2.5 if method == "EntropyAdaptive" else 1, ms=4)
        ax.set(title=name, xlabel="rows", xticks=sizes, xticklabels=sizes)
    axes[0].set_ylabel("KL divergence from the truth")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture")
    options = parser.parse_args()
    cases = [(name, n) for n in (200, 100_000) for name in ("alarm", "hepar2", "andes")]
    cases += [(name, 300) for name in ("barley", "mildew", "pathfinder")]
    show("Milliseconds per fit", {f"{name}, {n:,} rows": fit_times(shipped(name), n) for name, n in cases})
    scale()
    accuracy()
    survey_scales()
    if options.picture:
        picture(options.picture)
