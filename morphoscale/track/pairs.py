"""The linkage of UPSIDE (Nguyen et al. 2021): only pairs that leave no room for doubt."""

import numpy as np
from scipy.spatial import KDTree

from morphoscale.arrays import Floats, Ints
from morphoscale.track.cells import FrameCells
from morphoscale.track.settings import TrackSettings


class PairTracker:
    """Links isolated cells to their only near successor. It knows no divisions and no gaps."""

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._last: Floats | None = None
        self._parents = [np.empty(0, np.int64)]
        self._rows = 0

    def skip(self) -> None:
        """Pass a frame without cells."""
        self._last = None

    def link(self, cells: FrameCells, shift: Floats) -> None:
        """Add a frame whose content moved by `shift` since the last."""
        parent = np.full(len(cells.label), -1)
        if self._last is not None:
            before, after = sure_pairs(self._last + shift, cells.centre, self._settings)
            parent[after] = before + self._rows - len(self._last)
        self._parents.append(parent)
        self._rows += len(parent)
        self._last = cells.centre

    def parents(self) -> Ints:
        """The parent's row of every cell so far, or -1."""
        return np.concatenate(self._parents)


def sure_pairs(before: Floats, after: Floats, settings: TrackSettings) -> tuple[Ints, Ints]:
    """The rows of linked cells among two frames' (n, 2) centres."""
    # A neighbour that does not exist is infinitely far.
    to_neighbour = KDTree(before).query(before, 2)[0][:, 1]
    distances, nearest = KDTree(after).query(before, 2)
    sure = np.flatnonzero(
        (to_neighbour > settings.pair_isolation_px)
        & (distances[:, 0] < settings.pair_step_px)
        & (distances[:, 1] > settings.pair_rival_px)
    )
    chosen = nearest[sure, 0]
    uncontested = np.bincount(chosen)[chosen] == 1
    return sure[uncontested], chosen[uncontested]
