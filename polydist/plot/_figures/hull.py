"""`plot.hull`, and the scenes of one convex body in any dimension."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
import shapely
from matplotlib.axes import Axes

from polydist._bodies import ConvexHull, ReducedHull
from polydist._bodies.base import BodyLike, infer_dimension
from polydist._distance.distance import as_body
from polydist._utils.arrays import Points, normalize_vector
from polydist._utils.output import format_count
from polydist.plot._figures.body_marks import (
    add_body,
    compute_edge_midpoints,
    get_body_noun,
    is_reduced,
)
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.exact_results import accept_exact_result
from polydist.plot._figures.inputs import (
    are_samples,
    choose_scene_scaling,
    clip_outliers,
    describe_bodies,
)
from polydist.plot._figures.projection import (
    build_projection_system,
    compute_projection_basis,
    format_projection_caption,
    project_body,
    sample_body_points,
)
from polydist.plot._figures.solids import (
    MAX_WIREFRAME_FACETS,
    add_shading,
)
from polydist.plot._figures.spatial_view import choose_spatial_view
from polydist.plot._render.picture import Picture
from polydist.plot._scene.geometry import (
    compute_box_diagonal,
    compute_outline,
    join_segments,
    rotate_90,
)
from polydist.plot._scene.marks import Label, LineMark, PolygonMark, ScatterMark, Scene
from polydist.plot._scene.options import Aspect, ViewOptions
from polydist.plot._scene.text import format_mu, format_name
from polydist.plot._scene.themes import ThemeLike


@accept_exact_result
def hull(
    body: BodyLike,
    *,
    mu: float | Sequence[float] = (),
    name: str | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a hull or a reduced hull with its points, or any other convex body.

    A 3-D body is drawn as a shaded solid. Higher dimensions are projected on a plane.

    Parameters
    ----------
    body : body or array_like of shape (n, d)
        An array of points denotes its convex hull.
    mu : float or sequence of float, optional
        Draw the reduced hulls of the points for these weight bounds, nested.
    name : str, optional
        The label of the body.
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
    >>> plot.hull([[0, 0], [4, 0], [1, 1], [0, 3]])
    Picture('3 of 4 points span the hull')
    """
    scene = build_body_scene(
        as_body(body, "body"),
        None if name is None else format_name(name),
        np.ravel(mu).tolist(),
        view.get("aspect"),
    )
    return create_picture(scene, title, note, theme, ax, view)


def build_body_scene(
    body: Any, name: str | None = None, mus: Sequence[float] = (), aspect: Aspect | None = None
) -> Scene:
    """Build the scene of a body of any dimension, or of its reduced hulls for each of `mus`."""
    dimension = infer_dimension(body)
    if mus and not isinstance(body, ConvexHull | ReducedHull):
        raise ValueError(
            f"mu bounds the weights of a hull's points, and a {type(body).__name__} has none. "
            "Omit mu."
        )
    if dimension == 3 and not mus:
        return _describe_body(build_body_scene_3d(body, name, aspect), body)
    projected_body = (
        body
        if dimension == 2
        else project_body(body, compute_projection_basis(sample_body_points(body)))
    )
    scene = (
        build_nested_hulls_scene(projected_body, mus, name)
        if mus
        else build_body_scene_2d(projected_body, name)
    )
    if dimension != 2:
        scene.note = format_projection_caption(dimension, has_normal=False)
        scene.coordinate_system = build_projection_system(None)
    if dimension > 2 and not mus:
        scene.title = f"A projection of the {get_body_noun(body)}"
        scene.marks = [mark for mark in scene.marks if mark.name != "vertices"]
    return _describe_body(scene, body)


def _describe_body(scene: Scene, body: Any) -> Scene:
    """Annotate `scene` with its input. Of too many point labels, those of the vertices remain."""
    describe_bodies(scene, [body], dimension := infer_dimension(body))
    if scene.input_points and isinstance(body, ConvexHull) and dimension <= 3:
        scene.input_points = scene.input_points._replace(support_rows=body.vertices)
    return scene


def build_body_scene_2d(body: Any, name: str | None = None) -> Scene:
    """Build the scene of one 2-D body and its points."""
    scene = Scene()
    outline = add_body(scene, body, "positive", name=name)
    scene.add(*outline.labels)
    scene.title = format_hull_title(body, vertex_count := len(outline.vertices))
    if is_reduced(body) and _are_equal_polygons(outline.vertices, outline.outer_vertices):
        scene.title = "This bound leaves the hull unchanged"  # each vertex has duplicates
    is_plain_hull = isinstance(body, ConvexHull | ReducedHull) and not is_reduced(body)
    if is_plain_hull and 2 < vertex_count < len(body.points):
        scene.add(ScatterMark("vertices", "ink.ring", outline.vertices))
    return scene


def _are_equal_polygons(a: Points, b: Points) -> bool:
    """Return whether each vertex of `b` is one of `a`, up to rounding error."""
    is_close = np.abs(a[:, None] - b) <= 1e-9 * np.ptp(b, axis=0)
    return bool(is_close.all(axis=2).any(axis=0).all())


def build_body_scene_3d(body: Any, name: str | None, aspect: Aspect | None) -> Scene:
    """Build the scene of one 3-D body and its points."""
    view = choose_spatial_view(sample_body_points(body), None, are_samples(body), aspect)
    camera = view.camera
    body = view.map_body(body)
    scene = Scene()
    outline = add_body(scene, project_body(body, camera.axes[:2]), "positive", name=name)
    scene.title = format_hull_title(body, add_shading(scene, body, camera, "positive"))
    scene.add(*outline.labels)
    scene.note = "In 3-D"
    if isinstance(polytope := body, ConvexHull) and polytope.dim == 3:
        scene.note += f", with {format_count(len(polytope.facets), 'facet')}"
        if len(polytope.vertices) < min(len(body.points), MAX_WIREFRAME_FACETS):
            scene.add(
                ScatterMark("vertices", "ink.ring", camera(polytope.points[polytope.vertices]))
            )
    view.annotate_scene(scene)
    return scene


def format_hull_title(body: Any, vertex_count: int) -> str:
    """Return the title for a body with `vertex_count` vertices."""
    if not isinstance(body, ConvexHull | ReducedHull):
        return "A convex set"
    if is_reduced(body):
        effect = "shrinks the hull" if vertex_count > 1 else "leaves only the mean"
        return f"Bounding each weight {effect}"
    if vertex_count <= 2:
        return f"The hull is {'a single point' if vertex_count == 1 else 'a segment'}"
    if vertex_count < (point_count := len(body.points)):
        return f"{vertex_count:,} of {point_count:,} points span the hull"
    return f"All {point_count:,} points are vertices of the hull"


def _can_fit_label(shell: Points, hole: Points, scene_size: float) -> bool:
    """Return whether a short label fits between the polygons `shell` and `hole`."""
    if len(shell) < 3:
        return False
    outer, inner = (
        shapely.MultiPoint((xy - shell[0]) / scene_size).convex_hull for xy in (shell, hole)
    )
    return not outer.buffer(-0.028).difference(inner.buffer(0.028)).is_empty


def build_nested_hulls_scene(body: Any, mus: Sequence[float], name: str | None = None) -> Scene:
    """Build the scene of the nested reduced hulls of a body's points, one for each of `mus`."""
    weights = getattr(body, "sample_weight", None)
    hulls = {mu: ReducedHull(body.points, mu, weights) for mu in mus}
    sorted_mus = sorted(hulls, reverse=True)
    shells = [compute_outline(hulls[mu]) for mu in sorted_mus]
    active_points = body.points if weights is None else body.points[weights > 0]
    scene = Scene("Bounding each weight shrinks the hull")
    scene.add(ScatterMark("points", "positive.points", active_points))
    for index, shell in enumerate(shells):
        role = "positive.hull" if index == len(shells) - 1 else "positive.shell"
        scene.add(PolygonMark(f"hull_{index}", role, shell))
    scaling = choose_scene_scaling(scene)
    scene_size = compute_box_diagonal(scaling(clip_outliers(scene, shells[0])))
    label_fits = [
        _can_fit_label(scaling(shell), scaling(hole), scene_size)
        for shell, hole in pairwise(shells)
    ]
    for index, (mu, shell) in enumerate(zip(sorted_mus, shells, strict=True)):
        is_innermost = index == len(sorted_mus) - 1
        text = format_mu(mu)
        if len(shell) == 1:
            scene.add(ScatterMark(f"mean_{index}", "ink.optimum", shell))
        # Collinear hulls overlap, so ticks mark their endpoints.
        if len(shell) == 2:
            tick_offset = (
                0.015
                * compute_box_diagonal(shells[0])
                * rotate_90(normalize_vector(shell[1] - shell[0]))
            )
            ticks = join_segments(shell + tick_offset, shell - tick_offset)
            scene.add(LineMark(f"ends_{index}", "ink.stroke", ticks))
            scene.add(Label(f"mu_{index}", "ink.label", ticks[[0, 1, 3, 4]], text, leader="always"))
            continue
        if not is_innermost and label_fits[index]:
            short_text = text.replace(r"\mu = ", "") if index and all(label_fits) else text
            hole = shells[index + 1]
            scene.add(
                Label(
                    f"mu_{index}", "positive.label", shell, short_text, True, hole, leader="always"
                )
            )
            continue
        if len(shell) == 1:
            scene.add(Label(f"mu_{index}", "ink.label", shell, text))
            continue
        # Use anchors far from the other hulls' boundaries, where a label is unambiguous.
        anchors = np.vstack(
            [shell + fraction * (compute_edge_midpoints(shell) - shell) for fraction in (0, 0.4, 1)]
        )
        is_visible = (clip_outliers(scene, anchors) == anchors).all(axis=1)
        anchors = anchors[is_visible] if is_visible.any() else anchors
        if other_shells := [other for other in shells if other is not shell and len(other) > 2]:
            boundaries = [
                shapely.LinearRing(scaling(other - shell[0]) / scene_size) for other in other_shells
            ]
            anchor_points = np.asarray(shapely.points(scaling(anchors - shell[0]) / scene_size))
            clearances = shapely.distance(anchor_points, shapely.GeometryCollection(boundaries))
            anchors = anchors[clearances >= 0.6 * clearances.max()]
        scene.add(Label(f"mu_{index}", "positive.label", anchors, text, leader="always"))
    if name:
        scene.add(Label("name", "positive.label", shells[0], name))
    return scene
