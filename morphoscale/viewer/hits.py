"""The hit list, and which wells to watch: the same treated and control wells as in the report."""

from typing import Any

import numpy as np
import pandas as pd

from morphoscale.keys import WELL
from morphoscale.report import words
from morphoscale.report.comparisons import (
    FLAGS,
    compared_wells,
    full_names,
    of_treatment,
    typical_pair,
)
from morphoscale.report.data import ReportData

LISTED_AT_ONCE = 12


def hit_list(data: ReportData, start: int) -> dict[str, Any]:
    """Some of the comparisons: the hits, then the others, each by its effect."""
    if (details := data.table("hit_details")).empty:
        return {"total": 0, "rows": []}
    listed = details.sort_values("hit", ascending=False, kind="stable")[start:][:LISTED_AT_ONCE]
    names = full_names(data, listed)
    rows = [_entry(data, row, name) for row, name in zip(listed.itertuples(), names, strict=True)]
    return {"total": len(details), "rows": rows}


def control_of(data: ReportData, well: pd.Series) -> list[str] | None:
    """The plate and name of a well that a row of the wells table is compared with, if any."""
    for row in of_treatment(data.table("hit_details"), well).itertuples():
        controls, treated = (_on_plate(wells, well) for wells in compared_wells(data, row))
        if well["well"] in set(treated["well"]) and len(controls):
            typical = _keys(typical_pair(data, row))[:1]
            return next((key for key in typical if key in _keys(controls)), _keys(controls)[0])
    # Before the analysis, or for a well that took no part in it.
    control = data.settings.screen.controls.get(well["condition"], data.control)
    wells = _on_plate(data.wells.query("excluded == ''"), well)
    found = _keys(wells[wells["condition"] == control])
    return found[0] if found and well["condition"] != control else None


def _entry(data: ReportData, row: Any, name: str) -> dict[str, Any]:
    is_tested = not np.isnan(row.p_value)
    return {
        "name": name,
        "call": "hit"
        if row.hit
        else "untested"
        if not is_tested
        else "unclear"
        if row.reason
        else "no hit",
        "figures": f"effect {row.effect:.1f} SD, q = {words.p_value(row.q_value)}" * is_tested,
        "remark": row.reason or (row.summary if row.hit or row.toxic else ""),
        "flags": [flag for column, flag in FLAGS.items() if getattr(row, column, "")],
        "wells": _keys(compared_wells(data, row)[1]),
        "pair": _keys(typical_pair(data, row)),
    }


def _on_plate(wells: pd.DataFrame, well: pd.Series) -> pd.DataFrame:
    return wells[wells["plate"] == well["plate"]]


def _keys(wells: pd.DataFrame) -> list[list[str]]:
    return list(wells[WELL].to_numpy().tolist())
