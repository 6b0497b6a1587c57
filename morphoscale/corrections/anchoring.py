"""From an edit to a correction: finding the cells that it names, and checking that it applies."""

from contextlib import suppress

import numpy as np

from morphoscale.corrections import edits
from morphoscale.corrections.correction import Anchor, Correction
from morphoscale.corrections.edits import Approve, Cell, Exclude, LinkEdit, MaskEdit
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.fingerprints import MOST_KEPT
from morphoscale.corrections.masks import Masks
from morphoscale.corrections.places import Places, anchors_of
from morphoscale.corrections.region import Region
from morphoscale.errors import DamagedFileError, InputError


def anchor(field: CorrectedField, edit: MaskEdit | LinkEdit | Exclude | Approve) -> Correction:
    """For a whole well, `field` is any one of its own."""
    if isinstance(edit, Exclude):
        return _exclusion(field, edit)
    if isinstance(edit, LinkEdit):
        return _on_cells(field, edit)
    return on_masks(field, Masks(field.labels(edit.frame)), edit)


def on_masks(field: CorrectedField, masks: Masks, edit: MaskEdit | Approve) -> Correction:
    """The edit is also made in `masks`, which are those of its frame."""
    fingerprints = _fingerprints(field, edit.frame)

    def named(label: int) -> Region:
        if label not in masks:
            raise InputError(f"Frame {edit.frame} has no mask {label}.")
        return masks.region(label)

    match edit:
        case edits.Delete() | edits.Split():
            regions = [named(edit.label)]
        case edits.Merge():
            regions = list(map(named, edit.labels))
        case edits.Add():
            regions = [_outline(edit, masks), *map(named, filter(None, [edit.replaces]))]
        case Approve():
            regions = list(map(named, masks.under(approved_region(edit, masks.labels.shape))))
    anchors = tuple(Anchor.of(edit.frame, region) for region in regions)
    correction = Correction(edit=edit, anchors=anchors, fingerprints=fingerprints)
    if not isinstance(edit, Approve):
        masks.apply(correction)
    return correction


def approved_region(edit: Approve, shape: tuple[int, ...]) -> Region:
    top, left, bottom, right = edit.box or (0, 0, *shape)
    height, width = min(bottom, shape[0]) - top, min(right, shape[1]) - left
    if min(height, width) < 1:
        raise InputError("The box holds no pixel of the image. Give top, left, bottom and right.")
    return Region.of(np.ones((height, width), bool), top, left)


def _outline(edit: edits.Add, masks: Masks) -> Region:
    height, width = shape = masks.labels.shape
    region = edit.region or Region.within(edit.polygon or (), shape)
    if region.top + region.height > height or region.left + region.width > width:
        raise InputError(f"The region reaches beyond the image, which is {height} by {width} px.")
    return Region.of(region.inside, region.top, region.left)


def _on_cells(field: CorrectedField, edit: LinkEdit) -> Correction:
    cells, _ = field.cells()

    def row_of(cell: Cell) -> int:
        field.require_frame(cell.frame)
        rows = cells.index[(cells["frame"] == cell.frame) & (cells["label"] == cell.label)]
        if not len(rows):
            fault = "is excluded" if cell.frame in field.excluded else f"has no cell {cell.label}"
            raise InputError(f"Frame {cell.frame} {fault}.")
        return int(rows[0])

    match edit:
        case edits.Link():
            rows = [row_of(edit.parent), row_of(edit.child)]
        case edits.Divide():
            rows = list(map(row_of, [edit.mother, *sorted(edit.daughters)]))
        case edits.Death():
            rows = [row_of(Cell(edit.frame, edit.label))]
        case edits.Unlink():
            child = row_of(Cell(edit.frame, edit.label))
            parent = Cell(*cells.loc[child, ["parent_frame", "parent_label"]])
            if parent.frame < 0:
                raise InputError(f"Cell {edit.label} of frame {edit.frame} has no parent.")
            rows = [row_of(parent), child]
    anchors = anchors_of(cells.loc[rows], has_masks=field.has_masks)
    if list(map(Places(cells).find, anchors)) != rows:
        raise InputError("Two cells are in the very same place, and cannot be told apart.")
    fingerprints = _fingerprints(field, *(each.frame for each in anchors))
    return Correction(edit=edit, anchors=anchors, fingerprints=fingerprints)


def _exclusion(field: CorrectedField, edit: Exclude) -> Correction:
    if edit.frame is not None:
        field.require_frame(edit.frame)
        return Correction(edit=edit, fingerprints=_fingerprints(field, edit.frame))
    fingerprints = {}
    # A field that has failed may have no frame to be known by, and can still be excluded.
    with suppress(DamagedFileError):
        seen = filter(field.fingerprints, range(field.store.layout.n_frames))
        if (first := next(seen, None)) is not None:
            fingerprints = _fingerprints(field, first)
    seen_in = None if edit.field else field.store.key.field
    return Correction(edit=edit, fingerprints=fingerprints, seen_in=seen_in)


def _fingerprints(field: CorrectedField, *frames: int) -> dict[int, tuple[str, ...]]:
    found = {frame: (field.fingerprints(frame) or ())[:MOST_KEPT] for frame in frames}
    if absent := [frame for frame in frames if not found[frame]]:
        raise InputError(f"Frame {absent[0]} is missing or unreadable: it has nothing to correct.")
    return found
