"""Feature vectors of the linear kernel on wide rows, of which a few columns are very large.

Such rows are too wide for explicit coordinates, and their Gram matrix loses the small columns to
rounding. `polydist._qp.mixed_scale_solver` therefore treats the two groups of columns separately.
"""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist.kernels._vector.dot_products import DenseFeatures, DotProductFeatures
from polydist.kernels._vector.large_columns import select_separated_columns, zero_columns
from polydist.kernels._vector.rows import FeatureMatrix, find_first_equal_rows, to_dense_array


class MixedScaleFeatures(FeatureVectors):
    """The dense or CSR feature vectors `rows`, and the indices of their `large_columns`."""

    def __init__(self, rows: DotProductFeatures, large_columns: Indices) -> None:
        self.rows = rows
        self.large_columns = large_columns
        self.cost = rows.cost

    @cached_property
    def large_coordinates(self) -> Points:
        """The large columns, as a dense array."""
        return np.ascontiguousarray(to_dense_array(self.rows.X[:, self.large_columns]))

    @cached_property
    def small_features(self) -> DotProductFeatures:
        """The rows, with zeros in the large columns."""
        return self.rows._replace_rows(
            zero_columns(self.rows.X, self.large_columns), self.rows.offsets
        )

    @property
    def precision(self) -> float:
        return self.rows.precision

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(self.rows.take(rows), self.large_columns)

    def transform(self, inputs: Any) -> Self:
        return type(self)(self.rows.transform(inputs), self.large_columns)

    def compute_gram(self, other: Self) -> Matrix:
        return self.rows.compute_gram(other.rows)

    def compute_diagonal(self) -> Vector:
        return self.rows.compute_diagonal()

    def compute_kernel_sum(self, weights: Matrix, other: Self) -> Matrix:
        return to_dense_array(weights @ self.rows.X @ other.rows.X.T)

    def find_duplicate_rows(self) -> Indices:
        return find_first_equal_rows(self.rows.X)

    def compute_point(self, weights: Vector) -> Vector:
        """Return the convex combination with `weights`, without the translation of `rows`."""
        origin = self.rows.origin * math.sqrt(self.rows.parameters.gamma)
        return np.asarray(weights @ self.rows.X + origin)

    def replace_rows(self, X: Points) -> DotProductFeatures:
        """Return the vectors of this feature space that have the coordinates `X`."""
        is_dense = isinstance(self.rows, DenseFeatures)
        return self.rows._replace_rows(X if is_dense else csr_array(X), np.zeros(len(X)))


def separate_large_columns(points: FeatureVectors) -> FeatureVectors:
    """Return `points` as `MixedScaleFeatures` if they are linear and have a few large columns."""
    if not (isinstance(points, DotProductFeatures) and points.parameters.is_linear):
        return points
    X = points.to_matrix()
    if len(columns := select_separated_columns(X)) == 0:
        return points
    rows_class = DenseFeatures if isinstance(X, np.ndarray) else DotProductFeatures
    rows = rows_class(points.parameters, points.origin, points.mean_nonzeros)
    return MixedScaleFeatures(rows._replace_rows(X, points.offsets), columns)


def get_feature_matrix(points: FeatureVectors) -> FeatureMatrix | None:
    """Return the matrix of `points` if their solver returns an explicit w, and otherwise None."""
    return points.rows.X if isinstance(points, MixedScaleFeatures) else points.get_coordinates()
