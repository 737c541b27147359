"""Initial weights for a large program, from the solution on a random sample of its points.

When many support vectors are at a bound in the solution, a sample predicts which bound. Only
the variables whose reduced gradient is near 0 remain uncertain, and the solver takes those as its
first working set.

Both solvers solve the program from `sample_qp` recursively. The linear solver then calls
`predict_linear_solution`, and the kernel solver calls `predict_kernel_solution`. The predictions
differ because the number of uncertain variables depends on the dimension in the first case, and
on the number of free variables in the second.
"""

import math
from typing import NamedTuple

import numpy as np

from polydist._qp.duality_gap import compute_duality_gap
from polydist._qp.problem import QuadraticProgram
from polydist._qp.weights import fill_greedily, restore_block_sum
from polydist._utils.arrays import Indices, Vector

_SAMPLING_RATIO = 6  # points per sampled point
_BAND_WIDTH_FACTOR = 6.0  # half-width of the band, per variable that a sample misclassifies

# Both minimize the modelled cost of 24 kernel fits, most of them on real tables.
_MAX_FREE_FRACTION = 0.64  # of the support vectors of a sample that is worth using
_KERNEL_BAND_FACTOR = 2.25  # half-width of the band, per √(free variables · support vectors)


class SampledProgram(NamedTuple):
    """A program on a subset of the points, whose optimal w approximates that of all points."""

    point_indices: Indices
    qp: QuadraticProgram


class WarmStart(NamedTuple):
    """Feasible weights, and the sorted indices of the variables that are likely to change."""

    weights: Vector
    uncertain_variables: Indices


def sample_qp(qp: QuadraticProgram, point_count: int) -> SampledProgram | None:
    """Sample the points reproducibly. Return None if the sample misses a block or is too small."""
    rng = np.random.default_rng(point_count)
    is_sampled = rng.integers(_SAMPLING_RATIO, size=point_count, dtype=np.uint8) == 0
    variables = np.flatnonzero(is_sampled[qp.point_indices])
    point_indices, subproblem = qp.restrict_to_variables(variables, qp.initial_weights, point_count)
    if len(subproblem.blocks) != len(qp.blocks) or len(point_indices) < 2:
        return None
    rescaled = subproblem._replace(
        lower=_SAMPLING_RATIO * subproblem.lower,
        upper=_SAMPLING_RATIO * subproblem.upper,
        initial_weights=_SAMPLING_RATIO * subproblem.initial_weights,
    )
    return SampledProgram(point_indices, rescaled)


def predict_linear_solution(
    qp: QuadraticProgram, reduced_gradient: Vector, changed_count: int, dimension: int
) -> WarmStart:
    """Predict the solution from the `reduced_gradient` of all variables at the sample's optimum.

    `changed_count` is the number of weights that changed while the sample was solved.
    """
    misclassified_count = math.sqrt(_SAMPLING_RATIO * (changed_count + 16) * (dimension + 2))
    half_width = int(_BAND_WIDTH_FACTOR * misclassified_count) // len(qp.blocks)
    weights = np.empty(len(reduced_gradient))
    bands = [
        _fill_block_and_select_band(qp, block, reduced_gradient[block], half_width, weights)
        for block in qp.blocks
    ]
    if changed_count <= 2 * (dimension + 2):
        # The bounds may be far larger than any optimal weight. Starting at them would leave
        # rounding errors of their magnitude in the solution.
        weights = qp.initial_weights.copy()
    return WarmStart(weights, np.sort(np.concatenate(bands)))


def _fill_block_and_select_band(
    qp: QuadraticProgram, block: slice, reduced_gradient: Vector, half_width: int, weights: Vector
) -> Indices:
    """Fill ``weights[block]`` greedily, in order of increasing `reduced_gradient`.

    Returns the variables within `half_width` positions of the last one filled. Its reduced gradient
    is almost always near 0, so only the variables with a small reduced gradient are sorted.
    """
    weights[block] = np.where(reduced_gradient < 0, qp.upper[block], qp.lower[block])
    magnitudes = np.abs(reduced_gradient)
    candidate_count = 4 * half_width
    stride = max(half_width // 64, 1)
    quantiles = np.sort(magnitudes[::stride])
    while True:
        quantile_index = candidate_count // stride
        threshold = quantiles[quantile_index] if quantile_index < len(quantiles) else math.inf
        candidates = np.flatnonzero(magnitudes <= threshold)
        order: Indices = block.start + candidates[np.argsort(reduced_gradient[candidates])]
        weights[order] = qp.lower[order]
        position = restore_block_sum(qp, block, order, weights)
        if half_width <= position <= len(order) - half_width or len(order) == len(magnitudes):
            return order[max(position - half_width, 0) : position + half_width]
        candidate_count *= 4


def has_effective_bounds(qp: QuadraticProgram) -> bool:
    """Return False if the sum of each block implies its nonzero bounds, as for a plain hull."""
    ranges = qp.upper - qp.lower
    return not all(
        0 < abs(qp.initial_weights[block].sum()) <= (1 + 1e-9) * ranges[block].min()
        for block in qp.blocks
    )


def is_sample_predictive(sample: SampledProgram, sample_weights: Vector) -> bool:
    """Return whether enough support vectors of the solution `sample_weights` are at a bound."""
    max_free_count = _MAX_FREE_FRACTION * np.count_nonzero(sample_weights)
    return bool(_count_free_variables(sample.qp, sample_weights) + 1 < max_free_count)


def predict_kernel_solution(
    qp: QuadraticProgram, sample: SampledProgram, sample_weights: Vector, inner_products: Vector
) -> WarmStart | None:
    """Predict the solution from the `inner_products` of all points with the sample's optimal w.

    Returns None if the bounds and the sum of some block allow only one choice of weights.
    """
    report = compute_duality_gap(sample.qp, sample_weights, inner_products[sample.point_indices])
    reduced_gradient = qp.compute_reduced_gradient(inner_products, report.multipliers)
    weights = _minimize_linear_function(qp, reduced_gradient)
    if weights is None:
        return None
    free_count = _count_free_variables(sample.qp, sample_weights) + 1
    uncertain_count = _KERNEL_BAND_FACTOR * math.sqrt(free_count * np.count_nonzero(sample_weights))
    half_width = int(uncertain_count / len(qp.blocks)) + 64
    variables = np.arange(len(weights))
    bands = []
    for block in qp.blocks:
        for direction, bounds in ((1, qp.upper), (-1, qp.lower)):
            movable = variables[block][weights[block] != bounds[block]]
            bands.append(movable[np.argsort(direction * reduced_gradient[movable])[:half_width]])
    return WarmStart(weights, np.unique(np.concatenate(bands)))


def _minimize_linear_function(qp: QuadraticProgram, gradient: Vector) -> Vector | None:
    """Return the feasible β that minimizes ``gradient @ β``, or None if a block has no slack."""
    weights = qp.lower.copy()
    for block in qp.blocks:
        block_sum = float(qp.initial_weights[block].sum())
        slack = qp.upper[block] - qp.lower[block]
        deficit = block_sum - qp.lower[block].sum()
        if not 0 < deficit < slack.sum():
            return None
        indices, _ = fill_greedily(-gradient[block], slack, deficit)
        weights[block][indices] = qp.upper[block][indices]
        last = block.start + indices[-1]
        weights[last] = np.clip(
            weights[last] + block_sum - math.fsum(weights[block]), qp.lower[last], qp.upper[last]
        )
    return weights


def _count_free_variables(qp: QuadraticProgram, weights: Vector) -> int:
    return int(np.count_nonzero((weights > qp.lower) & (weights < qp.upper)))
