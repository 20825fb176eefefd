"""Split each row's holes into groups that can be solved apart, and merge the groups that are identical."""

from typing import Any

import numpy as np

from pgmpy_ext.compiled import kernel
from pgmpy_ext.tables.layout import Floats, Ints


@kernel
def find_groups(
    rows: Ints, weights: Floats, members: Ints, strides: Ints, node_starts: Ints, leaves_first: Ints, room: int
) -> tuple[Any, Any, Any, Any]:
    """The distinct groups of holes in `rows` (rows, nodes), which have at most `room` families with holes.

    Two holes are in one group if they share a family. A hole with nothing observed below it sums out of the
    likelihood, so its family is left out.

    Returns where each group starts in the next two arrays; the nodes whose families make up the groups; for each
    family its first entry given what was observed, and a bit per missing member; and each group's total weight.
    """
    n, width = members.shape
    starts, totals = np.zeros(room + 1, np.int64), np.zeros(room)
    nodes, families = np.empty(room, np.int64), np.empty((room, 2), np.int64)
    slots = np.full(2 * room + 1, -1, np.int64)  # a hash table of group numbers
    needed, link, head = np.zeros(n, np.bool_), np.zeros(n, np.int64), np.zeros(n, np.int64)
    after, hole_of = np.zeros(n, np.int64), np.zeros(n, np.int64)
    entry, missing = np.zeros(n, np.int64), np.zeros(n, np.int64)
    groups = 0
    for r in range(len(rows)):
        row = rows[r]
        for v in range(n):
            needed[v], link[v], head[v] = row[v] >= 0, v, -1
        for v in leaves_first:
            hole_of[v], entry[v], missing[v] = -1, node_starts[v], 0
            for k in range(width if needed[v] else 0):
                u = members[v, k]
                if row[u] >= 0:
                    entry[v] += row[u] * strides[v, k]
                elif strides[v, k]:
                    needed[u] = True
                    missing[v] |= 1 << k
                    while link[u] != u:
                        link[u] = link[link[u]]
                        u = link[u]
                    if hole_of[v] < 0:
                        hole_of[v] = u
                    link[u] = hole_of[v]
        for v in range(n):
            u = hole_of[v]
            if u >= 0:
                while link[u] != u:
                    u = link[u]
                after[v], head[u] = head[u], v
        for u in range(n):
            v, first, end, code = head[u], starts[groups], starts[groups], 0
            while v >= 0:
                nodes[end], families[end, 0], families[end, 1] = v, entry[v], missing[v]
                code = ((code * 1000003 + entry[v]) % 2147483647 * 8191 + missing[v] % 2147483647) % 2147483647
                v, end = after[v], end + 1
            if end == first:
                continue
            slot = code * 48271 % len(slots)
            while slots[slot] >= 0:
                other = starts[slots[slot]]
                same = starts[slots[slot] + 1] - other == end - first
                for k in range(end - first):
                    same = same and families[other + k, 0] == families[first + k, 0]
                    same = same and families[other + k, 1] == families[first + k, 1]
                if same:
                    break
                slot = (slot + 1) % len(slots)
            if slots[slot] < 0:
                slots[slot], starts[groups + 1] = groups, end
                groups += 1
            totals[slots[slot]] += weights[r]
    return starts[: groups + 1], nodes[: starts[groups]], families[: starts[groups]], totals[:groups]
