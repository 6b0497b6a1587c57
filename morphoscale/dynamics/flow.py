"""How snippets move on the map."""

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.profiles import sum_by
from morphoscale.dynamics.steps import Steps


def locality_ratio(positions: Floats, steps: Steps) -> float:
    """RMS length of a step over the RMS spread of the steps' start points; NaN with no spread.

    Near 0 for smooth trajectories, and sqrt(2) for independent draws. Any lasting difference
    between cells lowers it, so on its own it is no evidence of dynamics.
    """
    return float(locality_of(locality_sums(positions, steps)))


def locality_sums(positions: Floats, steps: Steps) -> Floats:
    """What `locality_of` reads. Sums of fields can be added."""
    starts = positions[steps.start].astype(np.float64)
    moves = positions[steps.end] - starts
    return np.array([len(steps), np.sum(moves**2), np.sum(starts**2), *starts.sum(axis=0)])


def locality_of(sums: Floats) -> Floats:
    """The locality ratio from `locality_sums`, or from a stack of them."""
    n, moves, squares = sums[..., 0], sums[..., 1], sums[..., 2]
    spread = n * squares - np.sum(sums[..., 3:] ** 2, axis=-1)
    return np.asarray(np.sqrt(n * moves / np.where(spread > 1e-12 * n * squares, spread, np.nan)))


def flow_sums(positions: Floats, regions: Ints, steps: Steps, n_regions: int) -> Floats:
    """For each region, the number of steps that start in it and then the sum of their moves.

    The mean move is the paper's force field. Filing steps by their end would reverse its arrows.
    """
    moves = positions[steps.end] - positions[steps.start]
    return sum_by(regions[steps.start], np.column_stack([np.ones(len(steps)), moves]), n_regions)
