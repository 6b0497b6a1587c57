"""A trained network as one safetensors file: tensors and a JSON description, nothing that runs."""

import json
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from morphoscale.errors import InputError
from morphoscale.segment.prepare import DIAMETER_LIMITS_PX
from morphoscale.segment.unet import UNet

FORMAT_VERSION = 1
LARGEST_FILE_BYTES = 50_000_000
CELL_OUTPUTS = 3
"""The logit of being in a cell, and the flow along y and x."""

_METADATA_KEY = "morphoscale_segmenter"


@dataclass(frozen=True)
class Model:
    """A network that predicts cells or, if it has a `stain_threshold`, a stain."""

    network: UNet
    diameter_px: float | None = None
    """The cell size in the images that it was trained on, if they had one."""
    stain_threshold: float | None = None
    """The level of the predicted stain above which a pixel is in a cell."""


def model_bytes(model: Model) -> bytes:
    """The content of the model's file. Convolutions are kept at half precision."""
    tensors = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).cpu().contiguous()
        for name, tensor in model.network.state_dict().items()
    }
    description = {
        "format_version": FORMAT_VERSION,
        "diameter_px": model.diameter_px,
        "stain_threshold": model.stain_threshold,
    }
    return safetensors.torch.save(tensors, {_METADATA_KEY: json.dumps(description)})


def load_model(weights: bytes | Path) -> Model:
    """Read a model from its file, or from the file's content."""
    name = str(weights) if isinstance(weights, Path) else "The segmenter's file"
    content = read_model_file(weights) if isinstance(weights, Path) else weights
    try:
        return _parse(content, name)
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} is damaged, or was not written by `morphoscale train`. "
            "Give --segmenter such a file, or builtin, or cellpose."
        ) from error


def read_model_file(path: Path) -> bytes:
    """The content of a file that is small enough to be a model."""
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(
                f"{path} is over {LARGEST_FILE_BYTES // 10**6} MB, so `morphoscale train` did not "
                "write it. Weights for Cellpose go with --segmenter cellpose."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the segmenter {path}: {error.strerror}. "
            "Give builtin, cellpose, or a file written by `morphoscale train`."
        ) from error


def _parse(content: bytes, name: str) -> Model:
    tensors = safetensors.torch.load(content)
    # safetensors returns metadata only for a path. The header is JSON, after its 8-byte length.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    description = json.loads(header["__metadata__"][_METADATA_KEY])
    if description["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{name} has model format {description['format_version']}, and this morphoscale "
            f"reads format {FORMAT_VERSION}. Use the version that wrote it, or train it again."
        )
    if not all(torch.isfinite(tensor).all() for tensor in tensors.values()):
        raise ValueError("weights are not finite")
    diameter_px = _within(description["diameter_px"], *DIAMETER_LIMITS_PX)
    threshold = _within(description["stain_threshold"], 0, 100)
    network = UNet(CELL_OUTPUTS if threshold is None else 1)
    network.load_state_dict(tensors)
    return Model(network, diameter_px, threshold)


def _within(value: float | None, low: float, high: float) -> float | None:
    if value is not None and not low <= value <= high:
        raise ValueError(f"{value} is out of range")
    return value
