"""What every method returns: a mean for each entry, and the uncertainty around it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import betainc, expit

from pgmpy_ext.priors.draws import Selection
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout

Betas = tuple[Floats, Floats, Floats]  # weights, a and b of a mixture of Beta distributions: (components, entries)


class Posterior:
    """A distribution over a network's tables."""

    layout: Layout
    mean: Floats

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        """(n, len(layout.entries_of(nodes))): joint draws of the tables of these nodes, which are ascending."""
        raise NotImplementedError

    def variance(self, part: slice) -> Floats:
        """The variance of each entry in a run of whole columns."""
        raise NotImplementedError

    def marginals(self, part: slice) -> Betas:
        """Each entry in a run of whole columns, as the Beta distribution with its mean and variance."""
        mean = self.mean[None, part]
        strength = np.maximum(mean * (1 - mean) / np.maximum(self.variance(part), 1e-300) - 1, 1e-9)
        return np.ones_like(mean), mean * strength, (1 - mean) * strength

    def quantiles(self, node: int, levels: Floats, information: Floats) -> Floats:
        """(levels, entries of the node). `information` scales the pseudo-counts of each entry of the network."""
        part = self.layout.entries(node)
        weights, a, b = self.marginals(part)
        return _quantiles(weights, a * information[part], b * information[part], levels)

    def interval(self, node: int, level: float, information: Floats) -> Floats:
        """(2, entries of the node): the shortest of the central interval and the two one-sided ones.

        After no event in 20 rows, that gives "0 to 0.06", where the central interval would rule out 0.
        """
        tail = 1 - level
        bounds = self.quantiles(node, np.array([tail / 2, 0, tail, 1 - tail / 2, level, 1]), information)
        bounds = bounds.reshape(2, 3, -1)
        widths = (bounds[1] - bounds[0]) * np.array([[0.99], [1], [1.0001]])  # ties go to the central one
        return bounds[:, widths.argmin(0), np.arange(widths.shape[1])]


class Prior(Protocol):
    """A method: a pure function from counts to a posterior, with no memory of earlier calls."""

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        """The posterior for these counts.

        Under EM they are expected counts, and `complete` holds those of the rows without a hole in the family.
        """


@dataclass
class Rule:
    """A prior that has no use for the difference between observed and imputed counts."""

    posterior_of: Callable[[Floats], Posterior]

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        return self.posterior_of(counts)


@dataclass
class SourceCounts:
    """What one source offers, on the target's layout."""

    counts: Floats  # per entry; for a fitted model, what its sample would have held
    covers: Bools  # per node, whether the source has its whole family
    same_parents: Bools  # per node; true if the source has no graph
    tables: Floats | None = None  # a fitted model's own tables, which need no further smoothing
    size: float = 0  # its rows
    arcs_apart: int = 0  # arcs that only one of the two graphs has


def dirichlet_variance(mean: Floats, strength: Floats) -> Floats:
    """The variance of an entry of a Dirichlet distribution whose parameters add up to `strength`."""
    return mean * (1 - mean) / (strength + 1)


class Dirichlet(Posterior):
    """One Dirichlet per column, with this mean and this sum of parameters (repeated per entry)."""

    def __init__(self, layout: Layout, mean: Floats, strength: Floats) -> None:
        self.layout, self.mean, self.strength = layout, mean, strength

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        selection = Selection(self.layout, nodes)
        alpha = self.mean[selection.entries] * self.strength[selection.entries]
        return selection.draw(alpha[:, None].repeat(n, axis=1), rng)

    def variance(self, part: slice) -> Floats:
        return dirichlet_variance(self.mean[part], self.strength[part])

    def marginals(self, part: slice) -> Betas:
        mean, strength = self.mean[None, part], self.strength[None, part]
        return np.ones_like(mean), mean * strength, (1 - mean) * strength


class Spliced(Posterior):
    """One posterior for some nodes and another for the rest."""

    def __init__(self, first: Posterior, nodes: Bools, rest: Posterior) -> None:
        self.layout, self.first, self.nodes, self.rest = first.layout, first, nodes, rest
        self.mean = np.where(nodes[self.layout.entry_node], first.mean, rest.mean)

    def marginals(self, part: slice) -> Betas:
        own, first, rest = (
            self.nodes[self.layout.entry_node[part]],
            self.first.marginals(part),
            self.rest.marginals(part),
        )
        return (
            np.vstack([first[0] * own, rest[0] * ~own]),
            np.vstack([first[1], rest[1]]),
            np.vstack([first[2], rest[2]]),
        )

    def quantiles(self, node: int, levels: Floats, information: Floats) -> Floats:
        return (self.first if self.nodes[node] else self.rest).quantiles(node, levels, information)


def _quantiles(weights: Floats, a: Floats, b: Floats, levels: Floats) -> Floats:
    """Bisection on the log-odds, which resolves rare events as finely as common ones."""
    component, entry = np.nonzero(weights > 1e-4)
    size = weights.shape[1]
    weights, a, b = (np.maximum(array[component, entry], 1e-12) for array in (weights, a, b))
    bounds = np.zeros((len(levels), size))
    for log_odds, level in zip(bounds, levels):
        if level in (0, 1):
            log_odds += np.inf if level else -np.inf
            continue
        target = level * np.bincount(entry, weights, size)
        for step in 16.0 / 2 ** np.arange(20):
            below = np.bincount(entry, weights * betainc(a, b, expit(log_odds)[entry]), size) < target
            log_odds += np.where(below, step, -step)
    return expit(bounds).round(12)
