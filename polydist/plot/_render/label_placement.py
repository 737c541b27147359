"""Automatic label placement on an occupancy grid.

The grid has one cell per page unit (see `Viewport`), and all coordinates here are in those units.
A summed-area table gives the number of occupied cells under a box in constant time, so each
search evaluates candidate positions over the whole page.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.spatial.distance import cdist

from polydist._utils.arrays import Mask, Matrix, Points, Vector, compute_norm, normalize_vector

_CANDIDATE_SPACING = 2
_CLEARANCE = 2.0
_MAX_DISTANCE_WITHOUT_LEADER = 15.0
_MIN_LEADER_LENGTH = 26.0
"""Shorter leader lines are penalized."""
_LOCAL_SEARCH_DISTANCE = 70.0
_MAX_REFINED_CANDIDATES = 2400
_FIRST_BATCH_SIZE = 64
_LEADER_FRACTIONS = np.linspace(0, 0.93, 64)[:, None, None]
"""The fractions of a leader line at which it is tested for obstacles."""
_LABEL_CROSSING_COST = 1e4
_MAX_COMPARED_POINTS = 1000
_MAX_COORDINATE = 1e5
"""Coordinates are clipped to this magnitude before Pillow rasterizes them."""


class LabelPosition(NamedTuple):
    """A label's centre, rotation in degrees, leader line, and distance to its anchor's marker."""

    center: Vector
    angle: float = 0.0
    leader: Points | None = None
    anchor_distance: float = 0.0


class LabelPositioner:
    """Tracks the occupied parts of a page, and searches for free positions.

    Attributes
    ----------
    page_size : ndarray of shape (2,)
    gridline_ys : ndarray
        The y coordinates of horizontal grid lines. A label may cover one, at a penalty.
    """

    def __init__(self, page_size: Vector) -> None:
        self.page_size = page_size
        self.gridline_ys: Vector = np.empty(0)
        self._data_points: Points = np.empty((0, 2))
        self._label_corners: list[Points] = []
        self._occupied = self._create_mask()  # labels never overlap these cells
        self._filled = self._create_mask()  # labels overlap these at a penalty
        self._filled_table: NDArray[np.int32] | None = None  # computed on first use
        self._leader_obstacles = self._create_mask()  # leader lines cross these at a high penalty

    def add_line(self, xy: Points, width: float) -> None:
        """Mark a polyline as occupied. A row of NaN separates subpaths."""
        _draw_polyline(self._occupied, xy, math.ceil(width))

    def add_leader_obstacle(self, xy: Points, width: int = 2) -> None:
        """Penalize leader lines that cross the polyline `xy`."""
        _draw_polyline(self._leader_obstacles, xy, width)

    def add_markers(self, xy: Points, diameter: float) -> None:
        """Mark a disc around each row of `xy` as occupied."""
        width, height = self._occupied.size
        radius = math.ceil(diameter / 2)
        # The mask is padded by the radius, so a point's cell is the corner of its disc's box.
        padded_mask = np.zeros((height + 2 * radius, width + 2 * radius), dtype=bool)
        flat_mask = padded_mask.ravel()
        row_stride = padded_mask.shape[1]
        x, y = xy[((xy >= 0) & (xy < self._occupied.size)).all(axis=1)].astype(int).T
        corner_indices = np.flatnonzero(np.bincount(y * row_stride + x))
        disc = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius + 0.5
        for offset in np.argwhere(disc) @ [row_stride, 1]:
            flat_mask[corner_indices + offset] = True
        mask = padded_mask[radius : radius + height, radius : radius + width]
        self._occupied = Image.fromarray(np.asarray(self._occupied) | mask).copy()

    def add_data_points(self, xy: Points) -> None:
        """Register points to which a label of another point could appear to refer."""
        self._data_points = np.vstack([self._data_points, xy])

    def add_filled_polygon(self, polygon: Points) -> None:
        """Penalize labels that overlap `polygon`, unless they are positioned by `find_inside`."""
        _fill_polygon(self._filled, polygon)
        self._filled_table = None

    def add_penalized_line(self, xy: Points, width: int) -> None:
        """Penalize labels that overlap the polyline `xy`."""
        _draw_polyline(self._filled, xy, width)
        self._filled_table = None

    def add_label(self, position: LabelPosition, box_size: Vector) -> None:
        """Mark a label and its leader line as obstacles for later labels and leader lines."""
        corners = compute_label_corners(position, box_size + np.array([9, 3]))
        self._label_corners.append(compute_label_corners(position, box_size))
        _fill_polygon(self._occupied, corners)
        _fill_polygon(self._leader_obstacles, corners)
        if position.leader is not None:
            self.add_line(position.leader, 1)
            self.add_leader_obstacle(position.leader, 9)

    def is_free(self, position: LabelPosition, box_size: Vector) -> bool:
        """Return whether a label at `position` is on the page and overlaps no occupied cell."""
        samples = position.center + _sample_box(box_size + _CLEARANCE, position.angle)
        return self._are_free(samples, np.asarray(self._occupied))

    def is_on_gridline(self, position: LabelPosition, box_size: Vector) -> bool:
        """Return whether a horizontal grid line passes through a label at `position`."""
        ys = compute_label_corners(position, box_size)[:, 1]
        return bool(((ys.min() <= self.gridline_ys) & (self.gridline_ys <= ys.max())).any())

    def find_inside(
        self, box_size: Vector, polygon: Points, hole: Points | None = None
    ) -> LabelPosition | None:
        """Find a free position near the centre of `polygon`, or near its edge if it has a hole."""
        if len(polygon) < 3:
            return None
        interior = self._create_mask()
        _fill_polygon(interior, polygon)
        if hole is not None:
            _fill_polygon(interior, hole, 0)
        x, y = self._get_candidate_centers(box_size)
        occupied_table = _build_summed_area_table(np.asarray(self._occupied))
        exterior_table = _build_summed_area_table(1 - np.asarray(interior))
        is_free = _count_in_boxes(occupied_table, x, y, box_size + 2 * _CLEARANCE) == 0
        is_free &= _count_in_boxes(exterior_table, x, y, box_size) == 0
        if not is_free.any():
            return None
        center = (polygon.min(axis=0) + polygon.max(axis=0)) / 2
        cost = np.hypot(x - center[0], y[:, None] - center[1])
        if hole is not None:  # a label next to the hole would appear to refer to the hole
            rows, columns = np.nonzero(is_free)
            candidates = shapely.points(np.column_stack([x[columns], y[rows]]))
            cost[is_free] = shapely.distance(candidates, shapely.LinearRing(polygon))
        cost += _compute_proximity_cost(occupied_table, x, y, box_size)
        row, column = np.unravel_index(np.where(is_free, cost, np.inf).argmin(), cost.shape)
        return LabelPosition(np.array([x[column], y[row]]))

    def find_along(self, box_size: Vector, segment: Points) -> LabelPosition | None:
        """Find the free position parallel to `segment` that is nearest to its second endpoint."""
        start, end = segment
        tangent = normalize_vector(end - start)
        max_offset = compute_norm(end - start) - box_size[0]
        # The angle is reduced to about (-90, 90], so that the text is never upside down.
        angle = (math.degrees(math.atan2(tangent[1], tangent[0])) + 89.9) % 180 - 89.9
        up = np.array([-math.sin(math.radians(angle)), math.cos(math.radians(angle))])
        occupied = np.asarray(self._occupied)
        box_samples = _sample_box(box_size + np.array([14, 3]), angle)
        for offset in np.arange(2, min(max_offset, 600), 4):
            for side in (up, -up):
                center = end - (offset + box_size[0] / 2) * tangent + (box_size[1] / 2 + 4.5) * side
                if self._are_free(center + box_samples, occupied):
                    return LabelPosition(center, angle)
        return None

    def find_near(
        self,
        box_size: Vector,
        anchors: Points,
        marker_radius: float,
        force_leader: bool = False,
        identifies_point: bool = False,
        fill_cost: float = 0.2,
    ) -> LabelPosition | None:
        """Find the free position of lowest cost near any anchor, with a leader line if it is far.

        Parameters
        ----------
        box_size : ndarray of shape (2,)
        anchors : ndarray of shape (n_anchors, 2)
        marker_radius : float
            The radius of the markers at the anchors. Distances are measured to their edge.
        force_leader : bool
            Use a leader line at any distance.
        identifies_point : bool
            Use a leader line wherever a data point other than the anchors is about as near.
        fill_cost : float
            The cost of a position inside a filled polygon, per unit of the label's width.
        """
        x, y = self._get_candidate_centers(box_size)
        occupied_table = _build_summed_area_table(np.asarray(self._occupied))
        is_free = _count_in_boxes(occupied_table, x, y, box_size + 2 * _CLEARANCE) == 0
        if not is_free.any():
            return None
        # Positions far from all anchors are considered only if too few near ones are free.
        low = anchors.min(axis=0) - box_size / 2 - _LOCAL_SEARCH_DISTANCE
        high = anchors.max(axis=0) + box_size / 2 + _LOCAL_SEARCH_DISTANCE
        x_range = slice(*x.searchsorted([low[0], high[0]]))
        y_range = slice(*y.searchsorted([low[1], high[1]]))
        if np.count_nonzero(is_free[y_range, x_range]) >= _MAX_REFINED_CANDIDATES / 2:
            x, y, is_free = x[x_range], y[y_range], is_free[y_range, x_range]
        rows, columns = np.nonzero(is_free)
        centers = np.column_stack([x[columns], y[rows]])
        squared_dx, squared_dy = (
            np.maximum(np.abs(values[:, None] - anchors[:, i]) - box_size[i] / 2, 0) ** 2
            for i, values in enumerate((x, y))
        )
        squared_distances = (
            squared_dx.astype(np.float32)[columns] + squared_dy.astype(np.float32)[rows]
        )
        nearest_anchors = anchors[squared_distances.argmin(axis=1)]
        distances = np.sqrt(squared_distances.min(axis=1)) - marker_radius

        # Stage 1: the cost of each free position, without the obstacles between it and its anchor.
        if self._filled_table is None:
            self._filled_table = _build_summed_area_table(np.asarray(self._filled))
        filled_fraction = _count_in_boxes(self._filled_table, x, y, box_size) / box_size.prod()
        proximity_cost = _compute_proximity_cost(occupied_table, x, y, box_size)
        cost = (
            distances + (proximity_cost + fill_cost * box_size[0] * filled_fraction)[rows, columns]
        )
        cost += 0.15 * np.hypot(*(centers - nearest_anchors).T)
        covers_gridline = np.abs(y[:, None] - self.gridline_ys) < box_size[1] / 2 + _CLEARANCE
        cost += 18 * covers_gridline.any(axis=1)[rows]
        max_distance = min(_MAX_DISTANCE_WITHOUT_LEADER, 0.3 * box_size[0] + 7)
        has_leader = (distances > max_distance) | force_leader
        if identifies_point:
            near = np.flatnonzero(~has_leader)
            has_leader[near] = self._is_ambiguous(centers[near], box_size, anchors)
        cost += has_leader * (20 + 3 * np.maximum(_MIN_LEADER_LENGTH - distances, 0))

        # Stage 2: add the cost of obstacles on the line to the anchor.
        starts = nearest_anchors.clip(centers - box_size / 2 - 2, centers + box_size / 2 + 2)
        marker_fraction = marker_radius / np.maximum(distances + marker_radius, 1)
        ends = nearest_anchors + (starts - nearest_anchors) * marker_fraction[:, None]
        leaders = np.stack([starts, ends], axis=1)
        best = self._select_candidate(cost, leaders, distances, has_leader)
        if has_leader[best] and self.detect_label_crossings(leaders[[best]])[0]:
            cost += _LABEL_CROSSING_COST * self.detect_label_crossings(leaders)
            best = self._select_candidate(cost, leaders, distances, has_leader)
        leader = leaders[best].copy() if has_leader[best] else None
        return LabelPosition(centers[best], 0.0, leader, float(distances[best]))

    def find_inset_position(
        self, radius: float, target: Vector, target_radius: float, label_anchors: Points
    ) -> LabelPosition | None:
        """Find a free position for a circular inset, with a leader line to the enlarged region.

        Parameters
        ----------
        radius : float
            The radius of the inset.
        target, target_radius
            The disc that the inset must not overlap, and where the leader line ends.
        label_anchors : ndarray of shape (n_anchors, 2)
            Positions near these are penalized, since their labels are positioned later.
        """
        box_size = np.full(2, 2 * radius + 4)
        x, y = self._get_candidate_centers(box_size)
        occupied = np.asarray(self._occupied)
        table = _build_summed_area_table(occupied)
        # The disc is approximated by the union of five inscribed rectangles.
        overlap = sum(
            _count_in_boxes(table, x, y, (box_size + 8) * [math.cos(angle), math.sin(angle)])
            for angle in np.linspace(0.2, math.pi / 2 - 0.2, 5)
        )
        distances = np.hypot(x - target[0], y[:, None] - target[1]) - radius - target_radius
        cost = distances + 3 * _compute_proximity_cost(table, x, y, 0.8 * box_size)
        rows, columns = np.nonzero((overlap == 0) & (distances > 14) & np.isfinite(cost))
        if not len(rows):
            return None
        centers = np.column_stack([x[columns], y[rows]])
        directions = (target - centers) / np.hypot(*(target - centers).T)[:, None]
        starts = centers + radius * directions
        ends = target - target_radius * directions
        crossed_fraction = _read_cells(occupied, np.linspace(starts, ends, 48)).mean(axis=0)
        crossing_cost = 8 * crossed_fraction * distances[rows, columns]
        intrusion = (radius + _MIN_LEADER_LENGTH - cdist(centers, label_anchors)).clip(0)
        best = int((cost[rows, columns] + crossing_cost + 6 * intrusion.sum(axis=1)).argmin())
        return LabelPosition(centers[best], leader=np.array([starts[best], ends[best]]))

    def _is_ambiguous(self, centers: Points, box_size: Vector, anchors: Points) -> Mask:
        """Return for each of `centers` whether another data point is about as near as an anchor.

        Distances are measured both from the label's centre and from its edge.
        """
        others = self._data_points
        if len(centers):
            margin = box_size.max() + 2 * _MAX_DISTANCE_WITHOUT_LEADER
            low, high = centers.min(axis=0) - margin, centers.max(axis=0) + margin
            others = others[((others > low) & (others < high)).all(axis=1)]
            others = others[:: 1 + len(others) // _MAX_COMPARED_POINTS]
            others = others[cdist(others, anchors).min(axis=1) > 1]
        is_ambiguous = np.zeros(len(centers), np.bool_)
        for half_size in (np.zeros(2), box_size / 2) if len(others) else ():
            own_distances, other_distances = (
                np.hypot(
                    *(
                        np.maximum(np.abs(centers[:, i, None] - xy[:, i]) - half_size[i], 0)
                        for i in (0, 1)
                    )
                ).min(axis=1)
                for xy in (anchors, others)
            )
            is_ambiguous |= other_distances < 1.1 * own_distances + 2
        return is_ambiguous

    def _select_candidate(
        self, cost: Vector, leaders: NDArray[np.float64], distances: Vector, has_leader: Mask
    ) -> int:
        """Return the index that minimizes `cost` plus the cost of obstacles on its leader line."""
        selected = np.arange(len(cost))
        if len(cost) > _MAX_REFINED_CANDIDATES:
            max_cost = np.partition(cost, _MAX_REFINED_CANDIDATES)[_MAX_REFINED_CANDIDATES]
            selected = np.flatnonzero(cost <= max_cost)
        selected = selected[np.argsort(cost[selected], kind="stable")[::2]]
        cell_costs = 3 * np.asarray(self._occupied) + 60 * np.asarray(self._leader_obstacles)
        total_cost = cost[selected]
        # Costs only increase, so no candidate after the first batch can win unless it starts lower.
        for batch in slice(0, _FIRST_BATCH_SIZE), slice(_FIRST_BATCH_SIZE, None):
            if batch.start:
                lowest_cost = total_cost[: batch.start].min()
                batch = slice(batch.start, batch.start + (total_cost[batch] < lowest_cost).sum())
            rows = selected[batch]
            starts, ends = leaders[rows, 0], leaders[rows, 1]
            crossing_cost = _read_cells(cell_costs, starts + _LEADER_FRACTIONS * (ends - starts))
            is_obstructed = (
                crossing_cost[:48].any(axis=0) & ~has_leader[rows] & (distances[rows] > 4)
            )
            total_cost[batch] += crossing_cost.mean(axis=0) * np.maximum(distances[rows], 0)
            total_cost[batch] += 30 * is_obstructed
        return int(selected[total_cost.argmin()])

    def detect_label_crossings(self, leaders: NDArray[np.float64]) -> Mask:
        """Return whether each of `leaders`, of shape (n, 2, 2), intersects an earlier label."""
        boxes = shapely.polygons(np.reshape(self._label_corners, (-1, 1, 4, 2)))
        return np.asarray(shapely.intersects(boxes, shapely.linestrings(leaders)).any(0))

    def _create_mask(self) -> Image.Image:
        return Image.new("L", (math.ceil(self.page_size[0]), math.ceil(self.page_size[1])))

    def _are_free(self, samples: Points, occupied: NDArray[np.uint8]) -> bool:
        is_on_page = (samples >= 0).all() and (samples < self.page_size).all()
        return bool(is_on_page and not _read_cells(occupied, samples).any())

    def _get_candidate_centers(self, box_size: Vector) -> tuple[Vector, Vector]:
        """Return the x and y coordinates of the grid of centres at which the box is on the page."""
        x, y = (
            np.arange(box_side / 2 + 1, page_side - box_side / 2 - 1, _CANDIDATE_SPACING)
            for box_side, page_side in zip(box_size, self.page_size, strict=True)
        )
        return x, y


def compute_label_corners(position: LabelPosition, box_size: Vector) -> Points:
    """Return the corners of a label's rotated box, counter-clockwise."""
    return position.center + _sample_box(box_size, position.angle, (2, 2))[[0, 1, 3, 2]]


def _flatten_coordinates(xy: Points) -> list[float]:
    coordinates: list[float] = xy.clip(-_MAX_COORDINATE, _MAX_COORDINATE).ravel().tolist()
    return coordinates


def _draw_polyline(mask: Image.Image, xy: Points, width: int) -> None:
    canvas = ImageDraw.Draw(mask)
    coordinates = _flatten_coordinates(xy)
    separators = [-1, *np.flatnonzero(np.isnan(xy[:, 0])).tolist(), len(xy)]
    for before, after in pairwise(separators):
        if after - before > 2:
            canvas.line(coordinates[2 * before + 2 : 2 * after], fill=1, width=width)


def _fill_polygon(mask: Image.Image, polygon: Points, value: int = 1) -> None:
    if len(polygon) > 2:
        ImageDraw.Draw(mask).polygon(_flatten_coordinates(polygon), fill=value)


def _sample_box(box_size: Vector, angle: float, counts: Sequence[int] | None = None) -> Points:
    """Return a grid of `counts` points (default: one per cell) in a rotated box centred on 0."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    counts = counts or [math.ceil(1.3 * side) + 1 for side in box_size]
    x, y = (np.linspace(-side / 2, side / 2, n) for side, n in zip(box_size, counts, strict=True))
    samples: Points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2) @ [
        [cos, sin],
        [-sin, cos],
    ]
    return samples


def _read_cells(mask: NDArray[np.uint8], xy: Points) -> NDArray[np.uint8]:
    """Return the value of `mask` at each point. Points outside it use the nearest cell."""
    x, y = xy[..., 0].clip(0, mask.shape[1] - 1), xy[..., 1].clip(0, mask.shape[0] - 1)
    values: NDArray[np.uint8] = mask[y.astype(int), x.astype(int)]
    return values


def _build_summed_area_table(mask: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Return the table with ``table[i, j] == mask[:i, :j].sum()``."""
    table = np.zeros((mask.shape[0] + 1, mask.shape[1] + 1), dtype=np.int32)
    table[1:, 1:] = mask
    np.cumsum(table, axis=1, out=table)
    np.cumsum(table, axis=0, out=table)
    return table


def _count_in_boxes(table: NDArray[np.int32], x: Vector, y: Vector, box_size: Vector) -> Matrix:
    """Return at ``[i, j]`` the number of nonzero cells in the box centred on ``(x[j], y[i])``."""
    (left, right), (bottom, top) = (
        np.array([np.floor(c - side / 2), np.ceil(c + side / 2)]).clip(0, size - 1).astype(int)
        for c, side, size in zip((x, y), box_size, table.shape[::-1], strict=True)
    )
    row_sums = table[top] - table[bottom]
    return np.asarray(row_sums[:, right] - row_sums[:, left], dtype=np.float64)


def _compute_proximity_cost(
    table: NDArray[np.int32], x: Vector, y: Vector, box_size: Vector
) -> Matrix:
    """Return a cost from 0 to 12 for the occupied cells within 4.5 and 9 units of each box."""
    inner_count = _count_in_boxes(table, x, y, box_size + 9)
    outer_count = _count_in_boxes(table, x, y, box_size + 18)
    return np.minimum(inner_count / 6, 8) + np.minimum(outer_count / 40, 4)
