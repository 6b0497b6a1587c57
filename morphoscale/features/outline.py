"""Trace each cell's outline: the outer edge of its largest piece."""

from typing import Any, NamedTuple

import numpy as np

from morphoscale.arrays import Ints, Labels, kernel
from morphoscale.features.runs import PixelRuns


class Outlines(NamedTuple):
    """Closed polygons with a vertex in the middle of each pixel side that faces out of the cell."""

    vertex: Ints
    """(vertices, 2): y and x in half pixels, which makes them whole numbers."""
    pixel: Ints
    """(vertices, 2): y and x of the cell's pixel at each vertex."""
    first: Ints
    """Cell i owns `vertex[first[i] : first[i + 1]]`."""


def trace_outlines(labels: Labels, cells: PixelRuns) -> Outlines:
    """Pixels that meet at a corner belong to one piece. Of equal pieces, the first is taken."""
    return Outlines(*_trace(labels, cells, *_largest_pieces(cells)))


@kernel
def _root(parent: Ints, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@kernel
def _largest_pieces(cells: PixelRuns) -> tuple[Ints, int]:
    """The first run of each cell's largest piece, and how many pixel sides face out of any cell."""
    runs = cells.runs
    parent, area = np.empty(len(runs), np.int64), np.empty(len(runs), np.int64)
    largest = np.empty(len(cells.label), np.int64)
    sides = 0
    for i in range(len(largest)):
        above = largest[i] = cells.first_run[i]
        for run in range(cells.first_run[i], cells.first_run[i + 1]):
            row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            parent[run], area[run] = run, stop - start
            sides += 2 + 2 * (stop - start)
            while runs[above, 0] < row - 1 or (runs[above, 0] < row and runs[above, 2] < start):
                above += 1
            other = above
            while runs[other, 0] < row and runs[other, 1] <= stop:
                sides -= 2 * (min(stop, runs[other, 2]) - max(start, runs[other, 1]))
                a, b = _root(parent, run), _root(parent, other)
                if a != b:
                    parent[max(a, b)] = min(a, b)
                    area[min(a, b)] += area[max(a, b)]
                other += 1
        for run in range(cells.first_run[i], cells.first_run[i + 1]):
            if area[run] > area[largest[i]]:
                largest[i] = run
    return largest, sides


@kernel
def _trace(labels: Labels, cells: PixelRuns, start: Ints, sides: int) -> tuple[Ints, Ints, Ints]:
    vertex, pixel = np.empty((sides, 2), np.int32), np.empty((sides, 2), np.int32)
    first = np.zeros(len(start) + 1, np.int64)
    for i in range(len(start)):
        y, x = np.int64(cells.runs[start[i], 0]), np.int64(cells.runs[start[i], 1])
        first[i + 1] = walk_border(labels, y, x, vertex, pixel, first[i])
    return vertex[: first[-1]], pixel[: first[-1]], first


@kernel
def walk_border(labels: Labels, top: Any, left: Any, vertex: Ints, pixel: Ints, start: int) -> int:
    """Walk once round from the upper side of a pixel, with the outside on the left hand.

    It fills the rows of `vertex` and `pixel` from `start`, and returns where they end.
    """
    (height, width), label = labels.shape, labels[top, left]
    y, x, out_y, out_x, n = top, left, -1, 0, start
    while n == start or y != top or x != left or out_y != -1:
        vertex[n, 0], vertex[n, 1] = 2 * y + out_y, 2 * x + out_x
        pixel[n, 0], pixel[n, 1] = y, x
        n += 1
        ahead_y, ahead_x = y + out_x, x - out_y
        left_y, left_x = ahead_y + out_y, ahead_x + out_x
        if 0 <= left_y < height and 0 <= left_x < width and labels[left_y, left_x] == label:
            y, x, out_y, out_x = left_y, left_x, -out_x, out_y
        elif 0 <= ahead_y < height and 0 <= ahead_x < width and labels[ahead_y, ahead_x] == label:
            y, x = ahead_y, ahead_x
        else:
            out_y, out_x = out_x, -out_y
    return n
