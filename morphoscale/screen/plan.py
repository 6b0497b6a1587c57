"""The comparison that a plate map asks for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from morphoscale.keys import TREATMENT, WELL
from morphoscale.screen.well_model import WellModel


@dataclass(frozen=True)
class Plan:
    wells: pd.DataFrame
    """plate, well, condition and dose, in the order of the design's wells."""
    treatments: pd.DataFrame
    """condition, dose and dose_unit, in the order of the design's treatments: the control first."""
    design: WellModel

    @classmethod
    def of(cls, wells: pd.DataFrame, control: str) -> Self:
        """Each other condition and dose against all wells of the `control`, whatever their dose."""
        wells = wells[[*WELL, *TREATMENT, "dose_unit"]].reset_index(drop=True)
        groups = wells[wells["condition"] != control].groupby(TREATMENT, dropna=False)
        treatment = groups.ngroup().add(1).reindex(wells.index, fill_value=0).to_numpy()
        first = pd.DataFrame({"condition": [control], "dose": np.nan, "dose_unit": ""})
        treatments = pd.concat(
            [first, groups["dose_unit"].first().reset_index()], ignore_index=True
        )
        plate = pd.factorize(wells["plate"])[0]
        design = WellModel(plate, treatment, len(treatments), np.ones(len(wells)))
        return cls(wells[WELL + TREATMENT], treatments, design)

    def by_well(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table with one for each well, in the plan's order. Absent ones are NaN."""
        return self.wells[WELL].merge(table, how="left", on=WELL)


def well_names(wells: pd.DataFrame, among: pd.DataFrame | None = None) -> "pd.Series[str]":
    """As `screen.exclude` takes them: with the plate, if they are `among` wells of several."""
    several = (wells if among is None else among)["plate"].nunique() > 1
    return wells["plate"] + ":" + wells["well"] if several else wells["well"]


def treatment_names(table: pd.DataFrame) -> "pd.Series[str]":
    """Each row's condition, with its dose if it has one: "taxol at 10 µM"."""
    doses = (table["dose"].map("{:g}".format) + " " + table["dose_unit"]).str.rstrip()
    return table["condition"] + (" at " + doses).where(table["dose"].notna(), "")
