"""Conversion of a traced result or a solution path to frames, and of any result to a scene."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from polydist._ball.result import EnclosingBall
from polydist._core.results import Distance
from polydist._ellipsoid.result import EnclosingEllipsoid
from polydist._hull.plane_hull import PlaneHull
from polydist.plot._animation.distance_frames import DistanceFrames
from polydist.plot._animation.progress import build_bounds_charts
from polydist.plot._figures.ball import ball, build_ball_frame
from polydist.plot._figures.distance import distance
from polydist.plot._figures.ellipsoid import build_ellipsoid_scene, ellipsoid
from polydist.plot._figures.hull import hull
from polydist.plot._figures.hull_trace import select_hull_steps
from polydist.plot._figures.margin import margin
from polydist.plot._figures.projection import get_result_dimension
from polydist.plot._figures.solution_path import path
from polydist.plot._figures.trace import trace
from polydist.plot._figures.traced_results import require_trace
from polydist.plot._scene.marks import LineMark, Scene
from polydist.plot._scene.options import Aspect
from polydist.plot._scene.sketch import Sketch
from polydist.plot._scene.text import LibraryText, format_mu
lazy from polydist.svm import SolutionPath

_MAX_DEFAULT_STEPS = 24
_CONSECUTIVE_STEPS = 10
_PATH_FRAME_COUNT = 40
_OMITTED_PATH_ARTISTS = (
    "mu_?", "outer_mu*", "margin_*", "equation", "support_label", "magnifier",
)  # fmt: skip
"""Parts of the margin figure that would flicker from frame to frame."""


def select_steps(step_count: int, at: Sequence[int] | None) -> list[int]:
    """Validate the indices `at`. By default, select the first 10 steps and then log-spaced ones."""
    if at is None:
        if step_count <= _MAX_DEFAULT_STEPS:
            return list(range(step_count))
        sample_count = _MAX_DEFAULT_STEPS - _CONSECUTIVE_STEPS
        log_spaced = np.geomspace(_CONSECUTIVE_STEPS, step_count - 1, sample_count)
        return sorted({*range(_CONSECUTIVE_STEPS), *log_spaced.round().astype(int).tolist()})
    if invalid := [k for k in at if k not in range(-step_count, step_count)]:
        raise ValueError(
            f"The trace has no step {invalid[0]!r}. Use values of at from 0 to {step_count - 1}."
        )
    return [int(k) % step_count for k in at]


def build_result_frames(
    result: Any, at: Sequence[Any] | None, split_steps: bool, aspect: Aspect | None
) -> list[list[Scene]]:
    """Return the frames of a traced result or a solution path, each as one scene per panel."""
    if split_steps:
        _check_splittable(getattr(result, "distance_", result))
    if hasattr(result, "mus"):  # isinstance would import scikit-learn, which is slow
        return _build_path_frames(result, at, aspect)
    if isinstance(result, PlaneHull):
        if at is None:
            step_indices = select_hull_steps(result)
        else:
            step_indices = select_steps(len(require_trace(result)), at)
        return [[trace(result, step=k).scene] for k in step_indices]
    if isinstance(result, EnclosingEllipsoid):
        records = require_trace(result)
        step_indices = select_steps(len(records), at)
        return [[build_ellipsoid_scene(records[k].ellipsoid, aspect, k)] for k in step_indices]
    column_names = tuple(getattr(result, "feature_names_in_", ())) or None
    result = getattr(result, "ball_", None) or getattr(result, "distance_", result)
    if not isinstance(result, Distance | EnclosingBall):
        raise ValueError(
            f"A source of type {type(result).__name__} has no steps to show. Pass a result that "
            "was computed with trace=True, a solution path, or a list of results or pictures."
        )
    step_indices = select_steps(len(require_trace(result)), at)
    point = result.points and result.points[0] if isinstance(result, Distance) else result.center
    if point is None or len(point) not in (2, 3):  # None under a kernel
        return [[chart] for chart in build_bounds_charts(result, step_indices)]
    if isinstance(result, Distance) and len(point) == 2:
        frames = DistanceFrames(result, column_names)
        return frames.build_frames(step_indices, at is None, split_steps)
    if isinstance(result, EnclosingBall):
        return [[build_ball_frame(result, k, aspect)] for k in step_indices]
    return [[trace(result, step=k, aspect=aspect).scene] for k in step_indices]


def _check_splittable(result: object) -> None:
    is_gilbert_run = isinstance(result, Distance) and result.method == "gilbert"
    if not is_gilbert_run or get_result_dimension(cast(Distance, result)) != 2:
        raise ValueError(
            "split_steps=True needs a 2-D result of distance(..., method='gilbert', trace=True). "
            "Omit split_steps."
        )


def to_scene(item: Any, aspect: Aspect | None) -> Scene:
    """Return the scene of a picture or sketch, or the default scene of a result, body or model."""
    if isinstance(scene := getattr(item, "scene", item), Scene):
        return scene
    if isinstance(item, Distance):
        return distance(item, aspect=aspect).scene
    if isinstance(item, EnclosingBall):
        return ball(item, aspect=aspect).scene
    if isinstance(item, EnclosingEllipsoid):
        return ellipsoid(item, aspect=aspect).scene
    if hasattr(item, "fit"):
        return margin(item, aspect=aspect).scene
    if hasattr(item, "support"):
        return hull(item, aspect=aspect).scene
    raise ValueError(
        f"An item of type {type(item).__name__} is not a frame. Pass pictures, sketches, results, "
        "bodies or fitted estimators, or pass a function draw= that converts each item to one."
    )


def _build_path_frames(
    solution_path: SolutionPath, mus: Sequence[float] | None, aspect: Aspect | None
) -> list[list[Scene]]:
    """Return a frame per mu: the classifier, and the chart of the weights with a cursor at mu."""
    weights_chart = path(solution_path).scene
    assert weights_chart.chart_axes is not None
    weights = np.concatenate(
        [mark.xy[:, 1] for mark in weights_chart.marks if mark.name.endswith("_weights")]
    )
    cursor_ys = 1.06 * np.nanmin(weights), 1.06 * np.nanmax(weights)  # inside the class labels
    if mus is None:
        # The margin is 0 where the hulls touch, so that end of the path is excluded.
        ends_touching = solution_path.end == "touching"
        axis_start, axis_end = weights_chart.chart_axes[0].limits
        last_mu = axis_end if ends_touching else solution_path.mus[-1]
        mus = np.geomspace(
            axis_start, last_mu, _PATH_FRAME_COUNT, endpoint=not ends_touching
        ).tolist()
    frames = []
    for mu in mus:
        title = LibraryText(f"The SVM at {format_mu(mu)}")
        picture = margin(solution_path.at(mu=mu), *solution_path.training_data, aspect=aspect)
        classifier = Sketch.of(picture, title).drop(*_OMITTED_PATH_ARTISTS, missing_ok=True)
        chart = weights_chart.copy()
        chart.add(LineMark("cursor", "ink.stroke", np.array([[mu, y] for y in cursor_ys])))
        frames.append([classifier, chart])
    return frames
