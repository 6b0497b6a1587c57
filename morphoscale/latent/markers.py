"""Each cell's level of a fluorescent marker, above the background around it."""

import math

import numpy as np

from morphoscale.arrays import Bools, Floats, Image, Labels, kernel
from morphoscale.features.runs import PixelRuns, find_cells, for_kernels
from morphoscale.latent.cluster_settings import Gate

LEAST_RING_PX = 10
"""With fewer free pixels in its ring, a cell takes the background of the whole frame."""


def marker_levels(image: Image, labels: Labels, ring_px: int) -> Floats:
    """Each cell's mean less the median of the free pixels near it, at least 0; in order of label.

    NaN if the frame has no background at all.
    """
    pixels = for_kernels(np.asarray(image, np.float32))
    labels = for_kernels(np.asarray(labels, np.uint32))
    means, backgrounds = _measure(pixels, labels, find_cells(labels), ring_px)
    enclosed = np.isnan(backgrounds)
    if enclosed.any() and len(free := pixels[(labels == 0) & np.isfinite(pixels)]):
        backgrounds[enclosed] = np.median(free)
    return np.maximum(means - backgrounds, 0)


def in_gate(levels: dict[str, Floats], gate: Gate) -> Bools:
    """Which cells pass every limit. One that has no level passes none."""
    passes = [levels[channel] > limit for channel, limit in gate.above.items()]
    passes += [levels[channel] < limit for channel, limit in gate.below.items()]
    return np.asarray(np.all(passes, axis=0))


@kernel
def _measure(image: Image, labels: Labels, cells: PixelRuns, ring_px: int) -> tuple[Floats, Floats]:
    """The mean within each cell, and the median of its ring: its dilation by a disc, less cells."""
    height, width = image.shape
    means, backgrounds = np.empty(len(cells.label)), np.empty(len(cells.label))
    ring, taken_by = np.empty(image.size, np.float32), np.zeros(image.shape, np.int32)
    for i in range(len(means)):
        total, inside, free = 0.0, 0, 0
        for run in range(cells.first_run[i], cells.first_run[i + 1]):
            row, start, stop = cells.runs[run, 0], cells.runs[run, 1], cells.runs[run, 2]
            for x in range(start, stop):
                if math.isfinite(image[row, x]):
                    total += image[row, x]
                    inside += 1
            for y in range(max(row - ring_px, 0), min(row + ring_px + 1, height)):
                reach = int(math.sqrt(ring_px**2 - (y - row) ** 2))
                for x in range(max(start - reach, 0), min(stop + reach, width)):
                    if labels[y, x] == 0 and taken_by[y, x] <= i and math.isfinite(image[y, x]):
                        taken_by[y, x], ring[free] = i + 1, image[y, x]
                        free += 1
        means[i] = total / inside
        backgrounds[i] = np.median(ring[:free]) if free >= LEAST_RING_PX else np.nan
    return means, backgrounds
