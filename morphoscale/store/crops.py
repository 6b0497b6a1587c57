"""Crops of a field's cells, cut from its stored images and labels when they are needed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from morphoscale.analysis.cell_tables import USABILITY, usable
from morphoscale.arrays import Ints
from morphoscale.latent.crops import Crops, CropScale, cut_crops
from morphoscale.store.field import FieldStore

_MOST_AT_ONCE = 4096
"""Crops take 8 kB each, and a stitched well can have tens of thousands in a frame."""


def usable_rows(field: FieldStore) -> Ints:
    """The rows of the cells that are alive and wholly in view."""
    return np.flatnonzero(usable(field.cells(USABILITY)))


def field_crops(field: FieldStore, rows: Ints, scale: CropScale) -> Crops:
    """The crops of these rows of the cell table, which must ascend."""
    return Crops.joined(list(_cut(field, field.read_group("features", []).iloc[rows], scale)))


def describe_cells(
    field: FieldStore, scale: CropScale, describe: Callable[[Crops], NDArray[Any]]
) -> tuple[pd.DataFrame, NDArray[Any]]:
    """The key of every cell, and what `describe` makes of its crop."""
    cells = field.read_group("features", [])
    described = [describe(crops) for crops in _cut(field, cells, scale)]
    return cells, np.concatenate(described or [describe(Crops.joined([]))])


def _cut(field: FieldStore, cells: pd.DataFrame, scale: CropScale) -> Iterator[Crops]:
    read_labels = field.label_reader()
    with field.image_reader() as read_image:
        for frame, of_frame in cells.groupby("frame")["label"]:
            image, labels, wanted = read_image(int(frame)), read_labels(int(frame)), of_frame.values
            for start in range(0, len(wanted), _MOST_AT_ONCE):
                yield cut_crops(image, labels, scale, wanted[start : start + _MOST_AT_ONCE])
