"""The trajectory embedding of cell tables: fitting its two parts, and placing snippets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, as_cells
from morphoscale.arrays import Floats, Ints
from morphoscale.embed.atlas import Atlas, Placement, Sample, sample_snippets
from morphoscale.embed.census import take_census
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.selection import select_features
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.space import SnippetSpace, fit_space
from morphoscale.features.names import FEATURES
from morphoscale.keys import WELL, FieldKey
from morphoscale.memo import Memo
from morphoscale.recalling import recall
from morphoscale.results import Results

PLACE = ["umap_1", "umap_2", "microstate"]


@dataclass(frozen=True)
class SnippetModel:
    """The space of snippets, in which hits are called, and its map."""

    space: SnippetSpace
    atlas: Atlas

    def place(
        self, key: FieldKey, table: pd.DataFrame, *, novelty: bool = False, memo: Memo | None = None
    ) -> pd.DataFrame:
        """A row for each of a field's snippets, with the frame and label of its last cell."""
        cells = as_cells(key, table, self.space.scaling.features)
        ends = cells.ends(self.space.length)
        vectors, frames = self.space.vectors(cells, ends), table["frame"].to_numpy()[ends]
        placed = self._recall(vectors, frames, memo) if memo else self.atlas.place(vectors)
        snippets = snippet_table(table, ends, placed)
        return snippets.assign(novel=placed.distances > self.atlas.reach) if novelty else snippets

    def _recall(self, vectors: Floats, frames: Ints, memo: Memo) -> Placement:
        """Search the atlas only for the frames whose vectors are new."""
        parts = []
        for some in np.split(vectors, np.flatnonzero(np.diff(frames)) + 1):
            own = memo.about(blake2b(some.tobytes()).digest())
            parts.append(recall(own, Placement, partial(self.atlas.place, some)))
        return Placement(*map(np.concatenate, zip(*parts, strict=True)))


def fit_snippet_space(
    tables: CellTables, appearance: Sequence[str], settings: SpaceSettings, seed: int
) -> SnippetSpace:
    """Raises `NoSnippetsError` if no cell was followed for long enough."""
    features = select_features(settings.features, appearance)
    census = take_census(tables.each(), settings.length)
    return fit_space(tables.each(list(features)), census, features, settings, seed)


def draw_snippets(tables: CellTables, space: SnippetSpace, size: int, seed: int) -> Sample:
    """The sample that a map is fitted on."""
    census = take_census(tables.each(), space.length)
    return sample_snippets(tables.each(space.scaling.features), census, space, size, seed)


def snippet_table(cells: pd.DataFrame, ends: Ints, placed: Placement) -> pd.DataFrame:
    last_cells = {name: cells[name].array[ends] for name in ("frame", "label")}
    place = *placed.positions.T.astype(np.float32), placed.microstates.astype(np.int32)
    return pd.DataFrame(last_cells | dict(zip(PLACE, place, strict=True)), cells.index[ends])


def no_snippets() -> pd.DataFrame:
    nowhere = Placement(np.zeros((0, 2)), np.zeros(0, int), np.zeros(0))
    return snippet_table(
        pd.DataFrame(columns=["frame", "label"], dtype=int), np.zeros(0, int), nowhere
    )


def feature_notes(scaling: Scaling, appearance: Sequence[str]) -> list[str]:
    """What became of the user's own features. Some measured ones are constant by definition."""
    own = [name for name in scaling.features if name in appearance and name not in FEATURES]
    present = dict(zip(scaling.features, scaling.fences.present, strict=True))
    left_out = [name for name in own if name in scaling.left_out]
    filled = [name for name in own if present[name] < 1 and name not in left_out]
    notes = {
        "Left out of snippets, being constant or missing in most cells": left_out,
        "Where these features are missing, snippets hold their mean": filled,
    }
    return [f"{sentence}: {', '.join(names)}." for sentence, names in notes.items() if names]


def novelty_results(tables: CellTables, model: SnippetModel) -> Results:
    """How many snippets of each well are unlike those that a reference's model was fitted on."""
    counts = list(tables.sum_by_well(_count_novel, ["novel"]))
    wells = pd.DataFrame([keys[0][:2] for keys in tables.wells], columns=WELL)
    wells[["n_snippets", "n_novel"]] = counts
    length, total = model.space.length, wells["n_snippets"].sum()
    note = f"The scaling, map and snippet length ({length}) are those of the reference run. "
    if total == 0:
        note += "No cell here was followed for that many frames in a row, so there are no snippets."
    elif np.isnan(model.atlas.reach):
        note += "It has a single lineage, too few to tell which snippets are unlike it."
    else:
        note += (
            f"{wells['n_novel'].sum() / total:.1%} of snippets are unlike anything in it; "
            "about 1% would be by chance. novelty.csv gives the share in each well."
        )
    return Results({"novelty": wells.assign(share=wells["n_novel"] / wells["n_snippets"])}, [note])


def _count_novel(_: FieldKey, table: pd.DataFrame) -> np.ndarray:
    return np.array([table["novel"].count(), table["novel"].eq(True).sum()])
