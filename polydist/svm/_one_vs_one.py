"""The base class of the classifiers: one binary problem per pair of classes, and voting."""

import math
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from polydist._ball.result import EnclosingBall
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.results import Distance
from polydist._qp.solve import QPOptions
from polydist._utils.arrays import Indices, Mask, Matrix, Vector
from polydist._utils.cost_model import MAX_PARALLEL_CLASS_FRACTION, MIN_PARALLEL_ONE_VS_ONE_COST
from polydist._utils.validation import as_vector
from polydist.kernels import KernelInput, Linear
from polydist.kernels._vector.rows import to_dense_array
from polydist.svm._base import FitResult, KernelEstimator, TrainingData
from polydist.svm._validation import encode_labels, validate_y

_MAX_DENSE_CLASS_COUNT = 16  # with more classes, the sign matrix is sparse


class BinaryProblem(NamedTuple):
    """The samples of two classes, with those of the positive class first."""

    points: FeatureVectors
    rows: Indices
    """The index of each point in the training data."""
    positive_count: int
    sample_weight: Vector
    """Sample weight times class weight. Every entry is positive."""
    class_labels: tuple[Any, Any]
    """The positive and the negative label."""
    dual_weights: Vector | None
    """Signed dual weights from `fit_from_weights`. If present, no solver is run."""

    def format_classes(self) -> str:
        """Name the two classes for an error message."""
        return f"the classes {self.class_labels[1]!r} and {self.class_labels[0]!r}"


class BinaryModel(NamedTuple):
    """A binary classifier, scaled so that f = ±1 on the margin, and its equivalent parameters."""

    fit: FitResult
    margin: float
    C: float
    mu: float
    nu: float
    bounds: tuple[float, float, float]
    """The lower bound, value and upper bound of the distance between the reduced hulls."""
    distance: Distance | None = None
    """The solver's result, for `HullSVC`. Otherwise `distance_` is derived from `fit`."""
    ball: EnclosingBall | None = None
    """The solver's result, for `CoreVectorMachine`."""


class OneVsOneEstimator(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """Base class of the classifiers. A subclass implements `_fit_binary`."""

    def _fit_binary(self, problem: BinaryProblem, options: QPOptions) -> BinaryModel:
        raise NotImplementedError

    def _fit_batch(
        self, points: FeatureVectors, class_rows: list[Indices], sample_weight: Vector
    ) -> list[BinaryModel | None]:
        """Fit several class pairs at once. `_fit_binary` fits each pair whose entry is None."""
        return [None] * math.comb(len(class_rows), 2)

    def _check_feasibility(self, class_totals: Vector) -> None:
        """Raise ValueError if a parameter is infeasible for these total weights of `classes_`."""

    def fit(self, X: KernelInput, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array_like or sparse matrix of shape (n_samples, n_features)
            For a string, graph or callable kernel, a sequence of the objects that it takes.
        y : array_like of shape (n_samples,)
            Class labels of any type.
        sample_weight : array_like of shape (n_samples,), optional
            A weight of k is equivalent to k copies of the sample.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, None)

    def fit_from_weights(
        self,
        X: KernelInput,
        y: ArrayLike,
        weights: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Build and certify a binary classifier from known dual weights, without solving.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. `y` must have two classes.
        weights : array_like of shape (n_samples,)
            Signed dual weights: nonnegative for ``classes_[1]``, nonpositive for ``classes_[0]``.

        Returns
        -------
        self

        Examples
        --------
        >>> from polydist.svm import SVC
        >>> model = SVC(kernel="linear").fit_from_weights([[0], [2]], [0, 1], [-0.5, 0.5])
        >>> model.margin_, model.gap_ < 1e-12
        (1.0, True)
        """
        return self._fit(X, y, sample_weight, weights)

    def _fit(self, X: Any, y: Any, sample_weight: Any, dual_weights: Any) -> Self:
        data = self._validate_training_data(X, sample_weight)
        sample_count = len(data.sample_weight)
        y = validate_y(self, y, sample_count, labels=True)
        class_rows, combined_weights = self._encode_classes(y, data.sample_weight)
        self._check_feasibility(np.array([combined_weights[rows].sum() for rows in class_rows]))
        class_pairs = self._get_class_pairs()
        labels = self.classes_.tolist()
        if dual_weights is not None:
            dual_weights = as_vector(dual_weights, sample_count, "weights")
            if len(class_pairs) > 1:
                raise ValueError(
                    f"fit_from_weights requires two classes, but y has {len(labels)}. Use fit."
                )

        points = data.points

        def fit_class_pair(positive: int, negative: int, options: QPOptions) -> BinaryModel:
            rows = np.concatenate([class_rows[positive], class_rows[negative]])
            problem = BinaryProblem(
                points=points.take(rows),
                rows=rows,
                positive_count=len(class_rows[positive]),
                sample_weight=combined_weights[rows],
                class_labels=(labels[positive], labels[negative]),
                dual_weights=None if dual_weights is None else dual_weights[rows],
            )
            return self._fit_binary(problem, options)

        batch_models: list[BinaryModel | None] = [None]
        if dual_weights is None:
            batch_models = self._fit_batch(points, class_rows, combined_weights)
        solvers = [
            partial(fit_class_pair, *pair)
            for pair, model in zip(class_pairs, batch_models, strict=True)
            if model is None
        ]
        parallel = (
            len(solvers) > 2
            and max(map(len, class_rows)) < MAX_PARALLEL_CLASS_FRACTION * sample_count
            and points.thread_safe
            and sample_count**2 * points.cost > MIN_PARALLEL_ONE_VS_ONE_COST
        )
        remaining_models = iter(self._run_solvers(solvers, parallel=parallel))
        binary_models = [model or next(remaining_models) for model in batch_models]
        self._set_classifier_attributes(data, class_rows, binary_models)
        return self

    def _encode_classes(self, y: Any, sample_weight: Vector) -> tuple[list[Indices], Vector]:
        """Set `classes_` and `class_weight_`, omitting classes whose total weight is zero.

        Returns
        -------
        class_rows : list of ndarray
            For each class, the indices of its samples of positive weight.
        combined_weights : ndarray of shape (n_samples,)
            Sample weight times class weight.
        """
        classes, class_indices = encode_labels(y)
        class_totals = np.bincount(class_indices, sample_weight)
        if self.class_weight is None:
            class_weights = np.ones(len(classes))
        elif self.class_weight == "balanced":
            mean_total = class_totals.sum() / np.count_nonzero(class_totals)
            class_weights = mean_total / np.where(class_totals > 0, class_totals, np.inf)
        else:
            class_weights = compute_class_weight(self.class_weight, classes=classes, y=y)
            if not (np.isfinite(class_weights) & (class_weights >= 0)).all():
                raise ValueError(f"class_weight={self.class_weight} must be finite and >= 0.")
        combined_weights = sample_weight * class_weights[class_indices]
        nonempty = (class_totals * class_weights).nonzero()[0]
        if len(nonempty) < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got {len(nonempty)} class with "
                "positive weight. For data of one class, use OneClassSVM or SVDD."
            )
        self.classes_ = classes[nonempty]
        self.class_weight_ = class_weights[nonempty]
        is_weighted = combined_weights > 0
        class_rows = [((class_indices == index) & is_weighted).nonzero()[0] for index in nonempty]
        return class_rows, combined_weights

    def _get_class_pairs(self) -> list[tuple[int, int]]:
        """Return the (positive, negative) class indices of each model, in scikit-learn's order."""
        class_count = len(self.classes_)
        return [(1, 0)] if class_count == 2 else list(combinations(range(class_count), 2))

    def _set_classifier_attributes(
        self, data: TrainingData, class_rows: list[Indices], binary_models: list[BinaryModel]
    ) -> None:
        """Set all fitted attributes, with `support_` and `dual_coef_` in LIBSVM's layout."""
        fits = [model.fit for model in binary_models]
        is_support = np.zeros(len(data.points), np.bool_)
        function_rows = np.concatenate([fit.function.rows for fit in fits])
        is_support[function_rows] = True
        class_support = [rows[is_support[rows]] for rows in class_rows]
        support = np.concatenate(class_support)
        support_index = np.empty(len(data.points), np.intp)
        support_index[support] = np.arange(len(support))
        self.dual_coef_ = np.zeros((len(class_rows) - 1, len(support)))
        weights = np.concatenate([fit.function.weights for fit in fits])
        # The row is the index of the opposing class, skipping the support vector's own class.
        coef_rows = _build_coef_rows(len(class_rows)).repeat(
            [len(fit.function.rows) for fit in fits], 1
        )
        self.dual_coef_[
            np.where(weights > 0, coef_rows[0], coef_rows[1]), support_index[function_rows]
        ] = weights
        self.n_support_ = np.array([len(rows) for rows in class_support], np.int32)
        self.n_iter_ = np.array([fit.n_iter for fit in fits], np.int32)
        self._binary_models = binary_models
        self._class_rows = class_rows
        self._set_fitted_attributes(data, support, fits)

    def _collect_field(self, name: str) -> float | Vector:
        """Return a field of the only `BinaryModel`, or an array with one entry per class pair."""
        self._get_expansion()
        values: list[float] = [getattr(model, name) for model in self._binary_models]
        return values[0] if len(values) == 1 else np.array(values)

    @property
    def margin_(self) -> float | Vector:
        """The distance from the decision boundary to f = ±1. Multiclass: one per class pair."""
        return self._collect_field("margin")

    @property
    def C_(self) -> float | Vector:
        """The C at which `SVC` gives this model. Multiclass: one per class pair."""
        return self._collect_field("C")

    @property
    def mu_(self) -> float | Vector:
        """The mu at which `HullSVC` gives this normal vector. Multiclass: one per class pair."""
        return self._collect_field("mu")

    @property
    def nu_(self) -> float | Vector:
        """The nu at which `NuSVC` gives this normal vector. Multiclass: one per class pair."""
        return self._collect_field("nu")

    @property
    def distance_(self) -> Distance | list[Distance]:
        """The closest pair of the reduced hulls at `mu_`. Multiclass: one per class pair.

        The first body is the positive class. The weights of each body follow the order of that
        class's samples in X.
        """
        self._get_expansion()
        results = [
            model.distance or self._build_distance_result(model, class_pair)
            for model, class_pair in zip(self._binary_models, self._get_class_pairs(), strict=True)
        ]
        return results[0] if len(results) == 1 else results

    def _build_distance_result(self, model: BinaryModel, class_pair: tuple[int, int]) -> Distance:
        """Derive the closest pair by scaling the dual weights of each class to sum to 1."""
        function = model.fit.function
        magnitudes = np.abs(function.weights)
        weights = np.zeros(self.shape_fit_[0])
        weights[function.rows] = 2 * magnitudes / (magnitudes.sum() or 1.0)
        positive_rows, negative_rows = (self._class_rows[index] for index in class_pair)
        lower, value, upper = model.bounds
        points = normal = None
        if isinstance(self.kernel_, Linear):
            support_weights = (
                np.isin(self.support_, rows) * weights[self.support_]
                for rows in (positive_rows, negative_rows)
            )
            p, q = (to_dense_array(self.support_vectors_.T @ row) for row in support_weights)
            w = p - q if function.w is None else function.w
            points = p, q
            normal = w / math.hypot(*w) if value else None
        return Distance(
            value=value,
            lower=lower,
            upper=upper,
            points=points,
            weights=(weights[positive_rows], weights[negative_rows]),
            normal=normal,
            intersecting=not value,
            status=model.fit.status,
            n_iter=model.fit.n_iter,
            method="auto",
            trace=None,
            bodies=(None, None),
        )

    def decision_function(self, X: KernelInput) -> Matrix:
        """Return the signed distance of each sample to the boundary, in units of the margin.

        Parameters
        ----------
        X : array_like or sparse matrix of shape (n_samples, n_features)
            Or the objects that the kernel takes.

        Returns
        -------
        ndarray
            For two classes, of shape (n_samples,), where a value >= 0 means ``classes_[1]``.
            For more, one-vs-rest scores of shape (n_samples, n_classes) or, with
            ``decision_function_shape="ovo"``, the values of shape (n_samples, n_class_pairs).
        """
        self._get_expansion()
        if len(self.classes_) == 2:
            return self._evaluate_functions(X)[:, 0]
        if self.decision_function_shape == "ovo":
            return self._evaluate_functions(X)
        return self._evaluate_functions(X, self._compute_class_scores)

    def predict(self, X: KernelInput) -> NDArray[Any]:
        """Predict the class of each sample.

        Parameters
        ----------
        X : array_like or sparse matrix of shape (n_samples, n_features)
            Or the objects that the kernel takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        class_indices = self._evaluate_functions(X, self._predict_class_indices)
        return self.classes_.take(class_indices)

    def _predict_class_indices(self, values: Matrix) -> NDArray[Any]:
        if len(self.classes_) == 2:
            return values[:, 0] >= 0
        scores = (
            self._compute_class_scores(values) if self.break_ties else self._count_votes(values > 0)
        )
        return np.asarray(scores.argmax(axis=1))

    def _count_votes(self, is_positive: Mask) -> Matrix:
        """Count the binary models that predict each class.

        Class j is the negative class of j pairs. It starts with those j votes, and loses one for
        each of these pairs in which `is_positive` is true.
        """
        class_count = len(self.classes_)
        signs = _build_sign_matrix(class_count)
        return np.asarray((signs @ is_positive.T).T + np.arange(class_count))

    def _compute_class_scores(self, values: Matrix) -> Matrix:
        """Return each class's votes plus its summed decision values, mapped into (−1/3, 1/3)."""
        value_sums = (_build_sign_matrix(len(self.classes_)) @ values.T).T
        votes = self._count_votes(values >= 0)  # scikit-learn's scores count 0 as positive
        return np.asarray(votes + value_sums / (3 * (np.abs(value_sums) + 1)))


@cache
def _build_coef_rows(class_count: int) -> Indices:
    """Return the row of `dual_coef_` for the positive and for the negative class of each pair."""
    positive, negative = np.triu_indices(class_count, 1)
    return np.array([negative - 1, positive])


@cache
def _build_sign_matrix(class_count: int) -> Any:
    """Return the (n_classes, n_class_pairs) matrix with +1 and −1 for the classes of each pair."""
    class_indices = np.transpose(np.triu_indices(class_count, 1)).ravel()
    signs = np.tile([1.0, -1.0], len(class_indices) // 2)
    matrix = csc_array((signs, class_indices, np.arange(0, len(class_indices) + 1, 2)))
    return matrix.toarray() if class_count <= _MAX_DENSE_CLASS_COUNT else matrix
