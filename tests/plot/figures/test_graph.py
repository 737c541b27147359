"""`plot.graph`, its node layout, and `plot.gram`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from polydist import plot
from polydist.kernels import Graph, Heat, Spectrum
from polydist.plot._figures.graph_layout import compute_graph_layout
from polydist.svm import NodeClassifier
from tests.plot.support import assert_legible, find_overlaps, get_text_box, get_xy

EDGES = [(1, 3), (2, 3), (3, 4), (4, 5)]
POSITIONS = {1: (0, 1), 2: (0, -1), 3: (1, 0), 4: (2, 0), 5: (3, 0)}


@pytest.mark.parametrize("theme", ["slide", "dark", "paper"])
def test_values_set_node_colors_and_sizes(theme):
    heat = Heat(EDGES)([1], [1, 2, 3, 4, 5])
    picture = plot.graph(EDGES, heat, positions=POSITIONS, label="$5 of $heat", theme=theme)
    nodes = picture["nodes"]
    assert_array_equal(nodes.get_array(), heat[0])
    assert_array_equal(nodes.get_offsets(), list(POSITIONS.values()))
    assert_array_equal(nodes.get_sizes().argsort(), heat[0].argsort())
    assert get_xy(picture["edges"]).tolist() == [
        [*POSITIONS[end]] for edge in EDGES for end in edge
    ]
    assert picture["colorbar"].get_xlim() == (0, heat.max())
    assert picture["colorbar_label"].get_text() == r"\$5 of \$heat"
    assert_legible(picture)


def test_signed_scale_is_symmetric_and_missing_values_are_blank():
    picture = plot.graph(EDGES, pd.Series({5: -1.0, 1: 3.0, 2: np.nan}), positions=POSITIONS)
    assert picture["nodes"].get_clim() == (-3, 3)
    assert picture["nodes"].get_array().tolist() == [3, -1]
    assert get_xy(picture["blank"]).tolist() == [[0, -1], [1, 0], [2, 0]]


def test_frames_share_the_colorbar_and_the_axes_position():
    values = [None, [0.5, 0, 0, 0, 0], [2.0, 1, 0, 0, 0], [-0.5, 0, 0, 0, 0]]
    frames = list(plot.steps([plot.graph(EDGES, v, positions=POSITIONS) for v in values]))
    assert {frame["nodes"].get_clim() for frame in frames[1:]} == {(-2, 2)}
    assert len({frame.ax.get_position().bounds for frame in frames}) == 1


def test_colorbar_labels_its_clipping_limit():
    label = plot.Formula("$e^t$")
    pictures = [
        plot.graph(EDGES, [max_value, 0, 0, 0, 0], limit=1, label=label) for max_value in (0.5, 7.0)
    ]
    for frame in plot.steps(pictures):
        assert frame["nodes"].get_clim() == (0, 1)
        assert frame["colorbar"].get_xticklabels()[-1].get_text() == r"$\geq\!1$"
        assert frame["colorbar_label"].get_text() == "$e^t$"


def test_model_shows_predictions_and_labeled_and_unreached_nodes():
    graph = Graph(EDGES, nodes=range(1, 7))
    model = NodeClassifier(graph, t=1).fit({1: "_left", 5: "right"})
    picture = plot.graph(graph, model, positions={**POSITIONS, 6: (3, 1)})
    assert get_xy(picture["class_1"]).tolist() == [[2, 0], [3, 0]]
    assert get_xy(picture["ringed"]).tolist() == [[0, 1], [3, 0]]
    assert get_xy(picture["blank"]).tolist() == [[3, 1]]
    texts = [text.get_text() for text in picture["legend"].get_texts()]
    assert texts == ["_left", "right", "unreachable", "labelled"]


@pytest.mark.parametrize(
    "graph",
    [
        nx.empty_graph(1),
        nx.empty_graph(20),
        nx.star_graph(30),
        nx.path_graph(600),
        nx.path_graph(3),
    ],
)
def test_layout_is_deterministic_with_distinct_positions(graph):
    positions = compute_graph_layout(Graph(graph))
    assert pdist(positions).min(initial=1) > 0.05
    drawn = get_xy(plot.graph(graph)["nodes"])
    assert_allclose(pdist(drawn) * np.ptp(positions[:, 0]), pdist(positions) * np.ptp(drawn[:, 0]))
    assert (abs(drawn) <= np.array([0.75, 0.5]) + 1e-12).all()


def test_the_layout_recovers_a_grid():
    grid = nx.grid_2d_graph(30, 20)
    assert np.corrcoef(pdist(compute_graph_layout(Graph(grid))), pdist(list(grid)))[0, 1] > 0.98


def test_a_gram_matrix_is_sorted_by_class():
    strings = ["aab", "bbb", "aaa", "abb"]
    picture = plot.gram(Spectrum(1), strings, ["x", "y", "x", "y"], title="A long title " * 4)
    assert_allclose(picture["matrix"].get_array(), Spectrum(1)(["aab", "aaa", "bbb", "abb"]))
    assert [text.get_text() for text in picture.ax.get_yticklabels()] == ["x", "y"]
    assert picture["value_1_1"].get_text() == "$9$"
    assert_legible(picture)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.graph(EDGES, [1.0, 2.0]), "2 entries for 5 nodes"),
        (lambda: plot.graph(EDGES, {9: 1.0}), "9 is not in the graph"),
        (lambda: plot.graph(EDGES, [np.inf] * 5), "not all finite"),
        (lambda: plot.graph(EDGES, positions=np.eye(5)), "5 coordinates"),
        (lambda: plot.graph(nx.path_graph(30), map(str, range(30))), "30 classes"),
        (lambda: plot.graph(EDGES, [1.0] * 5, limit=0), "limit=0"),
        (lambda: plot.gram(Spectrum()), "inputs X"),
        (lambda: plot.gram(np.eye(3), y=[1, 2]), "3 rows"),
    ],
)
def test_invalid_input_raises_a_specific_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_every_node_of_a_small_graph_with_long_names_is_named():
    graph = pytest.importorskip("networkx").davis_southern_women_graph()
    picture = plot.graph(graph)
    texts = [picture[f"name_{index}"] for index in range(len(graph))]
    assert [text.get_text().replace("\n", " ") for text in texts] == list(graph)
    assert not find_overlaps([(text.get_text(), get_text_box(text)) for text in texts])
