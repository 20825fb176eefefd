"""Error bars on answers, against closed forms, enumeration and simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from networks import STATES, draw, gap, graph, random_model, value, worlds
from pgmpy.models import DiscreteBayesianNetwork
from scipy import stats

from pgmpy_ext import CMAP, EntropyAdaptive, NetworkPosterior, P, Source, Transfer, predict_proba
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.posterior import draws
from pgmpy_ext.priors.base import Dirichlet
from pgmpy_ext.tables.layout import Layout

TRUTH = random_model(3, concentration=2)
DATA = draw(TRUTH, 80)
DIAGNOSIS = P("ill", "yes", given={"cough": "bad"})
LAYOUT = Layout([Variable("ill", ["no", "yes"]), Variable("test", ["-", "+"])], {"ill": [], "test": ["ill"]})
CELLS = np.array([[14.0, 3.0], [2.0, 6.0]])  # a Dirichlet over the four joint states, ill by test


def fixed(alpha):
    """The posterior with these Dirichlet parameters on LAYOUT."""
    return NetworkPosterior(Dirichlet(LAYOUT, LAYOUT.normalise(alpha), LAYOUT.spread(alpha)), alpha, 0)


def posterior_of(data=DATA, **settings):
    return EntropyAdaptive(STATES, **settings).fit(graph(), data).posterior_


@pytest.mark.parametrize("level", [0.5, 0.9])
@pytest.mark.parametrize(
    ("question", "a", "b"),
    [
        (P("ill", "yes", given={"test": "+"}), 6, 3),
        (P("test", "+"), 9, 16),
        (P("test", "+", do={"ill": "yes"}), 6, 2),
        (P("ill", "yes", do={"test": "+"}), 8, 17),
    ],
)
def test_a_network_of_dirichlets_gives_the_closed_form(question, a, b, level):
    # With a root's parameters equal to the sums of its child's, every probability of the joint table is a Beta.
    posterior, beta = fixed(np.append(CELLS.sum(1), CELLS)), stats.beta(a, b)
    answer = posterior.query(question, level)
    assert list(answer.index) == ["estimate", "lower", "upper"]
    assert answer.estimate == pytest.approx(beta.mean())
    assert beta.cdf(answer.upper) - beta.cdf(answer.lower) == pytest.approx(level, abs=0.02)
    assert answer.upper - answer.lower < np.ptp(beta.interval(level)) + 0.01
    assert stats.kstest(posterior.draws(question, 2000), beta.cdf).pvalue > 0.001


def test_a_relative_risk_has_the_central_interval_of_a_ratio_of_betas():
    ratio = P("test", "+", do={"ill": "yes"}) / P("test", "+", do={"ill": "no"})
    rng = np.random.default_rng(0)
    expected = np.quantile(rng.beta(6, 2, 200_000) / rng.beta(3, 14, 200_000), [0.05, 0.95])
    answer = fixed(np.append(CELLS.sum(1), CELLS)).query(ratio)
    np.testing.assert_allclose(answer, [(6 / 8) / (3 / 17), *expected], rtol=0.06)


def test_sensitivity_agrees_with_leaving_one_column_in_doubt_at_a_time():
    alpha = np.array([300, 60, 400, 40, 10, 50.0])
    question = P("ill", "yes", given={"test": "+"})
    alone = [fixed(np.where(LAYOUT.entry_column == k, alpha, 1e8 * alpha)).draws(question, 20_000) for k in range(3)]
    variances = np.var(alone, axis=1)
    table = fixed(alpha).sensitivity(question)
    assert table.parents.tolist() == [[{}, {"ill": "no"}, {"ill": "yes"}][k] for k in np.argsort(-variances)]
    np.testing.assert_allclose(table.share, np.sort(variances / variances.sum())[::-1], atol=0.03)
    assert sorted(table.rows) == [60, 360, 440]


def test_sensitivity_gives_no_share_to_tables_that_do_not_matter_nor_any_to_a_certainty():
    posterior = posterior_of()
    table = posterior.sensitivity(P("smoker", "yes"))
    assert len(table) == 12 and set(table.node[table.share > 0]) == {"age", "smoker"}
    assert table.share.sum() == pytest.approx(1)
    for certain in (P("smoker", ["yes", "no"]), P("ill", "yes") - P("ill", "yes") + 1):
        assert not posterior.sensitivity(certain).share.any()
        np.testing.assert_allclose(posterior.query(certain), 1)


@pytest.mark.parametrize("holes", [0, 0.2])
def test_draws_are_the_values_in_the_sampled_models(holes):
    posterior = posterior_of(draw(TRUTH, 80, holes=holes))
    models = posterior.sample(5)
    joints = [worlds(model).query("cough == 'bad'") for model in models]
    assert all(model.check_model() and set(model.edges) == set(TRUTH.edges) for model in models)
    np.testing.assert_allclose(posterior.draws(DIAGNOSIS, 5), [j.p[j.ill == "yes"].sum() / j.p.sum() for j in joints])
    np.testing.assert_allclose(posterior.draws(P("age", "old"), 5), [value(m, "age", age="old") for m in models])


def test_the_seed_decides_the_draws_and_never_the_estimate():
    first, again, other = (posterior_of(random_state=seed) for seed in (0, 0, np.random.default_rng(1)))
    assert first.query(DIAGNOSIS).equals(again.query(DIAGNOSIS)) and other.query(DIAGNOSIS).equals(
        other.query(DIAGNOSIS)
    )
    assert first.query(DIAGNOSIS).lower != other.query(DIAGNOSIS).lower
    assert gap(first.model, other.model) == 0 < gap(first.sample()[0], first.sample(random_state=5)[0])


def test_rows_get_the_answers_of_their_own_queries(monkeypatch):
    monkeypatch.setattr(draws, "VALUES_AT_A_TIME", 5000)
    posterior, rows = posterior_of(), draw(TRUTH, 12, 5, holes=0.4).set_axis(list("abcdefghijkl"))
    table = posterior.predict_proba(rows, "ill", level=0.8)
    pd.testing.assert_frame_equal(table["estimate"], predict_proba(posterior.model, rows, "ill"))
    for label, row in rows.drop(columns="ill").iterrows():
        answer = posterior.query(P("ill", "yes", given=row.dropna().to_dict()), 0.8)
        found = table.xs("yes", axis=1, level="ill").loc[label]
        assert found.upper - found.lower == pytest.approx(answer.upper - answer.lower, abs=0.05)
    assert posterior.predict_proba(rows[:0], "ill").shape == (0, 6)


def test_the_intervals_of_a_table_are_those_of_queries():
    posterior = posterior_of()
    entry = posterior.credible_intervals("cough").loc[("yes", "bad")]
    np.testing.assert_allclose(entry[:3], posterior.query(P("cough", "bad", given={"ill": "yes"})))


def test_a_treatment_without_effect_is_seldom_found_to_have_one():
    effect = P("cured", 1, do={"drug": 1}) - P("cured", 1, do={"drug": 0})
    answers = []
    for seed in range(60):
        noise = pd.DataFrame(np.random.default_rng(seed).integers(2, size=(60, 2)), columns=["drug", "cured"])
        answers.append(EntropyAdaptive().fit(graph([("drug", "cured")]), noise).posterior_.query(effect))
    answers = pd.DataFrame(answers)
    assert ((answers.lower > 0) | (answers.upper < 0)).mean() <= 0.15


def test_a_cause_that_is_seldom_recorded_gets_the_width_of_the_delta_method():
    # P(cause) = Σ P(effect)·P(cause | effect), and the second factor rests on the 20 recorded rows with the effect.
    counts = {(0, 0): 560, (1, 0): 60, (0, 1): 8, (1, 1): 12, (np.nan, 1): 360}
    data = pd.DataFrame(list(counts), columns=["cause", "effect"])
    estimator = EntropyAdaptive().fit(graph([("cause", "effect")]), data, list(counts.values()))
    error = np.sqrt(0.38**2 * 0.24 / 20 + 0.62**2 * 0.087 / 620 + 0.5**2 * 0.38 * 0.62 / 1000)
    answer = estimator.posterior_.query(P("cause", 1))
    assert answer.upper - answer.lower == pytest.approx(2 * 1.645 * error, rel=0.3)


def test_a_sampled_model_keeps_its_latent_variables():
    model = DiscreteBayesianNetwork([("type", "ill"), ("type", "smoker")], latents={"type"})
    assert EntropyAdaptive({"type": [0, 1]}).fit(model, DATA).posterior_.sample()[0].latents == {"type"}


@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize("kind", ["entropy", "cmap", "transfer"])
def test_a_pickle_holds_no_rows(kind, holes):
    sizes = []
    for n_rows in (2000, 40_000):
        estimator = {
            "entropy": EntropyAdaptive(),
            "cmap": CMAP([P("age", "old") <= 0.9]),
            "transfer": Transfer(Source(data=draw(TRUTH, n_rows, 1, holes))),
        }[kind].fit(graph(), draw(TRUTH, n_rows, holes=holes))
        stored = pickle.dumps(estimator.posterior_ if kind == "transfer" else estimator)
        assert b"DataFrame" not in pickle.dumps(estimator.posterior_)
        sizes.append(len(stored))
    assert sizes[1] - sizes[0] < 2000  # one bit for each further row would be more
    assert (
        pickle.loads(pickle.dumps(estimator.posterior_)).query(DIAGNOSIS).equals(estimator.posterior_.query(DIAGNOSIS))
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda posterior: posterior.query(DIAGNOSIS, 90), "level is 90"),
        (lambda posterior: posterior.query(DIAGNOSIS >= 0.5), "not a question"),
        (lambda posterior: posterior.query(P("Ill", "yes")), "Did you mean 'ill'"),
        (lambda posterior: posterior.query(P("ill", "yes", everywhere=True)), "no one answer"),
        (lambda posterior: posterior.query(DIAGNOSIS / (DIAGNOSIS - DIAGNOSIS)), "denominator is zero"),
        (lambda posterior: posterior.draws(DIAGNOSIS, 0), "n is 0"),
        (lambda posterior: posterior.sample(1, random_state="x"), "random_state is 'x'"),
        (lambda posterior: posterior.predict_proba(DATA.assign(age="x"), "ill"), "'age' has the value 'x'"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ask(posterior_of())


@pytest.mark.parametrize("counts", [(13, 13, 8), (20, 6, 8), (7, 7, 6), (400, 400, 170), (20, 18, 2)])
def test_a_range_that_the_rows_lean_out_of_keeps_the_doubt_that_rejection_sampling_gives(counts):
    data, question = pd.DataFrame({"x": np.repeat(list("abc"), counts)}), P("x", "c")
    estimator = CMAP([question.between(0.05, 0.15)]).fit(graph([], ["x"]), data)
    answer, free = estimator.posterior_.query(question), estimator.prior_.posterior_.draws(question, 100_000)
    accepted = free[(free >= 0.05) & (free <= 0.15)]
    assert ((accepted >= answer.lower) & (accepted <= answer.upper)).mean() == pytest.approx(0.9, abs=0.07)
