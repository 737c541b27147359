"""The public scene builder, which adds one mark per method call."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Protocol, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from polydist._bodies import BodyLike
from polydist._distance.distance import as_body
from polydist._utils.arrays import Points, Vector, compute_norm, normalize_vector
from polydist._utils.notebook import import_plot_api
from polydist._utils.output import format_count
from polydist.plot._scene.contours import GridFunction
from polydist.plot._scene.geometry import (
    compute_box_diagonal,
    compute_outline,
    join_paths,
    join_segments,
    rotate_90,
    sample_circle,
)
from polydist.plot._scene.marks import (
    ArrowMark,
    DoubleArrowMark,
    ImageMark,
    InsetRegion,
    Label,
    LineMark,
    Mark,
    MarkerLegend,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
    Scene,
    create_badges,
)
from polydist.plot._scene.text import as_library_text, as_user_text
from polydist.plot._scene.themes import get_color_name, resolve_role


class HasScene(Protocol):
    """An object that holds a scene, such as a `Picture`."""

    @property
    def scene(self) -> Scene:
        """The content of the figure."""


class Sketch(Scene):
    """A scene builder for custom figures, which `plot.draw` renders.

    Every method returns the sketch, so calls can be chained. Most methods take three optional
    arguments after the geometry:

    role
        A colour name such as ``"positive"`` or a matplotlib colour such as ``"#00407A"``,
        optionally with a style name, as in ``"ink.bound"``.
    label
        Text that is positioned automatically near the mark. It may contain mathematics between
        dollar signs.
    name
        The key of the mark's artist in `Picture.artists`. It must be unique in the sketch.

    Parameters
    ----------
    title, note : str, optional
        The title and the subtitle.

    Examples
    --------
    >>> from polydist import plot
    >>> sketch = plot.Sketch("A step").points([[0, 0], [2, 1]]).arrow([0, 0], [2, 1], label="$d$")
    >>> plot.draw(sketch)
    Picture('A step')
    """

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("title", "note") and isinstance(value, str):
            value = as_user_text(value)
        super().__setattr__(name, value)

    def add(self, *items: Mark | Label) -> None:
        """Append marks and labels. A theme does not change the text of these labels."""
        super().add(
            *(
                replace(item, text=as_user_text(item.text)) if isinstance(item, Label) else item
                for item in items
            )
        )

    @classmethod
    def of(
        cls, source: Scene | HasScene, title: str | None = None, note: str | None = None
    ) -> Self:
        """Create a sketch from a copy of a `Picture` or of another sketch."""
        scene = getattr(source, "scene", source)
        if not isinstance(scene, Scene):
            raise ValueError(f"Expected a Picture or a Sketch, but got {type(source).__name__}.")
        sketch = cls()
        vars(sketch).update(vars(scene.copy()))
        sketch._set_titles(as_library_text(scene.title), as_library_text(scene.note))
        return sketch._set_titles(title, note)

    def copy(self, title: str | None = None, note: str | None = None) -> Self:
        """Return an independent copy, optionally with another `title` or `note`."""
        return super().copy()._set_titles(title, note)

    def drop(self, *names: str, missing_ok: bool = False) -> Self:
        """Remove the marks and labels that match `names`: artist names or glob patterns.

        Which marks a figure has depends on its data, so some of `names` may be absent. If all are,
        and not all are patterns, this raises `ValueError` unless `missing_ok` is set.
        """
        return self._filter_by_name(names, keep_matches=False, missing_ok=missing_ok)

    def only(self, *names: str, missing_ok: bool = False) -> Self:
        """Keep only the marks and labels that match `names`, which are as in `drop`."""
        return self._filter_by_name(names, keep_matches=True, missing_ok=missing_ok)

    def points(
        self, xy: ArrayLike, role: str = "positive", label: str = "", name: str = ""
    ) -> Self:
        """Add markers. Style names such as ``ring``, ``ends`` and ``optimum`` select the shape."""
        return self._add_mark(ScatterMark, "points", _as_xy(xy), role, label, name)

    def numbered(
        self, xy: ArrayLike, texts: Sequence[object] | None = None, role: str = "algorithm"
    ) -> Self:
        """Add a disc at each point, with a short text inside it (default: 1, 2, 3, ...)."""
        name = self._generate_name("numbered")
        self.add(*create_badges(name, resolve_role(role, "badge"), _as_xy(xy), texts))
        return self

    def curve(self, xy: ArrayLike, role: str = "ink", label: str = "", name: str = "") -> Self:
        """Add a polyline, with its label near the end. A row of NaN separates subpaths."""
        path = _as_xy(xy, allow_nan=True)
        vertices = path[~np.isnan(path).any(axis=1)]
        anchors = vertices[3 * len(vertices) // 4 :]
        return self._add_mark(LineMark, "curve", path, role, label, name, anchors)

    def segment(
        self, a: ArrayLike, b: ArrayLike, role: str = "ink", label: str = "", name: str = ""
    ) -> Self:
        """Add the segment from `a` to `b`, or one segment for each pair of their rows."""
        starts, ends = np.broadcast_arrays(_as_xy(a), _as_xy(b))
        path = join_segments(starts, ends)
        return self._add_mark(LineMark, "stroke", path, role, label, name, (starts + ends) / 2)

    def arrow(
        self, a: ArrayLike, b: ArrayLike, role: str = "ink", label: str = "", name: str = ""
    ) -> Self:
        """Add an arrow from `a` to `b`."""
        endpoints = np.array([_as_point(a), _as_point(b)])
        anchors = _sample_segment(endpoints, 0.6, 1)
        return self._add_mark(ArrowMark, "stroke", endpoints, role, label, name, anchors)

    def span(
        self, a: ArrayLike, b: ArrayLike, role: str = "ink", label: str = "", name: str = ""
    ) -> Self:
        """Add a double-headed arrow between `a` and `b`, to indicate a length."""
        endpoints = np.array([_as_point(a), _as_point(b)])
        anchors = _sample_segment(endpoints, 0.4, 0.6)
        return self._add_mark(DoubleArrowMark, "thin", endpoints, role, label, name, anchors)

    def line(
        self,
        point: ArrayLike,
        normal: ArrayLike,
        role: str = "ink",
        label: str = "",
        name: str = "",
    ) -> Self:
        """Add the line through `point` orthogonal to `normal`, clipped to the existing marks."""
        endpoints = self._clip_line(_as_point(point), _as_unit_normal(normal))
        anchors = _sample_segment(endpoints, 0.8, 1)
        return self._add_mark(LineMark, "boundary", endpoints, role, label, name, anchors)

    def slab(
        self,
        point: ArrayLike,
        normal: ArrayLike,
        margin: float,
        role: str = "ink",
        label: str = "",
        name: str = "",
    ) -> Self:
        """Add a `line`, and the shaded slab that extends by `margin` on each side of it."""
        if not margin >= 0:
            raise ValueError(f"margin={margin:g} is invalid. Pass a length >= 0.")
        name = name or self._generate_name("slab")
        unit_normal = _as_unit_normal(normal)
        endpoints = self._clip_line(_as_point(point), unit_normal)
        upper_edge = endpoints + margin * unit_normal
        lower_edge = endpoints - margin * unit_normal
        color_name = get_color_name(resolve_role(role, "boundary"))
        fill_role = "band" if color_name == "ink" else f"{color_name}.wash"
        edge_role = "secondary" if color_name == "ink" else color_name
        vertices = _as_xy([*upper_edge, *lower_edge[::-1]])
        self._add_mark(PolygonMark, "band", vertices, fill_role, name=name)
        edges = join_paths(upper_edge, lower_edge)
        self._add_mark(LineMark, "edge", edges, edge_role, name=f"{name}_edges")
        anchors = _sample_segment(endpoints, 0.8, 1)
        return self._add_mark(LineMark, "boundary", endpoints, role, label, f"{name}_line", anchors)

    def polygon(
        self, corners: ArrayLike, role: str = "positive", label: str = "", name: str = ""
    ) -> Self:
        """Add the polygon with vertices `corners`. Its label is inside it if it fits."""
        return self._add_mark(PolygonMark, "hull", _as_xy(corners), role, label, name)

    def body(self, body: BodyLike, role: str = "positive", label: str = "", name: str = "") -> Self:
        """Add the outline of a 2-D convex body, or of the convex hull of points."""
        return self.polygon(compute_outline(as_body(body, "body")), role, label, name)

    def circle(
        self, center: ArrayLike, radius: float, role: str = "ink", label: str = "", name: str = ""
    ) -> Self:
        """Add a circle. A style name with a fill, such as ``hull``, draws a disc."""
        vertices = _as_xy(sample_circle(_as_point(center), radius))
        return self._add_mark(PolygonMark, "boundary", vertices, role, label, name, vertices)

    def image(
        self, values: ArrayLike, corner: ArrayLike, width: float, role: str = "ink", name: str = ""
    ) -> Self:
        """Add the matrix `values` as a monochrome image whose lower left corner is `corner`.

        Pixels are square. The value 0 has the background colour, and the maximum the role's colour.
        """
        pixels = np.array(values, dtype=np.float64)
        if pixels.ndim != 2 or not pixels.size or not (np.isfinite(pixels) & (pixels >= 0)).all():
            raise ValueError("values must be a non-empty matrix of finite numbers >= 0.")
        size = width * np.array([1, len(pixels) / pixels.shape[1]])
        vertices = _as_xy(_as_point(corner) + size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))
        create_mark = partial(ImageMark, values=pixels / (pixels.max() or 1.0))
        name = name or self._generate_name("image")
        return self._add_mark(create_mark, "outer", vertices, role, name=name)

    def contour(
        self,
        function: Callable[[Points], ArrayLike],
        level: float = 0,
        role: str = "ink",
        label: str = "",
        name: str = "",
    ) -> Self:
        """Add the contour ``function(xy) == level``, clipped to the existing marks.

        `function` maps an array of rows (x, y) to one value per row.
        """
        path = GridFunction.sample(function, *self._compute_clip_box()).compute_contour_lines(level)
        anchors = path[~np.isnan(path[:, 0])]
        return self._add_mark(LineMark, "boundary", path, role, label, name, anchors)

    def right_angle(self, corner: ArrayLike, a: ArrayLike, b: ArrayLike, role: str = "ink") -> Self:
        """Add a right-angle symbol at `corner`, between the legs to `a` and to `b`."""
        return self._add_mark(RightAngleMark, "thin", _as_xy(np.array([corner, a, b])), role)

    def label(
        self, xy: ArrayLike, text: str, role: str = "ink", name: str = "", *, leader: bool = False
    ) -> Self:
        """Add text at a free position near the point `xy`, or near any one of its rows.

        With ``leader=True``, a leader line always connects the text to the point.
        """
        name = name or self._generate_name("label")
        role = resolve_role(role, "label", is_text=True)
        self.add(Label(name, role, _as_xy(xy), text, leader="always" if leader else "far"))
        return self

    def along(
        self, a: ArrayLike, b: ArrayLike, text: str, role: str = "ink", name: str = ""
    ) -> Self:
        """Add text parallel to the segment from `a` to `b`, at the free position nearest to `b`."""
        name = name or self._generate_name("label")
        role = resolve_role(role, "label", is_text=True)
        endpoints = np.array([_as_point(a), _as_point(b)])
        if (endpoints[0] == endpoints[1]).all():
            return self.label(endpoints[0], text, role, name)
        self.add(Label(name, role, endpoints, text, along_segment=True))
        return self

    def text(self, xy: ArrayLike, text: str, role: str = "ink", name: str = "") -> Self:
        """Add text centred on the point `xy`, even if it overlaps other marks."""
        name = name or self._generate_name("text")
        role = resolve_role(role, "label", is_text=True)
        self.include(xy).add(Label(name, role, _as_point(xy)[None], text, fixed=True))
        return self

    def include(self, xy: ArrayLike) -> Self:
        """Extend the axis limits to `xy` without drawing it, e.g. to give sketches one scale."""
        return self._add_mark(LineMark, "room", _as_xy(xy), "ground")

    def magnify(self, center: ArrayLike, radius: float) -> Self:
        """Enlarge a small disc in an automatically positioned inset that shows its zoom factor."""
        self.inset_region = InsetRegion(_as_point(center), float(radius))
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.title!r}, {format_count(len(self.marks), 'mark')})"

    def _repr_png_(self) -> object:
        return import_plot_api().draw(self)._repr_png_() if self.marks else None

    def _set_titles(self, title: str | None, note: str | None) -> Self:
        if title is not None:
            self.title = title
        if note is not None:
            self.note = note
        return self

    def _add_mark(
        self,
        create_mark: Callable[[str, str, Points], Mark],
        default_style: str,
        xy: Points,
        role: str,
        label: str = "",
        name: str = "",
        anchors: Points | None = None,
    ) -> Self:
        """Add a mark and its label, whose `anchors` default to `xy`. An empty mark is skipped."""
        role = resolve_role(role, default_style)
        name = name or self._generate_name(default_style)
        if any(mark.name == name for mark in self.marks):
            raise ValueError(
                f"The sketch already has a mark named {name!r}. Drop it, or use another name."
            )
        if np.isnan(xy).all():
            return self
        self.add(create_mark(name, role, xy))
        if label:
            is_inside = create_mark is PolygonMark and anchors is None and len(xy) > 1
            label_role = f"{get_color_name(role)}.label"
            anchors = xy if anchors is None else anchors
            self.add(Label(f"{name}_label", label_role, anchors, label, inside_polygon=is_inside))
        return self

    def _generate_name(self, prefix: str) -> str:
        """Return `prefix` plus the smallest integer that gives an unused name."""
        used_names = {mark.name for mark in self.marks} | {label.name for label in self.labels}
        return next(name for i in itertools.count() if (name := f"{prefix}{i}") not in used_names)

    def _filter_by_name(
        self, patterns: Sequence[str], keep_matches: bool, missing_ok: bool
    ) -> Self:
        def is_match(name: str) -> bool:
            return any(
                fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}_label")
                for pattern in patterns
            )

        def should_keep(name: str) -> bool:
            return is_match(name) == keep_matches

        names = [mark.name for mark in self.marks] + [label.name for label in self.labels]
        if isinstance(legend := self.legend, MarkerLegend):
            names += legend.label_names
        literals = [pattern for pattern in patterns if not {*pattern} & {*"*?["}]
        has_match = any(map(is_match, [*names, "magnifier", "overview"]))
        if literals and not missing_ok and not has_match:
            raise ValueError(
                f"The sketch has no mark or label named {literals[0]!r}. Choose from "
                f"{', '.join(names) or 'none'}, or pass missing_ok=True."
            )
        if not should_keep("magnifier"):
            self.inset_region = None
        if isinstance(legend, MarkerLegend) and legend.label_names:
            is_kept = list(map(should_keep, legend.label_names))
            entries = list(itertools.compress(legend.entries, is_kept))
            label_names = tuple(itertools.compress(legend.label_names, is_kept))
            self.legend = MarkerLegend(entries, label_names) if entries else None
        self.has_overview &= should_keep("overview")
        self.marks = [mark for mark in self.marks if should_keep(mark.name)]
        self.labels = [label for label in self.labels if should_keep(label.name)]
        return self

    def _compute_clip_box(self) -> tuple[Vector, Vector]:
        """Return the padded bounding box of the markers, hulls and included points.

        If the sketch has none of those, all marks count.
        """
        coordinates = [
            mark.xy
            for mark in self.marks
            if isinstance(mark, ScatterMark) or mark.role.endswith((".hull", ".reduced", ".room"))
        ] or [mark.xy for mark in self.marks]
        if not coordinates:
            raise ValueError(
                "A line, slab or contour is clipped to the other marks, but the sketch has none. "
                "Add those first."
            )
        xy = np.vstack(coordinates)
        xy = xy[~np.isnan(xy).any(axis=1)]
        is_equal = self.view.is_equal if self.view else not self.is_chart
        padding = 0.07 * compute_box_diagonal(xy) or 1.0 if is_equal else 0.0
        return xy.min(axis=0) - padding, xy.max(axis=0) + padding

    def _clip_line(self, point: Vector, normal: Vector) -> Points:
        """Return the endpoints of a line in the clip box, with the upper (or right) one last."""
        low, high = self._compute_clip_box()
        center = (low + high) / 2
        diagonal = compute_norm(high - low)
        sign = 1 if normal[0] > 0 or (normal[0] == 0 and normal[1] < 0) else -1
        tangent = rotate_90(normal) * sign
        # Clip in coordinates where the box is centred on 0 and has diagonal 1.
        offset = float((point - center) @ normal) / diagonal
        endpoints = offset * normal + np.outer([-0.5, 0.5], tangent)
        half_size = (high - low) / diagonal / 2
        clipped = shapely.LineString(endpoints).intersection(shapely.box(*-half_size, *half_size))
        if clipped.length:
            endpoints = shapely.get_coordinates(clipped)
        return np.asarray(center + diagonal * endpoints)


def _as_xy(xy: ArrayLike, allow_nan: bool = False) -> Points:
    """Validate `xy`, and return it as a new array of shape (n, 2)."""
    points = np.array(xy, dtype=np.float64, ndmin=2)
    if not points.size:
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(
            f"The coordinates have shape {points.shape}. Pass rows (x, y); "
            "plot.Camera projects 3-D points to such rows."
        )
    if not (np.isfinite(points) | (allow_nan & np.isnan(points))).all():
        raise ValueError("The coordinates contain NaN or infinity. Remove those rows.")
    points[np.isnan(points).any(axis=1)] = np.nan
    return points


def _as_point(xy: ArrayLike) -> Vector:
    if len(points := _as_xy(xy)) != 1:
        raise ValueError(f"Expected one point (x, y), but got {len(points)}.")
    return np.array(points[0])


def _as_unit_normal(normal: ArrayLike) -> Vector:
    if not (vector := _as_point(normal)).any():
        raise ValueError("normal is the zero vector, which defines no line. Pass a direction.")
    return normalize_vector(vector)


def _sample_segment(endpoints: Points, start: float, stop: float) -> Points:
    """Return 5 points of a segment, from the fraction `start` of its length to `stop`."""
    fractions = np.linspace(start, stop, 5)
    return np.array(endpoints[0] + np.outer(fractions, endpoints[1] - endpoints[0]))
