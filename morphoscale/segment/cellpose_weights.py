"""Find, fetch and hash Cellpose's weights.

Left to itself, Cellpose answers a name it does not know by downloading its default model, with
TLS verification switched off for the whole process. So it only ever gets a path that exists.
"""

import hashlib
import os
import pickle
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from morphoscale.errors import InputError

REPOSITORY = "mouseland/cellpose-sam"
PUBLISHED = ("cpsam_v2", "cpsam", "cpdino", "cpdino-vitb")


@dataclass(frozen=True)
class CellposeWeights:
    """A checked file of weights. It is small enough to send to workers."""

    name: str
    path: Path
    sha256: str

    def local_path(self) -> Path:
        """The same weights on this machine, which need not be the one that resolved them."""
        path = self.path if self.path.is_file() else _locate(self.name)
        if _sha256(path) != self.sha256:
            raise InputError(
                f"{path} differs from the Cellpose weights that the run started with. "
                "Give every machine the same file, and run again."
            )
        return path


def resolve_weights(name: str) -> CellposeWeights:
    """Turn a published model's name, or a path, into a file. Downloads only what is not here."""
    if not (find_spec("cellpose") and find_spec("huggingface_hub")):
        raise InputError('Cellpose is not installed. Run: pip install "morphoscale[cellpose]"')
    path = _locate(name)
    if "encoder.cls_token" in layer_names(path) and not find_spec("dinov3"):
        raise InputError(
            f'The Cellpose model "{name}" needs the dinov3 package. Install it from '
            "https://github.com/facebookresearch/dinov3, or use cpsam_v2."
        )
    return CellposeWeights(name, path, _sha256(path))


def layer_names(path: Path) -> set[str]:
    """The tensors in a file of Cellpose 4 weights. Runs none of the file's code."""
    import torch

    try:
        state = torch.load(path, map_location="cpu", mmap=True, weights_only=True)
    except (RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path} cannot be read as Cellpose weights. Copy or download the file again."
        ) from error
    if not isinstance(state, dict) or "W2" not in state:
        raise InputError(
            f"{path} does not hold Cellpose 4 weights. A model from Cellpose 2 or 3 must be "
            "trained again in Cellpose 4; or run it yourself and give its labels with --masks."
        )
    return set(state)


def _locate(name: str) -> Path:
    if name in PUBLISHED:
        return _published(name)
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f'No Cellpose weights "{name}": it is not a file, nor one of {", ".join(PUBLISHED)}.'
        )
    return path.absolute()


def is_at_hand(name: str) -> bool:
    """Whether these weights can be had without a download."""
    return bool(_downloaded(name)) if name in PUBLISHED else Path(name).expanduser().is_file()


def _models_folder() -> Path:
    return Path(os.environ.get("CELLPOSE_LOCAL_MODELS_PATH") or Path.home() / ".cellpose/models")


def _downloaded(name: str) -> Path | None:
    """Look in Cellpose's own folder, and then in the hub's cache."""
    from huggingface_hub import try_to_load_from_cache

    if (_models_folder() / name).is_file():
        return (_models_folder() / name).absolute()
    cached = try_to_load_from_cache(REPOSITORY, name)
    return Path(cached) if isinstance(cached, str) else None


def _published(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return _downloaded(name) or Path(hf_hub_download(REPOSITORY, name))
    except OSError as error:
        raise InputError(
            f'Could not download the Cellpose model "{name}": {error}\n'
            f"Fetch https://huggingface.co/{REPOSITORY}/resolve/main/{name} on a machine that is "
            f"online, and save it as {_models_folder() / name}."
        ) from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
