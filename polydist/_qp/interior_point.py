"""A primal-dual interior-point method that predicts the active bounds (Mehrotra 1992).

In few dimensions an iteration is one matrix product and one small linear system. About 15
iterations replace the pivot per changed weight that the active-set method needs. The result only
warm-starts that method, so a failure here costs time and does not affect the solution.
"""

from typing import NamedTuple

import numpy as np

from polydist._qp.active_set_state import ActiveSetState
from polydist._utils.arrays import Vector

_MAX_ITERATIONS = 60
_RELATIVE_GAP_TOLERANCE = 1e-8
_FRACTION_TO_BOUNDARY = 0.995


class InteriorPointEstimate(NamedTuple):
    """An approximate solution."""

    weights: Vector
    """Weights that converge to a bound are set to it, so the block sums are slightly inexact."""
    reduced_gradient: Vector


def estimate_optimum(state: ActiveSetState) -> InteriorPointEstimate | None:
    """Approximately solve the program in `state`, without changing it. Return None on failure."""
    with np.errstate(all="ignore"):
        try:
            return _run_predictor_corrector(state)
        except np.linalg.LinAlgError:
            return None


def _run_predictor_corrector(state: ActiveSetState) -> InteriorPointEstimate | None:
    """Follow the central path, on which all products ``slack * dual`` are equal and tend to 0.

    Row 0 of `slack` and `dual` belongs to the lower bounds, and row 1 to the upper bounds. The
    unknown v is w followed by the negated multipliers, so ``vectors @ v - linear`` is the reduced
    gradient. The prefix ``d_`` marks a component of the Newton direction.
    """
    vectors = np.asfortranarray(state.vectors)  # NumPy's loops over short rows are slow
    linear, lower, upper = state.linear, state.lower, state.upper
    column_count = len(state.w)
    dimension = column_count - len(state.multipliers)
    offset = state.w - state.weights @ vectors  # w₀, followed by the negated block sums
    coordinate_mask = 1.0 * (np.arange(column_count) < dimension)
    bound_signs = np.array([[1.0], [-1.0]])
    scaled_vectors = np.empty_like(vectors)

    weights = (lower + upper) / 2
    v = np.zeros(column_count)
    reduced_gradient = -linear
    slack = np.array([upper - lower] * 2) / 2
    gradient_scale = np.abs(linear).mean() or np.abs(vectors @ state.w).mean()
    dual = np.maximum([reduced_gradient, -reduced_gradient], 0) + gradient_scale
    for _ in range(_MAX_ITERATIONS):
        gap = float(np.vdot(slack, dual))
        barrier_hessian = dual / slack
        inverse_hessian = 1 / (barrier_hessian[0] + barrier_hessian[1])

        # Form the normal equations in v, and equilibrate them to a unit diagonal.
        np.multiply(vectors, np.sqrt(inverse_hessian)[:, None], out=scaled_vectors)
        system = scaled_vectors.T @ scaled_vectors
        system.flat[:: column_count + 1] = system.diagonal() * (1 + 1e-14) + coordinate_mask
        equilibration = 1 / np.sqrt(system.diagonal())
        system *= equilibration * equilibration[:, None]
        residual = offset + weights @ vectors - coordinate_mask * v

        target_dual = np.zeros_like(slack)
        for is_predictor in (True, False):
            uncoupled_step = inverse_hessian * (target_dual[0] - target_dual[1] - reduced_gradient)
            right_hand_side = equilibration * (residual + uncoupled_step @ vectors)
            d_v = equilibration * np.linalg.solve(system, right_hand_side)
            d_gradient = vectors @ d_v
            d_slack = bound_signs * (uncoupled_step - inverse_hessian * d_gradient)
            d_dual = target_dual - dual - barrier_hessian * d_slack
            slack_rate, dual_rate = d_slack / slack, d_dual / dual
            step_size = 1 / max(
                1.0,
                -slack_rate.min() / _FRACTION_TO_BOUNDARY,
                -dual_rate.min() / _FRACTION_TO_BOUNDARY,
            )
            if is_predictor:
                gap_ratio = np.vdot(slack + step_size * d_slack, dual + step_size * d_dual) / gap
                target_dual = (gap_ratio**3 * gap / slack.size - d_slack * d_dual) / slack
        weights += step_size * d_slack[0]
        slack += step_size * d_slack
        dual += step_size * d_dual
        v = v + step_size * d_v
        reduced_gradient = reduced_gradient + step_size * d_gradient

        if not np.isfinite(gap):
            break
        objective_scale = v[:dimension] @ v[:dimension] + np.abs(weights) @ np.abs(linear)
        if gap < _RELATIVE_GAP_TOLERANCE * objective_scale:
            # At an active bound the slack tends to 0. At an inactive bound the dual variable does.
            is_at_lower, is_at_upper = slack_rate < dual_rate
            weights = np.where(is_at_lower, lower, np.where(is_at_upper, upper, weights))
            return InteriorPointEstimate(weights.clip(lower, upper), reduced_gradient)
    return None
