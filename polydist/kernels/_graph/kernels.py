"""Kernels on the nodes of a graph. All but one are functions of the graph's Laplacian."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from polydist._utils.arrays import Indices, Matrix, Vector
from polydist._utils.cost_model import MAX_EXACT_DIAGONAL_OPERATIONS
from polydist._utils.validation import check_integer, check_number
from polydist.kernels._graph.features import GraphKernel
from polydist.kernels._graph.graph import laplacian
from polydist.kernels._graph.operators import (
    MAX_SMALL_GRAPH_NODES,
    ChebyshevOperator,
    DenseOperator,
    NodeOperator,
    PseudoInverseOperator,
    ShortestPathOperator,
    create_spectral_operator,
)

_PROBE_BATCH_SIZE = 64


@dataclass(frozen=True)
class LaplacianKernel(GraphKernel):
    """K = Σ f(λ)·vvᵀ over the eigenpairs of the Laplacian. It is positive semidefinite if f ≥ 0."""

    @abstractmethod
    def transform_eigenvalues(self, eigenvalues: Vector) -> Vector:
        """Return f(λ). Eigenvectors that vary slowly along the edges have a small λ."""

    def _compute_laplacian(self) -> Any:
        return laplacian(self.graph)

    def _build_operator(self) -> NodeOperator:
        L = self._compute_laplacian()
        return create_spectral_operator(L, self._graph, self.transform_eigenvalues)

    def normalized(self) -> Self:
        """Return a copy with ``normalize=True``."""
        return replace(self, normalize=True)  # type: ignore[call-arg]


@dataclass(frozen=True)
class Heat(LaplacianKernel):
    """The heat kernel exp(tΔ) = exp(−tL): the heat at node y at time t, from a unit at node x.

    Parameters
    ----------
    graph : Graph, or any input of `Graph`
    t : float, default 1
        The diffusion time. Doubling all edge weights is equivalent to doubling `t`.
    normalize : bool, default False
        Scale the Gram matrix to a unit diagonal. An SVM with C near 1 requires this.
    probes : int, optional
        Exact normalization costs one application of the kernel per node. If that would take more
        than a few seconds for all nodes, a fitted model with `probes` estimates K(x, x) outside the
        training set from that many seeded random ±1 vectors. Training and Gram matrices are exact.

    Examples
    --------
    >>> from polydist.kernels import Heat
    >>> Heat([(1, 3), (2, 3), (3, 4), (4, 5)], t=1)([1], [1, 2, 3, 4, 5]).round(4)
    array([[0.4954, 0.1275, 0.2395, 0.1005, 0.037 ]])
    """

    t: float = 1.0
    normalize: bool = False
    probes: int | None = None

    def __post_init__(self) -> None:
        check_number("t", self.t, 0, 1e100)
        if self.probes is not None:
            check_integer("probes", self.probes, 1, 100_000)
        super().__post_init__()

    def transform_eigenvalues(self, eigenvalues: Vector) -> Vector:
        """Return exp(−tλ)."""
        return np.exp(-self.t * eigenvalues)

    def spread(self, sources: Iterable[Hashable]) -> Vector:
        """Return the heat on every node at time `t`, from one unit on each of `sources`.

        Examples
        --------
        >>> from polydist.kernels import Heat
        >>> Heat([("a", "b")], t=1).spread(["a"]).round(4)
        array([0.5677, 0.4323])
        """
        nodes, multiplicities = np.unique(self._graph.index(sources), return_counts=True)
        weights = np.array([multiplicities], float)
        heat = self._get_operator().multiply(weights, nodes, np.arange(len(self._graph)))
        return np.asarray(np.maximum(heat[0], 0))

    def _needs_diagonal_estimate(self) -> bool:
        if self.probes is None or not self.normalize:
            return False
        operator = self._get_operator()
        return (
            isinstance(operator, ChebyshevOperator)
            and operator.diagonal_operation_count > MAX_EXACT_DIAGONAL_OPERATIONS
        )

    def _estimate_diagonal(self) -> Vector | None:
        """Average (Hz)ₓ² over random ±1 vectors z, where H = exp(tΔ/2). Its mean is K(x, x)."""
        operator = self._get_operator()
        if self.probes is None or not isinstance(operator, ChebyshevOperator):
            return None
        if self.probes not in operator.diagonal_estimates:
            node_count = operator.node_count
            square_root = self._approximate_square_root(operator, 1e-3 / math.sqrt(node_count))
            rng = np.random.default_rng(0)
            sums_of_squares = np.zeros(node_count)
            for start in range(0, self.probes, _PROBE_BATCH_SIZE):
                batch_size = min(_PROBE_BATCH_SIZE, self.probes - start)
                bits = rng.integers(2, size=(node_count, batch_size), dtype=np.int8)
                sums_of_squares += square_root.sum_squared_products(2 * bits - 1)
            # K(x, x) lies between 1 and its limit for t → ∞, which is 1/(size of x's component).
            components = self._graph.components
            lower_bounds = 1 / np.bincount(components)[components]
            estimate = np.clip(sums_of_squares / self.probes, lower_bounds, 1)
            operator.diagonal_estimates[self.probes] = estimate
        return operator.diagonal_estimates[self.probes]

    def _bound_norms(self, nodes: Indices, tol: float) -> Matrix | None:
        """Use √K(x, x) = ‖Heₓ‖ for H = exp(tΔ/2), whose series is short at a large `tol`."""
        operator = self._get_operator()
        if not isinstance(operator, ChebyshevOperator):
            return None
        bounds = operator.cached_norm_bounds
        is_cached = bounds[1, nodes] - bounds[0, nodes] <= 3 * tol  # false for NaN
        if len(missing := nodes[~is_cached]):
            # The remaining 1% of `tol` covers rounding errors, also those of the exact diagonal.
            norms = self._approximate_square_root(operator, 0.99 * tol).compute_column_norms(
                missing
            )
            min_norm = 0.99 / math.sqrt(operator.node_count)  # from the limit for t → ∞
            bounds[:, missing] = np.maximum(norms - tol, min_norm), norms + tol
        return bounds[:, nodes]

    def _approximate_square_root(
        self, operator: ChebyshevOperator, tol: float
    ) -> ChebyshevOperator:
        """Return exp(tΔ/2) with an error of at most `tol` in the spectral norm."""
        return operator.replace_function(replace(self, t=self.t / 2).transform_eigenvalues, tol)


@dataclass(frozen=True)
class RegularizedLaplacian(LaplacianKernel):
    """The kernel (I + tL)⁻¹: heat diffusion for an exponentially distributed time with mean t.

    Parameters
    ----------
    graph : Graph, or any input of `Graph`
    t : float, default 1
    normalize : bool, default False
        Scale the Gram matrix to a unit diagonal.

    Examples
    --------
    >>> from polydist.kernels import RegularizedLaplacian
    >>> 52 * RegularizedLaplacian([(1, 3), (2, 3), (3, 4), (4, 5)])([1], [1, 2, 3, 4, 5])
    array([[31.,  5., 10.,  4.,  2.]])
    """

    t: float = 1.0
    normalize: bool = False

    def __post_init__(self) -> None:
        check_number("t", self.t, 0, 1e100)
        super().__post_init__()

    def transform_eigenvalues(self, eigenvalues: Vector) -> Vector:
        """Return 1/(1 + tλ)."""
        return 1 / (1 + self.t * eigenvalues)


@dataclass(frozen=True)
class RandomWalk(LaplacianKernel):
    """The p-step random walk kernel (aI − L̃)ᵖ, where L̃ is the normalized Laplacian.

    Parameters
    ----------
    graph : Graph, or any input of `Graph`
    p : int, default 2
        The number of steps. Nodes more than `p` edges apart have the kernel value 0.
    a : float, default 2
        At least 2, the upper bound on the eigenvalues of L̃. A larger value raises the probability
        that the walk stays at its node.
    normalize : bool, default False
        Scale the Gram matrix to a unit diagonal.

    Examples
    --------
    >>> from polydist.kernels import RandomWalk
    >>> RandomWalk([(1, 3), (2, 3), (3, 4), (4, 5)], p=2)([1], [1, 2, 3, 4]).round(4)
    array([[1.3333, 0.3333, 1.1547, 0.2357]])
    """

    p: int = 2
    a: float = 2.0
    normalize: bool = False

    def __post_init__(self) -> None:
        check_number("a", self.a, 2, 1e100)
        check_integer("p", self.p, 0, int(150 / math.log10(self.a)))
        super().__post_init__()

    def _compute_laplacian(self) -> Any:
        return laplacian(self.graph, normalized=True)

    def transform_eigenvalues(self, eigenvalues: Vector) -> Vector:
        """Return (a − λ)ᵖ."""
        return (self.a - eigenvalues) ** self.p


@dataclass(frozen=True)
class CommuteTime(LaplacianKernel):
    """The pseudo-inverse L⁺. Its squared distances are commute times divided by the degree sum.

    Parameters
    ----------
    graph : Graph, or any input of `Graph`
    normalize : bool, default False
        Scale the Gram matrix to a unit diagonal. An isolated node has a zero feature vector.

    Examples
    --------
    >>> from polydist.kernels import CommuteTime
    >>> kernel = CommuteTime([(1, 3), (2, 3), (3, 4), (4, 5)])
    >>> 25 * kernel([1], [1, 2, 3, 4, 5])
    array([[ 22.,  -3.,   2.,  -8., -13.]])
    >>> round(kernel.time(1, 5), 9)
    24.0
    """

    normalize: bool = False

    def transform_eigenvalues(self, eigenvalues: Vector) -> Vector:
        """Return 1/λ, and 0 for λ = 0."""
        return 1 / np.where(eigenvalues > 0, eigenvalues, np.inf)

    def _build_operator(self) -> NodeOperator:
        L = self._compute_laplacian()
        if len(self._graph) <= MAX_SMALL_GRAPH_NODES:
            return DenseOperator(L, self._graph, self.transform_eigenvalues)
        return PseudoInverseOperator(L, self._graph)  # no low-degree polynomial approximates 1/λ

    def time(self, x: Hashable, y: Hashable) -> float:
        """Return the expected steps of a random walk from `x` to `y` and back; inf with no path."""
        graph = self._graph
        x_component, y_component = graph.components[graph.index([x, y])]
        if x_component != y_component:
            return math.inf
        gram = replace(self, normalize=False)([x, y])
        volume = graph.degrees[graph.components == x_component].sum()
        return float(volume * (gram[0, 0] + gram[1, 1] - 2 * gram[0, 1]))


@dataclass(frozen=True)
class ShortestPathGaussian(GraphKernel):
    """exp(−d²/2σ²) of the shortest-path distance d. In general it is not positive semidefinite.

    Parameters
    ----------
    graph : Graph, or any input of `Graph`
        The length of an edge is 1/weight.
    sigma : float, default 1

    Examples
    --------
    >>> from polydist.kernels import ShortestPathGaussian, check_kernel
    >>> kernel = ShortestPathGaussian([(0, 1), (1, 2), (2, 3), (3, 0)])
    >>> report = check_kernel(kernel, [0, 1, 2, 3])
    >>> round(report.least_eigenvalue, 6), report.witness.round(9)
    (-0.077726, array([ 0.5, -0.5,  0.5, -0.5]))
    """

    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 1e-100, 1e100)
        super().__post_init__()

    @property
    def proven(self) -> bool:
        """False: a cycle of four nodes already has a negative eigenvalue."""
        return False

    def _build_operator(self) -> NodeOperator:
        sigma = self.sigma

        def evaluate_gaussian(distances: Matrix) -> Matrix:
            return np.exp(-0.5 * (distances / sigma) ** 2)

        return ShortestPathOperator(self._graph, evaluate_gaussian)
