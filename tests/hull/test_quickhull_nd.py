"""The compiled Quickhull in four or more dimensions, against Qhull."""

import math

import numpy as np
import pytest
from scipy.stats import special_ortho_group

from polydist import ConvexHull
from polydist._hull import hull_nd, quickhull_nd
from polydist._hull.affine_frame import fit_affine_frame
from polydist._hull.facets import list_vertices


def create_degenerate_points(seed):
    """Return a lattice, a rotated lattice, or rounded and clipped values with duplicate rows."""
    rng = np.random.default_rng(seed)
    d = int(rng.integers(4, 7))
    lattice = rng.integers(0, rng.integers(2, 6), (180 // d, d)) * 0.1 + 0.3
    if seed % 3 == 0:
        return lattice
    if seed % 3 == 1:
        return lattice @ special_ortho_group.rvs(d, random_state=rng) + 100 * (seed % 2)
    clipped = np.maximum(rng.normal(size=lattice.shape).round(1), 0)
    return clipped[rng.integers(len(clipped), size=2 * len(clipped))]


def get_facet_sets(hull):
    return {frozenset(facet.tolist()) for facet in hull.facets}


def run_quickhull(points, max_simplices=10**6):
    frame = fit_affine_frame(points)
    return quickhull_nd.run_quickhull_nd(
        frame.transform(points), frame.spanning_indices, frame.tol, max_simplices
    )


@pytest.mark.parametrize("seed", range(18))
def test_merged_facets_match_qhull(seed, monkeypatch):
    points = create_degenerate_points(seed)
    with monkeypatch.context() as patch:
        patch.delattr(hull_nd, "_try_qhull")
        hull = ConvexHull(points)
        facets = get_facet_sets(hull)
    monkeypatch.setattr(hull_nd, "MAX_COMPILED_QUICKHULL_DIMENSION", 0)
    expected = ConvexHull(points)
    assert hull.vertices.tolist() == expected.vertices.tolist()
    assert facets == get_facet_sets(expected)
    assert (hull.volume, hull.surface) == pytest.approx((expected.volume, expected.surface))
    assert (points @ hull.equations[:, :-1].T + hull.equations[:, -1]).max() < 1e-11


@pytest.mark.parametrize("seed", range(12))
def test_replacing_coplanar_simplices_leaves_only_extreme_points(seed, monkeypatch):
    points = create_degenerate_points(seed)
    vertices = list_vertices(run_quickhull(points).simplices)
    monkeypatch.setattr(hull_nd, "MAX_COMPILED_QUICKHULL_DIMENSION", 0)
    assert vertices.tolist() == ConvexHull(points).vertices.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_duplicates_in_a_large_input_are_reported_by_their_first_row(seed, monkeypatch):
    points = np.tile(create_degenerate_points(seed), (12, 1))  # several blocks of points
    hull = ConvexHull(points)
    facets = get_facet_sets(hull)
    monkeypatch.setattr(hull_nd, "MAX_COMPILED_QUICKHULL_DIMENSION", 0)
    assert facets == get_facet_sets(ConvexHull(points[: len(points) // 12]))


@pytest.mark.parametrize("seed", [0, 5, 6, 14])
def test_noise_near_the_tolerance_does_not_change_the_volume(seed):
    rng = np.random.default_rng(seed)
    lattice = rng.integers(4, size=(100, 4))
    points = lattice + 1e-13 * rng.normal(size=lattice.shape)
    hull = ConvexHull(points)
    assert hull.volume == pytest.approx(ConvexHull(lattice).volume, rel=1e-8)
    assert (points @ hull.equations[:, :-1].T + hull.equations[:, -1]).max() < 1e-8


def test_a_tilted_facet_is_detected():
    hull = hull_nd._run_qhull(np.random.default_rng(0).normal(size=(20, 4)), 1e-14)
    rows = np.arange(len(hull.equations))
    assert hull_nd._satisfies_equations(hull, rows, 1e-12)
    hull.equations[-1, :2] += [1e-3, -1e-3]
    assert not hull_nd._satisfies_equations(hull, rows, 1e-12)


def test_cyclic_polytope_attains_the_upper_bound():
    angles = np.linspace(0, math.tau, 60, endpoint=False)[:, np.newaxis] * [1, 2]
    points = np.hstack([np.cos(angles), np.sin(angles)])
    assert len(run_quickhull(points).normals) == 60 * 57 // 2  # more than the initial capacity
    assert run_quickhull(points, max_simplices=100) is None


def test_a_point_just_beyond_the_tolerance_is_ambiguous():
    corners = np.indices([2] * 4).reshape(4, -1).T * 1.5 - 0.75
    points = np.vstack([corners, [0.1, 0.2, 0.3, 0.75 + 1e-14]])
    with pytest.raises(quickhull_nd.AmbiguousSideError):
        run_quickhull(points)
    assert ConvexHull(points).volume == pytest.approx(1.5**4)


def test_samples_estimate_the_size_of_a_large_hull(monkeypatch):
    points = np.random.default_rng(0).normal(size=(600, 5))
    expected = ConvexHull(points)
    simplex_count = len(expected.simplices)
    monkeypatch.setattr(hull_nd, "_get_simplex_limit", lambda _: 4 * simplex_count)
    assert get_facet_sets(ConvexHull(points)) == get_facet_sets(expected)
    monkeypatch.setattr(hull_nd, "_get_simplex_limit", lambda _: simplex_count // 2)
    with pytest.raises(ValueError, match="600 points in 5 dimensions has too many facets"):
        _ = ConvexHull(points).vertices
