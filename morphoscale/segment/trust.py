"""How far a field's masks and tracks can be trusted, judged without any truth."""

from collections.abc import Iterable

import numpy as np

from morphoscale.arrays import Image
from morphoscale.segment.choice import Segmenter
from morphoscale.segment.examples import resize_labels
from morphoscale.segment.prepare import clean, frame_side, resize
from morphoscale.segment.scores import MatchCounts, match_outlines
from morphoscale.segment.tiles import middle

SIDE_PX = 640
"""The middle of each frame that is used, at the working size."""

SECOND_ZOOM = 0.75


def mask_trust(segmenter: Segmenter, images: Iterable[Image], diameter_px: float) -> float:
    """F1 between the cells of the frames, and of the same frames turned and shrunk.

    Cells that the network is guessing at come out differently. It is NaN if neither has any.
    """
    counts = MatchCounts()
    for image in images:
        part = middle(image, frame_side(SIDE_PX, diameter_px))
        smaller = resize(clean(part), tuple(max(1, round(SECOND_ZOOM * n)) for n in part.shape))
        first, second = segmenter.segment([part, np.rot90(smaller)], diameter_px)
        counts += match_outlines(resize_labels(np.rot90(second, -1), part.shape), first)
    return counts.f1 if counts.found + counts.expected else np.nan
