"""Applying corrections to one frame's masks. Each reads and writes only boxes around its cells."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Labels
from morphoscale.corrections.correction import Anchor, Correction, NotApplicableError, Problems
from morphoscale.corrections.edits import Add, Delete, Merge, Split
from morphoscale.corrections.region import Box, Point, Region, drawn, enclosing
from morphoscale.track.cells import find_cells

SAME_MASK = 2 / 3
"""The least intersection over union. A mask of two cells, or of half a cell, has less."""
SLIVER = 0.4
"""What is left of a mask that was mostly drawn over goes, if it is under this share as thick."""


def correct_masks(labels: Labels, corrections: Iterable[Correction]) -> tuple[Labels, Problems]:
    """Make the corrections in order, as `Masks` does. Other cells keep their numbers."""
    masks, problems = Masks(labels), {}
    for correction in corrections:
        try:
            masks.apply(correction)
        except NotApplicableError as error:
            problems[correction.id] = str(error)
    return masks.labels, problems


class Masks:
    """A label image, being edited. It is not copied, since it may be 64 MB: use it no further."""

    def __init__(self, labels: Labels) -> None:
        self.labels = np.ascontiguousarray(labels, np.uint32)
        self._boxes = _boxes(self.labels)
        self._highest = max(self._boxes, default=0)

    @property
    def numbers(self) -> list[int]:
        return sorted(self._boxes)

    def __contains__(self, label: int) -> bool:
        return label in self._boxes

    def region(self, label: int) -> Region:
        rows, columns = box = self._boxes[label]
        return Region.of(self.labels[box] == label, rows.start, columns.start)

    def under(self, region: Region) -> dict[int, int]:
        """How many of a region's pixels each mask has."""
        covered = self.labels[region.box][region.inside]
        labels, counts = np.unique(covered[covered > 0], return_counts=True)
        return dict(zip(labels.tolist(), counts.tolist(), strict=True))

    def find(self, region: Region) -> int | None:
        """The mask that is much the same as the region."""
        for label, shared in self.under(region).items():
            if shared >= SAME_MASK * (region.area_px + self.region(label).area_px - shared):
                return label
        return None

    def apply(self, correction: Correction) -> None:
        """Make a correction wholly, or raise and change nothing."""
        first, *others = correction.anchors
        match correction.edit:
            case Delete():
                self.erase(self._require(first))
            case Add(label=wanted):
                # The drawn outline is right whether or not the one that it replaces is still there.
                if replaced := self.find(others[0].mask) if others else None:
                    self.erase(replaced)
                self.paint(first.mask, replaced if not wanted or wanted in self else wanted)
            case Merge():
                self._merge(list(map(self._require, correction.anchors)))
            case Split(line=line):
                self._give(cut_off(first.mask, line, self.region(self._require(first))))

    def erase(self, label: int) -> None:
        part = self.labels[self._boxes.pop(label)]
        part[part == label] = 0

    def clear(self, pixels: Bools) -> None:
        """Make these pixels of the frame background, as `paint` would give them to a mask."""
        if pixels.any():
            self.erase(self.paint(Region.of(pixels)))

    def paint(self, region: Region, label: int | None = None) -> int:
        """Give the pixels to a new mask, and remove any sliver that this leaves of another."""
        covered = {other: self.region(other) for other in self.under(region)}
        label = self._give(region, label)
        for other, before in covered.items():
            if _is_sliver(self.labels[before.box] == other, before.inside):
                self.erase(other)
        return label

    def _give(self, region: Region, label: int | None = None) -> int:
        label = label or self._new_label()
        self.labels[region.box][region.inside] = label
        self._boxes[label], self._highest = region.box, max(self._highest, label)
        return label

    def _merge(self, labels: list[int]) -> None:
        parts = {label: self.region(label) for label in labels}
        whole = max(parts, key=lambda label: parts[label].area_px)
        for label, part in parts.items():
            del self._boxes[label]
            self.labels[part.box][part.inside] = whole
        self._boxes[whole] = enclosing(*(part.box for part in parts.values()))

    def _new_label(self) -> int:
        if self._highest < np.iinfo(np.uint32).max:
            return self._highest + 1
        return next(label for label in range(1, self._highest) if label not in self)

    def _require(self, anchor: Anchor) -> int:
        if not (label := self.find(anchor.mask)):
            raise NotApplicableError(f"There is no longer such a mask at {anchor}.")
        return label


def cut_off(drawn_on: Region, line: Sequence[Point], mask: Region) -> Region:
    """The part of `mask` on the smaller side of a line, which need only cross `drawn_on`."""
    box = enclosing(drawn_on.box, mask.box)
    inside, cut = _in_box(drawn_on, box), drawn(line, box)
    pieces, _ = ndimage.label(inside & ~cut)
    sizes = np.bincount(pieces.ravel())
    # A line between the pieces of one mask touches none of them.
    beside = ndimage.binary_dilation(cut & inside) if (cut & inside).any() else inside & cut.any()
    sides = sorted(set(pieces[beside].tolist()) - {0}, key=lambda piece: (-sizes[piece], piece))
    if len(sides) >= 2:
        larger, smaller = (ndimage.distance_transform_edt(pieces != side) for side in sides[:2])
        part = _in_box(mask, box) & (smaller < larger)
        if 0 < part.sum() < mask.area_px:
            return Region.of(part, box[0].start, box[1].start)
    raise NotApplicableError("The line does not cut the mask in two.")


def _in_box(region: Region, box: Box) -> Bools:
    margins = [(a.start - b.start, b.stop - a.stop) for a, b in zip(region.box, box, strict=True)]
    return np.pad(region.inside, margins)


def _is_sliver(left: Bools, before: Bools) -> bool:
    if 2 * left.sum() >= before.sum():
        return False
    now, was = (ndimage.distance_transform_edt(np.pad(each, 1)).max() for each in (left, before))
    return bool(now < SLIVER * was)


def _boxes(labels: Labels) -> dict[int, Box]:
    cells = find_cells(labels)
    low = np.minimum.reduceat(cells.runs, cells.first_run).tolist()
    high = np.maximum.reduceat(cells.runs, cells.first_run).tolist()
    corners = zip(cells.label.tolist(), low, high, strict=True)
    return {label: np.s_[a[0] : b[0] + 1, a[1] : b[2]] for label, a, b in corners}
