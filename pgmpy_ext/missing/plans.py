"""Plan the inference for each group of holes, once, as a graph of clusters.

Holes are eliminated one by one, the cheapest first. While clusters stay within a limit the result is a junction
tree, and inference is exact. A cluster that would pass the limit is split, which gives a join graph with loops
(Mateescu, Kask, Gogate and Dechter, 2010).

A plan is a run of integers: the numbers of clusters, of tables and of edges, and whether there are loops; then per
cluster its number of cells, of axes, of tables and of incoming edges, and its cardinalities; per table its first
entry and a stride per axis; per incoming edge the sending cluster, the separator's size, a stride per axis, and a
stride per axis of the sender.
"""

from typing import Any

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.tables.layout import Ints

MOST_AXES = 64


@kernel
def _rank(scopes: Ints, lengths: Ints, n_tables: int, cardinality: Ints, rank: Ints) -> None:
    """Set each hole's place in a greedy elimination order, by the size of the cluster that it would make."""
    m = len(rank)
    near, cost, around = np.zeros((m, m), np.bool_), np.zeros(m), np.zeros(m, np.int64)
    log_size = np.zeros(m)
    for a in range(m):
        log_size[a] = cost[a] = np.log(cardinality[a])
    for step in range(-n_tables, m):
        count = 0
        if step < 0:
            count = lengths[step + n_tables]
            for k in range(count):
                around[k] = scopes[step + n_tables, k]
        else:
            cheapest = 0
            for a in range(m):
                if cost[a] < cost[cheapest] - 1e-9:
                    cheapest = a
            rank[cheapest], cost[cheapest] = step, np.inf
            for a in range(m):
                if near[cheapest, a] and cost[a] < np.inf:
                    around[count], count = a, count + 1
                    cost[a] -= log_size[cheapest]
        for i in range(count):
            for j in range(count):
                if i != j and not near[around[i], around[j]]:
                    near[around[i], around[j]] = True
                    cost[around[i]] += log_size[around[j]]


@inner
def _write_strides(plan: Ints, at: int, axes: Ints, n_axes: int, scope: Ints, steps: Ints, length: int) -> int:
    for i in range(n_axes):
        plan[at + i] = 0
        for k in range(length):
            if scope[k] == axes[i]:
                plan[at + i] = steps[k]
    return at + n_axes


@kernel
def plan_groups(
    starts: Ints, nodes: Ints, families: Ints, members: Ints, strides: Ints, cardinality: Ints, limit: int, plan: Ints
) -> tuple[Any, Any]:
    """Write plans into `plan` for as many groups as it has room for. Returns how many, and the room used."""
    n, width = members.shape
    most = n * (width + 1) + 1  # items: the tables, and two messages per cluster
    scopes, steps = np.zeros((2 * most, MOST_AXES), np.int64), np.zeros((2 * most, MOST_AXES), np.int64)
    lengths, source = np.zeros(2 * most, np.int64), np.zeros(2 * most, np.int64)
    after, taken = np.zeros(2 * most, np.int64), np.zeros(2 * most, np.int64)
    axes, n_axes = np.zeros((most, MOST_AXES), np.int64), np.zeros(most, np.int64)
    local, holes, states = np.full(n, -1, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    rank, bucket, inside = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.bool_)
    at = 0
    for group in range(len(starts) - 1):
        m, items = 0, starts[group + 1] - starts[group]
        tables, header, clusters, edges, loops = items, at, 0, 0, 0
        for item in range(tables):
            family = starts[group] + item
            lengths[item], source[item] = 0, families[family, 0]
            for k in range(width):
                v = members[nodes[family], k]
                if families[family, 1] >> k & 1:
                    if local[v] < 0:
                        local[v], holes[m], states[m], bucket[m], m = m, v, cardinality[v], -1, m + 1
                    scopes[item, lengths[item]], steps[item, lengths[item]] = local[v], strides[nodes[family], k]
                    lengths[item] += 1
        for k in range(m):
            local[holes[k]] = -1
        _rank(scopes, lengths, tables, states, rank[:m])
        at, filed, step = at + 4, 0, 0
        while step < m:
            for item in range(filed, items):  # file each new item under the first of its holes to be eliminated
                first = m
                for k in range(lengths[item]):
                    first = min(first, rank[scopes[item, k]])
                after[item], bucket[first] = bucket[first], item
            filed, item, bucket[step] = items, bucket[step], -1
            own, size, count, n_taken = axes[clusters], 1, 0, 0
            while item >= 0:
                grown, following = size, after[item]
                for k in range(lengths[item]):
                    grown *= 1 if inside[scopes[item, k]] else states[scopes[item, k]]
                if grown <= max(limit, size) or n_taken == 0 or (n_taken == 1 and count == 1):
                    for k in range(lengths[item]):
                        if not inside[scopes[item, k]]:
                            inside[scopes[item, k]], own[count], count = True, scopes[item, k], count + 1
                    size, taken[n_taken], n_taken = grown, item, n_taken + 1
                else:
                    after[item], bucket[step] = bucket[step], item
                item = following
            if at + 8 + count + n_taken * (2 + 2 * MOST_AXES) > len(plan):
                return group, header
            n_axes[clusters], record = count, at
            plan[at], plan[at + 1], plan[at + 2], plan[at + 3] = size, count, 0, 0
            for k in range(count):
                plan[at + 4 + k], inside[own[k]] = states[own[k]], False
            at += 4 + count
            for is_edge in range(2):
                for item in taken[:n_taken]:
                    if (item >= tables) == is_edge:
                        plan[record + 2 + is_edge] += 1
                        plan[at], at, length = source[item], at + 1, lengths[item]
                        if is_edge:
                            plan[at], at = steps[item, length - 1] * states[scopes[item, length - 1]], at + 1
                        at = _write_strides(plan, at, own, count, scopes[item], steps[item], length)
                        if is_edge:
                            sender, edges = source[item], edges + 1
                            at = _write_strides(
                                plan, at, axes[sender], n_axes[sender], scopes[item], steps[item], length
                            )
            # One message carries the other holes onward. If items were left over, another ties their cluster to this.
            split = bucket[step] >= 0
            for ties in range(1 + split):
                length, stride = 0, 1
                for k in range(count):
                    if (rank[own[k]] == step) == ties:
                        scopes[items, length], steps[items, length] = own[k], stride
                        length, stride = length + 1, stride * states[own[k]]
                lengths[items], source[items] = length, clusters
                items += length > 0
            clusters, step, loops = clusters + 1, step + 1 - split, loops | split
        plan[header], plan[header + 1], plan[header + 2], plan[header + 3] = clusters, tables, edges, loops
    return len(starts) - 1, at
