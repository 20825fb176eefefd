"""Split each row's holes into groups that can be solved apart, and merge the groups that are identical."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pgmpy_ext.compiled import inner, kernel
from pgmpy_ext.inference.structure import Graph, Groups
from pgmpy_ext.tables.layout import Bools, Floats, Ints

NONE = -1


class Scratch(NamedTuple):
    """Per node, for the row at hand."""

    needed: Bools  # whether it is observed or asked about, or lies above one that is
    link: Ints  # a hole's parent in a union-find forest
    hole_of: Ints  # one of the holes in the node's family, or NONE
    size: Ints  # of a root of that forest: the families in its group
    wanted: Bools  # of a root: whether its group is to be returned
    cursor: Ints  # of a root: where its next family goes


def find_groups(graph: Graph, rows: Ints, keep: Ints, wanted: Bools) -> Groups:
    """The groups that hold the variables in `keep`, which must be holes, or the table of a `wanted` node.

    Two holes are in one group if they share a family, and all of `keep` are in one. A hole with nothing observed
    or kept below it sums to one, so its family is left out.
    """
    n_nodes = len(graph.cardinality)
    most = int(np.count_nonzero(rows < 0))
    groups = Groups(
        rows=rows,
        families=np.empty(min(rows.size, most * n_nodes), np.int32),
        row=np.empty(most, np.intp),
        start=np.empty(most, np.intp),
        end=np.empty(most, np.intp),
        has_kept=np.empty(most, bool),
        largest=np.zeros(most),
        message_cells=np.zeros(most),
    )
    scratch = Scratch(
        needed=np.empty(n_nodes, bool),
        link=np.empty(n_nodes, np.intp),
        hole_of=np.empty(n_nodes, np.intp),
        size=np.empty(n_nodes, np.intp),
        wanted=np.empty(n_nodes, bool),
        cursor=np.empty(n_nodes, np.intp),
    )
    n_groups, n_families = _find_groups(graph, keep, wanted, scratch, groups)
    return groups.select(np.arange(n_groups))._replace(families=groups.families[:n_families].copy())


@inner
def _root(link: Ints, hole: int) -> int:
    while link[hole] != hole:
        link[hole] = link[link[hole]]
        hole = link[hole]
    return hole


@inner
def _link_holes(graph: Graph, row: Ints, keep: Ints, scratch: Scratch) -> None:
    """Join the holes of each needed family, and leave the root of that set in `hole_of`."""
    for node in range(len(row)):
        scratch.needed[node] = row[node] >= 0
        scratch.link[node] = node
        scratch.hole_of[node] = NONE
        scratch.size[node] = 0
        scratch.wanted[node] = False
    for node in keep:
        scratch.needed[node] = True
        scratch.link[node] = keep[0]
    for node in graph.leaves_first:
        if not scratch.needed[node]:
            continue
        root = NONE
        for k in range(graph.family_size[node]):
            member = graph.members[node, k]
            if row[member] < 0:
                scratch.needed[member] = True
                other = _root(scratch.link, member)
                root = other if root == NONE else root
                scratch.link[other] = root
        scratch.hole_of[node] = root


@kernel
def _find_groups(graph: Graph, keep: Ints, wanted: Bools, scratch: Scratch, groups: Groups) -> tuple[int, int]:
    """Fill in `groups`. Returns how many there are, and how many families they have."""
    n_groups = 0
    n_families = 0
    for r in range(len(groups.rows)):
        row = groups.rows[r]
        _link_holes(graph, row, keep, scratch)
        for node in range(len(row)):
            if scratch.hole_of[node] != NONE:
                root = _root(scratch.link, scratch.hole_of[node])
                scratch.hole_of[node] = root
                scratch.size[root] += 1
                scratch.wanted[root] |= wanted[node]
        kept_root = _root(scratch.link, keep[0]) if len(keep) else NONE
        for root in range(len(row)):
            scratch.cursor[root] = NONE
            if scratch.wanted[root] or root == kept_root:
                scratch.cursor[root] = n_families
                groups.row[n_groups] = r
                groups.has_kept[n_groups] = root == kept_root
                groups.start[n_groups] = n_families
                n_families += scratch.size[root]
                groups.end[n_groups] = n_families
                n_groups += 1
        for node in range(len(row)):
            root = scratch.hole_of[node]
            if root != NONE and scratch.cursor[root] != NONE:
                groups.families[scratch.cursor[root]] = node
                scratch.cursor[root] += 1
    return n_groups, n_families


@kernel
def _write_patterns(graph: Graph, groups: Groups, patterns: Ints) -> None:
    """For each of `groups.families`, one number for its node and for what the row shows of its members."""
    for group in range(len(groups.row)):
        row = groups.rows[groups.row[group]]
        for place in range(groups.start[group], groups.end[group]):
            node = groups.families[place]
            pattern = 0
            for k in range(graph.family_size[node]):
                member = graph.members[node, k]
                if graph.cardinality[member] > 1:
                    pattern = pattern * (graph.cardinality[member] + 1) + row[member] + 1
            patterns[place] = pattern * len(row) + node


def merge_groups(graph: Graph, groups: Groups) -> tuple[Groups, Ints]:
    """The distinct groups, in an order that does not depend on that of the rows, and which of them each group is."""
    patterns = np.zeros(len(groups.families), np.int64)
    _write_patterns(graph, groups, patterns)
    patterns, distinct = pd.factorize(patterns, sort=True)
    sizes = groups.end - groups.start
    # Groups keep the same label while their families agree, and those that have more families get new labels.
    labels = np.zeros(len(sizes), np.int64)
    active = np.arange(len(sizes))
    n_labels = 0
    for k in range(sizes.max(initial=0)):
        active = active[sizes[active] > k]
        prefixes = labels[active] * len(distinct) + patterns[groups.start[active] + k]
        new_labels, found = pd.factorize(prefixes, sort=True)
        labels[active] = n_labels + new_labels
        n_labels += len(found)
    labels, found = pd.factorize(labels, sort=True)
    examples = np.empty(len(found), np.intp)
    examples[labels] = np.arange(len(labels))
    return groups.select(examples), labels


def total_weights(labels: Ints, weights: Floats) -> Floats:
    """The weight of each distinct group, from that of each group."""
    return np.bincount(labels, weights).astype(float)
