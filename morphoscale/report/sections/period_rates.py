"""Switching rates by period, for the conditions in which they change."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from morphoscale.keys import TREATMENT
from morphoscale.report import alt, style
from morphoscale.report.blocks import Chart
from morphoscale.report.data import MOST_SHOWN, ReportData
from morphoscale.report.units import BOUNDS

_ARROW = "\N{RIGHTWARDS ARROW}"


def rates_over_time(data: ReportData) -> Chart | None:
    table = data.rows("period_rates", len(data.conditions))
    if table.empty or (table := table[table["changes"]]).empty:
        return None
    table = table[table["label"].isin(table["label"].unique()[:MOST_SHOWN])]
    table = table.assign(label=table["label"].cat.remove_unused_categories())
    unit, (time, title) = data.unit(time=-1), data.clock
    table = table[[*TREATMENT, "label", time, "from_state", "to_state", "rate_per_frame", *BOUNDS]]
    table = unit.convert(table, *BOUNDS, rate="rate_per_frame")
    lines = alt.joined(
        table["label"], alt.joined(table["from_state"], table["to_state"], by=" to ")
    )
    return Chart(
        "Rates over time",
        "Only the switches whose rate changes in the course of the movie are shown, in the colour "
        "of the state that cells leave. Bands are 95% intervals over wells.",
        shows=f"Switching rates ({unit.name}) over time: {alt.courses(lines, table['rate'])}",
        draw=partial(_draw, table, data.states, f"switches ({unit.name})", time, title),
        numbers=unit.head(table, "rate", *BOUNDS),
    )


def _draw(
    table: pd.DataFrame, states: Mapping[int, str], unit: str, time: str, title: str
) -> Figure:
    figure, axes = style.panels(len(style.labels_of(table)), 1.8, legend=style.state_keys(states))
    for ax, rows in style.by_condition(table, axes, title, unit):
        for (start, end), line in rows.groupby(["from_state", "to_state"]):
            style.band(ax, line[time], line, "rate", style.state_colour(start), marker="o")
            top = line.loc[line["rate"].idxmax()]
            where: dict[str, Any] = {
                "xytext": (0, 4),
                "textcoords": "offset points",
                "ha": "center",
            }
            ax.annotate(f"{start}{_ARROW}{end}", (top[time], top["rate"]), **where)
        ax.margins(x=0.1)
        ax.set_ylim(0, 1.4 * table["rate"].max())
    return figure
