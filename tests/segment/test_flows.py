import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.draw import disk, ellipse

from morphoscale.segment.decode import decode_cells, enlarge
from morphoscale.segment.flows import basins, flows_from_labels
from morphoscale.segment.scores import MatchCounts, match_outlines


def awkward_cells():
    """Two that touch, a horseshoe whose centroid is outside it, and a long one cut by the edge."""
    labels = np.zeros((80, 110), np.uint32)
    labels[disk((20, 20), 10)] = 1
    labels[disk((20, 36), 10)] = 2
    labels[disk((50, 80), 18)] = 5
    labels[disk((50, 88), 13)] = 0
    labels[ellipse(72, 10, 3, 40, labels.shape)] = 9
    return labels


def test_following_the_flows_gives_the_cells_back():
    labels = awkward_cells()
    maps = np.stack([np.where(labels > 0, 5, -5), *flows_from_labels(labels)], dtype=np.float32)
    found = decode_cells(maps, diameter=20)
    assert match_outlines(found, labels) == MatchCounts(4, 4, 4)
    tips_held_by_a_corner = 2
    assert np.sum((found > 0) != (labels > 0)) <= tips_held_by_a_corner
    assert np.array_equal(np.unique(found), range(5))


def test_pinholes_are_filled_and_specks_and_doubtful_objects_dropped():
    labels = awkward_cells()
    labels[2:4, 100:102] = 11
    logits = np.select([labels == 9, labels > 0], [0.2, 5], -5)
    logits[19:21, 15:17] = -5
    found = decode_cells(np.stack([logits, *flows_from_labels(labels)], dtype=np.float32), 20)
    assert np.unique(labels[found > 0]).tolist() == [1, 2, 5]
    assert np.all(found[labels == 1] == found[20, 20])


@given(arrays(np.float32, (2, 7, 9), elements=st.floats(-4, 4, width=32)), arrays(np.bool_, (7, 9)))
def test_any_field_labels_exactly_the_pixels_inside(flows, inside):
    assert np.array_equal(basins(flows, inside) > 0, inside)


def test_enlarged_outlines_are_finer_than_the_coarse_grid():
    def margin(zoom):
        y, x = (np.indices((120 // zoom, 120 // zoom)) + 0.5) * zoom
        return (41 - np.hypot(y - 58, x - 63)).astype(np.float32)

    coarse = (margin(4) > 0).astype(np.int32)
    fine = enlarge(coarse, margin(4), (120, 120), (4.0, 4.0))
    blocky = coarse.repeat(4, 0).repeat(4, 1)
    assert np.sum(fine != (margin(1) > 0)) < 0.2 * np.sum(blocky != (margin(1) > 0))
