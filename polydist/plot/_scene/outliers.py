"""Detection of the few extreme points that would flatten a figure."""

from collections.abc import Sequence

import numpy as np

from polydist._utils.arrays import Points
from polydist.plot._scene.marks import Mark

_MAX_OUTLIER_FRACTION = 0.02
_MAX_OUTLIER_COUNT = 5
"""Both limits apply to each end of each axis."""
_MIN_POINT_COUNT = 20
_MIN_RANGE_GAIN = 4.0
"""An axis is cropped only if that reduces its range by this factor."""
_MIN_HULL_RANGE_GAIN = 10.0
"""The same for a figure of one hull, whose outliers are vertices."""
_HULL_ROLES = {"ink.ring"} | {
    f"positive.{style}" for style in ("points", "hull", "reduced", "outer", "shell")
}
_ARROW_PADDING = 0.2
"""The space for the arrows that point to the outliers, as a fraction of the inliers' range."""


def compute_inlier_bounds(marks: Sequence[Mark]) -> Points | None:
    """Return the rows (minimum, maximum) that exclude the outliers, or `None` if there are none.

    A bound is infinite if it excludes nothing. The bounds contain a closest pair, a class of a few
    points, and the invisible marks that extend the view. Of the figures of a single set, only a
    hull is cropped, since the extreme points are the subject of a ball, an ellipse or a trace.
    """
    point_sets = [mark for mark in marks if mark.role.endswith(".points")]
    has_classes = len({mark.role for mark in point_sets}) > 1
    is_hull = {"positive.points"} < {mark.role for mark in marks} <= _HULL_ROLES
    if not point_sets or not (has_classes or is_hull):
        return None
    # The frames of an animation repeat their points.
    xy = np.vstack([*{mark.xy.tobytes(): mark.xy for mark in point_sets}.values()])
    if len(xy) < _MIN_POINT_COUNT:
        return None
    xy = np.asfortranarray(xy)  # for the reductions over rows
    count = int(np.clip(_MAX_OUTLIER_FRACTION * len(xy), 1, _MAX_OUTLIER_COUNT))
    low, high = np.partition(xy, [count, -count - 1], axis=0)[[count, -count - 1]]
    is_inlier = (xy >= 2 * low - high) & (xy <= 2 * high - low)
    if is_inlier.all():
        return None
    required_points = [mark.xy for mark in marks if mark.role.endswith((".ends", ".room"))]
    required_points += [mark.xy for mark in point_sets if len(mark.xy) <= _MAX_OUTLIER_COUNT]
    inliers = np.vstack([np.where(is_inlier, xy, low), *required_points])
    low, high = inliers.min(axis=0), inliers.max(axis=0)
    min_gain = _MIN_RANGE_GAIN if has_classes else _MIN_HULL_RANGE_GAIN
    is_flattened = (np.ptp(xy, axis=0) > min_gain * (high - low)) & (high > low)
    if not is_flattened.any():
        return None
    padding = np.where(is_flattened, _ARROW_PADDING * (high - low), np.inf)
    return np.array(
        [
            np.where(xy.min(axis=0) < low, low - padding, -np.inf),
            np.where(xy.max(axis=0) > high, high + padding, np.inf),
        ]
    )
