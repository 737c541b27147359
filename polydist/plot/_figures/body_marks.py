"""Marks for one 2-D convex body, shared by the hull, distance, trace and margin figures."""

from typing import Any, NamedTuple

import numpy as np

from polydist._bodies import ConvexHull, ReducedHull
from polydist._utils.arrays import Points
from polydist.plot._scene.geometry import compute_outline
from polydist.plot._scene.marks import Label, PolygonMark, ScatterMark, Scene
from polydist.plot._scene.text import format_mu


class BodyOutline(NamedTuple):
    """The 2-D outline of a body that was added to a scene."""

    vertices: Points
    """The vertices of the body."""
    outer_vertices: Points
    """The vertices of the convex hull of all its points. They differ only for a reduced hull."""
    labels: list[Label]
    """Labels that the caller must add. The order of addition sets their placement priority."""


def is_reduced(body: object) -> bool:
    """Return whether `body` is a reduced hull with a weight bound strictly between 0 and 1."""
    return isinstance(body, ReducedHull) and bool(
        np.any((body.point_set.max_weights < 1) & (body.point_set.max_weights > 0))
    )


def get_body_noun(*bodies: object) -> str:
    """Return the noun for `bodies` in a title: "hull", "reduced hull" or "set", or its plural."""
    noun = "hull" if all(isinstance(body, ConvexHull | ReducedHull) for body in bodies) else "set"
    return (
        "reduced " * (noun == "hull" and any(map(is_reduced, bodies)))
        + noun
        + "s" * (len(bodies) > 1)
    )


def add_body(
    scene: Scene,
    body: Any,
    color_name: str,
    suffix: str = "",
    name: str | None = None,
    symbol: str = "X",
    points: Points | None = None,
) -> BodyOutline:
    """Add the points and the outline of a 2-D body. A reduced hull also gets its full hull.

    `suffix` is appended to the mark names. `symbol` denotes the point set in the default label,
    which `name` replaces. `points` replaces the scatter points.
    """
    vertices = compute_outline(body)
    if not isinstance(body, ConvexHull | ReducedHull):
        scene.add(PolygonMark(f"hull{suffix}", f"{color_name}.hull", vertices))
        if len(vertices) == 1:
            scene.add(ScatterMark(f"points{suffix}", f"{color_name}.points", vertices))
        text = name or ("$B$" if color_name == "negative" else "$A$")
        label = Label(
            f"name{suffix}", f"{color_name}.label", vertices, text, inside_polygon=len(vertices) > 1
        )
        return BodyOutline(vertices, vertices, [label])

    weights = body.sample_weight if isinstance(body, ReducedHull) else None
    active_points = body.points if weights is None else body.points[weights > 0]
    scene.add(
        ScatterMark(
            f"points{suffix}", f"{color_name}.points", active_points if points is None else points
        )
    )
    role = f"{color_name}.label"
    if not (isinstance(body, ReducedHull) and is_reduced(body)):
        scene.add(PolygonMark(f"hull{suffix}", f"{color_name}.hull", vertices))
        text = name or (rf"conv$\,{symbol}$" if len(active_points) > 1 else f"${symbol}$")
        label = Label(f"name{suffix}", role, vertices, text, inside_polygon=len(vertices) > 1)
        return BodyOutline(vertices, vertices, [label])

    outer_vertices = compute_outline(ConvexHull(active_points))
    scene.add(PolygonMark(f"outer_hull{suffix}", f"{color_name}.outer", outer_vertices))
    labels = [
        Label(
            f"mu{suffix}",
            f"{color_name}.strong",
            vertices,
            format_mu(body.mu) + "\n(the mean)" * (len(vertices) == 1),
            inside_polygon=len(vertices) > 1,
            leader="always",
        )
    ]
    if name:
        labels.append(Label(f"name{suffix}", role, outer_vertices, name, inside_polygon=True))
    elif color_name == "positive" and weights is None:
        labels.append(
            Label(
                f"outer_mu{suffix}",
                role,
                compute_edge_midpoints(outer_vertices),
                r"$\mu = 1$",
                optional=True,
            )
        )
    scene.add(PolygonMark(f"hull{suffix}", f"{color_name}.reduced", vertices))
    if len(vertices) == 1:
        scene.add(ScatterMark(f"mean{suffix}", f"{color_name}.optimum", vertices))
    return BodyOutline(vertices, outer_vertices, labels)


def compute_edge_midpoints(vertices: Points) -> Points:
    """Return the midpoint of each edge of a polygon."""
    return (vertices + np.roll(vertices, 1, axis=0)) / 2
