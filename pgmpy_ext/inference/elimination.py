"""Bucket elimination (Dechter, 1999) on groups of holes: collect messages, then distribute beliefs.

Bucket b holds the factors whose first hole to be eliminated is the b-th. Its potential is their product, and its
message is that summed over the hole. The variables that are kept share one last bucket. In every array of cells
the first axis is the fastest, and a bucket's own hole is the last axis.

The steps share one file because numba's cache notices a change only in the file of the kernel that Python calls.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.inference.structure import MOST_AXES, Graph, Groups
from pgmpy_ext.tables.layout import Floats, Ints

NONE = -1
MOST_PLAIN_FACTORS = 8  # a product of more could underflow, so it is taken in logs

# A table with the row's cells filled in, or a bucket's message.
FACTOR = np.dtype(
    [
        ("is_message", np.bool_),
        ("first", np.intp),  # its first cell, in the tables or in the messages
        ("next", np.intp),  # the next factor of the same bucket
        ("n_axes", np.intp),
        ("nodes", np.intp, MOST_AXES),
        ("strides", np.intp, MOST_AXES),
    ],
    align=True,
)
BUCKET = np.dtype(
    [
        ("factor", np.intp),  # the first of its factors
        ("n_factors", np.intp),
        ("cells", np.intp),
        ("states", np.intp),  # of its hole
        ("message", np.intp),  # the first cell of its message
        ("n_axes", np.intp),
        ("nodes", np.intp, MOST_AXES),
    ],
    align=True,
)


class Work(NamedTuple):
    """Room for one group at a time."""

    factors: np.ndarray
    buckets: np.ndarray
    bucket_of: Ints  # per node
    stride_of: Ints  # per node; all zeros between uses
    potential: Floats
    place: Ints  # per cell of a bucket, its place in one of the factors
    messages: Floats
    beliefs: Floats  # the expected count of each cell of each message


class Moments(NamedTuple):
    """Sums over rows, from which the information in them follows. w is an entry's probability, W its column's."""

    column: Ints  # of each entry
    entry_sums: Floats  # Σ w·(w − 2θW); empty if none of this is wanted
    column_sums: Floats  # Σ W²
    entry_share: Floats  # w and W of the factor at hand; all zeros between uses
    column_share: Floats


def room_for(graph: Graph, groups: Groups, with_beliefs: bool) -> Work:
    """Arrays that are large enough for any of these groups."""
    most_families = int((groups.end - groups.start).max(initial=0))
    largest = int(groups.largest.max(initial=0))
    message_cells = int(groups.message_cells.max(initial=0))
    return Work(
        factors=np.empty(2 * most_families, FACTOR),
        buckets=np.empty(most_families + 1, BUCKET),
        bucket_of=np.empty(len(graph.cardinality), np.intp),
        stride_of=np.zeros(len(graph.cardinality), np.intp),
        potential=np.empty(largest),
        place=np.empty(largest, np.uint32),
        messages=np.empty(message_cells),
        beliefs=np.empty(message_cells if with_beliefs else 0),
    )


@inner
def _file(work: Work, number: int) -> None:
    """Put a factor in the bucket of the first of its holes to be eliminated."""
    factor = work.factors[number]
    first = len(work.buckets)
    for axis in range(factor.n_axes):
        first = min(first, work.bucket_of[factor.nodes[axis]])
    bucket = work.buckets[first]
    factor.next = bucket.factor
    bucket.factor = number
    bucket.n_factors += 1


@inner
def _file_table(graph: Graph, row: Ints, node: int, work: Work, number: int) -> None:
    factor = work.factors[number]
    factor.is_message = False
    factor.first = graph.first_entry[node]
    factor.n_axes = 0
    for k in range(graph.family_size[node]):
        member = graph.members[node, k]
        if row[member] >= 0:
            factor.first += row[member] * graph.strides[node, k]
        else:
            factor.nodes[factor.n_axes] = member
            factor.strides[factor.n_axes] = graph.strides[node, k]
            factor.n_axes += 1
    _file(work, number)


@inner
def _shape_bucket(graph: Graph, hole: int, work: Work, step: int, number: int) -> None:
    """Give a bucket the axes of its factors, and describe its message as the factor `number`."""
    bucket = work.buckets[step]
    message = work.factors[number]
    message.is_message = True
    message.first = bucket.message
    n_axes = 0
    cells = 1
    other = bucket.factor
    while other != NONE:
        factor = work.factors[other]
        for axis in range(factor.n_axes):
            node = factor.nodes[axis]
            if node != hole and work.stride_of[node] == 0:
                work.stride_of[node] = cells
                message.nodes[n_axes] = node
                message.strides[n_axes] = cells
                cells *= graph.cardinality[node]
                n_axes += 1
        other = factor.next
    for axis in range(n_axes):
        bucket.nodes[axis] = message.nodes[axis]
        work.stride_of[message.nodes[axis]] = 0
    message.n_axes = n_axes
    bucket.nodes[n_axes] = hole
    bucket.n_axes = n_axes + 1
    bucket.states = graph.cardinality[hole]
    bucket.cells = cells * bucket.states


@inner
def _plan(graph: Graph, groups: Groups, group: int, keep: Ints, work: Work) -> int:
    """Lay out a group's buckets. Returns how many holes are eliminated, which is also the number of the last bucket."""
    row = groups.rows[groups.row[group]]
    families = groups.families[groups.start[group] : groups.end[group]]
    n_steps = -len(keep)
    for node in families:
        n_steps += row[node] < 0
    for step in range(n_steps + 1):
        work.buckets[step].factor = NONE
        work.buckets[step].n_factors = 0
    for step in range(n_steps):
        work.bucket_of[families[step]] = step
    last = work.buckets[n_steps]
    last.n_axes = len(keep)
    last.cells = 1
    for axis in range(len(keep)):
        work.bucket_of[keep[axis]] = n_steps
        last.nodes[len(keep) - 1 - axis] = keep[axis]
        last.cells *= graph.cardinality[keep[axis]]
    for number in range(len(families)):
        _file_table(graph, row, families[number], work, number)
    message_cells = 0
    for step in range(n_steps):
        bucket = work.buckets[step]
        bucket.message = message_cells
        _shape_bucket(graph, families[step], work, step, len(families) + step)
        message_cells += bucket.cells // bucket.states
        if bucket.n_axes > 1:
            _file(work, len(families) + step)
    last.message = message_cells
    return n_steps


@inner
def _fill_places(cardinality: Ints, work: Work, step: int, number: int) -> None:
    """For each cell of a bucket, its place in one of the bucket's factors."""
    bucket = work.buckets[step]
    factor = work.factors[number]
    for axis in range(factor.n_axes):
        work.stride_of[factor.nodes[axis]] = factor.strides[axis]
    work.place[0] = factor.first
    done = 1
    for axis in range(bucket.n_axes):
        node = bucket.nodes[axis]
        for state in range(1, cardinality[node]):
            copy = work.place[state * done :]
            shift = np.uint32(state * work.stride_of[node])
            for cell in range(done):
                copy[cell] = work.place[cell] + shift
        done *= cardinality[node]
        work.stride_of[node] = 0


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
        _fill_places(cardinality, work, step, number)
        if in_logs:
            for cell in range(len(potential)):
                potential[cell] += math.log(values[work.place[cell]])
        else:
            for cell in range(len(potential)):
                potential[cell] *= values[work.place[cell]]
        number = work.factors[number].next
    if not in_logs:
        return 0.0
    top = -1e300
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
        _fill_places(cardinality, work, step, number)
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
        n_steps = _plan(graph, groups, group, keep, work)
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
        n_steps = _plan(graph, groups, group, keep, work)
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
        n_steps = _plan(graph, groups, group, keep, work)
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
                        drawn = rng.binomial(rows_left, chance / chance_left)
                    if drawn:
                        completed[groups.row[group], bucket.nodes[bucket.n_axes - 1]] = state
                    work.potential[state * len(belief) + cell] = drawn + fraction * chance
                    rows_left -= drawn
                    chance_left -= chance
            _hand_down(graph.cardinality, tables, work, step, counts, weights[group], moments)
