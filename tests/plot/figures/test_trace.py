"""`plot.trace`, `plot.convergence` and `plot.save_csv`."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

from polydist import distance, enclosing_ball, plot
from tests.plot.support import ZIGZAG, assert_legible, get_xy

POINTS = np.random.default_rng(1).uniform(size=(80, 2))


@pytest.mark.parametrize(
    "method", ["auto", "kozinec", "mdm", "away", "pairwise", "smo", "wolfe", "gjk", "clarkson"]
)
def test_each_distance_method_at_a_step(method):
    run = distance(ZIGZAG, method=method, max_iter=30, trace=True)
    k = min(1, len(run.trace) - 1)
    picture = plot.trace(run, step=k)
    assert_allclose(get_xy(picture["later_steps"])[-1], run.trace[k].points[0], atol=1e-12)
    assert_legible(picture)
    assert_legible(plot.trace(run))


@pytest.mark.parametrize(
    "method",
    ["auto", "welzl", "badoiu_clarkson", "core_set", "yildirim", "yildirim_away", "clarkson"],
)
def test_each_ball_method_at_a_step(method):
    ball = enclosing_ball(POINTS, method=method, max_iter=40, trace=True)
    for k in 0, len(ball.trace) // 2:
        picture = plot.trace(ball, step=k)
        step = ball.trace[k]
        circle = get_xy(picture.artists.get("cover") or picture["ball"])
        assert_allclose(np.hypot(*(circle - step.center).T), step.upper)
        assert_legible(picture)


def test_core_points_are_numbered_in_insertion_order():
    ball = enclosing_ball(POINTS, method="core_set", trace=True)
    order = dict.fromkeys(row for step in ball.trace for row in step.core_set)
    rows = [row for row in order if row in ball.core_set]
    assert_allclose(get_xy(plot.ball(ball)["core_set"]), POINTS[rows])


def test_quartiles_of_ball_errors_stay_under_their_bound():
    point_sets = np.random.default_rng(0).normal(size=(5, 50, 8))
    runs = [
        enclosing_ball(X, method="badoiu_clarkson", max_iter=60, trace=True) for X in point_sets
    ]
    errors = [
        run.trace.to_frame().upper.cummin().to_numpy()[1::10] / enclosing_ball(X).radius - 1
        for X, run in zip(point_sets, runs, strict=True)
    ]
    picture = plot.convergence({"simple": runs})
    series = picture.scene.series_data
    assert_allclose(get_xy(picture["run0"])[::10, 1], np.median(errors, axis=0))
    assert_allclose(series["simple, upper quartile"][1::10, 1], np.sort(errors, axis=0)[3])
    assert (series["simple, upper quartile"][1:, 1] <= series["bound"][:, 1]).all()
    assert_legible(picture)


def test_the_gap_stays_under_its_bound():
    run = distance(ZIGZAG, method="gilbert", max_iter=100, trace=True)
    series = plot.convergence(run, show="gap").scene.series_data
    assert (series["Gilbert"][2:, 1] <= series["bound"][:, 1]).all()


def test_kernel_trace_is_drawn_as_a_bounds_chart():
    run = distance(POINTS, POINTS + 1, kernel="rbf", method="gilbert", max_iter=50, trace=True)
    picture = plot.trace(run)
    exact = distance(POINTS, POINTS + 1, kernel="rbf").value
    assert get_xy(picture["lower"])[:, 1].max() <= exact <= get_xy(picture["upper"])[:, 1].min()
    assert_legible(picture)
    assert_legible(plot.convergence(run))


def test_save_csv_writes_the_plotted_series(tmp_path):
    run = distance(ZIGZAG, method="gilbert", max_iter=10, trace=True)
    picture = plot.convergence({"=1+1, $5": run})
    rows = list(csv.reader(plot.save_csv(picture, tmp_path / "a.csv").read_text().splitlines()))
    exported = [[float(x), float(y)] for name, x, y in rows[1:] if name == "'=1+1, $5"]
    assert exported == get_xy(picture["run0"]).tolist()


@pytest.mark.parametrize(("width", "expected"), [(1, "zig-zags"), (1e4, "has not converged")])
def test_title_names_a_zig_zag_only_if_it_is_visible(width, expected):
    points = np.array(ZIGZAG) * [width, 1]
    result = distance(points, method="gilbert", trace=True, max_iter=50)
    assert expected in repr(plot.trace(result))
