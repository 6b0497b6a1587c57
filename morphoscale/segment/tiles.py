"""Segment a frame too large for a worker, one tile at a time.

Tiles are read with a margin. A cell is pasted whole by the first tile that it reaches into, and
later tiles recognise it by its pixels. So two tiles that disagree a little about a cell on their
seam neither lose it nor count it twice, as they could if its centre chose the tile.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from morphoscale.arrays import Bools, Image, Labels

_MARGIN_DIAMETERS = 4
_RIM_PX = 8  # Enough of a neighbour to tell that a cell only grazes it.


def segment_in_tiles(
    frame: Any, segment: Callable[[Image], Labels], diameter_px: float, tile_px: int = 2048
) -> Labels:
    """Labels from 1 for a whole (y, x) frame: a NumPy, Zarr or Dask array, or anything sliceable.

    Only one tile of it, with a margin of four cell diameters, is read at a time. `segment` must
    number a tile's cells with small integers.
    """
    labels = np.zeros(frame.shape, np.uint32)
    margin = math.ceil(_MARGIN_DIAMETERS * diameter_px)
    cells = _Mosaic()
    for rows, columns in product(*(_spans(side, tile_px, margin) for side in frame.shape)):
        window, core = zip(rows, columns, strict=True)
        found = segment(np.asarray(frame[window]))
        cut = _cut_off(found, window, frame.shape)
        boxes = ndimage.find_objects(found)
        for label in np.setdiff1d(found[core], [0]):
            box = tuple(
                slice(max(s.start - _RIM_PX, 0), s.stop + _RIM_PX) for s in boxes[label - 1]
            )
            cells.paste(labels[window][box], found[box] == label, cut=label in cut)
    cells.renumber(labels)
    return labels


def middle(plane: Image, side_px: int) -> Image:
    """The square at the middle of the plane, or as much of it as the plane has."""
    top, left = (max(0, (side - side_px) // 2) for side in plane.shape)
    return plane[top : top + side_px, left : left + side_px]


def _spans(side: int, tile_px: int, margin: int) -> Iterator[tuple[slice, slice]]:
    """Along one axis: each window in the frame, and the tile itself in its window."""
    edges = np.linspace(0, side, math.ceil(side / tile_px) + 1).astype(int).tolist()
    for start, stop in pairwise(edges):
        first = max(start - margin, 0)
        yield slice(first, min(stop + margin, side)), slice(start - first, stop - first)


def _cut_off(found: Labels, window: tuple[slice, ...], shape: tuple[int, ...]) -> set[int]:
    """The cells on a side of the window beyond which the frame goes on."""
    cut: set[int] = set()
    for axis, span in enumerate(window):
        for end, inside in ((0, span.start > 0), (-1, span.stop < shape[axis])):
            if inside:
                cut.update(np.unique(found.take(end, axis)).tolist())
    return cut


class _Mosaic:
    """The cells pasted so far. One longer than the margin is joined from several tiles' pieces."""

    def __init__(self) -> None:
        self._pieces = DisjointSet([0])
        self._unfinished: set[int] = set()

    def paste(self, target: Labels, mask: Bools, *, cut: bool) -> None:
        """Add a cell to the labels around it, unless it is there already."""
        under = target[mask]
        earlier, shared = np.unique(under[under > 0], return_counts=True)
        continued = [
            label
            for label, count in zip(earlier.tolist(), shared, strict=True)
            if label in self._unfinished and 2 * count > np.count_nonzero(target == label)
        ]
        if not continued and 2 * shared.sum() > under.size:
            return
        piece = len(self._pieces)
        self._pieces.add(piece)
        target[mask & (target == 0)] = piece
        for label in continued:
            self._pieces.merge(label, piece)
        if cut or continued:
            self._unfinished.add(piece)

    def renumber(self, labels: Labels) -> None:
        """Give the pieces of a cell one label, in place and a row at a time."""
        roots = [self._pieces[piece] for piece in range(len(self._pieces))]
        number = np.unique(roots, return_inverse=True)[1].astype(np.uint32)
        for row in labels:
            row[:] = number[row]
