"""Graphs drawn from their posterior, and the confidence in arcs."""

import pickle
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import draw, random_dag, random_model, shipped
from pgmpy.causal_discovery import ExpertKnowledge
from scipy.special import logsumexp

from pgmpy_ext import AGS, PgmpyExtWarning
from pgmpy_ext.structure import ensemble
from pgmpy_ext.structure.scores import Scoring


def enumerated(data, possible):
    """Each arc's probability, summed over every order and every parent set. Columns are in sorted order."""
    n = data.shape[1]
    dataset = Scoring().read(data, None)
    score = Scoring().on(dataset, Scoring().drawn_arc_cost(dataset))
    sets = [members for size in range(n) for members in combinations(range(n), size)]
    has = np.array([[node in members for node in range(n)] for members in sets])
    scores = np.array([score(np.full(len(sets), child), np.where(has, np.arange(n), -1)) for child in range(n)])
    log_weights, probabilities = [], []
    for place in map(np.array, permutations(range(n))):
        fits = np.array([[possible(child, set(members), place) for members in sets] for child in range(n)])
        fits &= ~(has & (place >= place[:, None, None])).any(2)
        if fits.any(1).all():
            own = np.where(fits, scores, -np.inf)
            totals = logsumexp(own, axis=1, keepdims=True)
            log_weights.append(totals.sum())
            probabilities.append((np.exp(own - totals) @ has).T)
    return np.average(probabilities, 0, np.exp(log_weights - np.max(log_weights)))


def shares(search, names):
    counts = pd.Series([arc for graph in search.graphs_ for arc in graph.edges]).value_counts()
    return np.array([[counts.get((a, b), 0) for b in names] for a in names]) / len(search.graphs_)


def small_sample(seed):
    return draw(random_model(seed, *random_dag(seed, 5), concentration=0.7), 80, seed).sort_index(axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_arc_probabilities_equal_those_found_by_enumeration(seed):
    data = small_sample(seed)
    search = AGS(n_graphs=6000).fit(data)
    exact = enumerated(data, lambda *_: True)
    assert ((exact > 0.1) & (exact < 0.9)).any()
    np.testing.assert_allclose(shares(search, data), exact, atol=0.03)
    for first, second, strength, _ in search.arc_confidence_.to_numpy():
        a, b = int(first[1]), int(second[1])
        assert strength == pytest.approx(exact[a, b] + exact[b, a], abs=0.03)


def test_drawn_graphs_follow_the_posterior_that_the_expert_allows():
    def possible(child, parents, place):
        banned = (child == 1 and 0 in parents) or (child == 3 and 2 not in parents)
        return place[4] < place[0] and len(parents) <= 2 and not banned

    data = small_sample(1)
    expert = ExpertKnowledge([("v0", "v1")], [("v2", "v3")], [["v4"], ["v0"]])
    found = shares(AGS(n_graphs=6000, expert_knowledge=expert, max_indegree=2).fit(data), data)
    np.testing.assert_allclose(found, enumerated(data, possible), atol=0.03)
    assert found[0, 1] == found[0, 4] == 0 and found[2, 3] == 1


def test_pruning_the_parent_sets_hardly_changes_the_strengths(monkeypatch):
    data = draw(shipped("sachs"), 100)

    def strengths():
        return AGS(n_graphs=6000).fit(data).arc_confidence_.set_index(["from", "to"]).strength

    pruned = strengths()
    everything = ensemble.THOROUGH.breadth._replace(exhaustive=11, slack=50.0)
    monkeypatch.setattr(ensemble, "THOROUGH", ensemble.THOROUGH._replace(breadth=everything))
    assert pruned.sub(strengths(), fill_value=0).abs().max() < 0.05


@pytest.mark.parametrize(
    "setting", [{"n_graphs": 200}, {"n_bootstrap": 30}, {"n_bootstrap": 30, "scoring_method": "k2"}]
)
def test_noise_gives_no_confidence(setting):
    noise = pd.DataFrame(np.random.default_rng(0).integers(4, size=(400, 8))).astype(str)
    search = AGS(**setting).fit(noise)
    assert not (search.arc_confidence_.strength > 0.5).any() and not search.averaged_graph().edges


def test_a_direction_that_the_data_cannot_show_is_even():
    table = AGS(n_graphs=50).fit(draw(shipped("asia"), 2000)[["smoke", "bronc"]]).arc_confidence_
    assert table[["strength", "direction"]].to_numpy().tolist() == [[1, 0.5], [1, 0.5]]


@pytest.mark.parametrize("seed", [1, 3, 6, 7])
def test_holes_leave_a_link_as_doubtful_as_its_complete_rows_do(seed):
    rng = np.random.default_rng(seed)
    a = rng.random(240) < 0.5
    data = pd.DataFrame({"a": a, "b": a ^ (rng.random(240) < 0.38), "c": rng.random(240) < 0.5}).astype(object)

    def strength(rows):
        return AGS(n_graphs=800).fit(rows).arc_confidence_.set_index(["from", "to"]).strength["a", "b"]

    assert strength(data.assign(b=data.b[:160])) == pytest.approx(strength(data[:160]), abs=0.15)


def test_chains_that_disagree_are_reported(monkeypatch):
    def stuck(choices, links, start, burn_in, n_draws, rng):
        """Every node keeps one of its sets for good."""
        return np.tile(choices.members[rng.integers(choices.starts[:-1], choices.starts[1:])], (n_draws, 1))

    monkeypatch.setattr(ensemble, "run_chain", stuck)
    with pytest.warns(PgmpyExtWarning, match=r"chains that draw the graphs disagree.*between 'v.' and 'v.'"):
        AGS(n_graphs=100).fit(small_sample(0))


def test_draws_depend_on_the_seed_alone_and_survive_pickling():
    def edges(search):
        return [sorted(graph.edges) for graph in search.graphs_]

    data = draw(shipped("child"), 150)
    search = pickle.loads(pickle.dumps(AGS(n_graphs=33).fit(data)))
    assert len(search.graphs_) == 33
    assert all(list(graph) == list(data) and nx.is_directed_acyclic_graph(graph) for graph in search.graphs_)
    assert edges(AGS(n_graphs=33).fit(data.iloc[::-1, ::-1])) == edges(search)
    assert edges(AGS(n_graphs=33, random_state=1).fit(data)) != edges(search)
    assert set(search.causal_graph_.edges) == set(AGS().fit(data).causal_graph_.edges)
    assert not hasattr(search.set_params(n_graphs=0).fit(data), "graphs_")
