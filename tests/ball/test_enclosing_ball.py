"""The smallest enclosing ball, against known results and exact arithmetic."""

import dataclasses
import gzip
import itertools
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from polydist import ConvexHull, enclosing_ball
from polydist._core.certificates import accumulate_variance, bound_radius
from tests import exact
from tests.support import assert_matches, load_cases, require_data_file

integer_point_sets = st.integers(1, 3).flatmap(
    lambda d: st.lists(st.tuples(*[st.integers(-3, 3)] * d), min_size=1, max_size=7)
)


def assert_optimal(X, ball, rtol=1e-10):
    """Recompute both bounds from the center and the weights."""
    Y, weights = X - X[0], ball.weights
    assert ball.converged
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    standard_deviation = np.sqrt(weights @ ((Y - weights @ Y) ** 2).sum(axis=1))
    assert (
        np.linalg.norm(X - ball.center, axis=1).max()
        <= ball.radius
        <= standard_deviation * (1 + rtol)
    )


@pytest.mark.parametrize("case", load_cases("ball"))
def test_known_answers(case):
    points = np.array(case["input"]["points"], dtype=float)
    if "error" in case:
        with pytest.raises(ValueError, match="(?i)" + case["error"]):
            enclosing_ball(points)
        return
    ball = enclosing_ball(points)
    assert ball.converged
    assert_matches(ball.center, case, "center")
    assert_matches(ball.radius, case, "radius")


@given(integer_point_sets, st.sampled_from([-900, -500, 0, 500, 900]), st.sampled_from([0, 2**40]))
def test_against_exact_fractions(points, exponent, shift):
    X = (np.array(points, dtype=float) + shift) * 2.0**exponent
    ball, expected_squared_radius = enclosing_ball(X), exact.compute_squared_radius(X.tolist())
    assert ball.converged
    assert Fraction(ball.lower) ** 2 <= expected_squared_radius
    assert (
        exact.compute_max_squared_distance(X.tolist(), ball.center.tolist())
        <= Fraction(ball.radius) ** 2
    )
    assert ball.upper - ball.lower <= (1e-3 if shift else 1e-12) * 2.0**exponent


def create_degenerate_inputs():
    rng = np.random.default_rng(0)
    sphere = rng.normal(size=(1500, 40))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    cube = np.array(list(itertools.product([-1.0, 1.0], repeat=10)))
    angles = np.linspace(0, 2 * np.pi, 5000)
    return [
        pytest.param(sphere, id="sphere"),
        pytest.param(sphere * (1 + 1e-3 * rng.random((1500, 1))), id="nearly a sphere"),
        pytest.param(cube, id="cube"),
        pytest.param(cube * (1 - 1e-12 * rng.random((1024, 1))), id="nearly a cube"),
        pytest.param(np.c_[np.cos(angles), np.sin(angles)], id="circle in order"),
        pytest.param(rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 30)), id="flat"),
        pytest.param(rng.normal(size=(3000, 8)) * 10.0 ** np.arange(-4, 4), id="unscaled"),
        pytest.param(np.eye(300), id="simplex"),
        pytest.param(rng.random((300_000, 2)), id="many"),
        pytest.param(np.eye(5000, 2)[::-1] * [3, 4], id="two outliers"),
    ]


@pytest.mark.parametrize("X", create_degenerate_inputs())
def test_degenerate_inputs(X):
    with threadpool_limits(2):
        assert_optimal(X, enclosing_ball(X))


@pytest.mark.parametrize(("inlier_scale", "outlier"), [(0, 1e-200), (0, 1e200), (1e-150, 1e150)])
def test_outlier_outside_the_initial_sample(inlier_scale, outlier):
    X = inlier_scale * np.random.default_rng(0).random((3000, 2))
    X[1] = [outlier, 0]
    assert enclosing_ball(X).radius == pytest.approx(outlier / 2, rel=1e-12, abs=0)


@pytest.mark.parametrize("tol", [0.3, 0.1, 0.01])
@pytest.mark.parametrize("shape", [(500, 5), (500, 400), (8000, 100)])
def test_a_tolerance_gives_a_small_core_set(shape, tol):
    X = np.random.default_rng(1).normal(size=shape)
    ball = enclosing_ball(X, tol=tol)
    assert ball.converged
    assert ball.contains(X).all()
    assert ball.radius <= (1 + tol) * enclosing_ball(X[ball.core_set]).radius
    assert len(ball.core_set) <= 2 / tol + 1


def test_every_round_has_valid_bounds_and_truncation_is_reported():
    X = np.random.default_rng(2).random((20_000, 6))
    ball, truncated = enclosing_ball(X, trace=True), enclosing_ball(X, max_iter=0)
    assert len(ball.trace) == ball.n_iter + 1
    assert all(step.lower <= ball.upper and ball.lower <= step.upper for step in ball.trace)
    assert (truncated.converged, truncated.status) == (False, "max_iter")
    assert truncated.contains(X).all()


@pytest.mark.parametrize("variance_function", [None, accumulate_variance])
def test_certificate_is_valid_for_any_center_and_weights(variance_function):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(6, 2))
    expected_squared_radius = exact.compute_squared_radius(X.tolist())
    for _ in range(50):
        center, weights = rng.normal(size=2), rng.random(6)
        lower, upper, _ = bound_radius(
            X, center, np.arange(6), weights, variance_function=variance_function
        )
        assert lower**2 <= expected_squared_radius <= upper**2


def test_all_input_types_give_the_same_radius():
    X = np.random.default_rng(4).integers(-50, 50, size=(40, 2))
    inputs = [X.tolist(), X.astype(np.float32), np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2]]
    inputs += [pd.DataFrame(X), shapely.multipoints(X), shapely.points(X), ConvexHull(X)]
    assert {enclosing_ball(points).radius for points in inputs} == {enclosing_ball(X).radius}
    expected_radius = shapely.minimum_bounding_radius(shapely.multipoints(X))
    assert enclosing_ball(X).radius == pytest.approx(expected_radius)
    assert enclosing_ball(X).to_shapely().covers(shapely.multipoints(X))


def test_the_result_is_frozen_and_pickles():
    ball = enclosing_ball([[0, 0], [2, 0]], trace=True)
    assert repr(pickle.loads(pickle.dumps(ball))) == repr(ball)
    with pytest.raises(dataclasses.FrozenInstanceError):
        ball.radius = 3


@pytest.mark.parametrize(
    ("country", "radius"), [("italy", 6.51031923), ("switzerland", 2.27255517)]
)
def test_countries(country, radius):
    geometry = shapely.from_geojson(require_data_file(f"geometry/{country}.geojson").read_bytes())
    assert enclosing_ball(geometry).radius == pytest.approx(radius, abs=1e-8)


def test_bunny():
    with gzip.open(require_data_file("geometry/stanford-bunny.obj.gz"), "rt") as lines:
        ball = enclosing_ball(np.loadtxt([x[2:] for x in lines if x.startswith("v ")]))
    assert ball.radius == pytest.approx(0.100157115, abs=1e-9)
    assert ball.center == pytest.approx([-0.01976279, 0.10807048, -0.01096809], abs=1e-8)


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 1, 4999])
def test_single_non_finite_value_is_reported(invalid_value, row):
    X = np.random.default_rng(5).random((5000, 3))
    X[row, 2] = invalid_value
    with pytest.raises(ValueError, match=f"row {row}, column 2"):
        enclosing_ball(X)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-150, 0), (1e150, 0), (1, 1e12)])
@pytest.mark.parametrize("max_iter", [0, 1, None])
def test_cached_radius_matches_the_returned_center(scale, offset, max_iter):
    X = np.random.default_rng(0).normal(size=(3000, 5))
    X = X / np.linalg.norm(X, axis=1, keepdims=True) * scale + offset
    ball = enclosing_ball(X, max_iter=max_iter)
    max_distance = np.linalg.norm((X - ball.center) / scale, axis=1).max()
    assert max_distance <= ball.radius / scale <= max_distance * (1 + 1e-13)
    assert ball.converged or max_iter is not None


@pytest.mark.parametrize("scale", [0, 1e-200, 1e-80, 1, 1e80, 1e200])
@pytest.mark.parametrize("shape", [(1, 2), (2, 5), (30, 1), (30, 3), (256, 2), (60, 32)])
def test_small_array_gives_the_same_bits_as_a_run(shape, scale):
    X = scale * (np.random.default_rng(0).normal(size=shape).round(1) + 3)
    ball, expected = enclosing_ball(X), enclosing_ball(X, max_iter=100)
    assert repr(ball) == repr(expected)
    np.testing.assert_array_equal(ball.center, expected.center)
    np.testing.assert_array_equal(ball.weights, expected.weights)
    assert not np.shares_memory(ball.points, X)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e301])
@pytest.mark.parametrize("rows", [0, 7, slice(None)])
def test_small_array_is_validated(value, rows):
    X = np.random.default_rng(0).normal(size=(8, 3))
    X[rows, 1] = value
    with pytest.raises(ValueError, match="column 1"):
        enclosing_ball(X)
