"""Backward induction, under one set of tables or under many draws of them.

The utilities that the last decision can change are replaced by one: their best expected sum, as a function of what
that decision needs to know. The decision then matters no more, and the one before is the last. So the work grows
with the number of decisions, not with its square.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgmpy_ext.decision.diagram import BEFORE, Diagram, Utility
from pgmpy_ext.decision.expectations import Conditional
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Bools, Floats, Ints

MAX_POLICY = 5_000_000  # situations times options
ROUNDING = 1e-13  # options whose expected utilities differ by a smaller share than this are tied


class Stage(NamedTuple):
    """A decision, or for `BEFORE` none, with the utilities that it is the last to change."""

    axes: list[int]  # what it needs to know, then the decision
    terms: list[tuple[int, Conditional]]  # a utility's number, and how to take its expectation


class Worth(NamedTuple):
    """A utility if later decisions are the best under each draw, and if they follow a policy fixed beforehand."""

    optimal: Utility
    followed: Utility


class Outcome(NamedTuple):
    """What backward induction gives."""

    options: dict[int, Floats]  # by stage: (draws, situations..., options), the expected utilities
    pending: list[Worth]  # the utilities of the stage at which it stopped


class Induction:
    """The plan for solving the decisions after the stage `until`, from the last back.

    Raises ValueError if a policy would be too large.
    """

    def __init__(self, diagram: Diagram, until: int = BEFORE) -> None:
        self.diagram = diagram
        self.stages: dict[int, Stage] = {}
        scopes = [utility.axes for utility in diagram.utilities]
        at_stake: dict[int, list[int]] = {stage: [] for stage in range(BEFORE, len(diagram.decisions))}
        for number, axes in enumerate(scopes):
            at_stake[diagram.stage_of(axes)].append(number)
        for stage in range(len(diagram.decisions) - 1, until, -1):
            decision = diagram.decisions[stage]
            terms = [(number, Conditional(diagram, scopes[number], stage)) for number in at_stake[stage]]
            known = diagram.in_order({variable for _, term in terms for variable in term.given} - {decision})
            self._check_size(stage, known)
            self.stages[stage] = Stage([*known, decision], terms)
            at_stake[diagram.stage_of(known)].append(len(scopes))
            scopes.append(tuple(known))
        self._pending = at_stake[until]
        self.pending_axes = [scopes[number] for number in self._pending]
        self._totals = [Conditional(diagram, axes, BEFORE) for axes in self.pending_axes] if until == BEFORE else []

    @property
    def cells(self) -> int:
        """About how many values one set of tables takes to solve."""
        policies = sum(int(self.diagram.sizes[stage.axes].prod()) for stage in self.stages.values())
        terms = [*(term for stage in self.stages.values() for _, term in stage.terms), *self._totals]
        return 1 + policies + sum(term.cells for term in terms)

    def run(self, probabilities: Floats, policy: dict[int, Ints] | None = None) -> Outcome:
        """Solve under each of `probabilities` (draws, entries). `policy` has each stage's option by situation."""
        worths = [Worth(utility, utility) for utility in self.diagram.utilities]
        options = {}
        for number, (axes, terms) in self.stages.items():
            sums = np.zeros((2, len(probabilities), *self.diagram.sizes[axes]))
            for utility, term in terms:
                for total, expected in zip(sums, term.expect(probabilities, worths[utility])):
                    total += expected.spread(axes)
            optimal, followed = sums
            options[number] = optimal
            chosen = best(optimal) if policy is None else policy[number][None]
            followed = np.take_along_axis(followed, chosen[..., None], axis=-1)[..., 0]
            worths.append(Worth(Utility(tuple(axes[:-1]), optimal.max(-1)), Utility(tuple(axes[:-1]), followed)))
        return Outcome(options, [worths[number] for number in self._pending])

    def expected_utility(self, probabilities: Floats, pending: Sequence[Worth]) -> Floats:
        """(2, draws): that of all utilities together, under optimal decisions and under the policy followed."""
        totals = np.zeros((2, len(probabilities)))
        for term, worth in zip(self._totals, pending):
            for total, expected in zip(totals, term.expect(probabilities, worth)):
                total += expected.values
        return totals

    def _check_size(self, stage: int, known: list[int]) -> None:
        diagram = self.diagram
        decision = diagram.decisions[stage]
        cells = diagram.sizes[[*known, decision]].prod(dtype=float)
        if cells <= MAX_POLICY:
            return
        observed = [diagram.names[variable] for variable in known if variable in diagram.observes[stage]]
        remembered = [diagram.names[variable] for variable in known if variable not in diagram.observes[stage]]
        causes = [f"its {diagram.sizes[decision]:,} options"]
        remedies = ["give some as evidence", "call decide() on the cases that you have"]
        if observed:
            causes.append(f"its observations {listing(observed)}")
        if remembered:
            causes.append(f"what it remembers from earlier decisions, {listing(remembered)}")
            remedies.insert(0, "let it observe a variable that sums up that past")
        else:
            remedies.insert(0, "let it observe less")
        raise ValueError(
            f"The policy of {diagram.names[decision]!r} would have {cells:,.0f} entries, and the limit is "
            f"{MAX_POLICY:,}. That comes from {' and '.join(causes)}. To make it smaller, {', or '.join(remedies)}."
        )


def is_best(values: Floats) -> Bools:
    """Along the last axis, which options are best up to rounding."""
    top = values.max(-1, keepdims=True)
    return values >= top - ROUNDING * np.abs(top)


def best(values: Floats) -> Ints:
    """Along the last axis, the first option that is best."""
    return is_best(values).argmax(-1)


def wins(values: Floats) -> Floats:
    """In how many of the draws along the first axis each option is the best. Options that tie share a draw."""
    winners = is_best(values)
    return (winners / winners.sum(-1, keepdims=True)).sum(0)
