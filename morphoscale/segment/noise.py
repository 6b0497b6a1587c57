"""Where a frame shows more than noise. In an empty one the network can see cells that are not."""

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Floats

BLOCKS_ACROSS_A_CELL = 8
SAMPLED_ROWS = 32
LEAST_SIGMAS = 5.0
LEAST_GREY_LEVELS = 0.75
"""Without noise, uneven light is rounded into bands, and a block does not average that away."""


def above_noise(pixels: Floats, diameter_px: float, *, whole_levels: bool) -> Bools:
    """Which small blocks of a cleaned frame differ from their surroundings by more than chance."""
    side = max(1, round(diameter_px / BLOCKS_ACROSS_A_CELL))
    if min(pixels.shape) <= 5 * side:
        return np.ones(pixels.shape, bool)
    steps = np.sort(np.abs(np.diff(pixels[:: max(1, len(pixels) // SAMPLED_ROWS)])), axis=None)
    # Two samples of Gaussian noise differ by 0.95 sigma or less, half of the time.
    sigma = steps[steps.size // 2] / 0.95 / side
    height, width = (length // side * side for length in pixels.shape)
    rows = sum(pixels[first:height:side] for first in range(side))
    blocks = sum(np.asarray(rows)[:, first:width:side] for first in range(side)) / side**2
    # Continued in this way, a slope does not bend at the frame's edge.
    around = ndimage.uniform_filter(np.pad(blocks, 2, "reflect", reflect_type="odd"), 5)[2:-2, 2:-2]
    least = max(LEAST_SIGMAS * sigma, LEAST_GREY_LEVELS if whole_levels else 0)
    return np.asarray(np.abs(blocks - around) > least)
