"""Orthogonal projection of high-dimensional data, or of a kernel's feature space, on a plane.

The plane contains a given normal, so lengths along the normal are preserved. Its second axis is the
first principal component of a sample of the points, orthogonal to the normal.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polydist._bodies import ConvexHull, ReducedHull
from polydist._bodies.base import find_probe_points, infer_dimension
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.results import Distance
from polydist._distance.distance import as_body
from polydist._distance.feature_space import FeatureHull
from polydist._utils.arrays import Indices, Matrix, Points, Vector, normalize_vector
from polydist.plot._scene.marks import CoordinateSystem
from polydist.plot._scene.view import choose_axis_scaling

_DEFAULT_SAMPLE_SIZE = 160


def sample_indices(population_size: int, max_count: int = _DEFAULT_SAMPLE_SIZE) -> Indices:
    """Return a deterministic, sorted sample of at most `max_count` indices."""
    return np.sort(
        np.random.default_rng(0).choice(
            population_size, min(population_size, max_count), replace=False
        )
    )


def compute_projection_basis(points: Points, normal: Vector | None = None) -> Matrix:
    """Return two orthonormal rows: `normal` or the first principal axis, and a second axis.

    For 1-D points, the second row is zero.
    """
    offsets = points[sample_indices(len(points))] - points[0]
    offsets -= offsets.mean(axis=0)
    offsets /= np.abs(offsets).max() or 1.0
    dimension = points.shape[1]
    basis_vectors = [] if normal is None else [normalize_vector(normal)]
    while len(basis_vectors) < min(dimension, 2):
        partial_basis = np.reshape(basis_vectors, (-1, dimension))
        residuals = offsets - offsets @ partial_basis.T @ partial_basis
        axis = _compute_principal_weights(residuals @ residuals.T, 1e-18) @ residuals
        if not axis.any():
            axis = np.eye(1, dimension, int(np.abs(partial_basis).sum(axis=0).argmin()))[0]
        basis_vectors.append(normalize_vector(axis - partial_basis.T @ (partial_basis @ axis)))
    return np.array([*basis_vectors, np.zeros(dimension)][:2])


def project_feature_vectors(
    feature_sets: Sequence[FeatureVectors], normal_coordinates: Vector | None = None
) -> Points:
    """Return 2-D coordinates for the concatenated `feature_sets` (kernel PCA).

    If `normal_coordinates` is given, it becomes the first coordinate.
    """
    normal_coordinates = (
        _compute_orthogonal_coordinates(feature_sets, np.zeros(sum(map(len, feature_sets))))
        if normal_coordinates is None
        else normal_coordinates
    )
    return np.column_stack(
        [normal_coordinates, _compute_orthogonal_coordinates(feature_sets, normal_coordinates)]
    )


def compute_landscape_rotation(xy: Points) -> Matrix:
    """Return the identity, or a clockwise 90° rotation if `xy` is taller than it is wide."""
    width, height = np.ptp(xy, axis=0)
    return np.array([[0.0, 1], [-1, 0]]) if height > 1.15 * width else np.eye(2)


def project_along_normal(
    feature_sets: Sequence[FeatureVectors], normal_coordinates: Vector
) -> tuple[Points, Vector]:
    """Return 2-D points with the given coordinates along a normal, and that 2-D normal."""
    xy = project_feature_vectors(feature_sets, -normal_coordinates)
    rotation = compute_landscape_rotation(xy)
    return xy @ rotation.T, -rotation[:, 0]


def compute_combination_products(
    feature_sets: Sequence[FeatureVectors], weights: Sequence[Vector]
) -> Vector:
    """Return the inner product of each feature vector with the weighted sum of all of them."""
    terms = [
        (features.take(np.flatnonzero(coefficients)), coefficients[None, coefficients != 0])
        for features, coefficients in zip(feature_sets, weights, strict=True)
        if coefficients.any()
    ]
    return np.concatenate(
        [
            sum(
                (
                    support.compute_kernel_sum(coefficients, features)[0]
                    for support, coefficients in terms
                ),
                np.zeros(len(features)),
            )
            for features in feature_sets
        ]
    )


def _compute_orthogonal_coordinates(
    feature_sets: Sequence[FeatureVectors], normal_coordinates: Vector
) -> Vector:
    """Return the coordinates on a sample's first principal axis orthogonal to the normal."""
    sampled = sample_indices(len(normal_coordinates))
    starts = np.cumsum([0, *map(len, feature_sets)])
    local_indices = [
        sampled[(sampled >= start) & (sampled < start + len(features))] - start
        for start, features in zip(starts, feature_sets, strict=False)
    ]
    samples = [
        features.take(indices)
        for features, indices in zip(feature_sets, local_indices, strict=True)
        if len(indices)
    ]
    gram = np.block([[left.compute_gram(right) for right in samples] for left in samples])
    min_eigenvalue = 1e3 * len(sampled) * feature_sets[0].precision * float(np.abs(gram).max())
    centered_coordinates = normal_coordinates[sampled] - normal_coordinates[sampled].mean()
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1)[:, None] + np.outer(centered_coordinates, centered_coordinates)
    weights = np.zeros(len(normal_coordinates))
    weights[sampled] = _compute_principal_weights(gram, min_eigenvalue)
    inner_products = compute_combination_products(feature_sets, np.split(weights, starts[1:-1]))
    return np.asarray(
        inner_products - normal_coordinates * (weights[sampled] @ centered_coordinates)
    )


def _compute_principal_weights(gram: Matrix, min_eigenvalue: float) -> Vector:
    """Return the coefficients of the first principal axis as a combination of the points.

    They are zero if the largest eigenvalue of `gram` is at most `min_eigenvalue`.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    leading: Vector = eigenvectors[:, -1] * np.sign(
        eigenvectors[np.abs(eigenvectors[:, -1]).argmax(), -1]
    )
    return leading / np.sqrt(eigenvalues[-1]) if eigenvalues[-1] > min_eigenvalue else 0 * leading


def sample_body_points(*bodies: Any) -> Points:
    """Return representative points of `bodies`: sampled hull points, or else extreme points."""
    dimension = infer_dimension(*bodies)
    hull_types = ConvexHull | ReducedHull
    return np.vstack(
        [
            _sample_rows(body.points)
            if isinstance(body, hull_types)
            else find_probe_points(body, dimension)
            for body in bodies
        ]
    )


def _sample_rows(points: Points) -> Points:
    """Return a sample of `points`. In 3-D it has each column's extremes, which set the scales."""
    indices = sample_indices(len(points))
    if points.shape[1] == 3:
        indices = np.union1d(indices, [points.argmin(axis=0), points.argmax(axis=0)])
    return points[indices]


def project_body(body: Any, basis: Matrix) -> Any:
    """Return the image of `body` under the projection `basis`."""
    if isinstance(body, ReducedHull):
        return ReducedHull(body.points @ basis.T, body.mu, body.sample_weight)
    if isinstance(body, ConvexHull):
        return ConvexHull(body.points @ basis.T)
    return basis @ as_body(body, "body")


def get_result_dimension(result: Distance) -> int | None:
    """Return the dimension of `result`, or `None` under a kernel."""
    return None if result.points is None else len(result.points[0])


def project_result(result: Distance, basis: Matrix) -> Distance:
    """Return `result` with its bodies, closest points and normal projected by `basis`."""
    body_a, body_b = (None if body is None else project_body(body, basis) for body in result.bodies)
    return replace(
        result,
        points=(basis @ result.points[0], basis @ result.points[1]),
        normal=None if result.normal is None else basis @ result.normal,
        bodies=(body_a, body_b),
    )


def project_result_along_normal(result: Distance) -> Distance:
    """Return `result` projected on a plane that contains its normal, preserving the distance."""
    bodies = [body for body in result.bodies if body is not None]
    if not isinstance(bodies[0], FeatureHull):
        normal = None if result.normal is None else -result.normal
        basis = compute_projection_basis(points := sample_body_points(*bodies), normal)
        if normal is not None:
            basis = compute_landscape_rotation(points @ basis.T) @ basis
        return project_result(result, basis)
    feature_sets = [body.features for body in bodies]
    weights = result.weights[: len(bodies)]
    signed_weights = [
        body_weights * sign for body_weights, sign in zip(weights, (1, -1), strict=False)
    ]
    xy, normal = (
        project_along_normal(
            feature_sets, compute_combination_products(feature_sets, signed_weights) / result.value
        )
        if result.value
        else (project_feature_vectors(feature_sets), None)
    )
    point_sets = np.split(xy, [len(feature_sets[0])])
    hulls = [
        _build_reduced_hull(points, body.max_weights)
        for points, body in zip(point_sets, bodies, strict=False)
    ]
    closest_points = [
        body_weights @ points for body_weights, points in zip(weights, point_sets, strict=False)
    ]
    return replace(
        result,
        points=(*closest_points, np.zeros(2))[:2],
        normal=normal,
        bodies=(hulls[0], hulls[1] if len(hulls) > 1 else None),
    )


def _build_reduced_hull(points: Points, max_weights: float | Vector) -> ConvexHull | ReducedHull:
    mu = float(np.max(max_weights))
    return ReducedHull(points, mu, None if np.ndim(max_weights) == 0 else max_weights / mu)


def rescale_radially(xy: Points, distances: Vector) -> Points:
    """Return the points with the polar angles of `xy`, at `distances` from the origin."""
    # Without the scaling, elongated data would have only two directions.
    xy = choose_axis_scaling(xy, can_shear=False)(xy)
    angles = np.arctan2(xy[:, 1], xy[:, 0])
    return np.asarray(distances[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))


def build_projection_system(normal: Vector | None, symbol: str = "w") -> CoordinateSystem:
    """Return the coordinate system of a projection. `normal` is along one of its two axes."""
    if normal is None:
        return CoordinateSystem(("principal axis 1", "principal axis 2"), is_projection=True)
    labels = f"parallel to ${symbol}$", f"orthogonal to ${symbol}$"
    is_vertical = abs(normal[1]) > abs(normal[0])
    return CoordinateSystem(labels[::-1] if is_vertical else labels, is_projection=True)


def format_radial_caption(dimension: int | None) -> str:
    """Return the caption of a `rescale_radially` figure. `None` denotes a feature space."""
    return f"{_format_space(dimension)}: true distances to the centre, projected directions"


def _format_space(dimension: int | None) -> str:
    return "Feature space" if dimension is None else rf"$\mathbb{{R}}^{{{dimension}}}$"


def format_projection_caption(dimension: int | None, has_normal: bool = True) -> str:
    """Return the caption of a projection. ``dimension=None`` denotes a feature space."""
    if dimension == 1:
        return "The points lie on a line"
    plane = "$w$ and an orthogonal axis" if has_normal else "two principal axes"
    return f"{_format_space(dimension)}, projected on {plane}"
