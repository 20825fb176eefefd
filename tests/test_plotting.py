"""What the plots draw."""

from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import FancyArrowPatch, Polygon
from matplotlib.text import Text
from networks import draw, graph, random_model, shipped
from pgmpy.base import DAG, PDAG

from pgmpy_ext import CMAP, ChiMergeDiscretizer, DecisionNetwork, EntropyAdaptive, P, Source, Transfer, information_flow
from pgmpy_ext import plotting as plots
from pgmpy_ext.estimators import CMAPEstimator
from pgmpy_ext.plotting.canvas import BLUE, RED
from pgmpy_ext.plotting.network import STYLES

matplotlib.use("Agg")
BAD = r"$\oops$"  # drawing fails if matplotlib takes this for mathematics
MODEL = random_model(0, [(BAD, "y")], {BAD: [BAD, "b", "c"], "y": [BAD, "no"]})
DATA = draw(MODEL, 40)
ENTRIES = [P(BAD, state) for state in (BAD, "b", "c")]
ORDERED = [ENTRIES[0] >= ENTRIES[1], ENTRIES[1] >= ENTRIES[2]]
POSTERIOR = EntropyAdaptive().fit(MODEL, DATA).posterior_
NUMBERS = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 2)), columns=[BAD, "y"])
CLASSES = pd.Series(np.where(NUMBERS[BAD] > 0.5, BAD, "_low"), name=BAD)
pytestmark = pytest.mark.filterwarnings("ignore:The data contradict")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "plot",
    [
        lambda ax: plots.plot_network(MODEL, ax=ax),
        lambda ax: plots.plot_table(EntropyAdaptive().fit(MODEL, DATA), "y", ax=ax),
        lambda ax: plots.plot_region(CMAP(ORDERED).fit(MODEL, DATA), ENTRIES, ax=ax),
        lambda ax: plots.plot_region(CMAPEstimator(MODEL, DATA, ORDERED), ENTRIES[:2], ax=ax),
        lambda ax: plots.plot_source_weights(CMAP(prior=Transfer(Source(MODEL, name=BAD))).fit(MODEL, DATA), ax=ax),
        lambda ax: plots.plot_answers({BAD: POSTERIOR.query(ENTRIES[0])}, ax=ax),
        lambda ax: plots.plot_answers(POSTERIOR.predict_proba(DATA[:3], BAD), "b", ax=ax),
        lambda ax: plots.plot_sensitivity(POSTERIOR.sensitivity(P("y", "no")), ax=ax),
        lambda ax: plots.plot_flow(information_flow(NUMBERS), ax=ax),
        lambda ax: plots.plot_bins(ChiMergeDiscretizer().fit(NUMBERS, CLASSES), NUMBERS, BAD, CLASSES, ax=ax),
    ],
)
def test_a_plot_uses_the_given_axes_and_keeps_names_as_text(plot):
    figure, ax = plt.subplots()
    assert plot(ax) is ax
    figure.canvas.draw()
    assert any(BAD in text.get_text() for text in figure.findobj(Text))


def test_parents_lie_above_children_and_no_names_overlap():
    model = shipped("alarm")
    ax = plots.plot_network(model)
    ax.figure.canvas.draw()
    boxes = {text.get_text(): text.get_window_extent() for text in ax.texts}
    assert all(boxes[parent].y0 > boxes[child].y1 for parent, child in model.edges)
    assert not any(a.overlaps(b) for a, b in combinations(boxes.values(), 2))


def test_arcs_are_marked_against_the_reference_and_by_strength():
    confidence = pd.DataFrame({"from": ["a", "c"], "to": ["b", "b"], "strength": [1, 0.4]})
    ax = plots.plot_network(DAG(["ab", "cb", "ad"]), confidence, DAG(["ab", "bc", "cd"]))
    arrows = {
        to_hex(p.get_edgecolor()).upper(): p.get_linewidth() for p in ax.patches if isinstance(p, FancyArrowPatch)
    }
    assert set(arrows) == {colour for colour, _ in STYLES.values()}
    assert arrows[STYLES["correct"][0]] > arrows[STYLES["reversed"][0]] > arrows[STYLES["extra"][0]]


@pytest.mark.parametrize(
    ("network", "n_arcs"),
    [(PDAG(["ab"], ["bc"]), 2), (nx.DiGraph(["ab", "bc", "ca"]), 3), (graph([], "abcdefg"), 0)],
)
def test_undirected_edges_cycles_and_lone_nodes_are_drawn(network, n_arcs):
    ax = plots.plot_network(network)
    assert (len(ax.texts), sum(isinstance(patch, FancyArrowPatch) for patch in ax.patches)) == (len(network), n_arcs)


def test_a_utility_has_its_own_shape():
    network = DecisionNetwork(MODEL).add_decision("act", [0, 1], ["y"]).add_utility("gain", ["act"], [0, 1])
    assert sum(isinstance(patch, Polygon) for patch in plots.plot_network(network).patches) == 1


def test_the_table_plot_shows_the_estimates():
    estimator = EntropyAdaptive().fit(MODEL, DATA)
    ax = plots.plot_table(estimator, "y", state="no")
    np.testing.assert_allclose(ax.lines[0].get_xdata(), estimator.parameters_[1].values[1])


def test_the_region_of_three_ordered_entries_is_their_triangle():
    ax = plots.plot_region(CMAP(ORDERED).fit(MODEL, DATA), ENTRIES[:2])
    assert {tuple(corner) for corner in ax.patches[0].get_xy().round(3)} == {(1, 0), (0.5, 0.5), (0.333, 0.333)}
    np.testing.assert_allclose(ax.lines[1].get_xydata()[0], [11 / 18, 5 / 18], atol=1e-6)


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda: plots.plot_source_weights(EntropyAdaptive()), "needs a fitted Transfer"),
        (lambda: plots.plot_table(EntropyAdaptive().fit(MODEL, DATA), "y", "No"), "Did you mean 'no'"),
        (lambda: plots.plot_region(CMAP(ORDERED).fit(MODEL, DATA), [ENTRIES[0], P("y", "no")]), "with every parent"),
    ],
)
def test_what_cannot_be_drawn_is_refused(plot, message):
    with pytest.raises(ValueError, match=message):
        plot()


@pytest.mark.parametrize("name", ["sachs", "insurance"])
def test_the_strengths_of_arcs_do_not_overlap(name):
    confidence = pd.DataFrame(list(shipped(name).edges), columns=["from", "to"]).assign(strength=0.88)
    ax = plots.plot_network(shipped(name), confidence)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == len(shipped(name)) + len(confidence)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_answers_are_drawn_as_given_and_marked_where_they_cross_the_threshold():
    answers = pd.DataFrame([[0.2, 0.1, 0.3], [0.6, 0.4, 0.9]], ["sure", "open"], ["estimate", "lower", "upper"])
    ax = plots.plot_answers(dict(answers.iterrows()), threshold=0.5)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["sure", "open"]
    np.testing.assert_allclose([line[:, 0] for line in ax.collections[0].get_segments()], answers[["lower", "upper"]])
    assert [to_hex(colour).upper() for colour in ax.collections[0].get_colors()] == [BLUE, RED]
    with pytest.raises(ValueError, match="Choose one with state="):
        plots.plot_answers(POSTERIOR.predict_proba(DATA, BAD))


def test_sensitivities_are_bars_and_bins_read_as_ranges():
    table = pd.DataFrame({"node": "ill", "parents": [{"bmi": "from_27p85"}, {"sex": "f"}, {}], "rows": 3})
    ax = plots.plot_sensitivity(table.assign(share=[0.7, 0.3, 0]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["ill | bmi ≥ 27.85", "ill | sex = f"]
    assert [bar.get_width() for bar in ax.patches] == [0.7, 0.3]
