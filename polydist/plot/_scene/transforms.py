"""Coordinate transforms: from 3-D to 2-D data coordinates, and from those to the page."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from polydist._utils.arrays import Matrix, Points, Vector
from polydist.plot._scene.marks import ChartAxes


@dataclass(frozen=True)
class Camera:
    """An orthographic projection. Call it on rows (x, y, z) to get rows (x, y) for a `Sketch`.

    Parameters
    ----------
    azimuth, elevation : float
        The direction to the viewer, in degrees around the z axis and above the plane z = 0.

    Examples
    --------
    >>> from polydist import plot
    >>> plot.Camera(azimuth=-90, elevation=0)([[1, 2, 3]]).round(9)
    array([[1., 3.]])
    """

    azimuth: float = -60.0
    elevation: float = 20.0

    @property
    def axes(self) -> Matrix:
        """The orthonormal camera basis as rows: right, up, and towards the viewer."""
        phi = math.radians(self.azimuth)
        theta = math.radians(self.elevation)
        right = np.array([-math.sin(phi), math.cos(phi), 0])
        to_viewer = np.array(
            [math.cos(phi) * math.cos(theta), math.sin(phi) * math.cos(theta), math.sin(theta)]
        )
        return np.array([right, np.cross(to_viewer, right), to_viewer])

    def __call__(self, xyz: ArrayLike) -> Points:
        """Project points of shape (..., 3) to shape (..., 2)."""
        points = np.asarray(xyz, dtype=np.float64)
        if points.shape[-1:] != (3,):
            raise ValueError(f"xyz has shape {points.shape}. Pass rows (x, y, z).")
        return np.asarray(points @ self.axes[:2].T)


def apply_shear(xy: Points, shear: float) -> Points:
    """Return the points (x, y − `shear` · x). For a `shear` of 0, this is `xy` itself."""
    return xy - xy[..., :1] * [0, shear] if shear else xy


@dataclass(frozen=True, eq=False)
class AxisScaling:
    """A linear map to scaled coordinates, in which lengths are proportional to those on the page.

    It applies `shear`, and then divides each coordinate by its entry of `scales`.
    """

    scales: Vector
    shear: float = 0.0

    @property
    def is_equal(self) -> bool:
        """Whether the map is the identity."""
        return not self.shear and bool(self.scales.min() == 1)

    def __call__(self, xy: Points) -> Points:
        """Convert data coordinates to scaled coordinates."""
        return apply_shear(xy, self.shear) / self.scales

    def to_data(self, scaled_xy: Points) -> Points:
        """Convert scaled coordinates to data coordinates."""
        return apply_shear(scaled_xy * self.scales, -self.shear)

    def map_normal(self, normal: Vector) -> Vector:
        """Return the vector n with ⟨n, ``self(xy)``⟩ = ⟨`normal`, ``xy``⟩."""
        return self.to_data(np.eye(2)) @ normal


@dataclass(frozen=True, eq=False)
class Viewport:
    """The transform between data coordinates and page coordinates.

    Page coordinates have their origin at the bottom left of the axes. Their unit is one
    typographic point times `Theme.mark_scale`, so that layout is the same in every theme.

    Attributes
    ----------
    size : ndarray of shape (2,)
        The width and height of the page.
    low, high : ndarray of shape (2,)
        The data values at the edges of the page, or their log10 on a logarithmic axis.
    log : (bool, bool)
        Whether each axis is logarithmic.
    shear : float
        The vertical axis shows y − `shear` · x, and `low` and `high` are values of that.
    """

    size: Vector
    low: Vector
    high: Vector
    log: tuple[bool, bool] = (False, False)
    shear: float = 0.0

    @classmethod
    def from_points(
        cls, xy: Points, size: Vector, padding: float | Vector, is_equal: bool = True
    ) -> Self:
        """Centre `xy` on the page, at the largest scale per axis, or for both if `is_equal`."""
        low, high = np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)
        center = (low + high) / 2
        magnitude = float(np.abs([low, high]).max())
        scales = (high - low) / np.maximum(size - 2 * padding, size / 4)
        if not is_equal and (high - low > 1e-13 * np.abs(center)).all():
            return cls(size, center - scales * size / 2, center + scales * size / 2)
        scale = float(scales.max())
        scale = max(scale, 1e-16 * magnitude) if scale else (magnitude or 1.0) / float(size[0])
        return cls(size, center - scale * size / 2, center + scale * size / 2)

    @classmethod
    def from_chart_axes(cls, chart_axes: ChartAxes, size: Vector) -> Self:
        """Map the axis limits to the edges of the page."""
        limits = [np.log10(axis.limits) if axis.log else axis.limits for axis in chart_axes]
        low, high = np.array(limits).T
        return cls(size, low, high, (chart_axes[0].log, chart_axes[1].log))

    @property
    def data_per_point(self) -> float:
        """The length in data units of one page unit along the x axis."""
        return float((self.high[0] - self.low[0]) / self.size[0])

    def to_page(self, xy: Points) -> Points:
        """Convert data coordinates to page coordinates."""
        values = apply_shear(np.array(xy, dtype=np.float64), self.shear)
        np.log10(values, out=values, where=np.array(self.log))
        return (values - self.low) / (self.high - self.low) * self.size

    def to_data(self, page_xy: Points) -> Points:
        """Convert page coordinates to data coordinates."""
        values: Points = self.low + page_xy / self.size * (self.high - self.low)
        np.power(10.0, values, out=values, where=np.array(self.log))
        return apply_shear(values, -self.shear)
