"""Bucket elimination (Dechter, 1999) on groups of holes: collect messages, then distribute beliefs.

A bucket's potential is the product of its factors, and its message is that summed over the bucket's hole.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.inference.buckets import NONE, Work, fill_places, lay_out
from pgmpy_ext.inference.structure import Graph, Groups
from pgmpy_ext.tables.layout import Floats, Ints

MOST_SINGLE_DRAWS = 24  # uniform numbers that are drawn one by one, since a Beta costs about as much
MOST_PLAIN_FACTORS = 8  # a product of more could underflow, so it is taken in logs
LOG_ZERO = -1e300  # stands for −∞ where that would be subtracted from itself


class Moments(NamedTuple):
    """Sums over rows, from which the information in them follows. w is an entry's probability, W its column's."""

    column: Ints  # of each entry
    entry_sums: Floats  # Σ w·(w − 2θW); empty if none of this is wanted
    column_sums: Floats  # Σ W²
    entry_share: Floats  # w and W of the factor at hand; all zeros between uses
    column_share: Floats


@inner
def _fill_potential(cardinality: Ints, tables: Floats, work: Work, step: int) -> float:
    """Multiply a bucket's factors. Returns the log of what the product was divided by."""
    bucket = work.buckets[step]
    potential = work.potential[: bucket.cells]
    in_logs = bucket.n_factors > MOST_PLAIN_FACTORS
    for cell in range(len(potential)):
        potential[cell] = 0.0 if in_logs else 1.0
    number = bucket.factor
    while number != NONE:
        values = work.messages if work.factors[number].is_message else tables
        fill_places(cardinality, work, step, number)
        if in_logs:
            for cell in range(len(potential)):
                potential[cell] += math.log(values[work.place[cell]])
        else:
            for cell in range(len(potential)):
                potential[cell] *= values[work.place[cell]]
        number = work.factors[number].next
    if not in_logs:
        return 0.0
    top = LOG_ZERO
    for cell in range(len(potential)):
        top = max(top, potential[cell])
    for cell in range(len(potential)):
        potential[cell] = math.exp(potential[cell] - top)
    return top


@inner
def _normalise(values: Floats) -> float:
    """Scale the values to sum to one, unless all are zero. Returns the log of their sum."""
    total = 0.0
    for cell in range(len(values)):
        total += values[cell]
    if total > 0:
        for cell in range(len(values)):
            values[cell] /= total
    return math.log(total)


@inner
def _collect(cardinality: Ints, tables: Floats, work: Work, n_steps: int) -> float:
    """Send the messages, and leave the distribution of the kept variables in the potential.

    Returns the log of the product of the group's tables, summed over all its holes.
    """
    log_total = 0.0
    for step in range(n_steps):
        bucket = work.buckets[step]
        log_total += _fill_potential(cardinality, tables, work, step)
        message = work.messages[bucket.message : work.buckets[step + 1].message]
        for cell in range(len(message)):
            message[cell] = 0.0
        for state in range(bucket.states):
            part = work.potential[state * len(message) :]
            for cell in range(len(message)):
                message[cell] += part[cell]
        log_total += _normalise(message)
    if work.buckets[n_steps].n_axes:
        log_total += _fill_potential(cardinality, tables, work, n_steps)
        log_total += _normalise(work.potential[: work.buckets[n_steps].cells])
    return log_total


@inner
def _start_distributing(work: Work, n_steps: int, weight: float) -> None:
    """Clear the beliefs. A message without axes goes to no bucket, and has all of the group's weight."""
    for cell in range(work.buckets[n_steps].message):
        work.beliefs[cell] = 0.0
    for step in range(n_steps):
        if work.buckets[step].n_axes == 1:
            work.beliefs[work.buckets[step].message] = weight


@inner
def _condition(cardinality: Ints, tables: Floats, work: Work, step: int) -> None:
    """Leave in the potential the distribution of a bucket's hole given each cell of its message."""
    _fill_potential(cardinality, tables, work, step)
    bucket = work.buckets[step]
    width = bucket.cells // bucket.states
    for cell in range(width):
        total = 1e-320
        for state in range(bucket.states):
            total += work.potential[state * width + cell]
        for state in range(bucket.states):
            work.potential[state * width + cell] /= total


@inner
def _add_moments(belief: Floats, place: Ints, weight: float, tables: Floats, moments: Moments) -> None:
    """Add one table's terms. `belief` is the weight times the distribution of the bucket's cells."""
    for cell in range(len(belief)):
        moments.entry_share[place[cell]] += belief[cell] / weight
        moments.column_share[moments.column[place[cell]]] += belief[cell] / weight
    for cell in range(len(belief)):
        entry = place[cell]
        column_share = moments.column_share[moments.column[entry]]
        moments.entry_sums[entry] += belief[cell] * (moments.entry_share[entry] - 2 * tables[entry] * column_share)
        moments.column_sums[moments.column[entry]] += belief[cell] * column_share
    for cell in range(len(belief)):
        moments.entry_share[place[cell]] = 0.0
        moments.column_share[moments.column[place[cell]]] = 0.0


@inner
def _hand_down(
    cardinality: Ints, tables: Floats, work: Work, step: int, counts: Floats, weight: float, moments: Moments
) -> None:
    """Add a bucket's belief, which is in the potential, to the counts of its tables and the beliefs of its messages."""
    belief = work.potential[: work.buckets[step].cells]
    number = work.buckets[step].factor
    while number != NONE:
        factor = work.factors[number]
        totals = work.beliefs if factor.is_message else counts
        fill_places(cardinality, work, step, number)
        for cell in range(len(belief)):
            totals[work.place[cell]] += belief[cell]
        if len(moments.entry_sums) and not factor.is_message:
            _add_moments(belief, work.place, weight, tables, moments)
        number = factor.next


@kernel
def collect(graph: Graph, groups: Groups, keep: Ints, tables: Floats, work: Work, joint: Floats, logs: Floats) -> None:
    """Under each of `tables` (draws, entries), solve each group.

    Fills `joint` (draws, groups, cells) with the distribution of `keep`, and `logs` (draws, groups) with the
    group's term in its row's log-likelihood.
    """
    for group in range(len(groups.row)):
        n_steps = lay_out(graph, groups, group, keep, work)
        for draw in range(len(tables)):
            logs[draw, group] = _collect(graph.cardinality, tables[draw], work, n_steps)
            for cell in range(joint.shape[2]):
                joint[draw, group, cell] = work.potential[cell]


@kernel
def add_expected_counts(
    graph: Graph,
    groups: Groups,
    weights: Floats,
    keep: Ints,
    kept_weights: Floats,
    tables: Floats,
    work: Work,
    counts: Floats,
    moments: Moments,
) -> float:
    """Under each of `tables`, add the groups' expected counts to that row of `counts`. Returns the log-likelihood."""
    log_likelihood = 0.0
    for group in range(len(groups.row)):
        weight = weights[group]
        n_steps = lay_out(graph, groups, group, keep, work)
        for draw in range(len(tables)):
            log_likelihood += weight * _collect(graph.cardinality, tables[draw], work, n_steps)
            _start_distributing(work, n_steps, weight)
            if len(keep):
                for cell in range(kept_weights.shape[1]):
                    work.potential[cell] *= weight * kept_weights[draw, cell]
                _hand_down(graph.cardinality, tables[draw], work, n_steps, counts[draw], weight, moments)
            for step in range(n_steps - 1, -1, -1):
                _condition(graph.cardinality, tables[draw], work, step)
                belief = work.beliefs[work.buckets[step].message : work.buckets[step + 1].message]
                for state in range(work.buckets[step].states):
                    part = work.potential[state * len(belief) :]
                    for cell in range(len(belief)):
                        part[cell] *= belief[cell]
                _hand_down(graph.cardinality, tables[draw], work, step, counts[draw], weight, moments)
    return log_likelihood


@kernel
def binomial(n: int, chance: float, rng: np.random.Generator) -> int:
    """How many of n uniform numbers lie below `chance`. That of numba 0.60's Generator can loop for ever on a large n.

    The middle one of them has a Beta distribution, and settles half of the others (Devroye, 1986, chapter 10).
    """
    below = 0
    while n > MOST_SINGLE_DRAWS:
        rank = (n + 1) // 2
        middle = rng.beta(float(rank), float(n + 1 - rank))
        if middle < chance:
            below += rank
            n -= rank
            chance = (chance - middle) / (1 - middle)
        else:
            n = rank - 1
            chance /= middle
    for _ in range(n):
        below += rng.random() < chance
    return below


@kernel
def add_drawn_counts(
    graph: Graph,
    groups: Groups,
    weights: Floats,
    keep: Ints,
    tables: Floats,
    work: Work,
    counts: Floats,
    moments: Moments,
    completed: Ints,
    rng: np.random.Generator,
) -> None:
    """Complete each group at random, once for each whole unit of its weight, and add the counts to `counts`.

    The rest of a weight is shared out by expectation. For a weight of 1, the states drawn go to `completed`.
    """
    for group in range(len(groups.row)):
        n_steps = lay_out(graph, groups, group, keep, work)
        _collect(graph.cardinality, tables, work, n_steps)
        _start_distributing(work, n_steps, weights[group])
        for step in range(n_steps - 1, -1, -1):
            bucket = work.buckets[step]
            _condition(graph.cardinality, tables, work, step)
            belief = work.beliefs[bucket.message : work.buckets[step + 1].message]
            for cell in range(len(belief)):
                # A multinomial draw, as a binomial draw for each state among the rows that are left.
                rows_left = int(belief[cell])
                fraction = belief[cell] - rows_left
                chance_left = 1.0
                for state in range(bucket.states):
                    chance = work.potential[state * len(belief) + cell]
                    drawn = rows_left
                    if rows_left and state < bucket.states - 1 and chance < chance_left:
                        drawn = binomial(rows_left, chance / chance_left, rng)
                    if drawn:
                        completed[groups.row[group], bucket.nodes[bucket.n_axes - 1]] = state
                    work.potential[state * len(belief) + cell] = drawn + fraction * chance
                    rows_left -= drawn
                    chance_left -= chance
            _hand_down(graph.cardinality, tables, work, step, counts, weights[group], moments)
