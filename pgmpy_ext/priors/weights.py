"""The weights of the default prior's components, learnt by marginal likelihood.

They are fitted by a few steps of EM for the network, then for each kind of node, then for each node. Each level starts
from the one above, which it counts as a few columns' worth of evidence.

A node that nearly always takes one state is a rare event, however deterministic its columns look. It is no sign of
logical gates, nor are gates a sign that it cannot happen. So such nodes are a kind that learns only from itself.
"""

import numpy as np

from pgmpy_ext.compiled import filler, inlined, inner
from pgmpy_ext.priors.components import N_COMPONENTS, N_PEAKS, N_STRENGTHS
from pgmpy_ext.priors.families import Shapes
from pgmpy_ext.priors.guesses import N_GUESSES, REGRESSION
from pgmpy_ext.priors.likelihood import Seen
from pgmpy_ext.tables.layout import Bools, Floats, Ints

STRENGTH_WEIGHTS = np.array([0.09, 0.2, 0.41, 0.25, 0.05])  # shared equally by the guesses other than the regression
PEAK_WEIGHT = 0.1
# Beside 1 for all other components. More would suit smooth tables, less would suit numbers that are only codes.
REGRESSION_WEIGHTS = np.array([0.01, 0.02, 0.08, 0.25, 0.64])
NOT_A_GATE = np.array([0.02, 0.4, 1, 1, 1])  # factors per strength for roots and rare events: nobody models a constant
USUAL_SHARE = 0.95  # of a node's rows; a state with this share makes the others rare events

# How many columns the level above counts for. More is steadier, fewer adapts sooner.
NETWORK_INERTIA = 8.0
KIND_INERTIA = 4.0
NODE_INERTIA = 3.0
# Steps of EM, which trade time for a little accuracy
NETWORK_STEPS = 5
KIND_STEPS = 10
NODE_STEPS = 3

N_KINDS = 4
ROOT, ONE_PARENT, MORE_PARENTS, RARE_EVENT = range(N_KINDS)


def _per_component(by_strength: Floats, regression: Floats, peak: float) -> Floats:
    centred = np.tile(by_strength, (N_GUESSES, 1))
    centred[REGRESSION] = regression
    return np.append(centred, np.full(N_PEAKS, peak))


START = _per_component(STRENGTH_WEIGHTS / (N_GUESSES - 1), np.zeros(N_STRENGTHS), PEAK_WEIGHT)
REGRESSION_START = _per_component(np.zeros(N_STRENGTHS), REGRESSION_WEIGHTS, 0)
NOT_A_GATE_FACTORS = _per_component(NOT_A_GATE, NOT_A_GATE, 1)


def kinds_of(shapes: Shapes, counts: Floats) -> Ints:
    """The kind of each node."""
    kinds = np.minimum(shapes.n_parents, MORE_PARENTS)
    _mark_rare_events(shapes, counts, np.empty(shapes.n_states.max()), kinds)
    return kinds


def prior_weights(seen: Seen, kinds: Ints, has_regression: Bools) -> Floats:
    """(seen columns + nodes, components): the weights for each seen column, then for each node's empty columns.

    A column's own part in its node's weights is left out.
    """
    # Rare events form a second group, whose weights are dropped, so that the network's owe nothing to them.
    is_rare = (kinds == RARE_EVENT).astype(np.intp)
    network, _ = _pool(seen, is_rare, np.array([START, START]), NETWORK_INERTIA, NETWORK_STEPS)

    starts = np.empty((N_KINDS, N_COMPONENTS))
    starts[ROOT] = network * NOT_A_GATE_FACTORS
    starts[ONE_PARENT] = network
    starts[MORE_PARENTS] = network
    starts[RARE_EVENT] = START * NOT_A_GATE_FACTORS
    starts /= starts.sum(1, keepdims=True)
    # Each kind has a twin for the nodes that have a regression.
    group = kinds + N_KINDS * has_regression
    by_kind = _pool(seen, group, np.concatenate([starts, starts + REGRESSION_START]), KIND_INERTIA, KIND_STEPS)

    by_node = _pool(seen, np.arange(len(kinds)), by_kind[group], NODE_INERTIA, NODE_STEPS - 1)
    weights = np.empty((len(seen.node) + len(kinds), N_COMPONENTS))
    _last_step(seen, NODE_INERTIA * by_kind[group], by_node, weights)
    return weights


def _pool(seen: Seen, group: Ints, start: Floats, inertia: float, steps: int) -> Floats:
    """(groups, components): the weights that the columns of each group of nodes share."""
    weights = np.empty(start.shape)
    _expectation_maximisation(seen, group, start, inertia, steps, np.empty(start.shape), weights)
    return weights


@filler
def _expectation_maximisation(
    seen: Seen, group: Ints, start: Floats, inertia: float, steps: int, sums: Floats, weights: Floats
) -> None:
    """Repeat: weights ∝ inertia · start + Σ over columns of the posterior probability of each component."""
    _normalise(start, start)
    _normalise(start, weights)
    for _ in range(steps):
        for g in range(len(start)):
            for k in range(N_COMPONENTS):
                sums[g, k] = inertia * start[g, k]
        for column in range(len(seen.node)):
            g = group[seen.node[column]]
            _add_posterior(1.0, weights[g], seen.likelihood[column], sums[g])
        _normalise(sums, weights)


@filler
def _last_step(seen: Seen, anchor: Floats, weights: Floats, out: Floats) -> None:
    """One more step of EM for the nodes, after which each column takes its own term out again.

    `anchor` is inertia · start. It and `weights` are (nodes, components), and `out` is as `prior_weights` returns it.
    """
    sums = out[len(seen.node) :]
    for node in range(len(anchor)):
        for k in range(N_COMPONENTS):
            sums[node, k] = anchor[node, k]
    for column in range(len(seen.node)):
        node = seen.node[column]
        _add_posterior(1.0, weights[node], seen.likelihood[column], sums[node])
    for column in range(len(seen.node)):
        node = seen.node[column]
        for k in range(N_COMPONENTS):
            out[column, k] = sums[node, k]
        _add_posterior(-1.0, weights[node], seen.likelihood[column], out[column])
    _normalise(out, out)


@inlined
def _add_posterior(factor: float, weights: Floats, likelihood: Floats, sums: Floats) -> None:
    """Add `factor` times each component's posterior probability in one column."""
    marginal = 0.0
    for k in range(len(weights)):
        marginal += weights[k] * likelihood[k]
    scale = factor / marginal
    for k in range(len(weights)):
        sums[k] += weights[k] * likelihood[k] * scale


@inner
def _normalise(sums: Floats, out: Floats) -> None:
    for row in range(len(sums)):
        total = 0.0
        for k in range(N_COMPONENTS):
            total += sums[row, k]
        scale = 1 / total
        for k in range(N_COMPONENTS):
            out[row, k] = sums[row, k] * scale


@filler
def _mark_rare_events(shapes: Shapes, counts: Floats, totals: Floats, kinds: Ints) -> None:
    """Mark the nodes in which one state has `USUAL_SHARE` of all rows, and at least half of those of each column."""
    for node in range(len(kinds)):
        n_states = shapes.n_states[node]
        firsts = range(shapes.starts[node], shapes.starts[node + 1], n_states)
        for state in range(n_states):
            totals[state] = 0.0
        for first in firsts:
            for state in range(n_states):
                totals[state] += counts[first + state]
        usual = 0
        rows = 0.0
        for state in range(n_states):
            rows += totals[state]
            if totals[state] > totals[usual]:
                usual = state
        if totals[usual] <= USUAL_SHARE * rows:
            continue
        overruled = False
        for first in firsts:
            rows = 0.0
            for state in range(n_states):
                rows += counts[first + state]
            overruled |= 2 * counts[first + usual] < rows
        if not overruled:
            kinds[node] = RARE_EVENT
