"""What was found in the movies: outlines, tracks, counts and track lengths."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart, Gallery, Section, present
from morphoscale.report.cutouts.trails import TRAIL_FRAMES
from morphoscale.report.data import ReportData
from morphoscale.wording import counted

_MOST_LINES = 24
"""Wells drawn singly in a condition's panel."""


def cells(data: ReportData) -> Section:
    blocks = present(_overlays(data), _counts(data), _track_lengths(data))
    return Section("Cells and tracks", blocks)


def well_reading(data: ReportData) -> str:
    """How to read any picture of a well."""
    span = f"over the last {data.duration(TRAIL_FRAMES - 1)} at most"
    if not data.has_images:
        colours = ", in the colour of its state there" if data.states else ""
        return f"Each line is a cell's path {span}, up to the dot{colours}."
    colours = "Outlines have the colour of the cell's state (white: none). " * bool(data.states)
    return f"{colours}Yellow lines are tracks {span}, without the stage's drift."


def _overlays(data: ReportData) -> Gallery | None:
    if not (pictures := data.pictures.overlays):
        return None
    columns = min(len(pictures), 2)
    if not data.has_images:
        reading = well_reading(data)
        return Gallery("Tracks", reading, pictures=pictures, shows="Cells' paths", columns=columns)
    return Gallery(
        "Outlines and tracks",
        f"{well_reading(data)} Check that each cell has one outline, and that no track jumps "
        "between cells. Choose a picture to enlarge it.",
        pictures=pictures,
        shows="Cells with their outlines and tracks",
        columns=columns,
    )


def _counts(data: ReportData) -> Chart | None:
    frames, (time, title) = data.table("frames"), data.clock
    seen = frames[frames["status"] == "ok"]
    counts = seen.groupby([*WELL, time], as_index=False)["n_cells"].mean()
    kept = data.wells.loc[data.wells["excluded"] == "", [*WELL, *TREATMENT]]
    table = data.labelled(kept.merge(counts, on=WELL))
    if table.empty or not table["n_cells"].any():
        return None
    means = table.groupby(["label", time], observed=True, as_index=False)["n_cells"].mean()
    return Chart(
        "Cell counts",
        "Each thin line is a well, as the mean of its fields, and the thick line is their mean."
        + data.limit(),
        shows="Cells in a field over time: " + alt.courses(means["label"], means["n_cells"]),
        draw=partial(_draw_counts, table, time, title),
        numbers=table,
    )


def _draw_counts(table: pd.DataFrame, time: str, title: str) -> Figure:
    figure, axes = style.panels(len(style.labels_of(table)), 1.6)
    for ax, rows in style.by_condition(table, axes, title, "cells in a field"):
        wells = rows.pivot(index=time, columns=WELL, values="n_cells")
        # Plates may be scanned at different times.
        wells = wells.interpolate("index", limit_area="inside")
        if not wells.empty:
            ax.plot(wells.iloc[:, :_MOST_LINES], color=style.FAINT, linewidth=0.7)
            ax.plot(wells.mean(axis=1), color=style.ACCENT, marker="o" if len(wells) < 3 else "")
        ax.set_ylim(0, table["n_cells"].max() * 1.08)
    return figure


def _track_lengths(data: ReportData) -> Chart | None:
    table = data.pictures.track_lengths
    if table.empty:
        return None
    length = data.length or data.settings.embed.length
    long = table.loc[table["frames"] >= length, "n_tracks"].sum() / table["n_tracks"].sum()
    return Chart(
        "Track lengths",
        "A track ends when its cell divides, leaves or is lost. A snippet needs "
        f"{counted(length, 'frame')}, which a daughter may take from its mother. Counted in one "
        "field of each pictured well.",
        shows=f"A histogram in which {words.percent(long)} of tracks are as long as a snippet",
        draw=partial(_draw_lengths, table, length),
        numbers=table,
    )


def _draw_lengths(table: pd.DataFrame, length: int) -> Figure:
    figure, (ax,) = style.panels(1, 1.5)
    longest = table["frames"].max()
    width = -(-longest // 60)
    edges = np.arange(0, longest + width, width) + 0.5
    counts = np.histogram(table["frames"], edges, weights=table["n_tracks"])[0]
    ax.bar(edges[:-1] + width / 2, counts, 0.85 * width, color=style.RAMP(0.55))
    ax.axvline(length - 0.5, color=style.INK, linestyle=":", linewidth=1)
    top = length - 0.5, 1.03
    ax.annotate("one snippet", top, xycoords=("data", "axes fraction"), ha="center")
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="track length (frames)", ylabel="tracks", xlim=(0, None))
    return figure
