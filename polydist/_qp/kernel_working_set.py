"""KKT statistics and working set selection for the kernel solver, in one pass each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polydist._qp.problem import QuadraticProgram
from polydist._utils.arrays import Indices, Vector
from polydist._utils.jit import jit
from polydist._utils.selection import select_smallest

# Values of `KernelIterate.variable_status`.
SHRINKABLE = 0  # at a bound, and part of no violating pair
AT_BOUND = 1
FREE = 2
SELECTED = 3  # in the working set

# Factors on the violations, between 1 and 5.7. They are a low-discrepancy sequence with a power-law
# distribution, so a run is reproducible.
_FACTOR_COUNT = 1024
_SAMPLING_FACTORS = ((np.arange(_FACTOR_COUNT) * 633 % _FACTOR_COUNT + 1) / _FACTOR_COUNT) ** -0.25
_UNIT_FACTORS = np.ones(_FACTOR_COUNT)


class KKTStatistics(NamedTuple):
    """How far an iterate is from optimal. See `OptimalityReport` for `violation` and `gap`."""

    violation: float
    gap: float
    free_count: int
    shrinkable_count: int


class KernelIterate:
    """The current `weights` of `qp` and the `inner_products` of its points with w.

    The solver updates both. If `inner_products` is omitted, the solver must assign it before use.
    """

    def __init__(
        self, qp: QuadraticProgram, weights: Vector, inner_products: Vector | None = None
    ) -> None:
        self.qp = qp
        self.weights = weights
        self.inner_products = np.empty(0) if inner_products is None else inner_products
        self.gradient = np.empty(len(weights))
        self.variable_status = np.empty(len(weights), np.int8)
        self._multipliers = np.zeros(2)
        self._selection_count = 0
        self._previous_working_set: Indices = np.empty(0, np.intp)  # most recently added first

    def update_statistics(self) -> KKTStatistics:
        """Recompute `gradient` and `variable_status`, and return their summary."""
        qp = self.qp
        arrays = qp.point_indices, qp.linear, qp.lower, qp.upper, self.weights, self.inner_products
        outputs = self.gradient, self.variable_status, self._multipliers
        return KKTStatistics(*_compute_statistics(*arrays, qp.split, *outputs))

    def select_working_set(
        self, max_size: int, *, include_all_free: bool = False, diversify: bool = False
    ) -> Indices:
        """Return up to `max_size` sorted variables: free ones, and the largest KKT violators.

        Unless `include_all_free` is true, the free variables are the most recently added ones of
        the previous working set. Call `update_statistics` first.

        Far from the optimum, the largest violators are neighbours, and a few of them correct all
        the others. `diversify` then samples from the large violators instead.
        """
        qp = self.qp
        status = self.variable_status
        if max_size >= len(status):
            return np.arange(len(status))
        if include_all_free:
            retained = np.flatnonzero(status == FREE)
        else:
            previous = self._previous_working_set
            retained = previous[status[previous] == FREE][: max_size // 2]
        status[retained] = SELECTED
        working_set = np.empty(max_size, np.intp)
        self._selection_count += 1
        violator_count = _select_violators(
            qp.lower,
            qp.upper,
            self.weights,
            self.gradient,
            status,
            qp.split,
            self._multipliers,
            np.roll(_SAMPLING_FACTORS, 89 * self._selection_count) if diversify else _UNIT_FACTORS,
            working_set[: max_size - len(retained)],
            np.empty(2 * max_size),
            np.empty(2 * max_size, np.intp),
        )
        size = violator_count + len(retained)
        working_set[violator_count:size] = retained
        self._previous_working_set = working_set[:size]
        return np.sort(self._previous_working_set)


@jit
def _compute_statistics(
    point_indices: Indices,
    linear: Vector,
    lower: Vector,
    upper: Vector,
    weights: Vector,
    inner_products: Vector,
    split: int,
    gradient: Vector,
    status: NDArray[np.int8],
    multipliers: Vector,
) -> tuple[float, float, int, int]:
    """Write `gradient`, `status` and `multipliers`, and return the fields of `KKTStatistics`."""
    violation = gap = 0.0
    free_count = shrinkable_count = 0
    for block in range(2):
        start, stop = (split, len(weights)) if block else (0, split)
        min_multiplier, max_multiplier = -math.inf, math.inf
        free_gradient_sum = 0.0
        block_free_count = 0
        for i in range(start, stop):
            g = gradient[i] = inner_products[point_indices[i]] - linear[i]
            can_decrease, can_increase = weights[i] > lower[i], weights[i] < upper[i]
            min_multiplier = max(min_multiplier, g if can_decrease else -math.inf)
            max_multiplier = min(max_multiplier, g if can_increase else math.inf)
            free_gradient_sum += g if can_decrease & can_increase else 0.0
            block_free_count += can_decrease & can_increase
        if block_free_count:
            multiplier = free_gradient_sum / block_free_count
        else:
            multiplier = (min_multiplier + max_multiplier) / 2
        multipliers[block] = multiplier if abs(multiplier) < math.inf else 0.0
        for i in range(start, stop):
            g = gradient[i]
            lower_slack, upper_slack = weights[i] - lower[i], upper[i] - weights[i]
            gap += (
                max(lower_slack * (g - multiplier), upper_slack * (multiplier - g))
                if min_multiplier > max_multiplier
                else 0.0
            )
            is_shrinkable = ((lower_slack == 0) & (g > min_multiplier)) | (
                (upper_slack == 0) & (g < max_multiplier)
            )
            is_free = (lower_slack > 0) & (upper_slack > 0)
            status[i] = SHRINKABLE if is_shrinkable else FREE if is_free else AT_BOUND
            shrinkable_count += is_shrinkable
        violation = max(violation, min_multiplier - max_multiplier)
        free_count += block_free_count
    return violation, gap, free_count, shrinkable_count


@jit
def _select_violators(
    lower: Vector,
    upper: Vector,
    weights: Vector,
    gradient: Vector,
    status: NDArray[np.int8],
    split: int,
    multipliers: Vector,
    factors: Vector,
    selected: Indices,
    keys: Vector,
    candidates: Indices,
) -> int:
    """Fill `selected` with the variables of steepest feasible descent, and return their number.

    Each block and each direction (increase or decrease) gets an equal quota. The reduced gradients
    are multiplied by `factors`, cyclically. `keys` and `candidates` are buffers of at least twice
    the length of `selected`.
    """
    variable_count = len(weights)
    selected_count = 0
    group_count = 2 if split == variable_count else 4
    for group in range(group_count):
        start, stop = (0, split) if group < 2 else (split, variable_count)
        direction, bounds = (1.0, upper) if group % 2 == 0 else (-1.0, lower)
        quota = (len(selected) - selected_count) // (group_count - group)
        multiplier = multipliers[group // 2]
        candidate_count = 0
        threshold = math.inf
        for i in range(start, stop):
            key = direction * (gradient[i] - multiplier) * factors[i & (_FACTOR_COUNT - 1)]
            if (key < threshold) & (weights[i] != bounds[i]) & (status[i] != SELECTED):
                keys[candidate_count] = key
                candidates[candidate_count] = i
                candidate_count += 1
                if candidate_count == 2 * quota:
                    threshold = select_smallest(keys, candidates, candidate_count, quota)
                    candidate_count = quota
        if candidate_count > quota:
            select_smallest(keys, candidates, candidate_count, quota)
        for k in range(min(candidate_count, quota)):
            selected[selected_count] = candidates[k]
            status[candidates[k]] = SELECTED
            selected_count += 1
    return selected_count
