"""The exact path against known results, LIBSVM, and the duality gap."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, eye_array
from sklearn import svm
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from polydist import critical_mu
from polydist.kernels import Function, Heat, Spectrum
from polydist.svm import SVC, HullSVC, solution_path
from polydist.svm._path import problem, record
from polydist.svm._path.tracker import PathTracker
from tests.support import load_cases, require_data_file
from tests.svm.path.support import (
    compute_gaussian_gram,
    compute_relative_gap,
    get_breakpoints_and_midpoints,
    load_mixture,
    make_imbalanced_moons,
    make_large_degenerate_instance,
    make_tied_instance,
)

SIX_POINTS = [[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, -1, -1, -1]
INSTANCE_COUNT = int(os.environ.get("PATH_INSTANCES", 200))


@pytest.mark.parametrize(
    "case", [c for c in load_cases("svm") if "path" in c.values[0]["input"]["model"]]
)
def test_known_answers(case):
    inputs = case["input"]
    path = solution_path(inputs["X"], inputs["y"], kernel=inputs["params"]["kernel"])
    actual = [path.at(C=C).decision_function(inputs["X_test"]) for C in inputs["params"]["C"]]
    np.testing.assert_allclose(actual, case["expect"]["decision"], atol=1e-12)


def test_every_segment_of_tied_instances_is_optimal():
    for seed in range(INSTANCE_COUNT):
        parameters, X, K, y, sample_weight = make_tied_instance(seed)
        path = solution_path(X, y, sample_weight=sample_weight, **parameters)
        assert path.end in ("separated", "touching"), seed
        assert (np.diff(path.Cs) > 0).all(), seed
        gaps = [
            compute_relative_gap(K, y, sample_weight, C, path.weights_at(C=C))
            for C in get_breakpoints_and_midpoints(path)
        ]
        assert max(*gaps, path.gaps.max()) < 1e-8, seed
        for C, weights, b in zip(path.Cs, path.weights, path.intercepts, strict=True):
            assert compute_relative_gap(K, y, sample_weight, C, weights, b) < 1e-8, seed


@pytest.mark.parametrize("seed", [10, 173, 270, 388, 480, 571, 794, 860, 990, 1092, 1195, 3208])
def test_many_ties_and_near_duplicate_rows(seed, monkeypatch):
    monkeypatch.setattr(record, "_MAX_STORED_WEIGHTS", 0)
    parameters, X, K, y, sample_weight = make_large_degenerate_instance(seed)
    path = solution_path(X, y, sample_weight=sample_weight, **parameters)
    assert path.max_C > 1e5
    Cs = get_breakpoints_and_midpoints(path)
    for C in Cs[Cs < 1e4][::7]:
        assert compute_relative_gap(K, y, sample_weight, C, path.weights_at(C=C)) < 1e-8


def test_models_at_C_and_mu_match_a_direct_fit():
    for seed in range(INSTANCE_COUNT // 5):
        parameters, X, _, y, sample_weight = make_tied_instance(seed)
        path = solution_path(X, y, sample_weight=sample_weight, **parameters)
        for C in get_breakpoints_and_midpoints(path)[::4]:
            expected = (
                SVC(C=C, tol=1e-10, **parameters).fit(X, y, sample_weight).decision_function(X)
            )
            np.testing.assert_allclose(path.at(C=C).decision_function(X), expected, atol=1e-6)
        mus = path.mus
        for mu in np.append(mus, (mus[1:] + mus[:-1]) / 2)[::4]:
            expected = HullSVC(mu, tol=1e-10, **parameters).fit(X, y, sample_weight).distance_.value
            assert path.at(mu=mu).distance_.value == pytest.approx(expected, rel=1e-6), seed


def test_events_match_the_weights():
    for seed in range(60):
        parameters, X, _, y, sample_weight = make_tied_instance(seed)
        path = solution_path(X, y, sample_weight=sample_weight, **parameters)
        Cs = np.concatenate([[0], path.Cs, 2 * path.Cs[-1:]])
        scaled_weights = [abs(path.weights_at(C=C)) / C for C in (Cs[1:] + Cs[:-1]) / 2]
        names = np.array(["outside", "margin", "inside"])
        statuses = [
            names[1 * (a > 1e-12) + ((a > sample_weight - 1e-12) & (sample_weight > 0))]
            for a in scaled_weights
        ]
        assert path.events == [
            (k, row, statuses[k][row], statuses[k + 1][row])
            for k in range(len(path.Cs))
            for row in np.flatnonzero(statuses[k] != statuses[k + 1])
        ], seed


def test_six_points_on_a_line():
    path = solution_path(*SIX_POINTS, kernel="linear")
    np.testing.assert_allclose(path.mus, [1 / 3, 1 / 2, 1 / 2, 1, 1])
    np.testing.assert_allclose(path.Cs[1:3], [1 / 32, 1 / 24])
    np.testing.assert_allclose(path.distances, [16 / 3, 4, 4, 2, 2])
    np.testing.assert_allclose(path.weights_at(mu=0.75), [0.75, 0.25, 0, -0.75, -0.25, 0])
    assert path.at(C=1 / 12).intercept_ == pytest.approx(-1 / 3)
    assert path.at(C=np.inf).margin_ == pytest.approx(1) == path.at(mu=7).margin_
    assert (path.end, path.max_C, path.min_mu) == ("separated", np.inf, pytest.approx(1 / 3))
    assert path.to_frame().loc[0, "entering"] == [2, 5]


def test_the_mixture_path_is_that_of_svmpath():
    reference = pd.read_csv(require_data_file("mixture/mixture_path_rbf1.csv"))
    path = solution_path(*load_mixture(), gamma=1, max_C=1e4)
    np.testing.assert_allclose(path.lambdas, reference["lambda"], rtol=1e-6)
    np.testing.assert_allclose(2 / path.mus, reference["sum_alpha"], rtol=1e-6)
    np.testing.assert_array_equal(path.training_errors, reference["errors"])
    assert path.end == "max_C"


@pytest.mark.parametrize(
    ("parameters", "first_lambda", "min_errors"),
    [
        ({"gamma": 5}, 10.29731966, 1),
        ({"gamma": 1}, 18.66418430, 12),
        ({"gamma": 0.5}, 23.34490521, 21),
        ({"gamma": 0.1}, 24.46272761, 33),
        ({"kernel": "linear"}, 421.8380405, 51),
    ],
)
def test_other_kernels_on_the_mixture(parameters, first_lambda, min_errors):
    path = solution_path(*load_mixture(), max_C=1e4, **parameters)
    assert path.lambdas[0] == pytest.approx(first_lambda, rel=1e-9)
    assert path.training_errors.min() == min_errors
    assert path.gaps.max() < 1e-9


@pytest.mark.parametrize(
    "parameters", [{"gamma": 2}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}]
)
def test_breakpoint_arrays_agree_with_libsvm(parameters):
    X, y = make_imbalanced_moons()
    X, sample_weight = X + 3, np.random.default_rng(0).uniform(0.2, 2, len(y))
    all_parameters = {
        "class_weight": {1: 0.7, -1: 1},
        **parameters,
        "gamma": parameters.get("gamma", 0.2),
    }
    path = solution_path(X, y, sample_weight=sample_weight, max_C=3, **all_parameters)
    for k in range(0, len(path.Cs) - 1, 25):
        reference = svm.SVC(C=path.Cs[k], tol=1e-9, **all_parameters).fit(X, y, sample_weight)
        model, scores = path.at(C=path.Cs[k]), reference.decision_function(X)
        np.testing.assert_allclose(model.decision_function(X), scores, atol=5e-3)
        assert path.intercepts[k] == pytest.approx(model.intercept_[0], abs=1e-8)
        assert (path.margins[k], path.mus[k]) == pytest.approx((model.margin_, model.mu_))
        assert path.training_errors[k] == pytest.approx(sample_weight @ (model.predict(X) != y))


def test_the_path_ends_where_the_hulls_touch():
    X, y = make_imbalanced_moons()
    path = solution_path(X, y, kernel="linear")
    assert path.end == "touching"
    assert path.max_mu == pytest.approx(critical_mu(X[y > 0], X[y < 0]), rel=1e-9)
    assert path.at(C=1e6).gap_ < 1e-8
    for arguments in ({"mu": path.max_mu}, {"C": np.inf}):
        with pytest.raises(ValueError, match="hulls touch at mu"):
            path.at(**arguments)


def test_classes_with_equal_means_have_no_breakpoint():
    path = solution_path([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, 0, 0], kernel="linear")
    assert (path.end, path.weights.shape, path.events) == ("touching", (0, 4), [])
    assert not path.at(C=3).coef_.any()
    assert "w = 0" in repr(path)


@pytest.mark.parametrize("gamma", [30, 1, 0.02])
def test_unstored_weights_are_reconstructed(gamma, monkeypatch):
    monkeypatch.setattr(record, "_MAX_STORED_WEIGHTS", 0)
    X, y = make_imbalanced_moons()
    path, K = solution_path(X, y, gamma=gamma, max_C=1e5), compute_gaussian_gram(X, X, gamma)
    for C in get_breakpoints_and_midpoints(path)[::5]:
        assert compute_relative_gap(K, y, np.ones(len(y)), C, path.weights_at(C=C)) < 1e-8
    k = len(path.Cs) // 3
    np.testing.assert_allclose(path.weights[k], path.weights_at(C=path.Cs[k]), atol=1e-6)


def test_storage_is_proportional_to_the_event_count():
    X, y = make_imbalanced_moons(600)
    path = solution_path(X, y, gamma=60, max_C=100)
    stored = pickle.dumps(path)
    assert len(stored) < 200 * len(path.events) + 200 * len(y) < path.weights.nbytes / 10
    np.testing.assert_array_equal(pickle.loads(stored).weights_at(C=1), path.weights_at(C=1))


def test_numerical_drift_triggers_a_restart(monkeypatch):
    X, y = make_imbalanced_moons()
    reference_path, advance, calls = (
        solution_path(X, y, gamma=2, max_C=100),
        PathTracker.advance,
        [],
    )

    def advance_with_drift(tracker, min_lambda):
        calls.append(min_lambda)
        if len(calls) == 3:
            tracker.active_set.R[1, 1] *= 1.001
        return advance(tracker, min_lambda)

    monkeypatch.setattr(PathTracker, "advance", advance_with_drift)
    path, K = solution_path(X, y, gamma=2, max_C=100), compute_gaussian_gram(X, X, 2)
    assert len(path._record.batches) > len(reference_path._record.batches)
    np.testing.assert_allclose(path.Cs, reference_path.Cs, rtol=1e-6)
    for C in get_breakpoints_and_midpoints(path):
        assert compute_relative_gap(K, y, np.ones(len(y)), C, path.weights_at(C=C)) < 1e-8


def test_path_stops_where_rounding_error_dominates():
    X, y = load_breast_cancer(return_X_y=True)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 30)))[0]
    X = X @ rotation  # every column now contains the directions of small variance
    with pytest.warns(ConvergenceWarning, match="rounding.*Scale the features"):
        path = solution_path(X, y, kernel="linear", max_C=1e9)
    assert path.end == "rounding"
    assert path.max_C > 100
    assert path.at(C=100).gap_ < 1e-6 >= path.gaps.max()


def test_a_matrix_in_single_precision():
    X, y = make_imbalanced_moons(200)
    K = compute_gaussian_gram(X, X, 1)
    double, single = (
        solution_path(K.astype(kind), y, kernel="precomputed", max_C=1e4) for kind in "df"
    )
    assert (double.ridge, single.end) == (0, "max_C")
    assert 0 < single.ridge < 1e-6
    assert single.at(C=100).gap_ < 1e-4
    Cs = np.geomspace(0.01, 100, 20)
    np.testing.assert_allclose(single.cross_validate()(Cs), double.cross_validate()(Cs))


def test_rounding_error_is_not_reported_as_touching(monkeypatch):
    start = PathTracker.start

    def start_with_large_error(tracker):  # at this λ the first event is below the rounding error
        initial = start(tracker)
        return tracker.restart(initial.weights[0], initial.lambdas[0])

    monkeypatch.setattr(PathTracker, "start", start_with_large_error)
    assert solution_path(*make_imbalanced_moons(), gamma=1).end != "touching"


def test_strings_and_nodes():
    rng = np.random.default_rng(0)
    strings = ["".join(rng.choice(list("ACGT"), 12)) for _ in range(24)]
    nodes, y = [f"n{i}" for i in range(24)], np.arange(24) < 9
    kernel_on_cycle = Heat([(nodes[i - 1], nodes[i]) for i in range(24)], t=2.0)
    for X, kernel in (strings, Spectrum(k=2)), (nodes, kernel_on_cycle):
        path = solution_path(X, y, kernel=kernel, max_C=10)
        expected = SVC(C=2, kernel=kernel, tol=1e-12).fit(X, y).decision_function(X)
        np.testing.assert_allclose(path.at(C=2).decision_function(X), expected, atol=1e-7)


def test_max_pieces():
    X, y = make_imbalanced_moons()
    with pytest.warns(ConvergenceWarning, match="max_pieces=70"):
        path = solution_path(X, y, max_pieces=70)
    assert path.end == "max_pieces"
    assert 60 < len(path.gaps) <= 70
    with pytest.raises(ValueError, match="larger max_pieces"):
        path.at(C=2 * path.max_C)


@pytest.mark.parametrize(("length", "weight"), [(1e-40, 1), (1e40, 1), (1, 1e-30), (1, 1e30)])
def test_scale_invariance(length, weight):
    X, y = make_imbalanced_moons(60)
    unscaled = solution_path(X, y, kernel="linear")
    path = solution_path(X * length, y, kernel="linear", sample_weight=weight)
    np.testing.assert_allclose(path.Cs * length**2 * weight, unscaled.Cs, rtol=1e-8)


def test_duplicate_rows_equal_sample_weights():
    X, y = make_imbalanced_moons(45)
    counts = np.arange(45) % 4
    weighted = solution_path(X, y, gamma=1, sample_weight=counts, max_C=100)
    X, y = X.repeat(counts, axis=0), y.repeat(counts)
    for inputs, kernel in (
        (X, "rbf"),
        (csr_array(X), "rbf"),
        (compute_gaussian_gram(X, X, 1), "precomputed"),
    ):
        path = solution_path(inputs, y, kernel=kernel, gamma=1, max_C=100)
        np.testing.assert_allclose(path.Cs, weighted.Cs, rtol=1e-8)


def test_model_on_thousands_of_duplicate_rows_matches_weighted_fit():
    X, y = make_imbalanced_moons(45)
    X, y, counts = np.r_[X, X[:5]], np.r_[y, -y[:5]], 20 + np.arange(50)
    model = solution_path(X.repeat(counts, axis=0), y.repeat(counts), gamma=1, max_C=1).at(C=0.1)
    reference = svm.SVC(C=0.1, gamma=1, tol=1e-9).fit(X, y, counts)
    assert model.gap_ < 1e-9
    np.testing.assert_allclose(
        model.decision_function(X), reference.decision_function(X), atol=1e-5
    )


def test_strings_with_a_callable_kernel():
    strings, y = ["hull", "ball", "bull", "hall", "cone", "core", "bone", "hull"], list("aaaabbbb")
    kernel = Function(lambda S, T: [[len({*s} & {*t}) for t in T] for s in S])
    path = solution_path(strings, y, kernel=kernel)
    expected = SVC(C=0.4, kernel=kernel, tol=1e-12).fit(strings, y).decision_function(["corn"])
    assert path.at(C=0.4).decision_function(["corn"]) == pytest.approx(expected)
    assert path.validate(["bore", "hill"], ["b", "a"]).best_error == 0
    assert path.cross_validate(2).best_model.predict(["cone"]) == ["b"]


def test_path_copies_its_input_and_keeps_feature_names():
    X, y = make_imbalanced_moons(30)
    table = pd.DataFrame(X, columns=["u", "v"])
    paths = [solution_path(inputs, y) for inputs in (table, X)]
    before = [path.at(C=1).intercept_ for path in paths]
    table.iloc[:], X[:], y[:] = 0.0, 0.0, 0
    assert [path.at(C=1).intercept_ for path in paths] == before
    assert paths[0].at(C=1).feature_names_in_.tolist() == ["u", "v"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solution_path(SIX_POINTS[0], [0, 1, 2] * 2), "two classes"),
        (lambda: solution_path(SIX_POINTS[0], [0] * 6), "greater than one"),
        (lambda: solution_path(*SIX_POINTS, max_C=np.nan), "max_C"),
        (lambda: solution_path(*SIX_POINTS, tol=1), "tol"),
        (lambda: solution_path(*SIX_POINTS, max_pieces=0), "max_pieces"),
        (lambda: solution_path([[1, 2], [2, 1]], [0, 1], kernel="precomputed"), "indefinite"),
        (lambda: solution_path(*SIX_POINTS).at(), "either C or mu"),
        (lambda: solution_path(*SIX_POINTS).at(C=1, mu=1), "either C or mu"),
        (lambda: solution_path(*SIX_POINTS).at(C=-1), "number > 0"),
        (lambda: solution_path(*SIX_POINTS).at(mu=0.1), "mu >= 0.333"),
        (lambda: solution_path(*make_imbalanced_moons(), max_C=1).at(C=50), "larger max_C"),
        (
            lambda: solution_path(*make_imbalanced_moons(problem.MAX_EXACT_PATH_POINTS + 1)),
            "tol=1e-3",
        ),
        (lambda: solution_path(range(9000), [0, 1] * 4500, kernel=Heat(eye_array(9000))), "8,000"),
    ],
)
def test_invalid_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
