"""What every method takes and returns: counts in, and out a mean for each entry with the doubt around it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pgmpy_ext.priors.draws import Selection
from pgmpy_ext.tables.layout import Bools, Floats, Ints, Layout


class Posterior(ABC):
    """A distribution over a network's tables. It holds counts, never rows."""

    layout: Layout
    mean: Floats
    most_draws = 4000  # behind an interval; the ends of a 90% one are then off by about 1% of its width

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        """(n, len(layout.entries_of(nodes))): joint draws of the tables of these nodes, which are ascending."""

    def variance(self, part: slice) -> Floats:
        """The variance of each entry in a run of whole columns. Whatever a prior's `update` returns has this."""
        raise NotImplementedError


class Prior(Protocol):
    """A method: a pure function from counts to a posterior, with no memory of earlier calls."""

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        """The posterior for these counts.

        Under EM they are expected counts, and `complete` holds those of the rows without a hole in the family.
        """


@dataclass
class SourceCounts:
    """What one source offers, on the target's layout."""

    counts: Floats  # per entry; for a fitted model, what its sample would have held
    covers: Bools  # per node, whether the source has its whole family
    same_parents: Bools  # per node; true if the source has no graph
    tables: Floats | None = None  # a fitted model's own tables, which need no further smoothing
    size: float = 0  # its rows
    arcs_apart: int = 0  # arcs that only one of the two graphs has


@dataclass(eq=False)
class Dirichlet(Posterior):
    """One Dirichlet distribution per column."""

    layout: Layout
    mean: Floats
    strength: Floats  # per entry, the sum of its column's parameters

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        selection = Selection(self.layout, nodes)
        alpha = self.mean[selection.entries] * self.strength[selection.entries]
        return selection.draw(alpha[:, None].repeat(n, axis=1), rng)

    def variance(self, part: slice) -> Floats:
        return dirichlet_variance(self.mean[part], self.strength[part])


def dirichlet_variance(mean: Floats, strength: Floats) -> Floats:
    """The variance of an entry of a Dirichlet distribution whose parameters add up to `strength`."""
    return mean * (1 - mean) / (strength + 1)
