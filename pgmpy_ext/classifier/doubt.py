"""Intervals for the default model's probabilities: normal ones on the log odds of each class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, ndtri

from pgmpy_ext.classifier.findings import indicators
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.scores import Scores
from pgmpy_ext.tables.layout import Floats, Ints

N_DRAWS = 100  # gives a standard error to within 7%
CELLS_AT_A_TIME = 1 << 21
LINK_BIAS = 0.4  # a link has few shapes to choose from, so this share of what it adds is taken to be in doubt
LEAST = 1e-300


@dataclass
class Doubt:
    """The log odds' variance is that of the ridge regression, plus that of the links and that between the experts."""

    forest: Forest
    experts: list[Scores]
    weights: Floats
    basis: sparse.csr_array
    errors: Floats  # (predictors + 1, classes, draws), the intercept last
    link_variance: float

    def bounds(self, codes: Ints, estimate: Floats, level: float) -> Floats:
        """(rows, 2, classes): the lower and upper end about the `estimate` for codes (findings, rows)."""
        states = self.forest.findings.states_of(codes)
        step = max(CELLS_AT_A_TIME // self.errors[0].size, 1)
        result = np.empty((len(states), 2, estimate.shape[1]))
        for first in range(0, len(states), step):
            rows = slice(first, first + step)
            rest = np.maximum(estimate[rows, None], LEAST) * (1 - np.eye(estimate.shape[1]))
            log_odds = np.log(np.maximum(estimate[rows], LEAST)) - np.log(rest.sum(2))
            # A class's log odds moves as its logit does, less the others' in proportion to their probabilities.
            gradient = np.eye(estimate.shape[1]) - rest / rest.sum(2, keepdims=True)
            error = np.linalg.norm(gradient @ self._deviations(states[rows]), axis=2)
            result[rows, 0] = np.minimum(expit(log_odds - ndtri((1 + level) / 2) * error), estimate[rows])
            result[rows, 1] = np.maximum(expit(log_odds + ndtri((1 + level) / 2) * error), estimate[rows])
        return result

    def _deviations(self, states: Ints) -> Floats:
        """(rows, classes, any): D, such that D D′ is the covariance of a row's logits."""
        slopes = self.errors[:-1].reshape(len(self.errors) - 1, self.errors[0].size)
        drawn = (indicators(states, self.basis.shape[0]) @ self.basis) @ slopes
        drawn = drawn.reshape(len(states), *self.errors.shape[1:]) + self.errors[-1]
        logits = np.stack([scores.logits(self.forest, states) for scores in self.experts], 2)
        between = (logits - (logits @ self.weights)[:, :, None]) * np.sqrt(self.weights.clip(0))
        linked = np.stack([scores.link_logits(self.forest, states) for scores in self.experts], 2) @ self.weights
        linked -= linked.mean(1, keepdims=True)
        links = np.sqrt(self.link_variance + (LINK_BIAS * linked) ** 2)[:, :, None] * np.eye(linked.shape[1])
        return np.concatenate([drawn / np.sqrt(drawn.shape[2]), between, links], 2)
