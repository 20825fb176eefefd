"""Borrowing from sources."""

import numpy as np
import pandas as pd
import pytest
from networks import EDGES, STATES, column_kl, draw, gap, graph, random_model, shipped, value, worlds
from pgmpy.factors.discrete import TabularCPD
from pgmpy.readwrite import BIFReader, BIFWriter
from scipy.special import expit

from pgmpy_ext import CMAP, EntropyAdaptive, P, PgmpyExtWarning, Source, Transfer, log_loss

TRUTH = random_model(4)
DATA, LARGE = draw(TRUTH, 40), draw(TRUTH, 2000, 1)
METHODS = ["default", "published"]


def coin(ones, n):
    return pd.DataFrame({"x": [1] * ones + [0] * (n - ones)})


def coin_model(p, edges=()):
    return _with_table(random_model(0, edges, {v: [0, 1] for v in {"x", *np.ravel(edges).tolist()}}), p)


def _with_table(model, p):
    model.add_cpds(TabularCPD("x", 2, [[1 - p], [p]]))
    return model


# The second source has one arc more than the target, so the structure weights are 2/3 and 1/3.
FURTHER = [("x", "z")]
WITH_ROWS = [Source(graph([], ["x"]), coin(20, 100)), Source(graph(FURTHER), coin(180, 300))]
BOTH = (2 / 3 + 1 / 4) / 2 * 0.2 + (1 / 3 + 3 / 4) / 2 * 0.6


@pytest.mark.parametrize(
    ("target", "sources", "expected"),
    [
        (coin(90, 100), WITH_ROWS, 0.1 * 0.9 + 0.9 * BOTH),
        (coin(0, 0), WITH_ROWS, BOTH),
        (coin(0, 0), [Source(coin_model(0.2)), Source(coin_model(0.6, FURTHER))], 2 / 3 * 0.2 + 1 / 3 * 0.6),
        (coin(90, 100), [WITH_ROWS[0], Source(coin_model(0.6, FURTHER))], 0.09 + 0.9 * (5 / 6 * 0.2 + 1 / 6 * 0.6)),
        (coin(90, 100), [Source(graph([("z", "x")]), coin(20, 100))], 0.9),
        (coin(900, 1000), WITH_ROWS, 0.9),
    ],
    ids=["all rows", "no target rows", "no rows", "some rows", "no candidate", "past the threshold"],
)
def test_the_published_rule_equals_a_hand_calculation(target, sources, expected):
    assert value(graph([], ["x"]).fit(target, Transfer(sources, method="published")), "x", x=1) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["asia", "child"])
def test_a_model_from_a_bif_file_and_no_rows_give_its_tables_back(method, name):
    old = BIFReader(string=str(BIFWriter(shipped(name)))).get_model()
    model = graph(old.edges).fit(pd.DataFrame(), Transfer(Source(old), method=method))
    assert gap(model, old) < 1e-6
    assert model.states == old.states


def test_a_model_with_another_graph_lends_its_conditionals():
    joint = worlds(TRUTH).groupby(["cough", "smoker"]).p.sum()
    model = graph([("cough", "smoker")]).fit(pd.DataFrame(), Transfer(Source(TRUTH)))
    assert value(model, "smoker", smoker="yes", cough="bad") == pytest.approx(joint["bad", "yes"] / joint["bad"].sum())


@pytest.mark.parametrize("method", METHODS)
def test_permuting_states_parents_and_sources_changes_nothing(method):
    permuted = graph(EDGES[::-1])
    for cpd in TRUTH.cpds:
        parents = cpd.variables[:0:-1]
        values = np.flip(cpd.values).transpose(0, *range(len(parents), 0, -1))
        states = {v: cpd.state_names[v][::-1] for v in cpd.variables}
        permuted.add_cpds(
            TabularCPD(cpd.variable, len(values), values.reshape(len(values), -1), parents, values.shape[1:], states)
        )
    rows = LARGE.astype({v: pd.CategoricalDtype([*s[::-1], "never"]) for v, s in STATES.items()}).iloc[::-1, ::-1]
    others = [Source(data=draw(random_model(seed), 50)) for seed in range(3)]
    first = graph().fit(DATA, Transfer([Source(TRUTH), Source(data=LARGE), *others], method=method))
    assert gap(first, graph().fit(DATA, Transfer([*others, Source(data=rows), Source(permuted)], method=method))) < 1e-9


@pytest.mark.parametrize("n_bad", [1, 12])
def test_the_source_that_agrees_is_trusted_node_by_node(n_bad):
    half_right = random_model(7)
    half_right.add_cpds(TRUTH.get_cpds("cough"))
    sources = [Source(data=draw(half_right, 2000), name="half")]
    sources += [Source(data=draw(random_model(20 + k), 500)) for k in range(n_bad)]
    weights = Transfer(sources).fit(graph(), draw(TRUTH, 300)).source_weights_
    assert weights.loc["cough", "half"] > 0.4 > 0.15 > weights.loc["ill", "half"]
    assert weights.loc["cough"].idxmax() == "half"
    assert (weights.sum(axis=1) <= 1 + 1e-9).all()


def test_a_good_source_helps_and_unrelated_ones_do_no_harm():
    errors = np.zeros(3)
    for seed in range(20):
        truth = random_model(1000 + seed)
        unrelated = [Source(data=draw(random_model(50 + 3 * seed + k), 1000)) for k in range(3)]
        fits = EntropyAdaptive(STATES), Transfer(Source(data=draw(truth, 2000)), STATES), Transfer(unrelated, STATES)
        errors += [column_kl(truth, graph().fit(draw(truth, 60, seed + 1), estimator)) for estimator in fits]
    assert errors[1] < 0.3 * errors[0] and errors[2] < 1.15 * errors[0]


def test_a_source_lends_only_the_families_that_it_has():
    estimator = Transfer(Source(data=LARGE.drop(columns="smoker").assign(weight=np.linspace(0, 1, 2000)), name="part"))
    model = graph().fit(DATA, estimator)
    assert (estimator.source_weights_.part > 0).to_dict() == {"age": True, "ill": False, "smoker": False, "cough": True}
    assert gap([model.get_cpds("ill")], [graph().fit(DATA, EntropyAdaptive(STATES)).get_cpds("ill")]) < 1e-12


def test_a_source_that_lends_nothing_is_named():
    with pytest.warns(PgmpyExtWarning, match="'thin' has no node together with all its parents"):
        graph().fit(DATA, Transfer(Source(data=LARGE[["cough"]], name="thin")))


def test_states_that_the_target_has_not_seen_come_from_the_source():
    assert graph().fit(DATA[DATA.age != "old"], Transfer(Source(data=LARGE))).states["age"] == ["mid", "old", "young"]


def test_a_source_narrows_the_intervals():
    widths = np.zeros(2)
    for seed in range(10):  # the ratio from one set of draws varies by 0.03
        for k, estimator in enumerate([EntropyAdaptive(), Transfer(Source(data=LARGE))]):
            bounds = estimator.set_params(random_state=seed).fit(graph(), DATA).credible_intervals("ill")
            widths[k] += (bounds.upper - bounds.lower).mean()
    assert widths[1] < 0.7 * widths[0]


def test_cmap_on_transfer_keeps_constraints_and_reports_sources():
    estimator = CMAP(
        P("age", "old") <= 0.99 * value(TRUTH, "age", age="old"), prior=Transfer(Source(data=LARGE, name="A"))
    )
    assert value(graph().fit(DATA[:0], estimator), "age", age="old") <= 0.99 * value(TRUTH, "age", age="old")
    np.testing.assert_allclose(estimator.prior_.source_weights_["A"], 1)
    assert estimator.prior_.credible_intervals("age").estimate["old"] == pytest.approx(
        (LARGE.age == "old").mean(), abs=0.01
    )


def test_a_few_cells_do_not_displace_hundreds_where_the_target_has_none():
    like_us = draw(TRUTH, 300, 3).assign(cough=["bad"] * 5 + [None] * 295)
    full = draw(random_model(9), 300)
    estimator = Transfer([Source(data=like_us, name="sparse"), Source(data=full, name="full")])
    assert estimator.fit(graph(), DATA.assign(cough=None)).source_weights_.loc["cough", "full"] > 0.6


def test_a_source_with_another_base_rate_still_lends_its_pattern():
    def rows(shift, n, seed):
        rng = np.random.default_rng(seed)
        level = rng.integers(8, size=n)
        return pd.DataFrame({"level": level, "y": rng.random(n) < expit(np.sin(3 * level) * 2 + shift)})

    errors = np.zeros(2)
    for seed in range(10):
        for k, estimator in enumerate([EntropyAdaptive(), Transfer(Source(data=rows(-1.5, 3000, 99)))]):
            errors[k] += log_loss(graph([("level", "y")]).fit(rows(0.5, 80, seed), estimator), rows(0.5, 3000, 98))
    assert errors[1] < errors[0] - 0.1


@pytest.mark.parametrize(
    ("target", "rows", "message"),
    [
        (DATA, LARGE.add_prefix("the_"), "'B' shares no variable.*Did you mean 'the_smoker'"),
        (DATA, LARGE.rename(columns={"ill": "Ill"}), "'B' has 'Ill' where the model has 'ill'"),
        (DATA, LARGE.replace("yes", "Yes"), r"'B' has the states \[.*'Yes'.*\] for 'ill'.*\['no', 'yes'\]"),
        (DATA.assign(ill=[0, 1] * 20), LARGE.assign(ill=["00", "01"] * 1000), r"\['00', '01'\] for 'ill'.*\[0, 1\]"),
        (DATA, LARGE.assign(ill=["n", "y"] * 1000), r"'B' has the states \['n', 'y'\] for 'ill'"),
        (DATA.astype("category"), LARGE.replace("bad", "awful"), "'B' has the states .*'awful'.* for 'cough'"),
    ],
)
def test_names_that_do_not_correspond_are_refused(target, rows, message):
    with pytest.raises(ValueError, match=message):
        graph().fit(target, Transfer(Source(data=rows, name="B")))


def test_states_that_partly_correspond_are_named():
    with pytest.warns(PgmpyExtWarning, match=r"'cough' the source 'B'.*\['awful'\] and \['bad'\]"):
        graph().fit(LARGE, Transfer(Source(data=LARGE.replace("bad", "awful"), name="B")))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Source(LARGE), r"Source\(data=frame\)"),
        (
            lambda: Transfer(Source(data=LARGE.assign(age=LARGE.index / 7))).fit(graph(), DATA),
            "'source 1': 'age' looks",
        ),
        (lambda: Transfer(Source(graph([("A", "B")]), LARGE)).fit(graph(), DATA), "graph of the source 'source 1'"),
        (lambda: Transfer(Source(graph())).fit(graph(), DATA), "neither rows nor tables"),
        (lambda: Source(data=LARGE, n_samples=5), "n_samples=5 has no effect"),
        (lambda: Transfer([LARGE]).fit(graph(), DATA), "list of Source"),
        (lambda: Transfer([]).fit(graph(), DATA), "0 sources"),
        (lambda: Transfer([Source(TRUTH, name="A")] * 2).fit(graph(), DATA), "named 'A'"),
        (lambda: Transfer(Source(TRUTH), threshold=5).fit(graph(), DATA), "threshold=5 has no effect"),
    ],
)
def test_bad_sources_are_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_model_of_constants_lends_them():
    old = graph([("a", "b")]).fit(pd.DataFrame({"a": ["x"], "b": ["u"]}), EntropyAdaptive())
    model = graph([("a", "b")]).fit(pd.DataFrame(), Transfer(Source(old), {"a": ["x", "y"], "b": ["u", "v"]}))
    assert value(model, "b", a="x", b="u") == pytest.approx(1)


def test_a_hole_that_agrees_with_an_exact_zero_leaves_the_source_its_weight():
    old = graph([("a", "w")])
    old.add_cpds(TabularCPD("a", 2, [[0.5], [0.5]]), TabularCPD("w", 2, [[1, 0.1], [0, 0.9]], ["a"], [2]))
    rows = pd.DataFrame({"a": [0, 1, 0, 1, 1, None], "w": [0, 1, 0, 1, 1, 1]})
    without, with_hole = (Transfer(Source(old)).fit(graph(old.edges), part) for part in (rows[:5], rows))
    assert (with_hole.source_weights_ > 0.8 * without.source_weights_).all(axis=None)


@pytest.mark.parametrize("n_new", [1, 3])
def test_a_few_new_rows_do_not_undo_a_model(n_new):
    errors = np.zeros(2)
    for seed in range(10):
        truth = random_model(seed)
        old = graph().fit(draw(truth, 150, seed), EntropyAdaptive(STATES))
        updated = graph().fit(draw(truth, n_new, seed + 50), Transfer(Source(old, n_samples=150), STATES))
        errors += [column_kl(truth, old), column_kl(truth, updated)]
    assert errors[1] < 1.15 * errors[0]
