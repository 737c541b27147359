"""Class pairs that are solved in batches, against the general solvers and their certificates."""

import _thread
import threading
import tracemalloc

import numpy as np
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from threadpoolctl import threadpool_limits

from polydist.kernels import Gaussian
from polydist.kernels._cache import compute_symmetric_gram
from polydist.svm import SVC, NuSVC, _batch

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def generate_classes(row_count, feature_count, class_count, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count, size=row_count)
    centers = rng.normal(size=(class_count, feature_count)) * 2 / np.sqrt(feature_count)
    return centers[y] + rng.normal(size=(row_count, feature_count)), y


@pytest.fixture
def general_fits(monkeypatch):
    """The class labels of each pair that a general solver fits."""
    class_labels = []
    for estimator_class in SVC, NuSVC:

        def record_fit(self, problem, options, fit_binary=estimator_class._fit_binary):
            class_labels.append(problem.class_labels)
            return fit_binary(self, problem, options)

        monkeypatch.setattr(estimator_class, "_fit_binary", record_fit)
    return class_labels


@pytest.mark.parametrize(
    ("kernel", "shape", "convert"),
    [
        ("linear", (150, 3, 5), np.asarray),
        ("linear", (120, 200, 4), np.asarray),
        ("linear", (90, 4, 2), np.asarray),
        ("rbf", (200, 3, 12), np.asarray),
        ("rbf", (900, 20, 9), np.asarray),
        ("rbf", (300, 40, 3), lambda X: sparse.csr_array(X * (X > 1))),
        ("poly", (120, 30, 4), np.asarray),
        ("precomputed", (120, 5, 4), rbf_kernel),
        (laplacian_kernel, (120, 5, 4), np.asarray),
    ],
)
@pytest.mark.parametrize("estimator", [SVC(C=0.7), NuSVC(nu=0.48)], ids=["C", "nu"])
def test_batch_equals_general_solver(estimator, kernel, shape, convert, general_fits, monkeypatch):
    X, y = generate_classes(*shape)
    X = convert(X)
    sample_weight = np.random.default_rng(1).choice([0, 0.5, 1, 3], len(y))
    parameters = {"kernel": kernel, "tol": 1e-9, "class_weight": {1: 1.5}}
    model = clone(estimator).set_params(**parameters).fit(X, y, sample_weight)
    assert not general_fits
    monkeypatch.setattr(_batch, "_select_pairs", lambda *args: (None, []))
    expected = clone(model).fit(X, y, sample_weight)
    assert len(general_fits) == len(model.n_iter_)
    assert 0 <= model.gap_ <= 1e-9
    assert model.support_.tolist() == expected.support_.tolist()
    for name in "dual_coef_", "intercept_", "margin_", "mu_", "nu_", "C_":
        assert getattr(model, name) == pytest.approx(getattr(expected, name), abs=1e-6), name
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-6)
    distances = (np.atleast_1d(fitted.distance_) for fitted in (model, expected))
    for result, expected_result in zip(*distances, strict=True):
        assert result.lower <= expected_result.upper
        assert expected_result.lower <= result.upper <= result.lower * (1 + 1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("nu", [0.5, 0.73, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_nu_svc_on_classes_of_equal_size(kernel, nu, seed, monkeypatch):
    y = np.arange(100) % 5
    X = np.random.default_rng(seed).normal(size=(100, 6)) + 1.5 * np.eye(6)[y]
    parameters = {"kernel": kernel, "tol": 1e-9, "decision_function_shape": "ovo"}
    values = NuSVC(nu=nu, **parameters).fit(X, y).decision_function(X)
    if (kernel, nu) == ("linear", 0.5):
        # Some class has no free variable. LIBSVM's rounding errors then select the intercept.
        monkeypatch.setattr(_batch, "_select_pairs", lambda *args: (None, []))
        expected = NuSVC(nu=nu, **parameters).fit(X, y)
    else:
        expected = sklearn.svm.NuSVC(nu=min(nu, 1 - 1e-9), **parameters).fit(X, y)
    assert values == pytest.approx(expected.decision_function(X), abs=1e-4)


def test_max_iter_is_a_limit_for_each_pair(general_fits):
    X, y = generate_classes(200, 3, 4)
    step_counts = SVC().fit(X, y).n_iter_
    assert SVC(max_iter=step_counts.max()).fit(X, y).n_iter_.tolist() == step_counts.tolist()
    assert not general_fits
    with pytest.warns(ConvergenceWarning, match="iteration limit"):
        assert SVC(max_iter=5).fit(X, y).n_iter_.max() == 5


def test_gap_is_that_of_the_worst_pair_before_the_optimum(general_fits):
    X, y = generate_classes(1500, 30, 3)
    model = SVC(C=5, tol=0.05, decision_function_shape="ovo").fit(X, y)
    gaps = []
    for column, (i, j) in enumerate([(0, 1), (0, 2), (1, 2)]):
        signs = (y == i) * 1.0 - (y == j)
        weights = np.zeros(len(y))
        weights[model.support_] = model.dual_coef_[
            np.where(y[model.support_] == i, j - 1, i), np.arange(len(model.support_))
        ]
        weights[signs == 0] = 0
        values = model.kernel_(X) @ weights
        losses = (1 - signs * (values + model.intercept_[column]))[signs != 0].clip(0)
        primal = weights @ values / 2 + 5 * losses.sum()
        gaps.append(1 - (np.abs(weights).sum() - weights @ values / 2) / primal)
    assert not general_fits
    assert 1e-5 < model.gap_ <= 0.05
    assert model.gap_ == pytest.approx(max(gaps), rel=1e-6)


@pytest.mark.parametrize("shape", [(900, 600, 6), (1500, 8, 20)], ids=["stored", "computed"])
def test_result_is_independent_of_threads_and_batches(shape, monkeypatch):
    X, y = generate_classes(*shape)
    with threadpool_limits(1):
        expected = SVC().fit(X, y)
    monkeypatch.setattr(_batch, "PAIR_BATCH_NS", 1)
    with threadpool_limits(2):
        model = SVC().fit(X, y)
    for name in "dual_coef_", "intercept_", "n_iter_", "gap_":
        assert np.array_equal(getattr(model, name), getattr(expected, name)), name


def test_ill_conditioned_pairs_fall_back_to_the_general_solver(general_fits):
    X, y = generate_classes(90, 3, 3)
    X[y == 2, 0] *= 1e7
    model = SVC(kernel="linear").fit(X, y)
    assert general_fits == [(0, 2), (1, 2)]
    assert model.gap_ < 1e-6


@pytest.mark.parametrize(("cache_size", "expected_count"), [(10, 0), (6.5, 1)])
def test_general_solver_takes_over_if_the_gram_matrix_exceeds_the_cache(
    cache_size, expected_count, general_fits
):
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = rng.normal(size=(1000, 4)) + 3 * y[:, np.newaxis]
    model = SVC(cache_size=cache_size, tol=1e-8).fit(X, y)
    assert len(general_fits) == expected_count
    expected = SVC(tol=1e-8).fit(X, y).decision_function(X)
    assert model.decision_function(X) == pytest.approx(expected, abs=1e-6)


def test_small_penalty_gives_the_exact_optimum_without_free_variables():
    X, y = generate_classes(80, 8, 4)
    assert SVC(C=0.002).fit(X, y).gap_ < 1e-12


def test_paused_solver_reaches_the_optimum(monkeypatch, general_fits):
    X, y = generate_classes(3000, 12, 2)
    y[::3] = 1 - y[::3]
    call_results, solve_pairs = [], _batch.solve_pairs

    def record_call(*args):
        call_results.append(solve_pairs(*args))
        return call_results[-1]

    monkeypatch.setattr(_batch, "solve_pairs", record_call)
    model = SVC(C=30).fit(X, y)
    assert len(call_results) > 1
    assert not general_fits
    weights = np.zeros(len(y))
    weights[model.support_] = model.dual_coef_[0]
    assert SVC(C=30).fit_from_weights(X, y, weights).gap_ == pytest.approx(model.gap_, rel=1e-4)


@pytest.mark.parametrize("cache_size", [7, 12, 30])
def test_memory_limit_holds_for_all_threads(cache_size):
    X, y = generate_classes(1500, 100, 4)
    model = SVC(cache_size=cache_size).fit(X, y)
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < cache_size * 2**20 + 3 * X.nbytes


def test_ctrl_c_stops_threads_that_wait_for_a_workspace():
    X, y = generate_classes(40_000, 6, 40)
    SVC().fit(X[:200], y[:200])
    model, thread_count = SVC(C=100, cache_size=50), threading.active_count()
    timer = threading.Timer(0.1, _thread.interrupt_main)
    timer.start()
    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    timer.join()
    assert threading.active_count() == thread_count
    assert not hasattr(model, "gap_")


def test_symmetric_gram_matches_the_kernel():
    X, _ = generate_classes(700, 40, 2)
    gram = compute_symmetric_gram(Gaussian(gamma=0.03).lift(X, use_jit=True))
    assert np.array_equal(gram, gram.T)
    np.testing.assert_allclose(gram, rbf_kernel(X, gamma=0.03), rtol=0, atol=1e-14)
