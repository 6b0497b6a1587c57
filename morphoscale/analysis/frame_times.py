"""When the frames were taken, and how they are cut into periods."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Ints


@dataclass(frozen=True)
class FrameTimes:
    times_h: Floats
    """Of the plate with the most frames; NaN with no interval."""
    interval_h: float

    def periods(self, length: int, most: int) -> Ints:
        """Edges that cut the frames at which a snippet can end into up to `most` equal periods."""
        end = max(len(self.times_h), length)
        return np.unique(np.linspace(length - 1, end, most + 1).round().astype(np.int64))

    def hours(self, frames: Floats | Ints) -> Floats:
        return np.asarray(np.interp(frames, np.arange(len(self.times_h)), self.times_h))


def period_of(frames: Ints, edges: Ints) -> Ints:
    return np.searchsorted(edges[1:-1], frames, side="right")


def middles(edges: Ints) -> Floats:
    """The middle frame of each period."""
    return (edges[:-1] + edges[1:] - 1) / 2
