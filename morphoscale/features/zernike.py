"""Zernike moments, by way of geometric ones.

A Zernike polynomial is a polynomial in y and x. So the pixels are only needed for the sums of
weight * y^p * x^q, which separate by rows, and one fixed matrix turns those into all 49 moments.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Floats, Ints, fast_kernel
from morphoscale.features.moments import FAINT
from morphoscale.features.names import ZERNIKE_DEGREE, ZERNIKE_ORDERS
from morphoscale.features.runs import PixelRuns

_POWERS = ZERNIKE_DEGREE + 1


def zernike(cells: PixelRuns, contrast: Floats, min_radius: float) -> Floats:
    """(cells, 49): magnitudes as mahotas defines them, with pixels weighted by |contrast| + FAINT.

    The disc is centred on the weights and holds the whole cell.
    """
    moments = _geometric_moments(cells, contrast, min_radius).reshape(-1, _POWERS**2)
    parts = moments @ _polynomials().view(np.float64)
    return np.abs(parts.view(np.complex128))


@cache
def _polynomials() -> NDArray[np.complex128]:
    """The coefficient of y^p x^q (rows) in each Zernike polynomial (columns)."""
    table = np.zeros((_POWERS, _POWERS, len(ZERNIKE_ORDERS)), np.complex128)
    for column, (n, m) in enumerate(ZERNIKE_ORDERS):
        for s in range((n - m) // 2 + 1):
            k = (n - m) // 2 - s
            radial = (-1) ** s * math.comb(n - s, s) * math.comb(n - 2 * s, k) * (n + 1) / math.pi
            # rho^(n - 2s) exp(i m theta) = (x^2 + y^2)^k (x + iy)^m, expanded binomially.
            for a, b in np.ndindex(k + 1, m + 1):
                term = radial * math.comb(k, a) * math.comb(m, b) * 1j**b
                table[2 * a + b, 2 * (k - a) + m - b, column] += term
    return table.reshape(_POWERS**2, -1)


@fast_kernel
def _disc(runs: Ints, contrast: Floats) -> tuple[float, float, float, float]:
    """The total weight, its centre (y, x), and the distance from there to the farthest pixel."""
    total = y = x = 0.0
    pixel = np.uint64(0)
    for run in range(len(runs)):
        in_run = 0.0
        for column in range(runs[run, 1], runs[run, 2]):
            weight = abs(contrast[pixel]) + FAINT
            in_run += weight
            x += weight * column
            pixel += np.uint64(1)
        total += in_run
        y += in_run * runs[run, 0]
    y, x = y / total, x / total
    farthest = 0.0
    for run in range(len(runs)):
        across = max(x - runs[run, 1], runs[run, 2] - 1 - x)
        farthest = max(farthest, (runs[run, 0] - y) ** 2 + across**2)
    return total, y, x, math.sqrt(farthest)


@fast_kernel
def _geometric_moments(cells: PixelRuns, contrast: Floats, min_radius: float) -> Floats:
    """[i, p, q]: the weighted mean of y^p x^q over cell i, in units of its disc's radius."""
    moments = np.zeros((len(cells.label), _POWERS, _POWERS))
    along = np.empty(_POWERS)
    for i in range(len(moments)):
        runs = cells.runs[cells.first_run[i] : cells.first_run[i + 1]]
        values = contrast[cells.first_pixel[i] : cells.first_pixel[i + 1]]
        total, centre_y, centre_x, reach = _disc(runs, values)
        step = 1 / max(reach + 0.5, min_radius)
        pixel = 0
        for run in range(len(runs)):
            row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            _sum_along(values, pixel, stop - start, (start - centre_x) * step, step, along)
            pixel += stop - start
            y, factor = (row - centre_y) * step, 1 / total
            for p in range(_POWERS):
                for q in range(_POWERS - p):
                    moments[i, p, q] += factor * along[q]
                factor *= y
    return moments


@fast_kernel
def _sum_along(
    contrast: Floats, first: int, length: int, start: float, step: float, out: Floats
) -> None:
    """out[q] = the sum of weight * x^q along a run. Named sums stay in registers, for speed."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = s10 = s11 = s12 = 0.0
    for j in range(length):
        x = start + j * step
        x2, x3, x4 = x * x, x * x * x, (x * x) * (x * x)
        w = abs(contrast[np.uint64(first + j)]) + FAINT
        s0, s1, s2, s3, s4 = s0 + w, s1 + w * x, s2 + w * x2, s3 + w * x3, s4 + w * x4
        w *= x4
        s5, s6, s7, s8 = s5 + w * x, s6 + w * x2, s7 + w * x3, s8 + w * x4
        w *= x4
        s9, s10, s11, s12 = s9 + w * x, s10 + w * x2, s11 + w * x3, s12 + w * x4
    for q, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12)):
        out[q] = total
