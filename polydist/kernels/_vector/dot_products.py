"""Feature vectors of kernels that are a function of the dot product of two rows.

Each kernel is evaluated as f(x̃·ỹ + b(x) + b(y)), with x̃ = √gamma·(x − origin). For a polynomial, f
is a power and the offset b is coef0/2. For the Gaussian, f is exp and b(x) = −‖x̃‖²/2.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
lazy from scipy.sparse import csr_array

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import EPS, Indices, Matrix, Vector, as_read_only
from polydist._utils.cost_model import (
    DENSE_KERNEL_BASE_NS,
    DENSE_KERNEL_FEATURES_PER_NS,
    MIN_MIRRORED_FEATURE_COUNT,
    SPARSE_KERNEL_BASE_NS,
)
from polydist.kernels._vector.compiled import GAUSSIAN_DEGREE, convert_to_gaussian
from polydist.kernels._vector.explicit_features import AffineFeatureMap
from polydist.kernels._vector.rows import (
    FeatureMatrix,
    as_feature_matrix,
    check_feature_count,
    find_first_equal_rows,
    to_dense_array,
)


class KernelParameters(NamedTuple):
    """The kernel (gamma·x·y + coef0)^degree, or exp(−gamma·‖x − y‖²/2) for `GAUSSIAN_DEGREE`.

    Because of the factor 1/2, `gamma` is twice `Gaussian.gamma`.
    """

    degree: int
    gamma: float
    coef0: float

    @property
    def is_linear(self) -> bool:
        """Whether the kernel is a multiple of the dot product."""
        return self.degree == 1 and not self.coef0


LINEAR_KERNEL = KernelParameters(degree=1, gamma=1.0, coef0=0.0)


class DotProductFeatures(FeatureVectors):
    """Rows stored as a CSR matrix. Subclasses use other storage formats.

    The constructor creates an instance without rows. `transform` returns one that has rows.

    Attributes
    ----------
    X
        The translated and scaled rows x̃.
    offsets : ndarray
        b(x) for each row.
    mean_nonzeros : float
        The mean number of nonzeros per training row.
    """

    X: Any
    offsets: Vector

    def __init__(self, parameters: KernelParameters, origin: Vector, mean_nonzeros: float) -> None:
        self.parameters = parameters
        self.origin = origin
        self.mean_nonzeros = mean_nonzeros
        self.cost = self._estimate_cost()

    def _estimate_cost(self) -> float:
        return SPARSE_KERNEL_BASE_NS + self.mean_nonzeros

    @property
    def precision(self) -> float:
        degree = self.parameters.degree
        amplification = 1 - 2 * float(self.offsets.min()) if degree == GAUSSIAN_DEGREE else degree
        return (math.sqrt(self.mean_nonzeros) + 4) * EPS * amplification

    @property
    def max_inner_product(self) -> float:
        return 1.0 if self.parameters.degree == GAUSSIAN_DEGREE else super().max_inner_product

    def __len__(self) -> int:
        return len(self.offsets)

    def _replace_rows(self, X: Any, offsets: Vector) -> Self:
        """Return a shallow copy with other rows. This is faster than `copy.copy`."""
        points = object.__new__(type(self))
        vars(points).update(vars(self), X=X, offsets=offsets)
        return points

    def take(self, rows: Indices | slice) -> Self:
        return self._replace_rows(self.X[rows], self.offsets[rows])

    def to_matrix(self) -> FeatureMatrix:
        """Return the rows x̃ as a dense or CSR matrix."""
        return self.X

    def transform(self, inputs: Any, *, is_validated: bool = False) -> Self:
        """Translate and scale `inputs`, and compute their offsets."""
        X = inputs if is_validated else as_feature_matrix(inputs)
        check_feature_count(X, len(self.origin))
        degree, _, coef0 = self.parameters
        with np.errstate(over="ignore", invalid="ignore"):
            X, squared_norms = self._convert_rows(X)
            max_base = squared_norms.max() + abs(coef0)
            if not np.isfinite(max_base ** max(2 * degree, 1)):
                raise ValueError(
                    "The kernel values overflow on these rows. Scale the columns, for example "
                    "with StandardScaler, or use a smaller gamma or degree."
                )
        if degree == GAUSSIAN_DEGREE:
            return self._replace_rows(X, -squared_norms / 2)
        return self._replace_rows(X, 0 * squared_norms + coef0 / 2)

    def _convert_rows(self, X: FeatureMatrix) -> tuple[Any, Vector]:
        """Return the rows x̃ in the storage format of this class, and their squared norms."""
        if isinstance(X, np.ndarray):
            X = csr_array(X - self.origin)
        elif self.origin.any():
            X = X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(self.origin[np.newaxis])
        X = X * math.sqrt(self.parameters.gamma)
        return X, np.ravel(X.multiply(X).sum(axis=1))

    def compute_affine_products(self, other: Self) -> Matrix:
        """Return the matrix of x̃·ỹ + b(x) + b(y)."""
        products = np.ascontiguousarray(to_dense_array(self.X @ other.X.T))
        if self.parameters.degree == GAUSSIAN_DEGREE or self.parameters.coef0:
            products += self.offsets[:, np.newaxis]
            products += other.offsets
        return products

    def compute_gram(self, other: Self) -> Matrix:
        products = self.compute_affine_products(other)
        degree = self.parameters.degree
        if degree == GAUSSIAN_DEGREE:
            return np.exp(products, out=products)
        if degree <= 1:
            return products if degree == 1 else np.ones_like(products)
        gram = products * products
        for _ in range(2, degree):
            gram *= products
        return gram

    def _compute_squared_norms(self) -> Vector:
        return np.ravel(self.X.multiply(self.X).sum(axis=1))

    def compute_diagonal(self) -> Vector:
        if self.parameters.degree == GAUSSIAN_DEGREE:
            return np.ones(len(self))
        return (self._compute_squared_norms() + self.parameters.coef0) ** self.parameters.degree


class DenseFeatures(DotProductFeatures):
    """Rows stored as a dense array, whose dot products are computed by BLAS."""

    def _estimate_cost(self) -> float:
        return DENSE_KERNEL_BASE_NS + len(self.origin) / DENSE_KERNEL_FEATURES_PER_NS

    def _convert_rows(self, X: FeatureMatrix) -> tuple[Any, Vector]:
        X = AffineFeatureMap(self.origin, math.sqrt(self.parameters.gamma))(X)
        return X, np.einsum("ij,ij->i", X, X)

    def _compute_squared_norms(self) -> Vector:
        return np.asarray(np.einsum("ij,ij->i", self.X, self.X))

    def compute_kernel_sum(self, weights: Matrix, other: Self) -> Matrix:
        if self.parameters.is_linear:
            return np.asarray(weights @ self.X @ other.X.T)
        return super().compute_kernel_sum(weights, other)

    def find_duplicate_rows(self) -> Indices:
        return find_first_equal_rows(self.X)


class DenseGaussianFeatures(DenseFeatures):
    """Dense rows with a compiled exponential. NumPy vectorizes its own only for AVX-512."""

    def compute_gram(self, other: Self) -> Matrix:
        gram = np.empty((len(self), len(other)))
        self.write_gram(other, gram)
        return gram

    def write_gram(self, other: Self, out: Matrix) -> None:
        # For equal operands NumPy computes one triangle and mirrors it, which pays for long rows.
        is_short = self.X.shape[1] < MIN_MIRRORED_FEATURE_COUNT
        np.matmul(self.X, (other.X.copy() if is_short and other is self else other.X).T, out=out)
        convert_to_gaussian(out, as_read_only(self.offsets), as_read_only(other.offsets))
