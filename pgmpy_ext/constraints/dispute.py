"""How far the rows dispute each statement: the log-likelihood that they lose if it alone must hold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri, xlogy

from pgmpy_ext.constraints.estimate import best_tables
from pgmpy_ext.constraints.redundancy import column_runs
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.system import Statements, System, Unsatisfiable
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout, starts_of

FALSE_ALARMS = 0.002  # the most that the chance may be that any of an expert's true statements is called contradicted
SPARSE_EXCESS = 0.2  # with a row or two, a column loses up to this much more by chance than the χ² law's 0.5
SMOOTHING = 1e-7  # pseudo-counts and barrier weights that keep a constrained maximum inside the region
LINKED_SMOOTHING = 1e-3  # the same under links, whose search is slow near the walls
BINDING = 1e-4  # a row with less slack binds, and a row or column that loses more log-likelihood has moved
LOG_PRICE_RANGE = (-10.0, 30.0)  # searched by bisection
BISECTIONS = 16  # leave the price within 0.1%, and the loss far closer, since it is at its maximum there
NEWTON_STEPS = 5  # for the levels at each price


class Disputes(NamedTuple):
    """For each constraint: the loss of log-likelihood, and whether it is beyond chance."""

    loss: Floats
    contradicted: Bools


class _Round(NamedTuple):
    """Constraints that share no column, and all their columns."""

    owners: list[int]
    columns: set[int]


class _Copies(NamedTuple):
    """Rows a·x <= b, each on its own copy of the columns that it touches."""

    row: Ints  # per copy of a column
    copy: Ints  # this and the next two are per copied entry
    counts: Floats
    factor: Floats  # a, shifted so that the least in each column is zero
    bounds: Floats  # per row: b, shifted to match


def disputes(statements: Statements, counts: Floats) -> Disputes:
    """A likelihood-ratio test of each constraint. Its degrees of freedom are the inequalities that bind."""
    system = statements.system
    extension = statements.extension
    n = len(statements.constraints)
    loss = np.zeros(n)
    freedom = np.zeros(n)
    frequencies = extension.network.normalise(counts + 1e-12)
    excess = system.matrix @ extension.extend(frequencies) - system.bounds
    broken = (np.where(system.equality, np.abs(excess), excess) > 1e-12) & (np.diff(system.matrix.indptr) > 0)
    tangled = _tangled(statements)

    plain = np.flatnonzero(broken & ~tangled[system.owner])
    if len(plain):
        rows = system[plain].on(np.arange(len(counts)))
        sign = np.sign(excess[plain])  # an equality counts as the side of it that is broken
        matrix = (sparse.diags(sign) @ rows.matrix).tocsr().sorted_indices()
        losses = _losses_by_row(extension.network, matrix, sign * rows.bounds, counts)
        loss += np.bincount(rows.owner, losses, n)
        freedom += np.bincount(rows.owner, losses > BINDING, n)
    for owners in _rounds(statements, np.unique(system.owner[broken & tangled[system.owner]])):
        loss[owners], freedom[owners] = _solved_losses(statements, owners, counts, frequencies)

    freedom = np.maximum(freedom, 1)
    # Twice the loss is χ² under a true statement, and the n statements share the false alarms.
    limit = chdtri(freedom, FALSE_ALARMS / max(n, 1)) / 2 + SPARSE_EXCESS * (freedom - 1)
    return Disputes(np.maximum(loss, 0).round(4), loss > limit)


def _tangled(statements: Statements) -> Bools:
    """Which constraints cannot be tested row by row: those that take inference, or whose rows share columns.

    The two sides of a range share theirs, but only one of them can bind.
    """
    system = statements.system
    layout = statements.extension.layout
    runs = column_runs(layout, system.matrix)
    ranges = np.array([constraint.is_range for constraint in statements.constraints], int)
    cells, uses = np.unique(system.owner[runs.row] * len(layout.column_node) + runs.column, return_counts=True)
    owners = cells // len(layout.column_node)
    tangled = np.zeros(len(ranges), bool)
    tangled[owners[uses > 1 + ranges[owners]]] = True
    tangled[statements.inferring()] = True
    return tangled


def _rounds(statements: Statements, owners: Ints) -> Iterator[Ints]:
    """The constraints in sets that share no column, and so can be solved at once. One that infers goes alone."""
    inferring = np.isin(owners, statements.inferring())
    yield from owners[inferring, None]
    rounds: list[_Round] = []
    for owner in owners[~inferring]:
        columns = set(_columns(statements, statements.system[statements.system.owner == owner]))
        chosen = next((one for one in rounds if one.columns.isdisjoint(columns)), None)
        if chosen is None:
            rounds.append(_Round([owner], columns))
        else:
            chosen.owners.append(owner)
            chosen.columns.update(columns)
    yield from (np.array(one.owners) for one in rounds)


def _columns(statements: Statements, rows: System) -> Ints:
    return np.unique(statements.extension.layout.entry_column[rows.matrix.indices])


def _solved_losses(statements: Statements, owners: Ints, counts: Floats, frequencies: Floats) -> tuple[Floats, Floats]:
    """The losses and degrees of freedom of a round of constraints, from the most likely tables that meet them."""
    network = statements.extension.network
    system = statements.system[np.isin(statements.system.owner, owners)]
    region = Region(replace(statements, system=system))
    smoothing = LINKED_SMOOTHING if region.links else SMOOTHING
    weights = np.append(counts, np.ones(region.layout.size - network.size))[region.entries] + smoothing
    try:
        tables = best_tables(region, frequencies, weights, smoothing, tolerance=1e-3)
    except Unsatisfiable:
        return np.full(1, np.nan), np.ones(1)
    by_column = network.totals(xlogy(counts, frequencies / np.maximum(tables, 1e-300)))
    if region.links:
        return by_column.sum(keepdims=True), np.full(1, float(len(region.links)))
    moved = (network.column_width - 1) * (by_column > BINDING)
    losses = np.zeros(len(owners))
    freedom = np.zeros(len(owners))
    for k, owner in enumerate(owners):
        rows = system[system.owner == owner]
        columns = _columns(statements, rows)
        binding = rows.on(np.arange(network.size)).slack(tables) < BINDING
        losses[k] = by_column[columns].sum()
        freedom[k] = min(binding.sum(), moved[columns].sum())
    return losses, freedom


def _losses_by_row(layout: Layout, matrix: sparse.csr_matrix, bounds: Floats, counts: Floats) -> Floats:
    """For each row a·x <= b alone, the best log-likelihood of the counts less the best that satisfies the row.

    By duality the latter has x = N / (λa + ν), with a price λ per row and a level ν per column. λ is found by
    bisection, and for each λ the ν that makes a column sum to one by Newton's method. All rows are solved at once,
    each on its own copy of the columns that it touches.
    """
    row, copy, seen, factor, bounds = _copies(layout, matrix, bounds, counts)
    # With each column's least factor at zero, ν is positive, and no less than the counts on such entries.
    lowest_level = np.bincount(copy, seen * (factor == 0))
    low, high = LOG_PRICE_RANGE
    log_price = np.full(len(bounds), (low + high) / 2)
    for step in (high - low) / 4 / 2 ** np.arange(BISECTIONS):
        price = np.exp(log_price)
        cost = price[row][copy] * factor
        level = lowest_level
        for _ in range(NEWTON_STEPS):  # on 1 / Σx = 1, which is nearly linear in ν
            denominator = cost + level[copy]
            x = seen / denominator
            total = np.bincount(copy, x)
            level = level + total * (total - 1) / np.bincount(copy, x / denominator)
        is_broken = np.bincount(row[copy], factor * x / total[copy]) > bounds
        log_price += np.where(is_broken, step, -step)
    # loss = Σ over columns of (Σ N·log((λa + ν) / n) + n − ν), less λb, where n is the column's count.
    n_rows = np.bincount(copy, seen)
    dual = np.bincount(copy, seen * np.log((cost + level[copy]) / n_rows[copy])) + n_rows - level
    return np.maximum(np.bincount(row, dual) - price * bounds, 0)


def _copies(layout: Layout, matrix: sparse.csr_matrix, bounds: Floats, counts: Floats) -> _Copies:
    runs = column_runs(layout, matrix)
    width = layout.column_width[runs.column]
    copy = np.repeat(np.arange(len(width)), width)
    copy_starts = starts_of(width)[:-1]
    shift = copy_starts - layout.column_starts[runs.column]  # per copy: from the flat vector to the copied entries
    factor = np.zeros(len(copy))
    factor[matrix.indices + np.repeat(shift, np.diff(runs.starts, append=matrix.nnz))] = matrix.data
    least = np.minimum.reduceat(factor, copy_starts)
    return _Copies(
        row=runs.row,
        copy=copy,
        counts=counts[np.arange(len(copy)) - shift[copy]] + 1e-9,
        factor=factor - least[copy],
        bounds=bounds - np.bincount(runs.row, least),
    )
