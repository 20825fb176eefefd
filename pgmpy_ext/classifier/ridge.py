"""The second expert: a softmax regression on all findings at once, at a series of ridge penalties.

scikit-learn's would need a fit per fold and penalty. Here each fit's Hessian gives the rows' leave-one-out logits,
speeds up the next fit, and gives the draws behind the intervals.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize

from pgmpy_ext.classifier.design import basis_of
from pgmpy_ext.classifier.findings import Cases, indicators
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.scores import Expert, Scores, log_likelihood, log_softmax
from pgmpy_ext.tables.layout import Floats

LEAST_LOGIT_VARIANCE = 0.2  # of all findings' effects together, at the strongest penalty
MOST_VARIANCE = 400.0  # of one coefficient, at the weakest
VARIANCE_STEP = 6.0  # from one penalty to the next; a smaller one costs more fits
HOPELESS = 4.0  # the series ends when the held-out log-likelihood has fallen this far below its best
INTERCEPT_VARIANCE = 10.0
GRADIENT_TOLERANCE = 0.03  # in standard errors
ROWS_AT_A_TIME = 4096


@dataclass
class RidgeFit:
    """The fit at one prior variance of the coefficients."""

    expert: Expert
    variance: float
    log_evidence: float
    roots: Floats  # (Hessians, coefficients, coefficients): R with R′R the covariance of a class's coefficients


class Ridge:
    """Each class's coefficients are taken to have a Hessian of their own, which for two classes is exact and shared.

    logits = offset + design @ coefficients, with coefficients (slopes and then an intercept per site, classes).
    """

    def __init__(self, forest: Forest, cases: Cases) -> None:
        self.forest = forest
        self.cases = cases
        self.n_hessians = 1 if cases.n_classes == 2 else cases.n_classes
        self.basis = basis_of(forest.findings, len(cases), self.n_hessians)
        blocks = np.array_split(cases.states, math.ceil(len(cases) / ROWS_AT_A_TIME))
        predictors = np.vstack([(indicators(block, self.basis.shape[0]) @ self.basis).toarray() for block in blocks])
        self.total_variance = float(np.einsum("rd,rd->", predictors, predictors)) / len(cases)
        self.directions = None  # with more predictors than rows, orthonormal directions that span the rows
        if predictors.shape[1] > len(cases):
            gram = predictors @ predictors.T + 1e-8 * self.total_variance * np.eye(len(cases))
            lower = cholesky(gram, lower=True, check_finite=False)
            self.directions = solve_triangular(lower, predictors, lower=True, check_finite=False).T
            predictors = lower
        self.n_slopes = predictors.shape[1]
        self.design = np.column_stack([predictors, cases.sites == 0, cases.source_indicators])
        self.offset = cases.log_rates[cases.sites]

    def path(self) -> list[RidgeFit]:
        """Fits from a strong penalty to a weak one, until they get clearly worse."""
        variance = min(LEAST_LOGIT_VARIANCE / max(self.total_variance, 1e-9), 1)
        coefficients = np.zeros((self.design.shape[1], self.cases.n_classes))
        roots = self._roots(self._curvature(self.offset), variance)
        fits = []
        best = -np.inf
        while variance <= MOST_VARIANCE:
            coefficients = self._mode(coefficients, roots, variance)
            logits = self.offset + self.design @ coefficients
            curvature = self._curvature(logits)
            roots = self._roots(curvature, variance)
            held_out = self._left_out(logits, curvature, roots)
            evidence = self._log_evidence(coefficients, logits, roots, variance)
            fits.append(RidgeFit(Expert(self._scores(coefficients), held_out), variance, evidence, roots))
            held_out_fit = log_likelihood(held_out, self.cases.classes)
            best = max(best, held_out_fit)
            if held_out_fit < best - HOPELESS:
                break
            variance *= VARIANCE_STEP
        return fits

    def draws(self, fit: RidgeFit, n_draws: int, rng: np.random.Generator) -> Floats:
        """(predictors + 1, classes, draws): errors under Laplace's approximation, with the intercept's last."""
        n_classes = self.cases.n_classes
        noise = rng.standard_normal((self.n_hessians, len(self.design.T), n_draws))
        errors = fit.roots.transpose(0, 2, 1) @ noise
        slopes = errors[:, : self.n_slopes]
        if self.directions is not None:  # in the directions that no row spans, the prior stands
            prior = np.sqrt(fit.variance) * rng.standard_normal((self.n_hessians, len(self.directions), n_draws))
            slopes = prior + self.directions @ (slopes - self.directions.T @ prior)
        errors = np.concatenate([slopes, errors[:, self.n_slopes, None]], 1)
        if n_classes == 2:  # the difference of two independent errors has twice the variance of one
            errors = np.concatenate([-errors, errors]) / np.sqrt(2)
        return errors.transpose(1, 0, 2)

    def _precisions(self, variance: float) -> Floats:
        return np.where(np.arange(self.design.shape[1]) < self.n_slopes, 1 / variance, 1 / INTERCEPT_VARIANCE)

    def _curvature(self, logits: Floats) -> Floats:
        """(Hessians, rows): p(1 − p), scaled up because a move of one logit against the rest moves those too."""
        chances = np.exp(log_softmax(logits)).T[: self.n_hessians]
        return chances * (1 - chances) * self.cases.n_classes / (self.cases.n_classes - 1)

    def _roots(self, curvature: Floats, variance: float) -> Floats:
        """The inverse Cholesky factor of each Hessian, design′ · diag(curvature) · design + the prior's precision."""
        precisions = np.diag(self._precisions(variance))
        roots = np.empty((self.n_hessians, *precisions.shape))
        for root, weights in zip(roots, np.sqrt(curvature)):
            weighted = self.design * weights[:, None]
            lower = cholesky(weighted.T @ weighted + precisions, lower=True, check_finite=False)
            root[:] = lapack.dtrtri(lower, lower=True)[0]
        return roots

    def _mode(self, start: Floats, roots: Floats, variance: float) -> Floats:
        """The posterior mode, by L-BFGS in coordinates in which the last Hessians are the identity."""
        precisions = self._precisions(variance)[:, None]
        outcomes = self.cases.outcomes

        def coefficients_at(position: Floats) -> Floats:
            move = (position.reshape(len(start.T), 1, -1) @ roots)[:, 0]
            return start + (move - move.mean(0)).T  # a shift of all classes alike would only add to the penalty

        def objective(position: Floats) -> tuple[float, Floats]:
            coefficients = coefficients_at(position)
            log_chances = log_softmax(self.offset + self.design @ coefficients)
            penalty = precisions * coefficients
            gradient = self.design.T @ (np.exp(log_chances) - outcomes) + penalty
            value = np.vdot(penalty, coefficients) / 2 - np.vdot(log_chances, outcomes)
            return float(value), (roots @ gradient.T[:, :, None]).ravel()

        options = {"gtol": GRADIENT_TOLERANCE, "ftol": 1e-12}
        result = minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
        return coefficients_at(result.x)

    def _left_out(self, logits: Floats, curvature: Floats, roots: Floats) -> Floats:
        """One Newton step takes a row out: a logit of variance v moves by −v / (1 − v h) times its error."""
        whitened = (self.design @ root.T for root in roots)
        variances = np.array([np.einsum("rd,rd->r", rows, rows) for rows in whitened])
        errors = self.cases.outcomes - np.exp(log_softmax(logits))
        return logits - (variances / np.maximum(1 - variances * curvature, 1e-9)).T * errors

    def _log_evidence(self, coefficients: Floats, logits: Floats, roots: Floats, variance: float) -> float:
        """Laplace's: log P(classes | mode) − ½ β′Λβ + ½ log det(Λ H⁻¹), for one class fewer than there are."""
        precisions = self._precisions(variance)
        penalty = precisions @ (coefficients**2).sum(1) / 2
        narrowing = np.log(roots.diagonal(0, 1, 2) * np.sqrt(precisions)).sum(1).mean()
        return float(log_likelihood(logits, self.cases.classes) - penalty + (self.cases.n_classes - 1) * narrowing)

    def _scores(self, coefficients: Floats) -> Scores:
        slopes = coefficients[: self.n_slopes]
        if self.directions is not None:
            slopes = self.directions @ slopes
        intercept = self.cases.log_rates[0] + coefficients[self.n_slopes]
        return Scores(intercept, (self.basis @ slopes)[:-1], np.zeros((self.forest.n_cells, len(intercept))))
