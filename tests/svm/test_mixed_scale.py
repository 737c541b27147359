"""Linear models on wide rows that have a few very large columns."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from polydist import distance
from polydist.svm import (
    SVC,
    SVR,
    CoreVectorMachine,
    HullSVC,
    NuSVC,
    NuSVR,
    load_model,
    save_model,
    solution_path,
)
from tests.svm.test_defaults import make_one_hot_table

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def pad_columns(X):
    """Append zero columns, which change no model but exceed the limit for explicit coordinates."""
    return sparse.hstack([X, sparse.csr_array((X.shape[0], 3000))], format="csr")


@pytest.mark.parametrize("scale", [1e5, 1e9])
@pytest.mark.parametrize("estimator_class", [SVC, NuSVC, HullSVC, SVR, NuSVR, CoreVectorMachine])
def test_wide_fit_equals_the_fit_on_explicit_coordinates(estimator_class, scale):
    X, y = make_one_hot_table(450, 30, scale)
    inputs = pad_columns(X)
    actual = estimator_class(kernel="linear", tol=1e-4).fit(inputs, y)
    expected = estimator_class(kernel="linear", tol=1e-2).fit(X, y)
    method = "predict" if estimator_class in (SVR, NuSVR) else "decision_function"
    values = getattr(actual, method)(inputs)
    assert actual.gap_ < 2e-4
    assert values == pytest.approx(getattr(expected, method)(X), abs=0.02)
    assert values == pytest.approx(inputs @ actual.coef_[0] + actual.intercept_)


def test_moderately_large_column_does_not_slow_the_solver():
    X, y = make_one_hot_table(900, 3500, 30)
    model = SVC(kernel="linear").fit(X, y)
    assert model.gap_ < 1e-3
    assert model.n_iter_[0] < 20 * len(y)


@pytest.mark.parametrize("estimator_class", [SVC, HullSVC])
def test_sparse_and_dense_wide_input_give_the_same_model(estimator_class):
    X, y = make_one_hot_table(300, 3500, 1e5)
    actual, expected = (estimator_class(kernel="linear").fit(rows, y) for rows in (X, X.toarray()))
    assert actual.decision_function(X.toarray()) == pytest.approx(expected.decision_function(X))
    p, q = expected.distance_.points
    assert np.linalg.norm(p - q) == pytest.approx(expected.distance_.value)


def test_wide_dense_columns_beside_a_large_one():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3100)), np.arange(60) % 2
    X[:, 7] *= 1e8
    model = SVC(kernel="linear").fit(X, y)
    assert (2 * y - 1) * model.decision_function(X) == pytest.approx(1, abs=1e-6)


def test_sparse_input_too_large_for_a_dense_copy(monkeypatch):
    X, y = make_one_hot_table(450, 140, 1e6)
    expected = SVC(kernel="linear").fit(X, y)
    monkeypatch.setattr("polydist.kernels._vector.features._MAX_DENSIFIED_ENTRIES", 1000)
    actual = SVC(kernel="linear").fit(X, y)
    assert actual.decision_function(X) == pytest.approx(expected.decision_function(X), abs=0.02)


def test_distance_bounds_contain_the_distance_of_explicit_coordinates():
    X, y = make_one_hot_table(200, 30, 1e6)
    inputs = pad_columns(X)
    actual = distance(inputs[y == 1], inputs[y == 0], mu=0.015, kernel="linear")
    expected = distance(X[y == 1].toarray(), X[y == 0].toarray(), mu=0.015)
    assert 0.9999 * expected.value < actual.lower <= expected.upper
    assert expected.lower <= actual.upper < 1.0001 * expected.value
    assert distance(inputs[y == 1], inputs[y == 0], kernel="linear").intersecting


def test_approximate_path_reaches_max_c():
    X, y = make_one_hot_table(60, 30, 1e5)
    path = solution_path(pad_columns(X), y, kernel="linear", tol=1e-2, max_C=1)
    assert path.at(C=1).gap_ < 1e-2


def test_max_iter_limits_the_pivots():
    X, y = make_one_hot_table(450, 3500, 1e5)
    with pytest.warns(ConvergenceWarning, match="Increase max_iter"):
        model = SVC(kernel="linear", max_iter=20).fit(X, y)
    assert model.n_iter_ == 20


@pytest.mark.parametrize("estimator_class", [SVC, HullSVC, CoreVectorMachine])
def test_model_file_restores_a_multiclass_model(estimator_class, tmp_path):
    X, y = make_one_hot_table(60, 3500, 1e5)
    model = estimator_class(kernel="linear").fit(X, y + np.arange(60) % 2)
    save_model(model, tmp_path / "model.npz")
    restored = load_model(tmp_path / "model.npz")
    assert np.array_equal(restored.decision_function(X), model.decision_function(X))
    assert np.array_equal(restored.coef_, model.coef_)
