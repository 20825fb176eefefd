"""Search over orders of the nodes, each node taking its best parent set among those before it."""

from typing import Any

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.tables.layout import Ints

INFEASIBLE = -(1 << 50)  # the score of a node that comes before a required parent
LARGEST_PATCH = 8


@inner
def _best(sets: Ints, starts: Ints, node: int, before: int) -> int:
    """The first, and so the best, of a node's parent sets that lies within the candidates `before`."""
    k = starts[node]
    while sets[k, 0] & ~before:
        k += 1
    return k


@inner
def _update(sets: Ints, starts: Ints, links: Ints, link_starts: Ints, state: Ints, node: int) -> int:
    """Recompute a node's choice from the places. Returns the gain."""
    before = 0
    for k in range(link_starts[node], link_starts[node + 1]):
        if state[0, links[k, 0]] < state[0, node]:
            before |= links[k, 1]
    old = state[3, node]
    state[2, node], state[3, node] = before, _best(sets, starts, node, before)
    return sets[state[3, node], 1] - sets[old, 1]


@inner
def _best_place(sets: Ints, starts: Ints, links: Ints, link_starts: Ints, state: Ints, node: int, near: Ints) -> int:
    """The place to which moving this node gains most, or its own. Only passing a linked node changes anything."""
    count, passed = 0, 0
    for k in range(link_starts[node], link_starts[node + 1]):
        place, at = state[0, links[k, 0]], count
        while at > 0 and state[0, links[near[at - 1], 0]] > place:
            near[at], at = near[at - 1], at - 1
        near[at], count, passed = k, count + 1, passed + (place < state[0, node])
    best_gain, best_place = 0, state[0, node]
    for step in (-1, 1):
        before, choice, others = state[2, node], state[3, node], 0
        for at in range(passed - (step < 0), -1 if step < 0 else count, step):
            other, mine, theirs = links[near[at], 0], links[near[at], 1], links[near[at], 2]
            before ^= mine
            if mine if step > 0 else mine & sets[choice, 0]:
                choice = _best(sets, starts, node, before)
            if theirs if step < 0 else theirs & sets[state[3, other], 0]:
                others += sets[_best(sets, starts, other, state[2, other] ^ theirs), 1] - sets[state[3, other], 1]
            gain = others + sets[choice, 1] - sets[state[3, node], 1]
            if gain > best_gain:
                best_gain, best_place = gain, state[0, other]
    return best_place


@kernel
def improve_order(sets: Ints, starts: Ints, links: Ints, link_starts: Ints, order: Ints, kicks: int, seed: int) -> Any:
    """Improve `order` in place, and return the row of `sets` that each node takes.

    Nodes slide to their best places until none moves. Then, `kicks` times, a connected patch is shuffled, the
    sliding is repeated, and the result is kept unless it is worse.

    `sets` has a row per parent set, best first within each node: a bit per candidate, and the score. The last of
    a node has no bits. `links` has a row per neighbour: its number, its bit for this node, and this node's for it.
    """
    n = len(order)
    state, kept = np.zeros((4, n), np.int64), np.zeros((4, n), np.int64)  # place, node at place, before, choice
    queue, waiting = np.zeros(n, np.int64), np.zeros(n, np.int64)
    near, patch = np.zeros(n, np.int64), np.zeros(LARGEST_PATCH, np.int64)
    for place in range(n):
        state[0, order[place]], state[1, place], queue[place], waiting[place] = place, order[place], place, 1
    for node in range(n):
        _update(sets, starts, links, link_starts, state, node)
    head, tail, gain, size = 0, n, 0, 0
    for kick in range(kicks + 1):
        while size or head < tail:
            if size:
                size -= 1
                node = patch[size]
                seed = seed * 48271 % 2147483647
                degree = link_starts[node + 1] - link_starts[node]
                target = state[0, links[link_starts[node] + seed % degree, 0]] if degree else state[0, node]
            else:
                node, head = queue[head % n], head + 1
                waiting[node], target = 0, _best_place(sets, starts, links, link_starts, state, node, near)
            place = state[0, node]
            if target == place:
                continue
            step = 1 if target > place else -1
            for at in range(place, target, step):
                state[1, at] = state[1, at + step]
                state[0, state[1, at]] = at
            state[0, node], state[1, target] = target, node
            for k in range(link_starts[node] - 1, link_starts[node + 1]):
                other = node if k < link_starts[node] else links[k, 0]
                if min(place, target) <= state[0, other] <= max(place, target):
                    gain += _update(sets, starts, links, link_starts, state, other)
                    if not waiting[other]:
                        queue[tail % n], waiting[other], tail = other, 1, tail + 1
        source, sink = (state, kept) if kick == 0 or gain >= 0 else (kept, state)
        for row in range(4):
            for node in range(n):
                sink[row, node] = source[row, node]
        seed = seed * 48271 % 2147483647
        gain, size, patch[0] = 0, 2 + seed // n % (LARGEST_PATCH - 1), seed % n
        for k in range(1, size):
            seed = seed * 48271 % 2147483647
            node = patch[seed % k]
            degree = link_starts[node + 1] - link_starts[node]
            patch[k] = links[link_starts[node] + seed // k % degree, 0] if degree else node
    for place in range(n):
        order[place] = kept[1, place]
    return kept[3]
