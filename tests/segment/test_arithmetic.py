import numpy as np
import pytest
import torch

import morphoscale as ms
from morphoscale.segment import unet
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import match_outlines
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec


@pytest.fixture(scope="module")
def image():
    return next(iter(film(ScreenSpec(cells=40, size=(333, 400), frames=1), lay_out(1)[0], 1))).image


def test_bfloat16_finds_the_cells_that_float32_finds(image):
    exact, quick = (
        NetworkSegmenter(BUILTIN_WEIGHTS, arithmetic=each).segment([image], 30)[0]
        for each in ("float32", "bfloat16")
    )
    assert exact.max() > 30
    assert match_outlines(quick, exact).f1 >= 0.99


def test_a_cpu_without_bfloat16_rounds_as_torchs_own_bfloat16_does(image, monkeypatch):
    def maps(arithmetic, *, native):
        monkeypatch.setattr(unet, "has_bfloat16", lambda device: native)
        return NetworkSegmenter(BUILTIN_WEIGHTS, "cpu", arithmetic).predict(image[:96, :96], 30)

    own, imitated = maps("bfloat16", native=True), maps("bfloat16", native=False)
    assert np.array_equal(imitated, torch.from_numpy(imitated).bfloat16().float())
    assert np.abs(imitated - own).mean() < np.abs(maps("float32", native=False) - own).mean()


@pytest.mark.parametrize("arithmetic", ["float32", "bfloat16"])
def test_a_calibration_fixes_the_arithmetic_for_all_movies(image, arithmetic):
    movie = image[None]
    scale = ms.calibrate(movie, cell_diameter_px=30, arithmetic=arithmetic)
    expected = NetworkSegmenter(BUILTIN_WEIGHTS, "cpu", arithmetic).segment(movie, 30)
    assert scale.arithmetic == arithmetic
    assert np.array_equal(ms.segment_cells(movie, scale=scale, mend=False), expected)
