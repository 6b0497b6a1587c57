"""Shape from the outline, and the Fourier series of what varies along it.

The series run over the distance along the outline. The angle about the centre would serve only
for cells that can see their whole outline from there.
"""

import math

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel, kernel
from morphoscale.features.names import HARMONICS
from morphoscale.features.outline import Outlines

SMOOTHING = (1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)
"""Vertices are averaged with their neighbours, or the pixel grid's steps would make an outline's
length depend on its direction."""


def outline_features(outlines: Outlines, touching: Floats) -> tuple[Floats, Floats, Floats]:
    """Perimeter, circularity and solidity; the boundary series; and the contact series."""
    shape, radius, share, angle = _walk(outlines)
    course = outlines.first, share, np.cos(angle), np.sin(angle)
    boundary = _spectra(radius, *course)
    return shape, boundary / boundary.sum(axis=1, keepdims=True), _spectra(touching, *course)


@kernel
def _walk(outlines: Outlines) -> tuple[Floats, Floats, Floats, Floats]:
    """Each cell's shape, and three values for each vertex of its smoothed outline.

    They are the distance from the centre, the share of the perimeter that leads up to the vertex,
    and how far round the middle of that side is, in radians.
    """
    shape = np.empty((len(outlines.first) - 1, 3))
    radius, share = np.empty(len(outlines.vertex)), np.empty(len(outlines.vertex))
    angle = np.empty(len(outlines.vertex), np.float32)
    for i in range(len(shape)):
        own = slice(outlines.first[i], outlines.first[i + 1])
        vertex = outlines.vertex[own]
        y, x = _smoothed(vertex[:, 0]), _smoothed(vertex[:, 1])
        area, perimeter = _polygon(y, x, radius[own], share[own])
        walked = 0.0
        for j in range(np.uint64(own.start), np.uint64(own.stop)):
            share[j] *= 1 / perimeter
            angle[j] = 2 * math.pi * (walked + share[j] / 2)
            walked += share[j]
        shape[i, 0], shape[i, 1] = perimeter, 4 * math.pi * area / perimeter**2
        shape[i, 2] = _area(vertex) / _hull_area(vertex)
    return shape, radius, share, angle


@kernel
def _smoothed(halves: Ints) -> Floats:
    """One coordinate, in pixels from the first vertex. The last vertex is repeated in front."""
    n = len(halves)
    wrapped = np.empty(n + len(SMOOTHING))
    for j in range(len(wrapped)):
        source = j - 1 - len(SMOOTHING) // 2
        wrapped[j] = (halves[source if source < n else source - n] - halves[0]) / 2
    smooth = np.empty(n + 1)
    for j in range(n + 1):
        total = 0.0
        for k in range(len(SMOOTHING)):
            total += SMOOTHING[k] * wrapped[np.uint64(j + k)]
        smooth[j] = total
    return smooth


@fast_kernel
def _polygon(y: Floats, x: Floats, radius: Floats, side: Floats) -> tuple[float, float]:
    """Area and perimeter. Fills in each vertex's distance from the centre and from the last."""
    to_y, to_x = y[1:], x[1:]
    twice_area = sum_y = sum_x = perimeter = 0.0
    for j in range(len(side)):
        cross = x[j] * to_y[j] - to_x[j] * y[j]
        twice_area += cross
        sum_y += (y[j] + to_y[j]) * cross
        sum_x += (x[j] + to_x[j]) * cross
        side[j] = math.sqrt((to_y[j] - y[j]) ** 2 + (to_x[j] - x[j]) ** 2)
        perimeter += side[j]
    centre_y, centre_x = sum_y / (3 * twice_area), sum_x / (3 * twice_area)
    for j in range(len(side)):
        radius[j] = math.sqrt((to_y[j] - centre_y) ** 2 + (to_x[j] - centre_x) ** 2)
    return twice_area / 2, perimeter


@kernel
def _area(vertex: Ints) -> float:
    """The area of the outline as it was traced, in half pixels."""
    twice_area = 0
    for j in range(len(vertex)):
        twice_area += (vertex[j, 1] + vertex[j - 1, 1]) * (vertex[j, 0] - vertex[j - 1, 0])
    return twice_area / 2


@kernel
def _hull_area(vertex: Ints) -> float:
    """The area of the convex hull, in half pixels. The first vertex is a topmost one."""
    rows = 0
    for j in range(len(vertex)):
        rows = max(rows, vertex[j, 0] - vertex[0, 0] + 1)
    reach = np.full((2, rows), -(1 << 40))
    for j in range(len(vertex)):
        y, x = vertex[j, 0] - vertex[0, 0], vertex[j, 1] - vertex[0, 1]
        reach[0, y], reach[1, y] = max(reach[0, y], x), max(reach[1, y], -x)
    corners = np.empty(rows, np.int64)
    twice_area = 0
    for side in range(2):
        n = 0
        for y in range(rows):
            if reach[side, y] == -(1 << 40):
                continue
            while n >= 2:
                a, b = corners[n - 2], corners[n - 1]
                bulge = (reach[side, b] - reach[side, a]) * (y - a)
                if bulge > (reach[side, y] - reach[side, a]) * (b - a):
                    break
                n -= 1
            corners[n] = y
            n += 1
        for k in range(n - 1):
            a, b = corners[k], corners[k + 1]
            twice_area += (reach[side, a] + reach[side, b]) * (b - a)
    return twice_area / 2


@fast_kernel
def _spectra(values: Floats, first: Ints, share: Floats, cos: Floats, sin: Floats) -> Floats:
    """(cells, 15): Fourier magnitudes of a value held from half way to each vertex to half way on.

    Magnitude 0 is the mean. The others are integrated exactly, from the jumps in the value, so
    they need no resampling and do not depend on where the outline starts.
    """
    out = np.zeros((len(first) - 1, HARMONICS))
    for i in range(len(out)):
        scratch = np.empty((4, first[i + 1] - first[i]))
        turn_re, turn_im, term_re, term_im = scratch[0], scratch[1], scratch[2], scratch[3]
        total, jumps, last = 0.0, np.uint64(0), values[first[i + 1] - 1]
        for j in range(np.uint64(first[i]), np.uint64(first[i + 1])):
            total += share[j] * (values[j] + last)
            turn_re[jumps], turn_im[jumps] = cos[j], sin[j]
            term_re[jumps], term_im[jumps] = values[j] - last, 0.0
            jumps += np.uint64(values[j] != last)
            last = values[j]
        out[i, 0] = total / 2
        for k in range(1, HARMONICS):
            sum_re = sum_im = 0.0
            for n in range(jumps):
                re = term_re[n] * turn_re[n] - term_im[n] * turn_im[n]
                im = term_re[n] * turn_im[n] + term_im[n] * turn_re[n]
                term_re[n], term_im[n] = re, im
                sum_re += re
                sum_im += im
            out[i, k] = math.sqrt(sum_re * sum_re + sum_im * sum_im) / (2 * math.pi * k)
    return out
