"""Feature vectors of short or sparse rows, evaluated by the compiled tile loops."""

import math
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist._utils.cost_model import (
    TILED_KERNEL_BASE_NS,
    TILED_KERNEL_NONZEROS_PER_NS,
    TILED_LINEAR_KERNEL_NS,
)
from polydist.kernels._vector.compiled import (
    MAX_UNMAPPED_FEATURES,
    PackedRows,
    compute_linear_sum,
    compute_tiled_gram,
    compute_tiled_sum,
)
from polydist.kernels._vector.dot_products import DotProductFeatures
from polydist.kernels._vector.explicit_features import AffineFeatureMap
from polydist.kernels._vector.rows import FeatureMatrix, find_first_equal_rows

MAX_DENSE_TILED_FEATURES = 16
"""The number of features up to which rows are tiled whatever their density, with zeros stored."""

_MAX_FUSED_WEIGHT_ROWS = 4  # for more rows of weights, a BLAS product is faster than the fused sum
_MIN_COMPACTED_VALUES = 100_000


class TiledFeatures(DotProductFeatures):
    """Rows stored as `PackedRows`. A subset shares the arrays of values and columns."""

    X: PackedRows

    def _estimate_cost(self) -> float:
        if self.parameters.is_linear:
            return TILED_LINEAR_KERNEL_NS
        return TILED_KERNEL_BASE_NS + self.mean_nonzeros / TILED_KERNEL_NONZEROS_PER_NS

    def take(self, rows: Indices | slice) -> Self:
        X = self.X
        X = PackedRows(X.starts[rows], X.stops[rows], X.offsets[rows], *X[3:])
        return self._replace_rows(X, X.offsets)

    def transform(self, inputs: Any, *, is_validated: bool = False) -> Self:
        points = super().transform(inputs, is_validated=is_validated)
        points.X = points.X._replace(offsets=points.offsets)
        return points

    def _convert_rows(self, X: FeatureMatrix) -> tuple[Any, Vector]:
        row_count, feature_count = X.shape
        scale = math.sqrt(self.parameters.gamma)
        if feature_count <= MAX_DENSE_TILED_FEATURES:
            X = AffineFeatureMap(self.origin, scale)(X)
            indptr = np.arange(0, row_count * feature_count + 1, feature_count)
            columns = np.arange(row_count * feature_count, dtype=np.int32) % feature_count
            values = X.ravel()
            squared_norms = np.einsum("ij,ij->i", X, X)
            max_row_nonzeros = feature_count
        else:
            if isinstance(X, np.ndarray):
                indptr, columns, values = _to_csr_arrays(X, self.origin)
                values *= scale
            else:
                X, _ = super()._convert_rows(X)
                indptr, columns, values = X.indptr.astype(np.intp), X.indices, X.data
            columns = columns.astype(np.int32, copy=False)
            squared_norms = _sum_rows(values**2, indptr)
            max_row_nonzeros = int(np.diff(indptr).max())
        # `transform` replaces the squared norms in the field `offsets`.
        rows = PackedRows(
            indptr[:-1], indptr[1:], squared_norms, columns, values, feature_count, max_row_nonzeros
        )
        return rows, squared_norms

    def to_matrix(self) -> FeatureMatrix:
        X = self.X
        nonzero_counts = X.stops - X.starts
        indptr = np.concatenate([[0], nonzero_counts.cumsum()])
        entries = np.repeat(X.starts - indptr[:-1], nonzero_counts) + np.arange(indptr[-1])
        shape = len(self), X.feature_count
        return csr_array((X.values[entries], X.columns[entries], indptr), shape=shape)

    def to_dense(self) -> Points:
        """Return the rows x̃ as a dense array."""
        X = self.X
        if X.feature_count <= MAX_DENSE_TILED_FEATURES:  # zeros are stored
            return X.values.reshape(-1, X.feature_count).take(X.starts // X.feature_count, axis=0)
        return np.asarray(self.to_matrix().toarray())

    def compact(self) -> Self:
        """Copy the values of these rows, so that the arrays of the full data can be released."""
        if len(self.X.values) < _MIN_COMPACTED_VALUES:
            return self
        matrix = self.to_matrix()
        indptr = matrix.indptr.astype(np.intp)
        columns = matrix.indices.astype(np.int32)
        X = self.X._replace(
            starts=indptr[:-1], stops=indptr[1:], columns=columns, values=matrix.data
        )
        return self._replace_rows(X, self.offsets)

    def compute_affine_products(self, other: Self) -> Matrix:
        if len(other) > 1:
            return compute_tiled_gram(self.X, other.X, 1)
        # A tile with a single column would be almost empty.
        products = compute_linear_sum(np.ones((1, 1)), other.X, self.X)
        return (products + (self.offsets + other.offsets)).T

    def compute_gram(self, other: Self) -> Matrix:
        if len(other) == 1:
            return super().compute_gram(other)
        # The right operand is scattered into tiles, so for long rows make it the smaller one.
        is_long = self.mean_nonzeros > 32 and self.X.feature_count > MAX_UNMAPPED_FEATURES
        if is_long and len(self) < len(other):
            return np.ascontiguousarray(other.compute_gram(self).T)
        return compute_tiled_gram(self.X, other.X, self.parameters.degree)

    def write_gram(self, other: Self, out: Matrix) -> None:
        compute_tiled_gram(self.X, other.X, self.parameters.degree, out)

    def compute_kernel_sum(self, weights: Matrix, other: Self) -> Matrix:
        can_fuse = weights.shape[0] <= _MAX_FUSED_WEIGHT_ROWS
        if self.parameters.is_linear and can_fuse:
            return compute_linear_sum(weights, self.X, other.X)
        if len(other) == 1:
            return np.asarray(weights @ self.compute_gram(other))
        if not can_fuse:
            return super().compute_kernel_sum(weights, other)
        return compute_tiled_sum(weights, self.X, other.X, self.parameters.degree)

    def _compute_squared_norms(self) -> Vector:
        matrix = self.to_matrix()
        return _sum_rows(matrix.data**2, matrix.indptr)

    def find_duplicate_rows(self) -> Indices:
        return find_first_equal_rows(self.to_matrix())


def _to_csr_arrays(X: Points, origin: Vector) -> tuple[Indices, Indices, Vector]:
    """Return the CSR row pointers, column indices and values of ``X - origin``."""
    flat_indices = np.flatnonzero(origin != X)
    row_starts = np.arange(0, X.size + 1, X.shape[1])
    indptr = flat_indices.searchsorted(row_starts)
    columns = flat_indices - np.repeat(row_starts[:-1], np.diff(indptr))
    return indptr, columns, X.ravel()[flat_indices] - origin[columns]


def _sum_rows(values: Vector, indptr: Indices) -> Vector:
    """Return the sum of each row of a CSR matrix."""
    sums: Vector = np.add.reduceat(np.append(values, 0.0), indptr[:-1])
    sums[indptr[1:] == indptr[:-1]] = 0.0  # reduceat returns the next value for an empty row
    return sums
