"""Contours of a function of two variables, from a grid that is refined only near the contours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from contourpy import ContourGenerator, contour_generator
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from polydist._utils.arrays import Matrix, Points, Vector
from polydist.plot._scene.geometry import join_paths, join_rings
from polydist.plot._scene.transforms import apply_shear

GRID_RESOLUTION = 257
"""The number of grid lines along each axis."""
WINDOW_PADDING = 0.08
"""The sampled box extends beyond the points by this fraction of their range."""
_INITIAL_STRIDE = 8
"""Adaptive sampling starts with every eighth grid line."""


@dataclass(frozen=True, eq=False)
class GridFunction:
    """Function values on a square grid over the box from `low` to `high`, indexed ``[y, x]``.

    The box is in the coordinates (x, y − `shear` · x).
    """

    low: Vector
    high: Vector
    values: Matrix
    shear: float = 0.0

    @classmethod
    def sample(
        cls,
        function: Callable[[Points], Any],
        low: Vector,
        high: Vector,
        levels: Sequence[float] | None = None,
        seeds: Points | None = None,
        shear: float = 0.0,
    ) -> Self:
        """Evaluate `function` on the grid.

        Parameters
        ----------
        function : callable
            Maps rows (x, y) to one value per row, or to several columns of values.
        low, high : ndarray of shape (2,)
        levels : sequence of float, optional
            Enables adaptive sampling. Only the cells that a contour at one of these levels
            crosses, and their neighbours, are refined; other values are interpolated. With
            several columns, the contours are those of the largest column.
        seeds : ndarray of shape (n_seeds, 2), optional
            The cells that contain these points are refined too.
        shear : float
        """
        seeds = None if seeds is None else apply_shear(seeds, shear)

        def evaluate(rows: NDArray[np.intp], columns: NDArray[np.intp], size: int) -> Matrix:
            fractions = np.column_stack([columns, rows]) / (size - 1)
            xy = apply_shear(low + fractions * (high - low), -shear)
            return np.asarray(function(xy), dtype=np.float64)

        size = GRID_RESOLUTION if levels is None else GRID_RESOLUTION // _INITIAL_STRIDE + 1
        rows, columns = np.indices((size, size)).reshape(2, -1)
        values = evaluate(rows, columns, size)
        values = values.reshape(size, size, *values.shape[1:])
        is_evaluated = np.ones((size, size), np.bool_)
        while size < GRID_RESOLUTION:
            refined_cells = _find_crossed_cells(values, levels or [])
            if seeds is not None and 2 * size < GRID_RESOLUTION:
                x, y = ((seeds - low) / (high - low) * (size - 1)).clip(0, size - 2).astype(int).T
                refined_cells[y, x] = True

            size = 2 * size - 1
            values = _interpolate_rows(_interpolate_rows(values).swapaxes(0, 1)).swapaxes(0, 1)
            was_evaluated = is_evaluated
            is_evaluated = np.zeros((size, size), np.bool_)
            is_evaluated[::2, ::2] = was_evaluated
            is_pending = np.zeros((size, size), np.bool_)
            is_pending[1::2, 1::2] = refined_cells
            dilation_count = 1 if size == GRID_RESOLUTION else 2
            is_pending = binary_dilation(is_pending, np.ones((3, 3), np.bool_), dilation_count)
            is_pending &= ~is_evaluated
            if is_pending.any():
                rows, columns = np.nonzero(is_pending)
                values[is_pending] = evaluate(rows, columns, size)
                is_evaluated |= is_pending
        return cls(low, high, values, shear)

    def compute_contour_lines(self, *levels: float) -> Points:
        """Return the contour lines at `levels` as one polyline, separated by rows of NaN."""
        lines: list[Any] = [line for level in levels for line in self._generator.lines(level)]
        return self._to_data(join_paths(*lines)) if lines else np.empty((0, 2))

    def compute_filled_contour(self, lower: float, upper: float) -> Points:
        """Return the region with values from `lower` to `upper` as one polygon (`join_rings`)."""
        polygons: Any = self._generator.filled(lower, upper)
        rings = [
            ring
            for xy, offsets in zip(*polygons, strict=True)
            for ring in np.split(xy, offsets[1:-1])
        ]
        return self._to_data(join_rings(rings)) if rings else np.empty((0, 2))

    @cached_property
    def _generator(self) -> ContourGenerator:
        return contour_generator(z=self.values, line_type="Separate", fill_type="OuterOffset")

    def _to_data(self, grid_xy: Points) -> Points:
        xy = self.low + grid_xy / (len(self.values) - 1) * (self.high - self.low)
        return apply_shear(xy, -self.shear)


def compute_sampling_box(xy: Points, is_equal: bool, has_axes: bool) -> tuple[Vector, Vector]:
    """Return the corners of a padded box around `xy`. With `is_equal`, it is 3:2 like a panel.

    With `has_axes`, it is large enough to fill the axes of any usual shape.
    """
    low, high = xy.min(axis=0), xy.max(axis=0)
    padding = WINDOW_PADDING * (high - low)
    if not is_equal:
        return low - padding, high + padding
    width, height = high - low + 2 * padding if padding.any() else np.abs(low).max() + np.ones(2)
    widest, tallest = (2.1, 1.05) if has_axes else (1.5, 1.5)
    half_size = np.array([max(width, widest * height), max(height, width / tallest)]) / 2
    return (low + high) / 2 - half_size, (low + high) / 2 + half_size


def _find_crossed_cells(values: Matrix, levels: Sequence[float]) -> NDArray[np.bool_]:
    """Return a mask of the cells whose corners differ in their level bin or largest column."""
    bins = np.digitize(values, levels)
    if values.ndim > 2:
        bins = bins.max(axis=2) * (1 + values.argmax(axis=2))
    corner = bins[:-1, :-1]
    is_crossed = (corner != bins[1:, :-1]) | (corner != bins[:-1, 1:]) | (corner != bins[1:, 1:])
    return np.asarray(is_crossed)


def _interpolate_rows(values: Matrix) -> Matrix:
    """Insert the mean of each two adjacent rows between them."""
    refined = np.repeat(values, 2, axis=0)[:-1]
    refined[1::2] = (values[:-1] + values[1:]) / 2
    return refined
