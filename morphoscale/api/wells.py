"""What a run knows from its input, worked out from a table of cells: wells and times."""

from dataclasses import replace

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.design.plate_design import PlateDesign, well_keys
from morphoscale.keys import FieldKey
from morphoscale.sources.plate_maps.conditions import assign_conditions


def matched(tables: CellTables, design: PlateDesign | None) -> tuple[CellTables, PlateDesign]:
    """The design of the wells that have cells, and the cells of the wells that it includes."""
    wells, _ = assign_conditions(tables.keys, design.wells if design else None)
    design = replace(design, wells=wells) if design else PlateDesign(wells)
    included = set(well_keys(design.included))
    return tables.only(lambda key: key[:2] in included), design


def frame_times(tables: CellTables, interval_min: float | None) -> FrameTimes:
    known = max(tables.map(_times_by_frame, ["time_h"]), key=lambda times: times.index.max())
    frames = np.arange(known.index.max() + 1)
    if interval_min or known.count() < 2:
        interval_h = (interval_min or np.nan) / 60
        return FrameTimes(frames * interval_h, interval_h)
    interval_h = float((known.diff() / known.index.to_series().diff()).median())
    return FrameTimes(np.interp(frames, known.index, known), interval_h)


def _times_by_frame(_: FieldKey, cells: pd.DataFrame) -> "pd.Series[float]":
    return cells.reindex(columns=["frame", "time_h"]).groupby("frame")["time_h"].first()
