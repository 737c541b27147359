"""`plot.distance`, and the scenes of a closest pair in any dimension."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist._bodies.base import evaluate_support
from polydist._core.results import Distance
from polydist._utils.arrays import Vector, compute_norm
from polydist.plot._figures.body_marks import add_body, get_body_noun, is_reduced
from polydist.plot._figures.class_marks import move_unfitting_names_to_legend
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.exact_results import accept_exact_result
from polydist.plot._figures.inputs import (
    are_samples,
    describe_bodies,
)
from polydist.plot._figures.projection import (
    build_projection_system,
    format_projection_caption,
    get_result_dimension,
    project_result,
    project_result_along_normal,
    sample_body_points,
)
from polydist.plot._figures.separation_marks import (
    BodyNames,
    add_bodies,
    add_closest_pair,
    add_distance_support_rings,
    add_gap_inset,
    add_labeled_point,
    add_origin,
    add_slab,
    adjust_body_labels,
)
from polydist.plot._figures.solids import (
    MAX_WIREFRAME_POINTS,
    add_margin,
    add_plane,
    add_shading,
)
from polydist.plot._figures.spatial_view import SpatialView, choose_spatial_view
from polydist.plot._render.picture import Picture
from polydist.plot._scene.geometry import compute_box_diagonal, rotate_90
from polydist.plot._scene.marks import (
    CoordinateSystem,
    Label,
    LineMark,
    RightAngleMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.options import Aspect, ViewOptions
from polydist.plot._scene.text import format_names, format_number
from polydist.plot._scene.themes import ThemeLike


@accept_exact_result
def distance(
    result: Distance,
    *,
    names: Sequence[object] | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw two bodies, their closest pair and the separating slab.

    Above three dimensions, and under a kernel, the bodies are projected on a plane that contains
    the normal. This projection preserves the distance.

    Parameters
    ----------
    result : Distance
        The result of `polydist.distance`.
    names : sequence, optional
        The label of each body.
    title, note : str, optional
        Plain text that replaces the title and the subtitle. ``""`` omits it.
    theme : Theme, or an argument of `get_theme`
    ax : matplotlib.axes.Axes, optional
        The axes to draw into. By default, a new figure is created.
    **view
        ``axes``, ``grid``, ``aspect``, ``axis_labels`` and ``point_labels``: see `ViewOptions`.

    Returns
    -------
    Picture

    Examples
    --------
    >>> from polydist import plot
    >>> import polydist
    >>> plot.distance(polydist.distance([[0, 0], [0, 2], [-1, 1]], [[3, 1], [4, 0]]))
    Picture('The optimal line bisects the closest pair')
    """
    body_count = 1 if check_distance_result(result).bodies[1] is None else 2
    scene = build_distance_scene(
        result,
        [None, None] if names is None else format_names(names, body_count),
        view.get("aspect"),
    )
    describe_bodies(scene, result.bodies, get_result_dimension(result), result.weights)
    move_unfitting_names_to_legend(scene)
    return create_picture(scene, title, note, theme, ax, view)


def check_distance_result(result: object) -> Distance:
    """Return `result` if it is a `Distance` that holds its bodies, else raise `ValueError`."""
    if isinstance(result, Distance) and result.bodies[0] is None:
        raise ValueError(
            "This distance does not hold its hulls. Draw the model with plot.margin(model, X, y), "
            "or fit a HullSVC."
        )
    if not isinstance(result, Distance):
        raise ValueError(
            f"result must be a Distance, got {type(result).__name__}. "
            "Pass the value that polydist.distance returned, or a fitted model's distance_."
        )
    return result


def build_distance_scene(
    result: Distance, names: BodyNames = (None, None), aspect: Aspect | None = None
) -> Scene:
    """Build the scene of a distance result of any dimension."""
    dimension = get_result_dimension(result)
    if dimension == 2:
        return build_distance_scene_2d(result, names, aspect, CoordinateSystem())
    if dimension == 3:
        return build_distance_scene_3d(result, names, aspect)
    projected_result = project_result_along_normal(result)
    system = build_projection_system(projected_result.normal)
    scene = build_distance_scene_2d(projected_result, names, aspect, system)
    scene.note = (
        f"{scene.note}\n{format_projection_caption(dimension, not result.intersecting)}".strip()
    )
    return scene


def build_distance_scene_2d(
    result: Distance, names: BodyNames, aspect: Aspect | None, system: CoordinateSystem
) -> Scene:
    """Build the scene of the closest pair of two 2-D bodies, or of one body and the origin."""
    system = replace(system, is_sample=are_samples(*result.bodies))
    scene = Scene(coordinate_system=system, view_options={"aspect": aspect})
    if result.bodies[1] is None:
        _add_nearest_point(scene, result, names[0])
        return scene
    outline_a, outline_b = add_bodies(scene, result, names)
    has_reduced_hull = any(map(is_reduced, result.bodies))
    p = result.points[0]
    if result.normal is None:
        scene.title = f"The {get_body_noun(*result.bodies)} intersect"
        scene.note = "No line separates them"
        add_labeled_point(scene, "common_point", p, "common point")
        scene.add(*outline_a.labels, *outline_b.labels)
        return scene

    add_closest_pair(scene, result, outline_a, outline_b)
    scene.add(*outline_a.labels, *outline_b.labels)
    scene.title, scene.note = format_distance_titles(
        result, "The optimal line bisects the closest pair"
    )
    center, half_width = compute_separating_slab(result)
    if half_width > 0:
        margin_label = None if has_reduced_hull or not result.converged else "margin"
        add_slab(
            scene,
            center,
            result.normal,
            half_width,
            np.vstack([outline_a.outer_vertices, outline_b.outer_vertices]),
            margin_label,
        )
    if has_reduced_hull and result.converged:
        scene.title = "The reduced hulls are disjoint"
        scene.note = (
            f"Shaded: the gap of ${format_number(result.value)}$ between them, not the soft margin"
        )
    elif result.converged:
        add_distance_support_rings(scene, result)
    return scene


def build_distance_scene_3d(
    result: Distance,
    names: BodyNames,
    aspect: Aspect | None,
    slab: tuple[Vector, float] | None = None,
) -> Scene:
    """Build the scene of a closest pair in 3-D and its separating plane.

    `slab` is an SVM's (point on the boundary, margin), which replaces the bisector.
    """
    points = sample_body_points(*(body for body in result.bodies if body is not None))
    if result.bodies[1] is None:  # repeated, so that the origin affects the principal axes
        points = np.vstack([points, np.zeros((1 + len(points) // 8, 3))])
    view = choose_spatial_view(points, result.normal, are_samples(*result.bodies), aspect)
    if slab and result.normal is not None:
        slab = view.map_points(slab[0]), view.map_slab(result.normal, slab[1])[1]
    scene = _build_mapped_scene(view.map_result(result), names, view, slab)
    view.annotate_scene(scene)
    return scene


def _build_mapped_scene(
    result: Distance, names: BodyNames, view: SpatialView, slab: tuple[Vector, float] | None
) -> Scene:
    """Build the 3-D scene of a `result` and a `slab` to which `view` was already applied."""
    camera = view.camera
    scene = Scene(view_options={"aspect": "equal"})  # `view` has already scaled the data
    projected_result = project_result(result, camera.axes[:2])
    bodies = [body for body in result.bodies if body is not None]
    body_styles: Sequence[tuple[str, str, str]] = ("positive", "_a", "+"), ("negative", "_b", "-")
    # Edges would hide the points of two data sets.
    has_edges = (
        len(bodies) == 1
        or sum(len(getattr(body, "points", ())) for body in bodies) <= MAX_WIREFRAME_POINTS
    )
    outlines = []
    for body, projected_body, name, (color_name, suffix, sign) in zip(
        bodies, projected_result.bodies, names, body_styles, strict=False
    ):
        symbol = f"X_{{\\!{sign}}}" if len(bodies) > 1 else "X"
        outlines.append(add_body(scene, projected_body, color_name, suffix, name, symbol))
        add_shading(scene, body, camera, color_name, suffix, has_edges)
    if len(bodies) == 2:
        outlines = [*adjust_body_labels(scene, projected_result, *outlines)]
    labels = [label for outline in outlines for label in outline.labels]
    if not has_edges:
        labels = _simplify_reduced_hulls(scene, labels)
    p, q = result.points
    if len(bodies) == 1:
        scene.add(ScatterMark("origin", "ink.origin", np.zeros((1, 2))))
        labels.append(Label("origin_label", "ink.label", np.zeros((1, 2)), "origin"))
    if result.normal is None:
        origin_title = f"The origin lies in the {get_body_noun(bodies[0])}"
        scene.title = (
            origin_title if len(bodies) == 1 else f"The {get_body_noun(*bodies)} intersect"
        )
        scene.note = "In 3-D. No plane separates them"
        add_labeled_point(scene, "common_point", camera(p), "common point")
        scene.add(*labels)
        return scene

    scene.add(LineMark("pair", "algorithm.pair", camera([p, q])))
    add_labeled_point(scene, "p", camera(p), "$p$")
    if len(bodies) == 1:
        title = f"The {get_body_noun(bodies[0])}’s nearest point to the origin"
        scene.title, scene.note = format_distance_titles(result, title, "p")
        add_plane(scene, camera, p, result.normal, 0, sample_body_points(*bodies))
    else:
        scene.title, scene.note = format_distance_titles(
            result, "The optimal plane bisects the closest pair"
        )
        if result.converged and any(map(is_reduced, bodies)):
            scene.title = "The reduced hulls are disjoint"
        add_labeled_point(scene, "q", camera(q), "$q$")
        vertices = np.vstack([outline.outer_vertices for outline in outlines])
        add_gap_inset(scene, camera(p), camera(q), vertices)
        center, half_width = slab or compute_separating_slab(result)
        if half_width > 0:
            margin_width = half_width if slab else 0.0
            corners = add_plane(
                scene, camera, center, result.normal, margin_width, sample_body_points(*bodies)
            )
            fraction = float((center - q) @ result.normal / ((p - q) @ result.normal))
            if 0 <= fraction <= 1:  # the boundary of a soft margin may miss the pair
                foot = q + fraction * (p - q)
                legs = camera([foot, q, foot + (corners[0] - corners[3]) / 2])
                scene.add(ScatterMark("foot", "ink.faint", legs[:1]))
                if view.stretch is None:
                    scene.add(RightAngleMark("right_angle", "algorithm.thin", legs))
            if slab:
                add_margin(scene, camera, corners, half_width * result.normal)
    scene.add(*labels)
    if result.converged and len(bodies) > 1 and (slab or not any(map(is_reduced, bodies))):
        add_distance_support_rings(scene, projected_result)
    return scene


def _simplify_reduced_hulls(scene: Scene, labels: list[Label]) -> list[Label]:
    """Lighten the outlines of the full hulls, and return `labels` with each value of μ once."""
    scene.marks = [
        replace(mark, role=mark.role.replace(".outer", ".thread")) for mark in scene.marks
    ]
    mu_texts = {label.text for label in labels if label.name in ("mu_a", "mu_b")}
    is_repeated = len(mu_texts) == 1 and any(label.name == "mu_a" for label in labels)
    omitted_names = ["outer_mu_a", "mu_b"] if is_repeated else ["outer_mu_a"]
    return [label for label in labels if label.name not in omitted_names]


def compute_separating_slab(result: Distance) -> tuple[Vector, float]:
    """Return the centre and half-width of the widest empty slab orthogonal to the normal."""
    midpoint = (result.points[0] + result.points[1]) / 2
    normal = result.normal
    assert normal is not None
    upper_offset = float((evaluate_support(result.bodies[0], -normal) - midpoint) @ normal)
    lower_offset = float((evaluate_support(result.bodies[1], normal) - midpoint) @ normal)
    return midpoint + (upper_offset + lower_offset) / 2 * normal, (upper_offset - lower_offset) / 2


def _add_nearest_point(scene: Scene, result: Distance, name: str | None) -> None:
    """Add a 2-D body, its point that is nearest to the origin, and the titles."""
    p = result.points[0]
    outline = add_body(scene, result.bodies[0], "positive", "_a", name)
    if result.normal is None:
        scene.title = f"The origin lies in the {get_body_noun(result.bodies[0])}"
        add_origin(scene, outline.outer_vertices, p)
    else:
        scene.title, scene.note = format_distance_titles(
            result,
            f"The {get_body_noun(result.bodies[0])}’s nearest point to the origin",
            "p",
        )
        add_labeled_point(scene, "ends", p, "$p$")
        origin_position = add_origin(scene, outline.outer_vertices, p)
        size = max(compute_box_diagonal(outline.outer_vertices), compute_norm(p - origin_position))
        scene.add(LineMark("pair", "algorithm.pair", np.array([p, origin_position])))
        if result.converged:
            tangent = 0.4 * size * rotate_90(result.normal)
            scene.add(
                LineMark(
                    "support_line",
                    "secondary.edge",
                    np.array([p - tangent, p + tangent]),
                    extent="unbounded",
                )
            )
            scene.add(
                RightAngleMark(
                    "right_angle", "algorithm.thin", np.array([p, origin_position, p + tangent])
                )
            )
        if not origin_position.any():
            add_gap_inset(scene, p, origin_position, outline.outer_vertices)
    scene.add(*outline.labels)


def format_distance_titles(result: Distance, title: str, vector: str = "p - q") -> tuple[str, str]:
    """Return the title and the subtitle. For an unconverged result, they state its bounds."""
    if result.converged:
        return title, rf"Distance $\Vert {vector} \Vert = {format_number(result.value)}$"
    lower = format_number(result.lower)
    upper = format_number(result.upper)
    return "The solver has not converged", f"The distance lies between ${lower}$ and ${upper}$"
