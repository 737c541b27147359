"""The entry point `solution_path`: validates the input, computes the path and stores it."""

import copy
import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from polydist._utils.arrays import Vector
from polydist.kernels import Function, Gaussian, KernelLike, Precomputed
from polydist.kernels._base import KernelInput
from polydist.kernels._graph.features import GraphKernel
from polydist.kernels._validation import PSD_CHECK_SAMPLE_SIZE, require_psd_on_all_points
from polydist.svm._base import TrainingData
from polydist.svm._path.problem import PathProblem, check_exact_path_size
from polydist.svm._path.record import record_path
from polydist.svm._path.result import PathInput, SolutionPath
from polydist.svm._svc import SVC
from polydist.svm._validation import ClassWeightLike, GammaLike, validate_X, validate_y


def solution_path(
    X: KernelInput,
    y: ArrayLike,
    *,
    kernel: KernelLike = "rbf",
    degree: int = 3,
    gamma: GammaLike = "scale",
    coef0: float = 0.0,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeightLike = None,
    max_C: float | None = None,
    tol: float | None = None,
    max_pieces: int | None = None,
) -> SolutionPath:
    """Compute the two-class SVM for every C, and therefore for every mu.

    The weights are piecewise linear in C (Hastie, Rosset, Tibshirani and Zhu 2004). The path starts
    at C = 0, and each linear segment is certified by a bound on its duality gap.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d), or a sequence of kernel inputs
    y : array_like of shape (n,)
        Labels of two classes.
    kernel, degree, gamma, coef0, class_weight
        As in `SVC`.
    sample_weight : array_like of shape (n,), optional
        A weight of k is equivalent to k copies of the row.
    max_C : float, optional
        Stop at the first breakpoint with C >= `max_C`. By default the exact path continues to its
        end or until rounding error stops it, and the approximate path to 10⁶ times the C of its
        first breakpoint.
    tol : float, optional
        Compute an approximate path of few segments, with a relative gap <= `tol` at every C.
    max_pieces : int, optional
        Stop with a warning after this many segments. The default is 10,000 + 50·n.

    Returns
    -------
    SolutionPath

    Examples
    --------
    >>> from polydist.svm import solution_path
    >>> path = solution_path([[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, 0, 0, 0], kernel="linear")
    >>> path
    SolutionPath(5 breakpoints from C=0.01562 to 0.5, then the classes are separated)
    >>> path.mus.round(4)
    array([0.3333, 0.5   , 0.5   , 1.    , 1.    ])
    >>> path.at(C=1 / 12).decision_function([[1], [4]]).round(9) + 0
    array([0., 1.])
    """
    _check_limits(max_C, tol, max_pieces)
    template = SVC(
        kernel=kernel, degree=degree, gamma=gamma, coef0=coef0, class_weight=class_weight
    )
    samples = validate_X(template, X, reset=True).copy()
    if not tol and isinstance(kernel, GraphKernel):  # check before the Gram matrix is computed
        check_exact_path_size(len(set(samples)))
    if hasattr(template, "feature_names_in_"):  # keep a DataFrame, for its column names
        samples = copy.deepcopy(X)
    data = template._validate_training_data(samples, sample_weight)
    row_count = len(data.sample_weight)
    labels = validate_y(template, y, row_count, labels=True).copy()
    class_rows, row_weights = template._encode_classes(labels, data.sample_weight)
    if len(class_rows) > 2:
        raise ValueError(
            f"A path separates two classes, but y has {len(class_rows)}. Keep the rows of two "
            "classes, or pass y == label for one class against the rest."
        )
    problem = PathProblem(
        data.points,
        class_rows,
        row_weights,
        max_C=float(max_C or math.inf),
        tol=float(tol or 0),
        max_pieces=max_pieces or 10_000 + 50 * row_count,
    )
    if not data.kernel.proven:
        if len(data.points) > PSD_CHECK_SAMPLE_SIZE:
            require_psd_on_all_points(problem.points)
        if not tol:
            problem.fit_ridge()
    with problem.limit_blas_threads():
        gram = problem.factorize_gram()
        batches = problem.iterate_path(gram, problem.max_weights, problem.max_C)
        summed_shifts = problem.sum_by_point(_compute_intercept_shifts(data) * row_weights)
        record = record_path(
            batches,
            problem.signs,
            problem.max_weights,
            error_costs=problem.sum_by_point(data.sample_weight),
            intercept_shifts=summed_shifts / problem.max_weights,
            origin=_compute_origin(data) if gram and len(gram.large_columns) else None,
        )
    inputs = PathInput(
        template=template,
        X=samples,
        y=labels,
        sample_weight=None if sample_weight is None else data.sample_weight,
    )
    problem.warn_if_truncated("The path", record.end, record.max_C, stacklevel=3)
    return SolutionPath(_input=inputs, _problem=problem, _record=record)


def _compute_intercept_shifts(data: TrainingData) -> Vector:
    """Return what a unit weight on each row adds to the intercept, since features are centered."""
    X, kernel, points = data.X, data.kernel, data.points
    if isinstance(X, list) or isinstance(kernel, Gaussian | Precomputed | Function):
        return np.zeros(len(points))
    origin = np.zeros((1, X.shape[1]))
    return np.asarray((points.compute_gram(points.transform(origin)) - kernel(X, origin))[:, 0])


def _compute_origin(data: TrainingData) -> Vector:
    """Return the coordinates of the input 0, for a kernel with explicit features."""
    coordinates = data.points.transform(np.zeros((1, data.X.shape[1]))).get_coordinates()
    assert coordinates is not None
    return np.asarray(coordinates[0])


def _check_limits(max_C: object, tol: object, max_pieces: object) -> None:
    if max_C is not None and not (isinstance(max_C, Real) and float(max_C) > 0):
        raise ValueError(f"max_C={max_C!r} is invalid. Use a number > 0, such as 1e4.")
    if tol is not None and not (isinstance(tol, Real) and 0 <= float(tol) < 1):
        raise ValueError(
            f"tol={tol!r} is invalid. Use a relative gap with 0 <= tol < 1, such as 1e-3, or None "
            "for the exact path."
        )
    if max_pieces is not None and not (isinstance(max_pieces, Integral) and int(max_pieces) > 0):
        raise ValueError(f"max_pieces={max_pieces!r} is invalid. Use an integer > 0.")
