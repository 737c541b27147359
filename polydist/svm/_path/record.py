"""Compact storage of a path: a few scalars for each breakpoint, and the events.

The events determine which weights are at which bound on a segment, and one linear system then
gives the free weights. So the weights are stored only at the end of each batch of segments, unless
few of them change within it. The units are those of `breakpoints.py`.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.active_set import MAX_PIVOTS_PER_VARIABLE
from polydist._qp.gram_active_set import solve_gram_active_set
from polydist._qp.linear_solver import solve_linear_subproblem
from polydist._qp.problem import QuadraticProgram
from polydist._utils.arrays import EPS, Indices, Matrix, Vector
from polydist.svm._path.breakpoints import PathEnd, SegmentBatch

OUTSIDE, MARGIN, INSIDE = 0, 1, 2
"""The status of a point on a segment: its weight is zero, free, or at its maximum."""

_MAX_STORED_WEIGHTS = 32  # changing weights up to which a batch stores them at every breakpoint


class StoredBatch(NamedTuple):
    """The weights that change within one batch of segments."""

    first_breakpoint: int
    changing_indices: Indices
    weights: Matrix
    """A row for each breakpoint after the first, or only for the last."""
    multipliers: Vector
    """At every breakpoint. On an approximate path, the multiplier can jump between batches."""

    @property
    def is_complete(self) -> bool:
        """Whether `weights` has a row for every segment."""
        return len(self.weights) == len(self.multipliers) - 1


class StatusChanges(NamedTuple):
    """Parallel arrays with one entry for each change of a point's status, in path order."""

    breakpoints: Indices
    points: Indices
    before: Indices
    after: Indices


@dataclass(frozen=True, eq=False, kw_only=True)
class PathRecord:
    """A path over the distinct points. Entry 0 of the per-breakpoint arrays represents λ = ∞."""

    signs: Vector
    max_weights: Vector
    initial_weights: Vector
    initial_statuses: Indices
    batches: list[StoredBatch]
    events: StatusChanges
    gaps: Vector
    """For each segment, a bound on the relative duality gap."""
    end: PathEnd
    lambdas: Vector
    l1_norms: Vector
    """Σ|aᵢ| at each breakpoint."""
    squared_norms: Vector
    """‖v‖² at each breakpoint."""
    scaled_intercepts: Vector
    """λ·b at each breakpoint."""
    training_errors: Vector
    normals: Matrix | None = None
    """v at each breakpoint, if the points have large columns."""

    @property
    def max_C(self) -> float:
        """The C at the last breakpoint."""
        return 1 / float(self.lambdas[-1]) if self.lambdas[-1] else math.inf

    @property
    def min_mu(self) -> float:
        """The mu at the first breakpoint."""
        return 2 / float(self.l1_norms[0])

    @property
    def max_mu(self) -> float:
        """The mu at the last breakpoint."""
        return 2 / float(self.l1_norms[-1]) if self.l1_norms[-1] else math.inf

    def iterate_stored_weights(self) -> Iterator[tuple[Vector, Vector, Matrix]]:
        """Yield the lambdas, multipliers and weights of each batch. All must be complete."""
        previous = self.initial_weights
        for first, changing_indices, stored_weights, multipliers in self.batches:
            weights = np.tile(previous, (len(multipliers), 1))
            weights[1:, changing_indices] = stored_weights
            previous = weights[-1]
            yield self.lambdas[first : first + len(multipliers)], multipliers, weights

    def iterate_solved_weights(
        self, start: int, points: FeatureVectors, ridge: float
    ) -> Iterator[tuple[Vector, Vector, Matrix]]:
        """Like `iterate_stored_weights`, from breakpoint `start` on, with one solve for each."""
        for first, _, _, multipliers in self.batches:
            if len(multipliers := multipliers[max(start - first, 0) :]) > 1:
                lambdas = self.lambdas[max(start, first) :][: len(multipliers)]
                weights = [self.compute_weights(lambda_, points, ridge) for lambda_ in lambdas]
                yield lambdas, multipliers, np.array(weights)

    def compute_weights(self, lambda_: float, points: FeatureVectors, ridge: float) -> Vector:
        """Return the weights at any `lambda_` that the path covers."""
        segment = int(np.clip(np.searchsorted(-self.lambdas, -lambda_) - 1, 0, len(self.gaps) - 1))
        weights: Vector = self.initial_weights.copy()
        for batch in self.batches:
            if segment < batch.first_breakpoint + len(batch.multipliers) - 1:
                break
            weights[batch.changing_indices] = batch.weights[-1]
        if not batch.is_complete:
            return self._solve_segment(segment, lambda_, points, ridge)
        rows = np.vstack([weights[batch.changing_indices], batch.weights])
        start_weights, end_weights = rows[segment - batch.first_breakpoint :][:2]
        start, end = self.lambdas[segment : segment + 2]
        fraction = min(max((lambda_ - end) / (start - end), 0.0), 1.0) if start > end else 0.0
        weights[batch.changing_indices] = end_weights + fraction * (start_weights - end_weights)
        return weights

    def _compute_statuses(self, segment: int, lambda_: float) -> Indices:
        """Return the status of each point at `lambda_`, which is on `segment`."""
        events = self.events
        statuses = self.initial_statuses.copy()
        is_past = events.breakpoints <= segment
        statuses[events.points[is_past]] = events.after[is_past]
        if lambda_ == self.lambdas[segment + 1]:  # a weight that leaves here is at its bound
            is_leaving = (events.breakpoints == segment + 1) & (events.after != MARGIN)
            statuses[events.points[is_leaving]] = events.after[is_leaving]
        return statuses

    def _solve_segment(
        self, segment: int, lambda_: float, points: FeatureVectors, ridge: float
    ) -> Vector:
        """Compute the weights at `lambda_` from the KKT system of the points on the margin."""
        statuses = self._compute_statuses(segment, lambda_)
        signed_bounds = self.signs * self.max_weights
        weights: Vector = signed_bounds * (statuses == INSIDE)
        free = np.flatnonzero(statuses == MARGIN)
        if not len(free):
            return weights
        total = -weights.sum()
        lower, upper = np.minimum(signed_bounds[free], 0.0), np.maximum(signed_bounds[free], 0.0)
        if self.normals is not None and (X := points.get_coordinates()) is not None:
            # A Gram matrix would lose the small columns.
            start = _restore_sum(np.zeros(len(free)), lower, upper, total)
            linear = lambda_ * self.signs[free]
            qp = QuadraticProgram(np.arange(len(free)), linear, lower, upper, start, len(free))
            w = weights @ X + start @ X[free]
            max_pivots = MAX_PIVOTS_PER_VARIABLE * len(free)
            weights[free] = solve_linear_subproblem(X[free], qp, w, max_pivots)[0]
            return weights
        margin_points = points.take(free)
        gram = margin_points.compute_gram(margin_points)
        gram[np.diag_indices_from(gram)] += ridge
        linear = lambda_ * (self.signs[free] - self.signs[free[0]])
        if len(bounded := np.flatnonzero(weights)):
            bounded_weights = weights[np.newaxis, bounded]
            linear -= points.take(bounded).compute_kernel_sum(bounded_weights, margin_points)[0]
        unconstrained = _solve_equality_qp(gram, linear, total)
        weights[free] = np.clip(unconstrained, lower, upper)
        if (weights[free] != unconstrained).any():
            # The system is nearly singular. Restore the sum, and solve with the bounds.
            start = _restore_sum(weights[free], lower, upper, total)
            gradient = gram @ start - linear
            weights[free] = solve_gram_active_set(gram, gradient, lower, upper, start, 0)[0]
        return weights


def record_path(
    batches: Iterable[SegmentBatch],
    signs: Vector,
    max_weights: Vector,
    error_costs: Vector,
    intercept_shifts: Vector,
    origin: Vector | None = None,
) -> PathRecord:
    """Consume the batches of a path, and store them.

    Parameters
    ----------
    batches : iterable of SegmentBatch
    signs, max_weights : ndarray of shape (n_points,)
    error_costs : ndarray of shape (n_points,)
        What a misclassification of each point adds to the training errors.
    intercept_shifts : ndarray of shape (n_points,)
        What a unit weight on each point adds to the intercept.
    origin : ndarray of shape (n_dimensions,), optional
        The coordinates of the input 0, for points with large columns. The normals are then stored,
        and their inner products with `origin` replace `intercept_shifts`.
    """
    stored_batches: list[StoredBatch] = []
    summaries: list[Matrix] = []
    normals: list[Matrix] = []
    gaps: list[Vector] = []
    events: list[list[Indices]] = []
    segment_count = 0
    for batch in batches:
        lambdas, multipliers, weights, inner_products, batch_normals = batch.breakpoints
        start_weights, changing, changing_weights = batch.split_weights()
        start_statuses = _classify_points(np.array([start_weights] * 2), max_weights)[0]
        if not summaries:
            initial_weights = start_weights.copy()
            initial_statuses = last_statuses = start_statuses
        is_changing = np.zeros(len(signs), np.bool_)
        is_changing[changing] = True
        if origin is None:
            constant_shift = (start_weights * ~is_changing) @ intercept_shifts
            shifts = constant_shift + changing_weights @ intercept_shifts[changing]
        else:
            shifts = batch_normals @ origin
            normals.append(batch_normals[1 if summaries else 0 :])
        summary = [
            lambdas,
            np.abs(weights).sum(axis=1),
            np.vecdot(weights, inner_products),
            shifts - multipliers,
            batch.sum_errors(signs, error_costs),
        ]
        summaries.append(np.array(summary)[:, 1 if summaries else 0 :])
        if not len(batch.gaps):
            continue

        # Row 0 describes the previous segment, and row k + 1 segment k of this batch.
        points = (is_changing | (start_statuses != last_statuses)).nonzero()[0]
        statuses = start_statuses[np.newaxis, points].repeat(len(weights), axis=0)
        statuses[0] = last_statuses[points]
        statuses[1:, points.searchsorted(changing)] = _classify_points(
            changing_weights, max_weights[changing]
        )
        rows, columns = np.nonzero(statuses[1:] != statuses[:-1])
        before, after = statuses[rows, columns], statuses[rows + 1, columns]
        events.append([rows + segment_count, points[columns], before, after])
        last_statuses = start_statuses.copy()
        last_statuses[points] = statuses[-1]

        stores_only_last = batch.is_exact and len(changing) > _MAX_STORED_WEIGHTS
        stored_weights = changing_weights[-1 if stores_only_last else 1 :].copy()
        stored_batches.append(StoredBatch(segment_count, changing, stored_weights, multipliers))
        gaps.append(batch.gaps)
        segment_count += len(batch.gaps)
    assert batch.end is not None
    lambdas, l1_norms, squared_norms, scaled_intercepts, training_errors = np.hstack(summaries)
    return PathRecord(
        signs=signs,
        max_weights=max_weights,
        initial_weights=initial_weights,
        initial_statuses=initial_statuses,
        batches=stored_batches,
        events=StatusChanges(*np.hstack(events).astype(np.int32)),
        gaps=np.concatenate(gaps),
        end=batch.end,
        lambdas=lambdas,
        l1_norms=l1_norms,
        squared_norms=squared_norms,
        scaled_intercepts=scaled_intercepts,
        training_errors=training_errors,
        normals=np.concatenate(normals) if normals else None,
    )


def _classify_points(weights: Matrix, max_weights: Vector) -> Indices:
    """Return the status of each point on each segment, from its weights at the breakpoints."""
    alpha = np.abs(weights)
    is_nonzero, is_at_max = alpha > 0, alpha == max_weights
    is_support = is_nonzero[:-1] | is_nonzero[1:]
    return np.asarray(is_support.astype(np.int8) + (is_at_max[:-1] & is_at_max[1:]))


def _restore_sum(weights: Vector, lower: Vector, upper: Vector, total: float) -> Vector:
    """Return weights near `weights`, within their bounds, that sum to `total`."""
    residual = total - weights.sum()
    slack = np.clip((upper if residual > 0 else lower) - weights, -abs(residual), abs(residual))
    return np.asarray(np.clip(weights + slack * (residual / (slack.sum() or 1.0)), lower, upper))


def _solve_equality_qp(gram: Matrix, linear: Vector, total: float) -> Vector:
    """Minimize ½aᵀ·gram·a − linear·a subject to Σa = total, by eliminating the first weight."""
    gradient = total * gram[0] - linear
    hessian = gram[1:, 1:] - gram[1:, :1] - gram[0, 1:] + gram[0, 0]
    hessian[np.diag_indices_from(hessian)] += 4 * EPS * gram.diagonal().max() + 1e-300
    other_weights = np.linalg.solve(hessian, gradient[0] - gradient[1:])
    return np.append(total - other_weights.sum(), other_weights)
