"""The default prior and the published one."""

import numpy as np
import pandas as pd
import pytest
from networks import column_kl, draw, graph, random_model, shipped
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from scipy import stats

from pgmpy_ext import EntropyAdaptive
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.priors import components, entropy, guesses, weights
from pgmpy_ext.priors.draws import Selection
from pgmpy_ext.priors.families import families_of
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.tables.counts import split
from pgmpy_ext.tables.layout import Layout

LAYOUT = Layout(
    [Variable("a", list("xy")), Variable("b", list("xyz")), Variable("c", list("xyz"))],
    {"a": [], "b": [], "c": ["a", "b"]},
)
FAMILIES = families_of(LAYOUT)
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
    before, after = guesses.guess(FAMILIES, COUNTS), guesses.guess(FAMILIES, changed)
    blind = slice(guesses.BEST_PARENT)  # that guess weighs the parents on the whole table
    np.testing.assert_allclose(before[blind, 5:8], after[blind, 5:8], atol=1e-9)
    assert not np.allclose(before[1, 8:11], after[1, 8:11])


def test_the_neighbours_guess_equals_a_hand_calculation():
    # (a, b) = (0, 2) differs in one parent from (0, 0), (0, 1) and (1, 2), which have 6, 3 and 1 rows.
    votes = np.array([5, 0, 1]) * 4 / 10 + np.array([2, 1, 0]) * 4 / 7 + np.array([1, 0, 0]) * 4 / 5 + 1 / 3
    np.testing.assert_allclose(guesses.guess(FAMILIES, COUNTS)[1, 11:14], votes / votes.sum())


def test_the_naive_bayes_guess_equals_a_hand_calculation():
    # For (a, b) = (1, 0): the other columns count (8, 1, 1), those with a = 1 (1, 0, 0), with b = 0 (5, 0, 1).
    table = np.array([5, 0, 1, 2, 1, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1, 0, 0])
    product = (np.array([1, 0, 0]) + 1 / 3) * (np.array([5, 0, 1]) + 1 / 3) / (np.array([8, 1, 1]) + 1 / 3)
    found = guesses.guess(FAMILIES, np.append(COUNTS[:5], table))[guesses.NAIVE_BAYES, 14:17]
    np.testing.assert_allclose(found, product / product.sum())


@pytest.mark.parametrize("scale", [1, 10, 40, 900])
def test_the_posterior_equals_bayes_rule_written_with_scipy(monkeypatch, scale):
    start = weights.START / weights.START.sum()
    monkeypatch.setattr(weights, "prior_weights", lambda seen, *_: np.tile(start, (len(seen.node) + 3, 1)))
    monkeypatch.setattr("pgmpy_ext.priors.mixture.RAKED_SHARE", 0)
    counts = COUNTS * scale
    posterior = MixturePrior(LAYOUT).update(counts)
    means = guesses.guess(FAMILIES, counts)[:, 5:8]
    alphas = [1.5 * strength * mean for mean in means for strength in components.STRENGTHS]
    chances = list(start[: components.N_CENTRED])
    for k, chance in enumerate(start[components.N_CENTRED :]):
        alphas += list(np.where(np.eye(3), components.PEAKS[k], components.LEAKS[k] / np.sqrt(2)))
        chances += list(chance * means[components.PEAK_GUESSES[k]])
    chances = np.array(chances) * [stats.dirichlet_multinomial.pmf(counts[5:8], alpha, 6 * scale) for alpha in alphas]
    chances /= chances.sum()
    alphas = np.array(alphas) + counts[5:8]
    betas = stats.beta(alphas, alphas.sum(1, keepdims=True) - alphas)
    np.testing.assert_allclose(posterior.mean[5:8], chances @ betas.mean())
    second_moment = chances @ (betas.var() + betas.mean() ** 2)
    np.testing.assert_allclose(posterior.variance(slice(5, 8)), second_moment - posterior.mean[5:8] ** 2, 1e-6)
    drawn = posterior.parameters(Selection(LAYOUT, np.arange(3)), np.random.default_rng(0))(counts, 50_000)
    np.testing.assert_allclose(drawn[5:8].mean(1), chances @ alphas, rtol=0.05)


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


def test_a_sliver_of_a_row_changes_next_to_nothing():
    whole, with_sliver = (MixturePrior(LAYOUT).update(COUNTS + sliver * (COUNTS > 0)) for sliver in (0, 1e-7))
    np.testing.assert_allclose(with_sliver.mean, whole.mean, atol=1e-6)
    np.testing.assert_allclose(with_sliver.evidence, whole.evidence, atol=1e-5)


def test_imputed_rows_that_only_echo_the_tables_do_not_blunt_them():
    layout = Layout([Variable("a", list("uvwxyz")), Variable("b", list("uvwxyz"))], {"a": [], "b": ["a"]})
    complete = np.append(np.full(6, 30), 30 * np.eye(6))
    complete[7] = 1
    never = complete == 0
    prior = MixturePrior(layout)
    alone = tables = prior.update(complete).mean
    for _ in range(300):
        tables = prior.update(complete + 3 * layout.spread(complete) * tables, complete).mean
    as_if_seen = prior.update(4 * complete).mean
    assert as_if_seen[never].sum() < tables[never].sum() < 1.2 * alone[never].sum()


def test_an_imputed_count_too_small_to_be_evidence_leaves_its_neighbours_alone():
    expected = COUNTS.copy()
    expected[11] = 1e-200
    prior = MixturePrior(LAYOUT)
    np.testing.assert_allclose(prior.update(expected, COUNTS).mean, prior.update(COUNTS, COUNTS).mean)
