"""The `lineage` tracker's memory: which tracks are open, and what became of them."""

from dataclasses import replace

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.track.cells import Cells, gather
from morphoscale.track.matching import Ends, Matching, fresh_ends, match_cells
from morphoscale.track.settings import TrackScales


class LineageTracker:
    def __init__(self, scales: TrackScales, max_gap_frames: int) -> None:
        self._scales = scales
        self._max_gap = max_gap_frames
        self._ends: Ends | None = None
        self._row = np.empty(0, np.int64)
        self._unseen = np.empty(0, np.int64)
        self._parent: list[int] = []

    def skip(self) -> None:
        if self._ends is not None:
            self._ends = replace(self._ends, age=self._ends.age + 1)
            if self._ends.age.min() > self._max_gap + 1:
                self._ends = None

    def parents(self) -> Ints:
        return np.array(self._parent, np.int64)

    def link(self, cells: Cells, shift: Floats) -> None:
        n = len(cells.label)
        row = len(self._parent) + np.arange(n)
        new = fresh_ends(cells, np.zeros(2), self._scales)
        if self._ends is None:
            self._parent += [-1] * n
            self._ends, self._row = new, row
            return
        ends = replace(self._ends, move=self._ends.move + shift)
        matching = match_cells(ends, cells, shift, self._scales)
        parent = np.full(n, -1)
        i, j = matching.links.T
        parent[j] = self._row[i]
        step = (cells.centre[j] - ends.cells.centre[i] - matching.move[i]) / ends.age[i, None]
        new.velocity[j] = step
        new.variance[j] = 0.6 * ends.variance[i] + 0.4 * np.minimum(
            (step**2).sum(axis=1) / 2, 9 * ends.variance[i] + self._scales.step_px**2
        )
        m, a, b = matching.divisions.T
        parent[a] = parent[b] = self._row[m]
        new.partner[a], new.partner[b] = b, a
        waiting = ends.age <= self._max_gap
        waiting[i] = waiting[m] = False
        keep = np.ones(n, bool)
        lost = np.ones(len(waiting), bool)
        partner = np.full(len(waiting), -1)
        move = matching.move.copy()
        old_row = self._row.copy()
        for p, q, merged in matching.merges:
            if ends.cells.area[p] < ends.cells.area[q]:
                p, q = q, p
            parent[merged] = self._row[p]
            sisters = (
                ends.partner[p] == q and self._parent[self._row[p]] == self._parent[self._row[q]]
            )
            if sisters:
                self._parent[self._row[q]] = -1
            if sisters or not (waiting[p] and waiting[q]):
                waiting[p] = waiting[q] = False
                continue
            keep[merged] = lost[p] = lost[q] = False
            partner[p], partner[q] = q, p
            old_row[p] = row[merged]
            pair = [p, q]
            move[pair] += cells.centre[merged] - np.average(
                ends.cells.centre[pair] + move[pair], axis=0, weights=ends.cells.area[pair]
            )
        self._parent += parent.tolist()
        old = Ends(ends.cells, move, ends.velocity, ends.variance, ends.age + 1, lost, partner)
        k, w = np.flatnonzero(keep), np.flatnonzero(waiting)
        fields = {
            f: np.concatenate([getattr(new, f)[k], getattr(old, f)[w]])
            for f in ("move", "velocity", "variance", "age", "lost")
        }
        partner = np.concatenate(
            [
                np.where(new.partner >= 0, np.cumsum(keep)[new.partner] - 1, -1)[k],
                np.where(partner >= 0, len(k) + np.cumsum(waiting)[partner] - 1, -1)[w],
            ]
        )
        self._ends = Ends(gather((cells, k), (ends.cells, w)), partner=partner, **fields)
        self._row = np.concatenate([row[k], old_row[w]])
