"""Outlines of convex bodies in 2-D, and operations on polylines and polygons."""

from typing import Any

import numpy as np

from polydist._bodies import ConvexHull, ReducedHull
from polydist._bodies.base import evaluate_support, infer_dimension
from polydist._utils.arrays import EPS, Points, Vector, compute_norm, normalize_vector

_MAX_EXACT_REDUCED_HULL_POINTS = 500
"""A reduced hull of more points is approximated, since it can have very many vertices."""
_OUTLINE_RTOL = 4e-4
"""The error of an approximate outline, relative to the body's width: under 0.2 pt on the page."""


def compute_outline(body: Any) -> Points:
    """Return the vertices of a 2-D body, counter-clockwise: two for a segment, one for a point."""
    if (dimension := infer_dimension(body)) != 2:
        raise ValueError(
            f"body must lie in the plane, but its dimension is {dimension}. "
            "Project the body first, as in matrix @ body."
        )
    if isinstance(body, ReducedHull) and len(body.points) <= _MAX_EXACT_REDUCED_HULL_POINTS:
        body = body.to_hull()
    hull = body if isinstance(body, ConvexHull) else ConvexHull(_sample_boundary(body))
    return _simplify_degenerate_polygon(hull.points[hull.vertices])


def _simplify_degenerate_polygon(vertices: Points) -> Points:
    """Return only the two endpoints if the polygon's width is within rounding error of 0."""
    if len(vertices) < 3:
        return vertices
    coordinates = vertices[:, np.ptp(vertices, axis=0).argmax()]
    endpoints = vertices[[coordinates.argmin(), coordinates.argmax()]]
    normal = rotate_90(normalize_vector(endpoints[1] - endpoints[0]))
    width = np.ptp((vertices - endpoints[0]) @ normal)
    tolerance = min(
        8 * EPS * float(np.abs(vertices).max()), _OUTLINE_RTOL * compute_box_diagonal(endpoints)
    )
    is_degenerate = width <= tolerance and np.ptp(vertices, axis=0).min() > tolerance
    return endpoints if is_degenerate else vertices


def _sample_boundary(body: Any) -> Points:
    """Return support points of `body`, subdividing each chord until its error is in tolerance."""
    directions = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
    points = [evaluate_support(body, direction) for direction in directions]
    min_tolerance = 8 * EPS * float(np.abs(points).max())
    sample = body.points[:: 1 + len(body.points) // 200] if isinstance(body, ReducedHull) else None
    # A chord is (a, u, b, v): a and b are the support points in the directions u and v.
    chords = [(points[i - 1], directions[i - 1], points[i], directions[i]) for i in range(4)]
    while chords and len(points) < 1 / _OUTLINE_RTOL:
        a, u, b, v = chords.pop(0)
        if compute_norm(b - a) <= min_tolerance:
            continue
        normal = normalize_vector(rotate_90(a - b))
        # The axes may have separate scales and exclude outliers, so the tolerance is relative to
        # the width along the normal: that of the body, or of its central points if that is less.
        width = float(np.ptp(np.array(points) @ normal))
        if sample is not None:
            width = min(width, 2 * float(np.ptp(np.sort(sample @ normal)[8:-8])) or width)
        tolerance = max(_OUTLINE_RTOL * width, min_tolerance)
        # The boundary lies in the triangle of the chord and the support lines at a and b.
        if compute_norm(b - a) / 2 * compute_norm(u - v) / compute_norm(u + v) <= tolerance:
            continue
        c = evaluate_support(body, normal)
        if (c - a) @ normal > tolerance / 2:
            points.append(c)
            chords += [(a, u, c, normal), (c, normal, b, v)]
    return np.array(points)


def compute_minkowski_difference(a: Points, b: Points) -> Points:
    """Return the outline of A − B from two outlines, by sorting the edges of A and −B by angle."""
    edges = np.vstack([np.roll(polygon, -1, axis=0) - polygon for polygon in (a, -b)])
    edges = edges[edges.any(axis=1)]
    edges = edges[np.argsort(np.arctan2(edges[:, 1], edges[:, 0]))]
    vertices: Points = edges.cumsum(axis=0) if len(edges) else np.zeros((1, 2))
    vertices += a.min(axis=0) - b.max(axis=0) - vertices.min(axis=0)
    return vertices


def clip_to_half_plane(polygon: Points, point: Vector, normal: Vector) -> Points:
    """Return the part of `polygon` in which ⟨x − `point`, `normal`⟩ >= 0.

    Separate parts of a nonconvex polygon are connected along the boundary of the half-plane.
    """
    values = (polygon - point) @ normal
    is_inside = values >= 0
    is_crossing = is_inside != np.roll(is_inside, 1)
    ends = np.flatnonzero(is_crossing)
    fractions = values[ends] / (values[ends] - values[ends - 1])
    vertices = np.stack([polygon, polygon], axis=1).astype(np.float64)
    vertices[ends, 0] += fractions[:, None] * (polygon[ends - 1] - polygon[ends])
    return vertices[np.column_stack([is_crossing, is_inside])]


def sample_circle(center: Vector, radius: float) -> Points:
    """Return a regular 240-gon that approximates a circle."""
    angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    return np.asarray(center + radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def compute_box_diagonal(xy: Points) -> float:
    """Return the length of the diagonal of the bounding box of `xy`."""
    return float(np.hypot(np.ptp(xy[:, 0]), np.ptp(xy[:, 1])))


def rotate_90(vector: Vector) -> Vector:
    """Rotate a 2-D vector counter-clockwise by 90 degrees."""
    return np.array([-vector[1], vector[0]])


def join_paths(*paths: Points | list[Vector]) -> Points:
    """Concatenate polylines, separated by rows of NaN."""
    return np.vstack([part for path in paths for part in (path, [[np.nan, np.nan]])][:-1])


def join_segments(starts: Points, ends: Points) -> Points:
    """Concatenate the segments from ``starts[i]`` to ``ends[i]``, separated by rows of NaN."""
    return np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2)[:-1]


def join_rings(rings: list[Points]) -> Points:
    """Connect rings into one polygon by zero-width bridges. A reversed ring is a hole."""
    closed_rings = (part for ring in rings for part in (ring, ring[:1]))
    return np.vstack([*closed_rings, *(ring[:1] for ring in rings[::-1])])
