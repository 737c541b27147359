"""The base class and the feature vectors of graph kernels, and the cache of kernel columns."""

import threading
from abc import abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from polydist._core.feature_vectors import FeatureVectors
from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.cost_model import (
    GRAM_LOOKUP_NS,
    GRAPH_OPERATOR_VALUE_NS,
    MAX_UNBOUNDED_NORM_NODES,
)
from polydist.kernels._base import Kernel, KernelInput, compute_inverse_norms
from polydist.kernels._graph.graph import Graph, GraphLike, as_graph, sort_graph
from polydist.kernels._graph.operators import DenseOperator, NodeOperator
from polydist.kernels._vector.rows import to_dense_array

MAX_TRAINING_NODES = 20_000
"""The maximum number of distinct nodes in one fit. Their Gram matrix then takes 3.2 GB."""

# Limits of the cache of one `Graph`.
_MAX_CACHED_VALUES = 2**25  # 256 MiB
_MAX_FIRST_USE_VALUES = 2**23  # more columns are stored only once a second fit asks for columns
_MAX_CACHED_OPERATORS = 8
_cache_lock = threading.Lock()

_FIELDS_OUTSIDE_CACHE_KEY = "graph", "normalize", "probes"  # these do not change the operator


@dataclass(frozen=True)
class GraphKernel(Kernel):
    """A kernel whose inputs are the nodes of `graph`, which is converted to a `Graph`."""

    graph: GraphLike

    def __post_init__(self) -> None:
        object.__setattr__(self, "graph", as_graph(self.graph))

    @property
    def _graph(self) -> Graph:
        """`graph`, with the static type that it has after construction."""
        return as_graph(self.graph)

    @property
    def _is_normalized(self) -> bool:
        return bool(getattr(self, "normalize", False))

    def is_vector_input(self, X: KernelInput) -> bool:
        """Return False, because the inputs are node names."""
        return False

    @abstractmethod
    def _build_operator(self) -> NodeOperator:
        """Return the unnormalized kernel matrix of all nodes."""

    def _needs_diagonal_estimate(self) -> bool:
        """Return whether a model that is fitted now should use `_estimate_diagonal`."""
        return False

    def _estimate_diagonal(self) -> Vector | None:
        """Return an estimate of K(x, x) for all nodes, or None if predictions use exact values."""
        return None

    def _bound_norms(self, nodes: Indices, tol: float) -> Matrix | None:
        """Return two rows of bounds on √K(x, x) for distinct `nodes`, or None if none are cheap.

        The bounds differ by at most ``3 * tol``.
        """
        return None

    def _get_operator(self) -> NodeOperator:
        """Return the result of `_build_operator` through the graph's LRU cache."""
        names = (
            field.name for field in fields(self) if field.name not in _FIELDS_OUTSIDE_CACHE_KEY
        )
        key = (type(self), *(getattr(self, name) for name in names))
        cache = self._graph._operator_cache
        operator: NodeOperator = cache.get(key) or self._build_operator()
        with _cache_lock:
            cache.pop(key, None)
            cache[key] = operator
            while len(cache) > _MAX_CACHED_OPERATORS or (
                len(cache) > 1
                and sum(map(_count_cached_values, cache.values())) > _MAX_CACHED_VALUES
            ):
                del cache[next(iter(cache))]
        return operator

    def lift(
        self, X: KernelInput, *, centered: bool = False, use_jit: bool = False
    ) -> FeatureVectors:
        """Return the feature vectors of the nodes `X`, which store their Gram matrix."""
        # On the sorted graph, rounding errors and probes are independent of the nodes' order.
        return replace(self, graph=sort_graph(self._graph))._compute_features(X)

    def _compute_features(self, X: KernelInput) -> FeatureVectors:
        nodes, gram_rows = np.unique(self._find_indices(X), return_inverse=True)
        if len(nodes) > MAX_TRAINING_NODES:
            raise ValueError(
                f"{len(nodes):,} nodes are over the limit of {MAX_TRAINING_NODES:,} in one fit or "
                "Gram matrix. Train on a sample. The number of nodes to predict is not limited."
            )
        gram = _compute_gram_with_cache(self._get_operator(), nodes)
        squared_norms = gram.diagonal().copy()
        scales = (
            compute_inverse_norms(squared_norms) if self._is_normalized else np.ones(len(nodes))
        )
        for start in range(0, len(gram), 128):  # symmetrize exactly and scale, in place
            rows = slice(start, start + 128)
            block = gram[rows, start:] + gram[start:, rows].T
            block *= np.outer(scales[rows] / 2, scales[start:])
            gram[rows, start:] = block
            gram[start:, rows] = block.T
        if self._is_normalized:
            np.fill_diagonal(gram, squared_norms > 0)
        return NodeFeatures(
            NodeFeatureSpace(self, nodes, scales), nodes[gram_rows], gram, gram_rows
        )

    def __call__(self, X: KernelInput | None = None, Y: KernelInput | None = None) -> Matrix:
        """Return the Gram matrix of the nodes `X` (default: all) and `Y` (default: `X`)."""
        X = self._graph.nodes if X is None else X
        if Y is None or Y is X:
            return super().__call__(X)
        space = NodeFeatureSpace(self, np.empty(0, np.intp), np.empty(0))
        left = NodeFeatures(space, self._find_indices(X))
        return left.compute_gram(NodeFeatures(space, self._find_indices(Y)))

    def _find_indices(self, nodes: Any) -> Indices:
        return self._graph.index(nodes)


def _count_cached_values(operator: NodeOperator) -> int:
    is_dense = isinstance(operator, DenseOperator)
    return operator.node_count * (operator.node_count if is_dense else len(operator.cached_columns))


def _compute_gram_with_cache(operator: NodeOperator, nodes: Indices) -> Matrix:
    """Return the Gram matrix of distinct `nodes`, caching their full columns if those fit."""
    cache = operator.cached_columns
    uncached = [node for node in nodes.tolist() if node not in cache]
    value_count = (len(cache) + len(uncached)) * operator.node_count
    max_value_count = _MAX_CACHED_VALUES if operator.has_been_used else _MAX_FIRST_USE_VALUES
    operator.has_been_used = True
    if isinstance(operator, DenseOperator) or value_count > max_value_count:
        return operator.compute_submatrix(nodes, nodes)
    if uncached:
        columns = operator.compute_submatrix(np.array(uncached), np.arange(operator.node_count))
        cache.update(zip(uncached, columns, strict=True))
    gram = np.empty((len(nodes), len(nodes)))
    for row, node in zip(gram, nodes.tolist(), strict=True):
        cache[node].take(nodes, out=row, mode="clip")
    return gram


def _compute_diagonal_with_cache(operator: NodeOperator, nodes: Indices) -> Vector:
    """Return K(x, x) for distinct `nodes`, and compute each value only once."""
    diagonal = operator.cached_diagonal
    columns = operator.cached_columns
    missing = nodes[np.isnan(diagonal[nodes])]
    if 0 < len(missing) <= len(columns):  # as in cross-validation, whose next fit needs the columns
        diagonal[missing] = _compute_gram_with_cache(operator, missing).diagonal()
    elif len(missing):
        diagonal[missing] = operator.compute_diagonal(missing)
    return diagonal[nodes]


@dataclass(frozen=True, eq=False)
class NodeFeatureSpace:
    """A graph kernel, its sorted training nodes, and the factors that normalize those nodes.

    With `allow_estimates`, other nodes are normalized by the kernel's estimated diagonal, if any.
    """

    kernel: GraphKernel
    training_nodes: Indices
    training_scales: Vector
    allow_estimates: bool = False

    def compute_scales(self, nodes: Indices) -> Vector:
        """Return 1/√K(x, x) for each of `nodes`, or ones if the kernel is not normalized."""
        scales = np.ones(len(nodes))
        if not self.kernel._is_normalized:
            return scales
        is_known = np.isin(nodes, self.training_nodes)
        scales[is_known] = self.training_scales[self.training_nodes.searchsorted(nodes[is_known])]
        if not is_known.all():
            new_nodes, inverse = np.unique(nodes[~is_known], return_inverse=True)
            estimate = self.kernel._estimate_diagonal() if self.allow_estimates else None
            if estimate is None:
                squared_norms = _compute_diagonal_with_cache(self.kernel._get_operator(), new_nodes)
            else:
                squared_norms = estimate[new_nodes]
            scales[~is_known] = compute_inverse_norms(squared_norms)[inverse]
        return scales

    def bound_scales(self, nodes: Indices, rtol: float) -> Matrix | None:
        """Return two rows that enclose `compute_scales`, or None if that is about as fast.

        `rtol` is the error of √K(x, x), relative to its median over the training nodes.
        """
        if not self.kernel._is_normalized or self.allow_estimates:
            return None
        distinct_nodes, inverse = np.unique(nodes, return_inverse=True)
        diagonal = self.kernel._get_operator().cached_diagonal[distinct_nodes]
        if np.isnan(diagonal).sum() <= MAX_UNBOUNDED_NORM_NODES:
            return None
        tol = rtol / float(np.median(self.training_scales))
        norm_bounds = self.kernel._bound_norms(distinct_nodes, tol)
        return None if norm_bounds is None else 1 / norm_bounds[:, inverse]


@dataclass(frozen=True, eq=False)
class NodeFeatures(FeatureVectors):
    """The feature vectors of the graph nodes with the indices `nodes`.

    Subsets of the training nodes share the matrix `gram`, in which they have the rows `gram_rows`.
    Other nodes are evaluated through the kernel's operator.
    """

    space: NodeFeatureSpace
    nodes: Indices
    gram: Matrix | None = None
    gram_rows: Indices | None = None

    @property
    def cost(self) -> float:  # type: ignore[override]
        return GRAM_LOOKUP_NS if self.gram is not None else GRAPH_OPERATOR_VALUE_NS

    @property
    def precision(self) -> float:
        """The tolerance of the series or the linear solver, times 10 for the normalization."""
        return 1e-11

    def __len__(self) -> int:
        return len(self.nodes)

    def take(self, rows: Indices | slice) -> Self:
        gram_rows = None if self.gram_rows is None else self.gram_rows[rows]
        return type(self)(self.space, self.nodes[rows], self.gram, gram_rows)

    def compact(self) -> Self:
        """Release the Gram matrix, and allow an estimated diagonal if the exact one is slow."""
        allow_estimates = self.space.kernel._needs_diagonal_estimate()
        return type(self)(replace(self.space, allow_estimates=allow_estimates), self.nodes)

    def transform(self, inputs: Any) -> Self:
        return type(self)(self.space, self.space.kernel._find_indices(inputs))

    @cached_property
    def _scales(self) -> Vector:
        return self.space.compute_scales(self.nodes)

    def _has_same_gram(self, other: Self) -> bool:
        return self.gram is not None and self.gram is other.gram

    def compute_gram(self, other: Self) -> Matrix:
        """Read the stored matrix, or apply the operator to each node of the smaller operand."""
        if self._has_same_gram(other):
            assert self.gram is not None
            assert self.gram_rows is not None
            assert other.gram_rows is not None
            return self.gram.take(np.add.outer(self.gram_rows * len(self.gram), other.gram_rows))
        if len(other) < len(self):
            return np.ascontiguousarray(other.compute_gram(self).T)
        nodes, inverse = np.unique(self.nodes, return_inverse=True)
        gram = self.space.kernel._get_operator().compute_submatrix(nodes, other.nodes)[inverse]
        gram *= self._scales[:, np.newaxis]
        gram *= other._scales
        return gram

    def compute_diagonal(self) -> Vector:
        if self.gram is not None:
            return self.gram[self.gram_rows, self.gram_rows]
        if self.space.kernel._is_normalized:
            return (self._scales > 0).astype(np.float64)
        nodes, inverse = np.unique(self.nodes, return_inverse=True)
        return self.space.kernel._get_operator().compute_diagonal(nodes)[inverse]

    def compute_kernel_sum(self, weights: Matrix, other: Self) -> Matrix:
        """Apply the operator once per row of `weights`, whatever the size of `other`."""
        if self._has_same_gram(other):
            return super().compute_kernel_sum(weights, other)
        sums = self.compute_unscaled_sum(weights, other.nodes)
        sums *= other._scales
        return sums

    def compute_unscaled_sum(self, weights: Matrix, other_nodes: Indices) -> Matrix:
        """Return `compute_kernel_sum` before the normalization of `other_nodes`."""
        nodes, inverse = np.unique(self.nodes, return_inverse=True)
        weights = to_dense_array(weights)
        node_weights = np.zeros((len(weights), len(nodes)))
        np.add.at(node_weights.T, inverse, (weights * self._scales).T)
        return self.space.kernel._get_operator().multiply(node_weights, nodes, other_nodes)

    def find_duplicate_rows(self) -> Indices:
        _, first_rows, inverse = np.unique(self.nodes, return_index=True, return_inverse=True)
        return first_rows[inverse]
