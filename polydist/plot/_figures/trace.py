"""`plot.trace`, and the scene of the iterates of a distance method."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist._ball.result import EnclosingBall
from polydist._bodies import ConvexHull
from polydist._core.results import Distance
from polydist._core.trace import DistanceRecord
from polydist._distance.distance import as_body, distance
from polydist._hull.plane_hull import PlaneHull
from polydist._utils.arrays import Matrix, Points, Vector, compute_norm, normalize_vector
from polydist.plot._figures.ball import build_ball_trace_scene
from polydist.plot._figures.body_marks import add_body
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.convergence import build_bounds_scene
from polydist.plot._figures.exact_results import accept_exact_result
from polydist.plot._figures.hull_trace import build_hull_trace_scene
from polydist.plot._figures.inputs import (
    are_samples,
    choose_scene_scaling,
    describe_bodies,
)
from polydist.plot._figures.projection import (
    build_projection_system,
    compute_projection_basis,
    format_projection_caption,
    project_body,
    project_result,
    sample_body_points,
)
from polydist.plot._figures.separation_marks import add_origin
from polydist.plot._figures.solids import add_shading, sample_support_points
from polydist.plot._figures.spatial_view import SpatialView, choose_spatial_view
from polydist.plot._figures.traced_results import (
    TracedResult,
    add_sample,
    as_traced_result,
    compute_best_bounds,
    format_iteration_count,
    format_method_phrase,
    require_trace,
    resolve_step_index,
)
from polydist.plot._render.picture import Picture
from polydist.plot._scene.geometry import (
    compute_box_diagonal,
    compute_minkowski_difference,
    compute_outline,
    join_paths,
    rotate_90,
    sample_circle,
)
from polydist.plot._scene.marks import (
    ArrowMark,
    CoordinateSystem,
    InsetRegion,
    Label,
    LineMark,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.options import Aspect, ViewOptions
from polydist.plot._scene.text import format_number
from polydist.plot._scene.themes import ThemeLike
from polydist.plot._scene.transforms import AxisScaling

DIFFERENCE_LABEL_SUFFIX = ", difference"
"""The suffix of the axis label of a named column in a Minkowski difference."""
_MAX_LABELED_ITERATES = 4
"""At most this many initial iterates are labelled and drawn bold, if they are far enough apart."""
_MIN_VISIBLE_STEP = 0.03  # relative to the size of the body


@accept_exact_result
def trace(
    result: TracedResult | PlaneHull,
    *,
    step: int | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw the iterates of a solver: for a distance, a ball's centre or a 2-D hull.

    For two bodies, the iterate is g = p − q in their Minkowski difference. A run under a kernel, or
    for a ball above three dimensions, is drawn as a chart of its lower and upper bounds.

    Parameters
    ----------
    result : Distance, EnclosingBall or PlaneHull
        The result of `polydist.distance`, `enclosing_ball` or `plane_hull` with ``trace=True``.
    step : int, optional
        Draw the solver's state at this step. The default is the whole run.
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
    >>> run = polydist.distance([[3, 4], [-3, 2], [3, 2]], method="gilbert", trace=True)
    >>> plot.trace(run)
    Picture('Gilbert’s algorithm zig-zags')
    """
    if isinstance(result, PlaneHull):
        return create_picture(build_hull_trace_scene(result, step), title, note, theme, ax, view)
    run = as_traced_result(result)
    if isinstance(run, Distance) and require_trace(run)[0].points is not None:
        scene = build_distance_trace_scene(run, step, view.get("aspect"))
    elif isinstance(run, EnclosingBall) and run.center is not None and len(run.center) <= 3:
        scene = build_ball_trace_scene(run, step, view.get("aspect"))
    else:
        scene = build_bounds_scene(run, step)
    return create_picture(scene, title, note, theme, ax, view)


def build_distance_trace_scene(
    result: Distance, step: int | None = None, aspect: Aspect | None = None
) -> Scene:
    """Build the scene of the iterates up to `step`, with a support line and its lower bound."""
    records = require_trace(result)[: resolve_step_index(result, step) + 1]
    dimension = len(result.points[0])
    system = CoordinateSystem(is_sample=are_samples(*result.bodies), is_projection=dimension != 2)
    scene = Scene(coordinate_system=system, view_options={"aspect": aspect})
    exact_result = distance(*result.bodies)
    view = _add_difference_solid(scene, exact_result, aspect) if dimension == 3 else None
    basis = view.matrix if view else _choose_view_basis(exact_result)
    body_a, body_b = result.bodies if dimension == 2 else project_result(result, basis).bodies
    scene.note = _format_trace_subtitle(result, step, exact_result.intersecting)
    if body_b is None:
        body_outline = add_body(scene, body_a, "positive")
        vertices = body_outline.vertices
        labels = body_outline.labels
    else:
        vertices = compute_minkowski_difference(compute_outline(body_a), compute_outline(body_b))
        scene.add(PolygonMark("hull", "positive.hull", vertices))
        text = "all differences $p - q$"
        labels = [Label("name", "positive.label", vertices, text, inside_polygon=True)]
    iterates = np.array([record.points[0] - record.points[1] for record in records]) @ basis.T
    support_points = (
        np.array([np.subtract(*(record.vertices or record.points)) for record in records]) @ basis.T
    )
    optimum = basis @ (exact_result.points[0] - exact_result.points[1])
    is_origin_visible = not add_origin(scene, vertices, optimum).any()
    origin_label = scene.labels.pop()  # the labels of the iterates have priority
    if view:
        if system.is_sample:  # the labels around the optimum need space that the axes leave free
            clearance = sample_circle(optimum, 0.12 * compute_box_diagonal(vertices))
            scene.add(LineMark("room", "ground.room", clearance))
        view.annotate_scene(scene)
    scaling = choose_scene_scaling(scene)
    size = compute_box_diagonal(np.vstack([vertices, iterates])) or compute_norm(optimum)
    scaled_size = compute_box_diagonal(scaling(np.vstack([vertices, iterates]))) or size

    step_lengths = np.hypot(*np.diff(scaling(iterates), axis=0).T)
    labeled_count = 1 + int(
        np.cumprod(step_lengths[: _MAX_LABELED_ITERATES - 1] > 0.04 * scaled_size).sum()
    )
    scene.add(
        LineMark("steps", "algorithm.steps", iterates[:labeled_count]),
        LineMark("later_steps", "algorithm.tail", iterates[labeled_count - 1 :]),
        ScatterMark("iterates", "algorithm.iterates", iterates[:labeled_count]),
    )
    optimum_text = r"g_{\!\star\!}"
    for k in range(labeled_count):
        if compute_norm(iterates[k] - optimum) <= 1e-9 * max(size, compute_norm(optimum)):
            optimum_text = f"g_{k} = {optimum_text}"
        else:
            scene.add(Label(f"g{k}", "algorithm.symbol", iterates[k : k + 1], f"$g_{k}$"))
    if not exact_result.intersecting:
        text = f"${optimum_text}$"
        is_uncrowded = body_b is not None  # a difference has no input points
        scene.add(
            ScatterMark("optimum", "ink.optimum", optimum[None]),
            Label(
                "optimum_label", "ink.symbol", optimum[None], text, identifies_point=is_uncrowded
            ),
        )
    scene.add(origin_label)
    if result.method == "gilbert" and labeled_count > 1:
        search_segments = join_paths(
            *([iterates[k + 1], support_points[k]] for k in range(labeled_count - 1))
        )
        scene.add(LineMark("aims", "algorithm.construction", search_segments))

    scene.title = _format_trace_title(result, step, iterates / (size or 1.0))
    is_step_requested = step is not None
    if step is None:
        # Draw the support line of an early step that has a useful lower bound, and whose
        # iterate can be distinguished from the optimum.
        informative_steps = [
            k
            for k in range(len(iterates))
            if records[k].lower > 0.25 * exact_result.value > 0
            and (
                k < labeled_count
                or compute_norm(scaling(iterates[k] - optimum)) > 0.04 * scaled_size
            )
        ]
        step = min(
            informative_steps, key=lambda k: abs(k - min(2, labeled_count - 1)), default=None
        )
    if step is not None:
        if dimension == 2 and iterates[step].any():
            text = format_bound_label(result, step)
            _add_support_line(
                scene, iterates[step], support_points[step], size, is_origin_visible, text
            )
        # A projected support plane is not a line, so only the support point is drawn.
        elif is_step_requested and iterates[step].any():
            _add_support_point(scene, support_points[step])
        _add_step_details(
            scene,
            records[step],
            iterates[step],
            basis,
            body_a.points if body_b is None and hasattr(body_a, "points") else None,
        )
        if step >= labeled_count and (is_step_requested or dimension == 2):
            scene.add(ScatterMark("current", "algorithm.iterates", iterates[step : step + 1]))
            text = f"$g_{{{step}}}$"
            scene.add(Label(f"g{step}", "algorithm.symbol", iterates[step : step + 1], text))
    scene.add(*labels)

    if len(iterates) > labeled_count + 3:
        scene.inset_region = _compute_tail_inset(
            iterates[labeled_count:], optimum, scaling, scaled_size
        )
    if dimension not in (2, 3):
        normal = None if exact_result.normal is None else basis @ exact_result.normal
        scene.coordinate_system = build_projection_system(normal, r"g_{\!\star}")
    label_suffix = "" if body_b is None else DIFFERENCE_LABEL_SUFFIX
    describe_bodies(scene, result.bodies, dimension, result.weights, label_suffix)
    return scene


def format_bound_label(result: Distance, step: int) -> str:
    """Return the label of the lower bound of `step`, which may be below the best one so far."""
    is_best = require_trace(result)[step].lower >= compute_best_bounds(result, step)[0]
    return "lower bound" if is_best else "weaker bound"


def _format_trace_title(result: Distance, step: int | None, iterates: Points) -> str:
    """Name the method, and `step` or else the outcome. `iterates` must be scaled to unit size."""
    method = format_method_phrase(result)
    if step is not None:
        return f"{method}, step {step}"
    step_vectors = np.diff(iterates, axis=0)
    is_reversal = (step_vectors[1:] * step_vectors[:-1]).sum(axis=1) < 0
    # The inset magnifies the steps of a converged run, but not those of one that stalls elsewhere.
    is_visible = result.converged or np.linalg.norm(step_vectors[2:8]) > _MIN_VISIBLE_STEP
    if len(iterates) > 8 and is_reversal.mean() > 0.6 and is_visible:
        return f"{method} zig-zags"
    if not result.converged:
        return f"{method} has not converged"
    if result.n_iter:
        return f"{method} converges in {format_iteration_count(result)}"
    return f"{method} starts at the optimum"


def _format_trace_subtitle(result: Distance, step: int | None, bodies_intersect: bool) -> str:
    """State the best bounds up to `step` (default: of the whole run), and name the projection."""
    best_lower, best_upper = compute_best_bounds(result, resolve_step_index(result, step))
    if step is None:
        best_lower, best_upper = max(best_lower, result.lower), min(best_upper, result.upper)
    lower = format_number(best_lower, 4)
    upper = format_number(best_upper, 4)
    bounds_text = f"${upper}$" if lower == upper else f"between ${lower}$ and ${upper}$"
    if step is None:
        value_text = "0" if result.intersecting else bounds_text
        subtitle = f"After {format_iteration_count(result)} the distance is {value_text}"
    else:
        subtitle = f"The distance is {bounds_text}"
    dimension = len(result.points[0])
    if dimension == 2:
        return subtitle
    if dimension == 3:
        return f"{subtitle}, in 3-D"
    caption = format_projection_caption(dimension, has_normal=not bodies_intersect)
    return subtitle + "\n" + caption.replace("$w$", r"$g_{\!\star}$")


def _choose_view_basis(exact_result: Distance) -> Matrix:
    """Return the basis of the view plane. In a projection, the optimum lies above the origin."""
    if len(exact_result.points[0]) == 2:
        return np.eye(2)
    bodies = [body for body in exact_result.bodies if body is not None]
    return compute_projection_basis(sample_body_points(*bodies), exact_result.normal)[::-1]


def _add_difference_solid(
    scene: Scene, exact_result: Distance, aspect: Aspect | None
) -> SpatialView:
    """Add the shaded 3-D Minkowski difference, and return its view."""
    body_a, body_b = exact_result.bodies
    body = body_a if body_b is None else as_body(body_a, "a") - body_b
    if isinstance(body_a, ConvexHull) and isinstance(body_b, ConvexHull):
        vertices_a = body_a.points[body_a.vertices]
        vertices_b = body_b.points[body_b.vertices]
        body = (
            ConvexHull((vertices_a[:, None] - vertices_b).reshape(-1, 3))
            if len(vertices_a) * len(vertices_b) < 1e5
            else body
        )
    is_sample = are_samples(body_a, body_b)
    points = sample_body_points(body)
    if is_sample and body_b is not None:  # a few support points would not show the correlations
        points_a, points_b = sample_body_points(body_a), sample_body_points(body_b)
        points = points_a - points_b[np.arange(len(points_a)) % len(points_b)]
        # A reduced hull has another shape than its points. They only set the directions to sample.
        stretch = choose_spatial_view(points, None, is_sample, aspect).stretch
        if stretch is not None:
            mapped_points = sample_support_points(project_body(body, stretch), 40)
            points = np.linalg.solve(stretch, mapped_points.T).T
    view = choose_spatial_view(points, exact_result.normal, is_sample, aspect)
    # The many edges of a data set's solid would hide the iterates.
    add_shading(scene, view.map_body(body), view.camera, "positive", has_edges=not is_sample)
    return view


def _add_support_point(scene: Scene, support_point: Vector) -> None:
    scene.add(ScatterMark("vertex", "ink.ring", support_point[None]))
    scene.add(Label("vertex_label", "ink.symbol", support_point[None], "$v$"))


def _add_step_details(
    scene: Scene, record: DistanceRecord, iterate: Vector, basis: Matrix, hull_points: Points | None
) -> None:
    """Add the method-specific data of a step: simplex, away vertex, weight transfer, sample.

    `hull_points` is `None` unless the problem is the distance from one hull to the origin.
    """
    if record.simplex is not None and len(record.simplex[0]) > 1:
        vertices = compute_outline(ConvexHull(np.subtract(*record.simplex) @ basis.T))
        scene.add(PolygonMark("simplex", "algorithm.shell", vertices))
    if record.away is not None:
        away_vertex = basis @ np.subtract(*record.away)
        scene.add(
            LineMark("away", "algorithm.construction", np.array([away_vertex, iterate])),
            ScatterMark("away_vertex", "algorithm.ring", away_vertex[None]),
            Label("away_label", "algorithm.label", away_vertex[None], "away vertex", optional=True),
        )
    if hull_points is not None and record.transfer is not None:
        endpoints = hull_points[[record.transfer.source, record.transfer.target]]
        scene.add(
            ArrowMark(
                "transfer", "algorithm.stroke", endpoints + 0.08 * (endpoints[::-1] - endpoints)
            )
        )
        midpoint = endpoints.mean(axis=0, keepdims=True)
        scene.add(
            Label("transfer_label", "algorithm.label", midpoint, "weight transfer", optional=True)
        )
    if hull_points is not None and record.sample is not None:
        add_sample(scene, record.sample, hull_points)


def _compute_tail_inset(
    iterates: Points, optimum: Vector, scaling: AxisScaling, size: float
) -> InsetRegion | None:
    """Return an inset region that contains the last iterates and the optimum.

    `size` is the scene's diagonal in scaled coordinates.
    """
    iterates, optimum = scaling(iterates), scaling(optimum)
    distances = np.hypot(*(iterates - optimum).T)
    radius = min(
        float(distances[: len(iterates) // 2].max()), max(0.055 * size, 2.5 * float(distances[-1]))
    )
    visible = np.vstack([iterates[distances <= radius], optimum])
    center = (visible.min(axis=0) + visible.max(axis=0)) / 2
    vertical_radius = 0.62 * compute_box_diagonal(visible) * scaling.scales[1]
    return InsetRegion(scaling.to_data(center), vertical_radius, (0, 1)) if radius else None


def _add_support_line(
    scene: Scene,
    iterate: Vector,
    support_point: Vector,
    size: float,
    is_origin_visible: bool,
    bound_label: str,
) -> None:
    """Add the support line orthogonal to `iterate`, and the lower bound that it proves."""
    normal = normalize_vector(iterate)
    lower_bound = float(support_point @ normal)
    foot = (
        lower_bound * normal
        if is_origin_visible
        else iterate + float((support_point - iterate) @ normal) * normal
    )
    tangent = rotate_90(normal) * (1 if (foot - support_point) @ rotate_90(normal) >= 0 else -1)
    overhang = max(0.06 * size, 0.25 * size - compute_norm(foot - support_point) / 2) * tangent
    line = np.array([foot + overhang, support_point - overhang])
    scene.add(
        LineMark("support_line", "ink.bound", line, extent="unbounded"),
        LineMark("direction", "ink.thin", np.array([iterate, foot]), extent="crop"),
    )
    _add_support_point(scene, support_point)
    scene.add(
        Label("support_label", "ink.label", line, "support line", along_segment=True, optional=True)
    )
    if is_origin_visible and lower_bound > 0:
        bound_segment = np.array([np.zeros(2), foot])
        scene.add(LineMark("lower_bound", "ink.boundary", bound_segment, extent="crop"))
        # On a shorter segment, the label would appear to belong to the origin.
        if lower_bound > 0.04 * size:
            anchors = np.outer([0.4, 0.5, 0.6], foot)
            is_sample = scene.coordinate_system is not None and scene.coordinate_system.is_sample
            scene.add(Label("lower_label", "ink.label", anchors, bound_label, optional=is_sample))
    leg = (
        iterate
        if compute_norm(iterate - foot) > 0.05 * size or not is_origin_visible
        else np.zeros(2)
    )
    scene.add(RightAngleMark("right_angle", "ink.thin", np.array([foot, leg, line[0]])))
