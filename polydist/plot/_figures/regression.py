"""The scene of support vector regression: the ε-insensitive tube around the prediction."""

import numpy as np

from polydist._utils.arrays import Vector
from polydist._utils.output import format_count
from polydist.plot._figures.estimator_adapter import EstimatorAdapter, to_dense_array
from polydist.plot._figures.separation_marks import add_slacks, add_support_rings
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.geometry import join_paths
from polydist.plot._scene.marks import Label, LineMark, PolygonMark, ScatterMark, Scene
from polydist.plot._scene.text import format_number, plain


def build_regression_scene(
    adapter: EstimatorAdapter, targets: Vector, target_name: object, in_feature_space: bool
) -> Scene:
    """Chart the targets against the single feature, or else against the predictions."""
    residuals = targets - adapter.decision_values
    epsilon = _get_epsilon(adapter, residuals)
    if adapter.points is not None and adapter.points.shape[1] == 1 and not in_feature_space:
        x = adapter.points[:, 0]
        x_label = adapter.get_univariate_label()
        grid = np.linspace(x.min(), x.max(), 400)
        curve = np.column_stack([grid, adapter(grid[:, None])])
    else:
        x = adapter.decision_values
        x_label = r"prediction $f(x) = w \cdot \phi(x) + b$"
        curve = np.array([[x.min()] * 2, [x.max()] * 2])
    xy = np.column_stack([x, targets])
    tube_offset = np.array([0, epsilon])
    y_values = np.concatenate([targets, curve[:, 1] - epsilon, curve[:, 1] + epsilon])
    y_label = plain(target_name) if isinstance(target_name, str) else "target $y$"
    # `fit_axis` adds no padding at 0, where the markers would cover the spine.
    x_values = np.append(x, x.min() - 1e-3 * np.ptp(x))
    scene = Scene(chart_axes=(fit_axis(x_values, x_label), fit_axis(y_values, y_label)))
    scene.add(
        PolygonMark(
            "slab", "band.band", np.vstack([curve + tube_offset, curve[::-1] - tube_offset])
        ),
        LineMark(
            "slab_edges", "secondary.edge", join_paths(curve + tube_offset, curve - tube_offset)
        ),
        LineMark("boundary", "ink.boundary", curve),
        ScatterMark("points", "positive.points", xy),
        Label(
            "tube_label", "ink.label", curve + tube_offset, r"$f \pm \varepsilon$", optional=True
        ),
    )
    scene.record_series("target", xy)
    scene.record_series("prediction", curve)
    is_outside = np.abs(residuals) > epsilon + 2e-3 * min(np.ptp(targets), 1)
    tube_points = np.column_stack([x, adapter.decision_values + epsilon * np.sign(residuals)])
    add_slacks(scene, xy[is_outside], tube_points[is_outside])
    scene.title = f"The tube contains {(~is_outside).sum():,} of {format_count(len(x), 'point')}"
    scene.note = rf"Half width $\varepsilon = {format_number(epsilon)}$"
    if adapter.support_indices is not None:
        add_support_rings(scene, xy[adapter.support_indices])
        scene.note += f"; {format_count(len(adapter.support_indices), 'support vector')}"
    return scene


def _get_epsilon(adapter: EstimatorAdapter, residuals: Vector) -> float:
    """Return the tube's half-width. For scikit-learn's NuSVR, infer it from `residuals`."""
    estimator = adapter.estimator
    if hasattr(estimator, "epsilon_") or "nu" not in estimator.get_params():
        return float(getattr(estimator, "epsilon_", getattr(estimator, "epsilon", 0.0)))
    if adapter.support_indices is None:
        raise ValueError("This NuSVR does not store its epsilon. Pass the training X and y.")
    # No support vector lies inside the tube, and the unbounded ones lie on its boundary.
    signs = np.sign(to_dense_array(estimator.dual_coef_)[0])
    signed_residuals = residuals[adapter.support_indices] * signs
    return max(
        float(np.mean([signed_residuals[signs == sign].min() for sign in set(signs)] or [0])), 0.0
    )
