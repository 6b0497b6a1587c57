"""What a cell looks like in each hidden state, while it divides and once it is dead.

A look depends on the present state alone, and the variation around it ignores the state. A cell
that has just switched therefore looks like any other in its state, and no single frame shows how
fast cells switch.
"""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.simulate.settings import ScreenSpec


class Look(NamedTuple):
    """The numbers that a cell is drawn from."""

    radius_px: float
    """Of the circle with the same area."""
    aspect: float
    """Length over width."""
    roughness: float
    """How far the outline strays from an ellipse, as a share of the radius."""
    thickness: float
    """Optical thickness: it darkens the body and brightens the halo."""
    granularity: float
    """Contrast of the granules in the cytoplasm."""
    glow: float
    """Brightness of a cell that has rounded up."""


COMPACT = Look(12.5, 1.15, 0.06, 0.95, 0.17, 0.0)
SPINDLE = Look(13.5, 2.70, 0.07, 0.80, 0.05, 0.0)
SPREAD = Look(18.5, 1.20, 0.13, 0.42, 0.08, 0.0)
DIVIDING = Look(11.5, 1.08, 0.015, 1.30, 0.04, 0.85)
DEAD = Look(8.5, 1.10, 0.13, 1.20, 0.40, 0.55)

STATES = (COMPACT, SPINDLE, SPREAD)
"""In the order of the `state` column."""

_FLAT = np.array(Look(1.25, 1.0, 1.0, 0.3, 0.5, 1.0))
_IN_SHEET = np.array(Look(1.5, 0.9, 0.7, 0.9, 1.0, 1.0))
"""Factors on the look of a cell that has not rounded up."""
_LOG_SPREAD = np.array(Look(0.06, 0.08, 0.12, 0.08, 0.12, 0.10))
_NEWBORN_SHRINKAGE = 0.27
_REGROWTH_FRAMES = 2.5


def appearance(
    spec: ScreenSpec, state: Ints, mitosis: Ints, dead: Bools, age: Ints, variation: Floats
) -> dict[str, Floats]:
    """A column for each field of `Look`.

    `mitosis` counts the frames that a cell has been dividing for. `variation` is (cells, fields),
    in standard deviations.
    """
    spread = np.array(STATES)[state] * _FLAT**spec.flatness * _IN_SHEET**spec.sheets
    rounded = (np.maximum(mitosis, spec.mitosis_frames - 1 - age) / spec.mitosis_frames)[:, None]
    alive = (1 - rounded) * spread + rounded * np.array(DIVIDING)
    values = np.where(dead[:, None], DEAD, alive) * np.exp(_LOG_SPREAD * variation)
    columns = dict(zip(Look._fields, np.ascontiguousarray(values.T), strict=True))
    # A daughter starts with about half the area of a grown cell.
    columns["radius_px"] *= 1 - _NEWBORN_SHRINKAGE * np.exp(-age / _REGROWTH_FRAMES)
    return columns
