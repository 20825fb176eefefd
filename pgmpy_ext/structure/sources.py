"""From a user's sources to a prior on the target's arcs. Rows become graphs first, and `trust.py` weighs those."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import labels
from pgmpy_ext.data.sources import Reading, read_sources
from pgmpy_ext.structure.best_graph import DEFAULT, best_graph
from pgmpy_ext.structure.holes import completed
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.parent_sets import Score
from pgmpy_ext.structure.reading import varying
from pgmpy_ext.structure.scores import Scoring
from pgmpy_ext.structure.trust import Opinion, Target
from pgmpy_ext.tables.layout import Bools, Floats, Ints

RELATED = 0.5  # the trust from which sources of rows are searched together
MAX_PAIRS = 50_000_000  # sources times columns squared


class ArcPrior(NamedTuple):
    """What the sources come to."""

    gains: Floats  # to add to the score for each arc
    trust: dict[Hashable, float]  # in each source, were it the only one


@dataclass
class _Rows:
    """A source's rows, without holes."""

    score: Score  # on the source's own variables, without a cost per arc
    numbers: Ints  # each target variable's among those, or -1; a last -1 for no parent
    size: float

    @property
    def covered(self) -> Bools:
        shared = self.numbers[:-1] >= 0
        return np.outer(shared, shared)


class Sources:
    """The sources of one search. Each has its own tables, so its states need not be the target's."""

    def __init__(self, sources: Any, target: Dataset, scoring: Scoring, state_names: Mapping[Any, Any] | None) -> None:
        scoring.refuse_custom("those of a source")
        self.names = target.names
        self.n_target_rows = target.size
        self.scoring = scoring
        self.readings = read_sources(sources, self.names)
        if len(self.readings) * len(self.names) ** 2 > MAX_PAIRS:
            raise ValueError(
                f"{len(self.readings)} sources times {len(self.names):,} columns squared pass the limit of "
                f"{MAX_PAIRS:,}. Pool similar sources, or give fewer columns."
            )
        self.datasets = [self._read(reading, state_names or {}) for reading in self.readings]

    def prior(self, target: Target, show_progress: bool) -> ArcPrior:
        """Judge each source alone. Those with rows that pass then give one graph together, which is truer."""
        rows = {
            number: self._completed(dataset, target.rng, show_progress)
            for number, dataset in enumerate(self.datasets)
            if dataset is not None
        }
        opinions = [
            self._learnt([rows[number]], target)
            if number in rows
            else Opinion.of_graph(reading.source.model, self.names)
            for number, reading in enumerate(self.readings)
        ]
        trust_alone = np.concatenate([target.trust([opinion]) for opinion in opinions])
        related = [number for number in rows if trust_alone[number] > RELATED]
        if len(related) > 1:
            opinions = [opinion for number, opinion in enumerate(opinions) if number not in related]
            opinions.append(self._learnt([rows[number] for number in related], target))
        shares = trust_alone if len(trust_alone) == 1 else target.trust(opinions)
        trust = {reading.name: float(own) for reading, own in zip(self.readings, trust_alone)}
        return ArcPrior(target.arc_gains(opinions, shares), trust)

    def _read(self, reading: Reading, state_names: Mapping[Any, Any]) -> Dataset | None:
        """The rows of a source that has no graph."""
        if reading.source.model is not None or reading.source.data is None:
            return None
        seen = {name: reading.offers(name) for name in reading.shared if name in state_names and reading.offers(name)}
        with reading.named():
            return self.scoring.read(reading.source.data.loc[:, labels(reading.shared)], seen)

    def _completed(self, dataset: Dataset, rng: np.random.Generator, show_progress: bool) -> _Rows:
        varies = varying(dataset)
        own = {name: number for number, name in enumerate(dataset.names) if varies[number]}
        free = Knowledge.none(len(varies)).restricted_to(dataset)

        def find(rows: Dataset) -> Bools:
            return best_graph(self.scoring.on(rows), free, DEFAULT, rng).result.graph

        filled = completed(dataset, find, self.scoring.takes_weights(dataset), rng, show_progress)
        numbers = np.array([own.get(name, -1) for name in self.names] + [-1])
        return _Rows(self.scoring.on(filled, arc_cost=0), numbers, dataset.size)

    def _learnt(self, group: list[_Rows], target: Target) -> Opinion:
        """The best graph for all these sources. Each scores a family by the members that it has."""

        def score(children: Ints, parents: Ints) -> Floats:
            total = -target.arc_cost * (parents >= 0).sum(1).astype(float)
            for rows in group:
                known = rows.numbers[children] >= 0
                if known.any():
                    total[known] += rows.score(rows.numbers[children[known]], rows.numbers[parents[known]])
            return total

        covered = np.any([rows.covered for rows in group], axis=0)
        allowed = (target.knowledge.allowed & covered) | target.knowledge.required
        knowledge = replace(target.knowledge, allowed=allowed)
        graph = best_graph(score, knowledge, DEFAULT, target.rng).result.graph
        return Opinion.of_rows(graph, covered, sum(rows.size for rows in group), self.n_target_rows)
