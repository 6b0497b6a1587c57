"""From pixels and frames to micrometres and hours, as far as the run knows them."""

import math
from dataclasses import dataclass

from morphoscale.errors import InputError

_POWERS = {1: "", 2: "\N{SUPERSCRIPT TWO}"}


@dataclass(frozen=True)
class Units:
    pixel_size_um: float | None = None
    interval_min: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} = {value!r}: give a number above 0, or leave it out.")

    def factor(self, length: int = 0, time: int = 0) -> float:
        """What converts a quantity with these powers of length and time."""
        hours = self.interval_min / 60 if self.interval_min else 1.0
        return float((self.pixel_size_um or 1.0) ** length * hours**time)

    def name(self, length: int = 0, time: int = 0) -> str:
        """Such as "µm/h", or "px/frame"."""
        clock = "h" if self.interval_min else "frames" if time > 0 else "frame"
        if time > 0:
            return clock
        above = ("µm" if self.pixel_size_um else "px") + _POWERS[length] if length else "1"
        return f"{above}/{clock}" if time else above
