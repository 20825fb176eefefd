"""What every structure search offers, and what it returns. Graphs are boolean matrices with parents as rows."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.tables.layout import Bools, Floats, Ints


@dataclass
class Result:
    """A graph, and what the search found on the way. `AGS` publishes each field that is set."""

    graph: Bools
    trace: list[float] = field(default_factory=list)  # score_trace_
    flow: Floats | None = None  # flow_matrix_
    initial_graph: Bools | None = None  # initial_graph_
    flow_graph: Bools | None = None  # flow_graph_, which may have cycles


class Ensemble(NamedTuple):
    """Drawn graphs."""

    distinct: list[Ints]  # each as a row of parent and child per arc
    drawn: Ints  # for each draw, its position among those


class Search(Protocol):
    """A method with its data. It is pickled for the bootstrap's workers, and shared between threads."""

    knowledge: Knowledge

    def run(self, rng: np.random.Generator, show_progress: bool) -> Result:
        """Search on all the data."""

    def run_on_resample(self, rng: np.random.Generator) -> Bools:
        """The graph of one random resample of the data."""

    def undirected(self, graph: Bools) -> Bools:
        """The arcs of a graph that neither the data nor the expert can direct."""
