"""Each cell's pixels against the background next to it, to take out uneven light and flicker."""

import math

import numpy as np

from morphoscale.arrays import Floats, Image, Labels, kernel
from morphoscale.features.runs import PixelRuns, for_kernels

MIN_FREE_SHARE = 1 / 8
"""With less of its surroundings free of cells, a cell is compared with its neighbours instead."""

CLIPPING_ROUNDS = 5
"""How often the surroundings are clipped to their mean, give or take their mean deviation."""

MAX_CONTRAST = 8.0
"""In calibrated grey-level ranges. Hot pixels stop here."""


def as_pixels(image: Image) -> Image:
    """The image as the kernels take it. Camera types are not copied."""
    usual = image.dtype in (np.uint8, np.uint16, np.float32, np.float64)
    return for_kernels(image if usual else image.astype(np.float32))


def surroundings_px(cell_diameter_px: float) -> int:
    """How far outside a cell's bounding box its background is read: beyond the phase halo."""
    return max(3, round(cell_diameter_px / 4))


@kernel
def backgrounds(image: Image, labels: Labels, cells: PixelRuns, margin: int) -> Floats:
    """The typical grey level along a rectangle around each cell; NaN if none of it can be seen."""
    height, width = image.shape
    levels = np.empty(len(cells.label))
    ring = np.empty(2 * (height + width))
    for i in range(len(levels)):
        top, bottom = cells.box[i, 0] - margin, cells.box[i, 1] - 1 + margin
        left, right = cells.box[i, 2] - margin, cells.box[i, 3] - 1 + margin
        free = seen = 0
        for y in range(max(top, 0), min(bottom + 1, height)):
            for x in range(left, right + 1, 1 if y in (top, bottom) else right - left):
                if 0 <= x < width and math.isfinite(image[y, x]):
                    ring[seen] = image[y, x]
                    if labels[y, x] == 0:
                        ring[seen], ring[free] = ring[free], ring[seen]
                        free += 1
                    seen += 1
        used = free if free >= MIN_FREE_SHARE * seen else seen
        levels[i] = _typical(ring, used) if used else np.nan
    return levels


@kernel
def _typical(values: Floats, count: int) -> float:
    """A mean that ignores halos and debris like a median, without moving in whole grey levels."""
    # Sums that may be reordered end in other bits once Numba takes the caller from its cache.
    low, high = -np.inf, np.inf
    for _ in range(CLIPPING_ROUNDS):
        total = deviation = 0.0
        for j in range(count):
            values[j] = min(max(values[j], low), high)
            total += values[j]
        mean = total / count
        for j in range(count):
            deviation += abs(values[j] - mean)
        low, high = mean - deviation / count, mean + deviation / count
    return mean


@kernel
def contrasts(image: Image, cells: PixelRuns, zero: Floats, unit: Floats, limit: float) -> Floats:
    """(pixel - zero) / unit for every pixel of every cell. Pixels with no value count as zero."""
    values = np.empty(cells.first_pixel[-1], np.float32)
    done = 0
    for i in range(len(cells.label)):
        background, gain = zero[i], 1 / unit[i]
        for run in range(cells.first_run[i], cells.first_run[i + 1]):
            line = image[cells.runs[run, 0], cells.runs[run, 1] : cells.runs[run, 2]]
            out = values[done : done + len(line)]
            for x in range(len(line)):
                value = (line[x] - background) * gain
                out[x] = min(max(value, -limit), limit) if math.isfinite(value) else 0.0
            done += len(line)
    return values
