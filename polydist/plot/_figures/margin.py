"""`plot.margin`, and the selection of a scene for a fitted estimator.

The scene builders are imported lazily, since they import scikit-learn, which is slow to load.
"""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
lazy from sklearn.base import BaseEstimator

from polydist._utils.arrays import Indices, Points
from polydist._utils.validation import as_points, as_vector
from polydist.kernels._base import KernelInput
from polydist.plot._figures.class_marks import move_unfitting_names_to_legend
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.exact_results import accept_exact_result
from polydist.plot._figures.inputs import (
    are_samples,
    describe_bodies,
    set_input_coordinates,
    set_input_points,
)
from polydist.plot._render.picture import Picture
from polydist.plot._scene.marks import Scene
from polydist.plot._scene.options import Aspect, ViewOptions
from polydist.plot._scene.text import format_names, get_default_class_names
from polydist.plot._scene.themes import ThemeLike
from polydist.plot._scene.view import MIN_SAMPLE_SIZE
lazy from polydist.plot._figures.classification import (
    build_classifier_scene,
    build_univariate_scene,
)
lazy from polydist.plot._figures.estimator_adapter import (
    EstimatorAdapter,
    to_dense_array,
    unwrap_estimator,
)
lazy from polydist.plot._figures.hull_svc import build_hull_svc_scene, has_input_coordinates
lazy from polydist.plot._figures.multiclass import build_multiclass_scene
lazy from polydist.plot._figures.one_class import build_one_class_scene
lazy from polydist.plot._figures.regression import build_regression_scene
lazy from polydist.svm import HullSVC


@accept_exact_result
def margin(
    model: BaseEstimator,
    X: KernelInput | None = None,
    y: ArrayLike | None = None,
    *,
    space: Literal["input", "feature"] = "input",
    names: Sequence[object] | None = None,
    window: ArrayLike | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a fitted SVM: its decision boundary or ε-tube, margin, support vectors and slacks.

    Parameters
    ----------
    model : estimator
        An estimator of `polydist.svm` or `sklearn.svm`, alone or at the end of a pipeline or a
        parameter search.
    X, y : array_like, optional
        The points to draw, and their classes or targets. One-class estimators need no `y`, and
        a binary `HullSVC` needs neither. If `X` is the training data, support vectors get rings.
    space : {"input", "feature"}
        ``"feature"`` projects the feature space on a plane that contains the normal, which
        preserves the margin. Inputs without drawable coordinates always use this projection.
    names : sequence, optional
        The class names, in the order of ``model.classes_``. The default is the class labels.
    window : array_like of shape (2, 2), optional
        The lower left and upper right corners of the region in which a kernel's boundary is drawn,
        for two features. The default is slightly larger than the bounding box of `X`.
    title, note : str, optional
        Plain text that replaces the title and the subtitle. ``""`` omits it.
    theme : Theme, or an argument of `get_theme`
    ax : matplotlib.axes.Axes, optional
        The axes to draw into. By default, a new figure is created.
    **view
        ``axes``, ``grid``, ``aspect``, ``axis_labels`` and ``point_labels``: see `ViewOptions`.

    Returns
    -------
    Picture

    Examples
    --------
    >>> from polydist import plot
    >>> from polydist.svm import HullSVC
    >>> X, y = [[0, 0], [0, 2], [3, 1], [4, 0]], ["left", "left", "right", "right"]
    >>> plot.margin(HullSVC().fit(X, y), X, y)
    Picture('The widest margin is half the hulls’ distance')
    """
    if space not in ("input", "feature"):
        raise ValueError(f"space={space!r} is unknown. Choose 'input' or 'feature'.")
    corners = None if window is None else as_points(window, "window")
    if corners is not None and (corners.shape != (2, 2) or (corners[0] >= corners[1]).any()):
        raise ValueError("window is not a box. Pass [[left, bottom], [right, top]].")
    in_feature_space = space == "feature"
    scene = build_estimator_scene(model, X, y, names, in_feature_space, view.get("aspect"), corners)
    return create_picture(scene, title, note, theme, ax, view)


def build_estimator_scene(
    model: Any,
    X: Any,
    y: Any,
    names: Sequence[object] | None = None,
    in_feature_space: bool = False,
    aspect: Aspect | None = None,
    window: Points | None = None,
) -> Scene:
    """Validate `X` and `y` against `model`, and build the scene for its type and dimension."""
    estimator, transformers = unwrap_estimator(model)
    adapter = EstimatorAdapter(estimator, transformers, X, window)
    # Inputs without drawable coordinates may have them after the transformers, as after PCA(2).
    may_draw_transformed = (
        transformers and X is not None and not adapter.coordinate_count and not in_feature_space
    )
    if (
        may_draw_transformed
        and EstimatorAdapter(estimator, [], adapter.transformed_inputs).coordinate_count
    ):
        scene = build_estimator_scene(
            estimator, adapter.transformed_inputs, y, names, aspect=aspect
        )
        scene.note += f"\nThe output of {type(transformers[-1]).__name__}"
        return scene
    scene, labels = _select_scene(adapter, y, names, in_feature_space, aspect)
    _describe_inputs(scene, adapter, labels, in_feature_space)
    move_unfitting_names_to_legend(scene)
    return scene


def _select_scene(
    adapter: EstimatorAdapter,
    y: Any,
    names: Sequence[object] | None,
    in_feature_space: bool,
    aspect: Aspect | None,
) -> tuple[Scene, Indices | None]:
    """Return the scene, and the class index of each row of `X`; `None` for a regression."""
    estimator, transformers, X = adapter.estimator, adapter.transformers, adapter.X
    if adapter.kind != "outliers" and (X is None) != (y is None):
        raise ValueError("X and y go together, but only one was passed. Pass both.")
    draw_hulls = (
        isinstance(estimator, HullSVC) and len(estimator.classes_) == 2 and not transformers
    )
    draw_hulls = draw_hulls and np.shape(estimator.support_vectors_)[0] > 0
    if X is None and not draw_hulls:
        raise ValueError(
            f"This {type(estimator).__name__} does not store its training data. Pass X and y too."
        )
    if adapter.kind == "outliers":
        return build_one_class_scene(adapter, in_feature_space, aspect), (
            adapter.decision_values >= 0
        ).astype(np.intp)
    if X is not None and np.size(y) != len(adapter.decision_values):
        raise ValueError(
            f"X has {len(adapter.decision_values)} rows and y has {np.size(y)} labels. "
            "Pass one label per row."
        )
    if adapter.kind == "regression":
        targets = as_vector(np.ravel(y), len(adapter.decision_values), "y")
        return build_regression_scene(
            adapter, targets, getattr(y, "name", None), in_feature_space
        ), None

    classes = estimator.classes_
    if names is None:
        names = get_default_class_names(classes)
    class_names = format_names(names, len(classes))
    hull_names = class_names[::-1]
    if X is None:
        return build_hull_svc_scene(
            estimator, [None, None], hull_names, in_feature_space, aspect
        ), None
    if not np.isin(y, classes).all():
        raise ValueError(f"y has labels other than {classes.tolist()}. Drop those rows.")
    labels = np.searchsorted(classes, np.ravel(y))
    if not in_feature_space and adapter.coordinate_count == 1:
        draw_hulls = False
    is_2d = adapter.coordinate_count == 2
    if draw_hulls and is_2d and has_input_coordinates(estimator):
        assert adapter.points is not None
        class_points = [adapter.points[labels == class_index] for class_index in (1, 0)]
        scene = build_hull_svc_scene(estimator, class_points, hull_names, False, aspect)
    elif draw_hulls and adapter.support_indices is not None and (in_feature_space or not is_2d):
        scene = build_hull_svc_scene(estimator, [None, None], hull_names, in_feature_space, aspect)
    elif len(classes) > 2:
        scene = build_multiclass_scene(adapter, labels, class_names, in_feature_space, aspect)
    elif len(classes) == 2 and not in_feature_space and adapter.coordinate_count == 1:
        scene = build_univariate_scene(adapter, labels, class_names)
    else:
        scene = build_classifier_scene(adapter, labels, class_names, in_feature_space, aspect)
    return scene, labels


def _describe_inputs(
    scene: Scene, adapter: EstimatorAdapter, labels: Indices | None, in_feature_space: bool
) -> None:
    """Set the coordinate system and the input points of `scene`."""
    if adapter.X is None:
        result = adapter.estimator.distance_
        dimension = (
            adapter.estimator.n_features_in_ if has_input_coordinates(adapter.estimator) else None
        )
        describe_bodies(scene, result.bodies, dimension, result.weights)
        set_input_coordinates(scene, dimension, adapter.column_names, are_samples(*result.bodies))
        return
    row_count = len(adapter.decision_values)
    dimension = None if in_feature_space else adapter.coordinate_count
    set_input_coordinates(scene, dimension, adapter.column_names, row_count >= MIN_SAMPLE_SIZE)
    rows_by_mark = {"points": np.arange(row_count)}
    if labels is not None:
        rows_by_mark = {f"points_{k}": np.flatnonzero(labels == k) for k in np.unique(labels)}
        rows_by_mark |= {
            "points_a": np.flatnonzero(labels == 1),
            "points_b": np.flatnonzero(labels == 0),
        }
    weights = None
    if adapter.support_indices is not None and adapter.estimator.dual_coef_.shape[0] == 1:
        weights = np.zeros(row_count)
        weights[adapter.support_indices] = np.abs(to_dense_array(adapter.estimator.dual_coef_)[0])
        if isinstance(adapter.estimator, HullSVC):  # the convex weights of the closest pair
            weights *= 2 / weights.sum()
    set_input_points(
        scene, rows_by_mark, row_count, adapter.points, weights, adapter.support_indices
    )
