"""Shape from the outline, and the Fourier series of what varies along it.

The series run over the distance along the outline. The angle about the centre would serve only
for cells that can see their whole outline from there.
"""

import cmath
import math

import numpy as np

from morphoscale.arrays import Floats, Ints, fast_kernel, kernel
from morphoscale.features.names import HARMONICS
from morphoscale.features.outline import Outlines

_DIAGONAL = math.sqrt(0.5)


@kernel
def shape_and_radii(outlines: Outlines) -> tuple[Floats, Floats]:
    """Perimeter, circularity and solidity (cells, 3), and each vertex's distance from the centre."""
    shape = np.empty((len(outlines.first) - 1, 3))
    radii = np.empty(len(outlines.vertex))
    for i in range(len(shape)):
        vertex = outlines.vertex[outlines.first[i] : outlines.first[i + 1]]
        area, centre_y, centre_x = _area_and_centre(vertex)
        own = radii[outlines.first[i] : outlines.first[i + 1]]
        for j in range(len(vertex)):
            y, x = vertex[j, 0] - vertex[0, 0] - centre_y, vertex[j, 1] - vertex[0, 1] - centre_x
            own[j] = math.sqrt(y * y + x * x) / 2
        perimeter = _perimeter(vertex)
        shape[i, 0] = perimeter
        shape[i, 1] = math.pi * area / perimeter**2
        shape[i, 2] = area / _hull_area(vertex)
    return shape, radii


@kernel
def _perimeter(vertex: Ints) -> float:
    """In pixels. A side is straight, of length 1, or cuts a corner."""
    straight = 0
    for j in range(len(vertex)):
        straight += (vertex[j, 0] == vertex[j - 1, 0]) | (vertex[j, 1] == vertex[j - 1, 1])
    return straight + _DIAGONAL * (len(vertex) - straight)


@kernel
def _area_and_centre(vertex: Ints) -> tuple[float, float, float]:
    """The shoelace formula, in half pixels from the first vertex."""
    twice_area = sum_y = sum_x = last_y = last_x = 0
    for j in range(len(vertex)):
        y, x = vertex[j, 0] - vertex[0, 0], vertex[j, 1] - vertex[0, 1]
        cross = last_x * y - x * last_y
        twice_area += cross
        sum_y += (last_y + y) * cross
        sum_x += (last_x + x) * cross
        last_y, last_x = y, x
    return twice_area / 2, sum_y / (3 * twice_area), sum_x / (3 * twice_area)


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
def spectra(outlines: Outlines, values: Floats) -> Floats:
    """(cells, 15): Fourier magnitudes of a value held from half way to each vertex to half way on.

    Magnitude 0 is the mean. The others are integrated exactly, from the jumps in the value, so
    they need no resampling and do not depend on where the outline starts.
    """
    out = np.zeros((len(outlines.first) - 1, HARMONICS))
    scratch = np.empty((4, len(values)))
    for i in range(len(out)):
        vertex = outlines.vertex[outlines.first[i] : outlines.first[i + 1]]
        own = values[outlines.first[i] : outlines.first[i + 1]]
        perimeter = _perimeter(vertex)
        half_straight = cmath.exp(1j * math.pi / perimeter)
        half_diagonal = cmath.exp(1j * math.pi * _DIAGONAL / perimeter)
        turn_re, turn_im, term_re, term_im = scratch[0], scratch[1], scratch[2], scratch[3]
        phase, total, jumps = 1 + 0j, 0.0, 0
        for j in range(len(vertex)):
            straight = (vertex[j, 0] == vertex[j - 1, 0]) | (vertex[j, 1] == vertex[j - 1, 1])
            half = half_straight if straight else half_diagonal
            total += (own[j] + own[j - 1]) * (0.5 if straight else _DIAGONAL / 2)
            middle = phase * half
            phase *= half * half
            turn_re[jumps], turn_im[jumps] = middle.real, middle.imag
            term_re[jumps], term_im[jumps] = own[j] - own[j - 1], 0.0
            jumps += own[j] != own[j - 1]
        out[i, 0] = total / perimeter
        for k in range(1, HARMONICS):
            sum_re = sum_im = 0.0
            for j in range(jumps):
                re = term_re[j] * turn_re[j] - term_im[j] * turn_im[j]
                im = term_re[j] * turn_im[j] + term_im[j] * turn_re[j]
                term_re[j], term_im[j] = re, im
                sum_re += re
                sum_im += im
            out[i, k] = math.sqrt(sum_re * sum_re + sum_im * sum_im) / (2 * math.pi * k)
    return out
