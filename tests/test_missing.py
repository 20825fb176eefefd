"""EM over holes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import STATES, draw, gap, graph, random_dag, random_model, value, worlds
from pgmpy import config

from pgmpy_ext import CMAP, EntropyAdaptive, P, PgmpyExtWarning, Source, Transfer, log_loss, progress
from pgmpy_ext.internals import from_cpds
from pgmpy_ext.missing import expectation
from pgmpy_ext.missing.expectation import Expectation


def encoded(model, data):
    """The sample, and the model's tables on its layout."""
    layout, sample = EntropyAdaptive(model.states)._encode(model, data)
    sample.layout = layout
    return sample, from_cpds(sample.layout, model.cpds)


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
    sample, tables = encoded(model, data)
    sample.weights = weights
    counts, log_likelihood = Expectation(sample.layout, sample)(tables)
    expected = enumerated(model, data, weights, sample.layout)
    np.testing.assert_allclose(counts, expected[0], atol=1e-9)
    assert log_likelihood == pytest.approx(expected[1])


@pytest.mark.parametrize("seed", range(5))
def test_split_clusters_give_nearly_the_exact_counts(seed):
    model = random_model(seed, *random_dag(seed, 14, 0.3), concentration=2)
    sample, tables = encoded(model, draw(model, 60, seed, 0.7))
    exact, rough = (Expectation(sample.layout, sample, limit)(tables) for limit in (1 << 20, 16))
    assert 1e-6 < np.abs(rough[0] - exact[0]).sum() < 0.03 * exact[0].sum()
    assert rough[1] == pytest.approx(exact[1], rel=0.01)


def test_plans_made_in_small_blocks_or_anew_give_the_same_counts(monkeypatch):
    model = random_model(0, *random_dag(0, 8))
    sample, tables = encoded(model, draw(model, 200, 0, 0.5))
    whole = Expectation(sample.layout, sample)(tables)[0]
    for name, small in (("CELLS_AT_A_TIME", 300), ("PLAN_BLOCK", 64), ("PLANS_KEPT", 1000)):
        monkeypatch.setattr(expectation, name, small)
    np.testing.assert_allclose(Expectation(sample.layout, sample)(tables)[0], whole)


def test_a_grid_too_wide_for_exact_inference_is_fitted():
    names = [[f"g{i}_{j}" for j in range(25)] for i in range(25)]
    edges = [
        (names[i - di][j - 1 + di], names[i][j])
        for i in range(25)
        for j in range(25)
        for di in (0, 1)
        if min(i - di, j - 1 + di) >= 0
    ]
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(20, 625)), columns=np.ravel(names)).astype(float)
    data.iloc[:2, :-1] = np.nan
    estimator = EntropyAdaptive().fit(graph(edges), data)
    assert estimator.converged_ and np.isfinite(estimator.log_likelihood_)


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
        estimator = EntropyAdaptive(max_iter=2).fit(graph([("smoker", "ill")]), hidden_when_well())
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
