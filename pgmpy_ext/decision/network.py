"""The decision network that users build, by name."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext.data.columns import check_frame, check_states, read_column
from pgmpy_ext.data.encoding import grid, labels
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.decision.diagram import Diagram, best
from pgmpy_ext.decision.factors import Factor
from pgmpy_ext.decision.utilities import utility_table
from pgmpy_ext.internals import values_of
from pgmpy_ext.messages import listing, position
from pgmpy_ext.tables.layout import in_order

Evidence = Mapping[Any, Any] | None


@dataclass
class Solution:
    """The best way to take every decision.

    Attributes
    ----------
    expected_utility : float
        Of all utilities together, under the optimal policy and given the evidence.
    policy : dict of DataFrame
        Per decision, a row for each situation that can arise and a column for each option. It holds the expected
        sum of the utilities that the decision can change, if later decisions are optimal. Observations that cannot
        change the decision are left out.
    choices : dict of Series
        Per decision, the best option in each of those situations; the first listed if several are.
    """

    expected_utility: float
    policy: dict[Hashable, pd.DataFrame]
    choices: dict[Hashable, pd.Series]


class DecisionNetwork:
    """Decisions and utilities over a fitted network, solved exactly.

    The network's tables are copied, so `model` is never changed and later fits do not reach this object.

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

    def __init__(self, model: DiscreteBayesianNetwork) -> None:
        if not isinstance(model, DiscreteBayesianNetwork):
            raise TypeError(f"The model is a {type(model).__name__}. Give a fitted DiscreteBayesianNetwork.")
        self.states: dict[Hashable, list[Any]] = {}
        self.decisions: dict[Hashable, list[Hashable]] = {}  # what each observes
        self.utilities: dict[Hashable, list[Hashable]] = {}  # what each depends on
        self._parents = {node: list(model.predecessors(node)) for node in model}
        self._tables: dict[Hashable, Any] = {}
        for cpd in model.cpds:
            for variable, states in cpd.state_names.items():
                known = self.states.setdefault(variable, list(states))
                if set(known) != set(states):
                    raise ValueError(f"The model gives {variable!r} the states {known} and {states}. Name them alike.")
        for cpd in model.cpds:
            family = [*self._parents[cpd.variable], cpd.variable]
            if set(family) == set(cpd.variables):
                self._tables[cpd.variable] = values_of(cpd, family, [self.states[v] for v in family]).copy()
            if set(family) != set(cpd.variables) or np.abs(self._tables[cpd.variable].sum(-1) - 1).max() > 0.01:
                raise ValueError(
                    f"The table of {cpd.variable!r} does not fit its parents or sum to 1. See check_model()."
                )

    def add_decision(
        self, name: Hashable, options: Sequence[Any] | None = None, observes: Sequence[Hashable] = ()
    ) -> "DecisionNetwork":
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
            picks = [position(option, self.states[name], f"the states of {name!r}, which are") for option in choices]
            for node, parents in (*self._parents.items(), *self.utilities.items()):
                if name in parents and node in self._tables:
                    self._tables[node] = self._tables[node].take(picks, parents.index(name))
        self.states[name], self.decisions[name], self._parents[name] = choices, observed, []
        self._tables[name] = np.full(len(choices), 1 / len(choices))
        return self

    def add_utility(self, name: Hashable, on: Sequence[Hashable], utility: Any) -> "DecisionNetwork":
        """Add a utility, which depends on the variables and decisions in `on`. All utilities are summed.

        `utility` is a function of their states, in that order; a dict keyed by tuples of states, or nested; a
        Series or DataFrame indexed by them; or an array with an axis for each.
        """
        if name in self._parents or name in self.utilities:
            raise ValueError(f"{name!r} is in the network already. Choose another name for the utility.")
        variables = self._names(on)
        for variable in variables:
            position(variable, self.states, f"the variables and decisions that the utility {name!r} may depend on,")
        self._tables[name] = utility_table(name, variables, [self.states[v] for v in variables], utility)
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

    def solve(self, evidence: Evidence = None) -> Solution:
        """The optimal policy, given `evidence` that is known before any open decision.

        Evidence on a decision means that it has been taken.
        """
        diagram = self._diagram(evidence, self.decisions)
        policy, choices = {}, {}
        for decision, (axes, values) in diagram.solve().items():
            name, known = diagram.names[decision], [diagram.names[axis] for axis in axes[:-1]]
            index = grid(known, [self.states[variable] for variable in known]) if known else pd.Index(["always"])
            table = values.reshape(len(index), -1)
            possible, options = ~np.isnan(table).any(1), labels(self.states[name], name)
            index, table = (index, table) if possible.all() else (index[possible], table[possible])
            policy[name], choices[name] = (
                pd.DataFrame(table, index, options),
                pd.Series(options[best(table)], index, name=name),
            )
        return Solution(float(diagram.expected(diagram.utilities, ())), policy, choices)

    def value_of_information(self, variable: Any, decision: Hashable, evidence: Evidence = None) -> float:
        """How much expected utility is gained if a variable, or a list of them, is known before a decision."""
        position(decision, self.decisions, "the decisions")
        informed = {**self.decisions, decision: [*self.decisions[decision], *self._names(variable)]}
        values = []
        for observes in (informed, self.decisions):
            diagram = self._diagram(evidence, observes)
            diagram.solve()
            values.append(float(diagram.expected(diagram.utilities, ())))
        return max(values[0] - values[1], 0.0)

    def expected_utilities(self, data: pd.DataFrame, decision: Hashable | None = None) -> pd.DataFrame:
        """For each row, the expected utility of each option, as in `Solution.policy`.

        A row supplies what the decision observes and remembers; other columns are ignored. A hole is averaged over.
        `decision` may be left out if there is only one.
        """
        if decision is None and len(self.decisions) != 1:
            raise ValueError(f"The decisions are {listing(self.decisions)}. Say which one to take.")
        name = next(iter(self.decisions)) if decision is None else decision
        position(name, self.decisions, "the decisions")
        diagram = self._diagram(None, self.decisions)
        number = diagram.names.index(name)
        diagram.solve(until=number)
        known = [diagram.names[variable] for variable in diagram.memory[number]]
        check_frame(data, known)
        codes = [read_column(v, data[v]).recode(Variable(v, self.states[v]), "Correct the data.") for v in known]
        case = np.zeros(len(data), np.intp)
        for variable, column in zip(known, codes):
            if variable in self.decisions and column.min(initial=0) < 0:
                raise ValueError(
                    f"The row {data.index.tolist()[column.argmin()]!r} lacks the earlier decision {variable!r}. "
                    "Fill it in."
                )
            case = pd.factorize(case * (len(self.states[variable]) + 1) + column)[0]
        example = np.zeros(case.max(initial=-1) + 1, np.intp)
        example[case] = np.arange(len(data))  # equal rows are solved once
        distinct = {variable: column[example] for variable, column in zip(diagram.memory[number], codes)}
        values = diagram.for_rows(number, distinct, len(example))[case] if len(data) else None
        if values is not None and np.isnan(values).any():
            row = np.isnan(values).any(1).argmax()
            found = {v: self.states[v][column[row]] for v, column in zip(known, codes) if column[row] >= 0}
            raise ValueError(
                f"The row {data.index.tolist()[row]!r}, with {found}, is impossible in the model. Check both."
            )
        return pd.DataFrame(values, data.index, labels(self.states[name], name), float)

    def decide(self, data: pd.DataFrame, decision: Hashable | None = None) -> pd.Series:
        """The best option for each row. See `expected_utilities`."""
        table = self.expected_utilities(data, decision)
        return pd.Series(table.columns[best(table.to_numpy())], data.index, name=table.columns.name)

    def _sequence(self, observes: Mapping[Hashable, list[Hashable]], taken: Mapping[Any, Any]) -> list[Hashable]:
        """The decisions in order. Raises ValueError if the arcs give no one order, or evidence follows an open one."""
        graph = nx.DiGraph({**self._parents, **observes})  # arcs point to the parents
        if not nx.is_directed_acyclic_graph(graph):
            cycle = [node for node, _ in nx.find_cycle(graph)][::-1]
            raise ValueError(
                f"{listing(cycle)} form a cycle: a decision cannot observe what follows from it. "
                "Remove it from observes."
            )
        earlier = {decision: nx.descendants(graph, decision) & observes.keys() for decision in observes}
        order = sorted(observes, key=lambda decision: len(earlier[decision]))
        for first, second in pairwise(order):
            if first not in earlier[second]:
                raise ValueError(
                    f"Nothing says whether {first!r} or {second!r} is decided first. "
                    "Add the earlier one to what the later one observes."
                )
        for variable in taken:
            if causes := [d for d in order if d not in taken and nx.has_path(graph, variable, d)]:
                raise ValueError(
                    f"The evidence on {variable!r} comes after the open decision {causes[0]!r}. "
                    f"Give the option that was taken for {causes[0]!r} as evidence too."
                )
        return order

    def _diagram(self, evidence: Evidence, observes: Mapping[Hashable, list[Hashable]]) -> Diagram:
        if not self.utilities:
            raise ValueError("The network has no utility, so no option is better than another. Call add_utility.")
        if unfitted := [node for node in self._parents if node not in self._tables]:
            raise ValueError(f"{listing(unfitted)} have no tables. Fit the model first, or add them as decisions.")
        names, evidence = list(self._parents), dict({} if evidence is None else evidence)
        number = {name: k for k, name in enumerate(names)}
        for decision, seen in observes.items():
            for variable in seen:
                position(variable, names, f"the variables that {decision!r} may observe,")
        fixed = {
            position(v, names, "the variables"): position(s, self.states[v], f"the states of {v!r}, which are")
            for v, s in evidence.items()
        }
        memory, known = {}, {}
        for decision in self._sequence(observes, evidence):
            known.update(dict.fromkeys(number[variable] for variable in observes[decision]))
            if decision not in evidence:
                memory[number[decision]] = list(known)
            known[number[decision]] = None
        diagram = Diagram(
            names,
            {k: len(self.states[name]) for name, k in number.items()},
            {
                k: Factor((*(number[p] for p in self._parents[name]), k), self._tables[name])
                for name, k in number.items()
            },
            [Factor(tuple(number[v] for v in on), self._tables[name]) for name, on in self.utilities.items()],
            memory,
            fixed,
        )
        if fixed and not diagram.joint(()) > 0:
            raise ValueError(f"The evidence {dict(evidence)} is impossible in the model. Check both.")
        return diagram

    def _names(self, names: Any) -> list[Hashable]:
        """One name or a collection of them, as a list."""
        if isinstance(names, Hashable) and (names in self.states or not isinstance(names, tuple)):
            return [names]
        listed = in_order(names) if isinstance(names, set) else list(names)
        if len(set(listed)) < len(listed):
            raise ValueError(f"{listing(listed)} names a variable twice. List each once.")
        return listed
