"""One field's cells, with each one's state and the place of its snippet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import as_cells, cell_columns, column_of
from morphoscale.analysis.embedding import PLACE
from morphoscale.analysis.states.state_model import STATE_COLUMNS
from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.embed.snippets import Cells
from morphoscale.keys import FieldKey


@dataclass(frozen=True)
class PlacedCells:
    """Every array has a row for each cell. A snippet is filed under its last cell."""

    cells: Cells
    frames: Ints
    labels: Ints
    places: Floats
    """(y, x), in the field."""
    positions: Floats
    """On the map."""
    microstates: Ints
    """-1 where no snippet ends."""
    states: Ints
    """As the user sees them; 0 for none."""
    trusted: Ints
    """`cells.previous`, without the links that are doubted."""
    unlike: Bools
    """Cells that fit none of the states."""
    areas: Floats

    @staticmethod
    def columns(features: Sequence[str] = ()) -> list[str]:
        return cell_columns([*features, "y", "x", "area_px", *PLACE, *STATE_COLUMNS])

    @classmethod
    def of(cls, key: FieldKey, table: pd.DataFrame, features: Sequence[str] = ()) -> Self:
        cells = as_cells(key, table, features)
        return cls(
            cells,
            table["frame"].to_numpy(),
            table["label"].to_numpy(),
            np.column_stack([column_of(table, axis) for axis in "yx"]),
            np.column_stack([column_of(table, axis, 0) for axis in ("umap_1", "umap_2")]),
            column_of(table, "microstate", -1).astype(int),
            table["state"].to_numpy(),
            np.where(table["link_doubted"].to_numpy(), -1, cells.previous),
            table["fits_no_state"].to_numpy(),
            column_of(table, "area_px"),
        )

    @property
    def has_snippet(self) -> Bools:
        return self.microstates >= 0

    def states_among(self, numbers: Ints) -> Ints:
        """The place of each cell's state among the `numbers`; -1 for none."""
        return np.where(self.states > 0, np.searchsorted(numbers, self.states), -1)

    def whereabouts(self, rows: Ints) -> dict[str, Any]:
        """The columns of the key, `y` and `x`, for some of the cells."""
        key, (y, x) = self.cells.key, self.places[rows].T
        cells = {"frame": self.frames[rows], "label": self.labels[rows], "y": y, "x": x}
        return key._asdict() | {"field": np.int32(key.field)} | cells
