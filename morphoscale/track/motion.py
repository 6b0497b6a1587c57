"""How each cell moves, in terms that do not change when the field is turned or shifted."""

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints

NEIGHBOURS = 6
STILL_PX = 1e-3
"""A step this short is rounding, and has no direction."""


def motion_features(positions: Floats, previous: Ints, frame: Ints) -> dict[str, Floats]:
    """The features of `names.MOTION` and the plain `step_px`, as float32, for one field.

    `positions` is (n, 2), in pixels with the drift removed. A value is NaN where the cell's
    history is too short for it. Lengths enter as square roots, which tames their long tail in
    any unit. A cell that stands still has cosines of 0, the mean over all directions, so that
    resting cells stay in the analysis.
    """
    step = positions - _earlier(positions, previous)
    length = np.linalg.norm(step, axis=1)
    heading = _unit(step)
    features = {
        "step_px": length,
        "sqrt_step": np.sqrt(length),
        "sqrt_net_step": np.sqrt(np.linalg.norm(step + _earlier(step, previous), axis=1)),
        "turn_cosine": np.sum(heading * _earlier(heading, previous), axis=1),
        "neighbour_alignment": np.sum(heading * _heading_nearby(positions, heading, frame), axis=1),
    }
    return {name: values.astype(np.float32) for name, values in features.items()}


def _earlier(vectors: Floats, previous: Ints) -> Floats:
    return np.where(previous[:, None] >= 0, vectors[previous], np.nan)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=STILL_PX)
    return unit


def _heading_nearby(positions: Floats, heading: Floats, frame: Ints) -> Floats:
    """The common direction of each cell's nearest neighbours, among those that have a step."""
    total = np.zeros_like(heading)
    moved = np.flatnonzero(np.isfinite(heading[:, 0]))
    for rows in np.split(moved, np.flatnonzero(np.diff(frame[moved])) + 1):
        if len(rows) > 1:
            _, near = KDTree(positions[rows]).query(positions[rows], min(NEIGHBOURS + 1, len(rows)))
            total[rows] = heading[rows[near]].sum(axis=1) - heading[rows]
    return _unit(total)
