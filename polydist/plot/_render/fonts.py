"""Font selection and text measurement, shared by both backends."""

import warnings
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text

from polydist._utils.arrays import Vector
from polydist.plot._render.layout import TextMeasurer
from polydist.plot._render.picture import DPI, use_default_rc_params
from polydist.plot._scene.themes import DEFAULT_FONT, Style, Theme

_FALLBACK_FONTS = [DEFAULT_FONT, "DejaVu Sans"]
"""Both are part of matplotlib. They supply the glyphs that the theme's font lacks."""


def get_font_properties(style: Style, font_scale: float = 1.0) -> FontProperties:
    """Return the font of the text style `style`, with its size multiplied by `font_scale`."""
    families = _get_font_families(style.font)
    return FontProperties(
        family=families, size=style.size * font_scale, math_fontfamily=style.math_font
    )


@cache
def _get_font_families(font: str) -> list[str]:
    try:
        findfont(FontProperties(family=[font]), fallback_to_default=False)
    except ValueError:
        warnings.warn(
            f"font={font!r} is not installed, so STIX is used. "
            "matplotlib.font_manager.get_font_names() lists the available fonts.",
            stacklevel=2,
        )
        return _FALLBACK_FONTS
    return list(dict.fromkeys([font, *_FALLBACK_FONTS]))


def get_text_properties(style: Style) -> dict[str, Any]:
    """Return the keyword arguments of `matplotlib.text.Text` for `style`."""
    return {
        "fontproperties": get_font_properties(style),
        "color": style.color,
        "zorder": style.zorder,
        "fontfeatures": ("-liga",),  # a ligature makes a PDF embed its font a second time
        "linespacing": 1.1,
        "label": f"_{style.role}",  # names the TikZ style; matplotlib's legends skip "_" labels
    }


def create_text_measurer(theme: Theme, dpi: float = DPI) -> TextMeasurer:
    """Return a function that maps (text, role) to the text's width and height in points."""
    resolve_style = cache(theme.resolve_style)

    def measure_text(text: str, role: str) -> Vector:
        style = resolve_style(role)
        width, height = _measure_text_extent(text, style, dpi)
        return np.array([width, height - style.ascender_fraction * style.size])

    return measure_text


@lru_cache(maxsize=4096)
@use_default_rc_params()
def _measure_text_extent(text: str, style: Style, dpi: float) -> Vector:
    properties = get_text_properties(style)
    artist = Text(text=text, figure=_get_measurement_figure(dpi), **properties)
    return np.multiply(artist.get_window_extent().size, 72 / dpi, dtype=np.float64)


@lru_cache(maxsize=4)
def _get_measurement_figure(dpi: float) -> Figure:
    return FigureCanvasAgg(Figure((1, 1), dpi)).figure
