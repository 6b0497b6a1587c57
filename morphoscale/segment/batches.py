"""Frames that threads bring while a GPU is busy go through it together."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Condition

import torch
from torch import Tensor


@dataclass(eq=False)
class _Request:
    frame: Tensor
    maps: Tensor | None = None


class Batcher:
    """Calls `network` for many threads. None waits for a batch to fill."""

    def __init__(self, network: Callable[[Tensor], Tensor]) -> None:
        self._network, self._turn, self._busy = network, Condition(), False
        self._waiting: list[_Request] = []

    def __call__(self, frame: Tensor) -> Tensor:
        """The maps of one (1, 1, y, x) frame."""
        mine = _Request(frame)
        with self._turn:
            self._waiting.append(mine)
            self._turn.wait_for(lambda: mine.maps is not None or not self._busy)
            if mine.maps is not None:
                return mine.maps
            batch = [each for each in self._waiting if each.frame.shape == frame.shape]
            self._busy = True
        try:
            maps = self._network(torch.cat([each.frame for each in batch]))
            for each, own in zip(batch, maps.split(1), strict=True):
                each.maps = own
            return maps[batch.index(mine), None]
        finally:
            # After an error, the others try again, and so each gets its own.
            with self._turn:
                self._waiting = [e for e in self._waiting if e.maps is None and e is not mine]
                self._busy = False
                self._turn.notify_all()
