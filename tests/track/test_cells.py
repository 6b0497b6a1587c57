import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from morphoscale.track.cells import find_cells, gather, overlap

label_images = arrays(
    np.uint32, (7, 9), elements=st.sampled_from([0, 1, 7, 2**32 - 1]), fill=st.nothing()
)


@given(label_images)
def test_measures_equal_numpys(labels):
    cells = find_cells(labels)
    assert cells.label.tolist() == np.unique(labels[labels > 0]).tolist()
    for row, label in enumerate(cells.label):
        pixels = np.argwhere(labels == label)
        covariance = np.cov(pixels.T, bias=True) + np.eye(2) / 12
        assert cells.area[row] == len(pixels)
        assert cells.centre[row] == pytest.approx(pixels.mean(axis=0))
        assert cells.moments[row] == pytest.approx(covariance[np.triu_indices(2)])


@given(label_images, label_images, st.integers(-4, 4), st.integers(-4, 4))
def test_overlap_counts_shared_pixels(before, after, dy, dx):
    old, new = find_cells(before), find_cells(after)
    old = gather((old, np.arange(len(old.label))[::-1]))
    for i, j in np.ndindex(len(old.label), len(new.label)):
        moved = ndimage.shift(before == old.label[i], (dy, dx), order=0)
        expected = np.sum(moved & (after == new.label[j]))
        assert overlap(old, i, new, j, float(dy), float(dx)) == expected
