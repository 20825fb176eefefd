"""A diagram's best policy and its choices for given rows, and how sure the posterior makes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgmpy_ext.decision.diagram import FREE, Diagram
from pgmpy_ext.decision.expectations import Part, RowExpectation
from pgmpy_ext.decision.induction import Induction, best, wins
from pgmpy_ext.inference.structure import as_rows
from pgmpy_ext.posterior import NetworkPosterior
from pgmpy_ext.posterior.intervals import central_interval
from pgmpy_ext.tables.layout import Bools, Floats, Ints, with_ancestors

N_DRAWS = 1000
FEWEST_DRAWS = 100
USUAL_VALUES = 100_000_000  # draws times the values that one takes to solve; a larger diagram gets fewer draws
VALUES_AT_A_TIME = 1 << 22


class PolicyDoubt(NamedTuple):
    """How sure a policy is."""

    probability_best: list[Floats]  # per stage, in the shape of the options' expected utilities
    interval: Floats  # (2,): of the policy's expected utility
    regret: float  # what choosing with knowledge of the true tables would gain, on average


class RowDoubt(NamedTuple):
    """How sure the choice for each of many rows is. The fields are those of `PolicyDoubt`, with the rows first."""

    probability_best: Floats  # (rows, options)
    lower: Floats
    upper: Floats
    regret: Floats

    def take(self, rows: Ints) -> "RowDoubt":
        """That of some rows."""
        return RowDoubt(*(values[rows] for values in self))


@dataclass
class Solver:
    """A diagram with the flat vector of the fitted probabilities, and their posterior if there is one."""

    diagram: Diagram
    probabilities: Floats
    posterior: NetworkPosterior | None

    @cached_property
    def _has_zeros(self) -> bool:
        return bool((self.probabilities == 0).any())

    @cached_property
    def _whole(self) -> Part:
        return Part(self.diagram, range(len(self.diagram.names)))

    def evidence_can_occur(self) -> bool:
        """Whether the model gives the diagram's evidence a chance."""
        return not self._has_zeros or bool(self._whole.can_occur(self.probabilities, self._whole.evidence_row())[0])

    def situations_that_can_occur(self, known: list[int]) -> Bools:
        """Which joint states of known variables have a chance under some earlier options."""
        if not self._has_zeros:
            return np.ones(self.diagram.sizes[known], bool)
        plan = self._whole.plan(self._whole.evidence_row(), known)
        return self._whole.joint(plan, self.probabilities[None], known)[0, 0] > 0

    def rows_that_can_occur(self, codes: Ints) -> Bools:
        """Which rows of codes (variables, rows) have a chance."""
        if not self._has_zeros:
            return np.ones(codes.shape[1], bool)
        return self._whole.can_occur(self.probabilities, as_rows(self._whole.graph, codes))

    def solve(self, induction: Induction) -> tuple[list[Floats], float]:
        """Under the fitted model: each stage's expected utilities by situation and option, and that of the whole."""
        options, pending = induction.run(self.probabilities[None])
        total = induction.expected_utility(self.probabilities[None], pending)[0, 0]
        return [options[stage][0] for stage in sorted(options)], float(total)

    def doubt(self, induction: Induction, options: list[Floats], estimate: float, level: float) -> PolicyDoubt:
        """How the policy that `solve` found fares under draws of the tables."""
        policy = {stage: best(values) for stage, values in enumerate(options)}
        n_wins = [np.zeros(values.shape) for values in options]
        batches = []
        for tables in self._draws(induction.cells):
            outcome = induction.run(tables, policy)
            batches.append(induction.expected_utility(tables, outcome.pending))
            for stage, values in outcome.options.items():
                n_wins[stage] += wins(values)
        optimal, followed = np.concatenate(batches, axis=1)
        shares = [count / len(optimal) for count in n_wins]
        regret = float((optimal - followed).mean().clip(0))
        return PolicyDoubt(shares, central_interval(followed, estimate, level), regret)

    def for_rows(self, stage: int, codes: Ints, level: float | None) -> tuple[Floats, RowDoubt | None]:
        """(rows, options): a decision's expected utilities given each row of codes; with a `level`, their doubt."""
        induction = Induction(self.diagram, until=stage)
        decision = self.diagram.decisions[stage]
        later = induction.run(self.probabilities[None])
        policy = {number: best(values[0]) for number, values in later.options.items()}
        n_options = self.diagram.sizes[decision]
        utility_cells = sum(int(self.diagram.sizes[list({decision, *axes})].prod()) for axes in induction.pending_axes)
        n_draws = 1 if level is None else N_DRAWS
        step = max(VALUES_AT_A_TIME // ((utility_cells + n_options) * n_draws + len(codes)), 1)
        n_rows = codes.shape[1]
        estimates = np.zeros((n_rows, n_options))
        doubt = RowDoubt(np.empty(estimates.shape), np.empty(n_rows), np.empty(n_rows), np.empty(n_rows))
        for first in range(0, n_rows, step):
            block = slice(first, first + step)
            rows = as_rows(self._whole.graph, codes[:, block])
            terms = [RowExpectation(self._whole, rows, decision, axes) for axes in induction.pending_axes]
            for term, worth in zip(terms, later.pending):
                estimates[block] += term.expect(self.probabilities[None], worth.optimal)[0]
            if level is not None:
                for whole, part in zip(doubt, self._doubt_for_rows(induction, policy, terms, estimates[block], level)):
                    whole[block] = part
        return estimates, None if level is None else doubt

    def _doubt_for_rows(
        self, induction: Induction, policy: dict[int, Ints], terms: list[RowExpectation], estimate: Floats, level: float
    ) -> RowDoubt:
        """How the options that are best by `estimate` (rows, options) fare under draws of the tables."""
        batches = []  # each (2, draws, rows, options): if later decisions are optimal, and if they follow `policy`
        for tables in self._draws(induction.cells):
            sums = np.zeros((2, len(tables), *estimate.shape))
            for term, worth in zip(terms, induction.run(tables, policy).pending):
                optimal = term.expect(tables, worth.optimal)
                sums[0] += optimal
                sums[1] += optimal if worth.followed is worth.optimal else term.expect(tables, worth.followed)
            batches.append(sums)
        optimal, followed = np.concatenate(batches, axis=1)
        chosen = followed[:, np.arange(len(estimate)), best(estimate)]
        regret = (optimal.max(-1) - chosen).mean(0).clip(0)
        lower, upper = central_interval(chosen, estimate.max(-1), level)
        return RowDoubt(wins(optimal) / len(optimal), lower, upper, regret)

    def _draws(self, cells: int) -> Iterator[Floats]:
        """Batches (draws, entries) of the tables that bear on some utility or observation."""
        assert self.posterior is not None
        diagram = self.diagram
        at_stake = [axis for utility in diagram.utilities for axis in utility.axes]
        found = with_ancestors(diagram.families, [*diagram.known_from, *at_stake])
        firsts = np.array([diagram.entries[variable].flat[0] for variable in found], np.intp)
        nodes = np.unique(self.posterior.layout.entry_node[firsts[firsts != FREE]])
        n_draws = min(max(USUAL_VALUES // cells, FEWEST_DRAWS), N_DRAWS)
        step = max(VALUES_AT_A_TIME // cells, 1)
        for batch in self.posterior.drawn_tables(nodes, n_draws):
            for first in range(0, len(batch), step):
                yield batch[first : first + step]
