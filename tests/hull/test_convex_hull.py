"""Convex hulls, against known results, brute force and Qhull."""

import gzip
import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.spatial
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import special_ortho_group

from polydist import ConvexHull, ReducedHull, distance
from polydist._hull.affine_frame import fit_affine_frame
from polydist._hull.hull_3d import compute_hull_3d
from tests.hull.exact_hulls import (
    compute_hull_by_brute_force,
    generate_lattice_points,
    orient_exactly,
)
from tests.support import assert_matches, load_cases, require_data_file

SCALES = st.sampled_from([1e-150, 1e-30, 1.0, 1e30, 1e150])


def create_grid(d, steps=2):
    return np.array(list(itertools.product(range(steps), repeat=d)), dtype=float)


def create_random_points(kind, n, d):
    rng = np.random.default_rng(n + d)
    points = rng.normal(size=(n, d))
    return {
        "gaussian": points,
        "uniform": rng.random((n, d)),
        "sphere": points / np.linalg.norm(points, axis=1, keepdims=True),
        "sorted": points[points[:, 0].argsort()],
        "heavy_tailed": rng.standard_t(1.5, (n, d)),
        "thin": points @ (np.ones((d, d)) + 1e-4 * np.eye(d)),
    }[kind]


def as_sets(facets):
    return {frozenset(facet.tolist()) for facet in facets}


@pytest.mark.parametrize("case", load_cases("hull"))
def test_known_answers(case):
    points = np.array(case["input"]["points"], dtype=float)
    if "error" in case:
        with pytest.raises(ValueError, match="(?i)" + case["error"]):
            ConvexHull(points)
        return
    hull, expected = ConvexHull(points), case["expect"]
    assert (hull.dim, sorted(hull.vertices)) == (expected["dim"], expected["vertices"])
    assert len(hull.facets) == len(hull.equations) == expected["n_facets"]
    assert_matches(hull.volume, case, "volume")
    assert hull.contains(points).all()


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5])
@given(data=st.data(), scale=SCALES)
def test_lattices_match_brute_force(d, data, scale):
    points = data.draw(generate_lattice_points([d], max_points=12))
    scale = 2.0 ** round(math.log2(scale)) if d == 2 else scale  # 2-D hulls detect rounding
    dim, vertices, facets = compute_hull_by_brute_force(points)
    hull = ConvexHull(points * scale)
    assert (hull.dim, sorted(hull.vertices), as_sets(hull.facets)) == (dim, vertices, facets)
    assert hull.simplices.shape[1] == dim
    for facet, (*normal, offset) in zip(hull.facets, hull.equations, strict=True):
        signed_distances = points @ normal + offset / scale
        assert np.linalg.norm(normal) == pytest.approx(1)
        assert np.abs(signed_distances[facet]).max() < 1e-12
        assert signed_distances.max() < 1e-12
        assert signed_distances.min() < -1e-3


@given(
    generate_lattice_points([2, 3, 4, 5], max_points=9),
    st.integers(0, 99),
    st.sampled_from([0, 1e3]),
)
def test_rotation_invariance(points, seed, shift):
    d = max(points.shape[1], 3)
    points = np.pad(points, ((0, 0), (0, d - points.shape[1])))
    hull, rotated = (
        ConvexHull(points),
        points @ special_ortho_group.rvs(d, random_state=seed) + shift,
    )
    rotated_hull = ConvexHull(rotated)
    if hull.dim:
        assert (rotated_hull.dim, as_sets(rotated_hull.facets)) == (hull.dim, as_sets(hull.facets))
        assert (rotated_hull.volume, rotated_hull.surface) == pytest.approx(
            (hull.volume, hull.surface)
        )
    assert rotated_hull.contains(rotated).all()


@given(generate_lattice_points([1, 2, 3, 4, 5], max_points=8), SCALES, st.integers(0, 99))
def test_contains_matches_brute_force(points, scale, seed):
    rng = np.random.default_rng(seed)
    queries = points[rng.integers(len(points), size=(3, 12))]
    queries = np.vstack([queries[0] + queries[1], 2 * queries[0] + queries[1] - queries[2]])
    queries[::4, 0] += 1
    expected = [
        len(points) not in compute_hull_by_brute_force(np.vstack([2 * points, q]))[1]
        for q in queries
    ]
    hull = ConvexHull(2 * scale * points)
    assert hull.contains(queries * scale).tolist() == expected
    assert [hull.contains(q * scale) for q in queries[:4]] == expected[:4]


@given(st.integers(0, 2**32), SCALES, SCALES)
def test_2d_orientations_are_exact(seed, x_scale, y_scale):
    x = np.random.default_rng(seed).random(12)
    points = np.column_stack([x * x_scale, (0.3 * x + 0.1) * y_scale])
    hull = ConvexHull(points)
    polygon = points[hull.vertices]
    for a, b, c in zip(polygon, np.roll(polygon, -1, 0), np.roll(polygon, -2, 0), strict=True):
        assert orient_exactly(a, b, c) == (hull.dim == 2)
        assert all(orient_exactly(a, b, p) >= 0 for p in points)
    assert hull.contains(points).all()
    assert not hull.contains(points * [1, 1 + 1e-9]).any()


@pytest.mark.parametrize(
    "kind", ["gaussian", "uniform", "sphere", "sorted", "heavy_tailed", "thin"]
)
@pytest.mark.parametrize(("n", "d"), [(200, 2), (20_000, 2), (200, 3), (8000, 3), (1500, 4)])
def test_agrees_with_qhull(kind, n, d):
    points = create_random_points(kind, n, d)
    hull, reference = ConvexHull(points), scipy.spatial.ConvexHull(points)
    assert sorted(hull.vertices) == sorted(reference.vertices)
    assert as_sets(hull.simplices) == as_sets(reference.simplices)
    assert (hull.volume, hull.surface) == pytest.approx(
        (reference.volume, reference.area), rel=1e-9
    )
    queries = 1.001 * points[hull.vertices[:100]] - 0.001 * points.mean(axis=0)
    queries = np.vstack([queries, points[:100], (points[:100] - points[100:200]) * 0.9])
    signed_distances = queries @ reference.equations[:, :-1].T + reference.equations[:, -1]
    assert (hull.contains(queries) == (signed_distances.max(axis=1) < 1e-11)).all()


@pytest.mark.parametrize(("d", "steps"), [(2, 100), (3, 20), (4, 4), (5, 3), (6, 2)])
def test_shuffled_grid_with_duplicates_gives_a_cube(d, steps):
    grid = np.random.default_rng(d).permutation(create_grid(d, steps))
    hull, side = ConvexHull(np.vstack([grid, grid])), steps - 1
    assert sorted(hull.vertices) == np.flatnonzero((grid % side == 0).all(axis=1)).tolist()
    assert [len(facet) for facet in hull.facets] == [2 ** (d - 1)] * 2 * d
    assert (hull.volume, hull.surface) == pytest.approx((side**d, 2 * d * side ** (d - 1)))


@pytest.mark.parametrize("d", [4, 5, 6])
def test_simplices_triangulate_the_merged_facets(d):
    for seed in range(12):
        points = np.random.default_rng(seed).integers(0, 3, (30, d))
        hull = ConvexHull(points)
        ridges = [np.delete(np.sort(hull.simplices), j, axis=1) for j in range(d)]
        assert set(np.unique(np.vstack(ridges), axis=0, return_counts=True)[1]) == {2}
        assert hull.volume == pytest.approx(scipy.spatial.ConvexHull(points, False, "QJ").volume)


@given(generate_lattice_points([3], max_points=30))
def test_3d_facets_and_triangles_are_counter_clockwise(points):
    hull = ConvexHull(points)
    for facet in [*hull.facets, *hull.simplices] if hull.dim == 3 else []:
        polygon = points[facet]
        edges = np.roll(polygon, -1, axis=0) - polygon
        outward = polygon[0] - points.mean(axis=0)
        assert (np.cross(edges, np.roll(edges, -1, axis=0)) @ outward > 0).all()


@pytest.mark.parametrize("d", [3, 4])
def test_noise_near_the_tolerance_gives_a_valid_hull(d):
    rng = np.random.default_rng(d)
    for noise in np.geomspace(1e-16, 1e-11, 40):
        rotation = special_ortho_group.rvs(d, random_state=rng)
        points = np.tile(create_grid(d, 3), (2, 1)) @ rotation + rng.normal(0, noise, (2 * 3**d, d))
        assert ConvexHull(points).volume == pytest.approx(2**d, rel=1e-8)
        assert ConvexHull(points).contains(points).all()


@pytest.mark.parametrize("d", [3, 5])
def test_nearly_degenerate_hull_keeps_the_vertices_of_its_projection(d):
    rng = np.random.default_rng(d)
    for thickness in np.geomspace(1e-16, 1e-10, 40):
        points = rng.normal(size=(40, d)) * [thickness, *[1] * (d - 1)]
        hull = ConvexHull(points @ special_ortho_group.rvs(d, random_state=rng))
        assert set(hull.vertices) >= set(ConvexHull(points[:, 1:]).vertices)


def test_uv_sphere_with_near_duplicate_vertices():
    u, v = np.meshgrid(np.linspace(0, np.pi, 21), np.linspace(0, 2 * np.pi, 31))
    sphere = np.stack([np.sin(u) * np.cos(v), np.sin(u) * np.sin(v), np.cos(u)], axis=-1)
    hull = ConvexHull(sphere.reshape(-1, 3))
    assert (len(hull.vertices), len(hull.facets)) == (19 * 30 + 2, 20 * 30)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_rounded_boundary_points_are_inside_far_from_the_origin(d):
    points = create_random_points("uniform", 40, d) + 1.7e9
    hull, reduced = ConvexHull(points), ReducedHull(points, 0.15)
    midpoints = points[hull.simplices[:, :2]].mean(axis=1)
    assert hull.contains(midpoints).all()
    assert not hull.contains(midpoints + 1e-3 * (midpoints - points.mean(axis=0))).any()
    assert reduced.contains(
        [reduced.support(u) for u in create_random_points("sphere", 80, d)]
    ).all()


def test_large_sphere_with_duplicates():
    points = create_random_points("sphere", 70_000, 3)
    hull = ConvexHull(np.vstack([points, points]))
    assert hull.vertices.tolist() == list(range(70_000))
    assert hull.volume == pytest.approx(ConvexHull(points).volume, rel=1e-12)


def test_columns_in_very_different_units():
    points = create_random_points("gaussian", 5000, 3).round(3)
    hull, scaled = ConvexHull(points), ConvexHull(points * [1e150, 1e-150, 1e6] + [0, 0, 1.6e12])
    assert scaled.vertices.tolist() == hull.vertices.tolist()
    assert scaled.volume == pytest.approx(hull.volume * 1e6)


@pytest.mark.parametrize(
    ("points", "volume", "surface"),
    [
        ([[2], [7]], 5, 2),
        ([[0, 0], [3, 4]], 0, 10),
        ([[1, 1]], 0, 0),
        ([[0, 0, 0], [3, 4, 0], [0, 0, 2]], 0, 10),
        ([[0, 0, 0], [3, 4, 0]], 0, 0),
        (create_grid(3) * 1e150, math.inf, 6e300),
        (create_grid(3) * 1e-150, 0, 6e-300),
        (np.eye(41, 40), 1 / math.factorial(40), (40 + 40**0.5) / math.factorial(39)),
    ],
)
def test_measures(points, volume, surface):
    hull = ConvexHull(points)
    assert (hull.volume, hull.surface) == pytest.approx((volume, surface), rel=1e-12, abs=0)


@pytest.mark.parametrize(("n", "d"), [(2000, 12), (100, 50), (300, 200)])
def test_facet_limit_does_not_affect_other_queries(n, d):
    points = create_random_points("gaussian", n, d)
    hull = ConvexHull(points)
    with pytest.raises(ValueError, match=r"too many facets.*limit of [\d,]+ .*contains"):
        _ = hull.facets
    support_point = hull.support(np.ones(d))
    assert hull.dim == d
    assert hull.contains(
        [points.mean(axis=0), support_point, support_point * (1 + 1e-9)]
    ).tolist() == [1, 1, 0]
    assert distance(hull, support_point + 1).value == pytest.approx(math.sqrt(d))


@pytest.mark.parametrize("seed", range(3))
def test_cube_over_the_simplex_limit_is_rejected(seed):
    corners = np.random.default_rng(seed).permutation(np.indices([2] * 16).reshape(16, -1).T)
    with pytest.raises(ValueError, match="too many facets"):
        _ = ConvexHull(corners).facets


def test_outliers_that_enclose_all_other_points_are_accepted():
    points = np.vstack([create_random_points("sphere", 3000, 10), 9 * np.eye(10), -9 * np.eye(10)])
    assert len(ConvexHull(points).facets) == 2**10


def test_the_bunny():
    with gzip.open(require_data_file("geometry/stanford-bunny.obj.gz"), "rt") as lines:
        hull = ConvexHull(np.loadtxt((s for s in lines if s.startswith("v ")), usecols=(1, 2, 3)))
    assert len(hull.vertices) == 1562
    assert (hull.volume, hull.surface) == pytest.approx((0.00124981092, 0.0631220202), rel=1e-8)


@pytest.mark.parametrize(
    ("name", "count", "area"), [("italy", 20, 82.9038817), ("switzerland", 25, 6.35964814)]
)
def test_countries(name, count, area):
    country = shapely.from_geojson(require_data_file(f"geometry/{name}.geojson").read_bytes())
    hull = ConvexHull(country)
    assert (len(hull.vertices), hull.volume) == (count, pytest.approx(area, rel=1e-8))
    assert hull.to_shapely().equals(country.convex_hull)


def test_degenerate_hulls_become_lines_and_points():
    assert ConvexHull([[2, 2], [0, 0], [1, 1]]).to_shapely().wkt == "LINESTRING (0 0, 2 2)"
    assert ConvexHull([[2, 2], [2, 2]]).to_shapely().wkt == "POINT (2 2)"
    with pytest.raises(ValueError, match="plane"):
        ConvexHull(create_grid(3)).to_shapely()


def test_contains_result_shape_follows_the_query_shape():
    hull = ConvexHull(create_grid(2))
    assert hull.contains([1, 1]) is hull.contains(shapely.Point(1, 1)) is True
    assert hull.contains([[1e300, -1e300]]).tolist() == [False]
    assert hull.contains([shapely.Point(1, 1)]).tolist() == [True]
    assert hull.contains(np.empty((0, 2))).shape == (0,)
    with pytest.raises(ValueError, match="dimensions differ"):
        hull.contains([1, 2, 3])


def test_pickles_and_returns_read_only_arrays():
    hull = ConvexHull(create_grid(3))
    assert repr(hull) == "ConvexHull(8 points in 3-D)"
    for array in hull.vertices, hull.simplices, hull.equations, hull.facets[0]:
        assert not array.flags.writeable
    assert pickle.loads(pickle.dumps(hull)).contains([0.5, 0.5, 1])


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", ["gaussian", "heavy_tailed", "thin"])
def test_contains_agrees_between_scanning_and_locating_facets(kind, d, monkeypatch):
    points = create_random_points(kind, 60, d) * [1e-5, 1e9, 1][:d]
    hull = ConvexHull(points)
    boundary = points[hull.simplices].mean(axis=1)
    outward = boundary - points.mean(axis=0)
    inside = np.tile(np.vstack([points, boundary, boundary - 1e-8 * outward]), (9, 1))
    outside = np.vstack([boundary + 1e-8 * outward, np.full((1, d), 1e300)])
    for limits in {d: 1000}, {}:
        monkeypatch.setattr("polydist._hull.containment.MAX_SCANNED_CONTAINMENT_FACETS", limits)
        assert hull.contains(inside).all()
        assert not hull.contains(outside).any()


@pytest.mark.parametrize("seed", range(10))
def test_the_3d_quickhull_returns_only_extreme_points_of_a_lattice(seed):
    points = np.random.default_rng(seed).integers(5, size=(80, 3)).astype(float)
    frame = fit_affine_frame(points)
    surface = compute_hull_3d(frame.transform(points), frame.spanning_indices)
    expected = points[scipy.spatial.ConvexHull(points).vertices]
    assert sorted(points[np.unique(surface.triangles)].tolist()) == sorted(expected.tolist())


def test_facets_beyond_the_replacement_limit_have_only_extreme_vertices():
    x = np.arange(-300.0, 301)
    prism = np.array([(value, value * value, z) for z in (0.5, 0, 1) for value in x])
    hull = ConvexHull(prism)
    assert hull.vertices.tolist() == list(range(len(x), 3 * len(x)))
    assert len(hull.facets) == len(x) + 2
