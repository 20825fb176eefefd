"""Random tables: the order in which their entries are drawn, and the doubts that a learnt prior leaves out."""

import math
from collections.abc import Callable

import numpy as np

from pgmpy_ext.tables.layout import Floats, Ints, Layout, starts_of

# The resampled counts' variance over their mean. 1 would be the Bayesian bootstrap, but a column follows its guess
# only in part, which left overall rates narrower than the plain binomial interval.
SPREAD = 1.5
CAUTIOUS_SHARE = 0.35  # of the draws of a node; more covers rare events better, and impossible ones worse
LEAK = 2.5  # in those draws, the pseudo-counts of a column's states together are raised to this
LEAK_ROWS = 10.0  # a column with this many rows and pseudo-counts gets half of that, so that a leak stays small
LEAK_EVENTS = 2.0  # nor do a state's leaks in all columns exceed this many times its count plus one

# From resampled counts and a number of draws to Dirichlet parameters of shape (entries, draws), for a selection
Parameters = Callable[[Floats, int], Floats]


class Selection:
    """Some nodes' tables in `layout.canonical` order, so that the user's orders do not change what is drawn.

    Attributes
    ----------
    entries, columns, nodes : their numbers in the layout.
    starts : where each column starts in `entries`, followed by the end of the last.
    entry_column, column_node : places in `columns` and in `nodes`.
    state_group : per entry, a small number that it shares with the same state in its node's other columns.
    """

    def __init__(self, layout: Layout, nodes: Ints) -> None:
        chosen = np.zeros(len(layout.nodes), bool)
        chosen[nodes] = True
        self.entries = layout.canonical[chosen[layout.entry_node[layout.canonical]]]
        self.columns = _runs(layout.entry_column[self.entries])
        self.nodes = _runs(layout.column_node[self.columns])
        widths = layout.column_width[self.columns]
        self.starts = starts_of(widths)
        self.entry_column = np.repeat(np.arange(len(widths)), widths)
        self.column_node = np.repeat(np.arange(len(self.nodes)), layout.n_columns[self.nodes])
        first_group = starts_of(layout.cardinality[self.nodes])[self.column_node]
        self.state_group = np.arange(len(self.entries)) + (first_group - self.starts[:-1])[self.entry_column]
        self._layout_order = np.argsort(self.entries)

    def draw(self, alpha: Floats, rng: np.random.Generator) -> Floats:
        """(draws, entries in the layout's order), from Dirichlet parameters of shape (`entries`, draws)."""
        return draw_dirichlet(alpha, self.starts, rng)[self._layout_order].T


def _runs(values: Ints) -> Ints:
    """One value for each run of equal ones."""
    return values[np.diff(values, prepend=-1) != 0]


def draw_dirichlet(alpha: Floats, starts: Ints, rng: np.random.Generator) -> Floats:
    """Draw each column, which is a run `starts[k]:starts[k + 1]` along the first axis of `alpha`.

    A parameter of 0 gives exactly 0, and any other gives more than 0, however small it is.
    """
    from pgmpy_ext.priors.dirichlet import fill_dirichlet

    parameters = np.ascontiguousarray(alpha, float).reshape(len(alpha), math.prod(alpha.shape[1:]))
    values = np.empty(parameters.shape)
    fill_dirichlet(parameters, starts, rng, np.empty(np.diff(starts).max(initial=0)), values)
    return values.reshape(alpha.shape)


def draw_with_doubt(
    selection: Selection, counts: Floats, parameters: Parameters, n: int, rng: np.random.Generator
) -> Floats:
    """(n, selected entries in the layout's order), from a prior that was learnt from these `counts` of all entries.

    Such a prior is too sure in two ways. Its means are estimates, whose errors all of a table's columns share. So
    each batch of draws learns them anew from resampled counts. And its sharp components let a few
    dozen rows rule out a risk of a few percent. So in some draws no state's parameter is far below one.
    """
    from pgmpy_ext.priors.dirichlet import raise_to_leaks

    counts = counts[selection.entries]
    filled = np.flatnonzero(counts)
    most_rates = LEAK_EVENTS * _state_rates(selection, counts)
    resampled = np.zeros(len(counts))
    tables = np.empty((n, len(counts)))
    n_batches = math.ceil(math.sqrt(n))
    for k in range(n_batches):
        batch = tables[k::n_batches]
        resampled[filled] = rng.gamma(counts[filled] / SPREAD, SPREAD)
        alpha = parameters(resampled, len(batch))
        cautious = rng.random((len(selection.nodes), len(batch))) < CAUTIOUS_SHARE
        raise_to_leaks(alpha, selection.starts, cautious[selection.column_node], most_rates, LEAK, LEAK_ROWS)
        batch[:] = selection.draw(alpha, rng)
    return tables


def _state_rates(selection: Selection, counts: Floats) -> Floats:
    """Per entry, (its state's count in all of the node's columns + 1) / (the node's rows + 1)."""
    node = selection.column_node[selection.entry_column]
    state_counts = np.bincount(selection.state_group, counts)[selection.state_group]
    return (state_counts + 1) / (np.bincount(node, counts)[node] + 1)


def draw_categories(weights: Floats, n: int, rng: np.random.Generator) -> Ints:
    """(rows, n) draws of a position along each row of `weights`, whose rows sum to one."""
    below = weights.cumsum(1)[:, :-1, None]
    return (below <= rng.random((len(weights), 1, n))).sum(1)
