"""Guesses bent to the margins of a table's counts, which undoes their shrinkage of each parent's main effect.

This is iterative proportional fitting. A group is the columns that agree on one parent's state. Parent by parent,
a state's probability in each group is multiplied by (observed + damping) / (expected + damping), where those are
its count in the group and the count that the guess predicts there.
"""

from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import filler, inner
from pgmpy_ext.priors.families import Shapes
from pgmpy_ext.priors.guesses import normalise
from pgmpy_ext.tables.layout import Floats, Ints

DAMPING = 2.0  # rows per group that speak for the guess as it is; fewer would let small groups swing it wildly
SWEEPS = 2  # over the parents; correlated parents need more than one


class Space(NamedTuple):
    """Working space for one node at a time."""

    seen: Ints  # its columns that have rows
    rows: Floats  # (columns,)
    observed: Floats  # per cell of one parent; a cell is a group and a state
    expected: Floats  # likewise
    factors: Floats  # per cell of all parents


def rake(shapes: Shapes, counts: Floats, guesses: Floats, damping: float = DAMPING) -> None:
    """Change `guesses` (guesses, entries) in place."""
    n_cells = (shapes.parent_sizes.sum(1) * shapes.n_states).max(initial=0)
    space = Space(
        seen=np.empty(len(counts), np.intp),
        rows=np.empty(len(counts)),
        observed=np.empty(n_cells),
        expected=np.empty(n_cells),
        factors=np.empty(n_cells),
    )
    _rake_tables(shapes, counts, damping, space, guesses)


@filler
def _rake_tables(shapes: Shapes, counts: Floats, damping: float, space: Space, guesses: Floats) -> None:
    for node in range(len(shapes.n_states)):
        start = shapes.starts[node]
        end = shapes.starts[node + 1]
        n_states = shapes.n_states[node]
        sizes = shapes.parent_sizes[node][: shapes.n_parents[node]]
        table = counts[start:end]
        n_seen = 0
        for column in range(len(table) // n_states):
            space.rows[column] = 0.0
            for state in range(n_states):
                space.rows[column] += table[column * n_states + state]
            space.seen[n_seen] = column
            n_seen += space.rows[column] > 0  # an empty column is overwritten by the next
        for k in range(len(guesses)):
            _fit_factors(table, sizes, n_states, space.seen[:n_seen], damping, space, guesses[k][start:end])
            _bend_empty_columns(sizes, n_states, space, guesses[k][start:end])


@inner
def _fit_factors(
    table: Floats, sizes: Ints, n_states: int, seen: Ints, damping: float, space: Space, guess: Floats
) -> None:
    """Rake the columns that have rows, and leave in `factors` what each group was multiplied by."""
    for sweep in range(SWEEPS):
        stride = 1
        first_factor = 0
        for size in sizes:
            for cell in range(size * n_states):
                space.observed[cell] = damping / n_states
                space.expected[cell] = damping / n_states
            for column in seen:
                first_cell = column // stride % size * n_states
                for state in range(n_states):
                    space.observed[first_cell + state] += table[column * n_states + state]
                    space.expected[first_cell + state] += space.rows[column] * guess[column * n_states + state]
            ratios = space.observed
            for cell in range(size * n_states):
                ratios[cell] /= space.expected[cell]
                earlier = space.factors[first_factor + cell] if sweep else 1.0
                space.factors[first_factor + cell] = earlier * ratios[cell]
            for column in seen:
                first_cell = column // stride % size * n_states
                for state in range(n_states):
                    guess[column * n_states + state] *= ratios[first_cell + state]
                normalise(guess[column * n_states : (column + 1) * n_states])
            stride *= size
            first_factor += size * n_states


@inner
def _bend_empty_columns(sizes: Ints, n_states: int, space: Space, guess: Floats) -> None:
    """Multiply the columns without rows by the `factors` of their groups."""
    n_columns = len(guess) // n_states
    stride = 1
    first_factor = 0
    for size in sizes:
        # A parent's state holds for `stride` columns on end, and its states repeat in turn.
        for first_column in range(0, n_columns, stride):
            first_cell = first_factor + first_column // stride % size * n_states
            for column in range(first_column, first_column + stride):
                if space.rows[column] == 0:
                    for state in range(n_states):
                        guess[column * n_states + state] *= space.factors[first_cell + state]
        stride *= size
        first_factor += size * n_states
    for column in range(n_columns):
        normalise(guess[column * n_states : (column + 1) * n_states])
