"""What is shown of each well, on a plate and on its card."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import words
from morphoscale.report.data import ReportData


class Measure(NamedTuple):
    column: str
    title: str
    meaning: str
    write: Callable[[float], str] = words.number


_MEASURES = (
    Measure(
        "distance",
        "Effect",
        "distance from the plate's controls, in their standard deviations",
        lambda v: f"{v:.1f}",
    ),
    Measure("n_cells", "Cell count", "mean number of live cells in a frame of one field"),
    Measure("growth", "Growth", "fold change in cell count over the movie", lambda v: f"{v:.2f}"),
    Measure("dead_share", "Dead cells", "share of cells that are dead", words.percent),
    Measure("confluence", "Confluence", "share of the image that cells cover", words.percent),
    Measure(
        "track_survival", "Tracking", "share of cells followed into the next frame", words.percent
    ),
    Measure("focus", "Focus", "sharpness, which falls with blur", lambda v: f"{v:.2f}"),
    Measure("brightness", "Light", "mean grey level"),
    Measure("noise_px", "Position noise", "error of a cell's position, in pixels"),
    Measure("novel", "Novelty", "share of snippets unlike any in the reference run", words.percent),
)


def measured_wells(data: ReportData) -> pd.DataFrame:
    """The wells table, in its own order, with every measure that the run has."""
    wells = data.wells[[*WELL, *TREATMENT, "name", "excluded"]].reset_index(drop=True)
    for name in ("well_scores", "well_qc", "novelty"):
        if len(table := data.table(name).rename(columns={"share": "novel"})):
            new = [column for column in table if column not in wells]
            wells = wells.merge(table[[*WELL, *new]], how="left", on=WELL)
    flags = wells["flags"].fillna("") if "flags" in wells else ""
    return wells.assign(flags=flags, short=data.well_names(wells))


def known_measures(wells: pd.DataFrame) -> list[Measure]:
    return [m for m in _MEASURES if m.column in wells and wells[m.column].notna().any()]
