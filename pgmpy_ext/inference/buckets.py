"""The buckets of one group of holes: which factors each holds, and where their cells lie.

Bucket b holds the factors whose first hole to be eliminated is the b-th. The variables that are kept share one last
bucket. In every array of cells the first axis is the fastest, and a bucket's own hole is the last axis.
"""

from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inner
from pgmpy_ext.inference.structure import MOST_AXES, Graph, Groups
from pgmpy_ext.tables.layout import Floats, Ints

NONE = -1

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
def lay_out(graph: Graph, groups: Groups, group: int, keep: Ints, work: Work) -> int:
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
def fill_places(cardinality: Ints, work: Work, step: int, number: int) -> None:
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
