"""Where a field's cells have been, with the stage's drift taken out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from morphoscale.arrays import Floats, Ints
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore
from morphoscale.track.links import LINK_COLUMNS, previous_rows

TRAIL_FRAMES, TILE_TRAIL_FRAMES = 24, 8
"""In a picture of a field, and in one of a single cell."""


class Movie(NamedTuple):
    field: FieldStore
    frames: pd.DataFrame
    """Its readable frames, indexed by number: drift_y, drift_x."""


@dataclass(frozen=True)
class Tracks:
    key: FieldKey
    cells: pd.DataFrame
    """The links, `y`, `x`, `state` (0: none) and the columns asked for, NaN if there are none."""
    previous: Ints
    steady: Floats
    """(cells, 2): the positions without the drift."""

    @classmethod
    def read(cls, movie: Movie, columns: Iterable[str] = ()) -> Self:
        wanted = list(dict.fromkeys(["y", "x", "state", *LINK_COLUMNS, *columns]))
        cells = movie.field.cells(wanted).reindex(columns=wanted)
        cells["state"] = cells["state"].fillna(0).astype(int)
        drift = movie.frames.reindex(cells["frame"]).fillna(0).to_numpy()
        steady = cells[["y", "x"]].to_numpy(float) + drift
        return cls(movie.field.key, cells, previous_rows(cells), steady)

    def histories(self, ends: Ints, length: int) -> Ints:
        """(ends, length) rows, oldest first, and -1 before a cell's start."""
        rows = np.empty((len(ends), length), int)
        rows[:, -1] = ends
        for place in range(length - 1, 0, -1):
            rows[:, place - 1] = np.where(rows[:, place] < 0, -1, self.previous[rows[:, place]])
        return rows

    def trails(self, ends: Ints, length: int = TRAIL_FRAMES) -> list[Floats]:
        """The recent positions of these cells, each in the coordinates of its last frame."""
        drifts = self.steady[ends] - self.cells[["y", "x"]].to_numpy()[ends]
        rows = self.histories(ends, length)
        return [self.steady[own[own >= 0]] - drift for own, drift in zip(rows, drifts, strict=True)]

    def nearest_frame(self, wanted: float) -> int:
        """Of those with cells, if there are any."""
        frames = self.cells["frame"].unique() if len(self.cells) else np.array([wanted])
        return int(frames[np.abs(frames - wanted).argmin()])
