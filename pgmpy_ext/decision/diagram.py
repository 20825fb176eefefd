"""An influence diagram whose variables are numbers, and what each decision needs to know."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from pgmpy_ext.tables.layout import Floats, Ints

FREE = -1  # in place of an entry's position: a decision's table, or another whose values do not matter
BEFORE = -1  # the stage of the evidence, which comes before the first decision's


class Utility(NamedTuple):
    """A value for each joint state of some variables. The first axis of `values` is that of draws, or has length 1."""

    axes: tuple[int, ...]
    values: Floats

    def spread(self, axes: Sequence[int]) -> Floats:
        """The values with these axes after the first, ready to broadcast. They must include its own."""
        size = dict(zip(self.axes, self.values.shape[1:]))
        values = self.values.transpose([0, *(1 + self.axes.index(axis) for axis in axes if axis in size)])
        return values.reshape([len(values), *(size.get(axis, 1) for axis in axes)])

    def given(self, evidence: dict[int, int]) -> "Utility":
        """The utility on those of its variables that the evidence leaves open."""
        picks = (evidence.get(axis, slice(None)) for axis in self.axes)
        return Utility(tuple(axis for axis in self.axes if axis not in evidence), self.values[(slice(None), *picks)])


@dataclass
class Diagram:
    """Chance variables, decisions and utilities. Decisions have no parents; they are numbered in order by stage.

    Attributes
    ----------
    families : each variable's parents, then itself.
    entries : each variable's table, as positions in a flat vector of probabilities, with an axis per member.
    decisions : the open decisions, first to last.
    observes : what each open decision is the first to see.
    """

    names: list[Hashable]
    families: list[list[int]]
    entries: list[Ints]
    utilities: list[Utility]
    decisions: list[int]
    observes: list[list[int]]
    evidence: dict[int, int]

    @cached_property
    def sizes(self) -> Ints:
        """The number of states or options of each variable."""
        return np.array([entries.shape[-1] for entries in self.entries], np.intp)

    @cached_property
    def known_from(self) -> dict[int, int]:
        """The stage from which each variable is known, in the order in which they become so. Nothing is forgotten."""
        stages = dict.fromkeys(self.evidence, BEFORE)
        for stage, (decision, seen) in enumerate(zip(self.decisions, self.observes)):
            for variable in (*seen, decision):
                stages.setdefault(variable, stage)
        return stages

    @cached_property
    def _place(self) -> dict[int, int]:
        return {variable: place for place, variable in enumerate(self.known_from)}

    def memory(self, stage: int) -> list[int]:
        """All that is known before this stage's decision is taken."""
        return list(self.known_from)[: self._place[self.decisions[stage]]]

    def in_order(self, variables: Iterable[int]) -> list[int]:
        """Known variables, in the order in which they become known."""
        return sorted(variables, key=self._place.__getitem__)

    @cached_property
    def _roots_first(self) -> list[int]:
        return list(TopologicalSorter({family[-1]: family[:-1] for family in self.families}).static_order())

    @cached_property
    def _last_cause(self) -> list[int]:
        """For each variable, the stage of the last decision that acts on it."""
        stages = [BEFORE] * len(self.names)
        for stage, decision in enumerate(self.decisions):
            stages[decision] = stage
        for variable in self._roots_first:
            stages[variable] = max(stages[member] for member in self.families[variable])
        return stages

    def stage_of(self, axes: Iterable[int]) -> int:
        """The stage of the last decision that can change a utility on these variables."""
        return max((self._last_cause[axis] for axis in axes), default=BEFORE)

    @cached_property
    def _informative_children(self) -> list[list[tuple[float, int]]]:
        """Each variable's children, with the stage from which the child or something below it is known."""
        stages = [self.known_from.get(variable, np.inf) for variable in range(len(self.names))]
        children: list[list[tuple[float, int]]] = [[] for _ in self.names]
        for child in reversed(self._roots_first):
            for parent in self.families[child][:-1]:
                stages[parent] = min(stages[parent], stages[child])
                children[parent].append((stages[child], child))
        return children

    def requisite(self, axes: Iterable[int], stage: int) -> tuple[list[int], list[int]]:
        """What the distribution of `axes` depends on at a stage: known variables, and the owners of tables.

        The known ones are those that the moral graph links to `axes` by a path through nothing known (Lauritzen and
        Nilsson, 2001). The search stops at them, so its cost does not grow with the length of the past.
        """
        known: set[int] = set()
        unknown: set[int] = set()
        owners: set[int] = set()
        waiting = list(axes)
        while waiting:
            variable = waiting.pop()
            if self.known_from.get(variable, np.inf) <= stage:
                known.add(variable)
            elif variable not in unknown:
                unknown.add(variable)
                children = [child for since, child in self._informative_children[variable] if since <= stage]
                for owner in {variable, *children} - owners:
                    owners.add(owner)
                    waiting += self.families[owner]
        return self.in_order(known - self.evidence.keys()), sorted(owners)
