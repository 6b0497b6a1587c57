"""Crops of a field's cells, cut from its stored images and labels when they are needed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from morphoscale.analysis.cell_tables import USABILITY, usable
from morphoscale.arrays import Image, Ints, Labels
from morphoscale.features.runs import find_cells
from morphoscale.latent.crops import Crops, CropScale, cut_crops
from morphoscale.store.field import FieldStore

_MOST_AT_ONCE = 4096
"""Crops take 8 kB each, and a stitched well can have tens of thousands in a frame."""


def usable_rows(field: FieldStore) -> Ints:
    """The rows of the cells that are alive and wholly in view."""
    return np.flatnonzero(usable(field.columns(USABILITY)))


def field_crops(field: FieldStore, rows: Ints, scale: CropScale) -> Crops:
    """The crops of these rows of the cell table, which must ascend."""
    return Crops.joined(list(_cut(field, field.read_group("features", []).iloc[rows], scale)))


def describe_cells(
    field: FieldStore,
    frames: Sequence[int],
    scale: CropScale,
    describe: Callable[[Crops], NDArray[Any]],
) -> Iterator[tuple[int, Labels, NDArray[Any]]]:
    """For each frame: the label of every cell, and what `describe` makes of its crop."""
    for frame, _, image, labels in field.frames(frames):
        cells = find_cells(labels).label
        batches = _batches(image, labels, scale, cells) if len(cells) else [Crops.joined([])]
        yield frame, cells, np.concatenate([describe(crops) for crops in batches])


def _cut(field: FieldStore, cells: pd.DataFrame, scale: CropScale) -> Iterator[Crops]:
    read_labels = field.label_reader()
    with field.image_reader() as read_image:
        for frame, of_frame in cells.groupby("frame")["label"]:
            image, labels = read_image(int(frame)), read_labels(int(frame))
            yield from _batches(image, labels, scale, of_frame.to_numpy())


def _batches(image: Image, labels: Labels, scale: CropScale, wanted: Ints) -> Iterator[Crops]:
    for start in range(0, len(wanted), _MOST_AT_ONCE):
        yield cut_crops(image, labels, scale, wanted[start : start + _MOST_AT_ONCE])
