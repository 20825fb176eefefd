"""The default prior: a mixture of Dirichlets whose weights are learnt from the network's own counts.

Sharp components suit columns of low entropy and strong ones suit columns near a guess. The weights are fitted
by marginal likelihood for the network, then for nodes with none, one or more parents, then for each node.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from pgmpy_ext.priors.base import Betas, Posterior
from pgmpy_ext.priors.draws import Selection, draw_categories
from pgmpy_ext.priors.guesses import NAMES, guess
from pgmpy_ext.tables.layout import Floats, Ints, Layout

# Around each guess: pseudo-counts per two states, from all but deterministic to all but equal to the guess.
STRENGTHS = np.array([0.003, 0.2, 1.0, 5.0, 50.0])
STRENGTH_WEIGHTS = np.array([0.09, 0.2, 0.41, 0.25, 0.05])
ROOT_FACTORS = np.array([0.02, 0.4, 1, 1, 1])  # nobody models a root that never varies
# Peaks, for "nearly always one state": pseudo-counts on that state and on the rest, and the guess that picks it.
PEAKS = np.array([[12.0], [80.0], [25.0]])
LEAKS = np.array([[1.5], [1.2], [1.2]])
PEAK_GUESSES = [NAMES.index(name) for name in ("uniform", "uniform", "naive Bayes")]
PEAK_WEIGHT = 0.1
# How many columns the weights of the level above count for. More is steadier, fewer adapts sooner.
NETWORK_INERTIA, KIND_INERTIA, NODE_INERTIA = 8.0, 4.0, 3.0

SMOOTH = len(NAMES) * len(STRENGTHS)
START = np.concatenate([np.tile(STRENGTH_WEIGHTS / len(NAMES), len(NAMES)), np.full(len(PEAKS), PEAK_WEIGHT)])
ROOT = np.concatenate([np.tile(ROOT_FACTORS, len(NAMES)), np.ones(len(PEAKS))])


@dataclass
class MixturePrior:
    """The default prior."""

    layout: Layout

    def update(self, counts: Floats, complete: Floats | None = None) -> "Mixture":
        return Mixture(self.layout, counts)


class Mixture(Posterior):
    """The posterior under the default prior.

    Attributes
    ----------
    evidence : (columns,) the log probability of each column's rows, given the other columns.
    """

    def __init__(self, layout: Layout, counts: Floats) -> None:
        self.layout, self.counts = layout, counts
        self.guesses, self.rows = guess(layout, counts), layout.totals(counts)
        width, column = layout.column_width, layout.entry_column
        self.leaks = LEAKS / np.sqrt(np.maximum(width - 1, 1))
        # (strengths + peaks, columns): the sum of the prior's pseudo-counts
        self.strengths = np.vstack([STRENGTHS[:, None] * (width / 2), PEAKS + self.leaks * (width - 1)])
        self.seen = np.flatnonzero(self.rows)
        log_likelihood, self.modes = self._log_likelihood()
        top = log_likelihood.max(0)
        likelihood = np.exp(log_likelihood - top)
        self.weights = _prior_weights(layout, self.seen, likelihood)  # (components, columns)
        joint = self.weights[:, self.seen] * likelihood
        marginal = joint.sum(0)
        self.weights[:, self.seen] = joint / marginal
        self.evidence = np.zeros(len(width))
        self.evidence[self.seen] = np.log(marginal) + top

        scale = 1 / (self.strengths + self.rows)
        smooth = self.weights[:SMOOTH].reshape(len(NAMES), len(STRENGTHS), -1) * scale[: len(STRENGTHS)]
        peaked = self.weights[SMOOTH:] * scale[len(STRENGTHS) :]
        pulls = (smooth * self.strengths[: len(STRENGTHS)]).sum(1)
        self.mean = layout.normalise(
            counts * (smooth.sum((0, 1)) + peaked.sum(0))[column]
            + np.einsum("ge,ge->e", pulls.take(column, 1), self.guesses)
            + (peaked * self.leaks).sum(0)[column]
            + np.einsum("pe,pe->e", (peaked * (PEAKS - self.leaks)).take(column, 1), self.modes)
        )

    def _log_likelihood(self) -> tuple[Floats, Floats]:
        """(components, seen columns), and for each peak the probability that it lies on each entry."""
        layout, filled = self.layout, np.flatnonzero(self.counts)
        counts, column, starts = self.counts[filled], layout.entry_column[filled], layout.column_starts[:-1]
        smooth = self.guesses.take(filled, 1)[:, None] * self.strengths[: len(STRENGTHS)].take(column, 1)
        cells = log_rising(np.vstack([smooth.reshape(SMOOTH, -1), self.leaks.take(column, 1)]), counts)
        lift = log_rising(PEAKS, counts) - cells[SMOOTH:]
        firsts = np.searchsorted(column, self.seen)
        top = np.zeros((len(PEAKS), len(starts)))
        top[:, self.seen] = np.maximum.reduceat(lift, firsts, axis=1)
        modes = self.guesses[PEAK_GUESSES] * np.exp(-top).take(layout.entry_column, 1)
        modes[:, filled] = self.guesses.take(filled, 1)[PEAK_GUESSES] * np.exp(lift - top.take(column, 1))
        total = np.add.reduceat(modes, starts, axis=1)
        modes /= total.take(layout.entry_column, 1)
        result = np.add.reduceat(cells, firsts, axis=1)
        result -= _per_component(log_rising(self.strengths.take(self.seen, 1), self.rows[self.seen]))
        result[SMOOTH:] += (top + np.log(total)).take(self.seen, 1)
        return result, modes

    def sample(self, n: int, rng: np.random.Generator, nodes: Ints) -> Floats:
        selection = Selection(self.layout, nodes)
        return selection.draw(self.draw_parameters(n, rng, selection), rng)

    def draw_parameters(self, n: int, rng: np.random.Generator, selection: Selection) -> Floats:
        """(selected entries, n): the posterior Dirichlet parameters of a component drawn for each column."""
        entries, column = selection.entries, self.layout.entry_column[selection.entries]
        component = draw_categories(self.weights[:, selection.columns].T, n, rng)[selection.entry_column]
        smooth = self.guesses[:, None, entries] * self.strengths[: len(STRENGTHS), column]
        priors = np.vstack([smooth.reshape(SMOOTH, -1), self.leaks[:, column]])
        alpha = np.take_along_axis(priors.T, component, axis=1)
        uniform = rng.random((len(selection.columns), n))[selection.entry_column]
        for k, modes in enumerate(self.modes[:, entries]):
            upper = modes.cumsum() - selection.entry_column
            on_peak = (component == SMOOTH + k) & ((upper - modes)[:, None] <= uniform) & (uniform < upper[:, None])
            alpha[on_peak] = PEAKS[k, 0]
        return alpha + self.counts[entries, None]

    def marginals(self, part: slice) -> Betas:
        column = self.layout.entry_column[part]
        weights, strengths = self.weights[:, column], _per_component(self.strengths[:, column])
        smooth = np.repeat(self.guesses[:, part], len(STRENGTHS), axis=0) * strengths[:SMOOTH]
        modes = self.modes[:, part]
        a = np.vstack([smooth, self.leaks[:, column], np.broadcast_to(PEAKS, modes.shape)]) + self.counts[part]
        total = np.vstack([strengths, strengths[SMOOTH:]]) + self.rows[column]
        weights = np.vstack([weights[:SMOOTH], weights[SMOOTH:] * (1 - modes), weights[SMOOTH:] * modes])
        return weights, a, np.maximum(total - a, 0)


def log_rising(start: Floats, steps: Floats) -> Floats:
    """The log of the rising factorial, from which a Dirichlet's marginal likelihood is built.

    It is linear between whole steps: a tenth of an imputed row costs a tenth of a row, even of one all but ruled out.
    """
    whole = np.floor(steps)
    return gammaln(start + whole) - gammaln(start) + (steps - whole) * np.log(start + whole)


def _per_component(by_strength: Floats) -> Floats:
    return np.vstack([by_strength[: len(STRENGTHS)]] * len(NAMES) + [by_strength[len(STRENGTHS) :]])


def _pool(likelihood: Floats, start: Floats, inertia: float, steps: int) -> Floats:
    """EM for one set of mixture weights that all these columns share."""
    weights = start / start.sum()
    anchor = inertia * weights
    for _ in range(steps if likelihood.size else 0):
        weights = weights * likelihood.dot(1 / weights.dot(likelihood)) + anchor
    return weights / weights.sum()


def _prior_weights(layout: Layout, seen: Ints, likelihood: Floats) -> Floats:
    """(components, columns): each column's mixture weights, with its own say in its node's weights left out."""
    node, kind = layout.column_node[seen], np.minimum(layout.n_parents, 2)
    network = _pool(likelihood, START, NETWORK_INERTIA, 10)
    starts = network * ROOT, network, network
    kinds = [_pool(likelihood.compress(kind[node] == k, 1), starts[k], KIND_INERTIA, 5) for k in range(3)]
    anchor = NODE_INERTIA * np.array(kinds).T.take(kind, 1)
    weights, (fitted, firsts) = anchor.copy(), np.unique(node, return_index=True)
    for _ in range(4):
        shares = weights.take(node, 1) * likelihood
        shares /= shares.sum(0)
        weights[:, fitted] = anchor.take(fitted, 1) + np.add.reduceat(shares, firsts, axis=1)
    weights = weights.take(layout.column_node, 1)
    weights[:, seen] = np.maximum(weights.take(seen, 1) - shares, 1e-12)
    weights /= weights.sum(0)
    return weights
