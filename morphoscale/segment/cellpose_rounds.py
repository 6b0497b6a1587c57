"""The repeated segmentation of Copperman et al. 2023: segment, blank what was found, look again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats, Labels


class Round(NamedTuple):
    """What Cellpose is told for one pass."""

    diameter_px: float
    flow_threshold: float = 0.4
    cellprob_threshold: float = 0.0


_LATER_DIAMETERS = (0.7, 1.4, 1.0)
_AREA_LIMITS = (196 / 30**2, 3600 / 30**2)  # The authors' 30 px cells, per squared diameter.
_SMALLEST_REMNANT_PX = 10


def segment_in_rounds(
    image: Floats, find: Callable[[Floats, Round], Labels], diameter_px: float, rounds: int
) -> Labels:
    """Add to a first pass what up to `rounds - 1` more lenient ones find in the rest of the frame.

    A later object is accepted if it is of a cell's size, is mostly new, and differs from the
    frame's mean by more than one standard deviation on average. It overwrites earlier ones.
    """
    labels = find(image, Round(diameter_px))
    if rounds == 1:
        return labels
    covered = labels > 0
    z = np.abs(image - image.mean()) / image.std()
    smallest, largest = (limit * diameter_px**2 for limit in _AREA_LIMITS)
    for later in range(rounds - 1):
        if covered.all():
            break
        diameter = diameter_px * _LATER_DIAMETERS[later % len(_LATER_DIAMETERS)]
        blanked = np.where(covered, np.median(image[~covered]), image)
        found = find(blanked, Round(diameter, flow_threshold=0.9, cellprob_threshold=-1.0))
        area, new, total_z = (
            np.bincount(found.ravel(), weights) for weights in (None, ~covered.ravel(), z.ravel())
        )
        accepted = (area < largest) & (new > smallest) & (new > area / 2) & (total_z > area)
        labels = np.where(accepted[found] & (found > 0), found + labels.max(), labels)
        covered |= found > 0
        if new[1:].sum() <= 1:
            break
    kept = np.bincount(labels.ravel()) >= _SMALLEST_REMNANT_PX
    kept[0] = False
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint32)[labels])
