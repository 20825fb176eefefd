"""What every parameter estimator promises, in both APIs. A new estimator gets a line in ESTIMATORS."""

import pickle

import numpy as np
import pandas as pd
import pytest
from networks import EDGES, STATES, draw, entries, gap, graph, random_model, value, worlds
from pgmpy.base import DAG
from pgmpy.estimators import ParameterEstimator
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteEM, DiscreteMLE
from pgmpy.readwrite import BIFReader, BIFWriter
from pgmpy.sampling import BayesianModelSampling
from sklearn.base import clone

from pgmpy_ext import CMAP, EntropyAdaptive, P, Source, Transfer, estimators, increasing

TRUTH = random_model(1, concentration=2)
EXPERT = [
    increasing("ill", "yes", along="age", order=STATES["age"]),
    P("cough", "bad", {"ill": "yes"}, everywhere=True) >= 0.5 * P("cough", "mild", everywhere=True),
]
SOURCES = [Source(data=draw(TRUTH, 300, 5, holes=0.1)), Source(model=random_model(2), n_samples=200)]
ESTIMATORS = {
    "entropy": (EntropyAdaptive, {}),
    "entropy published": (EntropyAdaptive, {"method": "published"}),
    "cmap": (CMAP, {"constraints": EXPERT}),
    "cmap soft": (CMAP, {"constraints": EXPERT, "enforce": False}),
    "cmap published": (CMAP, {"constraints": EXPERT, "method": "published"}),
    "qmap": (CMAP, {"constraints": EXPERT, "method": "qmap"}),
    "transfer": (Transfer, {"sources": SOURCES}),
    "transfer published": (Transfer, {"sources": SOURCES, "method": "published"}),
    "cmap on transfer": (CMAP, {"constraints": EXPERT, "prior": Transfer(SOURCES)}),
}
pytestmark = pytest.mark.filterwarnings("ignore:The data contradict")


@pytest.fixture(params=ESTIMATORS)
def kind(request):
    return ESTIMATORS[request.param]


@pytest.fixture(params=[0, 0.15], ids=["complete", "holes"])
def data(request):
    return draw(TRUTH, 60, holes=request.param)


@pytest.fixture(params=["current", "classic"])
def fit(request, kind):
    """A function from rows to the fitted model and its estimator."""
    cls, settings = kind

    def run(data, model=None, weights=None, **more):
        model = graph() if model is None else model
        if request.param == "current":
            estimator = cls(**settings, **more)
            return model.fit(data, estimator=estimator, sample_weight=weights), estimator
        data = data if weights is None else data.assign(_weight=weights)
        estimator = getattr(estimators, f"{cls.__name__}Estimator")(model, data, **settings, **more)
        assert isinstance(estimator, ParameterEstimator)
        model.add_cpds(*estimator.get_parameters(weighted=weights is not None))
        return model, estimator

    return run


def test_tables_are_valid_and_have_no_zeros(fit, data):
    model, _ = fit(data)
    assert model.check_model()
    assert [cpd.variable for cpd in model.cpds] == list(model.nodes)
    for cpd in model.cpds:
        assert cpd.values.min() > 0
        np.testing.assert_allclose(cpd.values.sum(0), 1, atol=1e-12)


def test_no_order_matters(fit, data):
    shuffled = data.sample(frac=1, random_state=1).iloc[:, ::-1]
    reversed_states = {node: states[::-1] for node, states in STATES.items()}
    assert gap(fit(data)[0], fit(shuffled, graph(EDGES[::-1]), state_names=reversed_states)[0]) < 1e-6


def test_weights_equal_repeated_rows(fit, data):
    weights = np.random.default_rng(0).integers(4, size=len(data))
    assert gap(fit(data, weights=weights)[0], fit(data.loc[data.index.repeat(weights)])[0]) < 1e-6


def test_empty_rows_and_other_columns_change_nothing(fit, data):
    padded = data.reindex(range(-5, 70)).assign(note=np.linspace(0, 1, 75))
    assert gap(fit(data)[0], fit(padded)[0]) < 1e-9


def test_inputs_are_untouched(fit, data):
    before, source, states = data.copy(), SOURCES[0].data.copy(), {node: list(s) for node, s in STATES.items()}
    model, _ = fit(data, state_names=states)
    model.cpds[0].state_names["age"].append("changed")
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_frame_equal(SOURCES[0].data, source)
    assert states == STATES
    assert model.get_cpds("ill").state_names["age"] == STATES["age"]


def test_a_refused_fit_keeps_the_old_tables(fit, data):
    model, _ = fit(data)
    before = entries(model)
    with pytest.raises(ValueError, match="'cough' has the value 'awful'"):
        fit(data.assign(cough="awful"), model)
    assert entries(model) == before


def test_intervals_hold_the_estimate_and_grow_with_the_level(fit, data):
    model, estimator = fit(data)
    narrow, wide = estimator.credible_intervals("ill", 0.5), estimator.credible_intervals("ill", 0.95)
    assert list(wide.columns) == ["estimate", "lower", "upper", "count"]
    assert list(wide.index.names) == ["age", "smoker", "ill"]
    assert wide.loc[("old", "no", "yes"), "estimate"] == model.get_cpds("ill").get_value(
        age="old", smoker="no", ill="yes"
    )
    assert wide.estimate.between(wide.lower, wide.upper).all()
    assert (wide.upper - wide.lower > narrow.upper - narrow.lower).all()


def test_drawn_tables_are_valid_and_centred_on_the_answer(fit, kind, data):
    model, estimator = fit(data)
    posterior, question = estimator.posterior_, P("smoker", "yes", given={"cough": "bad"})
    joint = worlds(model).query("cough == 'bad'")
    answer, values = posterior.query(question), posterior.draws(question, 200)
    assert gap(posterior.model, model) == 0
    assert answer.estimate == pytest.approx(joint.p[joint.smoker == "yes"].sum() / joint.p.sum())
    assert answer.lower < answer.estimate < answer.upper
    assert ((answer.lower <= values) & (values <= answer.upper)).mean() == pytest.approx(0.9, abs=0.08)
    for drawn in posterior.sample(10):
        for cpd in drawn.cpds:
            np.testing.assert_allclose(cpd.values.sum(0), 1, atol=1e-9)
        if kind[0] is CMAP and kind[1].get("enforce", True):
            risks = [[value(drawn, "ill", ill="yes", age=a, smoker=s) for a in STATES["age"]] for s in STATES["smoker"]]
            assert np.diff(risks).min() >= -1e-7


def test_the_model_serves_inference_sampling_and_bif(fit):
    model, _ = fit(draw(TRUTH, 60))
    joint = worlds(model).query("cough == 'bad'")
    answer = VariableElimination(model).query(["ill"], {"cough": "bad"}, show_progress=False)
    assert answer.get_value(ill="yes") == pytest.approx(joint.p[joint.ill == "yes"].sum() / joint.p.sum())
    assert len(BayesianModelSampling(model).forward_sample(5, seed=0, show_progress=False)) == 5
    assert gap(model, BIFReader(string=str(BIFWriter(model))).get_model()) < 1e-12


def test_clones_pickles_and_refits_agree(kind, data):
    estimator = kind[0](**kind[1])
    expected = estimator.fit(graph(), data).parameters_
    for twin in (estimator.clone(), clone(estimator), pickle.loads(pickle.dumps(estimator)), estimator):
        assert gap(twin.fit(DAG(EDGES), data).parameters_, expected) < 1e-12
    restored = pickle.loads(pickle.dumps(estimator))
    pd.testing.assert_frame_equal(restored.credible_intervals("cough"), estimator.credible_intervals("cough"))


def test_the_classic_form_pickles_and_agrees_with_pgmpy_on_counts(kind):
    data = draw(TRUTH, 60)
    estimator = getattr(estimators, f"{kind[0].__name__}Estimator")(graph(), data, **kind[1])
    estimator = pickle.loads(pickle.dumps(estimator))
    assert (
        gap([estimator.estimate_cpd(node) for node in STATES], kind[0](**kind[1]).fit(graph(), data).parameters_) == 0
    )
    assert estimator.n_iter_ == 0
    for node in STATES:
        expected = ParameterEstimator(graph(), data, state_names=estimator.state_names).state_counts(node)
        counts = estimator.state_counts(node)
        np.testing.assert_array_equal(counts, expected)
        assert (list(counts.index), list(counts.columns)) == (list(expected.index), list(expected.columns))


def test_serves_as_the_m_step_of_pgmpy_em(kind):
    model = DiscreteBayesianNetwork([*EDGES, ("hidden", "cough"), ("hidden", "smoker")], latents={"hidden"})
    em = DiscreteEM(m_step_estimator=kind[0](**kind[1]), max_iter=2, seed=0, show_progress=False)
    assert model.fit(draw(TRUTH, 60), estimator=em).check_model()


@pytest.mark.parametrize("name", ["entropy", "transfer", "transfer published", "cmap soft"])
def test_many_rows_give_the_frequencies(name):
    cls, settings = ESTIMATORS[name]
    data = draw(TRUTH, 100_000)
    assert gap(graph().fit(data, cls(**settings)), graph().fit(data, DiscreteMLE())) < 0.01
