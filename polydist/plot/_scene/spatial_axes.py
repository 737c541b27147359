"""The axes of a 3-D scene, as ordinary marks: three labelled arrows, and a grid below the data."""

import numpy as np
import shapely
from matplotlib.ticker import MaxNLocator

from polydist._utils.arrays import Points
from polydist.plot._scene.geometry import compute_box_diagonal, join_segments
from polydist.plot._scene.marks import ArrowMark, Label, LineMark, MarkerLegend, Scene, SpatialFrame
from polydist.plot._scene.text import as_user_text

SPATIAL_SYMBOLS = "$x_1$", "$x_2$", "$x_3$"
_NAME_PREFIX = "spatial_"
_LEGEND_ROLE = "secondary.room"
"""An entry of this role has no visible marker."""
_ARROW_LENGTH = 0.1
"""As a fraction of the diagonal of the scene."""


def set_spatial_axes(
    scene: Scene, frame: SpatialFrame, labels: tuple[str, ...], has_grid: bool
) -> None:
    """Replace the axes and the grid of `scene`. Without `labels`, it gets no axes."""
    scene.marks = [mark for mark in scene.marks if not mark.name.startswith(_NAME_PREFIX)]
    scene.labels = [label for label in scene.labels if not label.name.startswith(_NAME_PREFIX)]
    if isinstance(scene.legend, MarkerLegend) and scene.legend.entries[0][0] == _LEGEND_ROLE:
        scene.legend = None
    if has_grid:
        scene.add(LineMark(f"{_NAME_PREFIX}grid", "grid.hidden", _build_floor_grid(frame)))
    if not labels:
        return
    if scene.legend is None and labels != SPATIAL_SYMBOLS:  # names would not fit at the arrows
        texts = (
            as_user_text(f"{symbol}: {label}")
            for symbol, label in zip(SPATIAL_SYMBOLS, labels, strict=True)
        )
        scene.legend = MarkerLegend([(_LEGEND_ROLE, text) for text in texts])
        labels = SPATIAL_SYMBOLS
    # The position depends only on `frame`, so that it is the same in each frame of an animation.
    length = _ARROW_LENGTH * compute_box_diagonal(frame.outline) or 1.0
    offsets = length * frame.axis_directions
    low, high = frame.outline.min(axis=0), frame.outline.max(axis=0)
    # The arrows move outwards from a lower corner until their labels clear the marks.
    y = low[1] + 0.5 * length - offsets[:, 1].min(initial=0)
    shifts = length * np.linspace(-1.2, 2.8, 9)
    origins = np.column_stack(
        [np.ravel([low[0] - shifts, high[0] + shifts], "F"), np.full(2 * len(shifts), y)]
    )
    obstacle = shapely.convex_hull(shapely.multipoints((frame.outline - low) / length))
    is_clear = [
        shapely.distance(obstacle, shapely.MultiPoint((xy - low) / length).convex_hull) > 0.55
        for xy in origins[:, None] + np.vstack([offsets, [0, 0]])
    ]
    origin = origins[np.argmax(is_clear)]
    extent = origin + np.vstack([offsets, [0, 0]])
    padded_extent = np.array([extent.min(axis=0) - 0.5 * length, extent.max(axis=0) + 0.5 * length])
    scene.add(LineMark(f"{_NAME_PREFIX}room", "ground.room", padded_extent))
    for i, (offset, text) in enumerate(zip(offsets, labels, strict=True)):
        arrow = np.array([origin, origin + offset])
        tip = origin + 1.1 * offset[None]
        scene.add(
            ArrowMark(f"{_NAME_PREFIX}axis_{i}", "secondary.thin", arrow),
            Label(f"{_NAME_PREFIX}axis_{i}_label", "secondary.note", tip, text),
        )


def _build_floor_grid(frame: SpatialFrame) -> Points:
    """Return the projected lines at round values of x₁ and x₂, at the lowest value of x₃."""
    low, high = frame.bounds
    x, y = (MaxNLocator(8, integer=True).tick_values(low[i], high[i]) for i in (0, 1))
    starts = [(value, y[0], low[2]) for value in x] + [(x[0], value, low[2]) for value in y]
    ends = [(value, y[-1], low[2]) for value in x] + [(x[-1], value, low[2]) for value in y]
    return join_segments(np.array(starts) @ frame.matrix.T, np.array(ends) @ frame.matrix.T)
