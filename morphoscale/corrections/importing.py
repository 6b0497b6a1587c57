"""Labels that were edited elsewhere, as the corrections that turn the run's labels into them."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import tifffile

from morphoscale.arrays import Labels
from morphoscale.corrections.anchoring import on_masks
from morphoscale.corrections.correction import Correction
from morphoscale.corrections.edits import Add, Delete
from morphoscale.corrections.field import CorrectedField
from morphoscale.corrections.masks import Masks
from morphoscale.errors import InputError
from morphoscale.store.location import Location

MOST_CHANGED = 20_000
"""Masks in one call. More are another segmentation, and not corrections of this one."""


def as_array(labels: Any) -> Any:
    """Of a TIFF file, or of anything like an array. A lazy one stays lazy."""
    if not isinstance(labels, str | os.PathLike):
        return labels if hasattr(labels, "shape") else np.asarray(labels)
    try:
        with Location.of(labels).open() as stream:
            return tifffile.imread(stream)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{labels} cannot be read as a TIFF file of labels: {error}") from None


def differences(field: CorrectedField, edited: Any, frame: int | None) -> list[Correction]:
    """`edited` is a (t, y, x) array, which may be lazy, or the (y, x) of one `frame`."""
    layout = field.store.layout
    shape = (layout.n_frames, *layout.shape) if frame is None else layout.shape
    field.stored_labels(frame or 0)
    if tuple(edited.shape) != shape:
        whose = "the field's movie" if frame is None else "a frame"
        raise InputError(
            f"The labels have the shape {tuple(edited.shape)}, and {whose} has {shape}. Give a "
            "whole movie as (t, y, x), or one frame as (y, x) with frame=."
        )
    frames = enumerate(edited) if frame is None else [(frame, edited)]
    changes = (each for t, plane in frames for each in _of_frame(field, t, _as_labels(plane, t)))
    corrections = list(islice(changes, MOST_CHANGED + 1))
    if len(corrections) > MOST_CHANGED:
        raise InputError(
            f"More than {MOST_CHANGED:,} masks differ from the run's, so nothing was imported. "
            "Check that these are this field's labels, or give them to a run with --masks."
        )
    return corrections


def _as_labels(plane: Any, frame: int) -> Labels:
    values = np.asarray(plane)
    if values.dtype.kind in "iuf" and values.min() >= 0 and values.max() < 2**32:
        labels = values.astype(np.uint32)
        if (labels == values).all():
            return labels
    raise InputError(
        f"Frame {frame} of the labels is not a label image. Give each cell a whole number of its "
        "own, and the background 0."
    )


def _of_frame(field: CorrectedField, frame: int, edited: Labels) -> Iterator[Correction]:
    """Masks are compared by their pixels, so renumbering them is no correction."""
    if np.array_equal(present := field.labels(frame), edited):
        return
    masks, wanted = Masks(present), Masks(edited)
    where: dict[str, Any] = {**field.store.key._asdict(), "frame": frame}
    regions = {label: wanted.region(label) for label in wanted.numbers}
    overlaps = [(n, old, new) for new in regions for old, n in masks.under(regions[new]).items()]
    redraws: dict[int, int] = {}
    unclaimed = set(masks.numbers)
    for _, old, new in sorted(overlaps, key=lambda each: (each[1] != each[2], -each[0])):
        if new not in redraws and old in unclaimed:
            unclaimed.remove(redraws.setdefault(new, old))
    for old in sorted(unclaimed):
        yield on_masks(field, masks, Delete(**where, label=old))
    # New masks come first, since taking their pixels may be all that happened to the others.
    for new in sorted(regions, key=redraws.__contains__):
        replaces = next((n for n in masks.under(regions[new]) if n == redraws.get(new)), None)
        if not replaces or masks.region(replaces) != regions[new]:
            edit = Add(**where, region=regions[new], replaces=replaces, label=new)
            yield on_masks(field, masks, edit)
