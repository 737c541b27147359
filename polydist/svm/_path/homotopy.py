"""The compiled homotopy method that steps from one breakpoint of the solution path to the next.

The program is defined in `breakpoints`, and is stored in an `ActiveSetState`. For a fixed basis the
solution is linear in λ, and at λ = 0 it is the face's point nearest the origin. Each segment is
therefore a fraction of the Newton step to that point. It ends at an *event*: a weight reaches a
bound, or a point reaches the margin. Stepping towards that point, instead of along a derivative,
makes earlier rounding errors decrease in proportion to λ.

Three rules handle ties and rank deficiency:

- A point causes an event only if it would violate the optimality conditions at λ = 0 by more than
  the rounding error.
- A point in the span of the basis does not enter. Its distance from the margin is a multiple of λ
  and never changes sign, so the linear system of the basis is never singular.
- Events at the same λ are processed singly, lowest index first, with steps of length zero. This is
  Murty's least-index rule for the program that gives the next direction, and it cannot cycle.

In a large column, v is a small difference of large terms, and so cannot be computed from the
weights. Those coordinates of v are kept in `ActiveSetState.w`, and updated by the Newton steps.
"""

from typing import NamedTuple

import numpy as np

from polydist._qp.active_set import compute_newton_direction, remove_from_basis
from polydist._qp.active_set_state import BASIS_SIZE, ActiveSetState
from polydist._qp.qr_update import append_vector
from polydist._qp.weights import round_to_bounds
from polydist._utils.arrays import EPS, Indices, Matrix, Vector
from polydist._utils.blas import add_scaled, assign_scaled, compute_dot
from polydist._utils.cost_model import HOMOTOPY_STEP_OPERATION_FACTOR
from polydist._utils.jit import jit

# Return values of `run_homotopy`.
BATCH_COMPLETE = 0  # the output buffer is full, or `min_lambda` is reached
HOMOTOPY_PAUSED = 1
PATH_COMPLETE = 2  # no event remains, so the last segment extends to λ = 0

# Indices into `HomotopyState.lambdas`.
CURRENT_LAMBDA = 0
RECOMPUTED_LAMBDA = 1  # λ at the last recomputation of the inner products
MAX_FINAL_LAMBDA = 2  # above it, the small columns can cause events too close to 0 to be detected

# Indices into `HomotopyState.counters`.
BREAKPOINT_COUNT = 0  # breakpoints in the output buffer
PENDING_CHANGE = 1  # what has changed since the last breakpoint was written
HAS_EXCLUDED_POINTS = 2  # 1 if a point may not enter because it is in the span of the basis

# Values of ``counters[PENDING_CHANGE]``.
NO_CHANGE = 0
MULTIPLIER_CHANGED = 1
WEIGHTS_CHANGED = 2

BREAKPOINT_RTOL = 1e-11
"""Breakpoints with a smaller relative difference are duplicates caused by rounding errors."""

_BOTH_DIRECTIONS = 2.0
_TIE_RTOL = 1e-13
_MAX_STEP_FRACTION = 0.999  # the direction is recomputed before an event beyond this fraction
_FULL_STEP_RTOL = 1e-11  # an event this close to λ = 0 is a rounding error, and is ignored


class HomotopyState(NamedTuple):
    """The state of the homotopy in addition to its `ActiveSetState`, and its output buffer."""

    K: Matrix
    """The Gram matrix. It is empty if inner products are computed from coordinates."""
    signs: Vector
    """The labels yᵢ = ±1."""
    norms: Vector
    """‖xᵢ‖, with the large columns scaled down."""
    large_columns: Indices
    large_step: Vector
    """The change in the large coordinates of v between the current λ and λ = 0."""
    inner_products: Vector
    """hᵢ = v·xᵢ."""
    inner_product_step: Vector
    """The change in hᵢ between the current λ and λ = 0."""
    directions: Vector
    """How a weight may move on entering: 1 (up), −1 (down), `_BOTH_DIRECTIONS`, or 0 (never)."""
    tolerance_factors: Vector
    """For each point, a factor on the violation that is required for it to enter the basis."""
    accumulator: Vector
    """A weighted sum of points, used if `K` is empty. It is zero between uses."""
    lambdas: Vector
    counters: Indices
    output_lambdas: Vector
    output_multipliers: Vector
    output_weights: Matrix
    output_large_coordinates: Matrix


def create_homotopy_state(
    K: Matrix, signs: Vector, norms: Vector, large_columns: Indices, dimension: int, batch_size: int
) -> HomotopyState:
    """Allocate a state whose output buffer holds `batch_size` breakpoints."""
    point_count = len(signs)
    return HomotopyState(
        K=K,
        signs=signs.astype(np.float64),
        norms=norms.astype(np.float64),
        large_columns=large_columns,
        large_step=np.zeros(len(large_columns)),
        inner_products=np.zeros(point_count),
        inner_product_step=np.zeros(point_count),
        directions=np.zeros(point_count),
        tolerance_factors=np.zeros(point_count),
        accumulator=np.zeros(dimension),
        lambdas=np.zeros(3),
        counters=np.zeros(3, np.intp),
        output_lambdas=np.empty(batch_size),
        output_multipliers=np.empty(batch_size),
        output_weights=np.empty((batch_size, point_count)),
        output_large_coordinates=np.empty((batch_size, len(large_columns))),
    )


@jit
def run_homotopy(
    active_set: ActiveSetState, state: HomotopyState, min_lambda: float, max_operations: float
) -> int:
    """Write breakpoints until the buffer is full, one has λ ≤ `min_lambda`, or no event remains.

    Returns `BATCH_COMPLETE` or `PATH_COMPLETE`. After approximately `max_operations`
    multiplications it returns `HOMOTOPY_PAUSED`; call it again to resume.
    """
    counters = state.counters
    lambdas = state.lambdas
    point_count = len(state.signs)
    while max_operations > 0:
        basis_size = active_set.counters[BASIS_SIZE]
        max_operations -= (
            HOMOTOPY_STEP_OPERATION_FACTOR * (basis_size + 4) * (point_count + basis_size)
        )
        if lambdas[CURRENT_LAMBDA] < lambdas[RECOMPUTED_LAMBDA] / 16:
            _recompute_inner_products(active_set, state)
            _reset_directions(active_set, state)
        step_norm, is_separated = _compute_step(active_set, state)
        index, basis_position, fraction = (
            (-1, -1, 1.0) if is_separated else _find_first_event(active_set, state, step_norm)
        )
        is_last_segment = index < 0 and (
            is_separated or lambdas[CURRENT_LAMBDA] <= lambdas[MAX_FINAL_LAMBDA]
        )
        if not is_last_segment and fraction > _MAX_STEP_FRACTION:
            index = -1
            fraction = _MAX_STEP_FRACTION
        if fraction > 0:
            # Consecutive segments on which only the multiplier changes are merged into one.
            if counters[PENDING_CHANGE] == WEIGHTS_CHANGED or (
                counters[PENDING_CHANGE] == MULTIPLIER_CHANGED and step_norm > 0
            ):
                _write_breakpoint(active_set, state)
                is_buffer_full = counters[BREAKPOINT_COUNT] >= len(state.output_lambdas) - 1
                if is_buffer_full or lambdas[CURRENT_LAMBDA] <= min_lambda:
                    return BATCH_COMPLETE
            _take_step(active_set, state, fraction)
            counters[PENDING_CHANGE] = WEIGHTS_CHANGED if step_norm > 0 else MULTIPLIER_CHANGED
        if is_last_segment:
            _write_breakpoint(active_set, state)
            return PATH_COMPLETE
        if index >= 0:
            _process_event(active_set, state, index, basis_position)
    return HOMOTOPY_PAUSED


def _recompute_inner_products(active_set: ActiveSetState, state: HomotopyState) -> None:
    inner_products = state.inner_products
    weights = active_set.weights
    assign_scaled(inner_products, 0.0, inner_products)
    for i in range(len(weights)):
        if weights[i] != 0:
            _accumulate_point(
                state.K, active_set.vectors, i, weights[i], state.accumulator, inner_products
            )
    for column in state.large_columns:
        state.accumulator[column] = active_set.w[column]
    _flush_accumulator(state.K, active_set.vectors, state.accumulator, inner_products)
    state.lambdas[RECOMPUTED_LAMBDA] = state.lambdas[CURRENT_LAMBDA]


def _accumulate_point(
    K: Matrix, vectors: Matrix, index: int, weight: float, accumulator: Vector, out: Vector
) -> None:
    """Add a weighted point to a sum. After `_flush_accumulator`, `out` has its inner products."""
    if len(K):
        add_scaled(out, weight, K[index])
    else:
        add_scaled(accumulator, weight, vectors[index])


def _flush_accumulator(K: Matrix, vectors: Matrix, accumulator: Vector, out: Vector) -> None:
    if not len(K):
        for i in range(len(out)):
            out[i] = compute_dot(accumulator, vectors[i])
        assign_scaled(accumulator, 0.0, accumulator)


def _compute_step(active_set: ActiveSetState, state: HomotopyState) -> tuple[float, bool]:
    """Store the step to λ = 0 in `active_set.step` and `state.inner_product_step`.

    Returns the maximum norm of the step in the weights, and whether all nonzero weights are basic,
    which means that the solution is the hard-margin one.
    """
    basis = active_set.basis
    basis_size = active_set.counters[BASIS_SIZE]
    step = active_set.step
    weights = active_set.weights
    weight_sum = 0.0
    nonbasic_support_count = 0
    for i in range(len(weights)):
        weight_sum += weights[i]
        nonbasic_support_count += weights[i] != 0
    has_both_classes = False
    for k in range(basis_size):
        step[k] = state.inner_products[basis[k]] - state.inner_products[basis[0]]
        nonbasic_support_count -= weights[basis[k]] != 0
        has_both_classes |= state.signs[basis[k]] != state.signs[basis[0]]
    inner_product_step = state.inner_product_step
    assign_scaled(inner_product_step, 0.0, inner_product_step)
    assign_scaled(state.large_step, 0.0, state.large_step)
    if not has_both_classes:  # λ shifts all gradients of one class equally, so only θ changes
        assign_scaled(step[:basis_size], 0.0, step[:basis_size])
        return 0.0, False

    compute_newton_direction(active_set)
    step_norm = 0.0
    largest_position = 0
    for k in range(basis_size):
        if abs(step[k]) > step_norm:
            step_norm = abs(step[k])
            largest_position = k
    for k in range(basis_size):
        i = basis[k]
        is_free = active_set.lower[i] < weights[i] < active_set.upper[i]
        if not nonbasic_support_count:
            step[k] = -weights[i]
        elif abs(step[k]) <= _TIE_RTOL * step_norm and not is_free:
            step[k] = 0.0
        weight_sum += step[k]
    if nonbasic_support_count:  # make the weights sum to exactly 0 at the end of the step
        step[largest_position] -= weight_sum
    for k in range(basis_size):
        _accumulate_point(
            state.K, active_set.vectors, basis[k], step[k], state.accumulator, inner_product_step
        )
    for j in range(len(state.large_columns)):
        column = state.large_columns[j]
        change = 0.0
        for k in range(basis_size):
            change += active_set.w_step[k] * active_set.Q[k, column]
        state.large_step[j] = change if nonbasic_support_count else -active_set.w[column]
        state.accumulator[column] = state.large_step[j]
    _flush_accumulator(state.K, active_set.vectors, state.accumulator, inner_product_step)
    return step_norm, not nonbasic_support_count


def _find_first_event(
    active_set: ActiveSetState, state: HomotopyState, step_norm: float
) -> tuple[int, int, float]:
    """Return the first event's point index, position in the basis, and fraction of the step.

    The index is −1 if there is no event. The position is −1 if the point enters the basis.
    """
    basis = active_set.basis
    basis_size = active_set.counters[BASIS_SIZE]
    step = active_set.step
    weights = active_set.weights
    h, h_step = state.inner_products, state.inner_product_step
    signs = state.signs
    norms = state.norms
    lam = state.lambdas[CURRENT_LAMBDA]
    point_count = len(h)
    weighted_norm_sum = max_weight = 0.0
    for i in range(point_count):
        weighted_norm_sum += abs(weights[i]) * norms[i]
        is_variable = active_set.lower[i] < active_set.upper[i]  # unlike an aggregate point
        max_weight = max(max_weight, abs(weights[i]) * is_variable)
    min_fraction = _TIE_RTOL * max_weight / max(max_weight, step_norm)  # smaller ones count as 0
    event_index = event_position = -1
    event_fraction = 1.0

    # Basic variables that reach a bound.
    for k in range(basis_size):
        i = basis[k]
        slack = (active_set.upper[i] if step[k] > 0 else active_set.lower[i]) - weights[i]
        if abs(step[k]) - abs(slack) > _FULL_STEP_RTOL * step_norm:
            fraction = slack / step[k] if slack / step[k] > min_fraction else 0.0
            if fraction < event_fraction or (fraction == event_fraction and i < event_index):
                event_index, event_position, event_fraction = i, k, fraction

    # Nonbasic points that reach the margin. The prefix `final_` refers to λ = 0.
    reference = basis[0]
    multiplier = h[reference] - lam * signs[reference]
    final_multiplier = h[reference] + h_step[reference]
    error_per_norm = 2 * EPS * weighted_norm_sum
    large_error = 0.0
    for column in state.large_columns:
        large_error += 4 * EPS * abs(active_set.w[column]) * active_set.column_scale[column]
    basis_residual = 0.0
    for k in range(basis_size):
        basis_residual = max(basis_residual, abs(h[basis[k]] + h_step[basis[k]] - final_multiplier))
    min_violation = 16 * basis_residual + _TIE_RTOL * lam
    is_basis_full = basis_size >= active_set.vectors.shape[1]  # then it spans every point
    for i in range(0 if is_basis_full else point_count):
        direction = state.directions[i]
        final_violation = final_multiplier - h[i] - h_step[i]
        if direction == _BOTH_DIRECTIONS:
            direction = 1.0 if final_violation > 0 else -1.0
        final_violation *= direction
        slack = direction * (h[i] - lam * signs[i] - multiplier)
        error = error_per_norm * (norms[i] + norms[reference]) + large_error
        tolerance = (error + min_violation) * state.tolerance_factors[i] + _FULL_STEP_RTOL * slack
        slack_decrease = slack + final_violation
        if (final_violation > tolerance) & (slack - error <= event_fraction * slack_decrease):
            is_on_margin = not slack > error + min_fraction * final_violation
            fraction = 0.0 if is_on_margin else slack / slack_decrease
            if fraction < event_fraction or (fraction == event_fraction and i < event_index):
                event_index, event_position, event_fraction = i, -1, fraction
    return event_index, event_position, event_fraction


def _get_direction(weight: float, lower: float, upper: float) -> float:
    """Return the feasible direction of `weight`, as a value of `HomotopyState.directions`."""
    if weight < upper:
        return _BOTH_DIRECTIONS if weight > lower else 1.0
    return -1.0 if weight > lower else 0.0


def _take_step(active_set: ActiveSetState, state: HomotopyState, fraction: float) -> None:
    """Take `fraction` of the step. A weight that ends within rounding of a bound is set to it."""
    for k in range(active_set.counters[BASIS_SIZE]):
        i = active_set.basis[k]
        weight = active_set.weights[i]
        change = fraction * active_set.step[k]
        bound = active_set.upper[i] if change > 0 else active_set.lower[i]
        reaches_bound = abs(bound - weight) <= abs(change) * (1 + _TIE_RTOL) + 4 * EPS * abs(weight)
        active_set.weights[i] = bound if reaches_bound and change != 0 else weight + change
    add_scaled(state.inner_products, fraction, state.inner_product_step)
    for j in range(len(state.large_columns)):
        active_set.w[state.large_columns[j]] += fraction * state.large_step[j]
    state.lambdas[CURRENT_LAMBDA] *= 1 - fraction
    if fraction > 1e-9:
        for i in range(len(state.tolerance_factors)):
            state.tolerance_factors[i] = 1.0


def _process_event(
    active_set: ActiveSetState, state: HomotopyState, index: int, basis_position: int
) -> None:
    """Add the point `index` to the basis if `basis_position` is −1, and otherwise remove it."""
    if basis_position < 0:
        state.directions[index] = 0.0
        state.tolerance_factors[index] *= 1.25  # ends any cycle that rounding errors cause
        basis_size = active_set.counters[BASIS_SIZE]
        vector = active_set.vectors[index]
        if append_vector(active_set.Q, active_set.R, basis_size, vector, active_set.column_scale):
            active_set.basis[basis_size] = index
            active_set.counters[BASIS_SIZE] += 1
        else:
            state.counters[HAS_EXCLUDED_POINTS] = 1
        return
    lower, upper = active_set.lower[index], active_set.upper[index]
    active_set.weights[index] = upper if active_set.step[basis_position] > 0 else lower
    remove_from_basis(active_set, basis_position)
    state.directions[index] = _get_direction(active_set.weights[index], lower, upper)
    if state.counters[HAS_EXCLUDED_POINTS]:  # the smaller basis may no longer span them
        _reset_directions(active_set, state)


def _reset_directions(active_set: ActiveSetState, state: HomotopyState) -> None:
    """Allow every nonbasic variable to enter in its feasible direction."""
    for i in range(len(state.directions)):
        state.directions[i] = _get_direction(
            active_set.weights[i], active_set.lower[i], active_set.upper[i]
        )
    for k in range(active_set.counters[BASIS_SIZE]):
        state.directions[active_set.basis[k]] = 0.0
    state.counters[HAS_EXCLUDED_POINTS] = 0


def _write_breakpoint(active_set: ActiveSetState, state: HomotopyState) -> None:
    k = state.counters[BREAKPOINT_COUNT]
    lam = state.lambdas[CURRENT_LAMBDA]
    reference = active_set.basis[0]
    state.output_lambdas[k] = lam
    state.output_multipliers[k] = state.inner_products[reference] - lam * state.signs[reference]
    assign_scaled(state.output_weights[k], 1.0, active_set.weights)
    for j in range(len(state.large_columns)):
        state.output_large_coordinates[k, j] = active_set.w[state.large_columns[j]]
    # Round only the output. Rounding the current weights would accumulate errors along the path.
    round_to_bounds(state.output_weights[k], active_set.lower, active_set.upper, BREAKPOINT_RTOL)
    state.counters[BREAKPOINT_COUNT] = k + 1
    state.counters[PENDING_CHANGE] = NO_CHANGE
