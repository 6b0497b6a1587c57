"""Reading planes from storage that has its bad moments."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from morphoscale.arrays import Image, Labels
from morphoscale.errors import UnreadableImageError
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.planes import PlaneReader

_PAUSES_S = (0.1, 0.3, 1.0)
_MOST_WAIT_S = 10.0
"""For one reader in all, so that a folder of damaged files does not take a second for each."""

Pixels = TypeVar("Pixels")


class RetryingReader(PlaneReader):
    """Raises only for a plane that fails every time, with its file opened afresh."""

    def __init__(self) -> None:
        super().__init__()
        self._waited_s = 0.0

    def image(self, plane: Plane) -> Image:
        return self._retrying(super().image, plane)

    def labels(self, plane: Plane) -> Labels:
        return self._retrying(super().labels, plane)

    def _retrying(self, read: Callable[[Plane], Pixels], plane: Plane) -> Pixels:
        for pause_s in _PAUSES_S:
            with suppress(UnreadableImageError, OSError):
                return read(plane)
            self._close()
            if self._waited_s < _MOST_WAIT_S:
                self._waited_s += pause_s
                time.sleep(pause_s)
        return read(plane)
