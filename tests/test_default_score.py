"""What the default score finds in each kind of column, and that it finds nothing in noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pgmpy_ext import AGS


def links(columns):
    return {"".join(sorted(edge)) for edge in AGS().fit(pd.DataFrame(columns)).causal_graph_.edges}


@pytest.mark.filterwarnings("ignore:.*numbers stored as text")
@pytest.mark.parametrize(("n_states", "n_rows"), [(2, 40), (4, 60), (8, 120), (15, 200)])
@pytest.mark.parametrize("dtype", [int, str])
def test_noise_has_hardly_any_arcs(n_states, n_rows, dtype):
    rng = np.random.default_rng(0)
    found = [links({v: rng.integers(n_states, size=n_rows).astype(dtype) for v in "abcdefgh"}) for _ in range(10)]
    assert sum(map(len, found)) <= 5


def test_noise_with_heavy_tails_and_holes_has_hardly_any_arcs():
    rng = np.random.default_rng(0)
    columns = {v: rng.standard_cauchy(200) for v in "ab"} | {v: rng.poisson(0.15, 200) for v in "cd"}
    columns |= {v: np.maximum(rng.normal(-1, size=200), 0) for v in "ef"} | {v: rng.random(200) < 0.1 for v in "gh"}
    assert links(columns) == set()
    assert links(pd.DataFrame(columns).mask(rng.random((200, 8)) < 0.4)) == set()


@pytest.mark.parametrize("n", [400, 4000, 40_000])
def test_more_rows_of_whole_numbers_do_not_hurt(n):
    rng = np.random.default_rng(0)
    age = rng.normal(50, 12, n).round()
    pressure = rng.normal(100 + 0.6 * age, 10).round()
    stroke = rng.random(n) < expit((pressure - 135) / 10)
    assert links({"a": age, "p": pressure, "s": stroke, "v": rng.poisson(np.exp(age / 25))}) == {"ap", "ps", "av"}


def test_only_the_ranks_of_a_measurement_matter():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((150, 4)).cumsum(1), columns=list("abcd"))
    bent = data.assign(a=np.exp(3 * data.a), b=data.b**3, c=1e9 + data.c)
    assert AGS().fit(bent).score_trace_ == AGS().fit(data).score_trace_
    assert links(bent) == {"ab", "bc", "cd"}


def test_an_outlying_row_links_nothing():
    values = np.random.default_rng(0).standard_normal((4, 300))
    values[:, 7] = 1e6
    assert links(dict(zip("abcd", values))) == set()


@pytest.mark.parametrize("n", [40, 2000])
def test_copies_in_other_units_form_a_tree(n):
    length = np.random.default_rng(0).normal(170, 10, n)
    assert len(links({v: length * unit for v, unit in zip("abcde", [1, 0.01, 0.3937, 10, -2])})) == 4


@pytest.mark.parametrize("n", [300, 20_000])
def test_a_bowl_is_found_and_screens_off_its_cause(n):
    rng = np.random.default_rng(0)
    a = rng.normal(size=n)
    b = rng.normal(a)
    columns = {"a": a, "b": b, "c": rng.normal(b**2 / 2), "d": rng.random(n) < expit(b**2 - 2)}
    assert links(columns) == {
        "ab",
        "bc",
        "bd",
    }


@pytest.mark.parametrize("n", [300, 5000])
def test_an_effect_that_differs_between_groups_does_not_link_its_causes(n):
    rng = np.random.default_rng(0)
    treated = rng.random(n) < 0.5
    age = rng.normal(size=n)
    columns = {"t": treated, "a": age, "o": rng.normal(age * (2 * treated - 0.5)), "p": rng.normal(age)}
    assert links(columns) == {"ot", "ao", "ap"}


def test_parents_that_matter_only_together_are_found():
    coins = dict(zip("abcdefghijklmn", np.random.default_rng(0).integers(2, size=(14, 200))))
    found = links(coins | {"z": coins["c"] ^ coins["k"]})
    assert len(found & {"ck", "cz", "kz"}) == 2 and len(found) <= 3


def test_a_declared_order_is_used_and_no_other():
    rng = np.random.default_rng(0)
    words = np.array(["never", "rarely", "sometimes", "half", "often", "mostly", "always"])
    found = {True: 0, False: 0}
    for _ in range(20):
        a = rng.normal(size=120)
        codes = np.clip(np.round(3 + 1.5 * np.array([a, rng.normal(0.45 * a, 0.9)])), 0, 6).astype(int)
        for ordered in found:
            found[ordered] += len(links({v: pd.Categorical.from_codes(c, words, ordered) for v, c in zip("ab", codes)}))
    assert found[True] >= 16 and found[True] >= 2 * found[False]


def test_numbers_that_are_codes_are_still_linked():
    rng = np.random.default_rng(0)
    ward = rng.integers(14, size=500)
    assert links({"w": ward, "x": rng.normal(ward % 2), "y": rng.random(500) < 0.2 + 0.3 * (ward % 3)}) == {"wx", "wy"}
