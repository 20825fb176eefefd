"""Clocks, error measures and tables for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy import config
from scipy.special import rel_entr

from pgmpy_ext.internals import values_of
from tests.networks import draw, graph

config.set_show_progress(False)
warnings.simplefilter("ignore")


def blank(model):
    """The model's graph without tables."""
    return graph(model.edges, model.nodes)


def sample(model, n, seed=0, holes=0.0):
    """Categorical columns in an order that gives nothing away."""
    return draw(model, n, seed, holes, "category").sample(frac=1, axis=1, random_state=seed)


def column_divergences(truth, model):
    """Per node, the KL divergence of each fitted column from the true one."""
    fitted = {cpd.variable: cpd for cpd in model.cpds}
    for cpd in truth.cpds:
        values = values_of(fitted[cpd.variable], cpd.variables, [cpd.state_names[v] for v in cpd.variables])
        yield rel_entr(cpd.values, np.maximum(values, 1e-12)).sum(0).ravel()


def column_kl(truth, model):
    """The mean over all columns, however rare."""
    return np.concatenate(list(column_divergences(truth, model))).mean()


def joint_kl_for(truth):
    """A function for the KL divergence of a model's joint distribution, with parents' rates from 20,000 draws."""
    rows, rates = draw(truth, 20_000, 999, dtype="category"), []
    for cpd in truth.cpds:
        cells = np.ravel_multi_index([rows[v].cat.codes for v in cpd.variables], cpd.values.shape)
        rates.append(np.bincount(cells, minlength=cpd.values.size).reshape(len(cpd.values), -1).sum(0) / len(rows))
    return lambda model: sum(rate @ kl for rate, kl in zip(rates, column_divergences(truth, model)))


def best_time(work, repeat=3):
    """Seconds for the fastest of a few calls."""
    return min(timeit.repeat(work, number=1, repeat=repeat))


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def first_calls(setup, call):
    """Seconds for a call in a new process: with an empty compiler cache, and then with a full one."""
    script = f"{setup}\nimport time\nstart = time.perf_counter()\n{call}\nprint(time.perf_counter() - start)"
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        return [float(subprocess.check_output([sys.executable, "-c", script], env=environment)) for _ in range(2)]


def public_file(name):
    """The path of a file in the folder PGMPY_EXT_DATA, or None, with a note, if it is not there."""
    path = Path(os.environ.get("PGMPY_EXT_DATA", "."), name)
    if path.exists():
        return path
    print(f"\nSkipped: {name} is not in the folder PGMPY_EXT_DATA. docs/results.md says where to get it.")
    return None


def show(title, rows):
    """Print a dict of dicts as a Markdown table."""

    def text(value):
        if isinstance(value, str):
            return value
        return "–" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n\n| | {' | '.join(map(str, table.columns))} |\n|---|{'--:|' * table.shape[1]}")
    for name in rows:
        print(f"| {name} | {' | '.join(map(text, table.loc[name]))} |", flush=True)
