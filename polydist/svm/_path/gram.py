"""The points of an exact path: their coordinates, and their inner products with v."""

import copy

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.gram_active_set import compute_gram_coordinates
from polydist._utils.arrays import Indices, Matrix, Vector

_MIN_LARGE_COLUMN_RATIO = 64  # of the magnitudes of a large column and of the smallest one
_MAX_COLUMN_RATIO = 1e12  # a column that is smaller than the largest by more may be rounding error


def compute_column_factors(coordinates: Matrix) -> Vector:
    """Return each large column's magnitude relative to the smallest column, and 1 for the rest."""
    magnitudes = np.abs(coordinates).max(axis=0)
    is_resolved = magnitudes > magnitudes.max() / _MAX_COLUMN_RATIO
    ratios = magnitudes / magnitudes.min(where=is_resolved, initial=np.inf)
    return np.where(ratios > _MIN_LARGE_COLUMN_RATIO, ratios, 1.0)


class FactoredGram:
    """Coordinates for `points`, and their Gram matrix if the coordinates are its Cholesky factor.

    Attributes
    ----------
    K : ndarray
        The Gram matrix, with `ridge` added to its diagonal. It is empty if `points` has its own
        coordinates.
    column_factors, large_columns : ndarray
        See `compute_column_factors`. A Cholesky factor has no large columns.
    norms : ndarray of shape (n_points,)
        The norms after division by `column_factors`. They determine the rounding errors, because
        the large coordinates of v are not computed from the weights.
    """

    def __init__(self, points: FeatureVectors, ridge: float) -> None:
        if (coordinates := points.get_coordinates()) is None:
            self.K = points.compute_gram(points)
            self.K[np.diag_indices_from(self.K)] += ridge
            coordinates = compute_gram_coordinates(self.K)
            self.column_factors: Vector = np.ones(coordinates.shape[1])
        else:
            self.K = np.empty((0, 0))
            self.column_factors = compute_column_factors(coordinates)
        self.coordinates = coordinates
        self.large_columns = np.flatnonzero(self.column_factors > 1)
        scaled = coordinates / self.column_factors if len(self.large_columns) else coordinates
        self.norms: Vector = np.sqrt(np.vecdot(scaled, scaled))

    def compute_products(
        self, weights: Matrix, large_coordinates: Matrix | None = None
    ) -> tuple[Matrix, Matrix]:
        """Return the inner products and the normal v for each row of `weights`.

        `large_coordinates` replaces the large columns of v. If there is a `K`, v has no columns.
        """
        if not len(self.K):
            normals = weights @ self.coordinates
            if large_coordinates is not None:
                normals[:, self.large_columns] = large_coordinates
            return normals @ self.coordinates.T, normals
        # Columns that are equal in all rows are multiplied only once.
        is_varying = (weights != weights[0]).any(axis=0)
        constant_part: Vector = np.where(is_varying, 0.0, weights[0]) @ self.K
        inner_products = constant_part + weights[:, is_varying] @ self.K[is_varying]
        return inner_products, np.empty((len(weights), 0))

    def aggregate(self, indices: Indices, combinations: Matrix) -> FactoredGram:
        """Return the points at `indices`, followed by a convex combination of all for each row.

        `K` must be empty. A combination gets the mean norm, which bounds its rounding error.
        """
        gram = copy.copy(self)
        gram.coordinates = np.vstack([self.coordinates[indices], combinations @ self.coordinates])
        gram.norms = np.append(self.norms[indices], combinations @ self.norms)
        return gram
