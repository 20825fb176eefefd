"""Intervals for the default model's probabilities: normal ones on the log odds of each class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, ndtri

from pgmpy_ext.classifier.findings import indicators
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.scores import Scores
from pgmpy_ext.data.dataset import HOLE
from pgmpy_ext.tables.layout import Floats, Ints

N_DRAWS = 100  # gives a standard error to within 7%
CELLS_AT_A_TIME = 1 << 21
LINK_BIAS = 0.4  # a link has few shapes to choose from, so this share of what it adds is taken to be in doubt
# The variance of the log odds allowed for curves and interactions too faint for the fit to have found, times the
# root of the number of rows. More covers such truths better, and widens the intervals for plain ones.
UNSEEN_SHAPES = 4.0
LEAST = 1e-300


@dataclass
class Doubt:
    """The log odds' variance sums the ridge regression's, the links', that between experts, and `UNSEEN_SHAPES`."""

    forest: Forest
    experts: list[Scores]
    weights: Floats
    basis: sparse.csr_array
    errors: Floats  # (predictors + 1, classes, draws), the intercept last
    link_variance: float
    n_rows: int

    def bounds(self, codes: Ints, estimate: Floats, level: float) -> Floats:
        """(rows, 2, classes): the lower and upper end about the `estimate` for codes (findings, rows)."""
        states = self.forest.findings.states_of(codes)
        step = max(CELLS_AT_A_TIME // self.errors[0].size, 1)
        result = np.empty((len(states), 2, estimate.shape[1]))
        identity = np.eye(estimate.shape[1])
        for first in range(0, len(states), step):
            rows = slice(first, first + step)
            chances = np.maximum(estimate[rows], LEAST)
            rest = chances[:, None] * (1 - identity)  # (rows, classes, classes): the chances of each class's rivals
            log_odds = np.log(chances) - np.log(rest.sum(2))
            # A class's log odds moves as its logit does, less the others' in proportion to their probabilities.
            gradient = identity - rest / rest.sum(2, keepdims=True)
            variance = np.square(gradient @ self._deviations(states[rows])).sum(2)
            known_share = (codes[:, rows] != HOLE).mean(0)[:, None]
            variance += known_share * UNSEEN_SHAPES / np.sqrt(self.n_rows)
            margin = ndtri((1 + level) / 2) * np.sqrt(variance)
            result[rows, 0] = np.minimum(expit(log_odds - margin), estimate[rows])
            result[rows, 1] = np.maximum(expit(log_odds + margin), estimate[rows])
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
