"""Points in a kernel's feature space: the only interface between kernels and solvers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from polydist._utils.arrays import EPS, Indices, Matrix, Points, Vector
from polydist._utils.cost_model import DEFAULT_KERNEL_EVALUATION_NS

GRAM_TILE_SIZE = 2**17
"""The number of kernel values to compute at a time, so that they stay in the CPU cache."""


class FeatureVectors(ABC):
    """The feature vectors φ(x₁), ..., φ(xₙ) of some inputs, accessed through inner products.

    `Kernel.lift` returns an instance. A subclass implements `__len__`, `take`, `transform` and
    `compute_gram`, and sets `cost`. The other methods have defaults that it may override for speed.

    Attributes
    ----------
    cost : float
        The approximate time of one inner product, in nanoseconds. Solvers cache expensive ones.
    thread_safe : bool
        Whether several threads may call `compute_gram` concurrently.

    Examples
    --------
    >>> from polydist.kernels import Linear
    >>> features = Linear().lift([[1, 0], [1, 2]])
    >>> features.compute_gram(features.transform([[3, 1]]))
    array([[3.],
           [5.]])
    """

    cost: float = DEFAULT_KERNEL_EVALUATION_NS
    thread_safe: bool = True

    @property
    def precision(self) -> float:
        """The rounding error of an inner product, relative to `max_inner_product`."""
        return 32 * EPS

    @property
    def max_inner_product(self) -> float:
        """The largest magnitude of an inner product."""
        return float(np.abs(self.compute_diagonal()).max())

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Indices | slice) -> Self:
        """Return the feature vectors with the indices `rows`."""

    @abstractmethod
    def transform(self, inputs: Any) -> Self:
        """Map other `inputs`, of the type that the kernel takes, into the same feature space."""

    @abstractmethod
    def compute_gram(self, other: Self) -> Matrix:
        """Return the inner products as a new C-ordered array of shape (len(self), len(other))."""

    def write_gram(self, other: Self, out: Matrix) -> None:
        """Write ``compute_gram(other)`` to the C-ordered array `out`."""
        out[:] = self.compute_gram(other)

    def compute_diagonal(self) -> Vector:
        """Return the inner product of each feature vector with itself."""
        batches = (self.take(slice(start, start + 64)) for start in range(0, len(self), 64))
        return np.concatenate([batch.compute_gram(batch).diagonal() for batch in batches])

    def compute_kernel_sum(self, weights: Matrix, other: Self) -> Matrix:
        """Return ``weights @ self.compute_gram(other)``, computed in tiles to bound the memory.

        If `weights` has many rows, it may be a sparse matrix in CSC format.
        """
        result = np.zeros((weights.shape[0], len(other)))
        for row_start in range(0, len(self), 1024):
            rows = slice(row_start, row_start + 1024)
            batch = self.take(rows)
            tile_width = max(GRAM_TILE_SIZE // len(batch), 256)
            for column_start in range(0, len(other), tile_width):
                columns = slice(column_start, column_start + tile_width)
                result[:, columns] += weights[:, rows] @ batch.compute_gram(other.take(columns))
        return result

    def compact(self) -> Self:
        """Return the same vectors with only the data that a fitted estimator needs.

        The result must support `transform` and `compute_kernel_sum`.
        """
        return self

    def get_coordinates(self) -> Points | None:
        """Return explicit coordinates if the feature space has a low dimension, otherwise None."""
        return None

    def find_duplicate_rows(self) -> Indices | None:
        """Return for each row the index of the first equal row, or None if that is expensive."""
        return None
