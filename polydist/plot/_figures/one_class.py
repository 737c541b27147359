"""The scene of a one-class estimator: the region that contains the inliers."""

from dataclasses import replace

import numpy as np

from polydist._utils.arrays import Points
from polydist._utils.output import format_count
from polydist.plot._figures.class_marks import (
    add_classes,
    compute_margin,
    project_inputs_along_normal,
    sample_in_window,
)
from polydist.plot._figures.estimator_adapter import EstimatorAdapter
from polydist.plot._figures.projection import (
    format_radial_caption,
    project_feature_vectors,
    rescale_radially,
)
from polydist.plot._figures.separation_marks import add_slab, add_support_rings
from polydist.plot._scene.geometry import sample_circle
from polydist.plot._scene.marks import Label, LineMark, PolygonMark, ScatterMark, Scene
from polydist.plot._scene.options import Aspect
from polydist.plot._scene.text import format_number


def build_one_class_scene(
    adapter: EstimatorAdapter, in_feature_space: bool, aspect: Aspect | None
) -> Scene:
    """Build the scene of the inliers, the outliers and the decision boundary."""
    scene = Scene(view_options={"aspect": aspect})
    estimator = adapter.estimator
    is_inlier = adapter.decision_values >= 0
    is_ball = hasattr(estimator, "radius_")
    subtitle_parts = [f"Radius ${format_number(estimator.radius_)}$"] if is_ball else []
    if adapter.support_indices is not None:
        subtitle_parts.append(format_count(len(adapter.support_indices), "support vector"))
    scene.note = ", ".join(subtitle_parts)
    normal = None
    if adapter.points is not None and adapter.points.shape[1] == 2 and not in_feature_space:
        xy = adapter.points
        _add_region(scene, adapter, xy)
    elif is_ball:
        projected = project_feature_vectors([adapter.to_feature_vectors()])

        distances = np.sqrt((estimator.radius_**2 - adapter.decision_values).clip(0))
        xy = rescale_radially(projected - projected.mean(axis=0), distances)
        _add_disc(scene, np.zeros(2), estimator.radius_)
        scene.note += f"\n{format_radial_caption(adapter.dimension)}"
    else:
        signed_distances = adapter.decision_values * compute_margin(adapter.compute_normal_norm())
        xy, normal, caption = project_inputs_along_normal(scene, adapter, signed_distances)
        scene.note += f"\n{caption}"
    add_classes(scene, xy, is_inlier.astype(np.intp), ["outliers", "inliers"])
    if normal is None and len(xy) > 100:  # the name does not fit in a crowded region
        scene.labels = [
            replace(label, leader="always") if label.name == "name_a" else label
            for label in scene.labels
        ]
    if normal is not None:
        add_slab(scene, np.zeros(2), normal, 0, xy, None)
    if adapter.support_indices is not None:
        add_support_rings(scene, xy[adapter.support_indices])
    region_noun = "ball" if is_ball else "region"
    scene.title = (
        f"The {region_noun} contains {is_inlier.sum():,} of {format_count(len(xy), 'point')}"
    )
    return scene


def _add_disc(scene: Scene, center: Points, radius: float) -> None:
    boundary = sample_circle(center, radius)
    scene.add(
        PolygonMark("region", "positive.region", boundary, extent="crop"),
        PolygonMark("boundary", "ink.boundary", boundary, extent="crop"),
    )
    scene.add(ScatterMark("center", "ink.cross", center[None]))
    scene.has_overview = True


def _add_region(scene: Scene, adapter: EstimatorAdapter, xy: Points) -> None:
    """Add the inlier region in a 2-D input space: a disc if the model is a ball, else contours."""
    if hasattr(adapter.estimator, "center_") and not adapter.transformers:
        _add_disc(scene, adapter.estimator.center_, adapter.estimator.radius_)
        return
    grid = sample_in_window(scene, adapter, adapter, (0,), xy)
    if len(region := grid.compute_filled_contour(0, np.inf)):
        scene.add(PolygonMark("region", "positive.wash", region, extent="crop"))
    if len(boundary := grid.compute_contour_lines(0)):
        scene.add(LineMark("boundary", "ink.boundary", boundary, extent="crop"))
        anchors = boundary[~np.isnan(boundary[:, 0])]
        scene.add(Label("equation", "ink.label", anchors, "$f = 0$", optional=True))
