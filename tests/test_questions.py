"""Expressions as functions of a network's tables."""

import numpy as np
import pytest
from networks import STATES, random_model, worlds

from pgmpy_ext import P
from pgmpy_ext.constraints.questions import Question
from pgmpy_ext.internals import network_of

MODEL = random_model(0)
NETWORK = network_of(MODEL)
WORLDS = worlds(MODEL)
TREATED, UNTREATED = (P("cough", "bad", do={"smoker": state}) for state in ("yes", "no"))


def chance(event, condition="p >= 0"):
    possible = WORLDS.query(condition)
    return possible.query(event).p.sum() / possible.p.sum()


def bad_cough_if_all(smoker):
    """The adjustment formula, with age as the only confounder."""
    return sum(
        chance(f"age == '{age}'") * chance("cough == 'bad'", f"age == '{age}' and smoker == '{smoker}'")
        for age in STATES["age"]
    )


CASES = [
    (P("ill", "yes"), chance("ill == 'yes'")),
    (P("age", ["mid", "old"], {"cough": "bad"}), chance("age != 'young'", "cough == 'bad'")),
    (1 - 2 * P("cough", "no", {"ill": "no", "age": "old"}), 1 - 2 * chance("cough == 'no'", "ill == 'no'")),
    (P("smoker", "no", {"age": "old", "ill": "no"}), chance("smoker == 'no'", "age == 'old' and ill == 'no'")),
    (TREATED - UNTREATED, bad_cough_if_all("yes") - bad_cough_if_all("no")),
    (1 - TREATED / UNTREATED, 1 - bad_cough_if_all("yes") / bad_cough_if_all("no")),
    (1 / (TREATED - UNTREATED), 1 / (bad_cough_if_all("yes") - bad_cough_if_all("no"))),
]


@pytest.mark.parametrize(("expression", "expected"), CASES, ids=str)
def test_a_value_is_that_of_the_joint_table(expression, expected):
    question = Question(expression, NETWORK.layout)
    assert question.value(NETWORK.tables) == pytest.approx(expected)
    np.testing.assert_allclose(question.value(np.tile(NETWORK.tables, (3, 1))), [expected] * 3)


@pytest.mark.parametrize("expression", [expression for expression, _ in CASES], ids=str)
def test_a_gradient_is_the_slope_towards_other_tables(expression):
    question = Question(expression, NETWORK.layout)
    step = 1e-6 * (network_of(random_model(1)).tables - NETWORK.tables)
    value, gradient = question.gradient(NETWORK.tables)
    difference = question.value(NETWORK.tables + step) - question.value(NETWORK.tables - step)
    assert value == pytest.approx(question.value(NETWORK.tables))
    assert 2 * gradient @ step == pytest.approx(difference, rel=1e-5)


def test_a_question_names_only_the_tables_that_it_needs():
    def needed(expression):
        return {NETWORK.layout.nodes[node] for node in Question(expression, NETWORK.layout).nodes}

    assert needed(P("cough", "no", {"ill": "no", "age": "old"})) == {"cough"}
    assert needed(TREATED / UNTREATED) == {"age", "ill", "cough"}


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (P("ill", "yes", everywhere=True), "Remove everywhere=True"),
        (P("ill", "yes") / P("ill", "yes", do={"smoke": "no"}), "Did you mean 'smoker'"),
        (P("ill", "yes") >= 0.5, "Leave out the comparison"),
        ("ill", "Write it with P"),
    ],
    ids=str,
)
def test_what_has_no_answer_is_refused(expression, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Question(expression, NETWORK.layout)
