"""A label image as runs of pixels along rows, grouped by cell.

The kernels walk runs, not bounding boxes, so their cost follows a cell's area whatever its shape,
its label, or the distance between its pieces.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphoscale.arrays import Bools, Ints, Labels, fast_kernel, kernel


class PixelRuns(NamedTuple):
    """The cells of one frame, by increasing label. Each cell's runs are in reading order."""

    label: Labels
    runs: Ints
    """(runs, 3): row, first column, and the column after the last."""
    first_run: Ints
    """Cell i owns `runs[first_run[i] : first_run[i + 1]]`."""
    first_pixel: Ints
    """The same for arrays that hold a value for every pixel of every run."""
    box: Ints
    """(cells, 4): top, bottom, left, right. Bottom and right lie just outside."""

    @property
    def area(self) -> Ints:
        return np.diff(self.first_pixel)

    def on_edge(self, shape: tuple[int, ...]) -> Bools:
        """Which cells reach the edge of a frame of this shape."""
        return np.asarray((self.box == (0, shape[0], 0, shape[1])).any(axis=1))


def for_kernels(plane: NDArray[Any]) -> NDArray[Any]:
    """A contiguous, read-only view: Numba would compile again for every other kind of array."""
    view = np.ascontiguousarray(plane).view()
    view.flags.writeable = False
    return view


def find_cells(labels: Labels) -> PixelRuns:
    """Read the label image once, and group its runs by label."""
    owner, runs = _find_runs(for_kernels(labels))
    # NumPy sorts small types by radix, which is ten times faster.
    order = np.argsort(owner.astype(np.min_scalar_type(owner.max(initial=0))), kind="stable")
    owner, runs = owner[order], runs.take(order, axis=0)
    first = np.flatnonzero(np.diff(owner, prepend=np.uint32(0)))
    first_run = np.append(first, len(runs))
    row, start, stop = runs.T
    first_pixel = np.append(0, np.cumsum(stop - start))[first_run]
    sides = (
        row[first],
        row[first_run[1:] - 1] + 1,
        np.minimum.reduceat(start, first),
        np.maximum.reduceat(stop, first),
    )
    return PixelRuns(owner[first], runs, first_run, first_pixel, np.stack(sides, axis=1))


@fast_kernel
def _count_runs(line: Labels) -> int:
    count, after = np.int32(line[0] != 0), line[1:]
    for x in range(len(after)):
        count = np.int32(count + ((after[x] != line[x]) & (after[x] != 0)))
    return int(count)


@kernel
def _find_runs(labels: Labels) -> tuple[Labels, Ints]:
    height, width = labels.shape
    total = 0
    for y in range(height):
        total += _count_runs(labels[y])
    owner = np.empty(total, np.uint32)
    runs = np.empty((total, 3), np.int64)
    # A flag for each pixel that ends a run, tested eight at a time since most are clear.
    words = np.zeros(width // 8 + 1, np.uint64)
    last, ends = words.view(np.bool_), np.empty(width + 8, np.int64)
    last[width - 1] = True
    found = 0
    for y in range(height):
        line, after = labels[y], labels[y, 1:]
        for x in range(len(after)):
            last[x] = after[x] != line[x]
        count = start = 0
        for word in range(len(words)):
            if words[word]:
                for bit in range(8):
                    ends[np.uint64(count)] = 8 * word + bit + 1
                    count += last[np.uint64(8 * word + bit)]
        for k in range(count):
            if line[start]:
                owner[found] = line[start]
                runs[found, 0], runs[found, 1], runs[found, 2] = y, start, ends[k]
                found += 1
            start = ends[k]
    return owner, runs
