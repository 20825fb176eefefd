"""Search over orders of the nodes, each node taking its best parent set among those before it.

An order fixes the best graph that agrees with it, node by node (Teyssier and Koller, 2005). A set of a node's
candidate parents is an integer with a bit per candidate.
"""

from typing import NamedTuple

import numpy as np

from pgmpy_ext.compiled import inlined, kernel
from pgmpy_ext.tables.layout import Bools, Floats, Ints

LARGEST_PATCH = 8  # nodes shuffled at a restart: more escape deeper optima, and take longer to settle
LEFT, JOINED = range(2)  # places in `Queue.ends`, which is an array so that kernels can change it


class Choices(NamedTuple):
    """The parent sets of all nodes, best first within each node. Every node has the set of its required parents."""

    members: Ints  # of each set, a bit per candidate
    gains: Floats  # its score, less that of the node's required parents
    starts: Ints  # of each node's sets


class Links(NamedTuple):
    """Each node's neighbours: those in its parent sets, and those in whose sets it is. No others matter to it."""

    neighbour: Ints
    neighbour_bit: Ints  # among the node's candidates, or 0
    own_bit: Ints  # among the neighbour's candidates, or 0
    starts: Ints  # of each node's links
    barrier: Bools  # (nodes, nodes): pairs whose order the expert has fixed
    confined: Bools  # the nodes that have a barrier


class Order(NamedTuple):
    """An order of the nodes. All fields but `node_at` are indexed by node."""

    node_at: Ints
    place: Ints
    before: Ints  # the candidates that come earlier
    choice: Ints  # the best set within those, as a position in `Choices`


class Queue(NamedTuple):
    """The nodes that may gain from a move, in a ring."""

    nodes: Ints
    waiting: Ints  # 1 for each node that is in the ring
    ends: Ints  # how many have left, and how many have joined


@inlined
def best_set(choices: Choices, node: int, before: int) -> int:
    """The first, and so the best, of a node's parent sets that lies within the candidates `before`."""
    k = choices.starts[node]
    while choices.members[k] & ~before:
        k += 1
    return int(k)


@inlined
def earlier_candidates(links: Links, place: Ints, node: int) -> int:
    """The set of a node's candidates that come before it."""
    before = 0
    for link in range(links.starts[node], links.starts[node + 1]):
        if place[links.neighbour[link]] < place[node]:
            before |= links.neighbour_bit[link]
    return before


@inlined
def reach(links: Links, node_at: Ints, place: Ints, node: int) -> tuple[int, int]:
    """The first and the last place to which a node can move without crossing a barrier."""
    if not links.confined[node]:
        return 0, len(place) - 1
    first = last = place[node]
    while first > 0 and not links.barrier[node, node_at[first - 1]]:
        first -= 1
    while last < len(place) - 1 and not links.barrier[node, node_at[last + 1]]:
        last += 1
    return first, last


@inlined
def sort_links(links: Links, place: Ints, node: int, first: int, last: int, near: Ints) -> tuple[int, int]:
    """Put in `near` the node's links to the places from `first` to `last`, in that order.

    Returns how many of them come before the node, and how many there are.
    """
    n_earlier = 0
    n_near = 0
    for link in range(links.starts[node], links.starts[node + 1]):
        its_place = place[links.neighbour[link]]
        if first <= its_place <= last:
            at = n_near
            while at > 0 and place[links.neighbour[near[at - 1]]] > its_place:
                near[at] = near[at - 1]
                at -= 1
            near[at] = link
            n_near += 1
            n_earlier += its_place < place[node]
    return n_earlier, n_near


@inlined
def slide(node_at: Ints, place: Ints, node: int, target: int) -> None:
    """Move a node to another place. Those in between close ranks."""
    step = 1 if target > place[node] else -1
    for at in range(place[node], target, step):
        node_at[at] = node_at[at + step]
        place[node_at[at]] = at
    node_at[target] = node
    place[node] = target


@inlined
def _best_place(choices: Choices, links: Links, order: Order, node: int, near: Ints) -> int:
    """The place to which moving this node gains most, or its own."""
    first, last = reach(links, order.node_at, order.place, node)
    n_earlier, n_near = sort_links(links, order.place, node, first, last, near)
    best_gain = 0.0
    best_place = order.place[node]
    for step in (-1, 1):
        forward = step > 0
        before = order.before[node]
        choice = order.choice[node]
        gain_of_others = 0.0
        for at in range(n_earlier if forward else n_earlier - 1, n_near if forward else -1, step):
            link = near[at]
            neighbour = links.neighbour[link]
            # Whichever of the two ends up later has a new candidate. The other need only choose again if it had
            # chosen the candidate that it loses.
            bit = links.neighbour_bit[link]
            before ^= bit
            if bit and (forward or bit & choices.members[choice]):
                choice = best_set(choices, node, before)
            bit = links.own_bit[link]
            its_choice = order.choice[neighbour]
            if bit and (not forward or bit & choices.members[its_choice]):
                its_new_choice = best_set(choices, neighbour, order.before[neighbour] ^ bit)
                gain_of_others += choices.gains[its_new_choice] - choices.gains[its_choice]
            gain = gain_of_others + choices.gains[choice] - choices.gains[order.choice[node]]
            if gain > best_gain:
                best_gain = gain
                best_place = order.place[neighbour]
    return int(best_place)


@inlined
def _choose(choices: Choices, order: Order, queue: Queue, node: int) -> float:
    """Let a node whose earlier candidates have changed choose again, and queue it. Returns what it gains."""
    old = order.choice[node]
    order.choice[node] = best_set(choices, node, order.before[node])
    if not queue.waiting[node]:
        queue.waiting[node] = 1
        queue.nodes[queue.ends[JOINED] % len(queue.nodes)] = node
        queue.ends[JOINED] += 1
    return float(choices.gains[order.choice[node]] - choices.gains[old])


@inlined
def _move(choices: Choices, links: Links, order: Order, queue: Queue, node: int, target: int) -> float:
    """Move a node, and update it and the neighbours that it passes. Returns the gain in score."""
    if target == order.place[node]:
        return 0.0
    low = min(order.place[node], target)
    high = max(order.place[node], target)
    gain = 0.0
    for link in range(links.starts[node], links.starts[node + 1]):
        neighbour = links.neighbour[link]
        if low <= order.place[neighbour] <= high:
            order.before[node] ^= links.neighbour_bit[link]
            order.before[neighbour] ^= links.own_bit[link]
            gain += _choose(choices, order, queue, neighbour)
    slide(order.node_at, order.place, node, target)
    return gain + _choose(choices, order, queue, node)


@inlined
def _settle(choices: Choices, links: Links, order: Order, queue: Queue, near: Ints) -> float:
    """Move queued nodes to their best places until none is left. Returns the gain in score."""
    gain = 0.0
    while queue.ends[LEFT] < queue.ends[JOINED]:
        node = queue.nodes[queue.ends[LEFT] % len(queue.nodes)]
        queue.ends[LEFT] += 1
        queue.waiting[node] = 0
        target = _best_place(choices, links, order, node, near)
        gain += _move(choices, links, order, queue, node, target)
    return gain


@inlined
def _random_neighbour(links: Links, node: int, uniform: float) -> int:
    degree = links.starts[node + 1] - links.starts[node]
    return int(links.neighbour[links.starts[node] + int(uniform * degree)]) if degree else node


@inlined
def _copy(source: Order, sink: Order) -> None:
    for k in range(len(source.place)):
        sink.node_at[k] = source.node_at[k]
        sink.place[k] = source.place[k]
        sink.before[k] = source.before[k]
        sink.choice[k] = source.choice[k]


@kernel
def _improve(
    choices: Choices,
    links: Links,
    best: Order,
    order: Order,
    queue: Queue,
    near: Ints,
    patch: Ints,
    restarts: int,
    rng: np.random.Generator,
) -> None:
    n_nodes = len(order.place)
    for node in range(n_nodes):
        order.before[node] = earlier_candidates(links, order.place, node)
        _choose(choices, order, queue, node)
    _settle(choices, links, order, queue, near)
    _copy(order, best)
    for _ in range(restarts):
        # A connected patch of two or more nodes, each of which moves to the place of a random neighbour
        size = 2 + int(rng.random() * (len(patch) - 1))
        patch[0] = int(rng.random() * n_nodes)
        for k in range(1, size):
            patch[k] = _random_neighbour(links, patch[int(rng.random() * k)], rng.random())
        gain = 0.0
        for node in patch[:size]:
            first, last = reach(links, order.node_at, order.place, node)
            target = order.place[_random_neighbour(links, node, rng.random())]
            gain += _move(choices, links, order, queue, node, min(max(target, first), last))
        gain += _settle(choices, links, order, queue, near)
        if gain >= 0:
            _copy(order, best)
        else:
            _copy(best, order)


def improve_order(choices: Choices, links: Links, start: Ints, restarts: int, rng: np.random.Generator) -> Order:
    """The best order found from `start`, which lists the nodes and crosses no barrier.

    Nodes slide to their best places until none moves. Then, at each restart, a connected patch of them is shuffled,
    the sliding is repeated, and the result is kept unless it is worse.
    """
    n_nodes = len(start)
    best = Order(*np.zeros((4, n_nodes), np.int64))
    order = Order(*np.zeros((4, n_nodes), np.int64))
    order.node_at[:] = start
    order.place[start] = np.arange(n_nodes)
    queue = Queue(np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64), np.zeros(2, np.int64))
    near = np.zeros(n_nodes, np.int64)
    patch = np.zeros(LARGEST_PATCH, np.int64)
    _improve(choices, links, best, order, queue, near, patch, restarts, rng)
    return best
