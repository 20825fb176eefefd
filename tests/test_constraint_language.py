"""How constraints are written, and what they are refused for."""

import numpy as np
import pandas as pd
import pytest
from networks import STATES, draw, gap, graph, random_model

from pgmpy_ext import CMAP, P, decreasing, increasing, synergy

DATA = draw(random_model(0), 12)
ILL = P("ill", "yes")
SMOKER = P("smoker", "yes", {"age": "old"})
BAD = P("cough", "bad", everywhere=True)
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
        "decreasing('a', along=['b', 'c'])",
        "P('a', 'x', given={'b': 1}, do={'c': 0}) / (1 - P('a', 'y', everywhere=True)) >= 2",
        "(1 - P('a', 'x') / P('b', 0)).between(0.2, 0.4)",
        "-(1 - P('a', 'x') / P('b', 0)) >= 0.2",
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
        (lambda: ILL / SMOKER >= BAD, "numbers only"),
        (lambda: ILL + ILL / SMOKER, "numbers only"),
        (lambda: ILL / (SMOKER - BAD) >= 2, "may be negative"),
        (lambda: P("ill", "yes", {"ill": "no"}), "fixes 'ill' itself"),
        (lambda: P("ill", "yes", {"age": "old"}, {"age": "mid"}), "both in given and in do"),
        (lambda: P("ill", "yes", {"age": ["old", "mid"]}), "several states for 'age'"),
        (lambda: increasing("ill", "yes"), "names no parent"),
        (lambda: increasing("ill", "yes", ["age", "smoker"], STATES["age"]), "order must be a dict"),
        (lambda: fit(increasing("cough", along="ill", order=["no", "yes"])), "Name a state, or give order"),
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
        (lambda: fit(P("ill", "yes", {"cough": "no"}, everywhere=True) <= 0.5), r"which are \['age', 'smoker'\]"),
        (lambda: CMAP(increasing("ill", "no", "cough")).fit(graph(), DATA.assign(cough=0)), "not among the parents"),
        (lambda: fit(increasing("ill", "yes", along="age")), "no known order"),
        (lambda: fit(increasing("ill", "yes", "age", ["old"])), "two or more"),
        (lambda: fit(increasing("ill", "yes", "age", STATES["age"], {"age": "old"})), "both in along and in given"),
    ],
)
def test_mistakes_say_what_to_write(write, message):
    with pytest.raises((TypeError, ValueError), match=message):
        write()


def test_everywhere_means_the_same_state_on_both_sides():
    smokers, others = (P("ill", "yes", {"smoker": state}, everywhere=True) for state in ("yes", "no"))
    short = smokers >= np.float64(2) * others
    assert gap(fit(short), fit(*(ill(age, "yes") >= 2 * ill(age, "no") for age in STATES["age"]))) < 1e-9


def test_monotone_influence_and_synergy_equal_their_inequalities():
    steps, orders = [("young", "mid"), ("mid", "old")], {v: STATES[v] for v in ("age", "smoker")}
    rising = fit(*(ill(high, s) >= ill(low, s) for low, high in steps for s in STATES["smoker"]))
    assert gap(fit(increasing("ill", "yes", "age", STATES["age"])), rising) < 1e-9
    assert gap(fit(decreasing("ill", "no", "age", STATES["age"])), rising) < 1e-9
    ordered = DATA.assign(age=pd.Categorical(DATA.age, STATES["age"], ordered=True))
    spelt_out = fit(increasing("ill", "yes", "age", STATES["age"]), data=ordered)
    assert gap(fit(increasing("ill", "yes", "age"), data=ordered), spelt_out) < 1e-9
    written = [ill(high, "yes") + ill(low, "no") >= ill(high, "no") + ill(low, "yes") for low, high in steps]
    assert gap(fit(synergy("ill", "yes", ["age", "smoker"], orders)), fit(*written)) < 1e-9


def test_a_list_of_states_is_their_sum():
    summed = sum([P("cough", "mild", everywhere=True), BAD])
    assert gap(fit(P("cough", ["mild", "bad"], everywhere=True) <= 0.4), fit(summed <= 0.4)) == 0


def test_a_list_of_parents_is_a_statement_for_each():
    orders = {parent: STATES[parent] for parent in ("age", "smoker")}
    each = [increasing("ill", "yes", parent, order) for parent, order in orders.items()]
    assert gap(fit(increasing("ill", "yes", list(orders), orders)), fit(*each)) < 1e-9


def test_without_a_state_every_upper_tail_moves():
    orders = {"ill": STATES["ill"], "cough": STATES["cough"]}
    for trend, sign in ((increasing, 1), (decreasing, -1)):
        table = fit(trend("cough", along="ill", order=orders)).get_cpds("cough").values
        assert (sign * np.diff(table[::-1].cumsum(0)[:2]) > 0).all()


def test_a_bounded_ratio_is_multiplied_out():
    old, young = ill("old", "no"), ill("young", "no")
    assert gap(fit(old / young >= 2), fit(old >= 2 * young)) < 1e-9
    assert gap(fit((1 - young / old).between(0.6, 0.8)), fit(young <= 0.4 * old, young >= 0.2 * old)) < 1e-9


@pytest.mark.parametrize(
    "conflict",
    [
        [SMOKER >= 0.6, SMOKER <= 0.5],
        [BAD >= 0.7, P("cough", "no", everywhere=True) >= 0.4],
        [SMOKER >= 0.5, BAD >= SMOKER + 0.2, BAD <= 0.6],
        [SMOKER == 0.3, P("smoker", "no", {"age": "old"}) == 0.6],
        [SMOKER.between(0.5, 0.4)],
        [SMOKER >= 1.2],
        [SMOKER - SMOKER >= 0.1],
    ],
)
def test_a_conflict_quotes_a_minimal_set(conflict):
    with pytest.raises(ValueError, match="cannot all hold") as error:
        fit(P("age", "old") <= 0.9, *conflict, BAD >= 0.01, SMOKER >= 0.001)
    assert [line.strip() for line in str(error.value).splitlines()[1:]] == [repr(c) for c in conflict]


def test_an_order_that_leaves_out_a_declared_state_is_not_used():
    data = DATA[DATA.age != "old"].astype({"age": pd.CategoricalDtype(["young", "mid"], ordered=True)})
    with pytest.raises(ValueError, match="no known order"):
        fit(increasing("ill", "yes", "age"), data=data)


def test_the_odds_of_several_states_can_be_bounded():
    coughs = P("cough", ["mild", "bad"], {"ill": "yes"})
    table = fit(coughs / (1 - coughs) == 4).get_cpds("cough")
    assert table.get_value(cough="no", ill="yes") == pytest.approx(0.2)
