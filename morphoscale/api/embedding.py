"""From a table of cells to their trajectory embedding."""

from dataclasses import dataclass
from typing import Any, TypeVar

import dask.dataframe as dd
import pandas as pd

from morphoscale.analysis.clusters.marker_tables import PREFIX
from morphoscale.analysis.embedding import SnippetModel, draw_snippets, fit_snippet_space
from morphoscale.api.tables import Table, by_field, cell_tables, select
from morphoscale.embed.atlas import fit_atlas
from morphoscale.embed.backends import CpuBackend, CumlBackend, cuml_problem
from morphoscale.embed.selection import select_features
from morphoscale.embed.settings import EmbedSettings
from morphoscale.errors import InputError
from morphoscale.keys import FIELD, OTHER_COLUMNS, FieldKey
from morphoscale.track.names import MOTION

Cells = TypeVar("Cells", pd.DataFrame, dd.DataFrame)


@dataclass(frozen=True, repr=False)
class Embedding(SnippetModel):
    """A fitted trajectory embedding. Get one from `fit_embedding`."""

    def __repr__(self) -> str:
        return (
            f"<Embedding: snippets of {self.length} frames and {len(self.features)} features, "
            f"{len(self.atlas.centres)} microstates>"
        )

    @property
    def length(self) -> int:
        """Frames in a snippet."""
        return self.space.length

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return self.space.scaling.features

    def transform(self, cells: Cells) -> Cells:
        """A row for each snippet: its last cell's key, `umap_1`, `umap_2` and `microstate`.

        From a Dask table it is lazy, and its fields come in no particular order.
        """
        snippets: Cells = by_field(select(cells, self.features), self._keyed)
        return snippets

    def _keyed(self, key: FieldKey, cells: pd.DataFrame) -> pd.DataFrame:
        snippets = self.place(key, cells)
        return pd.concat([cells.loc[snippets.index, FIELD], snippets], axis=1)

    def with_places(self, key: FieldKey, cells: pd.DataFrame) -> pd.DataFrame:
        """One field's cells, each with the place of the snippet that ends in it."""
        return cells.join(self.place(key, cells).drop(columns=["frame", "label"]))


def fit_embedding(cells: Table, *, seed: int = 0, **embed_settings: Any) -> Embedding:
    """Fit the space of snippets and its map, on sums and on a sample balanced over wells.

    Args:
        cells: A row for each cell in each frame, with `frame`, `label`, `parent_frame`,
            `parent_label` and features. `plate`, `well` and `field` tell movies apart. Any column
            of numbers counts as a feature, but for positions, times and the like.
        seed: Seeds the samples.
        embed_settings: `embed.*` settings, such as `length=6` or `features=["area_px", "motion"]`.
    """
    settings = EmbedSettings.of(embed_settings)
    if settings.reference:
        raise InputError("To apply an earlier embedding, call its transform, or use ms.run.")
    if problem := settings.backend == "cuml" and cuml_problem():
        raise InputError(f'backend="cuml" cannot be used here: {problem}.')
    backend = CumlBackend() if settings.backend == "cuml" else CpuBackend()
    appearance = [
        name
        for name, dtype in cells.dtypes.items()
        if pd.api.types.is_numeric_dtype(dtype) and name not in MOTION
        if name in settings.features or not (name in OTHER_COLUMNS or name.startswith(PREFIX))
    ]
    tables = cell_tables(cells, list(select_features(settings.features, appearance)))
    space = fit_snippet_space(tables, appearance, settings, seed)
    sample = draw_snippets(tables, space, backend.sample_size, seed)
    return Embedding(space, fit_atlas(sample, settings, backend))
