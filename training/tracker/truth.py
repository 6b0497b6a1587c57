"""Which of the events that the tracker proposes really happened, when the masks are imperfect."""

import numpy as np
from scipy import sparse

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.mistakes import partners
from morphoscale.track.rounding import CLEARLY_ROUNDED, LATEST_PARTING, last_rounding
from morphoscale.track.tracklets import Tracklets

PROMPTLY = 4
"""Daughters whose masks part more frames than this after their birth are called too late, unless
their mother was seen to round up."""


class Truth:
    """What each mask of a movie holds. Methods take rows, counted through the movie."""

    def __init__(self, content: sparse.csr_array, frame: Ints, mothers: dict[int, int]) -> None:
        """`content` is (masks, true tracks), in pixels."""
        self._frame, tracks = frame, content.shape[1]
        self._mother = np.zeros(tracks, np.int64)
        self._mother[list(mothers)] = list(mothers.values())
        self._owner = content.argmax(axis=1)
        self._root = content.multiply(1 / content.sum(axis=1).clip(min=1)[:, None]).sqrt().tocsr()
        to_mother = sparse.csr_array(
            (np.ones(tracks), (np.arange(tracks), self._mother)), (tracks, tracks)
        )
        self._ancestry = self._root + (self._root.power(2) @ to_mother).sqrt()
        held = content.tocoo()
        self._born = np.full(tracks, len(frame))
        np.minimum.at(self._born, held.col, frame[held.row])

    def kinship(self, old: Ints, new: Ints) -> Floats:
        """1 if a later mask holds just what an earlier one did, or its daughters. 0.7 for half."""
        return self._root[old].multiply(self._ancestry[new]).sum(axis=1)

    def is_fork(self, mother: Ints, a: Ints, b: Ints, within: int = PROMPTLY) -> Bools:
        """Whether two masks hold newborn sisters, and the earlier one held them or their mother."""
        first, second = self._owner[a], self._owner[b]
        sisters = (first != second) & (self._mother[first] == self._mother[second])
        young = self._frame[a] - np.minimum(self._born[first], self._born[second]) <= within
        kin = np.minimum(self.kinship(mother, a), self.kinship(mother, b)) > 0.45
        return sisters & (self._mother[first] > 0) & young & kin

    def happened(self, kind: str, rows: Ints, cells: Tracklets) -> Bools:
        """For the kinds of event that explain a tracklet's start."""
        if kind == "division":
            rounding = last_rounding(cells, rows[:, 0])
            late = self.is_fork(rounding.row, rows[:, 1], rows[:, 2], LATEST_PARTING)
            return self.is_fork(*rows.T) | (late & (rounding.ball > CLEARLY_ROUNDED))
        end, start = rows[:, :2].T
        before, after = partners(cells, end, start)
        was, becomes, beside_before, beside_after = (
            np.where(each >= 0, self._owner[each], 0) for each in (end, start, before, after)
        )
        if kind == "split":
            # Sisters who share a mask again at once look the same, and doubt means no division.
            mother = cells.source[start]
            brief = self._frame[end] - self._frame[mother] < PROMPTLY
            unseen = self.is_fork(mother, after, start) & ~last_rounding(cells, mother).is_mitosis
            return (becomes == beside_after) & (was == beside_before) | (brief & unseen)
        if kind == "gap":
            return (was == becomes) & (was > 0)
        two = (was != beside_before) & (becomes != beside_after)
        return two & ((was == becomes) | (was == beside_after) | (becomes == beside_before))
