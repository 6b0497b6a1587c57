"""Switching rates by period, for the conditions in which they change."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from morphoscale.report import style
from morphoscale.report.blocks import Chart
from morphoscale.report.data import MOST_SHOWN, ReportData

_ARROW = "\N{RIGHTWARDS ARROW}"


def rates_over_time(data: ReportData) -> Chart | None:
    table = data.rows("period_rates", len(data.conditions))
    if table.empty or (table := table[table["changes"]]).empty:
        return None
    table = table[table["label"].isin(table["label"].unique()[:MOST_SHOWN])]
    table = table.assign(label=table["label"].cat.remove_unused_categories())
    hours = (data.manifest.interval_min or 0) / 60
    return Chart(
        "Rates over time",
        "Only the switches whose rate changes in the course of the movie are shown, in the colour "
        "of the state that cells leave. Bands are 95% intervals over wells.",
        draw=partial(_draw, table, data.states, hours, *data.clock),
        numbers=table,
    )


def _draw(
    table: pd.DataFrame, states: Mapping[int, str], hours: float, time: str, title: str
) -> Figure:
    figure, axes = style.panels(len(style.labels_of(table)), 1.8, legend=style.state_keys(states))
    columns = ["rate_per_frame", "low", "high"]
    table = table.assign(**{name: table[name] / (hours or 1) for name in columns})
    unit = f"switches per {'hour' if hours else 'frame'}"
    for ax, rows in style.by_condition(table, axes, title, unit):
        for (start, end), line in rows.groupby(["from_state", "to_state"]):
            style.band(
                ax, line[time], line, "rate_per_frame", style.state_colour(start), marker="o"
            )
            top = line.loc[line["rate_per_frame"].idxmax()]
            where: dict[str, Any] = {
                "xytext": (0, 4),
                "textcoords": "offset points",
                "ha": "center",
            }
            ax.annotate(f"{start}{_ARROW}{end}", (top[time], top["rate_per_frame"]), **where)
        ax.margins(x=0.1)
        ax.set_ylim(0, 1.4 * table["rate_per_frame"].max())
    return figure
