"""Cells that crawl, keep their distance and stick together.

Each step is accepted by the Metropolis rule, and a refused step turns the cell back. The cells'
arrangement then depends on the pair energy alone and not on anyone's speed, so neighbours and
clusters say nothing about a cell's state or how recently it switched.
"""

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel

_CONTACT_PX = 30.0
_REACH_PX = 45.0


def crawl(
    position: Floats,
    velocity: Floats,
    low: Floats,
    high: Floats,
    steps: int,
    adhesion: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Move each cell by up to its (y, x) velocity, in `steps` steps, between two corners.

    `adhesion` is the energy that parts two touching cells.
    Returns the new positions, and -1 for cells that now face backwards, else 1.
    """
    position, step = position.copy(), velocity / steps
    # Cells that start more than one bin apart cannot come within reach of each other.
    bin_px = _REACH_PX + 2 * np.abs(velocity).max(initial=0)
    bins = (position // bin_px).astype(np.int64) + 1
    first = np.full((high // bin_px).astype(np.int64) + 3, -1)
    facing = np.ones(len(position))
    allowance = rng.standard_exponential((steps, len(position))) / adhesion
    _walk(position, step, facing, allowance, low, high, bins, first, np.full(len(position), -1))
    return position, facing


@kernel
def _walk(
    position: Floats,
    step: Floats,
    facing: Floats,
    allowance: Floats,
    low: Floats,
    high: Floats,
    bins: Ints,
    first: Ints,
    following: Ints,
) -> None:
    """`first` and `following` become a linked list of the cells in each bin."""
    for cell in range(len(position)):
        following[cell] = first[bins[cell, 0], bins[cell, 1]]
        first[bins[cell, 0], bins[cell, 1]] = cell
    for turn in range(len(allowance)):
        for cell in range(len(position)):
            y = position[cell, 0] + facing[cell] * step[cell, 0]
            x = position[cell, 1] + facing[cell] * step[cell, 1]
            cost = _cost(cell, y, x, position, bins, first, following)
            if low[0] <= y <= high[0] and low[1] <= x <= high[1] and cost < allowance[turn, cell]:
                position[cell, 0], position[cell, 1] = y, x
            else:
                facing[cell] = -facing[cell]


@kernel
def _cost(
    cell: int, y: float, x: float, position: Floats, bins: Ints, first: Ints, following: Ints
) -> float:
    """The energy that it takes to move `cell` to (y, x)."""
    cost = 0.0
    for row in range(bins[cell, 0] - 1, bins[cell, 0] + 2):
        for column in range(bins[cell, 1] - 1, bins[cell, 1] + 2):
            other = first[row, column]
            while other >= 0:
                if other != cell:
                    other_y, other_x = position[other, 0], position[other, 1]
                    cost += _energy(y - other_y, x - other_x)
                    cost -= _energy(position[cell, 0] - other_y, position[cell, 1] - other_x)
                other = following[other]
    return cost


@kernel
def _energy(dy: float, dx: float) -> float:
    """Lennard-Jones: lowest where two cells just touch, and flat out of reach."""
    closeness = (_CONTACT_PX**2 / min(dy * dy + dx * dx, _REACH_PX**2)) ** 3
    return closeness * (closeness - 2)
