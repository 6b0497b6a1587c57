"""A row of `hit_details`: its name, and the wells on its two sides."""

from typing import Any

import numpy as np
import pandas as pd

from morphoscale.design.plate_design import qualified
from morphoscale.report.data import ReportData

FLAGS = {"toxic": "toxic", "density": "density", "qc": "QC", "imaging": "imaging"}
"""The columns that qualify a call, and what each is called."""


def full_names(data: ReportData, table: pd.DataFrame) -> "pd.Series[str]":
    """Each row's condition, with its dose, stratum and contrast."""
    return qualified(pd.Series(data.names(table), table.index, dtype=str), table)


def of_treatment(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """The rows of a table that have this row's condition and dose."""
    if table.empty:
        return table
    dose = table["dose"].to_numpy(float)
    same = np.isnan(dose) if np.isnan(row.dose) else dose == row.dose
    return table[same & (table["condition"] == row.condition)]


def of_comparison(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Those that have its stratum and contrast too."""
    rows = of_treatment(table, row)
    return rows[rows["comparison"] == row.comparison] if "comparison" in rows else rows


def compared_wells(data: ReportData, row: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows of `well_scores`: the control wells on the treatment's plates, and the treated ones."""
    wells = data.table("well_scores")
    if "comparison" in wells:
        contrast = getattr(row, "contrast", "")
        stratum = row.comparison.removesuffix(contrast).removesuffix(", ")
        wells = wells[wells["comparison"] == stratum]
    treated, control = of_treatment(wells, row), getattr(row, "control", data.control)
    controls = wells[(wells["condition"] == control) & wells["plate"].isin(treated["plate"])]
    if controls["dose"].nunique() > 1:
        dose = row.dose if (controls["dose"] == row.dose).any() else controls["dose"].max()
        controls = controls[controls["dose"] == dose]
    return controls, treated


def typical_pair(data: ReportData, row: Any) -> pd.DataFrame:
    """A control well and a treated one from one plate, each of middling distance. Or no rows."""
    controls, treated = compared_wells(data, row)
    treated = _middling(treated[treated["plate"].isin(controls["plate"])])
    return pd.concat([_middling(controls[controls["plate"].isin(treated["plate"])]), treated])


def _middling(wells: pd.DataFrame) -> pd.DataFrame:
    """Of two in the middle the lower, so that a picture does not overstate the effect."""
    middle = max(wells["distance"].count() - 1, 0) // 2
    return wells.sort_values("distance", kind="stable").iloc[middle : middle + 1]
