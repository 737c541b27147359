"""Expansion of marks to drawing primitives, and resolution of their styles for one viewport."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from polydist._utils.arrays import Points, Vector, compute_norm, normalize_vector
from polydist.plot._scene.geometry import rotate_90
from polydist.plot._scene.marks import (
    ArrowMark,
    DoubleArrowMark,
    LineMark,
    Mark,
    NodeMark,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
)
from polydist.plot._scene.palette import mix_colors
from polydist.plot._scene.themes import Style, Theme
from polydist.plot._scene.transforms import Viewport

type StyledMarks = list[tuple[Mark, Style]]

_MAX_FOREGROUND_RINGS = 100
"""More rings would hide the classes, so they are lighter and are drawn below the points."""
_BACKGROUND_RING_ZORDER = 1.4
_MAX_COMPARED_POINTS = 20_000
"""More points are not searched for duplicates."""
_MAX_SPACED_POINTS = 2000
"""The marker size of more distinct points does not depend on their spacing."""
_MAX_NODE_SIZE = 19
"""The marker size in points of the largest filled node style."""


def resolve_styles(marks: list[Mark], theme: Theme, viewport: Viewport) -> StyledMarks:
    """Expand `marks` to polygons, lines and markers, and pair each with its style."""
    markers: StyledMarks = [
        (mark, theme.resolve_style(mark.role)) for mark in marks if isinstance(mark, ScatterMark)
    ]
    primitives: list[Mark] = []
    for mark in marks:
        if isinstance(mark, RightAngleMark):
            primitives += _expand_right_angle(mark, viewport)
        elif isinstance(mark, ArrowMark):
            primitives += _expand_arrow(mark, viewport, markers, theme.mark_scale)
        else:
            primitives.append(mark)
    point_sets = [viewport.to_page(mark.xy) for mark in marks if mark.role.endswith(".points")]
    positions = np.vstack([np.empty((0, 2)), *point_sets])
    if len(positions) <= _MAX_COMPARED_POINTS:
        positions = positions[np.unique(positions.round(1) @ [1, 1j], return_index=True)[1]]
    density_scale = _compute_marker_scale(positions)
    has_hulls_among_points = any(
        mark.role.endswith(".reduced") or mark.role == "negative.facet" for mark in marks
    )
    if has_hulls_among_points and len(positions) > (80 if len(point_sets) > 1 else 250):
        density_scale = min(density_scale, 0.54)  # markers this small are drawn below the hulls

    styled_marks = []
    for mark in primitives:
        marker_scale = density_scale
        if mark.role.endswith(".ring"):
            marker_scale = 1.0 if len(mark.xy) <= 10 else min(density_scale * density_scale, 0.9)
        style = theme.resolve_style(mark.role, marker_scale)
        if mark.role == "secondary.ring" and len(mark.xy) > _MAX_FOREGROUND_RINGS:
            edge_color = mix_colors(style.edge_color, theme.background, 0.35)
            style = replace(style, edge_color=edge_color, zorder=_BACKGROUND_RING_ZORDER)
        if isinstance(mark, NodeMark):
            scale = min(max(mark.max_diameter / viewport.data_per_point / _MAX_NODE_SIZE, 0.2), 1.0)
            style = replace(
                style, size=style.size * scale, line_width=style.line_width * scale**0.7
            )
        if mark.name.endswith("_head"):
            style = replace(style, fill_alpha=1.0)
        styled_marks.append((mark, style))
    return styled_marks + _interleave_scatter(styled_marks) + _repeat_hidden_points(styled_marks)


def get_marker_size_at(point: Vector, marks: StyledMarks) -> float:
    """Return the size of the largest marker at `point`, or 0. Large scatter marks are skipped."""
    sizes = [
        style.size
        for mark, style in marks
        if isinstance(mark, ScatterMark)
        and len(mark.xy) < 1000
        and np.isclose(mark.xy, point, rtol=1e-14, atol=0).all(axis=1).any()
    ]
    return max(sizes, default=0.0)


def _interleave_scatter(marks: StyledMarks) -> StyledMarks:
    """Return subsamples of the large point sets to draw again, in alternating order.

    Otherwise the set that is drawn last would hide the others where they overlap.
    """
    large_sets = [
        (mark, style)
        for mark, style in marks
        if mark.role.endswith(".points") and len(mark.xy) > 1000
    ]
    if len(large_sets) < 2:
        return []
    return [
        (replace(mark, name=f"{mark.name}_again{stride}", xy=mark.xy[::stride]), style)
        for stride, order in ((3, -1), (9, 1), (27, -1), (81, 1))
        for mark, style in large_sets[::order]
    ]


def _repeat_hidden_points(marks: StyledMarks) -> StyledMarks:
    """Return a small or hollow marker for each point that a later set of points covers."""
    point_sets = [(mark, style) for mark, style in marks if mark.role.endswith(".points")]
    if sum(len(mark.xy) for mark, _ in point_sets) > _MAX_COMPARED_POINTS:
        return []
    repeated: StyledMarks = []
    for index, (mark, style) in enumerate(point_sets[:-1]):
        later_sets = [later.xy for later, _ in point_sets[index + 1 :] if later.role != mark.role]
        later_xy = np.vstack([np.empty((0, 2)), *later_sets])
        if len(xy := mark.xy[np.isin(mark.xy @ [1, 1j], later_xy @ [1, 1j])]):
            repeated_style = (
                replace(style, face_color="none")
                if style.marker == "s"
                else replace(style, size=0.5 * style.size, line_width=0, face_color=style.color)
            )
            repeated.append(
                (
                    replace(mark, name=f"{mark.name}_hidden", xy=np.unique(xy, axis=0)),
                    repeated_style,
                )
            )
    return repeated


def _compute_marker_scale(positions: Points) -> float:
    """Return a scale in [0.2, 1] at which markers at distinct page `positions` are discernible."""
    count_scale = max(min(1.0, (60 / max(len(positions), 1)) ** 0.25), 0.2)
    if len(positions) > _MAX_SPACED_POINTS:
        return count_scale
    median_spacing = math.inf
    if len(positions) > 1:
        median_spacing = float(np.median(KDTree(positions).query(positions, k=[2])[0]))
    return min(count_scale, max(median_spacing / 12, 0.8 if len(positions) <= 60 else 0.6))


def _expand_right_angle(mark: RightAngleMark, viewport: Viewport) -> Iterator[Mark]:
    """Yield the symbol at a fixed size on the page, unless a leg is too short for it."""
    vertex, *leg_ends = viewport.to_page(mark.xy)
    if min(compute_norm(end - vertex) for end in leg_ends) > 15:
        u, v = (9.5 * normalize_vector(end - vertex) for end in leg_ends)
        yield LineMark(mark.name, mark.role, viewport.to_data(vertex + np.array([u, u + v, v])))


def _expand_arrow(
    mark: ArrowMark, viewport: Viewport, markers: StyledMarks, mark_scale: float
) -> Iterator[Mark]:
    """Yield the shaft and the heads. The heads are omitted if the arrow is very short."""
    is_double = isinstance(mark, DoubleArrowMark)
    shaft = mark.xy
    start, end = viewport.to_page(mark.xy)
    clearance = 0 if is_double else 0.65 * get_marker_size_at(shaft[1], markers) / mark_scale
    if 0 < 3 * clearance < compute_norm(end - start):  # stop in front of the marker at the tip
        end = end - clearance * normalize_vector(end - start)
        shaft = np.array([shaft[0], viewport.to_data(end)])
    yield LineMark(mark.name, mark.role, shaft)
    head_length = min(6.0 if is_double else 8.0, compute_norm(end - start) / 3.5)
    if head_length > 3:
        for i, (tip, tail) in enumerate([(end, start), (start, end)][: 1 + is_double]):
            axial = head_length * normalize_vector(tail - tip)
            lateral = 0.36 * rotate_90(axial)
            head = tip + 0.15 * axial + np.array([0 * axial, axial + lateral, axial - lateral])
            yield PolygonMark(f"{mark.name}_{i}_head", mark.role, viewport.to_data(head))
