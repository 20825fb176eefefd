"""Each score against its formula."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pgmpy.structure_score import BICGauss
from scipy.special import gammaln, logsumexp, xlogy

from pgmpy_ext.structure.reading import read_rows
from pgmpy_ext.structure.scores import Scoring

STATES = {"a": 2, "b": 3, "c": 4, "d": 7, "e": 9, "f": 300}
FAMILIES = ["a", "ba", "bc", "cab", "cad", "cae", "adeb", "adec", "bcde", "af", "fab", "dfe"]  # the child first


def dirichlet(counts, per_cell):
    r = counts.shape[1]
    return (gammaln(r * per_cell) - gammaln(r * per_cell + counts.sum(1))).sum() + (
        gammaln(per_cell + counts) - gammaln(per_cell)
    ).sum()


def formula(name, data, child, parents):
    r, q, n = STATES[child], math.prod(STATES[p] for p in parents), len(data)
    counts = (
        pd.crosstab([data[p] for p in parents] or np.zeros(n), data[child])
        .reindex(columns=range(r), fill_value=0)
        .to_numpy()
    )
    counts = counts[counts.sum(1) > 0]
    likelihood = xlogy(counts, counts / counts.sum(1, keepdims=True)).sum()
    return {
        None: logsumexp([dirichlet(counts, a / r) for a in (0.25, 1.5, 16)])
        - np.log(3)
        - 0.9 * np.log(6) * len(parents),
        "k2": dirichlet(counts, 1),
        "bdeu": dirichlet(counts, 10 / (q * r)),
        "bds": dirichlet(counts, 10 / (len(counts) * r)) - np.log(2) * len(parents),
        "ll-d": likelihood,
        "aic-d": likelihood - q * (r - 1),
        "bic-d": likelihood - q * (r - 1) * np.log(n) / 2,
    }[name]


def scores(name, data, families, states=None):
    scoring = Scoring.of(name)
    rows = read_rows(data, states, scoring.gaussian)
    numbers = np.array([[rows.names.index(v) if v != " " else -1 for v in f[0] + f[1:].rjust(3)] for f in families])
    return scoring.on(rows)(numbers[:, 0], numbers[:, 1:])


@pytest.mark.parametrize("n", [50, 64, 9000])
@pytest.mark.parametrize("name", [None, "k2", "bdeu", "bds", "ll-d", "aic-d", "bic-d"])
def test_discrete_scores_equal_their_formulas(name, n):
    rng = np.random.default_rng(n)
    data = pd.DataFrame({v: pd.Categorical(rng.integers(r, size=n), range(r)) for v, r in STATES.items()})
    found = scores(name, data, FAMILIES, {"f": range(300)})  # undeclared, f would pass for an identifier
    np.testing.assert_allclose(found, [formula(name, data, f[0], f[1:]) for f in FAMILIES])


def test_the_gaussian_score_equals_that_of_pgmpy():
    data = pd.DataFrame(
        np.random.default_rng(0).standard_normal((200, 4)).cumsum(1) * [1, 50, 0.1, 3] + 9, columns=list("abcd")
    )
    families = ["a", "ba", "dac", "cabd"]
    np.testing.assert_allclose(
        scores("bic-g", data, families), [BICGauss(data).local_score(f[0], tuple(f[1:])) for f in families]
    )


def test_the_mixed_score_is_a_regression_with_a_mean_per_cell():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(3, size=200), "x": rng.standard_normal(200)})
    data["y"] = data.g + data.x + rng.standard_normal(200)
    fit = sm.OLS(data.y, pd.get_dummies(data.g, dtype=float).assign(x=data.x)).fit()
    y_gx, g, x_g, x, g_x = scores(None, data, ["ygx", "g", "xg", "x", "gx"])
    assert y_gx == pytest.approx(fit.llf - 5 / 2 * np.log(200) - 2 * 0.9 * np.log(3))
    assert g + x_g == pytest.approx(x + g_x)
