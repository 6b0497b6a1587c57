"""The likeliest mistakes in one field's masks, links and divisions, from its cell table alone.

Real cells do not flicker, double in size for a frame, or vanish into a neighbour. Each such sign
gives a cell a doubt from 0 to 1, which serves to rank it and is not a probability. Sizes are judged
against the field's own, and nothing here knows the well's condition.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.links import LINK_COLUMNS, parent_rows, track_ids

COLUMNS = (
    *LINK_COLUMNS,
    *("y", "x", "drift_y", "drift_x", "area_px", "on_edge", "dead", "link_probability"),
)
"""What is read of the cell table. All but the links and the places may be absent."""

KINDS = ("mask", "link", "division")
LEAST_DOUBT = 0.2

_REACH = 1.5
"""In cell diameters: how far a neighbour may be that a mask merges with or splits from."""
_NEIGHBOURS = 3
_STEPS_ACROSS = 4
_USUAL_SPREAD = 0.1
"""The least change in log area from frame to frame that is put down to the cells themselves."""


@dataclass(frozen=True)
class _Cells:
    frame: Ints
    place: Floats
    """Without drift, in diameters of the median cell."""
    area: Floats
    """As a share of the median cell's."""
    parent: Ints
    children: Ints
    child: Ints
    """The row of an only child, or -1."""
    track: Ints
    inside: Bools
    """Alive and clear of the image's edge, where cells come, go and change size for good reason."""
    starts: Bools
    ends: Bools
    wrong_link: Floats

    @classmethod
    def of(cls, table: pd.DataFrame) -> "_Cells":
        given = table.reindex(columns=list(COLUMNS))
        frame, parent = table["frame"].to_numpy(), parent_rows(table)
        linked, area = np.flatnonzero(parent >= 0), given["area_px"].where(given["area_px"] > 0)
        children, child = np.bincount(parent[linked], minlength=len(frame)), np.full(len(frame), -1)
        child[parent[linked]] = linked
        drift = np.nan_to_num(given[["drift_y", "drift_x"]].to_numpy(float))
        place = table[["y", "x"]].to_numpy() + drift
        if area.notna().any():
            usual = area.median()
        else:  # A table of tracks may have no sizes. A cell is then taken to be a few steps wide.
            steps = np.hypot(*(place[linked] - place[parent[linked]]).T)
            usual = (_STEPS_ACROSS * steps.sum() / max(len(steps), 1)) ** 2 or 1
        inside = ~(given[["on_edge", "dead"]].to_numpy(float) == 1).any(axis=1)
        scanned = np.bincount(frame + 1, minlength=frame[-1] + 3) > 0
        return cls(
            frame,
            place / np.sqrt(4 / np.pi * usual),
            (area / usual).fillna(1).to_numpy(float),
            parent,
            children,
            np.where(children == 1, child, -1),
            track_ids(parent),
            inside,
            starts=inside & (parent < 0) & scanned[frame],
            ends=inside & (children == 0) & scanned[frame + 2],
            wrong_link=np.nan_to_num(1 - given["link_probability"].to_numpy(float)),
        )

    def doubts(self, rows: Ints, values: Floats) -> Floats:
        """For every cell, the greatest of the `values` that are given for its row."""
        doubts = np.zeros(len(self.frame))
        np.maximum.at(doubts, rows, values)
        return doubts

    def growth(self, since: Ints) -> Floats:
        """The log of each cell's area over that of its row in `since`, where both are whole."""
        whole = (since >= 0) & self.inside & self.inside[since]
        return np.where(whole, np.log(self.area / self.area[since]), 0)

    @property
    def before(self) -> Ints:
        """The same cell's row in an earlier frame: a parent that has not divided."""
        return np.where(self.children[self.parent] == 1, self.parent, -1)

    def near(self, rows: Ints, among: Bools, frames_on: int) -> tuple[Ints, Bools]:
        """For each row, its nearest cells `among` those of another frame, and which are there."""
        others = np.flatnonzero(among)
        if not len(others):
            return np.zeros((len(rows), _NEIGHBOURS), int), np.zeros((len(rows), _NEIGHBOURS), bool)
        points = np.column_stack([self.place, 2 * _REACH * self.frame])
        wanted = points[rows] + (0, 0, 2 * _REACH * frames_on)
        tree = KDTree(points[others], balanced_tree=False, compact_nodes=False)
        distance, found = tree.query(wanted, _NEIGHBOURS, distance_upper_bound=_REACH)
        return others[found.clip(max=len(others) - 1)], np.isfinite(distance)


def _taken_up(
    cells: _Cells, loose: Bools, other: Ints, frames_on: int
) -> tuple[Ints, Ints, Floats]:
    """Loose ends of tracks, the neighbour whose change in size best fits each, and how well."""
    rows, gain = np.flatnonzero(loose), (cells.area - cells.area[other]) * (other >= 0)
    hosts, there = cells.near(rows, gain > _USUAL_SPREAD, frames_on)
    lost = cells.area[rows, None]
    fit = there * np.minimum(gain[hosts], lost) / np.maximum(gain[hosts], lost)
    return rows, hosts[np.arange(len(rows)), fit.argmax(axis=1)], fit.max(axis=1)


def _merged(cells: _Cells) -> Floats:
    _, hosts, fit = _taken_up(cells, cells.ends, cells.before, 1)
    return cells.doubts(hosts, 0.6 * fit)


def _split(cells: _Cells) -> Floats:
    rows, _, fit = _taken_up(cells, cells.starts, cells.child, -1)
    return cells.doubts(rows, 0.7 * fit)


def _brief(cells: _Cells) -> Floats:
    length, ended = np.bincount(cells.track), np.bincount(cells.track, cells.ends)
    doubt: Floats = 0.7 * cells.starts * ended[cells.track] / np.sqrt(length[cells.track])
    return doubt


def _size_jump(cells: _Cells) -> Floats:
    before = cells.before
    since, until = cells.growth(before), cells.growth(cells.child)
    spread = max(_USUAL_SPREAD, float(np.quantile(np.abs(since), 0.9)))
    there_and_back = np.minimum(np.abs(since), np.abs(until)) * (since * until > 0)
    return 0.6 * _beyond(there_and_back, spread, spread + np.log(2))


def _odd_size(cells: _Cells) -> Floats:
    """Only where a track is oddest, so that one cell does not fill the list."""
    oddness = cells.inside * np.abs(np.log(cells.area))
    oddest = pd.Series(oddness).groupby(cells.track).idxmax().to_numpy()
    return cells.doubts(oddest, 0.3 * _beyond(oddness[oddest], np.log(2), np.log(6)))


def _weak_link(cells: _Cells) -> Floats:
    # The tracker is surer than it should be on real movies.
    return np.sqrt(cells.wrong_link) * (cells.before >= 0)


def _lost(cells: _Cells) -> Floats:
    rows = np.flatnonzero(cells.ends)
    has_heir = cells.near(rows, cells.starts, 1)[1][:, 0]
    return cells.doubts(rows, np.where(has_heir, 0.6, 0.3))


def _appears(cells: _Cells) -> Floats:
    return 0.4 * cells.starts


def _division(cells: _Cells) -> Floats:
    daughters = np.flatnonzero((cells.parent >= 0) & (cells.before < 0))
    mothers, tracks = cells.parent[daughters], cells.track[daughters]
    cut_short = np.bincount(cells.track, cells.ends)[tracks] / np.bincount(cells.track)[tracks]
    right = np.ones(len(cells.frame))
    np.multiply.at(right, mothers, (1 - np.sqrt(cells.wrong_link[daughters])) * (1 - cut_short / 4))
    return 1 - right * (1 - _off_centre(cells))


def _off_centre(cells: _Cells) -> Floats:
    """Daughters lie on either side of their mother's place. A neighbour taken for one does not."""
    linked, moved = np.flatnonzero(cells.parent >= 0), np.zeros_like(cells.place)
    np.add.at(moved, cells.parent[linked], cells.place[linked] - cells.place[cells.parent[linked]])
    step = np.hypot(*moved.T) / cells.children.clip(min=1)
    usual = float(np.quantile(step, 0.9))
    return 0.7 * (cells.children > 1) * _beyond(step, usual, 2 * usual + 0.2)


def _beyond(value: Floats, low: float, high: float) -> Floats:
    return np.clip((value - low) / (high - low), 0, 1)


class _Sign(NamedTuple):
    kind: str
    reason: str
    doubt: Callable[[_Cells], Floats]


_SIGNS = (
    _Sign("mask", "Two cells in one mask? A neighbour vanished as it grew.", _merged),
    _Sign("mask", "A piece of its neighbour, which shrank as it appeared? Or a daughter?", _split),
    _Sign("mask", "Not a cell? It comes and goes within a few frames.", _brief),
    _Sign("mask", "A wrong outline? Its size jumps for one frame.", _size_jump),
    _Sign("mask", "A wrong outline? It is far from the usual size.", _odd_size),
    _Sign("link", "The same cell as in the frame before? The tracker was unsure.", _weak_link),
    _Sign("link", "Where does it go? Its track ends here.", _lost),
    _Sign("link", "Where does it come from? Its track starts here.", _appears),
    _Sign("division", "Does it divide, and into these two? The signs are weak.", _division),
)


def rank_doubts(cells: pd.DataFrame) -> pd.DataFrame:
    """A field's doubtful cells, the most doubtful first, from rows sorted by frame and label.

    The columns are `frame`, `label`, `y`, `x`, `kind` (mask, link or division), `doubt` and
    `reason`. A cell has a row for each kind, whose signs add up and whose strongest is the reason.
    """
    signs = np.zeros((len(_SIGNS), 0))
    if len(cells):
        known = _Cells.of(cells)
        signs = np.array([sign.doubt(known) for sign in _SIGNS])
    kinds, reasons = np.array([sign[:2] for sign in _SIGNS], object).T
    parts = []
    for kind in KINDS:
        own = signs[kinds == kind]
        doubt = 1 - np.prod(1 - own, axis=0)
        rows = np.flatnonzero(doubt > LEAST_DOUBT)
        reason = reasons[kinds == kind][own[:, rows].argmax(axis=0)]
        found = cells[["frame", "label", "y", "x"]].iloc[rows]
        parts.append(found.assign(kind=kind, doubt=doubt[rows], reason=reason))
    return pd.concat(parts).sort_values("doubt", ascending=False, kind="stable", ignore_index=True)
