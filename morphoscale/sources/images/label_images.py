"""What the values of a mask mean: one for each cell, one for each class, or neither."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from morphoscale.arrays import Bools, Image, Labels

_SPECK_PX = 10
_MAIN_PIECE = 0.6
"""A label is one thing if its largest piece has more than this share of it."""
_GRAINY = 0.6


class Region(NamedTuple):
    """The pixels of one value."""

    value: int
    areas: Sequence[int]
    """Of its connected pieces, from the largest."""
    edges: int
    """How many pairs of opposite edges of the frame its largest piece joins: 0, 1 or 2."""

    @property
    def area(self) -> int:
        return sum(self.areas)

    @property
    def is_whole(self) -> bool:
        return self.areas[0] > _MAIN_PIECE * self.area


def pieces_of(cells: Bools) -> Labels:
    """A label for each connected piece, without specks. Any line, however thin, parts two cells."""
    pieces = scipy.ndimage.label(cells)[0]
    areas = np.bincount(pieces.ravel(), minlength=2)[1:]
    kept = areas >= min(_SPECK_PX, areas.max() / 10)
    labels: Labels = np.append(0, np.cumsum(kept) * kept).astype(np.uint32)[pieces]
    return labels


def is_grainy(pixels: Image, background: int = 0) -> bool:
    """Whether neighbouring pixels mostly differ, as in a photograph and in no mask."""
    left, right = pixels[:, :-1], pixels[:, 1:]
    both = (left != background) & (right != background)
    return bool(np.sum(both & (left != right)) > _GRAINY * np.sum(pixels != background))


def looks_like_mask(pixels: Image) -> bool:
    """Flat patches on a background of exactly 0."""
    values = np.count_nonzero(pixels)
    borders = np.count_nonzero((pixels[:, 1:] != pixels[:, :-1]) & (pixels[:, 1:] != 0))
    return bool(0 < values < pixels.size and borders < values / 3)


def regions(labels: Labels) -> list[Region]:
    """Every value of a mask, 0 included."""
    from skimage.measure import label

    # Thin diagonal lines part the pieces of a mask of two values, but join those of a label.
    has_two = np.all((labels == labels.min()) | (labels == labels.max()))
    pieces = label(labels.astype(np.int64), background=-1, connectivity=1 if has_two else 2)
    areas, value_of = np.bincount(pieces.ravel()), np.zeros(pieces.max() + 1, np.int64)
    value_of[pieces] = labels
    edges = np.zeros(len(areas), int)
    for side in (pieces, pieces.T):
        edges[np.intersect1d(side[0], side[-1])] += 1
    order = 1 + np.lexsort((-areas[1:], value_of[1:]))
    groups = np.split(order, 1 + np.flatnonzero(np.diff(value_of[order])))
    return [Region(int(value_of[g[0]]), areas[g].tolist(), int(edges[g[0]])) for g in groups]
