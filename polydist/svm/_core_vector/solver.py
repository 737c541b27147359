"""Solving the SVM with squared hinge loss as a smallest ball, and certifying the classifier.

    minimize ½‖w‖² + ½b² + ½ Σ Cᵢξᵢ²

The ball's radius R and center c satisfy R² = ‖z‖² − ‖c‖², and ‖c‖ is much smaller than R. A
tolerance on R would therefore not bound the error in the margin, so every solver here stops on the
duality gap of the problem above.
"""

import math
from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from polydist._ball.drivers import ReferenceBallRun, bound_solution_radius, build_round_record
from polydist._ball.result import EnclosingBall
from polydist._core.certificates import bound_pointwise_errors
from polydist._core.iteration import SolverOptions, Termination
from polydist._core.results import Status
from polydist._core.trace import BallRecord, Trace
from polydist._qp.problem import QPSolution
from polydist._qp.programs import build_distance_qp
from polydist._qp.refinement import compute_accurate_sum, refine_weights
from polydist._qp.solve import QPOptions, build_solution_from_weights, solve_qp
from polydist._utils.arrays import EPS, Vector
from polydist._utils.cost_model import MIN_PARALLEL_NEWTON_ROWS
from polydist._utils.parallel import create_thread_pool
from polydist.kernels import Linear
from polydist.kernels._low_rank import IdentityBasis, LandmarkBasis
from polydist.kernels._vector.mixed_scale import (
    MixedScaleFeatures,
    get_feature_matrix,
    separate_large_columns,
)
from polydist.kernels._vector.rows import FeatureMatrix
from polydist.svm._core_vector.augmented import AugmentedFeatures, TrainingSet
from polydist.svm._core_vector.newton import NewtonSolver

_MAX_SMALL_CORE_SET = 1500  # up to this predicted size, the kernel QP solver runs first
_MAX_FIRST_QP_STEPS = 500_000  # its step limit before Newton's method runs
_SAMPLE_SIZE = 800  # rows from which the size of the core set is predicted
_LANDMARK_TOLERANCE_FACTOR = 3000  # the first landmark tolerance, relative to a sufficient one
_MIN_RELATIVE_GAP = 1e-12  # smaller gaps are rounding error


class CoreVectorSolution(NamedTuple):
    """A classifier f(x) = Σ αᵢyᵢK(xᵢ, x) + b, and the ball center that it is derived from."""

    center: QPSolution
    """The convex weights β of the augmented points, and their inner products with the center."""
    alphas: Vector
    w: Vector | None
    """The normal vector, if the feature vectors have coordinates."""
    b: float
    squared_norm: float
    """‖w‖²."""
    gap: float
    """The relative duality gap."""


def solve_core_vectors(
    data: TrainingSet,
    qp_options: QPOptions,
    options: SolverOptions,
    alphas: Vector | None = None,
) -> tuple[CoreVectorSolution, EnclosingBall]:
    """Return the classifier and its ball. If `alphas` is given, certify it instead of solving."""
    points = AugmentedFeatures.from_training_set(data)
    sphere = points.extend_to_sphere()
    trace = None
    method_name = "auto"
    if alphas is not None:
        center = build_solution_from_weights(points, alphas / alphas.sum())
        solution = _build_classifier(points, center)
    elif options.method == "auto":
        records = []
        start_time = perf_counter()
        for iteration, solution in enumerate(_iterate_auto(points, qp_options, options.trace)):
            if options.trace:
                center = _extend_center(solution.center, sphere)
                core_set = np.flatnonzero(center.weights)
                bounds = bound_solution_radius(sphere, center)
                seconds = perf_counter() - start_time
                records.append(build_round_record(iteration, bounds, None, core_set, seconds))
        trace = Trace(records) if options.trace else None
    else:
        ball = _run_reference_method(sphere, qp_options, options)
        weights = ball.weights.reshape(-1, len(points)).sum(axis=0)
        center = build_solution_from_weights(points, weights)
        center = center._replace(n_iter=ball.n_iter, status=ball.status)
        solution = _build_classifier(points, center)
        trace = ball.trace
        method_name = ball.method

    center = _extend_center(solution.center, sphere)
    status: Status
    if solution.gap <= max(qp_options.tol, _MIN_RELATIVE_GAP):
        status = "converged"
    else:
        status = "max_iter" if center.status == "max_iter" else "stalled"
    core_set = np.flatnonzero(center.weights)
    termination = Termination(status, center.n_iter, method_name, trace, 0.0)
    bounds = bound_solution_radius(sphere, center)
    ball = EnclosingBall.from_certificate(
        sphere, None, bounds, core_set, center.weights[core_set], termination
    )
    return solution._replace(center=solution.center._replace(status=status)), ball


def _build_classifier(
    points: AugmentedFeatures, center: QPSolution, primal_w: Vector | None = None
) -> CoreVectorSolution:
    """Scale `center` to a classifier, and compute its duality gap.

    The dual value is 1/(2‖c‖²), at α = β/‖c‖². Far from the optimum, or at a very large C, the
    larger multiple of β that gives every augmented point a margin of 1 can have a smaller primal
    objective. `primal_w`, whose last entry is b, is a third candidate if there are coordinates.
    """
    data = points.data
    X = get_feature_matrix(data.points)
    beta = center.weights
    signed_beta = beta * data.y
    diagonal_terms = beta / data.C

    # The margins and ‖w‖² + b² of the unscaled classifier with α = β.
    if X is None:
        margins = center.inner_products - diagonal_terms
        errors = bound_pointwise_errors(points, beta)  # both objectives assume the worst case
        unscaled_squared_norm = max(float(beta.dot(margins + errors)), 0.0)
        margins -= errors
    else:
        core_set = np.flatnonzero(beta)
        unscaled_w = np.append(
            compute_accurate_sum(signed_beta[core_set], X[core_set]),
            math.fsum(signed_beta[core_set].tolist()),
        )
        margins = data.y * (X @ unscaled_w[:-1] + unscaled_w[-1])
        unscaled_squared_norm = float(unscaled_w.dot(unscaled_w))
    squared_center_norm = unscaled_squared_norm + float(beta.dot(diagonal_terms))
    min_inner_product = float(center.inner_products.min()) * (1 - 1e-9)
    scales = [1 / value for value in (squared_center_norm, min_inner_product) if value > 0]
    objective, scale = min(
        (data.compute_objective(scale * (scale * unscaled_squared_norm), scale * margins), scale)
        for scale in scales
    )
    if X is None:
        w = None
        b = scale * float(signed_beta.sum())
        squared_norm = max(scale * (scale * float(beta.dot(margins + errors))) - b * b, 0.0)
    else:
        candidates = [scale * unscaled_w] if primal_w is None else [scale * unscaled_w, primal_w]
        objectives = [
            data.compute_objective(v.dot(v), data.y * (X @ v[:-1] + v[-1])) for v in candidates
        ]
        objective = min(objectives)
        best = candidates[int(np.argmin(objectives))]
        if best is primal_w:
            scale = scales[0]
        w = best[:-1]
        b = float(best[-1])
        squared_norm = float(w.dot(w))
    gap = float(abs(1 - 1 / (2 * squared_center_norm * objective)))
    return CoreVectorSolution(center, scale * beta, w, b, squared_norm, gap)


def _extend_center(center: QPSolution, sphere: AugmentedFeatures) -> QPSolution:
    """Divide each weight equally between the copies of its point in `sphere`."""
    copy_count = len(sphere) // len(center.weights)
    return center._replace(
        weights=np.tile(center.weights / copy_count, copy_count),
        inner_products=np.tile(center.inner_products, copy_count),
    )


def _run_reference_method(
    sphere: AugmentedFeatures, qp_options: QPOptions, options: SolverOptions
) -> EnclosingBall:
    """Run a ball method until its bounds on the radius imply a classifier gap within tolerance."""
    squared_point_norm = float(sphere.compute_diagonal().max())

    def is_converged(record: BallRecord) -> bool:
        squared_center_norm = squared_point_norm - record.lower**2
        min_inner_product = (squared_point_norm + squared_center_norm - record.upper**2) / 2
        return (
            min_inner_product > 0
            and 1 - (min_inner_product / squared_center_norm) ** 2 <= qp_options.tol
        )

    options = options._replace(tol=0.0, max_iter=qp_options.max_iter, callback=is_converged)
    return ReferenceBallRun(None, sphere, options).finish()


def _iterate_auto(
    points: AugmentedFeatures, qp_options: QPOptions, needs_records: bool
) -> Iterator[CoreVectorSolution]:
    """Yield the improving solutions of ``method="auto"``, each certified on all rows.

    The kernel QP solver is faster for a small core set or a high rank, and Newton's method is
    faster otherwise. `max_iter` counts steps of the QP solver, so with it only that solver runs.
    """
    if isinstance(features := points.data.points, MixedScaleFeatures):
        yield _solve_mixed_scale(points, features, qp_options)
        return
    first_vertex = np.eye(1, len(points))[0]
    best = _build_classifier(points, build_solution_from_weights(points, first_vertex))
    yield best

    def needs_improvement() -> bool:
        return best.gap > max(qp_options.tol, _MIN_RELATIVE_GAP) or best.center.n_iter == 0

    if qp_options.max_iter is None and _has_small_core_set(points, qp_options):
        limited_options = qp_options._replace(max_iter=_MAX_FIRST_QP_STEPS)
        for solution in _iterate_kernel_qp(points, best, limited_options, needs_records):
            best = solution
            yield best
    if qp_options.max_iter is None and needs_improvement():
        for solution in _iterate_newton(points, qp_options, best.center.n_iter):
            if solution.gap < best.gap:
                best = solution
                yield best
    if needs_improvement():
        yield from _iterate_kernel_qp(points, best, qp_options, needs_records)


def _solve_mixed_scale(
    points: AugmentedFeatures, features: MixedScaleFeatures, qp_options: QPOptions
) -> CoreVectorSolution:
    """Minimize the norm over the hull of the explicit augmented rows (yᵢxᵢ, yᵢ, eᵢ/√Cᵢ)."""
    data, X = points.data, features.rows.X
    row_count, column_count = X.shape
    signed_rows = sparse.diags_array(data.y) @ sparse.csr_array(X)
    blocks: list[FeatureMatrix] = [
        signed_rows,
        data.y[:, np.newaxis],
        sparse.diags_array(data.C**-0.5),
    ]
    rows = Linear().lift(sparse.hstack(blocks, format="csr"))
    qp = build_distance_qp(row_count, row_count, (1.0, 1.0))
    center = solve_qp(separate_large_columns(rows), qp, qp_options)
    w = center.w
    primal_w = None if w is None else w[: column_count + 1] / w.dot(w)
    return _build_classifier(points, center, primal_w)


def _has_small_core_set(points: AugmentedFeatures, qp_options: QPOptions) -> bool:
    """Return whether the points have no coordinates and a sample predicts a small core set."""
    row_count = len(points)
    if points.data.points.get_coordinates() is not None or row_count > 50 * _MAX_SMALL_CORE_SET:
        return False
    if row_count <= _MAX_SMALL_CORE_SET:
        return True
    rows = np.sort(np.random.default_rng(0).choice(row_count, _SAMPLE_SIZE, replace=False))
    qp = build_distance_qp(_SAMPLE_SIZE, _SAMPLE_SIZE, (1.0, 1.0))
    coarse_options = qp_options._replace(tol=3.0, max_iter=50_000, progress=None)
    support_size = np.count_nonzero(solve_qp(points.take(rows), qp, coarse_options).weights)
    return bool(support_size * row_count <= _MAX_SMALL_CORE_SET * _SAMPLE_SIZE)


def _iterate_kernel_qp(
    points: AugmentedFeatures,
    solution: CoreVectorSolution,
    qp_options: QPOptions,
    needs_records: bool,
) -> Iterator[CoreVectorSolution]:
    """Minimize the norm over the hull of `points` with the kernel QP solver, from `solution`.

    The QP's duality gap is a sum over the core set, and is much larger than the classifier's. The
    first stages therefore use tolerances above 1, which often suffice.
    """
    row_count = len(points)
    step_count = solution.center.n_iter
    max_iter = qp_options.max_iter
    stage_tolerances = (3e3, 300.0, 30.0, 3.0, 0.3, 0.03) if needs_records else (3.0, 0.03)
    for tol in [*(stage for stage in stage_tolerances if stage > qp_options.tol), qp_options.tol]:
        remaining_steps = None if max_iter is None else max(max_iter - step_count, 0)
        qp = build_distance_qp(row_count, row_count, (1.0, 1.0), solution.center.weights)
        center = solve_qp(points, qp, qp_options._replace(tol=tol, max_iter=remaining_steps))
        step_count += center.n_iter
        solution = _build_classifier(points, center._replace(n_iter=step_count))
        yield solution
        if center.status == "max_iter" or (solution.gap <= qp_options.tol and tol <= 3):
            return


def _iterate_newton(
    points: AugmentedFeatures, qp_options: QPOptions, step_count: int
) -> Iterator[CoreVectorSolution]:
    """Solve by Newton's method, in explicit coordinates or in the span of landmark rows.

    While the gap exceeds the tolerance and decreases, the rows with the largest approximation
    errors in their margins become additional landmarks. Yields nothing if the rank is too high.
    """
    data = points.data
    row_count = len(points)
    parallel = (
        qp_options.parallel and data.points.thread_safe and row_count > MIN_PARALLEL_NEWTON_ROWS
    )
    # An error E in the Gram matrix causes a relative gap of at most ‖CE‖², and usually far less.
    sufficient_tolerance = math.sqrt(qp_options.tol) / data.C.sum()
    max_squared_norm = data.points.compute_diagonal().max() + 1
    strict_tolerance = max(sufficient_tolerance, 64 * EPS * max_squared_norm)
    basis: LandmarkBasis | IdentityBasis | None = IdentityBasis()
    if data.points.get_coordinates() is None:
        order = np.random.default_rng(0).permutation(row_count)
        loose_tolerance = min(
            _LANDMARK_TOLERANCE_FACTOR * sufficient_tolerance, 1e-5 * max_squared_norm
        )
        with create_thread_pool(parallel):  # only to limit BLAS to one thread
            basis = LandmarkBasis.select_incrementally(
                data.points, order, max(loose_tolerance, strict_tolerance)
            )

    initial_w = None
    gap_to_improve = math.inf
    while basis is not None:
        with create_thread_pool(parallel) as executor:
            solver = NewtonSolver(basis, executor, qp_options.progress)
            w, margins = solver.solve(data, initial_w)
        step_count += max(solver.iteration_count, 1)
        alphas = data.C * np.maximum(1 - margins, 0.0)
        if not alphas.any():  # C is so large that every error rounds to 0
            return
        if (X := data.points.get_coordinates()) is not None:
            rows = np.flatnonzero(alphas)
            y, max_weights = data.y[rows], np.full(len(rows), math.inf)
            alphas[rows] = y * refine_weights(
                X[rows], y * alphas[rows], max_weights, w[:-1], [w[-1]]
            )
        center = build_solution_from_weights(points, alphas / alphas.sum())
        center = center._replace(n_iter=step_count)
        solution = _build_classifier(
            points, center, w if isinstance(basis, IdentityBasis) else None
        )
        yield solution
        if isinstance(basis, IdentityBasis) or not qp_options.tol < solution.gap < gap_to_improve:
            return

        gap_to_improve = solution.gap * (1 if solution.gap > 0.5 else 0.5)
        exact_margins = alphas.sum() * center.inner_products - alphas / data.C
        margin_errors = np.abs(np.minimum(exact_margins, 1.0) - np.minimum(margins, 1.0))
        previous_basis = basis._replace(tolerance=strict_tolerance)
        basis = previous_basis.extend_basis(data.points, np.arange(row_count), margin_errors)
        if basis is not None:
            initial_w = np.append(basis.convert_coordinates(previous_basis, w[:-1]), w[-1])
