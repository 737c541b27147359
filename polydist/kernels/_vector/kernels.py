"""The linear, polynomial and Gaussian kernels, on dense or sparse numeric rows."""

import math
from dataclasses import dataclass

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.validation import check_number, check_positive
from polydist.kernels._base import Kernel, KernelInput
from polydist.kernels._vector.compiled import GAUSSIAN_DEGREE
from polydist.kernels._vector.dot_products import LINEAR_KERNEL, KernelParameters
from polydist.kernels._vector.features import create_vector_features
from polydist.kernels._vector.polynomial_features import create_polynomial_features
from polydist.kernels._vector.rows import as_feature_matrix


@dataclass(frozen=True)
class Linear(Kernel):
    """The dot product x·y.

    Examples
    --------
    >>> from polydist.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    def lift(
        self, X: KernelInput, *, centered: bool = False, use_jit: bool = False
    ) -> FeatureVectors:
        """Return the rows of `X` as feature vectors."""
        X = as_feature_matrix(X)
        return create_vector_features(X, LINEAR_KERNEL, centered=centered, use_jit=use_jit)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """The kernel (gamma·x·y + coef0)^degree, whose features are monomials of the coordinates.

    Parameters
    ----------
    degree : int, default 3
    gamma : float, default 1
    coef0 : float, default 1
        A negative value does not give a positive semidefinite kernel in general, so each fit then
        tests the kernel on the training data.

    Examples
    --------
    >>> from polydist.kernels import Polynomial
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        check_number("degree", self.degree, 0)
        if self.degree != int(self.degree):  # an integral float is accepted
            raise ValueError(f"degree={self.degree!r} is invalid. Use an integer >= 0.")
        check_number("gamma", self.gamma, 0)
        check_number("coef0", self.coef0)

    @property
    def proven(self) -> bool:
        """Whether ``coef0 >= 0``, which makes the kernel positive semidefinite."""
        return self.coef0 >= 0

    def lift(
        self, X: KernelInput, *, centered: bool = False, use_jit: bool = False
    ) -> FeatureVectors:
        """Return explicit monomials if there are at most 128, and otherwise implicit features."""
        parameters = KernelParameters(int(self.degree), float(self.gamma), float(self.coef0))
        X = as_feature_matrix(X)
        return create_polynomial_features(X, parameters, centered=centered, use_jit=use_jit)


@dataclass(frozen=True, init=False)
class Gaussian(Kernel):
    """The kernel exp(−‖x − y‖²/2σ²), which scikit-learn calls ``"rbf"``.

    Parameters
    ----------
    sigma : float, default 1
        The bandwidth σ.
    gamma : float, optional
        1/(2σ²), as an alternative to `sigma`.

    Examples
    --------
    >>> from polydist.kernels import Gaussian
    >>> Gaussian(sigma=5)([[0, 0]], [[3, 4]]).round(4)
    array([[0.6065]])
    """

    gamma: float

    def __init__(self, sigma: float | None = None, *, gamma: float | None = None) -> None:
        if gamma is None:
            sigma = 1.0 if sigma is None else sigma
            check_positive("sigma", sigma)
            gamma = 0.5 / sigma / sigma
        elif sigma is not None:
            raise ValueError("Both sigma and gamma are given. Pass one: gamma = 1/(2·sigma²).")
        check_number("gamma", gamma, 0)
        object.__setattr__(self, "gamma", float(gamma))

    @property
    def sigma(self) -> float:
        """The bandwidth σ."""
        return math.sqrt(0.5 / self.gamma) if self.gamma else math.inf

    def lift(
        self, X: KernelInput, *, centered: bool = False, use_jit: bool = False
    ) -> FeatureVectors:
        """Return implicit features. The kernel is translation invariant, so `X` is centered."""
        parameters = KernelParameters(degree=GAUSSIAN_DEGREE, gamma=2 * self.gamma, coef0=0.0)
        X = as_feature_matrix(X)
        return create_vector_features(X, parameters, centered=True, use_jit=use_jit)
