"""Arrows at the edges of the axes, which point to the outliers beyond them."""

from itertools import product

import numpy as np

from polydist._utils.output import format_count
from polydist.plot._scene.marks import ArrowMark, Label, Scene
from polydist.plot._scene.text import format_number
from polydist.plot._scene.themes import get_color_name
from polydist.plot._scene.transforms import Viewport

_ARROW_LENGTH = 24.0
_EDGE_DISTANCE = 4.0
"""Both are in page units."""


def build_outlier_arrows(scene: Scene, viewport: Viewport) -> Scene:
    """Return an arrow per point outside `viewport`, and per edge their count and extreme value."""
    arrows = Scene()
    if scene.view is None or not scene.view.excludes_outliers:
        return arrows
    point_sets = [mark for mark in scene.marks if mark.role.endswith(".points")]
    xy = np.vstack([mark.xy for mark in point_sets])
    roles = [mark.role for mark in point_sets for _ in mark.xy]
    page_xy = viewport.to_page(xy)
    overshoots = page_xy - page_xy.clip(0, viewport.size)
    tips = page_xy.clip(_EDGE_DISTANCE, viewport.size - _EDGE_DISTANCE)
    for axis, sign in product((0, 1), (-1, 1)):
        is_beyond = (sign * overshoots[:, axis] > 0) & (np.abs(overshoots).argmax(axis=1) == axis)
        if not len(rows := np.flatnonzero(is_beyond)):
            continue
        tails = tips[rows] - sign * _ARROW_LENGTH * np.eye(2)[axis]
        for row, tail in zip(rows, tails, strict=True):
            endpoints = viewport.to_data(np.array([tail, tips[row]]))
            role = f"{get_color_name(roles[row])}.stroke"
            arrows.add(ArrowMark(f"outlier_arrow_{len(arrows.marks)}", role, endpoints))
        extreme = format_number(sign * (sign * xy[rows, axis]).max())
        preposition = "at" if len(rows) == 1 else "up to" if sign > 0 else "down to"
        text = f"{format_count(len(rows), 'point')}\n{preposition} ${extreme}$"
        anchors = viewport.to_data((tails + tips[rows]) / 2)
        arrows.add(Label(f"outlier_label_{len(arrows.labels)}", "ink.note", anchors, text))
    return arrows
