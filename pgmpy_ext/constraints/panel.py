"""Several experts: a posterior for each, mixed by how well it fits the rows."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from pgmpy_ext.constraints.experts import fit_of, restrict
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.system import Statements, Unsatisfiable, write_out
from pgmpy_ext.priors.base import Posterior, Prior
from pgmpy_ext.tables.layout import Bools, Floats, Ints


class PanelPrior:
    """`prior`, restricted to a region for each expert.

    A statement is unopposed if no other expert speaks about its columns or its inferred probabilities. Every expert
    adopts those, so that experts who know different things add up, and do not dilute each other. If that leaves one
    of them no tables, they disagree after all, and each keeps to their own statements.
    """

    def __init__(self, prior: Prior, regions: list[Region], enforce: bool) -> None:
        self.prior = prior
        self.regions = regions
        self.enforce = enforce
        self.unopposed = _unopposed([region.statements for region in regions])
        self.adopting: list[Region] | None = None
        with suppress(Unsatisfiable):
            self.adopting = [self._adopting(region) for region in regions]

    def update(self, counts: Floats, complete: Floats | None = None) -> Posterior:
        free = self.prior.update(counts, complete)
        if self.adopting is not None:
            with suppress(Unsatisfiable):  # a conflict through the links shows only in the search for tables
                return self._mixed(free, counts, self.adopting, self.unopposed)
        return self._mixed(free, counts, self.regions, [np.zeros_like(flags) for flags in self.unopposed])

    def _adopting(self, own: Region) -> Region:
        """An expert's region, within the unopposed statements of the others."""
        others = [
            constraint
            for region, unopposed in zip(self.regions, self.unopposed)
            for constraint, is_unopposed in zip(region.statements.constraints, unopposed)
            if is_unopposed and region is not own
        ]
        layout = own.statements.extension.network
        return Region(write_out([*own.statements.constraints, *others], layout)) if others else own

    def _mixed(self, free: Posterior, counts: Floats, regions: list[Region], adopted: list[Bools]) -> "Panel":
        experts = [restrict(region, free, counts, self.enforce) for region in regions]
        topic, speaks = _topics(regions)
        fits = np.column_stack([np.bincount(topic, fit_of(expert, counts)) for expert in experts])
        return Panel(free, experts, topic, softmax(np.where(speaks, fits, -np.inf), axis=1), adopted)


class Panel(Posterior):
    """A mixture of several experts' posteriors, with a weight for each expert on each topic.

    Attributes
    ----------
    free : the posterior without any constraints.
    topic : for each entry, the number of the set of columns that the experts' statements tie together.
    weights : (topics, experts), each row summing to one.
    adopted : for each expert, which of their constraints all experts' posteriors share.
    """

    def __init__(
        self, free: Posterior, experts: list[Posterior], topic: Ints, weights: Floats, adopted: list[Bools]
    ) -> None:
        self.layout = free.layout
        self.free = free
        self.experts = experts
        self.topic = topic
        self.weights = weights
        self.adopted = adopted
        self.most_draws = min(expert.most_draws for expert in experts)
        self.mean = (weights[topic].T * [expert.mean for expert in experts]).sum(axis=0)

    def variance(self, part: slice) -> Floats:
        squares = [expert.variance(part) + (expert.mean[part] - self.mean[part]) ** 2 for expert in self.experts]
        return (self.weights[self.topic[part]].T * squares).sum(axis=0)

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        topic = self.topic[self.layout.entries_of(nodes)]
        topics, topic = np.unique(topic, return_inverse=True)
        followed = rng.multinomial(1, self.weights[topics], (n, len(topics))).argmax(axis=2)[:, topic]
        draws = np.empty(followed.shape)
        for k, expert in enumerate(self.experts):
            rows = (followed == k).any(axis=1)
            if rows.any():
                draws[rows] = np.where(followed[rows] == k, expert.sample(int(rows.sum()), rng, nodes), draws[rows])
        return draws


def _unopposed(experts: list[Statements]) -> list[Bools]:
    """For each expert, which of their constraints are about nothing that another expert mentions."""
    subjects = [_subjects(statements) for statements in experts]
    speakers = Counter(subject for own in subjects for subject in set().union(*own))
    return [np.array([all(speakers[subject] == 1 for subject in one) for one in own], bool) for own in subjects]


def _subjects(statements: Statements) -> list[set[Hashable]]:
    """For each constraint: the numbers of the tables' columns that it is about, and the names of further columns."""
    layout = statements.extension.layout
    n_columns = len(statements.extension.network.column_node)
    columns = layout.entry_column[statements.system.matrix.indices]
    subjects: list[set[Hashable]] = [set() for _ in statements.constraints]
    for owner, column in zip(statements.system.factor_owner.tolist(), columns.tolist()):
        subjects[owner].add(column if column < n_columns else layout.nodes[layout.column_node[column]])
    return subjects


def _topics(regions: list[Region]) -> tuple[Ints, Bools]:
    """Each entry's topic, and (topics, experts): who speaks on each. What nobody speaks on goes to the first."""
    layout = regions[0].statements.extension.network
    memberships = []
    for region in regions:
        group = region.group[region.block[region.in_tables]]
        column = layout.entry_column[region.entries[region.in_tables]]
        shape = (region.n_blocks, len(layout.column_node))
        memberships.append(sparse.csr_matrix((np.ones(len(group)), (group, column)), shape))
    spoken = np.array([membership.getnnz(axis=0) > 0 for membership in memberships])
    groups = sparse.vstack(memberships)
    labels = connected_components(sparse.bmat([[None, groups.T], [groups, None]]), directed=False)[1]
    column_label = np.where(spoken.any(axis=0), labels[: len(layout.column_node)], -1)
    # Topics are numbered in the canonical order, so that the user's orders do not change the draws.
    in_order = column_label[layout.entry_column[layout.canonical]]
    _, firsts, topic = np.unique(in_order, return_index=True, return_inverse=True)
    rank = firsts.argsort().argsort()  # of each label, by its first appearance
    topic = rank[topic][layout.canonical.argsort()]
    speaks = np.column_stack([np.bincount(topic, columns[layout.entry_column]) > 0 for columns in spoken])
    speaks[~speaks.any(axis=1), 0] = True
    return topic, speaks
