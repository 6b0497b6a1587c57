import json
from dataclasses import asdict

import pytest
import safetensors.torch
import torch

from morphoscale.errors import InputError
from morphoscale.segment.model_file import LARGEST_FILE_BYTES, Model, load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS
from morphoscale.segment.unet import Architecture, UNet


def edited(tensors=(), **description):
    usual = {"format_version": 2, "diameter_px": None, "stain_threshold": None}
    usual["architecture"] = asdict(Architecture())
    return safetensors.torch.save(
        safetensors.torch.load_file(BUILTIN_WEIGHTS) | dict(tensors),
        {"morphoscale_segmenter": json.dumps(usual | description)},
    )


def test_the_file_that_other_tests_damage_is_sound():
    assert load_model(edited()).network.ceiling


def test_the_shipped_weights_are_small_and_survive_a_round_trip():
    assert BUILTIN_WEIGHTS.stat().st_size < 3_000_000
    assert model_bytes(load_model(BUILTIN_WEIGHTS)) == BUILTIN_WEIGHTS.read_bytes()


def test_a_stain_model_keeps_its_size_and_threshold():
    model = load_model(model_bytes(Model(UNet(1), 41.5, 0.8)))
    assert (model.diameter_px, model.stain_threshold) == (41.5, 0.8)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(lambda: b"", id="empty"),
        pytest.param(lambda: b"PK\x03\x04 as torch.save writes", id="pickle"),
        pytest.param(lambda: BUILTIN_WEIGHTS.read_bytes()[:-100], id="truncated"),
        pytest.param(lambda: safetensors.torch.save({"w": torch.ones(3)}), id="foreign"),
        pytest.param(lambda: edited({"head.bias": torch.ones(7)}), id="other shape"),
        pytest.param(lambda: edited({"head.bias": torch.full((12,), torch.nan)}), id="nan"),
        pytest.param(lambda: edited(diameter_px="wide"), id="text for a size"),
        pytest.param(lambda: edited(diameter_px=0.01), id="absurd size"),
        pytest.param(lambda: edited(architecture={"widths": [10**5] * 4, "ceiling": 2}), id="huge"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "model").write_bytes(content())
    with pytest.raises(InputError, match="model is damaged, or is another kind of file"):
        load_model(tmp_path / "model")


def test_a_network_of_format_1_keeps_its_first_convolution_and_float32():
    tensors = UNet(3, Architecture((16, 32, 64, 96, 128), None)).state_dict()
    tensors["stem.0.convolution.weight"] = weights = torch.randn(16, 1, 6, 6)
    described = json.dumps({"format_version": 1, "diameter_px": 30, "stain_threshold": None})
    model = load_model(safetensors.torch.save(tensors, {"morphoscale_segmenter": described}))
    image, seen = torch.randn(1, 1, 32, 64), []
    model.network.stem[0].convolution.register_forward_hook(lambda *call: seen.append(call[2]))
    model.network(image)
    torch.testing.assert_close(seen[0], torch.conv2d(image, weights, stride=2, padding=2))
    assert model.arithmetic("int8") == "float32"


def test_another_format_version_is_named():
    with pytest.raises(InputError, match="has model format 3, and this morphoscale reads up to 2"):
        load_model(edited(format_version=3))


def test_missing_and_huge_files_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read the segmenter .*absent: No such file"):
        load_model(tmp_path / "absent")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(LARGEST_FILE_BYTES + 1)
    with pytest.raises(InputError, match="huge is over 50 MB"):
        load_model(tmp_path / "huge")
