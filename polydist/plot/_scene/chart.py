"""The scene builder for charts, and the selection of axis limits and ticks."""

import math
from typing import Literal, NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from polydist._utils.arrays import Points, Vector
from polydist.plot._scene.marks import AxisSpec, Label, Mark, ScatterMark
from polydist.plot._scene.sketch import Sketch
from polydist.plot._scene.text import as_user_text, format_number
from polydist.plot._scene.themes import resolve_role

type AxisLimits = tuple[float, float] | None


class _AxisOptions(NamedTuple):
    """The user's options for one axis, in the order of the parameters of `fit_axis`."""

    label: str
    log: bool
    limits: AxisLimits
    ticks: dict[float, str] | None


class Chart(Sketch):
    """A `Sketch` with axes, whose limits are fitted to the marks.

    Parameters
    ----------
    xlabel, ylabel : str, optional
    title, note : str, optional
        The title and the subtitle.
    log : {"", "x", "y", "xy"}
        The logarithmic axes. A series omits values <= 0 on such an axis.
    xlim, ylim : (low, high), optional
        Fixed axis limits.
    xticks, yticks : dict, optional
        The tick label for each tick value.

    Examples
    --------
    >>> from polydist import plot
    >>> chart = plot.Chart("$k$", "error", "Convergence", log="xy")
    >>> plot.draw(chart.series([1, 10, 100], [1, 0.1, 0.01], label="$1/k$"))
    Picture('Convergence')
    """

    def __init__(
        self,
        xlabel: str = "",
        ylabel: str = "",
        title: str = "",
        note: str = "",
        *,
        log: Literal["", "x", "y", "xy"] = "",
        xlim: AxisLimits = None,
        ylim: AxisLimits = None,
        xticks: dict[float, str] | None = None,
        yticks: dict[float, str] | None = None,
    ) -> None:
        super().__init__(title, note)
        if log not in ("", "x", "y", "xy"):
            raise ValueError(f"log={log!r} is invalid. Use 'x', 'y', 'xy' or ''.")
        self._axis_options = (
            _AxisOptions(as_user_text(xlabel), "x" in log, xlim, _tag_tick_labels(xticks)),
            _AxisOptions(as_user_text(ylabel), "y" in log, ylim, _tag_tick_labels(yticks)),
        )
        self._data_bounds = np.empty((0, 2))  # rows (minimum, maximum), once there is a mark
        self.add()

    def add(self, *items: Mark | Label) -> None:
        """Append marks and labels, and refit the axes."""
        super().add(*items)
        xy = np.vstack([self._data_bounds, *(item.xy for item in items if isinstance(item, Mark))])
        xy = xy[~np.isnan(xy).any(axis=1)]
        self._data_bounds = np.array([xy.min(axis=0), xy.max(axis=0)]) if len(xy) else xy
        x_axis, y_axis = (fit_axis(self._data_bounds[:, i], *self._axis_options[i]) for i in (0, 1))
        self.chart_axes = x_axis, y_axis

    def series(
        self, x: ArrayLike, y: ArrayLike, role: str = "", label: str = "", name: str = ""
    ) -> Self:
        """Add the curve of `y` against `x`, with its label near the end.

        The default `role` cycles through ``run0`` to ``run7``, which also draw up to 5 markers.
        """
        role = resolve_role(role or f"run{len(self.series_data) % 8}", "curve")
        name = name or self._generate_name("series")
        xy = self._stack_columns(x, y)
        self.record_series(label or name, xy)
        self.curve(xy, role, label, name)
        xy = xy[~np.isnan(xy[:, 0])]
        if role.startswith("run") and role.endswith(".curve") and len(xy):
            positions = np.log(xy[:, 0]) if self._axis_options[0].log else xy[:, 0]
            # The offset depends on the series index, so that markers of different series alternate.
            fractions = (np.arange(5) + 1 - 0.17 * (int(role[3]) % 5)) / 5
            targets = positions.min() + np.ptp(positions) * fractions
            rows = np.unique(np.abs(positions - targets[:, None]).argmin(axis=1))
            self.add(ScatterMark(f"{name}_marks", role.replace("curve", "iterates"), xy[rows]))
        return self

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, role: str = "secondary", name: str = ""
    ) -> Self:
        """Fill the area between the curves `low` and `high`, such as two quartiles."""
        xy = np.vstack([self._stack_columns(x, low), self._stack_columns(x, high)[::-1]])
        return self.polygon(xy[~np.isnan(xy[:, 0])], resolve_role(role, "wash"), name=name)

    def bars(
        self,
        x: ArrayLike,
        heights: ArrayLike,
        role: str = "positive",
        width: float = 0.7,
        name: str = "",
    ) -> Self:
        """Add a bar from 0 to ``heights[i]`` at each ``x[i]``. Both axes must be linear."""
        if any(options.log for options in self._axis_options):
            raise ValueError("Bars start at 0, which a logarithmic axis cannot show. Use series.")
        xy = self._stack_columns(x, heights)
        name = name or f"bars{len(self.series_data)}"
        self.record_series(name, xy)
        for i, (center, top) in enumerate(xy):
            vertices = np.array([center + width / 2 * np.array([-1, 1, 1, -1]), [0, 0, top, top]]).T
            self.polygon(vertices, resolve_role(role, "bar"), name=f"{name}_{i}")
        return self

    def _stack_columns(self, x: ArrayLike, y: ArrayLike) -> Points:
        """Return rows (x, y), with NaN in the rows that the axes cannot show."""
        xy = np.column_stack(np.broadcast_arrays(np.ravel(x), np.ravel(y))).astype(np.float64)
        is_log = np.array([options.log for options in self._axis_options])
        xy[(~np.isfinite(xy) | (is_log & (xy <= 0))).any(axis=1)] = np.nan
        return xy

    def _compute_clip_box(self) -> tuple[Vector, Vector]:
        """Return the user's limits on each axis that has them, and otherwise the data bounds."""
        assert self.chart_axes is not None
        low, high = np.transpose([axis.limits for axis in self.chart_axes])
        data_low, data_high = self._data_bounds if len(self._data_bounds) else (low, high)
        is_fixed = [options.limits is not None for options in self._axis_options]
        return np.where(is_fixed, low, data_low), np.where(is_fixed, high, data_high)


def _tag_tick_labels(ticks: dict[float, str] | None) -> dict[float, str] | None:
    return ticks and {value: as_user_text(text) for value, text in ticks.items()}


def fit_axis(
    values: Vector,
    label: str,
    log: bool = False,
    limits: AxisLimits = None,
    ticks: dict[float, str] | None = None,
) -> AxisSpec:
    """Return an axis whose limits default to the padded range of `values`, with round ticks."""
    if limits is not None and not (0 if log else -math.inf) < limits[0] < limits[1] < math.inf:
        raise ValueError(
            f"The axis limits {limits} are invalid. Pass finite values with low < high, "
            "both > 0 on a logarithmic axis."
        )
    if log and limits is None and (values <= 0).any():
        raise ValueError(
            f"A logarithmic axis cannot show the coordinate {values.min():g}. Use values > 0."
        )
    bounds = np.array(limits or ([values.min(), values.max()] if len(values) else [1, 10]), float)
    low, high = np.log10(bounds) if log else bounds
    if limits is None:
        padding = 0.04 * (high - low) or 0.5 * (1 if log else abs(low) or 1)
        low, high = low - padding * (log or low != 0), high + padding
    if not log:
        if ticks is None:
            label, ticks = _compute_linear_ticks(label, low, high)
        return AxisSpec(label, (low, high), ticks, log=False)
    if ticks is None:
        exponents = range(math.floor(high), math.ceil(low) - 1, -math.ceil((high - low) / 6))
        use_decimal = low > -3 and high < 5
        ticks = {10.0**e: f"{10.0**e:,g}" if use_decimal else f"$10^{{{e}}}$" for e in exponents}
        if len(ticks) < 2:
            label, ticks = _compute_linear_ticks(label, 10**low, 10**high)
    return AxisSpec(label, (10**low, 10**high), ticks, log=True)


def _compute_linear_ticks(label: str, low: float, high: float) -> tuple[str, dict[float, str]]:
    """Return the axis label and the ticks. A common offset or power of ten moves to the label."""
    exponent = math.floor(math.log10(high - low))
    offset = round(low, -exponent - 1) if abs(low) > 1e4 * (high - low) else 0.0
    scale = 10.0**exponent
    scaled_low, scaled_high = (low - offset) / scale, (high - offset) / scale
    is_plain = -3 <= exponent <= 3 or (exponent > 0 and max(-low, high) < 1e6)
    max_intervals = 5 if is_plain and exponent > 3 else 6  # long tick labels need more space
    scaled_ticks = MaxNLocator(max_intervals, steps=[1, 2, 5, 10]).tick_values(
        scaled_low, scaled_high
    )
    display_scale = scale if is_plain else 1.0
    separator = "" if 1400 < low < high < 2200 else ","  # such values may be years
    ticks = {  # adding 0.0 converts -0.0 to 0.0
        offset + tick * scale: f"{round(tick, 6) * display_scale + 0.0:{separator}.8g}".replace(
            "-", "−"
        )
        for tick in scaled_ticks
        if scaled_low - 1e-9 <= tick <= scaled_high + 1e-9
    }
    if offset:
        label += f" ${'-' if offset > 0 else '+'} {format_number(abs(offset), 15)}$"
    if display_scale != scale:
        label += f", in units of $10^{{{exponent}}}$"
    return label, ticks
