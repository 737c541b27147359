"""The scene and its elements: marks and labels in data coordinates, each with a role.

A role is a string ``"<color name>.<style name>"``, such as ``"positive.hull"`` or
``"ink.boundary"``. A theme resolves it to colours and sizes, so a scene depends neither on the
theme nor on the rendering backend.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist.plot._scene.options import ViewOptions

BADGE_TEXT_ROLE = "ground.numeral"


@dataclass(frozen=True, eq=False)
class Mark:
    """Base class of the graphical primitives.

    Attributes
    ----------
    name : str
        The key in `Picture.artists`.
    extent : {"fit", "crop", "unbounded", "window"}
        How the mark relates to the limits of geometry that has axes. The limits contain a "fit"
        mark. They contain a "crop" mark only with an equal aspect ratio. The segments of an
        "unbounded" line, or the first and third edge of such a quadrilateral, are extended to the
        limits. The limits are inside a "window".
    """

    name: str
    role: str
    xy: Points
    extent: Literal["fit", "crop", "unbounded", "window"] = field(default="fit", kw_only=True)


class PolygonMark(Mark):
    """A polygon with vertices `xy`. It may degenerate to a segment or a point."""


class LineMark(Mark):
    """A polyline through `xy`. A row of NaN separates disconnected subpaths."""


class ScatterMark(Mark):
    """A marker at each row of `xy`."""


@dataclass(frozen=True, eq=False)
class NodeMark(ScatterMark):
    """Graph nodes: markers that are scaled down to `max_diameter`, in data units."""

    max_diameter: float


@dataclass(frozen=True, eq=False)
class ColormappedNodeMark(NodeMark):
    """Graph nodes whose colour and size encode `values` on the scene's `ColorScale`."""

    values: Vector


@dataclass(frozen=True, eq=False)
class HeatmapMark(Mark):
    """A matrix on the scene's `ColorScale`. `xy` holds the top left and bottom right corners."""

    values: Matrix


@dataclass(frozen=True, eq=False)
class ImageMark(PolygonMark):
    """A monochrome image in the rectangle `xy`: 0 is the background and 1 the role's colour."""

    values: Matrix


class ArrowMark(Mark):
    """An arrow from ``xy[0]`` to ``xy[1]``."""


class DoubleArrowMark(ArrowMark):
    """An arrow with a head at each end, which indicates a length."""


class RightAngleMark(Mark):
    """A right-angle symbol. `xy` holds the vertex of the angle and a point on each leg."""


@dataclass(frozen=True, eq=False)
class Label:
    """Text that is positioned automatically, near any one of the anchor points `xy`.

    Attributes
    ----------
    text : str
        May contain mathtext between dollar signs. Escape user input with `plain`.
    inside_polygon : bool
        `xy` is a convex polygon. The text is positioned inside it if it fits.
    hole : ndarray, optional
        A polygon inside `xy` that the text must not overlap.
    along_segment : bool
        `xy` is a segment. The text is positioned parallel to it if it fits.
    optional : bool
        Omit the label if no position near the anchors is free.
    leader : {"far", "always", "never"}
        When to draw a leader line from the text to its anchor.
    fixed : bool
        Centre the text on the single point `xy`, without collision detection.
    identifies_point : bool
        The anchors are markers. Without a leader line, no other marker may be nearer to the text.
    covers_edges : bool
        The text may overlap the edges of a graph, which fade behind it.
    prefers_inset : bool
        If the inset shows the anchor, the text is positioned there.
    """

    name: str
    role: str
    xy: Points
    text: str
    inside_polygon: bool = False
    hole: Points | None = None
    along_segment: bool = False
    optional: bool = False
    leader: Literal["far", "always", "never"] = "far"
    fixed: bool = False
    identifies_point: bool = False
    covers_edges: bool = False
    prefers_inset: bool = False


@dataclass(frozen=True, eq=False)
class InsetRegion:
    """A disc in data coordinates that an inset enlarges if it is small on the page.

    If the axes have separate scales, the region is the disc on the page that extends by `radius`
    data units in the unit `direction`.
    """

    center: Vector
    radius: float
    direction: tuple[float, float] = (1.0, 0.0)


@dataclass(frozen=True)
class AxisSpec:
    """One axis of a chart. `ticks` maps tick values to tick labels.

    `grid_values` holds the positions of the grid lines. It is set only in `Layout.axes`, as is
    `drawn_fraction`, the part of the x axis, from its left, that has a spine.
    """

    label: str
    limits: tuple[float, float]
    ticks: dict[float, str]
    log: bool
    grid_values: tuple[float, ...] = ()
    drawn_fraction: float = 1.0


type ChartAxes = tuple[AxisSpec, AxisSpec]


def has_visible_axes(axes: ChartAxes | None) -> bool:
    """Return whether `axes` are drawn. Without ticks and labels, they only set limits and grid."""
    return any(axis.label or axis.ticks for axis in axes or ())


class SpatialFrame(NamedTuple):
    """The projection of a 3-D scene.

    Attributes
    ----------
    matrix : ndarray of shape (2, 3)
        Maps input coordinates to scene coordinates.
    axis_directions : ndarray of shape (3, 2)
        The projection of a unit vector along each axis, after scaling.
    bounds : ndarray of shape (2, 3)
        The minimum and maximum of the input coordinates.
    outline : ndarray of shape (n, 2)
        Scene coordinates that the axes must not overlap.
    is_scaled : bool
        Whether the scale depends on the direction.
    """

    matrix: Matrix
    axis_directions: Points
    bounds: Points
    outline: Points
    is_scaled: bool


@dataclass(frozen=True, eq=False)
class CoordinateSystem:
    """The meaning of a scene's coordinates.

    Attributes
    ----------
    labels : tuple of str
        The default label of each axis.
    is_named : bool
        Whether `labels` are the user's column names.
    is_sample : bool
        Whether the scene shows a data set, and not a construction from a few points.
    is_projection : bool
        Whether the axes are combinations of the columns or of features.
    spatial_frame : SpatialFrame, optional
    """

    labels: tuple[str, ...] = ("$x_1$", "$x_2$")
    is_named: bool = False
    is_sample: bool = True
    is_projection: bool = False
    spatial_frame: SpatialFrame | None = None


@dataclass(frozen=True, eq=False)
class FittedView:
    """The decision of `apply_view` for geometry that has axes, a grid or separate scales."""

    is_equal: bool
    axis_labels: tuple[str, ...] | None
    has_grid: bool
    window: Points | None
    overview_bounds: Points | None = None
    """The rows (minimum, maximum) of the uncropped marks, if the scenes have an overview."""
    shear: float = 0.0
    """As in `Viewport`. It is already applied to `window` and to the limits of the axes."""
    excludes_outliers: bool = False


class PointGroup(NamedTuple):
    """The scene coordinates `xy` of the input rows `rows`, which are drawn in one colour."""

    color_name: str
    xy: Points
    rows: Indices


class InputPoints(NamedTuple):
    """The data for point labels. `support_rows` are the rows that determine the result."""

    groups: list[PointGroup]
    row_count: int
    coordinates: Points | None = None
    weights: Vector | None = None
    support_rows: Indices | None = None


@dataclass(frozen=True)
class ColorScale:
    """The value range of a colour bar. A `signed` scale is diverging and centred on 0."""

    low: float
    high: float
    ticks: dict[float, str]
    label: str
    signed: bool


@dataclass(frozen=True)
class MarkerLegend:
    """A legend of markers. Each entry is ``(role, text)``.

    If the entries replace labels, `label_names` holds the names by which `Sketch.drop` finds them.
    """

    entries: list[tuple[str, str]]
    label_names: tuple[str, ...] = ()


@dataclass(eq=False)
class Scene:
    """The content of one panel.

    Attributes
    ----------
    title, note : str
        The title and the subtitle.
    marks : list of Mark
    labels : list of Label
        In order of priority: earlier labels are positioned first.
    inset_region : InsetRegion, optional
    has_overview : bool
        Whether the scene shows a ball that gets a small, uncropped copy if the axes crop it.
    chart_axes : (AxisSpec, AxisSpec), optional
        Without axes, the scene is drawn with an equal aspect ratio. A backend draws
        `Layout.axes`, which has the final limits and ticks.
    series_data : dict
        The complete data of each series by name, for CSV export.
    legend : ColorScale or MarkerLegend, optional
    coordinate_system : CoordinateSystem, optional
        Without one, the scene is a diagram, which has an equal aspect ratio by default.
    input_points : InputPoints, optional
    view_options : ViewOptions
        The user's options.
    view : FittedView, optional
        Set if `apply_view` derived `chart_axes` from the marks.
    scale_note : str
        The line that `apply_view` appends to the subtitle if the axes have separate scales.
    """

    title: str = ""
    note: str = ""
    marks: list[Mark] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    inset_region: InsetRegion | None = None
    chart_axes: ChartAxes | None = None
    series_data: dict[str, Points] = field(default_factory=dict)
    legend: ColorScale | MarkerLegend | None = None
    coordinate_system: CoordinateSystem | None = None
    input_points: InputPoints | None = None
    view_options: ViewOptions = field(default_factory=ViewOptions)
    view: FittedView | None = None
    has_overview: bool = False
    scale_note: str = ""

    @property
    def is_chart(self) -> bool:
        """Whether the scene's builder fixed its axes."""
        return self.chart_axes is not None and self.view is None

    def copy(self) -> Self:
        """Return a copy with its own containers. The immutable marks and labels are shared."""
        duplicate = copy.copy(self)
        duplicate.marks = self.marks.copy()
        duplicate.labels = self.labels.copy()
        duplicate.series_data = self.series_data.copy()
        return duplicate

    def record_series(self, name: str, xy: Points) -> None:
        """Store `xy` in `series_data`. A duplicate `name` gets a numeric suffix."""
        name = name.replace("\n", " ").replace(r"\$", "$")
        if name in self.series_data:
            name = f"{name} ({len(self.series_data) + 1})"
        self.series_data[name] = xy

    def add(self, *items: Mark | Label) -> None:
        """Append marks and labels."""
        self.marks += [item for item in items if isinstance(item, Mark)]
        self.labels += [item for item in items if isinstance(item, Label)]


def create_badges(
    name: str, role: str, xy: Points, texts: Sequence[object] | None = None
) -> list[Mark | Label]:
    """Return a disc at each row of `xy`, with a short text inside it (default: 1, 2, 3, ...)."""
    texts = range(1, len(xy) + 1) if texts is None else texts
    if len(texts) != len(xy):
        raise ValueError(
            f"texts has length {len(texts)}, but xy has {len(xy)} points. Pass one text per point."
        )
    labels = [
        Label(f"{name}_{i}", BADGE_TEXT_ROLE, xy[i : i + 1], str(text), fixed=True)
        for i, text in enumerate(texts)
    ]
    return [ScatterMark(name, role, xy), *labels]
