"""Finding a cell again in a field's table, by where it was."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Labels
from morphoscale.corrections.correction import Anchor, NotApplicableError
from morphoscale.track.cells import find_cells

PLACE = ["frame", "label", "y", "x", "area_px"]

NEAR = 0.5
"""How far a cell's centre may be from where it was, in its radii."""
ALIKE = 1.5
"""And by what factor its area may differ. Two cells in one mask, or half a cell, differ by more."""
_SAME_PX = 1e-3


class Places:
    """Of a table with the `PLACE` columns, sorted by frame."""

    def __init__(self, cells: pd.DataFrame) -> None:
        self._frame = cells["frame"].to_numpy(np.int64)
        self._centre, self._area = cells[["y", "x"]].to_numpy(float), cells["area_px"].to_numpy()

    def find(self, anchor: Anchor) -> int:
        """The row of the anchor's cell; -1 if there is none, or if several could be it."""
        first, last = np.searchsorted(self._frame, [anchor.frame, anchor.frame + 1])
        distance = np.hypot(*(self._centre[first:last] - (anchor.y, anchor.x)).T)
        fits = distance < _SAME_PX
        if anchor.area_px:
            ratio = self._area[first:last] / anchor.area_px
            near = distance <= NEAR * np.sqrt(anchor.area_px / np.pi)
            near &= (ratio < ALIKE) & (ratio > 1 / ALIKE)
            fits = fits & near if near.sum() > 1 else near
        return int(first + fits.argmax()) if fits.sum() == 1 else -1

    def require(self, anchor: Anchor) -> int:
        if (row := self.find(anchor)) < 0:
            raise NotApplicableError(f"No one cell is like the one that was at {anchor}.")
        return row


def anchors_of(cells: pd.DataFrame, *, has_masks: bool) -> tuple[Anchor, ...]:
    return tuple(
        Anchor(frame=frame, y=y, x=x, area_px=area_px if has_masks else None)
        for frame, _, y, x, area_px in cells[PLACE].itertuples(index=False)
    )


def places_in(labels: Labels, frame: int) -> pd.DataFrame:
    """The `PLACE` columns of a label image's cells."""
    cells = find_cells(labels)
    columns = np.int32(frame), cells.label, *cells.centre.T, cells.area
    return pd.DataFrame(dict(zip(PLACE, columns, strict=True)))
