"""Related data sets, graphs and models in the structure search."""

import numpy as np
import pandas as pd
import pytest
from networks import draw, shipped
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_ext import AGS, Source

TRUTH = shipped("child")
OWN = draw(TRUTH, 80)
LARGE = draw(TRUTH, 1500, seed=1)
UNRELATED = LARGE.set_axis(np.random.default_rng(0).permutation(LARGE.columns), axis=1)


def wrong_links(search):
    return len(set(map(frozenset, search.causal_graph_.edges)) ^ set(map(frozenset, TRUTH.edges)))


@pytest.mark.parametrize(
    "source",
    [
        Source(data=LARGE),
        Source(data=LARGE.map(str.upper)),
        Source(data=draw(TRUTH, 1500, seed=1, holes=0.1)),
        Source(model=TRUTH),
        Source(model=DAG(TRUTH.edges)),
    ],
)
def test_a_related_source_is_trusted_and_mends_the_graph(source):
    search = AGS(sources=source).fit(OWN)
    assert wrong_links(search) <= 2 and wrong_links(AGS().fit(OWN)) >= 8
    assert search.source_trust_["source 1"] > 0.8


@pytest.mark.parametrize("score", [None, "bic-d"])
def test_an_unrelated_source_is_not_trusted_and_does_no_harm(score):
    search = AGS(scoring_method=score, sources=[Source(data=UNRELATED)]).fit(OWN)
    assert search.source_trust_.iloc[0] < 0.25
    assert wrong_links(search) <= wrong_links(AGS(scoring_method=score).fit(OWN)) + 1


def test_sources_that_lack_columns_add_up_beside_an_unrelated_one():
    sources = [
        Source(data=LARGE.drop(columns=["Age", "GruntingReport"]).assign(other=1), name="first"),
        Source(data=UNRELATED, name="unrelated"),
        Source(data=draw(TRUTH, 1500, seed=2).drop(columns=["CO2Report", "XrayReport"]), name="second"),
    ]
    search = AGS(sources=sources).fit(OWN)
    assert wrong_links(search) <= 2
    assert (search.source_trust_ > 0.5).to_dict() == {"first": True, "unrelated": False, "second": True}
    again = AGS(sources=sources).fit(OWN.iloc[::-1, ::-1])
    assert set(again.causal_graph_.edges) == set(search.causal_graph_.edges)


def test_a_path_through_a_variable_that_the_target_lacks_counts_as_an_arc():
    search = AGS(sources=Source(model=TRUTH)).fit(OWN.drop(columns="CO2"))
    assert search.causal_graph_.has_edge("LungParench", "CO2Report")


def test_a_source_cannot_overrule_the_rows_or_the_expert():
    data = draw(TRUTH, 1000, seed=3)
    graph = DAG([arc for arc in TRUTH.edges if arc != ("LVH", "LVHreport")] + [("Age", "CO2Report")])
    expert = ExpertKnowledge(forbidden_edges=[("Disease", "LVH"), ("LVH", "Disease")])
    found = AGS(sources=Source(model=graph), expert_knowledge=expert).fit(data).causal_graph_.to_undirected()
    assert found.has_edge("LVH", "LVHreport")
    assert not found.has_edge("Age", "CO2Report") and not found.has_edge("Disease", "LVH")


@pytest.mark.parametrize("n_rows", [30, 100])
def test_a_source_lends_no_confidence_to_noise(n_rows):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({name: rng.choice(states, n_rows) for name, states in TRUTH.states.items()})
    search = AGS(n_graphs=200, sources=Source(data=LARGE)).fit(noise)
    assert not (search.arc_confidence_.strength > 0.8).any() and search.source_trust_.iloc[0] < 0.5


@pytest.mark.parametrize("setting", [{"n_graphs": 200}, {"n_bootstrap": 10}])
def test_sources_inform_the_confidence(setting):
    averaged = AGS(sources=Source(data=LARGE), **setting).fit(OWN).averaged_graph()
    assert len(set(map(frozenset, averaged.edges)) ^ set(map(frozenset, TRUTH.edges))) <= 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sources": [Source(data=LARGE.add_prefix("x"))]}, "shares no variable"),
        ({"sources": [Source(data=LARGE.rename(columns={"Age": "age"}))]}, "has 'age' where"),
        ({"sources": [Source(data=LARGE[:1], name="tiny")]}, "In the source 'tiny'.*at least 2 rows"),
        ({"sources": [Source(model=TRUTH)], "method": "published"}, "has no effect"),
    ],
)
def test_bad_sources_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        AGS(**settings).fit(OWN)
