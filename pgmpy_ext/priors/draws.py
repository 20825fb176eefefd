"""Random tables: the order in which their entries are drawn, and the Dirichlet draws themselves."""

import numpy as np

from pgmpy_ext.tables.layout import Floats, Ints, Layout, starts_of

LEAST_LOG_RATIO = -70.0  # of an entry to its column's largest, so that what is possible never rounds to impossible


class Selection:
    """Some nodes' entries in `layout.canonical` order, so that the user's orders do not change what is drawn.

    Attributes
    ----------
    entries, columns : their numbers in the layout.
    starts : where each column starts in `entries`, followed by the end of the last.
    entry_column : for each of `entries`, its column's place in `columns`.
    """

    def __init__(self, layout: Layout, nodes: Ints) -> None:
        chosen = np.zeros(len(layout.nodes), bool)
        chosen[nodes] = True
        self.entries = layout.canonical[chosen[layout.entry_node[layout.canonical]]]
        column = layout.entry_column[self.entries]
        self.columns = column[np.diff(column, prepend=-1) != 0]
        widths = layout.column_width[self.columns]
        self.starts = starts_of(widths)
        self.entry_column = np.repeat(np.arange(len(widths)), widths)

    def draw(self, alpha: Floats, rng: np.random.Generator) -> Floats:
        """(draws, entries in the layout's order), from Dirichlet parameters of shape (`entries`, draws)."""
        return draw_dirichlet(alpha, self.starts, rng)[np.argsort(self.entries)].T


def draw_dirichlet(alpha: Floats, starts: Ints, rng: np.random.Generator) -> Floats:
    """Draw each column, which is a run `starts[k]:starts[k + 1]` along the first axis of `alpha`.

    A parameter of 0 gives exactly 0. Small parameters would underflow, so the draws are made in logs:
    log Gamma(a) = log Gamma(a + 1) - Exponential / a.
    """
    widths = np.diff(starts)
    logs = np.log(rng.standard_gamma(alpha + 1))
    logs -= rng.standard_exponential(alpha.shape) / np.maximum(alpha, 1e-300)
    logs -= np.maximum.reduceat(logs, starts[:-1]).repeat(widths, axis=0)
    values = np.exp(np.maximum(logs, LEAST_LOG_RATIO)) * (alpha > 0)
    return values / np.add.reduceat(values, starts[:-1]).repeat(widths, axis=0)


def draw_categories(weights: Floats, n: int, rng: np.random.Generator) -> Ints:
    """(rows, n) draws of a position along each row of `weights`, whose rows sum to one."""
    uniform = rng.random((len(weights), n))
    chosen = np.zeros(uniform.shape, np.min_scalar_type(weights.shape[1]))
    for below in weights.cumsum(1).T[:-1]:
        chosen += uniform >= below[:, None]
    return chosen.astype(np.intp)
