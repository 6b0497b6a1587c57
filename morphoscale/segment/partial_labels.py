"""Learning from frames in which a person has outlined only some of the cells.

The other cells must not be taught as background. The network's own view of them stands in, at a
low weight, and is renewed once it has learnt from the person's.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Bools, Labels
from morphoscale.segment.fit import Schedule
from morphoscale.segment.model_file import Model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.scores import consecutive
from morphoscale.segment.training_data import LabelledFrame, learn

OWN_VIEW_WEIGHTS = (0.05, 0.3)
"""In each round, beside a weight of 1 for the person's cells."""

LEAST_COVERED = 0.2
"""The share of a found cell that outlines must cover for it to count as outlined."""

MOST_LEFT_OUT = 0.2
"""The share of the found cells' area without outlines that a wholly labelled frame may have."""

PARTIAL_LEARNING_RATE = 3e-4
"""With few cells to learn from, a faster network forgets what it knew."""

RIM = 0.12
"""In diameters. An outline also tells that this much around it is not that cell."""


def as_far_as_labelled(frame: LabelledFrame, found: Labels) -> LabelledFrame:
    """The frame to score on. If it is partly labelled, cells found elsewhere are no errors."""
    return replace(frame, known=frame.labels > 0) if _is_partial(frame.labels, found) else frame


def learn_from_masks(
    frames: Sequence[LabelledFrame],
    diameter_px: float,
    start: Model | None,
    schedule: Schedule,
    *,
    on_step: Callable[[], object] = lambda: None,
) -> Model:
    """Fit a network to frames that are labelled wholly or in part."""
    images, model = [frame.image for frame in frames], start
    finds_cells = start and start.stain_threshold is None
    guide = NetworkSegmenter(model_bytes(start) if start and finds_cells else BUILTIN_WEIGHTS)
    rounds = len(OWN_VIEW_WEIGHTS)
    for done, weight in enumerate(OWN_VIEW_WEIGHTS):
        found = guide.segment(images, diameter_px)
        if finds_cells and all(map(_is_partial, (frame.labels for frame in frames), found)):
            schedule = replace(schedule, learning_rate=PARTIAL_LEARNING_RATE)
        filled = [_filled(*pair, weight, diameter_px) for pair in zip(frames, found, strict=True)]
        part = replace(schedule, steps=(schedule.steps + done) // rounds, seed=schedule.seed + done)
        model = learn(filled, diameter_px, model, part, on_step=on_step)
        guide = NetworkSegmenter(model_bytes(model))
    assert model
    return model


def _is_partial(labels: Labels, found: Labels) -> bool:
    """Whether the labels leave out many of the cells that a segmenter has `found`."""
    return bool(np.sum(_left_out(labels, found)) > MOST_LEFT_OUT * np.count_nonzero(found))


def _left_out(labels: Labels | Bools, found: Labels) -> Bools:
    covered = np.bincount(found.ravel(), labels.ravel() > 0)
    left_out: Bools = (covered < LEAST_COVERED * np.bincount(found.ravel()))[found] & (found > 0)
    return left_out


def _filled(
    frame: LabelledFrame, found: Labels, weight: float, diameter_px: float
) -> LabelledFrame:
    """The frame with the found cells that the person left out, if they left out many.

    A frame's `known` says where they looked: what has no outline there is bare ground.
    """
    given = consecutive(frame.labels)
    # A network that misses the outlined cells would miss the others too, and cannot tell.
    blind = np.count_nonzero(found[given > 0]) < np.count_nonzero(given) / 2
    if frame.known is None and not (blind or _is_partial(given, found)):
        return frame
    sure = given > 0 if frame.known is None else frame.known > 0
    others = found * (_left_out(sure, found) & ~sure)
    # What an outline cuts from a found cell goes to what lies nearest: a neighbour, or the ground.
    corrected = sure | ((found > 0) & (others == 0))
    nearest = ndimage.distance_transform_edt(corrected, return_distances=False, return_indices=True)
    others = others[tuple(nearest)]
    labels = np.where(sure, given, (others > 0) * (others + given.max()))
    near = (ndimage.distance_transform_edt(given == 0) <= RIM * diameter_px) & given.any()
    return LabelledFrame(frame.image, labels, np.where(near | sure, 1, weight * ~corrected))
