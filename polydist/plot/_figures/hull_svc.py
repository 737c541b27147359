"""The scene of a binary `HullSVC`: its boundary and margin, drawn over the class hulls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polydist._utils.arrays import Points, compute_norm, normalize_vector
from polydist._utils.output import format_count
from polydist.plot._figures.body_marks import is_reduced
from polydist.plot._figures.distance import build_distance_scene_3d
from polydist.plot._figures.estimator_adapter import get_support_vectors
from polydist.plot._figures.inputs import are_samples
from polydist.plot._figures.projection import (
    build_projection_system,
    format_projection_caption,
    get_result_dimension,
    project_result_along_normal,
)
from polydist.plot._figures.separation_marks import (
    BodyNames,
    add_bodies,
    add_closest_pair,
    add_distance_support_rings,
    add_slab,
)
from polydist.plot._scene.marks import Scene
from polydist.plot._scene.options import Aspect
from polydist.plot._scene.text import format_number


def has_input_coordinates(model: Any) -> bool:
    """Return whether the hulls of `model` are in the coordinates of its inputs."""
    return hasattr(model, "coef_") and isinstance(model.support_vectors_, np.ndarray)


def build_hull_svc_scene(
    model: Any,
    class_points: Sequence[Points | None],
    names: BodyNames,
    in_feature_space: bool,
    aspect: Aspect | None,
) -> Scene:
    """Build the scene of a binary `HullSVC`. In 2-D, `class_points` replace the training points."""
    result = model.distance_
    dimension = get_result_dimension(result) if has_input_coordinates(model) else None
    if dimension is None:
        positive_duals = model.dual_coef_[0].clip(0)
        decision_value_at_p = (
            positive_duals
            @ model.decision_function(get_support_vectors(model))
            / positive_duals.sum()
        )
    else:
        decision_value_at_p = result.points[0] @ model.coef_[0] + model.intercept_[0]
    is_projected = dimension != 2 and (dimension != 3 or in_feature_space)
    if is_projected:
        result = project_result_along_normal(result)
    normal = result.normal if is_projected else normalize_vector(model.coef_[0])
    margin = model.margin_ if is_projected else 1 / compute_norm(model.coef_[0])
    center = result.points[0] - float(decision_value_at_p) * margin * normal
    is_soft_margin = any(map(is_reduced, result.bodies))
    if len(center) == 3:
        scene = build_distance_scene_3d(result, names, aspect, (center, margin))
    else:
        scene = Scene(view_options={"aspect": aspect})
        if is_projected:
            system = build_projection_system(normal)
            scene.coordinate_system = replace(system, is_sample=are_samples(*result.bodies))
        outline_a, outline_b = add_bodies(scene, result, names, class_points)
        add_closest_pair(scene, result, outline_a, outline_b)
        scene.add(*outline_a.labels, *outline_b.labels)
        outer_vertices = np.vstack([outline_a.outer_vertices, outline_b.outer_vertices])
        add_slab(
            scene,
            center,
            normal,
            margin,
            outer_vertices,
            "soft margin" if is_soft_margin else "margin",
        )
        add_distance_support_rings(scene, result)
    support_text = format_count(len(model.support_), "support vector")
    margin_text = format_number(margin)
    if is_soft_margin:
        slab_style = "Dashed" if len(center) == 3 else "Shaded"
        scene.title = "The reduced hulls determine the normal"
        scene.note = (
            f"{slab_style}: the soft margin, ${margin_text}$ to each side, with {support_text}"
        )
    else:
        scene.title = "The widest margin is half the hulls’ distance"
        scene.note = (
            f"Margin ${margin_text}$, distance ${format_number(result.value)}$, {support_text}"
        )
    if not result.converged:
        scene.title = "The margin so far: the solver has not converged"
    if is_projected:
        scene.note += f"\n{format_projection_caption(dimension)}"
    return scene
