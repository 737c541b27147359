"""`plot.curves` and `plot.profile`: charts of the result of `polydist.experiments.compare`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist._ball.methods import BALL_METHODS
from polydist._distance.methods import ALL_DISTANCE_METHODS
from polydist._utils.arrays import Points, Vector
from polydist._utils.output import format_count
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.convergence import (
    MAX_CHART_SERIES,
    add_error_series,
    assign_series_styles,
    build_error_axis,
)
from polydist.plot._figures.traced_results import format_method_label
from polydist.plot._render.picture import Picture
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.marks import AxisSpec, Label, LineMark, MarkerLegend, ScatterMark, Scene
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.text import format_name, format_number
from polydist.plot._scene.themes import ThemeLike, get_color_name
lazy from polydist.experiments import Comparison
lazy from polydist.experiments._comparison import AccuracyName, CostName
lazy from polydist.experiments._trial import COST_LABELS

_LABEL_PADDING = 0.2
"""The fraction by which the cost axis is extended for the labels at the ends of the curves."""
_MAX_LABELED_SERIES = 4
_MAX_TIE_RATIO = 1.05
"""Two costs whose ratio is at most this are reported as a tie."""


def curves(
    result: Comparison,
    by: CostName = "iteration",
    *,
    show: Literal["error", "gap"] = "error",
    instance: str | None = None,
    methods: Sequence[str] | None = None,
    log: Literal["xy", "y"] = "xy",
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Plot each method's median error and its quartiles against a cost.

    Parameters
    ----------
    result : Comparison
    by : {"iteration", "oracle_calls", "kernel_evaluations", "seconds"}
    show : {"error", "gap"}
    instance : str, optional
        The name of one instance. By default, the runs of all instances are pooled.
    methods : list of str, optional
        At most eight. The default is every method that records the cost `by`.
    log : {"xy", "y"}
        The logarithmic axes. A power law is straight with ``"xy"``, and a linear rate with ``"y"``.
    title, note, theme, ax
        As in `convergence`.
    **view
        ``axes``, ``grid``, ``aspect``, ``axis_labels`` and ``point_labels``: see `ViewOptions`.

    Returns
    -------
    Picture

    Examples
    --------
    >>> from polydist import plot
    >>> from polydist.experiments import compare, instances
    >>> result = compare(["gilbert", "away"], instances.zigzag(), seeds=2, max_iter=100)
    >>> plot.curves(result, "oracle_calls")
    Picture('Fewest oracle calls: away steps')
    """
    if log not in ("xy", "y"):
        raise ValueError(f"log={log!r} is invalid for an error chart. Use 'xy' or 'y'.")
    scene = _build_curves_scene(_check_comparison(result), by, show, instance, methods, log)
    return create_picture(scene, title, note, theme, ax, view)


def profile(
    result: Comparison,
    by: CostName = "iteration",
    *,
    tol: float | None = None,
    methods: Sequence[str] | None = None,
    criterion: AccuracyName = "gap",
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Plot a performance profile (Dolan and Moré).

    It shows the fraction of problems that each method solves within a factor of the lowest cost.

    Parameters
    ----------
    result : Comparison
    by : {"iteration", "oracle_calls", "kernel_evaluations", "seconds"}
    tol : float, optional
        The accuracy at which a problem counts as solved. The default is ``result.tol``.
    methods : list of str, optional
        The methods to compare, at most eight. The default is every method that records `by`.
    criterion : {"gap", "error"}
        The quantity that is compared with `tol`.
    title, note, theme, ax
        As in `convergence`.
    **view
        ``axes``, ``grid``, ``aspect``, ``axis_labels`` and ``point_labels``: see `ViewOptions`.

    Returns
    -------
    Picture

    Examples
    --------
    >>> from polydist import plot
    >>> from polydist.experiments import compare, instances
    >>> plot.profile(compare(["gilbert", "wolfe"], instances.zigzag(), seeds=2, max_iter=100))
    Picture('Most often the best: Wolfe')
    """
    return create_picture(
        _build_profile_scene(_check_comparison(result), by, tol, methods, criterion),
        title,
        note,
        theme,
        ax,
        view,
    )


def _check_comparison(result: Comparison) -> Comparison:
    if not hasattr(result, "curves"):
        raise ValueError(
            f"result must be a Comparison, got {type(result).__name__}. Pass the result of "
            "polydist.experiments.compare, or draw single runs with plot.convergence."
        )
    return result


def _build_curves_scene(
    result: Comparison,
    by: CostName,
    show: Literal["error", "gap"],
    instance: str | None,
    methods: Sequence[str] | None,
    log: str,
) -> Scene:
    """Chart the median and the quartiles of each method's error against a cost."""
    table = result.curves(by, show, instance, methods)
    runs = result.to_frame()
    runs = runs if instance is None else runs[runs["instance"] == instance]
    table = table[np.isfinite(table["median"])]
    if table.empty:
        raise ValueError(
            "No method recorded steps in most of its runs. See result.to_frame()['message']."
        )
    method_styles = _get_method_styles(result, table)
    values = table.drop(columns="method").to_numpy()
    errors = values[:, 1:]
    y_axis = build_error_axis(errors[np.isfinite(errors)], f"relative {show}")
    scene = Scene(chart_axes=(_build_cost_axis(values[:, 0], by, "x" in log, table), y_axis))
    problem_count = len(runs.groupby(["instance", "seed"]))
    medians = {}
    for series_index, (method, (name, style)) in enumerate(method_styles.items()):
        method_values = values[table["method"] == method]
        medians[name] = method_values[:, [0, 2]]
        curves = [
            method_values[:, [0, column]] for column in ((1, 2, 3) if problem_count > 1 else (2,))
        ]
        add_error_series(scene, series_index, len(method_styles), style, name, curves)
    scene.labels = [replace(label, xy=label.xy[-1:]) for label in scene.labels]
    _move_many_labels_to_legend(scene)
    scene.title = _format_curves_title(medians, by, show)
    scene.note = (
        f"Median and quartiles of {problem_count:,} problems"
        if problem_count > 1
        else "One problem"
    )
    if (
        failed_count := runs[runs["status"] == "failed"]["method"]
        .isin(methods or result.methods)
        .sum()
    ):
        scene.note += f"; {format_count(failed_count, 'run')} failed"
    return scene


def _build_profile_scene(
    result: Comparison,
    by: CostName,
    tol: float | None,
    methods: Sequence[str] | None,
    criterion: AccuracyName,
) -> Scene:
    """Chart the fraction of problems solved within a factor of the lowest cost, per method."""
    table = result.profile(by, tol, methods, criterion=criterion)
    method_styles = _get_method_styles(result, table)
    max_factor = 2 * max(table["factor"].max(), 2)
    tick_base = 2 ** math.ceil(math.log2(max_factor) / 7) if max_factor < 300 else 10
    # The labels of methods with unsolved problems need padding on the right.
    has_unsolved = table.groupby("method")["share"].max().min() < 1
    is_padded = has_unsolved and len(method_styles) <= _MAX_LABELED_SERIES
    x_axis = AxisSpec(
        f"{COST_LABELS[by]}, as a multiple of the fewest",
        (max_factor**-0.02, max_factor ** (1.55 if is_padded else 1.02)),
        {
            tick_base**exponent: f"{tick_base**exponent:,}"
            for exponent in range(int(math.log(max_factor, tick_base)) + 1)
        },
        log=True,
    )
    y_axis = AxisSpec(
        "problems solved", (-0.03, 1.14), {k / 4: f"{25 * k}%" for k in range(5)}, log=False
    )
    runs = result.to_frame()
    run_counts = runs[runs["method"].isin(list(method_styles))].groupby(["instance", "seed"]).size()
    problem_count = int((run_counts == len(method_styles)).sum())
    scene = Scene(chart_axes=(x_axis, y_axis))
    win_fractions = {}
    for series_index, (method, (name, style)) in enumerate(method_styles.items()):
        xy = table[table["method"] == method][["factor", "share"]].to_numpy()
        xy = xy[np.append(True, np.diff(xy[:, 1]) > 0)]
        step_curve = np.column_stack(
            [np.append(xy[:, 0].repeat(2)[1:], max_factor), xy[:, 1].repeat(2)]
        )
        markers = _evaluate_profile(
            xy, max_factor ** ((np.arange(4) + (series_index + 0.5) / len(method_styles)) / 4)
        )
        win_fractions[name] = xy[0, 1]
        solved_count = round(problem_count * xy[-1, 1])
        # Label the plateau, whose y value is the solved fraction.
        if solved_count < problem_count:
            text = name + f": {solved_count}/{problem_count}"  # keeps the tag of `UserText`
            anchors = np.vstack([step_curve[-1:], markers[markers[:, 1] == xy[-1, 1]]])
        # Label the rising part, since all complete curves end at 100%.
        else:
            text = name
            anchors = step_curve[:-1] if len(xy) > 1 else markers
        scene.add(
            LineMark(f"run{series_index}", f"run{style}.curve", step_curve),
            ScatterMark(f"run{series_index}_marks", f"run{style}.iterates", markers),
            Label(f"run{series_index}_label", f"run{style}.label", anchors, text),
        )
        scene.record_series(name, xy)
    best_names = [
        name for name, fraction in win_fractions.items() if fraction == max(win_fractions.values())
    ]
    _move_many_labels_to_legend(scene)
    scene.title = "No method leads"
    if len(best_names) == 1 or len(best_names) == 2 < len(method_styles):
        scene.title = f"Most often the best: {_join_lines(' and '.join(best_names))}"
    tolerance_text = format_number(result.tol if tol is None else tol)
    scene.note = (
        f"{format_count(problem_count, 'problem')}, to a relative {criterion} of ${tolerance_text}$"
    )
    return scene


def _move_many_labels_to_legend(scene: Scene) -> None:
    """Replace the labels of the series by a legend, if they are so many that colours repeat."""
    if len(scene.labels) > _MAX_LABELED_SERIES:
        entries = [
            (f"{get_color_name(label.role)}.node", _join_lines(label.text))
            for label in scene.labels
        ]
        scene.legend = MarkerLegend(entries, tuple(label.name for label in scene.labels))
        scene.labels = []


def _get_method_styles(result: Comparison, table: Any) -> dict[str, tuple[str, int]]:
    """Return the label and the style index of each method in `table`."""
    plotted_methods = table["method"].unique().tolist()
    if len(plotted_methods) > MAX_CHART_SERIES:
        raise ValueError(
            f"A chart supports at most {MAX_CHART_SERIES} methods, got {len(plotted_methods)}. "
            "Select some with methods=."
        )
    algorithms = dict(result.to_frame()[["method", "algorithm"]].to_numpy())
    styled_methods = result.methods if len(result.methods) <= MAX_CHART_SERIES else plotted_methods
    styles = dict(
        zip(
            styled_methods,
            assign_series_styles([algorithms[method] for method in styled_methods]),
            strict=True,
        )
    )
    builtin_methods = {"auto", *ALL_DISTANCE_METHODS, *BALL_METHODS}
    return {
        method: (
            format_name(format_method_label(method) if method in builtin_methods else method),
            styles[method],
        )
        for method in plotted_methods
    }


def _build_cost_axis(costs: Vector, by: str, log: bool, table: Any) -> AxisSpec:
    """Return the cost axis, padded on the right for the curve labels."""
    if not log:
        return fit_axis(np.array([0, (1 + _LABEL_PADDING) * costs.max()]), COST_LABELS[by])
    positive_costs = costs[costs > 0] if costs.any() else np.ones(1)
    low: float = positive_costs.min()
    high = positive_costs.max()
    axis = fit_axis(np.array([low, high * (high / low) ** _LABEL_PADDING]), COST_LABELS[by], log)
    ticks = axis.ticks
    # Runs this short need iteration 0, which the logarithmic axis shows at 0.5.
    if by == "iteration" and table.groupby("method")[by].max().min() <= 3:
        low = 0.5
        ticks = {0.5: "0"} | {value: text for value, text in ticks.items() if value >= 1}
    return AxisSpec(axis.label, (low, axis.limits[1]), ticks, log)


def _evaluate_profile(xy: Points, factors: Vector) -> Points:
    """Return the points at `factors` on the step function whose steps start at `xy`."""
    return np.column_stack([factors, xy[xy[:, 0].searchsorted(factors, side="right") - 1, 1]])


def _format_curves_title(medians: dict[str, Points], by: str, show: str) -> str:
    """Name the cheapest method at twice the lowest median error that two methods reach."""
    if len(medians) == 1:
        return f"The {show} of {_join_lines(next(iter(medians)))}"
    target_error = 2 * sorted(xy[-1, 1] for xy in medians.values())[1]
    costs = {
        name: xy[xy[:, 1] <= target_error, 0].min(initial=math.inf) for name, xy in medians.items()
    }
    min_cost = min(costs.values())
    best_names = [name for name, cost in costs.items() if cost <= _MAX_TIE_RATIO * min_cost]
    if len(best_names) == 1 or len(best_names) == 2 < len(costs):
        return f"Fewest {COST_LABELS[by]}: {_join_lines(' and '.join(best_names))}"
    is_exact_tie = all(costs[name] == min_cost for name in best_names)
    return f"A {'' if is_exact_tie else 'near '}tie in {COST_LABELS[by]}"


def _join_lines(name: str) -> str:
    return name.replace("\n", " ")
