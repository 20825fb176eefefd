"""The default prior's use of the order of states."""

import numpy as np
import pandas as pd
import pytest
from networks import gap, graph
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from pgmpy_ext import EntropyAdaptive, Source, Transfer
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.priors import regression
from pgmpy_ext.priors.design import design_of
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.tables.layout import Layout

LEVELS = ["none", "low", "mid", "high", "top"]
EDGES = [("dose", "y"), ("age", "y")]
STATES = {"dose": LEVELS, "age": LEVELS, "y": [0, 1]}
SMOOTH = expit(np.add.outer(np.linspace(-1.5, 1.5, 5), np.linspace(-1, 1, 5)))


def rows(risk, n, seed, ordered=True):
    rng = np.random.default_rng(seed)
    dose, age = rng.integers(5, size=(2, n))
    scales = {"dose": dose, "age": age}
    frame = pd.DataFrame({name: pd.Categorical.from_codes(codes, LEVELS, ordered) for name, codes in scales.items()})
    return frame.assign(y=(rng.random(n) < risk[dose, age]).astype(int))


def fitted_risk(data, estimator=None):
    cpd = graph(EDGES).fit(data, estimator or EntropyAdaptive(STATES)).get_cpds("y")
    return cpd.values[1] if cpd.variables[1] == "dose" else cpd.values[1].T


def error_ratio(risks, estimator=lambda seed, ordered: None):
    """The squared error with the order over that without."""
    errors = np.zeros(2)
    for seed, risk in enumerate(risks):
        for ordered in (False, True):
            found = fitted_risk(rows(risk, 60, seed, ordered), estimator(seed, ordered))
            errors[int(ordered)] += ((found - risk) ** 2).sum()
    return errors[1] / errors[0]


def test_order_cuts_the_error_on_a_smooth_table():
    assert error_ratio([SMOOTH] * 30) < 0.7


def test_order_carries_into_transfer():
    def estimator(seed, ordered):
        return Transfer(Source(data=rows(SMOOTH, 60, 100 + seed, ordered)), STATES)

    assert error_ratio([SMOOTH] * 20, estimator) < 0.8


def test_an_order_that_means_nothing_costs_little():
    assert error_ratio(np.random.default_rng(0).random((30, 5, 5))) < 1.1


def test_order_invents_no_trend_in_a_flat_table():
    assert error_ratio([np.full((5, 5), 0.2)] * 30) < 1


def test_many_rows_overrule_the_order():
    jagged = np.where(np.indices((5, 5)).sum(0) % 2, 0.9, 0.1)
    np.testing.assert_allclose(fitted_risk(rows(jagged, 10_000, 0)), jagged, atol=0.05)


def test_numbers_are_read_like_an_ordered_categorical():
    data = rows(SMOOTH, 60, 0)
    numbers = data.assign(dose=data.dose.cat.codes * 10, age=data.age.cat.codes - 2.0)
    np.testing.assert_allclose(fitted_risk(numbers, EntropyAdaptive()), fitted_risk(data))


def test_neither_the_listing_of_states_nor_the_direction_of_a_scale_matters():
    data = rows(SMOOTH, 60, 0)
    reversed_scale = data.assign(dose=data.dose.cat.reorder_categories(LEVELS[::-1]))
    relisted = EntropyAdaptive({"age": sorted(LEVELS)})
    assert gap(graph(EDGES).fit(data, EntropyAdaptive()), graph(EDGES).fit(reversed_scale, relisted)) < 1e-9


def test_the_regression_predicts_an_empty_column_as_a_general_optimiser_does(monkeypatch):
    monkeypatch.setattr(regression, "EFFECT_SCALES", np.array([1.5]))
    axes = (2, (0, 1, 2, 3), (0, 1, 2))
    design = design_of(axes)
    counts = np.random.default_rng(0).poisson(3, (8, 3)).astype(float)
    counts[5] = 0
    scaled = counts * 30 / (counts.sum(1, keepdims=True) + 30)
    state = np.arange(8)[:, None] // design.stride % design.size
    features = design.features[np.arange(len(design.size)), state]
    terms = features[:, None, :] * design.directions[:, design.direction]  # (columns, states, coefficients)
    precision = np.where(np.arange(terms.shape[2]) < 2, 1, 1 / 1.5**2)

    def loss(beta):
        return precision @ beta**2 / 2 - (scaled * log_softmax(terms @ beta, axis=1)).sum()

    mode = minimize(loss, np.zeros(len(precision))).x
    p = softmax(terms @ mode, axis=1)
    centred = terms - np.einsum("cs,csk->ck", p, terms)[:, None]
    hessian = np.einsum("c,cs,csk,csl->kl", scaled.sum(1), p, centred, centred) + np.diag(precision)
    differences = terms[5] - np.roll(terms[5], 1, axis=0)
    variance = np.trace(differences @ np.linalg.solve(hessian, differences.T)) / 3
    found = np.empty(counts.size)
    regression.regress(axes, counts.ravel(), found)
    np.testing.assert_allclose(found[15:18], softmax(terms[5] @ mode / np.sqrt(1 + np.pi * variance / 8)), atol=1e-3)


def test_the_regression_all_but_ignores_a_columns_own_rows():
    axes = (tuple(range(6)), 2)
    counts = np.array([6, 1, 5, 2, 0, 0, 3, 4, 2, 5, 1, 6], float)
    without, with_rows = np.empty((2, 12))
    regression.regress(axes, counts, without)
    counts[4:6] = 0, 8
    regression.regress(axes, counts, with_rows)
    assert with_rows[5] == pytest.approx(without[5], abs=0.03)
    assert with_rows[3] > without[3] + 0.05


@pytest.mark.parametrize("sizes", [(1, 5), (5, 1), (300, 3), (3, 300), (40, 40)])
@pytest.mark.parametrize("weight", [0, 1e-6, 1e9])
def test_extreme_families_give_distributions(sizes, weight):
    layout = Layout([Variable(k, list(range(size))) for k, size in enumerate(sizes)], {0: [], 1: [0]})
    counts = np.zeros(layout.size)
    counts[:: sizes[1] + 1] = weight
    posterior = MixturePrior(layout).update(counts)
    for tables in (posterior.mean, *posterior.sample(2, np.random.default_rng(0), np.arange(2))):
        assert tables.min() > 0
        np.testing.assert_allclose(layout.totals(tables), 1)


def test_the_regression_keeps_a_scales_heaping_on_round_values():
    heaped = np.array([8, 1, 1, 1, 1, 8, 1, 1, 1, 1, 8]) / 32
    counts = np.tile(100 * heaped, (6, 1))
    counts[2] = 0
    found = np.empty(counts.shape)
    regression.regress((6, tuple(range(11))), counts.ravel(), found.ravel())
    np.testing.assert_allclose(found[[1, 2]], [heaped, heaped], atol=0.05)
