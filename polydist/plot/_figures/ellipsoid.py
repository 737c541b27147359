"""`plot.ellipsoid`, and the scene of a minimum-volume enclosing ellipsoid."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist._ellipsoid.result import EnclosingEllipsoid
from polydist._utils.arrays import Matrix, Points
from polydist._utils.output import format_count
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.inputs import set_input_coordinates, set_input_points
from polydist.plot._figures.projection import (
    build_projection_system,
    compute_projection_basis,
    format_projection_caption,
)
from polydist.plot._figures.solids import add_shading
from polydist.plot._figures.spatial_view import choose_spatial_view
from polydist.plot._figures.traced_results import format_method_label
from polydist.plot._render.picture import Picture
from polydist.plot._scene.geometry import join_rings, sample_circle
from polydist.plot._scene.marks import Label, PolygonMark, ScatterMark, Scene
from polydist.plot._scene.options import Aspect, ViewOptions
from polydist.plot._scene.text import format_number
from polydist.plot._scene.themes import ThemeLike
from polydist.plot._scene.view import MIN_SAMPLE_SIZE

_MAX_SINGLE_OUTLINE_RATIO = 1.004
"""Bounds whose lengths differ by a smaller factor are drawn as one ellipse."""
_MEASURE_NAMES = {1: "Length", 2: "Area"}


def ellipsoid(
    result: EnclosingEllipsoid,
    *,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a minimum-volume enclosing ellipsoid, its points and its core set.

    If the bounds differ visibly, an inner ellipse shows the lower bound. A 3-D ellipsoid is shaded,
    and higher dimensions are projected on a plane.

    Parameters
    ----------
    result : EnclosingEllipsoid
        The result of `polydist.compute_enclosing_ellipsoid`.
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
    >>> from polydist import compute_enclosing_ellipsoid, plot
    >>> plot.ellipsoid(compute_enclosing_ellipsoid([[0, 0], [6, 1], [2, 3], [3, 1]]))
    Picture('3 of 4 points fix the ellipse')
    """
    if not isinstance(result, EnclosingEllipsoid):
        raise ValueError(
            f"result must be an EnclosingEllipsoid, got {type(result).__name__}. Pass the result "
            "of polydist.compute_enclosing_ellipsoid, or draw an Ellipsoid with plot.hull."
        )
    scene = build_ellipsoid_scene(result, view.get("aspect"))
    return create_picture(scene, title, note, theme, ax, view)


def build_ellipsoid_scene(
    result: EnclosingEllipsoid, aspect: Aspect | None, step: int | None = None
) -> Scene:
    """Build the scene of a result, or of the ellipsoid in the record of `step`."""
    points = result.points
    point_count, d = points.shape
    is_sample = point_count >= MIN_SAMPLE_SIZE
    noun = "ellipse" if d == 2 else "ellipsoid"
    scene = Scene(_format_title(result, noun))
    if step is not None:
        is_auto = result.method == "auto"
        scene.title = (
            f"Round {step}" if is_auto else f"{format_method_label(result.method)}, step {step}"
        )
    scene.note = _format_volume(result)
    basis = np.eye(2, d) if d < 3 else compute_projection_basis(points)
    if d == 3:
        view = choose_spatial_view(points, None, is_sample, aspect)
        basis = view.matrix
        add_shading(scene, view.map_body(result), view.camera, "grid")
    xy = points @ basis.T
    center = basis @ result.center
    outline = center + _sample_outline(result, basis)
    scene.add(ScatterMark("points", "positive.points", xy))
    if len(result.core_set) < point_count:
        scene.add(ScatterMark("core_set", "algorithm.ends", xy[result.core_set]))
    scene.add(ScatterMark("center", "ink.cross", center[np.newaxis]))
    ratio = np.exp((result.log_upper - result.log_lower) / d)
    if ratio <= _MAX_SINGLE_OUTLINE_RATIO:
        scene.add(
            PolygonMark("ellipsoid", "ink.boundary", outline),
            Label("ellipsoid_label", "ink.label", outline, f"smallest\n{noun}", leader="always"),
        )
    else:
        inner = center + (outline - center) / ratio
        scene.add(
            PolygonMark("tolerance", "band.band", join_rings([outline, inner[::-1]])),
            PolygonMark("ellipsoid", "ink.boundary", outline),
            PolygonMark("lower_bound", "ink.bound", inner),
            Label("ellipsoid_label", "ink.label", outline, "upper\nbound", leader="always"),
            Label("lower_label", "ink.label", inner, "lower\nbound", leader="always"),
        )
    if d == 3:
        scene.note += ", in 3-D"
        view.annotate_scene(scene)
    elif d > 3:
        scene.note += "\n" + format_projection_caption(d, has_normal=False)
        scene.coordinate_system = build_projection_system(None)
    set_input_coordinates(scene, d, result.column_names, is_sample)
    set_input_points(scene, {"points": np.arange(point_count)}, point_count, points, result.weights)
    return scene


def _sample_outline(result: EnclosingEllipsoid, basis: Matrix) -> Points:
    """Return the boundary of the projected ellipsoid, relative to its center."""
    factor = np.linalg.qr((basis @ np.asarray(result.terms[0].factor)).T, mode="r")
    return sample_circle(np.zeros(2), 1.0)[:, : len(factor)] @ factor


def _format_title(result: EnclosingEllipsoid, noun: str) -> str:
    if not result.converged:
        return "The search has not converged"
    if len(result.core_set) == len(result.points):
        return f"The smallest {noun} around {format_count(len(result.points), 'point')}"
    return f"{len(result.core_set):,} of {len(result.points):,} points fix the {noun}"


def _format_volume(result: EnclosingEllipsoid) -> str:
    name = _MEASURE_NAMES.get(result.ambient_dim, "Volume")
    bounds = result.lower, result.upper
    if not 0 < result.lower <= result.upper < np.inf:
        name, bounds = f"Log {name.lower()}", (result.log_lower, result.log_upper)
    lower, upper = map(format_number, bounds)
    return f"{name} ${upper}$" if lower == upper else f"{name} between ${lower}$ and ${upper}$"
