"""`plot.graph`: a graph with values or classes on its nodes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, Unpack, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
lazy from pandas import factorize

from polydist._utils.arrays import Indices, Mask, Points, Vector
from polydist._utils.output import format_count
from polydist._utils.validation import as_points
from polydist.kernels import Graph
from polydist.kernels._graph.conversion import as_node_list
from polydist.kernels._graph.graph import GraphLike, as_graph
from polydist.plot._figures.compose import create_picture
from polydist.plot._figures.graph_layout import compute_graph_layout, equalize_node_spacing
from polydist.plot._render.picture import Picture
from polydist.plot._scene.marks import (
    ColormappedNodeMark,
    ColorScale,
    InputPoints,
    Label,
    LineMark,
    MarkerLegend,
    NodeMark,
    PointGroup,
    Scene,
)
from polydist.plot._scene.options import ViewOptions
from polydist.plot._scene.palette import MAX_CLASS_STYLES
from polydist.plot._scene.text import format_name, format_number, plain
from polydist.plot._scene.themes import ThemeLike
lazy from polydist.svm import NodeClassifier

_MAX_GRAPH_SIZE = 1_000_000
_MAX_NODE_LABELS = 100
_MAX_FULL_SIZE_LABELS = 12
_MAX_DEFAULT_LABELS = 40
_MAX_EDGES_UNDER_LABELS = 150
"""With more edges, crowded labels are omitted by default."""
_MAX_UNCROWDED_CHARACTERS = 120
"""Labels with more characters in total are wrapped more narrowly, and may overlap edges."""


def graph(
    graph: GraphLike,
    values: Iterable[object] | NodeClassifier | None = None,
    *,
    positions: ArrayLike | Mapping[object, ArrayLike] | None = None,
    kind: Literal["auto", "values", "classes"] = "auto",
    ringed: Iterable[object] | None = None,
    names: Iterable[object] | None = None,
    label: str = "",
    limit: float | None = None,
    title: str | None = None,
    note: str | None = None,
    theme: ThemeLike = "slide",
    ax: Axes | None = None,
    **view: Unpack[ViewOptions],
) -> Picture:
    """Draw a graph, with values or classes on its nodes.

    Parameters
    ----------
    graph : Graph, or anything that `polydist.kernels.Graph` reads
    values : sequence, dict, Series or fitted NodeClassifier, optional
        One value per node in the order of ``Graph(graph).nodes``, or a mapping by node. None
        and NaN are missing values, drawn blank. For a fitted model, the predicted classes are
        shown, with rings around the labelled nodes.
    positions : dict or array_like of shape (n, 2), optional
        The default is a NetworkX graph's ``pos`` attribute, or the nodes themselves if they are
        pairs of numbers. Otherwise a deterministic layout is computed and scaled to a box of
        1.5 × 1 around the origin, so that different graphs fill the same frame.
    kind : {"auto", "values", "classes"}
        ``"auto"`` treats strings, booleans and up to ten distinct integers as classes.
    ringed : iterable of nodes, optional
        The nodes to highlight with a ring.
    names : dict from node to text, or iterable of nodes, optional
        The nodes to label. By default all of up to 40 nodes, unless their names are long and there
        are over 150 edges.
    label : str
        The label of the colour bar, as plain text.
    limit : float, optional
        The upper limit of the colour bar. Larger values are clipped.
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
    >>> from polydist.kernels import Heat
    >>> edges = [(1, 3), (2, 3), (3, 4), (4, 5)]
    >>> plot.graph(edges, Heat(edges).spread([1]), label="heat from node 1")
    Picture('5 nodes and 4 edges')
    """
    if kind not in ("auto", "values", "classes"):
        raise ValueError(f"kind={kind!r} is unknown. Choose 'auto', 'values' or 'classes'.")
    if limit is not None and not 0 < limit < np.inf:
        raise ValueError(f"limit={limit!r} is invalid. Pass a finite number above 0.")
    parsed_graph = as_graph(graph)
    if len(parsed_graph) + parsed_graph.adjacency.nnz // 2 > _MAX_GRAPH_SIZE:
        raise ValueError(
            f"{parsed_graph} has over {_MAX_GRAPH_SIZE:,} nodes and edges. Draw a subgraph."
        )
    if names is None and view.get("point_labels") is not None:
        names = []
    node_labels = _resolve_node_labels(parsed_graph, names)
    is_crowded = _are_labels_crowded(node_labels.values())
    xy = _resolve_positions(parsed_graph, graph, positions, is_crowded)
    scene, node_diameter = _build_graph_scene(parsed_graph, xy, node_labels)
    missing_label = "unknown"
    ring_label = ""
    # Duck typing detects a NodeClassifier without importing scikit-learn.
    if hasattr(values, "reaches"):
        model = cast("NodeClassifier", values)
        kind = "classes"
        missing_label = "unreachable"
        is_reached = model.reaches(parsed_graph.nodes)
        predictions = model.predict(parsed_graph.nodes).astype(object)
        predictions[~is_reached] = None
        values = predictions
        if ringed is None:
            ringed = model.labelled_
            ring_label = "labelled"
        labeled_count = len(set(model.labelled_))
        predicted_text = format_count(int(is_reached.sum()) - labeled_count, "node")
        scene.title = f"{labeled_count:,} labels classify {predicted_text}"
        if labeled_count == is_reached.sum():
            scene.title = f"The classes of {format_count(labeled_count, 'node')}, as fitted"
    if values is None:
        scene.add(NodeMark("nodes", "positive.node", xy, node_diameter))
    else:
        node_values = _arrange_by_node(parsed_graph, values, "values")
        classes, codes = encode_categories(node_values)
        is_numeric = all(isinstance(value, Real | np.bool_) for value in classes)
        is_categorical = len(classes) <= 10 and not any(
            isinstance(value, float | np.floating) for value in classes
        )
        if kind == "classes" or (kind == "auto" and (is_categorical or not is_numeric)):
            _add_node_classes(scene, xy, node_diameter, classes, codes, missing_label)
        elif is_numeric and np.isfinite(np.array(classes, float)).all():
            numeric_values = np.append(classes, np.nan)[codes]
            _add_node_values(scene, xy, node_diameter, numeric_values, plain(label), limit)
        else:
            raise ValueError(
                "The entries of values are not all finite numbers. Use NaN for a missing value."
            )
    if ringed is not None and (ringed_nodes := as_node_list(ringed)):
        _add_node_rings(
            scene,
            xy,
            node_diameter,
            np.isin(np.arange(len(xy)), parsed_graph.index(ringed_nodes)),
            ring_label,
        )
    return create_picture(scene, title, note, theme, ax, view)


def encode_categories(items: list[Any]) -> tuple[list[Any], Indices]:
    """Return the sorted distinct items, and the index of each item among them (−1 if missing)."""
    try:
        codes, categories = factorize(np.fromiter(items, object), sort=True)
    except TypeError:
        raise ValueError("Each value must be one number, or the name of a class.") from None
    return categories.tolist(), codes


def _arrange_by_node(parsed_graph: Graph, values: Any, parameter_name: str) -> list[Any]:
    """Convert a mapping by node, or a sequence in node order, to a list in node order."""
    if hasattr(values, "items") and not hasattr(values, "columns"):
        value_by_node = dict(values.items())
        items = [None] * len(parsed_graph)
        for index, item in zip(
            parsed_graph.index(value_by_node), value_by_node.values(), strict=True
        ):
            items[index] = item
        return items
    if isinstance(values, np.ndarray) and values.shape == (1, len(parsed_graph)):
        values = values[0]
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(
            f"{parameter_name}={values!r:.40} is not a collection. Pass one entry per node."
        )
    items = as_node_list(values)
    if len(items) != len(parsed_graph):
        raise ValueError(
            f"{parameter_name} has {len(items):,} entries for {len(parsed_graph):,} nodes. "
            "Pass one entry per node, or a dict by node."
        )
    return items


def _resolve_positions(
    parsed_graph: Graph, source: Any, positions: Any, is_crowded: bool
) -> Points:
    """Return `positions`, else the ``pos`` attribute, else pair-valued nodes, else a layout."""
    if positions is None:
        attribute_positions = (
            dict(source.nodes(data="pos")) if hasattr(source, "is_directed") else {}
        )
        for candidates in list(attribute_positions.values()), parsed_graph.nodes:
            if candidates and all(map(_is_position, candidates)):
                return as_points(candidates, "The nodes' positions")
        xy = compute_graph_layout(parsed_graph)
        xy = equalize_node_spacing(xy) if is_crowded and len(xy) <= _MAX_NODE_LABELS else xy
        low = xy.min(axis=0)
        ranges = np.ptp(xy, axis=0)
        return np.asarray((xy - low - ranges / 2) / ((ranges / [1.5, 1]).max() or 1.0))
    xy = as_points(_arrange_by_node(parsed_graph, positions, "positions"), "positions")
    if xy.shape[1] != 2:
        raise ValueError(f"The positions have {xy.shape[1]} coordinates. Give each node two.")
    return xy


def _is_position(value: Any) -> bool:
    is_pair = isinstance(value, tuple | list | np.ndarray) and len(value) == 2
    return is_pair and all(isinstance(coordinate, Real) for coordinate in value)


def _resolve_node_labels(parsed_graph: Graph, names: Any) -> dict[int, str]:
    """Return the label text by node index."""
    if names is None:
        names = parsed_graph.nodes if len(parsed_graph) <= _MAX_DEFAULT_LABELS else []
        if parsed_graph.adjacency.nnz // 2 > _MAX_EDGES_UNDER_LABELS and _are_labels_crowded(names):
            names = []
    label_by_node = (
        dict(names) if isinstance(names, Mapping) else {node: node for node in as_node_list(names)}
    )
    if len(label_by_node) > _MAX_NODE_LABELS:
        raise ValueError(
            f"{len(label_by_node):,} names do not fit. Name at most {_MAX_NODE_LABELS} nodes."
        )
    indices = parsed_graph.index(label_by_node).tolist() if label_by_node else []
    is_crowded = _are_labels_crowded(label_by_node.values())
    return {
        index: format_name(text, is_narrow=is_crowded)
        for index, text in zip(indices, label_by_node.values(), strict=True)
    }


def _are_labels_crowded(names: Collection[object]) -> bool:
    character_count = sum(len(str(name)) for name in names)
    return len(names) > _MAX_FULL_SIZE_LABELS and character_count > _MAX_UNCROWDED_CHARACTERS


def _build_graph_scene(graph: Graph, xy: Points, names: Mapping[int, str]) -> tuple[Scene, float]:
    """Return a scene with the edges and node labels, and the maximum node diameter."""
    sources, targets = graph.adjacency.nonzero()
    edge_segments = np.full((len(sources) // 2, 3, 2), np.nan)
    edge_segments[:, 0] = xy[sources[sources < targets]]
    edge_segments[:, 1] = xy[targets[sources < targets]]
    scene = Scene(f"{format_count(len(xy), 'node')} and {format_count(len(edge_segments), 'edge')}")
    is_sparse = len(edge_segments) <= min(400, max(5 * len(xy), 100))
    edge_style = "link" if is_sparse else "thread" if len(edge_segments) <= 3000 else "haze"
    if len(edge_segments):
        scene.add(LineMark("edges", f"secondary.{edge_style}", edge_segments.reshape(-1, 2)))
    role = "ink.label" if len(names) <= _MAX_FULL_SIZE_LABELS else "ink.note"
    is_crowded = _are_labels_crowded(names.values())
    for index, text in names.items():
        label = Label(f"name_{index}", role, xy[index : index + 1], text, identifies_point=True)
        scene.add(replace(label, role="ink.small", covers_edges=True) if is_crowded else label)
    scene.input_points = InputPoints([PointGroup("ink", xy, np.arange(len(xy)))], len(xy), xy)
    # The padding keeps the outermost markers inside the axes.
    padding = 0.025 * np.ptp(xy, axis=0).max()
    scene.add(
        LineMark(
            "room", "ground.room", np.array([xy.min(axis=0) - padding, xy.max(axis=0) + padding])
        )
    )
    distinct_positions = np.unique(xy, axis=0)
    neighbor_distances = KDTree(distinct_positions).query(distinct_positions, k=[2])[0]
    return scene, (0.25 if is_crowded else 0.8) * float(np.median(neighbor_distances))


def _add_node_values(
    scene: Scene, xy: Points, node_diameter: float, values: Vector, label: str, limit: float | None
) -> None:
    """Add the nodes, coloured and sized by `values`. NaN is a missing value."""
    is_present = ~np.isnan(values)
    scene.legend = build_color_scale(values[is_present], label, limit)
    scene.add(
        ColormappedNodeMark("nodes", "ink.shade", xy[is_present], node_diameter, values[is_present])
    )
    if not is_present.all():
        scene.add(NodeMark("blank", "secondary.blank", xy[~is_present], node_diameter))


def _add_node_classes(
    scene: Scene,
    xy: Points,
    node_diameter: float,
    classes: Sequence[Any],
    codes: Indices,
    missing_label: str,
) -> None:
    """Add the nodes, with one colour and marker per class. The code −1 is a missing value."""
    if len(classes) > MAX_CLASS_STYLES:
        raise ValueError(
            f"{len(classes):,} classes cannot be distinguished. Use at most {MAX_CLASS_STYLES}, "
            "or pass numbers with kind='values'."
        )
    entries = []
    for class_index, name in enumerate(classes):
        color_name = (
            ("negative", "positive")[class_index] if len(classes) == 2 else f"class{class_index}"
        )
        entries.append((f"{color_name}.node", format_name(name)))
        scene.add(
            NodeMark(
                f"class_{class_index}", entries[-1][0], xy[codes == class_index], node_diameter
            )
        )
    if (codes < 0).any():
        entries.append(("secondary.blank", missing_label))
        scene.add(NodeMark("blank", "secondary.blank", xy[codes < 0], node_diameter))
    scene.legend = MarkerLegend([(role, text.replace("\n", " ")) for role, text in entries])


def _add_node_rings(
    scene: Scene, xy: Points, node_diameter: float, ringed: Mask, legend_label: str
) -> None:
    """Draw rings around the nodes selected by `ringed`."""
    scene.add(NodeMark("ringed", "ink.halo", xy[ringed], node_diameter))
    if legend_label and isinstance(scene.legend, MarkerLegend):
        scene.legend = MarkerLegend([*scene.legend.entries, ("ink.halo", legend_label)])


def build_color_scale(values: Any, label: str, limit: float | None = None) -> ColorScale:
    """Return a colour scale that starts at 0, or a symmetric one if there are negative values.

    Negative values of the size of a rounding error are ignored.
    """
    minimum = float(values.min(initial=0))
    maximum = float(values.max(initial=0))
    high = limit or max(maximum, -minimum) or 1.0
    signed = minimum < -1e-9 * maximum
    low = -high if signed else 0.0
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
    tick_labels = {
        float(tick): f"${format_number(tick)}$"
        for tick in ticks
        if low <= tick <= high * (1 + 1e-9)
    }
    if max(map(len, tick_labels.values())) > (4 if signed else 7) and len(tick_labels) > 3:
        tick_labels = dict(list(tick_labels.items())[::2])
    if maximum > high:
        tick_labels = {tick: text for tick, text in tick_labels.items() if tick < 0.7 * high}
        tick_labels[high] = rf"$\geq\!{format_number(high)}$"
    if minimum < -high:
        tick_labels = {tick: text for tick, text in tick_labels.items() if tick > 0.7 * low}
        tick_labels[low] = rf"$\leq\!{format_number(low)}$"
    return ColorScale(low, high, tick_labels, label, signed)
