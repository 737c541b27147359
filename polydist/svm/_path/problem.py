"""The training problem of a path: two classes, with duplicate rows merged into weighted points."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager

import numpy as np
from sklearn.exceptions import ConvergenceWarning
lazy from scipy.linalg import eigvalsh
lazy from scipy.linalg.lapack import dpotrf

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import EPS, Indices, Matrix, Vector
from polydist._utils.cost_model import MAX_PATH_POINTS_WITHOUT_BLAS_LIMIT
from polydist._utils.parallel import create_thread_pool
from polydist.svm._path.approximate import iterate_approximate_path
from polydist.svm._path.breakpoints import PathEnd, SegmentBatch
from polydist.svm._path.exact import MAX_RELATIVE_GAP, iterate_exact_path
from polydist.svm._path.gram import FactoredGram
from polydist.svm._path.record import PathRecord

MAX_EXACT_PATH_POINTS = 8000
"""The maximum number of distinct points of an exact path that needs the Gram matrix."""


def check_exact_path_size(point_count: int) -> None:
    """Raise if the Gram matrix of `point_count` distinct points is too large for an exact path."""
    if point_count > MAX_EXACT_PATH_POINTS:
        raise ValueError(
            f"The exact path stores the Gram matrix, and {point_count:,} distinct rows exceed its "
            f"limit of {MAX_EXACT_PATH_POINTS:,}. Pass tol=1e-3 for the approximate path."
        )


class PathProblem:
    """The distinct training points, positive class first, and their relation to the input rows.

    Parameters
    ----------
    features : FeatureVectors
        One for each input row.
    class_rows : list of two ndarrays
        The rows with positive weight of the negative class and of the positive class.
    row_weights : ndarray of shape (n_rows,)
        The products of sample weight and class weight.
    max_C, tol, max_pieces
        As in `solution_path`. ``tol=0`` selects the exact path.

    Attributes
    ----------
    rows, row_weights, point_of_row : ndarray
        The sorted input rows with positive weight, their weights, and their indices in `points`.
    points : FeatureVectors
    signs, max_weights : ndarray of shape (n_points,)
        The label ±1 and the summed row weight of each point.
    ridge : float
        A constant added to the diagonal of the Gram matrix.
    """

    def __init__(
        self,
        features: FeatureVectors,
        class_rows: list[Indices],
        row_weights: Vector,
        *,
        max_C: float,
        tol: float,
        max_pieces: int,
    ) -> None:
        self.max_C = max_C
        self.tol = tol
        self.max_pieces = max_pieces
        self.row_count = len(features)
        self.rows = np.sort(np.concatenate(class_rows))
        self.row_weights = row_weights[self.rows]
        is_negative = np.isin(self.rows, class_rows[0])
        duplicates = _find_first_duplicates(features.take(self.rows), allow_gram=not tol)
        keys = duplicates + self.row_count * is_negative
        _, first_rows, self.point_of_row = np.unique(keys, return_index=True, return_inverse=True)
        self.points = features.take(self.rows[first_rows])
        self.signs = 1.0 - 2 * is_negative[first_rows]
        self.max_weights = self.sum_by_point(row_weights)
        self.ridge = 0.0
        if not tol and self.points.get_coordinates() is None:
            check_exact_path_size(len(first_rows))

    def fit_ridge(self) -> None:
        """Set `ridge` so that a Gram matrix that is indefinite by rounding becomes definite.

        Kernel values from float32 often need this. With an indefinite matrix the path is not
        unique.
        """
        gram = self.points.compute_gram(self.points)
        tolerance = 4 * EPS * float(gram.trace())
        gram[np.diag_indices_from(gram)] += tolerance
        if tolerance and dpotrf(gram)[1]:  # the Cholesky factorization failed
            min_eigenvalue = float(eigvalsh(gram, subset_by_index=(0, 0))[0])
            self.ridge = max(2 * (tolerance - min_eigenvalue), 0.0)

    def sum_by_point(self, row_values: Vector) -> Vector:
        """Sum a value for each input row into a value for each point."""
        return np.asarray(np.bincount(self.point_of_row, row_values[self.rows]), np.float64)

    def scatter_to_rows(self, weights: Matrix) -> Matrix:
        """Divide each point's weight among its input rows, in proportion to `row_weights`."""
        result = np.zeros((*weights.shape[:-1], self.row_count))
        fractions = (weights / self.max_weights)[..., self.point_of_row]
        result[..., self.rows] = fractions * self.row_weights
        return result

    def limit_blas_threads(self) -> AbstractContextManager[object]:
        """Limit BLAS to one thread for an exact path, whose products are too small for more."""
        return create_thread_pool(
            not self.tol and len(self.points) > MAX_PATH_POINTS_WITHOUT_BLAS_LIMIT
        )

    def factorize_gram(self) -> FactoredGram | None:
        """Return the `gram` argument of `iterate_path`. It is valid for any `max_weights`."""
        return None if self.tol else FactoredGram(self.points, self.ridge)

    def iterate_path(
        self, gram: FactoredGram | None, max_weights: Vector, max_C: float
    ) -> Iterator[SegmentBatch]:
        """Yield the path for `max_weights`, up to `max_pieces`. The last batch has an `end`."""
        if gram is None:
            multiplicities = np.bincount(self.point_of_row)
            batches = iterate_approximate_path(
                self.points, self.signs, max_weights, multiplicities, 1 / max_C, self.tol
            )
        else:
            batches = iterate_exact_path(gram, self.signs, max_weights, 1 / max_C)
        remaining = self.max_pieces
        for batch in batches:
            segment_count = len(batch.gaps)
            if segment_count > remaining or (segment_count == remaining and not batch.end):
                breakpoints = batch.breakpoints.take(slice(remaining + 1))
                end: PathEnd = "max_C" if breakpoints.lambdas[-1] <= 1 / max_C else "max_pieces"
                yield batch._replace(breakpoints=breakpoints, gaps=batch.gaps[:remaining], end=end)
                return
            remaining -= segment_count
            yield batch

    def iterate_weights(self, record: PathRecord) -> Iterator[tuple[Vector, Vector, Matrix]]:
        """Yield the lambdas, multipliers and weights of each batch, recomputed unless stored."""
        if all(batch.is_complete for batch in record.batches):
            yield from record.iterate_stored_weights()
            return
        first = 0
        for batch in self.iterate_path(self.factorize_gram(), self.max_weights, self.max_C):
            lambdas, multipliers, *_ = batch.breakpoints
            recorded = record.lambdas[first : first + len(lambdas)]
            # Another machine or release can resolve ties differently, with other breakpoints.
            if len(recorded) < len(lambdas) or not np.allclose(lambdas, recorded, 1e-9, 0):
                break
            for rows in batch.iterate_slices():
                yield lambdas[rows], multipliers[rows], batch.expand_weights(rows)
            first += len(batch.gaps)
        yield from record.iterate_solved_weights(first, self.points, self.ridge)

    def warn_if_truncated(
        self, subject: str, end: PathEnd | None, C: float, *, stacklevel: int
    ) -> None:
        """Warn if the path named `subject` ended at `C`, before the requested range was covered."""
        if end == "max_pieces":
            cause = (
                f"it reached max_pieces={self.max_pieces:,}. A path can have exponentially many "
                "segments. Increase max_pieces, or pass a larger tol, such as 1e-3, for fewer."
            )
        elif end == "rounding" and self.max_C < np.inf:
            cause = (
                "beyond it, rounding error keeps the relative gap above "
                f"{self.tol or MAX_RELATIVE_GAP:g}. Scale the features, or use a smaller max_C."
            )
        else:
            return
        message = f"{subject} stops at C={C:.6g}: {cause}"
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)


def _find_first_duplicates(points: FeatureVectors, *, allow_gram: bool) -> Indices:
    """Return for each point the index of the first equal one, as far as that is cheap to find."""
    if (coordinates := points.get_coordinates()) is not None:
        _, first, inverse = np.unique(coordinates, axis=0, return_index=True, return_inverse=True)
        return np.asarray(first[inverse.ravel()])
    if (duplicates := points.find_duplicate_rows()) is not None:
        return duplicates
    if not allow_gram or len(points) > MAX_EXACT_PATH_POINTS:
        return np.arange(len(points))
    gram = points.compute_gram(points)
    is_equal = (gram.diagonal() == gram) & (gram.diagonal()[:, np.newaxis] == gram)
    return np.asarray(is_equal.argmax(axis=1))
