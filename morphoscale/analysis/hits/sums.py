"""What each well contributes to the screen: the sums of its profile, and events by frame."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, as_cells, cell_columns
from morphoscale.design.plate_design import well_keys
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.space import SnippetSpace
from morphoscale.keys import FieldKey
from morphoscale.screen.profile import Profiles, ProfileSums, column_aspects, sum_snippets
from morphoscale.screen.quality import count_events


@dataclass(frozen=True)
class ScreenSums:
    wells: dict[tuple[str, str], ProfileSums]
    scaling: Scaling | None
    """None if there are no snippets."""

    @property
    def aspects(self) -> list[str]:
        return column_aspects(self.scaling) if self.scaling else [""]

    def profiles(self, wells: pd.DataFrame) -> Profiles:
        none = ProfileSums.empty(len(self.aspects))
        return Profiles.of([self.wells.get(key, none) for key in well_keys(wells)])


def sum_profiles(tables: CellTables, space: SnippetSpace | None) -> ScreenSums:
    """The map has no part in them, so hits cannot move with its settings."""
    if space is None:
        return ScreenSums({}, None)
    work = partial(_sum_field, space.scaling, space.length)
    sums = tables.sum_by_well(work, cell_columns(space.scaling.features))
    wells = (keys[0][:2] for keys in tables.wells)
    return ScreenSums(dict(zip(wells, sums, strict=True)), space.scaling)


def frame_events(tables: CellTables, n_frames: dict[str, int]) -> pd.DataFrame:
    """The key of each frame, and the counts of `count_events`. `n_frames` is by plate."""
    work = {key: partial(_count_events, n_frames[key.plate]) for key in tables.keys}
    return pd.concat(tables.map(work, cell_columns()), ignore_index=True)


def _sum_field(scaling: Scaling, length: int, key: FieldKey, table: pd.DataFrame) -> ProfileSums:
    return sum_snippets(as_cells(key, table, scaling.features), scaling, length)


def _count_events(n_frames: int, key: FieldKey, table: pd.DataFrame) -> pd.DataFrame:
    events = count_events(table, n_frames)
    return pd.DataFrame(key._asdict() | {"frame": np.arange(n_frames), **events})
