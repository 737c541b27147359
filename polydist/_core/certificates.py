"""Rigorous bounds on a distance or a radius, computed from the data and a proposed solution.

The bounds do not assume that the solution is correct. Each is widened by the largest possible
rounding error, so it holds for the exact optimum of the given floating-point data.

Distance
    Any point of each body gives an upper bound. The width of a slab that separates the bodies is
    a lower bound.
Radius of the smallest enclosing ball
    The distance from any centre to the farthest point is an upper bound. The standard deviation
    √(Σ aᵢ‖xᵢ − x̄‖²) of the points under any convex weights a is a lower bound.
In feature space
    The same bounds are computed from weights β and the inner products Σᵢ βᵢK(xᵢ, xⱼ), which the
    caller supplies. Their rounding error makes lengths below about 1e-7 of the data's magnitude
    indistinguishable from zero.

This module imports no solver. It shares `maximize_over_capped_simplex` with the solvers:
`certify_support` is valid whatever that function returns, but `bound_kernel_distance` relies on it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._core.point_sets import BoundedWeightPoints, maximize_over_capped_simplex
from polydist._utils.arrays import (
    EPS,
    Indices,
    Matrix,
    Points,
    Vector,
    compute_binary_scale,
    compute_norm,
    normalize_vector,
)

SAFE_SQUARED_RANGE = 1e-200, 1e200
"""A squared distance in this range has lost no accuracy to underflow or overflow."""

_BLOCK_SIZE = 2**15  # elements per block: it fits in the CPU cache and limits the length of sums
_NO_COORDINATES = np.empty(0)


class DistanceBounds(NamedTuple):
    """Bounds lower ≤ distance ≤ upper, and the points p and q that attain the upper bound."""

    lower: float
    value: float
    """The norm of p − q."""
    upper: float
    error_bound: float
    """The part of upper − lower that accounts for rounding errors."""
    p: Vector
    q: Vector

    @property
    def is_intersecting(self) -> bool:
        """Whether p and q are equal up to rounding errors."""
        return self.lower == 0 and self.value <= 2 * self.error_bound

    def is_within_tolerance(self, tol: float) -> bool:
        """Return whether the bounds agree to the relative tolerance `tol`, up to rounding."""
        return self.upper - self.lower <= tol * self.upper + 64 * self.error_bound


class SupportCertificate(NamedTuple):
    """One body's part of a distance certificate. `point` and `support_value` are relative."""

    anchor: Vector
    """The local origin: a point in or near the body."""
    point: Vector
    """A point of the body, minus `anchor`."""
    support_value: float
    """An upper bound on u·(x − anchor) over all x in the body, for the given direction u."""
    error_bound: float
    """The largest possible rounding error of `point` and of `support_value`."""
    infeasibility: float = 0.0
    """A bound on the distance from `point` to the body, if its weights do not sum to 1."""


class RadiusBounds(NamedTuple):
    """Bounds lower ≤ optimal radius ≤ upper. The ball of radius `upper` contains every point."""

    lower: float
    upper: float
    error_bound: float
    """The allowance for rounding errors."""

    def is_within_tolerance(self, tol: float) -> bool:
        """Return whether upper ≤ (1 + tol)·lower, up to rounding."""
        return self.upper <= (1 + tol) * self.lower + 64 * self.error_bound


def certify_support(
    point_set: BoundedWeightPoints, weights: Vector, direction: Vector
) -> SupportCertificate:
    """Compute the point with `weights`, and bound the support function in the unit `direction`."""
    points, max_weights = point_set
    n, d = points.shape
    anchor = points[0]
    weights = np.minimum(np.maximum(weights, 0.0), max_weights)
    rows_per_block = max(min(_BLOCK_SIZE // d, 4096), 1)
    if n <= rows_per_block:
        inner_products, point, max_coordinate = _scan_block(points - anchor, weights, direction)
    else:
        inner_products = np.empty(n)
        point = np.zeros(d)
        max_coordinate = 0.0
        for start in range(0, n, rows_per_block):
            block = slice(start, start + rows_per_block)
            inner_products[block], block_sum, block_max = _scan_block(
                points[block] - anchor, weights[block], direction
            )
            point = point + block_sum
            max_coordinate = max(max_coordinate, block_max)
    radius = max_coordinate * math.sqrt(d)
    term_count = min(len(weights.nonzero()[0]), rows_per_block + n // rows_per_block)
    if point_set.is_reduced:
        # Weak duality: with inner products h and upper bounds u, any multiplier θ satisfies
        # Σ aᵢhᵢ ≤ θ + Σ uᵢ·max(hᵢ − θ, 0). The oracle is used only to choose a good θ.
        indices, _ = maximize_over_capped_simplex(inner_products, max_weights)
        multiplier = inner_products[indices[-1]]
        inner_products -= multiplier
        np.maximum(inner_products, 0.0, out=inner_products)
        inner_products *= max_weights
        support_value = multiplier + inner_products.sum()
        term_count += 2 * n.bit_length() + 32  # NumPy sums pairwise, down to blocks of 8 × 16
    else:
        support_value = inner_products[inner_products.argmax()]
    error_bound = (term_count + d + 8) * EPS * radius
    infeasibility = abs(float(np.add.reduce(weights)) - 1) * radius
    return SupportCertificate(anchor, point, float(support_value), error_bound, infeasibility)


def _scan_block(points: Points, weights: Vector, direction: Vector) -> tuple[Vector, Vector, float]:
    """Return ``points @ direction``, ``weights @ points`` and max|points|. Overwrites `points`."""
    inner_products = points.dot(direction)
    weighted_sum = weights.dot(points)
    magnitudes = np.abs(points, out=points)
    return inner_products, weighted_sum, magnitudes.item(magnitudes.argmax())


def bound_distance(a: SupportCertificate, b: SupportCertificate, normal: Vector) -> DistanceBounds:
    """Combine the certificates of `a` in the direction −normal and `b` in the unit `normal`."""
    offset = a.anchor - b.anchor
    value = compute_norm(offset + (a.point - b.point))
    slab_width = float(offset.dot(normal)) - a.support_value - b.support_value
    error_bound = a.error_bound + b.error_bound + (len(normal) + 8) * EPS / 2 * compute_norm(offset)
    lower = max(slab_width - error_bound, 0.0)
    upper = value + error_bound + a.infeasibility + b.infeasibility
    p, q = a.anchor + a.point, b.anchor + b.point
    return DistanceBounds(lower, max(value, lower), upper, 2 * error_bound, p, q)


def widen_bounds(lower: float, upper: float, error: float) -> tuple[float, float]:
    """Return bounds on a length that is within `error` of one in [lower, upper]."""
    margin = error + EPS * (upper + error)
    return max(lower - margin, 0.0), upper + margin


def subtract_radii(
    bounds: DistanceBounds, radii: tuple[float, float], error: float
) -> DistanceBounds:
    """Return the bounds after a ball is added to each body (a Minkowski sum).

    `radii` are the radii of the two balls. `error` bounds the error in the position of the
    bodies' surfaces.
    """
    radius = radii[0] + radii[1]
    lower, value, upper, error_bound = subtract_radius_from_bounds(*bounds[:4], radius, error)
    fraction = bounds.value / radius if bounds.value < radius else 1.0  # below 1 if they overlap
    step = normalize_vector(bounds.p - bounds.q) * fraction
    p, q = bounds.p - radii[0] * step, bounds.q + radii[1] * step
    return DistanceBounds(lower, value, upper, error_bound, p, q)


def subtract_radius_from_bounds(
    lower: float, value: float, upper: float, error_bound: float, radius: float, error: float
) -> tuple[float, float, float, float]:
    """Subtract `radius` from the four scalar fields of `DistanceBounds`, and widen by `error`."""
    error += EPS * (radius + upper)
    lower = max(lower - radius - error, 0.0)
    upper = max(upper - radius + error, 0.0)
    return lower, min(max(value - radius, lower), upper), upper, error_bound + 2 * error


def compute_max_squared_distance(points: Points, center: Vector, scale: float) -> float:
    """Return the maximum of ‖scale·(x − center)‖² over the rows x of `points`."""
    maximum = 0.0
    rows_per_block = max(_BLOCK_SIZE // len(center), 1)
    with np.errstate(over="ignore"):
        for start in range(0, len(points), rows_per_block):
            offsets = (points[start : start + rows_per_block] - center) * scale
            maximum = max(maximum, float(np.einsum("ij,ij->i", offsets, offsets).max()))
    return maximum


def bound_radius(
    points: Points,
    center: Vector,
    core_set: Indices,
    weights: Vector,
    max_squared_distance_function: Callable[
        [Points, Vector, float], float
    ] = compute_max_squared_distance,
    variance_function: Callable[[Matrix, Vector], float] | None = None,
) -> RadiusBounds:
    """Bound the optimal radius, given a `center` and positive `weights` on the rows `core_set`.

    `max_squared_distance_function` may be a faster equivalent of `compute_max_squared_distance`.
    The upper bound relies on its result. `variance_function` may be `accumulate_variance`.
    """
    scale = 1.0
    max_squared_distance = max_squared_distance_function(points, center, scale)
    offsets = points.take(core_set, 0) - center
    if not SAFE_SQUARED_RANGE[0] < max_squared_distance < SAFE_SQUARED_RANGE[1]:
        scale = compute_binary_scale(float(np.abs(points - center).max()))
        max_squared_distance = max_squared_distance_function(points, center, scale)
        offsets *= scale
    variance = (variance_function or _compute_variance)(offsets, weights)
    term_count = len(center) + len(core_set)
    return RadiusBounds(
        *bound_radius_from_moments(
            max_squared_distance, variance, scale, term_count, compute_norm(center)
        )
    )


def bound_radius_from_moments(
    max_squared_distance: float, variance: float, scale: float, term_count: int, center_norm: float
) -> tuple[float, float, float]:
    """Return the fields of `RadiusBounds`. `term_count` is the dimension plus the core set size."""
    relative_error = (term_count + 8) * EPS
    upper = math.sqrt(max_squared_distance) * (1 + relative_error) / scale
    lower = math.sqrt(max(variance - 4 * relative_error * max_squared_distance, 0.0)) / scale
    return lower, upper, relative_error * upper + EPS / 16 * center_norm


def _compute_variance(offsets: Matrix, weights: Vector) -> float:
    total_weight = math.fsum(weights.tolist())
    mean_offset = compute_norm(weights.dot(offsets)) / total_weight
    second_moment = math.fsum(weights.dot(offsets * offsets).tolist()) / total_weight
    return second_moment - mean_offset * mean_offset


def accumulate_variance(offsets: Matrix, weights: Vector) -> float:
    """Return the weighted variance of the first ``len(weights)`` rows, in code that `jit` can call.

    For k rows of d columns, the error is below (3k + d + 5)·EPS times their largest squared norm.
    """
    total_weight = second_moment = squared_mean = 0.0
    for weight in weights:
        total_weight += weight
    for j in range(offsets.shape[1]):
        column_sum = column_moment = 0.0
        for k in range(len(weights)):
            term = weights[k] * offsets[k, j]
            column_sum += term
            column_moment += term * offsets[k, j]
        squared_mean += column_sum * column_sum
        second_moment += column_moment
    return (second_moment - squared_mean / total_weight) / total_weight


def bound_inner_product_error(features: FeatureVectors, weights: Vector) -> float:
    """Return the largest possible rounding error of Σᵢ weightsᵢ·K(xᵢ, x)."""
    precision = compute_sum_precision(features.precision, int(np.count_nonzero(weights)))
    return precision * float(np.abs(weights).sum()) * features.max_inner_product


def bound_pointwise_errors(features: FeatureVectors, weights: Vector) -> Vector:
    """Sharpen `bound_inner_product_error` for each x, by |K(xᵢ, x)| ≤ ‖φ(xᵢ)‖·‖φ(x)‖."""
    norms = np.sqrt(np.abs(features.compute_diagonal()))
    precision = compute_sum_precision(features.precision, int(np.count_nonzero(weights)))
    return np.asarray(precision * (np.abs(weights) @ norms) * norms)


def compute_sum_precision(precision: float, term_count: int) -> float:
    """Return the relative error of a sum of `term_count` kernel values of the given `precision`."""
    return precision + min(term_count, 64 + term_count // 64) * EPS


def bound_kernel_distance(
    inner_products: Vector,
    weights: Vector,
    split_index: int,
    max_weights: tuple[float | Vector, ...],
    inner_product_error: float,
) -> DistanceBounds:
    """Bound the distance in feature space between two hulls or reduced hulls.

    Parameters
    ----------
    inner_products : ndarray of shape (n_points,)
        The Gram matrix times `weights`.
    weights : ndarray of shape (n_points,)
        Non-negative on the first set and non-positive on the second.
    split_index : int
        The size of the first set. If it equals n_points, the second body is the origin.
    max_weights : tuple
        The upper bounds on the weights' magnitudes, for each of the two sets.
    inner_product_error : float
        A bound on the error of each entry of `inner_products`.
    """
    squared_norm = max(float(weights.dot(inner_products)), 0.0)
    scaled_slab_width = compute_scaled_slab_width(inner_products, split_index, max_weights)
    value = math.sqrt(squared_norm)
    upper = math.sqrt(squared_norm + 2 * inner_product_error)
    lower = max(scaled_slab_width - 2 * inner_product_error, 0.0) / (upper or 1.0)
    error_bound = 2 * (upper - value)
    return DistanceBounds(
        lower, max(value, lower), upper, error_bound, _NO_COORDINATES, _NO_COORDINATES
    )


def compute_scaled_slab_width(
    inner_products: Vector, split_index: int, max_weights: tuple[float | Vector, ...]
) -> float:
    """Return ‖w‖ times the width of the separating slab, given the `inner_products` with w."""
    scaled_slab_width = 0.0
    sides = inner_products[:split_index], -inner_products[split_index:]
    for side, side_max_weights in zip(sides, max_weights, strict=True):
        if len(side):
            indices, vertex_weights = maximize_over_capped_simplex(-side, side_max_weights)
            scaled_slab_width += float(vertex_weights.dot(side[indices]))
    return scaled_slab_width


def bound_kernel_radius(
    inner_products: Vector, weights: Vector, diagonal: Vector, inner_product_error: float
) -> RadiusBounds:
    """Bound the optimal radius in feature space, for the centre with the convex `weights`.

    `diagonal` is that of the Gram matrix. See `bound_kernel_distance` for the other parameters.
    """
    squared_norm = float(weights.dot(inner_products))
    max_squared_distance = max(float((diagonal - 2 * inner_products).max()) + squared_norm, 0.0)
    variance = float(weights.dot(diagonal)) - squared_norm
    upper = math.sqrt(max_squared_distance + 4 * inner_product_error)
    lower = math.sqrt(max(variance - 2 * inner_product_error, 0.0))
    return RadiusBounds(lower, upper, upper - math.sqrt(max_squared_distance))
