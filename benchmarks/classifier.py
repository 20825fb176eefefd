"""NetworkClassifier beside logistic regression, a random forest, bnlearn's TAN and pyAgrum's classifier."""

import gzip
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from pyagrum.skbn import createBNClassifier
from scipy.special import logit, rel_entr
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from statsmodels.datasets import anes96, fair, modechoice, randhie

from benchmarks.harness import best_time, first_calls, peak_megabytes, public_file, show
from benchmarks.simulated_cases import TRUTHS, linear
from pgmpy_ext import NetworkClassifier, QuantileDiscretizer, Source

SIZES = (50, 200)
REPEATS = 2
TEST_ROWS = 300
PEER_BINS = 3
TAN_SCRIPT = """
    suppressMessages(library(bnlearn))
    job <- commandArgs(TRUE)
    rows <- read.csv("rows.csv", colClasses = "factor")
    training <- seq_len(as.integer(job[1]))
    start <- Sys.time()
    fitted <- suppressWarnings(bn.fit(tree.bayes(rows[training, ], "y"), rows[training, ], method = "bayes", iss = 10))
    cat(difftime(Sys.time(), start, units = "secs"))
    chances <- attr(suppressWarnings(predict(fitted, rows[-training, ], prob = TRUE)), "prob")
    write.csv(t(chances), "chances.csv", row.names = FALSE)
"""


def uci_sets():
    """Sixteen data sets of the UCI repository, on which the default's settings were chosen."""
    if not (path := public_file("uci.json.gz")):
        return
    for columns in json.loads(gzip.decompress(path.read_bytes())).values():
        rows = pd.DataFrame(
            {c["name"]: pd.Series(c["values"], dtype=float if c["measured"] else object) for c in columns}
        )
        yield rows.iloc[:, :-1], rows.iloc[:, -1]


def bundled_sets():
    """Those that come with scikit-learn and statsmodels, which served as a second check of those settings."""
    for load in (datasets.load_iris, datasets.load_breast_cancer):
        yield load(return_X_y=True, as_frame=True)
    rows, progress = datasets.load_diabetes(return_X_y=True, as_frame=True)
    yield rows, progress > progress.median()
    votes = anes96.load_pandas().data
    yield votes.drop(columns="vote"), votes.vote
    yield votes.drop(columns="PID"), votes.PID
    for module, outcome in ((fair, "affairs"), (randhie, "mdvis"), (modechoice, "choice")):
        rows = module.load_pandas().data.drop(columns="individual", errors="ignore")
        yield rows.drop(columns=outcome), rows[outcome] > 0


def as_matrix(rows, n):
    """Standardised measurements with means for holes, and an indicator per category and for its holes."""
    measured = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = make_column_transformer(
        (measured, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )
    return encoder.fit(rows[:n]).transform(rows)


def in_bins(rows, n):
    """What the other networks need: a few states a column, and a state for a hole."""
    binned = QuantileDiscretizer(dict.fromkeys(rows.select_dtypes("number"), PEER_BINS)).fit(rows[:n]).transform(rows)
    states = pd.DataFrame(
        {f"x{k}": column.astype("category").cat.codes for k, (_, column) in enumerate(binned.items())}
    )
    return "s" + (states.loc[:, states[:n].nunique() > 1] + 1).astype(str)


def timed_fit(model, rows, classes, n, **options):
    """The chances of the rows after the first n, and the seconds that the fit took."""
    start = time.perf_counter()
    model.fit(rows[:n], classes[:n], **options)
    seconds = time.perf_counter() - start
    return pd.DataFrame(model.predict_proba(rows[n:]), columns=model.classes_), seconds


def smoothed(chances, classes, n):
    """Each class's chance, with one row in n + 1 spread evenly, so that a zero is not fatal to a peer."""
    n_classes = classes.max() + 1
    return (n * chances.reindex(columns=range(n_classes), fill_value=0).to_numpy() + 1 / n_classes) / (n + 1)


def log_loss(chances, classes):
    return -np.log(chances[np.arange(len(classes)), classes]).mean()


def logistic(rows, classes, n):
    """With the penalty chosen by four-fold cross-validation, which counts towards the time."""
    matrix = as_matrix(rows, n)

    def held_out(penalty):
        total = 0
        for train, test in KFold(4, shuffle=True, random_state=0).split(range(n)):
            if len(set(classes[train])) > 1:
                order = np.append(train, test)
                chances, _ = timed_fit(LogisticRegression(C=penalty), matrix[order], classes[order], len(train))
                total += log_loss(smoothed(chances, classes, len(train)), classes[test])
        return total

    start = time.perf_counter()
    chosen = LogisticRegression(C=min((0.03, 0.15, 1, 6, 30), key=held_out), max_iter=300)
    return timed_fit(chosen, matrix, classes, n)[0], time.perf_counter() - start


def bnlearn_tan(rows, classes, n):
    with tempfile.TemporaryDirectory() as folder:
        in_bins(rows, n).assign(y=classes).to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "job.R").write_text(TAN_SCRIPT)
        seconds = float(subprocess.check_output(["Rscript", "job.R", str(n)], cwd=folder))
        return pd.read_csv(Path(folder, "chances.csv")).rename(columns=int), seconds


def agrum_tan(rows, classes, n):
    binned = in_bins(rows, n)
    binned = binned.apply(
        lambda column: column.where(column.isin(column[:n]), column[:n].mode()[0])
    )  # it refuses others
    model = createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=0.5)
    chances, seconds = timed_fit(model, binned, pd.Series(classes, name="y"), n)
    return chances.rename(columns=int), seconds


METHODS = {
    "logistic regression, tuned": logistic,
    "NetworkClassifier": lambda rows, classes, n: timed_fit(NetworkClassifier(), rows, classes, n),
    "random forest": lambda rows, y, n: timed_fit(RandomForestClassifier(random_state=0), as_matrix(rows, n), y, n),
    "pyAgrum's TAN": agrum_tan,
    **({"bnlearn's TAN": bnlearn_tan} if shutil.which("Rscript") else {}),
}


def calibration_slope(chances, classes):
    """Of each class's outcome on its log odds: 1 is ideal, and less is overconfident."""
    outcomes = classes[:, None] == np.arange(chances.shape[1])
    return LogisticRegression(C=1e6).fit(logit(chances).reshape(-1, 1), outcomes.ravel()).coef_[0, 0]


def real_data(title, sets):
    rng = np.random.default_rng(0)
    records = []
    for number, (all_rows, all_classes) in enumerate(sets):
        for n in [n for n in SIZES if len(all_rows) >= n + 60] * REPEATS:
            order = rng.permutation(len(all_rows))[: n + TEST_ROWS]
            rows = all_rows.iloc[order].reset_index(drop=True)
            classes = pd.factorize(all_classes.iloc[order])[0]
            if len(set(classes[:n])) < 2:
                continue
            for name, method in METHODS.items():
                chances, seconds = method(rows, classes, n)
                chances = smoothed(chances, classes, n)
                measures = log_loss(chances, classes[n:]), (chances.argmax(1) == classes[n:]).mean()
                records.append((name, n, number, *measures, calibration_slope(chances, classes[n:]), seconds))
    if not records:
        return
    results = pd.DataFrame(records, columns=["method", "n", "set", "loss", "accuracy", "slope", "seconds"])
    by_set = results.groupby(["method", "n", "set"]).mean().sort_index()
    table = defaultdict(dict)
    for name in METHODS:
        for n in SIZES:
            own = by_set.loc[name, n]
            ratios = own.loss / by_set.loc["logistic regression, tuned", n].loss
            table[f"{name}, {n} rows"] = {
                "log-loss / logistic": np.exp(np.log(ratios).mean()),
                "worst set": ratios.max(),
                "accuracy": own.accuracy.mean(),
                "calibration slope": own.slope.median(),
                "fit, ms": 1000 * own.seconds.median(),
            }
    show(f"Diagnosis on {results.set.nunique()} {title}", table)


def hospitals():
    if not (path := public_file("heart_disease.csv")):
        return
    patients = pd.read_csv(path)
    patients = patients.assign(chol=patients.chol.replace(0, np.nan), disease=(patients.pop("num") > 0).astype(int))
    patients = patients.astype(dict.fromkeys(["cp", "restecg", "slope", "ca", "thal"], object))
    losses = defaultdict(lambda: defaultdict(float))
    for site, own in patients.groupby("site"):
        others = patients[patients.site != site]
        sources = [Source(data=rows, name=name) for name, rows in others.groupby("site")]
        for seed in range(5):
            own = own.sample(frac=1, random_state=seed)
            rows = own.drop(columns=["site", "disease"])
            pooled = pd.concat([others, own])
            classes = pooled.pop("disease").to_numpy()
            n = len(others) + 50
            found = {
                "NetworkClassifier alone": timed_fit(
                    NetworkClassifier(), rows, pd.Categorical(own.disease, [0, 1]), 50
                ),
                "with the other sites": timed_fit(NetworkClassifier(), rows, own.disease, 50, sources=sources),
                "logistic regression on all sites": logistic(pooled, classes, n),
            }
            for name, (chances, _) in found.items():
                losses[name][site] += log_loss(smoothed(chances, classes, n), classes[n:]) / 5
    show("Heart disease from 50 own rows: log-loss", losses)


def intervals():
    table = defaultdict(dict)
    for name, truth in TRUTHS.items():
        for n in SIZES:
            rng = np.random.default_rng(n)
            found = []
            for _ in range(20):
                rows, classes, chances = truth(rng, n + 200)
                classes = pd.Categorical(classes, range(chances.shape[1]))
                interval = NetworkClassifier().fit(rows[:n], classes[:n]).predict_interval(rows[n:])
                lower, estimate, upper = (interval[bound].to_numpy() for bound in ("lower", "estimate", "upper"))
                covered = (lower <= chances[n:]) & (chances[n:] <= upper)
                found.append([covered.mean(), (upper - lower).mean(), rel_entr(chances[n:], estimate).sum(1).mean()])
            table[name] |= dict(zip((f"coverage, {n}", f"width, {n}", f"KL, {n}"), np.mean(found, 0)))
    show("90% intervals of the true probability, by rows", table)


def speed():
    table = {}
    for n_rows, n_columns in ((200, 20), (10_000, 20), (100_000, 20), (200, 1000)):
        rows, classes, _ = linear(np.random.default_rng(0), n_rows, size=2 / np.sqrt(n_columns), columns=n_columns)
        ours = NetworkClassifier()
        forest = RandomForestClassifier(random_state=0)
        table[f"{n_rows:,} rows, {n_columns:,} columns"] = {
            "fit, s": best_time(lambda: ours.fit(rows, classes), 1),  # noqa: B023
            "fit, MB": peak_megabytes(lambda: ours.fit(rows, classes)),  # noqa: B023
            "predict, s": best_time(lambda: ours.predict_proba(rows), 2),  # noqa: B023
            "forest's fit, s": best_time(lambda: forest.fit(rows, classes), 1) if n_rows < 100_000 else np.nan,  # noqa: B023
        }
    show("Time and memory", table)
    setup = "from sklearn.datasets import load_iris\nfrom pgmpy_ext import NetworkClassifier\niris = load_iris()"
    seconds = first_calls(setup, "NetworkClassifier().fit(iris.data, iris.target).predict(iris.data)")
    show("First fit and prediction, s", {"iris": dict(zip(("after installing", "later"), seconds))})


if __name__ == "__main__":
    real_data("UCI data sets", uci_sets())
    real_data("data sets of scikit-learn and statsmodels", bundled_sets())
    hospitals()
    intervals()
    speed()
