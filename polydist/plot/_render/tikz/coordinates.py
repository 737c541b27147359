"""The TikZ coordinate system of a panel. Page coordinates are PostScript points (bp)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from polydist._utils.arrays import Points, Vector

_RESOLUTION = 0.1
"""The largest distance on the page between two consecutive formatted values."""
_MAX_MAGNITUDE = 8000.0
"""The bound on coordinates and on lengths. TeX overflows at 16,384."""
_MIN_ELLIPSE_VERTICES = 48


def format_decimal(value: float, decimals: int = 2) -> str:
    """Format `value` without an exponent and without trailing zeros."""
    return np.format_float_positional(round(value, decimals) + 0.0, trim="-")


@dataclass(frozen=True, eq=False)
class TikzCoordinateSystem:
    """The map ``page = origin + unit * coordinates``. `comment` states any change of variables."""

    origin: Vector
    unit: Vector
    comment: str = ""

    @classmethod
    def from_axes(cls, ax: Axes) -> Self:
        """Use the data coordinates of `ax`, shifted and scaled only if TeX would overflow."""
        page_limits = ax.bbox.get_points() * 72 / ax.figure.dpi
        page_extent = 72 * ax.figure.figure.get_size_inches().max()
        matrix = ax.transData.get_affine().get_matrix()
        shear = -matrix[1, 0] / matrix[1, 1]
        origin, unit, substitutions = np.zeros(2), np.ones(2), []
        for i, (axis, name) in enumerate([(ax.xaxis, "x"), (ax.yaxis, "y")]):
            low, high = axis.get_transform().transform(axis.get_view_interval())
            expression = name if axis.get_scale() == "linear" else f"{axis.get_scale()}({name})"
            if i and shear:
                expression = f"(y {'-' if shear > 0 else '+'} {abs(shear):.8g} * x)"
            length = np.ptp(page_limits[:, i])
            exponent = math.floor(math.log10(abs(high - low)))
            if abs(low / (high - low)) * length + page_extent > _MAX_MAGNITUDE:
                offset = round(float(low), -exponent)
                low, high = low - offset, high - offset
                expression = f"({expression} {'-' if offset > 0 else '+'} {abs(offset):.15g})"
            max_coordinate = abs(low) + abs(high - low) * 1.2 * page_extent / length
            if max_coordinate > 2 * _MAX_MAGNITUDE or exponent < -1:
                low, high = low / 10.0**exponent, high / 10.0**exponent
                expression += f" / 1e{exponent}"
            unit[i] = length / (high - low)
            origin[i] = page_limits[0, i] - unit[i] * low
            substitutions.append(expression)
        is_identity = substitutions == ["x", "y"]
        return cls(origin, unit, "" if is_identity else f"coordinates: {', '.join(substitutions)}")

    def format_scope(self) -> str:
        """Return the line that begins a scope with this coordinate system."""
        x, y = map(format_decimal, self.origin)
        x_unit, y_unit = (format_decimal(length, 5) for length in self.unit)
        options = f"shift={{({x}bp,{y}bp)}}, x={x_unit}bp, y={y_unit}bp"
        return rf"\begin{{scope}}[{options}]" + (f" % {self.comment}" if self.comment else "")

    def format_point(self, page_xy: Vector) -> str:
        """Return the coordinates of a point on the page, as ``(x,y)``."""
        return "({},{})".format(*self._format_values((page_xy - self.origin) / self.unit))

    def format_path(self, page_path: Path) -> str:
        """Return the TikZ path operations of `page_path`. Rows of NaN separate subpaths."""
        if ellipse := self._format_ellipse(page_path):
            return ellipse
        return format_path_operations(page_path, self.format_point)

    def _format_values(self, values: Vector) -> list[str]:
        decimals = np.ceil(np.log10(np.abs(self.unit) / _RESOLUTION)).astype(int).clip(0).tolist()
        return list(map(format_decimal, values.tolist(), decimals, strict=True))

    def _format_ellipse(self, page_path: Path) -> str:
        """Return an ``ellipse`` operation if the path samples an axis-aligned ellipse, else ""."""
        xy: Points = np.asarray(page_path.vertices)
        if len(xy) < _MIN_ELLIPSE_VERTICES or not np.ptp(xy, axis=0).min() > 1:
            return ""
        center, radii = (xy.min(axis=0) + xy.max(axis=0)) / 2, np.ptp(xy, axis=0) / 2
        unit_xy = (xy - center) / radii
        radial_error = np.abs(np.hypot(*unit_xy.T) - 1).max() * radii.max()
        max_edge_length = np.hypot(*(unit_xy - np.roll(unit_xy, 1, axis=0)).T).max()
        chord_error = max_edge_length**2 / 8 * radii.max()
        if max(radial_error, chord_error) > _RESOLUTION:
            return ""
        x_radius, y_radius = self._format_values(radii / np.abs(self.unit))
        if x_radius == y_radius:
            return f"{self.format_point(center)} circle[radius={x_radius}]"
        return f"{self.format_point(center)} ellipse[x radius={x_radius}, y radius={y_radius}]"


def format_path_operations(path: Path, format_point: Callable[[Vector], str]) -> str:
    """Convert `path` to TikZ path operations. Vertices that are not visible are omitted."""
    operations: list[str] = []
    for vertices, code in path.iter_segments(remove_nans=True):
        points = [format_point(xy) for xy in vertices.reshape(-1, 2)]
        if code == Path.MOVETO:
            operations.append(points[0])
        elif code == Path.CLOSEPOLY:
            operations.append("-- cycle")
        elif code != Path.LINETO:
            operations.append(f".. controls {' and '.join(points[:-1])} .. {points[-1]}")
        elif not operations[-1].endswith(points[0]):
            operations.append(f"-- {points[0]}")
    return " ".join(operations)
