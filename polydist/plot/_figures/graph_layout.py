"""Graph layout by pivot multidimensional scaling and stress majorization.

Distances in the layout approximate shortest-path lengths. Positions are stored as complex numbers.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from polydist._utils.arrays import Indices, Matrix, Points
from polydist.kernels import Graph

_TARGET_ASPECT_RATIO = 1.55
"""The width divided by the height of the region into which the components are packed."""
_MAX_NODE_LANDMARK_PAIRS = 250_000
"""The number of (node, landmark) pairs per iteration, which sets the number of landmarks."""

type ComplexPositions = NDArray[np.complex128]


def compute_graph_layout(graph: Graph) -> Points:
    """Return deterministic node positions, with edge lengths near 1 and packed components."""
    order = graph.components.argsort(kind="stable")
    components = np.split(order, np.bincount(graph.components).cumsum()[:-1])
    components.sort(key=len, reverse=True)
    layouts: list[Any] = [
        np.arange(len(component)) + 0j
        if len(component) < 3
        else _compute_component_layout(graph.adjacency[component][:, component])
        for component in components
    ]
    # The edges of a large component are short on the page, so small components shrink to match.
    if len(components[0]) > 200:
        layouts = [
            layout * max((len(layout) / len(components[0])) ** 0.5, 0.25) for layout in layouts
        ]
    positions = np.empty(len(graph), np.complex128)
    positions[np.concatenate(components)] = np.concatenate(
        _pack_components(layouts, 0.25 if len(components[0]) > 200 else 0.8)
    )
    return np.column_stack([positions.real, positions.imag])


def equalize_node_spacing(xy: Points) -> Points:
    """Fit `xy` to a wide box and spread dense clusters, so that each node has space for a name."""
    box = np.array([1.1 * _TARGET_ASPECT_RATIO, 1])  # names are wider than they are tall
    min_distance = 1.1 * math.sqrt(box.prod() / len(xy))
    for _ in range(5):
        ranges = np.ptp(xy, axis=0)
        positions = xy * box / np.maximum(ranges, 1e-3 * ranges.max()) @ [1, 1j]
        positions = _remove_overlaps(positions, min_distance)
        xy = np.column_stack([positions.real, positions.imag])
    return xy


def _compute_component_layout(adjacency: Any) -> ComplexPositions:
    """Lay out a connected graph: classical scaling of hop counts, then stress majorization."""
    node_count = adjacency.shape[0]
    landmarks, hop_counts = _sample_landmarks(
        adjacency, min(node_count, max(_MAX_NODE_LANDMARK_PAIRS // node_count, 12))
    )
    squared_hops = hop_counts**2 - (hop_counts**2).mean(axis=0)
    positions = _project_on_principal_axes(squared_hops - squared_hops.mean(axis=1, keepdims=True))
    positions *= hop_counts.mean() / np.abs(positions[:, np.newaxis] - positions[landmarks]).mean()
    sources, targets = adjacency.nonzero()
    weights = np.where(hop_counts > 0, 1 / np.maximum(hop_counts, 1) ** 2, 0)
    is_sampled = len(landmarks) < node_count
    # Each landmark represents the nodes around it.
    if is_sampled:
        weights *= np.minimum(node_count / len(landmarks), hop_counts**2)
    if node_count <= 20_000:
        # The jitter separates nodes with identical hop counts.
        positions += 0.1 * np.random.default_rng(0).normal(size=(node_count, 2)) @ [1, 1j]
        weight_sums = weights.sum(axis=1) + is_sampled * np.bincount(sources)
        weighted_hops = weights * hop_counts
        for _ in range(min(30 + 4 * node_count, 200) if node_count < 400 else 60):
            # Move each node towards the weighted mean of the positions at which its distance to
            # each landmark would equal the hop count.
            offsets = positions[:, np.newaxis] - positions[landmarks]
            weighted_targets = weights @ positions[landmarks] + (
                offsets * (weighted_hops / (np.abs(offsets) + 1e-9))
            ).sum(axis=1)
            if is_sampled:
                # Edges add terms of target length 1, since neighbours are rarely landmarks.
                edge_vectors = positions[sources] - positions[targets]
                edge_directions = edge_vectors / (np.abs(edge_vectors) + 1e-9)
                np.add.at(weighted_targets, sources, positions[targets] + edge_directions)
            positions += 0.9 * (weighted_targets / weight_sums - positions)
    if node_count < 400:
        positions = _remove_overlaps(
            positions, min(0.9 * math.sqrt(np.var(positions) * 4 / node_count), 0.6)
        )
    xy = np.column_stack([positions.real, positions.imag])
    centroid = [positions.real.mean(), positions.imag.mean()]
    return _project_on_principal_axes(xy - centroid, rigid=True)


def _remove_overlaps(positions: ComplexPositions, min_distance: float) -> ComplexPositions:
    """Move apart the nodes whose distance is below `min_distance`."""
    for _ in range(20):
        offsets = positions[:, np.newaxis] - positions
        distances = np.abs(offsets)
        overlaps = np.maximum(min_distance - distances, 0)
        positions = positions + (offsets * overlaps / (distances + 1e-9)).sum(axis=1) / 4
    return positions


def _sample_landmarks(adjacency: Any, landmark_count: int) -> tuple[Indices, Matrix]:
    """Return random landmark nodes, and hop counts of shape (node_count, landmark_count)."""
    node_count = adjacency.shape[0]
    landmarks = np.random.default_rng(0).permutation(node_count)[:landmark_count]
    return landmarks, np.ascontiguousarray(
        dijkstra(adjacency, indices=landmarks, unweighted=True).T
    )


def _project_on_principal_axes(centered: Matrix, rigid: bool = False) -> ComplexPositions:
    """Return the first two principal coordinates, with the first node in the upper left.

    Unless `rigid`, each coordinate is divided by the square root of its singular value.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(centered.T @ centered)
    xy = centered @ eigenvectors[:, :-3:-1]
    if not rigid:
        xy /= np.maximum(eigenvalues[:-3:-1], 1e-9 * eigenvalues[-1]) ** 0.25
    return np.asarray(xy * np.where(xy[0] < 0, -1, 1) @ [-1, 1j])


def _pack_components(layouts: list[ComplexPositions], spacing: float) -> list[ComplexPositions]:
    """Pack the components' bounding boxes into columns, from left to right."""
    sizes = (
        np.array([[np.ptp(positions.real), np.ptp(positions.imag)] for positions in layouts])
        + spacing
    )
    max_height = max(sizes[:, 1].max(), math.sqrt(sizes.prod(axis=1).sum() / _TARGET_ASPECT_RATIO))
    left = right = column_height = 0.0
    packed = []
    for positions, (box_width, box_height) in zip(layouts, sizes, strict=True):
        if column_height + box_height > max_height * 1.001:
            left = right
            column_height = 0.0
        packed.append(
            positions - positions.real.min() + left - 1j * (positions.imag.max() + column_height)
        )
        right = max(right, left + box_width)
        column_height += box_height
    return packed
