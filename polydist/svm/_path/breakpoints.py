"""The solution path as a piecewise linear function, and the duality gap bound of its segments.

Divide the weights of the C-SVM by C, and write λ = 1/C. The bounds are then independent of λ:

    minimize ½‖v‖² − λ Σ yᵢaᵢ,  where v = Σ aᵢ φ(xᵢ),
    subject to Σ aᵢ = 0 and 0 ≤ yᵢaᵢ ≤ max_weightsᵢ.

With the inner products hᵢ = v·φ(xᵢ) and the multiplier θ of the sum constraint, the decision value
at point i is (hᵢ − θ)/λ. Between two breakpoints, a, h and θ are linear in λ. `signs` holds y.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.cost_model import MAX_PATH_BLOCK_ENTRIES
from polydist.svm._path.working_set import DecisionValues, WorkingSet

type PathEnd = Literal["separated", "touching", "max_C", "max_pieces", "rounding"]

INITIAL_LAMBDA_FACTOR = 2.0**40
"""Row 0 of a path represents λ = ∞. Its λ is this multiple of the first true breakpoint's."""


class Breakpoints(NamedTuple):
    """Points of the path, one a row, by decreasing λ. A segment unbounded in C ends at λ = 0."""

    lambdas: Vector
    multipliers: Vector
    weights: Matrix
    inner_products: Matrix
    normals: Matrix
    """v on an exact path of points with coordinates. Otherwise it has no columns."""

    def take(self, rows: Indices | slice) -> Breakpoints:
        """Return the selected rows."""
        return Breakpoints(*(field[rows] for field in self))

    def interpolate(self, segment: int, lambda_: float) -> Breakpoints:
        """Return the point at `lambda_` on the segment between rows `segment` and `segment` + 1."""
        start, end = self.lambdas[segment : segment + 2]
        fraction = (lambda_ - end) / (start - end)
        end_row = slice(segment + 1, segment + 2)
        fields = (
            field[end_row] + fraction * (field[segment] - field[end_row]) for field in self[1:]
        )
        return Breakpoints(np.array([lambda_]), *fields)


class SegmentBatch(NamedTuple):
    """Consecutive segments. The first breakpoint is the last one of the previous batch."""

    breakpoints: Breakpoints
    gaps: Vector
    """For each segment, a bound on the relative duality gap."""
    is_exact: bool
    """True if the segments come from the homotopy, False if they interpolate two solutions."""
    end: PathEnd | None = None
    """Why the path ends after this batch, if it does."""
    working_set: WorkingSet | None = None
    """If given, `breakpoints` belong to its reduced problem. The methods refer to all points."""

    def split_weights(self) -> tuple[Vector, Indices, Matrix]:
        """Return the first weights, the points whose weight changes, and their weights."""
        weights = self.breakpoints.weights
        columns = np.flatnonzero((weights != weights[0]).any(axis=0))
        if self.working_set is None:
            return weights[0], columns, weights[:, columns]
        return (
            self.working_set.start_weights,
            self.working_set.indices[columns],
            weights[:, columns],
        )

    def sum_errors(self, signs: Vector, costs: Vector) -> Vector:
        """Return the summed `costs` of the misclassified points at each breakpoint."""
        lambdas, multipliers, _, inner_products, normals = self.breakpoints
        if self.working_set is None:
            is_wrong = (inner_products >= multipliers[:, np.newaxis]) != (signs > 0)
            return np.asarray(is_wrong @ costs)
        values = DecisionValues(self.working_set, lambdas, multipliers, normals)
        return values.sum_errors(signs, costs)

    def iterate_slices(self) -> Iterator[slice]:
        """Yield row ranges that are small enough to expand. Consecutive ones share one row."""
        if self.working_set is None:
            yield slice(None)
            return
        step = max(MAX_PATH_BLOCK_ENTRIES // len(self.working_set.norms), 16)
        for start in range(0, len(self.gaps), step):
            yield slice(start, start + step + 1)

    def expand_weights(self, rows: slice) -> Matrix:
        """Return the weights of all points at the breakpoints `rows`."""
        weights = self.breakpoints.weights[rows]
        if self.working_set is None:
            return weights
        expanded = np.tile(self.working_set.start_weights, (len(weights), 1))
        expanded[:, self.working_set.indices] = weights[:, : len(self.working_set.indices)]
        return expanded

    def expand_inner_products(self, rows: slice, points: Indices | slice) -> Matrix:
        """Return the inner products of `points` at the breakpoints `rows`."""
        if self.working_set is None:
            return self.breakpoints.inner_products[rows, points]
        return self.breakpoints.normals[rows] @ self.working_set.coordinates[points].T

    def expand_last_breakpoint(self) -> Breakpoints:
        """Return the last breakpoint, with the weights and inner products of all points."""
        last = slice(-1, None)
        return self.breakpoints.take(last)._replace(
            weights=self.expand_weights(last),
            inner_products=self.expand_inner_products(last, slice(None)),
        )


def concatenate_breakpoints(parts: Sequence[Breakpoints]) -> Breakpoints:
    """Return the rows of all `parts`, in order."""
    return Breakpoints(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def bound_segment_gaps(breakpoints: Breakpoints, signs: Vector, max_weights: Vector) -> Vector:
    """Bound the ratio of the duality gap to the primal value over the whole of each segment.

    On a segment the dual value is a quadratic in λ, and the gap is bounded by another. A ratio of
    two Bézier curves is at most the largest ratio of their control points. This bound is applied
    to each half of the segment.
    """
    if breakpoints.lambdas[-1] == 0:
        last_gap = _bound_unbounded_segment_gap(
            breakpoints.take(slice(-2, None)), signs, max_weights
        )
        other_gaps = bound_segment_gaps(breakpoints.take(slice(-1)), signs, max_weights)
        return np.append(other_gaps, last_gap)
    lambdas, multipliers, weights, inner_products, _ = breakpoints
    reduced_gradient = inner_products - multipliers[:, np.newaxis]
    reduced_gradient *= signs
    reduced_gradient -= lambdas[:, np.newaxis]  # λ(y·f − 1)
    alpha = weights * signs
    hinge_loss = -(np.minimum(reduced_gradient, 0.0) @ max_weights)
    l1_norms = alpha.sum(axis=1)
    infeasibility = np.abs(multipliers * weights.sum(axis=1))
    gaps = np.abs(np.vecdot(alpha, reduced_gradient) + hinge_loss) + infeasibility
    duals = lambdas * l1_norms - np.vecdot(weights, inner_products) / 2

    # The middle control points of both quadratics.
    concavity = -np.vecdot(np.diff(alpha, axis=0), np.diff(reduced_gradient, axis=0))
    middle_gaps = (gaps[:-1] + gaps[1:] + np.maximum(concavity, 0.0)) / 2
    cross_terms = np.vecdot(weights[:-1], inner_products[1:])
    middle_duals = (lambdas[:-1] * l1_norms[1:] + lambdas[1:] * l1_norms[:-1] - cross_terms) / 2
    gap_controls = _split_bezier_curves(gaps[:-1], middle_gaps, gaps[1:])
    dual_controls = np.maximum(_split_bezier_curves(duals[:-1], middle_duals, duals[1:]), 1e-300)
    return np.asarray((gap_controls / (gap_controls + dual_controls)).max(axis=0))


def _bound_unbounded_segment_gap(segment: Breakpoints, signs: Vector, max_weights: Vector) -> float:
    """Bound the gap on the last segment, where w is constant and C only amplifies rounding."""
    lambda_, multiplier, weights, inner_products, _ = (field[0] for field in segment)
    if segment.weights[1].any():  # the reduced hulls touch
        ends = [segment.take(slice(1)), segment.interpolate(0, lambda_ / 16)]
        return float(bound_segment_gaps(concatenate_breakpoints(ends), signs, max_weights)[0])
    min_margin = np.min(
        signs * (inner_products - multiplier), where=max_weights > 0, initial=np.inf
    )
    if min_margin <= 0:
        return 1.0
    # The hyperplane v/min_margin has no hinge loss, so its primal value is the same at every C.
    squared_norm = weights @ inner_products
    dual_ratio = (2 * lambda_ * (weights @ signs) - squared_norm) / squared_norm
    return float(abs(1 - dual_ratio * (min_margin / lambda_) ** 2))


def _split_bezier_curves(first: Vector, middle: Vector, last: Vector) -> Matrix:
    """Return the control points of both halves of each quadratic, without the shared midpoint."""
    return np.array([first, (first + middle) / 2, (middle + last) / 2, last])


def set_midpoint_multipliers(
    segment: Breakpoints, signs: Vector, max_weights: Vector
) -> Breakpoints:
    """Set the multipliers of a segment with constant weights to the middle of their interval.

    Without a free weight, any multiplier in an interval is optimal, and LIBSVM also takes the
    midpoint. Each end of the interval is determined by one of the two classes, and has a kink where
    that class changes. So the result can have two more breakpoints than `segment`.
    """
    inner_products = segment.inner_products[-1]
    alpha = segment.weights[0] * signs
    is_positive = signs > 0
    can_decrease, can_increase = alpha > 0, alpha < max_weights
    if (can_decrease & can_increase).any():
        return segment
    # θ ≥ lower_bounds[0] − λ and θ ≥ lower_bounds[1] + λ. Likewise, θ ≤ upper_bounds ∓ λ.
    lower_bounds = [
        np.max(inner_products, where=mask, initial=-np.inf)
        for mask in (can_decrease & is_positive, can_increase & ~is_positive)
    ]
    upper_bounds = [
        np.min(inner_products, where=mask, initial=np.inf)
        for mask in (can_increase & is_positive, can_decrease & ~is_positive)
    ]
    lower_kink = (lower_bounds[0] - lower_bounds[1]) / 2
    upper_kink = (upper_bounds[0] - upper_bounds[1]) / 2
    start, end = segment.lambdas
    kinks = np.unique([lower_kink, upper_kink])[::-1]
    kinks = kinks[(kinks < start * (1 - 1e-9)) & (kinks > end * (1 + 1e-9)) & (end > 0)]
    lambdas = np.concatenate([[start], kinks, [end]])
    active_lower = (lambdas > lower_kink).astype(np.intp)
    active_upper = (lambdas < upper_kink).astype(np.intp)
    offsets = (np.take(lower_bounds, active_lower) + np.take(upper_bounds, active_upper)) / 2
    multipliers = offsets + (active_lower + active_upper - 1) * lambdas
    rows = np.minimum(np.arange(len(lambdas)), 1)
    return segment.take(rows)._replace(lambdas=lambdas, multipliers=multipliers)
