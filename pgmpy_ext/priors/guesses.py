"""Guesses at each column from the other columns of its table, which serve as prior means.

Most guesses pool votes, which are a column's counts scaled by SATURATION / (rows + SATURATION), so that one full
column cannot drown the rest. Every pool leaves out the column that is being guessed.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inlined, inner, kernel
from pgmpy_ext.priors.families import Families, Shapes
from pgmpy_ext.tables.layout import Floats, Ints

N_GUESSES = 7
UNIFORM, NEIGHBOURS, NAIVE_BAYES, CONTRAST, WEAKEST_LINK, BEST_PARENT, REGRESSION = range(N_GUESSES)
SATURATION = 4.0  # the most votes that a column has; more would trust full columns, fewer the number of columns
LEAST = 1e-12  # no guess rules a state out
WHOLE_TABLE = -1  # the last group


class Pools(NamedTuple):
    """Sums over sets of a table's columns.

    A group is the columns that agree on one parent's state. A line is the columns that differ in just one parent.
    """

    group_counts: Floats  # (groups, states)
    group_votes: Floats  # (groups, states)
    group_voters: Floats  # (groups,): the sum of its votes
    line_votes: Floats  # (lines, states)


class Place(NamedTuple):
    """Working space for one column at a time."""

    groups: Ints  # (parents,): the groups that it is in
    lines: Ints  # (parents,): the lines that it is on
    votes: Floats  # (states,)
    overall: Floats  # (states,): the shares of the votes of all other columns
    by_parent: Floats  # (parents, states): the same within each of its groups


def guess(families: Families, counts: Floats) -> Floats:
    """(guesses, entries). Where a family has no order, its regression is the uniform distribution."""
    guesses = np.empty((N_GUESSES, len(counts)))
    _guess_tables(families.shapes, counts, guesses)
    if families.ordered:
        from pgmpy_ext.priors.regression import regress

        starts = families.shapes.starts.tolist()
        for node, axes in families.ordered.items():
            part = slice(starts[node], starts[node + 1])
            regress(axes, counts[part], guesses[REGRESSION, part])
    return guesses


@kernel
def _guess_tables(shapes: Shapes, counts: Floats, guesses: Floats) -> None:
    for node in range(len(shapes.n_states)):
        n_states = shapes.n_states[node]
        n_parents = shapes.n_parents[node]
        sizes = shapes.parent_sizes[node][:n_parents]
        start = shapes.starts[node]
        table = counts[start : shapes.starts[node + 1]]
        n_groups = 1  # the whole table
        n_lines = 0
        for size in sizes:
            n_groups += size
            n_lines += len(table) // (n_states * size)
        pools = Pools(
            group_counts=np.zeros((n_groups, n_states)),
            group_votes=np.zeros((n_groups, n_states)),
            group_voters=np.zeros(n_groups),
            line_votes=np.zeros((n_lines, n_states)),
        )
        place = Place(
            groups=np.empty(n_parents, np.intp),
            lines=np.empty(n_parents, np.intp),
            votes=np.zeros(n_states),
            overall=np.zeros(n_states),
            by_parent=np.zeros((n_parents, n_states)),
        )
        parent_weights = np.zeros(n_parents)
        _fill_pools(table, sizes, place, pools)
        _weigh_parents(table, sizes, place, pools, parent_weights)
        _guess_columns(table, sizes, place, pools, parent_weights, guesses, start)


@inlined
def saturate(counts: Floats, limit: float, out: Floats) -> float:
    """Fill in a column's counts scaled by limit / (rows + limit), and return their sum."""
    rows = 0.0
    for state in range(len(counts)):
        rows += counts[state]
    scale = limit / (rows + limit)
    for state in range(len(counts)):
        out[state] = counts[state] * scale
    return rows * scale


@inlined
def _locate(column: int, n_columns: int, sizes: Ints, place: Place) -> None:
    """Fill in a column's groups and lines. Its number has a digit per parent; a line's number lacks one of them."""
    first_group = 0
    first_line = 0
    stride = 1
    higher = column
    for parent in range(len(sizes)):
        lower = column - higher * stride
        higher, digit = divmod(higher, sizes[parent])
        place.groups[parent] = first_group + digit
        place.lines[parent] = first_line + higher * stride + lower
        first_group += sizes[parent]
        first_line += n_columns // sizes[parent]
        stride *= sizes[parent]


@inner
def _fill_pools(table: Floats, sizes: Ints, place: Place, pools: Pools) -> None:
    n_states = len(place.votes)
    n_columns = len(table) // n_states
    for column in range(n_columns):
        counts = table[column * n_states : (column + 1) * n_states]
        voters = saturate(counts, SATURATION, place.votes)
        if voters == 0:
            continue
        _locate(column, n_columns, sizes, place)
        for parent in range(len(sizes) + 1):
            group = place.groups[parent] if parent < len(sizes) else WHOLE_TABLE
            pools.group_voters[group] += voters
            for state in range(n_states):
                pools.group_counts[group, state] += counts[state]
                pools.group_votes[group, state] += place.votes[state]
        for line in place.lines:
            for state in range(n_states):
                pools.line_votes[line, state] += place.votes[state]


@inlined
def _share_votes(voters: float, pools: Pools, place: Place) -> None:
    """Fill in `overall`, smoothed by one uniform vote, and `by_parent`, smoothed by one vote like `overall`."""
    n_states = len(place.votes)
    scale = 1 / (pools.group_voters[WHOLE_TABLE] - voters + 1)
    for state in range(n_states):
        place.overall[state] = (pools.group_votes[WHOLE_TABLE, state] - place.votes[state] + 1 / n_states) * scale
    for parent in range(len(place.groups)):
        group = place.groups[parent]
        scale = 1 / (pools.group_voters[group] - voters + 1)
        for state in range(n_states):
            others = pools.group_votes[group, state] - place.votes[state]
            place.by_parent[parent, state] = (others + place.overall[state]) * scale


@inner
def _weigh_parents(table: Floats, sizes: Ints, place: Place, pools: Pools, weights: Floats) -> None:
    """Weights in proportion to the likelihood of each column's votes when one parent alone predicts them."""
    if len(sizes) == 0:
        return
    if len(sizes) == 1:
        weights[0] = 1.0
        return
    n_states = len(place.votes)
    n_columns = len(table) // n_states
    for column in range(n_columns):
        voters = saturate(table[column * n_states : (column + 1) * n_states], SATURATION, place.votes)
        if voters == 0:
            continue
        _locate(column, n_columns, sizes, place)
        _share_votes(voters, pools, place)
        for state in range(n_states):
            if place.votes[state] > 0:
                for parent in range(len(sizes)):
                    weights[parent] += place.votes[state] * math.log(place.by_parent[parent, state])
    best = -math.inf
    for log_likelihood in weights:
        best = max(best, log_likelihood)
    for parent in range(len(sizes)):
        weights[parent] = math.exp(weights[parent] - best)


@inner
def _guess_columns(
    table: Floats, sizes: Ints, place: Place, pools: Pools, parent_weights: Floats, guesses: Floats, start: int
) -> None:
    n_states = len(place.votes)
    n_columns = len(table) // n_states
    for column in range(n_columns):
        counts = table[column * n_states : (column + 1) * n_states]
        _locate(column, n_columns, sizes, place)
        voters = saturate(counts, SATURATION, place.votes)
        _share_votes(voters, pools, place)
        first = start + column * n_states
        end = first + n_states
        _neighbours(pools, place, guesses[NEIGHBOURS][first:end])
        _naive_bayes(counts, pools, place, guesses[NAIVE_BAYES][first:end])
        _contrast(counts, pools, guesses[CONTRAST][first:end])
        _weakest_link(place, guesses[WEAKEST_LINK][first:end])
        _best_parent(place, parent_weights, guesses[BEST_PARENT][first:end])
    for entry in range(start, start + len(table)):
        guesses[UNIFORM, entry] = 1 / n_states
        guesses[REGRESSION, entry] = 1 / n_states


@inlined
def _neighbours(pools: Pools, place: Place, out: Floats) -> None:
    """The votes of the columns that differ in one parent, and one uniform vote."""
    for state in range(len(out)):
        out[state] = 1 / len(out)
    for line in place.lines:
        for state in range(len(out)):
            out[state] += pools.line_votes[line, state] - place.votes[state]
    normalise(out)


@inlined
def _naive_bayes(counts: Floats, pools: Pools, place: Place, out: Floats) -> None:
    """P(state) Π P(parent's state | state), from counts and one uniform row."""
    for state in range(len(out)):
        overall = pools.group_counts[WHOLE_TABLE, state] - counts[state] + 1 / len(out)
        inverse = 1 / overall
        product = overall
        for group in place.groups:
            product *= (pools.group_counts[group, state] - counts[state] + 1 / len(out)) * inverse
        out[state] = product
    normalise(out)


@inlined
def _contrast(counts: Floats, pools: Pools, out: Floats) -> None:
    """The inverse of the other columns' counts and one uniform row. For a binary sensor, that is their mirror image."""
    for state in range(len(out)):
        out[state] = 1 / (pools.group_counts[WHOLE_TABLE, state] - counts[state] + 1 / len(out))
    normalise(out)


@inlined
def _weakest_link(place: Place, out: Floats) -> None:
    """The least probability that any one parent gives."""
    for state in range(len(out)):
        out[state] = 1.0
    for parent in range(len(place.groups)):
        for state in range(len(out)):
            out[state] = min(out[state], place.by_parent[parent, state])
    normalise(out)


@inlined
def _best_parent(place: Place, parent_weights: Floats, out: Floats) -> None:
    """What each parent alone predicts, weighted by how well it does so."""
    for state in range(len(out)):
        out[state] = 0.0
    for parent in range(len(place.groups)):
        for state in range(len(out)):
            out[state] += parent_weights[parent] * place.by_parent[parent, state]
    normalise(out)


@inlined
def normalise(values: Floats) -> None:
    """Scale to a sum of one. Zeros become the uniform distribution."""
    total = 0.0
    for state in range(len(values)):
        total += values[state] + 1e-300
    scale = 1 / total
    for state in range(len(values)):
        values[state] = max((values[state] + 1e-300) * scale, LEAST)
