"""Marks shared by the distance and margin figures: closest pairs, slabs and support vectors."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from polydist._core.results import Distance
from polydist._utils.arrays import Points, Vector, compute_norm, normalize_vector
from polydist.plot._figures.body_marks import BodyOutline, add_body, is_reduced
from polydist.plot._figures.inputs import (
    choose_scene_scaling,
    clip_outliers,
    count_points,
)
from polydist.plot._figures.projection import sample_indices
from polydist.plot._scene.geometry import (
    clip_to_half_plane,
    compute_box_diagonal,
    join_paths,
    join_segments,
    rotate_90,
)
from polydist.plot._scene.marks import (
    ArrowMark,
    DoubleArrowMark,
    InsetRegion,
    Label,
    LineMark,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.text import format_mu
from polydist.plot._scene.transforms import AxisScaling
from polydist.plot._scene.view import MIN_SAMPLE_SIZE, collect_fitted_points

type BodyNames = Sequence[str | None]

MAX_HIGHLIGHTED_POINTS = 200
"""The largest number of support vectors that get rings, or of slacks that get segments."""
_MIN_LABELED_HULL_SIZE = 0.25
"""A reduced hull below this fraction of the scene's size is surrounded by points."""
_MAX_POINTS_IN_LABELED_HULLS = 80
_INSET_THRESHOLD = 0.045
"""A distance below this fraction of the scene's size is shown in an inset."""
_MIN_LABELED_MARGIN = 0.004
"""A margin below this fraction of the scene's size is hidden by the boundary, and gets no label."""
_MIN_LABELED_SLACK = 0.03
"""A slack below this fraction of the scene's size is hidden by its marker, and gets no label."""


def add_origin(scene: Scene, vertices: Points, nearest: Vector) -> Vector:
    """Add the origin, or an arrow towards it if it is so far away that the body would be small.

    Return the position of the origin, or of the arrow's tail.
    """
    scaling = choose_scene_scaling(scene)
    size = compute_box_diagonal(scaling(vertices))
    is_sample = scene.coordinate_system is not None and scene.coordinate_system.is_sample
    if not size or compute_norm(scaling(nearest)) <= (0.8 if is_sample else 3) * size:
        origin = np.zeros((1, 2))
        scene.add(ScatterMark("origin", "ink.origin", origin))
        scene.add(Label("origin_label", "ink.label", origin, "origin"))
        return np.zeros(2)
    arrow = nearest - np.outer([0.2, 0.35], size * nearest / compute_norm(scaling(nearest)))
    scene.add(ArrowMark("origin", "ink.thin", arrow))
    text = "to the origin" if scaling.is_equal else "to the\norigin"  # axes leave less space
    scene.add(Label("origin_label", "ink.label", np.linspace(arrow[0], arrow[1], 3)[1:], text))
    return np.array(arrow[0])


def add_labeled_point(scene: Scene, name: str, point: Vector, text: str) -> None:
    """Add a point that the solver computed, labelled with `text`."""
    role = "algorithm.symbol" if text.startswith("$") else "algorithm.label"
    scene.add(
        ScatterMark(name, "algorithm.ends", point[None]),
        Label(f"{name}_label", role, point[None], text, prefers_inset=True),
    )


def add_bodies(
    scene: Scene, result: Distance, names: BodyNames, points: Sequence[Points | None] = (None, None)
) -> tuple[BodyOutline, BodyOutline]:
    """Add both bodies of `result`. An entry of `points` replaces that body's scatter points."""
    body_a, body_b = result.bodies
    outline_a = add_body(scene, body_a, "positive", "_a", names[0], "X_{\\!+}", points[0])
    outline_b = add_body(scene, body_b, "negative", "_b", names[1], "X_{\\!-}", points[1])
    return adjust_body_labels(scene, result, outline_a, outline_b)


def adjust_body_labels(
    scene: Scene, result: Distance, outline_a: BodyOutline, outline_b: BodyOutline
) -> tuple[BodyOutline, BodyOutline]:
    """Return the outlines of two bodies, with labels that cannot be mistaken for the other's."""
    return _merge_mu_labels(
        scene,
        result,
        _move_name_to_own_side(outline_a, outline_b, result, 0),
        _move_name_to_own_side(outline_b, outline_a, result, 1),
    )


def _merge_mu_labels(
    scene: Scene, result: Distance, outline_a: BodyOutline, outline_b: BodyOutline
) -> tuple[BodyOutline, BodyOutline]:
    """State a common μ once, in a corner, if a leader line to a hull would cross many points."""
    body_a, body_b = result.bodies
    is_sample = count_points(scene) >= MIN_SAMPLE_SIZE
    if not (is_sample and is_reduced(body_a) and is_reduced(body_b) and body_a.mu == body_b.mu):
        return outline_a, outline_b
    scaling = choose_scene_scaling(scene)
    xy = scaling(clip_outliers(scene, collect_fitted_points(scene.marks)))
    hull_size = min(compute_box_diagonal(scaling(o.vertices)) for o in (outline_a, outline_b))
    is_large = hull_size > _MIN_LABELED_HULL_SIZE * compute_box_diagonal(xy)
    if is_large and count_points(scene) <= _MAX_POINTS_IN_LABELED_HULLS:
        return outline_a, outline_b
    (left, bottom), (right, top) = xy.min(axis=0), xy.max(axis=0)
    corners = scaling.to_data(np.array([*product((left, right), (bottom, top))]))
    text = f"reduced hulls:\n{format_mu(body_a.mu)}"
    mu_label = Label("mu_a", "ink.note", corners, text, leader="never")
    names_a, names_b = (
        [label for label in outline.labels if label.name.startswith("name")]
        for outline in (outline_a, outline_b)
    )
    return outline_a._replace(labels=names_a), outline_b._replace(labels=[*names_b, mu_label])


def _move_name_to_own_side(
    outline: BodyOutline, other: BodyOutline, result: Distance, body_index: int
) -> BodyOutline:
    """Keep a name outside an intersecting body, or on its reduced hull's side of the gap."""
    if result.normal is None:
        labels = [
            replace(label, hole=other.outer_vertices) if label.name.startswith("name") else label
            for label in outline.labels
        ]
        return outline._replace(labels=labels)
    if outline.vertices is outline.outer_vertices:
        return outline
    normal = -result.normal if body_index else result.normal
    xy = clip_to_half_plane(outline.outer_vertices, result.points[body_index], normal)
    labels = [
        replace(label, xy=xy) if label.name.startswith("name") and len(xy) > 2 else label
        for label in outline.labels
    ]
    return outline._replace(labels=labels)


def add_closest_pair(
    scene: Scene, result: Distance, outline_a: BodyOutline, outline_b: BodyOutline
) -> None:
    """Add the closest pair with a right-angle symbol, and an inset if the distance is small."""
    p, q = result.points
    scene.add(LineMark("pair", "algorithm.pair", np.array([p, q])))
    add_labeled_point(scene, "p", p, "$p$")
    add_labeled_point(scene, "q", q, "$q$")
    add_gap_inset(scene, p, q, np.vstack([outline_a.outer_vertices, outline_b.outer_vertices]))
    if result.converged and result.normal is not None:
        # Put the symbol on an edge orthogonal to the pair if there is one, else on the bisector.
        tangent = result.value * rotate_90(result.normal)
        legs = [(p + q) / 2, q, (p + q) / 2 + tangent]
        for endpoint, other_endpoint, outline in (p, q, outline_a), (q, p, outline_b):
            offsets = outline.vertices - endpoint
            distances = np.hypot(*offsets.T)
            is_orthogonal = np.abs(offsets @ result.normal) <= 1e-3 * distances
            has_long_edge = (is_orthogonal & (distances > 0.2 * result.value)).any()
            if has_long_edge and distances.min() > 0.1 * result.value:
                legs = [
                    endpoint,
                    other_endpoint,
                    outline.vertices[(distances * is_orthogonal).argmax()],
                ]
        scene.add(RightAngleMark("right_angle", "algorithm.thin", np.array(legs)))


def add_gap_inset(scene: Scene, p: Vector, q: Vector, vertices: Points) -> None:
    """Request an inset for the segment from `p` to `q`, if it is short next to `vertices`."""
    scaling = choose_scene_scaling(scene)
    length = compute_norm(scaling(p - q))
    size = compute_box_diagonal(scaling(clip_outliers(scene, vertices)))
    if 0 < length < _INSET_THRESHOLD * size:
        dx, dy = normalize_vector(p - q)
        scene.inset_region = InsetRegion((p + q) / 2, 1.1 * compute_norm(p - q), (dx, dy))


def add_distance_support_rings(scene: Scene, result: Distance) -> None:
    """Draw rings around the points of `result` that have a positive weight."""
    weighted_bodies = zip(result.bodies, result.weights, strict=True)
    support_points = np.vstack(
        [
            np.empty((0, 2)),
            *(body.points[weights > 0] for body, weights in weighted_bodies if weights is not None),
        ]
    )
    scaling = choose_scene_scaling(scene)
    pair_distances = np.min(
        [np.hypot(*scaling(support_points - endpoint).T) for endpoint in result.points], axis=0
    )
    add_support_rings(
        scene, support_points, support_points[pair_distances >= 0.3 * pair_distances.max(initial=0)]
    )


def add_support_rings(scene: Scene, xy: Points, label_anchors: Points | None = None) -> None:
    """Draw rings around `xy`, unless there are more than `MAX_HIGHLIGHTED_POINTS`.

    The label is placed at one of `label_anchors`, by default at one of `xy`.
    """
    if 0 < len(xy) <= MAX_HIGHLIGHTED_POINTS:
        anchors = xy if label_anchors is None else label_anchors
        scene.add(
            ScatterMark("support_vectors", "ink.ring" if len(xy) <= 20 else "secondary.ring", xy)
        )
        scene.add(
            Label(
                "support_label",
                "ink.label",
                anchors,
                "support vector",
                optional=True,
                identifies_point=True,
            )
        )


def add_slab(
    scene: Scene,
    center: Vector,
    normal: Vector,
    half_width: float,
    points: Points,
    margin_label: str | None,
) -> None:
    """Add a separating line and its slab, extending slightly beyond `points`.

    With a `margin_label`, also add the margin's dimension arrows and the equation of the line.
    """
    # The tangent and the lengths are in scaled coordinates, which are isotropic on the page.
    scaling = choose_scene_scaling(scene)
    edge_offset = half_width * compute_slab_direction(normal, scaling)
    half_width = compute_norm(scaling(edge_offset))
    normal = normalize_vector(scaling.map_normal(normal))
    tangent = rotate_90(normal) * (1 if normal[0] > 0 or (normal[0] == 0 and normal[1] < 0) else -1)
    offsets = scaling(clip_outliers(scene, points) - center)
    size = max(compute_box_diagonal(offsets), half_width)
    tangent_offsets = offsets @ tangent
    # Without labels, the line only has to extend past the nearest points.
    if not margin_label:
        normal_distances = np.abs(offsets @ normal)
        near_offsets = tangent_offsets[
            normal_distances <= normal_distances.min() + half_width + 0.2 * size
        ]
        tangent_offsets = np.append(near_offsets, 0)
    low = tangent_offsets.min() - (0.1 if margin_label else 0.04) * size
    high = tangent_offsets.max() + (0.08 if margin_label else 0.04) * size
    extension = max(0.55 * size - (high - low), 0) / 2
    line = center + np.outer([low - extension, high + extension], scaling.to_data(tangent))
    upper_edge, lower_edge = line + edge_offset, line - edge_offset
    scene.add(
        PolygonMark(
            "slab", "band.band", np.vstack([upper_edge, lower_edge[::-1]]), extent="unbounded"
        ),
        LineMark(
            "slab_edges", "secondary.edge", join_paths(upper_edge, lower_edge), extent="unbounded"
        ),
        LineMark("boundary", "ink.boundary", line, extent="unbounded"),
    )
    if not margin_label:
        return
    arrow_base = line[0] + 0.045 * size * tangent
    if not scaling.is_equal:
        arrow_base = _find_arrow_base(scene, line, edge_offset, scaling)
    tips = np.array([arrow_base + edge_offset, arrow_base - edge_offset])
    for name, tip in zip(("margin_a", "margin_b"), tips, strict=True):
        scene.add(DoubleArrowMark(name, "ink.thin", np.array([arrow_base, tip]), extent="crop"))
    if half_width > _MIN_LABELED_MARGIN * size:
        # With separate scales, the tips of a wide slab may be out of view.
        anchors = tips if scaling.is_equal else np.linspace(tips[0], tips[1], 5)
        # Among many points, a leader line to the arrows would cross the data.
        is_sample = count_points(scene) >= MIN_SAMPLE_SIZE
        scene.add(Label("margin_label", "ink.label", anchors, margin_label, optional=is_sample))
    equation = r"$w \cdot x + b = 0$"
    scene.add(Label("equation", "ink.label", line, equation, along_segment=True, optional=True))


def compute_slab_direction(normal: Vector, scaling: AxisScaling) -> Vector:
    """Return the vector d with ⟨d, `normal`⟩ = 1 that is orthogonal to the slab on the page."""
    scaled_normal = scaling.map_normal(normal)
    return scaling.to_data(normalize_vector(scaled_normal)) / compute_norm(scaled_normal)


def _find_arrow_base(
    scene: Scene, line: Points, edge_offset: Vector, scaling: AxisScaling
) -> Vector:
    """Return a point of `line` whose margin arrows are inside the axes and far from the markers."""
    markers = np.vstack([mark.xy for mark in scene.marks if isinstance(mark, ScatterMark)])
    markers = scaling(clip_outliers(scene, markers) - line[0])
    low, high = markers.min(axis=0), markers.max(axis=0)
    bases = np.linspace(line[0], line[1], 60)
    samples = scaling(bases - line[0] + np.linspace(-1, 1, 5)[:, None, None] * edge_offset)
    overshoots = np.maximum(low - samples, samples - high).clip(0).sum(axis=(0, 2))
    tree = KDTree(markers[sample_indices(len(markers), 1000)])
    clearances = np.min(tree.query(samples)[0], axis=0)
    return np.array(bases[(clearances - 3 * overshoots).argmax()])


def add_slacks(scene: Scene, starts: Points, ends: Points) -> None:
    """Add a segment from each margin violator in `starts` to its zero-slack position in `ends`."""
    if 0 < len(starts) <= MAX_HIGHLIGHTED_POINTS:
        role = "algorithm.slack" if len(starts) <= 20 else "algorithm.thread"
        scene.add(LineMark("slacks", role, join_segments(starts, ends), extent="crop"))
        scaling = choose_scene_scaling(scene)
        lengths = np.hypot(*scaling(ends - starts).T)
        longest = np.argsort(lengths)[-4:]
        size = compute_box_diagonal(
            scaling(clip_outliers(scene, collect_fitted_points(scene.marks)))
        )
        if len(longest := longest[lengths[longest] > _MIN_LABELED_SLACK * size]):
            anchors = (starts[longest] + 3 * ends[longest]) / 4  # a midpoint may be on the boundary
            scene.add(Label("slacks_label", "algorithm.label", anchors, "slack", optional=True))
