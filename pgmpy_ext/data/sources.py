"""Related data sets and models, and their alignment with the target by name."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import States, encode_for, read_columns
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.internals import from_cpds, values_of
from pgmpy_ext.messages import check_number, listing, near_match, spelling, warn
from pgmpy_ext.priors.em import learn
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.priors.transfer import SourceCounts
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Layout, in_order

ASSUMED_ROWS = 1000  # behind a model that does not say; how far to trust them is still decided by evidence
CLUSTER_LIMIT = 1 << 18  # cells; a model's marginals are one inference, so it can be far larger than EM's


@dataclass(eq=False, repr=False)
class Source:
    """A related data set or model to borrow from. Variables and states are matched by name.

    Parameters
    ----------
    model : DAG or DiscreteBayesianNetwork, optional
        With `data`, the graph that suits those rows. Alone, a fitted network, such as one read from a BIF file.
    data : DataFrame, optional
        The source's rows, which may have holes, other columns and only some of the target's.
    n_samples : float, optional
        How many rows a fitted model was learnt from. By default 1,000 are assumed, and by "published" none.
    name : optional
        For messages and `source_weights_`; by default "source 1", "source 2" and so on.
    """

    model: DAG | None = None
    data: pd.DataFrame | None = None
    n_samples: float | None = None
    name: Hashable | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, DAG | None) or not isinstance(self.data, pd.DataFrame | None):
            raise TypeError(
                f"A Source got a {type(self.model).__name__} as model and a {type(self.data).__name__} as data. "
                "Write Source(data=frame), Source(model=network), or both."
            )
        if self.data is None and not getattr(self.model, "cpds", None):
            raise ValueError(f"{self} has neither rows nor tables. Give it data=, or a fitted model.")
        check_number("n_samples", self.n_samples, 1e-6)
        if self.data is not None and self.n_samples is not None:
            raise ValueError(f"n_samples={self.n_samples} has no effect on {self}, which has rows. Leave it out.")

    def __repr__(self) -> str:
        shown = [f"model=<{len(self.model)} nodes>"] if self.model is not None else []
        shown += [f"data=<{len(self.data)} rows>"] if self.data is not None else []
        shown += [f"{key}={getattr(self, key)!r}" for key in ("n_samples", "name") if getattr(self, key) is not None]
        return f"Source({', '.join(shown)})"


class Reading:
    """The part of a source that concerns the target's variables."""

    def __init__(self, source: Source, name: Hashable, nodes: Sequence[Hashable]) -> None:
        self.source, self.name = source, name
        own = list(source.model if source.data is None else source.data.columns)  # type: ignore[arg-type]
        both = set(own) & set(nodes)
        self.shared = [node for node in nodes if node in both]
        spare, absent = [v for v in own if v not in both], [v for v in nodes if v not in both]
        if not self.shared:
            hints = [f" For {node!r}:{hint}" for node in nodes[:50] if (hint := near_match(node, spare))]
            raise ValueError(
                f"The source {name!r} shares no variable with the model: it has {listing(own)}, and the model "
                f"{listing(nodes)}.{''.join(hints[:3])} Rename its variables."
            )
        spellings = {spelling(variable): variable for variable in spare}
        for node in absent:
            if spelling(node) in spellings:
                raise ValueError(
                    f"The source {name!r} has {spellings[spelling(node)]!r} where the model has {node!r}. "
                    "Rename it, or drop it if it is another variable."
                )
        model: Any = source.model
        if model is not None and not any(node in model for node in self.shared):
            raise ValueError(
                f"The graph of the source {name!r} has {listing(list(model))}, and its rows {listing(own)}. "
                "Name the variables alike, or leave the graph out."
            )
        with self.named():
            if source.data is not None:
                self.columns = read_columns(source.data, self.shared)
            else:
                model.check_model()
                states = model.states
                self.columns = {v: Column(v, np.arange(len(states[v])), list(states[v]), True) for v in self.shared}
        self.seen = {node: column.seen() for node, column in self.columns.items()}

    @contextmanager
    def named(self) -> Iterator[None]:
        """Say which source an error is about."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"In the source {self.name!r}: {error}") from None

    def offers(self, node: Hashable) -> list[Any]:
        """The states that occur in the source."""
        return self.seen.get(node, [])

    def mismatch(self, node: Hashable, states: list[Any]) -> ValueError:
        """The error for states that do not correspond."""
        return ValueError(
            f"The source {self.name!r} has the states {listing(self.offers(node))} for {node!r}, and the target has "
            f"{listing(states)}. Rename them alike, or list them all in state_names if they really are different."
        )

    def loan(self, layout: Layout, max_iter: int, tol: float) -> SourceCounts:
        """The source's counts on the target's families."""
        known = {node for node in self.shared if self.offers(node)}
        covered = [i for i in range(len(layout.nodes)) if known.issuperset(layout.family_names(i))]
        loan = SourceCounts(
            np.zeros(layout.size), np.isin(range(len(layout.nodes)), covered), np.ones(len(layout.nodes), bool)
        )
        if (graph := self.source.model) is not None:
            families = [set(layout.family_names(i)[:-1]) for i in range(len(layout.nodes))]
            loan.same_parents[:] = [
                v in graph and set(graph.predecessors(v)) == p for v, p in zip(layout.nodes, families)
            ]
            loan.arcs_apart = len(set(graph.edges()) ^ {(p, v) for v, ps in zip(layout.nodes, families) for p in ps})
        if not covered:
            warn(f"The source {self.name!r} has no node together with all its parents, so nothing is borrowed from it.")
        elif self.source.data is None:
            self._lend_model(loan, layout, covered)
        else:
            parents = {
                v: [p for p in layout.family_names(i)[:-1] if p in known]
                for i, v in enumerate(layout.nodes)
                if v in known
            }
            own, sample = encode_for(parents, self.columns, dict(zip(layout.nodes, layout.states)))
            counts = _observed_counts(own, sample, max_iter, tol)
            loan.size = sample.size
            for i in covered:
                loan.counts[layout.entries(i)] = counts[own.entries(own.number[layout.nodes[i]])]
        return loan

    def _lend_model(self, loan: SourceCounts, layout: Layout, covered: list[int]) -> None:
        model: Any = self.source.model
        cpds = {cpd.variable: cpd for cpd in model.cpds}
        families = [layout.family_names(i) for i in covered]
        loan.size, joint = self.source.n_samples or 0, np.zeros(layout.size)
        for i, family, marginal in zip(covered, families, _marginals(cpds, families)):
            picks = [[layout.states[layout.number[v]].index(state) for state in self.offers(v)] for v in family]
            layout.table(joint, i)[np.ix_(*picks)] = marginal
        loan.counts = joint * (self.source.n_samples or ASSUMED_ROWS)
        for i, family in zip(covered, families):
            if loan.same_parents[i]:  # this keeps the columns whose parents' states the model rules out
                layout.table(joint, i)[...] = values_of(cpds[family[-1]], family, layout.family_states(i))
        loan.tables = layout.normalise(joint)


def join_states(readings: Sequence[Reading], columns: Mapping[Hashable, Column], fixed: States) -> States:
    """The target's states: those that are fixed, else all that it or a source has seen, if they correspond."""
    states = {}
    for node, column in columns.items():
        own = fixed.get(node) or column.own_states()
        known, offers = list(own), [(reading, reading.offers(node)) for reading in readings]
        # The fullest list goes first: it may link a target and a source that have seen different states.
        for reading, offered in sorted(offers, key=lambda pair: -len(pair[1])):
            new = [state for state in offered if state not in known]
            if not new:
                continue
            with reading.named():
                reading.columns[node].own_states()  # refuses measurements
            spellings = {_plain(state) for state in known}
            if node in fixed or (known and len(new) == len(offered)) or any(_plain(s) in spellings for s in new):
                raise reading.mismatch(node, known)
            if len(new) < len(offered) and (lacking := [state for state in known if state not in offered]):
                warn(
                    f"For {node!r} the source {reading.name!r} has {listing(offered)} and the target {listing(known)}. "
                    f"{listing(new)} and {listing(lacking)} count as different states: rename them if they are the "
                    "same, or list them all in state_names."
                )
            known += new
        declared = [r.columns[node].values for r, offered in offers if offered and r.columns[node].declared]
        whole = [values for values in declared if set(values) == set(known)]
        states[node] = own if node in fixed else list(whole[0]) if whole else in_order(known)
    return states


def _plain(state: Any) -> str:
    return spelling(state).removesuffix(".0")


def _observed_counts(layout: Layout, sample: Dataset, max_iter: int, tol: float) -> Floats:
    """The counts; where there are holes, expected counts scaled down to the information that they carry."""
    if not sample.has_holes:
        return count(layout, sample)
    fit = learn(layout, sample, MixturePrior(layout), max_iter, tol)
    return fit.counts * fit.information


def _marginals(cpds: Mapping[Hashable, Any], families: list[list[Hashable]]) -> list[Floats]:
    """A model's joint distribution on each family.

    Each family gets an observed child with a single state, whose expected count in one otherwise empty row is
    that distribution. So one pass of the E-step answers all the queries.
    """
    from pgmpy_ext.missing.expectation import Expectation

    probes: dict[Hashable, Sequence[Hashable]] = {("pgmpy_ext probe", k): family for k, family in enumerate(families)}
    parents: dict[Hashable, Sequence[Hashable]] = {**{v: cpd.variables[1:] for v, cpd in cpds.items()}, **probes}
    layout = Layout([Variable(v, list(cpds[v].state_names[v]) if v in cpds else [0]) for v in parents], parents)
    codes = np.array([[-1 if node in cpds else 0] for node in parents])
    counts = Expectation(layout, Dataset(layout.variables, codes), CLUSTER_LIMIT)(from_cpds(layout, cpds.values()))[0]
    return [layout.table(counts, layout.number[probe])[..., 0] for probe in probes]
