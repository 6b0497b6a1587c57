import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from morphoscale.embed.k_means import nearest_centres
from morphoscale.embed.neighbours import NeighbourIndex


@given(st.integers(1, 200), st.integers(1, 33), st.integers(1, 12))
def test_small_sets_are_searched_exactly(n, dimensions, k):
    points, queries = np.split(np.random.default_rng(n).normal(size=(n + 20, dimensions)), [n])
    rows, distances = NeighbourIndex.of(points).search(queries, min(k, n))
    expected, _ = KDTree(points).query(queries, range(1, min(k, n) + 1))
    np.testing.assert_allclose(distances, expected, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(points[rows] - queries[:, None], axis=2), expected)
    assert np.array_equal(nearest_centres(queries, points), rows[:, 0])


def test_large_sets_give_nearly_all_true_neighbours_whatever_the_batch():
    points = np.random.default_rng(0).normal(size=(20_200, 32)) / np.arange(1, 33)
    points, queries = points[:-200], points[-200:]
    index = NeighbourIndex.of(points)
    rows, _ = index.search(queries, 10)
    _, true = KDTree(points).query(queries, 10)
    assert np.mean([len(np.intersect1d(a, b)) for a, b in zip(rows, true, strict=True)]) > 9.5
    assert np.array_equal(index.search(queries[7:8], 10)[0], rows[7:8])


def test_many_neighbours_are_found_beyond_the_nearest_lists():
    points = np.random.default_rng(0).normal(size=(3000, 3))
    _, distances = NeighbourIndex.of(points).search(points[:3], 2000)
    np.testing.assert_allclose(distances, KDTree(points).query(points[:3], 2000)[0], atol=1e-5)
