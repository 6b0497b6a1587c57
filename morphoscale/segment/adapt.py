"""Fit the network to a movie that has no labels, from the cells that it finds there steadily."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from morphoscale.arrays import Image
from morphoscale.segment.averaged import AveragedSegmenter
from morphoscale.segment.consistency import consistency, steady_cells
from morphoscale.segment.fit import Schedule
from morphoscale.segment.model_file import Model, load_model, model_bytes
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS, NetworkSegmenter
from morphoscale.segment.prepare import frame_side
from morphoscale.segment.scores import MatchCounts
from morphoscale.segment.tiles import middle
from morphoscale.segment.training_data import LabelledFrame, learn
from morphoscale.segment.trust import mask_agreement

Clip = Sequence[Image]
"""Three consecutive frames of a field."""

SIDE_PX = 512
"""The middle of each frame that is used, at the working size."""

CHECKED_CLIPS = 4
STEADY_ENOUGH, SURE_ENOUGH = 0.85, 0.9
"""F1 between consecutive frames, and between two views of one. Either one spares a run the work."""
HELD_OUT_EVERY = 3

ADAPTING_STEPS = 150
LEARNING_RATE = 4e-4
LEAST_GAIN = 0.01
LEAST_AREA_KEPT = 0.95
FEWEST_CELLS = 30
"""With fewer steady cells, to learn from or to judge by, chance would decide."""


@dataclass(frozen=True)
class Steadiness:
    """What a segmenter makes of some clips."""

    cells: MatchCounts
    area_px: int

    def improves_on(self, other: "Steadiness") -> bool:
        """Finding fewer cells, or less of them, is an easy way to be consistent, and no gain."""
        return (
            self.cells.f1 >= other.cells.f1 + LEAST_GAIN
            and self.cells.matched >= max(other.cells.matched, FEWEST_CELLS)
            and self.area_px >= LEAST_AREA_KEPT * other.area_px
        )


@dataclass(frozen=True)
class Adaptation:
    """The model to use, and how the first and the fitted one did on the held-out clips."""

    model: Model
    before: Steadiness
    after: Steadiness

    @property
    def kept(self) -> bool:
        return self.after.improves_on(self.before)

    def summary(self) -> str:
        before, after = self.before.cells, self.after.cells
        verdict = "so it is kept" if self.kept else "so the weights stay as they were"
        return (
            f"Fitting the segmenter to these images took the share of cells found again in the "
            f"next frame from {before.f1:.0%} to {after.f1:.0%} on held-out frames, and their "
            f"number from {before.matched:,} to {after.matched:,}, {verdict}."
        )


def adapt(
    start: Model,
    seen: Sequence[Clip],
    held_out: Sequence[Clip],
    diameter_px: float,
    schedule: Schedule,
    on_step: Callable[[], object] = lambda: None,
) -> Adaptation:
    """Learn from the `seen` clips. Unless the `held_out` ones gain by it, `start` comes back."""
    frames = label_by_consistency(start, seen, diameter_px)
    before = steadiness(NetworkSegmenter(model_bytes(start)), held_out, diameter_px)
    unchanged = Model(start.network, diameter_px)
    if sum(len(np.unique(frame.labels)) - 1 for frame in frames) < FEWEST_CELLS:
        return Adaptation(unchanged, before, before)
    schedule = replace(schedule, learning_rate=LEARNING_RATE)
    fitted = learn(frames, diameter_px, start, schedule, on_step=on_step)
    after = steadiness(NetworkSegmenter(model_bytes(fitted)), held_out, diameter_px)
    return Adaptation(fitted if after.improves_on(before) else unchanged, before, after)


def adapt_if_needed(clips: Iterable[Clip], diameter_px: float, seed: int) -> Adaptation | None:
    """Adapt the builtin weights, unless they do well on the first few clips, or there are too few.

    Fast cells look unsteady to any segmenter, so it must also be unsure of single frames.
    """
    clips, builtin = iter(clips), NetworkSegmenter(BUILTIN_WEIGHTS)
    first = _middles(islice(clips, CHECKED_CLIPS), diameter_px)
    if len(first) < HELD_OUT_EVERY:
        return None
    found = [builtin.segment(clip[:2], diameter_px) for clip in first]
    steady = sum((consistency(labels, diameter_px) for labels in found), MatchCounts())
    if steady.f1 >= STEADY_ENOUGH or not steady.matched:
        return None
    frames = [(clip[0], labels[0]) for clip, labels in zip(first, found, strict=True)]
    if mask_agreement(builtin, frames, diameter_px).f1 >= SURE_ENOUGH:
        return None
    seen = [*first, *_middles(clips, diameter_px)]
    held_out = seen[::HELD_OUT_EVERY]
    del seen[::HELD_OUT_EVERY]
    schedule = Schedule(ADAPTING_STEPS, seed=seed)
    return adapt(load_model(BUILTIN_WEIGHTS), seen, held_out, diameter_px, schedule)


def label_by_consistency(
    model: Model, clips: Sequence[Clip], diameter_px: float
) -> list[LabelledFrame]:
    """The middle frame of each clip, with the cells that its neighbours bear out."""
    teacher, frames = AveragedSegmenter(model_bytes(model)), []
    for clip in _middles(clips, diameter_px):
        found = teacher.segment(clip, diameter_px)
        frames.append(LabelledFrame(clip[1], *steady_cells(found, diameter_px)))
    return frames


def steadiness(
    segmenter: NetworkSegmenter, clips: Sequence[Clip], diameter_px: float
) -> Steadiness:
    found = [segmenter.segment(clip, diameter_px) for clip in _middles(clips, diameter_px)]
    cells = sum((consistency(labels, diameter_px) for labels in found), MatchCounts())
    return Steadiness(cells, sum(int(np.count_nonzero(labels)) for labels in found))


def _middles(clips: Iterable[Clip], diameter_px: float) -> list[Clip]:
    return [[middle(image, frame_side(SIDE_PX, diameter_px)) for image in clip] for clip in clips]
