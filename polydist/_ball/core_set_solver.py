"""The smallest enclosing ball, by a core set method.

Each round scans all points once for those farthest from the center, and runs the active-set method
on those points and its current basis. That method receives the points scaled, and relative to the
mean of a sample. With the linear term pᵢ = ‖xᵢ‖²/2, its w is the center, and its multiplier θ
gives the squared radius ‖w‖² − 2θ.

A scan measures distances from exactly the center that would be returned, so the last scan also
provides the upper bound on the radius.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from polydist._core.certificates import (
    SAFE_SQUARED_RANGE,
    RadiusBounds,
    accumulate_variance,
    bound_radius_from_moments,
)
from polydist._qp.active_set import OPTIMAL, solve_active_set
from polydist._qp.active_set_state import (
    BASIS_SIZE,
    PIVOT_COUNT,
    ActiveSetState,
    compact_basis,
    create_active_set_state,
    create_packed_state,
    load_variable,
    unpack_state,
)
from polydist._utils.arrays import EPS, Indices, Points, Vector, compute_binary_scale
from polydist._utils.blas import compute_dot, define_dot
from polydist._utils.cost_model import (
    BALL_OPERATIONS_PER_SCAN_OPERATION,
    MAX_ACTIVE_SET_OPERATIONS,
    MAX_BALL_SCAN_JOB_SIZE,
    MIN_CORE_SET_ROUND_OPERATIONS,
    MIN_PARALLEL_BALL_SCAN_SIZE,
)
from polydist._utils.jit import force_inline, jit
from polydist._utils.parallel import create_thread_pool
from polydist._utils.selection import select_smallest
from polydist._utils.validation import check_finite

_MAX_STALLED_ROUNDS = 50  # consecutive rounds in which rounding errors prevent a larger radius
_MAX_ORIGIN_SAMPLE_SIZE = 512

compute_core_set_variance = jit(accumulate_variance)
"""The variance for the certificate of `CoreSetBallSolver`, as `solve_small_ball` computes it."""


class _ScanResult(NamedTuple):
    """The center of a scan, and the largest scaled squared distance from it."""

    center: Vector
    max_squared_distance: float


class CoreSetBallSolver:
    """The solver for one ball. Iterating runs it, and yields at the start and after each round.

    It stops when every point is within ``1 + tol`` times the radius of the core set. `points` need
    not be validated: the first scan raises `ValueError` for NaN and infinite values.
    """

    def __init__(self, points: Points, tol: float = 0.0) -> None:
        point_count, dimension = points.shape
        self._points = points
        self._tol = tol
        self._quota = 256 + dimension // 4  # points that a scan adds to the core set
        capacity = min(point_count, dimension + 1 + self._quota)
        self._state = create_active_set_state(capacity, dimension, 1)
        self._w = self._state.w[:dimension]
        self._core_set = np.arange(capacity)  # the point index of each variable
        self._core_set_size = 0
        self._needs_scans = capacity < point_count
        self._origin = np.zeros(dimension)
        self._scale = _compute_origin_and_scale(points, self._origin)
        self._last_scan: _ScanResult | None = None

    def __iter__(self) -> Iterator[None]:
        self._load_first_core_set()
        yield
        state = self._state
        w = self._w
        tol = min(self._tol, 0.5)
        # The active-set tolerance is proportional to the unknown squared radius. Start with an
        # overestimate of it, and decrease that until it is at most the core set's squared radius.
        assumed_squared_radius = w.dot(w) if tol else 0.0
        gradient_rtol = tol * (1 + tol / 2)
        max_operations = BALL_OPERATIONS_PER_SCAN_OPERATION * self._points.size
        max_operations = min(
            max(max_operations, MIN_CORE_SET_ROUND_OPERATIONS), MAX_ACTIVE_SET_OPERATIONS
        )
        previous_pivot_count = -1
        max_squared_radius = 0.0
        stalled_count = 0
        while stalled_count < _MAX_STALLED_ROUNDS:
            gradient_tol = gradient_rtol * assumed_squared_radius
            status = solve_active_set(state, self._core_set_size, gradient_tol, 0.0, max_operations)
            yield
            squared_radius = w.dot(w) - 2 * state.multipliers[0]
            if status == OPTIMAL:
                if tol and assumed_squared_radius > squared_radius:
                    assumed_squared_radius = max(squared_radius, assumed_squared_radius / 2)
                elif not self._needs_scans or state.counters[PIVOT_COUNT] == previous_pivot_count:
                    return
                if squared_radius > max_squared_radius:
                    max_squared_radius = squared_radius
                    stalled_count = 0
                else:
                    stalled_count += 1
            previous_pivot_count = state.counters[PIVOT_COUNT]
            if self._needs_scans:
                max_squared_distance = self._update_core_set()
                is_enclosing = max_squared_distance <= squared_radius * ((1 + tol) ** 2 + 8 * EPS)
                if is_enclosing and status == OPTIMAL:
                    return

    def get_solution(self) -> tuple[Vector, Indices, Vector]:
        """Return the current center, the indices of the points with weight, and their weights."""
        weights = self._state.weights[: self._core_set_size]
        support = weights.nonzero()[0]
        return self._compute_center(), self._core_set[support], weights[support]

    def compute_max_squared_distance(self, points: Points, center: Vector, scale: float) -> float:
        """Return the largest ``‖scale * (x - center)‖²``, for the certificate.

        `points` must be the solver's points: the last scan is reused if it had the same `center`.
        """
        if (scan := self._last_scan) is not None:
            min_safe, max_safe = SAFE_SQUARED_RANGE
            if min_safe < scan.max_squared_distance < max_safe and (scan.center == center).all():
                ratio = scale / self._scale
                return scan.max_squared_distance * ratio * ratio
        return max(
            _map_row_slices(
                lambda rows: _scan_max_squared_distance(points[rows], center, scale), points
            )
        )

    def _compute_center(self) -> Vector:
        return self._origin + self._w / self._scale

    def _load_first_core_set(self) -> None:
        """Load the first core set, validate the points, and correct the scale if necessary."""
        if not self._needs_scans:
            check_finite(self._points, "points")
        min_safe, max_safe = SAFE_SQUARED_RANGE
        if not min_safe**0.25 < self._update_core_set() < max_safe**0.25:
            # Either a value is not finite, or the sample did not have the scale of all points.
            check_finite(self._points, "points")
            self._scale = compute_binary_scale(float(np.abs(self._points - self._origin).max()))
            self._w[:] = 0.0
            self._update_core_set()

    def _update_core_set(self) -> float:
        """Load the farthest points into the state. Return the largest scaled squared distance."""
        if not self._needs_scans:
            self._load_points(self._core_set)
            return float(np.vdot(self._w, self._w))
        indices, self._last_scan = self._find_farthest_points()
        self._load_points(indices)
        return self._last_scan.max_squared_distance

    def _load_points(self, indices: Indices) -> None:
        self._core_set_size = _load_core_set(
            self._state, self._core_set, self._points, indices, self._origin, self._scale
        )

    def _find_farthest_points(self) -> tuple[Indices, _ScanResult]:
        """Return the points farthest from the center, in an order independent of thread count."""
        center = self._compute_center()

        def scan_rows(rows: slice) -> tuple[Vector, Indices]:
            keys, indices = np.empty(2 * self._quota), np.empty(2 * self._quota, np.intp)
            count = _scan_for_farthest(self._points[rows], center, self._scale, keys, indices)
            return keys[:count], indices[:count] + rows.start

        (keys, indices), *others = candidates = _map_row_slices(scan_rows, self._points)
        if others:
            keys, indices = (np.concatenate(column) for column in zip(*candidates, strict=True))
        order = np.lexsort((indices, keys))[: self._quota]
        return indices[order], _ScanResult(center, -float(keys[order[0]]))


def solve_small_ball(points: Points) -> tuple[Vector, RadiusBounds, Indices, Vector] | None:
    """Return the center, its bounds, the points with weight and their weights, in one round.

    For points that fit in one core set, the result has the same bits as that of
    `CoreSetBallSolver`. It is None if a value is not finite or extreme, or if the round is long.
    """
    point_count, dimension = points.shape
    floats, integers = create_packed_state(point_count, dimension)
    center = np.zeros(dimension)
    count, bounds = _solve_in_one_round(points, floats, integers, center)
    if not count:
        return None
    return center, RadiusBounds._make(bounds), integers[:count], floats[:count]


@jit
def _solve_in_one_round(
    points: Points, floats: Vector, integers: Indices, center: Vector
) -> tuple[int, tuple[float, float, float]]:
    """Write the zeroed `center`, the support's weights to `floats`, and its indices to `integers`.

    Returns the size of the support and the fields of `RadiusBounds`, or zeros on failure.
    """
    point_count, dimension = points.shape
    failure = 0, (0.0, 0.0, 0.0)
    scale = _compute_origin_and_scale(points, center)
    for coordinate in center:  # the mean of all points
        if not (abs(coordinate) < 1e100 and 1e-90 < scale < 1e90):
            return failure
    state = unpack_state(floats, integers, point_count, dimension)
    indices = state.block_indices  # loading a variable reads its entry before it overwrites it
    for i in range(point_count):
        indices[i] = i
    _load_core_set(state, indices, points, indices, center, scale)
    if solve_active_set(state, point_count, 0.0, 0.0, MIN_CORE_SET_ROUND_OPERATIONS) != OPTIMAL:
        return failure
    for j in range(dimension):
        center[j] += state.w[j] / scale
    max_squared_distance = _scan_max_squared_distance(points, center, 1.0)
    if not SAFE_SQUARED_RANGE[0] < max_squared_distance < SAFE_SQUARED_RANGE[1]:
        return failure
    offsets = state.vectors[:, :dimension]
    count = 0
    for i in range(point_count):
        if state.weights[i] != 0:
            integers[count], floats[count] = i, state.weights[i]
            for j in range(dimension):
                offsets[count, j] = points[i, j] - center[j]
            count += 1
    variance = accumulate_variance(offsets, floats[:count])
    center_norm = math.sqrt(compute_dot(center, center))
    return count, bound_radius_from_moments(
        max_squared_distance, variance, 1.0, dimension + count, center_norm
    )


def _map_row_slices[Result](function: Callable[[slice], Result], points: Points) -> list[Result]:
    """Apply `function` to slices that partition the rows of `points`, in parallel if large."""
    if points.size <= MIN_PARALLEL_BALL_SCAN_SIZE:
        return [function(slice(0, len(points)))]
    with create_thread_pool() as executor:
        row_slices = executor.split(len(points), MAX_BALL_SCAN_JOB_SIZE // points.shape[1])
        return executor.map(function, row_slices)


@jit
def _compute_origin_and_scale(points: Points, origin: Vector) -> float:
    """Set the zeroed `origin` to a sample's mean. Return a power of two near 1 / its extent."""
    stride = 1 + len(points) // _MAX_ORIGIN_SAMPLE_SIZE
    sample_size = len(points[::stride])
    first_point = points[0]
    extent = 0.0
    for i in range(sample_size):
        point = points[i * stride]
        l1_distance = 0.0
        for j in range(len(origin)):
            origin[j] += point[j] - first_point[j]
            l1_distance += abs(point[j] - first_point[j])
        extent = max(extent, l1_distance / math.sqrt(len(origin)))
    for j in range(len(origin)):
        origin[j] = first_point[j] + origin[j] / sample_size
    return math.ldexp(1.0, min(-math.frexp(extent)[1], 1000)) if extent < math.inf else 1.0


@jit
def _scan_for_farthest(
    points: Points, center: Vector, scale: float, keys: Vector, indices: Indices
) -> int:
    """Collect a superset of the ``len(keys) // 2`` farthest points, and return its size.

    A point's key is its negated squared distance. A point that contains NaN has the key −∞.
    """
    quota = len(keys) // 2
    count = 0
    threshold = -math.inf
    i = _find_farther_point(points, 0, center, scale, threshold)
    while i < len(points):
        squared_distance = _compute_squared_distance(points, i, center, scale)
        keys[count] = -squared_distance if squared_distance >= 0 else -math.inf
        indices[count] = i
        count += 1
        if count == len(keys):
            threshold = -select_smallest(keys, indices, count, quota)
            count = quota
        i = _find_farther_point(points, i + 1, center, scale, threshold)
    return count


@force_inline
def _find_farther_point(
    points: Points, start: int, center: Vector, scale: float, threshold: float
) -> int:
    """Return the first row from `start` whose squared distance is above `threshold` or is NaN.

    The result is ``len(points)`` if there is none. Without stores, `center` stays in registers.
    """
    for i in range(max(start, 0), len(points)):  # a nonnegative index needs no wraparound check
        if not _compute_squared_distance(points, i, center, scale) <= threshold:
            return i
    return len(points)


@jit
def _scan_max_squared_distance(points: Points, center: Vector, scale: float) -> float:
    maximum = 0.0
    for i in range(len(points)):
        maximum = max(maximum, _compute_squared_distance(points, i, center, scale))
    return maximum


@force_inline
def _compute_squared_distance(points: Points, i: int, center: Vector, scale: float) -> float:
    if 2 <= len(center) <= 3:  # faster than the setup of a vectorized loop
        x, y = (points[i, 0] - center[0]) * scale, (points[i, 1] - center[1]) * scale
        z = (points[i, 2] - center[2]) * scale if len(center) == 3 else 0.0
        return math.fma(z, z, math.fma(y, y, x * x))
    return _sum_squared_offsets(center, points[i], scale)


@define_dot
def _sum_squared_offsets(center: Vector, point: Vector, scale: float) -> tuple[Vector, Vector]:
    offset = (point - center) * scale
    return offset, offset


@jit
def _load_core_set(
    state: ActiveSetState,
    core_set: Indices,
    points: Points,
    new_indices: Indices,
    origin: Vector,
    scale: float,
) -> int:
    """Reload `state` with its basis and ``points[new_indices]``, and return the variable count.

    If the basis is empty, the point farthest from `origin` gets all the weight.
    """
    dimension = len(origin)
    basis_weights = state.step  # unused between calls of the solver
    for k in range(state.counters[BASIS_SIZE]):
        basis_weights[k] = state.weights[state.basis[k]]
    basis_size = compact_basis(state, core_set)
    size = basis_size + len(new_indices)
    farthest = 0
    for k in range(size):
        if k >= basis_size:
            core_set[k] = new_indices[k - basis_size]
        weight = basis_weights[k] if k < basis_size else 0.0
        load_variable(state, k, points[core_set[k]], origin, scale, 0, math.inf, weight)
        coordinates = state.vectors[k, :dimension]
        state.linear[k] = compute_dot(coordinates, coordinates) / 2
        if state.linear[k] > state.linear[farthest]:
            farthest = k
    if basis_size == 0:
        state.weights[farthest] = 1.0
        for j in range(dimension):
            state.w[j] = state.vectors[farthest, j]
    return size
