"""The exact linear path on columns of very different magnitude, against fits at single C."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from polydist.svm import SVC, solution_path
from tests.svm.path.support import make_large_degenerate_instance


def make_table(scale, row_count=700, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 4))
    y = X.sum(axis=1) + rng.normal(size=row_count) > 0
    X[:, 0] += 6
    return X * [scale, 1, 1, 200], y


def fit_linear(X, y, C, sample_weight=None):
    return SVC(kernel="linear", C=C).fit(X, y, sample_weight)


@pytest.mark.parametrize("scale", [1e5, 1e9])
def test_path_is_complete_and_matches_single_fits(scale):
    X, y = make_table(scale)
    path = solution_path(X, y, kernel="linear")
    assert path.end == "touching"
    assert path.gaps.max() < 1e-7
    for k in np.linspace(100, len(path.Cs) - 1, 5).astype(int):
        expected = fit_linear(X, y, path.Cs[k])
        assert path.margins[k] == pytest.approx(expected.margin_, rel=1e-7)
        assert path.intercepts[k] == pytest.approx(expected.intercept_[0], abs=1e-6)
        assert path.training_errors[k] == (expected.predict(X) != y).sum()
    expected = fit_linear(X, y, 1.0)
    assert path.weights_at(C=1.0)[expected.support_] == pytest.approx(expected.dual_coef_[0])
    assert path.at(C=1.0).gap_ < 1e-8


def test_error_curves_match_single_fits():
    (X, y), (X_test, y_test) = make_table(1e7, 200), make_table(1e7, 500, seed=1)
    path = solution_path(X, y, kernel="linear")
    folds = list(StratifiedKFold(2).split(X, y))
    held_out, cross_validated = path.validate(X_test, y_test), path.cross_validate(folds)
    for C in 1e-3, 0.1, 10:
        assert held_out(C) == pytest.approx(1 - fit_linear(X, y, C).score(X_test, y_test))
        scores = [
            fit_linear(X[train], y[train], C).score(X[test], y[test]) for train, test in folds
        ]
        assert cross_validated(C) == pytest.approx(1 - np.mean(scores))


@pytest.mark.parametrize("seed", range(0, 100, 4))
def test_tied_instances_match_single_fits(seed):
    _, X, _, y, sample_weight = make_large_degenerate_instance(seed)
    rng = np.random.default_rng(seed)
    X = np.c_[X, rng.integers(0, 4, len(X))]
    X *= 10.0 ** rng.choice([0, 0, 2, 5], X.shape[1])
    path = solution_path(X, y, kernel="linear", sample_weight=sample_weight)
    assert path.max_C > 1
    for C in 1e-9, 1e-3, min(path.max_C, 100):
        expected = np.abs(fit_linear(X, y, C, sample_weight).dual_coef_).sum()
        assert np.abs(path.weights_at(C=C)).sum() == pytest.approx(expected, rel=1e-6, abs=0)
