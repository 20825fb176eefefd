"""Information flow, and the two searches that rest on it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from networks import draw, shipped
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BIC
from scipy.signal import lfilter

from pgmpy_ext import AGS, PgmpyExtWarning, information_flow


def chain(n=600, seed=0):
    """x drives y, and y drives z."""
    series = [np.zeros(n)]
    for noise in np.random.default_rng(seed).standard_normal((3, n)):
        series.append(lfilter([1], [1, -0.6], noise + 0.6 * np.append(0, series[-1][:-1])))
    return pd.DataFrame(dict(zip("xyz", series[1:])))


CHAIN = chain()


def test_flow_between_two_ornstein_uhlenbeck_processes_is_one_ninth():
    dt, noise = 0.01, 0.1 * 0.1 * np.random.default_rng(0).standard_normal((2, 2_000_000))
    second = lfilter([1], [1, dt - 1], noise[1])
    first = lfilter([1], [1, dt - 1], noise[0] + 0.5 * dt * np.append(0, second[:-1]))
    flow = information_flow(pd.DataFrame({1: first, 2: second}), dt=dt).flow
    np.testing.assert_allclose([flow.loc[2, 1], flow.loc[1, 2]], [1 / 9, 0], atol=0.015)


@pytest.mark.parametrize("pairwise", [False, True])
def test_flow_equals_the_regression_written_out(pairwise):
    causes, dt = ["x", "z"] if pairwise else list("xyz"), 0.5
    fit = sm.OLS(np.diff(CHAIN.z) / dt, sm.add_constant(CHAIN[causes][:-1])).fit()
    c = CHAIN[causes][:-1].cov(ddof=0).z
    flows = (fit.params[causes] * c / c.z).drop("z")
    whole = abs(fit.params.z) + flows.abs().sum() + dt * np.mean(fit.resid**2) / (2 * c.z)
    result = information_flow(CHAIN, dt, pairwise, detrend=False)
    found = [frame.loc["x", "z"] for frame in (result.flow, result.normalized, result.p_value)]
    np.testing.assert_allclose(found, [flows.x, flows.x / whole, fit.pvalues.x])


@pytest.mark.parametrize(
    "shape", [lambda t: t, lambda t: t**2, lambda t: np.exp(4 * t) / 50, lambda t: np.tanh(6 * t - 3)]
)
def test_a_shared_trend_is_not_a_cause(shape):
    trend, alarms = 20 * shape(np.linspace(0, 1, 300))[:, None], 0
    for seed in range(40):
        series = pd.DataFrame(trend + lfilter([1], [1, -0.4], np.random.default_rng(seed).standard_normal((300, 2)), 0))
        alarms += information_flow(series).p_value.loc[0, 1] < 0.05
    assert alarms <= 6


def test_units_and_column_order_are_irrelevant():
    other = information_flow((CHAIN * [1e-6, 1, 1e6] + 5).iloc[:, ::-1]).flow
    pd.testing.assert_frame_equal(other.iloc[::-1, ::-1], information_flow(CHAIN).flow, atol=1e-7)


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(600), pd.date_range("1950", periods=600, freq="MS"), pd.period_range("1950", periods=600, freq="D")],
)
def test_a_gap_in_time_equals_rows_of_holes(index):
    timed, gone = CHAIN.set_axis(index), np.arange(600) % 17 < 3
    expected = information_flow(CHAIN[~gone].reindex(range(600))).flow
    pd.testing.assert_frame_equal(information_flow(timed[~gone]).flow, expected, atol=1e-4)
    if not isinstance(index, pd.RangeIndex):
        pd.testing.assert_frame_equal(information_flow(timed[::-1]).flow, information_flow(timed).flow)


def test_constants_and_counters_have_no_flow():
    result = information_flow(CHAIN.assign(level=0.1, year=np.arange(1400, 2000)))
    assert not result.flow[["level", "year"]].to_numpy().any()
    pd.testing.assert_frame_equal(result.flow.iloc[:3, :3], information_flow(CHAIN).flow)


def test_two_labels_and_ordered_categories_are_numbers():
    levels = pd.cut(CHAIN.y, 4, labels=["low", "mid", "high", "top"])
    text = CHAIN.assign(x=np.where(CHAIN.x > 0, "down", "up"), y=levels)
    pd.testing.assert_frame_equal(
        information_flow(text).flow, information_flow(CHAIN.assign(x=CHAIN.x > 0, y=levels.cat.codes)).flow
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CHAIN.assign(w=CHAIN.x - CHAIN.y), r"\['x', 'y', 'w'\] are collinear"),
        (CHAIN[:8], "7 pairs of consecutive rows"),
        (pd.DataFrame(np.random.default_rng(0).standard_normal((30, 40))), "too few for 40 series"),
        (CHAIN.assign(w=list("abc") * 200), "'w' has the unordered values"),
        (CHAIN.assign(w=np.inf), "'w' has the value inf"),
        (CHAIN.set_axis(pd.to_datetime(["2020"] * 600)), "repeated"),
        (CHAIN.set_axis(np.random.default_rng(0).exponential(size=600).cumsum()), "steps are uneven"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*random walks")
def test_unusable_series_are_refused_by_name(data, message):
    with pytest.raises(ValueError, match=message):
        information_flow(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CHAIN.assign(x=CHAIN.x.cumsum()), r"\['x'\] cannot be told from random walks"),
        (CHAIN[::-1], "index is not increasing"),
    ],
)
def test_doubtful_series_are_named(data, message):
    with pytest.warns(PgmpyExtWarning, match=message):
        information_flow(data)


def test_time_series_keeps_direct_causes_only():
    search = AGS("time_series", n_bootstrap=10).fit(CHAIN)
    assert set(search.causal_graph_.edges) == set(search.averaged_graph().edges) == {("x", "y"), ("y", "z")}
    pd.testing.assert_frame_equal(search.flow_matrix_, information_flow(CHAIN).normalized, check_names=False)
    expert = ExpertKnowledge(forbidden_edges=[("x", "y")], required_edges=[("x", "z")])
    assert set(AGS("time_series", expert_knowledge=expert).fit(CHAIN).causal_graph_.edges) == {("x", "z"), ("y", "z")}


def test_feedback_stays_in_the_flow_graph():
    series = np.random.default_rng(0).standard_normal((3000, 2))
    for t in range(1, 3000):
        series[t] += np.array([[0.4, 0.15], [0.6, 0.4]]) @ series[t - 1]
    search = AGS("time_series").fit(pd.DataFrame(series, columns=["a", "b"]))
    assert (set(search.flow_graph_.edges), list(search.causal_graph_.edges)) == ({("a", "b"), ("b", "a")}, [("a", "b")])


def test_published_starts_from_the_flows_and_ends_at_a_local_optimum():
    data = chain(2000).assign(w=chain(2000, 1).x).gt(0).astype(int)
    search, bic = AGS("published").fit(data), BIC(data)
    flow, start, found = (
        information_flow(data, pairwise=True, detrend=False).normalized,
        search.initial_graph_,
        search.causal_graph_,
    )
    assert set(start.edges) == {(a, b) for a in data for b in data if flow.loc[a, b] > max(0.01, flow.loc[b, a])}
    assert set(found.edges) == {("x", "y"), ("y", "z")} < set(start.edges)
    np.testing.assert_allclose([search.score_trace_[0], search.score_trace_[-1]], [bic.score(start), bic.score(found)])


def test_published_warns_on_independent_rows():
    with pytest.warns(PgmpyExtWarning, match="no serial dependence"):
        assert nx.is_directed_acyclic_graph(AGS("published").fit(draw(shipped("asia"), 800)).causal_graph_)


@pytest.mark.parametrize("written", [lambda days: days.date, lambda days: days.strftime("%Y-%m-%d")])
def test_dates_as_objects_or_text_are_sorted(written):
    newest_first = CHAIN.set_axis(written(pd.date_range("2020", periods=600)))[::-1]
    pd.testing.assert_frame_equal(information_flow(newest_first).flow, information_flow(CHAIN).flow)


def test_series_that_are_collinear_only_in_a_resample_can_be_bootstrapped():
    data = CHAIN.assign(p=CHAIN.index == 100, q=CHAIN.index.isin([100, 300]))
    assert AGS("time_series", n_bootstrap=20).fit(data).averaged_graph().has_edge("x", "y")


def test_a_collinear_pair_has_no_pairwise_flow():
    with pytest.warns(PgmpyExtWarning, match=r"\['x', 'w'\] are collinear"):
        assert information_flow(CHAIN.assign(w=2 * CHAIN.x), pairwise=True).flow.loc["x", "w"] == 0
