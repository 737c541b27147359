"""Selection of the scale and the camera of a 3-D figure from its data.

Elongated data is stretched by a linear map before it is projected. Such a map preserves hulls,
planes, parallel slabs and midpoints, but not angles.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from polydist._core.results import Distance
from polydist._utils.arrays import Matrix, Points, Vector, compute_norm
from polydist.plot._figures.projection import project_body, project_result
from polydist.plot._scene.marks import CoordinateSystem, RightAngleMark, Scene, SpatialFrame
from polydist.plot._scene.options import Aspect
from polydist.plot._scene.spatial_axes import SPATIAL_SYMBOLS
from polydist.plot._scene.transforms import Camera
from polydist.plot._scene.view import PANEL_SHAPE

_MAX_SAMPLE_ELONGATION = 3.5
_MAX_CONSTRUCTION_ELONGATION = 10.0
_STRETCHED_ELONGATION = 1.8
"""The ratio of the longest to the shortest principal extent after stretching."""
_MIN_RELATIVE_EXTENT = 1e-7
"""A smaller principal extent means that the points are coplanar, and is not stretched."""
_CAMERA_ANGLES = [
    (azimuth, elevation) for elevation in (20, 12, 30, 45, 7) for azimuth in range(-240, 120, 5)
]
_MAX_HORIZONTAL_GAIN = 2.0
_MIN_FILL = 0.55
"""A camera is penalized if `_compute_fill` is below this."""


@dataclass(frozen=True, eq=False)
class SpatialView:
    """A linear map of space, and a camera that views the mapped data.

    Attributes
    ----------
    stretch : ndarray of shape (3, 3), optional
        `None` if all directions have the same scale.
    camera : Camera
    bounds : ndarray of shape (2, 3)
        The minimum and maximum of the input coordinates.
    """

    stretch: Matrix | None
    camera: Camera
    bounds: Points

    @property
    def matrix(self) -> Matrix:
        """The map from input coordinates to scene coordinates, of shape (2, 3)."""
        basis = self.camera.axes[:2]
        return basis if self.stretch is None else basis @ self.stretch

    def map_points(self, points: Points) -> Points:
        """Apply the linear map to points."""
        return points if self.stretch is None else points @ self.stretch.T

    def map_body(self, body: Any) -> Any:
        """Apply the linear map to a body."""
        return body if self.stretch is None else project_body(body, self.stretch)

    def map_slab(self, normal: Vector, half_width: float) -> tuple[Vector, float]:
        """Return the unit normal and the half-width of a slab after the linear map."""
        return _map_slab(self.stretch, normal, half_width)

    def map_result(self, result: Distance) -> Distance:
        """Apply the linear map to the bodies, the closest pair and the separating plane."""
        if self.stretch is None:
            return result
        normal = None if result.normal is None else self.map_slab(result.normal, 0)[0]
        return replace(project_result(result, self.stretch), normal=normal)

    def annotate_scene(self, scene: Scene) -> None:
        """Set the coordinate system of `scene`, whose marks the axes will avoid."""
        outline = np.vstack([m.xy for m in scene.marks if not isinstance(m, RightAngleMark)])
        frame = SpatialFrame(
            self.matrix,
            self.camera(_compute_axis_directions(self.stretch)),
            self.bounds,
            outline[~np.isnan(outline[:, 0])],
            is_scaled=self.stretch is not None,
        )
        scene.coordinate_system = CoordinateSystem(SPATIAL_SYMBOLS, spatial_frame=frame)


def choose_spatial_view(
    points: Points, normal: Vector | None, is_sample: bool, aspect: Aspect | None
) -> SpatialView:
    """Return a view in which `points` fill the figure.

    A plane with the given `normal` is viewed nearly edge-on, so that both half-spaces are visible.
    """
    stretch = None
    if aspect != "equal":
        max_elongation = _MAX_SAMPLE_ELONGATION if is_sample else _MAX_CONSTRUCTION_ELONGATION
        stretch = _compute_stretch(points, 1 if aspect == "auto" else max_elongation)
    offsets = points - points.mean(axis=0)
    offsets = offsets if stretch is None else offsets @ stretch.T
    offsets /= np.abs(offsets).max() or 1.0
    normal = None if normal is None else _map_slab(stretch, normal, 0)[0]
    camera = _choose_camera(offsets, normal, _compute_axis_directions(stretch), is_sample)
    width, height = np.ptp(camera(offsets), axis=0)
    if stretch is not None and 0 < width < PANEL_SHAPE[0] * height:  # widen to the panel's shape
        gain = min(PANEL_SHAPE[0] * height / width, _MAX_HORIZONTAL_GAIN)
        stretch = stretch + (gain - 1) * np.outer(camera.axes[0], camera.axes[0] @ stretch)
    return SpatialView(stretch, camera, np.array([points.min(axis=0), points.max(axis=0)]))


def _compute_axis_directions(stretch: Matrix | None) -> Matrix:
    """Return the unit vector along each input axis after `stretch`, as rows."""
    directions = np.eye(3) if stretch is None else stretch.T
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def _map_slab(stretch: Matrix | None, normal: Vector, half_width: float) -> tuple[Vector, float]:
    if stretch is None:
        return normal, half_width
    mapped_normal = np.linalg.solve(stretch.T, normal)
    return mapped_normal / compute_norm(mapped_normal), half_width / compute_norm(mapped_normal)


def _compute_stretch(points: Points, max_elongation: float) -> Matrix | None:
    """Equalize the ranges of the columns, then those of the principal axes, if they differ much."""
    ranges = np.ptp(points, axis=0)
    is_varying = ranges > 1e-12 * np.maximum(np.abs(points).max(axis=0), ranges.max())
    if is_varying.sum() < 2:
        return None
    factors = np.ones(3)
    if ranges.max() > max_elongation * ranges[is_varying].min():
        factors[is_varying] = ranges.max() / ranges[is_varying]
    offsets = (points - points.mean(axis=0)) / ranges.max() * factors
    principal_axes = np.linalg.eigh(offsets.T @ offsets)[1]
    extents = np.ptp(offsets @ principal_axes, axis=0)
    extents /= extents.max()
    extents[extents < _MIN_RELATIVE_EXTENT] = 1
    stretch = np.diag(factors)
    if max(max_elongation, _STRETCHED_ELONGATION) * np.median(extents) < 1:
        gains = np.maximum(1 / (_STRETCHED_ELONGATION * extents), 1)
        return np.asarray(principal_axes * gains @ principal_axes.T @ stretch)
    return stretch if factors.max() > 1 else None


def _choose_camera(
    offsets: Points, normal: Vector | None, axis_directions: Matrix, is_sample: bool
) -> Camera:
    """Return the camera of lowest penalty, which is the default one if that shows enough."""
    azimuths, elevations = np.transpose(_CAMERA_ANGLES)
    penalties = np.abs(azimuths + 60) / 4e3 + np.abs(elevations - 20) / 300
    # From an azimuth near a coordinate axis, a box looks two-dimensional.
    penalties += 0.08 * (np.abs((azimuths + 45) % 90 - 45) < 15)
    bases = _compute_camera_bases()
    if normal is not None:
        right, _, depth = (bases @ normal).T
        # The hulls of data sets are close, so they overlap unless the plane is almost edge-on.
        penalties += (2 if is_sample else 1) * np.abs(np.abs(depth) - (0.12 if is_sample else 0.3))
        penalties += 0.1 * (right > 0)
    if is_sample:  # the tips of the three axis arrows must be apart, and away from their origin
        tips = np.vstack([axis_directions, np.zeros(3)])
        first, second = np.triu_indices(4, 1)
        distances = np.linalg.norm(bases[:, :2] @ (tips[first] - tips[second]).T, axis=1)
        penalties += 0.5 * np.maximum(0.45 - distances.min(axis=1), 0)
    covariance = offsets.T @ offsets
    variances, principal_axes = np.linalg.eigh(covariance)
    if normal is None and variances[0] < 0.05 * variances[1]:  # nearly coplanar points
        penalties += 3 * np.maximum(0.6 - np.abs(bases[:, 2] @ principal_axes[:, 0]), 0)
    fills = _compute_fill(bases[:, :2] @ covariance @ bases[:, :2].mT)
    min_fill = _MIN_FILL if is_sample else _MIN_FILL / 2
    return Camera(*_CAMERA_ANGLES[(penalties + np.maximum(min_fill - fills, 0)).argmin()])


@cache
def _compute_camera_bases() -> Matrix:
    return np.array([Camera(azimuth, elevation).axes for azimuth, elevation in _CAMERA_ANGLES])


def _compute_fill(covariances: Matrix) -> Vector:
    """Return the area of each 2-D covariance ellipse, relative to the largest that fits a panel."""
    areas = np.sqrt(np.linalg.det(covariances).clip(0))
    squared_scales = (covariances.diagonal(axis1=1, axis2=2) / PANEL_SHAPE**2).max(axis=1)
    return np.asarray(areas / PANEL_SHAPE.prod() / np.maximum(squared_scales, 1e-30))
