"""How constraints are written, and what they are refused for."""

import numpy as np
import pandas as pd
import pytest
from networks import STATES, draw, gap, graph, random_model

from pgmpy_ext import CMAP, P, decreasing, increasing, synergy

DATA = draw(random_model(0), 12)
ILL, SMOKER, BAD = P("ill", "yes"), P("smoker", "yes"), P("cough", "bad")
pytestmark = pytest.mark.filterwarnings("ignore:The data contradict")


def fit(*constraints, data=DATA):
    return graph().fit(data, CMAP(constraints, STATES))


def ill(age, smoker):
    return P("ill", "yes", {"age": age, "smoker": smoker})


@pytest.mark.parametrize(
    "text",
    [
        "P('a', 'x', given={'b': 1}) >= 2 * P('a', 'x', given={'b': 0})",
        "P('a', ['x', 'y']).between(0.2, 0.4)",
        "(P('a', 'x') + P('a', 'y')) / 2 == 1 - (P('b', 0) - 0.1)",
        "(P('a', 'x') - P('a', 'y')).close_to(0, 0.05)",
        "increasing('a', 'x', along='b', order=[0, 1])",
        "synergy('a', 'x', along=['b', 'c'], negative=True)",
    ],
)
def test_a_constraint_prints_as_written(text):
    assert repr(eval(text)) == text


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: 0.2 <= ILL <= 0.4, r"between\(low, high\)"),
        (lambda: ILL < 0.4, r"Write P\('ill', 'yes'\) <= 0.4"),
        (lambda: ILL > 0.4, r"Write P\('ill', 'yes'\) >= 0.4"),
        (lambda: ILL != 0.4, "<= or >="),
        (lambda: ILL * SMOKER, "multiplies probabilities"),
        (lambda: ILL / SMOKER, r"write P\('ill', 'yes'\) >= 2 \* P\('smoker', 'yes'\)"),
        (lambda: np.nan >= ILL, "finite"),
        (lambda: ILL <= "0.3", "Use a number"),
        (lambda: ILL.close_to(SMOKER, -1), "tolerance"),
        (lambda: P("ill", "yes", "smoker"), "not a dict"),
        (lambda: synergy("ill", "yes", along="age"), "two different parents"),
        (lambda: fit(ILL), "not a constraint. Compare it"),
        (lambda: fit(c for c in [ILL <= 1]), "Give a list"),
        (lambda: CMAP(BAD <= 0.5, STATES).fit(graph([("age", "ill")]), DATA), "'cough' is not among the model's"),
        (lambda: fit(P("il", "yes") <= 0.5), "Did you mean 'ill'"),
        (lambda: fit(P("ill", "Yes") <= 0.5), r"P\('ill', 'Yes'\) <= 0.5: .*Did you mean 'yes'"),
        (lambda: fit(P("ill", "yes", {"age": "olde"}) <= 0.5), "Did you mean 'old'"),
        (lambda: fit(P("ill", "yes", {"cough": "no"}) <= 0.5), r"parents of 'ill', which are \['age', 'smoker'\]"),
        (lambda: CMAP(increasing("ill", "no", "cough")).fit(graph(), DATA.assign(cough=0)), "not among the parents"),
        (lambda: fit(increasing("ill", "yes", along="age")), "no known order"),
        (lambda: fit(increasing("ill", "yes", "age", ["old"])), "two or more"),
        (lambda: fit(increasing("ill", "yes", "age", STATES["age"], {"age": "old"})), "both in along and in given"),
    ],
)
def test_mistakes_say_what_to_write(write, message):
    with pytest.raises((TypeError, ValueError), match=message):
        write()


def test_a_parent_left_out_means_the_same_state_on_both_sides():
    short = P("ill", "yes", {"smoker": "yes"}) >= np.float64(2) * P("ill", "yes", {"smoker": "no"})
    assert gap(fit(short), fit(*(ill(age, "yes") >= 2 * ill(age, "no") for age in STATES["age"]))) < 1e-9


def test_monotone_influence_and_synergy_equal_their_inequalities():
    steps, orders = [("young", "mid"), ("mid", "old")], {v: STATES[v] for v in ("age", "smoker")}
    rising = fit(*(ill(high, s) >= ill(low, s) for low, high in steps for s in STATES["smoker"]))
    assert gap(fit(increasing("ill", "yes", "age", STATES["age"])), rising) < 1e-9
    assert gap(fit(decreasing("ill", "no", "age", STATES["age"])), rising) < 1e-9
    ordered = DATA.assign(age=pd.Categorical(DATA.age, STATES["age"], ordered=True))
    assert gap(fit(increasing("ill", "yes", "age"), data=ordered), rising) < 1e-9
    written = [ill(high, "yes") + ill(low, "no") >= ill(high, "no") + ill(low, "yes") for low, high in steps]
    assert gap(fit(synergy("ill", "yes", ["age", "smoker"], orders)), fit(*written)) < 1e-9


def test_a_list_of_states_is_their_sum():
    assert gap(fit(P("cough", ["mild", "bad"]) <= 0.4), fit(sum([P("cough", "mild"), BAD]) <= 0.4)) == 0


@pytest.mark.parametrize(
    "conflict",
    [
        [SMOKER >= 0.6, SMOKER <= 0.5],
        [BAD >= 0.7, P("cough", "no") >= 0.4],
        [SMOKER >= 0.5, ILL >= SMOKER + 0.2, ILL <= 0.6],
        [SMOKER == 0.3, P("smoker", "no") == 0.6],
        [SMOKER.between(0.5, 0.4)],
        [SMOKER >= 1.2],
        [SMOKER - SMOKER >= 0.1],
    ],
)
def test_a_conflict_quotes_a_minimal_set(conflict):
    with pytest.raises(ValueError, match="cannot all hold") as error:
        fit(P("age", "old") <= 0.9, *conflict, ILL >= 0.01, SMOKER >= 0.001)
    assert [line.strip() for line in str(error.value).splitlines()[1:]] == [repr(c) for c in conflict]


def test_an_order_that_leaves_out_a_declared_state_is_not_used():
    data = DATA[DATA.age != "old"].astype({"age": pd.CategoricalDtype(["young", "mid"], ordered=True)})
    with pytest.raises(ValueError, match="no known order"):
        fit(increasing("ill", "yes", "age"), data=data)
