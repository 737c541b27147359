"""Detection of columns that are so large that a linear kernel's Gram matrix is ill-conditioned."""

import math

import numpy as np

from polydist._utils.arrays import Indices, Vector
from polydist.kernels._vector.rows import FeatureMatrix, compute_column_ranges

_MAX_GRAM_RANGE = 1e4  # with a larger column, Gram sums lose half the digits of a unit margin
_MAX_SEPARATED_COLUMN_COUNT = 500
_MIN_SEPARATED_RATIO = 30  # from this ratio on, SMO is slower than separating the columns


def find_large_columns(X: FeatureMatrix, min_ratio: float = 300) -> tuple[Indices, Vector]:
    """Return the indices and ranges of the columns that exceed the small ones by `min_ratio`."""
    ranges = compute_column_ranges(X)
    small_range = np.quantile(ranges[ranges > 0], 0.25) if ranges.any() else 0.0
    columns = np.flatnonzero(ranges > min(min_ratio * small_range, _MAX_GRAM_RANGE))
    return columns, ranges[columns]


def select_separated_columns(X: FeatureMatrix) -> Indices:
    """Return the columns that dominate all others together, or none if there are too many."""
    columns, ranges = find_large_columns(X, _MIN_SEPARATED_RATIO)
    if len(columns) == 0:
        return columns
    small = zero_columns(X, columns)
    small_norm = math.sqrt((small * small).sum() / X.shape[0])
    columns = columns[ranges > _MIN_SEPARATED_RATIO * small_norm]
    return columns if len(columns) <= _MAX_SEPARATED_COLUMN_COUNT else columns[:0]


def zero_columns(X: FeatureMatrix, columns: Indices) -> FeatureMatrix:
    """Return a copy of `X`, in the same format, with zeros in `columns`."""
    X = X.copy()
    if isinstance(X, np.ndarray):
        X[:, columns] = 0.0
    else:
        X.data[np.isin(X.indices, columns)] = 0.0
        X.eliminate_zeros()
    return X
