"""Classifiers defined by the distance between two reduced hulls, parametrized by mu or nu."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._core.point_sets import WEIGHT_SUM_TOLERANCE
from polydist._distance.methods import DistanceMethod
from polydist._methods import find_method
from polydist._qp.solve import QPOptions
from polydist._utils.arrays import Indices, Vector, sum_by_index
from polydist.kernels import Kernel, KernelLike, Linear
from polydist.kernels._solver_inputs import compute_checked_features
from polydist.kernels._vector.explicit_features import AffineFeatureMap, ExplicitFeatures
from polydist.kernels._vector.features import should_use_coordinates
from polydist.kernels._vector.large_columns import select_separated_columns
from polydist.kernels._vector.rows import FeatureMatrix, to_dense_array
from polydist.svm._batch import fit_class_pairs
from polydist.svm._one_vs_one import BinaryModel, BinaryProblem, OneVsOneEstimator
from polydist.svm._reduced_hulls import (
    compute_hard_margin_mu,
    compute_min_mu,
    compute_problem_critical_mu,
    fit_reduced_hulls,
)
from polydist.svm._soft_margin import fit_soft_margin
from polydist.svm._validation import (
    PARAMETER_CHECKS,
    ClassWeightLike,
    DecisionFunctionShape,
    GammaLike,
    make_optional,
)


def _check_mu(name: str, value: object) -> None:
    if not (float(value) > 0 if isinstance(value, Real) else value == "auto"):
        raise ValueError(f"{name}={value!r} is invalid. Use 'auto', or a number between 1/n and 1.")


class HullSVC(OneVsOneEstimator):
    """Classifier whose normal vector joins the closest pair of the classes' reduced hulls.

    Parameters
    ----------
    mu : float or "auto"
        The upper bound on each point's weight. ``mu=1`` gives the hard margin. With the linear
        kernel, ``"auto"`` uses the hard margin if the classes are separable. Otherwise it uses half
        the critical mu, at which the reduced hulls touch, or the midpoint of the valid range of
        1/mu if that mu is larger. With any other kernel it uses the mu of ``SVC(C=1)``, and
        ``method="auto"`` returns that model, with `tol` and ``gap_`` as in `SVC`.
    kernel : {"linear", "rbf", "poly", "precomputed"}, Kernel or callable
    method : str or generator function
        As in `polydist.distance`.
    trace : bool
        Record the method's iterations in ``distance_.trace``.
    tol : float, optional
        The relative gap between the bounds on the distance. The default is the reference method's
        own, or 5e-4 for ``method="auto"``, which is exact for up to 1,000 explicit features.
    degree, gamma, coef0, cache_size, class_weight, verbose, max_iter
        As in `SVC`.
    decision_function_shape, break_ties
        As in `SVC`, but ties are broken by default, so that `predict` agrees with the scores.

    Attributes
    ----------
    distance_ : Distance
        The closest pair, its bounds and its bodies. The first body is ``classes_[1]``.
    mu_ : float
        The value of mu that was used.
    gap_, margin_, nu_, C_, classes_, support_, dual_coef_, coef_, intercept_
        As in `SVC`.

    Notes
    -----
    The intercept is that of the equivalent `SVC`. The decision boundary bisects the closest pair
    for a hard margin, but not in general.

    Examples
    --------
    >>> from polydist.svm import HullSVC
    >>> model = HullSVC(mu=0.75).fit([[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, 0, 0, 0])
    >>> model.distance_.points
    (array([1.75]), array([-1.25]))
    >>> (-model.intercept_ / model.coef_).round(9)  # the boundary is at 1, the bisector at 0.25
    array([[1.]])
    """

    _parameter_checks: ClassVar = PARAMETER_CHECKS | {
        "mu": _check_mu,
        "tol": make_optional(PARAMETER_CHECKS["tol"]),
    }

    _max_gap_to_tol_ratio = 2.01  # tol applies to the distance, and the duality gap to its square

    def __init__(
        self,
        mu: float | Literal["auto"] = "auto",
        *,
        kernel: KernelLike = "linear",
        method: DistanceMethod = "auto",
        trace: bool = False,
        degree: int = 3,
        gamma: GammaLike = "scale",
        coef0: float = 0.0,
        tol: float | None = None,
        cache_size: float = 200,
        class_weight: ClassWeightLike = None,
        verbose: bool = False,
        max_iter: int | None = None,
        decision_function_shape: DecisionFunctionShape = "ovr",
        break_ties: bool = True,
    ) -> None:
        self._set_parameters(locals())

    @property
    def _effective_tol(self) -> float:
        if self.tol is not None:
            return float(self.tol)
        return 5e-4 if self.method == "auto" else find_method(self.method).tol

    def _compute_features(self, kernel: Kernel, X: Any) -> FeatureVectors:
        if isinstance(kernel, Linear) and self._should_use_coordinates(X):
            # The identity map keeps `distance_` in the coordinates of X.
            return ExplicitFeatures(to_dense_array(X), AffineFeatureMap(np.zeros(X.shape[1]), 1.0))
        return compute_checked_features(kernel, X, centered=True, use_jit=self.method == "auto")

    def _should_use_coordinates(self, X: FeatureMatrix) -> bool:
        """Extend `should_use_coordinates` to dense X, unless its large columns need separating."""
        if should_use_coordinates(X):
            return True
        if not isinstance(X, np.ndarray):
            return False
        return self.method != "auto" or self.trace or len(select_separated_columns(X)) == 0

    def _check_feasibility(self, class_totals: Vector) -> None:
        min_total = float(class_totals.min())
        if self.mu != "auto" and self.mu * min_total < 1 - WEIGHT_SUM_TOLERANCE:
            raise ValueError(
                f"The reduced hull of the smaller class is empty at mu={self.mu:g}. "
                f"Use mu >= 1/{min_total:.12g} = {1 / min_total:.6g}, or mu='auto'."
            )

    def _fit_binary(self, problem: BinaryProblem, options: QPOptions) -> BinaryModel:
        is_auto = self.mu == "auto"
        if is_auto and not (isinstance(self.kernel, Linear) or self.kernel == "linear"):
            return self._fit_at_unit_penalty(problem, options)
        mu = _choose_linear_mu(problem, options) if is_auto else float(self.mu)
        if model := fit_reduced_hulls(problem, mu, options, self.method, self.trace):
            return model
        if is_auto:  # rounding errors dominate the distance at the selected mu
            return self._fit_at_unit_penalty(problem, options)
        max_mu = _compute_max_mu(problem, options)
        raise ValueError(
            f"{_format_overlap(problem)} at mu={mu:g}, so there is no margin. They are disjoint "
            f"for {compute_min_mu(problem):.4g} <= mu < {max_mu:.4g}. Use a value in that range, "
            "or mu='auto'."
        )

    def _fit_at_unit_penalty(self, problem: BinaryProblem, options: QPOptions) -> BinaryModel:
        """Fit at the mu of ``SVC(C=1)``, which is also the result if the reduced hulls touch."""
        if self.method != "auto" or self.trace or problem.dual_weights is not None:
            svc_options = options._replace(tol=1e-3, max_iter=None)
            model = fit_soft_margin(problem._replace(dual_weights=None), 1.0, svc_options)
            return fit_reduced_hulls(problem, model.mu, options, self.method, self.trace) or model
        model = fit_soft_margin(problem, 1.0, options)
        function, _, n_iter, status = model.fit
        if model.bounds[1] == 0:
            return model
        dual_weights = sum_by_index(function.rows, function.weights, int(problem.rows.max()) + 1)
        solved_problem = problem._replace(dual_weights=dual_weights[problem.rows])
        hull_model = fit_reduced_hulls(solved_problem, model.mu, options)
        if hull_model is None or hull_model.distance is None:
            return model
        distance = replace(hull_model.distance, status=status, n_iter=n_iter, method="auto")
        return model._replace(distance=distance)


class NuSVC(OneVsOneEstimator):
    """ν-support vector classifier: `HullSVC` with ``mu = 2 / (nu * n_samples)``.

    It replaces ``sklearn.svm.NuSVC``, and has the fitted attributes of `SVC`.

    Parameters
    ----------
    nu : float
        An upper bound on the fraction of margin errors, and a lower bound on the fraction of
        support vectors.
    kernel, degree, gamma, coef0, shrinking, probability, tol, cache_size, class_weight, verbose
        As in `SVC`.
    max_iter, decision_function_shape, break_ties, random_state
        As in `SVC`.

    Examples
    --------
    >>> from polydist.svm import NuSVC
    >>> model = NuSVC(nu=4 / 9, kernel="linear")
    >>> model = model.fit([[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, 0, 0, 0])
    >>> round(model.mu_, 9), round(1 / model.C_, 9)
    (0.75, 12.0)
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: GammaLike = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeightLike = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: DecisionFunctionShape = "ovr",
        break_ties: bool = False,
        random_state: object = None,
    ) -> None:
        self._set_parameters(locals())

    def _check_feasibility(self, class_totals: Vector) -> None:
        smallest, largest = class_totals.argsort(kind="stable")[[0, -1]]
        max_nu = 2 * class_totals[smallest] / (class_totals[smallest] + class_totals[largest])
        if self.nu > max_nu * (1 + WEIGHT_SUM_TOLERANCE):
            first, second = self.classes_[sorted([smallest, largest])].tolist()
            raise ValueError(
                f"nu={self.nu:g} is infeasible for the classes {first!r} and {second!r}. "
                f"Use nu <= {max_nu:.6g}, twice the fraction of samples in the smaller class."
            )

    def _fit_batch(
        self, points: FeatureVectors, class_rows: list[Indices], sample_weight: Vector
    ) -> list[BinaryModel | None]:
        problems = points, class_rows, sample_weight, self._get_class_pairs()
        options = self._get_solver_options()
        return fit_class_pairs(*problems, options, self._run_solvers, nu=float(self.nu))

    def _fit_binary(self, problem: BinaryProblem, options: QPOptions) -> BinaryModel:
        mu_times_nu = 2 / float(problem.sample_weight.sum())
        if model := fit_reduced_hulls(problem, mu_times_nu / self.nu, options):
            return model._replace(distance=None)
        max_nu = mu_times_nu / compute_min_mu(problem)
        min_nu = mu_times_nu / _compute_max_mu(problem, options)
        raise ValueError(
            f"{_format_overlap(problem)} at nu={self.nu:g}, so there is no margin. They are "
            f"disjoint for {min_nu:.4g} < nu <= {max_nu:.4g}. Use a value in that range."
        )


def _format_overlap(problem: BinaryProblem) -> str:
    return f"The reduced hulls of {problem.format_classes()} overlap"


def _compute_max_mu(problem: BinaryProblem, options: QPOptions) -> float:
    """Return the critical mu. Raise ValueError if the reduced hulls intersect at every mu."""
    max_mu = compute_problem_critical_mu(problem, options)
    if max_mu <= compute_min_mu(problem) * (1 + 1e-9):
        raise ValueError(
            f"{_format_overlap(problem)} even when the smaller class is shrunk to its mean, so "
            "the optimal normal vector is zero. Use another kernel, more features, or "
            "class_weight='balanced'."
        )
    return max_mu


def _choose_linear_mu(problem: BinaryProblem, options: QPOptions) -> float:
    """Return the value that ``mu="auto"`` stands for with the linear kernel."""
    max_mu = _compute_max_mu(problem, options)
    if max_mu == math.inf:
        return compute_hard_margin_mu(problem)
    return max(max_mu / 2, 2 / (1 / max_mu + 1 / compute_min_mu(problem)))
