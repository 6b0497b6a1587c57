"""Where a cell's outline is in contact with other cells: 1 or 0 at each vertex."""

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints, Labels, kernel
from morphoscale.features.outline import Outlines

_FAN = np.array([(1, 0), (3, 0), (3, 1), (3, -1), (2, 2), (2, -2), (1, 3), (1, -3)])

CLOSING_PX = 10
"""The foreground is opened and closed by this much, in a crop with this margin."""

DEPTH_PX = 5
"""An outline deeper than this in the smoothed foreground is in contact."""


def probes(cell_diameter_px: float) -> Ints:
    """Where neighbours are looked for, as steps out of a pixel's side and along it.

    That is just outside, and on a half circle about a tenth of a cell away (at least 3 px), since
    outlines of touching cells often leave a gap.
    """
    return np.asarray(_FAN * max(1, round(cell_diameter_px / 35)))


@kernel
def contact_with_labels(labels: Labels, outlines: Outlines, steps: Ints) -> Floats:
    """Contact is another label at any of the `probes`."""
    height, width = labels.shape
    touching = np.empty(len(outlines.pixel))
    for j in range(len(touching)):
        y, x = outlines.pixel[j, 0], outlines.pixel[j, 1]
        out_y, out_x = outlines.vertex[j, 0] - 2 * y, outlines.vertex[j, 1] - 2 * x
        own, found = labels[y, x], False
        for k in range(len(_FAN)):
            dy = steps[k, 0] * out_y + steps[k, 1] * out_x
            dx = steps[k, 0] * out_x - steps[k, 1] * out_y
            other = labels[_clipped(y + dy, height), _clipped(x + dx, width)]
            found |= (other != own) & (other != 0)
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
        _spread(crop, False, CLOSING_PX)
        _spread(crop, True, 2 * CLOSING_PX)
        _spread(crop, False, CLOSING_PX)
        for j in range(len(pixel)):
            y, x, deep = pixel[j, 0] - top, pixel[j, 1] - left, True
            for dy in range(-DEPTH_PX, DEPTH_PX + 1):
                for dx in range(-DEPTH_PX, DEPTH_PX + 1):
                    if dy * dy + dx * dx <= DEPTH_PX * DEPTH_PX:
                        deep &= crop[_clipped(y + dy, bottom - top), _clipped(x + dx, right - left)]
            touching[outlines.first[i] + j] = deep
    return touching


@kernel
def _clipped(index: int, size: int) -> np.uint64:
    """Unsigned, which spares Numba its check for an index that counts from the end."""
    return np.uint64(min(max(index, 0), size - 1))


@kernel
def _span(positions: Ints, size: int) -> tuple[int, int]:
    low = high = positions[0]
    for position in positions:
        low, high = min(low, position), max(high, position)
    return max(low - CLOSING_PX, 0), min(high + 1 + CLOSING_PX, size)


@kernel
def _spread(mask: Bools, value: bool, steps: int) -> None:
    """Grow `value` in place by `steps` dilations with a cross, from city-block distances."""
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
