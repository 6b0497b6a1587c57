"""How snippets move on the map."""

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.steps import Steps


def locality_ratio(positions: Floats, steps: Steps) -> float:
    """RMS length of a step over the RMS spread of the steps' start points; NaN with no spread.

    Near 0 for smooth trajectories, and sqrt(2) for independent draws. Any lasting difference
    between cells lowers it, so on its own it is no evidence of dynamics.
    """
    starts = positions[steps.start].astype(np.float64)
    if len(steps) < 2 or (spread := starts.var(axis=0).sum()) == 0:
        return np.nan
    moves = positions[steps.end] - starts
    return float(np.sqrt(np.mean(np.sum(moves**2, axis=1)) / spread))
