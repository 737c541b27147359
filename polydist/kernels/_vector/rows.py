"""Operations on feature matrices, which are dense arrays or CSR matrices."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from polydist._utils.arrays import Indices, Points, Vector
from polydist._utils.validation import as_points, check_finite

type FeatureMatrix = Any
"""A validated float64 matrix: a dense array, or a ``csr_array`` in canonical format."""


def as_feature_matrix(X: Any, name: str = "X") -> FeatureMatrix:
    """Validate `X`, and return it as a dense array or as CSR without duplicate entries."""
    if not hasattr(X, "tocsr"):
        return as_points(X, name, borrow=True)
    matrix = csr_array(X, dtype=np.float64)
    if 0 in matrix.shape:
        raise ValueError(f"{name} is empty (shape {matrix.shape}). Pass at least one point.")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    check_finite(matrix.data, f"The sparse {name}")
    return matrix


def check_feature_count(X: FeatureMatrix, expected_count: int) -> None:
    """Raise ValueError unless `X` has `expected_count` columns."""
    if X.shape[1] != expected_count:
        raise ValueError(
            f"The dimensions differ: these rows have {X.shape[1]} columns, but {expected_count} "
            "are expected. Pass the same columns in both inputs."
        )


def to_dense_array(X: FeatureMatrix) -> Points:
    """Return `X` as a dense array, without copying if it is one."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def compute_column_ranges(X: FeatureMatrix) -> Vector:
    """Return the maximum minus the minimum of each column."""
    return np.ravel(to_dense_array(X.max(axis=0) - X.min(axis=0)))


def compute_local_origin(X: FeatureMatrix) -> Vector:
    """Return the point of the bounding box of the rows that is nearest to 0.

    Relative to this point no coordinate exceeds the range of its column, and zeros remain zeros.
    It is rounded to the precision of each column's largest entry, so subtracting it is exact.
    """
    # A cheap test first excludes columns whose range contains 0.
    if isinstance(X, np.ndarray):
        sample = X[:: 1 + len(X) // 64]
        offset_columns = (abs(np.sign(sample).sum(axis=0)) == len(sample)).nonzero()[0]
    else:
        offset_columns = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0])
    origin = np.zeros(X.shape[1])
    if len(offset_columns):
        values = to_dense_array(X[:, offset_columns])
        minimum, maximum = values.min(axis=0), values.max(axis=0)
        spacing = np.spacing(np.maximum(maximum, -minimum))
        origin[offset_columns] = np.trunc(np.clip(0.0, minimum, maximum) / spacing) * spacing
    return origin


def move_origin_to_modes(X: Points, origin: Vector) -> Vector:
    """Return `origin` with the value that at least half of a column has, where there is one.

    Relative to it, standardized dummy columns and counts are sparse again.
    """
    sample = np.sort(X[:: 1 + len(X) // 64], axis=0)
    medians = sample[len(sample) // 2]
    return np.where(2 * (sample == medians).sum(axis=0) >= len(sample), medians, origin)


def find_first_equal_rows(X: FeatureMatrix) -> Indices:
    """Return for each row the index of the first row that equals it.

    Rows are grouped by a random projection and then compared entry by entry. A row that collides
    with a different row maps to itself.
    """
    direction = np.random.default_rng(0).random(X.shape[1])
    keys = np.einsum("ij,j->i", X, direction) if isinstance(X, np.ndarray) else X @ direction
    _, first_of_group, groups = np.unique(keys, return_index=True, return_inverse=True)
    first_rows = first_of_group[groups]
    candidates = np.flatnonzero(first_rows != np.arange(len(first_rows)))
    difference_counts = np.ravel((X[candidates] != X[first_rows[candidates]]).sum(axis=1))
    collisions = candidates[difference_counts > 0]
    first_rows[collisions] = collisions
    return first_rows
