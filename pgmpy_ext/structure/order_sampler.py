"""A Markov chain over orders of the nodes, from each of which a graph is drawn (Friedman and Koller, 2003).

An order's weight is the sum of exp(score) over the graphs that agree with it. That is a product over the nodes of
each one's total over its parent sets. A step moves one node to a place drawn from its conditional distribution.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inlined, kernel
from pgmpy_ext.structure.orders import Choices, Links, best_set, earlier_candidates, reach, slide, sort_links
from pgmpy_ext.tables.layout import Floats, Ints

NEGLIGIBLE = 9.0  # a set whose score is this far below that of the best available one is left out of a total


class State(NamedTuple):
    """An order. All fields but `node_at` are indexed by node."""

    node_at: Ints
    place: Ints
    before: Ints  # the candidates that come earlier
    log_total: Floats  # over the parent sets within those


class Room(NamedTuple):
    """Scratch arrays for the move of one node. A gap lies between two successive neighbours, or at an end."""

    near: Ints  # the links to the neighbours, by place
    if_passed: Floats  # each neighbour's log total, should the node pass it
    own: Floats  # the node's log total in each gap
    weight: Floats  # of each gap: first in logs, then cumulative
    starts: Ints  # the node's first place in each gap, then one past its last


@inlined
def _log_total(choices: Choices, node: int, before: int) -> float:
    """log Σ exp(gain) over the node's parent sets that lie within the candidates `before`."""
    best = best_set(choices, node, before)
    least = choices.gains[best] - NEGLIGIBLE
    total = 1.0
    for k in range(best + 1, choices.starts[node + 1]):
        if choices.gains[k] < least:
            break
        if not choices.members[k] & ~before:
            total += math.exp(choices.gains[k] - choices.gains[best])
    return float(choices.gains[best] + math.log(total))


@inlined
def _draw_set(choices: Choices, node: int, before: int, log_total: float, uniform: float) -> int:
    """One of those sets, in proportion to exp(gain)."""
    chosen = 0
    for k in range(choices.starts[node], choices.starts[node + 1]):
        if not choices.members[k] & ~before:
            chosen = k
            uniform -= math.exp(choices.gains[k] - log_total)
            if uniform < 0:
                break
    return chosen


@inlined
def _weigh_gaps(choices: Choices, links: Links, state: State, node: int, present: int, n_near: int, room: Room) -> None:
    """Fill `room` with the log weight of each gap, beside that of the present one, and the totals that go with it."""
    room.own[present] = state.log_total[node]
    room.weight[present] = 0
    for step in (-1, 1):
        before = state.before[node]
        for gap in range(present + step, n_near + 1 if step > 0 else -1, step):
            passed = gap - 1 if step > 0 else gap
            link = room.near[passed]
            neighbour = links.neighbour[link]
            before ^= links.neighbour_bit[link]
            room.own[gap] = _log_total(choices, node, before) if links.neighbour_bit[link] else room.own[gap - step]
            room.if_passed[passed] = state.log_total[neighbour]
            if links.own_bit[link]:
                room.if_passed[passed] = _log_total(choices, neighbour, state.before[neighbour] ^ links.own_bit[link])
            change = room.own[gap] - room.own[gap - step] + room.if_passed[passed] - state.log_total[neighbour]
            room.weight[gap] = room.weight[gap - step] + change


@inlined
def _draw_gap(room: Room, n_gaps: int, power: float, uniform: float) -> int:
    """A gap, in proportion to its number of places times its weight to this power."""
    top = 0.0
    for gap in range(n_gaps):
        top = max(top, room.weight[gap])
    total = 0.0
    for gap in range(n_gaps):
        total += (room.starts[gap + 1] - room.starts[gap]) * math.exp(power * (room.weight[gap] - top))
        room.weight[gap] = total
    gap = 0
    while gap < n_gaps - 1 and room.weight[gap] <= uniform * total:
        gap += 1
    return gap


@inlined
def _step(
    choices: Choices, links: Links, state: State, node: int, power: float, room: Room, rng: np.random.Generator
) -> None:
    first, last = reach(links, state.node_at, state.place, node)
    # The node's present gap has the number of the neighbours before it.
    present, n_near = sort_links(links, state.place, node, first, last, room.near)
    room.starts[0] = first
    for k in range(n_near):
        room.starts[k + 1] = state.place[links.neighbour[room.near[k]]] + (k < present)
    room.starts[n_near + 1] = last + 1
    _weigh_gaps(choices, links, state, node, present, n_near, room)
    gap = _draw_gap(room, n_near + 1, power, rng.random())

    for passed in range(min(gap, present), max(gap, present)):
        link = room.near[passed]
        state.before[node] ^= links.neighbour_bit[link]
        state.before[links.neighbour[link]] ^= links.own_bit[link]
        state.log_total[links.neighbour[link]] = room.if_passed[passed]
    state.log_total[node] = room.own[gap]
    target = room.starts[gap] + int(rng.random() * (room.starts[gap + 1] - room.starts[gap]))
    slide(state.node_at, state.place, node, target)


@kernel
def _run(
    choices: Choices,
    links: Links,
    state: State,
    room: Room,
    powers: Floats,
    drawn: Ints,
    rng: np.random.Generator,
) -> None:
    """A sweep over the nodes for each power of the orders' weights. The last sweeps each fill a row of `drawn`."""
    n_nodes = len(state.place)
    for node in range(n_nodes):
        state.before[node] = earlier_candidates(links, state.place, node)
        state.log_total[node] = _log_total(choices, node, state.before[node])
    first_kept = len(powers) - len(drawn)
    for sweep in range(len(powers)):
        for node in range(n_nodes):
            _step(choices, links, state, node, powers[sweep], room, rng)
        if sweep >= first_kept:
            for node in range(n_nodes):
                chosen = _draw_set(choices, node, state.before[node], state.log_total[node], rng.random())
                drawn[sweep - first_kept, node] = choices.members[chosen]


def run_chain(
    choices: Choices, links: Links, start: Ints, burn_in: Floats, n_draws: int, rng: np.random.Generator
) -> Ints:
    """The parent sets of graphs, as (draws, nodes). `start` lists the nodes and crosses no barrier.

    Before the draws comes a sweep for each of `burn_in`, with the orders' weights raised to that power.
    """
    n_nodes = len(start)
    state = State(start.copy(), np.argsort(start), np.zeros(n_nodes, np.int64), np.zeros(n_nodes))
    room = Room(
        near=np.zeros(n_nodes, np.int64),
        if_passed=np.zeros(n_nodes),
        own=np.zeros(n_nodes + 1),
        weight=np.zeros(n_nodes + 1),
        starts=np.zeros(n_nodes + 2, np.int64),
    )
    drawn = np.empty((n_draws, n_nodes), np.int64)
    _run(choices, links, state, room, np.append(burn_in, np.ones(n_draws)), drawn, rng)
    return drawn
