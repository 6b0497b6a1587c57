"""The `lineage` tracker's memory: which tracks are open, and what may have happened to them.

A cell that is not found waits for a few frames. If a neighbour's mask grew over it, that
neighbour's former shape waits too, so that when the mask comes apart both cells are recognised
and no division is needed to explain it.
"""

from dataclasses import fields, replace

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.cells import FrameCells, gather
from morphoscale.track.events import merge_odds
from morphoscale.track.matching import Ends, Matching, as_model, fresh_ends, match_cells
from morphoscale.track.settings import TrackScales

MEMORY = 0.6
"""The weight of a cell's earlier steps in its pace, against its last."""


class LineageTracker:
    """Links each frame to the open tracks by one global assignment."""

    def __init__(self, scales: TrackScales, max_gap_frames: int) -> None:
        self._scales = scales
        self._max_gap = max_gap_frames
        self._ends: Ends | None = None
        self._parent: list[int] = []

    def skip(self) -> None:
        """Pass a frame without cells. It says nothing about any one of them."""
        if self._ends is not None:
            ends = _join((self._ends, self._ends.age <= self._max_gap))
            self._ends = replace(ends, age=ends.age + 1) if len(ends.age) else None

    def link(self, cells: FrameCells, shift: Floats) -> None:
        """Add a frame whose content moved by `shift` since the last."""
        old, new = self._ends, fresh_ends(cells, self._scales)
        new = replace(new, row=new.row + len(self._parent))
        parent = np.full(len(cells.label), -1)
        if old is not None:
            matching = match_cells(old, cells, shift, self._scales)
            for end, *children in (matching.links.T, matching.divisions.T):
                parent[children] = old.row[end]
            _inherit_pace(old, new, matching, self._scales)
            new = _join((new, np.ones(len(parent), bool)), self._waiting(old, new, matching))
        self._parent += parent.tolist()
        self._ends = new

    def parents(self) -> Ints:
        """The parent's row of every cell so far, or -1."""
        return np.array(self._parent, np.int64)

    def _waiting(self, old: Ends, new: Ends, matching: Matching) -> tuple[Ends, Bools]:
        """The old ends, a frame older, and which of them stay open."""
        found = old.row[np.concatenate([matching.links[:, 0], matching.divisions[:, 0]])]
        lost = np.isin(old.row, found, invert=True)
        # Mistakes in segmentation bring as many cells as they take; deaths only take.
        mistakes = self._scales.arrival_rate / self._scales.loss_rate
        # A cell that was overlooked leaves a hole.
        hole = 1 - matching.shared.sum(axis=1) / old.cells.area
        credit = lost * np.minimum(old.credit, hole * mistakes / (1 + mistakes))
        row = old.row.copy()
        former, cell = _former_shapes(old, matching.links)
        credit[former], row[former] = old.credit[former], new.row[cell]
        merges = _merges(matching, new.cells, lost, self._scales)
        for (host, hidden, mask), odds in zip(*merges, strict=True):
            if odds > 1 and self._undo_split(old.row[host], old.row[hidden]):
                credit[hidden] = 0
            else:
                credit[host], row[host] = mistakes * odds / (1 + mistakes * odds) / 2, new.row[mask]
                credit[hidden] = max(credit[hidden], credit[host])
        centre = matching.forecast.centre
        older = replace(old, centre=centre, age=old.age + 1, credit=credit, row=row)
        return older, (credit > 0) & (old.age <= self._max_gap)

    def _undo_split(self, kept: int, piece: int) -> bool:
        """If two cells that have merged were born as sisters just before, they were one cell."""
        for _ in range(max(self._max_gap, 1)):
            if min(self._parent[kept], self._parent[piece]) < 0:
                break
            if self._parent[kept] == self._parent[piece]:
                self._parent[piece] = -1
                return True
            kept, piece = self._parent[kept], self._parent[piece]
        return False


def _inherit_pace(old: Ends, new: Ends, matching: Matching, scales: TrackScales) -> None:
    """Update the new ends from the steps that led to them. Daughters keep no course."""
    links, divisions = matching.links, matching.divisions
    i, j = np.concatenate([links, divisions[:, [0, 1]], divisions[:, [0, 2]]]).T
    step = (new.centre[j] - matching.forecast.centre[i]) / old.age[i, None]
    new.velocity[links[:, 1]] = step[: len(links)]
    # Capped, so that one wrong link does not open a track to many more.
    last = np.minimum(np.mean(step**2, axis=1), 9 * old.variance[i] + scales.step_px**2)
    new.variance[j] = MEMORY * old.variance[i] + (1 - MEMORY) * last


def _former_shapes(old: Ends, links: Ints) -> tuple[Ints, Ints]:
    """The ends that are earlier guesses at a mask that went on whole, and what it went on as."""
    mask = np.unique(old.row, return_inverse=True)[1]
    linked = np.full((len(mask), 2), -1)
    linked[mask[links[:, 0]]] = links
    end, cell = linked[mask].T
    former = np.flatnonzero((end >= 0) & (old.age > old.age[end]))
    return former, cell[former]


def _merges(
    matching: Matching, cells: FrameCells, lost: Bools, scales: TrackScales
) -> tuple[Ints, Floats]:
    """Rows of (linked end, lost end, the linked mask that covers it), and the odds of each."""
    source = np.full(len(cells.label), -1)
    source[matching.links[:, 1]] = matching.links[:, 0]
    covered = matching.shared.max(axis=1) > matching.forecast.cells.area / 3
    hidden = np.flatnonzero(lost & covered)
    mask = matching.near[hidden, matching.shared[hidden].argmax(axis=1)]
    triples = np.column_stack([source[mask], hidden, mask])[source[mask] >= 0]
    return triples, merge_odds(matching.forecast, cells, triples, as_model(scales))


def _join(*parts: tuple[Ends, Bools]) -> Ends:
    """The chosen rows of several sets of ends."""
    columns = {
        field.name: np.concatenate([getattr(ends, field.name)[rows] for ends, rows in parts])
        for field in fields(Ends)[1:]
    }
    return Ends(gather(*((ends.cells, np.flatnonzero(rows)) for ends, rows in parts)), **columns)
