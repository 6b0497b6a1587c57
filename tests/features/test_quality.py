import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import disk

from morphoscale.features.quality import frame_quality
from morphoscale.features.scale import FeatureScale

SCALE = FeatureScale(cell_diameter_px=30, background=100, darkest=-40, grey_range=80, lamp_lit=True)
SHAPE = (320, 400)


def quality(cells, blur=0.5, noise=2, light=1.0):
    rng = np.random.default_rng(0)
    labels = np.zeros(SHAPE, np.uint32)
    for label, (row, column) in enumerate(list(np.ndindex(6, 7))[:cells], 1):
        labels[disk((31 + 51 * row, 33 + 53 * column), 15)] = label
    image = light * ndimage.gaussian_filter(100.0 - 40 * (labels > 0), blur)
    return frame_quality(rng.normal(image, noise), labels, SCALE)


def test_focus_falls_with_blur():
    scores = [quality(40, blur)["focus"] for blur in (0.5, 1.5, 4)]
    assert scores[0] > 1.2 * scores[1] > 1.44 * scores[2]


@pytest.mark.parametrize("change", [{"cells": 12}, {"noise": 5}, {"light": 0.5}])
def test_focus_does_not_follow_cell_number_noise_or_light(change):
    usual = quality(40)["focus"]
    assert quality(**{"cells": 40} | change)["focus"] == pytest.approx(usual, rel=0.12)


def test_one_cell_is_not_a_blank_frame():
    found = quality(1)
    assert found["blank"] == 0
    assert found["confluence"] == pytest.approx(np.pi * 15**2 / np.prod(SHAPE), rel=0.02)
    assert found["brightness"] == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize(
    "change", [{"noise": 0, "light": 0}, {"noise": 30}, {"light": np.linspace(0.7, 1.2, SHAPE[1])}]
)
def test_noise_and_shading_are_blank(change):
    found = quality(0, **change)
    assert found["blank"] == 1
    assert np.isnan(found["focus"])


@pytest.mark.parametrize("image", [np.full(SHAPE, np.nan), np.zeros((3, 3), np.uint8)])
def test_a_frame_with_nothing_to_measure_is_blank(image):
    assert frame_quality(image, np.zeros(image.shape, np.uint32), SCALE)["blank"] == 1
