"""Rows of the Gram matrix of a subset of points, which compiled code loads on first use.

All subsets share one `KernelRowSource`: either the full Gram matrix, or the coordinates from which
a row is computed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import Indices, Matrix, Points, Vector, as_read_only, freeze_array
from polydist._utils.cost_model import (
    GRAM_LOOKUP_NS,
    GRAM_STORE_NS,
    KERNEL_ROW_BASE_NS,
    KERNEL_ROW_FEATURES_PER_NS,
    LOADED_KERNEL_ROW_FRACTION,
    MAX_KERNEL_ROW_FEATURES,
    TILE_TRANSPOSE_NS,
)
from polydist._utils.jit import force_inline
from polydist._utils.simd import create_aligned_array
from polydist.kernels._cache import compute_symmetric_gram
from polydist.kernels._callable import PrecomputedFeatures
from polydist.kernels._vector.compiled import (
    TILE_BLOCK_WIDTH,
    apply_kernel_function,
    combine_tile_rows,
    pad_to_blocks,
)
from polydist.kernels._vector.dot_products import DenseFeatures
from polydist.kernels._vector.tiled import TiledFeatures

_EMPTY_MATRIX = freeze_array(np.empty((0, 0)))


class KernelRowSource(NamedTuple):
    """The kernel values of all points. Every array is read-only."""

    gram: Matrix
    """The full Gram matrix. If it is empty, rows are computed from the next three fields."""
    coordinates: Points
    """The rows x̃ of `DotProductFeatures`, or the explicit features."""
    offsets: Vector
    degree: int
    diagonal: Vector
    value_cost: float


class KernelRowPlan(NamedTuple):
    """How `create_row_source` provides the rows of a Gram matrix, and at what cost."""

    stores_gram: bool
    value_cost: float
    """The nanoseconds per entry of a loaded row."""
    byte_count: int
    """The memory that the source allocates."""
    feature_count: int
    """The number of coordinates that a `KernelRowCache` holds for each point."""


class KernelRowCache(NamedTuple):
    """The buffers for one subset at a time. No row is evicted."""

    point_indices: Indices
    """The index of each point of the subset in the `KernelRowSource`."""
    slot_of_row: Indices
    """-1 for a row that is not loaded. The last entry is the number of used slots."""
    rows: Matrix
    tiles: NDArray[np.float64]
    """For each block of `TILE_BLOCK_WIDTH` points, the transposed coordinates and the offsets."""
    nonzero_columns: NDArray[np.int32]
    nonzero_values: Vector


def select_row_plan(
    points: FeatureVectors, subset_sizes: list[int], max_bytes: float, *, allow_gram: bool
) -> KernelRowPlan | None:
    """Select the faster source within `max_bytes`, or return None if there is none."""
    if isinstance(points, PrecomputedFeatures):
        return KernelRowPlan(True, GRAM_LOOKUP_NS, 0, 0)
    plans = []
    if allow_gram:
        cost = len(points) ** 2 * (points.cost / 2 + GRAM_STORE_NS)
        plans.append((cost, KernelRowPlan(True, GRAM_LOOKUP_NS, 8 * len(points) ** 2, 0)))
    if (plan := _create_coordinate_plan(points)) is not None:
        loaded_entry_count = LOADED_KERNEL_ROW_FRACTION * math.sumprod(subset_sizes, subset_sizes)
        transpose_cost = sum(subset_sizes) * plan.feature_count * TILE_TRANSPOSE_NS
        plans.append((loaded_entry_count * plan.value_cost + transpose_cost, plan))
    feasible_plans = [(cost, plan) for cost, plan in plans if plan.byte_count <= max_bytes]
    return min(feasible_plans)[1] if feasible_plans else None


def _create_coordinate_plan(points: FeatureVectors) -> KernelRowPlan | None:
    if (X := points.get_coordinates()) is not None:
        nonzero_count: float = (feature_count := X.shape[1])
    elif isinstance(points, DenseFeatures | TiledFeatures):
        feature_count, nonzero_count = len(points.origin), points.mean_nonzeros
    else:
        return None
    if feature_count > MAX_KERNEL_ROW_FEATURES:
        return None
    value_cost = KERNEL_ROW_BASE_NS + nonzero_count / KERNEL_ROW_FEATURES_PER_NS
    byte_count = 8 * len(points) * feature_count if isinstance(points, TiledFeatures) else 0
    return KernelRowPlan(False, value_cost, byte_count, feature_count)


def create_row_source(points: FeatureVectors, plan: KernelRowPlan) -> KernelRowSource:
    """Compute the Gram matrix of `points`, or collect their coordinates, as `plan` specifies."""
    gram, coordinates = _EMPTY_MATRIX, points.get_coordinates()
    offsets, degree = np.zeros(len(points)), 1
    if isinstance(points, PrecomputedFeatures):
        assert points.gram is not None
        gram = points.gram
    elif plan.stores_gram:
        gram = compute_symmetric_gram(points)
    elif isinstance(points, DenseFeatures | TiledFeatures):
        coordinates = points.X if isinstance(points, DenseFeatures) else points.to_dense()
        offsets, degree = points.offsets, points.parameters.degree
    return KernelRowSource(
        as_read_only(gram),
        as_read_only(_EMPTY_MATRIX if coordinates is None else coordinates),
        as_read_only(offsets),
        int(degree),
        as_read_only(gram.diagonal().copy() if len(gram) else points.compute_diagonal()),
        float(plan.value_cost),
    )


def create_row_cache(feature_count: int, max_size: int) -> KernelRowCache:
    """Allocate the buffers for all rows of a subset of at most `max_size` points."""
    width = pad_to_blocks(max_size)
    tiles = create_aligned_array((width // TILE_BLOCK_WIDTH, feature_count + 1, TILE_BLOCK_WIDTH))
    tiles.fill(0.0)  # the columns that pad a subset are computed too
    return KernelRowCache(
        np.empty(max_size, np.intp),
        np.empty(max_size + 1, np.intp),
        np.empty((max_size, width)),
        tiles,
        np.empty(feature_count, np.int32),
        np.empty(feature_count),
    )


def reset_row_cache(source: KernelRowSource, cache: KernelRowCache, size: int) -> None:
    """Discard all rows, and prepare for the subset ``cache.point_indices[:size]``."""
    feature_count = cache.tiles.shape[1] - 1
    cache.slot_of_row[-1] = 0
    for i in range(size):
        point = cache.point_indices[i]
        cache.slot_of_row[i] = -1
        tile, lane = cache.tiles[i // TILE_BLOCK_WIDTH], i % TILE_BLOCK_WIDTH
        tile[feature_count, lane] = source.offsets[point]
        for column in range(feature_count):
            tile[column, lane] = source.coordinates[point, column]


@force_inline
def get_row_slot(source: KernelRowSource, cache: KernelRowCache, i: int, size: int) -> int:
    """Return the index in `cache.rows` of row `i` of the subset, which has `size` points."""
    if cache.slot_of_row[i] < 0:
        _load_kernel_row(source, cache, i, size)
    return int(cache.slot_of_row[i])


def _load_kernel_row(source: KernelRowSource, cache: KernelRowCache, i: int, size: int) -> None:
    """Write row `i` to the next slot of `cache.rows`."""
    slot = cache.slot_of_row[i] = cache.slot_of_row[-1]
    cache.slot_of_row[-1] = slot + 1
    row = cache.rows[slot]
    point = cache.point_indices[i]
    if len(source.gram):
        gram_row = source.gram[point]
        for j in range(size):
            row[j] = gram_row[np.uintp(cache.point_indices[j])]
        return
    columns, values = cache.nonzero_columns, cache.nonzero_values
    nonzero_count = 0
    for column in range(source.coordinates.shape[1]):
        columns[nonzero_count] = column
        values[nonzero_count] = source.coordinates[point, column]
        nonzero_count += values[nonzero_count] != 0
    columns, values = columns[:nonzero_count], values[:nonzero_count]
    for start in range(0, size, TILE_BLOCK_WIDTH):
        tile, out = cache.tiles[start // TILE_BLOCK_WIDTH], row[start : start + TILE_BLOCK_WIDTH]
        combine_tile_rows(tile, columns, values, tile[-1], source.offsets[point], out)
        apply_kernel_function(out, source.degree)
