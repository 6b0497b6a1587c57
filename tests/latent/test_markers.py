import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import disk

from morphoscale.latent.cluster_settings import Gate
from morphoscale.latent.markers import in_gate, marker_levels


@given(st.integers(0, 1000), st.integers(3, 8))
def test_a_level_is_the_mean_less_the_median_of_the_free_ring(seed, ring_px):
    rng = np.random.default_rng(seed)
    labels = np.zeros((50, 60), np.uint32)
    for label, (y, x) in zip((7, 3, 4_000_000_000), rng.integers(0, 45, (3, 2)), strict=True):
        labels[y : y + 12, x : x + 9] = label
    image = (rng.integers(90, 110, labels.shape) + 25 * (labels == 3)).astype(np.uint16)
    expected = []
    for label in np.unique(labels)[1:]:
        ring = ndimage.binary_dilation(labels == label, disk(ring_px)) & (labels == 0)
        ring = ring if ring.sum() >= 10 else labels == 0
        expected.append(max(image[labels == label].mean() - np.median(image[ring]), 0))
    assert marker_levels(image, labels, ring_px) == pytest.approx(expected, abs=1e-4)


def test_bright_neighbours_are_never_a_cells_background():
    labels = np.zeros((60, 60), np.uint32)
    labels[10:50, 10:50], labels[25:35, 25:35] = 1, 2
    image = np.choose(labels, [100, 900, 130]).astype(np.float32)
    image[30, 30] = np.nan
    assert marker_levels(image, labels, 6).tolist() == [800, 30]
    assert np.isnan(marker_levels(image, labels + 1, 6)).all()


def test_a_cell_without_a_level_is_in_no_gate():
    levels = {"CD34": np.array([9, 9, 1, 9.0]), "CD38": np.array([1, 9, 1, np.nan])}
    gate = Gate(above={"CD34": 5}, below={"CD38": 5})
    assert in_gate(levels, gate).tolist() == [True, False, False, False]
