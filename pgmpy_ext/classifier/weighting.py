"""The first expert: the terms of a tree-augmented network, each weighted by how far it deserves belief.

Findings repeat each other, so their plain sum is overconfident. The weights come from a logistic regression of the
class on the held-out terms. Each kind of term has one weight, from which the most telling findings may depart.
"""

from collections.abc import Iterator

import numpy as np

from pgmpy_ext.classifier.findings import ALL_ROWS, N_FOLDS, WITHOUT, Cases, Findings
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.link_terms import LinkTerms
from pgmpy_ext.classifier.scores import Expert, Scores, log_softmax
from pgmpy_ext.classifier.terms import BellTerms, state_terms
from pgmpy_ext.tables.layout import Floats, Ints

N_KINDS = 2  # of term, for findings and for links alike: counted, and from a bell curve
JACKKNIFE_ROWS = 200  # on which the folds' links are compared
USUAL_WEIGHT = 0.4  # the prior mean of a kind's weight
KIND_DEVIATION = 0.25  # the prior deviation of that weight
LINK_DEVIATION = 1.0  # wider, since one true interaction must be able to count in full
TERM_DEVIATION = 0.3  # of one term's weight from its kind's
INTERCEPT_DEVIATION = 1.0
MOST_OWN_WEIGHTS = 64  # for speed; the other terms take their kind's weight
MOST_CELLS = 10_000_000  # rows times classes times own weights
CELLS_AT_A_TIME = 1 << 21
TOLERANCE = 0.3  # Newton's last step is one that promises less than half this gain in log probability
MOST_STEPS = 50


class FindingTerms:
    """Both kinds of term for every finding, and which of them get a weight of their own.

    Attributes
    ----------
    tables : (kinds, classes, subsets, states + 1). Where a finding has both kinds, each counts half.
    loadings : (kinds, findings, coefficients). The weights are this times coefficients whose prior variance is 1.
    """

    def __init__(self, findings: Findings, cases: Cases) -> None:
        self.findings = findings
        counts = cases.counts(findings.hole)
        self.bells = BellTerms(findings, counts)
        tables = np.array([state_terms(findings, counts), self.bells.tables]).transpose(0, 3, 1, 2)
        n_kinds = np.append(1 + findings.ordered[findings.owner], 1)  # for each state, and for a hole
        self.tables = np.ascontiguousarray(tables) / n_kinds
        self.tables -= self.tables.mean(1, keepdims=True)

        # A term's strength is its variance over the rows.
        squares = (self.tables[:, :, ALL_ROWS, :-1] ** 2).sum(1) * findings.share
        strength = np.add.reduceat(squares, findings.starts[:-1], 1).ravel()
        n_own = min(MOST_OWN_WEIGHTS, MOST_CELLS // (len(cases) * cases.n_classes), int(np.count_nonzero(strength)))
        kind, finding = np.divmod(np.argsort(-strength, kind="stable")[:n_own], len(findings))
        self.loadings = np.zeros((N_KINDS, len(findings), N_KINDS + n_own))
        self.loadings[np.arange(N_KINDS), :, np.arange(N_KINDS)] = KIND_DEVIATION
        self.loadings[kind, finding, N_KINDS + np.arange(n_own)] = TERM_DEVIATION

    def design(self, states: Ints, subsets: Ints) -> Floats:
        """(classes, rows, coefficients), with each row's terms as fitted on its subset."""
        flat = self.tables.reshape(*self.tables.shape[:2], -1)
        entries = subsets[:, None] * self.tables.shape[3] + states
        blocks = _blocks(len(states), len(self.findings) * flat.shape[1])
        return np.concatenate([(flat.take(entries[rows], 2) @ self.loadings[:, None]).sum(0) for rows in blocks], 1)

    def weighted(self, coefficients: Floats) -> Floats:
        """(states, classes): the weighted sum of the terms as fitted on all rows."""
        weights = (self.loadings @ coefficients)[:, self.findings.owner]
        return np.einsum("ks,kcs->sc", weights, self.tables[:, :, ALL_ROWS, :-1])


def weighted_terms(forest: Forest, cases: Cases) -> tuple[Expert, float]:
    """Fit the terms and their weights. Also returns the sampling variance of what the links add to a logit."""
    terms = FindingTerms(forest.findings, cases)
    links, link_spread = _held_out_links(forest, cases, terms.bells)
    # The coefficients are those of the findings' terms, of the links' two kinds, and of the intercepts. Each column of
    # the design is scaled by its prior deviation, so that every coefficient has a prior variance of 1.
    fixed = np.concatenate([LINK_DEVIATION * links, _intercepts(cases)], 2)
    n_singles = terms.loadings.shape[2]
    mean = np.zeros(n_singles + fixed.shape[2])
    mean[:N_KINDS] = USUAL_WEIGHT / KIND_DEVIATION
    mean[n_singles : n_singles + N_KINDS] = USUAL_WEIGHT / LINK_DEVIATION
    offset = cases.log_rates[cases.sites]

    def design(subsets: Ints) -> Floats:
        return np.concatenate([terms.design(cases.states, subsets), fixed], 2)

    without_own_fold = WITHOUT[cases.folds, cases.folds]
    coefficients = _mode(design(without_own_fold), offset, cases.classes, mean, start=np.zeros_like(mean))
    # A fold is predicted by weights that were learnt from terms that never saw it either. Leaving it out of only the
    # last step would let a column of noise that happens to fit all rows vouch for itself.
    held_out = offset.copy()
    for fold in range(N_FOLDS):
        inside = cases.folds == fold
        nested = design(WITHOUT[cases.folds, fold])
        fitted = _mode(nested[:, ~inside], offset[~inside], cases.classes[~inside], mean, coefficients)
        held_out[inside] += (nested[:, inside] @ fitted).T

    singles, link_weights, shifts = np.split(coefficients, [n_singles, n_singles + N_KINDS])
    link_weights = LINK_DEVIATION * link_weights
    scores = Scores(
        intercept=cases.log_rates[0] + INTERCEPT_DEVIATION * shifts[: cases.n_classes],
        states=terms.weighted(singles),
        cells=np.tensordot(link_weights, LinkTerms(forest, cases, terms.bells, ALL_ROWS).tables(), 1),
    )
    return Expert(scores, held_out), float(link_weights @ link_spread @ link_weights)


def _held_out_links(forest: Forest, cases: Cases, bells: BellTerms) -> tuple[Floats, Floats]:
    """The links' summed terms (classes, rows, kinds), and their jackknife covariance (kinds, kinds).

    Each fold gets a forest of its own, since links that were chosen with its help would seem to predict it.
    """
    held_out = np.empty((N_KINDS, len(cases), cases.n_classes))
    replicates = []
    for fold in range(N_FOLDS):
        others = cases.take(cases.folds != fold)
        terms = LinkTerms(Forest(forest.levels, others), others, bells, WITHOUT[fold, fold])
        inside = np.flatnonzero(cases.folds == fold)
        for rows in _blocks(len(inside), len(terms.forest) * cases.n_classes):
            held_out[:, inside[rows]] = terms.summed(cases.states[inside[rows]])
        replicates.append(terms.summed(cases.states[:JACKKNIFE_ROWS]))
    deviations = replicates - np.mean(replicates, 0)
    deviations -= deviations.mean(3, keepdims=True)
    freedom = deviations.shape[2] * (cases.n_classes - 1)
    return held_out.T, (N_FOLDS - 1) / N_FOLDS * np.einsum("farc,fbrc->ab", deviations, deviations) / freedom


def _blocks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    step = max(CELLS_AT_A_TIME // max(cells_per_row, 1), 1)
    return (slice(first, first + step) for first in range(0, n_rows, step))


def _intercepts(cases: Cases) -> Floats:
    """(classes, rows, classes × sites): a shift of each class's logit, for the target and for each source."""
    sites = np.column_stack([cases.sites == 0, cases.source_indicators])
    by_class = INTERCEPT_DEVIATION * np.eye(cases.n_classes)
    return np.einsum("rs,ck->crsk", sites, by_class).reshape(cases.n_classes, len(cases), -1)


def _mode(design: Floats, offset: Floats, classes: Ints, mean: Floats, start: Floats) -> Floats:
    """By Newton's method, the posterior mode for logits = offset + design @ coefficients, under a prior N(mean, I)."""
    flat = design.reshape(-1, len(mean))
    outcomes = np.arange(len(design))[:, None] == classes

    def log_posterior(coefficients: Floats) -> tuple[float, Floats]:
        """With the chances (classes, rows)."""
        log_chances = log_softmax(offset + (flat @ coefficients).reshape(outcomes.shape).T).T
        return float(log_chances[outcomes].sum() - np.sum((coefficients - mean) ** 2) / 2), np.exp(log_chances)

    coefficients = start
    reached, chances = log_posterior(coefficients)
    for _ in range(MOST_STEPS):
        # The Hessian is −Σ over rows of the covariance of the design under the row's chances, less I.
        spread = design - np.einsum("cr,crd->rd", chances, design)
        spread = (spread * np.sqrt(chances)[:, :, None]).reshape(flat.shape)
        gradient = (outcomes - chances).ravel() @ flat - (coefficients - mean)
        step = np.linalg.solve(spread.T @ spread + np.eye(len(mean)), gradient)
        if step @ gradient < TOLERANCE:
            return coefficients + step
        while (trial := log_posterior(coefficients + step))[0] < reached:
            step /= 2
        coefficients = coefficients + step
        reached, chances = trial
    return coefficients
