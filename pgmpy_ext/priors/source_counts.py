"""What a source's rows or tables amount to as counts on the target's families."""

from collections.abc import Sequence

import numpy as np

from pgmpy_ext.data.dataset import encode
from pgmpy_ext.data.sources import Reading
from pgmpy_ext.internals import network_of
from pgmpy_ext.messages import warn
from pgmpy_ext.priors.base import SourceCounts
from pgmpy_ext.priors.em import learn
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Layout
from pgmpy_ext.tables.network import Network

ASSUMED_ROWS = 1000  # behind a model that does not say; how far to trust them is still decided by evidence


def source_counts(reading: Reading, layout: Layout, max_iter: int, tol: float) -> SourceCounts:
    """The source's counts for each node that it has together with all its parents."""
    known = {node for node in reading.shared if reading.offers(node)}
    parents = {node: layout.family_names(i)[:-1] for i, node in enumerate(layout.nodes)}
    source = SourceCounts(
        counts=np.zeros(layout.size),
        covers=np.array([node in known and known.issuperset(parents[node]) for node in layout.nodes]),
        same_parents=np.ones(len(layout.nodes), bool),
    )
    if (graph := reading.source.model) is not None:
        arcs = {(parent, node) for node in parents for parent in parents[node]}
        source.same_parents[:] = [v in graph and set(graph.predecessors(v)) == set(parents[v]) for v in parents]
        source.arcs_apart = len(set(graph.edges()) ^ arcs)
    if not source.covers.any():
        warn(f"The source {reading.name!r} has no node together with all its parents, so nothing is borrowed from it.")
    elif reading.source.data is None:
        _fill_from_model(source, reading, layout)
    else:
        own_parents = {v: [parent for parent in parents[v] if parent in known] for v in parents if v in known}
        own = Layout([layout.variables[layout.number[node]] for node in own_parents], own_parents)
        counts, source.size = _observed_counts(reading, own, max_iter, tol)
        covered = np.flatnonzero(source.covers)
        own_covered = np.array([own.number[layout.nodes[node]] for node in covered])
        source.counts[layout.entries_of(covered)] = counts[own.entries_of(own_covered)]
    return source


def _observed_counts(reading: Reading, layout: Layout, max_iter: int, tol: float) -> tuple[Floats, float]:
    """The counts and the number of rows. Expected counts are scaled down to the information that they carry."""
    dataset = encode(layout.variables, [reading.columns[node] for node in layout.nodes])
    if not dataset.has_holes:
        return count(layout, dataset), dataset.size
    fit = learn(layout, dataset, MixturePrior(layout), max_iter, tol)
    return fit.counts * fit.information, dataset.size


def _fill_from_model(source: SourceCounts, reading: Reading, layout: Layout) -> None:
    """The counts that the model's sample would have held, and the model's own tables."""
    from pgmpy_ext.inference.marginals import marginals

    with reading.named():
        network = network_of(reading.source.model)
    own = network.layout
    covered = np.flatnonzero(source.covers).tolist()
    families = [[own.number[name] for name in layout.family_names(node)] for node in covered]
    tables = np.zeros(layout.size)
    for node, family, marginal in zip(covered, families, marginals(network, families)):
        variables = [layout.variables[member] for member in layout.families[node]]
        cells = np.ix_(*([variable.code(state) for state in own.states[k]] for variable, k in zip(variables, family)))
        layout.table(source.counts, node)[cells] = marginal * (reading.source.n_samples or ASSUMED_ROWS)
        # The model's own table also has the columns whose parents' states the model rules out.
        layout.table(tables, node)[cells] = _table(network, family) if source.same_parents[node] else marginal
    source.size = reading.source.n_samples or 0
    source.tables = layout.normalise(tables)


def _table(network: Network, family: Sequence[int]) -> Floats:
    """The table of the last of `family`, with its axes in that order."""
    own_family = network.layout.families[family[-1]]
    return network.layout.table(network.tables, family[-1]).transpose([own_family.index(member) for member in family])
