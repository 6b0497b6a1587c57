"""Moves between states: networks, occupancy over time, dwell times and pathways."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from morphoscale.analysis.states.verdicts import NO_DWELL
from morphoscale.dynamics.rates import MIN_STEPS
from morphoscale.keys import TREATMENT
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Cell, Chart, Section, Table, present
from morphoscale.report.data import ReportData
from morphoscale.report.sections.period_rates import rates_over_time
from morphoscale.report.sections.shares import shares_over_time
from morphoscale.report.units import BOUNDS, in_percent

MOST_ROWS = 400
_MOST_LABELLED_EDGES = 14
_BEND = 0.16


def kinetics(data: ReportData) -> Section:
    if len(data.states) < 2:
        return Section("Dynamics", [])
    parts = _networks, _occupancy, _dwell_times, _rates, rates_over_time, _pathways
    verdicts = data.table("verdicts").query("topic in ('dynamics', 'metastable')")
    intro = " ".join(verdicts.loc[~verdicts["passed"].isin([True]), "sentence"])
    return Section("Dynamics", present(*(part(data) for part in parts)), intro=intro)


def _networks(data: ReportData) -> Chart | None:
    table = data.rows("network")
    if table.empty or not data.has_rates:
        return None
    if (table := table[table["count"] / table["probability"] >= MIN_STEPS]).empty:
        return None
    moves = alt.joined(table["from_state"], table["to_state"], by=" to ")
    arrows = table[[*TREATMENT, "from_state", "to_state", "count", "probability"]]
    return Chart(
        "Transition networks",
        "An arrow is the share of a state's cells that are in another state "
        f"{data.duration(table['lag_frames'].iloc[0])} later; wider is more. Those that come "
        f"to under 3% in {data.duration(data.length or 1)} are left out, as are those from a "
        "state with few cells." + data.limit(),
        shows="Arrows between states. The widest is, in "
        + alt.largest(table["label"], moves, table["probability"], words.percent),
        draw=partial(_draw_networks, table, data.states),
        numbers=in_percent(arrows, "probability"),
    )


def _draw_networks(table: pd.DataFrame, states: Mapping[int, str]) -> Figure:
    count, legend = len(style.labels_of(table)), style.state_keys(states)
    side = 2.15 if count > 3 and len(states) <= 8 else 2.9
    tall = 0.3 if len(states) == 2 else 1
    figure, axes = style.panels(
        count,
        side * tall,
        columns=int(9 / side),
        widest_in=side,
        left_in=0.1,
        gap_in=0.22,
        below_in=0.05,
        legend=legend,
    )
    angles = 2 * np.pi * (np.arange(len(states)) - 0.5) / len(states)
    places = dict(zip(states, np.sin(angles) + 1j * np.cos(angles), strict=True))
    for ax, edges in style.by_condition(table, axes):
        ax.set(xlim=(-1.15, 1.15), ylim=(-1.15 * tall, 1.15 * tall))
        ax.set_axis_off()
        for state, place in places.items():
            style.badge(ax, place.real, place.imag, state, style.state_colour(state), 20)
        for edge in edges.itertuples():
            text = words.percent(edge.probability) * (len(edges) <= _MOST_LABELLED_EDGES)
            ends = places[edge.from_state], places[edge.to_state]
            _draw_edge(ax, *ends, edge.probability, style.state_colour(edge.from_state), text)
    return figure


def _draw_edge(
    ax: Axes, start: complex, end: complex, share: float, colour: str, text: str
) -> None:
    width = 0.5 + 9 * min(share, 0.5)
    arrow = FancyArrowPatch(
        (start.real, start.imag),
        (end.real, end.imag),
        arrowstyle=f"simple,tail_width={width},head_width={width + 4.5},head_length=6",
        connectionstyle=f"arc3,rad={_BEND}",
        shrinkA=12,
        shrinkB=12,
        color=colour,
        linewidth=0,
    )
    ax.add_artist(arrow)
    if not text:
        return
    # Short of the middle, where the diagonals' labels would meet.
    t = 0.36
    at = start + (end - start) * (t - 2j * _BEND * t * (1 - t))
    box = {"facecolor": "white", "linewidth": 0, "pad": 0.8, "alpha": 0.9}
    ax.text(at.real, at.imag, text, size=7.5, ha="center", va="center", bbox=box)


def _occupancy(data: ReportData) -> Chart | None:
    return shares_over_time(data, "occupancy", "state", "cells", data.states, style.state_colour)


def _dwell_times(data: ReportData) -> Chart | None:
    table = data.rows("dwell_times")
    if table.empty or table["status"].isin(["no dynamics", *NO_DWELL.values()]).all():
        return None
    unit, lag = data.unit(time=1), data.table("transitions")["lag_frames"].iloc[0]
    table = unit.convert(table.drop(columns="dwell_h"), *BOUNDS, stay="dwell_frames")
    stays = alt.joined(table["label"], table["state"].map(data.states))
    return Chart(
        "Dwell times",
        "How long a cell stays in a state, allowing for tracks that end first, with a 95% interval "
        f"over wells. A stay under {data.duration(2 * lag)} is unresolved, and none is given that "
        "is longer than the movie." + data.limit(),
        shows=f"Mean stays ({unit.name}) {alt.extremes(stays, table['stay'])}",
        draw=partial(_draw_dwell, table, data.states, unit.name),
        numbers=unit.head(table, "stay", *BOUNDS),
    )


def _draw_dwell(table: pd.DataFrame, states: Mapping[int, str], unit: str) -> Figure:
    """A panel for each state lists the conditions. A lone condition's panel lists the states."""
    labels, names = style.labels_of(table), table["state"].map(states)
    table = table.assign(row=table["label"].cat.codes, panel=names)
    if len(labels) == 1:
        table, labels = table.assign(row=range(len(table)), panel=labels[0]), list(names)
    figure, axes = style.panels(
        table["panel"].nunique(),
        0.24 * len(labels) + 0.15,
        left_in=style.margin_for(labels),
        gap_in=0.3,
    )
    longest = 1.6 * np.nan_to_num(table["stay"].max(), nan=1)
    for ax, (title, rows) in zip(axes, table.groupby("panel", sort=False), strict=True):
        value, low, high = (rows[name].clip(upper=longest) for name in ("stay", *BOUNDS))
        style.dots(ax, rows["row"], value, low, high, list(rows["state"].map(style.state_colour)))
        for row, status in zip(rows["row"], rows["status"], strict=True):
            if status != "resolved":
                ax.text(longest / 30, row, status, color=style.MUTED, style="italic", va="center")
        style.name_rows(ax, labels, show=ax.get_position().x0 == axes[0].get_position().x0)
        ax.set(title=title, xlim=(0, longest), xlabel=f"mean stay ({unit})")
    return figure


def _rates(data: ReportData) -> Table | None:
    table = data.rows("transitions")
    if table.empty or (table := table.dropna(subset="rate_per_frame")).empty:
        return None
    unit = data.unit(time=-1)
    table = table[[*TREATMENT, "from_state", "to_state", "count", "rate_per_frame", *BOUNDS]]
    table = unit.convert(table, *BOUNDS, rate="rate_per_frame")
    shown = table.nlargest(MOST_ROWS, "rate").sort_index()
    rows = [
        [
            Cell(name),
            Cell(data.states[row.from_state]),
            Cell(data.states[row.to_state]),
            Cell(words.number(row.rate, 2), row.rate),
            Cell(words.interval(row.low, row.high), row.low),
        ]
        for name, row in zip(data.names(shown), shown.itertuples(), strict=True)
    ]
    return Table(
        "Switching rates",
        "How often one cell in the first state switches to the second." + data.limit(),
        columns=["Condition", "From", "To", f"Switches ({unit.name})", "95% interval"],
        rows=rows,
        numbers=unit.head(table, "rate", *BOUNDS),
        folded=True,
    )


def _pathways(data: ReportData) -> Table | None:
    table = data.rows("pathways")
    if table.empty or len(data.states) < 3:
        return None
    shown = table.nlargest(MOST_ROWS, "share").sort_index()
    rows = [
        [
            Cell(name),
            Cell(data.states[row.from_state]),
            Cell(data.states[row.to_state]),
            Cell(row.path.replace(">", "\N{RIGHTWARDS ARROW}")),
            Cell(words.percent(row.share), row.share, bar=(0, row.share, row.share)),
        ]
        for name, row in zip(data.names(shown), shown.itertuples(), strict=True)
    ]
    return Table(
        "Pathways between states",
        "Of the cells that go from one state to another, the share that take each route."
        + data.limit(),
        columns=["Condition", "From", "To", "Route", "Share"],
        rows=rows,
        numbers=table,
        folded=True,
    )
