"""Products f(L)v of a function of a sparse symmetric matrix, from sparse products only.

If the eigenvalues of L are in [0, Λ] and B = I − 2L/Λ, then f(L)v = Σ cₖTₖ(B)v, where Tₖ are the
Chebyshev polynomials. Clenshaw's recurrence bₖ = cₖv + 2B·bₖ₊₁ − bₖ₊₂ evaluates this sum from the
last term. After k products, only nodes within k edges of the support of v are nonzero, so only
those are visited.

The operations on a vector and their order do not depend on the other vectors of its batch.
"""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.fft import dct
lazy from scipy.sparse import eye_array
lazy from scipy.sparse.csgraph import reverse_cuthill_mckee

from polydist._utils.arrays import Indices, Mask, Matrix, Vector
from polydist._utils.blas import prefetch_entry
from polydist._utils.cost_model import (
    CHEBYSHEV_PREFETCH_GROUPS,
    MAX_CHEBYSHEV_OPERATIONS_PER_CALL,
    MIN_PARALLEL_CHEBYSHEV_OPERATIONS,
)
from polydist._utils.jit import jit
from polydist._utils.parallel import create_thread_pool

VECTOR_BATCH_SIZE = 32
"""The default number of vectors that are multiplied by the matrix together."""

MAX_CPU_CACHED_NODES = 10_000
"""The number of nodes up to which a batch fits in the CPU caches."""

MAX_SERIES_TERMS = 2**17
"""The maximum length of a series."""


def compute_chebyshev_coefficients(
    function: Callable[[Vector], Vector], max_eigenvalue: float, rtol: float
) -> Vector | None:
    """Return the coefficients cₖ of `function` on [0, `max_eigenvalue`].

    The truncation error is at most `rtol` times the largest function value. The result is None if
    that requires more than `MAX_SERIES_TERMS`.
    """
    sample_count = 256
    while sample_count <= 2 * MAX_SERIES_TERMS:
        values = function(max_eigenvalue * np.sin(np.linspace(0, np.pi / 2, sample_count + 1)) ** 2)
        coefficients: Vector = dct(values, type=1) / sample_count
        coefficients[0] /= 2
        truncation_errors = np.abs(coefficients[::-1]).cumsum()  # upper bounds, because |Tₖ| ≤ 1
        term_count = int((truncation_errors > rtol * np.abs(values).max()).sum())
        if term_count <= sample_count // 2:
            return coefficients[: max(term_count, 1)]
        sample_count *= 2
    return None


class RecurrenceMatrix(NamedTuple):
    """The matrix 2B in a CSR-like format, with each row padded to groups of four entries."""

    indptr: Indices
    """The index of the first group of each row."""
    columns: NDArray[np.uint32]
    values: Matrix
    row_of_node: Indices
    """The permutation of the nodes, which reduces the bandwidth and so the cache misses."""

    @classmethod
    def from_laplacian(cls, laplacian: Any, max_eigenvalue: float) -> Self:
        """Build 2B = 2I − 4L/Λ."""
        node_count = laplacian.shape[0]
        matrix = (2 * eye_array(node_count) - laplacian / max_eigenvalue * 4).tocsr()
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        matrix = matrix[order][:, order]
        row_of_node = order.argsort()
        lengths = np.diff(matrix.indptr)
        padded_lengths = np.maximum(lengths + 3, 4) // 4 * 4
        indptr = np.append(0, padded_lengths.cumsum(dtype=np.intp))
        columns = np.arange(node_count, dtype=np.uint32).repeat(padded_lengths)
        values = np.zeros(indptr[-1])
        entries = np.arange(matrix.nnz) + (indptr[:-1] - matrix.indptr[:-1]).repeat(lengths)
        columns[entries] = matrix.indices
        values[entries] = matrix.data
        return cls(indptr // 4, columns.reshape(-1, 4), values.reshape(-1, 4), row_of_node)


class NodeVectorBatch(NamedTuple):
    """Vectors that are zero outside the distinct `nodes`. `values` has one column per vector."""

    nodes: Indices
    values: Matrix


class _ClenshawWorkspace(NamedTuple):
    """Buffers that one thread reuses for all batches of one width."""

    terms: NDArray[np.float64]  # bₖ is terms[k % 2]; all zero between batches
    is_visited: Mask
    search_order: Indices
    all_rows: Indices


def apply_chebyshev_series(
    matrix: RecurrenceMatrix,
    coefficients: Vector,
    batches: Sequence[NodeVectorBatch],
    callback: Callable[[int, Matrix, Indices | slice], None],
) -> None:
    """Call ``callback(k, f(L) @ batches[k], rows)`` for each k, from arbitrary threads.

    The rows of the result are permuted by ``matrix.row_of_node``, and it is zero outside `rows`.
    Its memory is reused after `callback` returns.
    """
    node_count = len(matrix.indptr) - 1
    cancelled = threading.Event()
    workspaces: dict[tuple[int, int], _ClenshawWorkspace] = {}

    def process_batch(index: int) -> None:
        batch = NodeVectorBatch(matrix.row_of_node[batches[index].nodes], batches[index].values)
        width = batch.values.shape[1]
        key = threading.get_ident(), width
        workspace = workspaces[key] = workspaces.get(key) or _allocate_workspace(node_count, width)
        active_counts = np.empty(len(coefficients), np.intp)
        _search_breadth_first(matrix, batch.nodes, workspace, active_counts)
        terms_per_call = max(
            int(MAX_CHEBYSHEV_OPERATIONS_PER_CALL / matrix.values.size / max(width, 8)), 1
        )
        for stop in range(len(coefficients), 0, -terms_per_call):
            if cancelled.is_set():
                return
            start = max(stop - terms_per_call, 0)
            _advance_clenshaw(matrix, coefficients, batch, active_counts, start, stop, workspace)
        row_count = active_counts[-1]
        rows = workspace.search_order[:row_count] if row_count < node_count else slice(None)
        callback(index, workspace.terms[0], rows)
        workspace.terms[:, rows] = 0

    operation_count = matrix.values.size * len(coefficients)
    parallel = len(batches) > 1 and operation_count > MIN_PARALLEL_CHEBYSHEV_OPERATIONS
    with create_thread_pool(parallel) as executor:
        try:
            executor.map(process_batch, range(len(batches)))
        finally:
            cancelled.set()  # after Ctrl-C, stops the batches that other threads have started


def count_series_operations(matrix: RecurrenceMatrix, term_count: int, nodes: Indices) -> float:
    """Return the approximate multiplications per vector of a batch that is zero outside `nodes`."""
    node_count = len(matrix.indptr) - 1
    active_counts = np.empty(term_count, np.intp)
    workspace = _allocate_workspace(node_count, 0)
    _search_breadth_first(matrix, matrix.row_of_node[nodes], workspace, active_counts)
    return float(active_counts.sum()) * matrix.values.size / node_count


def _allocate_workspace(node_count: int, width: int) -> _ClenshawWorkspace:
    size = 2 * node_count * width
    buffer = np.zeros(size + 8)
    aligned = buffer[-buffer.ctypes.data // 8 % 8 :][:size]  # to 64 bytes
    return _ClenshawWorkspace(
        terms=aligned.reshape(2, node_count, width),
        is_visited=np.zeros(node_count, np.bool_),
        search_order=np.empty(node_count, np.intp),
        all_rows=np.arange(node_count),
    )


@jit
def _search_breadth_first(
    matrix: RecurrenceMatrix, sources: Indices, workspace: _ClenshawWorkspace, counts: Indices
) -> None:
    """Fill `search_order`, and set ``counts[k]`` to the number of nodes within k edges of a source.

    The search stops at a third of the graph, and the remaining counts include all nodes.
    """
    is_visited = workspace.is_visited
    queue = workspace.search_order
    node_count = len(is_visited)
    head = 0
    tail = len(sources)
    for i in range(tail):
        queue[i] = sources[i]
        is_visited[sources[i]] = True
    for k in range(len(counts)):
        counts[k] = tail if 3 * tail < node_count else node_count
        while head < counts[k] < node_count:
            for group in range(matrix.indptr[queue[head]], matrix.indptr[queue[head] + 1]):
                for node in matrix.columns[group]:
                    if not is_visited[node]:
                        queue[tail] = node
                        is_visited[node] = True
                        tail += 1
            head += 1
    for i in range(tail):
        is_visited[queue[i]] = False


@jit
def _advance_clenshaw(
    matrix: RecurrenceMatrix,
    coefficients: Vector,
    batch: NodeVectorBatch,
    active_counts: Indices,
    start: int,
    stop: int,
    workspace: _ClenshawWorkspace,
) -> None:
    """Compute bₖ for k from `stop` − 1 down to `start`. For k = 0, compute c₀v + B·b₁ − b₂."""
    for k in range(stop - 1, start - 1, -1):
        current = workspace.terms[k % 2]
        previous = workspace.terms[1 - k % 2]
        count = active_counts[-1 - k]
        rows = (
            workspace.search_order[:count] if count < len(current) else workspace.all_rows[:count]
        )
        _multiply_and_subtract(matrix, 1.0 if k else 0.5, rows, previous, current)
        coefficient = coefficients[k]
        for i in range(len(batch.nodes)):
            target = current[batch.nodes[i]]
            values = batch.values[i]
            for lane in range(len(values)):
                target[lane] += coefficient * values[lane]


def _multiply_and_subtract(
    matrix: RecurrenceMatrix, scale: float, rows: Indices, previous: Matrix, current: Matrix
) -> None:
    """Set ``current = scale * matrix @ previous - current`` in the given `rows`."""
    columns, values = matrix.columns, matrix.values
    uses_prefetch = len(rows) == len(current) > MAX_CPU_CACHED_NODES  # rows are then consecutive
    for row in rows:
        target = current[row]
        sign = -1.0  # only the first group negates the old value
        for group in range(matrix.indptr[row], matrix.indptr[row + 1]):
            if uses_prefetch:
                for column in columns[min(group + CHEBYSHEV_PREFETCH_GROUPS, len(columns) - 1)]:
                    for lane in range(0, len(target), 8):  # 8 values fill a cache line
                        prefetch_entry(previous, column, lane)
            j = columns[np.uint64(group)]
            v = values[np.uint64(group)]
            a, b, c, d = previous[j[0]], previous[j[1]], previous[j[2]], previous[j[3]]
            w, x, y, z = scale * v[0], scale * v[1], scale * v[2], scale * v[3]
            for i in range(len(target)):
                partial_sum = math.fma(x, b[i], math.fma(w, a[i], sign * target[i]))
                target[i] = math.fma(z, d[i], math.fma(y, c[i], partial_sum))
            sign = 1.0
