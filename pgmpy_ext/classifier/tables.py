"""From a log-linear model over a forest to the tables of a Bayesian network with the same class probabilities.

The joint distribution is P(class, findings) ∝ exp(logit) · h(findings), for any h that factorises over the forest.
Normalising from the leaves up, and folding each normaliser into the table above, turns it into tables. The choice of h
changes nothing for a complete row, but decides how holes are summed out. It is made so that the findings keep about
their observed distribution, and so that a row of holes gets the base rates.
"""

from dataclasses import dataclass

import numpy as np

from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.classifier.scores import Scores, log_softmax
from pgmpy_ext.tables.layout import Floats

LEAST_LOGIT = -200.0  # keeps every entry of a table above zero
RATE_TOLERANCE = 0.005  # in log probability
RATE_DEVIATION = 0.03  # a miss of the base rates by this much is as bad as moving the findings by one deviation
MOST_STEPS = 30
FIRST_STEP = 3.0  # the longest, since the slopes hold only nearby; later ones may also double the tilt
LEAST_TILT = -20.0  # in logs: how much rarer a tilt may make a state


@dataclass
class Factor:
    """One finding's part of the joint distribution. Arrays are (classes, parent's states, states)."""

    finding: int
    parent: int  # -1 for a root, which has one parent state
    chances: Floats  # of each class, were this factor all that is known
    weights: Floats  # how common each state is; the first axis is 1


@dataclass
class Folded:
    """The tables (classes, parent's states, states) by finding, and what is left for the class."""

    tables: dict[int, Floats]
    log_normalisers: Floats  # (classes,)
    slopes: Floats  # (classes, classes): of those, in the tilt towards each class


def network_tables(
    forest: Forest, scores: Scores, log_rates: Floats, shares: Floats, dependence: Floats
) -> tuple[Floats, list[Floats]]:
    """The class's table, and each finding's. `shares` is per state, and `dependence` per cell of the forest."""
    factors = _factors(forest, scores, log_rates, shares, dependence)
    # A factor's chances hold the base rates once each, which the class's table gives back.
    intercept = scores.intercept - len(factors) * log_rates
    folded = _folded_to_base_rates(factors, intercept, log_rates)
    prior = np.exp(log_softmax(intercept + folded.log_normalisers))
    return prior, [folded.tables[finding] for finding in range(len(factors))]


def _folded_to_base_rates(factors: list[Factor], intercept: Floats, log_rates: Floats) -> Folded:
    """Fold with the least tilt that brings the class's table near the base rates.

    Findings that repeat each other leave it off them. Tilting h by exp(Σ tilt · chances) moves it without changing any
    complete row's answer. Gauss-Newton steps minimise |miss|² + tilt′ · cost · tilt.
    """
    centring = np.eye(len(log_rates)) - np.exp(log_rates)  # a shift of all logits alike is no miss
    spread = sum(float(factor.chances.var(2).mean()) for factor in factors)  # how far a tilt of 1 moves the findings
    cost = RATE_DEVIATION**2 * (spread + 1e-6) * np.eye(len(log_rates))

    def miss(folded: Folded) -> Floats:
        return centring @ (intercept + folded.log_normalisers - log_rates)

    def loss(folded: Folded, tilt: Floats) -> float:
        return float(miss(folded) @ miss(folded) + tilt @ cost @ tilt)

    tilt = np.zeros(len(log_rates))
    folded = _folded(factors, tilt)
    for _ in range(MOST_STEPS):
        jacobian = centring @ folded.slopes
        step = -np.linalg.solve(jacobian.T @ jacobian + cost, jacobian.T @ miss(folded) + cost @ tilt)
        longest = FIRST_STEP + np.abs(tilt).max()
        step /= max(np.abs(step).max() / longest, 1)
        while np.abs(jacobian @ step).max() > RATE_TOLERANCE:
            trial = _folded(factors, tilt + step)
            if loss(trial, tilt + step) < loss(folded, tilt):
                break
            step /= 2
        else:  # no step that would matter is an improvement
            return folded
        folded = trial
        tilt = tilt + step
    return folded


def _factors(forest: Forest, scores: Scores, log_rates: Floats, shares: Floats, dependence: Floats) -> list[Factor]:
    """Every finding's factor, children before their parents."""
    findings = forest.findings
    links = {child: link for link, child in enumerate(forest.children.tolist())}
    roots = [finding for finding in range(len(findings)) if finding not in links]
    _, _, child = forest.cells
    state_chances = np.exp(log_softmax(log_rates + scores.states).clip(LEAST_LOGIT)).T
    cell_chances = np.exp(log_softmax(log_rates + scores.states[child] + scores.cells).clip(LEAST_LOGIT)).T
    cell_weights = shares[child] * dependence
    factors = []
    for finding, link in reversed(links.items()):
        cells = slice(forest.cell_starts[link], forest.cell_starts[link + 1])
        weights = cell_weights[cells].reshape(1, -1, findings.cardinality[finding])
        chances = cell_chances[:, cells].reshape(len(log_rates), *weights.shape[1:])
        factors.append(Factor(finding, int(forest.parents[link]), chances, weights / weights.sum(2, keepdims=True)))
    for finding in roots:
        span = findings.span(finding)
        factors.append(Factor(finding, -1, state_chances[:, None, span], shares[None, None, span]))
    return factors


def _folded(factors: list[Factor], tilt: Floats) -> Folded:
    """Normalise the tilted factors from the leaves up.

    A table is ∝ chances · weights · exp(tilt · chances) · its children's normalisers. The slope of a log normaliser in
    the tilt is the expected sum of the chances below it, which is passed up in the same way.
    """
    n_classes = len(tilt)
    result = Folded({}, np.zeros(n_classes), np.zeros((n_classes, n_classes)))
    messages: dict[int, Floats] = {}  # (classes, states): the normalisers of a finding's children
    expectations: dict[int, Floats] = {}  # (classes, states, classes): of the chances below a finding
    for factor in factors:
        by_cell = factor.chances.transpose(1, 2, 0)  # (parent's states, states, classes)
        tilted = by_cell @ tilt
        table = factor.chances * (factor.weights * np.exp(np.maximum(tilted - tilted.max(), LEAST_TILT)))
        if factor.finding in messages:
            table *= messages[factor.finding][:, None]
        normalisers = table.sum(2)
        table /= normalisers[:, :, None]
        result.tables[factor.finding] = table
        expected = (table.transpose(1, 0, 2) @ by_cell).transpose(1, 0, 2)
        if factor.finding in expectations:
            expected = expected + table @ expectations[factor.finding]
        if factor.parent < 0:
            result.log_normalisers += np.log(normalisers[:, 0])
            result.slopes += expected[:, 0]
            continue
        message = normalisers * messages.get(factor.parent, 1)
        largest = message.max(1)  # taken out, so that a long chain cannot underflow
        result.log_normalisers += np.log(largest)
        messages[factor.parent] = message / largest[:, None]
        expectations[factor.parent] = expected + expectations.get(factor.parent, 0)
    return result
