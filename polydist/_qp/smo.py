"""Sequential minimal optimization (SMO) of a small program with a dense Gram matrix.

Each step moves weight between two variables of one block. The pair is selected by the second-order
rule of Fan, Chen and Lin (2005). The notation is that of `problem`.
"""

import math
from typing import NamedTuple

import numpy as np

from polydist._utils.arrays import Matrix, Vector
from polydist._utils.jit import force_inline, jit

MAX_SMO_VARIABLES = 8192
"""The searches pack a variable's index into the lowest 13 bits of its sort key."""

# Over-relaxation: a step of this multiple of the optimal one saves about a fifth of the steps.
# Exact steps are better for a small program, and for a Gram matrix that is nearly diagonal.
_RELAXATION_FACTOR = 1.3
_MIN_RELAXED_VARIABLES = 128

_MAX_INT64 = 0x7FFFFFFFFFFFFFFF


class SMOState(NamedTuple):
    """The arrays of `run_smo`, with one entry per variable. Use `create_smo_state`."""

    gradient: Vector
    lower: Vector
    upper: Vector
    weights: Vector
    diagonal: Vector
    """The diagonal of the Gram matrix."""
    increase_penalty: Vector
    """Infinite at the upper bound and 0 elsewhere, so that the searches need no branch."""
    decrease_penalty: Vector
    """Infinite at the lower bound and 0 elsewhere."""


def create_smo_state(gradient: Vector, lower: Vector, upper: Vector, weights: Vector) -> SMOState:
    """Copy feasible `weights`, their `gradient` and their bounds into a new state.

    Raises
    ------
    ValueError
        If there are more than `MAX_SMO_VARIABLES` variables.
    """
    variable_count = len(weights)
    if variable_count > MAX_SMO_VARIABLES:
        raise ValueError(
            f"weights has {variable_count} entries, but SMO's packed index supports at most "
            f"{MAX_SMO_VARIABLES} variables."
        )
    return SMOState(
        gradient.astype(np.float64),
        lower.astype(np.float64),
        upper.astype(np.float64),
        weights.astype(np.float64),
        np.empty(variable_count),
        np.empty(variable_count),
        np.empty(variable_count),
    )


def compute_pair_step(
    slope: float, curvature: float, increase_slack: float, decrease_slack: float
) -> float:
    """Return the optimal weight to move from variable j to variable i.

    `slope` is gⱼ − gᵢ > 0, `curvature` is ‖φᵢ − φⱼ‖² > 0, `increase_slack` is uᵢ − βᵢ, and
    `decrease_slack` is βⱼ − lⱼ.
    """
    return min(slope / curvature, increase_slack, decrease_slack)


def compute_pair_gain(slope: float, curvature: float) -> float:
    """Return twice the decrease of the objective in a step that no bound limits."""
    return slope * slope / curvature


@jit
def run_smo(
    K: Matrix,
    state: SMOState,
    split: int,
    regularization: float,
    tol: float,
    max_steps: int,
) -> int:
    """Update pairs until the KKT violation is at most `tol`, and return the number of steps.

    The variables before `split` form one block, and the others a second. `state.weights` and
    `state.gradient` are updated in place. `regularization` is added to each curvature, which keeps
    it positive for duplicate points.
    """
    variable_count = len(state.weights)
    gradient = state.gradient
    for i in range(variable_count):
        state.diagonal[i] = K[i, i]
        update_penalties(state, i)
    for step_count in range(max_steps):
        i, j = 0, 0  # weight moves from j to i
        max_gain = violation = 0.0
        for start, stop in ((0, split), (split, variable_count)):
            if start < stop:
                increasing = start + find_min_gradient(
                    gradient[start:stop], state.increase_penalty[start:stop]
                )
                min_gradient = gradient[increasing] + state.increase_penalty[increasing]
                decreasing, max_slope = select_decreasing_variable(
                    K[increasing][start:stop],
                    state,
                    start,
                    min_gradient,
                    K[increasing, increasing],
                    regularization,
                )
                violation = max(violation, max_slope)
                gain = compute_pair_gain(
                    gradient[decreasing] - min_gradient,
                    _compute_curvature(K, increasing, decreasing, regularization),
                )
                if max_slope > 0 and gain > max_gain:
                    i, j = increasing, decreasing
                    max_gain = gain
        if violation <= tol or max_gain == 0:
            return step_count
        apply_pair_step(state, i, j, _compute_curvature(K, i, j, regularization), K[i], K[j])
    return max_steps


@force_inline
def apply_pair_step(
    state: SMOState, i: int, j: int, curvature: float, row_i: Vector, row_j: Vector
) -> None:
    """Move weight from variable `j` to variable `i`, given their kernel rows."""
    gradient, weights = state.gradient, state.weights
    is_correlated = curvature < 0.9 * (state.diagonal[i] + state.diagonal[j])
    if is_correlated and len(gradient) >= _MIN_RELAXED_VARIABLES:
        curvature /= _RELAXATION_FACTOR
    increase_slack, decrease_slack = state.upper[i] - weights[i], weights[j] - state.lower[j]
    step = compute_pair_step(gradient[j] - gradient[i], curvature, increase_slack, decrease_slack)
    max_step = min(increase_slack, decrease_slack)
    if step > (1 - 1e-12) * max_step:  # a negligible remaining slack would count as free
        step = max_step
    weights[i] = state.upper[i] if step == increase_slack else weights[i] + step
    weights[j] = state.lower[j] if step == decrease_slack else weights[j] - step
    update_penalties(state, i)
    update_penalties(state, j)
    for k in range(len(gradient)):
        gradient[k] = math.fma(step, row_i[k] - row_j[k], gradient[k])


def _compute_curvature(K: Matrix, i: int, j: int, regularization: float) -> float:
    return float(abs(K[i, i] + K[j, j] - 2 * K[i, j]) + regularization)


@force_inline
def update_penalties(state: SMOState, i: int) -> None:
    """Record whether variable `i` is at a bound."""
    state.increase_penalty[i] = 0.0 if state.weights[i] < state.upper[i] else math.inf
    state.decrease_penalty[i] = 0.0 if state.weights[i] > state.lower[i] else math.inf


def _to_sort_key(value: float) -> int:
    """Return an integer that sorts like `value`. LLVM vectorizes a maximum only over integers."""
    bits = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & _MAX_INT64)  # type: ignore[return-value]


def find_min_gradient(gradient: Vector, penalty: Vector) -> int:
    """Return the index of the minimum of ``gradient + penalty``, ignoring its lowest 13 bits."""
    min_key = _MAX_INT64
    for k in range(len(gradient)):
        min_key = min(min_key, _to_sort_key(gradient[k] + penalty[k]) & -MAX_SMO_VARIABLES | k)
    return min_key & (MAX_SMO_VARIABLES - 1)


@force_inline
def select_decreasing_variable(
    gram_row: Vector,
    state: SMOState,
    start: int,
    min_gradient: float,
    squared_norm: float,
    regularization: float,
) -> tuple[int, float]:
    """Return the variable whose decrease has the largest gain, and the block's largest slope.

    The block begins at index `start`. `gram_row`, `min_gradient` and `squared_norm` belong to the
    variable that increases.
    """
    gradient = state.gradient[start:]
    diagonal = state.diagonal[start:]
    penalty = state.decrease_penalty[start:]
    max_gain_key = max_slope_key = 0
    for k in range(len(gram_row)):
        slope = gradient[k] - penalty[k] - min_gradient
        slope = slope if slope > 0 else 0.0
        curvature = abs(squared_norm + diagonal[k] - 2 * gram_row[k]) + regularization
        gain = compute_pair_gain(slope, curvature)
        max_gain_key = max(max_gain_key, _to_sort_key(gain) & -MAX_SMO_VARIABLES | k)
        max_slope_key = max(max_slope_key, _to_sort_key(slope))
    index = start + (max_gain_key & (MAX_SMO_VARIABLES - 1))
    return index, np.int64(max_slope_key).view(np.float64)
