"""Rendering of a scene with matplotlib. Lengths are in typographic points."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D, Bbox, BboxTransformTo, offset_copy
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from polydist._utils.arrays import Vector
from polydist.plot._render.fonts import create_text_measurer, get_text_properties
from polydist.plot._render.label_placement import LabelPosition
from polydist.plot._render.layout import Inset, Layout, TextMeasurer, compute_layout
from polydist.plot._render.legend import (
    MAX_VECTOR_MARKERS,
    draw_colorbar,
    draw_colormapped_nodes,
    draw_heatmap,
    draw_image,
    draw_marker_legend,
    measure_legend_height,
)
from polydist.plot._render.picture import DPI, Picture, use_default_rc_params
from polydist.plot._scene.localization import localize_scene
from polydist.plot._scene.marks import (
    ChartAxes,
    ColormappedNodeMark,
    ColorScale,
    HeatmapMark,
    ImageMark,
    Label,
    Mark,
    PolygonMark,
    ScatterMark,
    Scene,
    has_visible_axes,
)
from polydist.plot._scene.text import unwrap_plain_numbers
from polydist.plot._scene.themes import Style, Theme
from polydist.plot._scene.transforms import Viewport

_INSET_ZORDER = 10
_HALF_DIGIT_HEIGHT = 0.33
"""As a fraction of the font size."""
_PANEL_TEXT_GAIN = 1.5
"""Text keeps its size in panels down to 2/3 of the theme's figure size, as in a row of three."""
_USER_AXES_TEXT_GAIN = 1.2
_TYPICAL_TICK_COUNT = 4
_MARGIN = 10.0
_CHART_LEFT_MARGIN = 66.0
_CHART_BOTTOM_MARGIN = 44.0
_AXIS_LENGTH_FRACTIONS = np.array([0.8, 0.64])
"""The approximate lengths of the two axes, relative to the panel that also holds their text."""


class LayoutProvider(Protocol):
    """Computes consistent layouts for the `scenes` of one panel of an animation."""

    scenes: list[Scene]

    def get_layout(
        self, scene: Scene, theme: Theme, size: Vector, measure_text: TextMeasurer
    ) -> Layout:
        """Return the layout of `scene`, which is one of `scenes`."""


class _FittedText(NamedTuple):
    """A title, subtitle or axis label after wrapping and scaling. `width` is before scaling."""

    text: str
    font_scale: float
    width: float
    height: float


type _AxisLabelFitter = Callable[[ChartAxes, int], _FittedText]


def render_scene(
    scene: Scene, theme: Theme, ax: Axes | None = None, shared_layout: LayoutProvider | None = None
) -> Picture:
    """Draw `scene` into `ax`, or into a new figure that pyplot does not manage."""
    source_scene, scene = scene, localize_scene(scene, theme)
    with use_default_rc_params():
        if ax is None:
            tick_count = _TYPICAL_TICK_COUNT if scene.chart_axes else 1
            figure = pickle.loads(
                _pickle_empty_figure(theme.size, _get_face_color(theme), tick_count)
            )
            FigureCanvasAgg(figure)
            ax = figure.axes[0]
        else:
            figure = ax.figure.figure
            if not theme.is_panel_scaled:
                theme = scale_theme_for_panels(theme, _get_axes_size(ax) / 72, _USER_AXES_TEXT_GAIN)
            if theme.background != "#FFFFFF" or theme.transparent:
                figure.set_facecolor(_get_face_color(theme))
        measure_text = create_text_measurer(theme, figure.dpi)
        layout_engine = figure.get_layout_engine()
        ax.set_axis_off()
        max_label_lengths = _get_axes_size(ax) * (1 if layout_engine else _AXIS_LENGTH_FRACTIONS)
        fit_label = partial(_fit_axis_label, max_label_lengths, theme, measure_text)
        if scene.chart_axes and layout_engine:  # the engine needs the size of the tick labels
            _draw_chart_axes(ax, scene.chart_axes, theme, fit_label)
        panel_scenes = shared_layout.scenes if shared_layout else [scene]
        artists = _draw_headings(
            ax,
            scene,
            panel_scenes,
            theme,
            measure_text,
            fit_label,
            resize_axes=layout_engine is None,
        )
        if layout_engine:
            layout_engine.execute(figure)
        get_layout = shared_layout.get_layout if shared_layout else compute_layout
        layout = get_layout(scene, theme, _get_axes_size(ax), measure_text)
        if layout.axes:
            _draw_chart_axes(ax, layout.axes, theme, fit_label)
        _set_shear(ax, layout.viewport.shear)
        if not scene.chart_axes or (scene.view and scene.view.is_equal):
            _apply_viewport(ax, layout.viewport)

        artists |= draw_layout(ax, scene, layout, theme)
        if any(isinstance(mark, HeatmapMark) for mark in scene.marks):
            _restore_heading_positions(ax, artists)
        if scene.legend:
            offset = 18 * theme.text_scale if scene.chart_axes else 0.0
            if layout.axes and layout.axes[0].label:
                offset = _CHART_BOTTOM_MARGIN * theme.text_scale + fit_label(layout.axes, 0).height
            width = _get_axes_size(ax)[0]
            if isinstance(scene.legend, ColorScale):
                artists |= draw_colorbar(ax, scene.legend, theme, offset, width, measure_text)
            else:
                artists |= draw_marker_legend(ax, scene.legend, theme, offset, width, measure_text)
    return Picture(figure, ax, artists, source_scene)


def draw_layout(ax: Axes, scene: Scene, layout: Layout, theme: Theme) -> dict[str, Artist]:
    """Draw the marks, the inset and the labels of `layout`, and return their artists by name."""
    artists: dict[str, Artist] = {}
    for mark, style in layout.marks:
        if isinstance(mark, HeatmapMark) and isinstance(scene.legend, ColorScale):
            artists[mark.name] = draw_heatmap(ax, mark, style, scene.legend, theme)
        elif isinstance(mark, ColormappedNodeMark) and isinstance(scene.legend, ColorScale):
            artists[mark.name] = draw_colormapped_nodes(ax, mark, style, scene.legend, theme)
        else:
            artists[mark.name] = _draw_mark(ax, mark, style)
        if isinstance(mark, ImageMark):
            artists[f"{mark.name}_pixels"] = draw_image(ax, mark, style, theme)
    if layout.inset:
        artists |= _draw_inset(ax, layout.inset, theme)
    for label, position in layout.labels:
        artists[label.name] = _draw_label(ax, label, position, theme)
    return artists


def scale_theme_for_panels(
    theme: Theme, panel_inches: ArrayLike, gain: float = _PANEL_TEXT_GAIN
) -> Theme:
    """Scale `theme` to the mean panel size `panel_inches`, so that all panels share font sizes."""
    return theme.scale_for_panel(min(1.0, gain * float(np.divide(panel_inches, theme.size).min())))


def create_figure(theme: Theme, size: tuple[float, float]) -> Figure:
    """Return an empty figure of `size` inches that pyplot does not manage."""
    figure = Figure(size, DPI, facecolor=_get_face_color(theme))
    FigureCanvasAgg(figure)
    return figure


@lru_cache(maxsize=64)
def _pickle_empty_figure(
    size: tuple[float, float], face_color: ColorType, tick_count: int
) -> bytes:
    """Return a figure with one axes and its ticks. Unpickling is faster than creating it."""
    ax = Figure(size, DPI, facecolor=face_color).add_axes((0, 0, 1, 1))
    ax.xaxis.get_major_ticks(tick_count)
    ax.yaxis.get_major_ticks(tick_count)
    return pickle.dumps(ax.figure)


def _get_face_color(theme: Theme) -> tuple[float, float, float, float]:
    return to_rgba(theme.background, 0 if theme.transparent else 1)


def _get_axes_size(ax: Axes) -> Vector:
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.multiply(box.size, 72 / ax.figure.dpi, dtype=np.float64)


def _draw_headings(
    ax: Axes,
    scene: Scene,
    panel_scenes: Sequence[Scene],
    theme: Theme,
    measure_text: TextMeasurer,
    fit_label: _AxisLabelFitter,
    resize_axes: bool,
) -> dict[str, Artist]:
    """Draw the subtitle above `ax`, and the title above the subtitle.

    Space is reserved for the tallest title, subtitle and legend among `panel_scenes`. With
    `resize_axes`, `ax` shrinks so that it fits in its original box together with all its text.
    """
    margin = _MARGIN * theme.mark_scale
    width, height = _get_axes_size(ax)
    left = bottom = 0.0
    has_axes = has_visible_axes(scene.chart_axes) and scene.view_options.get("axes", True)
    if resize_axes and scene.chart_axes and has_axes:
        tick_labels = scene.chart_axes[1].ticks.values()
        tick_width = max((measure_text(text, "ink.note")[0] for text in tick_labels), default=0)
        left = max(_CHART_LEFT_MARGIN * theme.text_scale, tick_width + 30 * theme.text_scale)
        left += fit_label(scene.chart_axes, 1).height
        bottom = _CHART_BOTTOM_MARGIN * theme.text_scale + fit_label(scene.chart_axes, 0).height
    right = margin * (2 if scene.chart_axes else 1)
    if resize_axes and (legends := [other.legend for other in panel_scenes if other.legend]):
        legend_width = width - margin - left - right
        has_x_label = scene.chart_axes and scene.chart_axes[0].label
        bottom = (1 if has_x_label else 0.4) * bottom + max(
            measure_legend_height(legend, theme, legend_width, measure_text) for legend in legends
        )
    max_width = width - 2 * margin * resize_axes

    def fit_heading(text: str, role: str) -> _FittedText:
        text = _wrap_text(unwrap_plain_numbers(text), role, max_width / 0.85, measure_text)
        text_width, text_height = measure_text(text, role)
        font_scale = min(
            1.0, 0.99 * max_width / max(text_width, 1.0), 0.2 * height / max(text_height, 1.0)
        )
        # The height follows the line count and not the glyphs, so that adjacent panels align.
        font_size = theme.resolve_style(role).size
        full_height = max((1.15 * text.count("\n") + 1) * font_size, text_height - 0.4 * font_size)
        return _FittedText(text, font_scale, text_width, full_height * font_scale)

    artists: dict[str, Artist] = {}
    y_offset = (10 if scene.chart_axes else 4) * theme.mark_scale
    for name, role in ("note", "secondary.note"), ("title", "ink.title"):
        texts = {getattr(other, name) for other in panel_scenes} - {""}
        y_offset += max((fit_heading(text, role).height for text in texts), default=0)
        if getattr(scene, name):
            heading = fit_heading(getattr(scene, name), role)
            style = theme.resolve_style(role)
            artists[name] = ax.annotate(
                heading.text,
                xy=(0, 1),
                xytext=(-left, y_offset - heading.height + 0.27 * style.size * heading.font_scale),
                xycoords="axes fraction",
                textcoords="offset points",
                **get_text_properties(replace(style, size=style.size * heading.font_scale)),
            )
        y_offset += 5 * theme.mark_scale * bool(texts)
    if resize_axes:
        x, y = margin + left, margin / 2 + bottom
        top = y_offset + 0.6 * margin
        inner_box = Bbox([[x / width, y / height], [1 - right / width, 1 - top / height]])
        ax.set_position(inner_box.transformed(BboxTransformTo(ax.get_position(original=True))))
        ax.set_in_layout(True)  # otherwise a notebook's tight bounding box excludes the axes
    return artists


def _fit_axis_label(
    max_lengths: Vector, theme: Theme, measure_text: TextMeasurer, axes: ChartAxes, index: int
) -> _FittedText:
    """Fit the label of ``axes[index]`` along its axis. `height` is the excess over one line."""
    text = _wrap_text(axes[index].label, "ink.label", max_lengths[index] / 0.85, measure_text)
    line_count = text.count("\n") + 1
    length = max(measure_text(text, "ink.label")[0], 1.0)
    font_scale = min(1.0 if line_count == 1 else 0.85, max_lengths[index] / length)
    excess_height = max(1.1 * (line_count * font_scale - 1), 0) * theme.text_size
    return _FittedText(text, font_scale, length, excess_height)


def _wrap_text(text: str, role: str, max_width: float, measure_text: TextMeasurer) -> str:
    """Split each line wider than `max_width` at its most central space outside mathtext."""
    if "\n" in text:
        lines = text.split("\n")
        return "\n".join(_wrap_text(line, role, max_width, measure_text) for line in lines)
    if measure_text(text, role)[0] <= max_width:
        return text
    space_indices = [
        i
        for i, character in enumerate(text)
        if character == " " and text[:i].replace(r"\$", "").count("$") % 2 == 0
    ]
    if not space_indices:
        return text
    index = min(space_indices, key=lambda i: abs(2 * i - len(text)))
    return _wrap_text(f"{text[:index]}\n{text[index + 1 :]}", role, max_width, measure_text)


def _restore_heading_positions(ax: Axes, artists: dict[str, Artist]) -> None:
    """Move the title and subtitle back to the left edge after a heatmap has narrowed `ax`."""
    shift = (ax.get_position().x0 - ax.get_position(original=True).x0) * ax.figure.bbox.width
    for heading in artists.get("title"), artists.get("note"):
        if isinstance(heading, Annotation):
            x, y = heading.get_position()
            heading.set_position((x - shift * 72 / ax.figure.dpi, y))


def _apply_viewport(ax: Axes, viewport: Viewport) -> None:
    ax.set(xlim=(viewport.low[0], viewport.high[0]), ylim=(viewport.low[1], viewport.high[1]))
    if viewport.data_per_point > 1e-30:
        ax.set_aspect("equal")
    else:  # set_aspect clamps data ranges to at least 1e-30
        ax.set_box_aspect(viewport.size[1] / viewport.size[0])


def _set_shear(ax: Axes, shear: float) -> None:
    """Prepend the shear to ``ax.transData``, so that all artists stay in data coordinates."""
    if "clear" in vars(ax):  # an earlier call set a shear
        del ax.clear
        ax.transData = ax.transScale + (ax.transLimits + ax.transAxes)
    if shear:
        ax.transData = Affine2D.from_values(1, -shear, 0, 1, 0, 0) + ax.transData
        vars(ax)["clear"] = partial(_clear_sheared_axes, ax)  # `Axes.clear` keeps ``transData``


def _clear_sheared_axes(ax: Axes) -> None:
    _set_shear(ax, 0)
    ax.clear()


def _draw_chart_axes(
    ax: Axes, chart_axes: ChartAxes, theme: Theme, fit_label: _AxisLabelFitter
) -> None:
    spine = theme.resolve_style("secondary.leader")
    tick_style = replace(theme.resolve_style("ink.note"), zorder=0)
    label_style = theme.resolve_style("ink.label")
    x_spec, y_spec = chart_axes
    ax.set_axis_on()
    scales = ["log" if spec.log else "linear" for spec in chart_axes]
    if scales != [ax.get_xscale(), ax.get_yscale()]:  # setting a scale is slow
        ax.set(xscale=scales[0], yscale=scales[1])
    ax.minorticks_off()
    for index, (axis, spec) in enumerate([(ax.xaxis, x_spec), (ax.yaxis, y_spec)]):
        tick_labels = list(spec.ticks.values())
        axis.set_ticks(list(spec.ticks), tick_labels, **get_text_properties(tick_style))
        label = fit_label(chart_axes, index)
        # A legend can make the axis shorter than `fit_label` assumes.
        max_scale = (_get_axes_size(ax)[index] + _MARGIN * theme.mark_scale) / label.width
        style = replace(label_style, size=label_style.size * min(label.font_scale, max_scale))
        axis.label.set(text=label.text, **get_text_properties(style))
        axis.labelpad = (4, 7)[index] * theme.mark_scale
        axis.grid(False)
        if spec.grid_values:  # grid lines between the ticks belong to invisible minor ticks
            minor_values = [value for value in spec.grid_values if value not in spec.ticks]
            if minor_values:
                axis.set_ticks(minor_values, minor=True)
                axis.set_tick_params(which="minor", length=0)
            axis.grid(which="both", color=theme.palette["grid"].line_color, linewidth=0.5)
    ax.set(xlim=x_spec.limits, ylim=y_spec.limits, facecolor=_get_face_color(theme), axisbelow=True)
    tick_length = 3.5 * theme.mark_scale
    ax.tick_params(color=spine.color, width=spine.line_width, length=tick_length, pad=tick_length)
    # Aligned by their tops, labels with and without a descender would have different baselines.
    if not any("$" in text or "\n" in text for text in x_spec.ticks.values()):
        ax.xaxis.set_tick_params(pad=tick_length + 2.4 * _HALF_DIGIT_HEIGHT * tick_style.size)
        for tick in ax.xaxis.get_major_ticks():
            tick.label1.set_verticalalignment("baseline")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["bottom", "left"]].set_visible(has_visible_axes(chart_axes))
    ax.spines[:].set(color=spine.color, linewidth=spine.line_width)
    if x_spec.drawn_fraction < 1:
        low, high = x_spec.limits
        ax.spines["bottom"].set_bounds(low, low + x_spec.drawn_fraction * (high - low))
        ax.xaxis.label.set_x(x_spec.drawn_fraction / 2)


def _draw_mark(ax: Axes, mark: Mark, style: Style) -> Artist:
    # matplotlib multiplies dash lengths by the line width, so they are divided by it here.
    artist: Artist
    if isinstance(mark, PolygonMark):
        artist = Polygon(
            mark.xy,
            facecolor=to_rgba(style.color, style.fill_alpha),
            edgecolor=style.color,
            linewidth=style.line_width,
            joinstyle="round",
        )
        if style.dashes:
            artist.set_linestyle((0, [dash / style.line_width for dash in style.dashes]))
    elif isinstance(mark, ScatterMark):
        artist = Line2D(
            mark.xy[:, 0],
            mark.xy[:, 1],
            linestyle="none",
            marker=style.marker,
            markersize=style.size,
            markerfacecolor=style.face_color,
            markeredgecolor=style.edge_color,
            markeredgewidth=style.line_width,
            rasterized=len(mark.xy) > MAX_VECTOR_MARKERS,
            clip_on=False,
        )
    else:
        artist = Line2D(mark.xy[:, 0], mark.xy[:, 1], color=style.color, linewidth=style.line_width)
        artist.set(solid_capstyle="butt", solid_joinstyle="round")
        if style.dashes:
            artist.set_dashes([dash / style.line_width for dash in style.dashes])
    artist.set(zorder=style.zorder, snap=False, in_layout=False, label=f"_{style.role}")
    return ax.add_artist(artist)


def _draw_label(ax: Axes, label: Label, position: LabelPosition, theme: Theme) -> Artist:
    style = theme.resolve_style(label.role)
    # Fixed single-line labels are aligned by baseline, so that those with equal y line up.
    use_baseline = label.fixed and "\n" not in label.text
    y_offset = (-_HALF_DIGIT_HEIGHT if use_baseline else style.ascender_fraction / 2) * style.size
    x, y = position.center
    return ax.text(
        x,
        y,
        label.text,
        rotation=position.angle,
        ha="center",
        ma="left",
        **get_text_properties(style),
        va="baseline" if use_baseline else "center",
        transform=offset_copy(ax.transData, ax.figure.figure, 0, y_offset, "points"),
    )


def _draw_inset(ax: Axes, inset: Inset, theme: Theme) -> dict[str, Artist]:
    disc = PolygonMark("", "", inset.boundary)
    background_style = replace(theme.resolve_style("ground.clearing"), zorder=_INSET_ZORDER)
    border_style = replace(theme.resolve_style("secondary.thin"), zorder=2 * _INSET_ZORDER)
    clip_path = Polygon(inset.boundary, transform=ax.transData)
    artists = {
        "magnifier_ground": _draw_mark(ax, disc, background_style),
        "magnifier": _draw_mark(ax, disc, border_style),
    }
    for mark, style in inset.marks:
        artist = _draw_mark(ax, mark, replace(style, zorder=style.zorder + _INSET_ZORDER))
        artist.set(clip_on=True, clip_path=clip_path)
        artists[f"magnified_{mark.name}"] = artist
    return artists
