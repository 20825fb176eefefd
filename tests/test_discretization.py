"""The two discretisers."""

import math
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import gap, graph
from pgmpy.readwrite import BIFReader, BIFWriter
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_ext import AGS, ChiMergeDiscretizer, EntropyAdaptive, EqualWidthDiscretizer
from pgmpy_ext.discretization.chimerge import cheapest_partition

X, Y = load_iris(return_X_y=True, as_frame=True)
X.columns = ["a", "b", "c", "d"]
BOTH = [EqualWidthDiscretizer, ChiMergeDiscretizer]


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


@pytest.mark.parametrize("cls", BOTH)
def test_few_values_give_few_bins_and_categories_pass_through(cls):
    data = X.assign(a=2.5, b=Y % 2, c=np.nan, d=X.d.mask(Y == 0, -np.inf), e=Y.astype("category"), f=Y > 0, g="text")
    before, binned = data.copy(), cls(4).fit_transform(data, Y)
    assert [len(binned[v].cat.categories) for v in "abcd"] == [1, 2, 1, 4]
    pd.testing.assert_frame_equal(binned[list("efg")], data[list("efg")])
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("cls", BOTH)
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
    ],
)
def test_bad_input_is_refused_by_name(work, message):
    with pytest.raises(ValueError, match=message):
        work()


@parametrize_with_checks([EqualWidthDiscretizer(), ChiMergeDiscretizer()])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_cut_at_zero_is_zero():
    binned = EqualWidthDiscretizer(3).fit_transform(pd.DataFrame({"x": [-0.1, 0, 0.1, 0.2]}))
    assert binned.x.tolist() == ["below_0", "from_0_to_0p1", "from_0p1", "from_0p1"]
