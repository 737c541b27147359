"""`plot.path`: the weight of each point along a solution path, against mu or C."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist._utils.output import format_count
from polydist.plot._figures.compose import create_picture
from polydist.plot._render.picture import Picture
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.marks import (
    AxisSpec,
    InputPoints,
    Label,
    LineMark,
    PointGroup,
    ScatterMark,
    Scene,
)
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.text import format_names, format_number, get_default_class_names
from polydist.plot._scene.themes import ThemeLike
lazy from polydist.svm import SolutionPath

_MAX_CURVES = 200
"""The largest number of points whose weights are plotted."""
_MAX_DETAILED_COUNT = 30
"""Slope changes get markers if there are at most this many breakpoints and points."""
_MAX_FULL_SIZE_NAME_LENGTH = 38
_MIN_LOG_AXIS_RATIO = 15
"""The mu axis is logarithmic if the ratio of the last mu to the first is above this."""


def path(
    path: SolutionPath,
    *,
    against: Literal["mu", "C"] | None = None,
    names: Sequence[object] | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Plot each point's weight along a solution path, with a tick at each breakpoint.

    Weights of the positive class are drawn above the axis, and those of the negative class below.
    Against C, or over a wide range of mu, the x-axis is logarithmic and each weight is divided by
    its upper bound. Of more than 200 points, an evenly spaced sample is drawn.

    Parameters
    ----------
    path : SolutionPath
    against : {"mu", "C"}, optional
        The default is ``"mu"``, or ``"C"`` if the path has only one value of mu.
    names : sequence, optional
        The class names, in the order of ``path.classes``. The default is the class labels.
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
    >>> from polydist.svm import solution_path
    >>> X, y = [[1], [4], [5], [-1], [-2], [-3]], [1, 1, 1, 0, 0, 0]
    >>> plot.path(solution_path(X, y, kernel="linear"), against="C")
    Picture('One path contains the SVM for every $C$')
    """
    if not isinstance(path, SolutionPath):
        raise ValueError(
            f"path must be a SolutionPath, got {type(path).__name__}. "
            "Pass the result of solution_path."
        )
    if against is None:
        against = "mu" if _has_mu_range(path) else "C"
    if against not in ("mu", "C"):
        raise ValueError(f"against={against!r} is not a parameter of the path. Use 'mu' or 'C'.")
    if names is None:
        names = get_default_class_names(path.classes)
    return create_picture(
        _build_path_scene(path, against, format_names(names, 2)[::-1]), title, note, theme, ax, view
    )


def _has_mu_range(path: SolutionPath) -> bool:
    return len(path.mus) > 0 and bool(path.max_mu * (1 - 1e-9) > path.mus[0])


def _build_path_scene(path: SolutionPath, against: str, names: Sequence[str]) -> Scene:
    """Chart the signed weights. `names` holds the positive class name, then the negative."""
    event_indices = np.unique([event.row for event in path.events]).astype(np.intp)
    signed_bounds = path.caps
    indices = np.flatnonzero(signed_bounds)
    if len(indices) > _MAX_CURVES:
        indices = event_indices if len(event_indices) else indices
        indices = indices[np.unique(np.linspace(0, len(indices) - 1, _MAX_CURVES).astype(np.intp))]
    x, weights = _evaluate_at_breakpoints(path, against, indices)
    breakpoints = path.mus if against == "mu" else path.Cs
    breakpoints = breakpoints[np.diff(breakpoints, prepend=0.0) > 1e-12 * breakpoints]
    symbol = r"\mu" if against == "mu" else "C"
    log = against == "C" or x[-1] > _MIN_LOG_AXIS_RATIO * x[0]
    # Linear segments are curved on this axis, so resample them. Divide each weight by its bound.
    if log:
        grid = np.union1d(x, np.geomspace(x[0], x[-1], 300))
        weights = np.column_stack([np.interp(grid, x, column) for column in weights.T])
        x = grid
        weights = weights / np.outer(grid, np.abs(signed_bounds[indices]))
    y_label = rf"relative weight, $y_i\alpha_i/{symbol}$" if log else r"weight $y_i\alpha_i$"
    max_weight = float(np.abs(weights).max())
    x_axis = fit_axis(x, f"${symbol}$", log, (x[0], x[-1]))
    y_axis = replace(
        fit_axis(weights, y_label, limits=(-max_weight, max_weight)),
        limits=(-1.45 * max_weight, 1.35 * max_weight),
    )
    scene = Scene(
        _format_path_title(path, symbol, log),
        _format_path_subtitle(path, len(indices), len(breakpoints)),
        chart_axes=(x_axis, y_axis),
    )

    is_detailed = len(breakpoints) <= _MAX_DETAILED_COUNT
    if len(indices) <= 16:
        line_style = "curve"
    elif len(indices) <= _MAX_DETAILED_COUNT:
        line_style = "stroke"
    else:
        line_style = "thin"
    groups = []
    for sign, color_name, name in zip((1, -1), ("positive", "negative"), names, strict=True):
        is_in_class = np.sign(signed_bounds[indices]) == sign
        class_weights = weights[:, is_in_class]
        # A point label is at the last abscissa at which the point's weight is not yet small.
        is_large = np.abs(class_weights) >= 0.5 * np.abs(class_weights).max(axis=0)
        last = len(x) - 1 - is_large[::-1].argmax(axis=0)
        anchors = np.column_stack([x[last], class_weights[last, np.arange(len(last))]])
        groups.append(PointGroup(color_name, anchors, indices[is_in_class]))
        scene.add(
            LineMark(
                f"{color_name}_weights",
                f"{color_name}.{line_style}",
                _build_polylines(x, class_weights),
            )
        )
        if is_detailed and len(indices) <= _MAX_DETAILED_COUNT:
            scene.add(
                ScatterMark(
                    f"{color_name}_corners",
                    f"{color_name}.iterates",
                    _find_slope_changes(x, class_weights, breakpoints),
                )
            )
        label_x = math.sqrt(x[0] * x[-1]) if log else (x[0] + x[-1]) / 2
        label_position = np.array([[label_x, sign * 1.19 * max_weight]])
        text = name.replace("\n", " ")
        role = f"{color_name}.{'label' if len(text) <= _MAX_FULL_SIZE_NAME_LENGTH else 'small'}"
        scene.add(Label(f"{color_name}_label", role, label_position, text, fixed=True))
    scene.add(_build_breakpoint_ticks(breakpoints, y_axis, is_detailed))
    scene.input_points = InputPoints(groups, len(signed_bounds))
    return scene


def _evaluate_at_breakpoints(
    path: SolutionPath, against: str, indices: Indices
) -> tuple[Vector, Matrix]:
    """Return the breakpoints, extended into the outer segments, and the weights of `indices`."""
    Cs = path.Cs
    mus = path.mus
    weights = path.weights_of(indices)
    if against == "C":
        first, last = (Cs[0] / 2, 2 * Cs[-1]) if len(Cs) else (min(path.max_C, 1.0) / 100, 100.0)
        C_range = first, min(last, path.max_C)
        before, after = (path.weights_at(C=C)[indices] for C in C_range)
        return np.r_[C_range[0], Cs, C_range[1]], np.vstack([before, weights, after])
    if not _has_mu_range(path):
        raise ValueError("This path has only one value of mu. Draw it with against='C'.")
    last = path.max_mu * (1 - 1e-9) if path.max_mu < np.inf else 1.1 * mus[-1]
    weights = np.vstack([weights * (mus / Cs)[:, np.newaxis], path.weights_at(mu=last)[indices]])
    return np.append(mus, max(last, mus[-1])), weights


def _build_polylines(x: Vector, weights: Matrix) -> Points:
    """Return one NaN-separated polyline per column, without interior points of constant parts."""
    xy = np.full((weights.shape[1], len(x) + 1, 2), np.nan)
    xy[:, :-1, 0] = x
    xy[:, :-1, 1] = weights.T
    is_constant = np.abs(np.diff(xy[:, :, 1], axis=1)) <= 1e-12 * np.abs(xy[:, 1:, 1])
    return np.asarray(xy[~np.pad(is_constant[:, :-1] & is_constant[:, 1:], ((0, 0), (1, 1)))])


def _find_slope_changes(x: Vector, weights: Matrix, breakpoints: Vector) -> Points:
    """Return the points at which the slope of a weight changes."""
    is_distinct = np.append(True, x[1:] > x[:-1] * (1 + 1e-12))
    x = x[is_distinct]
    slopes = np.diff(weights[is_distinct], axis=0) / np.diff(x)[:, np.newaxis]
    has_slope_change = ~np.isclose(
        slopes[1:], slopes[:-1], rtol=1e-6, atol=1e-6 * np.abs(slopes).max(initial=0)
    )
    has_slope_change &= np.isclose(x[1:-1, np.newaxis], breakpoints, rtol=1e-12, atol=0).any(
        axis=1, keepdims=True
    )
    x_indices, columns = np.nonzero(has_slope_change)
    return np.column_stack([x[x_indices + 1], weights[is_distinct][x_indices + 1, columns]])


def _build_breakpoint_ticks(breakpoints: Vector, y_axis: AxisSpec, is_detailed: bool) -> LineMark:
    """Return a tick at the bottom of the chart for each breakpoint."""
    low, high = y_axis.limits
    ticks = np.full((len(breakpoints), 3, 2), np.nan)
    ticks[:, :2, 0] = breakpoints[:, np.newaxis]
    ticks[:, :2, 1] = (low, low + 0.03 * (high - low))
    return LineMark(
        "breakpoints", "algorithm.stroke" if is_detailed else "algorithm.thin", ticks.reshape(-1, 2)
    )


def _format_path_title(path: SolutionPath, symbol: str, log: bool) -> str:
    if path.end == "touching" and not len(path.Cs):
        return "The classes overlap: $w = 0$ for every $C$"
    if path.tol:
        pieces = format_count(len(path.gaps), "piece")
        return f"{pieces} keep the gap below ${format_number(path.tol)}$"
    if log:
        return f"One path contains the SVM for every ${symbol}$"
    return f"The weights are piecewise linear in ${symbol}$"


def _format_path_subtitle(path: SolutionPath, plotted_count: int, breakpoint_count: int) -> str:
    point_count = int(np.count_nonzero(path.caps))
    subtitle = "The path has no breakpoints"
    if breakpoint_count:
        subtitle = f"Ticks mark {format_count(breakpoint_count, 'breakpoint')}"
    if path.end == "touching":
        subtitle += rf"; the hulls touch at $\mu = {format_number(path.max_mu)}$"
    if plotted_count < point_count:
        subtitle += f"\n{plotted_count} of {point_count:,} points are shown"
    return subtitle
