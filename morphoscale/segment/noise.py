"""Where a frame shows more than noise. In an empty one the network can see cells that are not."""

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from morphoscale.arrays import Bools, Image
from morphoscale.segment.prepare import clean, resize

BLOCKS_ACROSS_A_CELL = 8
LEAST_SIGMAS = 5.0
LEAST_GREY_LEVELS = 0.75
"""Without noise, uneven light is rounded into bands, and a block does not average that away."""


def above_noise(image: Image, diameter_px: float, shape: tuple[int, ...]) -> Bools:
    """A map of `shape`: where a small block differs from its surroundings by more than chance."""
    pixels, side = clean(image), max(1, round(diameter_px / BLOCKS_ACROSS_A_CELL))
    if min(pixels.shape) <= 5 * side:
        return np.ones(shape, bool)
    steps = np.abs(np.diff(pixels[::8]))
    # Two samples of Gaussian noise differ by 0.95 sigma or less, half of the time.
    sigma = np.median(steps) / 0.95 / side
    blocks = functional.avg_pool2d(torch.from_numpy(pixels)[None], side)[0].numpy()
    # Continued in this way, a slope does not bend at the frame's edge.
    around = ndimage.uniform_filter(np.pad(blocks, 2, "reflect", reflect_type="odd"), 5)[2:-2, 2:-2]
    least = max(LEAST_SIGMAS * sigma, LEAST_GREY_LEVELS if image.dtype.kind in "iu" else 0)
    return resize((np.abs(blocks - around) > least).astype(np.float32), shape) > 0
