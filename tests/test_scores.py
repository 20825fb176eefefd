"""Each score against its formula."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pgmpy.structure_score import BICGauss
from scipy.special import gammaln, logsumexp, xlogy
from scipy.stats import norm

from pgmpy_ext.structure.discrete_scores import MIXTURE, DiscreteScore, Formula
from pgmpy_ext.structure.scores import Scoring

STATES = {"a": 2, "b": 3, "c": 4, "d": 7, "e": 9, "f": 300}
FAMILIES = ["a", "ba", "bc", "cab", "cad", "cae", "adeb", "adec", "bcde", "af", "fab", "dfe"]  # the child first


def labels(r):
    return [f"s{k}" for k in range(r)]


def dirichlet(counts, per_cell):
    per_column = np.broadcast_to(per_cell, counts.shape[1]).sum()
    return (gammaln(per_column) - gammaln(per_column + counts.sum(1))).sum() + (
        gammaln(per_cell + counts) - gammaln(per_cell)
    ).sum()


def default_table(counts):
    """The default score of a table of (columns, states), without the cost of its arcs."""
    totals, r = counts.sum(0), counts.shape[1]
    alone = logsumexp([dirichlet(totals[None], a / r) for a in (0.25, 1.5, 16)] + [-totals.sum() * np.log(r)], b=1 / 4)
    marginal = (totals + 1 / r) / (totals.sum() + 1)
    centred = [alone + dirichlet(counts, a * marginal) - totals @ np.log(marginal) for a in (3, 16)]
    return alone, logsumexp([dirichlet(counts, a / r) for a in (0.25, 1.5)] + centred, b=1 / 4)


def formula(name, data, child, parents):
    r, q, n = STATES[child], math.prod(STATES[p] for p in parents), len(data)
    counts = (
        pd.crosstab([data[p] for p in parents] or np.zeros(n), data[child])
        .reindex(columns=labels(r), fill_value=0)
        .to_numpy()
    )
    counts = counts[counts.sum(1) > 0]
    likelihood = xlogy(counts, counts / counts.sum(1, keepdims=True)).sum()
    return {
        None: default_table(counts)[bool(parents)] - 0.9 * np.log(6) * len(parents),
        "k2": dirichlet(counts, 1),
        "bdeu": dirichlet(counts, 10 / (q * r)),
        "bds": dirichlet(counts, 10 / (len(counts) * r)) - np.log(2) * len(parents),
        "ll-d": likelihood,
        "aic-d": likelihood - q * (r - 1),
        "bic-d": likelihood - q * (r - 1) * np.log(n) / 2,
    }[name]


def scores(name, data, families, states=None):
    scoring = Scoring.of(name)
    rows = scoring.read(data, states)
    numbers = np.array([[rows.names.index(v) if v != " " else -1 for v in f[0] + f[1:].rjust(3)] for f in families])
    return scoring.on(rows)(numbers[:, 0], numbers[:, 1:])


@pytest.mark.parametrize("n", [50, 64, 9000])
@pytest.mark.parametrize("name", [None, "k2", "bdeu", "bds", "ll-d", "aic-d", "bic-d"])
def test_discrete_scores_equal_their_formulas(name, n):
    rng = np.random.default_rng(n)
    data = pd.DataFrame({v: pd.Categorical.from_codes(rng.integers(r, size=n), labels(r)) for v, r in STATES.items()})
    found = scores(name, data, FAMILIES, {"f": labels(300)})  # undeclared, f would pass for an identifier
    np.testing.assert_allclose(found, [formula(name, data, f[0], f[1:]) for f in FAMILIES])


def test_the_gaussian_score_equals_that_of_pgmpy():
    data = pd.DataFrame(
        np.random.default_rng(0).standard_normal((200, 4)).cumsum(1) * [1, 50, 0.1, 3] + 9, columns=list("abcd")
    )
    families = ["a", "ba", "dac", "cabd"]
    np.testing.assert_allclose(
        scores("bic-g", data, families), [BICGauss(data).local_score(f[0], tuple(f[1:])) for f in families]
    )


@pytest.mark.parametrize("n", [60, 3000])
def test_a_child_is_scored_in_the_rows_that_count_for_it(n):
    rng = np.random.default_rng(0)
    cardinality = np.array([2, 3, 9, 12, 30])
    codes = rng.integers(cardinality[:, None], size=(5, n))
    counted = rng.random(codes.shape) < 0.6
    parents = np.array([[-1, -1, -1], [-1, -1, 1], [-1, 1, 2], [1, 2, 3], [2, 3, 4], [3, 4, -1]])
    found = DiscreteScore(codes, cardinality, Formula(MIXTURE), counted)(np.zeros(6, int), parents)
    expected = DiscreteScore(codes[:, counted[0]], cardinality, Formula(MIXTURE))(np.zeros(6, int), parents)
    np.testing.assert_allclose(found, expected)


def normal_scores(column):
    upper = column.rank(method="max") / len(column)
    lower = (column.rank(method="min") - 1) / len(column)
    return (norm.pdf(norm.ppf(lower)) - norm.pdf(norm.ppf(upper))) / (upper - lower)


def test_a_strong_line_scores_as_its_regression_on_normal_scores():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.choice(list("uvw"), 2000), "x": rng.standard_normal(2000)})
    data["y"] = np.exp(0.5 * (data.g == "u") + data.x + rng.standard_normal(2000))
    predictors = pd.get_dummies(data.g, dtype=float).assign(x=normal_scores(data.x))
    left = 1 - sm.OLS(normal_scores(data.y), predictors).fit().rsquared
    evidence = -(2000 - 4) / 2 * np.log(left) - 3 / 2 * np.log(1 + 2000 / 4)
    costs = 2 * (0.9 * np.log(3) + 4e-4 * 2000) - np.log(0.45)
    with_parents, alone = scores(None, data, ["ygx", "y"])
    assert with_parents - alone == pytest.approx(evidence - costs, abs=0.5)  # the ties' blur is left out here


def test_a_category_and_a_measurement_gain_alike_from_each_other():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.choice(list("uvw"), 1000)})
    data["x"] = (data.g == "u") + rng.standard_normal(1000)
    x_g, x, g_x, g = scores(None, data, ["xg", "x", "gx", "g"])
    assert x_g - x == pytest.approx(g_x - g, abs=0.5)


@pytest.mark.parametrize("other", [np.arange(300) % 2, np.arange(300) % 7, np.arange(300) % 40, np.sin(range(300))])
def test_no_column_changes_how_the_others_are_scored(other):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.choice(list("uvw"), 300), "b": rng.choice(list("uv"), 300)})
    data["s"] = rng.integers(4, size=300) + (data.a == "u")
    families = ["a", "ab", "sa", "asb", "sab"]
    expected = scores(None, data.assign(z=rng.choice(list("uv"), 300)), families)
    np.testing.assert_allclose(scores(None, data.assign(z=other), families), expected, atol=1e-4)
    plain = scores(None, data.astype(str), families[:2])
    np.testing.assert_allclose(scores(None, data, families[:2]), plain)
