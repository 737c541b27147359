"""Selection of the aspect ratio, the axes and the grid, for stills, animations and the playground.

The rule: geometry has an equal aspect ratio and no axes. If that would reduce the data to a thin
strip, each axis gets its own scale, the axes are shown, and the subtitle says so. If the strip is
diagonal, the vertical axis shows y − slope · x. Extreme outliers are outside the axes.
Data with column names always has labelled axes. `ViewOptions` override each decision.

Usage
-----
1. ``apply_view(scenes, options)`` makes one decision for all scenes that a panel shows, and stores
   it in ``scene.view`` and ``scene.chart_axes``. Every plot function calls it, so
   ``picture.scene`` is already decided. Calling it again replaces the decision.
2. ``fit_viewport(scene, page_size, padding)`` returns the transform to a page.
3. ``compute_axes(scene, viewport)`` returns the ticks and grid lines for any viewport.

`compute_layout` performs steps 2 and 3. It crops the marks to the axes, and returns the axes in
``Layout.axes``, from which a backend draws them.

To keep one viewport while the data changes, as the playground does, decide once from the points,
and pass the decision to each plot function::

    aspect = choose_aspect(X, is_sample=len(X) >= MIN_SAMPLE_SIZE)
    viewport = Viewport.from_points(X, page_size, padding, is_equal=aspect == "equal")
    scene = plot.distance(result, aspect=aspect).scene
    layout = compute_layout(scene, theme, size, measure_text, viewport)

A scene builder does not depend on the decision. It sizes its decorations in the coordinates of
`choose_axis_scaling`, and sets `Mark.extent` on marks that must not determine the limits.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
lazy from scipy.optimize import minimize_scalar

from polydist._utils.arrays import Points, Vector
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.contours import WINDOW_PADDING
from polydist.plot._scene.marks import (
    ArrowMark,
    AxisSpec,
    ChartAxes,
    CoordinateSystem,
    FittedView,
    Mark,
    PolygonMark,
    RightAngleMark,
    Scene,
)
from polydist.plot._scene.options import Aspect, ViewOptions, validate_view_options
from polydist.plot._scene.outliers import compute_inlier_bounds
from polydist.plot._scene.point_labels import set_point_labels
from polydist.plot._scene.spatial_axes import set_spatial_axes
from polydist.plot._scene.text import LibraryText, format_number, plain
from polydist.plot._scene.transforms import AxisScaling, Viewport, apply_shear

MIN_SAMPLE_SIZE = 17
"""Fewer points count as a geometric construction, in which angles matter more than filled area."""
PANEL_SHAPE = np.array([1.5, 1.0])
"""The approximate width and height of a panel, relative to its height."""
MAX_UNCROPPED_BALL_RATIO = 3
"""With separate scales, a ball is cropped if its diameter exceeds this many data ranges."""
OVERVIEW_WIDTH_FRACTION = 0.3
"""The fraction of the width of the axes, at their right, that is reserved for an overview."""

_UNEQUAL_SCALES_NOTE = "The two axes have different scales"
_SHEAR_NOTE = "Linear trend removed; the two axes have different scales"
_SPATIAL_SCALES_NOTE = "The three axes have different scales"
_MAX_SAMPLE_ELONGATION = np.array([3.0, 1.6])
"""The largest width/height and height/width at which a sample spans over 40% of a panel."""
_SHEARED_THICKNESS_RANGE = 1e-6, 0.25
"""A diagonal strip is sheared if its thickness, relative to the range of y, is in this interval."""
_MAX_CONSTRUCTION_ELONGATION = 10.0
_MIN_GRID_SPACING = 11.0
"""In page units."""


def choose_aspect(xy: Points, is_sample: bool = True) -> Aspect:
    """Return ``"auto"`` if an equal aspect ratio would reduce `xy` to a strip, else ``"equal"``."""
    sides = np.ptp(xy, axis=0)
    if (sides <= 1e-12 * np.maximum(np.abs(xy).max(axis=0), sides.max())).any():
        return "equal"  # a side is rounding error, which a separate scale would enlarge
    max_elongation = _MAX_SAMPLE_ELONGATION if is_sample else _MAX_CONSTRUCTION_ELONGATION
    return "auto" if (sides > max_elongation * sides[::-1]).any() else "equal"


def choose_shear(xy: Points) -> float:
    """Return the rounded slope of the thinnest strip around `xy`, or 0 unless that is very thin."""
    ranges = np.ptp(xy, axis=0)
    if (ranges <= 1e-6 * np.abs(xy).max(axis=0)).any():
        return 0.0
    x, y = ((xy - xy[0]) / ranges).T

    def compute_thickness(slope: float) -> float:
        return float(np.ptp(y - slope * x))

    # Both ranges are 1, so the slope of a strip of thickness t is within t of 1 or of −1.
    min_thickness, max_thickness = _SHEARED_THICKNESS_RANGE
    diagonal = min(-1, 1, key=compute_thickness)
    if compute_thickness(diagonal) > 2 * max_thickness:
        return 0.0
    bounds = diagonal - max_thickness, diagonal + max_thickness
    thinnest = minimize_scalar(compute_thickness, bounds=bounds, options={"xatol": 1e-8})
    if not min_thickness < thinnest.fun < max_thickness:
        return 0.0
    unit = float(ranges[1] / ranges[0])
    slopes = (float(f"{thinnest.x * unit:.{digits}g}") for digits in range(1, 18))
    return next(slope for slope in slopes if compute_thickness(slope / unit) < 1.1 * thinnest.fun)


def choose_axis_scaling(
    xy: Points, is_sample: bool = True, aspect: Aspect | None = None, can_shear: bool = True
) -> AxisScaling:
    """Return the scaling with which `xy` is drawn. A user's `aspect` excludes a shear."""
    xy = np.asfortranarray(xy)
    shear = choose_shear(xy) if can_shear and is_sample and not aspect else 0.0
    ranges = np.ptp(apply_shear(xy, shear), axis=0)
    if not shear and ((aspect or choose_aspect(xy, is_sample)) == "equal" or not ranges.all()):
        return AxisScaling(np.ones(2))
    scales = ranges / PANEL_SHAPE
    return AxisScaling(scales / scales.max(), shear)


def collect_fitted_points(marks: Sequence[Mark]) -> Points:
    """Return the coordinates of those `marks` that determine the limits of the axes."""
    fitted_marks = [m for m in marks if m.extent == "fit" and not isinstance(m, RightAngleMark)]
    xy = np.vstack([np.empty((0, 2)), *(mark.xy for mark in fitted_marks)])
    # In column-major order, a reduction over the rows is many times faster.
    return xy.T.compress(~np.isnan(xy[:, 0]), axis=1).T


def apply_view(scenes: Sequence[Scene], options: ViewOptions) -> None:
    """Decide the view of the `scenes` of one panel, in place.

    `options` override those that each scene already has. Scenes with the same coordinate labels
    get the same aspect ratio and limits.
    """
    options = validate_view_options(options)
    groups: dict[tuple[str, ...], list[Scene]] = defaultdict(list)
    systems = [scene.coordinate_system for scene in scenes if scene.coordinate_system]
    default_system = systems[0] if systems else CoordinateSystem()
    for scene in scenes:
        scene.view_options = validate_view_options(scene.view_options) | options
        if "point_labels" in options:
            set_point_labels(scene, options["point_labels"])
        system = scene.coordinate_system or default_system
        if scene.is_chart:
            _apply_chart_options(scene)
        elif system.spatial_frame:
            labels = _resolve_axis_labels(system.labels, scene.view_options)
            is_scaled = system.spatial_frame.is_scaled
            has_axes = _has_axes(scene.view_options, system.is_named or is_scaled)
            has_grid = bool(scene.view_options.get("grid"))
            set_spatial_axes(scene, system.spatial_frame, labels if has_axes else (), has_grid)
            _set_scale_note(scene, _SPATIAL_SCALES_NOTE if is_scaled else "")
        elif scene.marks:
            groups[system.labels].append(scene)
    for group in groups.values():
        _fit_geometry_view(group)


def fit_viewport(scene: Scene, page_size: Vector, padding: float) -> Viewport:
    """Return the viewport of a scene that has `chart_axes`. Only geometry gets the `padding`."""
    assert scene.chart_axes is not None
    bounds = np.transpose([axis.limits for axis in scene.chart_axes])
    if scene.view is None:
        if scene.view_options.get("aspect") == "equal":
            return Viewport.from_points(bounds, page_size, 0)
        return Viewport.from_chart_axes(scene.chart_axes, page_size)
    viewport = Viewport.from_points(bounds, page_size, padding, scene.view.is_equal)
    if (window := scene.view.window) is None:
        return replace(viewport, shear=scene.view.shear)
    # Shaded regions end at the window, so the view stays inside it if the data allows.
    if not scene.view.is_equal:
        corners = np.vstack([window, _pad_bounds(bounds, 0.04)])
        viewport = Viewport.from_points(corners, page_size, 0, is_equal=False)
        return replace(viewport, shear=scene.view.shear)
    tight, loose = (Viewport.from_points(bounds, page_size, p).data_per_point for p in (6, 24))
    half_size = np.clip((np.ptp(window, axis=0) / page_size).min(), tight, loose) * page_size / 2
    return Viewport(page_size, bounds.mean(axis=0) - half_size, bounds.mean(axis=0) + half_size)


def compute_axes(scene: Scene, viewport: Viewport) -> ChartAxes | None:
    """Return the axes of `scene` with the limits of `viewport`, or `None` if it has no axes."""
    if scene.chart_axes is None:
        return None
    if scene.view is not None:
        return _build_axes(scene.view, viewport)
    axes = []
    grid = scene.view_options.get("grid")
    for i, axis in enumerate(scene.chart_axes):
        has_grid = i == 1 if grid is None else grid
        axis = replace(axis, grid_values=tuple(axis.ticks) if has_grid else ())
        if scene.view_options.get("aspect") == "equal":
            axis = replace(axis, limits=(viewport.low[i], viewport.high[i]))
        axes.append(axis if scene.view_options.get("axes", True) else _hide_axis(axis))
    return axes[0], axes[1]


def _apply_chart_options(scene: Scene) -> None:
    assert scene.chart_axes is not None
    x_axis, y_axis = scene.chart_axes
    if scene.view_options.get("aspect") == "equal" and not all(
        not axis.log and axis.limits[0] < axis.limits[1] for axis in scene.chart_axes
    ):
        raise ValueError(
            "aspect='equal' needs linear, increasing axes, which this chart lacks. Omit aspect."
        )
    x_label, y_label = _resolve_axis_labels((x_axis.label, y_axis.label), scene.view_options)
    scene.chart_axes = replace(x_axis, label=x_label), replace(y_axis, label=y_label)


def _fit_geometry_view(scenes: list[Scene]) -> None:
    """Give 2-D geometric `scenes` one aspect ratio, and common axes if they need any."""
    options: ViewOptions = {}
    for scene in scenes:
        options |= scene.view_options
    system = next((scene.coordinate_system for scene in scenes if scene.coordinate_system), None)
    marks = list({id(mark): mark for scene in scenes for mark in scene.marks}.values())
    has_ball = any(scene.has_overview for scene in scenes)
    shear, inlier_bounds = 0.0, None
    if (
        system
        and system.is_sample
        and not (system.is_projection or has_ball or "aspect" in options)
    ):
        inlier_bounds = compute_inlier_bounds(marks)
        shear = _choose_shear_of_marks(marks) if inlier_bounds is None else 0.0
    if shear:
        marks = [replace(mark, xy=apply_shear(mark.xy, shear)) for mark in marks]
    bounds = _compute_bounds([mark for mark in marks if mark.extent == "fit"] or marks)
    if inlier_bounds is not None:
        bounds = bounds.clip(*inlier_bounds)
    overview_bounds = _compute_overview_bounds(bounds, marks) if has_ball else None
    # A ball that would be entirely in view gains nothing from separate scales.
    is_equal = not system or (has_ball and overview_bounds is None)
    system = system or CoordinateSystem()
    is_equal = is_equal or (not shear and choose_aspect(bounds, system.is_sample) == "equal")
    is_equal = options.get("aspect", "equal" if is_equal else "auto") == "equal"
    labels = _resolve_axis_labels(system.labels, options)
    if shear:
        labels = labels[0], _format_sheared_label(labels[0], labels[1], shear)
    excludes_outliers = inlier_bounds is not None
    has_axes = _has_axes(options, system.is_named or not is_equal or excludes_outliers)
    view = chart_axes = None
    if has_axes or options.get("grid") or not is_equal or excludes_outliers:
        windows = [mark.xy for mark in marks if mark.extent == "window"]
        window = _compute_box(np.vstack(windows)) if windows else None
        if window is not None and not is_equal and np.ptp(bounds, axis=0).all():
            window = window.clip(*_pad_bounds(bounds, WINDOW_PADDING))
        has_grid = bool(options.get("grid"))
        view = FittedView(
            is_equal,
            labels if has_axes else None,
            has_grid,
            window,
            shear=shear,
            excludes_outliers=excludes_outliers,
        )
        if window is None:
            if not is_equal:
                view = replace(view, overview_bounds=overview_bounds)
            has_overview = view.overview_bounds is not None
            bounds = _extend_bounds(bounds, marks, is_equal, has_overview)
            if inlier_bounds is not None:
                bounds = bounds.clip(*inlier_bounds)
            if has_overview:
                bounds[1, 0] = bounds[0, 0] + np.ptp(bounds[:, 0]) / (1 - OVERVIEW_WIDTH_FRACTION)
        # The limits are provisional, since the padding depends on the page and the labels.
        x_axis, y_axis = (
            replace(axis, limits=(bounds[0, i], bounds[1, i]))
            for i, axis in enumerate(
                _build_axes(view, Viewport.from_points(bounds, 240 * PANEL_SHAPE, 10, is_equal))
            )
        )
        chart_axes = x_axis, y_axis
    for scene in scenes:
        _set_scale_note(scene, "" if is_equal else _SHEAR_NOTE if shear else _UNEQUAL_SCALES_NOTE)
        scene.view = view
        scene.chart_axes = chart_axes


def _choose_shear_of_marks(marks: list[Mark]) -> float:
    """Return the slope of the first edge of a window, since it must fill the axes, else choose."""
    for mark in marks:
        if mark.extent == "window":
            dx, dy = mark.xy[1] - mark.xy[0]
            return float(f"{dy / dx:.8g}")
    xy = collect_fitted_points(marks)
    return choose_shear(xy) if len(xy) else 0.0


def _format_sheared_label(x_label: str, y_label: str, shear: float) -> str:
    factor = "" if abs(shear) == 1 else rf"${format_number(abs(shear), 8)}\;{{\times}}$ "
    return LibraryText(f"{y_label} {'−' if shear > 0 else '+'} {factor}{x_label}")


def _set_scale_note(scene: Scene, line: str) -> None:
    """Make `line` the last line of the subtitle, unless the user has removed the subtitle."""
    previous_line, scene.scale_note = scene.scale_note, line
    if previous_line and not scene.note:
        return
    if previous_line:
        scene.note = scene.note.replace(f"\n{previous_line}", "").replace(previous_line, "")
    if line:
        scene.note = scene.note + f"\n{line}" if scene.note else LibraryText(line)


def _has_axes(options: ViewOptions, default: bool) -> bool:
    return options.get("axes", default or options.get("grid") or "axis_labels" in options) is True


def _resolve_axis_labels(defaults: tuple[str, ...], options: ViewOptions) -> tuple[str, ...]:
    labels = options.get("axis_labels")
    if labels is None:
        return defaults
    if len(labels) != len(defaults):
        raise ValueError(
            f"axis_labels has length {len(labels)}, but the figure has {len(defaults)} axes. "
            "Pass one label per axis."
        )
    return tuple(map(plain, labels))


def _compute_box(xy: Points) -> Points:
    xy = np.asfortranarray(xy)
    return np.array([np.fmin.reduce(xy), np.fmax.reduce(xy)])


def _compute_bounds(marks: list[Mark]) -> Points:
    """Return the rows (minimum, maximum) of `marks`."""
    boxes = [_compute_box(m.xy) for m in marks if len(m.xy) and not isinstance(m, RightAngleMark)]
    return _compute_box(np.vstack(boxes)) if boxes else np.zeros((2, 2))


def _pad_bounds(bounds: Points, fraction: float | Vector) -> Points:
    return np.asarray(bounds + np.outer([-1, 1], fraction * np.ptp(bounds, axis=0)))


def _compute_overview_bounds(data_bounds: Points, marks: list[Mark]) -> Points | None:
    """Return the bounds of `marks`, or `None` if separate scales would not crop the ball."""
    # The annulus of an upper bound may be cropped without an overview.
    ball_marks = [mark for mark in marks if not mark.role.startswith(("band.", "secondary."))]
    lengths = np.ptp(_compute_bounds(ball_marks), axis=0)
    is_cropped = (lengths > MAX_UNCROPPED_BALL_RATIO * np.ptp(data_bounds, axis=0)).any()
    return _compute_bounds(marks) if is_cropped else None


def _extend_bounds(bounds: Points, marks: list[Mark], is_equal: bool, has_overview: bool) -> Points:
    """Extend `bounds` to the "crop" marks. With separate scales, only part of the way."""
    cropped = [mark for mark in marks if mark.extent == "crop" and len(mark.xy)]
    boxes = [bounds]
    for mark in cropped:
        if isinstance(mark, ArrowMark | PolygonMark) or is_equal:
            box = _compute_bounds([mark])
            padding = np.full(2, 0.25)
            if isinstance(mark, PolygonMark):  # padding shows curvature, unless arcs look straight
                lengths, data_lengths = np.ptp(box, axis=0), np.ptp(bounds, axis=0)
                conditions = [lengths <= k * data_lengths for k in (MAX_UNCROPPED_BALL_RATIO, 8)]
                arc_padding = 0.2 if has_overview else 0.5
                padding = np.select(conditions, [MAX_UNCROPPED_BALL_RATIO, arc_padding], 0.1)
            boxes.append(box if is_equal else box.clip(*_pad_bounds(bounds, padding)))
    return _compute_box(np.vstack(boxes))


def _build_axes(view: FittedView, viewport: Viewport) -> ChartAxes:
    axes = []
    for i, label in enumerate(view.axis_labels or ("", "")):
        low, high = float(viewport.low[i]), float(viewport.high[i])
        axis = fit_axis(np.empty(0), label, limits=(low, max(high, math.nextafter(low, math.inf))))
        if view.has_grid:
            axis = _add_grid(axis, label, float(viewport.size[i]))
        axes.append(axis if view.axis_labels else _hide_axis(axis))
    return axes[0], axes[1]


def _add_grid(axis: AxisSpec, label: str, page_length: float) -> AxisSpec:
    """Return `axis` with grid lines and ticks at integers, if it spans several of moderate size."""
    low, high = axis.limits
    if high - low < 2 or max(-low, high) > 1e4:
        return replace(axis, grid_values=tuple(axis.ticks))
    data_per_point = (high - low) / page_length
    steps = [factor * 10**exponent for exponent in range(9) for factor in (1, 2, 5)]
    label_width = 14 + 7 * len(f"{max(-low, high):,.0f}")
    grid_step = next(step for step in steps if step >= _MIN_GRID_SPACING * data_per_point)
    tick_step = next(
        step for step in steps if step >= label_width * data_per_point and step % grid_step == 0
    )
    values = range(math.ceil(low / grid_step) * grid_step, math.floor(high) + 1, grid_step)
    ticks = {float(k): f"{k:,}".replace("-", "−") for k in values if k % tick_step == 0}
    return AxisSpec(label, axis.limits, ticks, False, tuple(map(float, values)))


def _hide_axis(axis: AxisSpec) -> AxisSpec:
    return replace(axis, label="", ticks={})
