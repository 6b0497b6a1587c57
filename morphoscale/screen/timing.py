"""The frames that are tested, and the periods by which their sums are kept."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.errors import InputError

MOST_PERIODS = 12


@dataclass(frozen=True)
class Timing:
    start: int
    """The first frame that a tested snippet may hold."""
    edges: Ints
    """Of the periods in which those snippets end."""
    n_before: int = 0
    """The frames before dosing, which are each well's baseline."""

    @classmethod
    def of(
        cls,
        times_h: Floats,
        length: int,
        dosing_time_h: float | None = None,
        window_h: tuple[float, float] | None = None,
    ) -> Self:
        """For snippets of `length` frames, in movies whose frames are taken at `times_h`."""
        start, stop, n_before = 0, max(len(times_h), length), 0
        if dosing_time_h is not None or window_h:
            start, stop, n_before = _frames(times_h, dosing_time_h, window_h)
        if stop - start < length:
            raise InputError(
                f"screen.dosing_time_h and screen.window_h leave {max(stop - start, 0)} frames to "
                f"test, and a snippet has {length}. The movies last {times_h[-1]:g} h. Test a "
                "longer span, or lower embed.length."
            )
        edges = np.linspace(start + length - 1, stop, MOST_PERIODS + 1)
        return cls(start, np.unique(edges.round().astype(np.int64)), n_before)

    @property
    def n_periods(self) -> int:
        return len(self.edges) - 1

    @property
    def onsets(self) -> Floats:
        """For each period, the first frame that no earlier period's snippets hold.

        What is there when a window opens may have begun at any time before, so that counts as 0.
        """
        first = self.start if self.start == self.n_before else 0
        return np.append(first, self.edges[1:-1]).astype(float)


def _frames(
    times_h: Floats, dosing_time_h: float | None, window_h: tuple[float, float] | None
) -> tuple[int, int, int]:
    if not np.isfinite(times_h).all():
        raise InputError(
            "screen.dosing_time_h and screen.window_h are in hours, and the input has no times. "
            "Give input.interval_min."
        )
    rounded = times_h.round(6)
    n_before = 0 if dosing_time_h is None else int(np.sum(rounded < dosing_time_h))
    if dosing_time_h is not None and n_before == 0:
        raise InputError(
            f"screen.dosing_time_h = {dosing_time_h:g} leaves no frame before it as a baseline."
        )
    first, last = window_h or (-np.inf, np.inf)
    return max(int(np.sum(rounded < first)), n_before), int(np.sum(rounded <= last)), n_before
