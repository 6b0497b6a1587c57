import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional

import morphoscale as ms
from morphoscale.segment import inference
from morphoscale.segment.inference import INPUT_STEP, INPUT_ZERO, ByteConvolution
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.prepare import clean, normalise, normalised_bytes
from morphoscale.segment.scores import match_outlines
from morphoscale.segment.unet import BRIGHTEST
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def image():
    return next(iter(film(ScreenSpec(cells=40, size=(333, 400), frames=1), lay_out(1)[0], 1))).image


def test_int8_finds_the_cells_that_float32_finds(image):
    exact, quick = (
        NetworkSegmenter(BUILTIN_WEIGHTS, arithmetic=each).segment([image], 30)[0]
        for each in ("float32", "int8")
    )
    assert exact.max() > 30
    assert match_outlines(quick, exact).f1 >= 0.99


def test_the_bytes_of_a_frame_are_its_normalised_levels(image):
    pixels = clean(image)
    pixels[:3, :3], pixels[-3:, -3:] = 1e5, -1e5
    levels = normalise(torch.from_numpy(pixels)[None, None])[0, 0].clamp(-BRIGHTEST, BRIGHTEST)
    found = (normalised_bytes(pixels) - float(INPUT_ZERO)) * INPUT_STEP
    assert np.abs(found - levels.numpy()).max() < 0.6 * INPUT_STEP


@pytest.mark.parametrize("seed", range(6))
def test_a_convolution_of_bytes_is_the_rounded_one_of_floats(seed):
    torch.manual_seed(seed)
    stride, zero, step = 1 + seed % 2, 128 * (seed % 3 == 0), 0.01
    convolution = torch.nn.Conv2d(16, 32, 3, stride, 1).requires_grad_(False)
    convolution.weight.copy_(torch.randint(-63, 64, (32, 16, 3, 3)) / 2**10)
    convolution.weight[:, 0, 0, 0] = 63 / 2**10
    given = torch.randint(256, (2, 16, 9, 12), dtype=torch.uint8)
    found = ByteConvolution(convolution, CPU, step, zero, step)(given)
    expected = functional.hardtanh(convolution((given.float() - zero) * step) / step, 0, 255)
    assert (found - expected).abs().max() <= 0.501


def test_a_device_without_byte_kernels_gets_the_same_maps(image, monkeypatch):
    expected = NetworkSegmenter(BUILTIN_WEIGHTS).predict(clean(image), 30)
    monkeypatch.setattr(inference, "has_byte_kernels", lambda device: False)
    assert np.array_equal(NetworkSegmenter(BUILTIN_WEIGHTS).predict(clean(image), 30), expected)


def test_a_cpu_without_vnni_gets_the_same_labels(image, tmp_path):
    np.save(file := tmp_path / "frame.npy", image)
    program = (
        "import sys, numpy as np; from morphoscale.segment.network_segmenter import *;"
        "file = sys.argv[1];"
        "np.save(file, NetworkSegmenter(BUILTIN_WEIGHTS).segment([np.load(file)], 30))"
    )
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", program, file], env=limited, check=True)
    assert np.array_equal(np.load(file), NetworkSegmenter(BUILTIN_WEIGHTS).segment([image], 30))


@pytest.mark.parametrize("arithmetic", ["float32", "int8"])
def test_a_calibration_fixes_the_arithmetic_for_all_movies(image, arithmetic):
    movie = image[None]
    scale = ms.calibrate(movie, cell_diameter_px=30, arithmetic=arithmetic)
    expected = NetworkSegmenter(BUILTIN_WEIGHTS, "cpu", arithmetic).segment(movie, 30)
    assert scale.arithmetic == arithmetic
    assert np.array_equal(ms.segment_cells(movie, scale=scale, mend=False), expected)
