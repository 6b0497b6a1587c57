"""Links that a tracker has probably swapped with a neighbour's.

A switch of state changes a cell's looks, and so does a wrong link. They differ in that after a
wrong link the cell is where, and what, another cell was. So a link is doubted only if exchanging it
with a neighbour's would fit both far better.
"""

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.dynamics.hmm.emissions import TAILS
from morphoscale.dynamics.hmm.lineages import Lineages

ODDS = 6.0
"""Nats against a swap, before its cells are looked at."""
SWITCH = 6.0
"""Nats: the most that a change of looks counts for, since a switch of state would explain it."""
NEIGHBOURS = 3
FEWEST_LINKS = 20


def swapped_links(cells: Lineages, places: Floats, frames: Ints) -> Bools:
    """For each cell, whether its link is doubted. `places` are (cells, 2), and may be NaN."""
    swapped, placed = np.zeros(len(frames), bool), np.isfinite(places.sum(axis=1))
    ends = cells.followed[placed[cells.followed] & placed[cells.parent[cells.followed]]]
    if len(ends) < FEWEST_LINKS:
        return swapped
    steps = places[ends] - places[cells.parent[ends]]
    places = places - _drift(steps, frames[ends], frames.max() + 1)[frames]
    costs = _Costs(cells, places, ends)
    # Most links are too good for any exchange to gain on them.
    odd = ends[np.add(*costs.of(cells.parent[ends], ends)) > costs.usual + ODDS / 2]
    if len(odd) == 0:
        return swapped

    rows = np.flatnonzero(placed & cells.seen)
    apart = 10 * np.ptp(places[rows], axis=0).sum() + 1
    points = np.column_stack([places, frames * apart])
    tree = KDTree(points[rows], balanced_tree=False, compact_nodes=False)
    _, nearest = tree.query(points[odd] - [0, 0, apart], NEIGHBOURS)
    rivals, odd = rows[nearest.ravel()], odd.repeat(NEIGHBOURS)
    real = (frames[rivals] == frames[odd] - 1) & (rivals != cells.parent[odd])
    rivals, odd = rivals[real], odd[real]

    child = np.full(len(frames), -1)
    child[cells.parent[ends]] = ends
    theirs, ours = child[rivals], cells.parent[odd]
    gain = costs.gain(ours, rivals, odd) + np.where(theirs < 0, 0, costs.gain(rivals, ours, theirs))
    swapped[odd[gain > ODDS]] = swapped[theirs[(gain > ODDS) & (theirs >= 0)]] = True
    return swapped


def _drift(steps: Floats, frames: Ints, n_frames: int) -> Floats:
    """(frames, 2): how far the whole field has moved. A swap's two steps cancel in it."""
    counts = np.bincount(frames, minlength=n_frames)
    means = [np.bincount(frames, along, n_frames) / counts.clip(1) for along in steps.T]
    return np.cumsum(np.where(counts >= FEWEST_LINKS // 2, means, 0).T, axis=0)


class _Costs:
    """Minus the log-likelihood of a link, from its step and from its change of looks."""

    def __init__(self, cells: Lineages, places: Floats, ends: Ints) -> None:
        some = ends[:: len(ends) // 2000 + 1]
        starts, self._places, self._looks = cells.parent[some], places, cells.looks
        squares = np.sum((places[some] - places[starts]) ** 2, axis=1)
        # Nine in ten normal steps are shorter than the root of 4.6 variances.
        self._variance = np.quantile(squares, 0.9) / 4.6 + 1e-12
        changes = np.abs(cells.looks[:, some] - cells.looks[:, starts])
        self._scales = 1.48 * np.median(changes, axis=1, keepdims=True) + 1e-6
        self.usual = np.median(np.add(*self.of(starts, some)))

    def of(self, starts: Ints, ends: Ints) -> tuple[Floats, Floats]:
        steps = self._places.take(ends, axis=0) - self._places.take(starts, axis=0)
        changes = (self._looks.take(ends, axis=1) - self._looks.take(starts, axis=1)) / self._scales
        of_looks = (TAILS + len(changes)) / 2 * np.log1p(np.sum(changes**2, axis=0) / TAILS)
        return np.einsum("ij,ij->i", steps, steps) / (2 * self._variance), of_looks

    def gain(self, parents: Ints, others: Ints, ends: Ints) -> Floats:
        """From giving the cells at `ends` other parents."""
        (step, looks), (other_step, other_looks) = self.of(parents, ends), self.of(others, ends)
        return np.asarray(step - other_step + np.minimum(looks - other_looks, SWITCH))
