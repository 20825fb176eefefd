"""Related domains as a prior on the target's arcs, each trusted as far as the target's rows bear it out.

Each source gives a graph. Each pair of the target's variables copies its arc, or the lack of one, from source s with
the probability t_s, and otherwise follows the usual prior. These trusts are learnt across the pairs. So a source
can settle what the target leaves open, but however many rows it has, it cannot overrule what the target shows.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from pgmpy_ext.structure.best_graph import DEFAULT, Found, best_graph
from pgmpy_ext.structure.default_score import ARC_COST
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.parent_sets import Score, padded, with_arc_gains
from pgmpy_ext.tables.layout import Bools, Floats, Ints

REVERSED = 0.01  # the probability that a copied arc points the other way
# A few rows often speak against a true arc into a large table. So the prior's log odds count for more than their
# face value: a higher factor keeps more of a good source's arcs, and more of a doubtful one's.
EMPHASIS = 1.6
FIRST_TRUST = 0.8
MOST_TRUST = 0.995
ROUNDS = 3  # of searching and learning the trusts in turn
# Imagined pairs that copied each source, and that followed the usual prior. They decide where the rows say nothing.
SOURCE_PAIRS = 0.01
USUAL_PAIRS = 0.3
LOGIT_LIMIT = 15  # keeps each trust's log finite


@dataclass
class Opinion:
    """What a source says of the target's pairs."""

    graph: Bools
    weight: Floats  # per pair: from 0, if the source knows nothing of it, to 1

    @classmethod
    def of_rows(cls, graph: Bools, covered: Bools, n_rows: float, n_target_rows: float) -> "Opinion":
        """A graph that was learnt. An arc that it lacks means little if it has fewer rows than the target."""
        weight = np.where(graph | graph.T, 1, n_rows / (n_rows + n_target_rows))
        return cls(graph, np.where(covered, weight, 0))

    @classmethod
    def of_graph(cls, model: nx.DiGraph, names: list[Hashable]) -> "Opinion":
        """A given graph. A path through variables that the target lacks is an arc; their children may be linked."""
        number = {name: k for k, name in enumerate(names)}
        graph = np.zeros((len(names), len(names)), bool)
        shared = np.array([name in model for name in names])
        covered = np.outer(shared, shared)
        reached: dict[Hashable, set[int]] = {}  # the target's variables that each node leads to first
        for node in reversed(list(nx.topological_sort(model))):
            ends = [{number[child]} if child in number else reached[child] for child in model.successors(node)]
            reached[node] = set().union(*ends)
            children = list(reached[node])
            if node in number:
                graph[number[node], children] = True
            else:
                covered[np.ix_(children, children)] = False
        return cls(graph, (covered | graph | graph.T).astype(float))

    def arc_probabilities(self, usual: float) -> Floats:
        """The probability of each arc, in a target that copies this source."""
        copied = (1 - REVERSED) * self.graph + REVERSED * self.graph.T
        return self.weight * copied + (1 - self.weight) * usual


class Target:
    """The rows that judge the sources: their score, which includes `arc_cost` per arc, and the expert's knowledge."""

    def __init__(self, score: Score, arc_cost: float, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self.score = score
        self.arc_cost = arc_cost
        self.knowledge = knowledge
        self.rng = rng
        self.usual_odds = len(knowledge.allowed) ** -ARC_COST  # of an arc, against no link
        self.usual = self.usual_odds / (1 + 2 * self.usual_odds)  # the probability of an arc, in one direction

    def trust(self, opinions: list[Opinion]) -> Floats:
        """The share of the pairs that copy each source."""
        trust = np.full(len(opinions), FIRST_TRUST / len(opinions))
        for _ in range(ROUNDS):
            informed = with_arc_gains(self.score, self.arc_gains(opinions, trust))
            found = best_graph(informed, self.knowledge, DEFAULT, self.rng)
            parent, child, evidence = self._evidence(found)
            trust = self._likeliest_trust(opinions, parent, child, evidence)
        return trust

    def arc_gains(self, opinions: list[Opinion], trust: Floats) -> Floats:
        """What the sources add to the score for each arc: its log odds against no link, less the usual ones."""
        probability = np.full(self.knowledge.allowed.shape, (1 - trust.sum()) * self.usual)
        for opinion, share in zip(opinions, trust):
            probability += share * opinion.arc_probabilities(self.usual)
        odds = probability / (1 - probability - probability.T)
        return np.asarray(EMPHASIS * np.log(odds / self.usual_odds))

    def _evidence(self, found: Found) -> tuple[Ints, Ints, Floats]:
        """The arcs that the order and the expert leave free, and the log Bayes factor of each given the others."""
        graph = found.result.graph
        place = np.argsort(found.order)
        free = (place[:, None] < place) & self.knowledge.allowed & ~self.knowledge.required
        child, parent = np.nonzero(free.T)
        present = graph[parent, child]
        parents = padded(graph)
        # A row per arc: its child's parents, with that arc deleted if it is present and added if not
        others = np.where(parents[child] == parent[:, None], -1, parents[child])
        toggled = np.column_stack([others, np.where(present, -1, parent)])
        change = self.score(child, toggled) - self.score(np.arange(len(graph)), parents)[child]
        return parent, child, np.where(present, -change, change) + self.arc_cost

    def _likeliest_trust(self, opinions: list[Opinion], parent: Ints, child: Ints, evidence: Floats) -> Floats:
        """Maximise Σ_pairs ln Σ_s t_s [p_s BF + 1 - p_s], where p_s is the probability of a link under source s."""
        linked = np.full((len(opinions) + 1, len(parent)), 2 * self.usual)  # the last row is the usual prior
        for row, opinion in zip(linked, opinions):
            probability = opinion.arc_probabilities(self.usual)
            row[:] = probability[parent, child] + probability[child, parent]
        likelihood = linked * expit(evidence) + (1 - linked) * expit(-evidence)  # divided by 1 + BF
        imagined = np.append(np.full(len(opinions), SOURCE_PAIRS), USUAL_PAIRS)

        def loss(logits: Floats) -> tuple[float, Floats]:
            shares = softmax(logits)
            mixed = shares @ likelihood
            pairs = shares * (likelihood @ (1 / mixed)) + imagined  # expected to copy each
            return -np.log(mixed).sum() - imagined @ np.log(shares), shares * pairs.sum() - pairs

        bounds = [(-LOGIT_LIMIT, LOGIT_LIMIT)] * len(linked)
        logits = minimize(loss, np.zeros(len(linked)), jac=True, method="L-BFGS-B", bounds=bounds).x
        return np.asarray(MOST_TRUST * softmax(logits)[:-1])
