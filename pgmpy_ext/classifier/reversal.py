"""Make the most telling findings parents of the class, where that answers rows with holes clearly better.

Where findings together fix the class, as the weights and distances on a balance do, they depend on each other given
the class in a way that no forest can hold. A row that lacks one then gets an answer as sure as a complete row's.

With S those findings, P(class) P(S | class) is replaced by P(S) P(class | S), where P(class | S) is the network's own
and P(S) is the product of the findings' shares. A row that shows all of S gets the same answer as before. One with a
hole in S gets the average of the answers that it might have had.
"""

import math

import numpy as np
from scipy.special import entr

from pgmpy_ext.classifier.scores import log_softmax
from pgmpy_ext.classifier.tables import LEAST_LOGIT
from pgmpy_ext.data.dataset import HOLE
from pgmpy_ext.tables.layout import MAX_ENTRIES, Floats, Ints, Layout, with_ancestors
from pgmpy_ext.tables.network import Network

CLASS = 0  # its node
MOST_ENTRIES = 100_000  # of the class's table: more take in more findings, and make the model slow to save and query
TRIAL_ROWS = 400  # enough to show a loss that matters
LEAST_GAIN = 0.05  # in log-loss per row; for less, the plainer network stays
STANDARD_ERRORS = 2.0  # by which a gain must pass zero


def fit_for_holes(network: Network, codes: Ints, shares: list[Floats], influence: Floats) -> tuple[Network, bool]:
    """The network, or the one with arcs into the class if that clearly wins on training rows with a hole put in.

    Also returns whether its answers to those rows are still too sure.
    `codes` is (nodes, rows). `shares` and `influence` are by finding, and finding k is node k + 1.
    """
    from pgmpy_ext.inference.rows import posteriors

    parents = _most_telling(network.layout, influence)
    if len(parents) < 2:
        return network, False
    trial = _with_a_hole_each(codes, parents)
    chances = posteriors(network, trial, CLASS)
    if not _are_too_sure(chances, trial[CLASS]):
        return network, False
    other = _reversed(network, parents, shares)
    other_chances = posteriors(other, trial, CLASS)
    if _is_clear(_losses(chances, trial[CLASS]) - _losses(other_chances, trial[CLASS])):
        return other, _are_too_sure(other_chances, trial[CLASS])
    return network, True


def _most_telling(layout: Layout, influence: Floats) -> list[int]:
    """The nodes of greatest influence, with the findings above them, as far as the class's table has room."""
    room = min(MOST_ENTRIES, MAX_ENTRIES - layout.size)
    family = [CLASS]
    for node in np.argsort(-influence, kind="stable") + 1:
        larger = with_ancestors(layout.families, [*family, int(node)])
        if math.prod(layout.cardinality[larger].tolist()) > room:
            break
        family = larger
    return family[1:]


def _with_a_hole_each(codes: Ints, nodes: list[int]) -> Ints:
    """Evenly spaced rows, each once for every one of the nodes, with a hole there."""
    step = math.ceil(codes.shape[1] * len(nodes) / TRIAL_ROWS)
    trial = codes[:, ::step].repeat(len(nodes), axis=1)
    rows = np.arange(trial.shape[1])
    trial[np.resize(nodes, len(rows)), rows] = HOLE
    return trial


def _losses(chances: Floats, classes: Ints) -> Floats:
    return -np.log(chances[np.arange(len(classes)), classes].clip(np.finfo(float).tiny))


def _are_too_sure(chances: Floats, classes: Ints) -> bool:
    """Whether answers lose clearly more than their entropy, which is the loss that they themselves expect."""
    return _is_clear(_losses(chances, classes) - entr(chances).sum(1))


def _is_clear(gains: Floats) -> bool:
    return bool(gains.mean() > max(LEAST_GAIN, STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))))


def _reversed(network: Network, nodes: list[int], shares: list[Floats]) -> Network:
    """The network in which these nodes, which include all findings above them, are the class's parents and roots."""
    layout = network.layout
    tables = [network.tables[layout.entries(node)] for node in range(len(layout.nodes))]
    family = [*nodes, CLASS]
    shape = layout.cardinality[family].tolist()
    states = dict(zip(family, np.indices(shape, sparse=True)))  # each along an axis of its own
    log_joint = np.zeros(shape)
    for node in family:
        log_table = np.log(tables[node].clip(np.finfo(float).tiny)).reshape(layout.shapes[node])
        log_joint += log_table[tuple(states[member] for member in layout.families[node])]

    parents = {name: layout.family_names(node)[:-1] for node, name in enumerate(layout.nodes)}
    parents[layout.nodes[CLASS]] = [layout.nodes[node] for node in nodes]
    tables[CLASS] = np.exp(log_softmax(log_joint).clip(LEAST_LOGIT))
    for node in nodes:
        parents[layout.nodes[node]] = []
        tables[node] = shares[node - 1]
    return Network(Layout(layout.variables, parents), np.concatenate(tables, axis=None))
