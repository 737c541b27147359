"""Linear `HullSVC` and `NuSVC` on overlapping classes with many rows or columns."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from polydist import ReducedHull, critical_mu, distance
from polydist._utils.cost_model import MAX_CLOSEST_PAIR_CORE_SETS
from polydist.svm import SVC, HullSVC, NuSVC
from tests.svm.test_defaults import make_one_hot_table

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def solve_critical_mu_program(X, y, sample_weight):
    """Maximize the total weight of a common point of both classes, with HiGHS."""
    X = sparse.csr_array(X)
    X = X / np.maximum(abs(X).max(axis=0).toarray(), 1.0)
    constraints = sparse.hstack([X, np.ones((len(y), 1))]).T * (2.0 * y - 1)
    bounds = np.c_[np.zeros(len(y)), sample_weight]
    zeros = np.zeros(constraints.shape[0])
    return -1 / linprog(-1.0 * y, A_eq=constraints, b_eq=zeros, bounds=bounds).fun


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("scale", [1, 1e9])
def test_critical_mu_of_many_rows_matches_the_linear_program(scale, has_ties):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (900, 6)).astype(float) if has_ties else rng.normal(size=(900, 6))
    y = (X - X.mean(axis=0)).sum(axis=1) + rng.normal(size=900) > 0
    weights = rng.choice([0, 0.3, 1, 2], size=900)
    expected = solve_critical_mu_program(X, y, weights)
    X[:, 0] *= scale
    actual = critical_mu(X[y], X[~y], sample_weight=(weights[y], weights[~y]))
    assert actual == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("scale", "is_dense"), [(1, False), (1, True), (1e6, False)])
def test_automatic_mu_on_wide_one_hot_rows(scale, is_dense):
    X, y = make_one_hot_table(1500, 1050, scale)
    X[:, [1]] /= 10
    expected_mu = solve_critical_mu_program(X, y, np.ones(len(y))) / 2
    X = X.toarray() if is_dense else X
    model = HullSVC().fit(X, y)
    assert 0.9 * expected_mu < model.mu_ <= expected_mu * (1 + 1e-9)
    expected = SVC(kernel="linear", C=model.C_).fit(X, y)
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X), abs=0.05)
    if is_dense:
        p, q = model.distance_.points
        assert np.linalg.norm(p - q) == pytest.approx(model.distance_.value)


def test_a_large_column_does_not_multiply_the_rounds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 8))
    y = X[:, 1:].sum(axis=1) + 2 * rng.normal(size=len(X)) > 0
    X[:, 0] *= 1e5
    model = NuSVC(nu=0.7, kernel="linear").fit(X, y)
    expected = SVC(kernel="linear", C=model.C_).fit(X, y)
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-4)
    weights = np.arange(len(X)) % 5 > 0
    weighted = NuSVC(nu=0.7, kernel="linear").fit(X, y, weights)
    hulls = (ReducedHull(X[rows], weighted.mu_, sample_weight=weights[rows]) for rows in (y, ~y))
    result = distance(*hulls)
    assert MAX_CLOSEST_PAIR_CORE_SETS <= result.n_iter < MAX_CLOSEST_PAIR_CORE_SETS + 10
    assert result.value == pytest.approx(weighted.distance_.value)
