"""`plot.convergence`: charts of the error, the duality gap or the bounds per iteration."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist._core.results import Distance
from polydist._minimize.result import Minimum
from polydist._utils.arrays import Matrix, Points, Vector
from polydist._utils.output import format_count
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.convergence_errors import (
    ErrorHistory,
    compute_error_history,
    has_coordinates,
    select_proven_rate,
)
from polydist.plot._figures.exact_results import accept_exact_result
from polydist.plot._figures.traced_results import (
    ConvergenceResult,
    as_traced_result,
    format_iteration_count,
    format_method_phrase,
    get_method_label,
    require_trace,
    resolve_step_index,
)
from polydist.plot._render.picture import Picture
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.marks import AxisSpec, Label, LineMark, PolygonMark, ScatterMark, Scene
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.text import format_name, format_number
from polydist.plot._scene.themes import ThemeLike

_METHOD_STYLES = {
    "gilbert": 0,
    "away": 1,
    "pairwise": 2,
    "wolfe": 3,
    "auto": 3,
    "kozinec": 4,
    "mdm": 5,
}
"""The preferred series style index of each built-in method."""
_METHOD_STYLES |= {"smo": 6, "gjk": 7, "badoiu_clarkson": 0, "yildirim_away": 1, "yildirim": 2}
_METHOD_STYLES |= {"frank_wolfe": 0, "core_set": 3, "welzl": 7, "clarkson": 4}
MAX_CHART_SERIES = 8
_QUARTILE_SUFFIXES = ", lower quartile", "", ", upper quartile"
_MAX_LINEAR_AXIS_STEPS = 30
"""Runs with at most this many steps get a linear iteration axis, which can show step 0."""
_ERROR_AXIS_LABELS = {
    (True, "error"): r"$(f(g_k) - f(g_{\!\star\!}))\,/\,D^2$",
    (True, "gap"): r"least duality gap$\,/\,D^2$",
    (False, "error"): r"$R_k\,/\,R_{\!\star} - 1$",
    (False, "gap"): r"(upper $-$ lower)$\,/\,R$",
}
"""The y-axis label for each pair (is a distance problem, `show`)."""


@accept_exact_result
def convergence[Name](
    runs: ConvergenceResult
    | Sequence[ConvergenceResult]
    | Mapping[Name, ConvergenceResult | Sequence[ConvergenceResult]],
    *,
    show: Literal["error", "gap", "bounds"] | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Plot the error of each iteration against a certified optimum, in any dimension.

    Parameters
    ----------
    runs : Distance, EnclosingBall, Minimum, list or dict
        A result with a trace, or a dict of up to eight by name. Several runs of one method, in
        a list, are drawn as their median and quartiles.
    show : {"error", "gap", "bounds"}, optional
        The error, the smallest duality gap so far, or the upper and lower bound of a single run.
        The default is the error, and under a kernel or for a `Minimum` the gap.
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
    >>> import polydist
    >>> run = polydist.distance([[3, 4], [-3, 2], [3, 2]], method="gilbert", trace=True)
    >>> plot.convergence(run)
    Picture('Gilbert’s algorithm converges like $1/k$')
    """
    if show not in (None, "error", "gap", "bounds"):
        raise ValueError(f"show={show!r} is unknown. Choose 'error', 'gap' or 'bounds'.")
    if hasattr(runs, "curves"):
        raise ValueError("runs is a Comparison. Draw it with plot.curves or plot.profile.")
    if isinstance(runs, Mapping):
        named_groups = [
            (format_name(name), _as_traced_results(group)) for name, group in runs.items()
        ]
    else:
        by_method: dict[str, list[ConvergenceResult]] = {}
        for run in _as_traced_results(runs):
            by_method.setdefault(get_method_label(run), []).append(run)
        named_groups = [(format_name(name), group) for name, group in by_method.items()]
    if show != "bounds":
        return create_picture(
            build_convergence_scene(named_groups, show), title, note, theme, ax, view
        )
    if [len(group) for _, group in named_groups] != [1]:
        raise ValueError("show='bounds' draws a single run. Pass one, or use show='gap'.")
    return create_picture(build_bounds_scene(named_groups[0][1][0]), title, note, theme, ax, view)


def _as_traced_results(runs: object) -> list[ConvergenceResult]:
    run_list = runs if isinstance(runs, list | tuple) else [runs]
    return [run if isinstance(run, Minimum) else as_traced_result(run) for run in run_list]


def build_convergence_scene(
    named_groups: Sequence[tuple[str, Sequence[ConvergenceResult]]], show: str | None = None
) -> Scene:
    """Chart each (label, runs) pair: one run as a curve, several as median and quartiles."""
    names = [name for name, _ in named_groups]
    groups = [group for _, group in named_groups]
    if not 0 < len(groups) <= MAX_CHART_SERIES or not all(groups):
        raise ValueError(
            f"A chart supports 1 to {MAX_CHART_SERIES} runs or non-empty lists of runs, "
            f"got {len(groups)}."
        )
    runs = [run for group in groups for run in group]
    is_distance = isinstance(runs[0], Distance)
    is_minimum = isinstance(runs[0], Minimum)
    if any(type(run) is not type(runs[0]) for run in runs):
        raise ValueError(
            "runs mixes distances and balls or minima, whose errors differ. Give each kind its own "
            "chart."
        )
    has_optimum = all(map(has_coordinates, runs))
    if show == "error" and not has_optimum:
        raise ValueError(
            "show='error' needs the exact optimum, which is unknown under a kernel and for an "
            "objective. Use show='gap'."
        )
    show = show or ("error" if has_optimum else "gap")
    histories = [[compute_error_history(run, show) for run in group] for group in groups]
    quartiles = [_compute_quartiles(group) for group in histories]
    medians = [
        group_histories[0]._replace(error=values[1])
        for group_histories, values in zip(histories, quartiles, strict=True)
    ]
    last_step = max(len(median.error) for median in medians) - 1
    x_axis = build_iteration_axis(last_step, min(len(median.error) for median in medians) <= 4)
    x_max = x_axis.limits[1]
    bound = select_proven_rate(runs, show)
    iterations = np.geomspace(max(bound.first, 1) if bound else 1, x_max, 60)
    bound_values = bound(iterations) if bound else np.array([1, 0.1])
    y_axis = build_error_axis(
        np.concatenate([[1], bound_values, *(values.ravel() for values in quartiles)]),
        "relative gap" if is_minimum else _ERROR_AXIS_LABELS[is_distance, show],
    )
    scene = Scene(
        _format_convergence_title(names, runs, medians, show), chart_axes=(x_axis, y_axis)
    )

    styles = assign_series_styles([group[0].method for group in groups])
    for series_index, (style, name, group_quartiles) in enumerate(
        zip(styles, names, quartiles, strict=True)
    ):
        quartile_curves = [_to_curve(values) for values in group_quartiles]
        visible_curves = quartile_curves if len(groups[series_index]) > 1 else quartile_curves[1:2]
        add_error_series(scene, series_index, len(groups), style, name, visible_curves)

    if bound:
        bound_curve = np.column_stack([iterations, bound_values])
        excluded_region = np.vstack(
            [bound_curve, [[x_max, y_axis.limits[1]], [iterations[0], y_axis.limits[1]]]]
        )
        scene.add(
            PolygonMark("ruled_out", "band.band", excluded_region),
            LineMark("bound", "ink.bound", bound_curve),
        )
        text = f"bound ${bound.formula}$"
        scene.add(Label("bound_label", "ink.label", bound_curve[36:52] * [1, 1.5], text))
        integer_iterations = np.arange(iterations[0], last_step + 1.0)
        scene.record_series(
            "bound", np.column_stack([integer_iterations, bound(integer_iterations)])
        )

    scale_texts = {
        format_number(history.diameter)
        for group_histories in histories
        for history in group_histories
    }
    scale_text = f" = {scale_texts.pop()}" if len(scale_texts) == 1 else ""
    if is_minimum:
        scene.note = "The difference of the best bounds so far on the minimum"
    elif is_distance:
        scene.note = rf"$f(g) = \Vert g \Vert^2/2$, and the diameter is at most $D{scale_text}$"
    elif show == "error":
        scene.note = (
            rf"$R_k$ is the smallest radius up to step $k$, and $R_{{\!\star}}{scale_text}$"
        )
    else:
        scene.note = f"The best bounds so far on the radius $R{scale_text}$"
    if bound and bound.counted is not None:
        scene.note += "\n$j$ counts the steps other than drop steps"
    if len(runs) > len(groups):
        counts = " or ".join(map(str, sorted({len(group) for group in groups})))
        scene.note += f"\nMedian and quartiles of {counts} runs"
    return scene


def add_error_series(
    scene: Scene, series_index: int, series_count: int, style: int, name: str, curves: list[Points]
) -> None:
    """Add one series to an error chart. `curves` holds one curve, or three quartile curves.

    Markers are staggered by `series_index`, so that those of different series do not coincide.
    """
    assert scene.chart_axes is not None
    x_axis, y_axis = scene.chart_axes
    median_index = len(curves) // 2
    for curve, suffix in zip(curves, _QUARTILE_SUFFIXES[1 - median_index :], strict=False):
        scene.record_series(name + suffix, curve)
    clipped = [
        np.minimum(_clip_to_axis_start(x_axis.limits[0], curve), [math.inf, y_axis.limits[1]])
        for curve in curves
    ]
    xy = clipped[median_index]
    transform = np.log if x_axis.log else np.asarray
    x_range = transform(xy[[0, -1], 0])
    marker_positions = (
        x_range[0]
        + np.ptp(x_range) * np.append(np.arange(1, 5) - 0.75 * series_index / series_count, 5) / 5
    )
    marker_indices = np.abs(transform(xy[:, 0]) - marker_positions[:, None]).argmin(axis=1)
    scene.add(
        LineMark(f"run{series_index}", f"run{style}.curve", xy),
        ScatterMark(
            f"run{series_index}_marks",
            f"run{style}.iterates",
            xy if len(xy) <= 12 else xy[np.unique(marker_indices)],
        ),
        Label(
            f"run{series_index}_label",
            f"run{style}.label",
            _compute_label_anchors(xy, x_axis.log),
            name,
        ),
    )
    if median_index:
        band = np.vstack([clipped[0], clipped[2][::-1]])
        role = f"run{style}.{'wash' if series_count < 4 else 'region'}"  # many bands are lighter
        scene.add(PolygonMark(f"run{series_index}_quartiles", role, band))


def build_bounds_scene(run: ConvergenceResult, step: int | None = None) -> Scene:
    """Chart the best upper and lower bounds found up to `step` (default: the last step)."""
    visible_count = resolve_step_index(run, step) + 1
    records = require_trace(run)
    lower = np.maximum.accumulate([record.lower for record in records])
    upper = np.minimum.accumulate([record.upper for record in records])
    quantity = {Distance: "distance", Minimum: "minimum"}.get(type(run), "radius")
    x_axis = build_iteration_axis(len(records) - 1, True)
    scene = Scene(
        f"The bounds close on the {quantity}",
        chart_axes=(x_axis, fit_axis(np.r_[lower, upper], quantity)),
    )
    lower_curve, upper_curve = (
        _clip_to_axis_start(x_axis.limits[0], _to_curve(values[:visible_count]))
        for values in (lower, upper)
    )
    scene.add(PolygonMark("between", "band.band", np.vstack([lower_curve, upper_curve[::-1]])))
    for name, color_name, xy, values in (
        ("upper", "run0", upper_curve, upper),
        ("lower", "run1", lower_curve, lower),
    ):
        anchors = xy[: max(2, round(len(xy) ** 0.5))]
        scene.add(
            LineMark(name, f"{color_name}.curve", xy),
            ScatterMark(f"{name}_marks", f"{color_name}.iterates", xy[-1:] if x_axis.log else xy),
            Label(f"{name}_label", f"{color_name}.label", anchors, f"{name} bound"),
        )
        scene.record_series(f"{name} bound", _to_curve(values[:visible_count]))
    bound_texts = [format_number(values[visible_count - 1], 4) for values in (lower, upper)]
    interval_text = (
        f"${bound_texts[0]}$"
        if bound_texts[0] == bound_texts[1]
        else f"between ${bound_texts[0]}$ and ${bound_texts[1]}$"
    )
    scene.note = f"{format_method_phrase(run)}, step {visible_count - 1}: {interval_text}"
    return scene


def _compute_quartiles(histories: list[ErrorHistory]) -> Matrix:
    """Return the three quartiles per step, as rows, up to the median run length.

    A run that has terminated is padded with its last value.
    """
    lengths = sorted(len(history.error) for history in histories)
    median_length = lengths[len(lengths) // 2]
    padded = [
        np.pad(history.error, (0, lengths[-1] - len(history.error)), "edge")[:median_length]
        for history in histories
    ]
    return np.quantile(padded, [0.25, 0.5, 0.75], axis=0)


def _clip_to_axis_start(x_min: float, xy: Points) -> Points:
    """Drop the points left of `x_min` if that is a step of the run, else move them to `x_min`."""
    xy = xy[xy[:, 0] >= x_min] if 1 <= x_min <= xy[-1, 0] else xy
    return np.column_stack([np.maximum(xy[:, 0], x_min), xy[:, 1]])


def _to_curve(values: Vector) -> Points:
    """Return the points (step index, value)."""
    return np.column_stack([np.arange(len(values)), values])


def _compute_label_anchors(xy: Points, log: bool) -> Points:
    """Return label anchors on the last 40% of the curve's arc length, in axis coordinates."""
    scaled = np.column_stack([np.log(xy[:, 0]) if log else xy[:, 0], np.log(xy[:, 1])])
    increments = np.diff(scaled, axis=0) / np.maximum(np.ptp(scaled, axis=0), 1e-300)
    arc_lengths = np.append(0, np.hypot(*increments.T).cumsum())
    x, y = (
        np.interp(np.linspace(0.6, 1, 16) * arc_lengths[-1], arc_lengths, coordinates)
        for coordinates in scaled.T
    )
    return np.column_stack([np.exp(x) if log else x, np.exp(y)])


def assign_series_styles(methods: Sequence[str]) -> list[int]:
    """Return a distinct style index per method: its preferred one, else the first unused.

    No two methods share a colour while another colour is unused.
    """
    assigned: dict[int, int] = {}
    for i in sorted(range(len(methods)), key=lambda i: methods[i] not in _METHOD_STYLES):
        candidates = [_METHOD_STYLES.get(methods[i], 1), *range(1, MAX_CHART_SERIES), 0]
        assigned[i] = next(style for style in candidates if style not in assigned.values())
    for i, style in assigned.items():  # styles 4 to 7 repeat the colours of styles 0 to 3
        used_colors = [other % 4 for other in assigned.values()]
        if style >= 4 and used_colors.count(style % 4) > 1:
            assigned[i] = next((other for other in range(4) if other not in used_colors), style)
    return [assigned[i] for i in range(len(methods))]


def build_iteration_axis(last_step: int, include_zero: bool) -> AxisSpec:
    """Return the iteration axis. If it is logarithmic, `include_zero` puts step 0 at 0.5."""
    if last_step <= _MAX_LINEAR_AXIS_STEPS:
        end = max(last_step, 2)
        ticks = range(0, end + 1, 1 if end <= 10 else 5)
        return AxisSpec("iteration $k$", (0, 1.04 * end), {k: str(k) for k in ticks}, log=False)
    powers = [10**exponent for exponent in range(int(math.log10(last_step)) + 1)]
    tick_labels = ({0.5: "0"} if include_zero else {}) | {k: f"{k:,}" for k in powers}
    return AxisSpec("iteration $k$", (min(tick_labels), last_step**1.03), tick_labels, log=True)


def build_error_axis(values: Vector, label: str) -> AxisSpec:
    """Return a logarithmic axis of whole decades that contains `values`."""
    max_exponent = math.ceil(math.log10(values.max()))
    decade_count = max(math.ceil(max_exponent + 0.2 - math.log10(values.min())), 2)
    exponents = range(max_exponent, max_exponent - decade_count - 1, -math.ceil(decade_count / 5))
    ticks = {10.0**exponent: f"$10^{{{exponent}}}$" for exponent in exponents}
    return AxisSpec(
        label,
        (10.0 ** (max_exponent - decade_count), 10 ** (max_exponent + 0.05 * decade_count)),
        ticks,
        log=True,
    )


def _format_convergence_title(
    names: list[str], runs: list[ConvergenceResult], histories: list[ErrorHistory], show: str
) -> str:
    if len(histories) > 1:
        target_error = max(history.error.min() for history in histories)
        iteration_counts = [int((history.error <= target_error).argmax()) for history in histories]
        first, second = sorted(range(len(histories)), key=iteration_counts.__getitem__)[:2]
        if iteration_counts[first] == iteration_counts[second]:
            return "The fastest runs tie"
        return f"Fewest iterations for the same {show}: " + names[first].replace("\n", " ")
    run = runs[0]
    (history,) = histories
    last_step = len(history.error) - 1
    if history.exact and len(runs) == 1 and last_step == len(require_trace(run)) - 1:
        return f"{format_method_phrase(run)} is exact after {format_iteration_count(run)}"
    if (
        last_step > _MAX_LINEAR_AXIS_STEPS
        and 0.75
        < math.log(
            history.error[last_step // 4] / history.error[last_step], last_step / (last_step // 4)
        )
        < 1.25
    ):
        return f"{format_method_phrase(run)} converges like $1/k$"
    if not last_step:
        return "The run took no step"
    if last_step > _MAX_LINEAR_AXIS_STEPS:  # the logarithmic axis starts at step 1
        ratio = history.error[1] / history.error[last_step]
        change = "stalls" if ratio < 1.5 else f"falls by a factor of ${format_number(ratio, 2)}$"
        return f"After step 1 the {show} {change}"
    factor = format_number(history.error[0] / history.error[last_step], 2)
    return f"The {show} falls by a factor of ${factor}$ in {format_count(last_step, 'step')}"
