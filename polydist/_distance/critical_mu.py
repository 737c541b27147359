"""The smallest mu at which the reduced hulls of two point sets intersect.

This value is invariant under a scaling of the columns, but the cost of the solvers is not. They
therefore receive columns of similar range.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from polydist._bodies.hulls import ReducedHull
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.point_sets import compute_max_weights
from polydist._core.results import Distance
from polydist._distance.distance import distance
from polydist._distance.equilibration import equilibrate_columns, equilibrate_features
from polydist._distance.feature_space import build_kernel_problem, solve_kernel_distance
from polydist._qp.linear_solver import solve_linear_qp
from polydist._qp.problem import QPSolution
from polydist._qp.programs import build_soft_margin_qp
from polydist._qp.solve import QPOptions
from polydist._utils.arrays import EPS, Points, Vector, compute_binary_scale, compute_norm
from polydist._utils.cost_model import MIN_HINGE_LOSS_POINTS, MIN_HINGE_LOSS_POINTS_PER_COLUMN
from polydist._utils.validation import (
    as_points,
    as_sample_weight,
    check_same_dimension,
    get_coordinate_weights,
)
from polydist.kernels._base import KernelLike
from polydist.kernels._validation import require_psd_after_solve

_HINGE_LOSS_PENALTY = 1e14  # a C at which ‖w‖² is negligible for coordinates of magnitude 1
_MAX_TOUCHING_DISTANCE = 1e-12  # for such coordinates
_SEPARATION_TOLERANCE = 0.25  # any relative gap below 1 proves that two hulls are disjoint

type _Projections = tuple[Vector, Vector]
"""The inner products of the points of P and of Q with a separating normal that points to P."""


def critical_mu(
    P: ArrayLike | Sequence[object],
    Q: ArrayLike | Sequence[object],
    kernel: KernelLike | None = None,
    *,
    sample_weight: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
) -> float:
    """Return the smallest mu at which the reduced hulls of two point sets intersect.

    Parameters
    ----------
    P, Q : array_like of shape (n, d)
        The two point sets. With `kernel`, any inputs of that kernel.
    kernel : Kernel, callable or str, optional
        Use this kernel's feature space. The hulls then count as intersecting when rounding error
        dominates their distance. For a Gaussian kernel, this can happen far below the exact value.
    sample_weight : pair of array_like, optional
        Weights for the rows of `P` and of `Q`. Each multiplies the upper bound `mu` of its row.

    Returns
    -------
    float
        Infinity if the convex hulls are disjoint. If the reduced hulls intersect for every mu, the
        smallest valid mu, which is 1/n for the smaller set.

    Examples
    --------
    >>> from polydist import critical_mu
    >>> round(critical_mu([[0], [1], [5]], [[3], [7], [8]]), 9)
    0.75
    >>> critical_mu([[0], [1]], [[3], [7]])
    inf
    """
    sample_weight_p, sample_weight_q = (
        get_coordinate_weights(points) if weights is None else weights
        for points, weights in zip((P, Q), sample_weight, strict=True)
    )
    sample_weight = sample_weight_p, sample_weight_q
    if kernel is None:
        points_p = as_points(P, "P", borrow=True)
        points_q = as_points(Q, "Q", borrow=True)
        check_same_dimension(points_p.shape[1], points_q.shape[1])
        weights_p, weights_q = _validate_sample_weights(sample_weight, len(points_p), len(points_q))
        X = equilibrate_columns(np.vstack([points_p, points_q]))
        return _compute_euclidean_critical_mu(X, weights_p, weights_q)
    problem = build_kernel_problem(P, Q, kernel, mu=None)
    features = problem.features
    split = problem.split
    weights = np.concatenate(_validate_sample_weights(sample_weight, split, len(features) - split))
    nonzero = np.flatnonzero(weights)
    return compute_kernel_critical_mu(
        features.take(nonzero),
        int((nonzero < split).sum()),
        weights[nonzero],
        QPOptions(),
        check_psd=not problem.is_psd,
    )


def compute_kernel_critical_mu(
    features: FeatureVectors,
    split: int,
    sample_weight: Vector,
    qp_options: QPOptions,
    *,
    check_psd: bool = False,
) -> float:
    """Return the critical mu of the first `split` feature vectors and the rest.

    Every entry of `sample_weight` must be positive. With `check_psd`, raise ValueError if the
    kernel is indefinite on the points that have weight in any of the solves.

    Without coordinates, a solve takes longer the closer it is to the critical mu. The first solve
    that reaches ``qp_options.max_iter`` is the last one, and the result is then a lower bound.
    """
    features = equilibrate_features(features)
    weights_p = sample_weight[:split]
    weights_q = sample_weight[split:]
    if (X := features.get_coordinates()) is not None:
        return _compute_euclidean_critical_mu(X, weights_p, weights_q)
    total_weights = np.zeros(len(features))
    is_at_max_iter = False

    def project_on_normal(mu: float, tol: float) -> _Projections | None:
        nonlocal is_at_max_iter
        if is_at_max_iter:
            return None
        max_weights = (
            compute_max_weights(mu, len(weights_p), weights_p),
            compute_max_weights(mu, len(weights_q), weights_q),
        )
        options = qp_options._replace(tol=max(tol, qp_options.tol))
        result, solution = solve_kernel_distance(features, split, max_weights, options)
        is_at_max_iter = result.status == "max_iter" and mu < math.inf
        total_weights[:] += np.abs(solution.weights)
        if result.lower == 0 or is_dominated_by_rounding(result, solution):
            return None
        return solution.inner_products[:split], solution.inner_products[split:]

    mu = math.inf
    if project_on_normal(mu, _SEPARATION_TOLERANCE) is None:
        mu = _find_critical_mu(project_on_normal, weights_p, weights_q)
    if check_psd:
        require_psd_after_solve(features, total_weights)
    return mu


def is_dominated_by_rounding(result: Distance, solution: QPSolution | None = None) -> bool:
    """Return whether a feature-space distance is certified to fewer than four significant digits.

    A classifier built from such a result would depend on rounding error, so the hulls are treated
    as intersecting. One digit suffices if `solution` has an explicit w, which is more accurate.
    """
    has_explicit_w = solution is not None and solution.w is not None
    return result.upper - result.value >= (0.1 if has_explicit_w else 1e-4) * result.value


def _validate_sample_weights(
    sample_weights: tuple[ArrayLike | None, ArrayLike | None], *row_counts: int
) -> list[Vector]:
    validated = map(as_sample_weight, sample_weights, row_counts, strict=True)
    return [
        np.ones(row_count) if weights is None else weights
        for weights, row_count in zip(validated, row_counts, strict=True)
    ]


def _compute_euclidean_critical_mu(X: Points, weights_p: Vector, weights_q: Vector) -> float:
    """Return the critical mu of the first ``len(weights_p)`` rows of `X` and the rest."""
    P, Q = np.split(X, [len(weights_p)])
    # None selects the faster code path with one scalar bound for all rows.
    sample_weights = [None if (w == 1).all() else w for w in (weights_p, weights_q)]

    def project_on_normal(mu: float, tol: float) -> _Projections | None:
        result = distance(
            ReducedHull.from_points(P, mu, sample_weights[0]),
            ReducedHull.from_points(Q, mu, sample_weights[1]),
            tol=tol or None,
        )
        if result.normal is None or result.points is None:
            return None
        return (P - result.points[1]) @ result.normal, (Q - result.points[1]) @ result.normal

    if project_on_normal(math.inf, _SEPARATION_TOLERANCE) is not None:
        return math.inf
    is_tall = len(X) >= max(MIN_HINGE_LOSS_POINTS, MIN_HINGE_LOSS_POINTS_PER_COLUMN * X.shape[1])
    if is_tall:
        min_mu = 1 / float(min(weights_p.sum(), weights_q.sum()))
        if project_on_normal(min_mu, _SEPARATION_TOLERANCE) is None:
            return min_mu
        if mu := _compute_mu_from_hinge_loss(X, weights_p, weights_q):
            return mu
    return _find_critical_mu(project_on_normal, weights_p, weights_q)


def _compute_mu_from_hinge_loss(X: Points, weights_p: Vector, weights_q: Vector) -> float | None:
    """Return the critical mu from one C-SVM with a very large C, or None if it is not certified.

    By linear programming duality, 2/mu is the minimum of the hinge loss. The SVM's normal gives a
    lower bound on mu. Its dual weights give a common point of the hulls, and so an upper bound.
    """
    is_weighted = np.r_[weights_p, weights_q] > 0
    sample_weight = np.r_[weights_p, weights_q][is_weighted]
    X = X[is_weighted] - X[is_weighted.argmax()]
    X *= compute_binary_scale(float(np.abs(X).max()))
    split = int(np.count_nonzero(weights_p))
    C = _HINGE_LOSS_PENALTY / float(sample_weight.mean())
    solution = solve_linear_qp(X, build_soft_margin_qp(sample_weight, split, C), 0.0)
    values = solution.inner_products
    inverse_mu = _compute_critical_inverse_mu(
        (values[:split], values[split:]), sample_weight[:split], sample_weight[split:]
    )
    class_total = float(np.abs(solution.weights).sum()) / 2
    is_touching = compute_norm(solution.weights @ X) <= _MAX_TOUCHING_DISTANCE * class_total
    is_tight = math.isclose(class_total / C, inverse_mu, rel_tol=1e-10)
    return 1 / inverse_mu if is_touching and is_tight else None


def _find_critical_mu(
    project_on_normal: Callable[[float, float], _Projections | None],
    weights_p: Vector,
    weights_q: Vector,
) -> float:
    """Find the critical mu of two intersecting sets with the given sample weights.

    ``project_on_normal(mu, tol)`` projects both sets on the normal that separates their reduced
    hulls, or returns None if those intersect. Starting at the smallest valid mu, each iteration
    increases mu to the value at which the current normal stops separating. This is Newton's method
    on a convex function whose last piece is linear, so it converges from below and terminates after
    a few iterations.
    """
    mu = 1 / float(min(weights_p.sum(), weights_q.sum()))
    while (projections := project_on_normal(mu, 0.0)) is not None:
        inverse_mu = _compute_critical_inverse_mu(projections, weights_p, weights_q)
        if not 0 < inverse_mu * mu < 1 - 1e-13:
            break
        mu = 1 / inverse_mu
    return mu


def _compute_critical_inverse_mu(
    projections: _Projections, weights_p: Vector, weights_q: Vector
) -> float:
    """Return m = 1/mu at which the reduced hulls of the 1-D `projections` touch.

    At that m, the smallest values of P with total sample weight m have the same weighted mean as
    the largest values of Q with total sample weight m.
    """
    values_p, values_q = projections
    order_p = np.argsort(values_p)
    order_q = np.argsort(-values_q)
    cumulative_p = weights_p[order_p].cumsum()
    cumulative_q = weights_q[order_q].cumsum()
    # f(m) = m × (mean of P − mean of Q) is piecewise linear between these breakpoints.
    breakpoints = np.union1d(cumulative_p, cumulative_q)
    breakpoints = breakpoints[breakpoints <= min(cumulative_p[-1], cumulative_q[-1])]
    slopes = (
        values_p[order_p[cumulative_p.searchsorted(breakpoints)]]
        - values_q[order_q[cumulative_q.searchsorted(breakpoints)]]
    )
    slopes -= 4 * EPS * max(np.abs(values_p).max(), np.abs(values_q).max())  # ties intersect
    f = np.cumsum(slopes * np.diff(breakpoints, prepend=0.0))
    first_positive = int(np.argmax(f > 0))
    if f[first_positive] <= 0:
        return float(breakpoints[-1])
    if first_positive == 0:
        return float(breakpoints[0])
    return float(breakpoints[first_positive] - f[first_positive] / slopes[first_positive])
