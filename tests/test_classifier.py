"""NetworkClassifier."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from networks import gap, graph
from pgmpy.inference import VariableElimination
from pgmpy.parameter_estimator import DiscreteMLE
from pgmpy.readwrite import BIFReader, BIFWriter
from scipy.special import expit, logit, rel_entr, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_ext import (
    CMAP,
    ChiMergeDiscretizer,
    DecisionNetwork,
    EntropyAdaptive,
    NetworkClassifier,
    P,
    PgmpyExtWarning,
    QuantileDiscretizer,
    Source,
    Transfer,
    increasing,
    predict_proba,
)
from pgmpy_ext.classifier.findings import Cases, Findings
from pgmpy_ext.classifier.forest import Forest, Levels
from pgmpy_ext.classifier.ridge import Ridge
from pgmpy_ext.classifier.scores import Scores
from pgmpy_ext.classifier.tables import network_tables
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.variables import Variable


def patients(n, seed=0, holes=0.0, intercept=0.0, sign=1):
    """Rows, whether each patient is ill, and the true chance of that."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n)
    rows = pd.DataFrame(
        {
            "age": (55 + 10 * age).round(1),
            "pressure": (130 + 12 * age + 6 * rng.normal(size=n)).round(1),
            "marker": rng.lognormal(size=n),
            "pain": rng.choice(["none", "dull", "sharp"], n),
            "smoker": rng.integers(2, size=n),
        }
    )
    chance = expit(intercept + sign * (age + np.log(rows.marker) + 1.5 * (rows.pain == "sharp") - 0.5))
    ill = pd.Series(np.where(rng.random(n) < chance, "yes", "no"), name="ill")
    return rows.mask(rng.random(rows.shape) < holes), ill, chance.to_numpy()


def divergence(classifier, rows, chance):
    return rel_entr(np.column_stack([1 - chance, chance]), classifier.predict_proba(rows)).sum(1).mean()


X, Y, _ = patients(150, holes=0.1)
NEW, _, CHANCE = patients(400, seed=1)
HOLED = patients(12, seed=2, holes=0.3)[0]
WINE, GRAPE = load_wine(return_X_y=True, as_frame=True)
PAINS = ["none", "dull", "sharp"]
ARCS = [("age", "ill"), ("smoker", "ill"), ("ill", "marker"), ("ill", "pain"), ("age", "pressure")]
SETTINGS = [{}, {"graph": ARCS}, {"estimator": EntropyAdaptive()}, {"discretizer": ChiMergeDiscretizer(3)}]


@parametrize_with_checks([NetworkClassifier()])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_pgmpy_gets_the_same_probabilities_from_the_model_and_its_file(settings):
    fitted = NetworkClassifier(**settings).fit(X, Y)
    assert fitted.model_.check_model()
    binned = fitted.discretizer_.transform(HOLED)
    engine = VariableElimination(fitted.model_)
    rows = (row.dropna().to_dict() for _, row in binned.filter(list(fitted.model_)).iterrows())
    expected = [engine.query(["ill"], row, show_progress=False).get_value(ill="yes") for row in rows]
    np.testing.assert_allclose(fitted.predict_proba(HOLED)[:, 1], expected, atol=1e-12)
    loaded = BIFReader(string=str(BIFWriter(fitted.model_))).get_model()
    np.testing.assert_allclose(predict_proba(loaded, binned, "ill")["yes"], expected, atol=1e-9)


def small_problem(n_rows, n_classes, sizes):
    rng = np.random.default_rng(n_rows)
    shared = rng.integers(12, size=n_rows)
    codes = np.array(
        [np.where(rng.random(n_rows) < 0.7, shared, rng.integers(12, size=n_rows)) % size for size in sizes]
    )
    findings = Findings(Dataset([Variable(k, list("abcdefghijkl"[:size])) for k, size in enumerate(sizes)], codes), {})
    classes = np.where(rng.random(n_rows) < 0.5, shared, rng.integers(12, size=n_rows)) % n_classes
    cases = Cases.dealt(findings.states_of(codes), classes, np.zeros(n_rows, int), n_classes, rng)
    return Forest(Levels(findings), cases), cases


def test_the_tables_give_the_logits_that_were_folded_into_them():
    forest, cases = small_problem(300, 3, [2, 3, 4, 6, 5])
    rng = np.random.default_rng(0)
    scores = Scores(rng.normal(size=3), rng.normal(size=(20, 3)), rng.normal(size=(forest.n_cells, 3)))
    prior, tables = network_tables(forest, scores, cases.log_rates[0], forest.findings.share, np.ones(forest.n_cells))
    codes = cases.states - forest.findings.starts[:-1]
    parents = dict(zip(forest.children, forest.parents))
    factors = [table[:, codes[:, parents[k]] if k in parents else 0, codes[:, k]] for k, table in enumerate(tables)]
    joint = prior * np.prod(factors, 0).T
    assert len(forest) >= 3
    np.testing.assert_allclose(joint / joint.sum(1, keepdims=True), softmax(scores.logits(forest, cases.states), 1))


@pytest.mark.parametrize(("n_rows", "n_classes"), [(80, 2), (80, 3), (30, 2)])
def test_the_ridge_fit_and_its_left_out_logits_are_those_of_scikit_learn(n_rows, n_classes):
    forest, cases = small_problem(n_rows, n_classes, [2, 3, 4, 6, 12, 12])
    ridge = Ridge(forest, cases)
    fit = ridge.path()[1]
    design = ridge.basis.toarray()[cases.states].sum(1)
    peer = LogisticRegression(C=fit.variance * (2 if n_classes == 2 else 1))
    expected = peer.fit(design, cases.classes).predict_proba(design)
    np.testing.assert_allclose(softmax(fit.expert.scores.logits(forest, cases.states), 1), expected, atol=0.01)
    for row in range(5):
        others = np.arange(n_rows) != row
        expected = peer.fit(design[others], cases.classes[others]).predict_proba(design[[row]])[0]
        np.testing.assert_allclose(softmax(fit.expert.held_out[row]), expected, atol=0.03)


def test_it_beats_logistic_regression_on_real_tumours():
    rows, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    splits = [(order[:60], order[60:]) for order in (np.random.default_rng(k).permutation(569) for k in range(8))]
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    ours, theirs = (
        cross_val_score(m, rows, benign, cv=splits, scoring="neg_log_loss") for m in (NetworkClassifier(), peer)
    )
    assert ours.mean() > 1.1 * theirs.mean()


def test_it_nears_the_truth_and_finds_an_interaction():
    assert divergence(NetworkClassifier().fit(*patients(3000, seed=3)[:2]), NEW, CHANCE) < 0.006
    rng = np.random.default_rng(0)
    coins = pd.DataFrame(rng.integers(2, size=(400, 6))).add_prefix("coin")
    fitted = NetworkClassifier().fit(coins[:100], (coins.coin1 != coins.coin4)[:100])
    assert fitted.score(coins, coins.coin1 != coins.coin4) == 1 and fitted.model_.has_edge("coin1", "coin4")


@pytest.mark.parametrize(("n_rows", "n_columns"), [(40, 8), (150, 120)])
def test_noise_gives_about_the_base_rate_even_in_many_linked_columns(n_rows, n_columns):
    losses = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame(rng.normal(size=(n_rows + 200, n_columns)) + rng.normal(size=(n_rows + 200, 1)))
        fitted = NetworkClassifier().fit(rows[:n_rows], rng.integers(2, size=n_rows))
        losses.append(divergence(fitted, rows[n_rows:], np.full(200, 0.5)))
    assert np.mean(losses) < 2.5 / n_rows


@pytest.mark.parametrize("data", [patients(300, intercept=-3)[:2], (WINE, GRAPE)])
def test_a_row_of_holes_gets_the_base_rates(data):
    rows, classes = data
    found = NetworkClassifier().fit(rows, classes).predict_proba(rows[:1].map(lambda _: None))[0]
    np.testing.assert_allclose(found, classes.value_counts(normalize=True).sort_index(), atol=0.01)


def dice(n_dice):
    """Throws, and whether their sum is above its mean."""
    throws = pd.DataFrame(np.random.default_rng(0).integers(1, 7, (400, n_dice))).add_prefix("die")
    return throws, (throws.sum(axis=1) > 3.5 * n_dice).rename("high")


def test_where_findings_fix_the_class_a_hole_leaves_it_open():
    throws, high = dice(3)
    fitted = NetworkClassifier().fit(throws, high)
    holed = throws[:60].assign(die1=None)
    exact = ((holed.die0 + holed.die2 - 4) / 6).clip(0, 1)
    chances = fitted.predict_proba(holed)[:, 1]
    assert fitted.score(throws, high) == 1
    np.testing.assert_allclose(chances, exact, atol=0.1)
    np.testing.assert_allclose(expit(fitted.explain(holed).sum(axis=1)), chances, atol=1e-9)
    np.testing.assert_allclose(fitted.predict_interval(holed)["estimate", True], chances)
    row = fitted.discretizer_.transform(holed).iloc[0].dropna().to_dict()
    answer = VariableElimination(fitted.model_).query(["high"], row, show_progress=False)
    assert answer.values[1] == pytest.approx(chances[0])


def test_where_too_many_findings_fix_the_class_holes_bring_a_warning_whose_remedy_works():
    throws, high = dice(8)
    holed = throws.mask(np.random.default_rng(1).random(throws.shape) < 0.2)
    with pytest.warns(PgmpyExtWarning, match="rows with holes get too sure"):
        NetworkClassifier().fit(throws[:200], high[:200]).predict_proba(holed[200:])
    fitted = NetworkClassifier().fit(holed[:200], high[:200])
    assert fitted.predict_proba(holed[200:]).max(1).mean() < fitted.score(holed[200:], high[200:]) + 0.05


@pytest.mark.parametrize(("n_rows", "intercept"), [(60, 0), (400, 0), (200, -4)])
def test_intervals_cover_the_true_probability(n_rows, intercept):
    rows, _, chance = patients(200, seed=99, intercept=intercept)
    covered = []
    for seed in range(12):
        interval = NetworkClassifier().fit(*patients(n_rows, seed, intercept=intercept)[:2]).predict_interval(rows)
        covered.append((interval["lower", "yes"] <= chance) & (chance <= interval["upper", "yes"]))
    assert 0.85 < np.mean(covered) < 0.99


def test_intervals_allow_for_a_curve_and_an_interaction_too_faint_to_find():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(300, 5))
        chance = expit(rows[:, 0] * rows[:, 1] + np.sin(2 * rows[:, 2]) + rows[:, 3])
        interval = NetworkClassifier().fit(rows[:100], rng.random(100) < chance[:100]).predict_interval(rows)
        covered.append((interval["lower", True] <= chance) & (chance <= interval["upper", True]))
    assert np.mean(covered) > 0.8


@pytest.mark.parametrize("settings", SETTINGS[:2], ids=str)
def test_intervals_hold_the_estimate_and_widen_with_the_level(settings):
    fitted = NetworkClassifier(**settings).fit(X, Y)
    narrow, wide = (fitted.predict_interval(HOLED[::-1], level) for level in (0.5, 0.95))
    assert narrow.index.equals(HOLED.index[::-1]) and list(narrow["estimate"]) == ["no", "yes"]
    np.testing.assert_allclose(narrow["estimate"], fitted.predict_proba(HOLED[::-1]))
    ladder = [wide["lower"], narrow["lower"], narrow["estimate"], narrow["upper"], wide["upper"]]
    assert (np.diff(ladder, axis=0) >= 0).all()


def test_no_events_rule_nothing_out():
    never = pd.Series(pd.Categorical(["no"] * 30, ["no", "yes"]))
    interval = NetworkClassifier().fit(X[:30], never).predict_interval(NEW)
    assert interval["estimate", "yes"].between(0.002, 0.1).all() and (interval["upper", "yes"] > 0.04).all()


@pytest.mark.parametrize("n_rows", [2, 5, 40])
def test_a_class_of_one_row_is_possible_but_never_sure(n_rows):
    chance = NetworkClassifier().fit(NEW[:n_rows], np.arange(n_rows) == 0).predict_proba(NEW)[:, 1]
    assert 0.3 / n_rows < chance.mean() < 2 / n_rows and chance.max() < 0.9


@pytest.mark.parametrize("settings", SETTINGS[:2], ids=str)
def test_an_explanation_sums_to_the_log_odds_and_a_hole_adds_nothing(settings):
    fitted = NetworkClassifier(**settings).fit(X, Y)
    parts = fitted.explain(HOLED)
    assert list(parts) == ["baseline", *X] and not parts[list(X)].to_numpy()[HOLED.isna()].any()
    np.testing.assert_allclose(parts.sum(axis=1), logit(fitted.predict_proba(HOLED)[:, 1]), atol=1e-9)
    np.testing.assert_allclose(fitted.explain(HOLED, of="no"), -parts, atol=1e-9)


def test_a_lone_finding_adds_its_likelihood_ratio():
    fitted = NetworkClassifier(ARCS).fit(X, Y)
    table = fitted.model_.get_cpds("pain")
    ratio = table.get_value(pain="sharp", ill="yes") / table.get_value(pain="sharp", ill="no")
    np.testing.assert_allclose(fitted.explain(HOLED.assign(pain="sharp")).pain, np.log(ratio))


def test_among_three_classes_the_likeliest_is_explained():
    fitted = NetworkClassifier().fit(WINE[::3], GRAPE[::3])
    rows = WINE[1::20].mask(WINE > 100)
    np.testing.assert_allclose(expit(fitted.explain(rows).sum(axis=1)), fitted.predict_proba(rows).max(1))


def source(seed, **options):
    rows, ill, _ = patients(400, seed, **options)
    return Source(data=rows.assign(ill=ill, ward="a"))


def test_sources_help_while_the_base_rate_stays_the_targets_and_a_reversed_one_does_no_harm():
    losses = []
    for seed in range(5):
        own = patients(50, seed + 10)[:2]
        fits = [NetworkClassifier().fit(*own, s) for s in (None, [source(seed, intercept=-2)], source(seed, sign=-1))]
        losses.append([divergence(fitted, NEW, CHANCE) for fitted in fits])
        assert fits[1].model_.get_cpds("ill").values[1] == pytest.approx((own[1] == "yes").mean(), abs=0.02)
    alone, related, reversed_ = np.mean(losses, 0)
    assert related < 0.6 * alone and reversed_ < 1.25 * alone


def test_a_source_teaches_a_column_and_a_class_that_the_target_lacks():
    rows, ill = X[Y == "no"][:20].assign(marker=None), Y[Y == "no"][:20]
    fitted = NetworkClassifier().fit(rows, ill, [source(1)])
    low, high = fitted.predict_proba(NEW[:1].loc[[0, 0]].assign(marker=[0.2, 5]))[:, 1]
    assert high > 3 * low


def test_an_own_graph_gets_the_estimators_tables_untouched():
    constraints = [P("ill", "yes", given={"smoker": 1}) >= 0.6, increasing("ill", "yes", along="age")]
    estimator = CMAP(constraints)
    cutter = QuantileDiscretizer({"marker": 3, "pressure": 2}, cuts={"age": [50, 60]})
    fitted = NetworkClassifier(graph(ARCS), estimator, cutter).fit(X.assign(note="unused"), Y.to_numpy())
    expected = graph(ARCS).fit(cutter.fit_transform(X).assign(ill=Y), CMAP(constraints))
    assert gap(fitted.model_, expected) < 1e-9 and not hasattr(estimator, "posterior_")
    assert fitted.predict_proba(NEW).shape == (400, 2)


def test_an_own_graph_borrows_through_transfer_with_the_same_bins():
    other = source(1)
    settings = [({}, [other]), ({"estimator": Transfer([other])}, None), ({"estimator": CMAP([])}, [other])]
    for options, sources in settings:
        fitted = NetworkClassifier(ARCS, **options).fit(NEW[:40], Y[:40], sources)
        cut = fitted.discretizer_.transform
        expected = graph(ARCS).fit(cut(NEW[:40]).assign(ill=Y), Transfer([Source(data=cut(other.data))]))
        assert gap(fitted.model_, expected) < 1e-9


@pytest.mark.parametrize("markers", [[0.5, 1.5], [np.nan], [0.5] * 30 + [1.5, 2.5, 3.5, 4.5, 5.5]])
def test_a_transfers_own_sources_shape_the_bins_as_those_given_to_fit_do(markers):
    rows = NEW[:40].assign(marker=np.resize(markers, 40))
    inside = NetworkClassifier(ARCS, CMAP([], prior=Transfer([source(1)]))).fit(rows, Y[:40])
    beside = NetworkClassifier(ARCS, CMAP([])).fit(rows, Y[:40], [source(1)])
    assert len(inside.discretizer_.bin_edges_["marker"]) == 3
    assert gap(inside.model_, beside.model_) < 1e-9


def test_a_transfers_source_may_have_its_bins_already():
    cutter = QuantileDiscretizer({"age": 3, "marker": 3, "pressure": 2}).fit(X)
    binned = Transfer([Source(data=cutter.transform(source(1).data))])
    fitted = NetworkClassifier(ARCS, binned, cutter).fit(X, Y)
    assert gap(fitted.model_, graph(ARCS).fit(cutter.transform(X).assign(ill=Y), binned)) < 1e-9


def test_numbers_that_recur_only_in_a_source_are_cut():
    doses = np.arange(8) + 0.5
    other = Source(data=source(1).data.assign(marker=np.resize(doses, 400)))
    fitted = NetworkClassifier(ARCS).fit(NEW[:12].assign(marker=np.resize(doses, 12)), Y[:12], [other])
    assert "marker" in fitted.discretizer_.bin_edges_


def test_the_fitted_estimator_has_its_reports_and_the_given_one_keeps_its_sources():
    given = CMAP([P("ill", "yes", given={"smoker": 1}) >= 0.6], prior=Transfer([source(1)]))
    fitted = NetworkClassifier(ARCS, given).fit(X, Y, [source(2)])
    assert len(fitted.estimator_.constraint_report_) == 1
    assert fitted.estimator_.prior_.source_weights_.shape == (6, 2)
    assert fitted.posterior_ is fitted.estimator_.posterior_
    assert len(given.prior.sources) == 1


@pytest.mark.parametrize("name", ["posterior_", "estimator_"])
def test_the_default_says_what_to_use_in_place_of_a_posterior(name):
    refitted = NetworkClassifier(ARCS).fit(X, Y).set_params(graph=None).fit(X, Y)
    with pytest.raises(AttributeError, match="give model_ to DecisionNetwork"):
        getattr(refitted, name)


def test_the_model_serves_in_a_decision():
    fitted = NetworkClassifier().fit(X, Y)
    network = DecisionNetwork(fitted.model_)
    network.add_decision("treat", ["no", "yes"], observes=["pain"])
    network.add_utility("health", ["ill", "treat"], [[0, -1], [-1, 0]])
    chances = fitted.predict_proba(NEW[:3].map(lambda _: None).assign(pain=PAINS))
    shares = [VariableElimination(fitted.model_).query(["pain"]).get_value(pain=pain) for pain in PAINS]
    assert network.solve().expected_utility == pytest.approx(-chances.min(1) @ shares)


def test_orders_and_dtypes_are_irrelevant():
    expected = NetworkClassifier().fit(X.round(3), Y).predict_proba(NEW)
    pain = pd.CategoricalDtype(["sharp", "none", "dull"])
    messy = X.round(3).astype({"age": "float32", "marker": object, "pain": pain, "smoker": "Int64"})
    fitted = NetworkClassifier().fit(messy.sample(frac=1, random_state=0).iloc[:, ::-1], Y.astype("category"))
    np.testing.assert_allclose(fitted.predict_proba(NEW), expected, atol=1e-7)


def test_the_score_reads_the_classes_as_the_fit_does():
    spaced = Y.where(Y.index % 4 > 0, Y + " ")
    with pytest.warns(PgmpyExtWarning, match="'ill' has .*'yes '.*scikit-learn's metrics"):
        fitted = NetworkClassifier().fit(X, spaced)
    right = fitted.predict(X) == Y
    assert fitted.score(X, spaced) == fitted.score(X, Y[::-1]) == right.mean()
    assert fitted.score(X, Y, sample_weight=X.index < 50) == pytest.approx(right[:50].mean())
    with pytest.warns(PgmpyExtWarning, match="none is among the classes"):
        assert fitted.score(X, Y == "yes") == 0


def test_many_numbered_classes_are_taken_if_declared():
    assert NetworkClassifier().fit(X, pd.Categorical(np.arange(150) % 30)).classes_.tolist() == list(range(30))


def test_an_unseen_category_is_a_hole():
    fitted = NetworkClassifier().fit(X, Y)
    with pytest.warns(PgmpyExtWarning, match=r"'pain' has \['Sharp'\].*Did you mean 'sharp'"):
        found = fitted.predict_proba(NEW.assign(pain="Sharp"))
    np.testing.assert_allclose(found, fitted.predict_proba(NEW.assign(pain=None)))


def test_identifiers_constants_and_empty_columns_are_left_out():
    extra = X.assign(number=range(150), name=[f"p{k}" for k in range(150)], code=X.index.map("{:05}".format))
    with pytest.warns(PgmpyExtWarning, match=r"\['number', 'name', 'code'\] look like identifiers"):
        fitted = NetworkClassifier().fit(extra.assign(unit=1.5, note=None), Y)
    assert set(fitted.model_) == {"ill", *X}
    np.testing.assert_allclose(fitted.predict_proba(NEW), NetworkClassifier().fit(X, Y).predict_proba(NEW))
    only_constants = NetworkClassifier().fit(X[["age"]].assign(age=1), Y)
    np.testing.assert_allclose(only_constants.predict_interval(NEW)["estimate", "yes"], (Y == "yes").mean(), atol=0.01)


@pytest.mark.parametrize("settings", [*SETTINGS[:2], {"graph": ARCS, "estimator": CMAP([])}], ids=str)
def test_a_pickled_classifier_holds_no_rows(settings):
    fitted = NetworkClassifier(**settings).fit(*patients(997, holes=0.05)[:2], [source(1)])
    lengths = set()

    class Watcher(pickle.Pickler):
        def persistent_id(self, item):
            lengths.update(item.shape if isinstance(item, np.ndarray) else ())

    Watcher(io.BytesIO()).dump(fitted)
    assert (
        2 in lengths
        and not lengths & {997, 997 + 400}
        and source(1).data.marker[7].tobytes() not in pickle.dumps(fitted)
    )
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fitted)).explain(HOLED), fitted.explain(HOLED))


def test_the_tools_of_scikit_learn_take_raw_rows():
    assert (
        cross_val_score(NetworkClassifier(ARCS), X, Y, scoring="roc_auc", params={"sources": [source(1)]}).mean() > 0.7
    )
    assert CalibratedClassifierCV(NetworkClassifier(), cv=3).fit(X, Y).score(X, Y) > 0.65


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda c: c().fit(X, Y.mask(Y.index == 3)), "'ill' is missing .* 1 rows, such as 3"),
        (lambda c: c().fit(X, ["no"] * 150), "only one class, 'no'"),
        (lambda c: c(ARCS).fit(X, ["no"] * 150), "only one class, 'no'"),
        (lambda c: c().fit(X, NEW.marker[:150].rename("size")), "'size' looks continuous"),
        (lambda c: c().fit(X.assign(ill=Y), Y), "X has a column 'ill'"),
        (lambda c: c().fit(NEW.astype({"marker": str})[:150], Y), "'marker' holds numbers stored as text"),
        (lambda c: c().fit(NEW.astype({"age": str})[:150], Y), "'age' holds numbers stored as text"),
        (lambda c: c().fit(X, Y).predict(X.rename(columns={"age": "Age"})), "no column 'age'. Did you mean 'Age'"),
        (lambda c: c().fit(X, Y).predict_interval(X, 90), "level is 90"),
        (lambda c: c().fit(X, Y).explain(X, of="Yes"), "Did you mean 'yes'"),
        (lambda c: c(ARCS).fit(X, Y.rename("Ill")), "class is named 'Ill'.*Did you mean 'ill'"),
        (lambda c: c(ARCS).fit(X.drop(columns="pain"), Y), "no column 'pain'"),
        (lambda c: c(ARCS, DiscreteMLE()).fit(NEW[:150], Y).predict_interval(X[:0]), "has no posterior"),
        (lambda c: c(ARCS, EntropyAdaptive()).fit(X, Y, [source(1)]), "cannot borrow"),
        (lambda c: c().fit(X, Y, [Source(data=X)]), "no column 'ill' for the class"),
        (lambda c: c().fit(X, Y, [Source(data=X.assign(ill=Y, age="old"))]), "source 1.*'age' has values"),
        (lambda c: c().fit(X, Y, [Source(data=X.assign(ill=Y == "yes"))]), "has the states .* for 'ill'"),
        (lambda c: c().fit(X, Y, [Source(model=c().fit(X, Y).model_)]), "is a model"),
        (lambda c: c().fit(np.ones((4, 2001)), [0, 1, 0, 1]), "limit is 2,000"),
    ],
)
def test_bad_input_is_refused_by_name(work, message):
    with pytest.raises(ValueError, match=message):
        work(NetworkClassifier)
