"""Recompute an estimator's gap and bounds from its public attributes, in exact arithmetic.

Gaussian kernel values have 60 digits, heat kernel values come from ``scipy.linalg.expm``, and
everything else is rational. The only tolerances are for the rounding of the attributes themselves
to float64.
"""

import decimal
import math
import warnings
from fractions import Fraction
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.linalg import expm
from sklearn.exceptions import ConvergenceWarning

from polydist.kernels import Gaussian, Graph, Heat, Linear
from polydist.svm import (
    SVC,
    SVDD,
    SVR,
    CoreVectorMachine,
    HullSVC,
    NodeClassifier,
    NuSVC,
    NuSVR,
    OneClassSVM,
)

EPS = Fraction(1, 2**52)
SUM_RTOL = Fraction(1, 10**12)  # solvers round weights this close to a bound
ESTIMATOR_CLASSES = [SVC, SVC, NuSVC, HullSVC, SVR, NuSVR, OneClassSVM, SVDD, CoreVectorMachine]
CLASSIFIER_CLASSES = [SVC, SVC, NuSVC, HullSVC, CoreVectorMachine]
WIDE_COLUMN_COUNT = 3001  # too many for explicit coordinates
DECIMAL_CONTEXT = decimal.Context(prec=60)

to_exact = np.frompyfunc(Fraction, 1, 1)


def generate_rows(rng):
    """Return a few rows with column scales from 1e-8 to 1e8, offsets, zeros and duplicates."""
    shape = rng.integers(4, 11), rng.integers(1, 4)
    X = rng.normal(size=shape).round(rng.choice([0, 1, 17]))
    X += (rng.random(shape[1]) < 0.3) * rng.choice([-1, 1]) * 10 ** rng.uniform(0, 6, shape[1])
    X *= 10 ** (rng.uniform(-8, 8, shape[1]) * (rng.random(shape[1]) < 0.6))
    return X * (rng.random(shape) < rng.choice([0.6, 1, 1]))


def generate_estimator(rng, total_weight, classes=ESTIMATOR_CLASSES):
    estimator = rng.choice(classes)()
    parameters = {
        "kernel": str(rng.choice(["linear", "linear", "rbf", "poly"])),
        "degree": 2,
        "coef0": 1.0,
        "C": None if isinstance(estimator, SVDD) else 10 ** rng.uniform(-2, 3),
        "nu": rng.uniform(0.05, 0.6),
        "mu": "auto" if rng.random() < 0.5 else rng.uniform(2.5, 8) / total_weight,
        "epsilon": rng.choice([0, 0.3]),
    }
    if isinstance(estimator, SVC) and rng.random() < 0.2:
        parameters["C"] = rng.choice([1e12, math.inf])
    return estimator.set_params(**{k: v for k, v in parameters.items() if hasattr(estimator, k)})


def compute_heat_gram(kernel, nodes):
    adjacency = kernel.graph.adjacency.toarray()
    factor = expm(kernel.t / 2 * (adjacency - np.diag(adjacency.sum(axis=1))))[nodes]
    if kernel.normalize:
        factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    return to_exact(factor) @ to_exact(factor).T  # exactly positive semidefinite


def compute_exact_gram(kernel, X):
    if isinstance(kernel, Heat):
        return compute_heat_gram(kernel, X.astype(int))
    products = X @ X.T
    if isinstance(kernel, Linear):
        return products
    gamma = Fraction(kernel.gamma)
    if not isinstance(kernel, Gaussian):
        return (gamma * products + Fraction(kernel.coef0)) ** kernel.degree
    gram = np.empty_like(products)
    for i, j in combinations_with_replacement(range(len(X)), 2):
        exponent = max(gamma * (2 * products[i, j] - products[i, i] - products[j, j]), -150)
        value = DECIMAL_CONTEXT.exp(DECIMAL_CONTEXT.divide(*exponent.as_integer_ratio()))
        gram[i, j] = gram[j, i] = Fraction(round(Fraction(value) * 2**190), 2**190)
    return gram


def make_feasible(weights, lower, upper, total):
    """Return exactly feasible weights, after checking that `weights` are so up to rounding."""
    feasible = np.minimum(np.maximum(weights, lower), upper)
    deficit = total - feasible.sum()
    slack = (upper if deficit > 0 else lower) - feasible
    for i in np.argsort(-np.minimum(upper - feasible, feasible - lower)):
        step = min(deficit, slack[i], key=abs)
        feasible[i] += step
        deficit -= step
    assert abs(feasible - weights).sum() + abs(deficit) <= abs(weights).sum() / 10**11
    return feasible


def minimize_over_reduced_hull(values, max_weights):
    minimum, remaining = 0, Fraction(1)
    for i in np.argsort(values):
        weight = min(max_weights[i], remaining)
        minimum += weight * values[i]
        remaining -= weight
    return minimum + remaining * values.max()


class ClassPairView:
    """The attributes of one class pair of a multiclass `model`, as those of a binary estimator."""

    def __init__(self, model, y, pair_index, positive, negative):
        self._model = model
        self._pair_index = pair_index
        self.rows = np.flatnonzero((y == positive) | (y == negative))
        support_classes = y[model.support_]
        columns = np.flatnonzero(np.isin(model.support_, self.rows))
        coef_rows = np.where(support_classes[columns] == positive, negative - 1, positive)
        self.support_ = self.rows.searchsorted(model.support_[columns])
        self.dual_coef_ = model.dual_coef_[coef_rows, columns][np.newaxis]

    @property
    def __class__(self):
        return type(self._model)

    def __getattr__(self, name):
        value = getattr(self._model, name)
        if name in ("coef_", "intercept_"):
            return value[[self._pair_index]]
        return value[self._pair_index] if name in ("distance_", "mu_", "C_") else value


class ExactModel:
    """The function that the attributes of `model` describe, on the training rows `X`.

    `values` omits the intercept. `value_error` is the effect on a value of rounding the attributes,
    and `norm_error` is the effect on w of rounding ``dual_coef_``.
    """

    def __init__(self, model, X):
        self.model = model
        self.X = to_exact(X)
        # Newton's method stops on the gap, which is quadratic in the difference of w from Σ βᵢxᵢ.
        self.rtol = Fraction(1, 10**3 if isinstance(model, CoreVectorMachine) else 10**7)
        self.K = compute_exact_gram(model.kernel_, self.X)
        self.beta = to_exact(np.zeros(len(X)))
        self.beta[model.support_] = to_exact(model.dual_coef_[0])
        self.values = self.K @ self.beta
        self.squared_norm = self.beta @ self.values
        self.intercept = 0 if isinstance(model, SVDD) else Fraction(model.intercept_[0])
        self.norms = np.sqrt(self.K.diagonal().astype(float))
        term_size = Fraction(abs(self.beta.astype(float)) @ self.norms)
        self.norm_error = 32 * EPS * term_size
        self.value_error = 32 * EPS * abs(self.intercept)
        if isinstance(model.kernel_, Linear) and not isinstance(model, SVDD):
            w = to_exact(model.coef_[0, : X.shape[1]])
            self._check_normal_vector(w)
            self.values, self.squared_norm = self.X @ w, w @ w
            self.value_error += 32 * EPS * (abs(self.X) @ abs(w)).max()
        elif not isinstance(model.kernel_, Gaussian):  # the model may hold w in other coordinates
            self.value_error += Fraction(SUM_RTOL * term_size * self.norms.max())
            if isinstance(model, CoreVectorMachine):
                # The gap refers to that w, and bounds its distance from Σ βᵢφ(xᵢ).
                distance = math.sqrt(min(model.gap_, 1e-9) * abs(self.beta).sum())
                self.value_error += Fraction(distance * self.norms.max())

    def _check_normal_vector(self, w):
        """Check that ``dual_coef_ @ support_vectors_`` is ``coef_``, up to that sum's rounding."""
        column_scale = abs(self.X).max(axis=0)
        sum_error = abs(self.beta).sum() * column_scale * SUM_RTOL
        excess = np.maximum(abs(self.beta @ self.X - w) - sum_error, 0)
        assert excess @ column_scale <= (1 + abs(w) @ column_scale) * self.rtol

    def check_outputs(self, outputs):
        """Check the estimator's own decision values, up to the rounding of a kernel sum."""
        error = abs(to_exact(outputs) - self.values - self.intercept).max()
        sum_error = self.norm_error * Fraction(self.norms.max())
        assert error <= self.value_error + sum_error + (1 + abs(self.values).max()) * self.rtol

    def compute_dual_norm(self, beta):
        """Return ‖Σ βᵢφ(xᵢ)‖², minus what the rounding of β explains."""
        squared_norm = beta @ self.K @ beta
        return max(squared_norm - self.norm_error**2, 0)

    def check_gap(self, primal, dual):
        magnitude = max(abs(primal), abs(dual))
        reported_gap = Fraction(self.model.gap_ * (1 + 1e-6) + 1e-9)
        rounding_error = self.norm_error * (self.norm_error + 2 * Fraction(self.squared_norm**0.5))
        assert primal - dual <= reported_gap * magnitude + rounding_error, (
            f"gap_={self.model.gap_}, exact gap={float((primal - dual) / (magnitude or 1))}"
        )


def check_soft_margin(exact, signs, max_weights):
    lower, upper = np.minimum(signs * max_weights, 0), np.maximum(signs * max_weights, 0)
    beta = make_feasible(exact.beta, lower, upper, 0)
    losses = np.maximum(1 - signs * (exact.values + exact.intercept) - exact.value_error, 0)
    primal = exact.squared_norm / 2 + max_weights @ losses
    exact.check_gap(primal, signs @ beta - exact.compute_dual_norm(beta) / 2)


def check_squared_hinge(exact, signs, C):
    alphas = signs * exact.beta
    assert alphas.min() >= 0
    losses = np.maximum(1 - signs * (exact.values + exact.intercept) - exact.value_error, 0)
    primal = (exact.squared_norm + exact.intercept**2 + C @ losses**2) / 2
    dual_norm = exact.compute_dual_norm(exact.beta) + exact.beta.sum() ** 2
    # This is the dual value of the best multiple of the weights.
    exact.check_gap(primal, alphas.sum() ** 2 / (2 * (dual_norm + (alphas**2 / C).sum())))


def check_closest_pair(exact, signs, sample_weight):
    """Check that the bounds of ``distance_`` overlap those that its weights and normal prove."""
    result = exact.model.distance_
    mu = Fraction(min(exact.model.mu_, 1e9))
    if not isinstance(exact.model, SVC) and abs(round(1 / mu) * mu - 1) <= 1e-12:
        mu = Fraction(1, round(1 / mu))  # a reduced hull rounds such a mu to the unit fraction
    max_weights = np.minimum(mu * sample_weight, 1)
    beta = to_exact(np.zeros(len(signs)))
    for sign, weights in zip([1, -1], result.weights, strict=True):
        bounds = max_weights[signs == sign]
        beta[signs == sign] = sign * make_feasible(to_exact(weights), 0 * bounds, bounds, 1)
    values = exact.K @ beta
    squared_upper = squared_norm = beta @ values
    if result.normal is not None and isinstance(exact.model.kernel_, Linear):
        normal = to_exact(result.normal[: exact.X.shape[1]])
        values, squared_norm = exact.X @ normal, normal @ normal
    values -= values[0]
    width = sum(
        minimize_over_reduced_hull(sign * values[signs == sign], max_weights[signs == sign])
        for sign in (1, -1)
    )
    assert result.lower <= result.value <= result.upper
    assert Fraction(result.lower * (1 - 1e-9)) ** 2 <= squared_upper
    assert Fraction(result.upper * (1 + 1e-9)) ** 2 * squared_norm >= max(width, 0) ** 2
    return 1 - (result.lower / result.upper) ** 2 if result.upper else 0


def check_classifier(exact, y, sample_weight):
    model = exact.model
    signs = to_exact(2 * y - 1)
    if isinstance(model, CoreVectorMachine):
        check_squared_hinge(exact, signs, Fraction(model.C) * sample_weight)
        return
    distance_gap = check_closest_pair(exact, signs, sample_weight)
    is_c_svm = isinstance(model, SVC) or (getattr(model, "mu", 0) == "auto" and model.C_ == 1)
    if is_c_svm and math.isfinite(model.C_):
        check_soft_margin(exact, signs, Fraction(model.C_) * sample_weight)
    else:
        assert distance_gap <= model.gap_ + 1e-12


def check_regressor(exact, targets, sample_weight):
    model = exact.model
    max_weights = Fraction(model.C) * sample_weight
    epsilon = Fraction(model.epsilon_)
    beta = make_feasible(exact.beta, -max_weights, max_weights, 0)
    errors = abs(targets - exact.values - exact.intercept) - exact.value_error - 16 * EPS
    primal = exact.squared_norm / 2 + max_weights @ np.maximum(errors - epsilon, 0)
    dual = targets @ beta - exact.compute_dual_norm(beta) / 2
    if isinstance(model, NuSVR):
        max_l1_norm = Fraction(model.nu) * max_weights.sum()
        assert abs(beta).sum() <= max_l1_norm * (1 + 1e-11)
        primal += epsilon * max_l1_norm
    else:
        dual -= epsilon * abs(beta).sum()
    exact.check_gap(primal, dual)


def check_outlier_detector(exact, sample_weight):
    model = exact.model
    total = Fraction(model.nu) * sample_weight.sum()
    if isinstance(model, OneClassSVM):
        beta = make_feasible(exact.beta, 0 * sample_weight, sample_weight, total)
        losses = np.maximum(-exact.intercept - exact.values - exact.value_error, 0)
        primal = exact.squared_norm / 2 + total * exact.intercept + sample_weight @ losses
        if model.gap_ == 0:  # this also reports an optimum that is 0 up to rounding
            primal -= total**2 * exact.K.max() / 10**12
        exact.check_gap(primal - total * exact.value_error, -exact.compute_dual_norm(beta) / 2)
        return
    max_weights = sample_weight / total
    beta = make_feasible(exact.beta, 0 * max_weights, max_weights, 1)
    squared_distances = exact.K.diagonal() - 2 * exact.K @ beta + beta @ exact.K @ beta
    squared_radius = Fraction(model.radius_) ** 2
    primal = squared_radius + max_weights @ np.maximum(squared_distances - squared_radius, 0)
    center_error = 8 * exact.norm_error * Fraction(squared_distances.max() ** 0.5)
    exact.check_gap(primal - center_error, beta @ squared_distances)


def generate_sample_weight(rng, row_count):
    return 10 ** (rng.uniform(-1, 1, row_count) * (rng.random() < 0.4))


def generate_inputs(rng, X, padding_probabilities=(0.6, 0.2, 0.2)):
    """Return `X` as a dense or sparse matrix, with no, 130 or `WIDE_COLUMN_COUNT` total columns."""
    column_count = X.shape[1]
    padded_count = rng.choice([column_count, 130, WIDE_COLUMN_COUNT], p=padding_probabilities)
    inputs = np.pad(X, [(0, 0), (0, padded_count - column_count)])
    is_sparse = rng.random() < 0.5 or padded_count == WIDE_COLUMN_COUNT
    return sparse.csr_array(inputs) if is_sparse else inputs


def check_fit(model, inputs, X, y, sample_weight):
    """Fit `model` on `inputs`, and check its certificates on the equivalent rows `X`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            model.fit(inputs, y, sample_weight=sample_weight)
        except ValueError as error:
            if not any(cause in str(error) for cause in ("overlap", "infeasible", "is empty")):
                raise
            assert getattr(model, "mu", None) != "auto" or model.kernel == "linear"
            return
    assert bool(caught) == (model.gap_ > 1.01e-3)
    if model.gap_ > 0.99:  # the fit certifies nothing, and says so
        return
    sample_weight = to_exact(sample_weight)
    if (class_count := len(getattr(model, "classes_", ()))) > 2:
        outputs = model.set_params(decision_function_shape="ovo").decision_function(inputs)
        for index, (positive, negative) in enumerate(combinations(range(class_count), 2)):
            view = ClassPairView(model, y, index, positive, negative)
            exact = ExactModel(view, X[view.rows])
            exact.check_outputs(outputs[view.rows, index])
            labels = (y[view.rows] == positive).astype(int)
            check_classifier(exact, labels, sample_weight[view.rows])
        return

    exact = ExactModel(model, X)
    if not isinstance(model, SVDD):
        exact.check_outputs(getattr(model, "decision_function", model.predict)(inputs))
    if isinstance(model, SVR | NuSVR):
        check_regressor(exact, to_exact(y), sample_weight)
    elif isinstance(model, OneClassSVM | SVDD):
        check_outlier_detector(exact, sample_weight)
    else:
        check_classifier(exact, y, sample_weight)


def generate_binary_fit(rng, row_count):
    """Return an estimator of any class, its two-class labels or targets, and sample weights."""
    y = rng.permutation(np.arange(row_count) % 2)
    sample_weight = generate_sample_weight(rng, row_count)
    model = generate_estimator(rng, sample_weight.sum())
    if isinstance(model, SVR | NuSVR):
        y = y + rng.normal(size=row_count)
    return model, y, sample_weight


def check_certificates(rng):
    X = generate_rows(rng)
    model, y, sample_weight = generate_binary_fit(rng, len(X))
    check_fit(model, generate_inputs(rng, X), X, y, sample_weight)


def check_mixed_scale_certificates(rng):
    """Check a linear fit on wide rows that have one-hot columns beside the unscaled ones."""
    X = generate_rows(rng)
    X = np.hstack([X, np.eye(5)[rng.integers(5, size=len(X))]])
    model, y, sample_weight = generate_binary_fit(rng, len(X))
    inputs = generate_inputs(rng, X, padding_probabilities=(0, 0, 1))
    inputs = inputs.toarray() if rng.random() < 0.3 else inputs
    check_fit(model.set_params(kernel="linear"), inputs, X, y, sample_weight)


def check_multiclass_certificates(rng):
    X = generate_rows(rng)
    y = rng.permutation(np.arange(len(X)) % rng.integers(3, 5))
    sample_weight = generate_sample_weight(rng, len(X))
    model = generate_estimator(rng, sample_weight.sum() / 2, CLASSIFIER_CLASSES)
    check_fit(model, generate_inputs(rng, X), X, y, sample_weight)


def check_node_certificates(rng):
    """Check `NodeClassifier` on a weighted graph, which can have several components."""
    node_count = rng.integers(4, 13)
    is_edge = np.triu(rng.random((node_count, node_count)) < rng.uniform(0.1, 0.8), 1)
    weights = is_edge * 10 ** (rng.uniform(-3, 1, is_edge.shape) * (rng.random() < 0.5))
    nodes = rng.permutation(node_count)[: rng.integers(4, node_count + 1)]
    y = rng.permutation(np.arange(len(nodes)) % rng.integers(2, 4))
    model = NodeClassifier(
        Graph(sparse.csr_array(weights + weights.T)),
        t=10 ** rng.uniform(-2, 1),
        C=10 ** rng.uniform(-2, 3),
        normalize=bool(rng.random() < 0.7),
    )
    X = nodes.astype(float)
    check_fit(model, nodes.tolist(), X, y, generate_sample_weight(rng, len(nodes)))
