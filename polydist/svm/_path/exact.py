"""The exact solution path: track breakpoints, certify each segment, and restart after a failure.

The notation is that of `breakpoints`. `signs` are the labels ±1, and `max_weights` are the sample
weights, which bound the magnitudes of the path's weights.
"""

import functools
from collections.abc import Iterator

import numpy as np

from polydist._utils.arrays import EPS, Vector
from polydist.svm._path.breakpoints import (
    Breakpoints,
    PathEnd,
    SegmentBatch,
    bound_segment_gaps,
    concatenate_breakpoints,
    set_midpoint_multipliers,
)
from polydist.svm._path.gram import FactoredGram
from polydist.svm._path.homotopy import BREAKPOINT_RTOL
from polydist.svm._path.screening import PathScreener
from polydist.svm._path.tracker import PathTracker

TARGET_RELATIVE_GAP = 1e-9
"""A segment with a larger relative gap causes a restart, unless rounding errors explain the gap."""

MAX_RELATIVE_GAP = 1e-6
"""The path ends where rounding errors keep the relative gap above this."""

_RESTART_OFFSETS = 10.0 ** np.arange(-9, 0)  # the relative decrease of λ in successive restarts


def iterate_exact_path(
    gram: FactoredGram, signs: Vector, max_weights: Vector, min_lambda: float
) -> Iterator[SegmentBatch]:
    """Yield certified segments from λ = ∞ until the path ends.

    At the latest, it ends one segment after the first breakpoint with λ ≤ `min_lambda`. The last
    batch has the reason in its field `end`.
    """
    tracker = PathTracker(gram, signs, max_weights)
    screener = PathScreener(tracker, gram, signs, max_weights)
    last_certified = tracker.start()
    initial_lambda = last_certified.lambdas[0]
    failure_count = 0  # consecutive failures at a similar λ
    failure_lambda = np.inf
    while True:
        target_gap = TARGET_RELATIVE_GAP * 4.0**failure_count
        certify = functools.partial(_certify_all_segments, target_gap=target_gap)
        if last_certified.lambdas[0] < initial_lambda:
            while batch := screener.advance(last_certified, min_lambda, certify):
                last_certified = batch.expand_last_breakpoint()
                yield batch

        breakpoints = concatenate_breakpoints([last_certified, tracker.advance(min_lambda)])
        breakpoints = _adjust_constant_segments(_remove_duplicates(breakpoints), signs, max_weights)
        if len(breakpoints.lambdas) == 1:
            continue

        gaps = _bound_gaps(gram, breakpoints, signs, max_weights)
        tolerances = _compute_gap_tolerances(gram, breakpoints, max_weights, target_gap)
        if breakpoints.lambdas[0] == initial_lambda:  # a restart could not improve on the start
            tolerances[0] = MAX_RELATIVE_GAP
        if breakpoints.lambdas[-1] == 0 and not _is_final_sum_zero(gram, breakpoints, max_weights):
            gaps[-1] = 1.0
        certified_count = int(np.append(~(gaps <= tolerances), True).argmax())
        last_certified = breakpoints.take(slice(certified_count, certified_count + 1))
        if certified_count == len(gaps):
            end = _detect_end(breakpoints, min_lambda)
            yield SegmentBatch(breakpoints, gaps, True, end)
            if end:
                return
            continue
        if certified_count:
            certified = breakpoints.take(slice(certified_count + 1))
            yield SegmentBatch(certified, gaps[:certified_count], True)

        # The segment that starts at `last_certified` has failed its certificate.
        lam = last_certified.lambdas[0]
        failure_count = failure_count + 1 if lam > 0.8 * failure_lambda else 0
        failure_lambda = lam
        is_at_max_tolerance = not tolerances[certified_count] < MAX_RELATIVE_GAP
        max_restarts = 1 if is_at_max_tolerance else len(_RESTART_OFFSETS)
        restart = None
        if failure_count < max_restarts and lam != initial_lambda:
            offset = _RESTART_OFFSETS[failure_count]
            restart = _restart_segment(tracker, gram, last_certified, offset, signs, max_weights)
        if restart is None:
            failed_segment = breakpoints.take(slice(certified_count, certified_count + 2))
            yield _truncate_segment(gram, failed_segment, signs, max_weights, min_lambda)
            return
        last_certified = restart.breakpoints.take(slice(1, 2))
        end = _detect_end(restart.breakpoints, min_lambda)
        yield restart._replace(end=end)
        if end:
            return


def _certify_all_segments(
    gram: FactoredGram,
    breakpoints: Breakpoints,
    signs: Vector,
    max_weights: Vector,
    *,
    target_gap: float,
) -> SegmentBatch | None:
    """Return `breakpoints` as a batch, or None if there is no segment or one fails its bound."""
    breakpoints = _adjust_constant_segments(_remove_duplicates(breakpoints), signs, max_weights)
    gaps = _bound_gaps(gram, breakpoints, signs, max_weights)
    tolerances = _compute_gap_tolerances(gram, breakpoints, max_weights, target_gap)
    return SegmentBatch(breakpoints, gaps, True) if len(gaps) and all(gaps <= tolerances) else None


def _bound_gaps(
    gram: FactoredGram, breakpoints: Breakpoints, signs: Vector, max_weights: Vector
) -> Vector:
    """Return `bound_segment_gaps`, plus the term for the difference between v and Σ aᵢxᵢ.

    That term is half the squared difference, and the dual value is at least half of λ Σ|aᵢ|.
    """
    gaps = bound_segment_gaps(breakpoints, signs, max_weights)
    if not len(columns := gram.large_columns):
        return gaps
    lambdas, _, weights, _, normals = breakpoints
    differences = normals[:, columns] - weights @ gram.coordinates[:, columns]
    lambdas = np.where(lambdas > 0, lambdas, np.roll(lambdas, 1) / 16)
    l1_norms = np.abs(weights).sum(axis=1)
    terms = np.vecdot(differences, differences) / (lambdas * np.where(l1_norms, l1_norms, np.inf))
    return np.asarray(gaps + np.maximum(terms[:-1], terms[1:]))


def _detect_end(breakpoints: Breakpoints, min_lambda: float) -> PathEnd | None:
    """Return why the path ends with these `breakpoints`, or None if it continues."""
    if breakpoints.lambdas[-1] == 0:
        return "touching" if breakpoints.weights[-1].any() else "separated"
    return "max_C" if breakpoints.lambdas[0] <= min_lambda else None


def _is_final_sum_zero(gram: FactoredGram, breakpoints: Breakpoints, max_weights: Vector) -> bool:
    """Return whether v = 0 at the last breakpoint, up to rounding, as a segment to λ = 0 needs."""
    is_weighted = max_weights > 0
    magnitude = np.abs(breakpoints.weights[-1]) @ gram.norms * gram.norms[is_weighted].max()
    return bool(np.ptp(breakpoints.inner_products[-1, is_weighted]) <= BREAKPOINT_RTOL * magnitude)


def _remove_duplicates(breakpoints: Breakpoints) -> Breakpoints:
    """Remove each breakpoint that equals its predecessor up to rounding."""
    lambdas = breakpoints.lambdas
    weights = breakpoints.weights
    candidates = np.flatnonzero(lambdas[1:] >= lambdas[:-1] * (1 - BREAKPOINT_RTOL))
    differences = np.abs(weights[candidates + 1] - weights[candidates]).max(axis=1)
    is_duplicate = differences <= 10 * BREAKPOINT_RTOL * np.abs(weights[candidates]).max(axis=1)
    if not is_duplicate.any():
        return breakpoints
    return breakpoints.take(np.delete(np.arange(len(weights)), candidates[is_duplicate] + 1))


def _adjust_constant_segments(
    breakpoints: Breakpoints, signs: Vector, max_weights: Vector
) -> Breakpoints:
    """Apply `set_midpoint_multipliers` to each segment on which the weights are constant."""
    is_constant = (breakpoints.weights[1:] == breakpoints.weights[:-1]).all(axis=1)
    parts = []
    start = 0
    for k in np.flatnonzero(is_constant).tolist():
        centered = set_midpoint_multipliers(breakpoints.take(slice(k, k + 2)), signs, max_weights)
        parts += [breakpoints.take(slice(start, k)), centered.take(slice(-1))]
        start = k + 1
    if not parts:
        return breakpoints
    return concatenate_breakpoints([*parts, breakpoints.take(slice(start, None))])


def _compute_gap_tolerances(
    gram: FactoredGram, breakpoints: Breakpoints, max_weights: Vector, target_gap: float
) -> Vector:
    """Return `target_gap` for each segment, or more if rounding of the inner products needs it."""
    alpha = np.abs(breakpoints.weights)[:-1]
    start_lambdas, end_lambdas = breakpoints.lambdas[:-1], breakpoints.lambdas[1:]
    lambdas = np.where(end_lambdas > 0, end_lambdas, start_lambdas / 16)
    hinge_sensitivity = ((alpha > 0) @ (max_weights * gram.norms)) / alpha.sum(axis=1)
    rounding_gaps: Vector = 4 * EPS * (alpha @ gram.norms) * hinge_sensitivity / lambdas
    return np.clip(rounding_gaps, target_gap, MAX_RELATIVE_GAP)


def _restart_segment(
    tracker: PathTracker,
    gram: FactoredGram,
    start: Breakpoints,
    offset: float,
    signs: Vector,
    max_weights: Vector,
) -> SegmentBatch | None:
    """Solve at ``1 - offset`` times the λ of `start`. Return the segment to there if certified."""
    lam = start.lambdas[0] * (1 - offset)
    segment = concatenate_breakpoints([start, tracker.restart(start.weights[0], lam)])
    gaps = _bound_gaps(gram, segment, signs, max_weights)
    return SegmentBatch(segment, gaps, False) if gaps[0] <= MAX_RELATIVE_GAP else None


def _truncate_segment(
    gram: FactoredGram, segment: Breakpoints, signs: Vector, max_weights: Vector, min_lambda: float
) -> SegmentBatch:
    """Return a certified prefix of a failed `segment`, possibly empty, as the last batch."""
    start_lambda, end_lambda = segment.lambdas
    start = segment.take(slice(1))
    lam = max(end_lambda, min_lambda, start_lambda * EPS)
    while lam < 0.9 * start_lambda:
        prefix = concatenate_breakpoints([start, segment.interpolate(0, lam)])
        gaps = _bound_gaps(gram, prefix, signs, max_weights)
        if gaps[0] <= MAX_RELATIVE_GAP:
            return SegmentBatch(prefix, gaps, False, "max_C" if lam <= min_lambda else "rounding")
        lam *= 2
    end: PathEnd = "max_C" if start_lambda <= min_lambda else "rounding"
    return SegmentBatch(start, np.empty(0), False, end)
