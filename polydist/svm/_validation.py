"""Validation of estimator parameters and training data, following scikit-learn's conventions."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from polydist._utils.arrays import Indices, Vector
from polydist._utils.validation import as_points, as_sample_weight, check_number, check_positive
from polydist.kernels._resolve import is_vector_input
from polydist.kernels._solver_inputs import validate_kernel_inputs
from polydist.kernels._vector.rows import as_feature_matrix

type GammaLike = float | Literal["scale", "auto"]
type ClassWeightLike = Mapping[Any, float] | Literal["balanced"] | None
type DecisionFunctionShape = Literal["ovr", "ovo"]
type ParameterCheck = Callable[[str, Any], None]
"""A function of a parameter's name and value that raises ValueError if the value is invalid."""


def _check_nu(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise ValueError(f"{name}={value!r} is invalid. Use a number in (0, 1].")


def _check_max_iter(name: str, value: object) -> None:
    if not (value is None or (isinstance(value, Integral) and int(value) >= -1)):
        raise ValueError(f"{name}={value!r} is invalid. Use an integer >= 0, or -1 for no limit.")


def _check_decision_function_shape(name: str, value: object) -> None:
    if value not in ("ovr", "ovo"):
        raise ValueError(f"{name}={value!r} is invalid. Use 'ovr' or 'ovo'.")


def _check_boolean(name: str, value: object) -> None:
    if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
        raise ValueError(f"{name}={value!r} is invalid. Use True or False.")


def _check_probability(name: str, value: object) -> None:
    if value and value != "deprecated":  # the default in scikit-learn
        raise ValueError(
            f"{name}={value!r} is not supported. For probabilities, wrap the estimator: "
            "CalibratedClassifierCV(model, ensemble=False)."
        )


PARAMETER_CHECKS: dict[str, ParameterCheck] = {
    "C": check_positive,
    "nu": _check_nu,
    "epsilon": partial(check_number, minimum=0),
    "tol": partial(check_number, minimum=0),
    "cache_size": check_positive,
    "max_iter": _check_max_iter,
    "decision_function_shape": _check_decision_function_shape,
    "probability": _check_probability,
    "break_ties": _check_boolean,
    "shrinking": _check_boolean,
}
"""The default checks. An estimator overrides entries in its `_parameter_checks`."""

INFINITE_C_CHECKS = PARAMETER_CHECKS | {"C": partial(check_positive, allow_infinity=True)}
"""The checks of an estimator that accepts ``C=math.inf``."""


def make_optional(check: ParameterCheck) -> ParameterCheck:
    """Return a check that accepts None, and applies `check` to any other value."""
    return lambda name, value: None if value is None else check(name, value)


def check_parameters(estimator: Any, checks: dict[str, ParameterCheck]) -> None:
    """Apply each of `checks` to the parameter of that name, if `estimator` has it."""
    parameters = vars(estimator)
    for name, check in checks.items():
        if name in parameters:
            check(name, parameters[name])


def validate_X(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Return X as a dense or CSR matrix, or as a list if the kernel takes other objects.

    With ``reset=True``, set ``n_features_in_`` and ``feature_names_in_`` on `estimator`.
    Otherwise check X against them.
    """
    if not is_vector_input(estimator.kernel, X):
        return validate_kernel_inputs(estimator.kernel, X, "X")
    attributes = vars(estimator)
    is_numeric_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
    # Fast path: on a small array, scikit-learn's `validate_data` takes longer than the solver.
    if is_numeric_matrix and "feature_names_in_" not in attributes:
        if reset:
            estimator.n_features_in_ = X.shape[1]
            # `Precomputed.lift` checks the values, which would double the time of this pass.
            return as_points(X, "X", borrow=True, check=estimator.kernel != "precomputed")
        if X.shape[1] == attributes.get("n_features_in_"):
            return X  # `FeatureVectors.transform` converts and checks the values
    is_sequence = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    if is_sequence and isinstance(next(iter(X), 0), str):
        raise ValueError(
            "X contains strings, but the kernel requires numeric features. Pass a string kernel, "
            "such as kernel=polydist.kernels.Spectrum(3)."
        )
    accept_sparse = "csr" if estimator.kernel != "precomputed" else False
    return as_feature_matrix(
        validate_data(estimator, X, reset=reset, accept_sparse=accept_sparse, dtype=np.float64)
    )


def take_samples(X: Any, rows: Indices) -> Any:
    """Return the samples with the indices `rows` from a result of `validate_X`."""
    return [X[i] for i in rows] if isinstance(X, list) else X[rows]


def validate_y(estimator: Any, y: Any, sample_count: int, *, labels: bool) -> Any:
    """Return y as a 1-D array of class labels or, with ``labels=False``, of finite floats."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    # scikit-learn's checks are slow, so they are skipped for input that is known to pass them.
    is_1d_array = type(y) is np.ndarray and y.ndim == 1
    if not (is_1d_array and y.dtype.kind in "iubU"):
        is_finite_float = is_1d_array and y.dtype.kind == "f" and np.isfinite(y).all()
        if not is_finite_float:
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        are_strings = y.dtype == object and set(map(type, y)) == {str}
        if labels and not (are_strings or (is_finite_float and (y == np.floor(y)).all())):
            check_classification_targets(y)
    if len(y) != sample_count:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {sample_count} and {len(y)}. "
            "Pass one target per row of X."
        )
    return y if labels else check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def encode_labels(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes, and the class index of each label in y."""
    if y.dtype != object:
        # `np.unique` hashes, which is several times slower than sorting for numbers.
        labels = np.sort(y if y.dtype.kind in "iuf" else np.unique(y))
        is_first = np.ones(len(labels), np.bool_)
        np.not_equal(labels[1:], labels[:-1], out=is_first[1:])
        classes = labels[is_first]
        return classes, classes.searchsorted(y)
    # np.unique would sort every label, which is slow for Python objects.
    class_index = {label: index for index, label in enumerate(sorted(set(y)))}
    classes = np.array(list(class_index), object)
    return classes, np.fromiter(map(class_index.get, y), np.intp, len(y))


def validate_sample_weight(sample_weight: Any, sample_count: int) -> Vector | None:
    """Return one weight per sample, or None. A scalar is broadcast to all samples."""
    if isinstance(sample_weight, Real):
        sample_weight = np.full(sample_count, sample_weight)
    return as_sample_weight(sample_weight, sample_count)
