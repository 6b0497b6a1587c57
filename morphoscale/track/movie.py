"""Tracking one field from start to end, a frame at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Image, Ints, Labels
from morphoscale.track.copperman import CoppermanTracker
from morphoscale.track.drift import Shift, stage_steps
from morphoscale.track.lineage import LineageTracker
from morphoscale.track.links import track_ids
from morphoscale.track.pairs import PairTracker
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch, observe


@dataclass(frozen=True)
class Tracks:
    """A field's drift, and one row per cell, sorted by (frame, label)."""

    drift: Floats
    """(frames, 2): add to a position (y, x) to get the first frame's. NaN on a missed scan."""
    frame: Ints
    label: Ints
    parent_frame: Ints
    """-1 for a cell without a parent. Earlier than the frame before across a closed gap."""
    parent_label: Ints
    """0 for a cell without a parent."""
    track_id: Ints
    """From 1. Kept across a gap; each daughter of a division gets a new one."""


def track_movie(
    frames: Iterable[tuple[Image, Labels] | None], scales: TrackScales, settings: TrackSettings
) -> Tracks:
    """Measure the drift and link the cells. None stands for a missed scan.

    Frames are read once, in order, and no more than two are held.
    """
    return link_movie(observe(frames, scales, settings), scales, settings)


def link_movie(movie: Stretch, scales: TrackScales, settings: TrackSettings) -> Tracks:
    """Link the cells of a whole movie, from what was observed of it."""
    tracker, shifts, untaken = _tracker(scales, settings), movie.all_shifts(scales), np.zeros(2)
    for cells, shift in zip(movie.cells, shifts, strict=True):
        untaken = untaken + shift.cells if shift else untaken
        if cells is not None and len(cells.label):
            tracker.link(cells, untaken)
            untaken = np.zeros(2)
        else:
            tracker.skip()
    labels = [np.empty(0, np.int64) if cells is None else cells.label for cells in movie.cells]
    frame = np.repeat(np.arange(len(labels), dtype=np.int32), [len(each) for each in labels])
    label = np.concatenate([np.empty(0, np.int64), *labels]).astype(np.uint32)
    parent = tracker.parents()
    return Tracks(
        _drift(movie, shifts),
        frame,
        label,
        parent_frame=np.where(parent >= 0, frame[parent], -1),
        parent_label=np.where(parent >= 0, label[parent], 0),
        track_id=track_ids(parent),
    )


def _tracker(
    scales: TrackScales, settings: TrackSettings
) -> LineageTracker | CoppermanTracker | PairTracker:
    if settings.tracker == "lineage":
        return LineageTracker(scales, settings.max_gap_frames)
    return CoppermanTracker(settings) if settings.tracker == "copperman" else PairTracker(settings)


def _drift(movie: Stretch, shifts: Sequence[Shift | None]) -> Floats:
    steps = np.zeros((len(shifts), 2))
    steps[[shift is not None for shift in shifts]] -= stage_steps(list(filter(None, shifts)))
    drift = steps.cumsum(axis=0)
    drift[[cells is None for cells in movie.cells]] = np.nan
    return drift
