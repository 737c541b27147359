"""Post-processing of matplotlib's SVG output, so that its text is editable and keeps its font."""

import io
import re
import string
from base64 import b64encode
from collections import ChainMap, defaultdict
from functools import lru_cache
from html import escape
from typing import NamedTuple
from xml.etree import ElementTree

from matplotlib.font_manager import FontProperties, findfont
lazy from fontTools.subset import Options, Subsetter
lazy from fontTools.ttLib import TTFont

from polydist.plot._scene.themes import DEFAULT_FONT

_TEXT_ELEMENT = re.compile(rb"<text\b.*?</text>", re.DOTALL)
"""Only these elements are parsed, since the markers make up most of a file."""
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MAX_KERNING = 0.13
"""In em. A larger gap between two glyphs is spacing of a formula, and starts a new span."""
_MIN_FIXED_WIDTH_FRACTION = 0.7
"""Of the canvas. A shorter title still fits in DejaVu Sans, which is about 30% wider than STIX."""
_EDITOR_FALLBACK_FONT = "Times New Roman"
"""It has nearly the metrics of STIX. Editors ignore embedded fonts, and use installed ones."""
_COMMON_CHARACTERS = frozenset(string.ascii_letters + string.digits + " .,:;-_()/%=+−±×·’‖μ")
"""Every embedded font has these. Subsetting is slow, and most figures then share one subset."""


class _FontFace(NamedTuple):
    """The CSS descriptors of one font file."""

    family: str
    style: str
    weight: str


class _TextStyle(NamedTuple):
    """The fonts of an element in order of priority, and its font size in points."""

    faces: tuple[_FontFace, ...]
    font_size: float


def make_text_editable(svg: bytes, canvas_width: float) -> bytes:
    """Join the glyphs of formulas to words, and embed the glyphs that the text uses.

    A long line gets a fixed length, so that it stays within `canvas_width` points in a wider font.
    """
    characters_by_style: dict[str, set[str]] = defaultdict(set)

    def convert_text(match: re.Match[bytes]) -> bytes:
        # matplotlib writes the spaces around formulas as no-break spaces.
        text = ElementTree.fromstring(match[0].replace(">\N{NO-BREAK SPACE}<".encode(), b"> <"))
        text.set(_XML_SPACE, "preserve")
        width = _join_spans(text) if len(text) else _measure_width(text)
        _make_positions_relative(text)
        if width > _MIN_FIXED_WIDTH_FRACTION * canvas_width:
            text.attrib.update(textLength=f"{width:.2f}", lengthAdjust="spacingAndGlyphs")
        for element in list(text) or [text]:
            style, font = element.attrib["style"], f"'{DEFAULT_FONT}'"
            characters_by_style[style].update(element.text or "")
            element.set("style", style.replace(font, f"{font}, '{_EDITOR_FALLBACK_FONT}'"))
        return ElementTree.tostring(text, "unicode").encode()

    svg = _TEXT_ELEMENT.sub(convert_text, svg)
    characters: dict[_FontFace, set[str]] = defaultdict(set)
    for style, missing in characters_by_style.items():
        for face in _parse_style(style).faces:
            available = missing & _load_advances(face).keys()
            characters[face] |= available
            missing -= available
    rules = [
        _format_font_rule(face, "".join(sorted(used | _COMMON_CHARACTERS)))
        for face, used in characters.items()
        if used
    ]
    return svg.replace(b"</style>", f"{escape(''.join(rules), quote=False)}</style>".encode(), 1)


@lru_cache(maxsize=256)
def _parse_style(css: str) -> _TextStyle:
    properties = dict(re.findall(r"([\w-]+): ([^;]+)", css))
    style, weight = properties.get("font-style", "normal"), properties.get("font-weight", "400")
    families = re.findall("'([^']+)'", properties.get("font-family", ""))
    faces = tuple(_FontFace(family, style, weight) for family in families)
    return _TextStyle(faces, float(properties["font-size"].removesuffix("px")))


def _measure_width(element: ElementTree.Element) -> float:
    """Return the width in points of the text directly inside `element`, without kerning."""
    style = _parse_style(element.attrib["style"])
    advances = ChainMap(*map(_load_advances, style.faces))
    return style.font_size * sum(advances.get(character, 1.0) for character in element.text or "")


def _join_spans(text: ElementTree.Element) -> float:
    """Sort the one-glyph spans of `text`, merge those that are adjacent, and return the width."""
    spans = sorted(text, key=lambda span: float(span.attrib["x"]))
    text[:], text.text = [], None
    previous_end = 0.0
    for span in spans:
        x = float(span.attrib["x"])
        max_gap = _MAX_KERNING * _parse_style(span.attrib["style"]).font_size
        if (
            len(text)
            and all(text[-1].get(key) == span.get(key) for key in ("y", "style"))
            and abs(x - previous_end) < max_gap
        ):
            text[-1].text = f"{text[-1].text}{span.text}"
        else:
            span.tail = None
            text.append(span)
        previous_end = x + _measure_width(span)
    return previous_end


def _make_positions_relative(text: ElementTree.Element) -> None:
    """Position each span relative to the previous one, so that a wider font causes no overlap."""
    previous_end = previous_y = 0.0
    for span in text:
        x, y = float(span.attrib.pop("x")), float(span.attrib.pop("y"))
        span.attrib.update(dx=f"{x - previous_end:.2f}", dy=f"{y - previous_y:.2f}")
        previous_end, previous_y = x + _measure_width(span), y


def _open_font(face: _FontFace) -> TTFont:
    weight = int(face.weight) if face.weight.isdigit() else face.weight
    properties = FontProperties(family=[face.family], style=face.style, weight=weight)  # type: ignore[arg-type]
    path = findfont(properties, fallback_to_default=False)
    return TTFont(str(path), fontNumber=path.face_index, recalcTimestamp=False)


@lru_cache(maxsize=32)
def _load_advances(face: _FontFace) -> dict[str, float]:
    """Return the advance width in em of each character. It is empty if `face` is not installed."""
    try:
        font = _open_font(face)
    except ValueError:
        return {}
    with font:
        metrics, units_per_em = font["hmtx"], font["head"].unitsPerEm
        glyph_names = font.getBestCmap() or {}
        return {chr(code): metrics[name][0] / units_per_em for code, name in glyph_names.items()}


@lru_cache(maxsize=32)
def _format_font_rule(face: _FontFace, characters: str) -> str:
    """Return a CSS rule that embeds the glyphs of `characters`."""
    options = Options(hinting=False)
    options.drop_tables += ["FFTM", "MATH"]  # fontTools warns that it cannot subset FFTM
    subsetter = Subsetter(options)
    subsetter.populate(text=characters)
    buffer = io.BytesIO()
    with _open_font(face) as font:
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(buffer)
    return (
        f"\n@font-face {{font-family: '{face.family}'; font-style: {face.style}; "
        f"font-weight: {face.weight}; "
        f"src: url(data:font/woff;base64,{b64encode(buffer.getvalue()).decode()})}}"
    )
