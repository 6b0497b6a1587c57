"""How far a network's masks can be trusted, judged without any truth."""

from collections.abc import Iterable

import numpy as np

from morphoscale.arrays import Image, Labels
from morphoscale.segment.choice import Segmenter
from morphoscale.segment.examples import resize_labels
from morphoscale.segment.prepare import clean, frame_side, resize
from morphoscale.segment.scores import MatchCounts, match_outlines
from morphoscale.segment.tiles import middle

SIDE_PX = 640
"""The middle of each frame that is used, at the working size."""

SECOND_ZOOM = 0.75


def mask_trust(agreement: MatchCounts) -> float:
    """A rough F1 against the truth. The two views share mistakes, so their own F1 flatters."""
    return agreement.f1**2


def mask_agreement(
    segmenter: Segmenter, frames: Iterable[tuple[Image, Labels]], diameter_px: float
) -> MatchCounts:
    """How many of the frames' cells are found again once the frames are turned and shrunk.

    Cells that the network was guessing at come out differently.
    """
    counts, side = MatchCounts(), frame_side(SIDE_PX, diameter_px)
    for image, labels in frames:
        part = clean(middle(image, side))
        smaller = resize(part, tuple(max(1, round(SECOND_ZOOM * n)) for n in part.shape))
        (again,) = segmenter.segment([np.rot90(smaller)], diameter_px)
        # The tips of cells that the window cuts are only in the whole frame's labels.
        inner, rim = np.zeros(part.shape, bool), max(1, round(diameter_px / 3))
        inner[rim:-rim, rim:-rim] = True
        again = resize_labels(np.rot90(again, -1), part.shape)
        counts += match_outlines(middle(labels, side), again, inner)
    return counts
