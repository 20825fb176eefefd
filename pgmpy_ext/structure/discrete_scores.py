"""Scores of families of categories, from the counts in their tables.

Below, a child has r states and its table q columns. N is a cell's count, and n a column's total. With the
pseudo-count α in a cell and a = Σ α in its column, the marginal likelihood of a Dirichlet prior is

    log D(α) = Σ_cells [ln Γ(α + N) - ln Γ(α)] - Σ_columns [ln Γ(a + n) - ln Γ(a)].
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from pgmpy_ext.compiled import inlined, kernel
from pgmpy_ext.structure import counting
from pgmpy_ext.structure.counting import MOST_BITSET_CELLS, IndexedRows, Stem, Table
from pgmpy_ext.tables.layout import MAX_ENTRIES, Bools, Floats, Ints, starts_of

MIXTURE, K2, BDEU, BDS, LIKELIHOOD = range(5)
# Pseudo-counts per column of the default score's priors.
SYMMETRIC = (0.25, 1.5)  # for columns that are nearly certain, or spread at random
CENTRED = (3.0, 16.0)  # for columns that stray more or less from the child's marginal distribution
N_PRIORS = 4  # those two pairs, in that order; `_sum_ratios` and `_mixture` write them out
PARENTLESS = (0.25, 1.5, 16.0)  # beside the uniform distribution itself
REMEMBERED = 256  # counts below this have their terms stored; larger ones seldom recur
TOO_LARGE = -1e8  # the score of a family whose table could not be fitted


class Formula(NamedTuple):
    """Which score, and its settings."""

    kind: int
    setting: float = 0.0  # the equivalent sample size of BDeu and BDs, or the likelihood's penalty per parameter
    arc_cost: float = 0.0
    weight: float = 1.0  # of each row


class Terms(NamedTuple):
    """What the formulas look up. After the states of all variables comes one more that stands for a column's total."""

    n_log_n: Floats  # by count
    pseudo_counts: Floats  # (states, 4 priors)
    log_gamma: Floats  # of the pseudo-counts
    memo: Floats  # (slots, 4 priors): ln Γ(α + N) - ln Γ(α), or zeros until it is needed
    first_slot: Ints  # of each state; its count N has the slot first_slot + N
    parentless: Floats  # by variable: its score without parents
    centring: Floats  # by variable: that score less Σ N ln m


class DiscreteScore:
    """A score of families, for codes of the shape (variables, rows) without holes. Not for two threads at once.

    `counted`, of the same shape, may pick for each variable the rows in which it is scored as a child.
    """

    def __init__(self, codes: Ints, cardinality: Ints, formula: Formula, counted: Bools | None = None) -> None:
        # As floats, since numba would compile anew for a setting that is an integer.
        self.formula = Formula(formula.kind, float(formula.setting), float(formula.arc_cost), float(formula.weight))
        self.rows = counting.index_rows(codes, cardinality, counted)
        self.terms = _mixture_terms(self.rows, formula) if formula.kind == MIXTURE else _plain_terms(self.rows, formula)
        self.stem, self.table = counting.make_room(self.rows)

    def __call__(self, children: Ints, parents: Ints) -> Floats:
        """The score of each child with its row of `parents`, in which -1 is no parent."""
        children = np.ascontiguousarray(children, np.int64)
        parents = np.ascontiguousarray(parents, np.int64) if parents.shape[1] else np.full((len(children), 1), -1)
        scores = np.empty(len(children))
        # The rows that do not count take room too, which is at most as much again.
        room = 2 * _table_sizes(self.rows.cardinality, children, parents, scores)
        if room > len(self.stem.tally):
            self.stem = self.stem._replace(tally=np.zeros(min(4 * room, 2 * MAX_ENTRIES), np.uint32))
        _score_families(self.rows, self.formula, self.terms, self.stem, self.table, children, parents, scores)
        return scores


def _plain_terms(rows: IndexedRows, formula: Formula) -> Terms:
    """For the named scores, which look up N ln N at most. The other fields are empty, but of the mixture's types."""
    counts = formula.weight * np.arange(rows.codes.shape[1] + 1)
    return Terms(
        n_log_n=xlogy(counts, counts),
        pseudo_counts=np.empty((0, N_PRIORS)),
        log_gamma=np.empty((0, N_PRIORS)),
        memo=np.empty((0, N_PRIORS)),
        first_slot=np.empty(0, np.int64),
        parentless=np.empty(0),
        centring=np.empty(0),
    )


def _mixture_terms(rows: IndexedRows, formula: Formula) -> Terms:
    """For the default score."""
    counts = formula.weight * rows.state_counts
    starts = rows.first_state[:-1]
    n_rows = np.add.reduceat(counts, starts)
    uniform = 1 / np.repeat(rows.cardinality, rows.cardinality)
    marginal = (counts + uniform) / np.repeat(n_rows + 1, rows.cardinality)

    # Without parents: the mean of D(a/r) over the strengths a, and of r^-n, its limit for large a.
    strengths = np.array(PARENTLESS)[:, None]
    cells = gammaln(strengths * uniform + counts) - gammaln(strengths * uniform)
    dirichlet = np.add.reduceat(cells, starts, axis=1) - gammaln(strengths + n_rows) + gammaln(strengths)
    flat = -n_rows * np.log(rows.cardinality)
    parentless = np.logaddexp(np.logaddexp.reduce(dirichlet), flat) - np.log(len(PARENTLESS) + 1)

    per_state = np.hstack([np.outer(uniform, SYMMETRIC), np.outer(marginal, CENTRED)])
    pseudo_counts = np.vstack([per_state, SYMMETRIC + CENTRED])
    largest_counts = np.append(rows.state_counts, rows.codes.shape[1])
    first_slot = starts_of(np.minimum(largest_counts + 1, REMEMBERED))
    return Terms(
        n_log_n=np.empty(0),
        pseudo_counts=pseudo_counts,
        log_gamma=gammaln(pseudo_counts),
        memo=np.zeros((first_slot[-1], N_PRIORS)),
        first_slot=first_slot,
        parentless=parentless,
        centring=parentless - np.add.reduceat(counts * np.log(marginal), starts),
    )


@inlined
def _log_gamma_ratio(terms: Terms, state: np.uint64, prior: int, count: float) -> float:
    return math.lgamma(terms.pseudo_counts[state, prior] + count) - float(terms.log_gamma[state, prior])


@inlined
def _sum_ratios(
    terms: Terms, counts: Ints, states: Ints, first_state: int, by_state: bool, weight: float
) -> tuple[float, float, float, float]:
    """Σ [ln Γ(α + N) - ln Γ(α)] for each of the four priors.

    α is that of the state `first_state + states[k]`, or without `by_state` that of `first_state` for all counts.
    """
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    memo = terms.memo
    for k in range(len(counts)):
        count = counts[k]
        state = np.uint64(first_state + (states[k] if by_state else 0))
        # The slot of the count 0, which no table lists, serves in turn for all that are too large to remember.
        slot = np.uint64(terms.first_slot[state] + (count if count < REMEMBERED else 0))
        if count >= REMEMBERED or memo[slot, 0] == 0:
            for prior in range(N_PRIORS):
                memo[slot, prior] = _log_gamma_ratio(terms, state, prior, weight * count)
        sum_0 += memo[slot, 0]
        sum_1 += memo[slot, 1]
        sum_2 += memo[slot, 2]
        sum_3 += memo[slot, 3]
    return sum_0, sum_1, sum_2, sum_3


@inlined
def _mixture(terms: Terms, table: Table, child: int, first_state: int, weight: float) -> float:
    """The default score of a family with parents: the mean of two symmetric and two centred likelihoods.

    A symmetric one is D(a/r). A centred one is the parentless likelihood times D(a m) / Π m^N, for the child's
    marginal distribution m. So rows that are alone in their columns are no evidence for the parents.
    """
    # These stand for True and False, for each of which, as a literal, numba would compile `_sum_ratios` anew.
    by_state = len(table.counts) > 0
    not_by_state = len(table.counts) < 0
    total_state = len(terms.log_gamma) - 1
    cells = _sum_ratios(terms, table.counts, table.states, first_state, by_state, weight)
    columns = _sum_ratios(terms, table.totals, table.states, total_state, not_by_state, weight)
    sharp = cells[0] - columns[0]
    spread = cells[1] - columns[1]
    far = cells[2] - columns[2] + terms.centring[child]
    near = cells[3] - columns[3] + terms.centring[child]
    top = max(max(sharp, spread), max(far, near))
    total = math.exp(sharp - top) + math.exp(spread - top) + math.exp(far - top) + math.exp(near - top)
    return float(top + math.log(total / N_PRIORS))


@inlined
def _dirichlet(table: Table, per_column: float, n_states: int, weight: float) -> float:
    """log D(a/r)."""
    per_cell = per_column / n_states
    score = len(table.totals) * math.lgamma(per_column) - len(table.counts) * math.lgamma(per_cell)
    for count in table.counts:
        score += math.lgamma(per_cell + weight * count)
    for total in table.totals:
        score -= math.lgamma(per_column + weight * total)
    return score


@inlined
def _log_likelihood(terms: Terms, table: Table) -> float:
    """Σ N ln N - Σ n ln n."""
    score = 0.0
    for k in range(len(table.counts)):
        score += terms.n_log_n[table.counts[k]]
    for k in range(len(table.totals)):
        score -= terms.n_log_n[table.totals[k]]
    return score


@inlined
def _score_table(rows: IndexedRows, formula: Formula, terms: Terms, table: Table, child: int, size: float) -> float:
    """The score of a counted table that has `size` cells, the empty ones included."""
    n_states = rows.cardinality[child]
    n_columns = size / n_states
    if formula.kind == MIXTURE:
        if n_columns == 1:
            return float(terms.parentless[child])
        return _mixture(terms, table, child, rows.first_state[child], formula.weight)
    if formula.kind == LIKELIHOOD:
        return float(_log_likelihood(terms, table) - formula.setting * n_columns * (n_states - 1))
    if formula.kind == K2:
        per_column = float(n_states)
    elif formula.kind == BDEU:
        per_column = formula.setting / n_columns
    else:  # BDs shares its sample among the columns that have rows
        per_column = formula.setting / len(table.totals)
    return _dirichlet(table, per_column, n_states, formula.weight)


@kernel
def _table_sizes(cardinality: Ints, children: Ints, parents: Ints, sizes: Floats) -> int:
    """Fill `sizes` with each family's number of cells. Returns the largest that is within the limit."""
    largest = 0
    for family in range(len(children)):
        size = float(cardinality[children[family]])
        for k in range(parents.shape[1]):
            if parents[family, k] >= 0:
                size *= cardinality[parents[family, k]]
        sizes[family] = size
        if largest < size <= MAX_ENTRIES:
            largest = int(size)
    return largest


@inlined
def _same_stem(children: Ints, parents: Ints, family: int) -> bool:
    """Whether a family differs from the one before it in its last parent at most."""
    same = family > 0 and children[family] == children[family - 1]
    for k in range(parents.shape[1] - 1):
        same = same and parents[family, k] == parents[family - 1, k]
    return bool(same)


@inlined
def _count_sparse(
    rows: IndexedRows, stem: Stem, table: Table, child: int, last: int, n_last: int, n_stem_columns: int
) -> tuple[int, int]:
    """Count a table that has more cells than there are rows. Its columns go first, whose states are of no use."""
    last_codes = rows.codes[last]
    child_codes = rows.codes[child]
    counting.count_by_scan(stem.column, n_stem_columns, last_codes, n_last, stem.tally)
    n_columns = counting.collect_sparse(
        stem.column, last_codes, n_last, stem.tally, child_codes, table.totals, table.states
    )
    counting.count_by_scan(stem.cell, n_stem_columns * rows.cardinality[child], last_codes, n_last, stem.tally)
    n_cells = counting.collect_sparse(
        stem.cell, last_codes, n_last, stem.tally, child_codes, table.counts, table.states
    )
    return n_cells, n_columns


@kernel
def _score_families(
    rows: IndexedRows,
    formula: Formula,
    terms: Terms,
    stem: Stem,
    table: Table,
    children: Ints,
    parents: Ints,
    scores: Floats,
) -> None:
    """Replace each family's number of cells, in `scores`, with its score."""
    n_rows = rows.codes.shape[1]
    most_bitset_cells = min(MOST_BITSET_CELLS, 24 + n_rows // 8)  # where the two ways to count take equally long
    bit_columns = scan_columns = 0  # the stem's columns, once it has been split in that way
    for family in range(len(children)):
        if not _same_stem(children, parents, family):
            bit_columns = scan_columns = 0
        size = scores[family]
        if size > MAX_ENTRIES:
            scores[family] = TOO_LARGE * math.log2(size)  # so that dropping a parent gains
            continue
        child = children[family]
        last = parents[family, -1]
        n_states = rows.cardinality[child]
        n_last = rows.cardinality[last] if last >= 0 else 1
        if size <= most_bitset_cells:
            bit_columns = bit_columns or counting.split_by_bits(rows, child, parents[family, :-1], stem)
            counting.count_by_bits(rows, bit_columns * n_states, last, n_last, stem)
            n_cells, n_columns = counting.collect_dense(stem.tally, bit_columns, n_states, n_last, table)
        else:
            scan_columns = scan_columns or counting.split_by_scan(rows, child, parents[family, :-1], stem, table)
            if scan_columns * n_states * n_last <= 2 * n_rows:
                counting.count_by_scan(stem.cell, scan_columns * n_states, rows.codes[last], n_last, stem.tally)
                n_cells, n_columns = counting.collect_dense(stem.tally, scan_columns, n_states, n_last, table)
            else:
                n_cells, n_columns = _count_sparse(rows, stem, table, child, last, n_last, scan_columns)
        counted = Table(table.counts[:n_cells], table.states[:n_cells], table.totals[:n_columns])
        scores[family] = _score_table(rows, formula, terms, counted, child, size)
        for k in range(parents.shape[1]):
            scores[family] -= formula.arc_cost * (parents[family, k] >= 0)
