"""Which segmenter a run uses, and the one copy of it that each worker holds."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Protocol, Self

from morphoscale.arrays import Image, Labels
from morphoscale.errors import InputError
from morphoscale.functions import function_digest, function_name
from morphoscale.segment.arithmetic import Arithmetic
from morphoscale.segment.cellpose_weights import PUBLISHED, CellposeWeights, resolve_weights
from morphoscale.segment.function_segmenter import FunctionSegmenter, SegmentFunction
from morphoscale.segment.settings import SegmentSettings
from morphoscale.segment.tiles import segment_in_tiles

_BUILTIN = Path(str(files("morphoscale.segment") / "builtin.safetensors"))
_LARGEST_WHOLE_FRAME_PX = 2560**2
_CHECKED_EVERY = 12


class Segmenter(Protocol):
    def segment(self, images: Sequence[Image], diameter_px: float) -> list[Labels]: ...

    def estimate_diameter(self, images: Sequence[Image]) -> float | None: ...


@dataclass(frozen=True)
class SegmenterFile:
    """A segmenter's weights, resolved and hashed once, on the driver."""

    name: str
    sha256: str
    path: str | None = None
    """The user's own small network, which every worker must be able to read."""
    cellpose: CellposeWeights | None = None
    rounds: int = 1
    function: SegmentFunction | None = field(default=None, compare=False)
    """The user's own, in place of any weights. `sha256` is then its digest."""
    read: Callable[[], bytes] | None = field(default=None, compare=False)
    """Fetches the weights that a run has adapted, in place of the builtin ones."""
    arithmetic: Arithmetic | None = None
    """Of the small network, if the settings or its file decide."""

    def using(self, arithmetic: Arithmetic | None) -> Self:
        """With its arithmetic fixed: its own, or else this one, or else int8."""
        if self.arithmetic or not self.is_small_network:
            return self
        return replace(self, arithmetic=arithmetic or "int8")

    @property
    def needs_one_device(self) -> bool:
        """Whether it is a network whose labels differ a little between a CPU and a GPU."""
        return not self.function and self.using(None).arithmetic != "int8"

    @property
    def is_small_network(self) -> bool:
        return not (self.cellpose or self.function)

    @property
    def is_builtin(self) -> bool:
        return self.sha256 == _sha256(_BUILTIN)

    @property
    def digest(self) -> str:
        """Changes when the segmenter's labels could."""
        return f"{self.sha256}, {self.rounds}"


def find_segmenter(settings: SegmentSettings) -> tuple[SegmenterFile, list[str]]:
    """The segmenter that the settings name, and what the user should know about it."""
    if settings.model == "builtin":
        return _builtin(settings), []
    if settings.model not in ("cellpose", "cellpose_if_available"):
        return _trained(settings.model, settings.arithmetic), []
    try:
        weights = resolve_weights(settings.cellpose.weights)
    except InputError as error:
        if settings.model == "cellpose" or settings.cellpose.weights not in PUBLISHED:
            raise
        reason = str(error).splitlines()[0]
        return _builtin(settings), [
            f"The builtin segmenter stands in for iterative Cellpose. {reason}"
        ]
    name = f"cellpose {weights.name}"
    return SegmenterFile(name, weights.sha256, None, weights, settings.cellpose.rounds), []


def function_segmenter(function: SegmentFunction) -> SegmenterFile:
    name = f"{function_name(function)}()"
    return SegmenterFile(name, function_digest(function), function=function)


def _builtin(settings: SegmentSettings) -> SegmenterFile:
    return SegmenterFile("builtin", _sha256(_BUILTIN), arithmetic=settings.arithmetic)


def _trained(name: str, arithmetic: Arithmetic | None) -> SegmenterFile:
    file = Path(name).expanduser().resolve()
    if not file.is_file():
        raise InputError(f'The segmenter "{name}" is not "builtin" or "cellpose", and not a file.')
    from morphoscale.segment.model_file import load_model

    if load_model(file).arithmetic(None) != "int8":
        arithmetic = "float32"
    return SegmenterFile(name, _sha256(file), str(file), arithmetic=arithmetic)


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@lru_cache(maxsize=1)
def load_segmenter(file: SegmenterFile, device: str) -> Segmenter:
    if file.function:
        return FunctionSegmenter(file.function)
    if file.cellpose:
        from morphoscale.segment.cellpose_segmenter import CellposeSegmenter

        return CellposeSegmenter(file.cellpose, device, rounds=file.rounds)
    from morphoscale.segment.network_segmenter import NetworkSegmenter

    if file.read:
        return NetworkSegmenter(file.read(), device, file.arithmetic)
    weights = Path(file.path or _BUILTIN)
    if _sha256(weights) != file.sha256:
        raise InputError(f"{weights} differs from the weights that the run started with.")
    return NetworkSegmenter(weights, device, file.arithmetic)


def frame_trust(
    file: SegmenterFile, frame: int, image: Image, labels: Labels, diameter_px: float, device: str
) -> float | None:
    """How far the small network's labels can be trusted, in every twelfth frame with cells."""
    if frame % _CHECKED_EVERY or not file.is_small_network:
        return None
    from morphoscale.segment.trust import mask_agreement, mask_trust

    counts = mask_agreement(load_segmenter(file, device), [(image, labels)], diameter_px)
    return mask_trust(counts) if counts.found + counts.expected else None


def segment_frame(segmenter: Segmenter, image: Image, diameter_px: float) -> Labels:
    """One frame's labels. A network takes a stitched well tile by tile."""

    def segment(part: Image) -> Labels:
        return segmenter.segment([part], diameter_px)[0]

    if image.size <= _LARGEST_WHOLE_FRAME_PX or isinstance(segmenter, FunctionSegmenter):
        return segment(image)
    return segment_in_tiles(image, segment, diameter_px)
