"""Annotation of a scene with the facts about its input that `apply_view` needs.

These are the column names for the axes, and the rows, coordinates and weights for point labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polydist._bodies import ConvexHull, ReducedHull
from polydist._utils.arrays import Indices, Points, Vector
from polydist._utils.validation import get_column_names
from polydist.plot._scene.marks import (
    CoordinateSystem,
    InputPoints,
    PointGroup,
    Scene,
)
from polydist.plot._scene.outliers import compute_inlier_bounds
from polydist.plot._scene.text import plain
from polydist.plot._scene.themes import get_color_name
from polydist.plot._scene.transforms import AxisScaling
from polydist.plot._scene.view import MIN_SAMPLE_SIZE, choose_axis_scaling, collect_fitted_points


def are_samples(*bodies: object) -> bool:
    """Return whether `bodies` are the hulls of a data set, and not of a few points."""
    counts = (len(getattr(body, "points", getattr(body, "features", ()))) for body in bodies)
    return sum(counts) >= MIN_SAMPLE_SIZE


def count_points(scene: Scene) -> int:
    """Return the number of input points that `scene` shows."""
    return sum(len(mark.xy) for mark in scene.marks if mark.role.endswith(".points"))


def choose_scene_scaling(scene: Scene) -> AxisScaling:
    """Return `choose_axis_scaling` for the marks that `scene` has so far."""
    is_sample = count_points(scene) >= MIN_SAMPLE_SIZE
    system = scene.coordinate_system or CoordinateSystem(is_sample=is_sample)
    xy = collect_fitted_points(scene.marks)
    visible_xy = clip_outliers(scene, xy)
    return choose_axis_scaling(
        visible_xy,
        system.is_sample,
        "equal" if system.spatial_frame else scene.view_options.get("aspect"),
        can_shear=visible_xy is xy and not (system.is_projection or scene.has_overview),
    )


def clip_outliers(scene: Scene, xy: Points) -> Points:
    """Clip `xy` to the axes if those will exclude outliers of `scene`, else return `xy` itself."""
    system = scene.coordinate_system or CoordinateSystem()
    if system.is_projection or system.spatial_frame or scene.view_options.get("aspect"):
        return xy
    bounds = compute_inlier_bounds(scene.marks)
    return xy if bounds is None else xy.clip(*bounds)


def set_input_coordinates(
    scene: Scene,
    dimension: int | None,
    column_names: Sequence[str] | None,
    is_sample: bool,
    label_suffix: str = "",
) -> None:
    """Set the coordinate system of a 2-D or 3-D scene, or complete that of a projection."""
    system = scene.coordinate_system
    if system is None and (dimension != 2 or scene.is_chart):
        return
    system = replace(system or CoordinateSystem(), is_sample=is_sample)
    if not system.is_projection and column_names and len(column_names) == len(system.labels):
        labels = tuple(plain(name) + label_suffix for name in column_names)
        system = replace(system, labels=labels, is_named=True)
    scene.coordinate_system = system


def set_input_points(
    scene: Scene,
    rows_by_mark: Mapping[str, Indices],
    row_count: int,
    coordinates: Points | None,
    weights: Vector | None = None,
    support_rows: Indices | None = None,
) -> None:
    """Record which input rows each scatter mark shows. `support_rows` default to weights > 0."""
    groups = [
        PointGroup(get_color_name(mark.role), mark.xy.copy(), rows_by_mark[mark.name])
        for mark in scene.marks
        if len(rows_by_mark.get(mark.name, ())) == len(mark.xy) > 0
    ]
    if support_rows is None and weights is not None:
        support_rows = np.flatnonzero(weights)
    if coordinates is not None and coordinates.shape[1] > 3:
        coordinates = None
    if groups:
        scene.input_points = InputPoints(groups, row_count, coordinates, weights, support_rows)


def describe_bodies(
    scene: Scene,
    bodies: Sequence[Any],
    dimension: int | None,
    weights: Sequence[Vector | None] = (None, None),
    label_suffix: str = "",
) -> None:
    """Set the coordinate system and the input points of a scene of one or two bodies."""
    bodies = [body for body in bodies if body is not None]
    column_names = next(filter(None, map(get_column_names, bodies)), None)
    set_input_coordinates(scene, dimension, column_names, are_samples(*bodies), label_suffix)
    rows_by_mark = {}
    coordinates, all_weights = [], []
    row_count = 0
    for body, body_weights, suffix in zip(bodies, weights, ("_a", "_b"), strict=False):
        if isinstance(body, ConvexHull | ReducedHull):
            coordinates += [body.points] * (body.ambient_dim <= 3)
        elif body_weights is None:
            continue
        point_count = len(body.points if body_weights is None else body_weights)
        sample_weight = getattr(body, "sample_weight", None)
        rows = np.arange(point_count) if sample_weight is None else np.flatnonzero(sample_weight)
        rows_by_mark["points"] = rows_by_mark[f"points{suffix}"] = row_count + rows
        all_weights += [] if body_weights is None else [body_weights]
        row_count += point_count
    set_input_points(
        scene,
        rows_by_mark,
        row_count,
        np.vstack(coordinates) if coordinates else None,
        np.concatenate(all_weights) if all_weights else None,
    )
