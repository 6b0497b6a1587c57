import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from skimage import draw, measure

from morphoscale.latent.crops import GREY, CropScale, cut_crops


def teardrop(degrees, zoom=1):
    """A lopsided, elongated cell that is bright at its wide end, and its labels."""
    angle = np.radians(degrees)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    corners = np.array([[-14, -6], [-16, 2], [-8, 13], [28, -4]]) @ turn.T
    labels = draw.polygon2mask((100 * zoom,) * 2, (corners + 50) * zoom).astype(np.uint32) * 7
    y, x = np.indices(labels.shape) / zoom - 50
    return np.where(labels, 100 - (y * turn[0, 0] + x * turn[1, 0]), 100), labels


@given(st.floats(0, 360), st.booleans())
def test_the_long_axis_is_vertical_and_the_skew_is_down_and_right(degrees, mirror):
    image, labels = (plane[:, :: -1 if mirror else 1] for plane in teardrop(degrees))
    (mask,), (view,) = cut_crops(image, labels, CropScale(window_px=64))
    (cell,) = measure.regionprops((mask > 127).astype(int))
    assert cell.centroid == pytest.approx((31.5, 31.5), abs=0.4)
    assert abs(cell.orientation) < 0.03
    assert cell.area == pytest.approx((labels > 0).sum(), rel=0.03)
    assert (stats.skew(cell.coords) > 0).all()
    assert view[22, 32] > GREY > view[42, 30]


def test_crops_keep_their_physical_scale_at_another_pixel_size():
    scale = CropScale(window_px=80, pixel_size_um=1.5)
    coarse = cut_crops(*teardrop(20), scale)
    fine = cut_crops(*teardrop(20, zoom=3), scale.at(0.5))
    assert np.abs(fine.mask.astype(int) - coarse.mask).sum() < 0.1 * coarse.mask.sum()
    assert scale.at(None) == scale


def test_the_texture_holds_the_cell_alone(crops):
    assert (crops.texture[crops.mask == 0] == GREY).all()
    inside = crops.mask == 255
    np.testing.assert_array_equal(crops.texture[inside], crops.view[inside])


def test_a_dimmer_lamp_or_another_camera_leaves_calibrated_crops_alone(frames, scale):
    image, labels, _ = frames[0]
    usual = cut_crops(image, labels, scale).view.astype(int)
    for other in (image * np.float32(0.6), image.astype(np.uint16) * 200):
        assert np.abs(cut_crops(other, labels, scale).view - usual).max() <= 1


def test_the_papers_texture_is_a_z_score_of_the_crop():
    (view,) = cut_crops(*teardrop(0), CropScale(window_px=48)).view
    assert (view.mean(), view.std()) == pytest.approx((GREY, 127 / 5), abs=0.7)


def test_a_cells_crop_does_not_depend_on_which_others_are_cut(frames, scale):
    image, labels, _ = frames[0]
    some = cut_crops(image, labels, scale, np.unique(labels)[1:][5::9])
    np.testing.assert_array_equal(some.view, cut_crops(image, labels, scale).view[5::9])


@pytest.mark.parametrize("calibrated", [True, False])
def test_odd_frames_give_plain_crops(scale, calibrated):
    scale = scale if calibrated else CropScale(window_px=72)
    nothing = np.zeros((9, 9), np.uint32)
    assert cut_crops(np.ones((9, 9)), nothing, scale).texture.shape == (0, 64, 64)
    corner = nothing.copy()
    corner[0, 0] = 4_000_000_000
    for labels in (corner, nothing + 1):
        crops = cut_crops(np.full((9, 9), np.nan), labels, scale)
        assert crops.mask.any()
        assert (crops.view == GREY).all()
