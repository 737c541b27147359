"""Cropping of marks and label anchors to the axes or to an inset, in page coordinates."""

from dataclasses import replace

import numpy as np
import shapely

from polydist._utils.arrays import Mask, Points, Vector, compute_norm, normalize_vector
from polydist.plot._scene.geometry import clip_to_half_plane, join_paths, join_rings
from polydist.plot._scene.marks import (
    ImageMark,
    Label,
    LineMark,
    Mark,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.transforms import Viewport

MAX_ANCHORS = 24
_HIDDEN_MARGIN = 5.0
_UNFILLED_STYLES = ".boundary", ".bound", ".edge", ".construction"


def crop_scene(scene: Scene, viewport: Viewport) -> Scene:
    """Return a copy of a scene with a `FittedView`, whose marks and anchors are inside the axes.

    Unbounded marks are extended to the axes. With separate scales, right angles are omitted.
    """
    assert scene.view is not None
    cropped = scene.copy()
    cropped.marks = []
    for mark in scene.marks:
        if mark.extent == "window" or (
            isinstance(mark, RightAngleMark) and not scene.view.is_equal
        ):
            continue
        # Filled contours end near the axes, so the backend's clipping suffices for them.
        is_region = scene.view.window is not None and isinstance(mark, PolygonMark)
        if mark.extent != "fit" and not is_region and type(mark) in (LineMark, PolygonMark):
            cropped.marks.append(_crop_to_axes(mark, viewport))
        elif scene.view.excludes_outliers and type(mark) in (LineMark, PolygonMark, ScatterMark):
            # The backend's clipping hides the cut, which is not an edge of the polygon.
            margin = np.full(2, _HIDDEN_MARGIN * isinstance(mark, PolygonMark))
            cropped.marks.append(
                mark if is_region else crop_mark(mark, viewport, -margin, viewport.size + margin)
            )
        else:
            cropped.marks.append(mark)
    cropped.marks = [mark for mark in cropped.marks if len(mark.xy)]
    labels = (_crop_anchors(label, viewport) for label in scene.labels)
    cropped.labels = [label for label in labels if len(label.xy)]
    return cropped


def crop_mark(mark: Mark, viewport: Viewport, low: Vector, high: Vector) -> Mark:
    """Crop `mark` to a box on the page."""
    page_xy = viewport.to_page(mark.xy)
    if isinstance(mark, ImageMark):  # an inset shows only the image's border
        mark = PolygonMark(mark.name, mark.role, mark.xy)
    if isinstance(mark, ScatterMark) or len(page_xy) < 2:
        return replace(mark, xy=mark.xy[((page_xy > low) & (page_xy < high)).all(axis=1)])
    if isinstance(mark, PolygonMark) and len(page_xy) > 2:
        for normal in np.eye(2):
            page_xy = clip_to_half_plane(clip_to_half_plane(page_xy, low, normal), high, -normal)
        return replace(mark, xy=viewport.to_data(page_xy))
    return replace(mark, xy=viewport.to_data(_crop_path(page_xy, low, high)))


def close_polygon(polygon: Points) -> Points:
    """Append the first vertex to `polygon`."""
    return np.vstack([polygon, polygon[:1]])


def sample_path(path: Points) -> Points:
    """Return `MAX_ANCHORS` points at equal arc lengths along `path`, skipping rows of NaN."""
    lengths = np.nan_to_num(np.hypot(*np.diff(path, axis=0).T))
    is_vertex = ~np.isnan(path[:, 0])
    arc_lengths = np.append(0, lengths.cumsum())[is_vertex]
    targets = np.linspace(0, arc_lengths[-1], MAX_ANCHORS)
    return np.column_stack([np.interp(targets, arc_lengths, xs) for xs in path[is_vertex].T])


def _crop_to_axes(mark: Mark, viewport: Viewport) -> Mark:
    page_xy = viewport.to_page(mark.xy)
    if mark.extent == "unbounded":
        stride = 2 if isinstance(mark, PolygonMark) else 3  # segments are separated by NaN
        for start in range(0, len(page_xy) - 1, stride):
            page_xy[start : start + 2] = _extend_segment(page_xy[start : start + 2], viewport)
    if _is_inside(page_xy[~np.isnan(page_xy[:, 0])], viewport).all():
        return mark
    is_polygon = isinstance(mark, PolygonMark) and len(page_xy) > 2
    if not is_polygon or mark.role.endswith(_UNFILLED_STYLES):  # the cut is not an edge
        path = close_polygon(page_xy) if is_polygon else page_xy
        path = _crop_path(path, np.zeros(2), viewport.size)
        return LineMark(mark.name, mark.role, viewport.to_data(path))
    box = shapely.box(0, 0, *viewport.size)
    parts = shapely.get_parts(shapely.make_valid(shapely.Polygon(page_xy)).intersection(box))
    polygons = shapely.orient_polygons(parts[shapely.area(parts) > 0])
    rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(polygons)]
    return replace(mark, xy=viewport.to_data(join_rings(rings) if rings else np.empty((0, 2))))


def _crop_anchors(label: Label, viewport: Viewport) -> Label:
    """Return `label` with only anchors inside the axes, since a label near others is misplaced."""
    page_xy = viewport.to_page(label.xy)
    is_inside = _is_inside(page_xy, viewport)
    if is_inside.all() or label.fixed:
        return label
    if label.inside_polygon:
        polygon = crop_mark(PolygonMark("", "", label.xy), viewport, np.zeros(2), viewport.size)
        return replace(label, xy=polygon.xy)
    if label.along_segment:
        segment = _crop_path(_extend_segment(page_xy, viewport), np.zeros(2), viewport.size)
        return replace(label, xy=viewport.to_data(segment))
    if label.leader == "always" and len(page_xy) > 2:  # the anchors are the vertices of a circle
        path = _crop_path(close_polygon(page_xy), np.zeros(2), viewport.size)
        return replace(label, xy=viewport.to_data(sample_path(path)[1:-1] if len(path) else path))
    return replace(label, xy=label.xy[is_inside])


def _is_inside(page_xy: Points, viewport: Viewport) -> Mask:
    return np.asarray(((page_xy >= 0) & (page_xy <= viewport.size)).all(axis=1))


def _extend_segment(segment: Points, viewport: Viewport) -> Points:
    """Return a segment on the same line and with the same direction, which spans the page."""
    if (segment[0] == segment[1]).all():
        return segment
    tangent = normalize_vector(segment[1] - segment[0])
    midpoint = segment[0] + (viewport.size / 2 - segment[0]) @ tangent * tangent
    return np.asarray(midpoint + np.outer([-1, 1], compute_norm(viewport.size) * tangent))


def _crop_path(path: Points, low: Vector, high: Vector) -> Points:
    """Return the parts of a polyline that are inside a box, separated by rows of NaN."""
    subpaths = (
        part[~np.isnan(part[:, 0])] for part in np.split(path, np.isnan(path[:, 0]).nonzero()[0])
    )
    lines = shapely.MultiLineString([subpath for subpath in subpaths if len(subpath) > 1])
    parts = shapely.get_parts(shapely.clip_by_rect(lines, *low, *high))
    return join_paths(*map(shapely.get_coordinates, parts)) if len(parts) else np.empty((0, 2))
