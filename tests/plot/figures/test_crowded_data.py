"""Default figures of data with outliers, overlapping classes or many names."""

import networkx as nx
import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from polydist import ReducedHull, distance, enclosing_ball, plot, svm
from tests.plot.support import assert_legible, find_overlaps, get_text_box, get_xy

POINTS = np.random.default_rng(0).normal(size=(60, 2))
LABELS = np.arange(60) % 2
WITH_OUTLIER = np.vstack([[0, 5000], POINTS[1:]]) + np.outer(LABELS, [6, 0])


def draw_margin(model, **view):
    return plot.margin(model.fit(WITH_OUTLIER, LABELS), WITH_OUTLIER, LABELS, **view)


OUTLIER_FIGURES = {
    "hull": lambda **view: plot.hull(WITH_OUTLIER, **view),
    "hulls": lambda **view: draw_margin(svm.HullSVC(), **view),
    "kernel": lambda **view: draw_margin(svm.SVC(gamma=0.1), **view),
}


@pytest.mark.parametrize("figure", OUTLIER_FIGURES)
def test_an_arrow_with_its_value_replaces_an_extreme_outlier(figure):
    picture = OUTLIER_FIGURES[figure]()
    low, high = picture.ax.get_ylim()
    assert np.ptp(POINTS[1:, 1]) > 0.5 * (high - low)
    names = picture.artists.keys() & {"points", "points_a", "points_b"}
    assert sum(len(get_xy(picture[name])) for name in names) == 59
    assert picture["outlier_label_0"].get_text() == "1 point\nat $5000$"
    tail, tip = get_xy(picture["outlier_arrow_0"])
    assert [tail[0], tip[0]] == pytest.approx([0, 0], abs=1e-9)
    assert tail[1] < tip[1] < high
    assert_legible(picture)
    assert OUTLIER_FIGURES[figure](aspect="auto").scene.chart_axes[1].limits[1] >= 5000


def test_a_ball_shows_its_outlier():
    assert plot.ball(enclosing_ball(WITH_OUTLIER)).scene.chart_axes[1].limits[1] >= 5000


def test_small_reduced_hulls_share_one_label_without_a_leader_line():
    picture = plot.distance(distance(POINTS[::2] + 0.5, POINTS[1::2] - 0.5, mu=1 / 28))
    assert picture["mu_a"].get_text() == "reduced hulls:\n$\\mu = 1/28$"
    assert not {"mu_b", "mu_a_leader"} & picture.artists.keys()
    assert_legible(picture)


def test_names_of_intersecting_hulls_are_outside_the_other_hull():
    square = np.array([[0, 0], [4, 0], [4, 3], [0, 3]])
    picture = plot.distance(distance(square, square + np.array([1.5, 0.5])))
    for name, other in ("name_a", "hull_b"), ("name_b", "hull_a"):
        assert not shapely.Polygon(get_xy(picture[other])).contains(
            shapely.Point(picture[name].get_position())
        )


def test_kernel_lift_of_unbalanced_overlapping_classes_has_a_boundary():
    picture = plot.kernel_lift(POINTS, np.arange(60) % 6 == 0)
    assert {"0.boundary", "1.section"} <= picture.artists.keys()


def test_ball_fills_the_last_frame_of_its_animation():
    picture = plot.steps(enclosing_ball(POINTS, method="core_set", trace=True))[-1]
    assert np.ptp(get_xy(picture["ball"])[:, 1]) > 0.6 * np.ptp(picture.ax.get_ylim())


def test_adjacent_core_points_are_not_numbered():
    points = np.vstack([POINTS * [0.25, 0.25], [[0, 1], [-0.03, -1], [0.03, -1]]])
    result = enclosing_ball(points)
    assert len(result.core_set) == 3
    assert "core_set_0" not in {label.name for label in plot.ball(result).scene.labels}


def test_gram_omits_class_names_that_would_overlap():
    classes = np.repeat(list("abcd"), [55, 1, 2, 2])
    picture = plot.gram(POINTS @ POINTS.T, y=classes)
    labels = picture.ax.get_yticklabels()
    assert not find_overlaps([(label.get_text(), get_text_box(label)) for label in labels])
    assert f"Too small to name: {4 - len(labels)} of the classes" in picture.scene.note


def test_long_node_names_get_even_spacing_or_are_omitted_among_many_edges():
    lollipop = nx.relabel_nodes(nx.lollipop_graph(12, 8), "protein {}".format)
    nodes = next(mark.xy for mark in plot.graph(lollipop).scene.marks if mark.name == "nodes")
    assert pdist(nodes).min() > 0.15
    clique = nx.relabel_nodes(nx.complete_graph(20), "protein {}".format)
    assert not plot.graph(clique).scene.labels
    assert len(plot.graph(clique, names=clique).scene.labels) == 20


@pytest.mark.parametrize(("scale", "outlier"), [(1e-6, 0), (1, 1e7)])
def test_outline_of_a_large_reduced_hull_is_accurate_at_the_scale_of_the_axes(scale, outlier):
    points = np.vstack([np.random.default_rng(1).normal(size=(600, 2)), [outlier, 0]])
    picture = plot.hull(ReducedHull(points * [1, scale], mu=0.1))
    outline = get_xy(picture["hull"]) / [1, scale]
    angles = np.linspace(1.7, 4.6, 50)  # away from the outlier
    directions = np.array([np.cos(angles), np.sin(angles)])
    expected = np.sort(points @ directions, axis=0)[-10:].mean(axis=0)
    assert (outline @ directions).max(axis=0) == pytest.approx(expected, abs=0.01)


def test_a_magnified_closest_pair_is_labelled_in_the_inset():
    picture = plot.distance(distance([[0, 0], [-5, 2], [-5, -2]], [[0.1, 0], [5, 2], [5, -2]]))
    inset = shapely.Polygon(get_xy(picture["magnifier"]))
    for name in "p_label", "q_label":
        assert inset.contains(shapely.Point(picture[name].get_position()))
    assert_legible(picture)


def test_title_states_that_duplicate_vertices_keep_a_reduced_hull_unchanged():
    points = np.repeat(POINTS[:5], 3, axis=0)
    assert "unchanged" in plot.hull(ReducedHull(points, mu=1 / 3)).scene.title
    assert "shrinks" in plot.hull(ReducedHull(points, mu=1 / 4)).scene.title
