"""The readouts: what each is called, its unit, and the scale on which it is compared."""

import math
from dataclasses import dataclass

from morphoscale.readouts.units import Units

MARKER = "marker_"
"""Before a channel's name, in its column of the cell table and in its readout."""


@dataclass(frozen=True)
class Readout:
    name: str
    length: int = 0
    time: int = 0
    """With `length`, the powers in its unit."""
    own_unit: str = ""
    power: float = 0.5
    """Intervals and tests are made on this power of it, where its errors are about even."""
    limits: tuple[float, float] = (0, math.inf)

    def unit(self, units: Units) -> str:
        return self.own_unit or units.name(self.length, self.time)


READOUTS = (
    Readout("speed", 1, -1),
    Readout("persistence_time", time=1, power=0),
    Readout("diffusion", 2, -1),
    Readout("directedness", power=2, limits=(0, 1)),
    Readout("directedness_x", power=1, limits=(-1, 1)),
    Readout("directedness_y", power=1, limits=(-1, 1)),
    Readout("localisation_noise", 1, power=2),
    Readout("area", 2, power=0),
    Readout("confluence", own_unit="fraction", limits=(0, 1)),
    Readout("count", own_unit="cells/field"),
    Readout("growth_rate", time=-1, power=1, limits=(-math.inf, math.inf)),
    Readout("doubling_time", time=1, power=0),
    Readout("cycle_time", time=1, power=0),
    Readout("division_rate", time=-1),
    Readout("death_rate", time=-1),
)
TESTED_AS = {"doubling_time": "growth_rate"}
"""Cells that stop growing have no doubling time, and that is the largest change of all."""


def marker_readout(channel: str) -> Readout:
    return Readout(MARKER + channel, own_unit="grey levels")


def in_words(name: str) -> str:
    if name.startswith(MARKER):
        return f"{name.removeprefix(MARKER)} level"
    return name.replace("_", " ")
