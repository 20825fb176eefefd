"""A part of a region that can be solved by itself, and the search for tables that meet its links."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgmpy_ext.constraints.inferred import Link
from pgmpy_ext.constraints.polytope import Polytope
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.tables.layout import Bools, Floats, Ints

SEEKING_STEPS = 40  # that also raise the objective; any later step only closes the links
CLOSING_STEPS = 40
REACH = 0.8  # the trust region: a step takes at most this share of any slack, or of any probability
HALVINGS = 12
CLOSED = 1e-8  # a link's largest gap, as a share of the probability's distance from 0 and 1


class Part:
    """Some blocks of a region, with the links among them.

    Attributes
    ----------
    walls : which of the region's walls its polytope has.
    entries : the positions in the flat vector of the probabilities that are the slack of its first walls.
    """

    def __init__(self, region: Region, blocks: Bools, links: Sequence[Link] = ()) -> None:
        self.links = links
        self.n_tables = region.statements.extension.network.size
        self.polytope: Polytope
        self.polytope, self.walls = region.polytope.select(blocks)
        self.entries = region.entries[region.free[self.walls[self.walls < len(region.free)]]]

    def close_links(self, weights: Floats, slack: Floats, flat: Floats, tolerance: float) -> tuple[Floats, Bools]:
        """For each row: the slack at a maximum of Σ weights·log(slack) among the points that meet the links.

        The search starts at `slack`, and ends when a step would gain less than `tolerance`. `flat` has a row with
        the values of all other entries. Also returns for which rows the links were met.

        This is sequential quadratic programming. Each step solves the problem with the links replaced by their
        tangents, and is shortened until it improves an augmented Lagrangian.
        """
        result = slack.copy()
        met = np.zeros(len(slack), bool)
        search = _Search(np.arange(len(slack)), weights, slack.copy(), weights / slack, flat.copy(), ~met)
        for step in range(SEEKING_STEPS + CLOSING_STEPS):
            gap, slopes = self._tangents(search)
            closed = (np.abs(gap) <= self._allowance(search)).all(axis=1)
            done = closed & ~search.seeking
            result[search.rows[done]] = search.slack[done]
            met[search.rows[done]] = True
            going = ~done & np.isfinite(gap).all(axis=1)
            if not going.any():
                break
            search = search[going]
            try:
                gain = self._advance(search, gap[going], slopes[:, going])
            except (RuntimeError, np.linalg.LinAlgError):  # singular, because the search has run into a corner
                break
            result[search.rows] = search.slack
            search.seeking &= (gain > tolerance) & (step < SEEKING_STEPS)
        return result, met

    def gaps(self, slack: Floats, flat: Floats) -> Floats:
        """(rows, links): what the tables imply, less what the point says. Writes the point into `flat`."""
        flat[:, self.entries] = slack[:, : len(self.entries)]
        tables = np.ascontiguousarray(flat[:, : self.n_tables])
        return np.column_stack([link.query.probability(tables) - flat[:, link.entry] for link in self.links])

    def _tangents(self, search: "_Search") -> tuple[Floats, Floats]:
        """The gaps, and their derivatives by the slack as (links, rows, walls)."""
        search.flat[:, self.entries] = search.slack[:, : len(self.entries)]
        tables = np.ascontiguousarray(search.flat[:, : self.n_tables])
        in_tables = np.flatnonzero(self.entries < self.n_tables)
        gap = np.empty((len(search.rows), len(self.links)))
        slopes = np.zeros((len(self.links), *search.slack.shape))
        for k, link in enumerate(self.links):
            probability, gradient = link.query.gradient(tables)
            gap[:, k] = probability - search.flat[:, link.entry]
            slopes[k][:, in_tables] = gradient[:, self.entries[in_tables]]
            slopes[k][:, np.flatnonzero(self.entries == link.entry)] = -1
        return gap, slopes

    def _allowance(self, search: "_Search") -> Floats:
        stated = search.flat[:, [link.entry for link in self.links]]
        margin = np.minimum(stated, 1 - stated)
        return CLOSED * np.where(margin > 0, margin, 0.1) + 1e-14 * stated

    def _advance(self, search: "_Search", gap: Floats, slopes: Floats) -> Floats:
        """Take one step. Returns about how much each row's objective changes by a full one.

        With P the response of the slack to a force, J the slopes and g the objective's gradient, the move is
        P·(g − Jᵀλ), where the multipliers λ solve J·P·Jᵀ·λ = gap + J·P·g.
        """
        seeking = search.seeking[:, None]
        curvature = (
            np.where(seeking, search.dual, np.maximum(search.dual, search.weights / search.slack)) / search.slack
        )
        pull = seeking * search.weights / search.slack
        responses = self.polytope.equations.solve(curvature, np.concatenate([pull[None], slopes])).approach
        effects = slopes.transpose(1, 0, 2) @ responses.transpose(1, 2, 0)
        stiffness = _inverse(effects[:, :, 1:])
        multipliers = np.einsum("rkj,rj->rk", stiffness, gap + effects[:, :, 0])
        move = responses[0] - np.einsum("rk,krw->rw", multipliers, responses[1:])
        gain = (curvature * move**2).sum(axis=1)

        def merit(rows: Ints, length: Floats, gap: Floats) -> Floats:
            objective = (search.weights[rows] * np.log1p(length[:, None] * move[rows] / search.slack[rows])).sum(axis=1)
            lagrangian = search.seeking[rows] * (objective - (multipliers[rows] * gap).sum(axis=1))
            return lagrangian - np.einsum("rk,rkj,rj->r", gap, stiffness[rows], gap) / 2

        length = REACH / (-move / search.slack).max(axis=1, initial=REACH)
        rows = np.arange(len(gap))
        before = merit(rows, 0 * length, gap)
        for _ in range(HALVINGS):
            trial = search.slack[rows] + length[rows, None] * move[rows]
            rise = merit(rows, length[rows], self.gaps(trial, search.flat[rows])) - before[rows]
            rows = rows[~(rise >= 0.1 * length[rows] * gain[rows] * search.seeking[rows] - 1e-12)]
            if not len(rows):
                break
            length[rows] /= 2

        dual_move = seeking * (pull - curvature * move - search.dual)
        search.dual += REACH / (-dual_move / search.dual).max(axis=1, initial=REACH, keepdims=True) * dual_move
        search.slack += length[:, None] * move
        return gain


@dataclass
class _Search:
    """The state of `close_links`, for the rows that are still under way."""

    rows: Ints
    weights: Floats
    slack: Floats
    dual: Floats  # at the solution, slack · dual = weights
    flat: Floats
    seeking: Bools  # whether the objective is still being raised

    def __getitem__(self, rows: Bools) -> "_Search":
        return _Search(**{name: values[rows] for name, values in vars(self).items()})


def linked_parts(region: Region) -> dict[int, Part]:
    """The part of each group of blocks that has links."""
    links: dict[int, list[Link]] = {}
    for link in region.links:
        links.setdefault(region.group_of(link), []).append(link)
    return {group: Part(region, region.group == group, own) for group, own in sorted(links.items())}


def _inverse(matrices: Floats) -> Floats:
    """Of a stack of positive semi-definite matrices, with a ridge for links that follow from others."""
    diagonal = np.einsum("rkk->rk", matrices)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    scales = scale[:, :, None] * scale[:, None, :]
    return np.linalg.inv(matrices / scales + 1e-10 * np.eye(matrices.shape[1])) / scales
