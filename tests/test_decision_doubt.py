"""Decisions on a posterior, against Beta distributions and against solving each drawn model."""

import numpy as np
import pandas as pd
import pytest
from networks import STATES, draw, graph, random_model
from scipy import stats
from test_posterior import fixed

from pgmpy_ext import DecisionNetwork, EntropyAdaptive
from pgmpy_ext.decision import solving

BETS = {"yes": {"-": -1, "+": 1}, "no": {"-": 0, "+": 0}}


def betting(alpha=(1e9, 1e9, 7, 3, 4, 5)):
    """A bet on a positive test, knowing whether the patient is ill, as half of all are."""
    network = DecisionNetwork(fixed(np.array(alpha, float))).add_decision("bet", ["yes", "no"], observes=["ill"])
    return network.add_utility("gain", ["bet", "test"], BETS)


def test_a_bet_has_the_chances_regret_and_interval_of_its_betas():
    well, ill = stats.beta(3, 7), stats.beta(5, 4)
    regrets = [well.expect(lambda p: 2 * p - 1, lb=0.5), ill.expect(lambda p: 1 - 2 * p, ub=0.5)]
    solution = betting().solve(level=0.8)
    assert solution.choices["bet"].to_dict() == {"no": "no", "yes": "yes"}
    np.testing.assert_allclose(solution.probability_best["bet"]["yes"], [well.sf(0.5), ill.sf(0.5)], atol=0.04)
    np.testing.assert_allclose(solution.probability_best["bet"].sum(axis=1), 1)
    np.testing.assert_allclose(solution.expected_utility_interval, np.array(ill.interval(0.8)) - 0.5, atol=0.025)
    assert solution.expected_regret == pytest.approx(np.mean(regrets), abs=0.008)

    rows = pd.DataFrame({"ill": ["yes", "no", "yes", None]}, list("abcd"))
    table = betting().assess(rows, level=0.8)
    assert table.choice.tolist() == ["yes", "no", "yes", "no"]
    np.testing.assert_allclose(table.probability_best[:2], [ill.sf(0.5), well.cdf(0.5)], atol=0.04)
    np.testing.assert_allclose(table.expected_regret[:2], regrets[::-1], atol=0.015)
    np.testing.assert_allclose(
        table.loc["a", ["lower", "upper"]].tolist(), 2 * np.array(ill.interval(0.8)) - 1, atol=0.05
    )
    assert betting().probability_best(rows).loc["d", "no"] == table.probability_best["d"]
    assert betting().assess(rows[:0]).shape == (0, 6)


def test_with_nothing_known_or_nothing_at_stake_no_option_is_favoured():
    np.testing.assert_allclose(betting([1] * 6).solve().probability_best["bet"], 0.5, atol=0.05)
    idle = betting().add_decision("shrug", ["this", "that"], observes=["bet"]).solve()
    assert (idle.probability_best["shrug"] == 0.5).all(axis=None)


def two_decisions(model):
    rng = np.random.default_rng(0)
    network = DecisionNetwork(model).add_decision("smoker", observes=["age"]).add_decision("treat", [0, 1], ["cough"])
    return network.add_utility("gain", ["treat", "ill"], [[0, -3], [-1, 0]]).add_utility(
        "joy", "smoker", rng.random(2) / 9
    )


def test_two_decisions_agree_with_solving_each_drawn_model(monkeypatch):
    monkeypatch.setattr(solving, "N_DRAWS", 100)
    posterior = EntropyAdaptive(STATES).fit(graph(), draw(random_model(2, concentration=3), 40)).posterior_
    solution = two_decisions(posterior).solve()
    monkeypatch.setattr(
        posterior, "drawn_tables", lambda _, n: [np.concatenate(list(posterior._whole_networks(n, None)))]
    )
    exact, each = two_decisions(posterior).solve(), [two_decisions(model).solve() for model in posterior.sample(100)]
    assert solution.expected_utility == pytest.approx(two_decisions(posterior.model).solve().expected_utility)
    for name, option in (("smoker", "yes"), ("treat", 1)):
        shares = np.mean([one.choices[name] == option for one in each], axis=0)
        np.testing.assert_allclose(exact.probability_best[name][option], shares)
    assert exact.expected_regret > 0
    by_row = two_decisions(posterior).probability_best(pd.DataFrame({"age": STATES["age"]}), "smoker")
    np.testing.assert_allclose(by_row, exact.probability_best["smoker"])


def test_a_plain_model_has_no_doubt_to_report():
    network = two_decisions(random_model(0))
    assert network.solve().probability_best is None
    with pytest.raises(ValueError, match="posterior_"):
        network.assess(pd.DataFrame({"age": ["old"]}), "smoker")
