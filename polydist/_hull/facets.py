"""The triangulated boundary of a hull, and the selection of the points that are its vertices."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polydist._utils.arrays import Indices, Matrix, Points
from polydist._utils.cost_model import MAX_DENSE_INCIDENCE_ENTRIES


class Facets(NamedTuple):
    """The triangulated boundary of a full-dimensional hull."""

    simplices: Indices
    labels: Indices
    """For each simplex, the index of the facet that contains it."""
    normals: Matrix
    """The outward unit normal of each facet."""


def list_vertices(simplices: NDArray[np.integer]) -> Indices:
    """Return the distinct entries of `simplices`, in ascending order."""
    return np.bincount(simplices.ravel()).nonzero()[0]


def find_unique_rows(matrix: Matrix) -> tuple[Indices, Indices]:
    """Return the first index of each unique row, and the inverse mapping, as `np.unique` does."""
    row_type = np.dtype((np.void, 8 * matrix.shape[1]))
    rows = (matrix + 0.0).view(row_type).ravel()  # the addition turns −0 into 0
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def map_to_first_duplicates(points: Points, simplices: Indices) -> Indices:
    """Replace each vertex index by the first index of an equal point."""
    candidates = np.flatnonzero(np.isin(points[:, 0], points[list_vertices(simplices), 0]))
    first_positions, inverse = find_unique_rows(points[candidates])
    first_indices = np.empty(len(points), np.intp)
    first_indices[candidates] = candidates[first_positions[inverse]]
    return first_indices[simplices]


def remove_nonextreme_vertices(simplices: Indices, labels: Indices) -> Indices | None:
    """Return the vertices that are extreme points, or None if all are.

    A vertex is not extreme if another vertex lies on all of its facets. That cannot be the case for
    a vertex of a facet that is one simplex.
    """
    simplex_counts = np.bincount(labels)
    if len(simplex_counts) == len(labels):
        return None
    vertices = list_vertices(simplices)
    if len(vertices) * len(simplex_counts) <= MAX_DENSE_INCIDENCE_ENTRIES:
        incidence = np.zeros((len(vertices), len(simplex_counts)), np.float32)
        incidence[vertices.searchsorted(simplices.T), labels] = 1
        shared_counts = incidence.dot(incidence.T)
        if np.count_nonzero(shared_counts == shared_counts.diagonal()) == len(vertices):
            return None
    is_merged = simplex_counts[labels] > 1
    is_candidate = np.zeros(vertices[-1] + 1, np.bool_)
    is_candidate[vertices] = True
    is_candidate[simplices[~is_merged]] = False
    is_incident = np.zeros(len(simplex_counts), np.bool_)
    is_incident[labels[is_candidate[simplices].any(axis=1)]] = True
    rows = is_incident[labels]
    facets: defaultdict[int, set[int]] = defaultdict(set)
    for label, simplex in zip(labels[rows].tolist(), simplices[rows].tolist(), strict=True):
        facets[label].update(simplex)
    incident_facets: dict[int, list[set[int]]] = {v: [] for v in is_candidate.nonzero()[0].tolist()}
    for facet in facets.values():
        for vertex in facet & incident_facets.keys():
            incident_facets[vertex].append(facet)
    nonextreme = [
        vertex
        for vertex, own in incident_facets.items()
        if any(  # of two vertices with the same facets, the first one is kept
            other not in incident_facets
            or (len(incident_facets[other]), vertex) > (len(own), other)
            for other in set.intersection(*own)
        )
    ]
    return np.setdiff1d(vertices, nonextreme, assume_unique=True) if nonextreme else None
