"""The solver for the quadratic program on points that are known only through a kernel.

A small program starts with SMO on its dense Gram matrix, which usually solves it. A large one
starts from the solution on a sample. `kernel_decomposition` then iterates to the tolerance.

All arithmetic is in float64. The final inner products are recomputed from the weights, so that
`compute_duality_gap` can certify the solution.
"""

from collections.abc import Callable

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.kernel_decomposition import (
    DecompositionSolver,
    compute_objective,
    compute_smo_regularization,
    estimate_gradient_error,
    estimate_smo_step_cost,
)
from polydist._qp.kernel_working_set import KernelIterate
from polydist._qp.problem import QPSolution, QuadraticProgram
from polydist._qp.smo import create_smo_state, run_smo
from polydist._qp.warm_start import (
    has_effective_bounds,
    is_sample_predictive,
    predict_kernel_solution,
    sample_qp,
)
from polydist._utils.arrays import Matrix, Vector
from polydist._utils.cost_model import KERNEL_ROUND_OVERHEAD_NS, MIN_PARALLEL_KERNEL_QP_NS
from polydist._utils.parallel import create_thread_pool
from polydist.kernels._cache import MAX_DENSE_GRAM_SIZE, GramCache

_MIN_POINTS_FOR_SAMPLING = 3000


def solve_kernel_qp(
    points: FeatureVectors,
    qp: QuadraticProgram,
    tol: float,
    max_iter: int | None = None,
    progress: Callable[[float], None] | None = None,
    cache_bytes: float = 2e8,
    parallel: bool = True,
    shrinking: bool = True,
) -> QPSolution:
    """Solve `qp` until both the KKT violation and the relative duality gap are within `tol`.

    With ``tol=0`` it continues until the violation is below the rounding error. The parameters
    from `tol` on are the fields of `QPOptions`.
    """
    gram_cost = len(points) ** 2 * points.cost
    use_threads = parallel and points.thread_safe and gram_cost > MIN_PARALLEL_KERNEL_QP_NS
    with create_thread_pool(use_threads) as executor:
        gram = GramCache(points, executor, cache_bytes)
        step_count = 0
        if max_iter is not None:
            weights = qp.initial_weights.copy()
        elif len(qp.point_indices) > MAX_DENSE_GRAM_SIZE or gram.dense_gram is None:
            weights = _warm_start_from_sample(gram, qp)
        else:
            K = gram.get_submatrix(qp.point_indices)
            weights, step_count, is_optimal = _run_dense_smo(K, qp, points.max_inner_product)
            if is_optimal:
                inner_products = gram.sum_rows(qp.point_indices, weights)
                return QPSolution(weights, inner_products, None, step_count, "converged")

        solver = DecompositionSolver(points, qp, tol, max_iter, progress, shrinking)
        solver.step_count = step_count
        iterate = KernelIterate(qp, weights)
        solver.recompute_inner_products(gram, iterate)
        for _ in range(3):  # recomputing changes the inner products only by rounding errors
            status = solver.solve(gram, iterate)
            if status == "converged":
                solver.refine_solution(gram, iterate)
            if solver.accumulated_update_norm <= solver.l1_norm / 2:
                break  # the updates added less rounding error than a recomputed sum has
            solver.recompute_inner_products(gram, iterate)
            if status != "converged" or solver.is_converged(iterate.update_statistics()):
                break
    return QPSolution(iterate.weights, iterate.inner_products, None, solver.step_count, status)


def _run_dense_smo(
    K: Matrix, qp: QuadraticProgram, max_inner_product: float
) -> tuple[Vector, int, bool]:
    """Run SMO on all variables of a small program, for as long as it converges quickly.

    Returns the weights, the number of steps, and whether the weights are optimal up to rounding.
    They usually are, in less time than the setup of the decomposition method would take.
    """
    variable_count = len(K)
    gradient = K.dot(qp.initial_weights) - qp.linear
    gradient_scale = float(np.abs(gradient).max())
    state = create_smo_state(gradient, qp.lower, qp.upper, qp.initial_weights)
    regularization = compute_smo_regularization(max_inner_product)
    coarse_steps = run_smo(
        K, state, qp.split, regularization, 1e-3 * gradient_scale, 8 * variable_count
    )
    remaining_cost = 4 * coarse_steps * estimate_smo_step_cost(variable_count)
    if coarse_steps > 2 * variable_count + 50 or remaining_cost > 10 * KERNEL_ROUND_OVERHEAD_NS:
        return state.weights, coarse_steps, False

    l1_norm = float(np.abs(state.weights).sum())
    gradient_error = estimate_gradient_error(l1_norm, max_inner_product, gradient_scale)
    max_steps = 5 * coarse_steps + 50
    fine_steps = run_smo(K, state, qp.split, regularization, 8 * gradient_error, max_steps)
    is_optimal = (
        fine_steps < max_steps
        and gradient_error < 1e-11 * gradient_scale
        and qp.violation_scale > 0
    )
    return state.weights, coarse_steps + fine_steps, is_optimal


def _warm_start_from_sample(gram: GramCache, qp: QuadraticProgram) -> Vector:
    """Return nearly optimal weights if a sample predicts them, and otherwise the initial ones."""
    point_count = len(gram.points)
    min_points = _MIN_POINTS_FOR_SAMPLING * (4 if gram.is_caching else 1)
    if (
        point_count < min_points
        or not has_effective_bounds(qp)
        or (sample := sample_qp(qp, point_count)) is None
    ):
        return qp.initial_weights.copy()
    sample_gram = gram.create_subset(sample.point_indices)
    sample_weights = _solve_approximately(sample_gram, sample.qp)
    if not is_sample_predictive(sample, sample_weights):
        return qp.initial_weights.copy()
    inner_products = gram.sum_rows(
        sample.point_indices[sample.qp.point_indices], sample_weights, np.arange(point_count)
    )
    prediction = predict_kernel_solution(qp, sample, sample_weights, inner_products)
    if prediction is None:
        return qp.initial_weights.copy()

    # Solve for the uncertain variables, with the others fixed at their predicted bounds.
    weights, uncertain_variables = prediction
    uncertain_points, subproblem = qp.restrict_to_variables(
        uncertain_variables, weights, point_count
    )
    iterate = KernelIterate(
        subproblem,
        subproblem.initial_weights.copy(),
        gram.sum_rows(qp.point_indices, weights, uncertain_points),
    )
    solver = DecompositionSolver(gram.points, qp, tol=1e-3)
    solver.objective = compute_objective(qp, weights, inner_products)
    solver.l1_norm = float(np.abs(weights).sum())
    solver.run_rounds(gram.create_subset(uncertain_points), iterate)
    weights[uncertain_variables] = iterate.weights
    return weights


def _solve_approximately(gram: GramCache, qp: QuadraticProgram) -> Vector:
    """Return the weights of a sampled program, solved to a tolerance of 1e-2."""
    iterate = KernelIterate(qp, _warm_start_from_sample(gram, qp))
    solver = DecompositionSolver(gram.points, qp, tol=1e-2, max_iter=20 * len(iterate.weights))
    solver.recompute_inner_products(gram, iterate)
    solver.run_rounds(gram, iterate)
    return iterate.weights
