"""Statements as experts make them: on any probability, monotone, and from several people."""

import io
import pickle

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from networks import STATES, draw, gap, graph, random_model, worlds
from scipy import stats
from scipy.optimize import minimize

from pgmpy_ext import CMAP, EntropyAdaptive, P, PgmpyExtWarning, Source, Transfer, decreasing, increasing
from pgmpy_ext.plotting import plot_region

TRUTH = random_model(0)
DATA = draw(TRUTH, 40)
ILL = P("ill", "yes")
DIAGNOSIS = P("ill", "yes", {"cough": "bad"})
quiet = pytest.mark.filterwarnings("ignore:The data contradict")


def chance(model, event, condition="p >= 0"):
    possible = worlds(model).query(condition)
    return possible.query(event).p.sum() / possible.p.sum()


def family(risk, n, seed):
    """A graph with a parent for each axis of `risk`, rows drawn from it, and its states."""
    rng = np.random.default_rng(seed)
    parents = [f"x{k}" for k in range(risk.ndim)]
    codes = rng.integers(risk.shape, size=(n, risk.ndim))
    rows = pd.DataFrame(codes, columns=parents).assign(y=(rng.random(n) < risk[tuple(codes.T)]).astype(int))
    states = {parent: list(range(size)) for parent, size in zip(parents, risk.shape)} | {"y": [0, 1]}
    return graph([(parent, "y") for parent in parents]), rows, states


def risks(estimator):
    return estimator.posterior_.model.get_cpds("y").values[1]


@quiet
@pytest.mark.parametrize("holes", [0, 0.3])
@pytest.mark.parametrize("prior", [None, Transfer(Source(data=draw(TRUTH, 200, 1)))], ids=["own", "transfer"])
def test_statements_on_any_probability_hold_in_the_estimate_and_in_draws(prior, holes):
    expert = [
        ILL.between(0.2, 0.25),
        DIAGNOSIS >= 0.7,
        P("age", "old", {"cough": "no", "smoker": "yes"}) == 0.4,
        P("cough", "bad", do={"ill": "yes"}) / P("cough", "bad") >= 2,
        P("smoker", "yes", everywhere=True) <= 0.5,
    ]
    estimator = CMAP(expert, STATES, prior=prior).fit(graph(), draw(TRUTH, 40, 0, holes))
    posterior = pickle.loads(pickle.dumps(estimator.posterior_))
    for model in [posterior.model, *posterior.sample(3)]:
        assert 0.2 <= chance(model, "ill == 'yes'") <= 0.25
        assert chance(model, "ill == 'yes'", "cough == 'bad'") >= 0.7
        assert chance(model, "age == 'old'", "cough == 'no' and smoker == 'yes'") == pytest.approx(0.4, abs=1e-7)
        assert chance(model, "cough == 'bad'", "ill == 'yes'") >= 2 * chance(model, "cough == 'bad'")
        assert model.get_cpds("smoker").values[1].max() <= 0.5
        assert all(np.allclose(cpd.values.sum(0), 1, rtol=0, atol=1e-9) for cpd in model.cpds)


@quiet
@pytest.mark.parametrize("seed", range(8))
def test_true_statements_about_another_network_are_met(seed):
    rng = np.random.default_rng(seed)
    other = random_model(seed + 100, concentration=0.5)
    stated = []
    for _ in range(8):
        node, seen = rng.choice(list(STATES), 2, replace=False).tolist()
        event, condition = (f"{name} == '{STATES[name][0]}'" for name in (node, seen))
        stated.append((P(node, STATES[node][0], {seen: STATES[seen][0]}), event, condition))
    values = [chance(other, event, condition) for _, event, condition in stated]
    expert = [probability.close_to(value, 0.01) for (probability, _, _), value in zip(stated, values)]
    model = graph().fit(draw(TRUTH, 300), CMAP(expert, STATES))
    np.testing.assert_allclose([chance(model, *texts) for _, *texts in stated], values, atol=0.01 + 1e-7, rtol=0)


def test_an_overall_rate_leaves_the_columns_their_differences():
    model, rows, states = family(np.array([0.1, 0.9]), 200, 0)
    estimator = CMAP(P("y", 1).between(0.4, 0.6), states).fit(model, rows)
    np.testing.assert_allclose(risks(estimator), rows.groupby("x0").y.mean(), atol=0.02)


def test_a_range_for_an_overall_rate_truncates_its_posterior():
    posterior = CMAP(ILL.between(0.45, 0.55), STATES).fit(graph(), DATA[:0]).posterior_
    assert stats.kstest(posterior.draws(ILL, 2000), stats.uniform(0.45, 0.1).cdf).statistic < 0.08


@quiet
@pytest.mark.parametrize("limit", [1e-3, 1e-8, 0])
def test_a_rare_overall_rate_keeps_its_scale(limit):
    rate = chance(graph().fit(DATA, CMAP(ILL <= limit, STATES)), "ill == 'yes'")  # noqa: SIM300
    assert limit / 2 <= rate <= (limit or 1e-8)


@quiet
def test_tables_that_a_statement_does_not_involve_stay_as_they_were():
    estimator = CMAP(P("smoker", "yes") <= 0.1, STATES).fit(graph(), DATA)
    assert gap(estimator.parameters_[1:2], estimator.prior_.parameters_[1:2]) == 0
    assert estimator.parameters_[1].variable == "ill"


def test_a_statement_that_the_graph_makes_true_changes_nothing():
    estimator = CMAP(P("ill", "yes", do={"cough": "bad"}) >= ILL, STATES).fit(graph(), DATA)
    assert gap(estimator.parameters_, estimator.prior_.parameters_) == 0


def test_many_empty_columns_do_not_make_an_overall_rate_sure():
    model, rows, states = family(np.full((2,) * 9, 0.3), 100, 0)
    limit = rows.y.mean() - 0.07
    posterior = CMAP(P("y", 1) <= limit, states).fit(model, rows).posterior_
    # A single coin with these rows is the most that could be known.
    coin = np.random.default_rng(0).beta(rows.y.sum() + 1, (1 - rows.y).sum() + 1, 100_000)
    assert posterior.draws(P("y", 1), 200).std() > 0.5 * coin[coin <= limit].std()


@quiet
def test_the_report_says_how_each_statement_was_read():
    readings = {
        "the overall rate of 'ill'": ILL <= 0.9,
        "the rate of 'ill' given 'cough'": DIAGNOSIS <= 0.9,
        "the overall rate of 'ill' after setting 'smoker'": P("ill", "yes", do={"smoker": "no"}) <= 0.9,
        "the table of 'cough'": P("cough", "no", {"ill": "no", "age": "old"}) <= 0.9,
        "the table of 'smoker', for every state of 'age' (3 inequalities)": P("smoker", "no", everywhere=True) <= 0.9,
    }
    report = CMAP(list(readings.values()), STATES).fit(graph(), DATA).constraint_report_
    assert report.read_as.tolist() == list(readings)


@pytest.mark.parametrize(
    ("expert", "options", "message"),
    [
        ([ILL >= 0.6, P("ill", "no") >= 0.5], {}, r"cannot all hold.*\n.*>= 0.6\n.*>= 0.5$"),
        (
            [ILL >= 0.6, P("ill", "yes", everywhere=True) <= 0.5],
            {},
            r"No tables.*\n.*>= 0.6\nwhile these hold:\n.*0.5$",
        ),
        ([P("cough", "bad") == 0, DIAGNOSIS.between(0.4, 0.5)], {}, r"rule out what these.*\n.*0.5\)$"),
        ([P("cough", "no") >= 1, DIAGNOSIS >= 0.4], {}, r"rule out what these.*\n.*>= 0.4$"),
        (
            [P("cough", "bad", everywhere=True) == 0, DIAGNOSIS >= 0.5],
            {},
            r"rule out what these take as given.*\n  P\('ill', 'yes', given",
        ),
        ([ILL <= 0.5], {"method": "published"}, r"only statements about entries.*\n  P\('ill', 'yes'\) <= 0.5"),
        ([DIAGNOSIS <= 0.5], {"method": "qmap"}, "only statements about entries"),
        ({"one": [ILL <= 0.5]}, {"method": "qmap"}, "takes one expert"),
        ({"one": [P("il", "yes") <= 0.5]}, {}, "expert 'one'.*Did you mean 'ill'"),
        ({}, {}, "empty dict"),
    ],
)
def test_what_cannot_be_fitted_is_quoted(expert, options, message):
    with pytest.raises(ValueError, match=message):
        CMAP(expert, STATES, **options).fit(graph(), DATA)


def test_a_dependence_that_the_graph_lacks_is_refused():
    with pytest.raises(ValueError, match="cannot all hold in the tables of this graph"):
        graph([("age", "ill")], ["cough"]).fit(DATA, CMAP(DIAGNOSIS >= ILL + 0.1))


@quiet
def test_the_dispute_of_a_diagnosis_is_its_likelihood_ratio():
    counts = np.array([[30, 10], [12, 8]])
    rows = pd.DataFrame(np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts.ravel(), axis=0), columns=["x", "y"])
    report = CMAP(P("x", 1, {"y": 1}) >= 0.8).fit(graph([("x", "y")]), rows).constraint_report_
    # The graph can hold any joint table, so only the 18 rows with y = 1 lose anything.
    assert report.dispute[0] == pytest.approx(18 * stats.entropy([10, 8], [0.2, 0.8]), abs=0.02)


def test_the_dispute_of_a_trend_is_that_of_the_whole_trend():
    model, rows, states = family(np.linspace(0.1, 0.9, 10), 1000, 0)
    with pytest.warns(PgmpyExtWarning, match="decreasing"):
        report = CMAP(decreasing("y", 1, along="x0"), states).fit(model, rows).constraint_report_
    cells = pd.crosstab(rows.x0, rows.y).to_numpy()

    def loss(risk):
        return cells.sum(1) @ stats.entropy(cells, np.column_stack([1 - risk, risk]), axis=1) / 1000

    falling = {"type": "ineq", "fun": lambda risk: -np.diff(risk)}
    best = minimize(loss, np.full(10, 0.5), bounds=[(0.01, 0.99)] * 10, constraints=falling, tol=1e-10)
    assert report.dispute[0] == pytest.approx(1000 * best.fun, abs=0.01)


@quiet
def test_holes_hide_no_more_of_a_dispute_than_the_rows_that_they_spoil():
    model, rows, states = family(np.linspace(0.1, 0.9, 5), 1000, 0)
    holed = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.4)
    estimator = CMAP(decreasing("y", 1, along="x0"), states)
    with_holes, without = (estimator.fit(model, data).constraint_report_.dispute[0] for data in (holed, holed.dropna()))
    assert with_holes == pytest.approx(without, rel=0.25)


@pytest.mark.parametrize(("shape", "n"), [((10,), 1000), ((3, 3, 3, 3), 1000), ((4, 4, 4, 4), 300)])
def test_a_flat_truth_contradicts_no_trend(shape, n):
    for seed in range(5):
        model, rows, states = family(np.full(shape, 0.5), n, seed)
        expert = [increasing("y", 1, along=list(states)[:-1]), P("y", 1, everywhere=True) <= 0.5]
        assert not CMAP(expert, states).fit(model, rows).constraint_report_.contradicted.any()


def test_true_trends_invent_no_effect_and_their_intervals_cover():
    truth = np.full((3, 3, 3, 3), 0.1)
    found = []
    for seed in range(8):
        model, rows, states = family(truth, 40, seed)
        estimator = CMAP(increasing("y", 1, along=list(states)[:-1]), states).fit(model, rows)
        stated, alone = risks(estimator), risks(estimator.prior_)
        posterior = estimator.posterior_.distribution
        draws = posterior.sample(200, np.random.default_rng(0), np.array([posterior.layout.find("y")]))[:, 1::2]
        lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
        assert ((lower < stated.ravel()) & (stated.ravel() < upper)).all()
        errors = [np.abs(risk - truth).mean() for risk in (stated, alone)]
        found.append([(stated - alone).mean(), *errors, ((lower <= 0.1) & (upper >= 0.1)).mean()])
    shift, error, error_alone, coverage = np.mean(found, axis=0)
    assert abs(shift) < 0.03
    assert error < error_alone
    assert coverage > 0.8


@quiet
def test_without_enforcement_a_true_trend_is_used_and_a_false_one_is_not():
    truth = np.linspace(0.1, 0.4, 27).reshape(3, 3, 3)
    errors = []
    for seed in range(6):
        model, rows, states = family(truth, 500, seed)
        trends = [[], increasing("y", 1, along=list(states)[:-1]), decreasing("y", 1, along=list(states)[:-1])]
        fits = [CMAP(trend, states, enforce=False).fit(model, rows) for trend in trends]
        errors.append([((risks(fit) - truth) ** 2).mean() for fit in fits])
    alone, right, wrong = np.mean(errors, axis=0)
    assert right < 0.85 * alone and wrong < 1.1 * alone


def test_intervals_cover_under_true_statements_on_any_probability():
    covered = []
    for seed in range(25):
        truth = random_model(seed)
        rate = chance(truth, "ill == 'yes'")
        low = rate - np.random.default_rng(seed).uniform(0, 0.2)
        estimator = CMAP(ILL.between(low, low + 0.2), STATES).fit(graph(), draw(truth, 40, seed))
        for question, value in ((ILL, rate), (DIAGNOSIS, chance(truth, "ill == 'yes'", "cough == 'bad'"))):
            lower, upper = np.quantile(estimator.posterior_.draws(question, 200), [0.05, 0.95])
            covered.append(lower <= value <= upper)
    assert 0.8 <= np.mean(covered) < 1


def test_a_loose_bound_leaves_a_rare_event_its_doubt():
    model, rows, states = family(np.zeros(2), 60, 0)
    estimator = CMAP(P("y", 1, everywhere=True) <= 0.5, states).fit(model, rows)
    stated, alone = (fit.credible_intervals("y").upper.iloc[1] for fit in (estimator, estimator.prior_))
    assert stated > 0.03 and stated == pytest.approx(alone, rel=0.2)


@pytest.mark.parametrize("n", [0, 10])
def test_along_a_chain_no_estimate_sits_on_an_end_of_its_interval(n):
    model, rows, states = family(np.linspace(0.2, 0.8, 12), n, 0)
    bounds = CMAP(increasing("y", 1, along="x0"), states).fit(model, rows).credible_intervals("y")
    place = (bounds.estimate - bounds.lower) / (bounds.upper - bounds.lower)
    assert place.between(0.15, 0.85).all()


@pytest.mark.parametrize(("n_states", "n_parents"), [(3, 1), (3, 3), (5, 2)])
def test_without_rows_a_ranked_node_is_peaked_in_the_middle(n_states, n_parents):
    parents = list("abc"[:n_parents])
    states = {name: list(range(n_states)) for name in [*parents, "y"]}
    model = graph([(parent, "y") for parent in parents]).fit(
        pd.DataFrame(), CMAP(increasing("y", along=parents), states)
    )
    middle = n_states // 2
    column = model.get_cpds("y").values[(slice(None), *[middle] * n_parents)]
    assert (np.diff(column[: middle + 1]) > 0).all() and (np.diff(column[middle:]) < 0).all()


@pytest.mark.parametrize("shape", [(8,), (5, 5, 4)])
def test_statements_that_follow_from_others_change_nothing(shape):
    model, rows, states = family(np.full(shape, 0.3), 50, 0)
    parents = list(states)[:-1]
    top = {parent: states[parent][-1] for parent in parents}
    needed = [increasing("y", 1, along=parents), P("y", 1, top) <= 0.6]
    implied = [P("y", 0, everywhere=True) >= 0.4, P("y", 1, top) >= P("y", 1, top | {"x0": top["x0"] - 2})]
    fits = [CMAP(expert, states).fit(model, rows) for expert in (needed, needed + implied)]
    np.testing.assert_allclose(*map(risks, fits), atol=1e-6)


def one_coin(experts, heads, tails):
    return CMAP(experts, {"y": [0, 1]}).fit(graph([], ["y"]), pd.DataFrame({"y": [1] * heads + [0] * tails}))


LOW, HIGH = P("y", 1).between(0.1, 0.2), P("y", 1).between(0.4, 0.5)


def test_experts_who_disagree_are_mixed_by_their_likelihoods():
    alone = np.array([risks(one_coin(statement, 2, 4)) for statement in (LOW, HIGH)])
    likelihoods = alone**2 * (1 - alone) ** 4
    weights = likelihoods / likelihoods.sum()
    estimator = one_coin({"low": LOW, "high": [HIGH], "silent": []}, 2, 4)
    np.testing.assert_allclose(estimator.expert_report_.weight[["low", "high"]], weights)
    assert estimator.constraint_report_.expert.tolist() == ["low", "high"]
    assert risks(estimator) == pytest.approx(weights @ alone)
    draws = estimator.posterior_.draws(P("y", 1), 2000)
    assert (np.isclose(draws, 0.15, 0, 0.05) | np.isclose(draws, 0.45, 0, 0.05)).all()
    assert (draws < 0.3).mean() == pytest.approx(weights[0], abs=0.04)


def test_experts_whose_ranges_touch_leave_doubt():
    interval = one_coin({"a": P("y", 1).between(0.1, 0.3), "b": P("y", 1).between(0.3, 0.5)}, 1, 2).posterior_.query(
        P("y", 1)
    )
    assert interval.lower < 0.2 and interval.upper > 0.4


def test_each_expert_has_a_region_in_the_plot():
    ax = matplotlib.figure.Figure().subplots()
    plot_region(one_coin({"_low": LOW, r"$\high$": HIGH}, 1, 2), [P("y", 1), P("y", 0)], ax)
    ax.figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_low", r"$\high$", "estimate"]
    spans = [(patch.get_xy()[:, 0].min(), patch.get_xy()[:, 0].max()) for patch in ax.patches]
    np.testing.assert_allclose(spans, [(0.1, 0.2), (0.4, 0.5)])


def test_many_rows_single_out_the_expert_who_is_right():
    with pytest.warns(PgmpyExtWarning, match=r"low: P\('y', 1\).between\(0.1, 0.2\)$"):
        report = one_coin({"low": LOW, "high": HIGH}, 90, 110).expert_report_
    assert report.weight["high"] > 0.999
    assert report.contradicted.tolist() == [1, 0]
    assert report.log_likelihood_gain["low"] == pytest.approx(-200 * stats.entropy([90, 110], [0.2, 0.8]), abs=1.5)


@quiet
def test_experts_who_know_different_things_add_up():
    trend = increasing("ill", "yes", "age", STATES["age"])
    panel = CMAP({"clinician": trend, "registry": ILL <= 0.1}, STATES).fit(graph(), DATA)
    assert gap(panel.parameters_, CMAP([trend, ILL <= 0.1], STATES).fit(graph(), DATA).parameters_) < 1e-6
    assert panel.constraint_report_.weight.tolist() == [1, 1]


@quiet
def test_experts_who_disagree_in_different_words_are_mixed():
    panel = CMAP({"a": P("ill", "yes", everywhere=True) <= 0.3, "b": ILL >= 0.7}, STATES).fit(graph(), DATA[:0])
    np.testing.assert_allclose(panel.constraint_report_.weight, 0.5)
    interval = panel.posterior_.query(ILL)
    assert interval.lower < 0.3 and interval.upper > 0.7


@quiet
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (P("ill", "yes", {"age": "old"}) >= 0.7, P("ill", "yes", do={"age": "old"}) <= 0.3),
        (P("age", "old", {"ill": "yes"}) >= 0.7, P("age", "old", {"ill": "yes", "cough": "no"}) <= 0.3),
        (P("cough", "bad") == 0, DIAGNOSIS >= 0.6),
    ],
    ids=["a root that is set", "an idle condition", "a condition that the other rules out"],
)
def test_experts_whose_statements_cannot_be_joined_are_mixed(first, second):
    panel = CMAP({"a": first, "b": second}, STATES).fit(graph(), DATA[:0])
    alone = [CMAP(own, STATES).fit(graph(), DATA[:0]).posterior_.distribution.mean for own in (first, second)]
    np.testing.assert_allclose(panel.posterior_.distribution.mean, np.mean(alone, axis=0), atol=1e-6)
    np.testing.assert_allclose(panel.constraint_report_.weight, 0.5)


@quiet
def test_the_prior_is_fitted_as_if_alone_with_its_own_options():
    rows = draw(TRUTH, 60, holes=0.3)
    prior = EntropyAdaptive(STATES, method="published", epsilon=0.3, tol=0.5)
    fitted = CMAP(ILL <= 0.8, prior=prior, tol=0.001).fit(graph(), rows).prior_
    alone = prior.clone().fit(graph(), rows)
    assert gap(fitted.parameters_, alone.parameters_) == 0
    assert (fitted.n_iter_, fitted.log_likelihood_) == (alone.n_iter_, alone.log_likelihood_)
    pd.testing.assert_frame_equal(fitted.credible_intervals("ill"), alone.credible_intervals("ill"))
