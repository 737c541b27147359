"""Absolute determinants of the simplices of a boundary, from which its measures are summed."""

from collections.abc import Callable

import numpy as np

from polydist._hull.surface import compute_area_normals
from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist._utils.cost_model import HULL_TEMPORARY_ARRAY_SIZE, MAX_LOOP_DETERMINANT_ENTRIES
from polydist._utils.jit import jit


def compute_cone_determinants(points: Points, simplices: Indices) -> Vector:
    """Return d! times the volume of the cone from the origin over each simplex.

    Closed forms are used in 2-D and 3-D: they are faster than LAPACK, and exact on small integers.
    A few small matrices use a loop, which has less overhead than LAPACK.
    """
    determinants: Vector
    if points.shape[1] == 2:
        ends = points.take(simplices, axis=0)
        determinants = ends[:, 0, 0] * ends[:, 1, 1] - ends[:, 0, 1] * ends[:, 1, 0]
    elif points.shape[1] == 3:
        normals = compute_area_normals(points, simplices)
        determinants = np.vecdot(normals, points.take(simplices[:, 0], axis=0))
    elif simplices.size * points.shape[1] <= MAX_LOOP_DETERMINANT_ENTRIES:
        determinants = np.empty(len(simplices))
        _multiply_pivots(points.take(simplices, axis=0), determinants)
    else:
        determinants = _compute_by_block(lambda rows: points.take(simplices[rows], 0), simplices)
    return np.abs(determinants)


def compute_prism_determinants(points: Points, simplices: Indices, normals: Matrix) -> Vector:
    """Return (d − 1)! times the measure of each simplex, given its unit normal."""

    def build_matrices(rows: slice) -> Matrix:
        matrices = points.take(simplices[rows], axis=0)
        matrices[:, 1:] -= matrices[:, :1]
        matrices[:, 0] = normals[rows]
        return matrices

    return np.abs(_compute_by_block(build_matrices, simplices))


@jit
def _multiply_pivots(matrices: Matrix, products: Vector) -> None:
    """Write each determinant up to its sign, by in-place elimination with partial pivoting."""
    dim = matrices.shape[1]
    for index in range(len(matrices)):
        matrix = matrices[index]
        product = 1.0
        for k in range(dim - 1, -1, -1):  # reduce the matrix to its first k rows and columns
            pivot_row, max_magnitude = 0, 0.0
            for i in range(k + 1):
                pivot_row = i if abs(matrix[i, k]) > max_magnitude else pivot_row
                max_magnitude = max(max_magnitude, abs(matrix[i, k]))
            product *= max_magnitude
            if max_magnitude == 0:
                break
            for j in range(k + 1):
                matrix[k, j], matrix[pivot_row, j] = matrix[pivot_row, j], matrix[k, j]
            for i in range(k):
                factor = matrix[i, k] / matrix[k, k]
                for j in range(k):
                    matrix[i, j] -= factor * matrix[k, j]
        products[index] = product


def _compute_by_block(build_matrices: Callable[[slice], Matrix], simplices: Indices) -> Vector:
    """Return one determinant for each simplex, without storing all matrices at once."""
    simplex_count, dim = simplices.shape
    block_size = HULL_TEMPORARY_ARRAY_SIZE // dim**2 + 1
    blocks = (slice(start, start + block_size) for start in range(0, simplex_count, block_size))
    return np.concatenate([np.linalg.det(build_matrices(rows)) for rows in blocks])
