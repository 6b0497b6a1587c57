"""Tracking one field from start to end, a frame at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Floats, Image, Ints, Labels
from morphoscale.track.copperman import CoppermanTracker
from morphoscale.track.drift import Shift, View, measure_shift, stage_steps, view_frame
from morphoscale.track.lineage import LineageTracker
from morphoscale.track.links import track_ids
from morphoscale.track.pairs import PairTracker
from morphoscale.track.settings import TrackScales, TrackSettings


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
    tracker = _tracker(scales, settings)
    stage = _Stage(scales)
    labels = []
    for pixels in frames:
        view = None if pixels is None else view_frame(*pixels, settings.drift)
        stage.add(view)
        labels.append(np.empty(0, np.int64) if view is None else view.cells.label)
        if view is not None and len(view.cells.label):
            tracker.link(view.cells, stage.take_shift_of_cells())
        else:
            tracker.skip()
    frame = np.repeat(np.arange(len(labels), dtype=np.int32), [len(each) for each in labels])
    label = np.concatenate([np.empty(0, np.int64), *labels]).astype(np.uint32)
    parent = tracker.parents()
    return Tracks(
        stage.drift(),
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


class _Stage:
    """Follows the stage from frame to frame, past missed scans and blank frames."""

    def __init__(self, scales: TrackScales) -> None:
        self._scales = scales
        self._reference: View | None = None
        self._shifts: dict[int, Shift] = {}
        self._scanned: list[bool] = []
        self._untaken = np.zeros(2)

    def add(self, view: View | None) -> None:
        """Measure a frame against the last one that was of use."""
        self._scanned.append(view is not None)
        if view is None:
            return
        if self._reference is not None:
            shift = measure_shift(self._reference, view, self._scales)
            if len(self._reference.cells.label) and shift is None:
                return
            if shift is not None:
                self._shifts[len(self._scanned) - 1] = shift
                self._untaken += shift.cells
        self._reference = view

    def take_shift_of_cells(self) -> Floats:
        """How far the cells have moved together since this was last asked."""
        shift, self._untaken = self._untaken, np.zeros(2)
        return shift

    def drift(self) -> Floats:
        """See `Tracks.drift`."""
        steps = np.zeros((len(self._scanned), 2))
        steps[list(self._shifts)] -= stage_steps(list(self._shifts.values()))
        drift = steps.cumsum(axis=0)
        drift[np.logical_not(self._scanned)] = np.nan
        return drift
