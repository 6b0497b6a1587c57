import numpy as np
import pytest
import torch
from scipy import ndimage

from morphoscale.errors import MorphoscaleError
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.prepare import clean, soften
from morphoscale.segment.scores import MatchCounts, match_outlines, median_diameter
from morphoscale.segment.unet import UNet
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec
from training import datasets

RNG = np.random.default_rng(0)
RAMP = np.linspace(0, 1, 400)


@pytest.fixture(scope="module")
def builtin():
    return NetworkSegmenter(BUILTIN_WEIGHTS)


@pytest.fixture(scope="module")
def frame():
    return next(iter(film(ScreenSpec(cells=40, size=(333, 400), frames=1), lay_out(1)[0], 1)))


def with_specks(image, value):
    image[5::17, 3::19] = value
    return image


@pytest.mark.parametrize(
    "camera",
    [
        pytest.param(lambda image: image, id="as simulated"),
        pytest.param(lambda image: 255 - image, id="inverted"),
        pytest.param(lambda image: image.astype(">u2") + 40_000, id="16-bit offset"),
        pytest.param(lambda image: image * 1e-9, id="tiny floats"),
        pytest.param(lambda image: image * (0.4 + RAMP) + 300 * RAMP, id="uneven light"),
        pytest.param(lambda image: with_specks(image.astype(np.uint16), 65535), id="hot pixels"),
        pytest.param(lambda image: with_specks(image.astype(np.float32), np.nan), id="NaN"),
        pytest.param(lambda image: image + RNG.normal(0, 12, image.shape), id="noisy"),
    ],
)
def test_simulated_cells_are_found_whatever_the_camera(builtin, frame, camera):
    [labels] = builtin.segment([camera(frame.image)], 30)
    assert labels.dtype == np.uint32
    assert match_outlines(labels, frame.labels).f1 > 0.95


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(np.zeros((300, 400), np.uint8), id="black"),
        pytest.param(np.full((300, 400), 0.3), id="grey"),
        pytest.param(np.full((300, 400), np.nan), id="NaN"),
        pytest.param(RNG.poisson(100, (300, 400)), id="shot noise"),
        pytest.param(RNG.random((300, 400)) < 0.001, id="a few counts"),
        pytest.param((40 * RAMP + np.zeros((300, 1))).astype(np.uint8), id="gradient"),
        pytest.param((100 * RAMP + np.zeros((300, 1))).astype(np.uint8), id="steep gradient"),
    ],
)
def test_a_frame_without_cells_gives_none(builtin, image):
    assert not any(builtin.segment([image], diameter)[0].any() for diameter in (15, 30, 80))
    assert builtin.estimate_diameter([image]) is None


def test_one_cell_in_an_empty_frame_is_found(builtin, frame):
    cell = (
        frame.labels == frame.labels.flat[np.argmax(ndimage.distance_transform_edt(frame.labels))]
    )
    ground = np.median(frame.image)
    alone = np.where(ndimage.binary_dilation(cell, iterations=3), frame.image, ground)
    image = np.pad(alone, 300, constant_values=ground) + RNG.normal(0, 1, (933, 1000))
    [labels] = builtin.segment([image], 30)
    assert match_outlines(labels, np.pad(cell, 300).astype(np.uint32)) == MatchCounts(1, 1, 1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (33, 5), (65, 97)])
@pytest.mark.parametrize("diameter_px", [8, 30, 400])
def test_any_frame_size_is_kept(builtin, frame, shape, diameter_px):
    assert builtin.segment([frame.image[: shape[0], : shape[1]]], diameter_px)[0].shape == shape


def test_labels_do_not_depend_on_other_frames(builtin, frame):
    together = builtin.segment([frame.image[:99] * 50.0, frame.image, frame.image.T], 30)
    assert np.array_equal(together[1], builtin.segment([frame.image], 30)[0])


@pytest.mark.parametrize("zoom", [0.5, 1, 3.3])
def test_the_cell_size_is_found_from_15_to_100_px(builtin, frame, zoom):
    image, truth = (
        ndimage.zoom(frame.image, zoom, order=1),
        ndimage.zoom(frame.labels, zoom, order=0),
    )
    diameter_px = builtin.estimate_diameter([image])
    assert diameter_px == pytest.approx(median_diameter([truth]), rel=0.1)
    assert match_outlines(builtin.segment([image], diameter_px)[0], truth).f1 > 0.9


def test_a_trial_size_that_wins_but_finds_no_cells_gives_way(builtin, frame, monkeypatch):
    image = frame.image[:128, :128]
    expected = builtin.estimate_diameter([image])
    assert not builtin.segment([image], 1000)[0].any()
    monkeypatch.setattr("morphoscale.segment.network_segmenter.TRIAL_DIAMETERS_PX", (30, 1000))
    monkeypatch.setattr(NetworkSegmenter, "_confidence", lambda self, images, trial: trial)
    assert builtin.estimate_diameter([image]) == pytest.approx(expected, rel=0.1)


def limit_memory(monkeypatch, most_pixels):
    forward = UNet.forward

    def limited(self, images):
        if images.numel() > most_pixels:
            raise torch.OutOfMemoryError
        return forward(self, images)

    monkeypatch.setattr(UNet, "forward", limited)


def test_out_of_memory_the_frame_is_halved_and_the_maps_are_the_same(frame, monkeypatch):
    builtin = NetworkSegmenter(BUILTIN_WEIGHTS, arithmetic="float32")
    image = clean(np.tile(frame.image, (3, 2)))
    whole = builtin.predict(image, 30)
    limit_memory(monkeypatch, 500_000)
    np.testing.assert_allclose(builtin.predict(image, 30), whole, atol=1e-4)


def test_a_gpu_too_full_for_any_part_is_an_error(builtin, frame, monkeypatch):
    limit_memory(monkeypatch, 0)
    with pytest.raises(MorphoscaleError, match="ran out of GPU memory"):
        builtin.segment([frame.image], 30)


def test_an_absent_gpu_is_an_error():
    with pytest.raises(MorphoscaleError, match='cannot use "cuda:99"'):
        NetworkSegmenter(BUILTIN_WEIGHTS, "cuda:99")


def test_real_phase_contrast_fields_that_it_never_saw(builtin, data):
    counts = MatchCounts()
    for name in datasets.usiigaci_names(data, "test"):
        field = datasets.usiigaci(data, name)
        [labels] = builtin.segment([field.image], field.diameter_px)
        counts += match_outlines(labels, field.labels, field.known)
    assert counts.f1 >= 0.87


@pytest.mark.parametrize("shape", [(2, 2), (5, 37), (40, 3)])
def test_softening_is_a_small_convolution(shape):
    pixels = expected = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    for axis in (0, 1):
        expected = ndimage.convolve1d(expected, [0.2, 0.6, 0.2], axis, mode="nearest")
    np.testing.assert_allclose(soften(pixels), expected, atol=1e-6)


def test_flat_cells_with_fine_texture_stay_whole(builtin, data):
    field = datasets.outlined(data, "livecell", 5)
    assert match_outlines(builtin.segment([field.image], 28)[0], field.labels).f1 > 0.82
