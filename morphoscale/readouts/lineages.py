"""One field's cells as tracks and families: who came from whom, who divided and who died."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.links import LINK_COLUMNS, parent_rows, track_ids

COLUMNS = (*LINK_COLUMNS, "time_h", "y", "x", "drift_y", "drift_x", "on_edge", "dead")
"""What `Lineages.of` reads. It does without any but the links."""
UNEVEN = 0.2
"""A step is left out of the motion if its time is this far from the usual interval."""


@dataclass(frozen=True)
class Lineages:
    """Members have an entry for each row of the cell table, unless they say "each track"."""

    frame: Ints
    clock: Floats
    """For each frame, its time in usual intervals."""
    position: Floats
    """(y, x), with the stage's drift removed."""
    parent: Ints
    on_edge: Bools
    flagged_dead: Bools

    @classmethod
    def of(cls, cells: pd.DataFrame, n_frames: int = 0) -> Self:
        """From a table that is sorted by frame and label."""

        def column(name: str, absent: float = 0) -> Floats:
            if name not in cells:
                return np.full(len(cells), absent)
            return np.asarray(cells[name].to_numpy(float, na_value=np.nan))

        frame = cells["frame"].to_numpy(np.int64)
        axes = [column(axis, np.nan) + column(f"drift_{axis}") for axis in "yx"]
        clock = _clock(frame, column("time_h", np.nan), max(n_frames, frame.max(initial=0) + 1))
        flags = column("on_edge") == 1, column("dead") == 1
        return cls(frame, clock, np.column_stack(axes), parent_rows(cells), *flags)

    @cached_property
    def time(self) -> Floats:
        return self.clock[self.frame]

    @cached_property
    def track(self) -> Ints:
        """From 0, in the order in which they start."""
        return track_ids(self.parent) - 1

    @cached_property
    def first(self) -> Ints:
        """For each track, its first row."""
        return np.unique(self.track, return_index=True)[1]

    @cached_property
    def last(self) -> Ints:
        """For each track, its last row; or, if the cell dies, the first in which it is dead."""
        return np.maximum(self._last_where(self.alive[self.parent]), self.first)

    @cached_property
    def mother(self) -> Ints:
        """For each track, the track that divided to give it, or -1."""
        row = self.parent[self.first]
        return np.where(row >= 0, self.track[row], -1)

    @cached_property
    def ancestry(self) -> tuple[Ints, Ints]:
        """For each track, the founder of its lineage, and the divisions since."""
        founder, generation = np.arange(len(self.first)), np.zeros(len(self.first), np.int64)
        while (has_mother := self.mother[founder] >= 0).any():
            founder = np.where(has_mother, self.mother[founder], founder)
            generation += has_mother
        return founder, generation

    @cached_property
    def alive(self) -> Bools:
        """A cell that is flagged dead, and later is not, had only rounded up."""
        last_live = self._last_where(~self.flagged_dead)
        has_live_daughter = np.isin(np.arange(len(last_live)), self.mother[last_live >= 0])
        rows = np.arange(len(self.frame))
        return np.asarray((rows <= last_live[self.track]) | has_live_daughter[self.track])

    @cached_property
    def usable(self) -> Bools:
        """Whether the cell's outline and position can be trusted."""
        return ~(self.on_edge | self.flagged_dead)

    @cached_property
    def at_risk(self) -> Floats:
        """How long a live cell was followed further, and could be seen to divide or die."""
        linked = np.flatnonzero(self.parent >= 0)[::-1]
        time = np.zeros(len(self.frame))
        time[self.parent[linked]] = self.time[linked] - self.time[self.parent[linked]]
        return time * self.alive

    @cached_property
    def divides(self) -> Bools:
        """True in a mother's last frame. A cell that falls into dead pieces has not divided."""
        return (self._children(self.parent) > 1) & self._has_live_child

    @cached_property
    def dies(self) -> Bools:
        """True in a cell's last frame alive."""
        return (self.at_risk > 0) & ~self._has_live_child

    @cached_property
    def age(self) -> Floats:
        """The time since the mother was last seen; NaN if the birth was not."""
        row = self.parent[self.first]
        return self.time - np.where(row >= 0, self.time[row], np.nan)[self.track]

    @cached_property
    def previous(self) -> Ints:
        """The row one usual interval earlier in the same track, if both are usable; else -1."""
        parent, placed = self.parent, self.usable & np.isfinite(self.position).all(axis=1)
        is_step = (parent >= 0) & (self.track[parent] == self.track) & placed & placed[parent]
        is_step &= self.frame[parent] + 1 == self.frame
        return np.where(is_step & (np.abs(self.time - self.time[parent] - 1) <= UNEVEN), parent, -1)

    @cached_property
    def _has_live_child(self) -> Bools:
        return self._children(self.parent[self.alive]) > 0

    def _children(self, parents: Ints) -> Ints:
        return np.bincount(parents[parents >= 0], minlength=len(self.frame))

    def _last_where(self, chosen: Bools) -> Ints:
        rows = np.full(len(self.first), -1)
        np.maximum.at(rows, self.track[chosen], np.flatnonzero(chosen))
        return rows


def usual_interval_h(frame: Ints, time_h: Floats) -> float | None:
    """The median time from one frame to the next, if the cells have times."""
    frames, times = _timed_frames(frame, time_h)
    return float(np.median(np.diff(times) / np.diff(frames))) if len(frames) > 1 else None


def _timed_frames(frame: Ints, time_h: Floats) -> tuple[Ints, Floats]:
    rows = np.flatnonzero(np.diff(frame, prepend=-1).astype(bool) & np.isfinite(time_h))
    return frame[rows], time_h[rows]


def _clock(frame: Ints, time_h: Floats, n_frames: int) -> Floats:
    even = np.arange(n_frames, dtype=float)
    if not (interval_h := usual_interval_h(frame, time_h)):
        return even
    frames, times = _timed_frames(frame, time_h)
    return np.asarray(even + np.interp(even, frames, times / interval_h - frames).round(6))
