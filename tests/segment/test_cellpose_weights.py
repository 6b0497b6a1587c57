import hashlib
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from morphoscale.errors import InputError
from morphoscale.segment import cellpose_weights
from morphoscale.segment.cellpose_weights import resolve_weights

pytest.importorskip("cellpose", reason="needs the cellpose extra")
hub = pytest.importorskip("huggingface_hub.constants")


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    """A machine with no network and nothing downloaded."""
    monkeypatch.setenv("CELLPOSE_LOCAL_MODELS_PATH", str(tmp_path))
    monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub, "HF_HUB_OFFLINE", True)


def saved(path, *layers):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({layer: torch.zeros(1) for layer in layers}, path)
    return path


def test_a_model_in_cellposes_folder_is_found_and_hashed(tmp_path):
    path = saved(tmp_path / "cpsam", "W2")
    weights = resolve_weights("cpsam")
    assert (weights.path, weights.sha256) == (path, hashlib.sha256(path.read_bytes()).hexdigest())


def test_a_model_in_the_hubs_cache_is_found(tmp_path):
    repository = tmp_path / "hub" / "models--mouseland--cellpose-sam"
    path = saved(repository / "snapshots" / ("a" * 40) / "cpsam_v2", "W2")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    assert resolve_weights("cpsam_v2").path == path


def test_a_worker_finds_its_own_copy(tmp_path):
    path = saved(tmp_path / "cpsam", "W2")
    assert replace(resolve_weights("cpsam"), path=Path("elsewhere")).local_path() == path


def test_offline_the_message_says_where_to_put_the_file():
    with pytest.raises(InputError, match=r"(?s)Could not download.*save it as .*cpsam_v2"):
        resolve_weights("cpsam_v2")


@pytest.mark.parametrize("name", ["cyto3", "cpsam_v3", "models/mine"])
def test_a_mistyped_name_is_an_error(name):
    with pytest.raises(InputError, match=f'No Cellpose weights "{name}".*cpsam_v2, cpsam'):
        resolve_weights(name)


def test_older_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not hold Cellpose 4 weights"):
        resolve_weights(str(saved(tmp_path / "cyto3", "output.2.weight")))


def test_a_truncated_file_is_refused(tmp_path):
    path = saved(tmp_path / "cpsam", "W2")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="cannot be read as Cellpose weights"):
        resolve_weights("cpsam")


def test_pickled_objects_are_not_loaded(tmp_path):
    torch.save({"W2": Path()}, tmp_path / "cpsam")
    with pytest.raises(InputError, match="cannot be read as Cellpose weights"):
        resolve_weights("cpsam")


@pytest.mark.parametrize(
    ("absent", "message"),
    [("cellpose", r"morphoscale\[cellpose\]"), ("dinov3", "needs the dinov3")],
)
def test_a_missing_package_is_named(tmp_path, monkeypatch, absent, message):
    saved(tmp_path / "cpdino", "W2", "encoder.cls_token")
    monkeypatch.setattr(cellpose_weights, "find_spec", lambda name: name != absent)
    with pytest.raises(InputError, match=message):
        resolve_weights("cpdino")
