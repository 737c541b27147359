"""Default figures of real tables: the data fills the figure, and no mark is missing."""

import re
from functools import cache

import numpy as np
import pytest
import shapely
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from polydist import (
    ConvexHull,
    ball_steps,
    critical_mu,
    distance,
    enclosing_ball,
    plane_hull,
    plot,
    svm,
)
from tests.plot.support import assert_legible, find_overlaps, get_xy

WINE = "wine", ("alcohol", "proline")  # the ranges differ by a factor of 370
COLLINEAR = "breast_cancer", ("mean radius", "mean perimeter")  # the correlation is 0.998
TABLES = [
    WINE,
    ("wine", ("flavanoids", "color_intensity")),
    ("wine", ("magnesium", "hue")),
    ("iris", ("petal length (cm)", "sepal width (cm)")),
    ("wine", ("alcohol", "flavanoids", "proline")),
    ("breast_cancer", ("mean radius", "mean perimeter", "mean area")),
    COLLINEAR,
]


@cache
def load_table(name, columns):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame.query("target < 2")
    frame = frame[:: 1 + len(frame) // 150]
    return frame[list(columns)], frame["target"]


def plot_distance(X, y):
    P, Q = X[y == 1], X[y == 0]
    mu = max(min(0.7 * critical_mu(P, Q), 0.5), 1 / min(len(P), len(Q)))
    return plot.distance(distance(P, Q, mu=mu))


FIGURES = {
    "hull": (lambda X, y: plot.hull(X), "points hull vertices"),
    "distance": (plot_distance, "hull_a hull_b outer_hull_a pair p q boundary"),
    "ball": (lambda X, y: plot.ball(enclosing_ball(X)), "points ball center core_set"),
    "margin": (
        lambda X, y: plot.margin(svm.HullSVC().fit(X, y), X, y),
        "hull_a hull_b pair p q boundary slab_edges margin_a margin_b support_vectors",
    ),
}


def get_page_points(picture):
    """Return the drawn input points as fractions of the axes."""
    names = [name for name in picture.artists if name in ("points", "points_a", "points_b")]
    xy = np.vstack([get_xy(picture[name]) for name in names])
    return (picture.ax.transData + picture.ax.transAxes.inverted()).transform(xy)


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize("table", TABLES, ids=lambda table: ",".join(table[1]))
def test_data_fills_the_figure_and_no_mark_is_missing(table, figure):
    X, y = load_table(*table)
    create_picture, mark_names = FIGURES[figure]
    picture = create_picture(X, y)
    xy = get_page_points(picture)
    assert len(xy) == len(X)
    assert ((xy > 0) & (xy < 1)).all()
    assert np.ptp(xy, axis=0).min() > 0.28
    min_area = 0.01 if figure == "ball" else 0.2  # the ball must be in view too
    assert shapely.MultiPoint(xy).convex_hull.area > min_area
    view = shapely.box(*picture.ax.bbox.extents)
    for name in mark_names.split():
        pixels = picture.ax.transData.transform(get_xy(picture[name]))
        assert shapely.MultiPoint(pixels).convex_hull.intersects(view), name
    assert_legible(picture)
    if X.shape[1] == 2:
        assert (picture.ax.get_xlabel(), picture.ax.get_ylabel().split(" − ")[0]) == table[1]
        x_scale, y_scale = picture.ax.transData.get_matrix().diagonal()[:2]
        is_equal = x_scale == pytest.approx(y_scale, rel=1e-6)
        assert is_equal == ("different scales" not in picture.scene.note)
        assert is_equal or "right_angle" not in picture.artists
    elif figure != "ball":
        assert "different scales" in picture.scene.note
        texts = [text.get_text() for text in picture["legend"].get_texts()]
        assert [text.partition(": ")[2] for text in texts] == list(table[1])


def test_marks_with_separate_scales_are_on_the_level_sets_of_the_model():
    X, y = (values.to_numpy() for values in load_table(*WINE))
    model = svm.SVC(kernel="linear").fit(X, y)
    picture = plot.margin(model, X, y)

    def evaluate_on(name):
        return model.decision_function(get_xy(picture[name]))

    assert_allclose(evaluate_on("boundary"), 0, atol=1e-9)
    assert_allclose(np.abs(evaluate_on("slab_edges")), 1)
    assert_allclose(evaluate_on("margin_a"), [0, 1], atol=1e-9)
    assert_allclose(np.abs(evaluate_on("slacks")[1::2]), 1)


def test_stretched_3d_plane_passes_through_the_midpoint_and_separates_the_classes():
    X, y = load_table(*TABLES[4])
    result = distance(X[y == 1], X[y == 0], mu=1 / 30)
    picture = plot.distance(result)
    matrix = picture.scene.coordinate_system.spatial_frame.matrix
    assert_allclose(get_xy(picture["points_a"]), X[y == 1].to_numpy() @ matrix.T)
    assert_allclose(get_xy(picture["foot"])[0], matrix @ np.mean(result.points, axis=0))
    assert "right_angle" not in picture.artists
    assert "different scales" not in plot.distance(result, aspect="equal").scene.note


def test_column_names_reach_every_kind_of_figure():
    X, y = load_table(*WINE)
    run = distance(X[y == 1], X[y == 0], mu=1 / 30, method="gilbert", max_iter=5, trace=True)
    pictures = [
        plot.hull(ConvexHull(X)),
        plot.ball(enclosing_ball(ConvexHull(X))),
        plot.ball(ball_steps(X).finish()),
        plot.distance(distance(X)),
        plot.trace(run),
        plot.steps(run)[0],
        plot.trace(plane_hull(X, trace=True)),
        plot.margin(svm.HullSVC().fit(X, y)),
        plot.margin(make_pipeline(StandardScaler(), svm.OneClassSVM()).fit(X), X),
    ]
    for picture in pictures:
        assert tuple(axis.label.partition(",")[0] for axis in picture.scene.chart_axes) == WINE[1]
        assert picture.scene.note.count("different scales") == 1


def test_overview_of_a_cropped_ball_is_a_circle_around_all_points():
    X, _ = load_table(*WINE)
    picture = plot.ball(enclosing_ball(X))
    center, circle, points = (
        picture.ax.transData.transform(get_xy(picture[f"overview_{name}"]))
        for name in ("center", "ball", "points")
    )
    radii = np.hypot(*(circle - center).T)
    assert_allclose(radii, radii[0])
    assert np.hypot(*(points - center).T).max() == pytest.approx(radii[0])
    assert get_xy(picture["overview_ball"])[:, 0].min() > get_xy(picture["ball"])[:, 0].max()
    assert "overview" in plot.margin(svm.SVDD(kernel="linear").fit(X), X).artists
    assert "overview" not in plot.draw(plot.Sketch.of(picture).drop("overview")).artists
    assert "overview" not in plot.ball(enclosing_ball(X), aspect="equal").artists


def test_theme_words_apply_to_the_scales_line_but_not_to_the_user_subtitle():
    theme = {"words": {"The two axes have different scales": "Ungleiche Achsen", "wine": "Wein"}}
    sketch = plot.Sketch(note="wine").points(load_table(*WINE)[0])
    picture = plot.draw(sketch, aspect="auto", theme=theme)
    assert picture["note"].get_text() == "wine\nUngleiche Achsen"


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_collinear_columns_are_sheared_as_the_axis_label_states(kernel):
    X, y = load_table(*COLLINEAR)
    model = svm.SVC(kernel=kernel).fit(X.to_numpy(), y)
    picture = plot.margin(model, X.to_numpy(), y)
    slope = float(
        re.fullmatch(r"\$x_2\$ − \$([\d.]+)\\;\{\\times\}\$ \$x_1\$", picture.ax.get_ylabel())[1]
    )
    x1, x2 = get_xy(picture["points_a"]).T
    assert_allclose(np.column_stack([x1, x2]), X[y == 1])
    low, high = picture.ax.get_ylim()
    assert_allclose(get_page_points(picture)[-len(x1) :, 1], (x2 - slope * x1 - low) / (high - low))
    assert_allclose(model.decision_function(get_xy(picture["boundary"])), 0, atol=1e-3)
    assert f"(y - {slope:g} * x)" in picture.to_tikz()
    assert "trend" in picture.scene.note
    assert plot.margin(model, X.to_numpy(), y, aspect="auto").scene.chart_axes[1].label == "$x_2$"


def test_clearing_the_axes_removes_the_shear():
    ax = Figure().subplots()
    for _ in range(2):
        picture = plot.hull(load_table(*COLLINEAR)[0], ax=ax)
        assert np.ptp(get_page_points(picture), axis=0) == pytest.approx(0.8, abs=0.2)
    ax.clear()
    assert_allclose(ax.transData.transform([1, 1]), ax.bbox.max)


@pytest.mark.parametrize("table", [WINE, COLLINEAR, TABLES[4]])
def test_user_subtitle_keeps_the_line_about_the_scales(table):
    picture = plot.hull(load_table(*table)[0], note="Data")
    assert re.fullmatch("Data\n.* different scales", picture.scene.note)
    redrawn = plot.draw(plot.Sketch.of(picture, note="Rows"))
    assert redrawn.scene.note == picture.scene.note.replace("Data", "Rows")
    assert plot.draw(plot.hull(load_table(*table)[0], note="")).scene.note == ""


def test_long_column_and_class_names_fit():
    X, y = load_table(*WINE)
    X = X.add_suffix(", as measured in the finished wine by the laboratory")
    y = y.map("Cultivar {} of the Piedmont region".format)
    picture = plot.margin(svm.HullSVC().fit(X, y), X, y)
    assert {text.get_text() for text in picture["legend"].get_texts()} == set(y)
    assert plot.Sketch.of(picture).drop("name_a", "name_b").legend is None
    picture.figure.draw_without_rendering()
    artists = picture.ax.xaxis.label, picture.ax.yaxis.label, picture["note"], picture["legend"]
    boxes = [shapely.box(*artist.get_window_extent().extents) for artist in artists]
    assert not find_overlaps(list(enumerate(boxes)))
    assert shapely.box(*picture.figure.bbox.extents).contains(boxes).all()


def test_point_of_both_classes_is_drawn_in_both_colors():
    picture = plot.distance(distance([[0, 0], [2, 1], [0, 3]], [[2, 1], [4, 0], [4, 4]]))
    assert get_xy(picture["points_a_hidden"]).tolist() == [[2, 1]]


@pytest.mark.parametrize("dimension", [2, 3, 5])
def test_classifier_with_zero_normal_still_shows_the_data(dimension):
    X = datasets.load_wine().data[::3, :dimension]
    X, y = np.vstack([X, X, X]), np.repeat([0, 1, 1], len(X))
    picture = plot.margin(svm.SVC(kernel="linear").fit(X, y), X, y)
    assert np.ptp(get_page_points(picture), axis=0).min() > 0.4
    assert "slab_edges" not in picture.artists


def test_many_support_rings_are_drawn_below_the_points():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = svm.SVC(kernel="linear").fit(X[:, [0, 2]], y)
    picture = plot.margin(model, X[:, [0, 2]], y)
    assert len(get_xy(picture["support_vectors"])) == len(model.support_) > 100
    assert picture["support_vectors"].zorder < picture["points_a"].zorder


def test_one_outlier_does_not_flatten_a_3d_hull():
    X = datasets.load_breast_cancer().data[:, [0, 1, 4]]
    X[1, 1] = 400
    assert np.ptp(get_page_points(plot.hull(X)), axis=0).min() > 0.5


def test_adjacent_core_points_are_not_numbered():
    picture = plot.ball(enclosing_ball([[0, 0.001], [0, -0.001], [9, 0], [4, 3], [4, -3]]))
    assert len(get_xy(picture["core_set"])) == 3
    assert "core_set_0" not in picture.artists
