"""Everything that relies on pgmpy's private names or on the insides of its objects."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
from pgmpy import config
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext.data.variables import Variable
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Floats, Layout
from pgmpy_ext.tables.network import Network


def to_cpds(layout: Layout, flat: Floats) -> list[TabularCPD]:
    """A TabularCPD per node.

    TabularCPD's constructor repeats checks that the layout has made, and would take a third of a small fit, so
    its attributes are set directly. A test compares them with those of a constructed one.
    """
    name_to_no = [{state: k for k, state in enumerate(states)} for states in layout.states]
    no_to_name = [dict(enumerate(states)) for states in layout.states]
    native = config.BACKEND == "numpy"
    cpds = []
    flat = flat.astype(config.get_dtype(), copy=False) if native else flat
    starts = layout.node_starts.tolist()
    for i, (family, shape) in enumerate(zip(layout.families, layout.shapes)):
        members = [(layout.nodes[k], k) for k in (i, *family[:-1])]
        variables = [name for name, _ in members]
        cardinality = (shape[-1], *shape[:-1])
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


def to_model(network: Network) -> DiscreteBayesianNetwork:
    """A pgmpy model with these tables. pgmpy's own methods would check each arc and table against all the others."""
    layout = network.layout
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(layout.nodes)
    arcs = ((parent, node) for k, node in enumerate(layout.nodes) for parent in layout.family_names(k)[:-1])
    nx.DiGraph.add_edges_from(model, arcs, weight=None)
    if latents := {variable.name for variable in layout.variables if variable.latent}:
        model.latents = latents
    model.cpds = to_cpds(layout, network.tables)
    return model


def network_of(model: Any, partly_fitted: bool = False) -> Network:
    """A fitted model's tables, matched by name. Raises ValueError, naming the node, unless each is a distribution.

    If it may be `partly_fitted`, a node without a table becomes a uniform root, with the states that its children's
    tables give it, or else the one state None. pgmpy's `check_model` would take longer than predicting 1,000 rows.
    """
    if not isinstance(model, DiscreteBayesianNetwork):
        raise TypeError(f"The model is a {type(model).__name__}. Give a fitted DiscreteBayesianNetwork.")
    if not len(model):
        raise ValueError("The model has no nodes. Add the variables and arcs, and fit it.")
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    for node, cpd in cpds.items():
        if model.pred[node].keys() != set(cpd.variables[1:]):
            raise ValueError(
                f"The table of {node!r} does not fit its parents: it is for {listing(cpd.variables[1:])}, and the "
                f"graph has {listing(model.pred[node])}. Fit the model again."
            )
    unfitted = [node for node in model if node not in cpds]
    if unfitted and not partly_fitted:
        raise ValueError(f"{listing(unfitted)} have no tables. Fit the model first.")
    for node in unfitted:
        states = next((cpd.state_names[node] for cpd in model.cpds if node in cpd.variables), [None])
        cpds[node] = TabularCPD(
            node, len(states), np.full((len(states), 1), 1 / len(states)), state_names={node: states}
        )
    variables = [Variable(node, list(cpds[node].state_names[node])) for node in model]
    layout = Layout(variables, {node: cpds[node].variables[1:] for node in model})
    values = [values_of(cpds[v], layout.family_names(i), layout.family_states(i)) for i, v in enumerate(layout.nodes)]
    tables = np.concatenate(values, axis=None)
    wrong = ~(np.abs(layout.totals(tables) - 1) <= 0.01)  # the tolerance of check_model
    if wrong.any():
        raise ValueError(
            f"The table of {layout.nodes[layout.column_node[wrong.argmax()]]!r} does not sum to 1 for every state of "
            "its parents. Correct it, and name each parent's states as the parent's own table does."
        )
    return Network(layout, tables)


def values_of(cpd: TabularCPD, axes: list[Hashable], states: list[list[Any]]) -> Floats:
    """A CPD's values with these axes and states, matched by name. A state that it lacks gets zeros."""
    values = np.asarray(cpd.values, float).transpose([cpd.variables.index(axis) for axis in axes])
    for k, (axis, wanted) in enumerate(zip(axes, states)):
        if cpd.state_names[axis] != wanted:
            padded = np.concatenate([values, np.zeros_like(values.take([0], k))], k)
            values = padded.take([cpd.name_to_no[axis].get(state, -1) for state in wanted], k)
    return values


def discovery_base() -> Any:
    """The base class of pgmpy's structure searches, found by what it does, since its name is private."""
    from pgmpy.causal_discovery import HillClimbSearch

    return next(base for base in HillClimbSearch.__mro__ if "score" in vars(base))
