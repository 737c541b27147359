"""Layout of a scene: selection of the viewport, and positioning of the inset and the labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import shapely

from polydist._utils.arrays import Points, Vector, compute_norm
from polydist.plot._render.cropping import (
    MAX_ANCHORS,
    close_polygon,
    crop_mark,
    crop_scene,
    sample_path,
)
from polydist.plot._render.label_placement import (
    LabelPosition,
    LabelPositioner,
    compute_label_corners,
)
from polydist.plot._render.outlier_arrows import build_outlier_arrows
from polydist.plot._render.overview import build_overview, extend_x_axis
from polydist.plot._render.styles import StyledMarks, get_marker_size_at, resolve_styles
from polydist.plot._scene.localization import localize_scene
from polydist.plot._scene.marks import (
    BADGE_TEXT_ROLE,
    ChartAxes,
    ImageMark,
    InsetRegion,
    Label,
    LineMark,
    Mark,
    NodeMark,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
    Scene,
    has_visible_axes,
)
from polydist.plot._scene.text import format_number
from polydist.plot._scene.themes import Theme, get_color_name
from polydist.plot._scene.transforms import Viewport, apply_shear
from polydist.plot._scene.view import compute_axes, fit_viewport

type TextMeasurer = Callable[[str, str], Vector]
"""Maps (text, role) to the width and height of the text in points."""
type PositionLookup = Callable[[Label, Vector, LabelPositioner], LabelPosition | None]
"""Maps (label, box size, positioner) to a position from another frame, if that is still free."""

_PADDINGS = (10.0, 30.0, 54.0, 80.0)
"""The page margins that are tried in order, in page units."""
_PADDINGS_INSIDE_AXES = (14.0, 32.0)
_INSET_RADII = (56.0, 46.0, 36.0)
_REGION_FILL_COST = 1.5
"""Inside another region, the name of a region would appear to refer to that one."""
_MAX_ANCHOR_DISTANCE = 70.0
"""A label that is farther from its anchor adds to the layout's penalty."""
_MAX_FULL_SIZE_DISTANCE = 100.0
"""A label that is farther from its anchor gets the smallest font, if that halves the distance."""


class Inset(NamedTuple):
    """A circular zoomed view: its boundary and the enlarged marks, in data coordinates."""

    boundary: Points
    marks: StyledMarks


@dataclass
class Layout:
    """Styled primitives and positioned labels in data coordinates, ready for a backend.

    `axes` has the limits of `viewport`, and the ticks and grid lines to draw (`has_visible_axes`).
    `penalty` increases with each label or inset that is missing, reduced or far from its anchor.
    """

    viewport: Viewport
    marks: StyledMarks
    labels: list[tuple[Label, LabelPosition]] = field(default_factory=list)
    inset: Inset | None = None
    penalty: float = 0.0
    axes: ChartAxes | None = None

    def add_mark(self, mark: Mark, theme: Theme) -> None:
        """Append `mark` with the style of its role."""
        self.marks.append((mark, theme.resolve_style(mark.role)))


def compute_layout(
    scene: Scene,
    theme: Theme,
    size: Vector,
    measure_text: TextMeasurer,
    viewport: Viewport | None = None,
    lookup_position: PositionLookup | None = None,
) -> Layout:
    """Lay out `scene` on axes of `size` points.

    Without a `viewport`, several paddings are tried, and the layout of lowest penalty is returned.
    """
    if viewport is not None:
        return _arrange_scene(scene, theme, viewport, measure_text, lookup_position)
    page_size = size / theme.mark_scale
    if scene.chart_axes:
        has_fixed_limits = scene.view is None or scene.view.window is not None
        paddings = _PADDINGS[:1] if has_fixed_limits else _PADDINGS_INSIDE_AXES
        viewports = [fit_viewport(scene, page_size, padding) for padding in paddings]
    else:
        bounds = _compute_scene_bounds(scene, theme, page_size, measure_text)
        viewports = [Viewport.from_points(bounds, page_size, padding) for padding in _PADDINGS]
    tightest, *alternatives = viewports
    best = _arrange_scene(scene, theme, tightest, measure_text)
    for viewport in alternatives:
        zoom_penalty = 4 * (viewport.data_per_point / tightest.data_per_point - 1)
        if best.penalty <= zoom_penalty:
            break
        candidate = _arrange_scene(scene, theme, viewport, measure_text)
        candidate.penalty += zoom_penalty
        best = min(best, candidate, key=lambda layout: layout.penalty)
    return best


def _compute_scene_bounds(
    scene: Scene, theme: Theme, page_size: Vector, measure_text: TextMeasurer
) -> Points:
    """Return the rows (minimum, maximum) of the marks and of the boxes of fixed labels."""
    xy = np.vstack([mark.xy for mark in scene.marks if not isinstance(mark, RightAngleMark)])
    bounds = np.array([[np.nanmin(column), np.nanmax(column)] for column in xy.T]).T
    for label in scene.labels:
        if label.fixed and label.role != BADGE_TEXT_ROLE:
            half_size = measure_text(label.text, label.role) / theme.mark_scale / 2
            half_size *= 1.2 * Viewport.from_points(bounds, page_size, _PADDINGS[0]).data_per_point
            xy = np.vstack([bounds, label.xy - half_size, label.xy + half_size])
            bounds = np.array([xy.min(axis=0), xy.max(axis=0)])
    return bounds


def _arrange_scene(
    scene: Scene,
    theme: Theme,
    viewport: Viewport,
    measure_text: TextMeasurer,
    lookup_position: PositionLookup | None = None,
) -> Layout:
    """Position the inset, then the fixed labels, then the other labels, in a given viewport."""
    overview = build_overview(scene, theme, viewport, measure_text)
    main_viewport = overview.main_viewport if overview else viewport
    axes = compute_axes(scene, main_viewport)
    if scene.view:
        outlier_arrows = localize_scene(build_outlier_arrows(scene, main_viewport), theme)
        scene = crop_scene(scene, main_viewport)
        scene.marks += outlier_arrows.marks
        scene.labels[:0] = outlier_arrows.labels
        axes = localize_scene(Scene(chart_axes=axes), theme).chart_axes  # these ticks are new
    layout = Layout(viewport, resolve_styles(scene.marks, theme, viewport), axes=axes)
    positioner = _create_positioner(scene, layout, theme, main_viewport.size)
    if overview and axes:
        layout.axes = extend_x_axis(axes[0], viewport), axes[1]
        layout.marks += overview.marks
        layout.labels.append((overview.caption, LabelPosition(overview.caption.xy[0])))
    if scene.inset_region:
        _add_inset(layout, positioner, scene, scene.inset_region, theme, measure_text)
    inset_label_names = {label.name for label, _ in layout.labels if label.prefers_inset}
    labels = [label for label in scene.labels if label.name not in inset_label_names]
    for label in sorted(labels, key=lambda label: not label.fixed):
        color_name = get_color_name(label.role)
        marker_radius = 0.6 * get_marker_size_at(label.xy[0], layout.marks) / theme.mark_scale
        box_size = measure_text(label.text, label.role) / theme.mark_scale
        position = None
        if lookup_position and not label.fixed:
            position = lookup_position(label, box_size, positioner)
        position = position or _find_position(label, box_size, viewport, positioner, marker_radius)
        distance = position.anchor_distance if position else math.inf
        if (
            distance > _MAX_FULL_SIZE_DISTANCE and not label.optional
        ):  # retry with the smallest font
            small_label = replace(label, role=f"{color_name}.small")
            small_size = measure_text(label.text, small_label.role) / theme.mark_scale
            nearer = _find_position(small_label, small_size, viewport, positioner, marker_radius)
            if position is None or (nearer and nearer.anchor_distance < distance / 2):
                layout.penalty += 3
                label, box_size, position = small_label, small_size, nearer
        if position is None:
            layout.penalty += 0 if label.optional else 10
            continue
        if label.optional and position.anchor_distance > 0.7 * _MAX_ANCHOR_DISTANCE:
            continue

        layout.penalty += max(position.anchor_distance / _MAX_ANCHOR_DISTANCE - 1, 0)
        if position.leader is not None:
            layout.penalty += 3 * positioner.detect_label_crossings(position.leader[None])[0]
        if label.role != BADGE_TEXT_ROLE:  # a badge's disc is already marked as occupied
            positioner.add_label(position, box_size)
        layout.labels.append((label, position._replace(center=viewport.to_data(position.center))))
        if not label.fixed and positioner.is_on_gridline(position, box_size):
            xy = viewport.to_data(compute_label_corners(position, box_size + np.array([8, 2])))
            layout.add_mark(PolygonMark(f"{label.name}_clearing", "ground.clearing", xy), theme)
        if label.covers_edges:
            xy = viewport.to_data(compute_label_corners(position, box_size + np.array([3, 0])))
            layout.add_mark(PolygonMark(f"{label.name}_backdrop", "ground.backdrop", xy), theme)
        if position.leader is not None:
            xy = viewport.to_data(position.leader)
            layout.add_mark(LineMark(f"{label.name}_leader", f"{color_name}.leader", xy), theme)
    return layout


def _create_positioner(
    scene: Scene, layout: Layout, theme: Theme, page_size: Vector
) -> LabelPositioner:
    """Return a positioner whose obstacles are the marks, the axes and the grid lines."""
    viewport = layout.viewport
    positioner = LabelPositioner(page_size)
    needs_search = scene.inset_region or not all(label.fixed for label in scene.labels)
    for mark, style in layout.marks if needs_search else ():
        page_xy = viewport.to_page(mark.xy)
        if isinstance(mark, ScatterMark):
            positioner.add_markers(page_xy, (style.size + style.line_width) / theme.mark_scale)
            if isinstance(mark, NodeMark) or mark.role.endswith((".points", ".origin")):
                positioner.add_data_points(page_xy)
        elif mark.name == "edges" and any(label.covers_edges for label in scene.labels):
            positioner.add_penalized_line(page_xy, 4)
        elif style.line_width:
            path = close_polygon(page_xy) if isinstance(mark, PolygonMark) else page_xy
            positioner.add_line(path, style.line_width / theme.mark_scale)
            if style.fill_alpha or isinstance(mark, ImageMark) or mark.name == "ball":
                positioner.add_filled_polygon(page_xy)
    for mark in scene.marks:
        if mark.role in ("ink.boundary", "algorithm.pair"):
            positioner.add_leader_obstacle(viewport.to_page(mark.xy))
        elif mark.role == "ink.ring" and scene.view_options.get("point_labels") is not None:
            # A leader line through another ringed point would appear to end there.
            for center in viewport.to_page(mark.xy):
                positioner.add_leader_obstacle(center + np.array([[-5, 0], [5, 0]]), 10)
    if has_visible_axes(layout.axes):
        positioner.add_line(viewport.size * [[0, 1], [0, 0], [1, 0]], 8)  # left and bottom spines
    if layout.axes and scene.is_chart:
        tick_points = np.reshape([[1, y] for y in layout.axes[1].grid_values], (-1, 2))
        positioner.gridline_ys = viewport.to_page(tick_points)[:, 1]
    return positioner


def _find_position(
    label: Label,
    box_size: Vector,
    viewport: Viewport,
    positioner: LabelPositioner,
    marker_radius: float,
) -> LabelPosition | None:
    """Return a position in page coordinates, by the strategy that `label` requests."""
    page_xy = viewport.to_page(label.xy)
    force_leader = label.leader == "always"
    if label.fixed:
        return LabelPosition(page_xy[0])
    if label.along_segment:
        position = positioner.find_along(box_size, page_xy)
        if position or label.optional:
            return position
        return positioner.find_near(box_size, sample_path(page_xy), 0)
    if label.inside_polygon:
        hole = None if label.hole is None else viewport.to_page(label.hole)
        position = positioner.find_inside(box_size, page_xy, hole)
        if position or label.optional:
            return position
        anchors = sample_path(close_polygon(page_xy))
        if hole is not None:  # where the two outlines coincide, a leader line is ambiguous
            clearances = shapely.distance(
                shapely.points(anchors), shapely.MultiPoint(hole).convex_hull
            )
            anchors = anchors[clearances >= 0.6 * clearances.max()]
        return positioner.find_near(box_size, anchors, 0, force_leader, fill_cost=_REGION_FILL_COST)
    anchors = page_xy[:: math.ceil(len(page_xy) / MAX_ANCHORS)]
    position = positioner.find_near(
        box_size, anchors, max(marker_radius, 3), force_leader, label.identifies_point
    )
    return LabelPosition(position.center) if position and label.leader == "never" else position


def _add_inset(
    layout: Layout,
    positioner: LabelPositioner,
    scene: Scene,
    region: InsetRegion,
    theme: Theme,
    measure_text: TextMeasurer,
) -> None:
    """Add an inset, unless `region` is already large or is below floating-point resolution."""
    viewport = layout.viewport
    target = viewport.to_page(region.center)
    points_per_unit = viewport.size / (viewport.high - viewport.low)
    direction = apply_shear(np.array(region.direction), viewport.shear)
    target_radius = compute_norm(region.radius * points_per_unit * direction)
    resolution = 1e-13 * np.abs([viewport.low, viewport.high]).max()
    if 2 * target_radius > _INSET_RADII[1] or region.radius <= resolution:
        return
    anchors = [label.xy.mean(axis=0) for label in scene.labels if len(label.xy) <= 3]
    page_anchors = viewport.to_page(np.reshape(anchors, (-1, 2)))
    clearance = max(0.6 * target_radius, 8)
    for radius in (radius for radius in _INSET_RADII if radius >= 2 * target_radius):
        position = positioner.find_inset_position(radius, target, clearance, page_anchors)
        if position is not None and position.leader is not None:
            break
    else:
        layout.penalty += 2
        return
    zoom = _round_zoom_factor(radius / target_radius)
    angles = np.linspace(0, 2 * math.pi, 120, endpoint=False)
    unit_circle = np.column_stack([np.cos(angles), np.sin(angles)])
    boundary = position.center + radius * unit_circle
    data_center = viewport.to_data(position.center)
    enlarged = [
        replace(mark, xy=data_center + zoom * (mark.xy - region.center)) for mark in scene.marks
    ]
    styled_marks = resolve_styles(enlarged, theme, viewport)
    visible_marks = _crop_to_inset(styled_marks, viewport, position.center, radius)
    layout.inset = Inset(viewport.to_data(boundary), visible_marks)

    # A leader line that crosses the path of the iterates could be mistaken for a step, so it is
    # omitted. The marker at the optimum then identifies the enlarged region.
    leader = shapely.LineString(position.leader)
    iterate_paths = [mark.xy for mark in scene.marks if mark.name == "steps" and len(mark.xy) > 1]
    if all(leader.distance(shapely.LineString(viewport.to_page(xy))) > 4 for xy in iterate_paths):
        xy = viewport.to_data(position.leader)
        layout.add_mark(LineMark("magnifier_leader", "secondary.leader", xy), theme)
        positioner.add_line(position.leader, 1)

    # The inscribed square and a thick ring together cover the disc.
    positioner.add_label(LabelPosition(position.center), np.full(2, 1.42 * radius))
    ring = close_polygon(position.center + 0.85 * radius * unit_circle)
    positioner.add_line(ring, 0.32 * radius)

    inset_positioner = _create_inset_positioner(visible_marks, viewport, theme)
    inset_positioner.add_line(close_polygon(boundary), 2)
    labels = [
        replace(label, xy=data_center + zoom * (label.xy - region.center))
        for label in scene.labels
        if label.prefers_inset
    ]
    _add_inset_labels(layout, layout.inset, inset_positioner, labels, theme, measure_text)

    text = rf"$\times{format_number(zoom)}$"
    label = Label("magnification", "secondary.note", layout.inset.boundary, text)
    box_size = measure_text(text, label.role) / theme.mark_scale
    interior = position.center + 0.94 * radius * unit_circle
    label_position = inset_positioner.find_inside(box_size, interior)
    label_position = label_position or positioner.find_near(box_size, boundary[::5], 1)
    if label_position is not None:
        positioner.add_label(label_position, box_size)
        layout.labels.append((label, LabelPosition(viewport.to_data(label_position.center))))


def _add_inset_labels(
    layout: Layout,
    inset: Inset,
    positioner: LabelPositioner,
    labels: list[Label],
    theme: Theme,
    measure_text: TextMeasurer,
) -> None:
    """Add each of the enlarged `labels` that fits in the inset without a leader line."""
    viewport = layout.viewport
    disc = shapely.Polygon(viewport.to_page(inset.boundary))
    for label in labels:
        positioner.add_data_points(viewport.to_page(label.xy))
    for label in labels:
        box_size = measure_text(label.text, label.role) / theme.mark_scale
        marker_radius = 0.6 * get_marker_size_at(label.xy[0], inset.marks) / theme.mark_scale
        anchor = viewport.to_page(label.xy)
        position = positioner.find_near(box_size, anchor, marker_radius, identifies_point=True)
        if position and position.leader is None and disc.contains(shapely.Point(position.center)):
            positioner.add_label(position, box_size)
            layout.labels.append((label, LabelPosition(viewport.to_data(position.center))))


def _create_inset_positioner(
    marks: StyledMarks, viewport: Viewport, theme: Theme
) -> LabelPositioner:
    """Return a positioner whose only obstacles are the enlarged `marks`."""
    positioner = LabelPositioner(viewport.size)
    for mark, style in marks:
        page_xy = viewport.to_page(mark.xy)
        if isinstance(mark, ScatterMark):
            positioner.add_markers(page_xy, style.size / theme.mark_scale)
        elif style.line_width:
            path = close_polygon(page_xy) if isinstance(mark, PolygonMark) else page_xy
            positioner.add_line(path, 2)
    return positioner


def _round_zoom_factor(zoom: float) -> float:
    """Round down to 1, 2, 3, 4, 5, 6 or 8 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(zoom))
    return power * max(k for k in (1, 2, 3, 4, 5, 6, 8) if k == 1 or k * power <= zoom)


def _crop_to_inset(
    marks: StyledMarks, viewport: Viewport, center: Vector, radius: float
) -> StyledMarks:
    """Crop `marks` to a square around the inset. Omit lines that pass only near its boundary."""
    visible_marks = []
    for mark, style in marks:
        cropped = crop_mark(mark, viewport, center - 1.2 * radius, center + 1.2 * radius)
        central_part = cropped
        if isinstance(cropped, LineMark):
            central_part = crop_mark(
                cropped, viewport, center - 0.7 * radius, center + 0.7 * radius
            )
        if len(central_part.xy):
            visible_marks.append((cropped, style))
    return visible_marks
