"""Frames as people keep them, and errors that name the cause."""

import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import EDGES, STATES, draw, gap, graph, random_dag, random_model
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext import EntropyAdaptive, PgmpyExtWarning
from pgmpy_ext.estimators import EntropyAdaptiveEstimator

DATA = draw(random_model(0), 80)
GRADES = DATA.assign(age=DATA.age.map({"young": 1, "mid": 2, "old": 3}))


def fit(data, weights=None, **settings):
    return graph().fit(data, EntropyAdaptive(**settings), sample_weight=weights)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_the_dtype_of_text_is_irrelevant(dtype):
    assert gap(fit(DATA.astype(dtype)), fit(DATA)) == 0


@pytest.mark.parametrize("dtype", ["float32", "float64", "Int64", "Float64", object, "category"])
def test_integers_with_a_hole_stay_integers(dtype):
    holed = GRADES.assign(age=GRADES.age.mask(GRADES.index == 3))
    model = fit(holed.astype({"age": dtype}))
    assert [repr(state) for state in model.states["age"]] == ["1", "2", "3"]
    assert gap(model, fit(holed)) == 0


def test_nan_among_nullable_floats_is_a_hole():
    holed = GRADES.assign(age=GRADES.age.mask(GRADES.index == 3))
    unmasked = pd.arrays.FloatingArray(holed.age.to_numpy(), np.zeros(len(holed), bool))
    model = fit(holed.assign(age=unmasked))
    assert model.states["age"] == [1, 2, 3]
    assert gap(model, fit(holed)) == 0


def test_decimals_are_ordered_as_other_numbers_are():
    doses = np.arange(40) % 5
    rows = pd.DataFrame({"dose": doses, "pain": (doses + np.arange(40) % 3) // 2})
    plain, decimal = (
        graph([("dose", "pain")]).fit(data, EntropyAdaptive()) for data in (rows, rows.astype(object).map(Decimal))
    )
    np.testing.assert_array_equal(decimal.get_cpds("pain").values, plain.get_cpds("pain").values)


def test_blank_text_is_a_hole():
    blanks = DATA.index % 9 == 0
    assert gap(fit(DATA.assign(ill=DATA.ill.mask(blanks, " "))), fit(DATA.assign(ill=DATA.ill.mask(blanks)))) == 0


def test_states_come_from_state_names_then_the_dtype_then_the_model_then_the_values():
    typed = DATA.assign(age=pd.Categorical(DATA.age, ["old", "unborn", "young", "mid"]))
    assert fit(typed, state_names={"age": np.array(STATES["age"])}).states["age"] == STATES["age"]
    assert random_model(0).fit(typed, EntropyAdaptive()).states["age"] == ["old", "unborn", "young", "mid"]
    assert random_model(0).fit(DATA[:2], EntropyAdaptive()).states == STATES
    assert fit(DATA).states["age"] == ["mid", "old", "young"]


def test_unnamed_states_of_old_tables_give_way_to_the_data():
    model = graph([], ["ill"])
    model.add_cpds(TabularCPD("ill", 2, [[0.5], [0.5]]))
    assert model.fit(DATA, EntropyAdaptive()).states == {"ill": ["no", "yes"]}


@pytest.mark.parametrize("names", [[3, 1, 2, 0], ["a", 1, "c", 2.5], [("a", 0), ("a", 1), ("b", 0), ("b", 1)]])
def test_any_hashable_names_a_node(names):
    new = dict(zip(DATA.columns, names))
    estimator = EntropyAdaptive()
    data = DATA.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    graph([(new[a], new[b]) for a, b in EDGES]).fit(data, estimator)
    np.testing.assert_allclose(estimator.credible_intervals(new["age"]).estimate, fit(DATA).get_cpds("age").values)


def test_a_series_of_weights_is_aligned_by_label():
    weights = pd.Series(np.arange(80.0))
    assert gap(fit(DATA, weights[::-1]), fit(DATA, weights.to_numpy())) == 0


def test_a_frame_of_weights_is_aligned_by_label():
    weights = pd.DataFrame({"weight": np.arange(80.0)})
    assert gap(fit(DATA, weights[::-1]), fit(DATA, np.arange(80.0))) == 0


def test_no_rows_give_uniform_tables():
    np.testing.assert_allclose(fit(pd.DataFrame(), state_names=STATES).get_cpds("cough").values, 1 / 3)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (DATA.rename(columns={"ill": "Ill "}), {}, "no column 'ill'. Did you mean 'Ill '"),
        (DATA[["ill", *DATA]], {}, "2 columns named 'ill'"),
        (DATA.assign(age=np.linspace(20.5, 80, 80)), {}, "'age' looks like a column of measurements.*ChiMerge"),
        (DATA.assign(age=np.arange(80) ** 2), {}, "'age' looks like a column of measurements"),
        (DATA.assign(age=[f"p{k}" for k in range(80)]), {}, "'age' looks like a column of identifiers"),
        (DATA.assign(age=[[1]] * 80), {}, "'age' holds a value that cannot be a state"),
        (DATA.assign(age=None), {}, r"no values for \['age'\].*state_names"),
        (DATA.to_numpy(), {}, "Give a pandas DataFrame"),
        (DATA, {"state_names": {"Age": STATES["age"]}}, "key 'Age'.*Did you mean 'age'"),
        (DATA, {"state_names": {"ill": ["no", "Yes"]}}, "'ill' has the value 'yes'.*Did you mean 'Yes'"),
        (DATA, {"state_names": {"ill": ["no", "yes", "no"]}}, "states of 'ill'.*each once"),
        (DATA, {"state_names": {"ill": {"no", "yes"}}}, "states of 'ill'.*as a list"),
        (DATA, {"weights": [1] * 79 + [-2]}, "sample_weight is -2.0 for the row 79"),
        (DATA, {"weights": [np.nan] + [1] * 79}, "sample_weight is nan for the row 0"),
        (DATA, {"weights": [1, 2]}, "2 values for 80 rows"),
        (DATA, {"weights": [0] * 80}, "zero for every row"),
        (DATA, {"method": "publish"}, "Did you mean 'published'"),
        (DATA, {"epsilon": 0.1}, "epsilon=0.1 has no effect.*method='published'"),
        (DATA, {"method": "published", "epsilon": 0.1, "cv": 3}, "cv=3 has no effect"),
        (DATA, {"method": "published", "epsilon": -1}, "epsilon is -1"),
        (DATA, {"tol": None}, "tol is None"),
        (DATA, {"max_iter": 0.5}, "max_iter is 0.5"),
    ],
)
def test_bad_input_is_refused_by_name(data, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(data, **settings)


@pytest.mark.parametrize(("label", "message"), [("Yes ", "'Yes ' and 'yes'"), ("?", "marks a missing cell")])
def test_doubtful_labels_are_named_at_the_callers_line(label, message):
    with pytest.warns(PgmpyExtWarning, match=f"'ill'.*{message}") as caught:
        fit(DATA.assign(ill=["yes", "no"] * 39 + [label] * 2))
    assert caught[0].filename == __file__


def test_a_latent_variable_needs_its_states():
    with pytest.raises(ValueError, match=r"\['ill'\].*state_names"):
        DiscreteBayesianNetwork(EDGES, latents={"ill"}).fit(DATA.drop(columns="ill"), EntropyAdaptive())


def test_a_huge_table_is_refused_before_allocating():
    data = pd.DataFrame(np.random.default_rng(0).integers(4, size=(50, 41))).add_prefix("x")
    model = graph([(name, "x40") for name in data.columns[:40]])
    with pytest.raises(ValueError, match=r"limit is 2,000,000.*'x40'"):
        model.fit(data, EntropyAdaptive())


@given(st.integers(0, 999), st.sampled_from([30, 70_001, 140_000]))
def test_counts_equal_those_of_pandas(seed, n):
    edges, states = random_dag(seed, 4, most_states=6)
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({v: pd.Categorical.from_codes(rng.integers(-1, len(s), n), s) for v, s in states.items()})
    data["_weight"] = rng.random(n)
    model, last = graph(edges, states), list(states)[-1]
    cells = data.groupby([last, *sorted(model.predecessors(last))], observed=False)["_weight"]
    np.testing.assert_array_equal(
        EntropyAdaptiveEstimator(model, data).state_counts(last).to_numpy().ravel(), cells.size()
    )
    expected = cells.sum()
    np.testing.assert_allclose(
        EntropyAdaptiveEstimator(model, data).state_counts(last, True).to_numpy().ravel(), expected
    )


def test_our_tables_are_what_the_constructor_of_pgmpy_builds():
    for cpd in fit(DATA).cpds:
        shape = list(cpd.cardinality)
        built = TabularCPD(cpd.variable, shape[0], cpd.get_values(), cpd.variables[1:], shape[1:], cpd.state_names)
        np.testing.assert_equal(vars(cpd), vars(built))


def test_a_long_frame_needs_less_than_twice_its_own_memory():
    codes = np.random.default_rng(0).integers(3, size=(30, 300_000), dtype=np.int8)
    data = pd.DataFrame({k: pd.Categorical.from_codes(row, list("abc")) for k, row in enumerate(codes)})
    model = graph([(k, k + 1) for k in range(29)])
    tracemalloc.start()
    model.fit(data, EntropyAdaptive())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * data.memory_usage().sum()


def test_importing_loads_no_compiler_solver_or_plotting():
    script = "import sys, pgmpy_ext; assert not {'numba', 'cvxpy', 'matplotlib', 'pgmpy.estimators'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_weights_that_cannot_be_aligned_are_refused():
    data = pd.concat([DATA, DATA])
    with pytest.raises(ValueError, match="labels repeat"):
        fit(data.sort_values("age"), pd.Series(1.0, data.index))
