"""Removes equalities: one point that meets them, and the moves that keep them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pgmpy_ext.tables.layout import Floats, Ints, starts_of

MAX_TIED = 4000  # entries that equalities link to one another; their null space is found densely


class TooManyTied(ValueError):
    """More than `MAX_TIED` entries are tied together. The only argument is their positions."""


def components(sums: sparse.csr_matrix, rows: sparse.csr_matrix) -> tuple[Ints, Ints]:
    """Labels for entries and for rows, equal where rows link their columns. `sums` has a row for each column."""
    incidence = (abs(rows) @ sums.T).tocoo()
    n_columns = sums.shape[0]
    size = n_columns + rows.shape[0]
    graph = sparse.csr_matrix((incidence.data, (incidence.col, n_columns + incidence.row)), (size, size))
    labels = connected_components(graph, directed=False)[1]
    return labels[:n_columns].repeat(np.diff(sums.indptr)), labels[n_columns:]


def null_space(
    sums: sparse.csr_matrix, equalities: sparse.csr_matrix, values: Floats, start: Floats
) -> tuple[Floats, sparse.csc_matrix]:
    """The point nearest `start` that meets the equalities and column sums, and a basis of moves that keep them."""
    group, row_group = components(sums, equalities)
    last = (sums.indptr[1:] - 1).repeat(np.diff(sums.indptr))
    untied = np.flatnonzero(~np.isin(group, row_group) & (np.arange(len(start)) != last))
    # A move is a row of entries and a row of amounts. In an untied column, it takes from the last entry for another.
    entries = [np.column_stack([untied, last[untied]])]
    amounts = [np.tile([1.0, -1.0], (len(untied), 1))]
    rows = sparse.vstack([equalities, sums], "csr")
    targets = np.append(values, np.ones(sums.shape[0]))
    labels = np.append(row_group, group[sums.indptr[:-1]])
    origin = start.copy()
    for label in np.unique(row_group[np.diff(equalities.indptr) > 0]):
        members = np.flatnonzero(group == label)
        if len(members) > MAX_TIED:
            raise TooManyTied(members)
        own = np.flatnonzero(labels == label)
        origin[members], moves = _dense_null_space(rows[own][:, members].toarray(), targets[own], start[members])
        entries.append(np.tile(members, (len(moves), 1)))
        amounts.append(moves)
    lengths = np.concatenate([np.full(*moves.shape) for moves in entries])
    data = np.concatenate([moves.ravel() for moves in amounts])
    indices = np.concatenate([moves.ravel() for moves in entries])
    origin[np.abs(origin) < 1e-14] = 0
    return origin, sparse.csc_matrix((data, indices, starts_of(lengths)), (len(start), len(lengths)))


def _dense_null_space(matrix: Floats, targets: Floats, start: Floats) -> tuple[Floats, Floats]:
    left, singular, right = np.linalg.svd(matrix, full_matrices=matrix.shape[0] < matrix.shape[1])
    rank = int((singular > 1e-10 * singular[0]).sum())
    miss = targets - matrix @ start
    return start + right[:rank].T @ (left[:, :rank].T @ miss / singular[:rank]), right[rank:]
