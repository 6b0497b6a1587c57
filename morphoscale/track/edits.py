"""Edits to one frame's masks. Each reads and writes only a box around its cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels

Box = tuple[slice, slice]

MOST_OF_A_MASK = 0.85
"""A cut leaves the rest of it to the cell that had it."""
LEAST_FREE = 0.6
"""The share of a missed cell's outline that must lie on the background."""
LEAST_TEXTURE = 0.6
"""And the share of its texture that must be seen there."""


@dataclass(frozen=True)
class Cut:
    """Give a hidden cell the pixels of a mask that lie farthest in its direction."""

    label: int
    box: Box
    direction: Floats
    area: float
    new_label: int

    def apply(self, labels: Labels) -> None:
        pixels = np.argwhere(labels[self.box] == self.label)
        taken = int(min(round(self.area), MOST_OF_A_MASK * len(pixels)))
        farthest = np.argsort(-(pixels @ self.direction), kind="stable")[:taken]
        labels[self.box][tuple(pixels[farthest].T)] = self.new_label


@dataclass(frozen=True)
class Join:
    """Give a piece back to its cell."""

    label: int
    box: Box
    whole: int

    def apply(self, labels: Labels) -> None:
        labels[self.box][labels[self.box] == self.label] = self.whole


@dataclass(frozen=True)
class Search:
    """Look for a missed cell near where it should be, and outline it if the image shows it."""

    outline: Bools
    corner: Ints
    """Where the outline's first pixel is expected, as (y, x)."""
    reach_px: int
    texture: float
    new_label: int

    def apply(self, image: Image, labels: Labels) -> None:
        low = (self.corner - self.reach_px).clip(min=0)
        high = (self.corner + self.reach_px + self.outline.shape).clip(low, labels.shape)
        if (high - low < self.outline.shape).any():
            return
        box = np.s_[low[0] : high[0], low[1] : high[1]]
        pixels, free = np.nan_to_num(image[box].astype(float), posinf=0, neginf=0), labels[box] == 0
        background = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]))
        unusual = np.abs(pixels - background) * free
        fit = scipy.signal.correlate(unusual, self.outline.astype(float), "valid")
        y, x = np.unravel_index(fit.argmax(), fit.shape)
        place = np.s_[y : y + self.outline.shape[0], x : x + self.outline.shape[1]]
        found = self.outline & free[place]
        is_free = found.sum() >= LEAST_FREE * self.outline.sum()
        if is_free and pixels[place][found].std() > LEAST_TEXTURE * self.texture:
            labels[box][place][found] = self.new_label


@dataclass(frozen=True)
class Edits:
    """All that is to be done to one frame."""

    cuts: Sequence[Cut] = ()
    joins: Sequence[Join] = ()
    searches: Sequence[Search] = ()

    def __bool__(self) -> bool:
        return bool(self.cuts or self.joins or self.searches)


def mend_frame(labels: Labels, edits: Edits, image: Callable[[], Image]) -> Labels:
    """A copy of the labels with the edits made. Untouched cells keep their labels.

    The image is only read if there is a cell to look for.
    """
    mended = np.array(labels, np.uint32)
    for cut in edits.cuts:
        cut.apply(mended)
    for join in edits.joins:
        join.apply(mended)
    if edits.searches:
        pixels = image()
        for search in edits.searches:
            search.apply(pixels, mended)
    return mended
