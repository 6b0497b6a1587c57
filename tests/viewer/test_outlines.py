import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import points_in_poly

from morphoscale.viewer.outlines import borders

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=9)


@given(arrays(np.uint32, SHAPES, elements=st.sampled_from([0, 1, 2, 2**32 - 1]), fill=st.nothing()))
def test_a_masks_borders_enclose_its_pixels_and_no_others(labels):
    found = borders(labels)
    middles = 2 * np.argwhere(np.ones(labels.shape)) + 1
    for label in np.unique(labels[labels > 0]):
        inside = np.zeros(labels.size, bool)
        for border in np.flatnonzero(found.label == label):
            inside ^= points_in_poly(middles, found.vertex[slice(*found.first[border:][:2])])
        np.testing.assert_array_equal(inside.reshape(labels.shape), labels == label)


def test_a_hole_and_a_stray_piece_have_borders_and_straight_sides_no_vertices():
    labels = np.zeros((40, 40), np.uint32)
    labels[2:30, 2:30] = labels[35, 35] = 7
    labels[10:20, 10:20] = 0
    found = borders(labels)
    assert found.label.tolist() == [7, 7, 7]
    assert np.diff(found.first).tolist() == [8, 8, 4]
