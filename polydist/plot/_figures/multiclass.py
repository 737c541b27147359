"""Scenes of multiclass classifiers: the decision regions, or the narrowest margin."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from polydist._utils.arrays import Indices, Matrix
from polydist._utils.output import format_count
from polydist.plot._figures.class_marks import (
    BINARY_COLORS,
    add_classes,
    add_classes_in_regions,
    compute_margin,
    is_separated,
    project_inputs_along_normal,
    sample_in_window,
)
from polydist.plot._figures.estimator_adapter import EstimatorAdapter
from polydist.plot._figures.separation_marks import add_slab, add_support_rings
from polydist.plot._scene.marks import (
    LineMark,
    PolygonMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.options import Aspect
from polydist.plot._scene.palette import MAX_CLASS_STYLES
from polydist.plot._scene.text import format_number


def build_multiclass_scene(
    adapter: EstimatorAdapter,
    labels: Indices,
    names: Sequence[str],
    in_feature_space: bool,
    aspect: Aspect | None,
) -> Scene:
    """Build the scene of a multiclass classifier. `labels` holds class indices, starting at 0."""
    scene = Scene(view_options={"aspect": aspect})
    if adapter.coordinate_count == 2 and not in_feature_space:
        _add_regions(scene, adapter, labels, names)
    else:
        _add_narrowest_margin(scene, adapter, labels, names)
    return scene


def _add_regions(
    scene: Scene, adapter: EstimatorAdapter, labels: Indices, names: Sequence[str]
) -> None:
    """Add the points and the decision regions of a multiclass classifier in 2-D, and the titles."""
    xy = adapter.points
    class_count = len(names)
    assert xy is not None
    advantages = _compute_class_advantages(adapter, adapter.decision_values, class_count)
    is_correct = advantages[np.arange(len(xy)), labels] > 0
    verb = "separate" if is_separated(labels, is_correct) else "only partly separate"
    scene.title = f"The boundaries {verb} {class_count} classes"
    add_classes_in_regions(scene, xy, labels, names, is_correct)
    grid = sample_in_window(
        scene,
        adapter,
        lambda points: _compute_class_advantages(adapter, adapter(points), class_count),
        levels=(0,),
        seeds=xy,
    )
    for class_index in range(class_count):
        class_grid = replace(grid, values=grid.values[:, :, class_index])
        if len(boundary := class_grid.compute_contour_lines(0)):
            scene.add(LineMark(f"boundary_{class_index}", "ink.border", boundary, extent="crop"))
        if len(region := class_grid.compute_filled_contour(0, np.inf)):
            scene.add(
                PolygonMark(
                    f"region_{class_index}",
                    f"class{class_index % MAX_CLASS_STYLES}.wash",
                    region,
                    extent="crop",
                )
            )
    scene.note = "Shaded: a class wins every comparison"
    if adapter.support_indices is not None:
        add_support_rings(scene, xy[adapter.support_indices])
        scene.note += f"; {format_count(len(adapter.support_indices), 'support vector')}"


def _add_narrowest_margin(
    scene: Scene, adapter: EstimatorAdapter, labels: Indices, names: Sequence[str]
) -> None:
    """Add the points, projected along the normal of the narrowest margin, and the titles."""
    class_pairs = list(combinations(range(len(names)), 2))
    norms = [
        adapter.compute_normal_norm(index, class_pairs[index] if adapter.is_one_vs_one else None)
        for index in range(adapter.decision_values.shape[1])
    ]
    column = int(np.argmax(norms))
    margin = compute_margin(norms[column])
    xy, normal, caption = project_inputs_along_normal(
        scene, adapter, adapter.decision_values[:, column] * margin
    )
    selected_classes = class_pairs[column] if adapter.is_one_vs_one else (column,)
    # The other classes are drawn in grey, so that they do not hide the selected pair.
    if len(names) > 4 and adapter.is_one_vs_one:
        is_selected = np.isin(labels, selected_classes)
        color_names = [BINARY_COLORS[index == selected_classes[0]] for index in range(len(names))]
        add_classes(scene, xy[is_selected], labels[is_selected], names, color_names)
        scene.add(ScatterMark("other_points", "grid.bystander", xy[~is_selected]))
    else:
        add_classes(scene, xy, labels, names)
    add_slab(scene, np.zeros(2), normal, margin, xy, "margin")
    selected_names = [names[index].replace("\n", " ") for index in selected_classes]
    opponent = selected_names[1] if adapter.is_one_vs_one else "the rest"
    scene.title = f"Closest: {selected_names[0]} and {opponent}"
    scene.note = f"The narrowest of {len(norms)} margins is ${format_number(margin)}$"
    scene.note += f"\n{caption}"


def _compute_class_advantages(
    adapter: EstimatorAdapter, values: Matrix, class_count: int
) -> Matrix:
    """Return each class's smallest decision value against any other class.

    The result has shape (n_points, class_count), and at most one positive entry in each row.
    """
    if not adapter.is_one_vs_one:
        second_largest, largest = np.sort(values, axis=1)[:, -2:].T[:, :, None]
        return np.asarray(values - np.where(values == largest, second_largest, largest))
    advantages = np.full((class_count, len(values)), np.inf)
    for pair_values, (i, j) in zip(values.T, combinations(range(class_count), 2), strict=True):
        advantages[i] = np.minimum(advantages[i], pair_values)
        advantages[j] = np.minimum(advantages[j], -pair_values)
    return advantages.T
