"""The predictors of the ridge regression: for each finding, a few functions of its state that average zero."""

import math

import numpy as np
from scipy import sparse

from pgmpy_ext.classifier.findings import Findings

# The expected sizes of effects, beside 1 for the slope of an ordered finding or for one unordered state.
SQUARE = 0.3
WAVES = 0.45 / np.arange(1, 5)  # cosines of the rank, as in a random walk from state to state
MOST_CELLS = 20_000_000  # rows times predictors
MOST_WORK = 1e10  # multiplications for the Hessians at one penalty


def basis_of(findings: Findings, n_rows: int, n_hessians: int) -> sparse.csr_array:
    """(states + 1, predictors), where a hole has zeros. If there are too many, those that vary least are left out."""
    basis = sparse.hstack([_smooth(findings), _by_state(findings)], format="csc")
    most = MOST_CELLS // n_rows
    if n_hessians * n_rows**3 > MOST_WORK:
        most = min(most, math.isqrt(int(MOST_WORK / (n_hessians * n_rows))))
    if basis.shape[1] > most:
        variance = np.append(findings.share, 0) @ basis.power(2)
        basis = basis[:, np.sort(np.argsort(-variance.round(9), kind="stable")[:most])]
    return sparse.csr_array(basis)


def _smooth(findings: Findings) -> sparse.csc_array:
    """For each ordered finding, its score, the square of that and the waves, as far as it has states for them."""
    waves = WAVES * np.cos(np.pi * findings.rank[:, None] * np.arange(1, len(WAVES) + 1))
    functions = findings.centred(np.column_stack([findings.score, SQUARE * findings.score**2, waves]))
    n_functions = np.minimum(findings.cardinality, functions.shape[1]) * findings.ordered
    state, function = np.nonzero(np.arange(functions.shape[1]) < n_functions[findings.owner, None])
    predictor = (n_functions.cumsum() - n_functions)[findings.owner[state]] + function
    return sparse.csc_array((functions[state, function], (state, predictor)), (findings.hole + 1, n_functions.sum()))


def _by_state(findings: Findings) -> sparse.csc_array:
    """For each nominal finding, an indicator per state. Those of two states mirror each other, so one does for both."""
    nominal = np.flatnonzero(findings.nominal)
    _, state, indicated = findings.pairs(nominal, nominal)
    binary = findings.cardinality[findings.owner[state]] == 2
    values = ((state == indicated) - findings.share[indicated]) * np.where(binary, np.sqrt(2), 1)
    kept = ~binary | (indicated == findings.starts[findings.owner[state]])
    predictors, predictor = np.unique(indicated[kept], return_inverse=True)
    return sparse.csc_array((values[kept], (state[kept], predictor)), (findings.hole + 1, len(predictors)))
