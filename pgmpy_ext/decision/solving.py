"""A diagram's best policy and its choices for given rows, and how sure the posterior makes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgmpy_ext.decision.diagram import FREE, Diagram
from pgmpy_ext.decision.expectations import Part, RowExpectation
from pgmpy_ext.decision.induction import Induction, best, wins
from pgmpy_ext.inference.structure import as_rows
from pgmpy_ext.posterior import NetworkPosterior
from pgmpy_ext.posterior.intervals import central_interval
from pgmpy_ext.tables.layout import Bools, Floats, Ints

N_DRAWS = 1000
FEWEST_DRAWS = 100
USUAL_VALUES = 100_000_000  # draws times the values that one takes to solve; a larger diagram gets fewer draws
VALUES_AT_A_TIME = 1 << 22


class Doubt(NamedTuple):
    """How sure a policy is, or the choice for each of many rows."""

    probability_best: list[Floats]  # per stage, in the shape of the options' expected utilities
    interval: Floats  # (2, ...): of the expected utility of what was chosen
    regret: Floats  # what choosing with knowledge of the true tables would gain, on average

    def for_rows(self, case: Ints) -> "Doubt":
        """That of each row, from that of each distinct case; nothing if no doubt was asked for."""
        if not self.probability_best:
            return self
        return Doubt([self.probability_best[0][case]], self.interval[:, case], self.regret[case])


@dataclass
class Solver:
    """A diagram with the flat vector of the fitted probabilities, and their posterior if there is one."""

    diagram: Diagram
    probabilities: Floats
    posterior: NetworkPosterior | None

    def __post_init__(self) -> None:
        self._has_zeros = bool((self.probabilities == 0).any())
        self._part: Part | None = None

    @property
    def _whole(self) -> Part:
        self._part = self._part or Part(self.diagram, range(len(self.diagram.names)))
        return self._part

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

    def doubt(self, induction: Induction, options: list[Floats], estimate: float, level: float) -> Doubt:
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
        return Doubt(shares, central_interval(followed, estimate, level), (optimal - followed).mean().clip(0))

    def for_rows(self, stage: int, codes: Ints, level: float | None) -> tuple[Floats, Doubt]:
        """(rows, options): a decision's expected utilities given each row of codes; with a `level`, their doubt."""
        induction = Induction(self.diagram, until=stage)
        decision = self.diagram.decisions[stage]
        later = induction.run(self.probabilities[None])
        policy = {number: best(values[0]) for number, values in later.options.items()}
        row_cells = sum(int(self.diagram.sizes[list({decision, *axes})].prod()) for axes in induction.pending_axes)
        row_cells += self.diagram.sizes[decision]
        step = max(VALUES_AT_A_TIME // (row_cells * (1 if level is None else N_DRAWS) + len(codes)), 1)
        estimates = [np.zeros((0, self.diagram.sizes[decision]))]
        doubts = [Doubt(estimates[:], np.zeros((2, 0)), np.zeros(0))]
        for first in range(0, codes.shape[1], step):
            rows = as_rows(self._whole.graph, codes[:, first : first + step])
            terms = [RowExpectation(self._whole, rows, decision, axes) for axes in induction.pending_axes]
            estimate = np.zeros((len(rows), self.diagram.sizes[decision]))
            for term, worth in zip(terms, later.pending):
                estimate += term.expect(self.probabilities[None], worth.optimal)[0]
            estimates.append(estimate)
            if level is not None:
                doubts.append(self._doubt_for_rows(induction, policy, terms, estimate, level))
        if level is None:
            return np.concatenate(estimates), Doubt([], np.zeros(0), np.zeros(0))
        shares = np.concatenate([doubt.probability_best[0] for doubt in doubts])
        intervals = np.hstack([doubt.interval for doubt in doubts])
        return np.concatenate(estimates), Doubt([shares], intervals, np.hstack([doubt.regret for doubt in doubts]))

    def _doubt_for_rows(
        self, induction: Induction, policy: dict[int, Ints], terms: list[RowExpectation], estimate: Floats, level: float
    ) -> Doubt:
        batches = []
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
        return Doubt([wins(optimal) / len(optimal)], central_interval(chosen, estimate.max(-1), level), regret)

    def _draws(self, cells: int) -> Iterator[Floats]:
        """Batches (draws, entries) of the tables that bear on some utility or observation."""
        assert self.posterior is not None
        diagram = self.diagram
        found: set[int] = set()
        waiting = [*diagram.known_from, *(axis for utility in diagram.utilities for axis in utility.axes)]
        while waiting:
            if (variable := waiting.pop()) not in found:
                found.add(variable)
                waiting += diagram.families[variable]
        firsts = np.array([diagram.entries[variable].flat[0] for variable in found], np.intp)
        nodes = np.unique(self.posterior.layout.entry_node[firsts[firsts != FREE]])
        n_draws = min(max(USUAL_VALUES // cells, FEWEST_DRAWS), N_DRAWS)
        step = max(VALUES_AT_A_TIME // cells, 1)
        for batch in self.posterior.drawn_tables(nodes, n_draws):
            for first in range(0, len(batch), step):
                yield batch[first : first + step]
