"""Estimates under constraints."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import STATES, draw, entries, gap, graph, random_model, value
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteEM
from scipy import stats

from pgmpy_ext import CMAP, EntropyAdaptive, P, PgmpyExtWarning, SolverError, increasing
from pgmpy_ext.constraints import centre, polytope
from pgmpy_ext.constraints.experts import restrict
from pgmpy_ext.priors.base import Dirichlet

A, B, C = (P("x", state) for state in "abc")
METHODS = ["default", "published", "qmap"]
DATA = draw(random_model(0), 30)
quiet = pytest.mark.filterwarnings("ignore:The data contradict")


def single(constraints, counts=(0, 0, 0), **options):
    """The estimator fitted to one variable with three states."""
    data = pd.DataFrame({"x": np.repeat(list("abc"), counts)})
    return CMAP(constraints, {"x": list("abc")}, **options).fit(graph([], ["x"]), data)


def table(*arguments, **options):
    return single(*arguments, **options).parameters_[0].values


def true_statements(model, rng, n):
    """Random rows that the model's tables satisfy, as (factors by entry, relation, bound), and as constraints."""
    known, rows, constraints = list(entries(model).items()), [], []
    for _ in range(n):
        picks = [known[k] for k in rng.choice(len(known), rng.integers(1, 4), replace=False)]
        factors = {key: rng.choice([-2, -1, 1, 0.5]) for key, _ in picks}
        total = sum(f * P(v, dict(at)[v], {p: s for p, s in at if p != v}) for (v, at), f in factors.items())
        true, kind = (
            sum(factors[key] * p for key, p in picks),
            rng.choice(["loose", "loose", "tight", "equal", "hidden"]),
        )
        bound = true + (kind == "loose") * rng.uniform(0, 0.2)
        rows.append((factors, kind in ("equal", "hidden"), bound))
        constraints.append(
            {"equal": total == bound, "hidden": [total <= bound, total >= bound]}.get(kind, total <= bound)
        )
    return rows, constraints


def test_the_centre_of_three_ordered_entries():
    np.testing.assert_allclose(table([A >= B, B >= C], method="published"), np.array([11, 5, 2]) / 18, atol=1e-8)


def test_the_published_estimate_is_counts_plus_the_centre():
    expected = (np.array([5, 2, 1]) + 9 * np.array([11, 5, 2]) / 18) / 17
    np.testing.assert_allclose(
        table([A >= B, B >= C], (5, 2, 1), method="published", equivalent_sample_size=9), expected
    )


def test_the_published_estimate_is_projected_only_if_enforced():
    options = {"counts": (1, 5, 0), "method": "published", "equivalent_sample_size": 1}
    raw = table([A >= B], enforce=False, **options)
    assert raw[0] < raw[1]
    np.testing.assert_allclose(table([A >= B], **options), [raw[:2].mean(), raw[:2].mean(), raw[2]], atol=1e-7)


def test_cross_validation_trusts_a_centre_that_fits():
    sizes = [
        single([A >= B, B >= C], n, method="published").equivalent_sample_size_["x"] for n in [(22, 10, 4), (36, 0, 0)]
    ]
    assert sizes[0] >= 20 and sizes[1] == 1


def test_two_solvers_give_the_same_centre(monkeypatch):
    _, constraints = true_statements(random_model(3), np.random.default_rng(3), 10)
    estimator = CMAP(constraints, STATES, method="published")
    active_set = estimator.fit(graph(), DATA[:0]).parameters_
    monkeypatch.setattr(centre, "MOST_DENSE_AXES", 0)
    assert gap(estimator.fit(graph(), DATA[:0]).parameters_, active_set) < 1e-4


def test_the_qmap_centre_is_the_centroid():
    # The quadrilateral a <= 1/2 is the simplex less a triangle of a quarter of its area, whose mean a is 2/3.
    a = (1 / 3 - 0.25 * 2 / 3) / 0.75
    np.testing.assert_allclose(table([A <= 0.5], method="qmap"), [a, (1 - a) / 2, (1 - a) / 2], atol=0.025)


ORDERED = ([A >= B, B >= C], lambda x: (x[0] >= x[1]) & (x[1] >= x[2]))
RANGE = ([A.between(0.3, 0.5)], lambda x: (x[0] >= 0.3) & (x[0] <= 0.5))


@pytest.mark.parametrize(
    ("case", "alpha", "mean_tolerance", "quantile_tolerance"),
    [
        (ORDERED, (1, 1, 1), 0.075, 0.1),
        (ORDERED, (3, 6, 2), 0.025, 0.035),
        (ORDERED, (8, 2, 0.5), 0.03, 0.035),
        (ORDERED, (2, 2, 9), 0.035, 0.075),
        (ORDERED, (6, 0.1, 0.02), 0.07, 0.14),
        (ORDERED, (30, 20, 10), 0.005, 0.006),
        (RANGE, (1, 1, 1), 0.012, 0.015),
        (RANGE, (3, 6, 2), 0.006, 0.015),
        (RANGE, (8, 2, 0.5), 0.011, 0.025),
        (RANGE, (2, 2, 9), 0.006, 0.01),
        (RANGE, (30, 20, 10), 0.009, 0.006),
    ],
)
def test_the_default_is_near_the_truncated_posterior(case, alpha, mean_tolerance, quantile_tolerance):
    constraints, holds = case
    region = single(constraints).regions_[None]
    alpha = np.array(alpha, float)
    free = Dirichlet(region.layout, alpha / alpha.sum(), np.full(3, alpha.sum()))
    posterior = restrict(region, free, alpha, enforce=True)
    rng = np.random.default_rng(0)
    exact = rng.dirichlet(alpha, 500_000)
    exact = exact[holds(exact.T)]
    np.testing.assert_allclose(posterior.mean, exact.mean(0), atol=mean_tolerance)
    drawn = np.quantile(posterior.sample(4000, rng, np.array([0])), [0.1, 0.9], axis=0)
    np.testing.assert_allclose(drawn, np.quantile(exact, [0.1, 0.9], axis=0), atol=quantile_tolerance)


def test_newton_agrees_with_cvxpy():
    region, weights = single([A >= 2 * B, C <= 0.2, A + B / 2 <= 0.8]).regions_[None], np.array([0.3, 7, 4])
    x = cp.Variable(3)
    slack = cp.hstack([x[0] - 2 * x[1], 0.2 - x[2], 0.8 - x[0] - x[1] / 2])
    cp.Problem(cp.Maximize(weights @ cp.log(x) + 0.5 * cp.sum(cp.log(slack))), [cp.sum(x) == 1]).solve(cp.CLARABEL)
    np.testing.assert_allclose(region.point(region.maximise(weights, 0.5)), x.value, atol=1e-4)


@quiet
@settings(max_examples=60)
@given(st.integers(0, 9999), st.integers(1, 25), st.sampled_from(METHODS), st.sampled_from([0, 0.3]))
def test_random_feasible_constraints_hold(seed, n, method, holes):
    rows, constraints = true_statements(random_model(seed, concentration=0.5), np.random.default_rng(seed), n)
    model = graph().fit(draw(random_model(seed + 1), 40, seed, holes), CMAP(constraints, STATES, method=method))
    assert model.check_model()
    fitted = entries(model)
    for factors, equal, bound in rows:
        excess = sum(factor * fitted[key] for key, factor in factors.items()) - bound
        assert (abs(excess) if equal else excess) <= 1e-7


@quiet
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        ([A >= B, B >= C, C >= A], [1 / 3] * 3),
        ([A >= 1], [1, 0, 0]),
        ([A <= 0, B == 3 * C], [0, 0.75, 0.25]),
        ([A >= 0.7, B >= 0.2, C >= 0.1], [0.7, 0.2, 0.1]),
        ([A == 0.5, B + C == 0.5, 2 * A == 1, B.close_to(C, 0)], [0.5, 0.25, 0.25]),
    ],
)
def test_a_region_that_is_one_point_gives_that_point(method, constraints, expected):
    bounds = single(constraints, (3, 4, 5), method=method).credible_intervals("x")
    for column in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(bounds[column], expected, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("limit", [1e-4, 1e-7, 1e-10])
def test_a_tiny_bound_keeps_a_positive_probability(method, limit):
    assert 0 < table([limit >= C], (30, 10, 0), method=method)[2] <= limit
    fitted = table([A.close_to(B, limit)], (12, 10, 3), method=method)
    assert abs(fitted[0] - fitted[1]) <= limit + 1e-13 and fitted[2] < 0.3


@pytest.mark.parametrize("method", METHODS)
def test_redundant_constraints_change_nothing(method):
    redundant = [A <= 0.5, 2 * A <= 1, B + C >= 0.5, A <= 0.8, B >= 0, A + B + C == 1]
    np.testing.assert_allclose(
        table(redundant, (3, 4, 5), method=method), table([A <= 0.5], (3, 4, 5), method=method), atol=1e-7
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "prior", [EntropyAdaptive(), EntropyAdaptive(method="published"), CMAP([P("age", "old") <= 0.6])]
)
def test_nodes_without_constraints_get_the_tables_of_the_prior(method, prior):
    model = graph().fit(DATA, CMAP([P("smoker", "yes", everywhere=True).between(0.1, 0.9)], method=method, prior=prior))
    alone = graph().fit(DATA, prior.clone())
    assert not hasattr(prior, "parameters_")
    for node in ("age", "ill", "cough"):
        assert gap([model.get_cpds(node)], [alone.get_cpds(node)]) == 0


def test_a_prior_may_not_constrain_the_same_node():
    with pytest.raises(ValueError, match=r"'x'.*one list"):
        single([A <= 0.5], prior=CMAP([B <= 0.5]))


def test_the_report_gives_slack_and_the_likelihood_ratio():
    with pytest.warns(PgmpyExtWarning, match=r"contradict.*\n  P\('x', 'a'\) <= 0.2\n.*== 0.45$"):
        estimator = single([A <= 0.2, B >= C, C >= 0.01, B == 0.45], (30, 8, 12))
    report, (_, b, c) = estimator.constraint_report_, estimator.parameters_[0].values
    ratios = [50 * stats.entropy([0.6, 0.4], [0.2, 0.8]), 20 * stats.entropy([0.4, 0.6], [0.5, 0.5]), 0]
    np.testing.assert_allclose(report.dispute, [*ratios, 50 * stats.entropy([0.16, 0.84], [0.45, 0.55])], atol=1e-3)
    np.testing.assert_allclose(report.slack[1:], [b - c, c - 0.01, 0], atol=1e-12)
    assert report.contradicted.tolist() == [True, False, False, True]


@quiet
def test_without_enforcement_only_plenty_of_data_overrule_the_expert():
    assert table([A <= 0.2], (300, 100, 100), enforce=False)[0] == pytest.approx(0.6, abs=0.01)
    assert table([A <= 0.2], (1, 1, 1), enforce=False)[0] < 0.2
    assert single([A <= 0.2], (300, 100, 100), enforce=False).credible_intervals("x").lower["a"] > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_intervals_respect_the_constraints(method):
    bounds = single([A.between(0.3, 0.4), B >= C], (1, 1, 1), method=method).credible_intervals("x", 0.99)
    assert 0.3 <= bounds.lower["a"] < 0.31 and 0.39 < bounds.upper["a"] <= 0.4
    assert bounds.lower["b"] >= 0.3 and bounds.upper["c"] <= 0.35


def test_a_solver_failure_is_raised(monkeypatch):
    monkeypatch.setattr(polytope, "MAX_STEPS", 1)
    with pytest.raises(SolverError):
        single([A <= 0.1, B >= 2 * C], (0, 9, 1))


def test_a_thousand_columns_come_out_monotone():
    codes = np.random.default_rng(0).integers(10, size=(300, 3))
    data = pd.DataFrame(codes, columns=list("abc")).assign(y=codes.sum(1) > 13)
    model = graph([(p, "y") for p in "abc"]).fit(data, CMAP([increasing("y", True, along=p) for p in "abc"]))
    assert all(np.diff(model.get_cpds("y").values[1], axis=axis).min() >= 0 for axis in range(3))


def test_the_published_method_refuses_a_block_past_its_limit():
    trend = increasing("y", 1, along=list("abc"))
    states = dict.fromkeys("abc", range(10)) | {"y": [0, 1]}
    with pytest.raises(ValueError, match=r"2,000 entries around 'y'.*at most 750"):
        CMAP(trend, states, method="published").fit(graph([(p, "y") for p in "abc"]), pd.DataFrame())


@quiet
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(5))
def test_every_draw_meets_the_constraints(method, seed):
    rows, constraints = true_statements(random_model(seed, concentration=0.5), np.random.default_rng(seed), 12)
    estimator = CMAP(constraints, STATES, method=method, prior=EntropyAdaptive()).fit(graph(), DATA)
    for model in estimator.posterior_.sample(10):
        assert all(np.abs(cpd.values.sum(0) - 1).max() < 1e-9 for cpd in model.cpds)
        drawn = entries(model)
        for factors, equal, bound in rows:
            excess = sum(factor * drawn[key] for key, factor in factors.items()) - bound
            assert (abs(excess) if equal else excess) <= 1e-7


def test_a_thin_region_leaves_its_other_directions_in_doubt():
    posterior = single([A.close_to(B, 1e-10)], (12, 10, 3)).posterior_
    assert np.abs(posterior.draws(A - B, 200)).max() <= 1e-10 + 1e-13
    assert posterior.draws(C, 200).std() > 0.04


@quiet
def test_constraints_on_a_latent_variable_hold_under_pgmpy_em():
    model = DiscreteBayesianNetwork([("hidden", "ill"), ("hidden", "smoker")], latents={"hidden"})
    expert = CMAP([P("hidden", 1) <= 0.2, P("ill", "yes", {"hidden": 1}) >= 0.9])
    model.fit(DATA[["ill", "smoker"]], DiscreteEM(m_step_estimator=expert, max_iter=3, seed=0, show_progress=False))
    assert value(model, "hidden", hidden=1) <= 0.2 and value(model, "ill", hidden=1, ill="yes") >= 0.9
