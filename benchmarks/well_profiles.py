"""Hits called in memory, on simulated cells without pixels or on tracked positions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, as_cells
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.analysis.hits.comparisons import Comparisons
from morphoscale.analysis.hits.sums import ScreenSums, sum_profiles
from morphoscale.design.plate_design import PlateDesign
from morphoscale.embed.census import take_census
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.snippets import in_memory
from morphoscale.embed.space import fit_space
from morphoscale.keys import FieldKey
from morphoscale.simulate.culture import grow, truth_table
from morphoscale.simulate.looks import Look
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import read_tracks
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.track.links import previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.names import MOTION


def simulated_fields(spec: ScreenSpec, wells: Sequence[Well]) -> dict[FieldKey, pd.DataFrame]:
    """The true cells of one plate, named after its seed, with the stage's drift removed."""
    fields = {}
    for well in wells:
        for field in range(1, spec.fields + 1):
            snapshots = list(grow(spec, well, field))
            cells = truth_table(snapshots)
            cells[["y", "x"]] += np.array([shot.drift for shot in snapshots])[cells["frame"]]
            fields[FieldKey(str(spec.seed), well.name, field)] = cells
    return fields


def real_fields(file: Path, **columns: str) -> tuple[dict[FieldKey, pd.DataFrame], pd.DataFrame]:
    """A table of tracks as a run reads it, and the plate map that it holds."""
    tracks = read_tracks(str(file), TableSettings(columns=columns), InputSettings())
    return dict(tracks.fields), tracks.plate_map


def measure_wells(
    fields: Mapping[FieldKey, pd.DataFrame],
    appearance: Sequence[str] = Look._fields,
    dosing_time_h: float | None = None,
    window_h: tuple[float, float] | None = None,
) -> ScreenSums:
    """Scale and profile the fields as a run with default settings would, at a frame an hour."""
    cells = {key: with_motion(table) for key, table in fields.items()}
    tables = CellTables(sorted(cells), lambda work, _: (work[k](k, cells[k]) for k in work))
    settings, features = SpaceSettings(), dict.fromkeys(appearance, 0) | MOTION
    each = in_memory(as_cells(key, table, list(features)) for key, table in cells.items())
    space = fit_space(each, take_census(each, settings.length), features, settings, 0)
    times = FrameTimes(np.arange(max(table["frame"].max() for table in cells.values()) + 1.0), 1)
    return sum_profiles(tables, space, times, dosing_time_h, window_h)


def compared(sums: ScreenSums, design: PlateDesign) -> Comparisons:
    return Comparisons.of(design, sums.call)


def with_motion(table: pd.DataFrame) -> pd.DataFrame:
    if "sqrt_step" in table:
        return table
    positions = table[["y", "x"]].to_numpy(float)
    positions = positions + table.reindex(columns=["drift_y", "drift_x"], fill_value=0).to_numpy()
    motion = motion_features(positions, previous_rows(table), table["frame"].to_numpy())
    return pd.concat([table, pd.DataFrame(motion, table.index)], axis=1)
