"""The default prior and the published one."""

import numpy as np
import pandas as pd
import pytest
from networks import column_kl, draw, graph, random_model, shipped
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from scipy import stats

from pgmpy_ext import EntropyAdaptive
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.priors import entropy, guesses, mixture
from pgmpy_ext.tables.counts import split
from pgmpy_ext.tables.layout import Layout

LAYOUT = Layout(
    [Variable("a", list("xy")), Variable("b", list("xyz")), Variable("c", list("xyz"))],
    {"a": [], "b": [], "c": ["a", "b"]},
)
COUNTS = np.array([9, 8, 9, 7, 1, 5, 0, 1, 2, 1, 0, 0, 0, 0, 0, 0, 3, 0, 4, 0, 1, 0, 0], float)


def test_published_equals_the_formulas_written_with_scipy():
    counts, epsilon = np.array([8, 2, 0]), 0.5
    sigma, alpha = epsilon * (1 - stats.entropy(counts) / np.log(3)) / 3, []
    for mu in counts / 10:
        m, v = stats.truncnorm(-mu / sigma, (1 - mu) / sigma, mu, sigma).stats()
        alpha.append(m * (m * (1 - m) / v - 1))
    estimator = EntropyAdaptive({"x": [0, 1, 2]}, method="published", epsilon=epsilon)
    model = graph([], ["x"]).fit(pd.DataFrame({"x": np.repeat([0, 1, 2], counts)}), estimator)
    np.testing.assert_allclose(model.cpds[0].values, (counts + alpha) / (10 + sum(alpha)))


def test_cross_validation_widens_the_prior_when_rare_states_turn_up():
    def chosen(counts):
        layout = Layout([Variable(k, [0, 1]) for k in range(40)], {k: [] for k in range(40)})
        return entropy.choose_epsilon(layout, np.tile(np.array(counts, float), 40), 5)

    assert chosen([20, 0]) == min(entropy.EPSILONS)
    assert chosen([19, 1]) >= 0.1


def test_folds_add_up_to_the_counts():
    folds = split(LAYOUT, COUNTS * 1.3, 5)
    np.testing.assert_allclose(folds.sum(0), COUNTS * 1.3)
    assert folds.min() >= 0


def test_a_guess_ignores_its_own_column():
    changed = COUNTS.copy()
    changed[5:8] = [0, 30, 2]
    before, after = guesses.guess(LAYOUT, COUNTS), guesses.guess(LAYOUT, changed)
    # The last guess picks its parent on the whole table.
    np.testing.assert_allclose(before[:-1, 5:8], after[:-1, 5:8], atol=1e-9)
    assert not np.allclose(before[1, 8:11], after[1, 8:11])


def test_the_neighbours_guess_equals_a_hand_calculation():
    # (a, b) = (0, 2) differs in one parent from (0, 0), (0, 1) and (1, 2), which have 6, 3 and 1 rows.
    votes = np.array([5, 0, 1]) * 4 / 10 + np.array([2, 1, 0]) * 4 / 7 + np.array([1, 0, 0]) * 4 / 5 + 1 / 3
    np.testing.assert_allclose(guesses.guess(LAYOUT, COUNTS)[1, 11:14], votes / votes.sum())


def test_guesses_do_not_depend_on_how_parents_are_batched(monkeypatch):
    whole = guesses.guess(LAYOUT, COUNTS)
    monkeypatch.setattr(guesses, "BLOCK", 1)
    np.testing.assert_allclose(guesses.guess(LAYOUT, COUNTS), whole)


def test_the_posterior_equals_bayes_rule_written_with_scipy(monkeypatch):
    start = mixture.START / mixture.START.sum()
    monkeypatch.setattr(mixture, "_prior_weights", lambda layout, *_: np.tile(start[:, None], len(layout.column_node)))
    posterior, counts, means = mixture.Mixture(LAYOUT, COUNTS), COUNTS[5:8], guesses.guess(LAYOUT, COUNTS)[:, 5:8]
    alphas, weights = [1.5 * s * m for m in means for s in mixture.STRENGTHS], list(start[: mixture.SMOOTH])
    for peak, leak, pick, weight in zip(mixture.PEAKS, mixture.LEAKS, mixture.PEAK_GUESSES, start[mixture.SMOOTH :]):
        alphas += list(np.where(np.eye(3), peak, leak / np.sqrt(2)))
        weights += list(weight * means[pick])
    weights = np.array(weights) * [stats.dirichlet_multinomial.pmf(counts, alpha, 6) for alpha in alphas]
    weights, alphas = weights / weights.sum(), np.array(alphas) + counts
    betas = stats.beta(alphas, alphas.sum(1, keepdims=True) - alphas)
    np.testing.assert_allclose(posterior.mean[5:8], weights @ betas.mean())
    np.testing.assert_allclose(posterior.variance(slice(5, 8)), weights @ betas.moment(2) - posterior.mean[5:8] ** 2)
    upper = posterior.quantiles(2, np.array([0.9]), np.ones(LAYOUT.size))[0, :3]
    np.testing.assert_allclose(weights @ betas.cdf(upper), 0.9, atol=2e-3)


def test_with_many_rows_the_interval_is_the_normal_one():
    estimator = EntropyAdaptive().fit(graph([], ["x"]), pd.DataFrame({"x": [0, 1]}), [3000, 7000])
    half = stats.norm.ppf(0.95) * np.sqrt(0.3 * 0.7 / 10_000)
    np.testing.assert_allclose(
        estimator.credible_intervals("x").loc[0], [0.3, 0.3 - half, 0.3 + half, 3000], atol=5e-4
    )  # three standard errors of a quantile of 4,000 draws


def test_intervals_cover_the_truth():
    inside = []
    for seed in range(25):
        truth = random_model(seed)
        estimator = EntropyAdaptive(truth.states).fit(graph(), draw(truth, 50, seed))
        bounds = estimator.credible_intervals("cough")
        true = truth.get_cpds("cough").values.T.ravel()
        inside += list((bounds.lower <= true) & (true <= bounds.upper))
    assert 0.82 < np.mean(inside) < 0.97


def test_the_default_has_far_less_error_than_bdeu_on_insurance():
    truth = shipped("insurance")
    data = draw(truth, 100)
    ours, bdeu = (
        column_kl(truth, graph(truth.edges).fit(data, cls(truth.states)))
        for cls in (EntropyAdaptive, DiscreteBayesianEstimator)
    )
    assert ours < 0.8 * bdeu


def test_intervals_need_a_fit_a_node_and_a_level():
    with pytest.raises(ValueError, match="not fitted"):
        EntropyAdaptive().credible_intervals("ill")
    estimator = EntropyAdaptive().fit(graph(), draw(random_model(0), 20))
    with pytest.raises(ValueError, match="Did you mean 'ill'"):
        estimator.credible_intervals("Ill")
    with pytest.raises(ValueError, match="level is 90"):
        estimator.credible_intervals("ill", 90)
