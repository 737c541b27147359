"""Convex hulls in four or more dimensions, by `quickhull_nd` or else by Qhull.

Qhull merges facets that are coplanar within a tolerance, so it also accepts points that deviate
from a facet by about that tolerance. It cannot be interrupted.

n points in d dimensions can have about n^⌊d/2⌋ facets. So if the facet count could exceed a limit,
it is first extrapolated from samples of increasing size.
"""

import contextlib
import functools
import math
from collections.abc import Callable

import numpy as np
lazy from scipy.spatial import ConvexHull as QhullResult
lazy from scipy.spatial import QhullError

from polydist._hull.affine_frame import fit_affine_frame
from polydist._hull.determinants import compute_prism_determinants
from polydist._hull.facets import (
    Facets,
    find_unique_rows,
    list_vertices,
    map_to_first_duplicates,
    remove_nonextreme_vertices,
)
from polydist._hull.quickhull_nd import AmbiguousSideError, run_quickhull_nd
from polydist._utils.arrays import Indices, Points
from polydist._utils.cost_model import (
    HULL_TEMPORARY_ARRAY_SIZE,
    MAX_COMPILED_QUICKHULL_DIMENSION,
    MAX_QHULL_VERIFICATION_TESTS,
    MIN_BACKGROUND_QHULL_FACETS,
)
from polydist._utils.parallel import call_in_daemon_thread

type VertexSet = frozenset[int]

_MAX_MERGING_ERROR = 1e6  # as a multiple of the tolerance


class TooManyFacetsError(ValueError):
    """The boundary of a hull is too large to enumerate."""


def is_facet_count_bounded(point_count: int, dim: int, max_count: int) -> bool:
    """Return whether the worst-case simplex count is <= `max_count` and far below the limit."""
    return _bound_facet_count(point_count, dim) <= min(max_count, _get_simplex_limit(dim) // 4)


def compute_hull_nd(points: Points, spanning_indices: list[int], tol: float) -> Facets:
    """Return the facets of well-scaled points, of which those at `spanning_indices` span space."""
    if len(points) == len(spanning_indices):
        return _compute_simplex_facets(points)
    if points.shape[1] <= MAX_COMPILED_QUICKHULL_DIMENSION:
        with contextlib.suppress(AmbiguousSideError):
            return _compute_unambiguous_facets(points, spanning_indices, tol)
    # Facet merging can fail if points deviate from a facet by about `tol`. A larger tolerance fixes
    # that, unless the hull is nearly degenerate. Then the points are first preconditioned by the
    # linear map that takes the spanning simplex to the unit simplex.
    base_point = points[spanning_indices[0]]
    preconditioner = np.linalg.inv(points[spanning_indices[1:]] - base_point)
    for matrix in None, preconditioner:
        transformed = points if matrix is None else (points - base_point) @ matrix
        for factor in 1, 30, 1e3, 3e4, 1e6:
            if matrix is None and factor > 1 and factor * tol * np.abs(preconditioner).max() > 1e-8:
                break
            with contextlib.suppress(QhullError):
                if facets := _try_qhull(transformed, spanning_indices, factor * tol):
                    normals = facets.normals if matrix is None else facets.normals @ matrix.T
                    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
                    simplices = map_to_first_duplicates(points, facets.simplices)
                    return Facets(simplices, facets.labels, normals)
    raise ValueError(
        "The facets of this hull cannot be distinguished in double precision. "
        "Round the points to their significant digits."
    )


def _get_simplex_limit(dim: int) -> int:
    """Return the maximum number of boundary simplices of a hull with `dim` >= 4."""
    return max(50_000_000 // dim**2, dim + 1)


def _bound_facet_count(vertex_count: int, dim: int) -> int:
    """Return McMullen's upper bound on the number of facets of a polytope."""
    floor_half, ceil_half = dim // 2, (dim + 1) // 2
    return math.comb(vertex_count - ceil_half, floor_half) + math.comb(
        vertex_count - floor_half - 1, ceil_half - 1
    )


def _compute_simplex_facets(points: Points) -> Facets:
    """The inward normal of a facet is the gradient of the opposite barycentric coordinate."""
    count = len(points)
    normals = -np.linalg.inv(np.column_stack([points - points[0], np.ones(count)]))[:-1].T
    simplices = np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, count - 1)
    return Facets(simplices, np.arange(count), normals / np.linalg.norm(normals, axis=1)[:, None])


def _compute_unambiguous_facets(points: Points, spanning_indices: list[int], tol: float) -> Facets:
    """Return the facets from `run_quickhull_nd`, with only extreme points as vertices."""
    dim = points.shape[1]

    def compute_facets(subset: Points) -> Facets:
        subset_indices = fit_affine_frame(subset, tol).spanning_indices
        if len(subset_indices) <= dim:
            raise AmbiguousSideError
        if facets := run_quickhull_nd(subset, subset_indices, tol, _get_simplex_limit(dim)):
            return facets
        raise _create_facet_limit_error(points)

    # A hull far below the limit needs no extrapolation.
    facets = run_quickhull_nd(points, spanning_indices, tol, _get_simplex_limit(dim) // 16)
    facets = facets or _compute_with_limit(compute_facets, points, spanning_indices)
    if (extreme_indices := remove_nonextreme_vertices(facets.simplices, facets.labels)) is None:
        return facets
    facets = compute_facets(points[extreme_indices])
    return facets._replace(simplices=extreme_indices[facets.simplices])


def _try_qhull(points: Points, spanning_indices: list[int], tol: float) -> Facets | None:
    """Return Qhull's facets, or None if the merged facets do not form a convex surface."""
    indices = np.arange(len(points))
    hull = _compute_with_limit(functools.partial(_run_qhull, tol=tol), points, spanning_indices)
    while True:
        # The simplices of a merged facet have bit-identical equations.
        first_simplices, labels = find_unique_rows(hull.equations)
        simplices = indices[hull.simplices]
        normals = hull.equations[first_simplices, :-1]
        if len(first_simplices) == len(labels):
            return Facets(simplices, labels, normals)
        if (extreme_indices := remove_nonextreme_vertices(simplices, labels)) is None:
            break
        if len(extreme_indices) < len(spanning_indices):
            return None
        indices = extreme_indices
        hull = _run_qhull(points[indices], tol)
    simplices, labels = _triangulate_merged_facets(simplices, labels, labels[hull.neighbors])
    is_valid = len(np.unique(labels)) == len(normals) and _is_closed_surface(simplices)
    max_error = _MAX_MERGING_ERROR * tol
    is_valid = is_valid and _satisfies_equations(hull, first_simplices, max_error)
    facets = Facets(simplices, labels, normals)
    return facets if is_valid and _has_balanced_areas(points, facets, max_error) else None


def _has_balanced_areas(points: Points, facets: Facets, rtol: float) -> bool:
    """Return whether the normals sum to 0 when weighted by area, as they do without overlaps."""
    normals = facets.normals[facets.labels]
    areas = compute_prism_determinants(points, facets.simplices, normals)
    return bool(np.abs(areas @ normals).max() <= rtol * max(areas.sum(), 1.0))


def _satisfies_equations(hull: QhullResult, rows: Indices, tol: float) -> bool:
    """Return whether no vertex is outside ``hull.equations[rows]`` by more than `tol`.

    Merging can tilt a sliver facet so that it cuts through the hull. If there are too many pairs of
    a facet and a vertex, only a sample of the vertices is tested.
    """
    normals, offsets = hull.equations[rows, :-1], hull.equations[rows, -1]
    indices = list_vertices(hull.simplices)
    vertices = hull.points[indices[:: 1 + len(indices) * len(rows) // MAX_QHULL_VERIFICATION_TESTS]]
    block_size = HULL_TEMPORARY_ARRAY_SIZE // len(rows) + 1
    return all(
        (vertices[start : start + block_size] @ normals.T + offsets).max() <= tol
        for start in range(0, len(vertices), block_size)
    )


def _run_qhull(points: Points, tol: float) -> QhullResult:
    point_count, dim = points.shape
    options = f"Q5 Pp C-{tol:.3g}" + " Qx" * (dim > 4)
    run = functools.partial(QhullResult, points, qhull_options=options)
    if _bound_facet_count(point_count, dim) < MIN_BACKGROUND_QHULL_FACETS:
        return run()
    return call_in_daemon_thread(run)


def _compute_with_limit[Hull: (Facets, QhullResult)](
    compute_hull: Callable[[Points], Hull], points: Points, spanning_indices: list[int]
) -> Hull:
    """Compute hulls of growing samples, and raise once the extrapolated count exceeds the limit."""
    point_count, dim = points.shape
    limit = _get_simplex_limit(dim)
    if is_facet_count_bounded(point_count, dim, limit):
        return compute_hull(points)
    # The hull of a few outliers can contain all other points, so every sample includes them.
    squared_distances = np.square(points - points.mean(axis=0)).sum(axis=1)
    outliers = squared_distances.argsort()[: -2 * dim - 3 : -1]
    permutation = np.random.default_rng(0).permutation(point_count)
    order = np.concatenate([spanning_indices, outliers, permutation])
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    previous_size = previous_count = dim + 1
    sample_size = dim + 2
    while sample_size < point_count and _bound_facet_count(sample_size + 1, dim) <= limit // 200:
        sample_size += 1
    simplex_count = _bound_facet_count(sample_size, dim)
    while simplex_count <= limit:
        is_complete = sample_size == point_count
        hull = compute_hull(points if is_complete else points[order[:sample_size]])
        simplex_count = len(hull.simplices)
        if is_complete and simplex_count <= limit:
            return hull
        # Fit simplex_count ∝ sample_size^exponent, and extrapolate with a decreasing exponent.
        exponent = max(
            math.log(simplex_count / previous_count) / math.log(sample_size / previous_size), 0.5
        )
        log_size_ratio = math.log(min(point_count / sample_size, 64))
        log_growth = log_size_ratio * exponent * (0.9 - log_size_ratio / 10)
        if len(list_vertices(hull.simplices)) == sample_size:  # then the exponent is >= 1
            log_growth = max(log_growth, math.log(point_count / sample_size))
        if simplex_count > limit / 50 and log_growth > math.log(limit / simplex_count):
            break
        size_factor = 3 ** (1 / exponent)
        if sample_size < 8 * dim:  # in a small sample, coplanar points can mask the growth
            size_factor = min(size_factor, 1 + 1.5 / dim)
        previous_size, previous_count = sample_size, simplex_count
        if sample_size * size_factor**1.25 >= point_count:
            sample_size = point_count
        else:
            sample_size = max(int(sample_size * size_factor), sample_size + 1)
    raise _create_facet_limit_error(points)


def _create_facet_limit_error(points: Points) -> TooManyFacetsError:
    point_count, dim = points.shape
    limit = _get_simplex_limit(dim)
    return TooManyFacetsError(
        f"The hull of {point_count:,} points in {dim} dimensions has too many facets to list: the "
        f"estimated count exceeds the limit of {limit:,} simplices. Use support, contains and "
        "distance, which need no facets, or project the points to fewer dimensions."
    )


def _is_closed_surface(simplices: Indices) -> bool:
    """Return whether every ridge is in two simplices. A ridge is hashed by summing vertex keys."""
    keys = np.random.default_rng(0).integers(2**64, size=simplices.max() + 1, dtype=np.uint64)
    ridge_hashes = keys[simplices].sum(axis=1, keepdims=True) - keys[simplices]
    return bool((np.unique(ridge_hashes, return_counts=True)[1] == 2).all())


def _triangulate_merged_facets(
    simplices: Indices, labels: Indices, neighbor_labels: Indices
) -> tuple[Indices, Indices]:
    """Replace Qhull's simplices in merged facets, which can overlap, by a pulling triangulation.

    A face is the cone from its first vertex over those of its own facets that lack that vertex.
    Its facets are the maximal intersections with the adjacent faces.
    """
    simplex_counts = np.bincount(labels)
    simplices_by_facet = np.split(labels.argsort(kind="stable"), simplex_counts.cumsum()[:-1])
    triangulations: dict[VertexSet, list[list[int]]] = {}

    @functools.cache
    def get_vertices(label: int) -> VertexSet:
        return frozenset(simplices[simplices_by_facet[label]].ravel().tolist())

    def triangulate_face(
        face: VertexSet, adjacent_faces: list[VertexSet], simplex_size: int
    ) -> list[list[int]]:
        if len(face) == simplex_size:
            return [sorted(face)]
        if face not in triangulations:
            shared = {face & other for other in adjacent_faces} - {face}
            shared = {subface for subface in shared if len(subface) >= simplex_size - 1}
            maximal = [subface for subface in shared if not any(subface < s for s in shared)]
            apex = min(face)
            triangulations[face] = [
                [apex, *simplex]
                for subface in maximal
                if apex not in subface
                for simplex in triangulate_face(subface, maximal, simplex_size - 1)
            ]
        return triangulations[face]

    is_unmerged = simplex_counts[labels] == 1
    new_simplices = simplices[is_unmerged].tolist()
    new_labels = labels[is_unmerged].tolist()
    for label in np.flatnonzero(simplex_counts > 1).tolist():
        adjacent_labels = np.unique(neighbor_labels[simplices_by_facet[label]]).tolist()
        adjacent_faces = [get_vertices(other) for other in adjacent_labels]
        triangulation = triangulate_face(get_vertices(label), adjacent_faces, simplices.shape[1])
        new_simplices += triangulation
        new_labels += [label] * len(triangulation)
    return np.array(new_simplices), np.array(new_labels)
