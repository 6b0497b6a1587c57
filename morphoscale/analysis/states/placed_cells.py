"""One field's cells, with each one's state and the place of its snippet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import as_cells, cell_columns
from morphoscale.analysis.embedding import PLACE
from morphoscale.analysis.states.state_model import STATE_COLUMNS
from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.embed.snippets import Cells
from morphoscale.keys import KEY_COLUMNS, FieldKey


@dataclass(frozen=True)
class PlacedCells:
    """Every array has a row for each cell. A snippet is filed under its last cell."""

    cells: Cells
    places: pd.DataFrame
    """The key, `y` and `x`."""
    positions: Floats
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
            table.reindex(columns=[*KEY_COLUMNS, "y", "x"]),
            np.nan_to_num(np.column_stack([table["umap_1"], table["umap_2"]]).astype(float)),
            table["microstate"].fillna(-1).to_numpy(int),
            table["state"].to_numpy(),
            np.where(table["link_doubted"], -1, cells.previous),
            table["fits_no_state"].to_numpy(),
            table.reindex(columns=["area_px"]).to_numpy(float)[:, 0],
        )

    @property
    def frames(self) -> Ints:
        return np.asarray(self.places["frame"])

    @property
    def has_snippet(self) -> Bools:
        return self.microstates >= 0

    def states_among(self, numbers: Ints) -> Ints:
        """The place of each cell's state among the `numbers`; -1 for none."""
        return np.where(self.states > 0, np.searchsorted(numbers, self.states), -1)
