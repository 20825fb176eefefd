"""Backward induction on an influence diagram whose variables are numbers."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pgmpy_ext.decision.factors import MAX_CELLS, ROWS, Factor, contract, elimination_order
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Floats, Ints

MAX_POLICY = 5_000_000  # situations times options
CELLS_AT_A_TIME = 1 << 20  # when deciding for many rows


@dataclass
class Diagram:
    """A decision has a table too: uniform until it is solved, and then its policy."""

    names: list[Hashable]
    sizes: dict[int, int]
    tables: dict[int, Factor]  # a variable's parents, then itself
    utilities: list[Factor]
    memory: dict[int, list[int]]  # what each decision knows; the decisions are in order
    evidence: dict[int, int] = field(default_factory=dict)

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """These variables and all above them."""
        found, stack = set(), list(variables)
        while stack:
            if (variable := stack.pop()) not in found:
                found.add(variable)
                stack += self.tables[variable].axes[:-1]
        return found

    def at_stake(self, decision: int) -> list[Factor]:
        """The utilities that a decision can change."""
        return [utility for utility in self.utilities if decision in self.ancestors(utility.axes)]

    def requisite(self, decision: int, known: Iterable[int]) -> list[int]:
        """Those of the known variables that can change a decision (Lauritzen and Nilsson, 2001).

        They are the ones that the moral graph links to the utilities at stake by a path through nothing known.
        """
        blocked = {*known, *self.evidence, decision}
        stack = [axis for utility in self.at_stake(decision) for axis in utility.axes]
        near: dict[int, set[int]] = {}
        for variable in self.ancestors([*stack, *blocked]):
            for axis in self.tables[variable].axes:
                near.setdefault(axis, set()).update(self.tables[variable].axes)
        reached = set()
        while stack:
            if (variable := stack.pop()) not in reached:
                reached.add(variable)
                stack += () if variable in blocked else near[variable]
        return [variable for variable in known if variable in reached and variable not in self.evidence]

    def joint(self, keep: Sequence[int], findings: Sequence[Factor] = ()) -> Floats:
        """Proportional to the probability of `keep`, the evidence and the findings, which are on the axis of rows."""
        observed = [Factor((v,), np.eye(self.sizes[v])[state]) for v, state in self.evidence.items()] + list(findings)
        needed = self.ancestors(axis for axis in (*keep, *(f.axes[-1] for f in observed)) if axis != ROWS)
        factors = [*observed, *(self.tables[variable] for variable in sorted(needed))]
        sizes = {**self.sizes, ROWS: 1}
        order, cells = elimination_order([factor.axes for factor in factors], keep, sizes)
        if cells > MAX_CELLS:
            raise ValueError(
                f"Exact inference on {listing([self.names[v] for v in keep if v != ROWS])} needs a table of {cells:,} "
                f"cells, and the limit is {MAX_CELLS:,}. Observe fewer variables, or simplify the network."
            )
        if not findings:
            return contract(factors, keep, order)
        n, step = len(findings[0].values), max(CELLS_AT_A_TIME // cells, 1)
        parts = [
            [Factor(f.axes, f.values[first : first + step]) if ROWS in f.axes else f for f in factors]
            for first in range(0, n, step)
        ]
        return np.concatenate([contract(part, keep, order) for part in parts])

    def expected(self, utilities: Sequence[Factor], given: Sequence[int], findings: Sequence[Factor] = ()) -> Floats:
        """The expected sum of the utilities for each state of `given`; NaN where that cannot happen."""
        total = np.zeros(())
        for utility in utilities or [Factor((), np.zeros(()))]:
            axes = [*given, *(axis for axis in utility.axes if axis not in given)]
            joint, rest = self.joint(axes, findings), tuple(range(len(given), len(axes)))
            mass = joint.sum(rest)
            total = total + (joint * utility.spread(axes)).sum(rest) / np.where(mass > 0, mass, np.nan)
        return total

    def solve(self, until: int | None = None) -> dict[int, Factor]:
        """Replace the decisions' tables by optimal policies, from the last back to, but not including, `until`.

        Returns each solved decision's expected utilities, by what it needs to know and by option.
        """
        solved = {}
        for decision in reversed(self.memory):
            if decision == until:
                break
            axes = (*self.requisite(decision, self.memory[decision]), decision)
            if (cells := math.prod(self.sizes[axis] for axis in axes)) > MAX_POLICY:
                raise ValueError(
                    f"The policy of {self.names[decision]!r} would have {cells:,} entries, for the observations "
                    f"{listing([self.names[v] for v in axes[:-1]])}, and the limit is {MAX_POLICY:,}. Let it observe "
                    "less, give some as evidence, or call decide() on the cases that you have."
                )
            solved[decision] = Factor(axes, self.expected(self.at_stake(decision), axes))
            self.tables[decision] = Factor(axes, np.eye(self.sizes[decision])[best(solved[decision].values)])
        return dict(reversed(solved.items()))

    def for_rows(self, decision: int, codes: Mapping[int, Ints], n_rows: int) -> Floats:
        """(rows, options): a decision's expected utilities given each row's codes, where -1 is unknown."""
        findings = [Factor((ROWS, decision), np.ones((n_rows, self.sizes[decision])))]
        for variable, states in codes.items():
            indicators = np.vstack([np.eye(self.sizes[variable]), np.ones(self.sizes[variable])])
            findings.append(Factor((ROWS, variable), indicators[states]))
        return self.expected(self.at_stake(decision), (ROWS, decision), findings)


def best(values: Floats) -> Ints:
    """Along the last axis, the first option that is best up to rounding."""
    values = np.nan_to_num(values)
    top = values.max(-1, keepdims=True)
    return (values >= top - 1e-13 * np.abs(top)).argmax(-1)
