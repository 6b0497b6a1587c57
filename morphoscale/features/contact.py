"""Where a cell's outline is in contact with other cells: 1 or 0 at each vertex."""

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, Labels, kernel
from morphoscale.features.outline import Outlines

REACH_PX = 3
"""Labels this close are in contact: segmenters leave a pixel or two between touching cells."""

SMOOTHING_PX = 10
"""The foreground is opened and closed by this much, in a crop with this margin."""

DEPTH_PX = 5
"""An outline deeper than this in the smoothed foreground is in contact."""


def _disc(radius: int) -> Ints:
    """The (y, x) offsets within `radius`."""
    offsets = np.argwhere(np.ones((2 * radius + 1, 2 * radius + 1))) - radius
    return np.asarray(offsets[(offsets**2).sum(axis=1) <= radius**2])


_REACH, _DEPTH = _disc(REACH_PX), _disc(DEPTH_PX)


@kernel
def contact_with_labels(labels: Labels, outlines: Outlines) -> Floats:
    """Contact is another label within `REACH_PX` of the outline's pixel."""
    height, width = labels.shape
    touching = np.empty(len(outlines.pixel))
    for j in range(len(touching)):
        y, x = outlines.pixel[j, 0], outlines.pixel[j, 1]
        own, found = labels[y, x], False
        for k in range(len(_REACH)):
            # An offset clipped to the frame is still within reach.
            near_y = np.uint64(min(max(y + _REACH[k, 0], 0), height - 1))
            near_x = np.uint64(min(max(x + _REACH[k, 1], 0), width - 1))
            found |= (labels[near_y, near_x] != own) & (labels[near_y, near_x] != 0)
        touching[j] = found
    return touching


@kernel
def contact_with_foreground(foreground: Bools, outlines: Outlines) -> Floats:
    """The rule of Copperman et al. 2023, for which any foreground is a neighbour."""
    touching = np.empty(len(outlines.pixel))
    for i in range(len(outlines.first) - 1):
        pixel = outlines.pixel[outlines.first[i] : outlines.first[i + 1]]
        top, bottom = _span(pixel[:, 0], foreground.shape[0])
        left, right = _span(pixel[:, 1], foreground.shape[1])
        crop = foreground[top:bottom, left:right].copy()
        _spread(crop, False, SMOOTHING_PX)
        _spread(crop, True, 2 * SMOOTHING_PX)
        _spread(crop, False, SMOOTHING_PX)
        for j in range(len(pixel)):
            deep = True
            for k in range(len(_DEPTH)):
                y = min(max(pixel[j, 0] + _DEPTH[k, 0], top), bottom - 1)
                x = min(max(pixel[j, 1] + _DEPTH[k, 1], left), right - 1)
                deep &= crop[y - top, x - left]
            touching[outlines.first[i] + j] = deep
    return touching


@kernel
def _span(positions: Ints, size: int) -> tuple[int, int]:
    low = high = positions[0]
    for position in positions:
        low, high = min(low, position), max(high, position)
    return max(low - SMOOTHING_PX, 0), min(high + 1 + SMOOTHING_PX, size)


@kernel
def _spread(mask: Bools, value: bool, steps: int) -> None:
    """Grow `value` in place by `steps` dilations with a cross: two sweeps of city-block distance."""
    height, width = mask.shape
    distance = np.full((height + 2, width + 2), steps + 1, np.uint8)
    for y in range(height):
        for x in range(width):
            before = min(distance[y, x + 1], distance[y + 1, x], steps) + 1
            distance[y + 1, x + 1] = 0 if mask[y, x] == value else before
    for y in range(height, 0, -1):
        for x in range(width, 0, -1):
            distance[y, x] = min(distance[y, x], distance[y + 1, x] + 1, distance[y, x + 1] + 1)
            if distance[y, x] <= steps:
                mask[y - 1, x - 1] = value
