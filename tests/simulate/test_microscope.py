import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label, regionprops_table
from skimage.registration import phase_cross_correlation
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import match_outlines
from morphoscale.simulate.conditions import CONTROL
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec

WELL = Well(0, 0, CONTROL)


@pytest.fixture(scope="module")
def frames():
    return list(film(ScreenSpec(frames=20, size=(512, 640)), WELL, 1))


@pytest.fixture(scope="module")
def cells(frames):
    """The truth beside scikit-image's measurements, for cells clear of the edge."""
    names = ["centroid", "area", "eccentricity", "orientation", "intensity_std"]
    table = pd.concat(
        pd.DataFrame(truth.columns | regionprops_table(labels, image, names))
        for image, labels, truth in frames
    )
    return table.query("30 < y < 480 and 30 < x < 610")


@given(st.integers(64, 160), st.integers(64, 160), st.floats(0, 1), st.integers(0, 1000))
def test_every_cell_is_one_piece_however_crowded(height, width, crowding, seed):
    count = int(crowding * (height * width // 600))
    spec = ScreenSpec(frames=6, cells=count, size=(height, width), seed=seed)
    for _, labels, truth in film(spec, WELL, 1):
        assert np.array_equal(np.unique(labels[labels > 0]), truth.columns["label"])
        assert label(labels, connectivity=1).max() == len(truth.columns["label"])


def test_masks_have_the_true_place_and_shape(cells):
    assert np.hypot(cells.y - cells["centroid-0"], cells.x - cells["centroid-1"]).median() < 1
    assert (cells.area / (np.pi * cells.radius_px**2)).median() == pytest.approx(1, abs=0.03)
    spindles = cells.query("state == 1")
    assert np.abs(np.cos(spindles.angle + spindles.orientation)).median() < 0.05


def test_states_can_be_told_apart_in_one_frame(cells):
    living = cells.query("not dead and not dividing")
    features = living[["area", "eccentricity", "intensity_std"]]
    assert (
        QuadraticDiscriminantAnalysis().fit(features, living.state).score(features, living.state)
        > 0.98
    )


def test_cells_are_dark_inside_a_bright_halo(frames):
    image, labels, _ = frames[0]
    distance = ndimage.distance_transform_edt(labels == 0)
    background = image[distance > 10].mean()
    assert image[labels > 0].mean() < background - 10
    assert image[(distance > 1) & (distance < 3)].mean() > background + 10


def test_drift_moves_a_frame_onto_the_first(frames):
    for image, _, truth in frames[1:3]:
        shift, *_ = phase_cross_correlation(frames[0].image, image, upsample_factor=4)
        assert np.abs(truth.drift).max() > 2
        assert shift == pytest.approx(truth.drift, abs=1)


def test_a_segmenter_trained_on_real_images_finds_the_cells(frames):
    image, labels, _ = frames[-1]
    segmenter = NetworkSegmenter(BUILTIN_WEIGHTS)
    (found,) = segmenter.segment([image], segmenter.estimate_diameter([image]))
    assert match_outlines(found, labels).f1 > 0.93
