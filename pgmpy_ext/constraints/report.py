"""How each constraint stands: its slack in the result, and how far the data dispute it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from pgmpy_ext.constraints.language import Constraint
from pgmpy_ext.constraints.region import column_runs
from pgmpy_ext.constraints.system import System
from pgmpy_ext.tables.layout import Floats, Layout, starts_of

ODDS = 100  # per inequality tested, the likelihood ratio from which the data plainly contradict one


def report(
    layout: Layout, system: System, constraints: Sequence[Constraint], tables: Floats, counts: Floats
) -> pd.DataFrame:
    """A row per constraint. One that stands for several inequalities gets the figures of the worst."""
    slack, dispute = np.full(len(constraints), np.inf), np.zeros(len(constraints))
    np.minimum.at(slack, system.owner, system.slack(tables))
    excess = system.matrix @ layout.normalise(counts) - system.bounds
    broken = np.flatnonzero(
        (np.where(system.equality, np.abs(excess), excess) > 1e-9) & (np.diff(system.matrix.indptr) > 0)
    )
    if len(broken):
        sign = np.sign(excess[broken])
        matrix = (sparse.diags(sign) @ system.matrix[broken]).tocsr().sorted_indices()
        ratios = _log_likelihood_ratios(layout, matrix, sign * system.bounds[broken], counts)
        np.maximum.at(dispute, system.owner[broken], ratios)
    contradicted = dispute > np.log(ODDS * max(len(system.bounds), 1))
    texts = [constraint.text for constraint in constraints]
    return pd.DataFrame({"constraint": texts, "slack": slack, "dispute": dispute, "contradicted": contradicted})


def _log_likelihood_ratios(layout: Layout, matrix: sparse.csr_matrix, bounds: Floats, counts: Floats) -> Floats:
    """For each row alone, the best log-likelihood of the counts less the best that satisfies the row.

    By duality the latter has x = N / (λa + ν), with a λ per row and a ν per column. λ is found by bisection, and
    for each λ the ν that makes a column sum to one by Newton's method.
    """
    starts, row, column = column_runs(layout, matrix)
    width = layout.column_width[column]
    run, firsts = np.repeat(np.arange(len(starts)), width), starts_of(width)[:-1]
    shift = firsts - layout.column_starts[column]
    factor, n = np.zeros(len(run)), counts[np.arange(len(run)) - shift[run]] + 1e-9
    factor[matrix.indices + np.repeat(shift, np.diff(starts, append=matrix.nnz))] = matrix.data
    least, rows = np.minimum.reduceat(factor, firsts), np.bincount(run, n)
    factor, bounds = factor - least[run], bounds - np.bincount(row, least)
    log_price, cheapest = np.full(len(bounds), 10.0), np.bincount(run, n * (factor == 0))
    for step in 10.0 / 2 ** np.arange(16):
        price, level = np.exp(log_price), cheapest
        cost = price[row][run] * factor
        for _ in range(5):
            denominator = cost + level[run]
            x = n / denominator
            total = np.bincount(run, x)
            level = level + total * (total - 1) / np.bincount(run, x / denominator)
        log_price += np.where(np.bincount(row[run], factor * x / total[run]) > bounds, step, -step)
    dual = np.bincount(run, n * np.log((cost + level[run]) / rows[run])) + rows - level
    return np.maximum(np.bincount(row, dual) - price * bounds, 0).round(6)
