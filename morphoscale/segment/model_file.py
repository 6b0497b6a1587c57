"""A trained segmenter as one model file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn import functional

from morphoscale.errors import InputError
from morphoscale.model_file import pack, unpack
from morphoscale.segment.arithmetic import Arithmetic
from morphoscale.segment.inference import whole_weights
from morphoscale.segment.prepare import DIAMETER_LIMITS_PX
from morphoscale.segment.unet import Architecture, UNet

LARGEST_FILE_BYTES = 50_000_000
CELL_OUTPUTS = 3
"""The logit of being in a cell, and the flow along y and x."""

_ROLE = "segmenter"
_WIDEST = 512


@dataclass(frozen=True)
class Model:
    """A network that predicts cells or, if it has a `stain_threshold`, a stain."""

    network: UNet
    diameter_px: float | None = None
    """The cell size in the images that it was trained on, if they had one."""
    stain_threshold: float | None = None
    """The level of the predicted stain above which a pixel is in a cell."""

    def arithmetic(self, wanted: Arithmetic | None) -> Arithmetic:
        """int8, unless float32 is wanted or the activations have no ceiling."""
        return (wanted or "int8") if self.network.ceiling else "float32"


def model_bytes(model: Model) -> bytes:
    """The content of the model's file. Weights are rounded as int8 needs, for every arithmetic."""
    tensors = model.network.state_dict()
    for name, weights in tensors.items():
        if weights.ndim == 4:
            tensors[name] = Tensor.mul(*whole_weights(weights.half().float())).half()
    description = {
        "architecture": asdict(model.network.architecture),
        "diameter_px": model.diameter_px,
        "stain_threshold": model.stain_threshold,
    }
    return pack(tensors, _ROLE, description)


def load_model(weights: bytes | Path) -> Model:
    """Read a model from its file, or from the file's content."""
    name = str(weights) if isinstance(weights, Path) else "The segmenter's file"
    content = read_model_file(weights) if isinstance(weights, Path) else weights
    found: dict[str, float | None] = {}

    def build(description: dict[str, Any]) -> UNet:
        found["diameter_px"] = _within(description["diameter_px"], *DIAMETER_LIMITS_PX)
        found["stain_threshold"] = _within(description["stain_threshold"], 0, 100)
        outputs = CELL_OUTPUTS if found["stain_threshold"] is None else 1
        return UNet(outputs, _architecture(**description["architecture"]))

    advice = "Give --segmenter a file written by `morphoscale train`, or builtin, or cellpose."
    return Model(unpack(content, _ROLE, build, name, advice, _from_format_1), **found)


def _architecture(widths: list[int], ceiling: float | None) -> Architecture:
    if len(widths) != (4 if ceiling else 5) or max(widths) > _WIDEST:
        raise ValueError(f"no network has the widths {widths}")
    return Architecture(tuple(widths), _within(ceiling, 0.1, 100))


def _from_format_1(description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Its first convolution, 6 x 6 with a stride of 2, is one of 3 x 3 over blocks of 2 x 2."""
    description["architecture"] = {"widths": [16, 32, 64, 96, 128], "ceiling": None}
    first = "stem.0.convolution.weight"
    tensors[first] = functional.pixel_unshuffle(tensors[first], 2)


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


def _within(value: float | None, low: float, high: float) -> float | None:
    if value is not None and not low <= value <= high:
        raise ValueError(f"{value} is out of range")
    return value
