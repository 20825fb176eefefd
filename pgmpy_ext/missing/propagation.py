"""Run the plans: belief updates between clusters, then each family's share of the counts."""

import numpy as np

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.tables.layout import Floats, Ints

LOOPY_SWEEPS = 3  # forward and back; more changed the counts by less than the approximation does


@inner
def _expand(plan: Ints, cluster: int, strides: int, index: Ints) -> None:
    """For each cell of a cluster, its position in a table that has these strides."""
    index[0], done = 0, 1
    for axis in range(plan[cluster + 1]):
        states, stride = plan[cluster + 4 + axis], plan[strides + axis]
        for state in range(1, states):
            copy = index[state * done :]
            for cell in range(done):
                copy[cell] = index[cell] + state * stride
        done *= states


@inner
def _send(sender: Floats, out: Ints, receiver: Floats, into: Ints, separator: Floats, ratio: Floats) -> float:
    """Bring the receiver's belief about the separator in line with the sender's. Returns the log of a scale factor.

    The product of the beliefs over that of the separators stays the joint distribution, up to these factors.
    """
    total = 0.0
    for cell in range(len(separator)):
        ratio[cell] = 0.0
    for cell in range(len(sender)):
        ratio[out[cell]] += sender[cell]
    for cell in range(len(separator)):
        separator[cell], ratio[cell] = ratio[cell], ratio[cell] / max(separator[cell], 1e-300)
    for cell in range(len(receiver)):
        receiver[cell] *= ratio[into[cell]]
        total += receiver[cell]
    return _rescale(receiver, total)


@inner
def _rescale(belief: Floats, total: float) -> float:
    scale = 1 / max(total, 1e-300)
    for cell in range(len(belief)):
        belief[cell] *= scale
    return -np.log(scale)


@kernel
def propagate(plan: Ints, weights: Floats, tables: Floats, column: Ints, counts: Floats, observed: Floats) -> float:
    """Add the groups' expected counts to `counts`, and return their log-likelihood.

    Unless `observed` is empty, add to its two rows the sums of w·(w − 2θW) and of W² over families, where w is an
    entry's probability in the group and W its column's. From these comes the information that the rows carry.
    """
    beliefs, index = np.zeros(1), np.zeros((2, 1), np.uint32)
    clusters, edges = np.zeros((1, 2), np.int64), np.zeros((1, 6), np.int64)
    ratio, share, column_share = np.zeros(1), np.zeros(observed.shape[1]), np.zeros(observed.shape[1])
    at, log_likelihood = 0, 0.0
    for weight in weights:
        n_clusters, n_edges, sweeps = plan[at], plan[at + 2], LOOPY_SWEEPS if plan[at + 3] else 1
        if n_clusters + n_edges > len(clusters):
            clusters = np.zeros((2 * (n_clusters + n_edges), 2), np.int64)  # record in the plan, first cell
            edges = np.zeros((len(clusters), 6), np.int64)  # two clusters, their strides, first cell, size
        at, used, edge, largest, log_scale = at + 4, 0, 0, 0, 0.0
        for c in range(n_clusters):
            record, axes = at, plan[at + 1]
            clusters[c, 0], clusters[c, 1], largest = at, used, max(largest, plan[at])
            used, at = used + plan[at], at + 4 + axes + plan[at + 2] * (1 + axes)
            for _ in range(plan[record + 3]):
                edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3] = plan[at], c, at + 2 + axes, at + 2
                edges[edge, 4], edges[edge, 5] = used, plan[at + 1]
                used, at, edge = used + plan[at + 1], at + 2 + axes + plan[clusters[plan[at], 0] + 1], edge + 1
        if used > len(beliefs) or largest > len(ratio):
            beliefs, ratio = np.zeros(max(2 * used, len(beliefs))), np.zeros(max(2 * largest, len(ratio)))
            index = np.zeros((2, len(ratio)), np.uint32)
        out, into = index[0], index[1]
        for cell in range(used):
            beliefs[cell] = 1.0
        for collecting in range(2):
            for c in range(n_clusters):
                record, axes = clusters[c, 0], plan[clusters[c, 0] + 1]
                belief = beliefs[clusters[c, 1] : clusters[c, 1] + plan[record]]
                for t in range(plan[record + 2]):
                    item = record + 4 + axes + t * (1 + axes)
                    first = plan[item]
                    _expand(plan, record, item + 1, out)
                    if not collecting:
                        table, total = tables[first:], 0.0
                        for cell in range(len(belief)):
                            belief[cell] *= table[out[cell]]
                            total += belief[cell]
                        log_scale += _rescale(belief, total)
                        continue
                    table = counts[first:]
                    for cell in range(len(belief)):
                        table[out[cell]] += weight * belief[cell]
                    for stage in range(3 if len(share) else 0):
                        for cell in range(len(belief)):
                            e = first + out[cell]
                            if stage == 0:
                                share[e] += belief[cell]
                                column_share[column[e]] += belief[cell]
                            elif stage == 1:
                                whole = column_share[column[e]]
                                observed[0, e] += weight * belief[cell] * (share[e] - 2 * tables[e] * whole)
                                observed[1, column[e]] += weight * belief[cell] * whole
                            else:
                                share[e] = column_share[column[e]] = 0.0
            for step in range(0 if collecting else 2 * sweeps * n_edges):
                back = step // n_edges % 2
                edge = n_edges - 1 - step % n_edges if back else step % n_edges
                a, b = edges[edge, back], edges[edge, 1 - back]
                _expand(plan, clusters[a, 0], edges[edge, 2 + back], out)
                _expand(plan, clusters[b, 0], edges[edge, 3 - back], into)
                sender = beliefs[clusters[a, 1] : clusters[a, 1] + plan[clusters[a, 0]]]
                receiver = beliefs[clusters[b, 1] : clusters[b, 1] + plan[clusters[b, 0]]]
                separator = beliefs[edges[edge, 4] : edges[edge, 4] + edges[edge, 5]]
                log_scale += _send(sender, out, receiver, into, separator, ratio)
        log_likelihood += weight * log_scale
    return log_likelihood
