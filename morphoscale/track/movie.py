"""Tracking one field from start to end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels
from morphoscale.track.copperman import CoppermanTracker
from morphoscale.track.costs import Costs, load_costs
from morphoscale.track.deaths import call_deaths
from morphoscale.track.drift import Shift, stage_steps
from morphoscale.track.first_pass import find_tracklets, match_frames
from morphoscale.track.lineage import explain, join_tracklets, link_probability
from morphoscale.track.links import track_ids
from morphoscale.track.pairs import PairTracker
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch, cell_offsets, observe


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
    link_probability: Floats
    """The chance that the parent is right. NaN without one, and from the papers' trackers."""
    dead: Bools
    """From the frame of a cell's death on. The papers' trackers call none."""


def track_movie(
    frames: Iterable[tuple[Image, Labels] | None], scales: TrackScales, settings: TrackSettings
) -> Tracks:
    """Measure the drift and link the cells. None stands for a missed scan.

    Frames are read once, in order, and no more than two are held.
    """
    return link_movie(observe(frames, scales, settings), scales, settings)


def link_movie(
    movie: Stretch,
    scales: TrackScales,
    settings: TrackSettings,
    interval_min: float | None = None,
    costs: Costs | None = None,
) -> Tracks:
    """Link the cells of a whole movie, from what was observed of it."""
    labels = [np.empty(0, np.int64) if cells is None else cells.label for cells in movie.cells]
    frame = np.repeat(np.arange(len(labels), dtype=np.int32), [len(each) for each in labels])
    label = np.concatenate([np.empty(0, np.int64), *labels]).astype(np.uint32)
    shifts = movie.all_shifts(scales)
    offsets, gap = cell_offsets(shifts), settings.max_gap_frames
    drift, dead = _drift(movie, shifts), np.zeros(len(label), bool)
    if settings.tracker == "lineage" and len(label):
        costs = costs or load_costs()
        steps = match_frames(movie.cells, offsets, scales, gap, costs, movie.memos)
        cells = find_tracklets(steps, scales)
        parent, share = join_tracklets(cells, explain(cells, gap, costs), gap)
        probability = link_probability(cells, parent, share, costs)
        if settings.deaths:
            place = cells.place + (offsets + drift)[frame]
            dead = call_deaths(cells, parent, place, interval_min)
    else:
        parent = _as_published(movie, offsets, settings)
        probability = np.full(len(label), np.nan, np.float32)
    return Tracks(
        drift,
        frame,
        label,
        parent_frame=np.where(parent >= 0, frame[parent], -1),
        parent_label=np.where(parent >= 0, label[parent], 0),
        track_id=track_ids(parent),
        link_probability=probability,
        dead=dead,
    )


def _as_published(movie: Stretch, offsets: Floats, settings: TrackSettings) -> Ints:
    """Each cell's parent row by one of the papers' trackers, which close no gaps."""
    tracker = (CoppermanTracker if settings.tracker == "copperman" else PairTracker)(settings)
    for cells, shift in zip(movie.cells, np.diff(offsets, axis=0, prepend=0), strict=True):
        if cells is not None and len(cells.label):
            tracker.link(cells, shift)
        else:
            tracker.skip()
    return tracker.parents()


def _drift(movie: Stretch, shifts: Sequence[Shift | None]) -> Floats:
    steps = np.zeros((len(shifts), 2))
    steps[[shift is not None for shift in shifts]] -= stage_steps(list(filter(None, shifts)))
    drift = steps.cumsum(axis=0)
    drift[[cells is None for cells in movie.cells]] = np.nan
    return drift
