"""Every border of a label image, as polygons. A mask's stray pieces and holes have theirs too."""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Ints, Labels, kernel
from morphoscale.features.outline import walk_border


class Borders(NamedTuple):
    label: Labels
    first: Ints
    """Border i owns `vertex[first[i] : first[i + 1]]`."""
    vertex: Ints
    """(vertices, 2): y and x in half pixels from the image's corner."""


def borders(labels: Labels) -> Borders:
    return Borders(*_borders(np.ascontiguousarray(labels, np.uint32)))


def compile_kernels() -> None:
    """So that the first frame does not wait for it."""
    borders(np.ones((1, 1), np.uint32))


@kernel
def _count_sides(labels: Labels) -> int:
    """At least as many as there are pixel sides that face out of a mask."""
    height, width = labels.shape
    changes = height + width
    for y in range(height):
        row, above = labels[y], labels[max(y - 1, 0)]
        for x in range(width):
            changes += row[x] != above[x]
        for x in range(width - 1):
            changes += row[x] != row[x + 1]
    return int(2 * changes)


@kernel
def _borders(labels: Labels) -> tuple[Labels, Ints, Ints]:
    sides = _count_sides(labels)
    walk, pixel = np.empty((sides, 2), np.int32), np.empty((sides, 2), np.int32)
    label, first = np.empty(sides // 4, np.uint32), np.zeros(sides // 4 + 1, np.uint32)
    vertex, walked = np.empty((sides, 2), np.uint16), np.zeros(labels.shape, np.bool_)
    found = kept = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if not labels[y, x] or (y and labels[y - 1, x] == labels[y, x]) or walked[y, x]:
                continue
            n = walk_border(labels, y, x, walk, pixel, 0)
            for i in range(n):
                if walk[i, 0] < 2 * pixel[i, 0]:
                    walked[pixel[i, 0], pixel[i, 1]] = True
                before, after = (i + n - 1) % n, (i + 1) % n
                turns_y = walk[before, 0] + walk[after, 0] != 2 * walk[i, 0]
                if turns_y or walk[before, 1] + walk[after, 1] != 2 * walk[i, 1]:
                    vertex[kept, 0], vertex[kept, 1] = walk[i, 0] + 1, walk[i, 1] + 1
                    kept += 1
            label[found], first[found + 1] = labels[y, x], kept
            found += 1
    return label[:found], first[: found + 1], vertex[:kept]
