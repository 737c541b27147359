"""The approximate path: solutions at a few values of C, linearly interpolated with a bounded gap.

The duality gap of a linear segment grows with the square of its length, so the number of segments
grows like 1/√tol and is nearly independent of the number of points. No Gram matrix is stored.
"""

import math
from collections.abc import Iterator

import numpy as np

from polydist._core.certificates import bound_inner_product_error
from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.problem import QuadraticProgram
from polydist._qp.solve import QPOptions, solve_qp
from polydist._qp.weights import create_initial_weights, round_weights_to_bounds
from polydist._utils.arrays import Indices, Vector
from polydist.svm._path.breakpoints import (
    INITIAL_LAMBDA_FACTOR,
    Breakpoints,
    SegmentBatch,
    bound_segment_gaps,
    concatenate_breakpoints,
    set_midpoint_multipliers,
)
from polydist.svm._path.tracker import find_smaller_class

_DEFAULT_C_RANGE = 1e6  # the ratio of the last C to the first breakpoint's, if max_C is not given
_MIN_LOG_STEP = 1e-7  # the minimum length of a segment, in log C


def iterate_approximate_path(
    points: FeatureVectors,
    signs: Vector,
    max_weights: Vector,
    multiplicities: Indices,
    min_lambda: float,
    tol: float,
) -> Iterator[SegmentBatch]:
    """Yield one segment at a time, from λ = ∞ down to `min_lambda`.

    The positive points come first. `multiplicities` is the number of input rows merged into each.
    """
    solver = _BreakpointSolver(points, signs, max_weights, multiplicities, tol)
    current = solver.solve_initial()
    initial = current._replace(lambdas=INITIAL_LAMBDA_FACTOR * current.lambdas)
    weights = current.weights[0]
    error_bound = 4 * bound_inner_product_error(points, weights) * np.abs(weights).sum()
    if weights @ current.inner_products[0] <= error_bound:  # w = 0 at every C
        segment = solver.build_segment(initial, current._replace(lambdas=np.zeros(1)))
        yield segment._replace(end="touching")
        return
    segment = solver.build_segment(initial, current)
    while segment.gaps.max() > tol / 2 and current.lambdas < initial.lambdas:
        current = current._replace(lambdas=2 * current.lambdas)
        segment = solver.build_segment(initial, current)
    min_lambda = min_lambda or float(current.lambdas[0]) / _DEFAULT_C_RANGE
    log_step = min(3 * math.sqrt(tol), 1.0)
    while True:
        lambda_ = float(current.lambdas[0])
        if (np.abs(current.weights[0]) < max_weights)[max_weights > 0].all():
            # This is a hard-margin solution, which stays optimal at every larger C.
            limit = Breakpoints(*(np.zeros_like(field) for field in current))
            last_segment = solver.build_segment(current, limit)
            if last_segment.gaps.max() <= tol:
                yield segment
                yield last_segment._replace(end="separated")
                return
        yield segment._replace(end="max_C" if lambda_ <= min_lambda else None)
        if lambda_ <= min_lambda:
            return
        gap = math.inf
        while gap > tol:
            if log_step < _MIN_LOG_STEP:
                endpoint = segment.breakpoints.take(slice(-1, None))
                yield SegmentBatch(endpoint, np.empty(0), is_exact=False, end="rounding")
                return
            trial_lambda = max(lambda_ * math.exp(-log_step), min_lambda)
            trial_point = solver.solve_at(trial_lambda, current.weights[0])
            trial_segment = solver.build_segment(current, trial_point)
            gap = float(trial_segment.gaps.max())
            log_step *= min(max(math.sqrt(0.6 * tol / max(gap, 1e-300)), 0.2), 2.0)
        current, segment = trial_point, trial_segment


class _BreakpointSolver:
    """Solves the QP on the points with a positive maximum weight, and evaluates it on all."""

    def __init__(
        self,
        points: FeatureVectors,
        signs: Vector,
        max_weights: Vector,
        multiplicities: Indices,
        tol: float,
    ) -> None:
        self._points = points
        self._signs = signs
        self._max_weights = max_weights
        self._multiplicities = multiplicities
        self._options = QPOptions(tol / 8)
        self._training_indices = np.flatnonzero(max_weights)
        self._held_out_indices = np.flatnonzero(max_weights == 0)
        self._training_points = points.take(self._training_indices)

    def solve_initial(self) -> Breakpoints:
        """Solve for the reduced hulls at the minimum mu, and find the last λ where that holds."""
        signs = self._signs[self._training_indices]
        max_weights = self._max_weights[self._training_indices]
        smaller_sign, total = find_smaller_class(signs, max_weights)
        initial_weights = signs * max_weights
        is_larger = signs != smaller_sign
        if max_weights[is_larger].sum() > total * (1 + 1e-12):
            magnitudes = create_initial_weights(max_weights[is_larger], total)
            initial_weights[is_larger] = -smaller_sign * magnitudes
        solution = self._solve_scaled_qp(
            initial_weights,
            C=1 / total,
            linear=np.zeros(len(signs)),
            split=int((signs > 0).sum()),
            violation_scale=0.0,
        )
        weights, inner_products = solution.weights[0], solution.inner_products[0]
        lambda_ = (inner_products[weights > 0].max() - inner_products[weights < 0].min()) / 2
        return solution._replace(lambdas=np.array([lambda_ if lambda_ > 0 else 1.0]))

    def solve_at(self, lambda_: float, initial_weights: Vector) -> Breakpoints:
        """Solve the C-SVM at `lambda_`, warm-started from `initial_weights`."""
        solution = self._solve_scaled_qp(
            initial_weights[self._training_indices],
            C=1 / lambda_,
            linear=self._signs[self._training_indices],
            split=len(self._training_indices),
            violation_scale=1.0,
        )
        return solution._replace(lambdas=np.array([lambda_]))

    def build_segment(self, start: Breakpoints, end: Breakpoints) -> SegmentBatch:
        """Connect two solutions. As in `SVC`, the multiplier is the mean over the free weights."""
        segment = concatenate_breakpoints([start, end])
        alpha = np.abs(segment.weights)
        is_free = (alpha.max(axis=0) > 0) & (alpha.min(axis=0) < self._max_weights)
        if is_free.any():
            fractions = is_free * self._multiplicities / self._multiplicities[is_free].sum()
            mean_sign = self._signs @ fractions
            multipliers = segment.inner_products @ fractions - mean_sign * segment.lambdas
            segment = segment._replace(multipliers=multipliers)
        else:
            segment = set_midpoint_multipliers(segment, self._signs, self._max_weights)
        gaps = bound_segment_gaps(segment, self._signs, self._max_weights)
        return SegmentBatch(segment, gaps, is_exact=False)

    def _solve_scaled_qp(
        self,
        initial_weights: Vector,
        *,
        C: float,
        linear: Vector,
        split: int,
        violation_scale: float,
    ) -> Breakpoints:
        """Solve a QP whose weights are `C` times the path's. The result's λ and θ are not set."""
        training, held_out = self._training_indices, self._held_out_indices
        signed_bounds = (self._signs * self._max_weights)[training]
        qp = QuadraticProgram(
            point_indices=np.arange(len(training)),
            linear=linear,
            lower=np.minimum(C * signed_bounds, 0.0),
            upper=np.maximum(C * signed_bounds, 0.0),
            initial_weights=C * initial_weights,
            split=split,
            violation_scale=violation_scale,
        )
        solution = solve_qp(self._training_points, qp, self._options)
        round_weights_to_bounds(qp, solution.weights, 1e-11)
        is_at_bound = solution.weights == C * signed_bounds
        training_weights = np.where(is_at_bound, signed_bounds, solution.weights / C)
        weights, inner_products = np.zeros((2, 1, len(self._max_weights)))
        weights[0, training] = training_weights
        inner_products[0, training] = solution.inner_products / C
        if len(held_out):
            support = np.flatnonzero(training_weights)
            inner_products[:, held_out] = self._training_points.take(support).compute_kernel_sum(
                training_weights[None, support], self._points.take(held_out)
            )
        return Breakpoints(np.zeros(1), np.zeros(1), weights, inner_products, np.empty((1, 0)))
