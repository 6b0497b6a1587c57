from functools import partial

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from tests.track import movies

lineage = partial(movies.lineage, tracker="copperman", drift="none")


@pytest.mark.parametrize(("x", "expected"), [(64, (0, "a")), (65, None)])
def test_a_free_cell_links_within_45_px(x, expected):
    parent, _ = lineage([{"a": (50, 20, 10, 10)}, {"a": (50, x, 10, 10)}])
    assert parent[1, "a"] == expected


def test_a_parent_keeps_its_nearest_two_children():
    children = {"near": (50, 55, 9, 9), "next": (50, 38, 9, 9), "far": (70, 50, 9, 9)}
    parent, _ = lineage([{"a": (50, 50, 9, 9)}, children])
    assert [parent[1, name] for name in children] == [(0, "a"), (0, "a"), None]


@pytest.mark.parametrize("movie", [movies.GAP, movies.MISSED_SCAN])
def test_gaps_stay_open(movie):
    assert lineage(movie)[0][3, "a"] is None


@pytest.mark.parametrize("shift", [(18, 18), (-18, -18)])
def test_a_large_cluster_is_registered_before_it_is_linked(shift):
    random = np.random.default_rng(0)
    points = np.mgrid[100:200:24, 70:230:24].reshape(2, -1).T + random.normal(0, 3, (35, 2))
    distance, nearest = KDTree(points).query(np.indices((300, 300)).reshape(2, -1).T)
    before = np.where(distance < 20, nearest + 1, 0).reshape(300, 300).astype(np.uint32)
    after = np.roll(ndimage.rotate(before, 10, reshape=False, order=0), shift, axis=(0, 1))

    def share_right(**settings):
        frames = [(before, before), (after, after)]
        tracks = movies.follow(frames, tracker="copperman", drift="none", **settings)
        return np.mean((tracks.parent_label == tracks.label)[tracks.frame == 1])

    assert share_right() == 1
    assert share_right(cluster_area_px=10**6) < 0.3
