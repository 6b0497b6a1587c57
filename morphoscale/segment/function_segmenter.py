"""The user's own segmenter: a plain function from a frame to its labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from skimage.measure import label

from morphoscale.arrays import Image, Labels
from morphoscale.errors import InputError
from morphoscale.functions import function_name

SegmentFunction = Callable[[Image], Any]


@dataclass(frozen=True)
class FunctionSegmenter:
    function: SegmentFunction

    def segment(self, images: Sequence[Image], diameter_px: float) -> list[Labels]:
        # It gets a copy, which it may change.
        return [self._labels(np.asarray(self.function(np.array(i))), i.shape) for i in images]

    def estimate_diameter(self, images: Sequence[Image]) -> float | None:
        """It is not told the cells' size, so none is needed."""
        return None

    def _labels(self, found: Image, shape: tuple[int, ...]) -> Labels:
        """In a mask of True and False, each connected piece is a cell."""
        name = f"The segmenter {function_name(self.function)}"
        if found.shape != shape:
            raise InputError(f"{name} gave an array of shape {found.shape} for a frame of {shape}.")
        return as_labels(label(found) if found.dtype == bool else found, f"{name} gave")


def as_labels(values: Image, source: str) -> Labels:
    with np.errstate(invalid="ignore"):
        labels: Labels = values.astype(np.uint32, copy=False)
    if not np.can_cast(values.dtype, np.uint32) and not np.array_equal(labels, values):
        raise InputError(
            f"{source} the value {values[labels != values][0]}. Labels are whole numbers, with 0 "
            "for the background."
        )
    return labels
