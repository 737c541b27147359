"""Scaling of columns to similar ranges, for results that are invariant under it."""

import math

import numpy as np
lazy from scipy.sparse import diags_array

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.cost_model import MAX_EXPLICIT_CRITICAL_MU_OPERATIONS
from polydist.kernels._vector.dot_products import (
    LINEAR_KERNEL,
    DotProductFeatures,
)
from polydist.kernels._vector.explicit_features import AffineFeatureMap, ExplicitFeatures
from polydist.kernels._vector.features import create_vector_features
from polydist.kernels._vector.mixed_scale import get_feature_matrix
from polydist.kernels._vector.rows import (
    FeatureMatrix,
    compute_column_ranges,
    compute_local_origin,
)

_MAX_UNSCALED_RANGE_RATIO = 8
_MIN_RELATIVE_RANGE = 1e-13  # of the largest entry. A smaller range may be a rounding error


def equilibrate_features(points: FeatureVectors) -> FeatureVectors:
    """Apply `equilibrate_columns` to linear features, and select their representation again."""
    if isinstance(points, DotProductFeatures) and points.parameters.is_linear:
        X = points.to_matrix()
    elif (X := get_feature_matrix(points)) is None:
        return points
    X = equilibrate_columns(X)
    if math.prod(X.shape) * min(X.shape) <= MAX_EXPLICIT_CRITICAL_MU_OPERATIONS:
        return ExplicitFeatures.from_inputs(X, AffineFeatureMap(np.zeros(X.shape[1]), 1.0))
    return create_vector_features(X, LINEAR_KERNEL, centered=True, use_jit=True)


def equilibrate_columns(X: FeatureMatrix) -> FeatureMatrix:
    """Return `X` with column ranges near 1, or `X` itself if its ranges are already similar.

    The scales are powers of two, and dense columns are also translated. Both operations are exact.
    """
    ranges = compute_column_ranges(X)
    is_resolved = ranges > _MIN_RELATIVE_RANGE * max(X.max(), -X.min())
    if ranges.max() <= _MAX_UNSCALED_RANGE_RATIO * ranges.min(where=is_resolved, initial=np.inf):
        return X
    scales = np.ldexp(1.0, -np.frexp(np.where(is_resolved, ranges, ranges.max()))[1])
    if isinstance(X, np.ndarray):
        return (X - compute_local_origin(X)) * scales
    return X @ diags_array(scales)
