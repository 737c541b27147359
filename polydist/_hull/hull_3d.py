"""The exact convex hull of 3-D points, by Quickhull (Barber, Dobkin and Huhdanpaa 1996).

Every point outside the current hull is in the outside set of one face that is visible from it. The
farthest point of an outside set, the apex, becomes a vertex. The faces visible from the apex are
replaced by a cone from the apex to their horizon, and each point of their outside sets is assigned
to a face of the cone or discarded as interior.

A face that is coplanar with the apex is replaced too, which removes every vertex that is no longer
extreme. On a facet with many vertices this takes quadratic time, so it stops at a work limit.

The points come from `AffineFrame.transform`, so every test is exact and the surface is always
convex.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polydist._utils.arrays import EPS, Indices, Matrix, Points
from polydist._utils.cost_model import (
    MAX_CACHE_RESIDENT_HULL_POINTS,
    MAX_QUICKHULL_TESTS_PER_CALL,
    MAX_REPLACED_COPLANAR_FACES,
)
from polydist._utils.jit import force_inline, jit
from polydist._utils.vector3 import (
    compute_cross3,
    compute_dot3,
    compute_edge3,
    compute_l1_norm3,
    get_row3,
    set_row3,
)
from polydist.algorithms.predicates import orient3d

type IndexTable = NDArray[np.int32]

# Columns of `faces`. Columns 0 to 2 are the vertices.
_NEIGHBORS = 3  # three columns; in a free slot, the first one links to the next free slot
_OUTSIDE_HEAD = 6  # the first point of the outside set, or −1
_STATUS = 7
_ACTIVE, _VISIBLE, _FREE = range(3)

# Columns of `planes`. Columns 0 to 2 are the outward normal, which is not normalized.
_OFFSET = 3
_ERROR_BOUND = 4  # on the rounding error of `_evaluate_plane`

# Columns of `point_links`.
_NEXT_OUTSIDE = 0  # the next point of the same outside set, or −1
_CONE_FACE = 1  # the cone face whose horizon edge starts at this point

# Columns of `scratch`.
_QUEUE = 0  # the visible faces, and then the heads of their outside sets
_HORIZON_START, _HORIZON_END = 1, 2
_HORIZON_FACE = 3  # the hidden face at the horizon edge, and then the cone face

# Entries of `counters`.
_SLOT_COUNT = 0  # rows of `faces` that have ever been used
_FREE_HEAD = 1  # the first free slot, or −1
_CURSOR = 2  # the slot that the cyclic scan visited last
_PENDING_COUNT = 3  # faces with a nonempty outside set
_COPLANAR_COUNT = 4  # faces that were replaced because they were coplanar with an apex
_RECENT_FACES = 5  # start of a stack of new faces, which are visited first for memory locality
_MAX_RECENT_FACES = 128


class TriangleSurface(NamedTuple):
    """A closed convex triangle mesh."""

    triangles: Indices
    """The three vertex indices of each triangle, counter-clockwise when seen from outside."""
    neighbors: Indices
    """Entry k of a row is the triangle across the edge from vertex k to vertex k + 1."""


class _QuickhullState(NamedTuple):
    """The arrays of a Quickhull run. The constants above name their columns."""

    points: Points
    point_links: IndexTable
    faces: IndexTable
    planes: Matrix
    scratch: IndexTable
    counters: Indices


def compute_hull_3d(points: Points, spanning_indices: list[int]) -> TriangleSurface:
    """Return the hull of `points`, of which the four at `spanning_indices` are not coplanar.

    Every extreme point is a vertex, under its first index if it is duplicated. If there are large
    facets, a point in the relative interior of a facet or an edge can also be a vertex.
    """
    if len(points) <= MAX_CACHE_RESIDENT_HULL_POINTS:
        return _run_quickhull(points, spanning_indices)
    # Sort by cell of a 40³ grid for memory locality. Duplicates keep their order.
    cells = np.zeros(len(points), np.uint16)
    for column in points.T:
        cells = 40 * cells + (19.9 * (column + 1)).astype(np.uint16)
    order = cells.argsort(kind="stable")
    spanning_positions = [int((order == index).argmax()) for index in spanning_indices]
    triangles, neighbors = _run_quickhull(points.take(order, axis=0), spanning_positions)
    return TriangleSurface(order[triangles], neighbors)


def _run_quickhull(points: Points, spanning_indices: list[int]) -> TriangleSurface:
    capacity = min(2 * len(points), 2048)
    state = _QuickhullState(
        points=points,
        point_links=np.empty((len(points), 2), np.int32),
        faces=np.empty((capacity, 8), np.int32),
        planes=np.empty((capacity, 5)),
        scratch=np.empty((capacity, 4), np.int32),
        counters=np.zeros(_RECENT_FACES + _MAX_RECENT_FACES, np.intp),
    )
    _initialize_tetrahedron(state, *spanning_indices)
    while _add_vertices(state):
        if state.counters[_SLOT_COUNT] + 2 > capacity:
            capacity = min(4 * capacity, 2 * len(points))
            state = state._replace(
                faces=extend_rows(state.faces, capacity),
                planes=extend_rows(state.planes, capacity),
                scratch=np.empty((capacity, 4), np.int32),
            )
    shape = state.counters.item(_SLOT_COUNT), 3
    triangles = np.empty(shape, np.intp)
    neighbors = np.empty(shape, np.intp)
    face_count = _collect_active_faces(state, triangles, neighbors)
    return TriangleSurface(triangles[:face_count], neighbors[:face_count])


def extend_rows(table: np.ndarray, row_count: int) -> np.ndarray:
    """Return a copy of `table` with `row_count` rows, of which the new ones are uninitialized."""
    extended = np.empty((row_count, table.shape[1]), table.dtype)
    extended[: len(table)] = table
    return extended


def _orient_point(points: Points, a: int, b: int, c: int, index: int) -> int:
    """Return the exact side of a point: 1 if the triangle a, b, c is visible from it."""
    return orient3d(
        compute_edge3(points, a, b), compute_edge3(points, a, c), compute_edge3(points, a, index)
    )


@force_inline
def _evaluate_plane(points: Points, planes: Matrix, face: int, index: int) -> float:
    """Return a point's signed distance from a face, times the length of the face's normal."""
    inner_product = compute_dot3(get_row3(planes, face), get_row3(points, index))
    return float(inner_product - planes[face, _OFFSET])


@force_inline
def _compute_side(points: Points, faces: IndexTable, planes: Matrix, face: int, index: int) -> int:
    """Return 1 if a point is above a face, 0 if it is coplanar, and −1 if it is below."""
    signed_distance = _evaluate_plane(points, planes, face, index)
    if abs(signed_distance) > planes[face, _ERROR_BOUND]:
        return 1 if signed_distance > 0 else -1
    for k in range(3):  # a duplicate of a vertex is the slowest case of the exact predicate
        if compute_edge3(points, faces[face, k], index) == (0.0, 0.0, 0.0):
            return 0
    return _orient_point(points, faces[face, 0], faces[face, 1], faces[face, 2], index)


@force_inline
def _set_face(
    points: Points, faces: IndexTable, planes: Matrix, face: int, vertices: tuple[int, ...]
) -> None:
    a, b, c = vertices
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    faces[face, _OUTSIDE_HEAD] = -1
    faces[face, _STATUS] = _ACTIVE
    ab, ac = compute_edge3(points, a, b), compute_edge3(points, a, c)
    normal = compute_cross3(ab, ac)
    set_row3(planes, face, normal)
    planes[face, _OFFSET] = compute_dot3(normal, get_row3(points, a))
    planes[face, _ERROR_BOUND] = 8 * EPS * (compute_l1_norm3(ab) * compute_l1_norm3(ac))


@force_inline
def _add_to_outside_set(
    point_links: IndexTable, faces: IndexTable, counters: Indices, face: int, index: int
) -> None:
    counters[_PENDING_COUNT] += faces[face, _OUTSIDE_HEAD] < 0
    point_links[index, _NEXT_OUTSIDE] = faces[face, _OUTSIDE_HEAD]
    faces[face, _OUTSIDE_HEAD] = index


@jit
def _initialize_tetrahedron(state: _QuickhullState, a: int, b: int, c: int, d: int) -> None:
    """Create the faces of the tetrahedron a, b, c, d, and their outside sets."""
    points, point_links, faces, planes, _, counters = state
    if _orient_point(points, a, b, c, d) > 0:
        b, c = c, b
    vertices = (a, b, c), (b, a, d), (c, b, d), (a, c, d)
    neighbors = (1, 2, 3), (0, 3, 2), (0, 1, 3), (0, 2, 1)
    for face in range(4):
        _set_face(points, faces, planes, face, vertices[face])
        for k in range(3):
            faces[face, _NEIGHBORS + k] = neighbors[face][k]
    counters[_SLOT_COUNT] = 4
    counters[_FREE_HEAD] = -1
    for index in range(len(points)):
        if index != a and index != b and index != c and index != d:
            for face in range(4):
                if _compute_side(points, faces, planes, face, index) > 0:
                    _add_to_outside_set(point_links, faces, counters, face, index)
                    break


@jit
def _add_vertices(state: _QuickhullState) -> bool:
    """Add vertices up to the work limit or the capacity. Return whether outside points remain."""
    points, point_links, faces, planes, scratch, counters = state
    test_count = recent_count = 0
    while (
        counters[_PENDING_COUNT]
        and test_count < MAX_QUICKHULL_TESTS_PER_CALL
        and counters[_SLOT_COUNT] + 2 <= len(faces)
    ):
        if recent_count:
            recent_count -= 1
            face = counters[_RECENT_FACES + recent_count]
        else:
            face = counters[_CURSOR] + 1
            face = counters[_CURSOR] = face if face < counters[_SLOT_COUNT] else 0
        if faces[face, _OUTSIDE_HEAD] < 0:
            continue
        apex = _find_apex(state, face)
        visible_count, horizon_size = _find_horizon(state, face, apex)
        for k in range(visible_count):  # free the visible faces, and keep their outside sets
            face = scratch[k, _QUEUE]
            scratch[k, _QUEUE] = faces[face, _OUTSIDE_HEAD]
            counters[_PENDING_COUNT] -= faces[face, _OUTSIDE_HEAD] >= 0
            faces[face, _OUTSIDE_HEAD] = -1
            faces[face, _STATUS] = _FREE
            faces[face, _NEIGHBORS] = counters[_FREE_HEAD]
            counters[_FREE_HEAD] = face

        _build_cone(state, apex, horizon_size)
        # A large input is processed breadth first up to a coarse hull, and then depth first.
        if MAX_CACHE_RESIDENT_HULL_POINTS < len(points) < 64 * counters[_SLOT_COUNT]:
            for j in range(min(horizon_size, _MAX_RECENT_FACES - recent_count)):
                counters[_RECENT_FACES + recent_count] = scratch[j, _HORIZON_FACE]
                recent_count += 1
        for k in range(visible_count):  # reassign the outside points to the cone
            index = scratch[k, _QUEUE]
            while index >= 0:
                next_index = point_links[index, _NEXT_OUTSIDE]
                for j in range(horizon_size if index != apex else 0):
                    cone_face = scratch[j, _HORIZON_FACE]
                    if _compute_side(points, faces, planes, cone_face, index) > 0:
                        _add_to_outside_set(point_links, faces, counters, cone_face, index)
                        break
                index = next_index
                test_count += horizon_size
    return bool(counters[_PENDING_COUNT] > 0)


@force_inline
def _find_apex(state: _QuickhullState, face: int) -> int:
    """Return the farthest point of a face's outside set. The smallest index breaks ties."""
    index = apex = state.faces[face, _OUTSIDE_HEAD]
    max_distance = -math.inf
    while index >= 0:
        signed_distance = _evaluate_plane(state.points, state.planes, face, index)
        if signed_distance > max_distance or (signed_distance == max_distance and index < apex):
            max_distance = signed_distance
            apex = index
        index = state.point_links[index, _NEXT_OUTSIDE]
    return int(apex)


@force_inline
def _find_horizon(state: _QuickhullState, face: int, apex: int) -> tuple[int, int]:
    """List the faces visible from `apex`, by breadth-first search from `face`, and their horizon.

    Returns the number of visible faces and of horizon edges. Both lists are in `scratch`.
    """
    points, _, faces, planes, scratch, counters = state
    min_visible_side = 0 if counters[_COPLANAR_COUNT] < MAX_REPLACED_COPLANAR_FACES else 1
    scratch[0, _QUEUE] = face
    faces[face, _STATUS] = _VISIBLE
    visible_count = 1
    position = horizon_size = 0
    while position < visible_count:
        current = scratch[position, _QUEUE]
        position += 1
        for k in range(3):
            neighbor = faces[current, _NEIGHBORS + k]
            if faces[neighbor, _STATUS] == _VISIBLE:
                continue
            side = _compute_side(points, faces, planes, neighbor, apex)
            if side >= min_visible_side:
                counters[_COPLANAR_COUNT] += side == 0
                scratch[visible_count, _QUEUE] = neighbor
                faces[neighbor, _STATUS] = _VISIBLE
                visible_count += 1
            else:
                scratch[horizon_size, _HORIZON_START] = faces[current, k]
                scratch[horizon_size, _HORIZON_END] = faces[current, (k + 1) % 3]
                scratch[horizon_size, _HORIZON_FACE] = neighbor
                horizon_size += 1
    return visible_count, horizon_size


@force_inline
def _build_cone(state: _QuickhullState, apex: int, horizon_size: int) -> None:
    """Create a face from each horizon edge to `apex`, and store it in `_HORIZON_FACE`."""
    points, point_links, faces, planes, scratch, counters = state
    for j in range(horizon_size):
        start, end = scratch[j, _HORIZON_START], scratch[j, _HORIZON_END]
        hidden_face = scratch[j, _HORIZON_FACE]
        face = counters[_FREE_HEAD]
        if face >= 0:
            counters[_FREE_HEAD] = faces[face, _NEIGHBORS]
        else:
            face = counters[_SLOT_COUNT]
            counters[_SLOT_COUNT] += 1
        _set_face(points, faces, planes, face, (start, end, apex))
        faces[face, _NEIGHBORS] = hidden_face
        point_links[start, _CONE_FACE] = face
        scratch[j, _HORIZON_FACE] = face
        for k in range(3):
            if faces[hidden_face, k] == end:
                faces[hidden_face, _NEIGHBORS + k] = face
    for j in range(horizon_size):
        face = scratch[j, _HORIZON_FACE]
        next_face = point_links[scratch[j, _HORIZON_END], _CONE_FACE]
        faces[face, _NEIGHBORS + 1] = next_face
        faces[next_face, _NEIGHBORS + 2] = face


@jit
def _collect_active_faces(state: _QuickhullState, triangles: Indices, neighbors: Indices) -> int:
    """Renumber the active faces consecutively into the output arrays, and return their count."""
    faces = state.faces
    new_index = state.scratch
    face_count = 0
    for face in range(state.counters[_SLOT_COUNT]):
        new_index[face, 0] = face_count
        face_count += faces[face, _STATUS] == _ACTIVE
    for face in range(state.counters[_SLOT_COUNT]):
        if faces[face, _STATUS] == _ACTIVE:
            for k in range(3):
                triangles[new_index[face, 0], k] = faces[face, k]
                neighbors[new_index[face, 0], k] = new_index[faces[face, _NEIGHBORS + k], 0]
    return face_count
