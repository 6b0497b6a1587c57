import imageio.v3 as iio
import numpy as np
import pytest
from skimage.draw import disk

from morphoscale.features.names import FEATURES
from morphoscale.features.scale import FeatureScale, calibrate_features

LABELS = np.zeros((100, 160), np.uint32)
LABELS[disk((50, 40), 15)], LABELS[disk((50, 110), 15)] = 1, 2
LABELS[:2, :2], LABELS[:2, -2:], LABELS[-2:, :2] = 3, 4, 5


def test_size_comes_from_whole_cells_and_grey_levels_from_their_pixels():
    image = np.choose(LABELS, [100, 80, 160, 100, 100, 100]).astype(np.uint8)
    scale = calibrate_features([image, image // 2], [LABELS, LABELS])
    assert scale.cell_diameter_px == pytest.approx(30, rel=0.01)
    assert (scale.background, scale.lamp_lit) == (75, True)
    assert (scale.darkest, scale.grey_range) == pytest.approx((-15, 60))
    assert FeatureScale.model_validate_json(scale.model_dump_json()) == scale


@pytest.mark.parametrize(("name", "lamp_lit"), [("usiigaci", True), ("cellphe", False)])
def test_phase_contrast_is_told_from_quantitative_phase(data, name, lamp_lit):
    image, labels = (
        iio.imread(min((data / name / kind).iterdir())) for kind in ("images", "masks")
    )
    assert calibrate_features([image], [labels]).lamp_lit == lamp_lit


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ([], []),
        ([np.random.default_rng(0).normal(100, 5, LABELS.shape)], [0 * LABELS]),
        ([np.zeros(LABELS.shape, np.uint8)], [LABELS]),
        ([np.full(LABELS.shape, np.nan)], [LABELS]),
        ([np.full(LABELS.shape, 7, np.uint8)], [0 * LABELS + 1]),
    ],
    ids=["no frames", "no cells", "black", "no values", "no background"],
)
def test_a_useless_sample_still_gives_a_usable_scale(measure, images, labels):
    table = measure(
        LABELS, (100 + 9 * LABELS).astype(np.uint8), scale=calibrate_features(images, labels)
    )
    assert all(np.isfinite(table[name]).all() for name in FEATURES)
