"""Position, size and brightness: the moments of a cell's pixels and of their grey levels."""

import math

import numpy as np

from morphoscale.arrays import Floats, fast_kernel, kernel
from morphoscale.features.runs import PixelRuns

FAINT = 1 / 32
"""A contrast too small to matter. It keeps ratios defined for a cell of one flat grey."""


@kernel
def position_and_size(cells: PixelRuns) -> Floats:
    """(cells, 6): y, x, diameter, length, width, elongation.

    Length and width are the axes of the ellipse with the same second moments. Pixels count as
    squares, so a line is not infinitely thin.
    """
    out = np.empty((len(cells.label), 6))
    for i in range(len(out)):
        area = cells.first_pixel[i + 1] - cells.first_pixel[i]
        top, left = cells.box[i, 0], cells.box[i, 2]
        y = x = yy = xx = xy = 0.0
        for run in range(cells.first_run[i], cells.first_run[i + 1]):
            row = cells.runs[run, 0] - top
            length = cells.runs[run, 2] - cells.runs[run, 1]
            middle = cells.runs[run, 1] - left + (length - 1) / 2
            share = length / area
            y += share * row
            x += share * middle
            yy += share * (row * row + 1 / 12)
            xx += share * (middle * middle + length * length / 12)
            xy += share * row * middle
        yy, xx, xy = yy - y * y, xx - x * x, xy - x * y
        mean, gap = (yy + xx) / 2, math.hypot((yy - xx) / 2, xy)
        major, minor = 4 * math.sqrt(mean + gap), 4 * math.sqrt(mean - gap)
        out[i, 0], out[i, 1], out[i, 2] = top + y, left + x, 2 * math.sqrt(area / math.pi)
        out[i, 3], out[i, 4], out[i, 5] = major, minor, 1 - minor / major
    return out


@fast_kernel
def intensity(cells: PixelRuns, contrast: Floats) -> Floats:
    """(cells, 3): the mean, standard deviation and skewness of each cell's contrast."""
    out = np.empty((len(cells.label), 3))
    for i in range(len(out)):
        values = contrast[cells.first_pixel[i] : cells.first_pixel[i + 1]]
        total = squares = cubes = 0.0
        for j in range(len(values)):
            total += values[j]
        mean = total / len(values)
        for j in range(len(values)):
            deviation = values[j] - mean
            squares += deviation * deviation
            cubes += deviation * deviation * deviation
        variance = squares / len(values)
        out[i, 0], out[i, 1] = mean, math.sqrt(variance)
        out[i, 2] = cubes / len(values) / (variance + FAINT**2) ** 1.5
    return out
