"""The progress of a run at each iteration: as titles, and as a chart of the two bounds."""

import numpy as np

from polydist._ball.result import EnclosingBall
from polydist._core.results import Distance
from polydist.plot._figures.traced_results import (
    compute_best_bounds,
    format_method_phrase,
    require_trace,
)
from polydist.plot._scene.chart import Chart
from polydist.plot._scene.marks import Scene
from polydist.plot._scene.text import LibraryText, find_exact_label, format_number


def format_step_title(result: Distance | EnclosingBall, k: int) -> str:
    """Return a title with the method and the iteration `k`."""
    return f"{format_method_phrase(result)}, {'round' if result.method == 'auto' else 'step'} {k:,}"


def format_step_bounds(result: Distance | EnclosingBall, k: int) -> str:
    """Return a subtitle with the best bounds up to iteration `k`."""
    trace = require_trace(result)
    if getattr(result, "intersecting", False) and k == len(trace) - 1:
        return "The distance is 0"
    return format_bounds(result, *compute_best_bounds(result, k))


def format_bounds(result: Distance | EnclosingBall, best_lower: float, best_upper: float) -> str:
    """Return a sentence that states the bounds on the distance or the radius."""
    lower, upper = _format_bound(best_lower), _format_bound(best_upper)
    quantity = _get_quantity_name(result)
    if lower == upper:
        return f"The {quantity} is {upper}"
    if best_lower > 0:
        return f"The {quantity} lies between {lower} and {upper}"
    return f"The {quantity} is at most {upper}"


def _format_bound(bound: float) -> str:
    text = f"{bound:#.4g}".rstrip(".")  # trailing zeros keep the width constant between frames
    return f"${format_number(bound, 4)}$" if "e" in text or find_exact_label(bound) else text


def build_bounds_charts(result: Distance | EnclosingBall, step_indices: list[int]) -> list[Scene]:
    """Return for each of `step_indices` a chart of the best two bounds up to that step."""
    trace = require_trace(result)
    step_count = len(trace)
    use_log = step_count > 50
    x = np.arange(step_count) + use_log
    upper_bounds = np.minimum.accumulate([step.upper for step in trace])
    bounds = np.column_stack([upper_bounds, np.maximum.accumulate([step.lower for step in trace])])
    finite_bounds = bounds[np.isfinite(bounds)]
    template = Chart(
        LibraryText("step + 1" if use_log else "step"),
        LibraryText(_get_quantity_name(result)),
        log="x" if use_log else "",
        xticks=None if step_count > 7 else {float(k): str(k) for k in range(step_count)},
    )
    template.include([[x[0], finite_bounds.min()], [x[-1], finite_bounds.max()]])
    charts: list[Scene] = []
    for k in step_indices:
        title, note = format_step_title(result, k), format_step_bounds(result, k)
        chart = template.copy(LibraryText(title), LibraryText(note))
        chart.band(x[: k + 1], bounds[: k + 1, 0], bounds[: k + 1, 1], name="gap")
        for i, (name, color_name) in enumerate([("upper", "algorithm"), ("lower", "positive")]):
            chart.series(x[: k + 1], bounds[: k + 1, i], color_name, name=name)
            if np.isfinite(bounds[k, i]):
                point = [x[k], bounds[k, i]]
                label = LibraryText(f"{name} bound")
                chart.points(point, f"{color_name}.iterates", label, f"{name}_now")
        charts.append(chart)
    return charts


def _get_quantity_name(result: Distance | EnclosingBall) -> str:
    return "distance" if isinstance(result, Distance) else "radius"
