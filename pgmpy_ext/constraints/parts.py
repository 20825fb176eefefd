"""A part of a region that can be solved by itself, and the search for tables that meet its links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgmpy_ext.constraints.inferred import Link
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.tables.layout import Bools, Floats, Ints

SEEKING_STEPS = 40  # that also raise the objective; any later step only closes the links
CLOSING_STEPS = 80
REACH = 0.8  # the trust region: a step takes at most this share of any slack, or of any probability
HALVINGS = 12
STUCK = 1e-3  # a seeking step that is cut to less than this share has run into a corner
LEAST_RIDGE = 1e-12  # for links that follow from others
CLOSED = 1e-7  # a link's largest gap, as a share of the probability's distance from 0 and 1


@dataclass
class _Search:
    """The state of `close_links`, for the rows that are still under way."""

    rows: Ints
    weights: Floats
    slack: Floats
    dual: Floats  # at the solution, slack · dual = weights
    flat: Floats
    seeking: Bools  # whether the objective is still being raised
    ridge: Floats  # Levenberg and Marquardt's, which turns a closing step away from a corner

    def __getitem__(self, rows: Bools) -> "_Search":
        return _Search(**{name: values[rows] for name, values in vars(self).items()})


class _Direction(NamedTuple):
    move: Floats  # of the slack
    dual_move: Floats
    multipliers: Floats
    stiffness: Floats  # (rows, links, links): what it costs the objective to shift the gaps
    gain: Floats  # about how much the objective changes by the whole move


class Part:
    """Some blocks of a region, with the links among them.

    Attributes
    ----------
    walls : which of the region's walls its polytope has.
    positions : the places in `region.entries` of the probabilities that are the slack of its first walls.
    entries : their places in the flat vector.
    size : the values that one step works on, for each set of weights.
    """

    def __init__(self, region: Region, blocks: Bools, links: Sequence[Link] = ()) -> None:
        self.links = links
        self.n_tables = region.statements.extension.network.size
        self.polytope, self.walls = region.polytope.select(blocks)
        self.positions = region.free[self.walls[self.walls < len(region.free)]]
        self.entries = region.entries[self.positions]
        self.size = len(self.walls) * (1 + len(links))

    def close_links(
        self, weights: Floats, slack: Floats, flat: Floats, tolerance: float | None
    ) -> tuple[Floats, Bools]:
        """For each row: the slack at a maximum of Σ weights·log(slack) among the points that meet the links.

        The search starts at `slack`, and ends when a step would gain less than `tolerance`; with None, at the first
        point that meets the links. `flat` has the values of all other entries. Also returns which rows succeeded.

        This is sequential quadratic programming. Each step solves the problem with the links replaced by their
        tangents, and is shortened until it improves an augmented Lagrangian.
        """
        n = len(slack)
        result = slack.copy()
        met = np.zeros(n, bool)
        seeking = np.full(n, tolerance is not None)
        ridge = np.where(seeking, LEAST_RIDGE, 1.0)
        search = _Search(np.arange(n), weights, slack.copy(), weights / slack, np.tile(flat, (n, 1)), seeking, ridge)
        for step in range(SEEKING_STEPS + CLOSING_STEPS):
            gap, slopes = self._tangents(search)
            done = (np.abs(gap) <= self._allowance(search)).all(axis=1) & ~search.seeking
            met[search.rows[done]] = True
            going = ~done & np.isfinite(gap).all(axis=1)
            if not going.any():
                break
            search = search[going]
            gap = gap[going]
            try:
                direction = self._direction(search, gap, slopes[:, going])
            except (RuntimeError, np.linalg.LinAlgError):  # singular, because the search has run into a corner
                break
            length = self._advance(search, gap, direction)
            result[search.rows] = search.slack
            stuck = search.seeking & (length < STUCK) & (direction.gain > 1)
            search.seeking &= (direction.gain > (tolerance or 0)) & (length >= STUCK) & (step < SEEKING_STEPS)
            if stuck.all():
                break
            search = search[~stuck]
        return result, met

    def _tables(self, slack: Floats, flat: Floats) -> Floats:
        """Writes the points into `flat`, and returns their tables."""
        flat[:, self.entries] = slack[:, : len(self.entries)]
        return np.ascontiguousarray(flat[:, : self.n_tables])

    def _gaps(self, slack: Floats, flat: Floats) -> Floats:
        """(rows, links): what the tables imply, less what the point says."""
        tables = self._tables(slack, flat)
        return np.column_stack([link.query.probability(tables) - flat[:, link.entry] for link in self.links])

    def _tangents(self, search: _Search) -> tuple[Floats, Floats]:
        """The gaps, and their derivatives by the slack as (links, rows, walls)."""
        tables = self._tables(search.slack, search.flat)
        in_tables = np.flatnonzero(self.entries < self.n_tables)
        gap = np.empty((len(tables), len(self.links)))
        slopes = np.zeros((len(self.links), *search.slack.shape))
        for k, link in enumerate(self.links):
            probability, gradient = link.query.gradient(tables)
            gap[:, k] = probability - search.flat[:, link.entry]
            slopes[k][:, in_tables] = gradient[:, self.entries[in_tables]]
            slopes[k][:, np.flatnonzero(self.entries == link.entry)] = -1
        return gap, slopes

    def _allowance(self, search: _Search) -> Floats:
        """The largest gaps that count as closed. A stated 0 or 1 can only be approached."""
        stated = search.flat[:, [link.entry for link in self.links]]
        margin = np.minimum(stated, 1 - stated)
        return CLOSED * np.where(margin > 0, margin, 0.01) + 1e-14 * stated

    def _direction(self, search: _Search, gap: Floats, slopes: Floats) -> _Direction:
        """The move is P·(g − Jᵀλ), where the multipliers λ solve J·P·Jᵀ·λ = gap + J·P·g.

        P is the response of the slack to a force, J the slopes, and g the objective's gradient, or 0 when closing.
        """
        seeking = search.seeking[:, None]
        gradient = search.weights / search.slack
        curvature = np.where(seeking, search.dual, np.maximum(search.dual, gradient)) / search.slack
        pull = seeking * gradient
        responses = self.polytope.equations.solve(curvature, np.concatenate([pull[None], slopes])).approach
        effects = slopes.transpose(1, 0, 2) @ responses.transpose(1, 2, 0)
        stiffness = _inverse(effects[:, :, 1:], search.ridge)
        multipliers = np.einsum("rkj,rj->rk", stiffness, gap + effects[:, :, 0])
        move = responses[0] - np.einsum("rk,krw->rw", multipliers, responses[1:])
        dual_move = seeking * (pull - curvature * move - search.dual)
        return _Direction(move, dual_move, multipliers, stiffness, (curvature * move**2).sum(axis=1))

    def _advance(self, search: _Search, gap: Floats, direction: _Direction) -> Floats:
        """Go as far in the direction as improves the merit. Returns the share of it that each row went."""
        change = direction.move / search.slack

        def merit(rows: Ints, length: Floats, gap: Floats) -> Floats:
            objective = (search.weights[rows] * np.log1p(length[:, None] * change[rows])).sum(axis=1)
            lagrangian = objective - (direction.multipliers[rows] * gap).sum(axis=1)
            penalty = np.einsum("rk,rkj,rj->r", gap, direction.stiffness[rows], gap) / 2
            return search.seeking[rows] * lagrangian - penalty

        length = REACH / (-change).max(axis=1, initial=REACH)
        rows = np.arange(len(gap))
        before = merit(rows, 0 * length, gap)
        for _ in range(HALVINGS):
            trial = search.slack[rows] + length[rows, None] * direction.move[rows]
            rise = merit(rows, length[rows], self._gaps(trial, search.flat[rows])) - before[rows]
            rows = rows[~(rise >= 0.1 * length[rows] * direction.gain[rows] - 1e-12)]
            if not len(rows):
                break
            length[rows] /= 2

        dual_length = REACH / (-direction.dual_move / search.dual).max(axis=1, initial=REACH)
        search.dual += dual_length[:, None] * direction.dual_move
        search.slack += length[:, None] * direction.move
        adapted = np.clip(search.ridge * np.where(length < 0.5, 10, 0.1), LEAST_RIDGE, 1)
        search.ridge = np.where(search.seeking, search.ridge, adapted)
        return length


def linked_parts(region: Region) -> dict[int, Part]:
    """The part of each group of blocks that has links, and entries that can move."""
    links: dict[int, list[Link]] = {}
    for link in region.links:
        links.setdefault(region.group_of(link), []).append(link)
    parts = {group: Part(region, region.group == group, own) for group, own in sorted(links.items())}
    return {group: part for group, part in parts.items() if len(part.walls)}


def _inverse(matrices: Floats, ridge: Floats) -> Floats:
    """Of a stack of positive semi-definite matrices, each with its diagonal raised by a share."""
    diagonal = np.einsum("rkk->rk", matrices)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    scales = scale[:, :, None] * scale[:, None, :]
    return np.linalg.inv(matrices / scales + ridge[:, None, None] * np.eye(matrices.shape[1])) / scales
