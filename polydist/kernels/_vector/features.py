"""Selection of the representation of numeric rows that suits their shape and the kernel."""

import math
from typing import Any, Self

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import EPS, Indices, Matrix, Vector
from polydist._utils.cost_model import (
    MAX_TILED_NONZEROS,
    MIN_SPARSIFIED_ROWS,
    NARROW_GAUSSIAN_EXTRA_NS,
)
from polydist.kernels._vector.compiled import GAUSSIAN_DEGREE
from polydist.kernels._vector.dot_products import (
    DenseFeatures,
    DenseGaussianFeatures,
    DotProductFeatures,
    KernelParameters,
)
from polydist.kernels._vector.explicit_features import AffineFeatureMap, ExplicitFeatures
from polydist.kernels._vector.large_columns import find_large_columns
from polydist.kernels._vector.rows import (
    FeatureMatrix,
    as_feature_matrix,
    compute_local_origin,
    move_origin_to_modes,
    to_dense_array,
)
from polydist.kernels._vector.tiled import MAX_DENSE_TILED_FEATURES, TiledFeatures

MAX_EXPLICIT_FEATURES = 128
"""The dimension up to which a feature space is always represented by explicit coordinates."""

_MAX_COORDINATE_COUNT = 3000
_MAX_DENSIFIED_ENTRIES = 2**27  # 1 GiB

# The magnitude of b(x) = −‖x̃‖²/2 from which ‖x‖² − 2x·y + ‖y‖² loses four digits of a Gaussian.
_MAX_GAUSSIAN_OFFSET = 1e4


def create_vector_features(
    X: FeatureMatrix, parameters: KernelParameters, *, centered: bool, use_jit: bool
) -> FeatureVectors:
    """Return the feature vectors of the validated rows `X`. See `Kernel.lift` for the options."""
    row_count, feature_count = X.shape
    origin = compute_local_origin(X) if centered else np.zeros(feature_count)
    if parameters.is_linear and should_use_coordinates(X):
        feature_map = AffineFeatureMap(origin, math.sqrt(parameters.gamma))
        return ExplicitFeatures.from_inputs(X, feature_map)
    is_tall = row_count >= MIN_SPARSIFIED_ROWS
    if isinstance(X, np.ndarray):
        if use_jit and is_tall and parameters.degree == GAUSSIAN_DEGREE:
            origin = move_origin_to_modes(X, origin)
        sample = X[:: 1 + row_count // 256]
        mean_nonzeros = np.count_nonzero(sample != origin) / len(sample)
    else:
        mean_nonzeros = X.nnz / row_count
    has_low_density = 4 * mean_nonzeros < feature_count
    features_class: type[DotProductFeatures]
    is_half_sparse = is_tall and mean_nonzeros <= min(feature_count / 2 + 4, MAX_TILED_NONZEROS)
    if use_jit and (feature_count <= MAX_DENSE_TILED_FEATURES or has_low_density or is_half_sparse):
        features_class = TiledFeatures
    elif has_low_density and not isinstance(X, np.ndarray):
        features_class = DotProductFeatures
    elif use_jit and parameters.degree == GAUSSIAN_DEGREE:
        features_class = DenseGaussianFeatures
    else:
        features_class = DenseFeatures
    points = features_class(parameters, origin, mean_nonzeros).transform(X, is_validated=True)
    if parameters.degree == GAUSSIAN_DEGREE and points.offsets.min() < -_MAX_GAUSSIAN_OFFSET:
        return NarrowGaussianFeatures(X, parameters.gamma, points)
    return points


def should_use_coordinates(X: FeatureMatrix) -> bool:
    """Return whether a linear kernel should use explicit coordinates instead of a Gram matrix.

    This holds for short rows, for tall dense matrices, and for columns so large that a Gram matrix
    would lose the small columns or the margin. Sparse and dense input give the same result, unless
    a dense copy would be too large.
    """
    row_count, feature_count = X.shape
    if feature_count <= MAX_EXPLICIT_FEATURES:
        return True
    is_too_large = not isinstance(X, np.ndarray) and math.prod(X.shape) > _MAX_DENSIFIED_ENTRIES
    if feature_count > _MAX_COORDINATE_COUNT or is_too_large:
        return False
    sample = to_dense_array(X[:: 1 + row_count // 64])
    is_sparse = 10 * np.count_nonzero(sample) < sample.size
    if feature_count <= min(1000, row_count / 3) and not is_sparse:
        return True
    return len(find_large_columns(X)[0]) > 0


class NarrowGaussianFeatures(FeatureVectors):
    """Feature vectors of a Gaussian whose width is much smaller than the range of the rows `X`.

    The dot products of `approximation` suffer from cancellation, so they only select the pairs
    with a non-negligible kernel value. Those values are computed from the differences x − y.
    """

    def __init__(self, X: FeatureMatrix, gamma: float, approximation: DotProductFeatures) -> None:
        self.X = X
        self.gamma = gamma
        self.approximation = approximation
        self.cost = approximation.cost + NARROW_GAUSSIAN_EXTRA_NS

    def __len__(self) -> int:
        return len(self.approximation)

    def take(self, rows: Indices | slice) -> Self:
        return type(self)(self.X[rows], self.gamma, self.approximation.take(rows))

    def transform(self, inputs: Any) -> Self:
        X = as_feature_matrix(inputs)
        X = to_dense_array(X) if isinstance(self.X, np.ndarray) else type(self.X)(X)
        return type(self)(X, self.gamma, self.approximation.transform(X, is_validated=True))

    def compact(self) -> Self:
        return type(self)(self.X, self.gamma, self.approximation.compact())

    def compute_gram(self, other: Self) -> Matrix:
        left, right = self.approximation, other.approximation
        exponents = left.compute_affine_products(right)
        error_bound = 8 * self.X.shape[1] * EPS * -(left.offsets.min() + right.offsets.min())
        nearby_pairs = np.flatnonzero(exponents > -50 - error_bound)
        gram = np.zeros(exponents.shape)
        batch_size = max(int(2**18 / (left.mean_nonzeros + 1)), 1)
        for start in range(0, len(nearby_pairs), batch_size):
            i, j = np.divmod(nearby_pairs[start : start + batch_size], len(other))
            differences = self.X[i] - other.X[j]
            squared_distances = np.ravel((differences * differences).sum(axis=1))
            gram[i, j] = np.exp(-self.gamma / 2 * squared_distances)
        return gram

    def compute_diagonal(self) -> Vector:
        return np.ones(len(self))
