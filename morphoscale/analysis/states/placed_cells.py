"""One field's cells, with each one's state and the place of its snippet."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import as_cells, cell_columns
from morphoscale.analysis.embedding import PLACE
from morphoscale.analysis.states.state_model import STATE_COLUMNS
from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.snippets import Cells
from morphoscale.keys import KEY_COLUMNS, FieldKey


@dataclass(frozen=True)
class PlacedCells:
    """Every array has a row for each cell. A snippet is filed under its last cell."""

    cells: Cells
    scaling: Scaling
    places: pd.DataFrame
    """The key, `y` and `x`."""
    components: Floats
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
    def columns(scaling: Scaling) -> list[str]:
        return cell_columns([*scaling.features, "y", "x", "area_px", *PLACE, *STATE_COLUMNS])

    @classmethod
    def of(cls, key: FieldKey, table: pd.DataFrame, scaling: Scaling) -> Self:
        cells = as_cells(key, table, scaling.features)
        return cls(
            cells,
            scaling,
            table.reindex(columns=[*KEY_COLUMNS, "y", "x"]),
            scaling.components(cells.values),
            table[["umap_1", "umap_2"]].fillna(0).to_numpy(float),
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
