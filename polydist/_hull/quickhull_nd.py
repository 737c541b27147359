"""Quickhull in four or more dimensions, for points whose coplanarities are unambiguous.

The algorithm is that of `hull_3d`, with simplices in place of triangles and the side test of
`hyperplanes`. The simplices that are coplanar with an apex are either all replaced, if the input is
small, or all kept, so a facet with many vertices gets a valid triangulation. A last pass verifies
that every ridge is convex.
"""

import math
from typing import NamedTuple

import numpy as np

from polydist._hull.facets import Facets
from polydist._hull.hull_3d import IndexTable, extend_rows
from polydist._hull.hyperplanes import (
    INHERITED_VOLUME,
    MAX_RESIDUAL,
    OFFSET,
    RESIDUAL,
    VOLUME,
    Index,
    combine_hyperplanes,
    compute_clear_distance,
    compute_signed_distance,
    create_workspace,
    fit_hyperplane,
    inherit_hyperplane,
    resolve_side,
)
from polydist._utils.arrays import Indices, Matrix, Points, Vector
from polydist._utils.cost_model import (
    MAX_COPLANAR_REPLACEMENT_POINTS,
    MAX_QUICKHULL_TESTS_PER_CALL,
    QUICKHULL_FITS_PER_SIMPLEX,
    QUICKHULL_TESTS_PER_SIMPLEX,
)
from polydist._utils.jit import force_inline, jit

_INITIAL_CAPACITY = 1000
_BLOCK_SIZE = 128  # points that are assigned to a cone together, with SIMD instructions

# Offsets in `block`. They are constants, so the compiler knows that the parts do not overlap.
_POINT_INDICES, _MAX_DISTANCES, _FARTHEST_SIMPLICES, _PARTIAL_SUMS, _COORDINATES = range(
    0, 5 * _BLOCK_SIZE, _BLOCK_SIZE
)

# Columns of `links`.
_OUTSIDE_HEAD = 0  # the first point of the outside set, or −1; in a free slot, the next free slot
_STATUS = 1  # one of the values below, or the apex for which the simplex was found to be hidden
_QUEUE = 2  # a list of simplices, unrelated to the row
_CONE = 3  # a second such list
_ACTIVE, _VISIBLE, _FREE = -1, -2, -3

# Columns of `distances`.
_HEAD_DISTANCE = 0  # of the first point of the outside set, which is its farthest
_APEX_DISTANCE = 1

# Entries of `counters`.
_SLOT_COUNT = 0  # rows that have ever been used
_FREE_HEAD = 1  # the first free slot, or −1
_SIMPLEX_COUNT = 2
_CURSOR = 3  # the slot that the cyclic scan visited last
_PENDING_COUNT = 4  # simplices with a nonempty outside set
_REQUIRED_CAPACITY = 5
_FIT_COUNT = 6  # calls of `resolve_side`
_IS_AMBIGUOUS = 7
_LABELED_SLOT_COUNT = 8
_FACET_COUNT = 9


class AmbiguousSideError(ArithmeticError):
    """A point is neither coplanar with a simplex nor certainly on one side of it."""


class _SimplexMesh(NamedTuple):
    """The arrays of a run. The first five have a row for each simplex slot."""

    vertices: IndexTable
    neighbors: IndexTable
    """Entry k of a row is the simplex across the ridge that lacks vertex k."""
    links: IndexTable
    planes: Matrix
    distances: Matrix
    block: Vector
    """Parts with an entry for each point of a block. There is one part for each coordinate."""
    points: Points
    next_outside: IndexTable
    """For each point, the next point of the same outside set, or −1."""
    workspace: Matrix
    counters: Indices
    tol: float
    clear_distance: float


def run_quickhull_nd(
    points: Points, spanning_indices: list[int], tol: float, max_simplices: int
) -> Facets | None:
    """Return the facets, or None as soon as there are more than `max_simplices` simplices.

    `points` are in frame coordinates, with an error of at most `tol`. Every extreme point is a
    vertex, under its first index if it is duplicated. If a facet has several simplices, another
    point of that facet can also be a vertex.
    """
    point_count, dim = points.shape
    capacity = _INITIAL_CAPACITY
    mesh = _SimplexMesh(
        vertices=np.empty((capacity, dim), np.int32),
        neighbors=np.empty((capacity, dim), np.int32),
        links=np.empty((capacity, 4), np.int32),
        planes=np.empty((capacity, dim + 3)),
        distances=np.empty((capacity, 2)),
        block=np.zeros(_COORDINATES + dim * _BLOCK_SIZE),
        points=points,
        next_outside=np.empty(point_count, np.int32),
        workspace=create_workspace(dim),
        counters=np.zeros(10, np.intp),
        tol=tol,
        clear_distance=compute_clear_distance(tol),
    )
    counters = mesh.counters
    mesh.next_outside[: dim + 1] = spanning_indices
    while not _advance_hull(mesh):
        if counters[_SIMPLEX_COUNT] > max_simplices:
            return None
        if counters[_REQUIRED_CAPACITY] > capacity:
            capacity = 3 * counters.item(_REQUIRED_CAPACITY)
            mesh = mesh._replace(
                vertices=extend_rows(mesh.vertices, capacity),
                neighbors=extend_rows(mesh.neighbors, capacity),
                links=extend_rows(mesh.links, capacity),
                planes=extend_rows(mesh.planes, capacity),
                distances=extend_rows(mesh.distances, capacity),
            )
    if counters[_IS_AMBIGUOUS]:
        raise AmbiguousSideError
    links = mesh.links[: counters[_SLOT_COUNT]]
    slots = (links[:, _STATUS] != _FREE).nonzero()[0]
    return Facets(
        simplices=mesh.vertices.take(slots, axis=0).astype(np.intp),
        labels=(-2 - links[:, _OUTSIDE_HEAD][slots]).astype(np.intp),
        normals=mesh.planes.take(links[: counters[_FACET_COUNT], _CONE], axis=0)[:, :dim],
    )


@jit
def _advance_hull(mesh: _SimplexMesh) -> bool:
    """Continue up to the work limit or the capacity. Return whether the run has ended."""
    links, counters = mesh.links, mesh.counters
    test_count = 0
    while test_count < MAX_QUICKHULL_TESTS_PER_CALL and not counters[_IS_AMBIGUOUS]:
        if not counters[_SLOT_COUNT]:
            apex, visible_count, cone_size = -1, 1, _create_first_simplices(mesh)
        elif counters[_PENDING_COUNT]:
            start = counters[_CURSOR] + 1
            start = counters[_CURSOR] = start if start < counters[_SLOT_COUNT] else 0
            apex = int(np.intp(links[start, _OUTSIDE_HEAD]))  # avoids compiling for int32 too
            if apex < 0 or links[start, _STATUS] == _FREE:
                continue
            visible_count, cone_size = _find_visible_simplices(mesh, start, apex)
            counters[_REQUIRED_CAPACITY] = counters[_SIMPLEX_COUNT] + cone_size
            if counters[_REQUIRED_CAPACITY] > len(links) or counters[_IS_AMBIGUOUS]:
                for position in range(visible_count):
                    links[links[position, _QUEUE], _STATUS] = _ACTIVE
                break
            _build_cone(mesh, apex, visible_count)
            _link_cone(mesh.vertices, mesh.neighbors, links, visible_count)
        elif _assign_facet_labels(mesh):
            return True
        else:
            break
        test_count += _assign_points(mesh, apex, visible_count, cone_size)
        counters[_SIMPLEX_COUNT] += cone_size - visible_count
    return bool(counters[_IS_AMBIGUOUS])


def _create_first_simplices(mesh: _SimplexMesh) -> int:
    """Create the boundary of the spanning simplex as the first cone, and return its size.

    `next_outside` starts with the corners. Afterwards it lists all points, as the outside set of
    one more slot, which is visible. Corner 0 is an arbitrary point, so it is replaced by the
    farthest one from the opposite facet. The simplex then contains far more of the points.
    """
    points, corners = mesh.points, mesh.next_outside
    dim = points.shape[1]
    for simplex in range(dim + 1):  # it lacks the corner with its own number
        for k in range(dim):
            mesh.neighbors[simplex, k] = k + (k >= simplex)
            mesh.vertices[simplex, k] = corners[k + (k >= simplex)]
            mesh.planes[simplex, k] = (
                points[corners[int(simplex == 0)], k] - points[corners[simplex], k]
            )
        mesh.links[simplex, _CONE] = simplex
        mesh.links[simplex, _STATUS] = _ACTIVE
        mesh.links[simplex, _OUTSIDE_HEAD] = -1
        mesh.distances[simplex, _HEAD_DISTANCE] = 0.0
        vertices, plane = mesh.vertices[simplex], mesh.planes[simplex]
        if (
            not resolve_side(
                points, vertices, plane, mesh.workspace, np.intp(corners[simplex]), mesh.tol
            )
            < 0
        ):
            mesh.counters[_IS_AMBIGUOUS] = 1
        min_distance = 0.0
        for index in range(len(points) if simplex == 0 else 0):
            distance = compute_signed_distance(points, mesh.planes, simplex, index)
            if distance < min_distance:
                corners[0], min_distance = index, distance
    for index in range(len(points)):
        mesh.next_outside[index] = index - 1
    mesh.links[0, _QUEUE] = dim + 1
    mesh.links[dim + 1, _OUTSIDE_HEAD] = len(points) - 1
    mesh.counters[_SLOT_COUNT] = dim + 2
    mesh.counters[_FREE_HEAD] = -1
    mesh.counters[_SIMPLEX_COUNT] = mesh.counters[_PENDING_COUNT] = 1
    return int(dim + 1)


@force_inline
def _measure_side(mesh: _SimplexMesh, simplex: Index, index: Index) -> float:
    """Return a point's signed distance from a simplex, or 0 if it is coplanar or ambiguous.

    Callers pass both indices as `np.intp`, because each other integer type is compiled again.
    """
    distance = compute_signed_distance(mesh.points, mesh.planes, simplex, index)
    if abs(distance) > mesh.clear_distance:
        return distance
    if abs(distance) <= mesh.tol and mesh.planes[simplex, VOLUME] > 0:
        return 0.0
    counters = mesh.counters
    vertices, plane = mesh.vertices[simplex], mesh.planes[simplex]
    counters[_FIT_COUNT] += 1
    distance = resolve_side(mesh.points, vertices, plane, mesh.workspace, index, mesh.tol)
    max_fit_count = QUICKHULL_FITS_PER_SIMPLEX * (counters[_SLOT_COUNT] + _INITIAL_CAPACITY)
    if math.isnan(distance) or counters[_FIT_COUNT] > max_fit_count:
        counters[_IS_AMBIGUOUS] = 1
        return 0.0
    return distance


def _find_visible_simplices(mesh: _SimplexMesh, start: int, apex: int) -> tuple[int, int]:
    """Queue the simplices visible from `apex`. Return their count, and that of horizon ridges."""
    links, distances = mesh.links, mesh.distances
    replaces_coplanar = len(mesh.points) <= MAX_COPLANAR_REPLACEMENT_POINTS
    links[0, _QUEUE] = start
    links[start, _STATUS] = _VISIBLE
    distances[start, _APEX_DISTANCE] = compute_signed_distance(
        mesh.points, mesh.planes, start, apex
    )
    visible_count = 1
    position = horizon_size = 0
    while position < visible_count:
        current = np.uintp(links[np.uintp(position), _QUEUE])
        for k in range(mesh.neighbors.shape[1]):
            neighbor = np.uintp(mesh.neighbors[current, k])
            status = links[neighbor, _STATUS]
            if status != _VISIBLE and status != apex:
                distance = _measure_side(mesh, np.intp(neighbor), apex)
                distances[neighbor, _APEX_DISTANCE] = distance
                is_visible = (distance > 0) | (replaces_coplanar & (distance == 0))
                status = links[neighbor, _STATUS] = _VISIBLE if is_visible else apex
                links[np.uintp(visible_count), _QUEUE] = neighbor
                visible_count += is_visible
            horizon_size += status == apex
        position += 1
    return visible_count, horizon_size


@force_inline
def _find_column(table: IndexTable, row: Index, value: Index) -> int:
    """Return the column of `value`, which occurs once in ``table[row]``, without branches."""
    column = 0
    for k in range(table.shape[1]):
        column = k if table[np.uintp(row), k] == value else column
    return column


def _build_cone(mesh: _SimplexMesh, apex: int, visible_count: int) -> None:
    """Create a simplex from each horizon ridge to `apex`, and list it in `_CONE`.

    A new simplex is a visible one with one vertex replaced by `apex`. It becomes the neighbor of
    both simplices at its ridge. Its own other neighbors are −1.
    """
    vertices, neighbors, links, counters = mesh.vertices, mesh.neighbors, mesh.links, mesh.counters
    planes, distances = mesh.planes, mesh.distances
    cone_size = 0
    for position in range(visible_count):
        visible = np.uintp(links[position, _QUEUE])
        for k in range(vertices.shape[1]):
            hidden = np.uintp(neighbors[visible, k])
            if links[hidden, _STATUS] == _VISIBLE:
                continue
            if counters[_FREE_HEAD] >= 0:
                simplex = np.uintp(counters[_FREE_HEAD])
                counters[_FREE_HEAD] = links[simplex, _OUTSIDE_HEAD]
            else:
                simplex = np.uintp(counters[_SLOT_COUNT])
                counters[_SLOT_COUNT] += 1
            for j in range(vertices.shape[1]):
                vertices[simplex, j] = vertices[visible, j]
                neighbors[simplex, j] = -1
            vertices[simplex, k] = apex
            neighbors[simplex, k] = hidden
            neighbors[hidden, _find_column(neighbors, hidden, links[position, _QUEUE])] = simplex
            neighbors[visible, k] = links[np.uintp(cone_size), _CONE] = simplex
            links[simplex, _STATUS] = _ACTIVE
            links[simplex, _OUTSIDE_HEAD] = -1
            distances[simplex, _HEAD_DISTANCE] = 0.0
            cone_size += 1
            apex_distances = distances[visible, _APEX_DISTANCE], distances[hidden, _APEX_DISTANCE]
            is_coplanar = apex_distances[0] == 0 or apex_distances[1] == 0
            if is_coplanar:
                parent = hidden if apex_distances[1] == 0 else visible
                if (
                    abs(compute_signed_distance(mesh.points, planes, np.intp(parent), apex))
                    <= mesh.tol
                ):
                    inherit_hyperplane(planes, parent, simplex)
                    continue
            combine_hyperplanes(planes, visible, hidden, *apex_distances, simplex)
            is_inaccurate = is_coplanar or planes[simplex, RESIDUAL] > MAX_RESIDUAL
            if is_inaccurate and not fit_hyperplane(
                mesh.points, vertices[simplex], planes[simplex], mesh.workspace
            ):
                counters[_IS_AMBIGUOUS] = 1


def _link_cone(
    vertices: IndexTable, neighbors: IndexTable, links: IndexTable, visible_count: int
) -> None:
    """Link the simplices of the cone to each other.

    Suppose a cone simplex replaced vertex k of a visible simplex. With its neighbor j, it shares
    the face of the visible simplex that lacks the vertices k and j. The search rotates around that
    face, through visible simplices, to the next horizon ridge.
    """
    for position in range(visible_count):
        visible = links[position, _QUEUE]
        for k in range(vertices.shape[1]):
            simplex = np.uintp(neighbors[np.uintp(visible), k])
            for j in range(0 if links[simplex, _STATUS] == _VISIBLE else vertices.shape[1]):
                if neighbors[simplex, j] >= 0:
                    continue
                current, kept_column = visible, k
                following = neighbors[np.uintp(visible), j]
                while links[np.uintp(following), _STATUS] == _VISIBLE:
                    kept_vertex = vertices[np.uintp(current), np.uintp(kept_column)]
                    exit_column = _find_column(vertices, following, kept_vertex)
                    kept_column = _find_column(neighbors, following, current)
                    current = following
                    following = neighbors[np.uintp(current), np.uintp(exit_column)]
                neighbors[simplex, j] = following
                neighbors[np.uintp(following), np.uintp(kept_column)] = simplex


def _assign_points(mesh: _SimplexMesh, apex: int, visible_count: int, cone_size: int) -> int:
    """Move the outside points of the visible simplices to the cone, and free their slots.

    Each point goes to the simplex from which it is farthest. Returns the work, in side tests.
    """
    links, counters, block = mesh.links, mesh.counters, mesh.block
    test_count = QUICKHULL_TESTS_PER_SIMPLEX * cone_size
    position, index = 0, -1
    while not counters[_IS_AMBIGUOUS]:
        size = 0
        while size < _BLOCK_SIZE and (index >= 0 or position < visible_count):
            if index < 0:
                visible = links[position, _QUEUE]
                position += 1
                index = links[visible, _OUTSIDE_HEAD]
                counters[_PENDING_COUNT] -= index >= 0
                links[visible, _STATUS] = _FREE
                links[visible, _OUTSIDE_HEAD] = counters[_FREE_HEAD]
                counters[_FREE_HEAD] = visible
                continue
            for j in range(mesh.points.shape[1]):
                block[np.uintp(_COORDINATES + j * _BLOCK_SIZE + size)] = mesh.points[
                    np.uintp(index), j
                ]
            block[np.uintp(_POINT_INDICES + size)] = index
            block[np.uintp(_MAX_DISTANCES + size)] = -math.inf
            size += 1
            index = mesh.next_outside[np.uintp(index)]
        if not size:
            break
        test_count += size * (cone_size // 4 + 4)
        for k in range(cone_size):
            _update_max_distances(block, int(np.intp(size)), mesh.planes, links[k, _CONE])
        for i in range(size):
            distance = block[_MAX_DISTANCES + i]
            if distance < -mesh.clear_distance:
                continue
            point, simplex = int(block[_POINT_INDICES + i]), int(block[_FARTHEST_SIMPLICES + i])
            if distance <= mesh.clear_distance:
                if apex >= 0 and _are_equal_points(mesh.points, point, apex):
                    for k in range(cone_size if point < apex else 0):  # keep the first index
                        simplex = links[k, _CONE]
                        mesh.vertices[simplex, _find_column(mesh.vertices, simplex, apex)] = point
                    apex = min(apex, point)
                    continue
                for k in range(cone_size):
                    simplex = links[k, _CONE]
                    distance = _measure_side(mesh, np.intp(simplex), np.intp(point))
                    if distance > 0:
                        break
            if distance > 0:
                _add_to_outside_set(mesh, np.uintp(simplex), point, distance)
    return test_count


@force_inline
def _update_max_distances(block: Vector, size: int, planes: Matrix, simplex: Index) -> None:
    """Record `simplex` for each of the first `size` points whose largest distance it exceeds."""
    plane = planes[np.uintp(simplex)]
    partial_sums = block[_PARTIAL_SUMS:]  # over the coordinates after the fourth
    for j in range(4, len(plane) + OFFSET):
        coordinates, component = block[_COORDINATES + j * _BLOCK_SIZE :], plane[j]
        for i in range(size):
            partial_sums[i] = math.fma(component, coordinates[i], partial_sums[i] if j > 4 else 0.0)
    a, b, c, d, offset = plane[0], plane[1], plane[2], plane[3], plane[OFFSET]
    for i in range(size):
        distance = block[np.uintp(_PARTIAL_SUMS + i)] - offset
        distance = math.fma(a, block[np.uintp(_COORDINATES + i)], distance)
        distance = math.fma(b, block[np.uintp(_COORDINATES + _BLOCK_SIZE + i)], distance)
        distance = math.fma(c, block[np.uintp(_COORDINATES + 2 * _BLOCK_SIZE + i)], distance)
        distance = math.fma(d, block[np.uintp(_COORDINATES + 3 * _BLOCK_SIZE + i)], distance)
        distance_entry, simplex_entry = (
            np.uintp(_MAX_DISTANCES + i),
            np.uintp(_FARTHEST_SIMPLICES + i),
        )
        max_distance, farthest = block[distance_entry], block[simplex_entry]
        is_farther = distance > max_distance
        # A conditional expression would become a masked store, which is slow on AMD processors.
        block[simplex_entry] = farthest + (simplex - farthest if is_farther else 0.0)
        block[distance_entry] = distance if is_farther else max_distance


@force_inline
def _add_to_outside_set(mesh: _SimplexMesh, simplex: Index, index: int, distance: float) -> None:
    """Insert a point so that the farthest point of the set stays first."""
    head = mesh.links[simplex, _OUTSIDE_HEAD]
    if distance > mesh.distances[simplex, _HEAD_DISTANCE]:
        mesh.counters[_PENDING_COUNT] += head < 0
        mesh.distances[simplex, _HEAD_DISTANCE] = distance
        mesh.links[simplex, _OUTSIDE_HEAD] = index
        mesh.next_outside[index] = head
    else:
        mesh.next_outside[index] = mesh.next_outside[head]
        mesh.next_outside[head] = index


@force_inline
def _are_equal_points(points: Points, first: int, second: int) -> bool:
    j = 0
    while j < points.shape[1] and points[np.uintp(first), j] == points[np.uintp(second), j]:
        j += 1
    return bool(j == points.shape[1])


def _assign_facet_labels(mesh: _SimplexMesh) -> bool:
    """Label the components of coplanar simplices, up to the work limit. Return whether all are.

    Label k is stored as −2 − k in `_OUTSIDE_HEAD`. The `_CONE` list receives the largest simplex of
    each facet, whose normal is the most accurate. A concave ridge makes the run ambiguous.
    """
    links, planes, counters = mesh.links, mesh.planes, mesh.counters
    start = counters[_LABELED_SLOT_COUNT]
    stop = min(start + MAX_QUICKHULL_TESTS_PER_CALL // 8, counters[_SLOT_COUNT])
    for root in range(start, stop):
        if links[root, _STATUS] == _FREE or links[root, _OUTSIDE_HEAD] != -1:
            continue
        label = links[root, _OUTSIDE_HEAD] = -2 - counters[_FACET_COUNT]
        links[0, _QUEUE] = largest = root
        simplex_count = 1
        position = 0
        while position < simplex_count:
            simplex = links[position, _QUEUE]
            position += 1
            for k in range(mesh.vertices.shape[1]):
                neighbor = mesh.neighbors[simplex, k]
                opposite = mesh.vertices[neighbor, _find_column(mesh.neighbors, neighbor, simplex)]
                distance = _measure_side(mesh, np.intp(simplex), np.intp(opposite))
                if distance == 0 and links[neighbor, _OUTSIDE_HEAD] == -1:
                    links[neighbor, _OUTSIDE_HEAD] = label
                    links[simplex_count, _QUEUE] = neighbor
                    simplex_count += 1
                elif distance > 0 or (distance == 0) != (links[neighbor, _OUTSIDE_HEAD] == label):
                    counters[_IS_AMBIGUOUS] = 1
            if planes[simplex, VOLUME] == INHERITED_VOLUME and not fit_hyperplane(
                mesh.points, mesh.vertices[simplex], planes[simplex], mesh.workspace
            ):
                counters[_IS_AMBIGUOUS] = 1
            if planes[simplex, VOLUME] > planes[largest, VOLUME]:
                largest = simplex
        # A sliver can be coplanar with two simplices that are not coplanar with each other.
        for position in range(simplex_count if simplex_count > 2 else 0):
            for vertex in mesh.vertices[links[position, _QUEUE]]:
                if _measure_side(mesh, largest, np.intp(vertex)) != 0:
                    counters[_IS_AMBIGUOUS] = 1
        links[counters[_FACET_COUNT], _CONE] = largest
        counters[_FACET_COUNT] += 1
    counters[_LABELED_SLOT_COUNT] = stop
    return bool(stop == counters[_SLOT_COUNT])
