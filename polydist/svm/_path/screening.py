"""Batches of the exact path that visit only the points near the margin at each breakpoint.

A batch runs the homotopy on a `WorkingSet` of about √n points, for about √n breakpoints. It then
checks that all other points have stayed on their side of the margin, and keeps the breakpoints up
to the first violation. So a breakpoint costs O(√n·d) instead of O(nd). This needs coordinates.
"""

import math
from collections.abc import Callable

import numpy as np

from polydist._utils.arrays import Indices, Vector
from polydist._utils.cost_model import (
    MAX_PATH_WORKING_SET_FRACTION,
    MIN_SCREENED_BATCH_SIZE,
    PATH_WORKING_SET_FACTOR,
)
from polydist.svm._path.breakpoints import Breakpoints, SegmentBatch, concatenate_breakpoints
from polydist.svm._path.gram import FactoredGram
from polydist.svm._path.tracker import PathTracker
from polydist.svm._path.working_set import AGGREGATE_SIGNS, DecisionValues, WorkingSet

type Certifier = Callable[[FactoredGram, Breakpoints, Vector, Vector], SegmentBatch | None]
"""From a Gram matrix, breakpoints, signs and maximum weights to a batch, if all are certified."""


class PathScreener:
    """Advances a `PathTracker` through reduced problems, whose sizes adapt to the past batches."""

    def __init__(
        self, tracker: PathTracker, gram: FactoredGram, signs: Vector, max_weights: Vector
    ) -> None:
        self._tracker = tracker
        self._gram = gram
        self._signs = signs
        self._max_weights = max_weights
        point_count = int(np.count_nonzero(max_weights))
        self._min_size = PATH_WORKING_SET_FACTOR * (
            math.isqrt(point_count) + gram.coordinates.shape[1]
        )
        self._max_size = 0 if len(gram.K) else int(MAX_PATH_WORKING_SET_FRACTION * point_count)
        self._size = self._min_size
        self._batch_size = self._size // 3

    def advance(
        self, start: Breakpoints, min_lambda: float, certify: Certifier
    ) -> SegmentBatch | None:
        """Return the next batch from the breakpoint `start`, which is the tracker's position.

        The result is None, and the tracker is unchanged, if the batch needs the full problem. That
        includes the end of the path, and any segment that fails its certificate.
        """
        if self._size > self._max_size or start.lambdas[0] <= min_lambda:
            return None
        indices = self._select_points(start)
        fixed_weights = np.abs(start.weights[0])
        fixed_weights[indices] = 0.0
        class_weights = fixed_weights * (self._signs == AGGREGATE_SIGNS[:, np.newaxis])
        totals = class_weights.sum(axis=1)
        gram = self._gram.aggregate(indices, class_weights / np.where(totals, totals, 1.0)[:, None])
        signs = np.append(self._signs[indices], AGGREGATE_SIGNS)
        weights = np.append(start.weights[0, indices], AGGREGATE_SIGNS * totals)[np.newaxis]
        first = start._replace(weights=weights, inner_products=start.normals @ gram.coordinates.T)
        working_set = WorkingSet(
            indices, start.weights[0], self._gram.coordinates, self._gram.norms, gram.column_factors
        )

        def track_to(stop_lambda: float) -> tuple[PathTracker, Breakpoints]:
            tracker = self._tracker.create_reduced(indices, gram, totals, self._batch_size)
            return tracker, concatenate_breakpoints([first, tracker.advance(stop_lambda)])

        tracker, breakpoints = track_to(min_lambda)
        valid_count = self._count_valid_breakpoints(working_set, breakpoints)
        is_complete = valid_count == len(breakpoints.lambdas)
        batch = None
        if valid_count > 1:
            if not is_complete:  # repeat the same steps, for the basis at the last valid breakpoint
                tracker, breakpoints = track_to(breakpoints.lambdas[valid_count - 1])
            batch = certify(gram, breakpoints, signs, np.append(self._max_weights[indices], totals))
        if (  # `certify` moves the multipliers of segments with constant weights
            batch
            and not np.array_equal(batch.breakpoints.multipliers, breakpoints.multipliers)
            and self._count_valid_breakpoints(working_set, batch.breakpoints) <= len(batch.gaps)
        ):
            batch = None
        self._update_sizes(valid_count if batch else 0, is_complete=is_complete and bool(batch))
        if batch is None:
            return None
        self._tracker.continue_from(tracker, indices)
        return batch._replace(working_set=working_set)

    def _select_points(self, start: Breakpoints) -> Indices:
        """Return the points nearest to the margin, and all whose weight cannot be fixed."""
        (lambda_,), (multiplier,), (weights,), (inner_products,), _ = start
        distances = np.abs(inner_products - multiplier - lambda_ * self._signs)
        distances[self._max_weights == 0] = np.inf
        is_selected = ~self._tracker.find_fixed_points(weights)
        is_selected[distances.argpartition(self._size)[: self._size]] = True
        return np.flatnonzero(is_selected)

    def _count_valid_breakpoints(self, working_set: WorkingSet, breakpoints: Breakpoints) -> int:
        """Return how many leading breakpoints have λ > 0 and every fixed point on its own side."""
        count = int(np.count_nonzero(breakpoints.lambdas))
        lambdas, multipliers, _, _, normals = breakpoints.take(slice(count))
        values = DecisionValues(working_set, lambdas, multipliers, normals)
        # Each fixed point requires side·(f − y) >= 0 of its decision value f.
        signs = self._signs
        sides = np.where(working_set.start_weights == 0, signs, -signs)
        is_safe = np.where(sides > 0, values.lower > signs, values.upper < signs)
        is_safe |= self._max_weights == 0
        is_safe[working_set.indices] = True
        for block, block_values in values.iterate_blocks(np.flatnonzero(~is_safe)):
            slacks = (block_values - np.outer(lambdas, signs[block])) * sides[block]
            count = min(count, int(np.append(~(slacks >= 0).all(axis=1), True).argmax()))
        return count

    def _update_sizes(self, valid_count: int, *, is_complete: bool) -> None:
        """Keep the batch size just below the first violation, and the working set in proportion."""
        batch_size = self._batch_size * 9 // 8 if is_complete else valid_count * 3 // 4
        self._batch_size = min(max(batch_size, MIN_SCREENED_BATCH_SIZE), self._size)
        if 16 * batch_size < self._size and not is_complete:
            self._size = min(2 * self._size, self._max_size)
        elif 8 * batch_size > self._size:
            self._size = max(self._size * 3 // 4, self._min_size)
