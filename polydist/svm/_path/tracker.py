"""The driver of the homotopy: its start at λ = ∞, its batches of breakpoints, and its restarts.

The notation is that of `breakpoints`. `signs` are the labels ±1, and `max_weights` are the sample
weights, which bound the magnitudes of the path's weights.
"""

import copy
import math

import numpy as np

from polydist._qp.active_set import MAX_PIVOTS_PER_VARIABLE, solve_to_completion
from polydist._qp.active_set_state import (
    BASIS_SIZE,
    copy_basis,
    create_active_set_state,
    load_variables,
    restart_basis,
)
from polydist._qp.weights import fill_greedily_stable, round_to_bounds
from polydist._utils.arrays import EPS, Indices, Mask, Matrix, Vector, compute_binary_scale
from polydist._utils.cost_model import MAX_ACTIVE_SET_OPERATIONS
from polydist.svm._path.breakpoints import INITIAL_LAMBDA_FACTOR, Breakpoints
from polydist.svm._path.gram import FactoredGram
from polydist.svm._path.homotopy import (
    BREAKPOINT_COUNT,
    CURRENT_LAMBDA,
    HOMOTOPY_PAUSED,
    MAX_FINAL_LAMBDA,
    MULTIPLIER_CHANGED,
    NO_CHANGE,
    PENDING_CHANGE,
    RECOMPUTED_LAMBDA,
    create_homotopy_state,
    run_homotopy,
)
from polydist.svm._path.working_set import AGGREGATE_SIGNS

_MIN_BATCH_SIZE = 4  # breakpoints
_MAX_BATCH_SIZE = 64
_MAX_BATCH_ENTRIES = 2**21  # weights in all breakpoints of a batch
_FRANK_WOLFE_STEPS = 8


def find_smaller_class(signs: Vector, max_weights: Vector) -> tuple[float, float]:
    """Return the sign of the class with the smaller sum of `max_weights`, and that sum."""
    total, sign = min((math.fsum(max_weights[signs == sign]), sign) for sign in (1.0, -1.0))
    return sign, total


class PathTracker:
    """The current position on the solution path.

    Internally, the weights and λ are scaled by a power of two that makes the largest bound near 1.
    The arguments and return values of the public methods are unscaled.
    """

    def __init__(self, gram: FactoredGram, signs: Vector, max_weights: Vector) -> None:
        point_count, dimension = gram.coordinates.shape
        self._gram = gram
        self._signs = signs
        self._scale = compute_binary_scale(float(max_weights.max()))
        self._max_weights = max_weights * self._scale
        self._max_final_lambda = math.inf
        if len(gram.large_columns):  # the largest inner product that the small columns allow
            self._max_final_lambda = float(self._max_weights @ gram.norms * gram.norms.max())
        self.active_set = create_active_set_state(point_count, dimension, 1)
        self._indicator_value = float(gram.norms.mean() * gram.column_factors.max(initial=1)) or 1.0
        load_variables(self.active_set, gram.coordinates, indicator_value=self._indicator_value)
        self._weights = self.active_set.weights
        batch_size = max(min(_MAX_BATCH_SIZE, _MAX_BATCH_ENTRIES // point_count), _MIN_BATCH_SIZE)
        self._state = create_homotopy_state(
            gram.K, signs, gram.norms, gram.large_columns, dimension, batch_size
        )

    def start(self) -> Breakpoints:
        """Solve at λ = ∞, and return the first breakpoint.

        All weights of the smaller class are at their bounds. The other class minimizes ‖v‖.
        """
        signs = self._signs
        norms = self._gram.norms
        smaller_sign, total = find_smaller_class(signs, self._max_weights)
        smaller_bounds = self._max_weights * (signs == smaller_sign)
        larger_bounds = self._max_weights * (signs != smaller_sign)

        # The last vertex of a few Frank–Wolfe steps has most weights at their optimal bounds.
        iterate = larger_bounds * (total / larger_bounds.sum())
        for k in range(_FRANK_WOLFE_STEPS):
            weights = signs * (smaller_bounds + iterate)
            gradient = signs * self._gram.compute_products(weights[np.newaxis])[0][0]
            indices, nonzero_weights = fill_greedily_stable(-gradient, larger_bounds, total)
            vertex = np.zeros(len(signs))
            vertex[indices] = nonzero_weights
            iterate += (vertex - iterate) * 2 / (k + 3)
        self._weights[:] = signs * (smaller_bounds + vertex)
        self._set_bounds(smaller_bounds, self._max_weights)
        self._solve_from_scratch(int(indices[-1]))
        self._set_bounds(0.0, self._max_weights)

        # Start at twice the λ of the first event, or at the inner products' scale if there is none.
        (inner_products,), _ = self._compute_current_products()
        differences = smaller_sign * (inner_products - inner_products[self.active_set.basis[0]])
        first_event = float(np.max(differences, where=smaller_bounds > 0, initial=0.0)) / 2
        magnitude = float(np.abs(self._weights) @ norms * norms.max())
        magnitude = max(magnitude, float(np.abs(inner_products).max()))
        lam = 2 * first_event if first_event > 2 * EPS * magnitude else magnitude or 1.0
        self._reset_homotopy(lam, MULTIPLIER_CHANGED)
        return self._build_breakpoint(INITIAL_LAMBDA_FACTOR * lam)

    def restart(self, weights: Vector, lam: float) -> Breakpoints:
        """Solve at `lam` with a new factorization, starting from any feasible `weights`."""
        scaled_lambda = lam * self._scale
        self._weights[:] = weights * self._scale
        self.active_set.linear[:] = self._signs * scaled_lambda
        alpha = np.abs(self._weights)
        slack = np.where(self._max_weights > 0, np.minimum(alpha, self._max_weights - alpha), -1)
        self._solve_from_scratch(int(slack.argmax()))
        self._reset_homotopy(scaled_lambda, NO_CHANGE)
        return self._build_breakpoint(scaled_lambda)

    def advance(self, min_lambda: float) -> Breakpoints:
        """Return the next batch of breakpoints. Only its last one can have λ ≤ `min_lambda`."""
        state = self._state
        state.counters[BREAKPOINT_COUNT] = 0
        state.lambdas[RECOMPUTED_LAMBDA] = math.inf  # forces a recomputation
        status = HOMOTOPY_PAUSED
        while status == HOMOTOPY_PAUSED:
            status = run_homotopy(
                self.active_set, state, min_lambda * self._scale, MAX_ACTIVE_SET_OPERATIONS
            )
        count = state.counters[BREAKPOINT_COUNT]
        lambdas = state.output_lambdas[:count] / self._scale
        multipliers = state.output_multipliers[:count] / self._scale
        weights = state.output_weights[:count] / self._scale
        large_coordinates = state.output_large_coordinates[:count] / self._scale
        inner_products, normals = self._gram.compute_products(weights, large_coordinates)
        if lambdas[-1] == 0:
            multipliers[-1] = inner_products[-1, self.active_set.basis[0]]
        return Breakpoints(lambdas, multipliers, weights, inner_products, normals)

    def find_fixed_points(self, weights: Vector) -> Mask:
        """Return which points are nonbasic and at a bound that equals their entry of `weights`."""
        active_set = self.active_set
        is_fixed: Mask = (self._weights == active_set.lower) | (self._weights == active_set.upper)
        is_fixed &= self._weights == weights * self._scale
        is_fixed[active_set.basis[: active_set.counters[BASIS_SIZE]]] = False
        return is_fixed

    def create_reduced(
        self, indices: Indices, gram: FactoredGram, aggregate_weights: Vector, batch_size: int
    ) -> PathTracker:
        """Return a tracker at the same position for a reduced problem. Only `advance` is valid.

        `gram` has the points at the sorted `indices`, which include the basis, and then the two
        aggregate points. These have the fixed weight magnitudes `aggregate_weights`.
        """
        point_count, dimension = gram.coordinates.shape
        fixed_weights = AGGREGATE_SIGNS * aggregate_weights * self._scale
        reduced = copy.copy(self)
        reduced._gram = gram
        reduced.active_set = create_active_set_state(point_count, dimension, 1)
        load_variables(
            reduced.active_set,
            gram.coordinates,
            lower=np.append(self.active_set.lower[indices], fixed_weights),
            upper=np.append(self.active_set.upper[indices], fixed_weights),
            weights=np.append(self._weights[indices], fixed_weights),
            indicator_value=self._indicator_value,
        )
        basis = copy_basis(self.active_set, reduced.active_set)
        basis[:] = indices.searchsorted(basis)
        signs = np.append(self._signs[indices], AGGREGATE_SIGNS)
        reduced._state = create_homotopy_state(
            gram.K, signs, gram.norms, gram.large_columns, dimension, batch_size
        )
        reduced._copy_position(self)
        return reduced

    def continue_from(self, reduced: PathTracker, indices: Indices) -> None:
        """Move to the position of `reduced`, which `create_reduced` returned for `indices`."""
        self._weights[indices] = reduced.active_set.weights[: len(indices)]
        basis = copy_basis(reduced.active_set, self.active_set)
        basis[:] = indices[basis]
        self._copy_position(reduced)

    def _copy_position(self, source: PathTracker) -> None:
        self.active_set.w[:] = source.active_set.w
        state = source._state
        self._reset_homotopy(state.lambdas[CURRENT_LAMBDA], state.counters[PENDING_CHANGE])

    def _compute_current_products(self) -> tuple[Matrix, Matrix]:
        """Return `FactoredGram.compute_products` at the current position, in the scaled units."""
        large_coordinates = self.active_set.w[np.newaxis, self._gram.large_columns]
        return self._gram.compute_products(self._weights[np.newaxis], large_coordinates)

    def _set_bounds(self, min_magnitudes: Vector | float, max_magnitudes: Vector) -> None:
        signed_bounds = self._signs * min_magnitudes, self._signs * max_magnitudes
        self.active_set.lower[:] = np.minimum(*signed_bounds)
        self.active_set.upper[:] = np.maximum(*signed_bounds)

    def _solve_from_scratch(self, basic_index: int) -> None:
        """Run the active-set solver from the current weights and the basis ``[basic_index]``."""
        active_set = self.active_set
        weights = self._weights
        active_set.w[:-1] = weights @ self._gram.coordinates
        restart_basis(active_set, basic_index)
        has_linear_term = active_set.linear.any()
        min_norm = 0.0 if has_linear_term else EPS * float(np.abs(weights) @ self._gram.norms)
        min_norm /= self._gram.column_factors.max(initial=1)
        max_pivots = MAX_PIVOTS_PER_VARIABLE * len(weights)
        solve_to_completion(active_set, len(weights), min_norm, max_pivots)
        round_to_bounds(weights, active_set.lower, active_set.upper, 1e-14)

    def _reset_homotopy(self, scaled_lambda: float, pending_change: int) -> None:
        self._state.lambdas[CURRENT_LAMBDA] = scaled_lambda
        self._state.lambdas[MAX_FINAL_LAMBDA] = self._max_final_lambda
        self._state.counters[PENDING_CHANGE] = pending_change
        self._state.tolerance_factors[:] = 1.0

    def _build_breakpoint(self, scaled_lambda: float) -> Breakpoints:
        lam = scaled_lambda / self._scale
        weights = self._weights / self._scale
        inner_products, normals = (
            field / self._scale for field in self._compute_current_products()
        )
        reference = self.active_set.basis[0]
        multipliers = inner_products[:, reference] - lam * self._signs[reference]
        return Breakpoints(
            np.array([lam]), multipliers, weights[np.newaxis], inner_products, normals
        )
