"""Which segmenter a run uses, and the one copy of it that each worker holds."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from morphoscale.errors import InputError
from morphoscale.segment.settings import SegmentSettings

if TYPE_CHECKING:
    from morphoscale.segment.network_segmenter import NetworkSegmenter


@dataclass(frozen=True)
class SegmenterFile:
    """A segmenter's weights, resolved and hashed once, on the driver."""

    name: str
    path: str | None
    """None for the weights that every installation has."""
    sha256: str

    @property
    def digest(self) -> str:
        """Changes when the segmenter's labels could."""
        return self.sha256


def find_segmenter(settings: SegmentSettings) -> SegmenterFile:
    from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS

    is_builtin = settings.model == "builtin"
    file = BUILTIN_WEIGHTS if is_builtin else Path(settings.model).expanduser().resolve()
    if not file.is_file():
        raise InputError(
            f'The segmenter "{settings.model}" is not "builtin" or "cellpose", and not a file.'
        )
    with file.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    return SegmenterFile(settings.model, None if is_builtin else str(file), sha256)


@lru_cache(maxsize=1)
def load_segmenter(file: SegmenterFile, device: str) -> "NetworkSegmenter":
    from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter

    return NetworkSegmenter(Path(file.path or BUILTIN_WEIGHTS), device=device)
