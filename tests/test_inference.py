"""The engine, against pgmpy's VariableElimination, enumeration and finite differences."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import draw, encoded, graph, random_dag, random_model, shipped, worlds
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import CausalInference, VariableElimination
from scipy import stats
from scipy.special import expit

from pgmpy_ext import EntropyAdaptive, log_loss, predict_proba
from pgmpy_ext.inference import completion, elimination, marginals, rows
from pgmpy_ext.inference.queries import Query
from pgmpy_ext.internals import network_of

MODEL = random_model(0)
ROWS = draw(MODEL, 30, holes=0.3)


def by_pgmpy(model, data, target):
    engine = VariableElimination(model)
    cases = [row.dropna().to_dict() for _, row in data.drop(columns=target).iterrows()]
    return [engine.query([target], case, show_progress=False).values for case in cases]


@given(st.integers(0, 9999), st.integers(1, 9), st.sampled_from([0, 0.3, 0.8]))
def test_predictions_equal_those_of_pgmpy_on_random_networks(seed, n, holes):
    model = random_model(seed, *random_dag(seed, n, 0.4, most_states=4), concentration=0.5)
    data, target = draw(model, 6, seed, holes), f"v{seed % n}"
    np.testing.assert_allclose(predict_proba(model, data, target), by_pgmpy(model, data, target), atol=1e-12)


@pytest.mark.parametrize(("name", "target"), [("asia", "either"), ("insurance", "Accident")])
def test_predictions_equal_those_of_pgmpy_on_tables_with_zeros(name, target):
    data = draw(shipped(name), 15, holes=0.5)
    np.testing.assert_allclose(
        predict_proba(shipped(name), data, target), by_pgmpy(shipped(name), data, target), 0, 1e-6
    )


def test_a_prediction_keeps_the_index_ignores_the_answer_and_sums_absent_columns_out():
    data = ROWS.set_axis([f"p{k // 2}" for k in range(30)])
    found = predict_proba(MODEL, data.drop(columns="age").assign(ill="junk", note=1.5), "ill")
    assert list(found.index) == list(data.index) and list(found.columns) == ["no", "yes"]
    np.testing.assert_allclose(found, by_pgmpy(MODEL, data.assign(age=None), "ill"))
    assert predict_proba(MODEL, data[:0], "ill").shape == (0, 2)
    np.testing.assert_allclose(predict_proba(MODEL, data[[]], "age"), [MODEL.get_cpds("age").values] * 30)


def test_variables_with_one_state_are_predicted_and_summed_out():
    data = ROWS.assign(smoker="no")
    model = graph().fit(data, EntropyAdaptive())
    assert (predict_proba(model, data, "smoker") == 1).all(axis=None)
    np.testing.assert_allclose(predict_proba(model, data.assign(smoker=None), "ill"), by_pgmpy(model, data, "ill"))


def test_two_thousand_findings_do_not_underflow():
    signs = [f"s{k}" for k in range(2001)]
    model = graph([("ill", sign) for sign in signs])
    model.cpds = [TabularCPD(sign, 2, [[0.9, 0.1], [0.1, 0.9]], ["ill"], [2]) for sign in signs]
    model.cpds.append(TabularCPD("ill", 2, [[0.5], [0.5]]))
    case = pd.DataFrame([[0] * 1000 + [1] * 1001], columns=signs)
    assert predict_proba(model, case, "ill").loc[0, 1] == pytest.approx(expit(np.log(9)))
    assert log_loss(model, case.assign(ill=None)) == pytest.approx(-1000 * np.log(0.09) - np.log(0.5))


@pytest.mark.parametrize("target", ["smoke", "xray", "tub"])
@pytest.mark.parametrize("tub", [None, "no"])
def test_an_impossible_row_is_named_with_its_cells(target, tub):
    cases = pd.DataFrame({"lung": ["no", "yes"], "either": "no", "tub": tub, "dysp": "yes"}, ["fine", "odd"])
    with pytest.raises(ValueError, match=r"row 'odd'.*\{'lung': 'yes', 'either': 'no'\}"):
        predict_proba(shipped("asia"), cases, target)
    assert log_loss(shipped("asia"), cases.reindex(columns=list(shipped("asia")))) == np.inf


@pytest.mark.parametrize(
    ("model", "data", "target", "message"),
    [
        (MODEL, ROWS, "Ill", "Did you mean 'ill'"),
        (MODEL, ROWS.rename(columns={"age": "Age "}), "ill", "'Age ' where the model has 'age'"),
        (MODEL, ROWS.add_prefix("x_"), "ill", "the model has none of them"),
        (MODEL, ROWS.assign(age="ancient"), "ill", "'age' has the value 'ancient'"),
        (MODEL, ROWS[["age", "age"]], "ill", "2 columns named 'age'"),
        (MODEL, ROWS.iloc[0], "ill", "Give a pandas DataFrame"),
        (graph(), ROWS, "ill", "have no tables"),
        (EntropyAdaptive(), ROWS, "ill", "Give a fitted DiscreteBayesianNetwork"),
    ],
)
def test_bad_input_to_a_prediction_is_refused_by_name(model, data, target, message):
    with pytest.raises((ValueError, TypeError), match=message):
        predict_proba(model, data, target)


def test_memory_grows_with_the_rows_by_no_more_than_the_result(monkeypatch):
    monkeypatch.setattr(rows, "CELLS_AT_A_TIME", 20_000)
    data, peaks = draw(MODEL, 100_000, holes=0.3, dtype="category"), []
    for part in (data[:10], data[:10_000], data):
        tracemalloc.start()
        found = predict_proba(MODEL, part, "ill")
        peaks.append(tracemalloc.get_traced_memory()[1] - 16 * len(part))
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
    np.testing.assert_allclose(found[-5:], by_pgmpy(MODEL, data[-5:], "ill"))


def random_query(seed):
    """A model, a query on it, and the query's parts by name."""
    rng = np.random.default_rng(seed)
    model = random_model(seed, *random_dag(seed, 6))
    network = network_of(model)
    target, *others = rng.permutation(6).tolist()
    observed = {node: int(rng.integers(2)) for node in others[: seed % 4]}
    done = {node: int(rng.integers(2)) for node in others[4 : 4 + seed // 4 % 2]}
    names = [{network.layout.nodes[node]: "ab"[code] for node, code in part.items()} for part in (observed, done)]
    return model, network, Query(network.layout, target, 1, observed, done), network.layout.nodes[target], *names


@pytest.mark.parametrize("seed", range(24))
def test_a_query_equals_enumeration_in_the_mutilated_network(seed):
    model, network, query, target, observed, done = random_query(seed)
    joint = worlds(model.do(list(done)))
    joint = joint[(joint[[*observed, *done]] == pd.Series(observed | done, dtype=object)).all(axis=1)]
    expected = joint.p[joint[target] == "b"].sum() / joint.p.sum()
    np.testing.assert_allclose(query.probability(np.array([network.tables] * 3)), [expected] * 3)


def test_an_intervention_equals_that_of_pgmpy():
    network = network_of(MODEL)
    query = Query(network.layout, network.layout.find("cough"), 2, do={network.layout.find("smoker"): 1})
    answer = CausalInference(MODEL).query(["cough"], do={"smoker": "yes"}, show_progress=False)
    assert query.probability(network.tables) == pytest.approx(answer.get_value(cough="bad"))


@pytest.mark.parametrize("seed", range(24))
def test_a_gradient_equals_finite_differences(seed):
    _, network, query, target, *_ = random_query(seed)
    tables = network.tables.copy()
    tables[network.layout.node_starts[network.layout.find(target)]] = 0  # a zero has a gradient too
    moves = 1e-7 * np.eye(len(tables))
    slopes = (query.probability(tables + moves) - query.probability(tables)) / 1e-7
    gradients = query.gradient(np.array([network.tables, tables]))[1]
    np.testing.assert_allclose(gradients[1], slopes, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(gradients[0], query.gradient(network.tables)[1])
    assert set(network.layout.entry_node[gradients[0] != 0]) <= set(query.nodes)


def test_a_query_is_pruned_and_knows_a_condition_that_cannot_occur():
    network = network_of(shipped("asia"))
    number = network.layout.number
    assert list(Query(network.layout, number["tub"], 0, {number["smoke"]: 0}).nodes) == [number["asia"], number["tub"]]
    for target in ("smoke", "xray", "lung"):
        query = Query(network.layout, number[target], 0, {number["lung"]: 0, number["either"]: 1})
        assert np.isnan(query.probability(network.tables))


@pytest.mark.parametrize(("limit", "tolerance"), [(1 << 22, 1e-12), (2, 0.015)], ids=["exact", "drawn"])
def test_marginals_equal_enumeration(limit, tolerance, monkeypatch):
    monkeypatch.setattr(marginals, "EXACT_CELLS", limit)
    model = random_model(5, *random_dag(5, 6))
    network = network_of(model)
    (found,) = marginals.marginals(network, [[4, 0, 3]])
    expected = worlds(model).groupby([network.layout.nodes[node] for node in (4, 0, 3)]).p.sum()
    np.testing.assert_allclose(found.ravel(), expected, atol=tolerance)


@pytest.mark.parametrize("limit", [1 << 18, 2], ids=["exact", "Gibbs"])
def test_holes_are_drawn_from_their_joint_distribution(limit, monkeypatch):
    monkeypatch.setattr(completion, "EXACT_CELLS", limit)
    network, dataset = encoded(MODEL, pd.DataFrame({"ill": ["yes"] * 20_000}))
    codes = completion.draw_holes(network, dataset.codes, np.random.default_rng(0))
    drawn = pd.DataFrame({v.name: np.take(v.states, row) for v, row in zip(network.layout.variables, codes)})
    expected = worlds(MODEL).query("ill == 'yes'").groupby(list(drawn)).p.sum()
    assert (drawn.value_counts(normalize=True).sub(expected / expected.sum(), fill_value=0).abs() < 0.012).all()


@pytest.mark.parametrize(("n", "chance"), [(5, 0.3), (360, 0.6), (1000, 0.002), (10**9, 0.25)])
def test_the_binomial_draw_has_its_distribution(n, chance):
    rng, expected = np.random.default_rng(0), stats.binom(n, chance)
    drawn = np.array([elimination.binomial(n, chance, rng) for _ in range(5000)])
    points = expected.ppf([0.05, 0.3, 0.5, 0.7, 0.95])
    np.testing.assert_allclose((drawn[:, None] <= points).mean(0), expected.cdf(points), atol=0.02)
