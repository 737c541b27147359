"""The hyperplanes of boundary simplices in four or more dimensions, and the side test against them.

A hyperplane is a row of a matrix: its outward unit normal, and then the three columns below. The
test has three outcomes: a point is clearly on one side, it is coplanar, or it is ambiguous. It is
coplanar if one hyperplane is within the tolerance of the point and of all vertices of the simplex.
"""

import math

import numpy as np

from polydist._hull.hull_3d import IndexTable
from polydist._qp.qr_update import append_vector, solve_upper_triangular
from polydist._utils.arrays import EPS, Matrix, Points, Vector
from polydist._utils.jit import force_inline

type Index = int | np.integer

OFFSET = -3
RESIDUAL = -2  # a running estimate of the largest distance of a vertex from the hyperplane
VOLUME = -1  # proportional to that of the simplex after `fit_hyperplane`, and 0 before

INHERITED_VOLUME = 1e-300
"""The `VOLUME` of a hyperplane that was fitted to a coplanar simplex."""

MAX_RESIDUAL = 2.0**-40
"""A hyperplane with a larger `RESIDUAL` must be fitted to its vertices again."""

_MIN_UNAMBIGUOUS_DISTANCE = 8.0  # as a multiple of `tol` times the extrapolation factor


def compute_clear_distance(tol: float) -> float:
    """Return the distance beyond which a point's side is accepted without `resolve_side`."""
    return max(2.0**17 * MAX_RESIDUAL, 2048 * _MIN_UNAMBIGUOUS_DISTANCE * tol)


def create_workspace(dim: int) -> Matrix:
    """Allocate the rows of Q and of R, a temporary vector, and a vector of zeros."""
    return np.zeros((2 * dim + 2, dim))


@force_inline
def compute_signed_distance(points: Points, planes: Matrix, simplex: Index, index: Index) -> float:
    """Return the signed distance of ``points[index]`` from the hyperplane ``planes[simplex]``."""
    row, i = np.uintp(simplex), np.uintp(index)  # unsigned indices skip Numba's wraparound check
    total = (planes[row, 0] * points[i, 0] + planes[row, 1] * points[i, 1]) + (
        planes[row, 2] * points[i, 2] + planes[row, 3] * points[i, 3]
    )
    for j in range(4, points.shape[1]):
        total += planes[row, j] * points[i, j]
    return float(total - planes[row, OFFSET])


@force_inline
def combine_hyperplanes(
    planes: Matrix,
    visible: Index,
    hidden: Index,
    visible_distance: float,
    hidden_distance: float,
    out: Index,
) -> None:
    """Set ``planes[out]`` to the hyperplane through a point and the ridge between two simplices.

    The distances are those of the point. The result is a nonnegative combination of the two
    hyperplanes, so it costs O(d), and it amplifies their residuals only at a sharp ridge.
    """
    v, h, row = np.uintp(visible), np.uintp(hidden), np.uintp(out)
    dim = planes.shape[1] + OFFSET
    squared_norm = 1e-300
    for j in range(dim):
        component = visible_distance * planes[h, j] - hidden_distance * planes[v, j]
        squared_norm += component * component
    inverse_norm = 1 / math.sqrt(squared_norm)
    hidden_weight, visible_weight = visible_distance * inverse_norm, -hidden_distance * inverse_norm
    for j in range(dim + 2):  # the normal, the offset and the residual
        planes[row, j] = hidden_weight * planes[h, j] + visible_weight * planes[v, j]
    planes[row, RESIDUAL] += 2 * dim * EPS * (hidden_weight + visible_weight)
    planes[row, VOLUME] = 0.0


@force_inline
def inherit_hyperplane(planes: Matrix, source: Index, out: Index) -> None:
    """Copy a fitted hyperplane that is within the tolerance of the vertices of simplex `out`."""
    for j in range(planes.shape[1]):
        planes[out, j] = planes[source, j]
    planes[out, VOLUME] = INHERITED_VOLUME


def fit_hyperplane(points: Points, vertices: IndexTable, plane: Vector, workspace: Matrix) -> bool:
    """Fit `plane` to `vertices`, on the side of its present normal. Return whether that succeeded.

    `workspace` receives the QR factorization of the edges from the first vertex, and the normal.
    """
    dim = len(vertices)
    Q, R = workspace[:dim], workspace[dim : 2 * dim]
    vector, zeros = workspace[2 * dim], workspace[2 * dim + 1]
    volume = 1.0
    for k in range(dim):
        for j in range(dim):
            is_edge = k + 1 < dim
            vector[j] = points[vertices[k + 1], j] - points[vertices[0], j] if is_edge else plane[j]
        if not append_vector(Q, R, k, vector, zeros):
            return False
        volume *= R[k, k] if k + 1 < dim else 1.0
    plane[OFFSET] = 0.0
    for j in range(dim):
        plane[j] = Q[dim - 1, j]
        plane[OFFSET] += plane[j] * points[vertices[0], j]
    plane[RESIDUAL] = 2 * dim * EPS
    plane[VOLUME] = volume
    return True


def resolve_side(
    points: Points, vertices: IndexTable, plane: Vector, workspace: Matrix, index: Index, tol: float
) -> float:
    """Fit `plane`, and return a nearby point's signed distance: 0 if coplanar, NaN if ambiguous.

    If the point and the vertices each move by e, then to first order the distance changes by at
    most e·(1 + Σ|bᵢ|), for the point's barycentric coordinates b. That is the extrapolation factor.
    """
    dim = len(vertices)
    if not fit_hyperplane(points, vertices, plane, workspace):
        return math.nan
    coordinates = workspace[2 * dim]
    for k in range(dim):
        coordinates[k] = 0.0
        for j in range(dim):
            coordinates[k] += workspace[k, j] * (points[index, j] - points[vertices[0], j])
    distance = float(coordinates[dim - 1])
    solve_upper_triangular(workspace[dim : 2 * dim], dim - 1, coordinates)
    factor = first_coordinate = 1.0
    for k in range(dim - 1):
        factor += abs(coordinates[k])
        first_coordinate -= coordinates[k]
    factor += abs(first_coordinate)
    if abs(distance) > _MIN_UNAMBIGUOUS_DISTANCE * tol * factor:
        return distance
    return 0.0 if abs(distance) <= tol * factor / 2 else math.nan
