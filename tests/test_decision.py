"""Decision networks against textbook values and enumeration."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import draw, entries, graph, random_model, shipped, value
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination

from pgmpy_ext import DecisionNetwork

OIL, SEISMIC = ["dry", "wet", "soaking"], ["closed", "open", "diffuse"]
PAYOFF = pd.DataFrame([[-70, 50, 200], [0, 0, 0]], pd.Index(["yes", "no"], name="drill"), pd.Index(OIL, name="oil"))


def wildcatter(observes=("seismic",), payoff=PAYOFF):
    """Raiffa's oil wildcatter."""
    model = graph([("oil", "seismic")])
    seismic = [[0.1, 0.3, 0.5], [0.3, 0.4, 0.4], [0.6, 0.3, 0.1]]
    model.add_cpds(
        TabularCPD("oil", 3, [[0.5], [0.3], [0.2]], state_names={"oil": OIL}),
        TabularCPD("seismic", 3, seismic, ["oil"], [3], {"seismic": SEISMIC, "oil": OIL}),
    )
    return (
        DecisionNetwork(model)
        .add_decision("drill", ["yes", "no"], observes)
        .add_utility("profit", ["drill", "oil"], payoff)
    )


def test_the_wildcatter_has_the_textbook_values():
    solution = wildcatter().solve()
    assert solution.expected_utility == pytest.approx(32.5)
    np.testing.assert_allclose(solution.policy["drill"]["yes"], [87.5, 11.5 / 0.35, -12.5 / 0.41])
    assert solution.choices["drill"].to_dict() == {"closed": "yes", "open": "yes", "diffuse": "no"}
    blind = wildcatter([])
    assert blind.solve().expected_utility == pytest.approx(20)
    assert blind.solve({"seismic": "closed"}).expected_utility == pytest.approx(87.5)
    assert blind.solve({"drill": "no"}).expected_utility == 0
    assert blind.value_of_information("seismic", "drill") == pytest.approx(12.5)
    assert blind.value_of_information(["oil", "seismic"], "drill") == pytest.approx(35)


@pytest.mark.parametrize(
    "payoff",
    [
        PAYOFF.T.iloc[::-1],
        PAYOFF.unstack(),
        PAYOFF.stack().to_dict(),
        PAYOFF.to_dict("index"),
        PAYOFF.to_numpy(),
        PAYOFF.rename_axis(index=None, columns=None),
        lambda drill, oil: PAYOFF.loc[drill, oil],
    ],
)
def test_every_way_to_write_a_utility_agrees(payoff):
    assert wildcatter(payoff=payoff).solve().expected_utility == pytest.approx(32.5)


@given(st.integers(0, 9999), st.booleans())
def test_two_decisions_equal_the_enumeration_of_strategies(seed, with_evidence):
    rng, names = np.random.default_rng(seed), ["a", "b", "first", "c", "second", "d"]
    edges = [(u, v) for k, v in enumerate(names) for u in names[:k] if rng.random() < 0.5]
    model = random_model(seed, edges, {v: [0, 1] for v in names})
    before, gain, cost = entries(model), rng.normal(size=(2, 2, 2)), rng.normal(size=(2, 2))
    network = (
        DecisionNetwork(model).add_decision("second", observes=["first", "c"]).add_decision("first", observes=["b"])
    )
    network.add_utility("gain", ["a", "d", "second"], gain).add_utility("cost", ["first", "c"], cost)
    weight, utility = np.zeros([2] * 6), np.zeros([2] * 6)
    for world in product([0, 1], repeat=6):
        at = dict(zip(names, world))
        weight[world] = np.prod([value(model, v, **at) for v in "abcd"]) * (at["a"] or not with_evidence)
        utility[world] = gain[at["a"], at["d"], at["second"]] + cost[at["first"], at["c"]]
    _, b, first, c, second, _ = np.indices(weight.shape)

    def worth(rule, later):
        p = weight * (first == np.array(rule)[b]) * (second == np.reshape(later, (2, 2))[b, c])
        return (p * utility).sum() / p.sum()

    optimum = max(worth(rule, later) for rule in product([0, 1], repeat=2) for later in product([0, 1], repeat=4))
    assert network.solve({"a": 1} if with_evidence else None).expected_utility == pytest.approx(optimum)
    assert entries(model) == before
    if not with_evidence:
        rule = network.decide(pd.DataFrame({"b": [0, 1]}), "first").to_numpy()
        later = network.decide(pd.DataFrame({"b": [0, 0, 1, 1], "c": [0, 1, 0, 1], "first": rule.repeat(2)}), "second")
        assert worth(rule, later) == pytest.approx(optimum)


def test_rows_with_holes_equal_inference_by_pgmpy():
    model, observes = shipped("alarm"), ["HRBP", "BP", "CVP", "PCWP", "HISTORY", "SAO2"]
    network = DecisionNetwork(model).add_decision("treat", ["yes", "no"], observes)
    network.add_utility(
        "benefit", ["treat", "LVFAILURE"], lambda treat, ill: (treat == "yes") * (10 if ill == "TRUE" else -1)
    )
    rows, inference = draw(model, 15, holes=0.3).set_axis(list("abcdefghijklmno")), VariableElimination(model)
    risk = np.array(
        [
            inference.query(["LVFAILURE"], row.dropna().to_dict(), show_progress=False).values[0]
            for _, row in rows[observes].iterrows()
        ]
    )
    np.testing.assert_allclose(network.expected_utilities(rows)["yes"], 11 * risk - 1, atol=1e-6)
    assert network.decide(rows).to_dict() == dict(zip(rows.index, np.where(11 * risk > 1, "yes", "no")))
    assert network.decide(rows[:0]).empty


def test_observations_that_cannot_matter_leave_the_policy():
    assert list(wildcatter(["seismic", "oil"]).solve().policy["drill"].index.names) == ["oil"]


def test_a_node_becomes_a_decision_with_some_of_its_states():
    model = random_model(0)
    network = DecisionNetwork(model).add_utility("u", ["ill", "age"], [[0, 0, 0], [1, 1, 1]])
    policy = network.add_decision("smoker").add_decision("age", ["old", "mid"], ["smoker"]).solve().policy["age"]
    assert policy.loc["no"].to_dict() == pytest.approx(
        {a: value(model, "ill", ill="yes", smoker="no", age=a) for a in ("old", "mid")}
    )


def test_a_huge_policy_is_refused_but_rows_are_decided():
    signs = [f"s{k}" for k in range(400)]
    model = random_model(0, [("ill", s) for s in signs], {v: [0, 1] for v in ("ill", *signs)}, concentration=0.5)
    network = DecisionNetwork(model).add_decision("say", [0, 1], signs).add_utility("right", ["say", "ill"], np.eye(2))
    with pytest.raises(ValueError, match=r"policy of 'say'.*limit is 5,000,000"):
        network.solve()
    rows = draw(model, 30)
    assert network.decide(rows).tolist() == rows.ill.tolist()


def asia():
    return (
        DecisionNetwork(shipped("asia"))
        .add_decision("smoke", observes=["tub", "asia"])
        .add_utility("u", "dysp", [0, 1])
    )


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: wildcatter().add_decision("sell", [0, 1]).solve(), "whether 'drill' or 'sell' is decided first"),
        (lambda: wildcatter(["sell"]).add_decision("sell", [0, 1], ["drill"]).solve(), "'sell'.*form a cycle"),
        (lambda: asia().value_of_information("lung", "smoke"), "'lung'.*form a cycle"),
        (lambda: wildcatter(["Seismic"]).solve(), "Did you mean 'seismic'"),
        (
            lambda: wildcatter(payoff=PAYOFF.drop(columns="wet")),
            "'profit' has no value for {'drill': 'yes', 'oil': 'wet'}",
        ),
        (lambda: wildcatter(payoff=PAYOFF.rename(columns={"wet": "Wet"})), "Did you mean 'wet'"),
        (lambda: wildcatter(payoff=PAYOFF.replace(50, np.inf)), "'profit' is inf for {'drill': 'yes', 'oil': 'wet'}"),
        (lambda: wildcatter(payoff=PAYOFF.iloc[[0, 1, 1]]), "lists 'no' twice"),
        (lambda: wildcatter(payoff=lambda drill, oil: None), "'profit' is None"),
        (lambda: wildcatter(payoff=np.zeros((3, 2))), r"need \(2, 3\)"),
        (lambda: wildcatter().solve({"oil": "damp"}), "'damp' is not among the states of 'oil'"),
        (lambda: asia().solve({"smoke": "no", "tub": "yes", "either": "no"}), "'either': 'no'} is impossible"),
        (lambda: asia().solve({"lung": "yes"}), "'lung' comes after the open decision 'smoke'"),
        (lambda: wildcatter().decide(pd.DataFrame({"seismic": ["Open"]})), "Did you mean 'open'"),
        (lambda: wildcatter().decide(pd.DataFrame({"oil": ["dry"]})), "no column 'seismic'"),
        (lambda: wildcatter().add_decision("drill", [1]), "added already"),
        (lambda: DecisionNetwork(graph()).add_decision("d", [0]).add_utility("u", "d", [0]).solve(), "have no tables"),
        (lambda: DecisionNetwork(random_model(0)).solve(), "no utility"),
    ],
)
def test_bad_diagrams_are_refused_by_name(work, message):
    with pytest.raises(ValueError, match=message):
        work()


def test_a_utility_frame_is_not_read_crosswise_for_the_case_of_its_names():
    values = pd.DataFrame([[0, 1], [0, 0]], ["no", "yes"], ["no", "yes"]).rename_axis(index="Ill", columns="Treat")
    network = DecisionNetwork(random_model(0)).add_decision("treat", ["no", "yes"], observes="ill")
    policy = network.add_utility("u", ["treat", "ill"], values).solve().policy["treat"]
    np.testing.assert_array_equal(policy, values)


def test_a_refused_decision_leaves_the_network_as_it_was():
    model = random_model(0)
    network = DecisionNetwork(model).add_utility("u", "ill", [0, 1])
    with pytest.raises(ValueError, match="twice"):
        network.add_decision("smoker", ["yes", "no"], ["age", "age"])
    policy = network.add_decision("smoker", ["yes", "no"], {"age"}).solve(pd.Series({"age": "old"})).policy["smoker"]
    assert policy.loc["always", "yes"] == pytest.approx(value(model, "ill", ill="yes", smoker="yes", age="old"))


def chain(length, hidden=False):
    """A state that each decision moves on, with a reward for state 1. A decision sees it, or a reading of it."""
    model = graph([(f"{cause}{k}", f"s{k + 1}") for k in range(length) for cause in "sd"])
    moves = [[0.9, 0.4, 0.3, 0.6], [0.1, 0.6, 0.7, 0.4]]
    model.cpds = [TabularCPD(f"s{k + 1}", 2, moves, [f"s{k}", f"d{k}"], [2, 2]) for k in range(length)]
    model.cpds.append(TabularCPD("s0", 2, [[0.5], [0.5]]))
    for k in range(length * hidden):
        model.add_edge(f"s{k}", f"r{k}")
        model.cpds.append(TabularCPD(f"r{k}", 2, [[0.8, 0.2], [0.2, 0.8]], [f"s{k}"], [2]))
    network = DecisionNetwork(model)
    for k in range(length):
        network.add_decision(f"d{k}", observes=[f"r{k}" if hidden else f"s{k}"]).add_utility(
            f"u{k}", f"s{k + 1}", [0, 1]
        )
    return network


def test_a_long_chain_of_decisions_equals_value_iteration():
    rise, worth = np.array([[0.1, 0.6], [0.7, 0.4]]), np.zeros(2)
    for _ in range(200):
        options = rise * (1 + worth[1]) + (1 - rise) * worth[0]
        worth = options.max(1)
    solution = chain(200).solve()
    assert solution.expected_utility == pytest.approx(worth.mean())
    np.testing.assert_allclose(solution.policy["d0"], options)


def test_a_policy_that_is_large_through_memory_says_so():
    with pytest.raises(ValueError, match=r"'d14'.*remembers from earlier decisions, \['r0', 'd0'.*sums up that past"):
        chain(15, hidden=True).solve()


def test_fifty_thousand_options_take_little_memory():
    prices = np.arange(50_000)
    network = wildcatter([]).add_decision("price", prices, ["drill", "seismic"])
    network.add_utility("miss", ["price", "oil"], -np.square(prices[:, None] - [0, 10_000, 40_000]) / 1e6)
    network.solve({"drill": "no", "seismic": "open"})
    tracemalloc.start()
    choices = (
        network.solve().choices["price"],
        network.decide(pd.DataFrame({"drill": "no", "seismic": SEISMIC}), "price"),
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert choices[0]["closed"] == choices[1][0] == round((0.09 * 10_000 + 0.1 * 40_000) / 0.24)
    assert peak < 1e8
