"""How much of an answer's variance each column of each table accounts for."""

from itertools import product

import numpy as np
import pandas as pd

from pgmpy_ext.data.encoding import labels
from pgmpy_ext.posterior.draws import Draws
from pgmpy_ext.tables.layout import Floats, Layout

ROUNDING = 1e-24  # a variance below this is that of rounding errors


def column_variances(draws: Draws, gradient: Floats) -> Floats:
    """Per column, gᵀΣg: the answer's variance, to first order, if only that column were in doubt.

    g is the answer's gradient on the column, and Σ the covariance of the column's draws.
    """
    layout = draws.distribution.layout
    variances = np.zeros(len(layout.column_node))
    if not len(draws.nodes):
        return variances
    columns, starts = np.unique(layout.entry_column[draws.entries], return_index=True)
    sums = np.zeros(len(columns))
    squares = np.zeros(len(columns))
    for batch in draws.compact():
        shifts = (batch - draws.distribution.mean[draws.entries]) * gradient[draws.entries]
        moves = np.add.reduceat(shifts, starts, axis=1)
        sums += moves.sum(0)
        squares += (moves**2).sum(0)
    variances[columns] = squares / draws.n - (sums / draws.n) ** 2
    return np.where(variances > ROUNDING, variances, 0)


def ranking(layout: Layout, variances: Floats, counts: Floats) -> pd.DataFrame:
    """A row per column, the largest share of the variance first. All shares are 0 for an answer that is certain."""
    parents = [
        dict(zip(layout.family_names(node), states))
        for node in range(len(layout.nodes))
        for states in product(*layout.family_states(node)[:-1])
    ]
    table = pd.DataFrame(
        {
            "node": labels(layout.nodes)[layout.column_node],
            "parents": parents,
            "rows": layout.totals(counts),
            "share": variances / (variances.sum() or 1),
        }
    )
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
