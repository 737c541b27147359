"""Saving and displaying a Picture, escaping of user text, and input validation."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.figure import Figure
from PIL import Image

from polydist import distance, enclosing_ball, plot
from polydist.svm import HullSVC
from tests.plot.support import P, Q

X = np.vstack([P, Q])
Y = np.repeat([0, 1], 8)


@pytest.mark.parametrize("file_format", ["png", "pdf", "svg"])
def test_output_is_independent_of_rc_params(tmp_path, file_format):
    first = plot.distance(distance(P, Q)).save(tmp_path / "new" / f"a.{file_format}").read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.weight": 700}):
        rc_params = matplotlib.rcParams.copy()
        second = plot.distance(distance(P, Q)).save(tmp_path / f"b.{file_format}").read_bytes()
        assert matplotlib.rcParams.copy() == rc_params
    assert first == second
    if file_format == "pdf":
        assert b"/FontFile2" in first
        assert b"/Type3" not in first


def test_concurrent_plots_are_identical_and_preserve_rc_params():
    def encode_hull(_):
        return plot.hull(P).encode("svg")

    with matplotlib.rc_context({"lines.linewidth": 7, "font.weight": 700}):
        rc_params = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(4) as executor:
            outputs = set(executor.map(encode_hull, range(6)))
        assert matplotlib.rcParams.copy() == rc_params
    assert outputs == {encode_hull(0)}


def test_failed_write_preserves_the_existing_file(tmp_path, monkeypatch):
    path = tmp_path / "hull.png"
    path.write_text("old")

    def raise_disk_full(file, content):
        file.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        plot.hull(P).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("hull.png", "old")]


@pytest.mark.parametrize("text", ["a_b $5 <x>", "$x^$", r"\$ and $\bad{$"])
def test_user_text_is_not_parsed_as_mathtext(text):
    picture = plot.margin(HullSVC().fit(X, np.array([text, "other"])[Y]), title=text)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        picture.figure.savefig(svg, format="svg")
    escaped = text.replace("<", "&lt;").replace(">", "&gt;")
    assert svg.getvalue().count(f">{escaped}</text>") == 2


def test_repr_png_is_none_for_a_pyplot_figure():
    assert plot.hull(P)._repr_png_()[0].startswith(b"\x89PNG")
    figure = Figure()
    FigureManagerBase(figure.canvas, 1)  # simulates pyplot, which displays the figure itself
    assert plot.hull(P, ax=figure.subplots())._repr_png_() is None


def test_paper_theme_shows_only_an_explicit_title():
    assert "title" not in plot.hull(P, theme="paper").artists
    assert plot.hull(P, theme="paper", title="Mine")["title"].get_text() == "Mine"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.hull(P, theme="neon"), "Choose 'slide'"),
        (lambda: plot.hull(P).save("hull.doc"), "unsupported extension. Use .png"),
        (lambda: plot.distance(P), "polydist.distance returned"),
        (lambda: plot.distance(distance(P, Q), names=["one"]), "Give 2"),
        (lambda: plot.trace(distance(P, Q)), "trace=True"),
        (lambda: plot.trace(distance(P, Q, trace=True), step=99), "no step 99"),
        (lambda: plot.convergence({}), "1 to 8 runs"),
        (lambda: plot.margin(HullSVC()), "Call fit first"),
        (lambda: plot.margin(HullSVC().fit(X, Y), X), "go together"),
        (lambda: plot.margin(HullSVC().fit(X, Y), X, Y[1:]), "one label per row"),
        (lambda: plot.margin(HullSVC().fit(X, Y), X, Y + 1), "labels other than"),
    ],
)
def test_invalid_input_raises_with_a_hint(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("transparent", "mode"), [(False, "RGB"), (True, "RGBA")])
def test_png_has_the_pixels_of_savefig(transparent, mode):
    picture = plot.hull([[0, 0], [4, 0], [0, 3]], theme={"transparent": transparent})
    expected = io.BytesIO()
    picture.figure.savefig(expected, format="png")
    image = Image.open(io.BytesIO(picture.encode("png")))
    assert image.mode == mode
    assert image.convert("RGBA").tobytes() == Image.open(expected).tobytes()


def test_pdf_embeds_each_font_once():
    picture = plot.ball(
        enclosing_ball([[-9, 0], [-5, 1], [3, 2]]), axis_labels=["left", "different"]
    )
    assert picture.encode("pdf").count(b"/FontFile2") == 1
