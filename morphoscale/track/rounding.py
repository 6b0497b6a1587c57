"""When a cell last rounded up. Its daughters' masks often part only some frames after that."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.tracklets import LONG_LIFE, Tracklets, walk

LATEST_PARTING = 10
"""The most frames from a mother's rounding to the first in which each daughter has a mask."""
AS_ROUND = 0.3
"""A `ball` score this near to the highest is as good."""
CLEARLY_ROUNDED = 0.3
"""The least `ball` score of a cell that has rounded up."""
MITOTIC_RISE = 0.7
"""The contrast that it gains in doing so, at least: twice as much."""


@dataclass(frozen=True)
class Rounding:
    """The moment in each cell's recent past at which it looked most like a mitotic one."""

    row: Ints
    """The last frame in which it did."""
    ball: Floats
    """Its contrast then, less twice its elongation."""
    rise: Floats
    """How much contrast it had gained. 0 if it was not seen before."""
    is_mitosis: Bools
    """Whether it clearly became a ball. A flat cell in a neighbour's halo stays large."""


def last_rounding(cells: Tracklets, rows: Ints) -> Rounding:
    path = walk(backward(cells), rows, LATEST_PARTING)
    ball = np.where(path >= 0, cells.contrast[path] - 2 * cells.elongation[path], -np.inf)
    highest = ball.max(axis=1, initial=-np.inf)
    row = path[np.arange(len(rows)), np.argmax(ball >= highest[:, None] - AS_ROUND, axis=1)]
    before = walk(backward(cells), row, LONG_LIFE)
    lowest = np.min(cells.contrast[before], axis=1, where=before >= 0, initial=np.inf)
    rise = cells.contrast[row] - lowest
    is_mitosis = (highest > CLEARLY_ROUNDED) & (rise > MITOTIC_RISE) & (cells.size[row] < 0)
    return Rounding(row, highest, rise, is_mitosis)


def backward(cells: Tracklets) -> Ints:
    """Each cell's parent, or else the mask that it came out of."""
    return np.where(cells.parent >= 0, cells.parent, cells.source)
