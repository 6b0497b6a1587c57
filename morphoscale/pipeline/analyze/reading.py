"""One field's cells, with the place of each one's snippet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.snippets import Cells
from morphoscale.pipeline.cells import read_cells
from morphoscale.pipeline.embed import GROUP
from morphoscale.pipeline.embedding_files import read_space
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder


@dataclass(frozen=True)
class Field:
    """Every array has a row for each cell. A snippet is filed under its last cell."""

    cells: Cells
    scaling: Scaling
    places: pd.DataFrame
    """The key, `y` and `x`."""
    components: Floats
    positions: Floats
    microstates: Ints
    """-1 where no snippet ends."""

    @property
    def frames(self) -> Ints:
        return np.asarray(self.places["frame"])

    @property
    def has_snippet(self) -> Bools:
        return self.microstates >= 0

    @property
    def appearance(self) -> Floats:
        """The components that read one frame alone."""
        return self.components[:, self.scaling.lags == 0]


def read_field(store: FieldStore) -> Field:
    space = read_space(RunFolder(store.root))
    cells = read_cells(store, space.scaling.features)
    snippets, ends = store.read_group(GROUP), cells.ends(space.length)
    positions = np.zeros((len(cells.previous), 2))
    positions[ends] = snippets[["umap_1", "umap_2"]]
    microstates = np.full(len(cells.previous), -1)
    microstates[ends] = snippets["microstate"]
    places = store.cells(["y", "x"]).drop(columns="time_h")
    components = space.scaling.components(cells.values)
    return Field(cells, space.scaling, places, components, positions, microstates)
