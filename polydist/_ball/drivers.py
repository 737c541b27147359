"""The two drivers of the smallest enclosing ball: for ``method="auto"`` and reference methods."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from polydist._ball.core_set_solver import (
    CoreSetBallSolver,
    compute_core_set_variance,
    solve_small_ball,
)
from polydist._ball.methods import find_ball_method
from polydist._ball.result import EnclosingBall
from polydist._core.certificates import (
    RadiusBounds,
    bound_inner_product_error,
    bound_kernel_radius,
    bound_radius,
)
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.iteration import (
    Run,
    SolverOptions,
    Termination,
    UncountedOracle,
    get_start_weights,
)
from polydist._core.methods import format_sampling_note
from polydist._core.point_sets import BoundedWeightPoints, are_feasible_weights
from polydist._core.trace import BallRecord
from polydist._qp.problem import QPSolution, QuadraticProgram
from polydist._qp.solve import QPOptions, build_solution_from_weights
from polydist._qp.staged import iter_qp_solutions
from polydist._utils.arrays import EPS, Indices, Points, Vector, freeze_array
from polydist._utils.cost_model import MAX_SMALL_BALL_DIMENSION, MAX_SMALL_BALL_POINTS
from polydist._utils.input_rounding import bound_input_error
from polydist._utils.validation import as_points
from polydist.algorithms._spaces.base import Point
from polydist.algorithms._spaces.coordinate import CoordinateSpace
from polydist.algorithms._spaces.kernel import KernelSpace
from polydist.algorithms._spaces.point_set import BallStep, PointSet

_FLOAT64 = np.dtype(np.float64)
_ONE_ROUND = Termination("stalled", n_iter=1, method="auto", trace=None, tol=0.0)


class BallSolution(NamedTuple):
    """An iterate with its certified bounds on the radius."""

    center: Vector | None
    """None under a kernel."""
    bounds: RadiusBounds
    indices: Indices
    """The points with nonzero weight."""
    weights: Vector
    """Their convex weights."""
    termination_updates: dict[str, Any] | None = None
    """Fields of `Termination` that the solver reports itself, such as its iteration count."""

    def merge_lower_bound(self, other: BallSolution) -> BallSolution:
        """Adopt the lower bound of `other` if it is larger, and add its points to the core set."""
        if other.bounds.lower <= self.bounds.lower + self.bounds.error_bound:
            return self
        added = np.setdiff1d(other.indices, self.indices)
        return self._replace(
            bounds=self.bounds._replace(lower=other.bounds.lower),
            indices=np.append(self.indices, added),
            weights=np.append(self.weights, np.zeros(len(added))),
        )

    def to_result(self, points: object, termination: Termination) -> EnclosingBall:
        """Return the result for the input `points`."""
        center = None if self.center is None else freeze_array(self.center)
        if self.termination_updates:
            termination = termination._replace(**self.termination_updates)
        return EnclosingBall.from_certificate(
            points, center, self.bounds, self.indices, self.weights, termination
        )


class CompiledBallRun[State](Run[BallRecord, EnclosingBall]):
    """The driver of ``method="auto"``. Each step is one round of a compiled solver.

    Parameters
    ----------
    points : object
        The input, as the result stores it.
    states : iterator
        Yields the solver's state after each round.
    certify : callable
        Computes a `BallSolution` from the current state, only when a record or result is needed.
    options : SolverOptions
    max_rounds : int or None
    """

    def __init__(
        self,
        points: object,
        states: Iterator[State],
        certify: Callable[[State], BallSolution],
        options: SolverOptions,
        max_rounds: int | None,
    ) -> None:
        self._points = points
        self._certify = certify
        super().__init__(states, options, "auto", options.tol or 0.0, max_rounds)

    def _build_record(self, state: State) -> BallRecord:
        solution = self._certify(state)
        return build_round_record(
            self._iteration, solution.bounds, solution.center, solution.indices, self._seconds
        )

    def _build_result(self, state: State, termination: Termination) -> EnclosingBall:
        return self._certify(state).to_result(self._points, termination)


def compute_small_ball(points: object) -> EnclosingBall | None:
    """Return the result of the default options without a `Run`, if `points` is a small array."""
    if type(points) is not np.ndarray or points.ndim != 2:
        return None
    point_count, dimension = points.shape
    if not (0 < point_count <= MAX_SMALL_BALL_POINTS and 0 < dimension <= MAX_SMALL_BALL_DIMENSION):
        return None
    if points.dtype is _FLOAT64:
        coordinates = freeze_array(points.copy())
    else:
        coordinates = as_points(points, check=False)
        if bound_input_error(points):
            return None
    if (solution := solve_small_ball(coordinates)) is None:
        return None
    center, bounds, indices, weights = solution
    return EnclosingBall.from_certificate(
        coordinates, freeze_array(center), bounds, indices, weights, _ONE_ROUND
    )


def create_core_set_run(
    coordinates: Points, features: FeatureVectors | None, options: SolverOptions
) -> Run[BallRecord, EnclosingBall]:
    """Return a run of the core-set solver.

    If `features` is given, `coordinates` belong to its feature space, and the result has no center.
    """
    if options.start is not None:  # validated but unused: the first pass finds a better start
        get_start_weights(options.start, len(coordinates), 1.0)
    solver = CoreSetBallSolver(coordinates, options.tol or 0.0)

    def certify_round(_: object) -> BallSolution:
        center, indices, weights = solver.get_solution()
        bounds = bound_radius(
            coordinates,
            center,
            indices,
            weights,
            solver.compute_max_squared_distance,
            compute_core_set_variance,
        )
        return BallSolution(center if features is None else None, bounds, indices, weights)

    points = coordinates if features is None else features
    return CompiledBallRun(points, enumerate(solver), certify_round, options, options.max_iter)


def create_kernel_qp_run(
    features: FeatureVectors, options: SolverOptions
) -> Run[BallRecord, EnclosingBall]:
    """Return a run of the kernel QP solver. `max_iter` limits its iterations, not the rounds."""
    point_count = len(features)
    qp = QuadraticProgram(
        point_indices=np.arange(point_count),
        initial_weights=get_start_weights(options.start, point_count, 1.0),
        linear=features.compute_diagonal() / 2,
        lower=np.zeros(point_count),
        upper=np.full(point_count, 2.0),  # never active, so a single weight of 1 is free
        split=point_count,
        violation_scale=0.0,
    )
    qp_options = QPOptions(options.tol or 0.0, options.max_iter)

    def certify_round(solution: QPSolution) -> BallSolution:
        updates: dict[str, Any] = {"n_iter": solution.n_iter}
        if solution.status == "max_iter":
            updates["status"] = "max_iter"
        indices = np.flatnonzero(solution.weights)
        bounds = bound_solution_radius(features, solution)
        return BallSolution(None, bounds, indices, solution.weights[indices], updates)

    solutions = iter_qp_solutions(features, qp, qp_options, options.needs_records)
    return CompiledBallRun(features, solutions, certify_round, options, None)


class _RadiusMonitor:
    """The stopping criterion of a reference method, which also keeps the best lower bound."""

    def __init__(self, points: PointSet, oracle: UncountedOracle, is_builtin: bool) -> None:
        self._points = points
        self._distance_oracle = oracle
        self._is_builtin = is_builtin
        self.best_center: Point | None = None
        """The iterate with the largest lower bound so far."""

    def iter_until_converged(
        self, steps: Iterator[BallStep], tol: float, *, check_signs: bool
    ) -> Iterator[BallStep]:
        """Yield `steps` up to the first whose radius bounds agree within `tol`.

        With `check_signs`, a step with a negative weight proves no lower bound. The distances that
        a custom method yields are recomputed before they end the run or give the best bound.
        """
        points = self._points
        squared_ratio = (1 + tol) ** 2
        error_bound = points.squared_distance_error / 4
        max_variance = 0.0

        def evaluate_bounds(weights: Vector, squared_distances: Vector) -> tuple[float, bool]:
            variance = weights.dot(squared_distances)
            threshold = squared_ratio * variance + error_bound
            return variance, not squared_distances[squared_distances.argmax()] > threshold

        for step in steps:
            weights = points.weights(step.center)
            if check_signs and weights.min() < -EPS:
                yield step
                continue
            variance, is_converged = math.inf, True
            if step.squares is not None:
                variance, is_converged = evaluate_bounds(weights, step.squares)
            is_trusted = self._is_builtin and step.squares is not None
            if not is_trusted and (is_converged or variance > max_variance):
                squared_distances = self._distance_oracle.call_during_step(step.center)
                variance, is_converged = evaluate_bounds(weights, squared_distances)
            if variance > max_variance:
                max_variance, self.best_center = variance, step.center
            yield step
            if is_converged:
                return


class ReferenceBallRun(Run[BallRecord, EnclosingBall]):
    """The driver of a reference method or a user-defined generator.

    The method runs on `coordinates` if they are given, and otherwise on kernel values of
    `features`. If `features` is given, the records and the result have no center.
    """

    def __init__(
        self, coordinates: Points | None, features: FeatureVectors | None, options: SolverOptions
    ) -> None:
        method = find_ball_method(options.method)
        if coordinates is not None:
            origin = BoundedWeightPoints(coordinates[:1])
            points = PointSet(CoordinateSpace(BoundedWeightPoints(coordinates), origin))
        else:
            assert features is not None
            points = PointSet(KernelSpace(features, len(features), (1.0, 1.0)))
        if options.start is None and method.find_start is not None:
            start = method.find_start(points)
        else:
            weights = get_start_weights(options.start, len(points), 1.0)
            start = points.combine_rows(np.flatnonzero(weights), weights[weights > 0])
        self._coordinates = coordinates
        self._features = features
        self._points = points
        self._is_builtin = method.is_builtin
        self._core_set = np.empty(0, np.intp)  # consecutive records share this array
        self._distance_oracle = UncountedOracle(points.space, points.squares)
        tol = method.tol if options.tol is None else options.tol
        max_iter = method.max_iter if options.max_iter is None else options.max_iter
        steps = method.create_steps(points, start, options, BallStep)
        self._monitor = _RadiusMonitor(points, self._distance_oracle, method.is_builtin)
        steps = self._monitor.iter_until_converged(steps, tol, check_signs=method.name == "welzl")
        super().__init__(steps, options, method.name, tol, max_iter)

    def _build_record(self, step: Any) -> BallRecord:
        space = self._points.space
        weights = self._points.weights(step.center)
        squared_distances = step.squares if self._is_builtin else self._distance_oracle(step.center)
        if not np.array_equal(core_set := (weights != 0).nonzero()[0], self._core_set):
            self._core_set = freeze_array(core_set)
        if self._coordinates is not None:
            center, bounds, *_ = self._certify_with_coordinates(self._coordinates, step.center)
        else:
            center = None
            bounds = self._bound_from_cached_distances(step.center, squared_distances)
        return BallRecord(
            iteration=self._iteration,
            lower=bounds.lower,
            upper=bounds.upper,
            kind=step.kind if self._iteration or step.sample else "start",
            center=center,
            radius=math.sqrt(max(weights.dot(squared_distances), 0.0)) / space.scale,
            core_set=self._core_set,
            farthest=int(squared_distances.argmax()),
            away=step.away,
            sample=step.sample,
            support_size=len(core_set),
            oracle_calls=space.oracle_calls,
            kernel_evaluations=space.kernel_evaluations,
            seconds=self._seconds - self._distance_oracle.seconds,
        )

    def _build_result(self, step: BallStep, termination: Termination) -> EnclosingBall:
        solution = self._certify(step.center)
        if self._monitor.best_center is not None and self._monitor.best_center is not step.center:
            solution = solution.merge_lower_bound(self._certify(self._monitor.best_center))
        points = self._coordinates if self._features is None else self._features
        note = format_sampling_note(step.sample)
        return solution.to_result(points, termination._replace(note=note))

    def _certify(self, center: Point) -> BallSolution:
        if self._coordinates is not None:
            return self._certify_with_coordinates(self._coordinates, center)
        assert self._features is not None
        return self._certify_with_kernel(self._features, center)

    def _get_convex_weights(self, center: Point) -> tuple[Indices, Vector]:
        """Return the indices and normalized values of the positive weights of `center`.

        The intermediate centers of Welzl's method can also have negative weights.
        """
        weights = self._points.weights(center)
        if not self._is_builtin and not are_feasible_weights(weights, 1.0):
            raise ValueError(
                f"The method {self._method_name} has left the hull of the points by step "
                f"{self._iteration}. The center must have weights >= 0 that sum to 1."
            )
        indices = (weights > 0).nonzero()[0]
        return indices, weights[indices] / weights[indices].sum()

    def _certify_with_coordinates(self, coordinates: Points, iterate: Point) -> BallSolution:
        space = self._points.space
        indices, weights = self._get_convex_weights(iterate)
        center = coordinates[0] + space.get_coordinates(iterate) / space.scale
        bounds = bound_radius(coordinates, center, indices, weights)
        return BallSolution(center if self._features is None else None, bounds, indices, weights)

    def _certify_with_kernel(self, features: FeatureVectors, iterate: Point) -> BallSolution:
        indices, weights = self._get_convex_weights(iterate)
        dense_weights = np.zeros(len(features))
        dense_weights[indices] = weights
        solution = build_solution_from_weights(features, dense_weights)
        return BallSolution(None, bound_solution_radius(features, solution), indices, weights)

    def _bound_from_cached_distances(
        self, center: Point, squared_distances: Vector
    ) -> RadiusBounds:
        """Bound the radius without new kernel values, allowing for each step's rounding error."""
        points = self._points
        indices, convex_weights = self._get_convex_weights(center)
        weights = points.weights(center)
        l1_norm = float(np.abs(weights).sum())
        error_bound = points.squared_distance_error * (1 + self._iteration / 4) * l1_norm**2
        variance = float(convex_weights.dot(squared_distances[indices]))
        if weights.min() < 0:  # then `center` is not the mean under `convex_weights`
            displacement = points.combine_rows(indices, convex_weights) - center
            variance -= displacement @ displacement
        lower = math.sqrt(max(variance - error_bound, 0.0))
        upper = math.sqrt(max(squared_distances.max(), 0.0) + error_bound)
        return RadiusBounds(lower / points.space.scale, upper / points.space.scale, 0.0)


def bound_solution_radius(points: FeatureVectors, solution: QPSolution) -> RadiusBounds:
    """Bound the radius from the weights of a center and its inner products with `points`."""
    error_bound = bound_inner_product_error(points, solution.weights)
    return bound_kernel_radius(
        solution.inner_products, solution.weights, points.compute_diagonal(), error_bound
    )


def build_round_record(
    iteration: int, bounds: RadiusBounds, center: Vector | None, indices: Indices, seconds: float
) -> BallRecord:
    """Return the record of one round of a compiled solver."""
    core_set = np.unique(indices)
    return BallRecord(
        iteration=iteration,
        lower=bounds.lower,
        upper=bounds.upper,
        kind="round" if iteration else "start",
        center=center,
        radius=bounds.lower,
        core_set=core_set,
        support_size=len(core_set),
        seconds=seconds,
    )
