"""`plot.kernel_lift`: the map of 2-D points to a paraboloid, on which a plane separates them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from polydist._bodies import ConvexHull
from polydist._utils.arrays import Points, Vector, normalize_vector
from polydist._utils.validation import as_points, get_column_names
from polydist.plot._figures.class_marks import (
    add_classes,
    add_classes_in_regions,
    add_data_window,
    move_unfitting_names_to_legend,
)
from polydist.plot._figures.compose import create_picture, draw
from polydist.plot._figures.inputs import set_input_coordinates, set_input_points
from polydist.plot._figures.spatial_view import choose_spatial_view
from polydist.plot._render.picture import Picture
from polydist.plot._scene.contours import GridFunction
from polydist.plot._scene.geometry import compute_outline, join_paths, sample_circle
from polydist.plot._scene.marks import LineMark, PolygonMark, Scene
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.text import format_names, get_default_class_names
from polydist.plot._scene.themes import ThemeLike
from polydist.plot._scene.view import MIN_SAMPLE_SIZE, choose_axis_scaling
lazy from polydist.svm import SVC

_RADIUS = 1.35
"""The radius of the paraboloid's rim, in normalized coordinates."""
_SVM_PARAMETERS: list[tuple[float, Literal["balanced"] | None]] = [(1e4, None), (10.0, "balanced")]
"""C and the class weights: nearly a hard margin, or a soft one if that misclassifies a point.

Without weights, the soft margin of overlapping classes often predicts only the larger class.
"""


def kernel_lift(
    X: ArrayLike,
    y: ArrayLike,
    *,
    names: Sequence[object] | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw two classes lifted to a paraboloid, an SVM's plane there, and its curve in the plane.

    The points are centred and scaled, and then mapped to (x₁, x₂, x₁² + x₂²). The curve is a
    circle. If the two axes have separate scales, each column is scaled by its range, and the curve
    is an ellipse. `animate_kernel_lift` shows the same construction in stages.

    Parameters
    ----------
    X : array_like of shape (n, 2)
    y : array_like of shape (n,)
        The class of each point. There must be two classes.
    names : sequence, optional
        The class names, in the sorted order of the labels. The default is the labels.
    title, note : str, optional
        Plain text that replaces the title and the subtitle of the input panel.
    theme : str or Theme
    **view
        The `ViewOptions` of the input panel.

    Returns
    -------
    Picture
        Panel 0 is the input space, and panel 1 the feature space.

    Examples
    --------
    >>> from polydist import plot
    >>> X = [[0, 0], [0.5, 0], [2, 0], [0, 2], [-2, 0], [0, -2]]
    >>> plot.kernel_lift(X, ["in", "in", "out", "out", "out", "out"])
    Picture('In input space the boundary is a circle')
    """
    lift = KernelLift(X, y, names)
    input_picture = create_picture(lift.build_input_scene(True), title, note, theme, None, view)
    feature_picture = create_picture(lift.build_plane_scene(0), None, None, theme, None, {})
    return draw(input_picture, feature_picture, theme=theme)


class KernelLift:
    """Fits a linear SVM to lifted points, and builds the scenes of each stage."""

    def __init__(self, X: ArrayLike, y: ArrayLike, names: Sequence[object] | None) -> None:
        self._points = points = as_points(X, "X")
        classes, self._labels = np.unique(np.ravel(y), return_inverse=True)
        if points.shape != (len(self._labels), 2) or len(classes) != 2:
            raise ValueError(
                f"X has shape {points.shape}, and y has {len(self._labels)} labels of "
                f"{len(classes)} classes. Pass two columns, one label per row, and two classes."
            )
        if not np.ptp(points, axis=0).any():
            raise ValueError("All rows of X are equal. Pass at least two distinct points.")
        self._names = format_names(get_default_class_names(classes) if names is None else names, 2)
        self._column_names = get_column_names(X)
        self._is_sample = len(points) >= MIN_SAMPLE_SIZE
        self._center = (points.min(axis=0) + points.max(axis=0)) / 2
        scales = choose_axis_scaling(points, self._is_sample, can_shear=False).scales
        self._is_circle = bool(scales.min() == 1)
        self._scales = scales * np.hypot(*((points - self._center) / scales).T).max()
        self._scales /= 0.96 * _RADIUS
        self._normalized = (points - self._center) / self._scales
        features = _map_to_paraboloid(self._normalized)
        for C, class_weight in _SVM_PARAMETERS:
            self._model = SVC(kernel="linear", C=C, class_weight=class_weight)
            self._model.fit(features, self._labels)
            self._is_correct = self._model.predict(features) == self._labels
            if self._is_correct.all():
                break
        self._normal: Vector = self._model.coef_[0]
        rim = _map_to_paraboloid(sample_circle(np.zeros(2), _RADIUS)[::20])
        normal = normalize_vector(self._normal) if self._normal.any() else None
        view = choose_spatial_view(np.vstack([rim, rim * [1, 1, 0]]), normal, False, "equal")
        self._camera = view.camera
        corner = np.full(2, _RADIUS)
        grid = GridFunction.sample(self._evaluate_function, -corner, corner)
        self._curve = grid.compute_contour_lines(0)
        self._curve[np.hypot(*self._curve.T) > _RADIUS] = np.nan

    def build_input_scene(self, show_boundary: bool) -> Scene:
        """Build the scene of the points in the input space, optionally with the boundary."""
        scene = Scene("Two classes in input space")
        add_classes_in_regions(scene, self._points, self._labels, self._names, self._is_correct)
        low, high = add_data_window(scene, self._points, bool(self._column_names))
        if show_boundary:
            grid = GridFunction.sample(
                lambda xy: self._evaluate_function((xy - self._center) / self._scales), low, high
            )
            marks = (
                PolygonMark("side_a", "positive.region", grid.compute_filled_contour(0, np.inf)),
                PolygonMark("side_b", "negative.region", grid.compute_filled_contour(-np.inf, 0)),
                LineMark("boundary", "algorithm.curve", grid.compute_contour_lines(0)),
            )
            scene.add(*(replace(mark, extent="crop") for mark in marks if len(mark.xy)))
            shape = "a circle" if self._is_circle else "an ellipse"
            is_flat = abs(self._normal[2]) <= 1e-9 * np.abs(self._normal).max()
            scene.title = f"In input space the boundary is {'a line' if is_flat else shape}"
            scene.note = (
                f"{(~self._is_correct).sum():,} of {len(self._points):,} points are misclassified"
            )
            if not len(marks[-1].xy):
                scene.title = "Every point is on one side of the boundary"
        move_unfitting_names_to_legend(scene)
        set_input_coordinates(scene, 2, self._column_names, self._is_sample)
        rows = {f"points_{s}": np.flatnonzero(self._labels == k) for k, s in enumerate("ba")}
        weights = np.zeros(len(self._points))
        weights[self._model.support_] = np.abs(self._model.dual_coef_[0])
        set_input_points(scene, rows, len(self._points), self._points, weights)
        return scene

    def build_paraboloid_scene(self, fraction: float) -> Scene:
        """Build the scene of the points at `fraction` of their height on the paraboloid."""
        scene = Scene(
            "Lift each point to a paraboloid",
            r"$\Phi(x) = (x_1,\ x_2,\ x_1^2 + x_2^2)$, after centring and scaling",
        )
        circle = sample_circle(np.zeros(2), _RADIUS)
        grid_lines = [factor * circle[[*range(0, 240, 3), 0]] for factor in (0.25, 0.5, 0.75, 1)]
        grid_lines += [np.outer(np.linspace(-1, 1, 41), point) for point in circle[4:120:20]]
        scene.add(
            PolygonMark("input_plane", "band.band", self._project_points(circle, 0)),
            LineMark(
                "paraboloid", "grid.outer", self._project_points(join_paths(*grid_lines), fraction)
            ),
        )
        add_classes(scene, self._project_points(self._normalized, fraction), self._labels, ["", ""])
        return scene

    def build_plane_scene(self, fraction: float) -> Scene:
        """Build the scene of the plane, its curve, and that curve at `fraction` of its height."""
        scene = self.build_paraboloid_scene(1)
        scene.title = "In feature space the boundary is a plane"
        if len(vertices := self._intersect_plane_with_box()):
            outline = compute_outline(ConvexHull(self._camera(vertices)))
            scene.add(PolygonMark("plane", "ink.plane", outline))
        if np.isnan(self._curve).all():
            scene.title = "The SVM’s plane misses the paraboloid"
            return scene
        section = self._project_points(self._curve, 1)
        scene.add(LineMark("section", "algorithm.curve", section))
        if fraction < 1:
            lowered = self._project_points(self._curve, fraction)
            extremes = np.nanargmin(section[:, 0]), np.nanargmax(section[:, 0])
            guides = join_paths(*([section[i], lowered[i]] for i in extremes))
            scene.add(
                LineMark("boundary", "algorithm.stroke", lowered),
                LineMark("guides", "algorithm.construction", guides),
            )
        return scene

    def _evaluate_function(self, normalized: Points) -> Vector:
        return np.asarray(_map_to_paraboloid(normalized) @ self._normal + self._model.intercept_[0])

    def _project_points(self, normalized: Points, fraction: float) -> Points:
        return self._camera(_map_to_paraboloid(normalized) * [1, 1, fraction])

    def _intersect_plane_with_box(self) -> Points:
        """Return the points at which the plane crosses the edges of the paraboloid's box."""
        corners = np.array([*product((-_RADIUS, _RADIUS), (-_RADIUS, _RADIUS), (0, _RADIUS**2))])
        values = corners @ self._normal + self._model.intercept_[0]
        return np.array(
            [
                corners[i] + values[i] / (values[i] - values[j]) * (corners[j] - corners[i])
                for i, j in combinations(range(8), 2)
                if (i ^ j).bit_count() == 1 and (values[i] > 0) != (values[j] > 0)
            ]
        )


def _map_to_paraboloid(xy: Points) -> Points:
    return np.column_stack([xy, (xy**2).sum(axis=1)])
