"""`Picture`, the return type of the plot functions: a rendered scene that can be saved."""

import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from PIL import Image

from polydist._utils.output import write_files_atomically
from polydist.plot._render.pgf import encode_pgf_files
from polydist.plot._render.svg_text import make_text_editable
from polydist.plot._render.tikz.document import format_tikz_picture
from polydist.plot._scene.marks import Scene

DPI = 200

_METADATA_BY_FORMAT: dict[str, dict[str, None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
"""Timestamps are omitted, so that output is reproducible."""
_RC_PARAMS: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.hashsalt": "polydist"}
"""The PDF backend reads ``ps.fonttype`` too. With 3, it embeds a font again for "−" or "’"."""
_DEFAULTS_ARE_ACTIVE = ContextVar("defaults_are_active", default=False)
_rc_params_lock = threading.Lock()


@contextmanager
def use_default_rc_params() -> Iterator[None]:
    """Temporarily replace the user's matplotlib style, so that output does not depend on it.

    One thread at a time enters the block, because ``rcParams``, the fonts and the mathtext parser
    are global to the process.
    """
    # A nested call does nothing: resetting for each frame would cost 10% of an animation's time.
    if _DEFAULTS_ARE_ACTIVE.get():
        yield
        return
    with _rc_params_lock, _DEFAULTS_ARE_ACTIVE.set(True):
        # Each assignment is validated, which is slow, so only differing values are assigned.
        defaults = _get_default_rc_params().items()
        changes = {key: value for key, value in defaults if matplotlib.rcParams[key] != value}
        with matplotlib.rc_context(changes):
            yield


@cache
def _get_default_rc_params() -> dict[Any, Any]:
    with matplotlib.style.context(["default", _RC_PARAMS]):
        # Reading "backend" would import pyplot.
        keys = set(matplotlib.rcParams) - {"backend", "interactive"}
        return {key: matplotlib.rcParams[key] for key in keys}


def _reset_lock() -> None:
    """Replace the lock in a forked process, where the thread that held it does not exist."""
    global _rc_params_lock
    _rc_params_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)


def _encode_opaque_png(figure: Figure) -> bytes | None:
    """Encode `figure` without an alpha channel, which is faster and smaller than ``savefig``.

    Return `None` unless it is opaque and has the canvas and resolution of `create_figure`.
    """
    canvas = figure.canvas
    is_opaque = figure.patch.get_visible() and to_rgba(figure.get_facecolor())[3] == 1
    if not is_opaque or type(canvas) is not FigureCanvasAgg or figure.dpi != DPI:
        return None
    with use_default_rc_params():
        pixels, size = cast(Any, canvas).print_to_buffer()
    buffer = io.BytesIO()
    image = Image.frombytes("RGB", size, pixels, "raw", "RGBX")
    image.save(buffer, "png", dpi=(DPI, DPI), compress_level=2)
    return buffer.getvalue()


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """A scene drawn on matplotlib axes. A notebook displays it as the value of a cell.

    Attributes
    ----------
    figure : matplotlib.figure.Figure
    ax : matplotlib.axes.Axes
        The axes, in data coordinates.
    artists : dict
        The matplotlib artists by name. ``picture[name]`` is short for ``picture.artists[name]``.
    scene : Scene
        The content of the figure, as plain data.

    Examples
    --------
    >>> from polydist import plot
    >>> picture = plot.hull([[0, 0], [4, 0], [1, 1], [0, 3]])
    >>> picture["title"].set_text("A triangle")
    >>> picture["points"].get_xydata().shape
    (4, 2)
    """

    figure: Figure
    ax: Axes
    artists: dict[str, Artist]
    scene: Scene

    def __getitem__(self, name: str) -> Artist:
        return self.artists[name]

    def save(self, path: str | os.PathLike[str], *, outline_text: bool = False) -> Path:
        """Write the figure with embedded fonts. The output is reproducible byte for byte.

        Parameters
        ----------
        path : path-like
            The extension selects the format: ``.png``, ``.pdf``, ``.svg``, ``.tikz`` or ``.pgf``.
            TikZ and PGF use the document's fonts, and writing PGF requires TeX. Missing
            directories are created. If writing fails, an existing file is left unchanged.
        outline_text : bool
            Whether an SVG file has glyph outlines instead of editable text.

        Returns
        -------
        pathlib.Path
        """
        path = Path(path)
        file_format = path.suffix[1:].lower()
        if file_format == "pgf":
            with use_default_rc_params():
                files = encode_pgf_files(self.figure, path)
        elif file_format == "tikz":
            files = {path: self.to_tikz().encode()}
        elif file_format in _METADATA_BY_FORMAT:
            files = {path: self.encode(file_format, outline_text=outline_text)}
        else:
            raise ValueError(
                f"path={path.name!r} has an unsupported extension. "
                "Use .png, .pdf, .svg, .tikz or .pgf."
            )
        write_files_atomically(files)
        return path

    def to_tikz(self) -> str:
        r"""Return the figure as LaTeX source, for a document that loads the package ``tikz``.

        Raises
        ------
        ValueError
            If the figure has more markers or image cells than TeX can hold.

        Examples
        --------
        >>> from polydist import plot
        >>> "(0,0) -- (4,0) -- (0,3) -- cycle" in plot.hull([[0, 0], [4, 0], [0, 3]]).to_tikz()
        True
        """
        with use_default_rc_params():
            return format_tikz_picture([self.figure])

    def encode(self, kind: str, *, outline_text: bool = False) -> bytes:
        """Return the file content in the format `kind`: ``"png"``, ``"pdf"`` or ``"svg"``."""
        if kind == "png" and (content := _encode_opaque_png(self.figure)):
            return content
        buffer = io.BytesIO()
        has_editable_text = kind == "svg" and not outline_text
        font_type = "none" if has_editable_text else "path"
        with use_default_rc_params(), matplotlib.rc_context({"svg.fonttype": font_type}):
            self.figure.savefig(buffer, format=kind, dpi=DPI, metadata=_METADATA_BY_FORMAT[kind])
            if has_editable_text:
                return make_text_editable(buffer.getvalue(), 72 * self.figure.get_figwidth())
        return buffer.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        if self.figure.canvas.manager is not None:  # pyplot displays the figures that it manages
            return None
        return self.encode("png"), {"width": round(100 * self.figure.get_figwidth())}

    def __repr__(self) -> str:
        return f"Picture({self.scene.title!r})"


class LazyPicture(Picture):
    """A `Picture` that is rendered on first access to `figure`, `ax` or `artists`.

    Animations and the playground read only `scene`, and so skip the rendering.
    """

    def __init__(self, scene: Scene, render: Callable[[], Picture]) -> None:
        vars(self).update(scene=scene, _render=render)

    def __getattr__(self, name: str) -> Any:
        if name not in ("figure", "ax", "artists"):
            raise AttributeError(f"'Picture' object has no attribute {name!r}")
        rendered = vars(self)["_render"]()
        vars(self).update(vars(rendered))
        return vars(self)[name]
