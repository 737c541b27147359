"""The distance problem for point sets in a kernel's feature space.

Both sets are stored as one `FeatureVectors`: the first `split` vectors belong to a, and the rest to
b. If ``split == len(features)``, b is the origin. The solvers use one signed weight per vector,
which is negative for the vectors of b.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
lazy from scipy import sparse

from polydist._bodies.base import get_input_error, has_support
from polydist._bodies.hulls import Polytope
from polydist._core.certificates import (
    DistanceBounds,
    bound_inner_product_error,
    bound_kernel_distance,
    compute_scaled_slab_width,
)
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.iteration import SolverOptions, Termination, get_start_weights, split_start_pair
from polydist._core.point_sets import BoundedWeightPoints, compute_max_weights
from polydist._core.results import Distance, Status
from polydist._core.trace import DistanceRecord
from polydist._distance.drivers import (
    CompiledDistanceRun,
    DistanceRun,
    DualIterate,
    ReferenceDistanceRun,
    WeightPair,
)
from polydist._distance.euclidean import EuclideanDistanceProblem
from polydist._distance.methods import find_distance_method
from polydist._qp.problem import QPSolution
from polydist._qp.programs import build_distance_qp
from polydist._qp.refinement import compute_accurate_sum
from polydist._qp.solve import QPOptions, build_solution_from_weights
from polydist._qp.staged import iter_qp_solutions
from polydist._utils.arrays import EPS, Points, Vector, compute_norm, freeze_array
from polydist._utils.validation import check_same_dimension
from polydist.algorithms._spaces.kernel import KernelSpace
from polydist.algorithms._spaces.row_space import BlockMaxWeights
from polydist.kernels import Precomputed
from polydist.kernels._input_error import bound_feature_error, bound_vector_input_error
from polydist.kernels._resolve import as_kernel
from polydist.kernels._solver_inputs import (
    compute_checked_features,
    count_samples,
    validate_kernel_inputs,
)
from polydist.kernels._validation import require_psd_after_solve
from polydist.kernels._vector.mixed_scale import MixedScaleFeatures, separate_large_columns


@dataclass(frozen=True, eq=False, repr=False)
class FeatureHull:
    """A hull or reduced hull in feature space: an entry of `Distance.bodies` under a kernel."""

    features: FeatureVectors
    max_weights: float | Vector

    def __repr__(self) -> str:
        return f"FeatureHull({len(self.features)} points)"


class KernelDistanceProblem:
    """The distance between two hulls or reduced hulls, computed from inner products only."""

    total_radius = 0.0
    input_error = 0.0
    """The largest change of the distance by rounding the inputs to float64."""
    is_psd = True
    """Whether the kernel is positive semidefinite by construction."""
    solution: QPSolution
    """The signed weights and the inner products of the most recent result."""

    def __init__(self, features: FeatureVectors, split: int, max_weights: BlockMaxWeights) -> None:
        self.features = features
        self.split = split
        self.max_weights = max_weights

    @cached_property
    def bodies(self) -> tuple[FeatureHull, FeatureHull | None]:
        """The two hulls in feature space."""
        return _build_feature_hulls(self.features, self.split, self.max_weights)

    def create_run(
        self, options: SolverOptions, qp_options: QPOptions | None = None
    ) -> DistanceRun:
        """Select the solver for ``options.method``. `qp_options` applies only to ``"auto"``."""
        if options.method == "auto":
            qp_options = qp_options or QPOptions(options.tol or 0.0, options.max_iter)
            return self._create_compiled_run(options, qp_options)
        method = find_distance_method(options.method)
        space = KernelSpace(self.features, self.split, self.max_weights)
        start = self._validate_start(options.start)
        return ReferenceDistanceRun(self, space, method, start, options)

    def check_result(self, result: Distance) -> None:
        """Raise ValueError if the kernel is indefinite on the points that `result` depends on."""
        if not self.is_psd:
            weights = self._to_signed_weights(cast(WeightPair, result.weights))
            require_psd_after_solve(self.features, weights)

    def transform_record(self, record: DistanceRecord) -> DistanceRecord:
        """Return `record` unchanged: there are no radii and no translation."""
        return record

    def build_result(
        self,
        weights: WeightPair,
        direction: Vector,
        termination: Termination,
        dual: DualIterate | None = None,
    ) -> Distance:
        """Recompute the inner products for `weights`, and certify them."""
        solution = build_solution_from_weights(self.features, self._to_signed_weights(weights))
        solution = solution._replace(n_iter=termination.n_iter, status=termination.status)
        min_lower = 0.0
        if dual is not None:
            dual_weights = self._to_signed_weights(dual.weights)
            dual_weights *= 2 / (
                np.abs(dual_weights).sum() or 1.0
            )  # the 1-norm of a feasible point
            min_lower = bound_kernel_distance(
                build_solution_from_weights(self.features, dual_weights).inner_products,
                dual_weights,
                self.split,
                self.max_weights,
                bound_inner_product_error(self.features, dual_weights),
            ).lower
        return self._certify_solution(solution, termination, min_lower)

    def _validate_start(self, start: Any) -> WeightPair:
        """Return the validated initial weights, or the default ones where `start` has None."""
        count_b = len(self.features) - self.split
        start_a, start_b = split_start_pair(start, count_b == 0)
        weights_a = get_start_weights(start_a, self.split, self.max_weights[0])
        if count_b == 0:
            return weights_a, np.ones(1)
        return weights_a, get_start_weights(start_b, count_b, self.max_weights[1])

    def _to_signed_weights(self, weights: WeightPair) -> Vector:
        return np.concatenate([weights[0], -weights[1]])[: len(self.features)]

    def _certify_solution(
        self, solution: QPSolution, termination: Termination, min_lower: float = 0.0
    ) -> Distance:
        self.solution = solution
        result = build_kernel_distance_result(
            self.features,
            self.split,
            self.max_weights,
            solution,
            termination.tol,
            termination.method,
            min_lower,
        )
        return replace(result, trace=termination.trace, note=termination.note)

    def _create_compiled_run(self, options: SolverOptions, qp_options: QPOptions) -> DistanceRun:
        initial_weights = None
        if options.start is not None:
            initial_weights = self._to_signed_weights(self._validate_start(options.start))
        qp = build_distance_qp(len(self.features), self.split, self.max_weights, initial_weights)
        return CompiledDistanceRun(
            iter_qp_solutions(self.features, qp, qp_options, options.needs_records),
            self._build_compiled_record,
            self._build_compiled_result,
            options,
            qp_options.tol,
            max_iter=None,  # the QP solver enforces it on its own iterations
        )

    def _build_compiled_record(
        self, solution: QPSolution, iteration: int, seconds: float
    ) -> DistanceRecord:
        result = build_kernel_distance_result(
            self.features, self.split, self.max_weights, solution, tol=0.0, method="auto"
        )
        return DistanceRecord(
            iteration=iteration,
            lower=result.lower,
            upper=result.upper,
            kind="round" if iteration else "start",
            value=result.value,
            support_size=int(np.count_nonzero(solution.weights)),
            seconds=seconds,
        )

    def _build_compiled_result(self, solution: QPSolution, termination: Termination) -> Distance:
        if termination.status == "stopped":
            solution = solution._replace(status="stopped")
        return self._certify_solution(solution, termination)


class ExplicitFeatureDistanceProblem(EuclideanDistanceProblem):
    """A kernel problem whose feature vectors have explicit `coordinates`.

    It is solved as a Euclidean problem. As for any kernel, results omit the coordinates.
    """

    def __init__(self, problem: KernelDistanceProblem, coordinates: Points) -> None:
        a, b = (
            Polytope.from_point_set(BoundedWeightPoints(rows, max_weights)) if len(rows) else None
            for rows, max_weights in zip(
                np.split(coordinates, [problem.split]), problem.max_weights, strict=True
            )
        )
        super().__init__(a, b)
        self.bodies = problem.bodies

    def transform_record(self, record: DistanceRecord) -> DistanceRecord:
        """Remove the coordinates from `record`."""
        return replace(record, points=None, vertices=None, simplex=None, away=None)

    def build_result(
        self,
        weights: WeightPair,
        direction: Vector,
        termination: Termination,
        dual: DualIterate | None = None,
    ) -> Distance:
        """Certify `weights`, and remove the coordinates from the result."""
        result = super().build_result(weights, direction, termination, dual)
        return replace(result, points=None, normal=None, _slab_normal=None)


def build_kernel_problem(
    a: Any, b: Any, kernel: Any, mu: float | None, *, use_jit: bool = True
) -> KernelDistanceProblem:
    """Validate the user's inputs `a` and `b`, and map them into the feature space of `kernel`."""
    input_sets = []
    max_weights = []
    input_errors = []
    for operand, name in [(a, "a")] if b is None else [(a, "a"), (b, "b")]:
        if isinstance(operand, Polytope):
            inputs, max_weight = operand.point_set
            input_errors.append(get_input_error(operand))
        elif has_support(operand):
            raise ValueError(
                f"kernel applies to points, but {name} is a {type(operand).__name__}, which has "
                "none. Pass points or a hull."
            )
        else:
            inputs = validate_kernel_inputs(kernel, operand, name)
            input_errors.append(bound_vector_input_error(operand, inputs))
            max_weight = 1.0 if mu is None else compute_max_weights(mu, count_samples(inputs))
        input_sets.append(inputs)
        max_weights.append(max_weight)
    all_inputs = _concatenate_inputs(input_sets)
    kernel = as_kernel(kernel, all_inputs)
    if isinstance(kernel, Precomputed):
        raise ValueError(
            "A precomputed Gram matrix does not specify which rows belong to a and to b. Pass row "
            "numbers as a and b, with kernel=lambda i, j: K[np.ix_(i, j)]."
        )
    features = compute_checked_features(kernel, all_inputs, centered=b is not None, use_jit=use_jit)
    features = separate_large_columns(features)
    split = count_samples(input_sets[0])
    problem = KernelDistanceProblem(features, split, (max_weights[0], max_weights[-1]))
    problem.is_psd = kernel.proven
    problem.input_error = sum(bound_feature_error(kernel, all_inputs, e) for e in input_errors)
    return problem


def solve_kernel_distance(
    features: FeatureVectors,
    split: int,
    max_weights: BlockMaxWeights,
    qp_options: QPOptions,
    options: SolverOptions | None = None,
) -> tuple[Distance, QPSolution]:
    """Return the result and the QP solution. `tol` and `max_iter` are taken from `qp_options`."""
    problem = KernelDistanceProblem(features, split, max_weights)
    options = (options or SolverOptions())._replace(
        tol=qp_options.tol, max_iter=qp_options.max_iter
    )
    result = problem.create_run(options, qp_options).finish()
    return result, problem.solution


def build_kernel_distance_result(
    features: FeatureVectors,
    split: int,
    max_weights: BlockMaxWeights,
    solution: QPSolution,
    tol: float,
    method: str,
    min_lower: float = 0.0,
) -> Distance:
    """Compute certified bounds from `solution`. `min_lower` is a known lower bound."""
    weights = solution.weights
    if isinstance(features, MixedScaleFeatures):
        bounds = _bound_mixed_scale_distance(features, split, max_weights, solution)
    else:
        error_bound = bound_inner_product_error(features, weights)
        bounds = bound_kernel_distance(
            solution.inner_products, weights, split, max_weights, error_bound
        )
    bounds = bounds._replace(lower=max(bounds.lower, min_lower), value=max(bounds.value, min_lower))
    status: Status
    if bounds.is_intersecting or bounds.is_within_tolerance(tol):
        status = "converged"
    else:  # only the certificate can establish convergence
        status = "stalled" if solution.status == "converged" else solution.status
    weights_b = np.ones(1) if split == len(features) else np.abs(weights[split:])
    return Distance(
        value=0.0 if bounds.is_intersecting else bounds.value,
        lower=bounds.lower,
        upper=bounds.upper,
        points=None,
        weights=(freeze_array(weights[:split].copy()), freeze_array(weights_b)),
        normal=None,
        intersecting=bounds.is_intersecting,
        status=status,
        n_iter=solution.n_iter,
        method=method,
        trace=None,
        bodies=_build_feature_hulls(features, split, max_weights),
    )


def _bound_mixed_scale_distance(
    features: MixedScaleFeatures, split: int, max_weights: BlockMaxWeights, solution: QPSolution
) -> DistanceBounds:
    """Bound the distance by ‖Σ βᵢxᵢ‖ and by the slab normal to w, without the Gram matrix."""
    X, weights, w = features.rows.X, solution.weights, solution.w
    assert w is not None
    value = compute_norm(compute_accurate_sum(weights, X))
    blocks = [block for block in np.split(np.abs(weights), [split]) if len(block)]
    infeasibility = sum(abs(math.fsum(block.tolist()) - 1) for block in blocks)
    norm_rtol = (len(w) + 8) * EPS
    upper = math.sqrt(value**2 + 2 * bound_inner_product_error(features.small_features, weights))
    upper += norm_rtol * upper + (infeasibility + 2 * EPS) * math.sqrt(features.max_inner_product)
    slab_width = compute_scaled_slab_width(X @ w, split, max_weights)
    slab_error = 2 * (norm_rtol + len(weights) * EPS) * float((abs(X) @ np.abs(w)).max())
    lower = max(slab_width - slab_error, 0.0) / (compute_norm(w) * (1 + norm_rtol) or 1.0)
    value = max(value, lower)
    error_bound = 2 * (upper - value) + slab_error / (compute_norm(w) or 1.0) * (lower > 0)
    return DistanceBounds(lower, value, upper, error_bound, np.empty(0), np.empty(0))


def _build_feature_hulls(
    features: FeatureVectors, split: int, max_weights: BlockMaxWeights
) -> tuple[FeatureHull, FeatureHull | None]:
    hull_a = FeatureHull(features.take(slice(0, split)), max_weights[0])
    if split == len(features):
        return hull_a, None
    return hull_a, FeatureHull(features.take(slice(split, None)), max_weights[1])


def _concatenate_inputs(input_sets: list[Any]) -> Any:
    """Concatenate lists, dense arrays, or a mix of dense and sparse arrays."""
    if isinstance(input_sets[0], list):
        return [item for inputs in input_sets for item in inputs]
    check_same_dimension(input_sets[0].shape[1], input_sets[-1].shape[1])
    if all(isinstance(rows, np.ndarray) for rows in input_sets):
        return np.vstack(input_sets)
    return sparse.vstack([sparse.csr_array(rows) for rows in input_sets], format="csr")
