"""What every prior and its posterior promise."""

import pickle

import numpy as np
import pytest
from scipy import stats

from pgmpy_ext.data.variables import Variable
from pgmpy_ext.priors.base import SourceCounts
from pgmpy_ext.priors.blend import BlendPrior
from pgmpy_ext.priors.draws import draw_dirichlet
from pgmpy_ext.priors.entropy import EntropyPrior
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.priors.transfer import TransferPrior
from pgmpy_ext.tables.layout import Layout

PARENTS = {"a": [], "b": [], "c": ["a", "b"]}
LAYOUT = Layout([Variable("a", list("xy")), Variable("b", list("xyz")), Variable("c", list("xyz"))], PARENTS)
COUNTS = np.array([9, 8, 9, 7, 1, 5, 0, 1, 2, 1, 0, 0, 0, 0, 0, 0, 3, 0, 4, 0, 1, 0, 0], float)
ALL = np.arange(3)


def sources(n, layout=LAYOUT, order=slice(None)):
    counts = np.random.default_rng(0).poisson(np.linspace(3, 0, n)[:, None] * COUNTS + 2).astype(float)
    return [SourceCounts(one[order], np.ones(3, bool), np.ones(3, bool), size=50) for one in counts]


PRIORS = {
    "mixture": lambda layout=LAYOUT, order=None: MixturePrior(layout),
    "entropy": lambda layout=LAYOUT, order=None: EntropyPrior(layout, 0.5),
    "two sources": lambda *arguments: TransferPrior(*arguments[:1] or [LAYOUT], sources(2, *arguments)),
    "five sources": lambda *arguments: TransferPrior(*arguments[:1] or [LAYOUT], sources(5, *arguments)),
    "blend": lambda *arguments: BlendPrior(*arguments[:1] or [LAYOUT], sources(2, *arguments), 0.1),
}
every_prior = pytest.mark.parametrize("make", PRIORS.values(), ids=PRIORS)


@every_prior
def test_an_earlier_update_leaves_no_trace(make):
    used = make()
    used.update(COUNTS[::-1] * 7.5, COUNTS[::-1])
    np.testing.assert_array_equal(used.update(COUNTS).mean, make().update(COUNTS).mean)


@every_prior
def test_without_the_added_doubts_draws_have_the_posterior_mean_and_variance(make, monkeypatch):
    monkeypatch.setattr("pgmpy_ext.priors.draws.SPREAD", 1e-9)
    monkeypatch.setattr("pgmpy_ext.priors.draws.CAUTIOUS_SHARE", 0)
    monkeypatch.setattr("pgmpy_ext.priors.mixture.RAKED_SHARE", 0)
    monkeypatch.setattr("pgmpy_ext.priors.transfer.RAKED_SHARE", 0)
    posterior = pickle.loads(pickle.dumps(make().update(COUNTS)))
    draws = posterior.sample(20_000, np.random.default_rng(0), ALL)
    np.testing.assert_allclose(np.add.reduceat(draws, LAYOUT.column_starts[:-1], axis=1), 1)
    # The published transfer has no prior, so its draws add one row to keep clear of false zeros.
    np.testing.assert_allclose(draws.mean(0), getattr(posterior, "noise", posterior).mean, atol=0.01)
    np.testing.assert_allclose(draws.var(0), posterior.variance(slice(0, LAYOUT.size)), atol=0.004)


@every_prior
def test_draws_of_some_nodes_hold_just_their_entries(make):
    posterior, nodes = make().update(COUNTS * 1000), np.array([0, 1])
    draws = posterior.sample(50, np.random.default_rng(0), nodes)
    np.testing.assert_allclose(draws.mean(0), posterior.mean[:5], atol=0.04)


@every_prior
def test_the_order_of_nodes_and_states_changes_no_draw(make):
    backwards = Layout([Variable(v.name, v.states[::-1]) for v in LAYOUT.variables[::-1]], PARENTS)
    first = make().update(COUNTS).sample(20, np.random.default_rng(0), ALL)
    second = make(backwards, slice(None, None, -1)).update(COUNTS[::-1].copy())
    np.testing.assert_allclose(second.sample(20, np.random.default_rng(0), ALL)[:, ::-1], first, atol=1e-7)


def test_dirichlet_draws_follow_the_beta_distribution_even_for_tiny_parameters():
    alpha = np.array([0.3, 2, 0, 0.001, 0.003])[:, None].repeat(20_000, axis=1)
    draws = draw_dirichlet(alpha, np.array([0, 3, 5]), np.random.default_rng(0))
    assert stats.kstest(draws[0], stats.beta(0.3, 2).cdf).pvalue > 0.01
    assert (draws[2] == 0).all()
    assert (draws[3:] > 0).all()
    assert np.mean(draws[3] > 0.5) == pytest.approx(0.25, abs=0.01)
