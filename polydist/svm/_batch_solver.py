"""The compiled loop of `_batch`: load, solve and certify one pair of classes after another.

A ν-SVM is solved in its own form, with one block per class. Scaled to a unit margin, its solution
is that of a soft margin with another C, and is certified as such.
"""

import math
from typing import NamedTuple

import numpy as np

from polydist._core.certificates import compute_sum_precision
from polydist._qp.duality_gap import compute_block_gap
from polydist._qp.small_solver import (
    FAILED,
    PAUSED,
    REMAINING_CALL_COST,
    SMO_COST,
    STEP_COUNT,
    SmallQPWorkspace,
    solve_small_qp,
)
from polydist._qp.smo import SMOState
from polydist._qp.weights import round_to_bounds
from polydist._utils.arrays import EPS, Indices, Matrix, Vector
from polydist._utils.blas import add_scaled, compute_dot
from polydist._utils.cost_model import (
    BATCHED_PAIR_BASE_NS,
    MAX_SMALL_QP_CALL_NS,
)
from polydist._utils.jit import jit
from polydist.kernels._row_cache import (
    KernelRowCache,
    KernelRowSource,
)
from polydist.svm._soft_margin import bound_hull_distance

SUMMARY_SIZE = 11

# The rows of `vectors`, with one entry per variable. `_load_pair` writes the first five.
VECTOR_COUNT = 10
_Y, _LOWER, _UPPER, _DIAGONAL, _LINEAR = range(5)
_WEIGHTS, _INNER_PRODUCTS, _GRADIENT, _INCREASE_PENALTY, _DECREASE_PENALTY = range(5, VECTOR_COUNT)


class ClassTable(NamedTuple):
    """The samples of all classes. Class k has the rows ``rows[starts[k] : starts[k + 1]]``."""

    rows: Indices
    starts: Indices
    sample_weight: Vector


class PairOutput(NamedTuple):
    """The results of one compiled call."""

    rows: Indices
    """The support vectors of the certified pairs, concatenated."""
    weights: Vector
    normals: Matrix
    """w for each pair. It has no columns unless the features are explicit."""
    summaries: Matrix
    """For each pair, the values that `_batch` unpacks. They are 0 if it is not certified."""


class PairSettings(NamedTuple):
    """The parameters that all pairs share. See `solve_small_qp` for `tol`."""

    C: float
    nu: float
    """0 for a soft margin. Otherwise C is 1."""
    tol: float
    max_gap: float
    """The largest relative duality gap of a result."""
    precision: float
    max_cost_per_entry: float
    """The solver's cost limit per entry of a pair's Gram matrix."""


class _SolvedPair(NamedTuple):
    """The scalars of one pair. `C` is that of the soft margin which its weights solve."""

    pair_index: int
    sample_count: int
    C: float
    total_weight: float
    max_inner_product: float


def pad_pair_size(count: int) -> int:
    """Round `count` up to a multiple of 16, so that SIMD loops have no remainder."""
    return (count + 15) // 16 * 16


@jit
def solve_pairs(
    source: KernelRowSource,
    table: ClassTable,
    settings: PairSettings,
    pairs: Indices,
    first_index: int,
    support_count: int,
    cache: KernelRowCache,
    workspace: SmallQPWorkspace,
    vectors: Matrix,
    output: PairOutput,
) -> tuple[int, int]:
    """Solve and certify the (positive, negative) `pairs` from `first_index`, for a limited time.

    `support_count` is the number of entries in `output.rows`. Returns both for the next call.
    """
    workspace.counters[REMAINING_CALL_COST] = MAX_SMALL_QP_CALL_NS
    for index in range(first_index, len(pairs)):
        C = settings.C
        count, positive_count, positive_weight, total_weight, max_inner_product = _load_pair(
            source, table, pairs[index], settings, cache.point_indices, vectors
        )
        size = pad_pair_size(count)
        block_total = settings.nu * total_weight / 2
        max_block_total = (1 - 1e-9) * min(positive_weight, total_weight - positive_weight)
        # At either limit of nu, a convention determines the intercept.
        is_extreme = settings.nu > 0 and not 1 + 1e-9 < block_total < max_block_total
        if is_extreme or not 1e-100 < max_inner_product < 1e100:
            continue
        linear, inner_products = vectors[_LINEAR][:size], vectors[_INNER_PRODUCTS][:size]
        state = SMOState(
            vectors[_GRADIENT][:size],
            vectors[_LOWER][:size],
            vectors[_UPPER][:size],
            vectors[_WEIGHTS][:size],
            vectors[_DIAGONAL][:size],
            vectors[_INCREASE_PENALTY][:size],
            vectors[_DECREASE_PENALTY][:size],
        )
        max_cost = BATCHED_PAIR_BASE_NS + settings.max_cost_per_entry * size * size
        status = solve_small_qp(
            source,
            cache,
            workspace,
            state,
            linear,
            positive_count if settings.nu else size,
            block_total,
            inner_products,
            max_inner_product,
            settings.tol,
            max_cost,
        )
        if status == PAUSED:
            return index, support_count
        workspace.counters[SMO_COST] = 0.0
        if status == FAILED:
            continue
        round_to_bounds(state.weights, state.lower, state.upper, 1e-13)
        if settings.nu:
            C = _scale_to_unit_margin(
                workspace.identity, state, linear, inner_products, positive_count
            )
            if not 0 < C < math.inf:
                continue

        pair = _SolvedPair(index, count, C, total_weight, max_inner_product)
        support_count = _certify_pair(
            source, settings, cache, workspace, vectors, pair, output, support_count
        )
    return len(pairs), support_count


def _certify_pair(
    source: KernelRowSource,
    settings: PairSettings,
    cache: KernelRowCache,
    workspace: SmallQPWorkspace,
    vectors: Matrix,
    pair: _SolvedPair,
    output: PairOutput,
    support_count: int,
) -> int:
    """Append the solution in `vectors` to `output` if it is certified. Return the support count.

    The certificate is that of `certify_solution`, from inner products that are computed again.
    """
    index, count, C, total_weight, max_inner_product = pair
    y, lower, upper, diagonal = vectors[_Y], vectors[_LOWER], vectors[_UPPER], vectors[_DIAGONAL]
    weights, inner_products = vectors[_WEIGHTS], vectors[_INNER_PRODUCTS][:count]
    w = output.normals[index]
    stop = support_count
    norm_sum = 0.0  # Σ |βᵢ|·‖φ(xᵢ)‖
    for i in range(count):
        inner_products[i] = 0.0
    for i in range(count):
        if weights[i] != 0:
            output.rows[stop], output.weights[stop] = cache.point_indices[i], weights[i]
            stop += 1
            norm_sum += abs(weights[i]) * math.sqrt(diagonal[i])
            if len(w):
                add_scaled(w, weights[i], source.coordinates[cache.point_indices[i]])
            else:
                add_scaled(inner_products, weights[i], cache.rows[cache.slot_of_row[i]])
    if len(w):
        for i in range(count):
            inner_products[i] = compute_dot(w, source.coordinates[cache.point_indices[i]])
    first = int(np.intp(0))  # with a literal, Numba compiles the callee twice
    multiplier, squared_norm, linear_term, gap, _, l1_norm = compute_block_gap(
        workspace.identity, y, lower, upper, weights, inner_products, first, count, False
    )
    # Whether a weight this near a bound is free determines `support_` and the intercept.
    is_degenerate = False
    for i in range(count):
        slack = min(weights[i] - lower[i], upper[i] - weights[i])
        is_degenerate |= 0 < slack < 1e-10 * min(upper[i] - lower[i], l1_norm)
    sum_precision = compute_sum_precision(settings.precision, stop - support_count)
    if len(w):  # w differs from Σ βᵢxᵢ by the rounding error of that sum
        w_error = (stop - support_count) * EPS * norm_sum
        gap += w_error * w_error / 2
        squared_norm = compute_dot(w, w)
    else:
        gap = 0.0
        for i in range(count):
            reduced_gradient = inner_products[i] - y[i] - multiplier
            error = sum_precision * norm_sum * math.sqrt(diagonal[i])
            gap += max(
                (reduced_gradient + error) * (weights[i] - lower[i]),
                (reduced_gradient - error) * (weights[i] - upper[i]),
            )
    primal_objective = linear_term - squared_norm / 2 + gap
    inner_product_error = sum_precision * l1_norm * max_inner_product
    is_certified = gap < settings.max_gap * primal_objective
    # If w is almost 0, its direction requires the accuracy of the general solvers.
    min_squared_norm = l1_norm * (1e4 * inner_product_error + 1e-6)
    if is_degenerate or not (is_certified and squared_norm > min_squared_norm):
        return support_count
    lower_bound, distance, upper_bound = bound_hull_distance(
        squared_norm,
        l1_norm,
        gap,
        squared_norm - gap,
        inner_product_error,
        max_inner_product,
        len(w) > 0,
    )
    relative_gap = gap / primal_objective
    if settings.nu:  # as in `fit_reduced_hulls`
        relative_gap = 1 - (lower_bound / upper_bound) * (lower_bound / upper_bound)
        if not relative_gap < settings.max_gap:
            return support_count

    summary = output.summaries[index]
    summary[0] = stop
    summary[1] = workspace.counters[STEP_COUNT]
    summary[2] = -multiplier
    summary[3] = relative_gap
    summary[4] = 1 / math.sqrt(squared_norm)
    summary[5] = C
    summary[6] = C / (l1_norm / 2)
    summary[7] = settings.nu if settings.nu else l1_norm / (C * total_weight)
    summary[8], summary[9], summary[10] = lower_bound, distance, upper_bound
    return stop


def _scale_to_unit_margin(
    identity: Indices, state: SMOState, linear: Vector, inner_products: Vector, split: int
) -> float:
    """Scale the weights and bounds of a ν-SVM so that f = ±1 on its margin. Return the factor."""
    width = 0.0
    for block in range(2):
        start, stop = (split, len(linear)) if block else (0, split)
        threshold = compute_block_gap(
            identity,
            linear,
            state.lower,
            state.upper,
            state.weights,
            inner_products,
            start,
            stop,
            False,
        )[0]
        width += -threshold if block else threshold
    factor = 2 / width
    for i in range(len(linear)):
        state.weights[i] *= factor
        state.lower[i] *= factor
        state.upper[i] *= factor
    return factor


def _load_pair(
    source: KernelRowSource,
    table: ClassTable,
    pair: Indices,
    settings: PairSettings,
    point_indices: Indices,
    vectors: Matrix,
) -> tuple[int, int, float, float, float]:
    """Write `point_indices`, and the data of the program to `vectors`.

    Returns the number of all and of the positive samples, the weight of the positive and of all
    samples, and their largest inner product.
    """
    count = positive_count = 0
    total_weight = positive_weight = max_inner_product = 0.0
    for side in range(2):
        y = 1.0 - 2 * side
        positive_count, positive_weight = count, total_weight
        for position in range(table.starts[pair[side]], table.starts[pair[side] + 1]):
            row = point_indices[count] = table.rows[position]
            bound = y * settings.C * table.sample_weight[row]
            vectors[_Y, count] = y
            vectors[_LOWER, count] = min(bound, 0.0)
            vectors[_UPPER, count] = max(bound, 0.0)
            vectors[_DIAGONAL, count] = abs(source.diagonal[row])
            vectors[_LINEAR, count] = 0.0 if settings.nu else y
            total_weight += table.sample_weight[row]
            max_inner_product = max(max_inner_product, vectors[_DIAGONAL, count])
            count += 1
    for i in range(count, pad_pair_size(count)):  # variables that are fixed at 0
        point_indices[i] = point_indices[0]
        for k in range(_LINEAR + 1):
            vectors[k, i] = 0.0
    return count, positive_count, positive_weight, total_weight, max_inner_product
