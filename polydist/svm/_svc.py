"""C-support vector classification."""

import math
from typing import ClassVar

from polydist._core.feature_vectors import FeatureVectors
from polydist._qp.solve import QPOptions
from polydist._utils.arrays import Indices, Vector
from polydist.kernels import KernelLike
from polydist.svm._batch import fit_class_pairs
from polydist.svm._one_vs_one import BinaryModel, BinaryProblem, OneVsOneEstimator
from polydist.svm._reduced_hulls import compute_hard_margin_mu, fit_reduced_hulls
from polydist.svm._soft_margin import fit_soft_margin
from polydist.svm._validation import (
    INFINITE_C_CHECKS,
    ClassWeightLike,
    DecisionFunctionShape,
    GammaLike,
)


class SVC(OneVsOneEstimator):
    """C-support vector classifier, which minimizes ½‖w‖² + C·Σ hinge losses.

    It replaces ``sklearn.svm.SVC``, and certifies each fit with its duality gap.

    Parameters
    ----------
    C : float
        The penalty on the hinge loss. ``math.inf`` gives the hard margin.
    kernel : {"rbf", "linear", "poly", "precomputed"}, Kernel or callable
    degree, gamma, coef0
        Parameters of the named kernels. ``gamma="scale"`` is ``1 / (n_features * X.var())``, with
        the mean variance of the columns instead if ``X.var()`` is over 30 times larger. ``"auto"``
        is ``1 / n_features``.
    shrinking : bool
        Temporarily remove variables that stay at a bound. It affects the time, not the model.
    probability : False
        For probabilities, use ``CalibratedClassifierCV``.
    tol : float
        Stop when both the KKT violation and the relative duality gap are at most `tol`.
    cache_size : float
        The size of the cache of Gram matrix rows, in megabytes.
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    verbose : bool
        Show a progress bar.
    max_iter : int
        The maximum number of solver iterations, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}
        With more than two classes, return one score per class or one per pair of classes.
    break_ties : bool
        Break tied votes by the decision values, instead of by the order of the classes.
    random_state : object
        Ignored, because fitting is deterministic.

    Attributes
    ----------
    gap_ : float
        The relative duality gap. With more than two classes, the maximum over the class pairs.
    margin_ : float or ndarray
        The distance from the decision boundary to f = ±1.
    distance_ : Distance or list of Distance
        The closest pair of the reduced hulls.
    mu_, nu_, C_ : float or ndarray
        The parameters at which `HullSVC`, `NuSVC` and `SVC` give this model.
    kernel_ : Kernel
        The kernel used, with the numeric value of gamma.
    classes_, support_, support_vectors_, n_support_, dual_coef_, coef_, intercept_, n_iter_
        As in scikit-learn.

    Examples
    --------
    >>> from polydist.svm import SVC
    >>> model = SVC(kernel="linear").fit([[0], [1], [5], [6]], ["no", "no", "yes", "yes"])
    >>> model.predict([[2], [4]]).tolist(), round(model.margin_, 9), model.gap_ < 1e-12
    (['no', 'yes'], 2.0, True)
    """

    _parameter_checks: ClassVar = INFINITE_C_CHECKS

    def __init__(
        self,
        *,
        C: float = 1.0,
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

    def _fit_batch(
        self, points: FeatureVectors, class_rows: list[Indices], sample_weight: Vector
    ) -> list[BinaryModel | None]:
        if math.inf == self.C:
            return super()._fit_batch(points, class_rows, sample_weight)
        problems = points, class_rows, sample_weight, self._get_class_pairs()
        options = self._get_solver_options()
        return fit_class_pairs(*problems, options, self._run_solvers, C=float(self.C))

    def _fit_binary(self, problem: BinaryProblem, options: QPOptions) -> BinaryModel:
        if math.inf > self.C:
            return fit_soft_margin(problem, float(self.C), options)
        # The solver's tolerance applies to the distance, and the duality gap to its square.
        options = options._replace(tol=options.tol / 2)
        model = fit_reduced_hulls(problem, compute_hard_margin_mu(problem), options)
        if model is None:
            raise ValueError(
                f"The hulls of {problem.format_classes()} overlap, so no hard margin separates "
                "them. Use a finite C."
            )
        return model._replace(distance=None)
