"""Posteriors under constraints, and their draws."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pgmpy_ext.constraints.estimate import LINK_WEIGHT
from pgmpy_ext.constraints.parts import Part, linked_parts
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.weights import Weights
from pgmpy_ext.priors.base import Posterior
from pgmpy_ext.tables.layout import Bools, Floats, Ints

ROUGH = 0.05  # the tolerance of a draw's maximisation, which is small beside the spread among draws
LEAST_DRAWN_WEIGHT = 1e-4  # pseudo-counts; smaller ones would only cost steps
WIDE_BLOCK = 30  # axes; a wider block is solved alone, since its band would slow the others
VALUES_AT_ONCE = 100_000  # draws times walls, few enough to stay in the processor's cache
MOST_VALUES = 1_000_000  # draws times walls in one call; past it draws repeat, which trades their detail for time
COSTLY_DRAWS = 1000  # behind an interval, since each takes a maximisation
LEAST_POOL = 32  # draws of the free posterior among which columns are matched
LEAST_DISTINCT = 200  # draws in one call, however large the region


@dataclass
class Constrained(Posterior):
    """A posterior that is restricted to a region, for each group of its blocks with some probability.

    A draw of a Dirichlet is the maximum of Σ g·log(x) for random weights g. So a draw of the restricted posterior
    maximises Σ g·log(x) + Σ h·log(slack) over the region. The weights g are a draw of the free posterior times its
    strength, and each h is exponential around the wall's barrier weight. Such draws are independent and all inside.
    """

    most_draws = COSTLY_DRAWS

    mean: Floats
    free: Posterior  # without the constraints
    region: Region
    inside: Floats  # the tables if all constraints hold
    weights: Weights
    trust: Floats  # for each group, the probability that its constraints hold

    def __post_init__(self) -> None:
        self.layout = self.free.layout

    def variance(self, part: slice) -> Floats:
        """That of the free posterior. A CMAP on top of this one may constrain only the other nodes."""
        return self.free.variance(part)

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        region, layout = self.region, self.layout
        entry_group = region.group[region.block]
        groups = np.unique(entry_group[np.isin(region.layout.entry_node[region.entries], nodes)])
        if not len(groups) or not n:
            return self.free.sample(n, rng, nodes)
        parts = list(self._parts(groups))
        size = sum(part.size for part in parts)
        distinct = min(n, max(MOST_VALUES // max(size, 1), LEAST_DISTINCT))
        pool = max(distinct, LEAST_POOL) if self.weights.correlation.any() else distinct

        # The groups may reach into nodes that were not asked for.
        chosen = np.flatnonzero(np.isin(entry_group, groups) & region.in_tables)
        needed = np.union1d(nodes, layout.entry_node[region.entries[chosen]])
        entries = layout.entries_of(needed)
        places = np.searchsorted(entries, region.entries[chosen])
        draws = self.free.sample(pool, rng, needed)
        free = self._moving_together(draws[:, places], chosen, rng)[:distinct]
        inside = self._restricted(free, chosen, parts, rng)
        holds = rng.random((distinct, len(self.trust))) < self.trust
        draws[:distinct, places] = np.where(holds[:, entry_group[chosen]], inside, draws[:distinct, places])
        asked = np.searchsorted(entries, layout.entries_of(nodes))
        return draws[np.ix_(np.arange(n) % distinct, asked)]

    def _restricted(self, free: Floats, chosen: Ints, parts: list[Part], rng: np.random.Generator) -> Floats:
        """A draw inside the region for each free draw of the `chosen` ones among the region's entries."""
        region = self.region
        inside = np.tile(self.inside[region.entries[chosen]], (len(free), 1))  # pinned entries keep these values
        for part in parts:
            in_tables = region.in_tables[part.positions]
            own = np.searchsorted(chosen, part.positions[in_tables])
            values_per_draw = part.size + (region.layout.size if part.links else 0)
            step = max(VALUES_AT_ONCE // values_per_draw, 2)  # a lone draw would take the slower, sparse solver
            for first in range(0, len(free), step):
                rows = slice(first, first + step)
                inside[rows, own] = self._draw(part, free[rows, own], rng)[:, in_tables]
        return inside

    def _moving_together(self, draws: Floats, chosen: Ints, rng: np.random.Generator) -> Floats:
        """The draws of these entries, with each column's reordered so that a block's columns rise and fall together.

        This is the method of Iman and Conover (1982), which leaves each column's own distribution as it is. A
        column is high if the states that the walls are about are likely.
        """
        region = self.region
        columns, starts, column = np.unique(region.column[chosen], return_index=True, return_inverse=True)
        correlation = self.weights.correlation[columns]
        if not correlation.any():
            return draws
        state = region.layout.state_group[region.entries[chosen]]
        stress = np.bincount(state, abs(region.inequalities.matrix).sum(axis=0).A1[chosen])[state]
        heights = np.add.reduceat(draws * stress, starts, axis=1).round(9)  # so that rounding breaks no ties
        order = heights.argsort(axis=0, kind="stable")
        own = ndtri((order.argsort(axis=0) + 0.5) / len(draws))
        blocks, block = np.unique(region.block[chosen[starts]], return_inverse=True)
        shared = rng.standard_normal((len(draws), len(blocks)))[:, block]
        scores = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared
        picks = np.take_along_axis(order, scores.argsort(axis=0).argsort(axis=0), axis=0)
        return np.take_along_axis(draws, picks[:, column], axis=0)

    def _parts(self, groups: Ints) -> Iterator[Part]:
        """Each group with links, each wide block, and all other blocks together."""
        region = self.region
        linked = {group: part for group, part in linked_parts(region).items() if group in groups}
        n_axes = np.bincount(region.polytope.axis_block, minlength=region.n_blocks)
        plain = np.isin(region.group, groups) & ~np.isin(region.group, list(linked)) & (n_axes > 0)
        yield from linked.values()
        for block in np.flatnonzero(plain & (n_axes > WIDE_BLOCK)):
            yield Part(region, np.arange(region.n_blocks) == block)
        if (narrow := plain & (n_axes <= WIDE_BLOCK)).any():
            yield Part(region, narrow)

    def _draw(self, part: Part, free: Floats, rng: np.random.Generator) -> Floats:
        """Draws of `part.entries`, one for each draw of the free posterior's values for those of them in tables."""
        region = self.region
        size = len(part.entries)
        in_tables = np.flatnonzero(region.in_tables[part.positions])
        strength = (region.sums @ self.weights.alpha)[region.column[part.positions[in_tables]]]
        typical = region.wall_weights(self.weights.alpha + self.weights.middle, self.weights.drawn_barrier)[part.walls]
        weights = np.tile(typical, (len(free), 1))
        weights[:, in_tables] = strength * free + self.weights.middle[part.positions[in_tables]]
        weights[:, size:] *= rng.standard_exponential(weights[:, size:].shape)
        weights = np.maximum(weights, np.minimum(typical, LEAST_DRAWN_WEIGHT))
        slack, _ = part.polytope.maximise(weights, region.centre[part.walls], ROUGH)
        if part.links:
            weights[:, np.flatnonzero(~region.in_tables[part.positions])] = LINK_WEIGHT
            slack = self._with_links_met(part, weights, slack)
        return slack[:, :size]

    def _with_links_met(self, part: Part, weights: Floats, slack: Floats) -> Floats:
        """A search that gets stuck starts again from the estimate. If it does so twice, another draw stands in."""
        region = self.region
        flat = region.statements.extension.extend(self.inside)
        estimate = region.slack_at(flat[region.entries])[None, part.walls]
        pinned = np.delete(np.arange(len(region.entries)), region.free)
        flat[region.entries[pinned]] = np.maximum(region.origin[pinned], 0)
        slack, met = part.close_links(weights, slack, flat, ROUGH)
        if len(stuck := np.flatnonzero(~met)):
            slack[stuck], met[stuck] = part.close_links(weights[stuck], estimate.repeat(len(stuck), 0), flat, ROUGH)
        others = slack[met] if met.any() else estimate
        slack[~met] = others[np.arange((~met).sum()) % len(others)]
        return slack


class Spliced(Posterior):
    """One posterior for some nodes and another for the rest."""

    def __init__(self, first: Posterior, nodes: Bools, rest: Posterior) -> None:
        self.layout = first.layout
        self.first = first
        self.nodes = nodes
        self.rest = rest
        self.most_draws = min(first.most_draws, rest.most_draws)
        self.mean = np.where(nodes[self.layout.entry_node], first.mean, rest.mean)

    def variance(self, part: slice) -> Floats:
        return np.where(self.nodes[self.layout.entry_node[part]], self.first.variance(part), self.rest.variance(part))

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        in_first = self.nodes[self.layout.entry_node[self.layout.entries_of(nodes)]]
        draws = np.empty((n, len(in_first)))
        if in_first.any():
            draws[:, in_first] = self.first.sample(n, rng, nodes[self.nodes[nodes]])
        if not in_first.all():
            draws[:, ~in_first] = self.rest.sample(n, rng, nodes[~self.nodes[nodes]])
        return draws
