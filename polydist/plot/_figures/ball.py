"""`plot.ball`, and the scenes of a smallest enclosing ball and of its solver's iterations."""

import math
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial.distance import pdist

from polydist._ball.outliers import BallWithOutliers
from polydist._ball.result import EnclosingBall
from polydist._core.feature_vectors import FeatureVectors
from polydist._core.trace import BallRecord
from polydist._utils.arrays import Indices, Matrix, Points, Vector, compute_norm
from polydist._utils.output import format_count
from polydist._utils.validation import as_points
from polydist.plot._figures.body_ball import build_body_ball_scene
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.exact_results import accept_exact_result
from polydist.plot._figures.inputs import (
    choose_scene_scaling,
    set_input_coordinates,
    set_input_points,
)
from polydist.plot._figures.projection import (
    build_projection_system,
    compute_combination_products,
    compute_projection_basis,
    format_projection_caption,
    format_radial_caption,
    project_feature_vectors,
    rescale_radially,
)
from polydist.plot._figures.spatial_view import SpatialView
from polydist.plot._figures.traced_results import (
    add_sample,
    compute_best_bounds,
    format_iteration_count,
    format_method_phrase,
    require_trace,
    resolve_step_index,
)
from polydist.plot._render.picture import Picture
from polydist.plot._scene.geometry import join_rings, sample_circle
from polydist.plot._scene.marks import (
    InsetRegion,
    Label,
    LineMark,
    PolygonMark,
    ScatterMark,
    Scene,
    create_badges,
)
from polydist.plot._scene.options import Aspect, ViewOptions
from polydist.plot._scene.text import format_mu, format_number
from polydist.plot._scene.themes import ThemeLike
from polydist.plot._scene.transforms import Camera
from polydist.plot._scene.view import (
    MAX_UNCROPPED_BALL_RATIO,
    MIN_SAMPLE_SIZE,
    choose_aspect,
    collect_fitted_points,
)

_MAX_NUMBERED_POINTS = 9
"""The largest core set whose points are drawn as numbered badges."""
_MIN_BADGE_DISTANCE = 0.075
"""As a fraction of the height of the axes."""
_MAX_COVER_RATIO = 1.4
"""A frame's covering ball is omitted if it extends this many final radii from the final centre."""
_BOUND_RTOL = 0.004
"""Radius bounds with a smaller relative difference are drawn as one circle."""


@accept_exact_result
def ball(
    result: EnclosingBall,
    *,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a smallest enclosing ball, its points, its core set and the annulus of its bounds.

    Above three dimensions, and under a kernel, the projection preserves each point's distance to
    the centre.

    Parameters
    ----------
    result : EnclosingBall
        The result of `polydist.enclosing_ball`. If it has a trace, the core points are numbered
        in insertion order.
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
    >>> from polydist import enclosing_ball, plot
    >>> plot.ball(enclosing_ball([[-3, 0], [0, 1], [1, 1], [0, -2], [3, 0]]))
    Picture('A few points determine the ball')
    """
    if not isinstance(result, EnclosingBall):
        raise ValueError(
            f"result must be an EnclosingBall, got {type(result).__name__}. Pass the result of "
            "polydist.enclosing_ball, or draw a Ball with plot.hull."
        )
    return create_picture(
        build_ball_scene(result, view.get("aspect")), title, note, theme, ax, view
    )


def build_ball_scene(result: EnclosingBall, aspect: Aspect | None) -> Scene:
    """Build the scene of a ball, its points and its core set, numbered in insertion order."""
    if result.bodies is not None:
        return build_body_ball_scene(result, _format_radius(result.lower, result.upper))
    scene = Scene(view_options={"aspect": aspect})
    point_count = len(result.points)
    records = list(result.trace or [])
    core_indices = _sort_by_insertion(result.core_set, records)
    if isinstance(result, BallWithOutliers):
        core_indices = np.setdiff1d(core_indices, result.outliers)
    dimension = None if result.center is None else len(result.center)
    # Chunked input is loaded into memory here.
    points = result.points if dimension is None else as_points(result.points, borrow=True)
    if dimension in (1, 2, 3):
        basis, camera = _choose_basis(points, aspect)
        xy = points @ basis.T
        center = basis @ result.center
        core_distances = _compute_distances(points[core_indices], result.center)
    else:
        xy = _project_radially(points, np.asarray(result.weights))
        center = np.zeros(2)
        camera = None
        core_distances = np.hypot(*xy[core_indices].T)
    _add_ball(
        scene,
        xy,
        center,
        core_indices,
        core_distances,
        result.lower,
        result.upper,
        camera is not None,
    )
    if dimension == 2 and len(records) > 1 and result.method == "core_set":
        _add_previous_ball(scene, records[-2], records[-1], core_indices)
    title_subject = (
        "A few points determine"
        if 2 * len(core_indices) < point_count
        else "The boundary points determine"
    )
    scene.title = (
        f"{title_subject} the ball" if result.converged else "The solver has not converged"
    )
    if not np.ptp(xy, axis=0).any():
        scene.title = "The ball is a single point"
    scene.note = (
        f"{_format_radius(result.lower, result.upper)}, "
        f"determined by {len(core_indices):,} of {format_count(point_count, 'point')}"
    )
    if isinstance(result, BallWithOutliers):
        _add_outliers(scene, result, xy)
    if dimension not in (1, 2, 3):
        scene.note += "\n" + format_radial_caption(dimension)
    _describe_inputs(scene, result, None if dimension is None else points, camera)
    return scene


def build_ball_trace_scene(result: EnclosingBall, step: int | None, aspect: Aspect | None) -> Scene:
    """Build the scene of the centre's trajectory up to `step` (default: the last step).

    The scene includes the ball of that step and the point farthest from its centre.
    """
    if result.bodies is not None or isinstance(result, BallWithOutliers):
        raise ValueError("The steps of a ball with bodies or mu have no figure. Use plot.ball.")
    records = list(require_trace(result))[: resolve_step_index(result, step) + 1]
    scene = Scene(view_options={"aspect": aspect})
    record = records[-1]
    dimension = len(result.center)
    assert record.center is not None
    points = as_points(result.points, borrow=True)
    basis, camera = _choose_basis(points, aspect)
    xy = points @ basis.T
    centers = np.array([past_record.center for past_record in records]) @ basis.T
    final_circle = sample_circle(basis @ result.center, result.radius)
    scene.add(LineMark("room", "ground.room", final_circle, extent="crop"))
    core_indices = _sort_by_insertion(record.core_set, records)
    distances = _compute_distances(points, record.center)
    _add_ball(
        scene,
        xy,
        centers[-1],
        core_indices,
        distances[core_indices],
        record.lower,
        record.upper,
        camera is not None,
    )
    if len(records) > 1:
        scene.add(
            LineMark("steps", "algorithm.steps" if len(records) < 9 else "algorithm.tail", centers)
        )
        scene.add(
            ScatterMark("iterates", "algorithm.iterates", centers[: min(len(records) - 1, 4)])
        )
        if compute_norm(centers[0] - centers[-1]) > 0.1 * record.upper:
            scene.add(Label("c0", "algorithm.symbol", centers[:1], "$c_0$", optional=True))
        if dimension == 2 and result.method == "core_set":
            _add_previous_ball(scene, records[-2], records[-1], core_indices)
    if record.upper > (1 + _BOUND_RTOL) * record.lower:
        farthest = xy[distances.argmax()]
        scene.add(
            LineMark("aim", "algorithm.construction", np.array([centers[-1], farthest])),
            ScatterMark("vertex", "ink.ring", farthest[None]),
            Label("vertex_label", "ink.label", farthest[None], "farthest", identifies_point=True),
        )
    if record.sample is not None:
        add_sample(scene, record.sample, xy)
    if record.away is not None and step is not None:
        scene.add(
            Label("away_label", "algorithm.label", xy[[record.away]], "nearest", optional=True)
        )
    # Welzl's centre does not converge gradually, so an inset would show nothing.
    if step is None and len(records) > 12 and result.method != "welzl":
        scales = choose_scene_scaling(scene).scales
        tail_radius = float(scales[0] * np.hypot(*((centers[8:] - centers[-1]) / scales).T).max())
        scene.inset_region = InsetRegion(centers[-1], 1.1 * tail_radius) if tail_radius else None
    outcome = (
        f"converges in {format_iteration_count(result)}"
        if result.converged
        else "has not converged"
    )
    scene.title = format_method_phrase(result) + (
        f" {outcome}" if step is None else f", step {step}"
    )
    scene.note = _format_radius(*compute_best_bounds(result, len(records) - 1))
    _describe_inputs(scene, result, points, camera)
    return scene


def build_ball_frame(result: EnclosingBall, step: int, aspect: Aspect | None) -> Scene:
    """Build the scene of `step`, without a covering ball that would shrink every other frame."""
    scene = build_ball_trace_scene(result, step, aspect)
    record = require_trace(result)[step]
    cover_extent = compute_norm(record.center - result.center) + record.upper
    if len(result.points) >= MIN_SAMPLE_SIZE and cover_extent > _MAX_COVER_RATIO * result.radius:
        names = {"cover", "cover_label", "tolerance"}
        if not any(mark.name == "ball" for mark in scene.marks):  # the cover is the only ball
            names |= {"interior", "sphere", "equator", "hidden_equator"}
        scene.marks = [mark for mark in scene.marks if mark.name not in names]
        scene.labels = [label for label in scene.labels if label.name not in names]
    return scene


def _project_radially(points: Points | FeatureVectors, weights: Vector) -> Points:
    """Map points to the plane, preserving each point's distance from their weighted mean.

    The mean maps to the origin. The polar angles are those of the principal-component projection.
    """
    if isinstance(points, np.ndarray):
        offsets = points - points[0]
        offsets -= weights @ offsets
        xy = offsets @ compute_projection_basis(offsets).T
        distances = _compute_distances(offsets, np.zeros(1))
    else:
        inner_products = compute_combination_products([points], [weights])
        xy = project_feature_vectors([points])
        squared_distances = (
            points.compute_diagonal() - 2 * inner_products + weights @ inner_products
        )
        xy = xy - weights @ xy
        distances = np.sqrt(squared_distances.clip(0))
    return rescale_radially(xy, distances)


def _choose_basis(points: Points, aspect: Aspect | None) -> tuple[Matrix, Camera | None]:
    """Return the orthonormal rows of the view of 1-D to 3-D points, and a 3-D view's camera.

    Elongated 3-D data is projected on its principal axes, so that each can have its own scale.
    """
    if points.shape[1] < 3:
        return np.eye(2, points.shape[1]), None
    basis = compute_projection_basis(points)
    aspect = aspect or choose_aspect(points @ basis.T, len(points) >= MIN_SAMPLE_SIZE)
    if aspect != "equal":
        return basis, None
    # Turn the camera if the default one looks along the first principal axis.
    camera = Camera() if abs(Camera().axes[2] @ basis[0]) < 0.6 else Camera(Camera().azimuth - 90)
    return camera.axes[:2], camera


def _describe_inputs(
    scene: Scene, result: EnclosingBall, points: Points | None, camera: Camera | None
) -> None:
    """Set the coordinate system and the input points, and name a 3-D view in the subtitle."""
    dimension = None if points is None else points.shape[1]
    if points is not None and camera:
        scene.note += ", in 3-D"
        bounds = np.array([points.min(axis=0), points.max(axis=0)])
        SpatialView(None, camera, bounds).annotate_scene(scene)
    elif dimension == 3:
        scene.note += "\n" + format_projection_caption(dimension, has_normal=False)
        scene.coordinate_system = build_projection_system(None)
    row_count = len(result.points)
    set_input_coordinates(scene, dimension, result.column_names, row_count >= MIN_SAMPLE_SIZE)
    rows_by_mark = {"points": np.arange(row_count)}
    set_input_points(scene, rows_by_mark, row_count, points, np.asarray(result.weights))


def _compute_distances(points: Points, center: Vector) -> Vector:
    """Return the distances to `center`, with scaling against overflow and underflow."""
    offsets = points - center
    scale = float(np.abs(offsets).max(initial=0)) or 1.0
    return np.asarray(scale * np.linalg.norm(offsets / scale, axis=1))


def _sort_by_insertion(core_indices: Indices, records: list[BallRecord]) -> Indices:
    """Sort `core_indices` by first occurrence in `records`, if they will be numbered."""
    insertion_rank: dict[int, int] = {}
    if len(core_indices) <= _MAX_NUMBERED_POINTS:
        for record in records:
            for index in record.core_set.tolist():
                insertion_rank.setdefault(index, len(insertion_rank))
    return np.array(
        sorted(core_indices.tolist(), key=lambda index: insertion_rank.get(index, 0)), dtype=np.intp
    )


def _format_radius(lower: float, upper: float) -> str:
    lower_text = format_number(lower)
    upper_text = format_number(upper)
    return (
        f"Radius ${upper_text}$"
        if lower_text == upper_text
        else f"Radius between ${lower_text}$ and ${upper_text}$"
    )


def _add_ball(
    scene: Scene,
    xy: Points,
    center: Vector,
    core_indices: Indices,
    core_distances: Vector,
    lower: float,
    upper: float,
    is_3d: bool,
) -> None:
    """Add the points, the core set and the circles of radius `lower` and `upper`.

    `core_distances` holds the distances from the core points to the centre, before projection.
    """
    scene.add(ScatterMark("points", "positive.points", xy))
    core_xy = xy[core_indices]
    if len(core_xy) <= _MAX_NUMBERED_POINTS and not _do_badges_overlap(scene, core_xy, lower):
        scene.add(*create_badges("core_set", "algorithm.badge", core_xy))
    elif len(core_xy):
        scene.add(ScatterMark("core_set", "algorithm.ends", core_xy))
    if not np.ptp(xy, axis=0).any():
        return
    scene.add(ScatterMark("center", "ink.cross", center[None]))
    scene.has_overview = not is_3d
    outer_circle = sample_circle(center, upper)
    inner_circle = sample_circle(center, lower)
    if upper <= (1 + _BOUND_RTOL) * lower:
        scene.add(PolygonMark("ball", "ink.boundary", outer_circle, extent="crop"))
        scene.add(Label("ball_label", "ink.label", outer_circle, "smallest\nball", leader="always"))
    else:
        excess_text = (
            f"{math.ceil(100 * (upper / lower - 1))}% larger:\n" if upper < 3 * lower else ""
        )
        scene.add(
            PolygonMark(
                "tolerance",
                "band.band",
                join_rings([outer_circle, inner_circle[::-1]]),
                extent="crop",
            ),
            PolygonMark("cover", "secondary.edge", outer_circle, extent="crop"),
            Label(
                "cover_label",
                "ink.label",
                outer_circle,
                f"{excess_text}contains all {len(xy):,}",
                leader="always",
            ),
        )
        if lower > 1e-6 * upper:
            is_exact = np.allclose(core_distances, lower, rtol=1e-4, atol=0)
            text = f"exact ball of\n{len(core_indices)} core points" if is_exact else "lower\nbound"
            scene.add(
                PolygonMark(
                    "ball", "ink.boundary" if is_exact else "ink.bound", inner_circle, extent="crop"
                )
            )
            scene.add(Label("ball_label", "ink.label", inner_circle, text, leader="always"))
    if not is_3d and not choose_scene_scaling(scene).is_equal:  # only two arcs may be visible
        interior = inner_circle if lower > 1e-6 * upper else outer_circle
        scene.add(PolygonMark("interior", "positive.region", interior, extent="crop"))
    if is_3d:
        radius = lower if upper > (1 + _BOUND_RTOL) * lower > 1e-6 * upper else upper
        foreshortening = math.sin(math.radians(Camera().elevation))
        equator = sample_circle(np.zeros(2), radius) * [1, foreshortening]
        back_arc, front_arc = np.split(
            center + np.vstack([equator, equator[:1]]), [len(equator) // 2]
        )
        scene.add(
            PolygonMark("sphere", "secondary.facet", sample_circle(center, radius)),
            LineMark("equator", "ink.thin", front_arc),
            LineMark("hidden_equator", "ink.hidden", back_arc),
        )


def _do_badges_overlap(scene: Scene, core_xy: Points, radius: float) -> bool:
    """Return whether two core points are so close on the page that their numbers would overlap."""
    ranges = np.ptp(collect_fitted_points(scene.marks), axis=0)
    is_cropped = 2 * radius > MAX_UNCROPPED_BALL_RATIO * ranges.min() > 0
    has_separate_scales = is_cropped and not choose_scene_scaling(scene).is_equal
    view_size = ranges if has_separate_scales else max(2 * radius, *ranges) or 1.0
    return bool((pdist(core_xy / view_size) < _MIN_BADGE_DISTANCE).any())


def _add_outliers(scene: Scene, result: BallWithOutliers, xy: Points) -> None:
    """Mark the points outside the ball, and state their number."""
    if len(result.outliers):
        scene.add(ScatterMark("outliers", "ink.ring", xy[result.outliers]))
    if result.converged:
        scene.title = f"The ball leaves out {format_count(len(result.outliers), 'point')}"
    scene.note = f"{_format_radius(result.lower, result.upper)}, at {format_mu(result.mu)}"


def _add_previous_ball(
    scene: Scene, record: BallRecord, current: BallRecord, core_indices: Indices
) -> None:
    """Add the ball of the previous iteration, `record`, if the core set is numbered."""
    if (
        record.center is None
        or len(record.core_set) < 2
        or len(core_indices) > _MAX_NUMBERED_POINTS
    ):
        return
    circle = sample_circle(record.center, record.lower)
    badge_numbers = [
        str(position + 1) for position, index in enumerate(core_indices) if index in record.core_set
    ]
    text = (
        f"ball of\n{', '.join(badge_numbers[:-1])} and {badge_numbers[-1]}" if badge_numbers else ""
    )
    text = text if len(badge_numbers) == len(record.core_set) else "previous\nball"
    scene.add(PolygonMark("earlier_ball", "algorithm.construction", circle, extent="crop"))
    if current.center is not None:  # near the current ball, the label would appear to name that
        gaps = np.abs(_compute_distances(circle, current.center) - current.lower)
        circle = circle[gaps >= gaps.max() / 2]
    scene.add(Label("earlier_label", "algorithm.label", circle, text, optional=True))
