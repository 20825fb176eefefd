"""Graphs drawn from their posterior, in several chains that check one another."""

import math
from collections.abc import Callable, Hashable

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import warn
from pgmpy_ext.progress import progress
from pgmpy_ext.structure.base import Ensemble
from pgmpy_ext.structure.best_graph import Effort, Found, Round, best_graph
from pgmpy_ext.structure.graphs import matrix_of
from pgmpy_ext.structure.knowledge import Knowledge
from pgmpy_ext.structure.order_sampler import run_chain
from pgmpy_ext.structure.parent_sets import Breadth, Score
from pgmpy_ext.tables.layout import Floats, Ints

N_CHAINS = 4
FEWEST_DRAWS = 100  # per chain, whatever is asked for; fewer could not show whether the chains agree
# The weights of orders are raised to these powers first. The chain forgets its start, and then settles slowly.
ANNEALING = np.geomspace(0.02, 1, 60)
# Sets that lose narrowly to a subset are no use to the best graph, but they are what makes an arc doubtful.
THOROUGH = Effort(
    (Round(16, 0.4), Round(8, 0.8), Round(8, 1.6), Round(8, 2.4)),
    Breadth(beam=16, slack=6.0, least_gain=-7.0, patience=5.0, exhaustive=7, all_pairs=20),
)
DRAWS_PER_COMPLETION = 5  # of the holes, each of which takes a search
SETTLING = 5  # completions that come first and give no graphs, and sweeps after each completion
REDRAWS = 2  # of the holes and the tables, for each completion
DISAGREEMENT = 0.5  # between two chains, in a pair's strength, from which chance is no explanation


def draw_graphs(
    dataset: Dataset,
    score_on: Callable[[Dataset], Score],
    knowledge: Knowledge,
    n_graphs: int,
    rng: np.random.Generator,
    show_progress: bool,
) -> Ensemble:
    """Graphs in proportion to exp(score), times the number of orders that agree with them and with the knowledge."""
    n_draws = max(math.ceil(n_graphs / N_CHAINS), FEWEST_DRAWS)
    if dataset.has_holes:
        chains = [_chain_with_holes(dataset, score_on, knowledge, n_draws, rng, show_progress) for _ in range(N_CHAINS)]
    else:
        found = best_graph(score_on(dataset), knowledge, THOROUGH, rng)
        runs = progress(range(N_CHAINS), N_CHAINS, "AGS, chains of graphs", show_progress)
        chains = [_chain(found, ANNEALING, n_draws, rng) for _ in runs]
    _check_agreement(chains, dataset.names)
    distinct, drawn = _joined(chains)
    evenly_spaced = np.linspace(0, len(drawn) - 1, n_graphs).round().astype(int)
    kept, drawn = np.unique(drawn[evenly_spaced], return_inverse=True)
    return Ensemble([distinct[position] for position in kept], drawn)


def _arc_shares(ensemble: Ensemble, n_nodes: int) -> Floats:
    """The share of the graphs that have each arc, with parents as rows."""
    arcs = np.concatenate(ensemble.distinct)
    counts = np.bincount(ensemble.drawn).repeat([len(own) for own in ensemble.distinct])
    totals = np.bincount(arcs[:, 0] * n_nodes + arcs[:, 1], counts, n_nodes**2)
    return totals.reshape(n_nodes, n_nodes) / len(ensemble.drawn)


def _chain(found: Found, burn_in: Floats, n_draws: int, rng: np.random.Generator) -> Ensemble:
    """Graphs from one chain, which takes its parent sets and its first order from a search."""
    sets = found.sets
    choices = sets.choices()
    members = run_chain(choices, sets.links(choices), found.order, burn_in, n_draws, rng)
    whole_rows = members.view(f"V{members[0].nbytes}").ravel()  # far quicker to compare than with `axis=0`
    _, first, drawn = np.unique(whole_rows, return_index=True, return_inverse=True)
    return Ensemble(sets.arcs(members[first]), drawn)


def _chain_with_holes(
    dataset: Dataset,
    score_on: Callable[[Dataset], Score],
    knowledge: Knowledge,
    n_draws: int,
    rng: np.random.Generator,
    show_progress: bool,
) -> Ensemble:
    """Draw graphs given the completed rows, and the holes given the last graph, in turn."""
    from pgmpy_ext.structure.completion import Completion  # loads the inference engine

    completion = Completion(dataset, rng)
    completion.burn_in(show_progress)
    n_completions = SETTLING + math.ceil(n_draws / DRAWS_PER_COMPLETION)
    parts = []
    for _ in progress(range(n_completions), n_completions, "AGS, graphs", show_progress):
        found = best_graph(score_on(completion.dataset), knowledge, THOROUGH, rng)
        part = _chain(found, np.ones(SETTLING), DRAWS_PER_COMPLETION, rng)
        parts.append(part)
        for _ in range(REDRAWS):
            completion.redraw(matrix_of(part.distinct[part.drawn[-1]], len(knowledge.allowed)))
    return _joined(parts[SETTLING:])


def _joined(parts: list[Ensemble]) -> Ensemble:
    distinct: list[Ints] = []
    drawn = []
    for part in parts:
        drawn.append(len(distinct) + part.drawn)
        distinct += part.distinct
    return Ensemble(distinct, np.concatenate(drawn))


def _check_agreement(chains: list[Ensemble], names: list[Hashable]) -> None:
    shares = [_arc_shares(chain, len(names)) for chain in chains]
    strengths = np.array([own + own.T for own in shares])
    gaps = np.ptp(strengths, axis=0)
    if gaps.max() > DISAGREEMENT:
        first, second = divmod(int(gaps.argmax()), len(names))
        worst = strengths[:, first, second]
        warn(
            f"The chains that draw the graphs disagree on {(gaps > DISAGREEMENT).sum() // 2} of the pairs. The "
            f"strength between {names[first]!r} and {names[second]!r} is {worst.min():.2f} in one and "
            f"{worst.max():.2f} in another, so take such strengths as rough. Raise n_graphs, or use n_bootstrap."
        )
