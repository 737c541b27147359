"""Marks for 3-D figures: shaded polytopes and separating planes."""

import math
from collections import Counter
from typing import Any

import numpy as np

from polydist._bodies import ConvexHull, ReducedHull
from polydist._bodies.base import evaluate_support
from polydist._bodies.h_polytope import HPolytope
from polydist._utils.arrays import Points, Vector, compute_norm, normalize_vector
from polydist.plot._figures.body_marks import is_reduced
from polydist.plot._figures.projection import project_body
from polydist.plot._scene.geometry import compute_outline, join_paths, join_rings, sample_circle
from polydist.plot._scene.marks import DoubleArrowMark, Label, LineMark, PolygonMark, Scene
from polydist.plot._scene.transforms import Camera
from polydist.plot._scene.view import MIN_SAMPLE_SIZE

MAX_WIREFRAME_FACETS = 90
"""A polytope with more facets is shaded without its edges."""
MAX_WIREFRAME_POINTS = 30
"""Two hulls of more points in total are shaded without their edges."""
_SHADING_THRESHOLDS = 0.9, 0.7, 0.45, 0.2, -0.05
"""Each threshold above the cosine of a normal and the light direction adds a layer of shade."""
_LIGHT_DIRECTION = normalize_vector(np.array([-0.5, 0.7, 0.6]))
"""The unit vector towards the light source, in camera coordinates."""


def _to_polytope(body: Any) -> ConvexHull:
    """Convert `body` to a polytope. Curved bodies and large reduced hulls are sampled."""
    if isinstance(body, ReducedHull) and (len(body.points) <= 24 or not is_reduced(body)):
        return body.to_hull()
    if isinstance(body, ConvexHull):
        return body
    if isinstance(body, HPolytope):
        return body.to_hull()
    direction_count = 150 if len(getattr(body, "points", ())) > 5000 else 500
    return ConvexHull(sample_support_points(body, direction_count))


def sample_support_points(body: Any, direction_count: int) -> Points:
    """Evaluate the support function of a 3-D body on a Fibonacci lattice of directions."""
    positions = np.arange(direction_count) + 0.5
    z = 1 - 2 * positions / direction_count
    azimuths = math.pi * (1 + math.sqrt(5)) * positions
    directions = np.column_stack(
        [np.sqrt(1 - z * z) * np.cos(azimuths), np.sqrt(1 - z * z) * np.sin(azimuths), z]
    )
    return np.array([evaluate_support(body, direction) for direction in directions])


def add_facets(
    scene: Scene, hull: ConvexHull, camera: Camera, color_name: str, suffix: str, has_edges: bool
) -> None:
    """Shade the front-facing facets, and draw the edges. Hidden edges are dotted.

    Without `has_edges`, the shading is also lighter, so that points show through it.
    """
    if hull.dim < 3:
        return
    normals = hull.equations[:, :3] @ camera.axes.T
    facets = hull.facets
    is_front_facing = normals[:, 2] > 0
    xy = camera(hull.points)
    thresholds = _SHADING_THRESHOLDS if has_edges else _SHADING_THRESHOLDS[1::2]
    for shade_index, threshold in enumerate(thresholds):
        shaded_facets = np.flatnonzero(is_front_facing & (normals @ _LIGHT_DIRECTION < threshold))
        if len(shaded_facets):
            shade = join_rings([xy[facets[i]] for i in shaded_facets])
            scene.add(PolygonMark(f"shade{shade_index}{suffix}", f"{color_name}.facet", shade))
    if not has_edges or len(facets) > MAX_WIREFRAME_FACETS:
        return
    # An edge is visible if both its facets face the camera, and hidden if neither does. The other
    # edges form the silhouette, which `add_body` draws.
    visible_facet_counts: Counter[tuple[int, int]] = Counter()
    for facet, is_visible in zip(facets, is_front_facing, strict=True):
        for start, end in np.sort([facet, np.roll(facet, 1)], axis=0).T.tolist():
            visible_facet_counts[start, end] += int(is_visible)
    for name, style_name, required_count in ("edges", "thin", 2), ("hidden_edges", "hidden", 0):
        if edges := [
            xy[list(edge)]
            for edge, visible_count in visible_facet_counts.items()
            if visible_count == required_count
        ]:
            scene.add(LineMark(f"{name}{suffix}", f"{color_name}.{style_name}", join_paths(*edges)))


def add_shading(
    scene: Scene,
    body: Any,
    camera: Camera,
    color_name: str,
    suffix: str = "",
    has_edges: bool = True,
) -> int:
    """Shade any 3-D body, and return the vertex count of its polytope approximation."""
    hull = _to_polytope(body)
    if (
        isinstance(body, ConvexHull | ReducedHull | HPolytope)
        or len(hull.vertices) < MAX_WIREFRAME_FACETS
        or hull.dim < 3
    ):
        add_facets(scene, hull, camera, color_name, suffix, has_edges)
        return len(hull.vertices)
    silhouette = compute_outline(project_body(body, camera.axes[:2]))
    tangent = normalize_vector(np.cross([0, 0, 1], _LIGHT_DIRECTION))
    circle_directions = sample_circle(np.zeros(2), 1)[::3] @ [
        tangent,
        np.cross(_LIGHT_DIRECTION, tangent),
    ]
    for shade_index, threshold in enumerate(_SHADING_THRESHOLDS):
        normals = threshold * _LIGHT_DIRECTION + math.sqrt(1 - threshold**2) * circle_directions
        # Clip the lit region at the silhouette.
        normals[:, 2] = normals[:, 2].clip(0)
        lit_boundary = camera(
            [evaluate_support(body, direction) for direction in normals @ camera.axes]
        )
        scene.add(
            PolygonMark(
                f"shade{shade_index}{suffix}",
                f"{color_name}.facet",
                join_rings([silhouette, lit_boundary[::-1]]),
            )
        )
    return len(hull.vertices)


def add_plane(
    scene: Scene, camera: Camera, center: Vector, normal: Vector, half_width: float, points: Points
) -> Points:
    """Add a parallelogram of a plane that spans `points`, and outlines at ±`half_width` from it.

    Return the 3-D corners of the parallelogram.
    """
    depth_axis = normalize_vector(camera.axes[2] - (camera.axes[2] @ normal) * normal)
    horizontal_axis = np.cross(normal, [0, 0, 1])
    first_axis = (
        normalize_vector(horizontal_axis) if compute_norm(horizontal_axis) > 0.3 else depth_axis
    )
    basis = np.array([first_axis, np.cross(normal, first_axis)])
    offsets = (points - center) @ basis.T
    if len(points) >= MIN_SAMPLE_SIZE:
        # Two edges face the camera, so that the corners extend little beyond the points.
        tangent = np.cross(normal, depth_axis)
        basis = np.array([depth_axis + 0.12 * tangent, tangent])
        offsets = (points - center) @ np.linalg.pinv(basis)
    low = offsets.min(axis=0)
    high = offsets.max(axis=0)
    size = max(compute_norm(np.ptp(points, axis=0)), half_width)
    half_sizes = np.maximum(0.55 * (high - low), 0.2 * size)
    unit_corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    corners: Points = center + ((low + high) / 2 + half_sizes * unit_corners) @ basis
    scene.add(PolygonMark("boundary", "ink.plane", camera(corners)))
    if half_width:
        margin_outlines = [
            camera(corners[[0, 1, 2, 3, 0]] + sign * half_width * normal) for sign in (1, -1)
        ]
        scene.add(LineMark("slab_edges", "secondary.edge", join_paths(*margin_outlines)))
    return corners


def add_margin(
    scene: Scene, camera: Camera, corners: Points, margin_vector: Vector, text: str = "margin"
) -> None:
    """Add the margin's dimension arrows at the lowest of the plane's `corners`."""
    lowest_corner = corners[camera(corners)[:, 1].argmin()]
    endpoints = camera(
        [lowest_corner + margin_vector, lowest_corner, lowest_corner - margin_vector]
    )
    scene.add(
        DoubleArrowMark("margin_a", "ink.thin", endpoints[:2]),
        DoubleArrowMark("margin_b", "ink.thin", endpoints[1:]),
        Label("margin_label", "ink.label", endpoints, text),
    )
