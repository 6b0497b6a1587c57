"""Shares over time, as the states and the clusters both have them."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart
from morphoscale.report.data import ReportData
from morphoscale.report.units import BOUNDS, in_percent

Colour = Callable[[int], str]


def shares_over_time(
    data: ReportData, name: str, kind: str, whole: str, names: Mapping[int, str], colour: Colour
) -> Chart | None:
    """From the table `name`, which has each `kind`'s share of the `whole` in each period."""
    table = data.rows(name)
    if table.empty or table["frame"].nunique() < 2:
        return None
    bands = ", and bands are 95% intervals over wells" if table["low"].notna().any() else ""
    lines = alt.joined(table["label"], table[kind].map(names))
    return Chart(
        f"{kind.capitalize()}s over time",
        f"Each line is a {kind}'s share of the {whole}{bands}.{data.limit()}",
        shows=f"Shares of {whole} over time: {alt.courses(lines, table['share'], words.percent)}",
        draw=partial(_draw, table, kind, whole, names, colour, *data.clock),
        numbers=in_percent(table, "share", *BOUNDS),
    )


def _draw(
    table: pd.DataFrame,
    kind: str,
    whole: str,
    names: Mapping[int, str],
    colour: Colour,
    time: str,
    title: str,
) -> Figure:
    legend = style.state_keys(names, colour)
    figure, axes = style.panels(len(style.labels_of(table)), 1.8, legend=legend)
    for ax, rows in style.by_condition(table, axes, title, f"share of {whole}"):
        for number, line in rows.groupby(kind):
            style.band(ax, line[time], line, "share", colour(number))
        ax.set_ylim(0, min(1.25 * table["share"].max(), 1.02))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
