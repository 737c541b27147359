"""`plot.gram`: a Gram matrix as a heat map."""

from collections.abc import Collection, Sequence
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from polydist._utils.arrays import Matrix
from polydist._utils.output import format_count
from polydist._utils.validation import as_points
from polydist.kernels._base import KernelFunction, KernelInput
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.graph import build_color_scale, encode_categories
from polydist.plot._render.picture import Picture
from polydist.plot._scene.marks import AxisSpec, HeatmapMark, Label, LineMark, Scene
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.palette import MAX_CLASS_STYLES
from polydist.plot._scene.text import Formula, format_name, format_number, plain
from polydist.plot._scene.themes import ThemeLike

_MAX_GRAM_INPUTS = 10_000


def gram(
    kernel: ArrayLike | KernelFunction,
    X: KernelInput | None = None,
    y: Collection[object] | None = None,
    *,
    names: Sequence[object] | None = None,
    label: str = "",
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a Gram matrix as a heat map. Up to six rows, the cells show their values.

    Parameters
    ----------
    kernel : array_like of shape (n, m), or callable
    X : collection, optional
        The inputs of a callable `kernel`, at most 10,000.
    y : sequence, optional
        The class of each input. Rows and columns are then sorted by class.
    names : sequence, optional
        The label of each row. By default, up to twelve strings or nodes label themselves.
    label : str
        The label of the colour bar, as plain text.
    title, note : str, optional
        Plain text that replaces the title and the subtitle. ``""`` omits it.
    theme : Theme, or an argument of `get_theme`
    ax : matplotlib.axes.Axes, optional
        The axes to draw into. By default, a new figure is created.
    **view
        ``axes``, ``grid``, ``aspect``, ``axis_labels`` and ``point_labels``: see `ViewOptions`.

    Returns
    -------
    Picture

    Examples
    --------
    >>> from polydist import plot
    >>> from polydist.kernels import Spectrum
    >>> plot.gram(Spectrum(k=2), ["GATTACA", "ATTATTA", "CAT"])
    Picture('The kernel between 3 inputs')
    """
    if callable(kernel) == (X is None):
        raise ValueError("Pass a Gram matrix alone, or a kernel and the inputs X to apply it to.")
    inputs: Any = kernel if X is None else X
    row_count = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    if row_count > _MAX_GRAM_INPUTS:
        raise ValueError(
            f"{row_count:,} inputs are over the limit of {_MAX_GRAM_INPUTS:,}. Draw a sample."
        )
    gram_matrix = as_points(kernel(X, X) if callable(kernel) else kernel, "The Gram matrix")
    if names is None and X is not None and row_count <= 12 and getattr(X, "ndim", 1) == 1:
        names = list(inputs) if all(np.isscalar(item) for item in inputs) else None
    if any(entries is not None and len(entries) != row_count for entries in (names, y)):
        raise ValueError(f"The matrix has {row_count:,} rows. Give y and names one entry for each.")
    group_sizes = [1] * row_count
    if y is not None:
        names, codes = encode_categories(list(y))
        if gram_matrix.shape != (row_count, row_count) or codes.min() < 0:
            raise ValueError(
                "To sort by class, the matrix must be square and y must have no missing values."
            )
        order = codes.argsort(kind="stable")
        group_sizes = np.bincount(codes).tolist()
        gram_matrix = gram_matrix[np.ix_(order, order)]
    if names is not None and len(names) > MAX_CLASS_STYLES:
        raise ValueError(
            f"{len(names):,} names do not fit. Use at most {MAX_CLASS_STYLES} classes y."
        )
    max_length = 14 if y is None else 24
    row_labels = None if names is None else [_truncate_name(name, max_length) for name in names]
    return create_picture(
        _build_gram_scene(gram_matrix, row_labels, group_sizes, plain(label)),
        title,
        note,
        theme,
        ax,
        view,
    )


def _truncate_name(name: object, max_length: int) -> str:
    """Format a row label, truncated to `max_length` characters unless it is a `Formula`."""
    fits = isinstance(name, Formula) or len(str(name)) <= max_length
    return format_name(name if fits else str(name)[: max_length - 1] + "…")


def _select_group_ticks(names: Sequence[str], group_sizes: Sequence[int]) -> dict[float, str]:
    """Return each name by the centre of its rows. Of two that overlap, the larger group's stays."""
    centers = np.cumsum(group_sizes) - np.divide(group_sizes, 2)
    line_count = 1 + max(name.count("\n") for name in names)
    min_spacing = line_count * sum(group_sizes) / MAX_CLASS_STYLES
    ticks: dict[float, str] = {}
    for index in np.argsort(np.negative(group_sizes), kind="stable"):
        if all(abs(centers[index] - center) >= min_spacing for center in ticks):
            ticks[float(centers[index])] = names[index]
    return dict(sorted(ticks.items()))


def _build_gram_scene(
    gram_matrix: Matrix, names: Sequence[str] | None, group_sizes: Sequence[int], label: str
) -> Scene:
    """Build the heat map of a matrix with row groups of `group_sizes`, labelled by `names`."""
    row_count, column_count = gram_matrix.shape
    group_ends = np.cumsum(group_sizes)
    if names is None:
        row_ticks, column_ticks = (
            {k - 0.5: f"{k:,}" for k in (1, size)} for size in (row_count, column_count)
        )
    else:
        row_ticks = _select_group_ticks(names, group_sizes)
        labels_fit = all(
            len(name) <= 34 * size / row_count
            for name, size in zip(names, group_sizes, strict=True)
        )
        column_ticks = row_ticks if row_count == column_count and labels_fit else {}
    chart_axes = (
        AxisSpec("", (0, column_count), column_ticks, False),
        AxisSpec("", (row_count, 0), row_ticks, False),
    )
    title = (
        f"The kernel between {format_count(row_count, 'input')}"
        + f" and {column_count:,} others" * (row_count != column_count)
    )
    scene = Scene(title, chart_axes=chart_axes)
    off_diagonal = (
        gram_matrix[~np.eye(row_count, dtype=np.bool_)]
        if row_count == column_count > 12
        else gram_matrix
    )
    scale = build_color_scale(off_diagonal if off_diagonal.any() else gram_matrix, label)
    # Exclude a dominant diagonal from the scale, to keep contrast in the other entries.
    if gram_matrix.max() > 1.5 * scale.high:
        scene.note = f"the diagonal, up to ${format_number(gram_matrix.max())}$, is off the scale"
    else:
        scale = build_color_scale(gram_matrix, label)
    if names is not None and (unnamed_count := len(names) - len(row_ticks)):
        scene.note = f"{scene.note}\nToo small to name: {unnamed_count} of the classes".strip()
    scene.legend = scale
    scene.add(
        HeatmapMark(
            "matrix", "ink.cells", np.array([[0.0, 0], [column_count, row_count]]), gram_matrix
        )
    )
    separators = [
        [[0, end], [column_count, end], [np.nan] * 2, [end, 0], [end, row_count], [np.nan] * 2]
        for end in group_ends[:-1]
    ]
    if 1 < len(group_sizes) < row_count:
        xy = np.reshape(separators, (-1, 2))
        # The outline keeps the separators visible on dark cells.
        scene.add(
            LineMark("groups_outline", "ground.curve", xy), LineMark("groups", "ink.tail", xy)
        )
    if max(row_count, column_count) <= 6:
        use_decimals = 0.1 <= scale.high < 10 and not np.array_equal(
            gram_matrix, gram_matrix.round()
        )
        for (i, j), value in np.ndenumerate(gram_matrix):
            color_name = (
                "ground" if abs(value) > (0.7 if scale.signed else 0.55) * scale.high else "ink"
            )
            text = (
                f"${round(value, 2) + 0:.2f}$" if use_decimals else f"${format_number(value + 0)}$"
            )
            cell_center = np.array([[j + 0.5, i + 0.5]])
            if len(text) <= 7:
                scene.add(
                    Label(f"value_{i}_{j}", f"{color_name}.note", cell_center, text, fixed=True)
                )
    return scene
