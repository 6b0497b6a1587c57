"""What the user has vouched for in a frame, for a segmenter to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Image, Labels
from morphoscale.corrections.anchoring import approved_region
from morphoscale.corrections.correction import Correction
from morphoscale.corrections.edits import MASK_KINDS, Add, Approve
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.masks import Masks
from morphoscale.keys import FieldKey


@dataclass(frozen=True)
class TrainingFrame:
    key: FieldKey
    frame: int
    image: Image
    labels: Labels
    """The present masks, with the `vouched` ones over them as they were when they were made."""
    vouched: tuple[int, ...]
    """The labels of the cells that were drawn, merged, split or approved."""
    deleted: Bools
    """The pixels of deleted or redrawn masks that no vouched cell has."""
    approved: Bools
    """The approved boxes, whose background is vouched for too."""


def training_frames(field: CorrectedField) -> Iterator[TrainingFrame]:
    """Corrections hold their masks, so they still teach once the segmenter has changed."""
    kinds = (*MASK_KINDS, "approve")
    frames = {each.frame or 0 for each in field.on_this_input(kinds)} - field.excluded
    with field.store.image_reader() as read_image:
        for frame in sorted(frames):
            taught = _replayed(Masks(field.labels(frame)), field.on_this_input(kinds, frame))
            yield TrainingFrame(field.store.key, frame, read_image(frame), *taught)


def _replayed(
    present: Masks, corrections: list[Correction]
) -> tuple[Labels, tuple[int, ...], Bools, Bools]:
    shape = present.labels.shape
    vouched = Masks(np.zeros(shape, np.uint32))
    touched, approved = np.zeros(shape, bool), np.zeros(shape, bool)
    for each in corrections:
        if isinstance(each.edit, Approve):
            approved[(box := approved_region(each.edit, shape)).box] = True
            for label in vouched.under(box):
                vouched.erase(label)
        # Each is made again on the very masks that it was made on.
        for anchor in each.anchors[isinstance(each.edit, Add) :]:
            touched[anchor.mask.box] |= anchor.mask.inside
            vouched.paint(anchor.mask)
        if not isinstance(each.edit, Approve):
            vouched.apply(each)
    deleted = touched & (vouched.labels == 0)
    present.clear(deleted | (approved & (vouched.labels == 0)))
    labels = [present.paint(vouched.region(label)) for label in vouched.numbers]
    return present.labels, tuple(labels), deleted, approved
