import io
import re
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from fontTools.ttLib import TTFont

from polydist import plot
from tests.plot.support import P

SVG = "{http://www.w3.org/2000/svg}"


def test_text_is_editable_in_reading_order_and_its_glyphs_are_embedded():
    title = plot.Formula(r"Weights of $\mu$ at most")
    picture = plot.hull(P, title=title, note="<b> & $5 Ω")
    root = ElementTree.fromstring(picture.encode("svg"))
    texts = {"".join(text.itertext()): text for text in root.iter(f"{SVG}text")}
    assert "<b> & $5 Ω" in texts
    assert [span.text for span in texts["Weights of μ at most"]] == ["Weights of ", "μ", " at most"]
    fonts = re.findall(r"base64,([^)]+)", root.find(f".//{SVG}style").text)
    embedded = {
        code for font in fonts for code in TTFont(io.BytesIO(b64decode(font))).getBestCmap()
    }
    assert embedded >= set(map(ord, "".join(texts)))
    assert b"<text" not in picture.encode("svg", outline_text=True)


def test_only_a_long_line_has_a_fixed_length_which_is_its_rendered_width():
    note = plot.Formula("A subtitle with $x^2$ that is long enough to span most of the figure")
    picture = plot.hull(P, title="Short", note=note)
    width = picture["note"].get_window_extent().width * 72 / picture.figure.dpi
    root = ElementTree.fromstring(picture.encode("svg"))
    (text,) = (text for text in root.iter(f"{SVG}text") if "textLength" in text.attrib)
    assert float(text.get("textLength")) == pytest.approx(width, rel=0.02)
    assert all("x" not in span.attrib for span in text)
