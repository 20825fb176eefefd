"""Everything that relies on pgmpy's private names or on the insides of its objects."""

from collections.abc import Hashable, Iterable
from traceback import walk_stack
from typing import Any

import numpy as np
from pgmpy import config
from pgmpy.factors.discrete import TabularCPD
from pgmpy.parameter_estimator import DiscreteEM

from pgmpy_ext.tables.layout import Floats, Layout


def to_cpds(layout: Layout, flat: Floats) -> list[TabularCPD]:
    """A TabularCPD per node.

    TabularCPD's constructor repeats checks that the layout has made, and would take a third of a small fit, so
    its attributes are set directly. A test compares them with those of a constructed one.
    """
    name_to_no = [{state: k for k, state in enumerate(states)} for states in layout.states]
    no_to_name = [dict(enumerate(states)) for states in layout.states]
    native, cpds = config.BACKEND == "numpy", []
    flat = flat.astype(config.get_dtype(), copy=False) if native else flat
    starts = layout.node_starts.tolist()
    for i, (family, shape) in enumerate(zip(layout.families, layout.shapes)):
        members = [(layout.nodes[k], k) for k in (i, *family[:-1])]
        variables, cardinality = [name for name, _ in members], (shape[-1], *shape[:-1])
        values = flat[starts[i] : starts[i + 1]].reshape(-1, shape[-1]).T.copy()
        states = {name: layout.states[k].copy() for name, k in members}
        if not native:
            cpds.append(TabularCPD(variables[0], shape[-1], values, variables[1:], shape[:-1], states))
            continue
        cpd = TabularCPD.__new__(TabularCPD)
        cpd.__dict__ = {
            "variable": variables[0],
            "variable_card": shape[-1],
            "variables": variables,
            "cardinality": np.array(cardinality),
            "values": values.reshape(cardinality),
            "state_names": states,
            "name_to_no": {name: name_to_no[k].copy() for name, k in members},
            "no_to_name": {name: no_to_name[k].copy() for name, k in members},
        }
        cpds.append(cpd)
    return cpds


def from_cpds(layout: Layout, cpds: Iterable[TabularCPD]) -> Floats:
    """The flat vector of these tables, matched by name. A node without one gets ones."""
    flat = np.ones(layout.size)
    for cpd in cpds:
        i = layout.number[cpd.variable]
        layout.table(flat, i)[...] = values_of(cpd, layout.family_names(i), layout.family_states(i))
    return flat


def values_of(cpd: TabularCPD, axes: list[Hashable], states: list[list[Any]]) -> Floats:
    """A CPD's values with these axes and states, matched by name. A state that it lacks gets zeros."""
    values = np.asarray(cpd.values, float).transpose([cpd.variables.index(axis) for axis in axes])
    for k, (axis, wanted) in enumerate(zip(axes, states)):
        if cpd.state_names[axis] != wanted:
            padded = np.concatenate([values, np.zeros_like(values.take([0], k))], k)
            values = padded.take([cpd.name_to_no[axis].get(state, -1) for state in wanted], k)
    return values


def inside_pgmpy_em() -> bool:
    """Whether pgmpy's DiscreteEM is among the callers; its arguments to an M-step do not give it away."""
    return any(frame.f_globals.get("__name__") == DiscreteEM.__module__ for frame, _ in walk_stack(None))


def discovery_base() -> Any:
    """The base class of pgmpy's structure searches, found by what it does, since its name is private."""
    from pgmpy.causal_discovery import HillClimbSearch

    return next(base for base in HillClimbSearch.__mro__ if "score" in vars(base))
