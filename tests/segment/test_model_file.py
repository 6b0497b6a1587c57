import json

import pytest
import safetensors.torch
import torch

from morphoscale.errors import InputError
from morphoscale.segment.model_file import LARGEST_FILE_BYTES, Model, load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS
from morphoscale.segment.unet import UNet


def edited(tensors=(), **description):
    usual = {"format_version": 1, "diameter_px": None, "stain_threshold": None}
    return safetensors.torch.save(
        safetensors.torch.load_file(BUILTIN_WEIGHTS) | dict(tensors),
        {"morphoscale_segmenter": json.dumps(usual | description)},
    )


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
        pytest.param(lambda: edited({"head.bias": torch.full((3,), torch.nan)}), id="nan"),
        pytest.param(lambda: edited(diameter_px="wide"), id="text for a size"),
        pytest.param(lambda: edited(diameter_px=0.01), id="absurd size"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "model").write_bytes(content())
    with pytest.raises(InputError, match="model is damaged, or is another kind of file"):
        load_model(tmp_path / "model")


def test_another_format_version_is_named():
    with pytest.raises(InputError, match="has model format 2, and this morphoscale reads format 1"):
        load_model(edited(format_version=2))


def test_missing_and_huge_files_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read the segmenter .*absent: No such file"):
        load_model(tmp_path / "absent")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(LARGEST_FILE_BYTES + 1)
    with pytest.raises(InputError, match="huge is over 50 MB"):
        load_model(tmp_path / "huge")
