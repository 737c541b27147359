"""Conversion of scenes to pictures, and multi-panel figures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes

from polydist.plot._render.matplotlib_backend import (
    create_figure,
    render_scene,
    scale_theme_for_panels,
)
from polydist.plot._render.picture import LazyPicture, Picture, use_default_rc_params
from polydist.plot._scene.marks import Scene
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.sketch import Sketch
from polydist.plot._scene.text import plain
from polydist.plot._scene.themes import ThemeLike, get_theme, resolve_role
from polydist.plot._scene.view import apply_view


def draw(
    *sketches: Scene | Picture,
    columns: int | None = None,
    widths: Sequence[float] | None = None,
    heights: Sequence[float] | None = None,
    size: tuple[float, float] | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a sketch or a chart, or arrange several sketches and pictures as panels.

    Parameters
    ----------
    *sketches : Sketch, Chart or Picture
    columns : int, optional
        The number of panels per row. The default is up to three, and two for four panels.
    widths, heights, size : optional
        As in `panels`.
    theme : Theme, or an argument of `get_theme`
    ax : matplotlib.axes.Axes, optional
        Draw a single sketch into these axes.
    **view
        ``axes``, ``grid``, ``aspect``, ``axis_labels`` and ``point_labels``: see `ViewOptions`.

    Returns
    -------
    Picture
        With several panels, `ax` and `scene` are those of the first, and the names of artists
        start with the panel's index, as in ``"1.title"``.

    Examples
    --------
    >>> from polydist import plot
    >>> both = plot.draw(plot.hull([[0, 0], [2, 0], [1, 1]]), plot.Sketch().circle([0, 0], 1))
    >>> len(both.figure.axes)
    2
    """
    scenes = [Sketch.of(sketch) for sketch in sketches]
    panel_count = len(sketches)
    if not panel_count or not all(scene.marks or scene.chart_axes for scene in scenes):
        raise ValueError("There is nothing to draw. Pass sketches that have at least one mark.")
    if ax is not None and panel_count > 1:
        raise ValueError(f"ax holds a single panel, got {panel_count} panels. Omit ax.")
    if panel_count == 1 and (ax is not None or size is None):
        return create_picture(scenes[0], None, None, theme, ax, view)
    columns = columns or (2 if panel_count == 4 else min(panel_count, 3))
    rows = math.ceil(panel_count / columns)
    axes = panels(columns, rows, widths=widths, heights=heights, size=size, theme=theme)
    panel_theme = scale_theme_for_panels(
        get_theme(theme), axes[0].figure.figure.get_size_inches() / [columns, rows]
    )
    pictures = [
        create_picture(scene, None, None, panel_theme, panel, view)
        for scene, panel in zip(scenes, axes, strict=False)
    ]
    if panel_count == 1:
        return pictures[0]
    artists = {
        f"{index}.{name}": artist
        for index, picture in enumerate(pictures)
        for name, artist in picture.artists.items()
    }
    return Picture(pictures[0].figure, axes[0], artists, pictures[0].scene)


def panels(
    columns: int = 2,
    rows: int = 1,
    *,
    widths: Sequence[float] | None = None,
    heights: Sequence[float] | None = None,
    size: tuple[float, float] | None = None,
    theme: ThemeLike = "slide",
) -> list[Axes]:
    """Create a figure with empty panels, and return their axes in row-major order.

    Parameters
    ----------
    columns, rows : int
    widths, heights : sequence of float, optional
        The relative size of each column and of each row.
    size : (width, height), optional
        The figure size in inches, for a slide. The theme ``"paper"`` scales it down. With
        several columns, the default fills a slide.
    theme : Theme, or an argument of `get_theme`

    Returns
    -------
    list of matplotlib.axes.Axes

    Examples
    --------
    >>> from polydist import plot
    >>> left, right = plot.panels(2)
    >>> plot.hull([[0, 0], [2, 0], [1, 1]], ax=left).figure is right.figure
    True
    """
    resolved_theme = get_theme(theme)
    x_edges = _compute_panel_edges(columns, widths)
    y_edges = 1 - _compute_panel_edges(rows, heights)
    default_height = (5.6 if columns == 2 else 4.85) if rows == 1 else 3.5 * rows
    scale = np.divide(resolved_theme.size, get_theme("slide").size)
    default_inches = scale * (12.4 if columns > 1 else 6.1, default_height)
    max_inches = resolved_theme.max_size or math.inf
    inches = scale[0] * np.array(size) if size else np.minimum(default_inches, max_inches)
    with use_default_rc_params():
        figure = create_figure(resolved_theme, (inches[0], inches[1]))
        axes = [
            figure.add_axes(
                (
                    x_edges[column],
                    y_edges[row + 1],
                    x_edges[column + 1] - x_edges[column],
                    y_edges[row] - y_edges[row + 1],
                )
            )
            for row, column in np.ndindex(rows, columns)
        ]
    for ax in axes:
        ax.set_axis_off()
    return axes


def color(tone: str, theme: ThemeLike = "slide") -> str:
    """Return a theme colour by name, for use in direct matplotlib calls.

    Parameters
    ----------
    tone : str
        A colour name, such as ``"positive"`` or ``"ink"``.
    theme : Theme, or an argument of `get_theme`

    Returns
    -------
    str
        The colour in hexadecimal notation.

    Examples
    --------
    >>> from polydist import plot
    >>> plot.color("positive"), plot.color("ground", "dark")
    ('#1A5A9E', '#14171C')
    """
    return get_theme(theme).resolve_style(resolve_role(tone, "curve")).color


def _compute_panel_edges(panel_count: int, relative_sizes: Any) -> Any:
    """Return the ``panel_count + 1`` panel edges along one axis, as fractions of the figure."""
    sizes = (
        np.ones(max(panel_count, 0))
        if relative_sizes is None
        else np.asarray(relative_sizes, dtype=np.float64)
    )
    if panel_count < 1 or sizes.shape != (panel_count,) or not (sizes > 0).all():
        raise ValueError(
            f"Cannot lay out {panel_count} panels with sizes {relative_sizes}. "
            "Pass one size above 0 for each panel."
        )
    return np.append(0, sizes.cumsum()) / sizes.sum()


def create_picture(
    scene: Scene,
    title: str | None,
    note: str | None,
    theme: ThemeLike,
    ax: Axes | None,
    view: ViewOptions,
) -> Picture:
    """Create the picture of `scene`. `title` and `note`, unless `None`, replace the scene's.

    With `ax`, the scene is rendered at once. Otherwise rendering is deferred until first use.
    """
    resolved_theme = get_theme(theme)
    if note:
        scene.note = plain(note)
    apply_view([scene], view)
    if title is not None or not resolved_theme.show_titles:
        scene.title = plain(title or "")
    if note == "":  # this also omits the line that `apply_view` appends
        scene.note = ""
    if ax is not None:
        return render_scene(scene, resolved_theme, ax)
    # Copy the coordinates, since the caller may modify its arrays before the deferred rendering.
    scene.marks = [replace(mark, xy=mark.xy.copy()) for mark in scene.marks]
    return LazyPicture(scene, partial(render_scene, scene, resolved_theme))
