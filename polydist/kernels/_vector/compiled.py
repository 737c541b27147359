"""Compiled kernel values of short or sparse rows, with the dot product and the kernel fused.

Up to 128 rows of one operand are scattered into a dense tile, which has one column per row and
one tile row per feature, or per feature that occurs in them if there are many. Each row of the
other, streamed operand then adds one scaled tile row for each of its nonzeros. The cost is
proportional to the number of nonzeros, and every inner loop is vectorized along the tile.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.blas import assign_scaled, compute_dot
from polydist._utils.jit import force_inline, jit
from polydist._utils.simd import (
    LANE_COUNT,
    Lanes,
    create_aligned_array,
    fill_lanes,
    load_lanes,
    load_padded_lanes,
    multiply_add,
    select_if_less,
    shift_into_exponent,
    store_lanes,
    store_truncated_lanes,
)

GAUSSIAN_DEGREE = -1
"""The sentinel `degree` that selects the exponential instead of a power."""

TILE_BLOCK_WIDTH = 2 * LANE_COUNT
"""The columns whose sums are accumulated together, which is enough to hide the latency of FMA."""

MAX_UNMAPPED_FEATURES = 256
"""With more features, a tile holds only those that occur in its rows."""

# Adding this rounds to an integer k, and leaves the exponent field of 2ᵏ in the lowest bits.
_EXPONENT_BIAS = 1.5 * 2**52 + 1023
_NO_WEIGHTS = np.empty((0, 0))
# The Chebyshev economization of the Taylor series on |r| ≤ 0.3466, from degree 10 down to 0.
_EXP_COEFFICIENTS = (
    2.7632652097037017e-07,
    2.7640194893747896e-06,
    2.4801485448297634e-05,
    0.0001984117023613601,
    0.001388888895234696,
    0.008333333385695266,
    0.041666666666487974,
    0.16666666666554325,
    0.5000000000000019,
    1.0000000000000067,
    1.0,
)


class PackedRows(NamedTuple):
    """Sparse rows, where row i has ``values[starts[i]:stops[i]]`` in the matching `columns`.

    The kernel value of two rows is ``x @ y + x_offset + y_offset``, raised to a power or
    exponentiated.
    """

    starts: Indices
    stops: Indices
    offsets: Vector
    columns: NDArray[np.int32]
    values: Vector
    feature_count: int
    max_row_nonzeros: int


class _TileWorkspace(NamedTuple):
    """Preallocated buffers, because compiled code cannot allocate."""

    tile_row_of_feature: NDArray[np.int32]
    """0 for a feature that is absent from the tile. Empty if each feature has its own tile row."""
    tile: Matrix
    matched_tile_rows: NDArray[np.int32]
    """For the nonzeros of the streamed row that occur in the tile."""
    matched_values: Vector
    kernel_values: Vector
    tile_offsets: Vector


def pad_to_blocks(count: int) -> int:
    """Round `count` up to a multiple of `TILE_BLOCK_WIDTH`."""
    return (count + TILE_BLOCK_WIDTH - 1) // TILE_BLOCK_WIDTH * TILE_BLOCK_WIDTH


def compute_tiled_gram(
    left: PackedRows, right: PackedRows, degree: int, out: Matrix | None = None
) -> Matrix:
    """Return the kernel value of each row of `left` with each row of `right`, in `out` if given."""
    if out is None:
        out = np.empty((len(left.offsets), len(right.offsets)))
    _evaluate_tiles(right, left, degree, _NO_WEIGHTS, out, _allocate_workspace(right, left))
    return out


def compute_tiled_sum(weights: Matrix, left: PackedRows, right: PackedRows, degree: int) -> Matrix:
    """Return ``weights @ compute_tiled_gram(left, right, degree)`` without storing the matrix."""
    out = np.zeros((len(weights), len(right.offsets)))
    workspace = _allocate_workspace(left, right)
    _evaluate_tiles(left, right, degree, np.array(weights, order="C"), out, workspace)
    return out


def compute_linear_sum(weights: Matrix, left: PackedRows, right: PackedRows) -> Matrix:
    """Return ``(weights @ left) @ right.T``, without offsets, in one pass over each operand."""
    out = np.empty((len(weights), len(right.offsets)))
    row_sums = np.zeros((len(weights), left.feature_count))
    _evaluate_linear_sum(np.array(weights, order="C"), left, right, row_sums, out)
    return out


@jit
def _evaluate_linear_sum(
    weights: Matrix, left: PackedRows, right: PackedRows, row_sums: Matrix, out: Matrix
) -> None:
    for k in range(len(weights)):
        for i in range(len(left.offsets)):
            for entry in range(left.starts[i], left.stops[i]):
                row_sums[k, left.columns[entry]] += weights[k, i] * left.values[entry]
        for j in range(len(right.offsets)):
            total = 0.0
            for entry in range(right.starts[j], right.stops[j]):
                total += row_sums[k, right.columns[entry]] * right.values[entry]
            out[k, j] = total


def _allocate_workspace(tiled: PackedRows, streamed: PackedRows) -> _TileWorkspace:
    # The rows of the tile that are in use should fit in the L1 cache.
    tile_width = 128 if tiled.feature_count <= 400 and tiled.max_row_nonzeros <= 20 else 64
    is_mapped = tiled.feature_count > MAX_UNMAPPED_FEATURES
    tile_height = tiled.feature_count
    if is_mapped:
        tile_height = min(tile_height, tile_width * tiled.max_row_nonzeros) + 1
    aligned = create_aligned_array((tile_height + 2, tile_width))
    max_match_count = streamed.max_row_nonzeros + 1  # a miss is written after the last match
    return _TileWorkspace(
        np.zeros(tiled.feature_count if is_mapped else 0, np.int32),
        aligned[2:],
        np.empty(max_match_count, np.int32),
        np.empty(max_match_count),
        aligned[0],
        aligned[1],
    )


@jit
def _evaluate_tiles(
    tiled: PackedRows,
    streamed: PackedRows,
    degree: int,
    weights: Matrix,
    out: Matrix,
    workspace: _TileWorkspace,
) -> None:
    """Add ``weights @ K(tiled, streamed)`` to `out`, or without weights set it to the transpose."""
    tile_width = workspace.tile.shape[1]
    for first in range(0, len(tiled.offsets), tile_width):
        count = min(tile_width, len(tiled.offsets) - first)
        _scatter_rows(tiled, first, count, workspace)
        values = workspace.kernel_values[: pad_to_blocks(count)]
        for j in range(len(streamed.offsets)):
            _compute_affine_products(streamed, j, workspace, values)
            apply_kernel_function(values, degree)
            if len(weights) == 0:
                assign_scaled(out[j][first : first + count], 1.0, values)
            for k in range(len(weights)):
                out[k, j] += compute_dot(weights[k][first : first + count], values)
        for i in range(first, first + count if len(workspace.tile_row_of_feature) else first):
            for entry in range(tiled.starts[i], tiled.stops[i]):
                workspace.tile_row_of_feature[tiled.columns[entry]] = 0


def _scatter_rows(rows: PackedRows, first: int, count: int, workspace: _TileWorkspace) -> None:
    """Load the rows ``first : first + count`` into the columns of the tile."""
    tile = workspace.tile
    tile_row_of_feature = workspace.tile_row_of_feature
    used_row_count = 0
    for i in range(first, first + count if len(tile_row_of_feature) else first):
        for entry in range(rows.starts[i], rows.stops[i]):
            if tile_row_of_feature[rows.columns[entry]] == 0:
                used_row_count += 1
                tile_row_of_feature[rows.columns[entry]] = used_row_count
    for tile_row in range(used_row_count + 1 if len(tile_row_of_feature) else len(tile)):
        for lane in range(tile.shape[1]):
            tile[tile_row, lane] = 0.0
    for lane in range(tile.shape[1]):
        workspace.tile_offsets[lane] = 0.0
    for lane in range(count):
        workspace.tile_offsets[lane] = rows.offsets[first + lane]
        for entry in range(rows.starts[first + lane], rows.stops[first + lane]):
            feature = rows.columns[entry]
            tile_row = tile_row_of_feature[feature] if len(tile_row_of_feature) else feature
            tile[tile_row, lane] = rows.values[entry]


@force_inline
def _compute_affine_products(
    rows: PackedRows, j: int, workspace: _TileWorkspace, out: Vector
) -> None:
    """Set `out` to the dot products of row `j` with the columns of the tile, plus both offsets."""
    start, stop = rows.starts[j], rows.stops[j]
    matches, values = rows.columns[start:stop], rows.values[start:stop]
    if len(workspace.tile_row_of_feature):
        match_count = 0
        for k in range(len(matches)):  # an unsigned index needs no test for a negative value
            tile_row = workspace.tile_row_of_feature[np.uint32(matches[k])]
            workspace.matched_tile_rows[np.uintp(match_count)] = tile_row
            workspace.matched_values[np.uintp(match_count)] = values[k]
            match_count += tile_row != 0  # branch-free: a miss is overwritten
        matches = workspace.matched_tile_rows[:match_count]
        values = workspace.matched_values[:match_count]
    combine_tile_rows(workspace.tile, matches, values, workspace.tile_offsets, rows.offsets[j], out)


@force_inline
def combine_tile_rows(
    tile: Matrix,
    matches: NDArray[np.int32],
    values: Vector,
    tile_offsets: Vector,
    row_offset: float,
    out: Vector,
) -> None:
    """Set `out` to ``values @ tile[matches] + tile_offsets + row_offset``.

    The length of `out` is a multiple of `TILE_BLOCK_WIDTH`.
    """
    for start in range(0, len(out), TILE_BLOCK_WIDTH):
        middle = start + LANE_COUNT
        left = load_lanes(tile_offsets, start) + row_offset
        right = load_lanes(tile_offsets, middle) + row_offset
        for k in range(len(matches)):
            tile_row = tile[np.uint32(matches[k])]
            left = multiply_add(load_lanes(tile_row, start), values[k], left)
            right = multiply_add(load_lanes(tile_row, middle), values[k], right)
        store_lanes(out, start, left)
        store_lanes(out, middle, right)


@jit
def convert_to_gaussian(products: Matrix, row_offsets: Vector, column_offsets: Vector) -> None:
    """Convert a matrix of dot products to Gaussian kernel values, in place."""
    for i in range(len(products)):
        row = products[i]
        for start in range(0, len(row), LANE_COUNT):
            offsets = load_padded_lanes(column_offsets, start, 0.0) + row_offsets[i]
            exponents = load_padded_lanes(row, start, 0.0) + offsets
            store_truncated_lanes(row, start, _approximate_exp(exponents))


@force_inline
def apply_kernel_function(values: Vector, degree: int) -> None:
    """Raise `values` to the power `degree` in place, or exponentiate them.

    Their number is a multiple of `LANE_COUNT`.
    """
    if degree == GAUSSIAN_DEGREE:
        for start in range(0, len(values), LANE_COUNT):
            store_lanes(values, start, _approximate_exp(load_lanes(values, start)))
    elif degree != 1:
        for start in range(0, len(values), LANE_COUNT):
            power, base, exponent = fill_lanes(1.0), load_lanes(values, start), degree
            while exponent:
                if exponent & 1:
                    power = power * base
                exponent >>= 1
                base = base * base
            store_lanes(values, start, power)


@force_inline
def _approximate_exp(x: Lanes) -> Lanes:
    """Return eˣ for x ≤ 0, with an absolute error of 5e-16. Below −200, return 0."""
    biased_k = multiply_add(x, 1.4426950408889634, _EXPONENT_BIAS)
    r = multiply_add(biased_k - _EXPONENT_BIAS, -0.6931471805599453, x)  # eˣ = 2ᵏeʳ, |r| ≤ 0.35
    series = fill_lanes(_EXP_COEFFICIENTS[0])
    for coefficient in _EXP_COEFFICIENTS[1:]:
        series = multiply_add(series, r, coefficient)
    return select_if_less(x, -200.0, 0.0, series * shift_into_exponent(biased_k))
