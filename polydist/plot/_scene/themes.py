"""Themes, which resolve a role ``"<color name>.<style name>"`` to a `Style`.

The colour name selects a `PaletteEntry` of the theme or is ``#RRGGBB``, and the style name selects
one of `BASE_STYLES`. Lengths are in typographic points unless stated otherwise.
"""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast

from matplotlib.colors import is_color_like
from matplotlib.typing import ColorType

from polydist.plot._scene.palette import (
    COLOR_NAMES,
    DARK_COLORS,
    LIGHT_COLORS,
    PaletteEntry,
    build_palette,
    convert_color,
    create_palette_entry,
    merge_colors,
    mix_colors,
)
from polydist.plot._scene.theme_options import (
    as_bounded_number,
    as_figure_size,
    as_mapping,
    as_symbols,
    as_words,
    check_choice,
    read_theme_file,
)

DEFAULT_FONT = "STIXGeneral"
_MATH_FONTS = "stix", "stixsans", "cm", "dejavusans", "dejavuserif"


@dataclass(frozen=True)
class Style:
    """The drawing attributes of one role.

    Attributes
    ----------
    zorder, line_width, fill_alpha, marker, color, face_color, edge_color
        As in matplotlib. `face_color` and `edge_color` apply to markers.
    dashes : (on, off), optional
    size : float
        The marker size or the font size.
    hollow : bool
        Whether only the marker's edge is drawn.
    shrinks_when_dense : bool
        Whether the marker is scaled down in dense scatter plots.
    ascender_fraction : float
        The fraction of the font size that is empty above glyphs without an ascender.
    """

    zorder: float
    line_width: float = 0.0
    dashes: tuple[float, float] | None = None
    fill_alpha: float = 0.0
    marker: str = ""
    size: float = 0.0
    hollow: bool = False
    shrinks_when_dense: bool = False
    ascender_fraction: float = 0.0
    color: str = ""
    face_color: str = "none"
    edge_color: str = "none"
    role: str = ""
    font: str = DEFAULT_FONT
    math_font: str = "stix"

    @property
    def is_text(self) -> bool:
        """Whether the style applies to labels and not to marks."""
        return self.zorder == _TEXT_ZORDER


_TEXT_ZORDER = 30
_DASHED = (6.0, 4.0)
_DOTTED = (1.5, 3.0)
_GRAPH_EDGE_BLEND = {"link": 0.4, "thread": 0.5, "haze": 0.55}
"""The fraction of background colour that is blended into each style of graph edge."""

BASE_STYLES = {
    "room": Style(0),  # invisible; only extends the viewport
    "clearing": Style(0.6, fill_alpha=1),  # hides a grid line behind a label
    "backdrop": Style(3.5, fill_alpha=0.85),  # fades the edges of a graph behind a label
    "region": Style(0.8, fill_alpha=0.09),
    "band": Style(1, fill_alpha=1),
    "wash": Style(1.2, fill_alpha=0.16),
    "bar": Style(2.2, line_width=0.9, fill_alpha=0.7),
    "facet": Style(2, fill_alpha=0.07),
    "plane": Style(2.5, line_width=1.5, fill_alpha=0.09),
    "border": Style(3.4, line_width=1.6),
    "hidden": Style(1.9, line_width=0.7, dashes=_DOTTED),
    "stroke": Style(5.5, line_width=1.6),
    "slack": Style(3.2, line_width=1.2),
    "edge": Style(1.8, line_width=1.2, dashes=_DASHED),
    "outer": Style(2, line_width=1.1),
    "shell": Style(2, line_width=1.1, fill_alpha=0.10),
    "hull": Style(2.1, line_width=1.8, fill_alpha=0.14),
    "reduced": Style(2.2, line_width=2.4, fill_alpha=0.36),
    "thin": Style(3, line_width=0.9),
    "bound": Style(3, line_width=1.2, dashes=_DASHED),
    "construction": Style(3, line_width=1.2, dashes=_DOTTED),
    "boundary": Style(4.5, line_width=2.2),
    "curve": Style(3.5, line_width=2.4),
    "points": Style(4, line_width=1.5, size=7.5, shrinks_when_dense=True),
    "ring": Style(5, line_width=1.3, marker="o", size=15, hollow=True, shrinks_when_dense=True),
    "tail": Style(6, line_width=1.0),
    "steps": Style(6, line_width=2.4),
    "pair": Style(6, line_width=3.0),
    "iterates": Style(7, line_width=1.5, size=7.5),
    "ends": Style(8.2, marker="D", size=7.5),
    "optimum": Style(8, marker="*", size=14),
    "origin": Style(8, line_width=1.8, marker="o", size=8, hollow=True),
    "cross": Style(8, line_width=1.6, marker="+", size=11, hollow=True),
    "miss": Style(8, line_width=1.8, marker="x", size=11, hollow=True),
    "strike": Style(8, line_width=2.6, marker="x", size=19, hollow=True),
    "faint": Style(1.6, size=4),
    "bystander": Style(1.4, size=3),
    "badge": Style(8.5, marker="o", size=18),
    "numeral": Style(_TEXT_ZORDER, size=14),
    "cells": Style(2),
    "link": Style(3, line_width=1.1),
    "thread": Style(3, line_width=0.6),
    "haze": Style(3, line_width=0.25),
    "blank": Style(3.9, line_width=0.9, marker="o", size=8, hollow=True),
    "shade": Style(4, line_width=0.8, marker="o", size=19, hollow=True),
    "node": Style(4, line_width=1.5, size=14),
    "halo": Style(5, line_width=1.4, marker="o", size=24, hollow=True),
    "leader": Style(9, line_width=0.8),
    "small": Style(_TEXT_ZORDER, size=11),
    "note": Style(_TEXT_ZORDER, size=14),
    "label": Style(_TEXT_ZORDER, size=17),
    "strong": Style(_TEXT_ZORDER, size=17),
    "symbol": Style(_TEXT_ZORDER, size=19, ascender_fraction=0.24),
    "title": Style(_TEXT_ZORDER, size=21),
}


class ThemeOptions(TypedDict, total=False):
    """The keywords of `Theme.replace`, which are the keys of a theme file."""

    colors: Mapping[str, ColorType]
    font: str
    math_font: str
    text_size: float
    mark_scale: float
    size: tuple[float, float]
    max_size: tuple[float, float] | None
    transparent: bool
    show_titles: bool
    decimal_mark: Literal[".", ","]
    words: Mapping[str, str]
    symbols: Mapping[str, str]


@dataclass(frozen=True, kw_only=True, repr=False)
class Theme:
    r"""The immutable appearance and notation of figures. The defaults are those of ``"slide"``.

    Attributes
    ----------
    colors : mapping
        A matplotlib colour for each colour name, such as ``"positive"``, ``"ink"`` or ``"ground"``.
    font : str
        The name of an installed font family. If it is missing, STIX is used, with a warning.
    math_font : {"stix", "stixsans", "cm", "dejavusans", "dejavuserif"}
    text_size : float
        The font size of labels in points. All other text scales with it.
    mark_scale : float
        The factor on line widths, marker sizes and margins.
    size : (width, height)
        The size in inches of a figure with one panel.
    max_size : (width, height) or None
        The limit on the default size of a figure with several panels.
    transparent : bool
        Whether the background is transparent. A GIF is always opaque.
    show_titles : bool
        Whether automatically generated titles are drawn.
    decimal_mark : {".", ","}
    words : mapping
        Replacements for the library's words and phrases. ``{}`` stands for a number, a formula or
        a name.
    symbols : mapping
        Replacements in TeX for the symbols of the library's formulas, as in ``{"w": r"\omega"}``.

    Examples
    --------
    >>> from polydist import plot
    >>> theme = plot.Theme(colors={"positive": "navy"}, words={"conv": "konv"})
    >>> plot.hull([[0, 0], [2, 0], [1, 1]], theme=theme)["hull"].get_edgecolor()[:2]
    (0.0, 0.0)
    """

    colors: Mapping[str, str] = LIGHT_COLORS
    font: str = DEFAULT_FONT
    math_font: str = "stix"
    text_size: float = BASE_STYLES["label"].size
    mark_scale: float = 1.0
    size: tuple[float, float] = (6.1, 4.85)
    max_size: tuple[float, float] | None = None
    transparent: bool = False
    show_titles: bool = True
    decimal_mark: Literal[".", ","] = "."
    words: Mapping[str, str] = frozendict()
    symbols: Mapping[str, str] = frozendict()
    is_panel_scaled: bool = field(default=False, init=False)
    """Whether `scale_for_panel` has already been applied."""

    def __post_init__(self) -> None:
        if not isinstance(self.font, str) or not self.font:
            raise ValueError(f"font={self.font!r} is invalid. Pass the name of a font family.")
        check_choice("math_font", self.math_font, _MATH_FONTS)
        check_choice("transparent", self.transparent, (True, False))
        check_choice("show_titles", self.show_titles, (True, False))
        check_choice("decimal_mark", self.decimal_mark, (".", ","))
        vars(self).update(
            colors=merge_colors(LIGHT_COLORS, as_mapping("colors", self.colors)),
            text_size=as_bounded_number("text_size", self.text_size, 2, 100),
            mark_scale=as_bounded_number("mark_scale", self.mark_scale, 0.1, 10),
            size=as_figure_size("size", self.size),
            max_size=None if self.max_size is None else as_figure_size("max_size", self.max_size),
            words=as_words(self.words),
            symbols=as_symbols(self.symbols),
        )

    def __repr__(self) -> str:
        values = {
            option.name: getattr(self, option.name)
            for option in fields(self)
            if option.init and getattr(self, option.name) != option.default
        }
        arguments = [
            f"{name}={dict(value) if isinstance(value, Mapping) else value!r}"
            for name, value in values.items()
        ]
        return f"Theme({', '.join(arguments)})"

    def replace(self, **changes: Unpack[ThemeOptions]) -> Theme:
        """Return a copy with other attributes. `colors`, `words` and `symbols` are merged.

        Examples
        --------
        >>> from polydist import plot
        >>> plot.get_theme("slide").replace(size=(5, 3), symbols={"p": "a"})
        Theme(size=(5.0, 3.0), symbols={'p': 'a'})
        """
        if unknown_names := changes.keys() - ThemeOptions.__optional_keys__:
            raise ValueError(
                f"A theme has no option {min(unknown_names)!r}. "
                f"Use {', '.join(ThemeOptions.__annotations__)}."
            )
        options: dict[str, Any] = {
            **changes,
            "colors": merge_colors(self.colors, as_mapping("colors", changes.get("colors", {}))),
            "words": {**self.words, **as_words(changes.get("words", {}))},
            "symbols": {**self.symbols, **as_symbols(changes.get("symbols", {}))},
        }
        return replace(self, **options)

    @cached_property
    def palette(self) -> Mapping[str, PaletteEntry]:
        """The line, text and marker colours of each colour name."""
        return build_palette(self.colors)

    @property
    def background(self) -> str:
        """The colour ``"ground"``."""
        return self.colors["ground"]

    @property
    def text_scale(self) -> float:
        """The factor on the font sizes of the theme ``"slide"``."""
        return self.text_size / BASE_STYLES["label"].size

    def resolve_style(self, role: str, marker_scale: float = 1.0) -> Style:
        """Return the style of `role`. `marker_scale` applies if it has `shrinks_when_dense`."""
        color_name, style_name = role.split(".")
        entry = self.palette.get(color_name) or create_palette_entry(color_name)
        base = replace(BASE_STYLES[style_name], role=role)
        if base.is_text:
            # "strong" is blended with the foreground colour, for contrast on a saturated fill.
            foreground = self.palette["ink"].text_color
            color = mix_colors(entry.text_color, foreground, 0.3 * (style_name == "strong"))
            size = base.size * self.text_scale
            return replace(base, color=color, size=size, font=self.font, math_font=self.math_font)

        if not base.shrinks_when_dense:
            marker_scale = 1.0
        scale = self.mark_scale * marker_scale
        marker = base.marker or entry.marker
        size = base.size * scale
        line_width = base.line_width * scale
        if style_name in _GRAPH_EDGE_BLEND:  # lighter, so that many edges do not obscure the nodes
            color = mix_colors(entry.line_color, self.background, _GRAPH_EDGE_BLEND[style_name])
            return replace(base, color=color, line_width=line_width)

        face_color = entry.line_color
        edge_color = self.background
        if base.hollow:
            face_color = self.background if style_name in ("origin", "blank") else "none"
            edge_color = entry.line_color
            size = max(size, 0.55 * base.size * self.mark_scale)
        elif marker == "s" and marker_scale > 0.4:
            size = 0.8 * size
            face_color = entry.face_color
            edge_color = entry.line_color
        elif base.size:
            size = size + 0.7 * scale
            line_width = 0.7 * scale * (marker_scale > 0.4)
        if style_name == "points" and marker_scale < 0.55:
            # A dense scatter plot is lighter, and is drawn below the hulls.
            base = replace(base, zorder=1.5)
            blend = 0.35 + (marker_scale < 0.3) / 5
            light_color = mix_colors(entry.line_color, self.background, blend)
            face_color = light_color if face_color == entry.line_color else face_color
            edge_color = light_color if edge_color == entry.line_color else edge_color
        return replace(
            base,
            color=entry.line_color,
            face_color=face_color,
            edge_color=edge_color,
            marker=marker,
            size=size,
            line_width=line_width and max(line_width, 0.5),
            dashes=base.dashes and (base.dashes[0] * scale, base.dashes[1] * scale),
        )

    def scale_for_panel(self, factor: float) -> Theme:
        """Return a copy whose text and marks are scaled by `factor`, for a smaller panel."""
        scaled = copy.copy(self)
        vars(scaled).update(
            text_size=self.text_size * factor,
            mark_scale=self.mark_scale * factor,
            is_panel_scaled=True,
        )
        return scaled


type ThemeLike = Theme | str | os.PathLike[str] | Mapping[str, object]
"""A theme, the name of a built-in theme, the path of a theme file, or that file's content."""

THEMES = frozendict(
    slide=Theme(),
    dark=Theme(colors=DARK_COLORS),
    paper=Theme(size=(3.25, 2.5), text_size=8.33, mark_scale=0.5, show_titles=False),
    # A 16:9 beamer frame has 5.5 × 2.75 in below its title.
    beamer=Theme(size=(3.6, 2.75), max_size=(5.5, 2.75), text_size=10, mark_scale=0.58),
)


def get_theme(theme: ThemeLike = "slide") -> Theme:
    """Return a built-in theme, or create one from a dict or a TOML file.

    Parameters
    ----------
    theme : {"slide", "dark", "paper", "beamer"}, dict, path or Theme
        A dict or a ``.toml`` file holds keywords of `Theme.replace`. Its key ``base`` names the
        built-in theme that they modify (default: ``"slide"``).

    Returns
    -------
    Theme

    Examples
    --------
    >>> from polydist import plot
    >>> theme = plot.get_theme({"base": "beamer", "decimal_mark": ","})
    >>> theme == plot.get_theme("beamer").replace(decimal_mark=",")
    True
    """
    if isinstance(theme, Theme):
        return theme
    if isinstance(theme, str) and theme in THEMES:
        return THEMES[theme]
    if isinstance(theme, str | os.PathLike) and Path(theme).suffix.lower() == ".toml":
        theme = read_theme_file(Path(theme))
    if not isinstance(theme, Mapping):
        raise ValueError(
            f"Unknown theme {theme!r}. Choose {', '.join(map(repr, THEMES))}, or pass a Theme, "
            "a dict of its options or the path of a .toml file."
        )
    options = dict(as_mapping("theme", theme))
    base = options.pop("base", "slide")
    check_choice("base", base, tuple(THEMES))
    return THEMES[base].replace(**cast("ThemeOptions", options))


def resolve_role(role: str, default_style: str, is_text: bool = False) -> str:
    """Validate a user's `role`, and append `default_style` if it is only a colour name."""
    # A grey level such as "0.5" contains a dot, and a tuple has no style name.
    color_name, _, style_name = (role, "", "") if is_color_like(role) else role.partition(".")
    if color_name not in COLOR_NAMES:
        if not is_color_like(color_name):
            raise ValueError(
                f"Unknown color name {color_name!r}. Pass a matplotlib colour such as '#00407A', "
                f"or one of {', '.join(COLOR_NAMES)}."
            )
        color_name = convert_color(color_name, "role")
    valid_names = [name for name, style in BASE_STYLES.items() if style.is_text == is_text]
    if style_name and style_name not in valid_names:
        raise ValueError(
            f"role={role!r} has an invalid style name for {'text' if is_text else 'a mark'}. "
            f"Choose one of {', '.join(valid_names)}."
        )
    return f"{color_name}.{style_name or default_style}"


def get_color_name(role: str) -> str:
    """Return the part of `role` before the dot."""
    return role.partition(".")[0]
