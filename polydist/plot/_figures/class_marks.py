"""Marks and views shared by the scenes of binary, multiclass and one-class estimators."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from polydist._utils.arrays import Indices, Mask, Matrix, Points, Vector
from polydist.plot._figures.inputs import clip_outliers, count_points
from polydist.plot._figures.projection import (
    build_projection_system,
    format_projection_caption,
    project_along_normal,
    sample_indices,
)
from polydist.plot._scene.contours import GridFunction, compute_sampling_box
from polydist.plot._scene.marks import (
    Label,
    MarkerLegend,
    PolygonMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.palette import MAX_CLASS_STYLES
from polydist.plot._scene.text import to_alt_text
from polydist.plot._scene.themes import get_color_name
from polydist.plot._scene.transforms import apply_shear
from polydist.plot._scene.view import MIN_SAMPLE_SIZE, choose_aspect, choose_axis_scaling
lazy from polydist.plot._figures.estimator_adapter import EstimatorAdapter

BINARY_COLORS = "negative", "positive"
"""The colour name of each class index of a binary problem."""
BINARY_SUFFIXES = "_b", "_a"
"""The suffix of the mark names of each class index of a binary problem."""
_MAX_NAME_LENGTH = 24
_MAX_NAME_LABELS = 6
_MAX_DIRECTLY_NAMED_POINTS = 300
_MAX_POINTS_IN_NAMED_HULLS = 1000
"""Beyond any of these four limits, a legend names the classes."""
_MIN_SEPARATED_FRACTION = 0.7


def add_classes(
    scene: Scene,
    xy: Points,
    labels: Indices,
    names: Sequence[str],
    color_names: Sequence[str] = (),
    is_correct: Mask | None = None,
) -> None:
    """Add the points of each class, and its name at points far from the other classes.

    The points for which `is_correct` holds are preferred, so that a name is in its class's region.
    """
    is_binary = len(names) == 2
    scaling = choose_axis_scaling(xy)
    present_class_count = len(np.unique(labels))
    for class_index, name in enumerate(names):
        class_points = xy[labels == class_index]
        if color_names:
            color_name = color_names[class_index]
        elif is_binary:
            color_name = BINARY_COLORS[class_index]
        else:
            color_name = f"class{class_index % MAX_CLASS_STYLES}"
        suffix = BINARY_SUFFIXES[class_index] if is_binary else f"_{class_index}"
        if not len(class_points):
            continue
        scene.add(ScatterMark(f"points{suffix}", f"{color_name}.points", class_points))
        if name:
            anchors = class_points
            if is_correct is not None and is_correct[labels == class_index].any():
                anchors = anchors[is_correct[labels == class_index]]
            anchors = anchors[sample_indices(len(anchors), 120)]
            other_points = xy[labels != class_index]
            if len(other_points):
                offsets = anchors[:, None] - other_points[sample_indices(len(other_points), 400)]
                clearances = np.abs(scaling(offsets)).max(axis=2).min(axis=1)
                anchors = anchors[np.argsort(-clearances)[: min((len(anchors) + 1) // 2, 24)]]
            scene.add(
                Label(
                    f"name{suffix}",
                    f"{color_name}.label",
                    anchors,
                    name,
                    optional=present_class_count > _MAX_NAME_LABELS,
                )
            )


def is_separated(labels: Indices, is_correct: Mask) -> bool:
    """Return whether most points of each class are in the region of that class."""
    return all(is_correct[labels == k].mean() >= _MIN_SEPARATED_FRACTION for k in np.unique(labels))


def add_classes_in_regions(
    scene: Scene, xy: Points, labels: Indices, names: Sequence[str], is_correct: Mask
) -> None:
    """Add the classes, with a legend if a name might have no space in the region of its class."""
    add_classes(scene, xy, labels, names, is_correct=is_correct)
    if len(xy) > _MAX_DIRECTLY_NAMED_POINTS or not is_separated(labels, is_correct):
        _move_names_to_legend(scene)


def move_unfitting_names_to_legend(scene: Scene) -> None:
    """Replace the name labels of a 2-D `scene` by a legend, if they may not fit."""
    lengths = [len(to_alt_text(label.text)) for label in _get_name_labels(scene)]
    is_spatial = scene.coordinate_system and scene.coordinate_system.spatial_frame
    is_dense = len(lengths) > 1 and count_points(scene) > _MAX_POINTS_IN_NAMED_HULLS
    if not is_spatial and (
        is_dense or len(lengths) > _MAX_NAME_LABELS or max(lengths, default=0) > _MAX_NAME_LENGTH
    ):
        _move_names_to_legend(scene)


def _get_name_labels(scene: Scene) -> list[Label]:
    return [label for label in scene.labels if label.name.startswith("name_")]


def _move_names_to_legend(scene: Scene) -> None:
    labels = _get_name_labels(scene)
    if not 0 < len(labels) <= MAX_CLASS_STYLES:
        return
    scene.labels = [label for label in scene.labels if label not in labels]
    prefix = "class " if len(labels) > _MAX_NAME_LABELS else ""
    texts = [
        label.text.replace("-\n", "-").replace("\n", " ").removeprefix(prefix) for label in labels
    ]
    roles = [f"{get_color_name(label.role)}.node" for label in labels]
    scene.legend = MarkerLegend(
        list(zip(roles, texts, strict=True)), tuple(label.name for label in labels)
    )


def add_data_window(
    scene: Scene, xy: Points, is_named: bool, window: Points | None = None, shear: float = 0.0
) -> tuple[Vector, Vector]:
    """Set the visible region of the input plane, by default around `xy`, and return its corners.

    The region is a box in the coordinates (x, y − `shear` · x).
    """
    xy = clip_outliers(scene, xy)
    aspect = scene.view_options.get("aspect") or choose_aspect(xy, len(xy) >= MIN_SAMPLE_SIZE)
    is_equal = aspect == "equal" and not shear
    default_window = compute_sampling_box(apply_shear(xy, shear), is_equal, is_named)
    low, high = default_window if window is None else window
    corners = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    # The border is an obstacle for label placement.
    scene.add(PolygonMark("window", "ground.thin", apply_shear(corners, -shear), extent="window"))
    return low, high


def sample_in_window(
    scene: Scene,
    adapter: EstimatorAdapter,
    function: Callable[[Points], Matrix],
    levels: Sequence[float],
    seeds: Points,
) -> GridFunction:
    """Add the window of a 2-D estimator, and sample `function` in it for contours at `levels`."""
    xy = adapter.points
    assert xy is not None
    is_sample = len(xy) >= MIN_SAMPLE_SIZE
    can_shear = adapter.window is None and clip_outliers(scene, xy) is xy
    shear = choose_axis_scaling(xy, is_sample, scene.view_options.get("aspect"), can_shear).shear
    low, high = add_data_window(scene, xy, bool(adapter.column_names), adapter.window, shear)
    return GridFunction.sample(function, low, high, levels, seeds, shear)


def compute_margin(norm: float) -> float:
    """Return 1/‖w‖ for ``norm`` = ‖w‖. Raise `ValueError` if w is zero."""
    if not norm > 0:
        raise ValueError(
            "The estimator's normal w is zero, so its margin is undefined. Fit it with a larger "
            "C, a smaller epsilon or another kernel."
        )
    return 1 / norm


def project_inputs_along_normal(
    scene: Scene, adapter: EstimatorAdapter, signed_distances: Vector
) -> tuple[Points, Vector, str]:
    """Return the points projected on a plane through the normal, the normal, and a caption.

    That plane becomes the coordinate system of `scene`.
    """
    xy, normal = project_along_normal([adapter.to_feature_vectors()], signed_distances)
    system = build_projection_system(normal)
    scene.coordinate_system = replace(system, is_sample=len(xy) >= MIN_SAMPLE_SIZE)
    return xy, normal, format_projection_caption(adapter.dimension)
