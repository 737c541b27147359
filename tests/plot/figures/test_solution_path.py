"""The chart of a solution path plots the path's weights."""

import numpy as np
import pytest

from polydist import plot
from polydist.svm import solution_path
from tests.plot.support import assert_legible, get_xy
from tests.svm.path.support import make_imbalanced_moons

SIX_POINTS = [[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, 0, 0, 0]


def test_six_points_against_mu():
    picture = plot.path(solution_path(*SIX_POINTS, kernel="linear"))
    np.testing.assert_allclose(get_xy(picture["breakpoints"])[::2, 0], [1 / 3, 1 / 2, 1])
    corners = {tuple(corner) for corner in get_xy(picture["positive_corners"]).round(9).tolist()}
    assert corners == {(0.5, 0.5), (0.5, 0), (1, 1), (1, 0)}
    assert_legible(picture)


@pytest.mark.parametrize("against", ["mu", "C"])
@pytest.mark.parametrize("settings", [{"kernel": "linear"}, {"gamma": 9}, {"tol": 1e-2}])
def test_every_drawn_point_is_a_weight(against, settings):
    path = solution_path(*make_imbalanced_moons(240), max_C=1e3, **settings)
    picture = plot.path(path, against=against)
    assert_legible(picture)
    is_normalized = picture.ax.get_xscale() == "log"
    for parameter, plotted_weight in get_xy(picture["negative_weights"])[::997]:
        weights = path.weights_at(**{against: parameter}) / (parameter if is_normalized else 1)
        assert np.abs(weights - plotted_weight).min() < 1e-6


def test_a_path_without_breakpoints():
    path = solution_path([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, 0, 0], kernel="linear")
    assert get_xy(plot.path(path, against="C")["positive_weights"])[:, 1] == pytest.approx(1)
    picture = plot.path(path)
    assert picture.ax.get_xlabel() == "$C$"
    assert "$w = 0$" in picture.scene.title
    with pytest.raises(ValueError, match="against='C'"):
        plot.path(path, against="mu")


def test_invalid_input_raises():
    with pytest.raises(ValueError, match="path must be a SolutionPath, got list"):
        plot.path([1, 2])
    with pytest.raises(ValueError, match="'mu' or 'C'"):
        plot.path(solution_path(*SIX_POINTS), against="nu")
