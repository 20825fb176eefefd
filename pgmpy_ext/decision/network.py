"""The decision network that users build, by name."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext.data.columns import check_frame, check_states, read_column
from pgmpy_ext.data.encoding import grid, labels
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.decision.diagram import FREE, Diagram, Utility
from pgmpy_ext.decision.sequence import decision_sequence
from pgmpy_ext.decision.solution import Solution
from pgmpy_ext.decision.utilities import utility_table
from pgmpy_ext.internals import network_of
from pgmpy_ext.messages import listing, position
from pgmpy_ext.posterior import NetworkPosterior
from pgmpy_ext.posterior.intervals import check_level
from pgmpy_ext.tables.layout import Floats, Ints, in_order
from pgmpy_ext.tables.network import Network

if TYPE_CHECKING:
    from pgmpy_ext.decision.solving import RowDoubt, Solver

Evidence = Mapping[Any, Any] | None


class DecisionNetwork:
    """Decisions and utilities over a fitted network, solved exactly.

    Parameters
    ----------
    model : DiscreteBayesianNetwork or NetworkPosterior
        A fitted model, or an estimator's `posterior_`, which also tells how sure each choice is. The tables are
        copied, so `model` is never changed and later fits do not reach this object.

    Examples
    --------
    >>> from pgmpy.factors.discrete import TabularCPD
    >>> model = DiscreteBayesianNetwork()
    >>> model.add_node("rain")
    >>> model.add_cpds(TabularCPD("rain", 2, [[0.25], [0.75]], state_names={"rain": ["yes", "no"]}))
    >>> network = DecisionNetwork(model).add_decision("umbrella", ["take", "leave"])
    >>> network = network.add_utility("comfort", ["umbrella", "rain"], [[-1, -1], [-8, 0]])
    >>> network.solve().expected_utility, network.value_of_information("rain", "umbrella")
    (-1.0, 0.75)
    """

    def __init__(self, model: DiscreteBayesianNetwork | NetworkPosterior) -> None:
        if not isinstance(model, DiscreteBayesianNetwork | NetworkPosterior):
            raise TypeError(
                f"The model is a {type(model).__name__}. Give a fitted DiscreteBayesianNetwork, or an estimator's "
                "posterior_."
            )
        self.decisions: dict[Hashable, list[Hashable]] = {}  # what each observes
        self.utilities: dict[Hashable, list[Hashable]] = {}  # what each depends on
        self._values: dict[Hashable, Floats] = {}  # of each utility
        unfitted: dict[Hashable, list[Hashable]] = {}  # nodes that must become decisions, with their parents
        if isinstance(model, NetworkPosterior):
            self._posterior: NetworkPosterior | None = model
            network = Network(model.layout, model.distribution.mean)
        else:
            self._posterior = None
            network = network_of(model, partly_fitted=True)
            fitted = {cpd.variable for cpd in model.cpds}
            unfitted = {node: list(model.predecessors(node)) for node in model if node not in fitted}
        layout = network.layout
        positions = np.arange(layout.size)
        self._probabilities = network.tables
        # Tables are kept as positions in the flat vector, so that the same diagram serves any draw of it.
        self._entries = {node: layout.table(positions, k) for k, node in enumerate(layout.nodes)}
        self._parents = {node: layout.family_names(k)[:-1] for k, node in enumerate(layout.nodes)}
        self._parents |= unfitted
        self._unfitted = set(unfitted)
        self.states = {v.name: list(v.states) for v in layout.variables if v.states != [None]}

    def add_decision(
        self, name: Hashable, options: Sequence[Any] | None = None, observes: Sequence[Hashable] = ()
    ) -> DecisionNetwork:
        """Add a decision, which knows `observes`, earlier decisions and all that those knew.

        If `name` is a node of the model, that node becomes the decision: it acts on its children, its own table
        and parents no longer count, and `options` may be left out or be some of its states.
        """
        if name in self.decisions or name in self.utilities:
            raise ValueError(f"{name!r} has been added already. Choose another name.")
        if options is None and name not in self.states:
            raise ValueError(f"The decision {name!r} has no states in the model. List its options.")
        observed = self._names(observes)
        choices = self.states[name] if options is None else check_states(name, options)
        if name in self.states:
            variable = self._variable(name)
            picks = [variable.code(option) for option in choices]
            for node, parents in self._parents.items():
                if name in parents and node not in self._unfitted:
                    self._entries[node] = self._entries[node].take(picks, parents.index(name))
            for utility, variables in self.utilities.items():
                if name in variables:
                    self._values[utility] = self._values[utility].take(picks, variables.index(name))
        self.states[name] = choices
        self.decisions[name] = observed
        self._parents[name] = []
        self._entries[name] = np.full(len(choices), FREE)
        self._unfitted.discard(name)
        return self

    def add_utility(self, name: Hashable, on: Sequence[Hashable], utility: Any) -> DecisionNetwork:
        """Add a utility, which depends on the variables and decisions in `on`. All utilities are summed.

        `utility` is a function of their states, in that order; a dict keyed by tuples of states, or nested; a
        Series or DataFrame indexed by them; or an array with an axis for each.
        """
        if name in self._parents or name in self.utilities:
            raise ValueError(f"{name!r} is in the network already. Choose another name for the utility.")
        variables = self._names(on)
        for variable in variables:
            if variable not in self.states:
                position(variable, self.states, f"the variables and decisions that the utility {name!r} may depend on,")
        self._values[name] = utility_table(name, [self._variable(variable) for variable in variables], utility)
        self.utilities[name] = variables
        return self

    @property
    def graph(self) -> nx.DiGraph:
        """All nodes and arcs. Each node's attribute `kind` is "chance", "decision" or "utility"."""
        graph = nx.DiGraph()
        for kind, parents in (("chance", self._parents), ("decision", self.decisions), ("utility", self.utilities)):
            graph.add_nodes_from(parents, kind=kind)
            graph.add_edges_from((parent, node) for node in parents for parent in parents[node])
        return graph

    def solve(self, evidence: Evidence = None, level: float = 0.9) -> Solution:
        """The optimal policy, given `evidence` that is known before any open decision.

        Evidence on a decision means that it has been taken. `level` is that of the interval which a posterior gives.
        """
        from pgmpy_ext.decision.induction import Induction, best

        check_level(level)
        solver = self._solver(evidence, self.decisions)
        induction = Induction(solver.diagram)
        options, expected_utility = solver.solve(induction)
        solution = Solution(expected_utility, {}, {})
        for stage, values in enumerate(options):
            *known, decision = induction.stages[stage].axes
            name = solver.diagram.names[decision]
            policy = self._by_situation(solver, known, name, values)
            solution.policy[name] = policy
            solution.choices[name] = pd.Series(policy.columns[best(policy.to_numpy())], policy.index, name=name)
        if self._posterior is not None:
            doubt = solver.doubt(induction, options, expected_utility, level)
            solution.probability_best = {
                name: self._by_situation(solver, induction.stages[stage].axes[:-1], name, doubt.probability_best[stage])
                for stage, name in enumerate(solution.policy)
            }
            solution.expected_utility_interval = float(doubt.interval[0]), float(doubt.interval[1])
            solution.expected_regret = doubt.regret
        return solution

    def value_of_information(self, variable: Any, decision: Hashable, evidence: Evidence = None) -> float:
        """How much expected utility is gained if a variable, or a list of them, is known before a decision."""
        from pgmpy_ext.decision.induction import Induction

        position(decision, self.decisions, "the decisions")
        informed = {**self.decisions, decision: [*self.decisions[decision], *self._names(variable)]}
        solvers = [self._solver(evidence, observes) for observes in (informed, self.decisions)]
        with_it, without = (solver.solve(Induction(solver.diagram))[1] for solver in solvers)
        return max(with_it - without, 0.0)

    def expected_utilities(self, data: pd.DataFrame, decision: Hashable | None = None) -> pd.DataFrame:
        """For each row, the expected utility of each option, as in `Solution.policy`.

        A row supplies what the decision observes and remembers; other columns are ignored. A hole is averaged over.
        `decision` may be left out if there is only one.
        """
        table, _ = self._for_rows(data, decision, level=None)
        return table

    def decide(self, data: pd.DataFrame, decision: Hashable | None = None) -> pd.Series:
        """The best option for each row. See `expected_utilities`."""
        from pgmpy_ext.decision.induction import best

        table = self.expected_utilities(data, decision)
        return pd.Series(table.columns[best(table.to_numpy())], data.index, name=table.columns.name)

    def probability_best(self, data: pd.DataFrame, decision: Hashable | None = None) -> pd.DataFrame:
        """For each row, the chance that each option is the best. It needs a posterior. See `expected_utilities`."""
        table, doubt = self._for_rows(data, decision, level=0.9)  # the level changes only the unused interval
        assert doubt is not None
        return pd.DataFrame(doubt.probability_best, table.index, table.columns)

    def assess(self, data: pd.DataFrame, decision: Hashable | None = None, level: float = 0.9) -> pd.DataFrame:
        """For each row, the best option and how sure it is. It needs a posterior. See `expected_utilities`.

        Returns
        -------
        DataFrame
            The `choice`, its `probability_best`, its `expected_utility` with the `lower` and `upper` bound of that,
            and the `expected_regret`: what knowing the true tables would be worth for this case.
        """
        from pgmpy_ext.decision.induction import best

        check_level(level)
        table, doubt = self._for_rows(data, decision, level)
        assert doubt is not None
        rows = np.arange(len(table))
        chosen = best(table.to_numpy())
        columns = {
            "choice": table.columns[chosen],
            "probability_best": doubt.probability_best[rows, chosen],
            "expected_utility": table.to_numpy()[rows, chosen],
            "lower": doubt.lower,
            "upper": doubt.upper,
            "expected_regret": doubt.regret,
        }
        return pd.DataFrame(columns, table.index)

    def _by_situation(self, solver: Solver, known: list[int], decision: Hashable, values: Floats) -> pd.DataFrame:
        """A row for each situation that can arise, and a column for each option."""
        names = [solver.diagram.names[variable] for variable in known]
        index = grid(names, [self.states[name] for name in names]) if names else pd.Index(["always"])
        table = pd.DataFrame(values.reshape(len(index), -1), index, labels(self.states[decision], decision))
        possible = solver.situations_that_can_occur(known).ravel()
        return table if possible.all() else table[possible]

    def _for_rows(
        self, data: pd.DataFrame, decision: Hashable | None, level: float | None
    ) -> tuple[pd.DataFrame, RowDoubt | None]:
        """Each option's expected utility for each row and, if there is a `level`, how sure the choices are."""
        if level is not None and self._posterior is None:
            raise ValueError("A model's tables are taken as known. For their doubt, build on estimator.posterior_.")
        if decision is None and len(self.decisions) != 1:
            raise ValueError(f"The decisions are {listing(self.decisions)}. Say which one to take.")
        name = next(iter(self.decisions)) if decision is None else decision
        position(name, self.decisions, "the decisions")
        solver = self._solver(None, self.decisions)
        stage = solver.diagram.decisions.index(solver.diagram.names.index(name))
        codes, case = self._distinct_cases(solver, stage, data)
        values, doubt = solver.for_rows(stage, codes, level)
        table = pd.DataFrame(values[case], data.index, labels(self.states[name], name))
        return table, None if doubt is None else doubt.take(case)

    def _distinct_cases(self, solver: Solver, stage: int, data: pd.DataFrame) -> tuple[Ints, Ints]:
        """The codes (variables, cases) of the distinct rows, as far as a decision knows them, and each row's case."""
        names = solver.diagram.names
        known = solver.diagram.memory(stage)
        check_frame(data, [names[variable] for variable in known])
        columns = {}
        case = np.zeros(len(data), np.intp)
        for variable in known:
            name = names[variable]
            column = read_column(name, data[name]).recode(self._variable(name), "Correct the data.")
            columns[variable] = column
            if name in self.decisions and column.min(initial=0) < 0:
                row = data.index.tolist()[column.argmin()]
                raise ValueError(f"The row {row!r} lacks the earlier decision {name!r}. Fill it in.")
            case = pd.factorize(case * (len(self.states[name]) + 1) + column)[0]
        example = np.zeros(case.max(initial=-1) + 1, np.intp)
        example[case] = np.arange(len(data))
        codes = np.full((len(names), len(example)), -1, np.int32)
        for variable, column in columns.items():
            codes[variable] = column[example]
        if len(impossible := np.flatnonzero(~solver.rows_that_can_occur(codes)[case])):
            row = impossible[0]
            found = {names[v]: self.states[names[v]][column[row]] for v, column in columns.items() if column[row] >= 0}
            raise ValueError(
                f"The row {data.index.tolist()[row]!r}, with {found}, is impossible in the model. Check both."
            )
        return codes, case

    def _solver(self, evidence: Evidence, observes: Mapping[Hashable, list[Hashable]]) -> Solver:
        """The network by numbers, checked, with these observations for the decisions."""
        from pgmpy_ext.decision.solving import Solver

        if not self.utilities:
            raise ValueError("The network has no utility, so no option is better than another. Call add_utility.")
        if unfitted := [node for node in self._parents if node in self._unfitted]:
            raise ValueError(f"{listing(unfitted)} have no tables. Fit the model first, or add them as decisions.")
        number = {name: k for k, name in enumerate(self._parents)}
        for decision, seen in observes.items():
            for variable in seen:
                if variable not in number:
                    position(variable, number, f"the variables that {decision!r} may observe,")
        evidence = dict({} if evidence is None else evidence)
        fixed = {position(v, number, "the variables"): self._variable(v).code(state) for v, state in evidence.items()}
        sequence = decision_sequence(self._parents, observes, evidence)
        open_decisions = [decision for decision in sequence if decision not in evidence]
        seen_by = [[number[variable] for variable in observes[decision]] for decision in open_decisions]
        if open_decisions:  # the first of them remembers what the decisions that have been taken observed
            remembered = [number[v] for decision in sequence if decision in evidence for v in observes[decision]]
            seen_by[0] = remembered + seen_by[0]
        diagram = Diagram(
            names=list(number),
            families=[[number[member] for member in (*parents, node)] for node, parents in self._parents.items()],
            entries=[self._entries[node] for node in number],
            utilities=[
                Utility(tuple(number[variable] for variable in on), self._values[name][None]).given(fixed)
                for name, on in self.utilities.items()
            ],
            decisions=[number[decision] for decision in open_decisions],
            observes=seen_by,
            evidence=fixed,
        )
        solver = Solver(diagram, self._probabilities, self._posterior)
        if fixed and not solver.evidence_can_occur():
            raise ValueError(f"The evidence {evidence} is impossible in the model. Check both.")
        return solver

    def _variable(self, name: Hashable) -> Variable:
        return Variable(name, self.states[name])

    def _names(self, names: Any) -> list[Hashable]:
        """One name or a collection of them, as a list."""
        if isinstance(names, Hashable) and (names in self.states or not isinstance(names, tuple)):
            return [names]
        listed = in_order(names) if isinstance(names, set) else list(names)
        if len(set(listed)) < len(listed):
            raise ValueError(f"{listing(listed)} names a variable twice. List each once.")
        return listed
