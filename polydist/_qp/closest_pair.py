"""The closest points p and q of two convex or reduced hulls, by a core set method.

Each round scans all points once for the largest KKT violations. Those points and the current basis
form the core set, which the active-set method then solves. The factorization is reused between
rounds. The rounds end when a scan finds no point that enters the basis.

The points of `a` and then of `b` share one index range, and each set is one block of variables. The
active-set method receives them centered on their own set and scaled, with those of `b` negated, so
that w is a multiple of p − q.

If one column is much larger than the others, the largest violators of reduced hulls all move w in
the same direction, so few of them can change in a round. The linear solver then takes over.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polydist._core.point_sets import BoundedWeightPoints, maximize_over_capped_simplex
from polydist._qp.active_set import OPTIMAL, solve_active_set
from polydist._qp.active_set_state import (
    PIVOT_COUNT,
    ActiveSetState,
    compact_basis,
    create_active_set_state,
    load_variable,
    reset_state,
)
from polydist._qp.wide_pair import is_wide, solve_wide_pair
from polydist._utils.arrays import (
    EPS,
    Indices,
    Matrix,
    Points,
    Vector,
    as_read_only,
    compute_binary_scale,
    freeze_array,
    normalize_vector,
)
from polydist._utils.blas import define_dot
from polydist._utils.cost_model import (
    ACTIVE_SET_LOOP_OVERHEAD,
    CLOSEST_PAIR_OPERATIONS_PER_SCAN_OPERATION,
    MAX_ACTIVE_SET_OPERATIONS,
    MAX_CLOSEST_PAIR_CORE_SETS,
    MIN_CORE_SET_ROUND_OPERATIONS,
)
from polydist._utils.jit import jit
from polydist._utils.selection import select_smallest
lazy from polydist._qp.linear_solver import solve_linear_qp
lazy from polydist._qp.programs import build_distance_qp

_NO_UPPER_BOUND = freeze_array(np.array([math.inf]))
_MAX_STALLED_ROUNDS = 50  # consecutive rounds in which rounding errors prevent a decrease of ‖w‖

# Rows of the candidate buffers: points whose weight can increase, and can decrease.
_INCREASE = 0
_DECREASE = 1


class _PairWorkspace(NamedTuple):
    """The input, the current weights and the buffers of the compiled functions."""

    points: tuple[Points, Points]
    max_weights: tuple[Vector, Vector]
    """For each set, one bound per point or a single bound for all."""
    weights: Vector
    is_basic: NDArray[np.bool_]
    centers: Matrix
    bounding_box: Matrix
    core_set: Indices
    """The point index of each variable of the active-set state."""
    candidate_keys: Matrix
    candidate_indices: Indices


def iterate_closest_pair(
    a: BoundedWeightPoints,
    b: BoundedWeightPoints,
    tol: float = 0.0,
    initial_direction: Vector | None = None,
) -> Iterator[tuple[tuple[Vector, Vector], Vector]]:
    """Yield the initial iterate and the iterate after each round.

    Each round overwrites the arrays of the previous one. For few points in many dimensions, the
    first iterate is often optimal and is then the only one.

    Parameters
    ----------
    a, b : BoundedWeightPoints
    tol : float
        Stop at this relative duality gap. With 0, stop at the optimum.
    initial_direction : ndarray, optional
        An estimate of the direction of p − q.

    Yields
    ------
    weights : tuple of two ndarrays
        The weights of the points of `a` and of `b`.
    direction : ndarray
        A positive multiple of p − q. It is more accurate than a sum computed from `weights`.
    """
    split, dimension = a.points.shape
    point_count = split + len(b.points)
    if (
        initial_direction is None
        and is_wide(point_count, dimension)
        and (solution := solve_wide_pair(a, b))
    ):
        yield solution
        return

    # The quota is the number of candidates per set and direction that a scan adds to the core set.
    min_quota = max_quota = 64 + dimension // 8
    is_reduced = a.is_reduced or b.is_reduced
    if is_reduced:
        extra_quota = int(0.25 / np.mean(a.max_weights) + 0.25 / np.mean(b.max_weights))
        max_quota += min(extra_quota, point_count // 64)
    capacity = min(point_count, dimension + 2 + 4 * max_quota)
    state = create_active_set_state(capacity, dimension, 2)
    workspace = _PairWorkspace(
        (as_read_only(a.points), as_read_only(b.points)),  # unpickling can make them writable
        (_get_upper_bounds(a), _get_upper_bounds(b)),
        np.zeros(point_count),
        np.zeros(point_count, np.bool_),
        np.empty((2, dimension)),
        np.empty((2, dimension)),
        np.empty(capacity, np.intp),
        np.empty((2, 2 * max_quota)),
        np.empty((2, 2 * max_quota), np.intp),
    )
    weights = workspace.weights[:split], workspace.weights[split:]
    w = state.w[:dimension]
    scale = _initialize_at_first_points(workspace, w)
    if initial_direction is None and is_reduced:
        initial_direction = workspace.centers[0] - workspace.centers[1]
    if initial_direction is not None:
        weights[0][0] = weights[1][0] = 0.0
        _initialize_at_support_points(a, b, initial_direction, weights)
        _recompute_difference(workspace, scale, w)
    yield weights, w

    min_norm = 4 * EPS * math.sqrt(dimension)
    scan_operations = point_count * (dimension + ACTIVE_SET_LOOP_OVERHEAD)
    max_operations = CLOSEST_PAIR_OPERATIONS_PER_SCAN_OPERATION * scan_operations
    max_operations = min(
        max(max_operations, MIN_CORE_SET_ROUND_OPERATIONS), MAX_ACTIVE_SET_OPERATIONS
    )
    quota = max_quota
    is_core_set_solved = False
    pivot_count = pivots_at_recomputation = stalled_count = solved_count = 0
    min_squared_norm = math.inf
    while stalled_count < _MAX_STALLED_ROUNDS:
        core_set_size, gap, violator_count = _load_core_set(workspace, state, scale, quota)
        if is_core_set_solved and gap <= tol * w.dot(w):
            return
        status = solve_active_set(state, core_set_size, 0.0, min_norm, max_operations)
        workspace.weights[workspace.core_set[:core_set_size]] = state.weights[:core_set_size]
        is_core_set_solved = status == OPTIMAL
        previous_pivot_count = pivot_count
        pivot_count = int(state.counters[PIVOT_COUNT])
        squared_norm = float(w.dot(w))
        is_optimal = is_core_set_solved and (
            core_set_size == point_count
            or pivot_count == previous_pivot_count
            or squared_norm < min_norm**2
        )
        # After many updates w has drifted from the weights. Recompute it close to convergence.
        if pivot_count > pivots_at_recomputation + 200 + dimension and (
            is_optimal or pivot_count < previous_pivot_count + dimension
        ):
            _recompute_difference(workspace, scale, w)
            pivots_at_recomputation = pivot_count
            is_core_set_solved = is_optimal = False
        yield weights, w
        if is_optimal:
            return
        if previous_pivot_count:
            quota = min(min_quota + 4 * violator_count, max_quota)
        if squared_norm < min_squared_norm:
            min_squared_norm = squared_norm
            stalled_count = 0
        else:
            stalled_count += 1
        solved_count += is_core_set_solved
        if is_reduced and is_core_set_solved and solved_count == MAX_CLOSEST_PAIR_CORE_SETS:
            workspace.weights[:] = _solve_with_linear_solver(a, b)
            reset_state(state)
            _recompute_difference(workspace, scale, w)
            is_core_set_solved = False
            pivot_count = pivots_at_recomputation = 0


def _solve_with_linear_solver(a: BoundedWeightPoints, b: BoundedWeightPoints) -> Vector:
    """Return the weights of the closest pair, from a solver that does not depend on the scales."""
    X = np.vstack([a.points, b.points])
    qp = build_distance_qp(len(X), len(a.points), (a.max_weights, b.max_weights))
    variables = np.flatnonzero(qp.lower < qp.upper)
    rows, qp = qp.restrict_to_variables(variables, qp.initial_weights, len(X))
    weights = np.zeros(len(X))
    X = X[rows]
    weights[rows] = np.minimum(np.abs(solve_linear_qp(X, qp, 0.0).weights), 1.0)
    return weights


def _get_upper_bounds(point_set: BoundedWeightPoints) -> Vector:
    if not point_set.is_reduced:
        return _NO_UPPER_BOUND
    return freeze_array(np.array(point_set.max_weights, ndmin=1, copy=None).view())


def _initialize_at_support_points(
    a: BoundedWeightPoints,
    b: BoundedWeightPoints,
    direction: Vector,
    weights: tuple[Vector, Vector],
) -> None:
    """Set `weights` to the p and q that minimize ``direction @ (p - q)``."""
    direction = normalize_vector(direction)
    for point_set, support_direction, block_weights in zip(
        (a, b), (-direction, direction), weights, strict=True
    ):
        scores = point_set.points.dot(support_direction)
        indices, nonzero_weights = maximize_over_capped_simplex(scores, point_set.max_weights)
        block_weights[indices] = nonzero_weights


@jit
def _initialize_at_first_points(workspace: _PairWorkspace, w: Vector) -> float:
    """Set the centers, give each set's first point the weight 1, set `w`, and return the scale."""
    scale = compute_binary_scale(_compute_centers(workspace))
    workspace.weights[0] = workspace.weights[len(workspace.points[0])] = 1.0
    _recompute_difference(workspace, scale, w)
    return scale


def _compute_centers(workspace: _PairWorkspace) -> float:
    """Store the center of each set's bounding box, and return the length to scale to 1."""
    centers = workspace.centers
    minimum, maximum = workspace.bounding_box[0], workspace.bounding_box[1]
    dimension = len(minimum)
    extent = 0.0
    for block in range(2):
        points = workspace.points[block]
        max_weights = workspace.max_weights[block]
        for j in range(dimension):
            minimum[j], maximum[j] = math.inf, -math.inf
        for i in range(len(points)):
            if max_weights[min(i, len(max_weights) - 1)] > 0:
                for j in range(dimension):
                    minimum[j] = min(minimum[j], points[i, j])
                    maximum[j] = max(maximum[j], points[i, j])
        for j in range(dimension):
            centers[block, j] = (minimum[j] + maximum[j]) / 2
            extent = max(extent, maximum[j] - minimum[j])
    for j in range(dimension):
        extent = max(extent, 1e-8 * abs(centers[0, j] - centers[1, j]))
    return extent


@jit
def _recompute_difference(workspace: _PairWorkspace, scale: float, w: Vector) -> None:
    """Set w to ``scale * (p - q)`` for the current weights."""
    centers = workspace.centers
    for j in range(len(w)):
        w[j] = scale * (centers[0, j] - centers[1, j])
    index = 0
    for block in range(2):
        points = workspace.points[block]
        for i in range(len(points)):
            if workspace.weights[index] != 0:
                signed_weight = (1 - 2 * block) * workspace.weights[index]
                for j in range(len(w)):
                    w[j] += signed_weight * (scale * (points[i, j] - centers[block, j]))
            index += 1


@jit
def _load_core_set(
    workspace: _PairWorkspace, state: ActiveSetState, scale: float, quota: int
) -> tuple[int, float, int]:
    """Reload `state` with its basis and up to `quota` candidates per set and direction.

    Returns the size of the core set, a bound on the duality gap, and the largest number of KKT
    violators among the candidates of one set and direction.
    """
    core_set = workspace.core_set
    split, dimension = workspace.points[0].shape
    size = compact_basis(state, core_set)
    for k in range(size):
        workspace.is_basic[core_set[k]] = True
    gap = 0.0
    max_violator_count = 0
    for block in range(2):
        multiplier = state.multipliers[block] / scale
        counts = _scan_for_candidates(workspace, block, state.w[:dimension], multiplier, quota)
        for direction in (_INCREASE, _DECREASE):
            min_key = 0.0
            violator_count = 0
            for k in range(counts[direction]):
                core_set[size] = workspace.candidate_indices[direction, k]
                size += 1
                min_key = min(min_key, workspace.candidate_keys[direction, k])
                violator_count += workspace.candidate_keys[direction, k] < 0
            gap -= min_key * scale
            max_violator_count = max(max_violator_count, violator_count)
    for k in range(size):
        index = core_set[k]
        block = int(index >= split)
        i = index - block * split
        max_weights = workspace.max_weights[block]
        load_variable(
            state,
            k,
            workspace.points[block][i],
            workspace.centers[block],
            (1 - 2 * block) * scale,
            block,
            max_weights[min(i, len(max_weights) - 1)],
            workspace.weights[index],
        )
        workspace.is_basic[index] = False
    return size, gap, max_violator_count


@define_dot
def _compute_centered_dot(w: Vector, point: Vector, center: Vector) -> tuple[Vector, Vector]:
    return point - center, w


def _scan_for_candidates(
    workspace: _PairWorkspace, block: int, w: Vector, multiplier: float, quota: int
) -> tuple[int, int]:
    """Collect the nonbasic points of one set with the smallest keys, in each direction.

    The key is the derivative of the objective in that direction, so a negative key is a KKT
    violation. Returns the number of candidates to increase and to decrease, each at most `quota`.
    """
    points = workspace.points[block]
    max_weights = workspace.max_weights[block]
    center = workspace.centers[block]
    keys, indices = workspace.candidate_keys, workspace.candidate_indices
    offset = block * len(workspace.points[0])
    weights = workspace.weights[offset:]
    sign = 1.0 - 2 * block
    increase_count = decrease_count = 0
    increase_threshold = decrease_threshold = math.inf
    for i in range(len(points)):
        reduced_gradient = sign * _compute_centered_dot(w, points[i], center) - multiplier
        if weights[i] == 0:
            if (
                reduced_gradient < increase_threshold
                and max_weights[min(i, len(max_weights) - 1)] > 0
                and not workspace.is_basic[offset + i]
            ):
                keys[_INCREASE, increase_count] = reduced_gradient
                indices[_INCREASE, increase_count] = offset + i
                increase_count += 1
                if increase_count == 2 * quota:
                    increase_threshold = select_smallest(
                        keys[_INCREASE], indices[_INCREASE], increase_count, quota
                    )
                    increase_count = quota
        elif not workspace.is_basic[offset + i]:
            is_at_upper_bound = weights[i] == max_weights[min(i, len(max_weights) - 1)]
            key = -reduced_gradient if is_at_upper_bound else -math.inf  # free points come first
            if key < decrease_threshold:
                keys[_DECREASE, decrease_count] = key
                indices[_DECREASE, decrease_count] = offset + i
                decrease_count += 1
                if decrease_count == 2 * quota:
                    decrease_threshold = select_smallest(
                        keys[_DECREASE], indices[_DECREASE], decrease_count, quota
                    )
                    decrease_count = quota
    for direction in range(2):
        candidate_count = (increase_count, decrease_count)[direction]
        if candidate_count > quota:
            select_smallest(keys[direction], indices[direction], candidate_count, quota)
    return min(increase_count, quota), min(decrease_count, quota)
