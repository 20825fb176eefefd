"""The discretisers."""

import math
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import gap, graph
from pgmpy.readwrite import BIFReader, BIFWriter
from scipy.stats.contingency import chi2_contingency, crosstab
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_ext import AGS, ChiMergeDiscretizer, EntropyAdaptive, EqualWidthDiscretizer, QuantileDiscretizer
from pgmpy_ext.discretization.bins import readable
from pgmpy_ext.discretization.chimerge import cheapest_partition

X, Y = load_iris(return_X_y=True, as_frame=True)
X.columns = ["a", "b", "c", "d"]
ALL = [EqualWidthDiscretizer, QuantileDiscretizer, ChiMergeDiscretizer]


def naive_chimerge(values, classes, n_bins):
    table = pd.crosstab(values, classes)
    bins = [(v, v, row) for v, row in zip(table.index, table.to_numpy(float))]

    def chi2(pair):
        observed = np.array([pair[0][2], pair[1][2]])
        expected = np.outer(observed.sum(1), observed.sum(0)) / observed.sum()
        return round(((observed - expected)[expected > 0] ** 2 / expected[expected > 0]).sum(), 9)

    while len(bins) > n_bins:
        k = np.argmin([chi2(pair) for pair in pairwise(bins)])
        bins[k : k + 2] = [(bins[k][0], bins[k + 1][1], bins[k][2] + bins[k + 1][2])]
    return [(left[1] + right[0]) / 2 for left, right in pairwise(bins)]


@settings(max_examples=60)
@given(st.integers(0, 9999), st.integers(2, 5), st.integers(1, 30), st.sampled_from([6, 40, 1000]))
def test_chimerge_equals_a_naive_version(seed, n_classes, n_bins, levels):
    rng = np.random.default_rng(seed)
    values, classes = rng.integers(levels, size=60), rng.integers(n_classes, size=60)
    cuts = ChiMergeDiscretizer(n_bins).fit(pd.DataFrame({"x": values}), classes).bin_edges_["x"]
    assert cuts.tolist() == naive_chimerge(values, classes, n_bins)


@given(st.integers(0, 9999), st.integers(2, 4), st.integers(1, 9))
def test_automatic_bins_equal_enumeration(seed, n_classes, m):
    rng = np.random.default_rng(seed)
    counts = np.array([rng.multinomial(rng.integers(1, 20), rng.dirichlet([0.4] * n_classes)) for _ in range(m)])

    def cost(starts):
        total = math.comb(counts.sum() + len(starts) - 1, len(starts) - 1)
        for row in np.add.reduceat(counts, starts).tolist():
            total *= math.comb(sum(row) + n_classes - 1, n_classes - 1) * math.factorial(sum(row))
            total //= math.prod(map(math.factorial, row))
        return total

    least = min(cost([0, *cuts]) for k in range(m) for cuts in combinations(range(1, m), k))
    assert cost(cheapest_partition(counts.astype(float))) == least


def test_true_steps_are_found_in_a_long_column_and_noise_is_left_whole():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((50_000, 2)), columns=["x", "noise"])
    edges = (
        ChiMergeDiscretizer()
        .fit(data, rng.random(50_000) < np.array([0.2, 0.6, 0.3])[(3 * data.x).astype(int)])
        .bin_edges_
    )
    np.testing.assert_allclose(edges["x"], [1 / 3, 2 / 3], atol=0.005)
    assert len(edges["noise"]) == 0


def test_equal_widths_equal_those_of_scikit_learn():
    theirs = KBinsDiscretizer(7, strategy="uniform").fit(X).bin_edges_
    for ours, edges in zip(EqualWidthDiscretizer(7).fit(X).bin_edges_.values(), theirs):
        np.testing.assert_allclose(ours, edges[1:-1])


def test_bins_are_closed_on_the_left_and_open_at_the_ends():
    cutter = EqualWidthDiscretizer(3).fit(pd.DataFrame({"x": [-0.3, 0.2, 0.6, np.inf, np.nan]}))
    binned = cutter.transform(pd.DataFrame({"x": [-np.inf, -9, 0, 0.3, 9, np.inf, np.nan]})).x
    assert binned.cat.codes.tolist() == [0, 0, 1, 2, 2, 2, -1] and binned.cat.ordered
    assert list(binned.cat.categories) == ["below_0", "from_0_to_0p3", "from_0p3"]
    assert cutter.bins_.loc["x"].to_numpy().tolist() == [
        [-np.inf, 0, 1, 0.25],
        [0, 0.3, 1, 0.25],
        [0.3, np.inf, 2, 0.5],
    ]


@pytest.mark.parametrize("cls", ALL)
def test_few_values_give_few_bins_and_categories_pass_through(cls):
    data = X.assign(a=2.5, b=Y % 2, c=np.nan, d=X.d.mask(Y == 0, -np.inf), e=Y.astype("category"), f=Y > 0, g="text")
    before, binned = data.copy(), cls(4).fit_transform(data, Y)
    assert [len(binned[v].cat.categories) for v in "abcd"] == [1, 2, 1, 4]
    pd.testing.assert_frame_equal(binned[list("efg")], data[list("efg")])
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("cls", ALL)
def test_dtypes_orders_and_empty_rows_are_irrelevant(cls):
    whole = (10 * X).round().astype(int)
    expected = cls(3).fit(whole, Y).bins_
    messy = whole.astype({"a": "Int64", "b": object, "c": "float32"}).reindex(range(160))[::-1]
    pd.testing.assert_frame_equal(cls(3).fit(messy, Y.map("xyz".__getitem__).reindex(range(160))).bins_, expected)
    piped = cls(3).set_output(transform="pandas").fit(whole, Y)
    pd.testing.assert_frame_equal(piped.transform(whole.iloc[:, ::-1]), piped.transform(whole))


def test_bins_and_names_can_be_set_by_column():
    binned = ChiMergeDiscretizer({"a": 2, "c": "auto"}, labels={"a": ["short", "long"]}).fit_transform(X, Y)
    assert list(binned.a.cat.categories) == ["short", "long"] and len(binned.c.cat.categories) == 3
    pd.testing.assert_series_equal(binned.b, X.b)


@pytest.mark.parametrize("scale", [1, -1e-9, 1e14])
def test_the_output_goes_through_ags_a_fit_and_a_bif_file(scale):
    binned = ChiMergeDiscretizer().fit_transform(X * scale, Y).assign(species=Y.map("xyz".__getitem__))
    dag = AGS().fit(binned).causal_graph_
    model = graph(dag.edges, dag.nodes).fit(binned, EntropyAdaptive())
    assert gap(model, BIFReader(string=str(BIFWriter(model))).get_model()) < 1e-12


def test_it_works_in_a_pipeline():
    assert cross_val_score(make_pipeline(ChiMergeDiscretizer(), OneHotEncoder(), BernoulliNB()), X, Y).mean() > 0.9


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: EqualWidthDiscretizer().fit(X.astype({"b": str})), "'b' holds numbers stored as text"),
        (lambda: EqualWidthDiscretizer().fit(X.assign(b=[*X.b[1:], "<0.5"])), "'b' holds numbers.*'<0.5'"),
        (lambda: ChiMergeDiscretizer().fit(X, X.c), "target 'c'.*needs classes"),
        (lambda: ChiMergeDiscretizer().fit(X), "y is None"),
        (lambda: ChiMergeDiscretizer().fit(X, Y[:9]), "9 values for 150 rows"),
        (lambda: EqualWidthDiscretizer().fit(X).transform(X.drop(columns="d")), "no column 'd'"),
        (lambda: EqualWidthDiscretizer().fit(X).transform(X.assign(d="x")), "'d' held numbers"),
        (lambda: EqualWidthDiscretizer({"A": 3}).fit(X), "Did you mean 'a'"),
        (lambda: EqualWidthDiscretizer("auto").fit(X), "n_bins for 'a' is 'auto'"),
        (lambda: EqualWidthDiscretizer(0).fit(X), "n_bins for 'a' is 0"),
        (lambda: EqualWidthDiscretizer(3, labels=["x", "y"]).fit(X), "'a' has 3 bins"),
        (lambda: EqualWidthDiscretizer(2, labels=["< 5", "y"]).fit(X), "'< 5' of 'a' would not survive"),
        (lambda: ChiMergeDiscretizer(np.array([2, 3, 4, 5])).fit(X, Y), "n_bins for 'a' is array.*a dict"),
        (lambda: QuantileDiscretizer([2, 3]).fit(X), "n_bins for 'a' is .2, 3.*cuts="),
        (lambda: QuantileDiscretizer(cuts=[2, 3]).fit(X), "Give a dict"),
        (lambda: QuantileDiscretizer(cuts={"A": [1]}).fit(X), "Did you mean 'a'"),
        (lambda: QuantileDiscretizer(cuts={"a": [3, 2]}).fit(X), "cuts of 'a'.*increase"),
        (lambda: QuantileDiscretizer(cuts={"a": [3, np.inf]}).fit(X), "open already"),
        (lambda: QuantileDiscretizer(cuts={"a": ["low"]}).fit(X), "list of numbers"),
        (lambda: QuantileDiscretizer(cuts={"a": [1]}).fit(X.assign(a="x")), "'a' is to be cut"),
        (lambda: QuantileDiscretizer({"a": 2}, cuts={"a": [1]}).fit(X), "Both n_bins and cuts name 'a'"),
        (lambda: QuantileDiscretizer(min_bin_size=-1).fit(X), "min_bin_size is -1"),
        (lambda: QuantileDiscretizer().fit(X, sample_weight=-X.a), "sample_weight is -5.1"),
        (lambda: QuantileDiscretizer().fit(X).get_feature_names_out(["a"]), "the 4 columns.*1 names"),
        (lambda: QuantileDiscretizer().fit(X).get_feature_names_out(list("abdc")), "not equal to feature_names_in_"),
    ],
)
def test_bad_input_is_refused_by_name(work, message):
    with pytest.raises(ValueError, match=message):
        work()


@parametrize_with_checks([cls() for cls in ALL])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_cut_at_zero_is_zero():
    binned = EqualWidthDiscretizer(3).fit_transform(pd.DataFrame({"x": [-0.1, 0, 0.1, 0.2]}))
    assert binned.x.tolist() == ["below_0", "from_0_to_0p1", "from_0p1", "from_0p1"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", ">f4", "float64"])
@pytest.mark.parametrize("parts", [6, 7, 10, 20])
def test_a_value_on_a_cut_is_in_the_bin_above_in_every_precision(dtype, parts):
    data = pd.DataFrame({"x": np.arange(parts + 1) / parts}).astype(dtype)
    assert EqualWidthDiscretizer(parts).fit_transform(data).x.cat.codes.tolist() == [*range(parts), parts - 1]


@pytest.mark.parametrize("cls", ALL)
def test_float32_gives_the_bins_of_the_decimals_that_it_prints_as(cls):
    narrow = X.astype("float32")
    pd.testing.assert_frame_equal(cls(6).fit(narrow, Y).bins_, cls(6).fit(X, Y).bins_, check_exact=True)
    own = cls(cuts={"a": np.float32([4.7, 5.1, 6.3])}).fit(X, Y)
    assert own.bin_edges_["a"].tolist() == [4.7, 5.1, 6.3]
    pd.testing.assert_frame_equal(own.transform(narrow), own.transform(X))


def test_a_later_value_on_a_supervised_cut_is_in_the_bin_above():
    cutter = ChiMergeDiscretizer(2).fit(pd.DataFrame({"x": [0.1, 0.2]}), [0, 1])
    assert cutter.transform(pd.DataFrame({"x": [0.15]})).x.tolist() == ["from_0p15"]


@settings(max_examples=150)
@given(st.sampled_from(ALL), st.integers(0, 999), st.sampled_from([0, -48.85, 1.7e9]), st.integers(-7, 18))
def test_each_label_is_true_of_its_rows(cls, seed, offset, exponent):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": offset + 10.0**exponent * rng.integers(-300, 300, 200) / rng.choice([1, 3, 7.77])})
    for value, label in zip(data.x, cls(6).fit_transform(data, rng.integers(2, size=200)).x):
        words = readable(label).split()
        low = -np.inf if words[0] == "<" else float(words[words[0] == "≥"])
        assert low <= value < (np.inf if words[0] == "≥" else float(words[-1]))


def test_other_labels_are_not_made_readable():
    assert [readable(label) for label in ("all", "from_pm", "below_1_", 3)] == ["all", "from_pm", "below_1_", "3"]


@pytest.mark.parametrize("cls", ALL)
def test_own_cuts_stand_beside_learnt_ones(cls):
    cutter = cls(3, cuts={"a": [5, 6.123456789, 99]}, min_bin_size=10).fit(X, Y)
    expected = pd.cut(X.a, [-np.inf, 5, 6.123456789, 99, np.inf], right=False).value_counts(sort=False)
    assert cutter.bins_.loc["a", "count"].tolist() == expected.tolist()
    assert cutter.bins_.loc["a"].index[1] == "from_5_to_6p123456789" and len(cutter.bin_edges_["c"]) == 2
    assert list(cls({}, cuts={"a": [5]}).fit(X).bin_edges_) == ["a"]


def test_quantile_bins_are_those_of_pandas_and_ties_stay_together():
    data = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=120)})
    assert QuantileDiscretizer(6).fit_transform(data).x.cat.codes.tolist() == pd.qcut(data.x, 6, False).tolist()
    mostly_zero = pd.DataFrame({"x": [0] * 90 + list(range(1, 11))})
    assert QuantileDiscretizer(4).fit(mostly_zero).bins_["count"].tolist() == [90, 10]


@pytest.mark.parametrize("cutter", [*(cls(8) for cls in ALL), ChiMergeDiscretizer()], ids=repr)
@pytest.mark.parametrize(("size", "rows"), [(25, 25), (0.4, 60), (500, 150)])
def test_no_learnt_bin_is_below_the_least_size(cutter, size, rows):
    bins = cutter.set_params(min_bin_size=size).fit(X, Y).bins_
    assert bins["count"].min() >= rows and (len(bins) > 4) == (rows < 150)


def test_chimerge_replaces_a_small_bin_by_the_best_partition_without_one():
    doses = pd.DataFrame({"x": range(40)})
    classes = np.r_[2, 2, np.random.default_rng(0).random(38) < np.linspace(0, 1, 38)]
    assert ChiMergeDiscretizer(3).fit(doses, classes).bins_["count"].min() < 8

    def chi2(cuts):
        return chi2_contingency(crosstab(np.digitize(doses.x, cuts), classes).count).statistic

    best = max(chi2([low, high]) for low in range(8, 25) for high in range(low + 8, 33))
    assert chi2(ChiMergeDiscretizer(3, min_bin_size=8).fit(doses, classes).bin_edges_["x"]) == pytest.approx(best)


@pytest.mark.parametrize("cutter", [*(cls(5, min_bin_size=0.1) for cls in ALL), ChiMergeDiscretizer()], ids=repr)
def test_weights_count_as_repeated_rows(cutter):
    weights = np.random.default_rng(0).integers(4, size=150)
    rows = X.index.repeat(weights)
    expected = cutter.fit(X.loc[rows], Y[rows]).bins_
    pd.testing.assert_frame_equal(cutter.fit(X, Y, sample_weight=weights).bins_, expected, check_dtype=False)


@pytest.mark.parametrize("empty", [None, np.nan, ""])
def test_a_column_that_was_empty_may_hold_anything_later(empty):
    cutter = ChiMergeDiscretizer().fit(X.assign(note=empty), Y)
    for value in ("seen", "12", True):
        assert cutter.transform(X.assign(note=value)).note.tolist() == [value] * 150
    assert set(cutter.transform(X.assign(note=2.5)).note) == {"all"}
    assert cutter.transform(X.assign(note=empty, a=pd.Categorical([None] * 150))).a.isna().all()
