"""Whether the default priors' 90% intervals hold the truth, where a learnt prior is tempted to be too sure."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from networks import graph
from scipy import stats
from scipy.special import expit
from statsmodels.datasets import anes96

from pgmpy_ext import EntropyAdaptive, P, Source, Transfer
from pgmpy_ext.data.variables import Variable
from pgmpy_ext.priors.families import families_of
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.priors.raking import rake
from pgmpy_ext.tables.layout import Layout


def risk_beside_gates(events, n_gates):
    """The interval for y given p = 1, where only p = 0 has had events, in 60 rows."""
    data = pd.DataFrame({"p": [0, 1] * 30, "y": 0, "switch": np.arange(60) // 15})
    data.loc[2 * np.arange(events), "y"] = 1
    gates = {f"gate{k}": data.switch > k % 3 for k in range(n_gates)}
    model = graph([("p", "y"), *(("switch", gate) for gate in gates)])
    return EntropyAdaptive({"y": [0, 1]}).fit(model, data.assign(**gates)).credible_intervals("y").loc[1, 1]


@pytest.mark.parametrize("events", [0, 1])
def test_unrelated_gates_do_not_make_a_rare_event_look_impossible(events):
    alone, beside = risk_beside_gates(events, 0), risk_beside_gates(events, 30)
    assert beside.estimate == pytest.approx(alone.estimate, rel=0.05)
    assert beside.upper > stats.beta.ppf(0.8, 0.5, 30.5)


@pytest.mark.parametrize("risks", [(0.03, 0.03), (0.03, 0.97), (0.02, 0.4)])
def test_intervals_cover_rare_events(risks):
    rng, inside = np.random.default_rng(0), []
    for _ in range(80):
        events = rng.binomial(35, risks)
        data = pd.DataFrame({"p": [0, 0, 1, 1], "y": [0, 1, 0, 1]})
        estimator = EntropyAdaptive().fit(graph([("p", "y")]), data, np.c_[35 - events, events].ravel())
        bounds = estimator.credible_intervals("y").loc[0, 1]
        inside.append(bounds.lower <= risks[0] <= bounds.upper)
    assert np.mean(inside) >= 0.8


@pytest.mark.parametrize("levels", [list("abc"), [1, 2, 3]], ids=["unordered", "ordered"])
@pytest.mark.parametrize("risk", [0.02, 0.3])
def test_a_sparse_tables_columns_move_together_so_that_the_overall_risk_is_covered(levels, risk):
    layout = Layout(
        [*(Variable(k, levels) for k in range(4)), Variable(4, [0, 1])], {4: range(4), 0: [], 1: [], 2: [], 3: []}
    )
    rng, inside = np.random.default_rng(0), []
    for _ in range(60):
        table = rng.multinomial(100, np.tile([1 - risk, risk], 81) / 81)
        posterior = MixturePrior(layout).update(np.append(np.full(12, 100 / 3), table))
        overall = posterior.sample(200, rng, np.array([4]))[:, 1::2].mean(1)
        inside.append(np.quantile(overall, 0.05) <= risk <= np.quantile(overall, 0.95))
    assert np.mean(inside) >= 0.75


def holds(answer, truth):
    return answer.lower <= truth <= answer.upper


@pytest.mark.parametrize("cause", ["selfLR", "TVnews"], ids=["strong", "next to none"])
def test_a_risk_difference_is_covered_on_real_rows_however_sparse_the_tables(cause):
    survey = anes96.load_pandas().data
    population = survey[["educ", "PID", "vote"]].assign(x=pd.qcut(survey[cause], 3, labels=list("lmh")))
    population = population.astype(str).astype("category")
    model = graph(list(combinations(["x", "educ", "PID", "vote"], 2)))
    rates = (population.vote == "1.0").groupby(population.x, observed=True).mean()
    difference = P("vote", "1.0", {"x": "h"}) - P("vote", "1.0", {"x": "l"})
    fits = (EntropyAdaptive().fit(model, population.sample(60, replace=True, random_state=seed)) for seed in range(40))
    assert np.mean([holds(fit.posterior_.query(difference), rates.h - rates.l) for fit in fits]) >= 0.8


@pytest.mark.parametrize("change", ["each column", "an effect", "the base rate"])
def test_intervals_cover_under_transfer_from_a_slightly_different_source(change):
    rng, inside = np.random.default_rng(0), []
    model = graph([("a", "y"), ("b", "y")])

    def rows(logits, n):
        a, b = rng.integers(3, size=(2, n))
        return pd.DataFrame({"a": a, "b": b, "y": (rng.random(n) < expit(logits[a, b])).astype(int)})

    for _ in range(50):
        logits = rng.normal(0, 0.7, (3, 1)) + rng.normal(0, 0.7, 3)
        drift = rng.normal(0, 0.4, {"each column": (3, 3), "an effect": (3, 1), "the base rate": 1}[change])
        posterior = Transfer(Source(data=rows(logits + drift, 1500))).fit(model, rows(logits, 60)).posterior_
        risk = expit(logits)
        inside.append(
            [
                holds(posterior.query(P("y", 1)), risk.mean()),
                holds(posterior.query(P("y", 1, {"a": 0, "b": 0})), risk[0, 0]),
                holds(posterior.query(P("y", 1, {"a": 2}) - P("y", 1, {"a": 0})), risk[2].mean() - risk[0].mean()),
            ]
        )
    assert np.mean(inside, axis=0).min() >= 0.8


def test_raking_matches_each_parents_margins_and_carries_them_to_empty_columns():
    layout = Layout([Variable(k, list("xyz")[:size]) for k, size in enumerate((2, 3, 2))], {0: [], 1: [], 2: [0, 1]})
    risk = expit(np.add.outer([0, 0.5], [-0.5, 0, 0.3]))
    table = 1e6 * np.stack([1 - risk, risk], axis=-1)
    table[1, 2] = 0
    guesses = layout.uniform[None].copy()
    rake(families_of(layout).shapes, np.append(np.ones(5), table), guesses)
    np.testing.assert_allclose(layout.table(guesses[0], 2)[..., 1], risk, atol=0.015)  # two sweeps come this near
