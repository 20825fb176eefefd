"""Which state a label stands for, across files, refits and sources."""

import numpy as np
import pandas as pd
import pytest
from networks import gap, graph
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext import EntropyAdaptive, PgmpyExtWarning, Source, Transfer, log_loss, predict_proba
from pgmpy_ext.data.variables import Variable

CODES = np.random.default_rng(0).integers([3, 2], size=(60, 2))
WORDS = pd.DataFrame({"a": np.take(["low", "más", "top"], CODES[:, 0]), "b": np.take(["n", "y"], CODES[:, 1])})


def fit(data, estimator=None, **options):
    return graph([("a", "b")]).fit(data, estimator or EntropyAdaptive(), **options)


def reloaded(model, folder):
    model.save(str(folder / "model.bif"))
    return DiscreteBayesianNetwork.load(str(folder / "model.bif"))


@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize("values", [[0, 1, 2], [-1, 2, 10], [0.5, 1.0, 2.0], [False, True, True]])
def test_a_model_from_a_file_takes_the_rows_that_it_was_fitted_on(values, dtype, tmp_path):
    data = pd.DataFrame({"a": np.take(values, CODES[:, 0]), "b": CODES[:, 1]})
    data = data.astype(dtype) if dtype else data
    model = fit(data)
    loaded = reloaded(model, tmp_path)
    states = loaded.states
    last = data[data.a == values[-1]]
    assert log_loss(loaded, last) == pytest.approx(log_loss(model, last))
    np.testing.assert_allclose(predict_proba(loaded, data, "b"), predict_proba(model, data, "b"))
    assert gap(fit(data, Transfer(Source(loaded))), fit(data, Transfer(Source(model)))) < 1e-9
    assert loaded.fit(data, EntropyAdaptive()).states == states


def test_a_state_that_only_a_file_has_takes_the_type_of_the_others(tmp_path):
    data = pd.DataFrame(CODES, columns=["a", "b"])
    source = Source(reloaded(fit(data), tmp_path))
    assert [repr(state) for state in fit(data[data.a < 2], Transfer(source)).states["a"]] == ["0", "1", "2"]


def test_an_equal_state_comes_before_one_that_prints_alike():
    assert [Variable("x", ["1", 1, "2"]).match(label) for label in (1, "1", 2, 2.0, "02", 3)] == [1, 0, 2, 2, -1, -1]
    assert Variable("x", ["a ", " a"]).match("a") == -1


def test_a_refit_on_simulated_rows_keeps_the_states_of_the_model():
    levels = ["top", "low", "unseen", "más"]
    model = fit(WORDS, EntropyAdaptive({"a": levels}))
    simulated = model.simulate(8, seed=0, show_progress=False)
    assert model.fit(simulated, EntropyAdaptive()).states["a"] == levels


@pytest.mark.parametrize("spell", [" {} ".format, "{}\u00a0".format, lambda text: text.replace("á", "a\u0301")])
def test_spaces_and_unicode_form_make_no_new_state(spell):
    untidy = WORDS.copy()
    untidy[::2] = WORDS[::2].map(spell)
    assert gap(fit(untidy), fit(WORDS)) == 0
    assert log_loss(fit(WORDS), WORDS.map(spell)) == log_loss(fit(WORDS), WORDS)
    assert gap(fit(WORDS, Transfer(Source(data=untidy))), fit(WORDS, Transfer(Source(data=WORDS)))) == 0


def test_declared_labels_and_letter_case_stay_apart():
    padded = WORDS.assign(b=WORDS.b.replace("n", "y "))
    assert fit(padded, EntropyAdaptive({"b": ["y", "y "]})).states["b"] == ["y", "y "]
    with pytest.warns(PgmpyExtWarning, match="'Aa' and 'aa'"):
        assert fit(WORDS.assign(b=["Aa", "aa"] * 30)).states["b"] == ["Aa", "aa"]


@pytest.mark.parametrize("dtype", [">i2", ">u4", ">f8"])
def test_byte_order_is_irrelevant(dtype):
    data = pd.DataFrame(CODES, columns=["a", "b"])
    assert gap(fit(data.astype(dtype), sample_weight=pd.Series(np.ones(60, ">f8"))), fit(data)) == 0


def test_weights_with_only_some_of_the_labels_are_refused():
    with pytest.raises(ValueError, match=r"has the label 60, which the frame lacks.*lacks the frame's label 0"):
        fit(WORDS, sample_weight=pd.Series(1.0, range(1, 61)))


def test_weights_with_none_of_the_labels_go_by_position():
    weights = np.arange(60.0)
    by_position = fit(WORDS, sample_weight=pd.Series(weights, range(100, 160)))
    assert gap(by_position, fit(WORDS, sample_weight=weights)) == 0


def test_ranks_follow_the_declared_order_or_else_that_of_numbers():
    assert Variable("x", ["mid", "high", "low"], ["low", "mid", "high"]).ranks.tolist() == [1, 2, 0]
    assert Variable("x", [10, 2, 5]).ranks.tolist() == [2, 0, 1] and not Variable("x", [10, 2, 5]).ordered
    assert Variable("x", ["low", "mid", "high"]).ranks is None


def test_many_numbers_stored_as_text_are_named():
    with pytest.warns(PgmpyExtWarning, match=r"'a' has numbers stored as text.*to_numeric"):
        fit(WORDS.assign(a=[str(40 + k % 15) for k in range(60)]))
