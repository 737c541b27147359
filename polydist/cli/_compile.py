"""The subcommand ``compile``: fill the disk cache by solving a problem of every kind."""

import argparse
import tempfile
from collections.abc import Callable
from time import perf_counter

lazy import numpy as np
lazy from scipy.sparse import csr_array

from polydist.cli._arguments import Subparsers, add_subcommand
lazy from polydist import (
    ConvexHull,
    ReducedHull,
    compute_enclosing_ellipsoid,
    distance,
    distances,
    enclosing_ball,
    kernels,
    svm,
)
lazy from polydist._hull.boundary import normalize_rows
lazy from polydist._utils.arrays import Points
lazy from polydist._utils.jit import force_compilation, get_cache_directory
lazy from polydist._utils.out_of_core import MAX_UNCHUNKED_MAP_SIZE


def add_compile_parser(subparsers: Subparsers) -> None:
    """Declare ``polydist compile``."""
    add_subcommand(
        subparsers,
        "compile",
        run_compile,
        summary="compile all solvers now, for example in a container image",
        examples=[""],
    )


def run_compile(arguments: argparse.Namespace) -> None:
    """Run each of `WORKLOADS` compiled, and print its time."""
    cache_directory = get_cache_directory()
    if cache_directory is None:
        raise ValueError("No cache directory is writable. Set NUMBA_CACHE_DIR to one that is.")
    for name, run_workload in WORKLOADS.items():
        start_time = perf_counter()
        with force_compilation():
            run_workload()
        print(f"{name:<18}{perf_counter() - start_time:5.1f} s", flush=True)
    print(f"The compiled code is cached under {cache_directory}")


def _sample_points(point_count: int, d: int) -> Points:
    return np.random.default_rng(d).normal(size=(point_count, d))


def _compute_hulls() -> None:
    for point_count, d in (30, 2), (30, 3), (30, 4), (5000, 2), (5000, 3), (5000, 4):
        points = _sample_points(point_count, d)
        hull = ConvexHull(points)
        _ = hull.facets, hull.volume, hull.contains(2 * points)
    for d in 2, 3:  # every point is a vertex
        points = normalize_rows(_sample_points(1000, d))
        ConvexHull(points).contains(points)
    for point_count, d in (30, 2), (30, 3), (2000, 2):
        points = _sample_points(point_count, d)
        ReducedHull(points, 0.25).to_hull()
    ConvexHull(np.indices((3, 3, 3)).reshape(3, -1).T).contains([1, 1, 1])


def _compute_distances() -> None:
    for d in 2, 3, 4:
        points = _sample_points(600, d)
        hull = ConvexHull(points)
        distance(points, points + 3, mu=0.1)
        distance(hull + hull, points + 20)
        enclosing_ball(points[:30])
        enclosing_ball(points)
        enclosing_ball(points, max_iter=0)
        compute_enclosing_ellipsoid(points)
        enclosing_ball(1e-200 * points[:30])
        distances(points.reshape(-1, 30, d), points[:5] + 3)
        distances(hull, 3 * points[:, np.newaxis])


def _read_chunks() -> None:
    with tempfile.TemporaryFile() as file:
        points = np.memmap(file, np.float64, "w+", shape=(MAX_UNCHUNKED_MAP_SIZE, 2))
        points[:] = _sample_points(*points.shape)
        enclosing_ball(points)


def _fit_svms() -> None:
    for row_count, d in (60, 2), (1500, 5), (300, 100):
        X = _sample_points(row_count, d)
        y = X[:, 0] + np.sin(9 * X[:, 1]) > 0
        for kernel in "rbf", "linear":
            svm.SVC(kernel=kernel).fit(X, y).predict(X)
            # With a small cache, the general solvers replace the batch.
            svm.SVC(kernel=kernel, cache_size=0.01).fit(csr_array(X * (X > 1)), y).predict(X)
        svm.SVC().fit(X, np.arange(row_count) % 3).predict(X)
        for cache_size in 200, 0.01:
            svm.SVC(kernel="precomputed", cache_size=cache_size).fit(np.exp(X @ X.T / d), y)
        svm.SVR().fit(X, X[:, 0]).predict(X[:1])
        svm.CoreVectorMachine().fit(X, y).predict(X)
        svm.solution_path(X[:60], y[:60])
        svm.solution_path(X[:60], y[:60], kernel="rbf")


def _evaluate_string_and_graph_kernels() -> None:
    letters = np.random.default_rng(0).choice(list("acgt"), (300, 40))
    strings = ["".join(row) for row in letters]
    for kernel in (
        kernels.Spectrum(8),
        kernels.Mismatch(3, 1),
        kernels.Mismatch(12, 2),
        kernels.Subsequence(3),
        kernels.WeightedDegree(3),
    ):
        svm.SVC(kernel=kernel).fit(strings, letters[:, 0] == "a").predict(strings)
    svm.NodeClassifier([(i, i + 1) for i in range(300)]).fit([0, 300], [0, 1]).predict()


WORKLOADS: dict[str, Callable[[], None]] = {
    "hulls": _compute_hulls,
    "distances": _compute_distances,
    "chunked arrays": _read_chunks,
    "SVMs": _fit_svms,
    "strings, graphs": _evaluate_string_and_graph_kernels,
}
"""Together they call every `jit` function with each combination of argument types."""
