"""The structure search on independent rows."""

import os
import pickle
import subprocess
import sys
from decimal import Decimal
from itertools import combinations, permutations
from pathlib import Path

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import draw, random_dag, random_model, shipped
from pgmpy import config, structure_score
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.estimators import StructureEstimator
from sklearn.base import clone

from pgmpy_ext import AGS, PgmpyExtWarning, progress
from pgmpy_ext.estimators import AGSEstimator
from pgmpy_ext.structure.equivalence import reversible
from pgmpy_ext.structure.knowledge import read_knowledge

ASIA = draw(shipped("asia"), 1500)
RNG = np.random.default_rng(0)
COINS = RNG.integers(2, size=(3, 600))
COLLIDER = pd.DataFrame({"a": COINS[0], "b": COINS[1], "c": COINS[0] + COINS[1]})
COLLIDER["d"] = np.where(RNG.random(600) < 0.8, COLLIDER.c, COINS[2])
ARCS = {("a", "c"), ("b", "c"), ("c", "d")}


def arcs(data, **settings):
    return set(AGS(**settings).fit(data).causal_graph_.edges())


def skeleton(edges):
    return {frozenset(edge) for edge in edges}


def measurements(n=400):
    noise = np.random.default_rng(1).standard_normal((4, n))
    c = noise[0] + noise[1] + 0.5 * noise[2]
    return pd.DataFrame({"a": noise[0], "b": 100 * noise[1], "c": c, "d": c + noise[3]})


@pytest.mark.parametrize("seed", range(8))
def test_the_search_reaches_the_optimum_found_by_enumeration(seed):
    model = random_model(seed, *random_dag(seed, 5 + seed % 2), concentration=0.5)
    data, names = draw(model, 300, seed), list(model)
    bic = structure_score.BIC(data)
    local = {
        v: [
            (set(s), bic.local_score(v, s))
            for k in range(len(names))
            for s in combinations(sorted(set(names) - {v}), k)
        ]
        for v in names
    }
    optimum = max(
        sum(max(score for parents, score in local[v] if parents <= set(order[:k])) for k, v in enumerate(order))
        for order in permutations(names)
    )
    search = AGS(scoring_method="bic-d").fit(data)
    assert bic.score(search.causal_graph_) == pytest.approx(optimum)
    assert search.score_trace_[-1] == pytest.approx(optimum)
    assert search.score_trace_ == sorted(search.score_trace_)


def test_alarm_is_nearly_recovered():
    truth = shipped("alarm")
    found = arcs(draw(truth, 3000))
    assert len(skeleton(found) ^ skeleton(truth.edges)) <= 7
    assert len(found & set(truth.edges)) >= 36


@pytest.mark.parametrize("data", [draw(shipped("child"), 300), draw(shipped("asia"), 200, holes=0.1), measurements()])
def test_row_column_and_state_order_are_irrelevant(data):
    shuffled = data.sample(frac=1, random_state=0).iloc[:, ::-1]
    if "a" not in data:
        shuffled = shuffled.apply(lambda column: pd.Categorical(column, sorted(column.dropna().unique())[::-1]))
    assert arcs(shuffled) == arcs(data)


def test_the_hash_seed_is_irrelevant():
    script = (
        "from networks import draw, shipped; from pgmpy_ext import AGS; "
        "print(AGS().fit(draw(shipped('child'), 300)).causal_graph_.edges)"
    )
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parent,
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    ]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second and b"Disease" in first


@pytest.mark.parametrize("score", [None, "k2", "BDeu", "bds", "bic-d", structure_score.BDeu(COLLIDER, 3)])
def test_integer_codes_are_categories_under_any_discrete_score(score):
    assert skeleton(arcs(COLLIDER, scoring_method=score)) >= skeleton(ARCS) - {frozenset("cd")}
    assert arcs(COLLIDER, scoring_method=score) == arcs(COLLIDER.astype(str), scoring_method=score)


def test_a_score_of_the_users_own_is_called():
    class Chain(structure_score.BaseStructureScore):
        def _local_score(self, variable, parents):
            return sum(1 if ord(variable) - ord(parent) == 1 else -1 for parent in parents)

    assert arcs(COLLIDER, scoring_method=Chain(COLLIDER)) == {("a", "b"), ("b", "c"), ("c", "d")}
    with pytest.raises(ValueError, match="holds its own rows"):
        AGS(scoring_method=Chain(COLLIDER), n_bootstrap=5).fit(COLLIDER)


@pytest.mark.parametrize("score", [None, "bic-g", "bic-cg"])
def test_measurements_get_a_gaussian_score(score):
    assert arcs(measurements(), scoring_method=score) == ARCS


def test_mixed_columns_get_a_mixed_score():
    data = measurements()
    data["b"] = np.where(np.random.default_rng(2).random(400) < 0.5, "u", "v")
    data["c"] = data.a + 2 * (data.b == "u") + np.random.default_rng(3).standard_normal(400)
    data["d"] = data.c + np.random.default_rng(4).standard_normal(400)
    assert arcs(data) == ARCS
    assert arcs(data.mask(np.random.default_rng(5).random(data.shape) < 0.15)) == ARCS


def test_a_parent_with_many_holes_is_not_passed_over_for_its_proxy():
    rng = np.random.default_rng(0)
    cause = rng.random(2000) < 0.5
    proxy, effect = cause ^ (rng.random(2000) < 0.1), cause ^ (rng.random(2000) < 0.15)
    recorded = rng.random(2000) < np.where(effect, 0.45, 0.25)
    data = pd.DataFrame({"cause": np.where(recorded, cause, np.nan), "proxy": proxy, "effect": effect})
    assert skeleton(arcs(data)) == skeleton([("cause", "proxy"), ("cause", "effect")])


def test_holes_elsewhere_drop_no_row_and_add_no_arc():
    rng = np.random.default_rng(1)
    noise = pd.DataFrame(rng.integers(2, size=(600, 10))).add_prefix("z").mask(rng.random((600, 10)) < 0.6)
    assert noise.dropna().empty
    assert arcs(COLLIDER.join(noise)) == ARCS


@pytest.mark.parametrize("dtype", [object, "category"])
def test_constants_and_identifiers_are_isolated_nodes(dtype):
    data = COLLIDER.assign(same="x", nothing=np.nan, patient=[f"p{k}" for k in range(600)], row=range(600))
    with pytest.warns(PgmpyExtWarning, match=r"\['patient', 'row'\] look like identifiers"):
        search = AGS().fit(data.reindex(range(610)).astype({"patient": dtype}))
    assert list(search.causal_graph_) == list(data) == list(search.adjacency_matrix_)
    assert set(search.causal_graph_.edges) == ARCS


def test_expert_knowledge_holds_and_is_left_unchanged():
    tiers = [["xray", "dysp"], ["smoke", "lung"]]
    expert = ExpertKnowledge([("tub", "either")], [("asia", "smoke"), ("smoke", "lung")], tiers)
    found = arcs(ASIA, expert_knowledge=expert, max_indegree=2)
    assert found >= expert.required_edges and ("tub", "either") not in found
    assert not found & {(late, early) for late in tiers[1] for early in tiers[0]}
    assert nx.is_directed_acyclic_graph(nx.DiGraph(found)) and max(dict(nx.DiGraph(found).in_degree).values()) <= 2
    assert expert.forbidden_edges == {("tub", "either")}
    assert arcs(COLLIDER, expert_knowledge=ExpertKnowledge(search_space=[("d", "c"), ("a", "b")])) == {("d", "c")}
    assert arcs(COLLIDER, max_indegree=0) == set()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"expert_knowledge": ExpertKnowledge(required_edges=[("a", "b"), ("b", "a")])}, "form a cycle"),
        ({"expert_knowledge": ExpertKnowledge(required_edges=[("a", "B")])}, "required_edges.*Did you mean 'b'"),
        ({"expert_knowledge": ExpertKnowledge([("a", "b")], [("a", "b")])}, "'a' -> 'b' is required, but forbidden"),
        ({"expert_knowledge": ExpertKnowledge(None, [("a", "b")], [["b"], ["a"]])}, "but temporal_order"),
        ({"expert_knowledge": ExpertKnowledge(None, [("a", "b")]), "max_indegree": 0}, "'b' has 1 required parents"),
        ({"scoring_method": "bdue"}, "Did you mean 'bdeu'"),
        ({"scoring_method": "k2"}, "'a' is a column of measurements"),
        ({"scoring_method": "k2", "method": "time_series"}, "has no effect"),
        ({"expert_knowledge": ExpertKnowledge(None, ["ab", "bc"], [["c"], ["a"]])}, "lead from a later tier"),
        ({"n_graphs": 5, "n_bootstrap": 5}, "Give one of the two"),
        ({"n_graphs": 5, "method": "published"}, "n_graphs=5 has no effect"),
        ({"n_graphs": 5, "scoring_method": "aic-g"}, "gives graphs no probability"),
        ({"n_graphs": 10**8}, "n_graphs is 100000000"),
        ({"return_type": "graph"}, "return types"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        AGS(**settings).fit(measurements())


def test_a_field_of_expert_knowledge_that_is_not_honoured_is_refused():
    expert = ExpertKnowledge(required_edges=[("a", "c")])
    expert.root_nodes = set()
    assert arcs(COLLIDER, expert_knowledge=expert) == ARCS
    expert.root_nodes = {"d"}
    with pytest.raises(ValueError, match=r"root_nodes=\{'d'\}, which AGS cannot honour"):
        arcs(COLLIDER, expert_knowledge=expert)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("confidence", ["n_graphs", "n_bootstrap"])
def test_no_path_leads_to_an_earlier_tier(seed, confidence):
    flips = np.random.default_rng(seed).random((300, 5)) < [0.5, 0.1, 0.1, 0.1, 0.1]
    data = pd.DataFrame(flips.cumsum(1) % 2, columns=["early", "a", "b", "c", "late"])
    expert = ExpertKnowledge(temporal_order=[["early"], [], ["late"]])
    search = AGS(expert_knowledge=expert, **{confidence: 20}).fit(data)
    pdag = AGS(expert_knowledge=expert, return_type="pdag").fit(data).causal_graph_
    for graph in [search.causal_graph_, search.averaged_graph(0), pdag, *getattr(search, "graphs_", [])]:
        assert nx.has_path(nx.Graph(graph.edges), "late", "early") and not nx.has_path(graph, "late", "early")
    assert pdag.directed_edges == {("c", "late")}


@pytest.mark.parametrize("method", ["time_series", "published"])
def test_no_flow_leads_to_an_earlier_tier(method):
    series = np.random.default_rng(0).standard_normal((1500, 3))
    for t in range(1, 1500):
        series[t] += 0.5 * series[t - 1] + [0, 0.8 * series[t - 1, 0], 0.5 * series[t - 1, 1]]
    data = pd.DataFrame(series, columns=["late", "between", "early"])
    assert nx.has_path(AGS(method).fit(data).causal_graph_, "late", "early")
    search = AGS(method, expert_knowledge=ExpertKnowledge(temporal_order=[["early"], ["late"]])).fit(data)
    for graph in search.causal_graph_, search.flow_graph_ if method == "time_series" else search.initial_graph_:
        assert graph.edges and not nx.has_path(graph, "late", "early")


@pytest.mark.parametrize("seed", range(60))
def test_reversible_arcs_equal_those_found_by_enumeration(seed):
    edges, states = random_dag(seed, 6, density=0.35 + seed % 4 / 10)
    dag = nx.compose(nx.empty_graph(states, nx.DiGraph), nx.DiGraph(edges))
    graph = nx.to_numpy_array(dag, list(states)) > 0
    near = graph | graph.T
    tiered = np.sort(np.random.default_rng(seed).permutation(6)[: seed % 5])  # `states` is in a topological order
    expert = ExpertKnowledge(required_edges=edges[: seed % 3], temporal_order=[[list(states)[k]] for k in tiered])
    knowledge = read_knowledge(expert, list(states), None)

    def colliders(g):
        return g[:, None] & g & ~(near | np.eye(6, dtype=bool))[:, :, None]

    ranks = [rank for rank in np.array(list(permutations(range(6)))) if (np.diff(rank[tiered]) > 0).all()]
    rivals = [near & (rank[:, None] < rank) for rank in ranks]
    rivals = [g for g in rivals if (colliders(g) == colliders(graph)).all() and (g >= knowledge.required).all()]
    np.testing.assert_array_equal(reversible(graph, knowledge), graph & ~np.all(rivals, axis=0))


def test_a_pdag_leaves_open_what_nothing_directs():
    search = AGS(return_type="pdag").fit(COLLIDER[["c", "d"]].assign(e=0))
    assert isinstance(search.causal_graph_, PDAG) and list(search.causal_graph_.undirected_edges) in (
        [("c", "d")],
        [("d", "c")],
    )
    assert search.adjacency_matrix_.to_numpy().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    ordered = AGS(return_type="pdag", expert_knowledge=ExpertKnowledge(temporal_order=[["d"], ["c"]]))
    assert ordered.fit(COLLIDER[["c", "d"]]).causal_graph_.directed_edges == {("d", "c")}


def test_bootstrap_gives_strength_and_direction_for_any_n_jobs():
    data = COLLIDER.assign(e=COINS[2][::-1], f=COINS[2][::-1])
    search = AGS(n_bootstrap=30).fit(data)
    table = search.arc_confidence_.set_index(["from", "to"])
    assert table.loc[("e", "f")].tolist() == [1, pytest.approx(0.5, abs=0.05)]
    assert all(table.loc[arc].min() > 0.8 for arc in ARCS)
    assert set(search.averaged_graph().edges) == set(search.causal_graph_.edges)
    pd.testing.assert_frame_equal(AGS(n_bootstrap=30, n_jobs=2).fit(data[::-1]).arc_confidence_, search.arc_confidence_)
    with pytest.raises(ValueError, match="n_bootstrap"):
        search.set_params(n_bootstrap=0).fit(data).averaged_graph()


def test_the_bootstrap_runs_on_multiprocessing():
    expected = AGS(n_bootstrap=6).fit(COLLIDER).arc_confidence_
    with joblib.parallel_config("multiprocessing"):
        pd.testing.assert_frame_equal(AGS(n_bootstrap=6, n_jobs=2).fit(COLLIDER).arc_confidence_, expected)


def test_integer_categories_are_judged_as_categories():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": np.tile([0, 1, 2], 200), "c": rng.integers(2, size=600), "d": np.repeat([0, 1], 300)})
    data["b"] = (data.a == 1).astype(int)  # uncorrelated with a
    search = AGS().fit(data)
    assert search.score(data) == search.score(data.astype(str)) == 1


def test_classic_state_counts_equal_those_of_pgmpy():
    data = COLLIDER.assign(_weight=RNG.random(600))
    for arguments in [("c",), ("d", ["c", "a"]), ("d", ["c", "a"], True), ("d", ["a", "c"], False, False)]:
        found, expected = (kind(data).state_counts(*arguments) for kind in (AGSEstimator, StructureEstimator))
        np.testing.assert_allclose(found, expected)
        assert list(found.columns) == list(expected.columns) and list(found.index) == list(expected.index)


def test_alarm_is_mostly_recovered_with_half_its_cells_missing():
    truth = shipped("alarm")
    assert len(skeleton(arcs(draw(truth, 1000, holes=0.5))) ^ skeleton(truth.edges)) <= 18


def test_both_apis_clone_pickle_and_score():
    before, search = COLLIDER.copy(), pickle.loads(pickle.dumps(clone(AGS(max_indegree=3)).fit(COLLIDER)))
    classic = AGSEstimator(COLLIDER)
    assert isinstance(classic, StructureEstimator) and set(classic.estimate(max_indegree=3).edges) == ARCS
    assert search.score(true_graph=DAG(ARCS)) == 0
    assert 0 <= search.score(COLLIDER.reindex(range(605)).astype("category").iloc[:, ::-1]) <= 1
    assert len(arcs(COLLIDER.to_numpy())) == 3
    pd.testing.assert_frame_equal(COLLIDER, before)


@pytest.mark.parametrize("allowed", [True, False])
def test_the_bar_honours_the_configuration_of_pgmpy(allowed, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(config, "SHOW_PROGRESS", allowed)
    arcs(COLLIDER)
    assert ("AGS" in capsys.readouterr().err) == allowed


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    from numba.core import caching

    from pgmpy_ext.compiled import kernel

    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(lambda x: x + 1)(1) == 2


def test_decimals_are_measurements():
    assert arcs(measurements().map(Decimal)) == ARCS
