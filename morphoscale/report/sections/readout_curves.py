"""Readouts as curves: over time, lag, age and dose, with the conditions in one panel."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from morphoscale.keys import TREATMENT
from morphoscale.readouts.catalogue import MARKER, in_words
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart
from morphoscale.report.data import ReportData
from morphoscale.report.units import BOUNDS

MOST_RESPONSES, MOST_MARKERS = 8, 2
_COLOURS = (
    style.MUTED,
    style.ACCENT,
    "#d95f02",
    "#1b9e77",
    "#e7298a",
    "#66a61e",
    "#e6ab02",
    "#a6761d",
)


class _Panel(NamedTuple):
    title: str
    x_title: str
    rows: pd.DataFrame
    """label, x, value, low and high."""
    drawstyle: str = "default"

    @property
    def numbers(self) -> pd.DataFrame:
        """Headed as the panel's axes are."""
        bounds = {bound: f"{self.title}, {bound}" for bound in BOUNDS}
        headings = {"x": self.x_title, "value": self.title, **bounds}
        return self.rows[[*TREATMENT, *headings]].rename(columns=headings)


def condition_colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def title_of(table: pd.DataFrame, readout: str) -> str:
    unit, name = table.loc[table["readout"] == readout, "unit"].iloc[0], in_words(readout)
    return words.label(name) + ("" if unit == "1" else f" ({unit})")


def growth(data: ReportData) -> Chart | None:
    markers = [
        name for name in data.table("readouts")["readout"].unique() if name.startswith(MARKER)
    ]
    panels = _courses(data, ["count", "confluence", *markers[:MOST_MARKERS]])
    return _chart(data, "Growth curves", "The count is of live cells.", panels)


def movement(data: ReportData) -> Chart | None:
    panels = _courses(data, ["speed"])
    if len(msd := data.rows("msd")):
        rows, title = (
            msd.rename(columns={"lag": "x", "msd": "value"}),
            f"MSD ({data.unit(length=2).name})",
        )
        panels.insert(0, _Panel(title, data.clock[1].replace("time", "lag"), rows))
    reading = (
        "Both have the noise of the positions taken out. The mean squared displacement (MSD) is a "
        "straight line for a random walk, and bends upwards while cells keep their course."
    )
    return _chart(data, "Mean squared displacement", reading, panels)


def survival(data: ReportData) -> Chart | None:
    if (table := data.rows("survival")).empty:
        return None
    time = data.clock[1]
    titles = {
        "division": ("share not yet divided", time.replace("time", "time since birth")),
        "death": ("share that survives", time),
    }
    curves = table.rename(columns={"time": "x", "survival": "value"})
    panels = [
        _Panel(*titles[event], rows, "steps-post")
        for event, rows in curves.groupby("event", sort=False)
        if rows["value"].min() < 1
    ]
    reading = "Kaplan-Meier curves: a cell that is lost counts for as long as it was followed."
    return _chart(data, "Survival curves", reading, panels)


def _courses(data: ReportData, names: Sequence[str]) -> list[_Panel]:
    if (table := data.rows("readouts_over_time")).empty:
        return []
    column, time = data.clock
    courses = {name: table[table["readout"] == name].assign(x=table[column]) for name in names}
    return [
        _Panel(title_of(rows, name), time, rows)
        for name, rows in courses.items()
        if len(rows.dropna(subset="value")["frame"].unique()) > 1
    ]


def _chart(data: ReportData, title: str, reading: str, panels: list[_Panel]) -> Chart | None:
    if not panels:
        return None
    shows = " ".join(
        f"{words.upper(panel.title)} against {panel.x_title}: "
        f"{alt.courses(panel.rows['label'], panel.rows['value'])}."
        for panel in panels
    )
    pairs = set(data.rows("readouts").query("n_wells == 2")["label"])
    but = ", but for conditions with two wells, where they would fill the panel" if pairs else ""
    reading = f"{reading} Bands are 95% intervals{but}.{data.limit()}"
    numbers = pd.concat(panel.numbers for panel in panels)
    draw = partial(_draw_curves, panels, pairs)
    return Chart(title, reading, shows=shows, draw=draw, numbers=numbers)


def _draw_curves(panels: list[_Panel], unbanded: set[str]) -> Figure:
    labels = style.labels_of(panels[0].rows)
    legend = {label: style.key(condition_colour(place)) for place, label in enumerate(labels)}
    figure, axes = style.panels(len(panels), 2.1, columns=2, widest_in=4.1, legend=legend)
    for ax, panel in zip(axes, panels, strict=True):
        for label, rows in panel.rows.groupby("label", observed=True):
            colour = condition_colour(labels.index(label))
            line = rows.assign(low=np.nan) if label in unbanded else rows
            style.band(ax, line["x"], line, "value", colour, drawstyle=panel.drawstyle)
        highest = panel.rows["value"].max() * (1.15 if panel.drawstyle == "default" else 1.02)
        ax.set(title=panel.title, xlabel=panel.x_title, xlim=(0, None), ylim=(0, highest or 1))
    return figure


def responses(data: ReportData) -> Chart | None:
    curves = data.table("readout_curves")
    if curves.empty or (fitted := curves[curves["status"] == "fit"]).empty:
        return None
    shown = fitted.loc[(fitted["high"] / fitted["low"]).nsmallest(MOST_RESPONSES).index]
    shown = shown.sort_index()
    wells = data.table("well_readouts").merge(shown[["condition", "readout"]])
    return Chart(
        "Readouts against dose",
        f"A dot is a well, and the band is the EC50's 95% interval. Shown: {len(shown)} of "
        f"{len(fitted):,} fitted curves, those with the narrowest intervals.",
        shows="Curves with the EC50s "
        + alt.listed(
            alt.joined(shown["condition"], map(in_words, shown["readout"])), shown["ec50"]
        ),
        draw=partial(_draw_responses, shown, wells[wells["dose"] > 0]),
        numbers=pd.concat([curves.assign(of="curve"), wells.assign(of="well")]),
    )


def _draw_responses(curves: pd.DataFrame, wells: pd.DataFrame) -> Figure:
    figure, axes = style.panels(len(curves), 1.5, widest_in=3, gap_in=0.75)
    for ax, curve in zip(axes, curves.itertuples(), strict=True):
        own = wells[(wells["condition"] == curve.condition) & (wells["readout"] == curve.readout)]
        doses = np.geomspace(own["dose"].min(), own["dose"].max(), 60)
        share = 1 / (1 + (curve.ec50 / doses) ** curve.hill_slope)
        ax.axvspan(curve.low, curve.high, color=style.RULE)
        ax.plot(doses, curve.bottom + (curve.top - curve.bottom) * share, color=style.INK)
        ax.scatter(own["dose"], own["value"], s=14, color=style.ACCENT, linewidths=0, zorder=3)
        ec50 = f"EC50 {words.number(curve.ec50, 2)} {words.label(curve.dose_unit)}"
        ax.set(title=words.label(curve.condition), xscale="log", xlabel=ec50)
        ax.set_ylabel(title_of(curves, curve.readout))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    return figure
