"""EM over holes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import STATES, draw, encoded, gap, graph, random_dag, random_model, value, worlds
from pgmpy import config
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext import CMAP, EntropyAdaptive, P, PgmpyExtWarning, Source, Transfer, log_loss, predict_proba, progress
from pgmpy_ext.inference import expectation
from pgmpy_ext.inference.expectation import Expectation


def enumerated(model, data, weights, layout):
    """Expected counts and the log-likelihood, by summing over every joint state for every row."""
    joint, counts, log_likelihood = worlds(model), np.zeros(layout.size), 0
    codes = {v: joint[v].map(model.states[v].index).to_numpy(int) for v in model}
    for (_, row), weight in zip(data.iterrows(), weights):
        seen = row.dropna()
        p = joint.p.to_numpy() * (joint[seen.index].to_numpy() == seen.to_numpy()).all(1)
        log_likelihood += weight * np.log(p.sum())
        for i, node in enumerate(layout.nodes):
            if {node, *nx.descendants(model, node)} & set(seen.index):  # otherwise the row says nothing about it
                np.add.at(
                    layout.table(counts, i), tuple(codes[v] for v in layout.family_names(i)), weight * p / p.sum()
                )
    return counts, log_likelihood


@given(st.integers(0, 9999), st.integers(2, 6), st.sampled_from([0.1, 0.4, 0.8]))
def test_expected_counts_equal_enumeration_for_any_pattern_of_holes(seed, n, holes):
    model = random_model(seed, *random_dag(seed, n))
    data, weights = draw(model, 25, seed, holes), np.random.default_rng(seed).random(25)
    network, dataset = encoded(model, data)
    dataset.weights = weights
    counts, log_likelihood = Expectation(network.layout, dataset).expected_counts(network.tables)
    expected = enumerated(model, data, weights, network.layout)
    np.testing.assert_allclose(counts, expected[0], atol=1e-9)
    assert log_likelihood == pytest.approx(expected[1])


@pytest.mark.parametrize("limit", [1 << 18, 4], ids=["exact", "Gibbs"])
def test_drawn_counts_average_to_the_expected_ones(limit, monkeypatch):
    model = random_model(1, *random_dag(1, 6), concentration=2)
    data = draw(model, 60, 1, 0.6)
    network, dataset = encoded(model, data)
    dataset.weights = np.tile([1, 2.5, 0.3], 20)
    expected = enumerated(model, data, dataset.weights, network.layout)[0]
    monkeypatch.setattr(expectation, "EXACT_CELLS", limit)
    step, rng = Expectation(network.layout, dataset), np.random.default_rng(0)
    drawn = np.array([step.drawn_counts(network.tables, rng) for _ in range(2000)])
    assert step.exact == (limit > 4) and drawn.std(0).max() > 1
    np.testing.assert_allclose(drawn.mean(0), expected, atol=0.4)


def test_the_information_of_a_hidden_cause_equals_the_formula():
    # A row that shows only the effect has the information Var(P(cause | effect)) about P(cause), of P(1 − P) in all.
    model = random_model(3, [("cause", "effect")], {"cause": [0, 1], "effect": [0, 1]})
    joint = worlds(model).pivot(index="cause", columns="effect", values="p")
    network, dataset = encoded(model, pd.DataFrame({"effect": [0, 1]}))
    dataset.weights = joint.sum().to_numpy()
    rate = joint.loc[1].sum()
    variance = joint.sum() @ (joint.loc[1] / joint.sum() - rate) ** 2
    information = Expectation(network.layout, dataset).assess(network.tables)[0]
    assert information[0] == pytest.approx(variance / (rate * (1 - rate)))


def test_small_blocks_of_rows_give_the_same_counts(monkeypatch):
    model = random_model(0, *random_dag(0, 8))
    network, dataset = encoded(model, draw(model, 200, 0, 0.5))
    whole = Expectation(network.layout, dataset).expected_counts(network.tables)[0]
    monkeypatch.setattr(expectation, "CELLS_AT_A_TIME", 300)
    np.testing.assert_allclose(Expectation(network.layout, dataset).expected_counts(network.tables)[0], whole)


def test_past_the_limit_of_exact_inference_em_reaches_the_same_tables(monkeypatch):
    truth = random_model(2, *random_dag(2, 6, 0.6))
    data = draw(truth, 3000, holes=0.4)
    exact = graph(truth.edges, truth).fit(data, EntropyAdaptive())
    monkeypatch.setattr(expectation, "EXACT_CELLS", 2)
    estimator = EntropyAdaptive()
    sampled = graph(truth.edges, truth).fit(data, estimator)
    assert estimator.converged_ and np.isnan(estimator.log_likelihood_)
    assert log_loss(sampled, data) == pytest.approx(log_loss(exact, data), abs=0.002)


def test_a_grid_too_wide_for_exact_inference_is_fitted_but_not_predicted():
    edges = [(f"g{a}", f"g{b}") for a, b in nx.grid_2d_graph(30, 30).edges]
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(20, 900)), columns=list(graph(edges))).astype(float)
    data.loc[:1, data.columns != "g(29, 29)"] = np.nan
    estimator = EntropyAdaptive()
    model = graph(edges).fit(data, estimator)
    assert estimator.converged_
    for refused in (lambda: log_loss(model, data), lambda: predict_proba(model, data, "g(0, 0)")):
        with pytest.raises(ValueError, match=r"row 0 has too many linked holes.*limit is 50,000,000"):
            refused()


def hidden_when_well():
    """Rows in which `smoker` is mostly unrecorded for people who are well; 30% smoke."""
    rng = np.random.default_rng(0)
    smoker = rng.random(20_000) < 0.3
    ill = rng.random(20_000) < np.where(smoker, 0.85, 0.15)
    return pd.DataFrame({"smoker": np.where(~ill & (rng.random(20_000) < 0.85), np.nan, smoker), "ill": ill})


@pytest.mark.parametrize("where", ["entropy", "cmap", "target", "source"])
def test_cells_missing_at_random_bring_no_bias(where):
    data = hidden_when_well()
    assert data.smoker.mean() > 0.5
    estimator = {
        "entropy": EntropyAdaptive(),
        "cmap": CMAP(P("smoker", 1) <= 0.7),
        "target": Transfer(Source(data=data[:50])),
        "source": Transfer(Source(data=data)),
    }[where]
    model = graph([("smoker", "ill")]).fit(data[:0] if where == "source" else data, estimator)
    assert value(model, "smoker", smoker=1) == pytest.approx(0.3, abs=0.015)


def test_holes_in_a_leaf_are_as_if_its_rows_were_not_there():
    data = draw(random_model(0), 100)[["age"]]
    assert gap(*(graph([], ["age"]).fit(rows, EntropyAdaptive()) for rows in (data.reindex(range(150)), data))) == 0


def test_a_fit_reports_iterations_and_log_likelihood():
    data, estimator = draw(random_model(0), 40, holes=0.3), EntropyAdaptive()
    model = graph().fit(data, estimator)
    assert estimator.converged_ and estimator.n_iter_ > 1
    assert estimator.log_likelihood_ == pytest.approx(
        enumerated(model, data, np.ones(40), encoded(model, data)[0].layout)[1]
    )


@pytest.mark.parametrize("holes", [0, 0.2])
def test_log_loss_equals_enumeration(holes):
    model = random_model(0)
    data = draw(model, 30, holes=holes).dropna(how="all")
    expected = -enumerated(model, data, np.ones(30), encoded(model, data)[0].layout)[1] / len(data)
    assert log_loss(model, data) == pytest.approx(expected)


def test_stopping_early_warns():
    with pytest.warns(PgmpyExtWarning, match="max_iter=2"):
        estimator = EntropyAdaptive(max_iter=2, tol=1e-9).fit(graph([("smoker", "ill")]), hidden_when_well())
    assert (estimator.n_iter_, estimator.converged_) == (2, False)


@pytest.mark.parametrize(("ours", "pgmpys"), [(True, True), (False, True), (True, False)])
def test_a_long_fit_shows_a_bar_if_allowed(ours, pgmpys, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(config, "SHOW_PROGRESS", pgmpys)
    EntropyAdaptive(show_progress=ours).fit(graph(), draw(random_model(0), 40, holes=0.3))
    assert ("EM" in capsys.readouterr().err) == (ours and pgmpys)


def test_an_empty_column_is_fitted_once_its_states_are_known():
    data = draw(random_model(0), 50).assign(cough=None)
    np.testing.assert_allclose(graph().fit(data, EntropyAdaptive(STATES)).get_cpds("cough").values, 1 / 3)


def test_intervals_cover_with_two_fifths_of_the_cells_missing():
    inside, widths = [], np.zeros(2)
    for seed in range(30):
        truth = random_model(seed)
        fits = [EntropyAdaptive(STATES).fit(graph(), draw(truth, 300, seed, holes)) for holes in (0.4, 0)]
        for node in STATES:
            bounds = [fit.credible_intervals(node) for fit in fits]
            true = [value(truth, node, **row) for row in bounds[0].index.to_frame().to_dict("records")]
            inside += list((bounds[0].lower <= true) & (true <= bounds[0].upper))
            widths += [(b.upper - b.lower).sum() for b in bounds]
    assert 0.85 < np.mean(inside) < 0.97
    assert widths[0] > 1.3 * widths[1]


def test_a_hole_in_a_constant_does_not_lose_the_row():
    data = pd.DataFrame({"site": ["A"] * 50 + [None] * 50, "ill": ["no"] * 50 + ["yes"] * 50})
    assert EntropyAdaptive().fit(graph([("site", "ill")]), data).credible_intervals("ill")["count"].tolist() == [50, 50]


def survey(seed, n=40, agreement=0.85):
    """Three answers that each follow a hidden type, one of them with holes."""
    rng = np.random.default_rng(seed)
    hidden = rng.random(n) < 0.35
    data = pd.DataFrame({name: (hidden == (rng.random(n) < agreement)).astype(float) for name in "abc"})
    return data.assign(a=data.a.mask(data.index % 10 == 0))


def types():
    return DiscreteBayesianNetwork([("type", name) for name in "abc"], latents={"type"})


def contrast(model):
    return np.mean([value(model, v, type="x", **{v: 1}) - value(model, v, type="y", **{v: 1}) for v in "abc"])


@pytest.mark.parametrize("seed", range(10))
def test_a_latent_variable_is_found_from_forty_rows(seed):
    assert abs(contrast(types().fit(survey(seed), EntropyAdaptive({"type": ["x", "y"]})))) > 0.3


def test_a_latent_variable_gets_its_true_tables_from_many_rows():
    model = types().fit(survey(0, 20_000), EntropyAdaptive({"type": ["x", "y"]}))
    assert abs(contrast(model)) == pytest.approx(0.7, abs=0.02)
    assert model.get_cpds("type").values.min() == pytest.approx(0.35, abs=0.02)


def test_a_latent_variable_invents_no_dependence_in_noise():
    model = types().fit(survey(0, 2000, agreement=0.5), EntropyAdaptive({"type": ["x", "y"]}))
    assert np.ptp(predict_proba(model, pd.DataFrame({"a": [0, 1], "b": [0, 1]}), "c")[1]) < 0.08


def test_the_order_of_rows_is_irrelevant_to_a_latent_variable():
    data, states = survey(1), {"type": ["x", "y"]}
    assert gap(*(types().fit(rows, EntropyAdaptive(states)) for rows in (data, data[::-1].assign(type=None)))) < 1e-6


def test_a_cause_that_was_never_recorded_is_given_no_effect_and_much_doubt():
    estimator = EntropyAdaptive({"type": ["x", "y"]})
    assert contrast(graph(types().edges).fit(survey(1).assign(type=None), estimator)) == pytest.approx(0, abs=1e-9)
    effect = estimator.posterior_.query(P("b", 1, {"type": "x"}) - P("b", 1, {"type": "y"}))
    assert effect.upper - effect.lower > 0.5


@pytest.mark.parametrize("rarer", ["x", "y"])
def test_an_expert_or_a_source_says_which_latent_state_is_which(rarer):
    data, states, sign = survey(2, 2000), {"type": ["x", "y"]}, 1 if rarer == "x" else -1
    model = types().fit(data, CMAP([P("type", rarer) <= 0.45], states))
    assert sign * contrast(model) > 0.6
    assert sign * contrast(types().fit(survey(3), Transfer(Source(model)))) > 0.5
