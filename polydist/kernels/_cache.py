"""Tiled, multithreaded evaluation of Gram matrices, and an LRU cache of their rows."""

import math
from itertools import combinations_with_replacement, product

import numpy as np

from polydist._core.feature_vectors import GRAM_TILE_SIZE, FeatureVectors
from polydist._utils.arrays import Indices, Matrix, Vector, sum_by_index
from polydist._utils.blas import add_scaled
from polydist._utils.cost_model import (
    GRAM_CACHE_READ_NS,
    GRAM_MATRIX_TASK_NS,
    KERNEL_SUM_TASK_NS,
    MAX_GRAM_SUBMATRIX_ENTRY_NS,
    MIN_CACHED_KERNEL_VALUE_NS,
    MIN_GATHERED_KERNEL_VALUE_NS,
    MIN_MIRRORED_KERNEL_VALUE_NS,
    MIN_PARALLEL_GRAM_MATRIX_NS,
    MIN_PARALLEL_GRAM_SUBMATRIX_NS,
    MIN_PARALLEL_KERNEL_SUM_NS,
)
from polydist._utils.jit import jit
from polydist._utils.parallel import ThreadPool, create_thread_pool

MAX_DENSE_GRAM_SIZE = 750
"""The largest number of points for which `GramCache` precomputes the full Gram matrix."""

_MIN_CACHE_CAPACITY = 16  # rows
_PREFETCH_BATCH_SIZE = 64  # rows
_MIN_TILE_WIDTH = 256
_MAX_TILE_SIDE = 128


def compute_kernel_sum_in_parallel(
    executor: ThreadPool, points: FeatureVectors, weights: Matrix, other: FeatureVectors
) -> Matrix:
    """Return ``points.compute_kernel_sum(weights, other)``, with the columns split into tasks."""
    column_slices = _split_into_tasks(executor, len(other), len(points) * points.cost)
    if len(column_slices) <= 1:
        return points.compute_kernel_sum(weights, other)

    def compute_columns(columns: slice) -> Matrix:
        return points.compute_kernel_sum(weights, other.take(columns))

    return np.hstack(executor.map(compute_columns, column_slices))


def compute_gram_in_parallel(points: FeatureVectors, other: FeatureVectors) -> Matrix:
    """Return ``points.compute_gram(other)``, computed in tiles on a new thread pool.

    If `other` is `points` and kernel values are expensive, `compute_symmetric_gram` is used.
    """
    row_count, column_count = len(points), len(other)
    is_expensive = points.cost > MIN_MIRRORED_KERNEL_VALUE_NS
    if is_expensive and points is other:
        return compute_symmetric_gram(points)
    width = _MAX_TILE_SIDE if is_expensive else column_count
    height = max(min(int(GRAM_MATRIX_TASK_NS / points.cost / width), _MAX_TILE_SIDE), 1)
    column_slices = [slice(start, start + width) for start in range(0, column_count, width)]
    column_blocks = [(columns, other.take(columns)) for columns in column_slices]
    row_slices = [slice(start, start + height) for start in range(0, row_count, height)]
    gram = np.empty((row_count, column_count))

    def fill_tile(tile: tuple[slice, tuple[slice, FeatureVectors]]) -> None:
        rows, (columns, column_points) = tile
        gram[rows, columns] = points.take(rows).compute_gram(column_points)

    total_cost = row_count * column_count * points.cost
    with create_thread_pool(total_cost > MIN_PARALLEL_GRAM_MATRIX_NS) as executor:
        executor.map(fill_tile, product(row_slices, column_blocks))
    return gram


def compute_symmetric_gram(points: FeatureVectors) -> Matrix:
    """Return ``points.compute_gram(points)``. A large matrix is mirrored from its upper tiles.

    The tiles do not depend on the thread count, so neither does the result.
    """
    size = len(points)
    if size**2 * points.cost <= MIN_PARALLEL_GRAM_MATRIX_NS:
        return points.compute_gram(points)
    is_expensive = points.cost > MIN_MIRRORED_KERNEL_VALUE_NS
    max_side = _MAX_TILE_SIDE if is_expensive else _MIN_TILE_WIDTH
    side = max(min(math.isqrt(int(GRAM_MATRIX_TASK_NS / points.cost)), max_side), 1)
    slices = [slice(start, start + side) for start in range(0, size, side)]
    blocks = [(rows, points.take(rows)) for rows in slices]
    gram = np.empty((size, size))

    def fill_tiles(block_pair: tuple[tuple[slice, FeatureVectors], ...]) -> None:
        (rows, row_points), (columns, column_points) = block_pair
        tile = gram[rows, columns] = row_points.compute_gram(column_points)
        gram[columns, rows] = tile.T if rows != columns else (tile + tile.T) / 2

    with create_thread_pool(points.thread_safe) as executor:
        executor.map(fill_tiles, combinations_with_replacement(blocks, 2))
    return gram


def _split_into_tasks(executor: ThreadPool, item_count: int, item_cost: float) -> list[slice]:
    """Partition ``range(item_count)`` into tasks, given the nanoseconds per item."""
    if item_count * item_cost < MIN_PARALLEL_KERNEL_SUM_NS:
        return [slice(0, item_count)]
    return executor.split(item_count, max(int(KERNEL_SUM_TASK_NS / item_cost), _MIN_TILE_WIDTH))


class GramCache:
    """Row access to the Gram matrix of `points`, within a memory limit of `cache_bytes`.

    A small matrix is precomputed. Otherwise rows are kept in an LRU cache if kernel values are
    expensive, and are recomputed on each access if they are cheap.

    Attributes
    ----------
    dense_gram : ndarray or None
        The full matrix, for at most `MAX_DENSE_GRAM_SIZE` points.
    is_caching : bool
        Whether the LRU cache is in use.
    capacity : int
        The number of rows that fit in `cache_bytes`.
    estimated_cost : float
        The modeled nanoseconds of all work so far. Solvers use it instead of measured time, so
        that a run is reproducible.
    """

    def __init__(self, points: FeatureVectors, executor: ThreadPool, cache_bytes: float) -> None:
        point_count = len(points)
        self.points = points
        self.executor = executor
        self.cache_bytes = cache_bytes
        self.estimated_cost = 0.0
        is_small = point_count <= MAX_DENSE_GRAM_SIZE
        self.dense_gram = points.compute_gram(points) if is_small else None
        self.capacity = min(int(cache_bytes / 8 / point_count), point_count)
        self.is_caching = (
            not is_small
            and points.cost > MIN_CACHED_KERNEL_VALUE_NS
            and self.capacity >= _MIN_CACHE_CAPACITY
        )
        if self.is_caching:
            self.clear()

    def clear(self) -> None:
        """Evict all cached rows and release their memory."""
        self._cached_rows = np.empty((self.capacity, len(self.points)))
        self._slot_of_row = np.full(len(self.points), -1)  # -1: not cached
        self._row_of_slot = np.full(self.capacity, -1)  # -1: empty
        self._last_access = np.arange(-self.capacity, 0)
        self._access_count = 0

    def create_subset(self, rows: Indices) -> GramCache:
        """Return a cache for the points at `rows`, which shares this cache's memory limit."""
        used_slot_count = int((self._row_of_slot >= 0).sum()) if self.is_caching else 0
        used_bytes = 8 * len(self.points) * used_slot_count
        required_bytes = min(8 * len(rows) ** 2, self.cache_bytes / 2)
        if used_bytes and used_bytes + required_bytes > self.cache_bytes:
            self.clear()
            used_bytes = 0
        return GramCache(self.points.take(rows), self.executor, self.cache_bytes - used_bytes)

    def get_submatrix(self, rows: Indices) -> Matrix:
        """Return ``K[rows][:, rows]``. The result may be `dense_gram` itself."""
        self.estimated_cost += len(rows) ** 2 * min(self.points.cost, MAX_GRAM_SUBMATRIX_ENTRY_NS)
        if self.dense_gram is not None:
            if len(rows) == len(self.dense_gram) and (rows[1:] > rows[:-1]).all():
                return self.dense_gram
            return self.dense_gram.take(rows, 0).take(rows, 1)
        subset = self.points.take(rows)
        if not self.is_caching or self.points.cost < MIN_GATHERED_KERNEL_VALUE_NS:
            return self._compute_gram(subset)
        submatrix = np.empty((len(rows), len(rows)))
        slots = self._slot_of_row[rows]
        uncached = np.flatnonzero(slots < 0)
        gather_submatrix(self._cached_rows, slots, rows, submatrix)
        if len(uncached):
            # By symmetry, only the entries between two uncached rows have to be computed.
            submatrix[uncached] = submatrix[:, uncached].T
            submatrix[np.ix_(uncached, uncached)] = self._compute_gram(subset.take(uncached))
        return submatrix

    def _compute_gram(self, subset: FeatureVectors) -> Matrix:
        size = len(subset)
        if size**2 * subset.cost < MIN_PARALLEL_GRAM_SUBMATRIX_NS:
            return subset.compute_gram(subset)
        gram = np.empty((size, size))
        self.executor.map(
            lambda rows: subset.take(rows).write_gram(subset, gram[rows]),
            self.executor.split(size, int(KERNEL_SUM_TASK_NS / size / subset.cost)),
        )
        return gram

    def sum_rows(self, rows: Indices, weights: Vector, columns: Indices | None = None) -> Vector:
        """Return ``weights @ K[rows][:, columns]``. `rows` may repeat. None selects all columns."""
        point_count = len(self.points)
        dense_weights = sum_by_index(rows, weights, point_count)
        if self.dense_gram is not None:
            self.estimated_cost += point_count * point_count * GRAM_CACHE_READ_NS
            sums: Vector = dense_weights @ self.dense_gram
            return sums if columns is None else sums[columns]
        nonzero_rows = np.flatnonzero(dense_weights)
        if not self.is_caching:
            return self._sum_without_cache(nonzero_rows, dense_weights[nonzero_rows], columns)
        sums = np.zeros(point_count)
        is_cached = self._slot_of_row[nonzero_rows] >= 0
        self._add_cached_rows(nonzero_rows[is_cached], dense_weights, sums)
        uncached = nonzero_rows[~is_cached]
        if columns is not None or len(uncached) > self.capacity:
            uncached_sums = self._sum_without_cache(uncached, dense_weights[uncached], columns)
            return uncached_sums + (sums if columns is None else sums[columns])
        if len(uncached):
            # A partial batch takes as long as a full one, so fill it with rows of zero weight.
            candidates = np.unique(rows[(self._slot_of_row[rows] < 0) & (dense_weights[rows] == 0)])
            prefetch_count = 0
            if len(rows) < point_count:
                free_slot_count = self.capacity - len(uncached)
                prefetch_count = min(-len(uncached) % _PREFETCH_BATCH_SIZE, free_slot_count)
            uncached = np.concatenate([uncached, candidates[:prefetch_count]])
            self._cache_and_add_rows(uncached, dense_weights[uncached], sums)
        return sums

    def _sum_without_cache(self, rows: Indices, weights: Vector, columns: Indices | None) -> Vector:
        other = self.points if columns is None else self.points.take(columns)
        if len(rows) == 0:
            return np.zeros(len(other))
        self.estimated_cost += len(rows) * len(other) * self.points.cost
        sums: Vector = compute_kernel_sum_in_parallel(
            self.executor, self.points.take(rows), weights[np.newaxis], other
        )[0]
        return sums

    def _add_cached_rows(self, rows: Indices, dense_weights: Vector, sums: Vector) -> None:
        """Add ``dense_weights[rows] @ K[rows]`` to `sums`, and mark the rows as recently used."""
        slots = self._slot_of_row[rows]
        weights = dense_weights[rows]
        self._access_count += 1
        self._last_access[slots] = self._access_count
        self.estimated_cost += len(rows) * len(sums) * GRAM_CACHE_READ_NS

        def add_columns(columns: slice) -> None:
            add_weighted_rows(self._cached_rows, slots, weights, columns.start, sums[columns])

        column_cost = len(rows) * GRAM_CACHE_READ_NS
        self.executor.map(add_columns, _split_into_tasks(self.executor, len(sums), column_cost))

    def _cache_and_add_rows(self, rows: Indices, weights: Vector, sums: Vector) -> None:
        """Compute `rows` into the least recently used slots, and add them to `sums`."""
        slots = np.sort(np.argpartition(self._last_access, len(rows) - 1)[: len(rows)])
        evicted = self._row_of_slot[slots]
        self._slot_of_row[evicted[evicted >= 0]] = -1
        self._row_of_slot[slots] = rows
        self._slot_of_row[rows] = slots
        self._last_access[slots] = self._access_count
        self.estimated_cost += len(rows) * len(sums) * self.points.cost
        subset = self.points.take(rows)
        tile_width = max(GRAM_TILE_SIZE // len(rows), _MIN_TILE_WIDTH)

        def fill_columns(task: slice) -> None:
            for start in range(task.start, task.stop, tile_width):
                columns = slice(start, min(start + tile_width, task.stop))
                tile = subset.compute_gram(self.points.take(columns))
                self._cached_rows[slots, columns] = tile
                sums[columns] += weights @ tile

        column_cost = len(rows) * self.points.cost
        self.executor.map(fill_columns, _split_into_tasks(self.executor, len(sums), column_cost))


@jit
def add_weighted_rows(
    matrix: Matrix, rows: Indices, weights: Vector, first_column: int, out: Vector
) -> None:
    """Add ``weights @ matrix[rows, first_column : first_column + len(out)]`` to `out`."""
    for k in range(len(rows)):
        add_scaled(out, weights[k], matrix[rows[k]][first_column:])


@jit
def gather_submatrix(matrix: Matrix, rows: Indices, columns: Indices, out: Matrix) -> None:
    """Set ``out[i, j] = matrix[rows[i], columns[j]]`` for each i with ``rows[i] >= 0``."""
    for i in range(len(rows)):
        if rows[i] >= 0:
            row, out_row = matrix[rows[i]], out[i]
            for j in range(len(columns)):
                out_row[j] = row[np.uintp(columns[j])]  # unsigned: no test for a negative index
