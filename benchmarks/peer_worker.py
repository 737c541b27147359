"""The worker process that times oneDAL, coal and CVXPY. It runs on Python 3.14, without polydist.

``python -m benchmarks.peer_worker MODULE`` imports the peer's module and sends the Python version.
It then reads pickled (function name, arguments) requests from stdin, and writes each pickled
(seconds, result) to stdout. Arguments and results hold only built-in types and NumPy arrays.
"""

import importlib
import math
import os
import pickle
import platform
import sys
import warnings
from functools import partial

import numpy as np

from benchmarks.harness import measure_time


def _fit_onedal(estimator_name, X, y, parameters):
    estimator_class = getattr(importlib.import_module("sklearnex.svm"), estimator_name)
    return estimator_class(**parameters).fit(X, y)


def time_onedal_fit(estimator_name, X, y, parameters, duration):
    """Time a fit. The result holds the fitted attributes that define the objective value."""
    seconds, model = measure_time(partial(_fit_onedal, estimator_name, X, y, parameters), duration)
    names = "dual_coef_", "support_", "intercept_", "classes_"
    return seconds, {name: getattr(model, name) for name in names if hasattr(model, name)}


def time_onedal_predict(estimator_name, X, y, parameters, X_test, duration):
    """Fit a model, and time its prediction on `X_test`."""
    model = _fit_onedal(estimator_name, X, y, parameters)
    return measure_time(partial(model.predict, X_test), duration)


def time_onedal_grid_search(X, y, grid, fold_count):
    """Time one `GridSearchCV` of an SVC. The result is its best score."""
    estimator = importlib.import_module("sklearnex.svm").SVC()
    search = importlib.import_module("sklearn.model_selection").GridSearchCV
    seconds, result = measure_time(partial(search(estimator, grid, cv=fold_count).fit, X, y), 0)
    return seconds, float(result.best_score_)


def _build_coal_shape(coal, shape):
    """Convert a tuple of semi-axes to an ellipsoid, and points to a hull with its edge graph."""
    if isinstance(shape, tuple):
        return coal.Ellipsoid(*shape)
    vertices = coal.StdVec_Vec3s()
    vertices.extend(list(shape))
    return coal.Convex.convexHull(vertices, False, None)


def _time_coal_queries(coal, queries, duration):
    def compute_distances():
        request = coal.DistanceRequest()
        request.enable_signed_distance = False
        result = coal.DistanceResult()
        values = []
        for a, pose_a, b, pose_b in queries:
            result.clear()
            values.append(coal.distance(a, pose_a, b, pose_b, request, result))
        return values

    return measure_time(compute_distances, duration)


def time_coal_pairs(A, B, duration):
    """Time the distances of the hulls of ``A[i]`` and ``B[i]``, excluding their construction."""
    coal = importlib.import_module("coal")
    identity = coal.Transform3s()
    queries = [
        (_build_coal_shape(coal, P), identity, _build_coal_shape(coal, Q), identity)
        for P, Q in zip(A, B, strict=True)
    ]
    return _time_coal_queries(coal, queries, duration)


def time_coal_construction(*point_sets):
    """Time the construction of the hulls of `point_sets`."""
    coal = importlib.import_module("coal")
    return measure_time(lambda: [_build_coal_shape(coal, P) for P in point_sets], 0)[0], None


def time_coal_poses(P, Q, poses, duration):
    """Time the distances between the hull of `P` and the hull of `Q` in each pose [M | t]."""
    coal = importlib.import_module("coal")
    a = _build_coal_shape(coal, P)
    b = _build_coal_shape(coal, Q)
    identity = coal.Transform3s()
    queries = [(a, identity, b, coal.Transform3s(pose[:, :3], pose[:, 3])) for pose in poses]
    return _time_coal_queries(coal, queries, duration)


def time_coal_single_query(shape_a, shape_b, translation, duration):
    """Time one signed distance query, with `shape_b` translated. The result is unsigned."""
    coal = importlib.import_module("coal")
    a = _build_coal_shape(coal, shape_a)
    b = a if shape_b is shape_a else _build_coal_shape(coal, shape_b)
    result = coal.DistanceResult()
    pose_b = coal.Transform3s(np.eye(3), translation)
    query = a, coal.Transform3s(), b, pose_b, coal.DistanceRequest(), result
    seconds, value = measure_time(lambda: result.clear() or coal.distance(*query), duration)
    return seconds, [abs(value)]


def time_cvxpy_ellipsoid(points):
    """Time maximizing log det A subject to ‖Ax + b‖ ≤ 1. The result is the log of the volume."""
    cvxpy = importlib.import_module("cvxpy")
    point_count, d = points.shape

    def solve_problem():
        A, b = cvxpy.Variable((d, d), PSD=True), cvxpy.Variable((1, d))
        constraint = cvxpy.norm(points @ A + np.ones((point_count, 1)) @ b, axis=1) <= 1
        return cvxpy.Problem(cvxpy.Maximize(cvxpy.log_det(A)), [constraint]).solve(cvxpy.CLARABEL)

    try:
        seconds, value = measure_time(solve_problem)
    except cvxpy.SolverError:  # Clarabel fails on some large inputs
        return math.inf, None
    return seconds, d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1) - float(value)


def serve_requests(peer_module):
    """Answer requests until stdin is closed."""
    # Reserve the original stdout for responses, and redirect the peers' own output to stderr.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    importlib.import_module(peer_module)
    warnings.simplefilter("ignore")
    response = platform.python_version()
    while True:
        pickle.dump(response, responses)
        responses.flush()
        try:
            function_name, args = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        response = globals()[function_name](*args)


if __name__ == "__main__":
    serve_requests(sys.argv[1])
