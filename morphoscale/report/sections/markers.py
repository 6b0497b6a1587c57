"""Fluorescent markers: by cluster, against each other, in gates, and over time."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Block, Chart, Section, present
from morphoscale.report.data import ReportData
from morphoscale.report.sections import cluster_style as look
from morphoscale.report.units import BOUNDS, in_percent

MOST_MARKERS, MOST_PAIRS, MOST_PANELS = 6, 3, 20
_PREFIX = "marker_"


def markers(data: ReportData) -> Section:
    if (cells := data.table("marker_cells")).empty:
        return Section("Markers", [])
    cells = cells.dropna(axis=1, how="all")
    names = [c.removeprefix(_PREFIX) for c in cells if c.startswith(_PREFIX)][:MOST_MARKERS]
    blocks = _by_cluster(data, cells, names) if "cluster" in cells else []
    blocks += present(
        _gates(data),
        *(chart(data, name) for name in names for chart in (_over_time, _maps_over_time)),
    )
    intro = (
        "A level is a cell's mean less the median of the background around it, in the camera's "
        "grey levels. Only frames in which a marker was imaged count."
    )
    return Section("Markers", blocks, intro=intro)


def _by_cluster(data: ReportData, cells: pd.DataFrame, names: list[str]) -> list[Block]:
    few, medians = look.thinned(cells), cells.groupby("cluster").median(numeric_only=True)
    levels = "; ".join(
        f"{name} {alt.extremes(look.names(medians.index), medians[_PREFIX + name])}"
        for name in names
    )
    return present(
        Chart(
            "Markers on the map",
            "The map of the codes, which was made without them.",
            shows=f"Maps coloured by level. The clusters' medians are: {levels}",
            draw=partial(_draw_map, few, names, data.table("clusters")),
            numbers=few,
        ),
        Chart(
            "Levels in each cluster",
            "The dot is the median and the bar the middle half of a sample of cells.",
            shows=f"Violins with the medians: {levels}",
            draw=partial(_draw_violins, few, names),
            numbers=data.pooled("marker_levels"),
        ),
        *(_pair(cells, *pair) for pair in list(combinations(names, 2))[:MOST_PAIRS]),
    )


def _draw_map(cells: pd.DataFrame, names: list[str], clusters: pd.DataFrame) -> Figure:
    figure, (first, *others) = look.map_panels(len(names) + 1, columns=3)
    look.scatter(first, cells, cells["cluster"].map(look.cluster_colour))
    look.number_clusters(first, clusters)
    first.set_title("cluster")
    for ax, name in zip(others, names, strict=True):
        measured = cells.dropna(subset=_PREFIX + name)
        look.scatter_values(ax, measured, measured[_PREFIX + name])
        ax.set(title=words.label(name), xlim=first.get_xlim(), ylim=first.get_ylim())
    return figure


def _draw_violins(cells: pd.DataFrame, names: list[str]) -> Figure:
    figure, axes = style.panels(len(names), 1.9, columns=2, gap_in=0.8)
    for ax, name in zip(axes, names, strict=True):
        if cells[_PREFIX + name].notna().any():
            look.violins(ax, cells, _PREFIX + name)
        ax.set(title=words.label(name), ylabel="level")
    return figure


def _pair(cells: pd.DataFrame, first: str, second: str) -> Chart | None:
    columns = [_PREFIX + first, _PREFIX + second]
    both = cells[["cluster", *columns]].dropna()
    if both.empty or not (both[columns] > 0).any().all():
        return None
    return Chart(
        f"{words.label(second)} against {words.label(first)}",
        "Darker is more cells. Both axes are logarithmic, and the lowest bins hold the cells that "
        "are no brighter than their background.",
        shows="Two-dimensional histograms. Over all cells, the levels have a rank correlation of "
        + words.number(both[columns].corr("spearman").iloc[0, 1], 2),
        draw=partial(_draw_pair, both.set_axis(["cluster", "x", "y"], axis=1), first, second),
        numbers=look.thinned(both),
    )


def _draw_pair(cells: pd.DataFrame, first: str, second: str) -> Figure:
    limits = {axis: cells[axis][cells[axis] > 0].quantile([0.02, 0.999]) for axis in "xy"}
    edges = [np.geomspace(low / 1.2, high * 1.2, 25) for low, high in limits.values()]
    groups = {"all cells": cells} | {f"C{n}": rows for n, rows in cells.groupby("cluster")}
    shown = list(groups.items())[:MOST_PANELS]
    figure, axes = style.panels(len(shown), 1.3, columns=5, widest_in=1.5, gap_in=0.5)
    for ax, (title, rows) in zip(axes, shown, strict=True):
        x, y = (rows[axis].clip(*limits[axis]) for axis in "xy")
        counts = np.histogram2d(x, y, edges)[0].T
        depth = np.ma.masked_equal(np.sqrt(counts), 0)
        ax.pcolormesh(*edges, depth, cmap=style.RAMP, vmin=0, rasterized=True)
        ax.set(title=title, xscale="log", yscale="log", xlabel=words.label(first))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(LogLocator(numticks=6))
            axis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    axes[0].set_ylabel(words.label(second))
    return figure


def _gates(data: ReportData) -> Chart | None:
    if (table := data.pooled("marker_gates")).empty:
        return None
    return Chart(
        "Cluster make-up of each gate",
        "The share of a gate's cells in each cluster, with a 95% interval where wells allow one.",
        shows="Bars. The commonest cluster is, in "
        + alt.largest(table["gate"], look.names(table["cluster"]), table["share"], words.percent),
        draw=partial(_draw_gates, table),
        numbers=in_percent(pd.concat([table, data.rows("marker_gates")]), "share", *BOUNDS),
    )


def _draw_gates(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(table["gate"].nunique(), 1.6, columns=2)
    for ax, (gate, rows) in zip(axes, table.groupby("gate", sort=False), strict=True):
        places = range(len(rows))
        ax.bar(places, rows["share"], color=rows["cluster"].map(look.cluster_colour))
        ax.vlines(places, rows["low"], rows["high"], style.INK, linewidth=1)
        ax.set_xticks(places, rows["cluster"].map(str))
        title = f"{words.label(gate)} ({rows['n'].iloc[0]:,.0f} cells)"
        ax.set(title=title, xlabel="cluster", ylim=(0, min(1.25 * table["share"].max(), 1.02)))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _of_marker(data: ReportData, table: str, name: str) -> pd.DataFrame:
    rows = data.rows(table)
    return rows[rows["marker"] == name] if len(rows) else rows


def _over_time(data: ReportData, name: str) -> Chart | None:
    if (table := _of_marker(data, "marker_over_time", name)).empty:
        return None
    bands = ", with 95% intervals over wells" if table["low"].notna().any() else ""
    return Chart(
        f"{words.label(name)} over time",
        f"The mean level of the cells{bands}. Bleaching is not corrected.{data.limit()}",
        shows=f"Mean levels over time: {alt.courses(table['label'], table['mean'])}",
        draw=partial(_draw_over_time, table, *data.clock),
        numbers=table,
    )


def _draw_over_time(table: pd.DataFrame, time: str, title: str) -> Figure:
    figure, axes = style.panels(len(style.labels_of(table)), 1.4)
    for ax, rows in style.by_condition(table, axes, title, "mean level"):
        style.band(ax, rows[time], rows, "mean", style.ACCENT, marker="o", markersize=3)
        ax.set_ylim(0, 1.25 * table["mean"].max() or 1)
    return figure


def _maps_over_time(data: ReportData, name: str) -> Chart | None:
    if (table := _of_marker(data, "marker_maps", name)).empty:
        return None
    return Chart(
        f"{words.label(name)} on the map, over time",
        "Each condition has a map for each period. A dot's colour is the mean level "
        "of the cells there, and its size shows how many they are." + data.limit(),
        shows=f"Maps whose dots have levels {alt.extremes(table['label'], table['mean'])}",
        draw=partial(_draw_maps, table),
        numbers=table,
        folded=len(data.conditions) > 2,
    )


def _draw_maps(table: pd.DataFrame) -> Figure:
    windows = sorted(set(zip(table["first_frame"], table["last_frame"], strict=True)))
    labels = style.labels_of(table)
    figure, axes = look.map_panels(len(labels) * len(windows), columns=len(windows))
    low, high = table["mean"].quantile([0.02, 0.98])
    table = table.assign(dot=8 + 28 * (table["n"] / table["n"].quantile(0.9)).clip(upper=1))
    for place, ax in enumerate(axes):
        label, (first, last) = labels[place // len(windows)], windows[place % len(windows)]
        rows = table[(table["label"] == label) & (table["first_frame"] == first)]
        x, y = rows[look.POSITION].to_numpy().T
        dots = ax.scatter(
            x, y, rows["dot"], rows["mean"], vmin=low, vmax=high, lw=0, rasterized=True
        )
        ax.update_datalim(table[look.POSITION])
        ax.set_title(f"frames {first} to {last}", weight="normal")
        if place % len(windows) == 0:
            ax.set_title(f"{label}, {first} to {last}")
        if (place + 1) % len(windows) == 0:
            look.colour_bar(ax, dots)
    return figure
