"""How often each arc comes up: in drawn graphs, or in a search repeated on resamples."""

import math

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from pgmpy_ext.progress import progress
from pgmpy_ext.structure.base import Ensemble, Search
from pgmpy_ext.structure.graphs import matrix_of
from pgmpy_ext.tables.layout import Bools, Floats

STEPS = 10  # of the progress bar; the workers wait for one another after each


def drawn_shares(search: Search, ensemble: Ensemble) -> Floats:
    """The share of the drawn graphs that have each arc."""
    n_nodes = len(search.knowledge.allowed)
    total = np.zeros((n_nodes, n_nodes))
    for arcs, times in zip(ensemble.distinct, np.bincount(ensemble.drawn)):
        total += times * _votes(search, matrix_of(arcs, n_nodes))
    return total / len(ensemble.drawn)


def bootstrap_shares(
    search: Search, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, show_progress: bool
) -> Floats:
    """The share of resamples in which each arc came up, computed on joblib's workers."""
    seeds = rng.integers(2**63, size=n_resamples).tolist()  # one each, so that the workers cannot change the result
    n_workers = effective_n_jobs(n_jobs)
    per_step = n_workers * math.ceil(n_resamples / (STEPS * n_workers))
    steps = [seeds[first : first + per_step] for first in range(0, n_resamples, per_step)]
    total = np.zeros(search.knowledge.allowed.shape)
    # The search releases the GIL, so threads suit it; a backend that the user has chosen still wins.
    with Parallel(n_jobs, prefer="threads") as parallel:
        for step in progress(steps, len(steps), "AGS bootstrap, in batches", show_progress):
            total += sum(parallel(delayed(_tally)(search, step[worker::n_workers]) for worker in range(n_workers)))
    return total / n_resamples


def _tally(search: Search, seeds: list[int]) -> Floats:
    total = np.zeros(search.knowledge.allowed.shape)
    for seed in seeds:
        total += _votes(search, search.run_on_resample(np.random.default_rng(seed)))
    return total


def _votes(search: Search, graph: Bools) -> Floats:
    """1 for each arc, or a half each way if its direction is open."""
    half = search.undirected(graph) / 2
    return np.asarray(graph - half + half.T)
