"""A compiled solver for the program of a classifier on at most a few thousand points.

SMO loads only the kernel rows that its steps use. Newton steps on the free variables accelerate it
when it converges slowly, and end at the optimum up to rounding if they are inexpensive. The solver
has a cost limit and no remedy for an ill-conditioned program, so its caller needs a fallback.
"""

import math
from typing import NamedTuple

import numpy as np

from polydist._qp.duality_gap import compute_block_gap
from polydist._qp.kernel_decomposition import (
    compute_smo_regularization,
    estimate_gradient_error,
    estimate_smo_step_cost,
)
from polydist._qp.smo import (
    SMOState,
    apply_pair_step,
    find_min_gradient,
    select_decreasing_variable,
    update_penalties,
)
from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.blas import add_scaled, assign_scaled, compute_dot
from polydist._utils.cost_model import (
    GRAM_CACHE_READ_NS,
    MAX_SMALL_QP_CALL_NS,
    NEWTON_STEP_CUBIC_NS,
    NEWTON_STEP_QUADRATIC_NS,
    SMALL_QP_POLISHING_NS,
)
from polydist.kernels._row_cache import (
    KernelRowCache,
    KernelRowSource,
    get_row_slot,
    reset_row_cache,
)

CONVERGED, FAILED, PAUSED = range(3)

# Indices of `SmallQPWorkspace.counters`. The solver pauses when `REMAINING_CALL_COST` is used up.
STEP_COUNT, SMO_COST, REMAINING_CALL_COST, _NEWTON_COST, _GRADIENT_ERROR, _TOL = range(6)

MAX_NEWTON_SIZE = 256  # free variables
# These two are relative to the scale of the gradient.
_MAX_GRADIENT_ERROR = 2e-10
_MAX_POLISHED_VIOLATION = 1e-2  # below it, the set of free variables is nearly final
_VIOLATION_RATIO = 0.07  # by which one round of SMO reduces the KKT violation
_RIDGE = 1e-12  # relative to the largest inner product


class SmallQPWorkspace(NamedTuple):
    """Preallocated buffers, because compiled code cannot allocate."""

    counters: Vector
    identity: Indices
    """The indices 0, 1, 2, ...: each variable has its own point."""
    free: Indices
    factor: Matrix
    """The lower triangular Cholesky factor, with the reciprocals of its diagonal entries."""
    vectors: Matrix


def create_small_qp_workspace(variable_count: int) -> SmallQPWorkspace:
    """Allocate the buffers for programs of at most `variable_count` variables."""
    size = min(variable_count, MAX_NEWTON_SIZE)
    return SmallQPWorkspace(
        np.zeros(6),
        np.arange(variable_count),
        np.empty(variable_count, np.intp),
        np.empty((size, size)),
        np.empty((3, size)),
    )


def solve_small_qp(
    source: KernelRowSource,
    cache: KernelRowCache,
    workspace: SmallQPWorkspace,
    state: SMOState,
    linear: Vector,
    split: int,
    block_total: float,
    inner_products: Vector,
    max_inner_product: float,
    tol: float,
    max_cost: float,
) -> int:
    """Solve for ``state.weights``, and return `CONVERGED`, `FAILED` or `PAUSED`.

    A new program starts if the counter `SMO_COST` is 0. Otherwise the paused one continues.

    Parameters
    ----------
    state : SMOState
        Its bounds and its diagonal are inputs.
    linear : ndarray of shape (n_variables,)
        ±1 with one block, and 0 with two.
    split : int
        The size of the first block.
    block_total : float
        The weights of the first block sum to this, and those of a second block to its negative.
    inner_products : ndarray of shape (n_variables,)
        A buffer.
    tol : float
        The tolerance on the KKT violation and the relative duality gap. 0 means rounding error.
    max_cost : float
        The limit on the estimated nanoseconds, excluding the kernel rows.
    """
    size = len(linear)
    counters = workspace.counters
    weights, gradient = state.weights, state.gradient
    block_count = 1 if split == size else 2
    if counters[SMO_COST] == 0:
        counters[STEP_COUNT] = counters[_NEWTON_COST] = counters[_GRADIENT_ERROR] = 0.0
        counters[_TOL] = 0.0
        reset_row_cache(source, cache, size)
        _initialize_state(source, cache, state, linear, split, block_total)
    regularization = compute_smo_regularization(max_inner_product)
    max_round_steps = 32 + size // 8
    while counters[REMAINING_CALL_COST] > 0:
        previous_row_count = cache.slot_of_row[-1]
        round_steps = search_count = converged_count = 0
        target = 8 * counters[_GRADIENT_ERROR]
        while converged_count < block_count and round_steps < max_round_steps:
            start, stop = (split, size) if search_count & (block_count - 1) else (0, split)
            i = start + find_min_gradient(gradient[start:stop], state.increase_penalty[start:stop])
            row = cache.rows[get_row_slot(source, cache, i, size)]
            min_gradient = gradient[i] + state.increase_penalty[i]
            j, slope = select_decreasing_variable(
                row[start:stop], state, start, min_gradient, state.diagonal[i], regularization
            )
            if search_count < block_count:
                min_target = counters[_TOL] if slope > counters[_TOL] else 0.0
                target = max(target, _VIOLATION_RATIO * slope, min_target)
            search_count += 1
            converged_count += 1
            if slope > target:
                curvature = abs(state.diagonal[i] + state.diagonal[j] - 2 * row[j]) + regularization
                apply_pair_step(
                    state, i, j, curvature, row, cache.rows[get_row_slot(source, cache, j, size)]
                )
                round_steps += 1
                converged_count = 0
        round_cost = (search_count + 8) * estimate_smo_step_cost(size)
        row_cost = (cache.slot_of_row[-1] - previous_row_count) * size * source.value_cost
        counters[STEP_COUNT] += round_steps
        counters[REMAINING_CALL_COST] -= round_cost + row_cost
        smo_cost = counters[SMO_COST] = counters[SMO_COST] + round_cost

        free_count = int(np.intp(0))  # with a literal, Numba compiles the callee twice
        for i in range(size):
            inner_products[i] = gradient[i] + linear[i]
            workspace.free[free_count] = i
            free_count += (state.lower[i] < weights[i]) & (weights[i] < state.upper[i])
        objective = gap = violation = l1_norm = 0.0
        for block in range(block_count):
            start, stop = (split, size) if block else (0, split)
            _, squared_norm, linear_term, block_gap, block_violation, block_norm = (
                compute_block_gap(
                    workspace.identity,
                    linear,
                    state.lower,
                    state.upper,
                    weights,
                    inner_products,
                    start,
                    stop,
                    False,
                )
            )
            objective += squared_norm / 2 - linear_term
            gap += block_gap
            violation = max(violation, block_violation)
            l1_norm += block_norm
        gradient_scale = 1.0 if block_count == 1 else objective / l1_norm
        gradient_error = estimate_gradient_error(l1_norm, max_inner_product, gradient_scale)
        counters[_GRADIENT_ERROR], counters[_TOL] = gradient_error, tol * gradient_scale
        if not gradient_error <= _MAX_GRADIENT_ERROR * gradient_scale:
            return FAILED
        if violation <= 8 * gradient_error:
            return CONVERGED

        is_converged = violation <= counters[_TOL] and gap <= 0.99 * tol * abs(objective)
        if smo_cost + counters[_NEWTON_COST] > max_cost:
            return CONVERGED if is_converged else FAILED
        budget = smo_cost / 2 if round_steps == max_round_steps else 0.0
        if violation <= _MAX_POLISHED_VIOLATION * gradient_scale:
            budget = max(budget, smo_cost / 4) + SMALL_QP_POLISHING_NS
        budget = min(budget - counters[_NEWTON_COST], MAX_SMALL_QP_CALL_NS)
        newton_cost = 0.0
        while 1 < free_count <= MAX_NEWTON_SIZE:
            step_cost = free_count * (
                free_count * (NEWTON_STEP_QUADRATIC_NS + NEWTON_STEP_CUBIC_NS * free_count)
                + GRAM_CACHE_READ_NS * size
            )
            if newton_cost + step_cost > budget:
                break
            newton_cost += step_cost
            counters[STEP_COUNT] += 1
            free_count = _take_newton_step(
                cache, workspace, state, split, free_count, max_inner_product
            )
        counters[_NEWTON_COST] += newton_cost
        counters[REMAINING_CALL_COST] -= newton_cost
        if (
            is_converged
            and newton_cost == 0
            and (free_count > 1 or smo_cost > SMALL_QP_POLISHING_NS)
        ):
            return CONVERGED
    return PAUSED


def _initialize_state(
    source: KernelRowSource,
    cache: KernelRowCache,
    state: SMOState,
    linear: Vector,
    split: int,
    block_total: float,
) -> None:
    """Distribute `block_total` over the first variables of each block, and compute the gradient."""
    size = len(linear)
    assign_scaled(state.gradient, -1.0, linear)
    remaining = block_total
    for i in range(size):
        remaining = -block_total if i == split else remaining
        weight = state.weights[i] = min(max(remaining, state.lower[i]), state.upper[i])
        update_penalties(state, i)
        if weight != 0:
            add_scaled(state.gradient, weight, cache.rows[get_row_slot(source, cache, i, size)])
            remaining -= weight
            remaining = remaining if abs(remaining) > 1e-14 * block_total else 0.0


def _take_newton_step(
    cache: KernelRowCache,
    workspace: SmallQPWorkspace,
    state: SMOState,
    split: int,
    free_count: int,
    max_inner_product: float,
) -> int:
    """Move the free variables towards their optimum with the others fixed, up to the first bound.

    Returns the number of variables that remain free if a bound was reached, and otherwise 0.
    """
    free, factor = workspace.free, workspace.factor
    weights, gradient = state.weights, state.gradient
    vectors = workspace.vectors  # the indicator of each block, and the negated gradient

    # Factorize H = K + c·B + ridge·I = LLᵀ, and solve with L for `vectors`. B is 1 within each
    # block, so it has no effect on a feasible direction. SMO has loaded every free row.
    free_split = 0
    for a in range(free_count):
        block = 1 if free[a] >= split else 0
        free_split += 1 - block
        block_start = block * free_split
        kernel_row, factor_row = cache.rows[cache.slot_of_row[free[a]]], factor[a]
        for b in range(a):
            entry = kernel_row[free[b]] + (max_inner_product if b >= block_start else 0.0)
            factor_row[b] = (entry - compute_dot(factor[b][:b], factor_row)) * factor[b, b]
        off_diagonal = factor_row[:a]
        pivot = kernel_row[free[a]] + (1 + _RIDGE) * max_inner_product
        pivot -= compute_dot(off_diagonal, off_diagonal)
        if not pivot > 0:
            return 0
        reciprocal = factor_row[a] = 1 / math.sqrt(pivot)
        descent = gradient[free[block_start]] - gradient[free[a]]
        for k in range(3):
            entry = descent if k == 2 else 1.0 if k == block else 0.0
            vectors[k, a] = (entry - compute_dot(off_diagonal, vectors[k])) * reciprocal

    # Eliminate the multipliers of the sum constraints, and solve with Lᵀ.
    for k in range(2):
        indicator = vectors[k][:free_count]
        squared_norm = compute_dot(indicator, indicator)
        for later in range(k + 1, 3 if squared_norm > 0 else 0):
            projection = compute_dot(indicator, vectors[later]) / squared_norm
            add_scaled(vectors[later][:free_count], -projection, indicator)
    direction = vectors[2]
    first_sum = second_sum = 0.0
    for a in range(free_count - 1, -1, -1):
        direction[a] *= factor[a, a]
        add_scaled(direction[:a], -direction[a], factor[a])
        first_sum += direction[a] if a < free_split else 0.0
        second_sum += 0.0 if a < free_split else direction[a]

    step = 1.0
    blocking = -1
    for a in range(free_count):
        i = free[a]
        # Remove the rounding error of the sum constraint.
        direction[a] -= (
            first_sum / free_split if a < free_split else second_sum / (free_count - free_split)
        )
        slack = state.upper[i] - weights[i] if direction[a] > 0 else weights[i] - state.lower[i]
        if slack < step * abs(direction[a]):
            step, blocking = slack / abs(direction[a]), a

    remaining_count = 0
    for a in range(free_count):
        i = free[a]
        change = step * direction[a]
        weights[i] = min(max(weights[i] + change, state.lower[i]), state.upper[i])
        if a == blocking:
            weights[i] = state.upper[i] if direction[a] > 0 else state.lower[i]
        add_scaled(gradient, change, cache.rows[cache.slot_of_row[i]])
        update_penalties(state, i)
        free[remaining_count] = i
        remaining_count += (state.lower[i] < weights[i]) & (weights[i] < state.upper[i])
    return remaining_count if blocking >= 0 else 0
