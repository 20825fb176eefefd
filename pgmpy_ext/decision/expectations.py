"""Expected utilities in a diagram, through the inference engine."""

from collections.abc import Sequence

import numpy as np

from pgmpy_ext.decision.diagram import FREE, Diagram, Utility
from pgmpy_ext.inference.groups import merge_groups
from pgmpy_ext.inference.plan import Plan, TooLarge, ordered_groups, plan_joint
from pgmpy_ext.inference.rows import row_log_probabilities
from pgmpy_ext.inference.structure import as_rows, graph_of
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Floats, Ints


class Part:
    """The network of some tables of a diagram. Any other variable that they or `extra` name is a free root."""

    def __init__(self, diagram: Diagram, owners: Sequence[int], extra: Sequence[int] = ()) -> None:
        self.diagram = diagram
        members = {member for owner in owners for member in diagram.families[owner]}
        roots = sorted(members.union(extra).difference(owners))
        self.number = {variable: k for k, variable in enumerate([*owners, *roots])}
        families = [*(diagram.families[owner] for owner in owners), *([root] for root in roots)]
        self.graph = graph_of(
            [[self.number[v] for v in family] for family in families], diagram.sizes[list(self.number)]
        )
        entries = [
            *(diagram.entries[owner] for owner in owners),
            *(np.full(diagram.sizes[root], FREE) for root in roots),
        ]
        self.entries = np.concatenate(entries, axis=None)

    def tables(self, probabilities: Floats) -> Floats:
        """(draws, the part's entries) from the flat vectors (draws, entries) that the diagram points into."""
        tables = np.ones((len(probabilities), len(self.entries)))
        tables[:, self.entries != FREE] = probabilities[:, self.entries[self.entries != FREE]]
        return tables

    def evidence_row(self) -> Ints:
        """The one row that shows the diagram's evidence and nothing else."""
        return as_rows(self.graph, np.array([[self.diagram.evidence.get(variable, -1)] for variable in self.number]))

    def plan(self, rows: Ints, keep: Sequence[int]) -> Plan:
        """The plan for the joint distribution of `keep`. Raises ValueError, naming them, if it is too large."""
        try:
            return plan_joint(self.graph, rows, [self.number[v] for v in keep if self.diagram.sizes[v] > 1])
        except TooLarge as error:
            names = listing([self.diagram.names[variable] for variable in keep])
            raise ValueError(f"For {names}: {error} Observe fewer variables, or simplify the network.") from None

    def joint(self, plan: Plan, probabilities: Floats, keep: Sequence[int]) -> Floats:
        """(draws, groups, an axis for each of `keep`), from a plan for them."""
        shape = self.diagram.sizes[list(keep)]
        if not len(plan.keep):
            return np.ones((len(probabilities), 1, *shape))
        return plan.solve(self.tables(probabilities))[0].reshape(len(probabilities), -1, *shape)

    def can_occur(self, probabilities: Floats, rows: Ints) -> np.ndarray:
        """Whether each row has a chance under the flat vector `probabilities`."""
        plan = Plan(self.graph, ordered_groups(self.graph, rows))
        return row_log_probabilities(plan, self.tables(probabilities[None])[0]) > -np.inf


class Conditional:
    """The expectation of a utility on `axes`, for each joint state of the known variables that bear on it."""

    def __init__(self, diagram: Diagram, axes: Sequence[int], stage: int) -> None:
        self.given, owners = diagram.requisite(axes, stage)
        self.unknown = [axis for axis in axes if axis not in self.given]
        self.cells = int(diagram.sizes[self.given + self.unknown].prod(dtype=float))
        self._part = Part(diagram, owners, self.given) if self.unknown else None
        self._plan: Plan | None = None

    def expect(self, probabilities: Floats, utilities: Sequence[Utility]) -> list[Utility]:
        """Each utility's expectation. It is 0 for states that cannot occur."""
        if self._part is None:
            return list(utilities)
        keep = self.given + self.unknown
        self._plan = self._plan or self._part.plan(self._part.evidence_row(), keep)
        joint = self._part.joint(self._plan, probabilities, keep)[:, 0]
        return [Utility(tuple(self.given), _mean(joint, u.spread(keep), len(self.unknown))) for u in utilities]


class RowExpectation:
    """The expectation of a utility on `axes` for each option of a decision, given each of many rows."""

    def __init__(self, part: Part, rows: Ints, decision: int, axes: Sequence[int]) -> None:
        self.part = part
        self.decision = decision
        self.axes = [axis for axis in axes if axis != decision]
        self.codes = rows[:, [part.number[axis] for axis in self.axes]]
        # The variables to sum over are the utility's holes, so rows go together if they have the same.
        self.patterns = []
        holes, pattern = np.unique(self.codes < 0, axis=0, return_inverse=True)
        for k, is_hole in enumerate(holes):
            chosen = np.flatnonzero(pattern.ravel() == k)
            plan = part.plan(rows[chosen], [decision, *np.compress(is_hole, self.axes).astype(int).tolist()])
            groups, case = merge_groups(part.graph, plan.groups)
            case = case if len(plan.keep) else np.zeros(len(chosen), np.intp)
            self.patterns.append((is_hole, chosen, Plan(part.graph, groups, plan.keep), case))

    def expect(self, probabilities: Floats, utility: Utility) -> Floats:
        """(draws, rows, options)."""
        n_options = self.part.diagram.sizes[self.decision]
        result = np.empty((len(probabilities), len(self.codes), n_options))
        for is_hole, chosen, plan, case in self.patterns:
            seen = [axis for axis, hole in zip(self.axes, is_hole) if not hole]
            keep = [self.decision, *(axis for axis in self.axes if axis not in seen)]
            values = utility.spread(seen + keep)
            values = values[(slice(None), *self.codes[chosen][:, ~is_hole].T)] if seen else values[:, None]
            result[:, chosen] = _mean(self.part.joint(plan, probabilities, keep)[:, case], values, len(keep) - 1)
        return result


def _mean(joint: Floats, values: Floats, n_axes: int) -> Floats:
    """The mean of the values over the last axes, weighted by `joint`; 0 where that has no mass."""
    axes = tuple(range(-n_axes, 0))
    mass = joint.sum(axes)
    return (joint * values).sum(axes) / np.where(mass > 0, mass, 1)
