"""The axes and the legend around the plot area of an SVG panel. Lengths are in page units."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from polydist._utils.arrays import Vector
from polydist.plot._render.fonts import create_text_measurer
from polydist.plot._render.legend import create_colormap
from polydist.plot._render.svg_paths import SvgAttributes, render_mark, render_text, to_screen
from polydist.plot._scene.chart import fit_axis
from polydist.plot._scene.marks import ChartAxes, ColorScale, MarkerLegend, ScatterMark
from polydist.plot._scene.text import to_alt_text
from polydist.plot._scene.themes import Theme
from polydist.plot._scene.transforms import Viewport

_AXIS_HEIGHT = 46.0
_LEGEND_HEIGHT = 40.0
_TICK_LENGTH = 3.5
_COLORBAR_CELL_COUNT = 32


class PlotArea(NamedTuple):
    """The top left corner and the size of the part of a panel that the viewport fills."""

    origin: Vector
    size: Vector


def compute_plot_area(panel_size: Vector, y_limits: Vector | None, has_legend: bool) -> PlotArea:
    """Reserve space for a legend, and for axes if the approximate `y_limits` are given."""
    left = right = bottom = 1.0
    if y_limits is not None:
        tick_labels = map(to_alt_text, fit_axis(y_limits, "").ticks.values())
        left = min(40 + 7 * max(map(len, tick_labels), default=0), panel_size[0] / 3)
        right, bottom = 10.0, _AXIS_HEIGHT
    bottom += _LEGEND_HEIGHT * has_legend
    return PlotArea(np.array([left, 1.0]), panel_size - [left + right, 1 + bottom])


def render_axes(
    axes: ChartAxes, viewport: Viewport, area: PlotArea, theme: Theme
) -> list[SvgAttributes]:
    """Return the spines, ticks and labels, in the coordinates of the plot area."""
    measure_text = create_text_measurer(theme)
    tick_style, label_style = theme.resolve_style("ink.note"), theme.resolve_style("ink.label")
    viewport = replace(viewport, shear=0)  # the tick values are already sheared
    width, height = area.size
    paths = []
    spines = f"M0 0V{height}H{width}"
    for i, axis in enumerate(axes):
        previous_position = -np.inf
        for value, text in axis.ticks.items():
            position = to_screen(viewport, np.array([[value, value]]))[0, i]
            text_width, text_height = measure_text(text, "ink.note")
            is_overlapping = abs(position - previous_position) < (text_width, text_height)[i] + 6
            if is_overlapping or not 0 <= position <= area.size[i]:
                continue
            previous_position = position
            if i == 0:
                spines += f"M{position:.1f} {height}v{_TICK_LENGTH}"
                center = min(position, width + 9 - text_width / 2), height + 14
            else:
                spines += f"M0 {position:.1f}h{-_TICK_LENGTH}"
                center = -7 - text_width / 2, max(position, text_height / 2)
            paths.append(render_text(f"{'xy'[i]}_tick", text, tick_style, center))
        font_scale = min(1.0, area.size[i] / (measure_text(axis.label, "ink.label")[0] or 1.0))
        style = replace(label_style, size=round(label_style.size * font_scale, 1))
        center = (10 - area.origin[0], height / 2) if i else (width / 2, height + 35)
        paths.append(render_text(f"{'xy'[i]}_label", axis.label, style, center, 90 * i))
    color = theme.palette["secondary"].line_color
    return [{"data-name": "axes", "d": spines, "fill": "none", "stroke": color}, *paths]


def render_legend(
    legend: ColorScale | MarkerLegend, area: PlotArea, theme: Theme
) -> list[SvgAttributes]:
    """Return a centred legend below the plot area, in the coordinates of that area."""
    measure_text = create_text_measurer(theme)
    style = theme.resolve_style("ink.note")
    width, y = area.size[0], area.size[1] + 14
    paths = []
    if isinstance(legend, MarkerLegend):
        entry_widths = [measure_text(text, "ink.note")[0] + 28 for _, text in legend.entries]
        x = (width - sum(entry_widths)) / 2
        for (role, text), entry_width in zip(legend.entries, entry_widths, strict=True):
            marker_style = theme.resolve_style(role)
            marker_style = replace(marker_style, size=0.7 * min(marker_style.size, 18))
            xy = np.array([[x + 9, y]])
            paths.append(render_mark(ScatterMark("legend", role, xy), marker_style, xy))
            paths.append(render_text("legend", text, style, (x + 5 + entry_width / 2, y)))
            x += entry_width
        return paths
    bar_width = min(200.0, 0.6 * width)
    left, cell_width = (width - bar_width) / 2, bar_width / _COLORBAR_CELL_COUNT
    colors = create_colormap(legend, theme)(np.linspace(0, 1, _COLORBAR_CELL_COUNT))
    for i, color in enumerate(colors):  # each cell extends to the end, which avoids seams
        x = left + i * cell_width
        cell = f"M{x:.1f} {y - 7}H{left + bar_width:.1f}v9H{x:.1f}z"
        paths.append({"data-name": "colorbar", "d": cell, "fill": to_hex(color)})
    for value, text in legend.ticks.items():
        x = left + bar_width * (value - legend.low) / (legend.high - legend.low)
        paths.append(render_text("colorbar_tick", text, style, (x, y + 13)))
    x = left - 10 - measure_text(legend.label, "ink.note")[0] / 2
    return [*paths, render_text("colorbar_label", legend.label, style, (x, y - 3))]
