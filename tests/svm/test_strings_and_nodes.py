"""String and graph kernels in every solver, and their accuracy on public data sets."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from sklearn import svm as sklearn_svm
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from polydist import distance, enclosing_ball, svm
from polydist.kernels import (
    CommuteTime,
    Heat,
    Mismatch,
    RandomWalk,
    ShortestPathGaussian,
    Spectrum,
    Subsequence,
    WeightedDegree,
)
from polydist.kernels._graph import kernels as graph_kernels
from polydist.kernels._graph.operators import ChebyshevOperator
from polydist.svm import SVC, NodeClassifier, heaviest_substrings
from tests.support import require_data_file

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
RNG = np.random.default_rng(0)
SEQUENCES = list(map("".join, RNG.choice(list("ACGT"), (60, 12))))
GRID = nx.grid_2d_graph(18, 18)
GRID_NODES = [list(GRID)[i] for i in RNG.permutation(324)[:60]]
BINARY_LABELS = np.arange(40) % 2

parametrize_kernels = pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (Spectrum(3), SEQUENCES),
        (Mismatch(3, 1, normalize=True), SEQUENCES),
        (Subsequence(3, 0.8), SEQUENCES),
        (WeightedDegree(2) + Spectrum(2, normalize=True), SEQUENCES),
        (Heat(GRID, 2, normalize=True), GRID_NODES),
        (CommuteTime(GRID) + 0.5 * RandomWalk(GRID), GRID_NODES),
    ],
)


@parametrize_kernels
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "HullSVC", "SVR", "NuSVR", "OneClassSVM", "SVDD"])
def test_estimator_matches_linear_fit_on_explicit_features(name, kernel, X):
    values, vectors = np.linalg.eigh(kernel(X))
    features = vectors * np.sqrt(np.maximum(values, 0))
    model = clone(getattr(svm, name)(kernel=kernel, tol=1e-9))
    if name == "HullSVC":  # mu="auto" has a separate rule for the linear kernel
        model.set_params(mu=1)
    linear_model = clone(model).set_params(kernel="linear").fit(features[:40], BINARY_LABELS)
    model = pickle.loads(pickle.dumps(model.fit(X[:40], BINARY_LABELS)))
    score = "predict" if is_regressor(model) else "decision_function"
    assert_allclose(getattr(model, score)(X), getattr(linear_model, score)(features), atol=1e-5)


@parametrize_kernels
def test_distance_and_ball_match_explicit_features(kernel, X):
    values, vectors = np.linalg.eigh(kernel(X))
    features = vectors * np.sqrt(np.maximum(values, 0))
    result, ball = distance(X[:30], X[30:], kernel=kernel), enclosing_ball(X, kernel=kernel)
    assert result.value == pytest.approx(distance(features[:30], features[30:]).value)
    assert ball.radius == pytest.approx(enclosing_ball(features).radius)


@parametrize_kernels
def test_solution_path_matches_svc(kernel, X):
    model = svm.solution_path(X[:40], BINARY_LABELS, kernel=kernel).at(C=0.7)
    expected = SVC(kernel=kernel, C=0.7, tol=1e-9).fit(X[:40], BINARY_LABELS)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-6)


def test_indefinite_shortest_path_gaussian_is_rejected():
    with pytest.raises(ValueError, match="indefinite"):
        SVC(kernel=ShortestPathGaussian(nx.cycle_graph(4))).fit(range(4), [0, 1, 0, 1])


@pytest.mark.parametrize("normalize", [False, True])
def test_substring_weights_sum_to_the_decision_value(normalize):
    y = np.array(list("xyz") * 20)
    model = SVC(kernel=Spectrum(2, normalize), decision_function_shape="ovo").fit(SEQUENCES, y)
    weights = heaviest_substrings(model, None, between=("z", "x"))
    total = (weights["GA"] + 2 * weights["AA"]) / (5**0.5 if normalize else 1)
    assert model.decision_function(["GAAA"])[0, 1] == pytest.approx(model.intercept_[1] - total)
    assert np.all(np.diff(np.abs(list(weights.values()))) <= 0)
    with pytest.raises(ValueError, match="Choose two"):
        heaviest_substrings(model)


@pytest.mark.parametrize("classes", [2, 3, 22])
def test_node_scores_match_a_dense_kernel(classes, monkeypatch):
    K = expm(-3.0 * nx.laplacian_matrix(GRID).toarray())
    K /= np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    rows, y = [18 * i + j for i, j in GRID_NODES], np.arange(60) % classes
    parameters = {"decision_function_shape": "ovo", "tol": 1e-8}
    expected = sklearn_svm.SVC(kernel="precomputed", **parameters).fit(K[np.ix_(rows, rows)], y)
    expected = expected.decision_function(K[:, rows])
    exact = NodeClassifier(GRID, **parameters).fit(GRID_NODES, y)
    assert_allclose(exact.decision_function(), expected, atol=1e-4)
    monkeypatch.setattr(graph_kernels, "MAX_EXACT_DIAGONAL_OPERATIONS", 0)
    model = NodeClassifier(GRID, **parameters).fit(np.array(GRID_NODES), y)
    scores = model.decision_function()
    assert_allclose(scores[rows], expected[rows], atol=1e-4)
    assert 1e-4 < np.abs(scores - expected).mean() < 0.05
    assert_array_equal(model.decision_function([(5, 7)])[0], scores[5 * 18 + 7])


@pytest.mark.parametrize(("node_count", "max_operations"), [(60, 0), (400, 0), (400, np.inf)])
@pytest.mark.parametrize(
    "get_name", [int, lambda i: (i, str(i), (i, "a"), frozenset([i, -1]), b"%d" % i)[i % 5]]
)
def test_node_scores_are_independent_of_the_insertion_order(
    node_count, max_operations, get_name, monkeypatch
):
    monkeypatch.setattr(graph_kernels, "MAX_EXACT_DIAGONAL_OPERATIONS", max_operations)
    graph = nx.relabel_nodes(nx.gnm_random_graph(node_count, 2 * node_count, seed=0), get_name)
    nodes = list(graph)
    shuffled = nx.empty_graph([nodes[i] for i in np.random.default_rng(0).permutation(node_count)])
    shuffled.add_edges_from(list(graph.edges)[::-1])
    expected, actual = (
        NodeClassifier(data).fit(nodes[:30], np.arange(30) % 3).decision_function(nodes)
        for data in (graph, shuffled)
    )
    assert_array_equal(actual, expected)


@pytest.mark.parametrize(("class_count", "t"), [(2, 3.0), (3, 0.5), (7, 3.0), (4, 30.0)])
def test_node_predictions_from_bounds_equal_those_of_the_exact_scales(class_count, t, monkeypatch):
    graph = nx.watts_strogatz_graph(900, 4, 0.1, seed=class_count)
    graph.add_node(900)
    labels = np.random.default_rng(0).integers(class_count, size=60)
    model = NodeClassifier(graph, t, C=10).fit(range(0, 900, 15), labels)
    nodes = [*graph, 5, 5]
    actual = model.predict(nodes)
    operator = model.kernel_._get_operator()
    assert np.isfinite(operator.cached_diagonal).sum() < 300
    assert_array_equal(actual, SVC.predict(model, nodes))
    norms = np.sqrt(operator.compute_diagonal(np.arange(901)))
    lower, upper = operator.cached_norm_bounds
    assert np.all((lower < norms) & (norms < upper))


def test_unreached_nodes_are_reported():
    graph = nx.path_graph(400)
    graph.add_edges_from([("p", "q")])
    model = NodeClassifier(graph).fit({0: "left", 399: "right"})
    assert model.reaches([5, 200, "p", 395]).tolist() == [True, False, False, True]
    assert {"p", "q", 200} <= set(model.unreached_)
    assert_array_equal(model.decision_function(["p", 200]), model.intercept_.repeat(2))
    with pytest.raises(ValueError, match="labels are missing"):
        clone(model).fit(pd.Series({0: "left", 1: None, 2: "right"}))
    with pytest.raises(NotFittedError):
        clone(model).predict()


def test_a_grid_search_computes_each_column_once(monkeypatch):
    column_counts = []
    original = ChebyshevOperator.compute_submatrix
    monkeypatch.setattr(
        ChebyshevOperator,
        "compute_submatrix",
        lambda self, a, b: column_counts.append(len(a)) or original(self, a, b),
    )
    search = GridSearchCV(NodeClassifier(GRID), {"t": [1, 5], "C": [1, 10]}, cv=3)
    assert search.fit(GRID_NODES, [i < 9 for i, _ in GRID_NODES]).best_score_ > 0.85
    assert sum(column_counts) == 2 * len(GRID_NODES)


def test_modified_graph_is_converted_again():
    graph = nx.Graph([("a", "x"), ("b", "y")])
    model = NodeClassifier(graph)
    assert model.fit(["a", "b"], [0, 1]).predict(["x"]) == [0]
    graph.add_edge("b", "x", weight=50)
    assert clone(model).fit(["a", "b"], [0, 1]).predict(["x"]) == [1]


@pytest.mark.parametrize(("name", "min_accuracy"), [("yeast", 0.53), ("cora", 0.865)])
def test_default_accuracy_on_real_graphs(name, min_accuracy):
    edges = pd.read_csv(require_data_file(f"graphs/{name}_edges.csv"))
    table = pd.read_csv(require_data_file(f"graphs/{name}_labels.csv")).dropna(subset="class")
    table = table[table["class"] != "U"]
    scores = cross_val_score(NodeClassifier(edges), table.iloc[:, 0], table["class"], cv=FOLDS)
    assert scores.mean() >= min_accuracy


@pytest.mark.parametrize(
    ("name", "kernel", "min_accuracy"),
    [("splice", WeightedDegree(3, True), 0.96), ("promoters", Spectrum(5, True), 0.97)],
)
def test_accuracy_on_real_dna(name, kernel, min_accuracy):
    table = pd.read_csv(require_data_file(f"dna/{name}.data"), header=None)
    scores = cross_val_score(SVC(kernel=kernel), table[2].str.strip(), table[0], cv=FOLDS)
    assert scores.mean() >= min_accuracy


@pytest.mark.parametrize("container", [list, np.array])
def test_strings_with_a_vector_kernel_raise_and_suggest_a_string_kernel(container):
    with pytest.raises(ValueError, match=r"contains strings.*Spectrum"):
        SVC().fit(container(["acgt", "ttga"]), [0, 1])
