"""Conversion of scikit-learn's kernel parameters to a `Kernel`."""

from functools import partial
from typing import Any

import numpy as np

from polydist._utils.arrays import Vector, sum_by_index
from polydist.kernels._base import Kernel
from polydist.kernels._callable import Function, Precomputed
from polydist.kernels._vector.kernels import Gaussian, Linear, Polynomial
from polydist.kernels._vector.rows import FeatureMatrix, as_feature_matrix, to_dense_array

_MAX_VARIANCE_RATIO = 30  # of the variance of all entries to the mean variance of the columns


def is_vector_input(kernel: Any, X: Any) -> bool:
    """Return whether `kernel`, which is a name or a callable, interprets `X` as numeric rows."""
    return as_kernel(kernel).is_vector_input(X) if callable(kernel) else True


def as_kernel(
    kernel: Any,
    X: Any = None,
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Vector | None = None,
) -> Kernel:
    """Return the `Kernel` for an unvalidated `KernelLike` and scikit-learn's parameters.

    The training rows `X` and `sample_weight` are used only to resolve a string `gamma`.
    """
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        raise ValueError(
            f"kernel={kernel.__name__} is a class. Pass an instance: {kernel.__name__}()."
        )
    if callable(kernel):
        return kernel if isinstance(kernel, Kernel) else Function(kernel)
    name = kernel if isinstance(kernel, str) else None
    match name:
        case "linear":
            return Linear()
        case "precomputed":
            return Precomputed()
        case "poly":
            return Polynomial(degree, _resolve_gamma(gamma, X, sample_weight), coef0)
        case "rbf":
            return Gaussian(gamma=_resolve_gamma(gamma, X, sample_weight))
        case "sigmoid":
            raise ValueError(
                "The sigmoid tanh(gamma·x·y + coef0) is not a kernel: its matrices are indefinite, "
                "so it has no feature space and no margin. Use 'rbf', which behaves similarly."
            )
    raise ValueError(
        f"There is no kernel {name or type(kernel).__name__!r}. Choose 'linear', 'poly', 'rbf' or "
        "'precomputed', or pass a kernel from polydist.kernels or a function."
    )


def _resolve_gamma(gamma: float | str, X: Any, sample_weight: Vector | None) -> float:
    """Return 1/d for ``"auto"``, and 1/(d·v) for ``"scale"``, where v is a variance of `X`.

    As in scikit-learn, v is the variance of all entries. If differences between the column means
    dominate that, it is unrelated to the distances between rows, and v is the mean column variance.
    """
    if not isinstance(gamma, str):
        return gamma
    if gamma not in ("scale", "auto"):
        raise ValueError(f"gamma={gamma!r} is unknown. Use 'scale', 'auto' or a number >= 0.")
    X = as_feature_matrix(X)
    row_count, feature_count = X.shape
    if gamma == "auto":
        return float(1 / feature_count)
    weights = np.ones(row_count) if sample_weight is None else sample_weight
    means, variances = _compute_column_moments(X, weights / weights.sum())
    column_variance = float(variances.sum()) / feature_count
    variance = (
        column_variance
        + float(np.square(means - means.sum() / feature_count).sum()) / feature_count
    )
    rounding_variance = (1e-15 * np.abs(means).max()) ** 2
    if rounding_variance < column_variance < variance / _MAX_VARIANCE_RATIO:
        variance = column_variance
    return 1.0 if variance <= rounding_variance else 1 / (feature_count * variance)


def _compute_column_moments(X: FeatureMatrix, weights: Vector) -> tuple[Vector, Vector]:
    """Return the mean and the variance of each column, for row `weights` that sum to 1."""
    # Relative to a row of positive weight, a constant column is exactly 0.
    if isinstance(X, np.ndarray):
        origin = X[weights.argmax()]
        deviations = X - origin
        means = np.einsum("i,ij->j", weights, deviations)
        deviations -= means
        return origin + means, np.einsum("i,ij,ij->j", weights, deviations, deviations)
    origin = to_dense_array(X[[weights.argmax()]])[0]
    sum_by_column = partial(sum_by_index, X.indices, size=X.shape[1])
    entry_weights = np.repeat(weights, np.diff(X.indptr))
    # The weight of a column's zeros must be exactly 0 if it has none.
    has_zeros = sum_by_column(np.sign(entry_weights)) < np.count_nonzero(weights)
    zero_weights = has_zeros * np.maximum(1 - sum_by_column(entry_weights), 0.0)
    deviations = X.data - origin[X.indices]
    means = sum_by_column(entry_weights * deviations) - zero_weights * origin
    deviations -= means[X.indices]
    means += origin
    return means, sum_by_column(entry_weights * deviations**2) + zero_weights * means**2
