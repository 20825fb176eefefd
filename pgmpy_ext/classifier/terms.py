"""What each finding says about the class by itself: log-likelihood ratios, fitted on each subset of the folds.

They start from the counts (subsets, states, classes), and end in tables (subsets, states + 1, classes), 0 for a hole.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from pgmpy_ext.classifier.findings import PSEUDO_COUNT, Findings, with_hole
from pgmpy_ext.tables.layout import Floats

WIDTHS = (0.1, 0.3, 0.8)  # of the kernel across an ordered finding's states, in standard deviations
STRENGTHS = (1.0, 4.0, 20.0)  # of the pull towards the base rates, in rows
FREEDOM = 6.0  # of Student's t: tails heavy enough that one odd value does not decide a case
MEAN_STRENGTH = 1.0  # of the pull of a class's mean towards that of all classes, in rows
SPREAD_STRENGTH = 4.0  # likewise for its variance
LEAST_VARIANCE = 0.03  # a class that sits in one bin still has that bin's width


def state_terms(findings: Findings, counts: Floats) -> Floats:
    """log P(class | state) / P(class), where an ordered finding's neighbouring states share their rows.

    P(class | state) = (Σ kernel · counts + a · P(class)) / (Σ kernel · rows + a). For each finding it is averaged over
    the kernel's width and the strength a, by how well each predicts the rows when they are left out one at a time.
    """
    counts = np.ascontiguousarray(counts.transpose(2, 0, 1))  # arrays are (classes, subsets, states)
    class_rows = findings.totals(counts, 2) + PSEUDO_COUNT
    rates = class_rows / class_rows.sum(0)
    rates_without_row = np.maximum(class_rows - 1, PSEUDO_COUNT) / (class_rows.sum(0) - 1).clip(1)
    estimates = []
    evidence = []
    for kernel in _kernels(findings):
        near = np.ascontiguousarray(counts.reshape(-1, findings.hole) @ kernel).reshape(counts.shape)
        rows = near.sum(0)
        others = (near - 1).clip(0)  # a row counts 1 at its own state
        for strength in STRENGTHS:
            estimates.append((near + strength * rates) / (rows + strength))
            left_out = (others + strength * rates_without_row) / ((rows - 1).clip(0) + strength)
            evidence.append(np.add.reduceat((counts * np.log(left_out)).sum(0), findings.starts[:-1], 1))
    weights = softmax(evidence, 0)[:, :, findings.owner]  # (widths × strengths, subsets, states)
    average = sum(weight * estimate for weight, estimate in zip(weights, estimates))
    log_ratios = findings.centred(np.log(average / rates).T)  # (states, subsets, classes)
    return with_hole(log_ratios.transpose(1, 0, 2), 1)


def _kernels(findings: Findings) -> list[sparse.csr_array]:
    """(states, states) for each width. A state without an order counts only for itself."""
    ordered = np.flatnonzero(findings.ordered)
    _, one, other = findings.pairs(ordered, ordered)
    alone = np.flatnonzero(~findings.ordered[findings.owner])
    one = np.append(one, alone)
    other = np.append(other, alone)
    distance = findings.score[one] - findings.score[other]
    widths = WIDTHS if len(ordered) else WIDTHS[:1]  # with no order, all widths give the same kernel
    shape = (findings.hole, findings.hole)
    return [sparse.csr_array((np.exp(-((distance / width) ** 2) / 2), (one, other)), shape) for width in widths]


class BellTerms:
    """The log density of each ordered finding's score, given the class.

    A bell curve needs far fewer rows than a count per state. Each class's mean and variance are pulled to those of all.

    Attributes
    ----------
    mean, deviation : (subsets, findings, classes).
    standardised, tables : (subsets, states + 1, classes).
    """

    def __init__(self, findings: Findings, counts: Floats) -> None:
        score = findings.score[:, None]
        rows, total, squares = (np.add.reduceat(counts * score**k, findings.starts[:-1], 1) for k in range(3))
        self.mean = total / (rows + MEAN_STRENGTH)
        scatter = squares - 2 * self.mean * total + rows * self.mean**2
        pooled = (scatter.sum(2, keepdims=True) + 1) / (rows.sum(2, keepdims=True) + 1)
        self.deviation = np.sqrt((scatter + SPREAD_STRENGTH * pooled) / (rows + SPREAD_STRENGTH) + LEAST_VARIANCE)

        deviation = self.deviation[:, findings.owner]
        standardised = (score - self.mean[:, findings.owner]) / deviation
        log_density = (log_bell(standardised**2, 1) - np.log(deviation)) * findings.ordered[findings.owner, None]
        self.standardised = with_hole(standardised, 1)
        self.tables = with_hole(findings.centred(log_density.transpose(1, 0, 2)).transpose(1, 0, 2), 1)


def log_bell(squared_distance: Floats, dimensions: int) -> Floats:
    """The log density of Student's t, up to a constant."""
    return -(FREEDOM + dimensions) / 2 * np.log(1 + squared_distance / FREEDOM)
