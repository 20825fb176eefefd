"""A log-linear model over a forest: a class's logit is a sum over the findings and the links."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgmpy_ext.classifier.findings import indicators, with_hole
from pgmpy_ext.classifier.forest import Forest
from pgmpy_ext.tables.layout import Floats, Ints


@dataclass
class Scores:
    """What each part adds to each class's logit at the target site. A hole adds nothing."""

    intercept: Floats  # (classes,)
    states: Floats  # (states, classes)
    cells: Floats  # (the forest's cells, classes)

    def logits(self, forest: Forest, states: Ints) -> Floats:
        """(rows, classes) for states (rows, findings)."""
        singles = indicators(states, len(self.states) + 1) @ with_hole(self.states)
        return self.intercept + singles + self.link_logits(forest, states)

    def link_logits(self, forest: Forest, states: Ints) -> Floats:
        """The links' part of `logits`."""
        return indicators(forest.cells_of(states), len(self.cells) + 1) @ with_hole(self.cells)


@dataclass
class Expert:
    """A fitted model, with its logits for each training row as they would be had that row been left out."""

    scores: Scores
    held_out: Floats  # (rows, classes)


def combined(experts: Sequence[Expert], weights: Floats) -> Expert:
    """The weighted sum of some experts' logits."""

    def total(parts: list[Floats]) -> Floats:
        return sum((weight * part for weight, part in zip(weights, parts)), np.zeros_like(parts[0]))

    scores = Scores(
        total([expert.scores.intercept for expert in experts]),
        total([expert.scores.states for expert in experts]),
        total([expert.scores.cells for expert in experts]),
    )
    return Expert(scores, total([expert.held_out for expert in experts]))


def log_softmax(logits: Floats) -> Floats:
    """Along the last axis. scipy's takes several times as long on small arrays, and on a short last axis."""
    by_class = np.ascontiguousarray(logits.T)
    shifted = by_class - by_class.max(0)
    return (shifted - np.log(np.exp(shifted).sum(0))).T


def log_likelihood(logits: Floats, classes: Ints) -> float:
    """Of these classes under logits (rows, classes)."""
    return float(log_softmax(logits)[np.arange(len(classes)), classes].sum())
