"""Quality control: wells left out or flagged, patterns on the plate, frames, and novelty."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Cell, Chart, Section, Table, present
from morphoscale.report.data import ReportData
from morphoscale.wording import counted

MOST_ROWS = 1000
_FRAME_MEASURES = {
    "focus": ("Focus", "sharpness"),
    "confluence": ("Confluence", "share of the image"),
    "drift_step_px": ("Stage drift", "step ({length})"),
    "track_survival": ("Tracking", "share followed"),
}
_WELL_MEASURES = {"n_cells": "cell count", "track_survival": "tracking"}


def quality(data: ReportData) -> Section:
    parts = _excluded, _flagged, _position_effects, _novelty, _frames
    blocks = present(*(part(data) for part in parts))
    checked = data.table("well_qc")
    found = {
        "excluded well": (data.wells["excluded"] != "").sum(),
        "flagged well": checked["flags"].fillna("").ne("").sum() if len(checked) else 0,
        "position effect": np.sum(data.table("position_effects").get("flagged", 0)),
    }
    intro = "No well has a quality flag." if len(checked) and not found["flagged well"] else ""
    alerts = [counted(count, noun) for noun, count in found.items() if count]
    return Section("Quality", blocks, intro=intro, alerts=alerts, folded=True)


def _well_cells(data: ReportData, table: pd.DataFrame) -> list[list[Cell]]:
    names = zip(data.well_names(table), data.names(table), strict=True)
    return [[Cell(well), Cell(condition)] for well, condition in names]


def _excluded(data: ReportData) -> Table | None:
    wells = data.wells[data.wells["excluded"] != ""]
    if wells.empty:
        return None
    rows = zip(_well_cells(data, wells), wells["excluded"], strict=True)
    return Table(
        "Excluded wells",
        "These wells have no part in any result.",
        columns=["Well", "Condition", "Reason"],
        rows=[[*well, Cell(reason)] for well, reason in rows],
        numbers=wells[[*WELL, *TREATMENT, "excluded"]],
    )


def _flagged(data: ReportData) -> Table | None:
    table = data.table("well_qc")
    if table.empty or (flagged := table[table["flags"].fillna("") != ""].head(MOST_ROWS)).empty:
        return None
    rows = [
        [
            *well,
            Cell(row.flags, tone="warn"),
            Cell(words.number(row.n_cells), row.n_cells),
            Cell(words.percent(row.track_survival), row.track_survival),
        ]
        for well, row in zip(_well_cells(data, flagged), flagged.itertuples(), strict=True)
    ]
    return Table(
        "Flagged wells",
        "These wells are still in the results. To leave one out, list it in screen.exclude. The "
        "CSV has every well's measures.",
        columns=["Well", "Condition", "Flags", "Cells in a field", "Followed to the next frame"],
        rows=rows,
        numbers=table,
    )


def _position_effects(data: ReportData) -> Table | None:
    table = data.table("position_effects")
    if table.empty:
        return None
    rows = [
        [
            Cell(row.plate),
            Cell(_WELL_MEASURES.get(row.measure, row.measure.replace("_", " "))),
            Cell(row.pattern, tone="warn" if row.flagged else ""),
            Cell(words.percent(row.share), row.share),
            Cell(words.p_value(row.q_value), row.q_value),
        ]
        for row in table.sort_values("q_value", kind="stable").head(MOST_ROWS).itertuples()
    ]
    found = table["flagged"].sum()
    return Table(
        f"Row, column and edge effects: {found or 'none'} found",
        "The share of a measure's variation between wells that their place on the plate explains.",
        columns=["Plate", "Measure", "Pattern", "Share", "q"],
        rows=rows,
        numbers=table,
        folded=not found,
    )


def _novelty(data: ReportData) -> Table | None:
    table = data.table("novelty")
    if table.empty:
        return None
    wells = table.merge(data.wells[[*WELL, *TREATMENT]], on=WELL).nlargest(MOST_ROWS, "share")
    rows = [
        [
            *well,
            Cell(f"{row.n_snippets:,}", row.n_snippets),
            Cell(words.percent(row.share), row.share, bar=(0, row.share, row.share)),
        ]
        for well, row in zip(_well_cells(data, wells), wells.itertuples(), strict=True)
    ]
    return Table(
        "Cells unlike the reference",
        "Novel snippets lie far from everything in the reference run, so its states may not "
        "describe them.",
        columns=["Well", "Condition", "Snippets", "Novel"],
        rows=rows,
        numbers=table,
    )


def _frames(data: ReportData) -> Chart | None:
    checked, (time, title) = data.table("frame_qc"), data.clock
    if checked.empty:
        return None
    frames = data.table("frames").merge(checked, on=[*WELL, "field", "frame"])
    wanted = _FRAME_MEASURES if data.has_images else ["track_survival"]
    measures = [name for name in wanted if name in frames and frames[name].notna().any()]
    if not measures:
        return None
    length = data.unit(length=1)
    frames = length.convert(frames, "drift_step_px")
    by_frame, times = frames.groupby("frame"), frames.groupby("frame")[time].median()
    parts = [
        by_frame[name]
        .quantile(np.array([0.1, 0.5, 0.9]))
        .unstack()
        .set_axis(["low", "median", "high"], axis=1)
        .assign(measure=_FRAME_MEASURES[name][0], **{time: times})
        .assign(unit=_FRAME_MEASURES[name][1].format(length=length.name))
        for name in measures
    ]
    table = pd.concat(parts, ignore_index=True)[["measure", "unit", time, "median", "low", "high"]]
    return Chart(
        "Frames over time",
        "The line is the median of all fields, and the band holds the middle 80%. A sudden change "
        "points to the microscope, not to the cells.",
        shows=f"From the first frame to the last: {alt.courses(table['measure'], table['median'])}",
        draw=partial(_draw_frames, table, time, title),
        numbers=table,
    )


def _draw_frames(table: pd.DataFrame, time: str, title: str) -> Figure:
    figure, axes = style.panels(table["measure"].nunique(), 1.5, gap_in=0.72)
    for ax, (measure, rows) in zip(axes, table.groupby("measure", sort=False), strict=True):
        style.band(
            ax, rows[time], rows, "median", style.ACCENT, marker="o" if len(rows) < 4 else ""
        )
        ax.set(title=measure, xlabel=title, ylabel=rows["unit"].iloc[0])
        ax.set(ylim=(0, 1.1 * rows["high"].max() or 1))
    return figure
