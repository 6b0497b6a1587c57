"""Cells as a vector field, and back.

In each cell the field points towards the cell's centre along a path that stays inside it: the
representation of Cellpose (Stringer et al. 2021). Following it is linear in pixels here, because
each pixel takes a few steps and then inherits the destination of the pixel it has reached.
"""

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Floats, Ints, Labels, fast_kernel, kernel

STEPS_PER_JUMP = 4
FULL_SPEED_ABOVE = 0.5
"""An unsure network gives short vectors. They are lengthened, so that pixels do not stall."""


def flows_from_labels(labels: Labels) -> Floats:
    """Unit vectors, (2, y, x), up the gradient of heat that spreads from each cell's centre."""
    flows = np.zeros((2, *labels.shape), np.float32)
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is None:
            continue
        cell = np.pad(labels[box] == label, 1)
        heat = _spread_heat(cell, *_centre(cell))
        slope = np.stack([heat[2:, 1:-1] - heat[:-2, 1:-1], heat[1:-1, 2:] - heat[1:-1, :-2]])
        flows[:, box[0], box[1]] += cell[1:-1, 1:-1] * slope / (np.hypot(*slope) + 1e-300)
    return flows


def basins(flows: Floats, inside: Bools) -> Ints:
    """Label the pixels of `inside` by where the (2, y, x) `flows` take them."""
    length, starts = np.sqrt(np.square(flows).sum(axis=0)), np.flatnonzero(inside)
    ends = _follow(_jumps(flows / np.maximum(length, FULL_SPEED_ABOVE), starts), starts)[starts]
    sinks = np.zeros(inside.shape, bool)
    sinks.ravel()[ends] = True
    # Around a centre the field is weak, and pixels come to rest a little apart.
    sinks[1:] |= sinks[:-1].copy()
    sinks[:, 1:] |= sinks[:, :-1].copy()
    centres, _ = ndimage.label(sinks, np.ones((3, 3)))
    labels = np.zeros(inside.shape, np.int32)
    labels.ravel()[starts] = centres.take(ends)
    return labels


def _centre(cell: Bools) -> tuple[int, int]:
    """The pixel nearest to the middle of the cell's body. Thin processes hardly move it."""
    y, x = np.nonzero(cell)
    depth = ndimage.distance_transform_edt(cell)[y, x]
    middle_y, middle_x = np.average([y, x], axis=1, weights=depth**2)
    nearest = np.argmin(np.hypot(y - middle_y, x - middle_x) - 0.5 * depth)
    return int(y[nearest]), int(x[nearest])


@fast_kernel
def _spread_heat(cell: Bools, centre_y: int, centre_x: int) -> Floats:
    """Heat from a steady source, with the cell's surroundings held at zero."""
    height, width = cell.shape
    heat, spread = np.zeros((height, width)), np.zeros((height, width))
    for _ in range(2 * (height + width)):
        heat[centre_y, centre_x] += 1
        for y in range(1, height - 1):
            above, row, below = heat[y - 1], heat[y], heat[y + 1]
            for x in range(width - 2):
                total = 0.0
                for k in range(3):
                    total += above[x + k] + row[x + k] + below[x + k]
                spread[y, x + 1] = cell[y, x + 1] * total / 9
        heat, spread = spread, heat
    return heat


@kernel
def _jumps(flows: Floats, starts: Ints) -> Ints:
    """For each pixel, the flat index of the pixel that a few Euler steps lead to.

    Only `starts` move. Each step is taken by them all, so that none waits for its own last one.
    """
    _, height, width = flows.shape
    places = np.empty((len(starts), 2))
    for i, start in enumerate(starts):
        places[i, 0], places[i, 1] = divmod(np.uint32(start), np.uint32(width))
    for _ in range(STEPS_PER_JUMP):
        for i in range(len(starts)):
            top, left = np.uint32(places[i, 0]), np.uint32(places[i, 1])
            bottom, right = np.uint32(min(top + 1, height - 1)), np.uint32(min(left + 1, width - 1))
            down, across = places[i, 0] - top, places[i, 1] - left
            for axis, side in enumerate((height, width)):
                a, b = flows[axis, top, left], flows[axis, top, right]
                c, d = flows[axis, bottom, left], flows[axis, bottom, right]
                upper, lower = a + across * (b - a), c + across * (d - c)
                step = upper + down * (lower - upper)
                places[i, axis] = min(max(places[i, axis] + step, 0.0), side - 1.0)
    jumps = np.arange(height * width)
    for i, start in enumerate(starts):
        jumps[start] = int(places[i, 0] + 0.5) * width + int(places[i, 1] + 0.5)
    return jumps


@kernel
def _follow(jumps: Ints, starts: Ints) -> Ints:
    """Where each chain of jumps ends: at a pixel that stays put, or where it meets itself."""
    unseen, on_path = -1, -2
    ends = np.full(len(jumps), unseen)
    for start in starts:
        pixel = start
        while ends[pixel] == unseen:
            ends[pixel] = on_path
            pixel = jumps[pixel]
        end = pixel if ends[pixel] == on_path else ends[pixel]
        pixel = start
        while ends[pixel] == on_path:
            ends[pixel] = end
            pixel = jumps[pixel]
    return ends
