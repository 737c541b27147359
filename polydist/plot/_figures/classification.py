"""Scenes of binary classifiers: decision boundary, margin, support vectors and slacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polydist._bodies import ConvexHull
from polydist._utils.arrays import Indices, Points, Vector, compute_norm, normalize_vector
from polydist._utils.output import format_count
from polydist.plot._figures.class_marks import (
    BINARY_COLORS,
    BINARY_SUFFIXES,
    add_classes,
    add_classes_in_regions,
    compute_margin,
    project_inputs_along_normal,
    sample_in_window,
)
from polydist.plot._figures.estimator_adapter import EstimatorAdapter
from polydist.plot._figures.inputs import (
    choose_scene_scaling,
    clip_outliers,
)
from polydist.plot._figures.projection import (
    build_projection_system,
    format_projection_caption,
    project_feature_vectors,
    sample_indices,
)
from polydist.plot._figures.separation_marks import (
    add_slab,
    add_slacks,
    add_support_rings,
    compute_slab_direction,
)
from polydist.plot._figures.solids import MAX_WIREFRAME_POINTS, add_facets, add_margin, add_plane
from polydist.plot._figures.spatial_view import choose_spatial_view
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.geometry import (
    compute_box_diagonal,
    compute_outline,
    join_paths,
    join_segments,
)
from polydist.plot._scene.marks import (
    Label,
    LineMark,
    PolygonMark,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.options import Aspect
from polydist.plot._scene.text import format_number
from polydist.plot._scene.transforms import Camera
from polydist.plot._scene.view import MIN_SAMPLE_SIZE

_UP = np.array([0.0, 1])
_SLACK_TOLERANCE = 5e-3
"""Smaller slacks count as zero, since solvers reach |f| = 1 on the margin only to this accuracy."""
_MIN_SCORE_RANGE = 1e-9
"""If the decision values vary less, the normal w is zero up to rounding errors."""
_MAX_MARGIN_RATIO = 1.5
"""A margin above this multiple of the data's diameter is not fitted into the view."""


def build_classifier_scene(
    adapter: EstimatorAdapter,
    labels: Indices,
    names: Sequence[str],
    in_feature_space: bool,
    aspect: Aspect | None,
) -> Scene:
    """Build the scene of a binary classifier. `labels` holds class indices, starting at 0."""
    dimension = None if in_feature_space else adapter.coordinate_count

    slacks = 1 - (2 * labels - 1) * adapter.decision_values
    support_indices = _find_support_indices(adapter, slacks)
    scene = Scene(view_options={"aspect": aspect})
    gradient = adapter.gradient
    data_diameter = 0.0 if adapter.points is None else compute_norm(np.ptp(adapter.points, axis=0))
    is_constant = np.ptp(adapter.decision_values) < _MIN_SCORE_RANGE
    if (
        dimension in (2, 3)
        and gradient is not None
        and _MAX_MARGIN_RATIO * data_diameter * compute_norm(gradient) > 1
    ):
        assert adapter.points is not None
        margin = 1 / compute_norm(gradient)
        normal = normalize_vector(gradient)
        center = adapter.points[0] - adapter.decision_values[0] * margin * normal
        margin_text = "" if adapter.transformers else f"Margin ${format_number(margin)}$"
        scene.note = _format_counts(margin_text, support_indices, slacks)
        if dimension == 2:
            xy = adapter.points
            _add_separating_line(scene, xy, labels, names, center, normal, margin, slacks)
        else:
            view = choose_spatial_view(
                adapter.points, normal, len(labels) >= MIN_SAMPLE_SIZE, aspect
            )
            points, center = view.map_points(adapter.points), view.map_points(center)
            normal, margin = view.map_slab(normal, margin)
            xy = view.camera(points)
            _add_separating_plane(
                scene, view.camera, points, labels, names, center, normal, margin, slacks
            )
            view.annotate_scene(scene)
    elif dimension == 2 and is_constant:  # contours would show only rounding errors
        assert adapter.points is not None
        xy = adapter.points
        add_classes_in_regions(scene, xy, labels, names, slacks < 1)
        scene.note = _format_counts("", support_indices, slacks)
    elif dimension == 2:
        assert adapter.points is not None
        xy = adapter.points
        add_classes_in_regions(scene, xy, labels, names, slacks < 1)
        _add_decision_contours(scene, adapter, xy, support_indices)
        misclassified = xy[slacks > 1]
        if 0 < len(misclassified) <= 15:
            scene.add(ScatterMark("errors", "algorithm.miss", misclassified))
            scene.add(
                Label(
                    "errors_label",
                    "algorithm.label",
                    misclassified,
                    "error",
                    optional=True,
                    identifies_point=True,
                )
            )
        has_margin_edges = any(mark.name == "slab_edges" for mark in scene.marks)
        prefix = (
            r"Dashed: $f = \pm 1$" if has_margin_edges else "The margin’s edges are out of view"
        )
        scene.note = _format_counts(prefix, support_indices, slacks)
    elif is_constant:
        xy = project_feature_vectors([adapter.to_feature_vectors()])
        scene.coordinate_system = build_projection_system(None)
        add_classes(scene, xy, labels, names)
        caption = format_projection_caption(adapter.dimension, has_normal=False)
        scene.note = f"{_format_counts('', support_indices, slacks)}\n{caption}"
    else:
        margin = compute_margin(adapter.compute_normal_norm())
        xy, normal, caption = project_inputs_along_normal(
            scene, adapter, adapter.decision_values * margin
        )
        _add_separating_line(scene, xy, labels, names, np.zeros(2), normal, margin, slacks)
        counts = _format_counts(f"Margin ${format_number(margin)}$", support_indices, slacks)
        scene.note = f"{counts}\n{caption}"
    if support_indices is not None:
        add_support_rings(scene, xy[support_indices])
    scene.title = _format_classifier_title(slacks)
    if is_constant:
        scene.title = "The classifier gives every point the same score"
    elif (adapter.decision_values > 0).all() or (adapter.decision_values < 0).all():
        scene.title = "Every point is on one side of the boundary"
    elif dimension == 2 and gradient is None:
        scene.title = "The kernel makes the boundary nonlinear"
    elif adapter.dimension is None:
        scene.title = "In feature space the boundary is linear"
    return scene


def build_univariate_scene(
    adapter: EstimatorAdapter, labels: Indices, names: Sequence[str]
) -> Scene:
    """Chart the decision function of one feature, with the classes at y = −1 and y = +1."""
    assert adapter.points is not None
    x = adapter.points[:, 0]
    signs = 2.0 * labels - 1
    slacks = 1 - signs * adapter.decision_values
    x_axis = fit_axis(x, adapter.get_univariate_label())
    grid = np.union1d(np.linspace(*x_axis.limits, 400), x[sample_indices(len(x), 400)])
    curve = np.column_stack([grid, adapter(grid[:, None])])
    xy = np.column_stack([x, signs])
    y_limit = float(np.clip(1.1 * np.abs(curve[:, 1]).max(), 1.6, 3))
    scene = Scene(
        _format_classifier_title(slacks),
        chart_axes=(x_axis, fit_axis(x, "$f(x)$", limits=(-y_limit, y_limit))),
    )
    zero_line = np.column_stack([x_axis.limits, [0, 0]])
    scene.add(
        PolygonMark("slab", "band.band", np.vstack([zero_line + _UP, zero_line[::-1] - _UP])),
        LineMark("slab_edges", "secondary.edge", join_paths(zero_line + _UP, zero_line - _UP)),
        LineMark("function", "ink.boundary", curve),
    )
    scene.record_series("f", curve)
    scene.record_series("class", xy)
    add_classes(scene, xy, labels, names)
    if len(sign_changes := np.flatnonzero(np.diff(curve[:, 1] > 0))):
        left = curve[sign_changes]
        right = curve[sign_changes + 1]
        roots = (left + (right - left) * (left[:, 1:] / (left - right)[:, 1:])) * [1, 0]
        scene.add(
            LineMark(
                "boundary", "ink.bound", join_segments(roots - y_limit * _UP, roots + y_limit * _UP)
            )
        )
        scene.add(Label("equation", "ink.label", roots, "boundary", optional=True))
    has_slack = slacks > _SLACK_TOLERANCE
    support_indices = _find_support_indices(adapter, slacks)
    add_slacks(
        scene,
        xy[has_slack],
        np.column_stack([x, adapter.decision_values.clip(-y_limit, y_limit)])[has_slack],
    )
    if support_indices is not None:
        add_support_rings(scene, xy[support_indices])
    scene.note = _format_counts("One feature", support_indices, slacks)
    return scene


def _find_support_indices(adapter: EstimatorAdapter, slacks: Vector) -> Indices | None:
    """Return the support vector indices. For a primal solver, infer them from `slacks`."""
    return (
        adapter.support_indices
        if adapter.is_one_vs_one
        else np.flatnonzero(slacks > -_SLACK_TOLERANCE)
    )


def _format_classifier_title(slacks: Vector) -> str:
    if error_count := int((slacks > 1).sum()):
        verb = "is" if error_count == 1 else "are"
        return f"{error_count:,} of {len(slacks):,} points {verb} misclassified"
    if (slacks > _SLACK_TOLERANCE).any():
        return "Some points violate the soft margin"
    return "No point lies within the margin"


def _format_counts(prefix: str, support_indices: Indices | None, slacks: Vector) -> str:
    """Return `prefix` followed by the numbers of support vectors and of nonzero slacks."""
    support_text = (
        "" if support_indices is None else format_count(len(support_indices), "support vector")
    )
    slack_count = int((slacks > _SLACK_TOLERANCE).sum())
    slack_text = f"{slack_count:,} with slack" if slack_count else ""
    return "; ".join(filter(None, [prefix, ", ".join(filter(None, [support_text, slack_text]))]))


def _add_class_hull(scene: Scene, xy: Points, class_index: int) -> None:
    name = f"hull{BINARY_SUFFIXES[class_index]}"
    role = f"{BINARY_COLORS[class_index]}.hull"
    scene.add(PolygonMark(name, role, compute_outline(ConvexHull(xy))))


def _add_separating_line(
    scene: Scene,
    xy: Points,
    labels: Indices,
    names: Sequence[str],
    center: Vector,
    normal: Vector,
    margin: float,
    slacks: Vector,
) -> None:
    """Add the points of a linear classifier in 2-D, its slab, and the slacks or the hulls."""
    add_classes_in_regions(scene, xy, labels, names, slacks < 1)
    if clip_outliers(scene, xy) is not xy:  # the cropped view must include the boundary
        direction = compute_slab_direction(normal, choose_scene_scaling(scene))
        median = np.median(xy, axis=0, keepdims=True)
        scene.add(LineMark("room", "ground.room", median - (median - center) @ normal * direction))
    if margin > (max_margin := _MAX_MARGIN_RATIO * compute_box_diagonal(xy)) > 0:
        if np.abs((xy - center) @ normal).min() < max_margin:
            add_slab(scene, center, normal, 0, xy, None)
        return
    has_slack = slacks > _SLACK_TOLERANCE
    if not has_slack.any():
        for class_index in np.unique(labels):
            _add_class_hull(scene, xy[labels == class_index], class_index)
    add_slab(scene, center, normal, margin, xy, "margin")
    direction = compute_slab_direction(normal, choose_scene_scaling(scene))
    displacements = np.outer((margin * slacks * (2 * labels - 1))[has_slack], direction)
    add_slacks(scene, xy[has_slack], xy[has_slack] + displacements)


def _add_separating_plane(
    scene: Scene,
    camera: Camera,
    points: Points,
    labels: Indices,
    names: Sequence[str],
    center: Vector,
    normal: Vector,
    margin: float,
    slacks: Vector,
) -> None:
    """Add the points of a linear classifier in 3-D, its planes, and the slacks or the hulls."""
    has_slack = slacks > _SLACK_TOLERANCE
    xy = camera(points)
    add_classes(scene, xy, labels, names, is_correct=slacks < 1)
    if not has_slack.any():
        for class_index in np.unique(labels):
            _add_class_hull(scene, xy[labels == class_index], class_index)
            add_facets(
                scene,
                ConvexHull(points[labels == class_index]),
                camera,
                BINARY_COLORS[class_index],
                BINARY_SUFFIXES[class_index],
                has_edges=len(points) <= MAX_WIREFRAME_POINTS,
            )
    add_margin(
        scene, camera, add_plane(scene, camera, center, normal, margin, points), margin * normal
    )
    displacements = np.outer((margin * slacks * (2 * labels - 1))[has_slack], normal)
    add_slacks(scene, xy[has_slack], camera(points[has_slack] + displacements))


def _add_decision_contours(
    scene: Scene, adapter: EstimatorAdapter, xy: Points, support_indices: Indices | None
) -> None:
    """Add the level sets f = −1, 0 and 1, and shade the regions that they bound."""
    seeds = xy if support_indices is None else xy[support_indices]
    grid = sample_in_window(scene, adapter, adapter, (-1, 0, 1), seeds)
    boundary = grid.compute_contour_lines(0)
    marks = [
        PolygonMark("side_a", "positive.region", grid.compute_filled_contour(0, np.inf)),
        PolygonMark("side_b", "negative.region", grid.compute_filled_contour(-np.inf, 0)),
        PolygonMark("beyond_a", "positive.region", grid.compute_filled_contour(1, np.inf)),
        PolygonMark("beyond_b", "negative.region", grid.compute_filled_contour(-np.inf, -1)),
        LineMark("slab_edges", "secondary.edge", grid.compute_contour_lines(-1, 1)),
        LineMark("boundary", "ink.boundary", boundary),
    ]
    scene.add(*(replace(mark, extent="crop") for mark in marks if len(mark.xy)))
    if len(boundary):
        anchors = boundary[~np.isnan(boundary[:, 0])]
        scene.add(Label("equation", "ink.label", anchors, "$f = 0$", optional=True))
