"""The soft-margin problem of two classes: its solution, certificate and equivalent parameters."""

import math

import numpy as np

from polydist._core.certificates import bound_inner_product_error
from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.problem import QPSolution, QuadraticProgram
from polydist._qp.programs import build_soft_margin_qp
from polydist._qp.refinement import compute_accurate_sum
from polydist._qp.solve import QPOptions, build_solution_from_weights, solve_qp
from polydist._qp.weights import round_weights_to_bounds
from polydist._utils.arrays import Vector
from polydist.kernels._vector.mixed_scale import get_feature_matrix
from polydist.svm._base import FitResult, bound_value_error, certify_solution
from polydist.svm._expansion import create_fitted_function
from polydist.svm._one_vs_one import BinaryModel, BinaryProblem


def fit_soft_margin(problem: BinaryProblem, C: float, options: QPOptions) -> BinaryModel:
    """Solve and certify the C-SVM of `problem`."""
    points = problem.points
    qp = build_soft_margin_qp(problem.sample_weight, problem.positive_count, C)
    if problem.dual_weights is None:
        solution = solve_qp(points, qp, options)
    else:
        weights = _validate_dual_weights(qp, problem.dual_weights)
        solution = build_solution_from_weights(points, weights)

    report, gap = certify_solution(points, qp, solution)
    intercept = -report.multipliers[0]
    separation = report.squared_norm - report.gap
    if gap > options.tol and (scale := _find_zero_loss_scale(points, qp, solution, intercept)):
        # A very large C amplifies rounding errors in the hinge loss. The scaled solution has no
        # loss, so its primal objective does not depend on C.
        primal_objective = (
            scale**2 * (report.squared_norm + _bound_norm_error(points, solution)) / 2
        )
        scaled_gap = 2 - scale * report.l1_norm / primal_objective
        if 0 <= scaled_gap < gap:
            gap, intercept = scaled_gap, scale * intercept
            solution = solution._replace(
                weights=scale * solution.weights,
                inner_products=scale * solution.inner_products,
                w=None if solution.w is None else scale * solution.w,
            )
            report = report._replace(
                squared_norm=scale**2 * report.squared_norm,
                l1_norm=scale * report.l1_norm,
                gap=gap * primal_objective,
            )
            separation = report.l1_norm
    function = create_fitted_function(problem.rows, solution.weights, solution.w, intercept)
    fit = FitResult(function, gap, solution.n_iter, solution.status)

    if report.l1_norm / 2 == 0:  # the solver stopped before its first iteration
        return BinaryModel(fit, math.inf, C, mu=math.inf, nu=0.0, bounds=(0.0, 0.0, math.inf))
    norm = math.sqrt(report.squared_norm)
    return BinaryModel(
        fit,
        margin=1 / norm if norm else math.inf,
        C=C,
        mu=C / (report.l1_norm / 2),
        nu=report.l1_norm / (C * float(problem.sample_weight.sum())),
        bounds=bound_hull_distance(
            report.squared_norm,
            report.l1_norm,
            report.gap,
            separation,
            bound_inner_product_error(points, solution.weights),
            points.max_inner_product,
            solution.w is not None,
        ),
    )


def _find_zero_loss_scale(
    points: FeatureVectors, qp: QuadraticProgram, solution: QPSolution, intercept: float
) -> float | None:
    """Return the factor on `solution` that makes every margin at least 1, if it is feasible."""
    error = bound_value_error(points, solution)
    min_margin = float((qp.linear * (solution.inner_products + intercept)).min()) - 2 * error
    is_feasible = (np.abs(solution.weights) < min_margin * (qp.upper - qp.lower)).all()
    return 1 / min_margin if is_feasible else None


def _bound_norm_error(points: FeatureVectors, solution: QPSolution) -> float:
    """Return a bound on the difference between the computed ‖w‖² and ‖Σ βᵢφ(xᵢ)‖²."""
    if (X := get_feature_matrix(points)) is not None and solution.w is not None:
        weighted_sum = compute_accurate_sum(solution.weights, X)
        return abs(float((weighted_sum - solution.w) @ (weighted_sum + solution.w)))
    l1_norm = float(np.abs(solution.weights).sum())
    return l1_norm * bound_inner_product_error(points, solution.weights)


def bound_hull_distance(
    squared_norm: float,
    l1_norm: float,
    gap: float,
    separation: float,
    inner_product_error: float,
    max_inner_product: float,
    has_coordinates: bool,
) -> tuple[float, float, float]:
    """Return the lower bound, value and upper bound of the distance between the reduced hulls.

    The dual weights of each class sum to ``class_total``, so the closest pair differs by
    ``w / class_total``. `separation` is a lower bound on ``class_total * <w, p - q>`` for all p and
    q in the two reduced hulls.
    """
    class_total = l1_norm / 2
    norm = math.sqrt(squared_norm)
    error = 2 * class_total * inner_product_error
    if has_coordinates and error:
        # With explicit features only w is rounded, and no product of two points is formed.
        w_error = error / (2 * class_total * math.sqrt(max_inner_product))
        w_error += math.sqrt(2 * gap)
        error = min(error, (3 * norm + w_error) * w_error)
    upper = math.sqrt(squared_norm + error) / class_total
    lower = max(separation - error, 0.0) / (upper * class_total * class_total or 1.0)
    value = norm / class_total if squared_norm > error or lower else 0.0
    return lower, value, upper


def _validate_dual_weights(qp: QuadraticProgram, weights: Vector) -> Vector:
    """Return `weights` rounded to their bounds. Raise ValueError if they are far from feasible."""
    rounded = round_weights_to_bounds(qp, weights.copy(), 1e-11)
    if np.abs(rounded - weights).sum() + abs(rounded.sum()) > 1e-7 * np.abs(weights).sum():
        raise ValueError(
            "The dual weights are not feasible. They must sum to 0, have the sign of their class, "
            "and be at most C * sample_weight in absolute value."
        )
    return rounded
