"""Fit a binary classifier from the closest pair of the two classes' reduced hulls."""

import math
from dataclasses import replace

import numpy as np

from polydist._bodies import ReducedHull
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.iteration import SolverOptions
from polydist._core.point_sets import (
    WEIGHT_SUM_TOLERANCE,
    compute_max_weights,
    maximize_over_capped_simplex,
)
from polydist._core.results import Distance
from polydist._distance.critical_mu import compute_kernel_critical_mu, is_dominated_by_rounding
from polydist._distance.distance import distance
from polydist._distance.feature_space import build_kernel_distance_result, solve_kernel_distance
from polydist._distance.methods import DistanceMethod
from polydist._qp.refinement import compute_accurate_sum, refine_weights
from polydist._qp.solve import QPOptions, build_solution_from_weights
from polydist._utils.arrays import Points, Vector, compute_norm, normalize_vector
from polydist._utils.cost_model import (
    CRITICAL_MU_BASE_ITERATIONS,
    CRITICAL_MU_ITERATIONS_PER_POINT,
    MAX_EXACT_REDUCED_HULL_SIZE,
)
from polydist.kernels._vector.dot_products import LINEAR_KERNEL, DenseFeatures, DotProductFeatures
from polydist.kernels._vector.features import create_vector_features, should_use_coordinates
from polydist.kernels._vector.large_columns import select_separated_columns
from polydist.kernels._vector.mixed_scale import (
    MixedScaleFeatures,
    separate_large_columns,
)
from polydist.kernels._vector.rows import compute_local_origin
from polydist.svm._base import FitResult
from polydist.svm._expansion import create_fitted_function
from polydist.svm._one_vs_one import BinaryModel, BinaryProblem


def compute_min_mu(problem: BinaryProblem) -> float:
    """Return the mu at which the reduced hull of the class with less total weight is its mean."""
    weights, split = problem.sample_weight, problem.positive_count
    return 1 / float(min(weights[:split].sum(), weights[split:].sum()))


def compute_hard_margin_mu(problem: BinaryProblem) -> float:
    """Return the mu from which no hull is reduced. It is 1 unless a sample weight is below 1."""
    return max(1.0, 1 / float(problem.sample_weight.min()))


def compute_problem_critical_mu(problem: BinaryProblem, options: QPOptions) -> float:
    """Return the mu at which the reduced hulls touch, or infinity if the classes are separable.

    Without coordinates the result can be a lower bound, because the iterations are limited.
    """
    max_iter = CRITICAL_MU_BASE_ITERATIONS + CRITICAL_MU_ITERATIONS_PER_POINT * len(problem.rows)
    options = options._replace(max_iter=max_iter)
    return compute_kernel_critical_mu(
        problem.points, problem.positive_count, problem.sample_weight, options
    )


def fit_reduced_hulls(
    problem: BinaryProblem,
    mu: float,
    options: QPOptions,
    method: DistanceMethod = "auto",
    trace: bool = False,
) -> BinaryModel | None:
    """Return the classifier whose normal joins the closest pair, or None if the hulls intersect."""
    points, split = problem.points, problem.positive_count
    positive_weight = negative_weight = None
    if not (problem.sample_weight == 1).all():
        positive_weight, negative_weight = np.split(problem.sample_weight, [split])
    max_weights = (
        compute_max_weights(mu, split, positive_weight),
        compute_max_weights(mu, len(problem.rows) - split, negative_weight),
    )

    X = points.get_coordinates()
    if X is None:
        if problem.dual_weights is None:
            method_options = SolverOptions(method, trace=trace)
            result, solution = solve_kernel_distance(
                points, split, max_weights, options, method_options
            )
        else:
            solution = build_solution_from_weights(points, _normalize_weights(problem.dual_weights))
            result = build_kernel_distance_result(
                points, split, max_weights, solution, options.tol, "auto"
            )
        if is_dominated_by_rounding(result, solution):
            return None
        if isinstance(points, MixedScaleFeatures) and solution.w is not None:
            weights = solution.weights
            p, q = (points.compute_point(np.maximum(sign * weights, 0.0)) for sign in (1, -1))
            result = replace(result, points=(p, q), normal=normalize_vector(solution.w))
        inner_products = solution.inner_products
        return _build_binary_model(problem, mu, result, inner_products, max_weights, solution.w)

    hulls = (
        ReducedHull.from_points(X[:split], mu, positive_weight),
        ReducedHull.from_points(X[split:], mu, negative_weight),
    )
    is_compiled = method == "auto" and not trace and problem.dual_weights is None
    if is_compiled and (wide_rows := _convert_wide_coordinates(X)) is not None:
        result, solution = solve_kernel_distance(wide_rows, split, max_weights, options)
        if is_dominated_by_rounding(result, solution):
            return None
        p, q = (np.maximum(sign * solution.weights, 0.0) @ X for sign in (1, -1))
        w = compute_accurate_sum(solution.weights, X) if solution.w is None else solution.w
        result = replace(result, points=(p, q), normal=normalize_vector(w), bodies=hulls)
        return _build_binary_model(problem, mu, result, (X - q) @ w, max_weights, w, float(q @ w))
    if problem.dual_weights is None:
        tol = None if method == "auto" else options.tol
        result = distance(*hulls, method=method, tol=tol, max_iter=options.max_iter, trace=trace)
    else:  # zero iterations only certify the start
        start = np.split(np.abs(_normalize_weights(problem.dual_weights)), [split])
        result = distance(*hulls, method="gilbert", start=start, tol=options.tol, max_iter=0)
    if result.normal is None or result.points is None:
        return None
    # Inner products are taken relative to the closest negative point, to limit cancellation.
    origin = result.points[1]
    projections = (X - origin) @ result.normal
    # `result.value` includes the rounding error of the large columns of p − q. Its component along
    # the normal does not, so that length keeps w equal to Σ βᵢxᵢ in the small columns.
    positive_weights, negative_weights = result.weights
    length = float(positive_weights @ projections[:split] - negative_weights @ projections[split:])
    length = length if length > 0 else result.value
    w = result.normal * length
    offset = float(origin @ result.normal) * length
    return _build_binary_model(problem, mu, result, projections * length, max_weights, w, offset)


def _convert_wide_coordinates(X: Points) -> FeatureVectors | None:
    """Return the rows of `X` for a kernel solver, or None if `X` is small or that is inaccurate."""
    if min(X.shape) <= MAX_EXACT_REDUCED_HULL_SIZE:
        return None
    if not should_use_coordinates(X) and len(select_separated_columns(X)) == 0:
        return create_vector_features(X, LINEAR_KERNEL, centered=True, use_jit=True)
    mean_nonzeros = np.count_nonzero(X) / len(X)
    rows_class = DotProductFeatures if 10 * mean_nonzeros < X.shape[1] else DenseFeatures
    rows = rows_class(LINEAR_KERNEL, compute_local_origin(X), mean_nonzeros).transform(X)
    points = separate_large_columns(rows)
    return None if points is rows else points


def _normalize_weights(dual_weights: Vector) -> Vector:
    """Scale signed dual weights so that those of each class sum to ±1."""
    return 2 * dual_weights / float(np.abs(dual_weights).sum())


def _build_binary_model(
    problem: BinaryProblem,
    mu: float,
    result: Distance,
    inner_products: Vector,
    max_weights: tuple[float | Vector, float | Vector],
    w: Vector | None = None,
    offset: float = 0.0,
) -> BinaryModel:
    """Compute the intercept, and scale the function so that it is ±1 on the margin.

    ``inner_products + offset`` is ⟨xᵢ, p − q⟩ for the closest pair (p, q), and `w` is p − q if it
    has coordinates. The boundary bisects the pair only if both classes have the same total slack.
    """
    positive_products = inner_products[: problem.positive_count]
    negative_products = inner_products[problem.positive_count :]
    positive_weights, negative_weights = result.weights
    assert positive_weights is not None
    assert negative_weights is not None
    hard_margin_mu = compute_hard_margin_mu(problem)
    is_hard_margin = mu >= hard_margin_mu
    use_endpoint = is_hard_margin or mu <= compute_min_mu(problem) * (1 + WEIGHT_SUM_TOLERANCE)
    positive_threshold = _find_margin_threshold(positive_products, max_weights[0], use_endpoint)
    negative_threshold = -_find_margin_threshold(-negative_products, max_weights[1], use_endpoint)
    if positive_threshold <= negative_threshold:  # stopped before finding a separating slab
        positive_threshold = float(positive_weights @ positive_products)
        negative_threshold = float(negative_weights @ negative_products)
    rho = (positive_threshold - negative_threshold) / 2
    weights = np.r_[positive_weights, -negative_weights] / rho
    margin = rho / (result.value if w is None else compute_norm(w))
    w = None if w is None else w / rho
    if w is not None and (X := problem.points.get_coordinates()) is not None:
        support = np.flatnonzero(weights)
        bounds = np.r_[
            np.full(len(positive_weights), max_weights[0]),
            np.full(len(negative_weights), max_weights[1]),
        ]
        weights[support] = refine_weights(
            X[support],
            weights[support],
            max_weights=bounds[support] / rho,
            w=w,
            totals=[1 / rho, -1 / rho],
            split=int(np.count_nonzero(positive_weights)),
        )
    intercept = -(offset + (positive_threshold + negative_threshold) / 2) / rho
    function = create_fitted_function(problem.rows, weights, w, intercept)
    return BinaryModel(
        FitResult(function, 1 - (result.lower / result.upper) ** 2, result.n_iter, result.status),
        margin=margin,
        C=math.inf if is_hard_margin else mu / rho,
        mu=mu,
        nu=2 / (min(mu, hard_margin_mu) * float(problem.sample_weight.sum())),
        bounds=(result.lower, result.value, result.upper),
        distance=result,
    )


def _find_margin_threshold(
    inner_products: Vector, max_weights: float | Vector, use_endpoint: bool
) -> float:
    """Return the inner product at which the `max_weights`, in ascending order of it, sum to 1.

    If they sum to exactly 1, every threshold up to the next inner product is optimal. The result
    is then the midpoint of that interval, as in LIBSVM, or with `use_endpoint` its lower end.
    """
    indices, weights = maximize_over_capped_simplex(-inner_products, max_weights)
    last = indices[-1]
    threshold = float(inner_products[last])
    last_max_weight = max_weights if isinstance(max_weights, float) else max_weights[last]
    if use_endpoint or weights[-1] < last_max_weight or len(indices) == len(inner_products):
        return threshold
    return (threshold + float(np.delete(inner_products, indices).min())) / 2
