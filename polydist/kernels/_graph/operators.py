"""The kernel matrix of all nodes of a graph, as a linear operator that need not be stored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import diags_array
lazy from scipy.sparse.csgraph import dijkstra, reverse_cuthill_mckee
lazy from scipy.sparse.linalg import ArpackError, cg, eigsh, splu

from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.cost_model import (
    EIGENDECOMPOSITION_COST_FACTOR,
    MAX_LAPLACIAN_FACTORIZATION_OPERATIONS,
    MAX_LOCAL_SERIES_TERMS,
    MIN_NARROW_BATCH_NODES,
)
from polydist._utils.parallel import call_in_daemon_thread
from polydist.kernels._graph.chebyshev import (
    MAX_CPU_CACHED_NODES,
    MAX_SERIES_TERMS,
    VECTOR_BATCH_SIZE,
    NodeVectorBatch,
    RecurrenceMatrix,
    apply_chebyshev_series,
    compute_chebyshev_coefficients,
    count_series_operations,
)
from polydist.kernels._graph.graph import Graph

MAX_SMALL_GRAPH_NODES = 256
"""The number of nodes up to which a function of the Laplacian always uses eigenvectors."""

_MAX_DENSE_NODES = 4000  # up to which eigenvectors replace a series that would be slower
_OPERATOR_RTOL = 1e-12

type SpectralFunction = Callable[[Vector], Vector]


class NodeOperator(ABC):
    """A symmetric matrix K with one row and one column per node.

    In all methods, `rows` must be distinct node indices. `columns` may contain duplicates.
    """

    def __init__(self, node_count: int) -> None:
        self.node_count = node_count
        self.cached_columns: dict[int, Vector] = {}
        """Full columns by node index, for reuse in later fits."""
        self.cached_diagonal = np.full(node_count, np.nan)
        """The entries K[i, i] that predictions have needed, and NaN elsewhere."""
        self.has_been_used = False
        """Whether a Gram matrix has been requested."""

    @abstractmethod
    def multiply(self, weights: Matrix, rows: Indices, columns: Indices) -> Matrix:
        """Return ``weights @ K[rows][:, columns]``."""

    def compute_submatrix(self, rows: Indices, columns: Indices) -> Matrix:
        """Return ``K[rows][:, columns]``."""
        submatrix = np.empty((len(rows), len(columns)))
        for batch in _iter_slices(len(rows), VECTOR_BATCH_SIZE):
            submatrix[batch] = self.multiply(np.eye(len(rows[batch])), rows[batch], columns)
        return submatrix

    def compute_diagonal(self, rows: Indices) -> Vector:
        """Return ``K[rows, rows]``, at the cost of one column per entry."""
        batches = (rows[batch] for batch in _iter_slices(len(rows), 16 * VECTOR_BATCH_SIZE))
        return np.concatenate(
            [self.compute_submatrix(batch, batch).diagonal().copy() for batch in batches]
        )


def _iter_slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def create_spectral_operator(L: Any, graph: Graph, function: SpectralFunction) -> NodeOperator:
    """Return ``function(L)`` for a Laplacian `L`, as the faster of a matrix and a series."""
    node_count = len(graph)
    if node_count <= MAX_SMALL_GRAPH_NODES:
        return DenseOperator(L, graph, function)
    max_eigenvalue = _bound_eigenvalues(L)
    coefficients = compute_chebyshev_coefficients(function, max_eigenvalue, _OPERATOR_RTOL)
    dense_cost = EIGENDECOMPOSITION_COST_FACTOR * node_count * node_count
    if node_count <= _MAX_DENSE_NODES and (
        coefficients is None or len(coefficients) * (L.nnz + node_count) > dense_cost
    ):
        return DenseOperator(L, graph, function)
    if coefficients is None:
        raise ValueError(
            f"The kernel needs more than {MAX_SERIES_TERMS:,} series terms on this graph, whose "
            f"largest weighted degree is {graph.degrees.max():g}. Lower t, or reduce the weights."
        )
    matrix = RecurrenceMatrix.from_laplacian(L, max_eigenvalue)
    return ChebyshevOperator(matrix, max_eigenvalue, coefficients)


def _bound_eigenvalues(L: Any) -> float:
    """Return a positive upper bound on the eigenvalues of `L`.

    max (|L|x)ᵢ/xᵢ is a bound for every x > 0 (Collatz–Wielandt). Power iteration improves x.
    """
    absolute = abs(L)
    x = np.ones(L.shape[0])
    for _ in range(8):
        y = absolute @ x
        bound = float((y / x).max())
        x = np.maximum(y / (y.max() or 1.0), 1e-30)
    if L.shape[0] <= MAX_CPU_CACHED_NODES and bound > 1.1 * L.diagonal().max():
        with suppress(ArpackError):  # cliques make the bound loose; at this size Lanczos is cheap
            start = np.random.default_rng(0).normal(size=len(x))
            (ratio,), _ = eigsh(L / bound, 1, which="LA", v0=start, tol=1e-8, maxiter=5)
            bound *= min(math.ceil(101 * ratio) / 100, 1.0)
    return bound * (1 + 1e-12) or 1.0


class DenseOperator(NodeOperator):
    """The stored matrix f(L) = Σ f(λ)·vvᵀ, from the eigenpairs of each connected component."""

    def __init__(self, L: Any, graph: Graph, function: SpectralFunction) -> None:
        super().__init__(len(graph))
        self.matrix = np.zeros(L.shape)
        dense_laplacian = L.toarray()
        order = graph.components.argsort(kind="stable")
        for members in np.split(order, np.bincount(graph.components).cumsum()[:-1]):
            block = np.ix_(members, members)
            compute = partial(_compute_matrix_function, dense_laplacian[block], function)
            # LAPACK cannot be interrupted, so a large decomposition runs in another thread.
            is_large = len(members) > MAX_SMALL_GRAPH_NODES
            self.matrix[block] = call_in_daemon_thread(compute) if is_large else compute()

    def multiply(self, weights: Matrix, rows: Indices, columns: Indices) -> Matrix:
        return weights @ self.compute_submatrix(rows, columns)

    def compute_submatrix(self, rows: Indices, columns: Indices) -> Matrix:
        return self.matrix[np.ix_(rows, columns)]


def _compute_matrix_function(L: Matrix, function: SpectralFunction) -> Matrix:
    eigenvalues, eigenvectors = np.linalg.eigh(L)
    eigenvalues[0] = 0.0  # a connected graph has exactly one zero eigenvalue
    return np.asarray(eigenvectors * function(np.maximum(eigenvalues, 0)) @ eigenvectors.T)


class ChebyshevOperator(NodeOperator):
    """f(L) as a truncated Chebyshev series in L."""

    def __init__(
        self, matrix: RecurrenceMatrix, max_eigenvalue: float, coefficients: Vector
    ) -> None:
        super().__init__(len(matrix.row_of_node))
        self.matrix = matrix
        self.max_eigenvalue = max_eigenvalue
        self.coefficients = coefficients
        self.diagonal_estimates: dict[int, Vector] = {}
        """Stochastic estimates of the diagonal, by number of probe vectors."""
        self.cached_norm_bounds = np.full((2, self.node_count), np.nan)
        """Lower and upper bounds on √K[i, i] that predictions have needed, and NaN elsewhere."""

    def replace_function(self, function: SpectralFunction, rtol: float) -> ChebyshevOperator:
        """Return ``function(L)``, which must not need a longer series than this operator."""
        coefficients = compute_chebyshev_coefficients(function, self.max_eigenvalue, rtol)
        assert coefficients is not None
        return ChebyshevOperator(self.matrix, self.max_eigenvalue, coefficients)

    def multiply(self, weights: Matrix, rows: Indices, columns: Indices) -> Matrix:
        width = self._select_batch_width(len(weights))
        padded = np.pad(weights, [(0, -len(weights) % width), (0, 0)])
        batches = [
            NodeVectorBatch(rows, np.array(padded[batch].T, order="C"))
            for batch in _iter_slices(len(weights), width)
        ]
        return self._apply_series(batches, columns)[: len(weights)]

    def compute_submatrix(self, rows: Indices, columns: Indices) -> Matrix:
        return self._apply_series(self._create_unit_batches(rows), columns)[: len(rows)]

    def compute_diagonal(self, rows: Indices) -> Vector:
        batches = self._create_unit_batches(rows)
        diagonals = {}

        def store_diagonal(index: int, result: Matrix, _: object) -> None:
            diagonals[index] = (
                result[self.matrix.row_of_node[batches[index].nodes]].diagonal().copy()
            )

        apply_chebyshev_series(self.matrix, self.coefficients, batches, store_diagonal)
        return np.concatenate([diagonals[index] for index in range(len(batches))])

    def compute_column_norms(self, nodes: Indices) -> Vector:
        """Return the Euclidean norm of the column of each of the distinct `nodes`."""
        batches = self._create_unit_batches(nodes)
        squared_norms = np.empty((len(batches), batches[0].values.shape[1]))

        def store_squared_norms(index: int, result: Matrix, rows: Indices | slice) -> None:
            nonzero_rows = result[rows]
            squared_norms[index] = np.einsum("ij,ij->j", nonzero_rows, nonzero_rows)

        apply_chebyshev_series(self.matrix, self.coefficients, batches, store_squared_norms)
        return np.sqrt(squared_norms.ravel()[: len(nodes)])

    @cached_property
    def diagonal_operation_count(self) -> float:
        """The multiplications of `compute_diagonal` for all nodes, estimated from eight batches."""
        nodes = np.arange(self.node_count)
        starts = np.linspace(0, self.node_count - VECTOR_BATCH_SIZE, 8).astype(int)
        counts = [
            count_series_operations(
                self.matrix, len(self.coefficients), nodes[start : start + VECTOR_BATCH_SIZE]
            )
            for start in starts
        ]
        return self.node_count * float(np.mean(counts))

    def sum_squared_products(self, vectors: NDArray[np.int8]) -> Vector:
        """Return the sum of (Kv)² over the columns v of `vectors`, without storing the products."""
        nodes = self.matrix.row_of_node.argsort()  # in this order, memory is accessed sequentially
        vectors = vectors.take(nodes, axis=0)
        batches = [
            NodeVectorBatch(nodes, vectors[:, batch].astype(np.float64, order="C"))
            for batch in _iter_slices(vectors.shape[1], self._max_batch_width)
        ]
        sums = np.empty((len(batches), self.node_count))

        def store_sum(index: int, result: Matrix, _: object) -> None:
            sums[index] = np.einsum("ij,ij->i", result, result)

        apply_chebyshev_series(self.matrix, self.coefficients, batches, store_sum)
        return np.asarray(sums.sum(axis=0)[self.matrix.row_of_node])

    @property
    def _max_batch_width(self) -> int:
        is_large = self.node_count >= MIN_NARROW_BATCH_NODES
        return VECTOR_BATCH_SIZE // 2 if is_large else VECTOR_BATCH_SIZE

    def _select_batch_width(self, vector_count: int) -> int:
        """Return a width that fills SIMD registers, and gives two threads equally many batches."""
        if vector_count <= 4:
            return vector_count
        max_width = self._max_batch_width
        # Double width is faster if a batch fits in the CPU cache and every thread still gets one.
        # A short series is the exception, because a wider batch has more nonzero rows.
        is_cached = self.node_count <= MAX_CPU_CACHED_NODES
        if (
            is_cached
            and vector_count > 8 * max_width
            and len(self.coefficients) > MAX_LOCAL_SERIES_TERMS
        ):
            max_width *= 2
        batch_count = 2 * math.ceil(vector_count / (2 * max_width))
        return 8 * math.ceil(vector_count / (8 * batch_count))

    def _create_unit_batches(self, nodes: Indices) -> list[NodeVectorBatch]:
        """Return the unit vectors of `nodes`, in batches padded with zero vectors to one width."""
        identity = np.eye(self._select_batch_width(len(nodes)))
        batches = (nodes[batch] for batch in _iter_slices(len(nodes), len(identity)))
        return [NodeVectorBatch(batch, identity[: len(batch)]) for batch in batches]

    def _apply_series(self, batches: list[NodeVectorBatch], columns: Indices) -> Matrix:
        """Return one row per vector of `batches`: its product with ``K[:, columns]``."""
        starts = np.cumsum([0, *(batch.values.shape[1] for batch in batches)])
        out = np.empty((starts[-1], len(columns)))
        result_rows = self.matrix.row_of_node[columns]

        def store_result(index: int, result: Matrix, _: object) -> None:
            for block in _iter_slices(len(columns), 256):  # a blocked transpose is cache-friendly
                out[starts[index] : starts[index + 1], block] = result.take(result_rows[block], 0).T

        apply_chebyshev_series(self.matrix, self.coefficients, batches, store_result)
        return out


class PseudoInverseOperator(NodeOperator):
    """L⁺, applied by solving Lx = v with v and x centered within each connected component."""

    def __init__(self, L: Any, graph: Graph) -> None:
        super().__init__(len(graph))
        self.components = graph.components
        # Fixing x = 0 at one node of each component makes the system positive definite.
        _, fixed_nodes = np.unique(self.components, return_index=True)
        self.free_nodes = np.delete(np.arange(self.node_count), fixed_nodes)
        self.reduced_laplacian = L[self.free_nodes][:, self.free_nodes]

    @cached_property
    def _solver(self) -> Callable[[Vector], Vector]:
        """A sparse LU solver if the bandwidth is small, and otherwise conjugate gradients.

        With a large bandwidth the factors fill in, but conjugate gradients converge quickly.
        """
        A = self.reduced_laplacian
        if A.shape[0] == 0:
            return lambda rhs: rhs
        positions = reverse_cuthill_mckee(A, symmetric_mode=True).argsort()
        bandwidths = positions - np.minimum.reduceat(positions[A.indices], A.indptr[:-1])
        if np.square(bandwidths, dtype=np.float64).sum() < MAX_LAPLACIAN_FACTORIZATION_OPERATIONS:
            return splu(A.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}).solve
        preconditioner = diags_array(1 / A.diagonal())

        def solve_iteratively(rhs: Vector) -> Vector:
            x, error_code = cg(A, rhs, rtol=_OPERATOR_RTOL, maxiter=20_000, M=preconditioner)
            if error_code:
                raise ValueError(
                    "The Laplacian is too ill-conditioned to invert. Use RegularizedLaplacian."
                )
            return np.asarray(x, dtype=np.float64)

        return solve_iteratively

    def _subtract_component_means(self, values: Vector) -> Vector:
        means = np.bincount(self.components, values) / np.bincount(self.components)
        return np.asarray(values - means[self.components])

    def multiply(self, weights: Matrix, rows: Indices, columns: Indices) -> Matrix:
        out = np.empty((len(weights), len(columns)))
        x = np.zeros(self.node_count)
        for out_row, row_weights in zip(out, weights, strict=True):
            rhs = np.asarray(np.bincount(rows, row_weights, self.node_count), dtype=np.float64)
            x[self.free_nodes] = self._solver(self._subtract_component_means(rhs)[self.free_nodes])
            out_row[:] = self._subtract_component_means(x)[columns]
        return out


class ShortestPathOperator(NodeOperator):
    """An elementwise `function` of the shortest-path distances, with edge lengths 1/weight."""

    def __init__(self, graph: Graph, function: Callable[[Matrix], Matrix]) -> None:
        super().__init__(len(graph))
        self.edge_lengths: Any = graph.adjacency.power(-1)
        self.function = function

    def multiply(self, weights: Matrix, rows: Indices, columns: Indices) -> Matrix:
        out = np.zeros((len(weights), len(columns)))
        for batch in _iter_slices(len(rows), 8):
            distances = dijkstra(self.edge_lengths, indices=rows[batch])[:, columns]
            out += weights[:, batch] @ self.function(distances)
        return out
