"""Simulated diagnoses whose true probabilities are known."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


def _cases(rng, values, chances):
    """Rows, their classes, and each row's true probabilities."""
    chances = np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances
    classes = (rng.random((len(chances), 1)) > chances.cumsum(1)).sum(1)
    return pd.DataFrame(values).add_prefix("x"), pd.Series(classes, name="y"), chances


def linear(rng, n, size=0.6, intercept=0.0, columns=8):
    values = 0.8 * rng.normal(size=(n, columns)) + 0.6 * rng.normal(size=(n, 1))
    return _cases(rng, values, expit(intercept + values @ rng.normal(0, size, columns)))


def curved(rng, n):
    values = rng.normal(size=(n, 6))
    return _cases(rng, values, expit(values[:, 0] ** 2 - 1 + 1.5 * (values[:, 1] > 0.5) + np.sin(2 * values[:, 2])))


def interacting(rng, n):
    values = rng.normal(size=(n, 5))
    return _cases(rng, values, expit(1.5 * values[:, 0] * values[:, 1] + values[:, 2]))


def symptoms(rng, n, holes=0.0):
    """Three diseases and ten symptoms of three states, which are independent given the disease."""
    tables = rng.dirichlet([2] * 3, (10, 3))  # (symptoms, diseases, states)
    disease = rng.integers(3, size=n)
    codes = (rng.random((10, n, 1)) > tables[:, disease].cumsum(2)).sum(2).T
    known = rng.random(codes.shape) >= holes
    logs = np.log(tables)[np.arange(10), :, codes] * known[:, :, None]
    rows = pd.DataFrame(np.array(list("abc"))[codes]).where(known).add_prefix("x")
    return rows, pd.Series(disease, name="y"), softmax(logs.sum(1), 1)


TRUTHS = {
    "linear": linear,
    "weak effects": lambda rng, n: linear(rng, n, size=0.2),
    "strong effects": lambda rng, n: linear(rng, n, size=2),
    "curved": curved,
    "interacting": interacting,
    "symptoms": symptoms,
    "symptoms, 30% holes": lambda rng, n: symptoms(rng, n, 0.3),
    "rare class": lambda rng, n: linear(rng, n, size=0.4, intercept=-3.3),
    "noise": lambda rng, n: linear(rng, n, size=0),
    "noise, 200 columns": lambda rng, n: linear(rng, n, size=0, columns=200),
}
