"""The tests behind the verdicts, and the sweep over snippet length."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from morphoscale.report import style
from morphoscale.report.blocks import Chart, Section, present
from morphoscale.report.data import ReportData

MOST_LISTED = 24
_COUNT_READINGS = {
    "state_counts": "above 0, states foretell held-out cells better than memory alone. The filled "
    "dot is the number in use.",
    "spectrum": "a gap after the filled dots supports that many states.",
}
_SWEEP_MEASURES = {
    "overlap": "overlap between conditions",
    "separation": "separation (baseline less overlap)",
    "locality": "locality ratio",
    "log_likelihood": "held-out log-likelihood per step",
}
_SWEEP_DATA: dict[str, tuple[str, str, str]] = {
    "observed": ("observed", style.ACCENT, "-"),
    "track_shuffle": ("time shuffled within tracks", style.MUTED, "--"),
    "paper_null": ("the paper's null", style.FAINT, ":"),
}


def checks(data: ReportData) -> Section:
    parts = _time_scales, _chapman_kolmogorov, _by_condition, _sweep
    blocks = present(*(part(data) for part in parts)) if data.states else []
    return Section("Checks", blocks, intro="The evidence for the verdicts at the top of the page.")


def _time_scales(data: ReportData) -> Chart:
    memory, timescales = data.pooled("memory"), data.pooled("timescales")
    name = "state_counts" if "gain" in data.table("state_counts") else "spectrum"
    parts = {"memory": memory, "timescales": timescales, name: data.table(name)}
    return Chart(
        "Memory, timescales and the number of states",
        "Left: cells have dynamics if they resemble their recent past more than shuffled time "
        "would make them. Middle: a Markov model holds where the lines level off above the grey "
        f"zone. Right: {_COUNT_READINGS[name]} All wells are pooled.",
        draw=partial(_draw_time_scales, *parts.values()),
        numbers=pd.concat([table.assign(part=name) for name, table in parts.items()]),
    )


def _draw_time_scales(
    memory: pd.DataFrame, timescales: pd.DataFrame, counts: pd.DataFrame
) -> Figure:
    figure, axes = style.panels(3, 2.0, gap_in=0.8)
    titles = [
        ("Memory against the null", "lag (frames)", "correlation of features"),
        ("Implied timescales", "lag (frames)", "timescale (frames)"),
        ("States against memory alone", "number of states", "held-out gain (nats a step)")
        if "gain" in counts
        else ("Spectrum", "number", "eigenvalue"),
    ]
    tables = memory.dropna(subset="observed"), timescales, counts.dropna()
    draws = _draw_memory, _draw_timescales, _draw_gains if "gain" in counts else _draw_spectrum
    for ax, (title, x, y), table, draw in zip(axes, titles, tables, draws, strict=True):
        ax.set(title=title, xlabel=x, ylabel=y)
        ax.locator_params("x", integer=True)
        if len(table):
            draw(ax, table)
        else:
            ax.set(xticks=[], yticks=[])
            middle = {"ha": "center", "color": style.MUTED}
            ax.text(0.5, 0.5, "too few cells or states", middle, transform=ax.transAxes)
    return figure


def _draw_memory(ax: Axes, memory: pd.DataFrame) -> None:
    lags, null = memory["lag_frames"], memory["shuffled"]
    shifted = memory.assign(low=memory["low"] + null, high=memory["high"] + null)
    style.band(ax, lags, shifted, "observed", style.ACCENT, marker="o", label="observed")
    ax.plot(lags, null, "o--", color=style.MUTED, markerfacecolor="white", label="time shuffled")
    # Never so close that noise looks like a difference.
    ax.set_ylim(min(ax.get_ylim()[0], -0.1), max(1.15 * ax.get_ylim()[1], 0.3))
    ax.legend(loc="upper right", borderaxespad=0)


def _draw_timescales(ax: Axes, table: pd.DataFrame) -> None:
    finite = table.replace(np.inf, np.nan)
    for process, line in finite.groupby("process"):
        colour = style.RAMP(max(1.2 - 0.25 * process, 0.3))
        ax.plot(line["lag_frames"], line["timescale_frames"], "o-", color=colour)
    longest = table["lag_frames"].max() * 1.05
    ax.set(xlim=(0, longest), ylim=(0, np.fmax(finite["timescale_frames"].max(), 1) * 1.15))
    ax.fill_between([0, longest], [0, longest], color=style.RULE, linewidth=0, zorder=0)


def _draw_gains(ax: Axes, counts: pd.DataFrame) -> None:
    number, fills = counts["n_states"], np.where(counts["chosen"], style.ACCENT, "white")
    ax.axhline(0, color=style.MUTED, linestyle="--", linewidth=0.8)
    ax.vlines(number, counts["low"], counts["high"], style.ACCENT)
    ax.scatter(number, counts["gain"], 26, fills, edgecolors=style.ACCENT, zorder=3)
    ax.set(xticks=number, xlim=(number.min() - 0.5, number.max() + 0.5))
    ax.set_ylim(min(ax.get_ylim()[0], -0.1), max(ax.get_ylim()[1], 0.3))


def _draw_spectrum(ax: Axes, spectrum: pd.DataFrame) -> None:
    fills = np.where(spectrum["kept"], style.ACCENT, "white")
    ax.scatter(spectrum["number"], spectrum["eigenvalue"], 26, fills, edgecolors=style.ACCENT)
    ax.set_ylim(min(ax.get_ylim()[0], 0), 1.06)


def _chapman_kolmogorov(data: ReportData) -> Chart | None:
    table = data.rows("chapman_kolmogorov")
    if table.empty or table["lag_frames"].nunique() < 2 or len(data.states) < 2:
        return None
    return Chart(
        "Chapman-Kolmogorov test",
        "Lines are what the shortest lag predicts, and dots what was seen, with 95% intervals over "
        "wells. They agree if a cell's future depends only on its present state. A cross marks a "
        "disagreement." + data.limit(),
        draw=partial(_draw_chapman_kolmogorov, table, data.states),
        numbers=table,
    )


def _draw_chapman_kolmogorov(table: pd.DataFrame, states: Mapping[int, str]) -> Figure:
    legend = style.state_keys({s: name for s, name in states.items() if s in set(table["state"])})
    figure, axes = style.panels(len(style.labels_of(table)), 1.6, legend=legend)
    for ax, rows in style.by_condition(table, axes, "lag (frames)", "chance of the same state"):
        for state, line in rows.groupby("state"):
            colour, lags, wrong = style.state_colour(state), line["lag_frames"], ~line["agrees"]
            ax.plot(lags, line["predicted"], color=colour, linewidth=1.1)
            ax.vlines(lags, line["low"], line["high"], colour, alpha=0.45)
            ax.plot(lags[~wrong], line["observed"][~wrong], "o", color=colour)
            ax.plot(lags[wrong], line["observed"][wrong], "X", color=colour, markersize=8)
        ax.set(ylim=(0, 1.04), xticks=table["lag_frames"].unique())
    return figure


def _by_condition(data: ReportData) -> Chart | None:
    names = "coverage", "locality", "likelihood"
    parts = {name: rows for name in names if len(rows := data.rows(name, MOST_LISTED))}
    if not parts:
        return None
    reading = (
        "Coverage is the share of cells with a full snippet: where it is low, results favour cells "
        "that are easy to track. The locality ratio is near 0 for smooth paths on the map and 1.4 "
        "for random jumps, and noise alone can lower it."
    )
    if "likelihood" in parts:
        reading += (
            f" The likelihood is that of the next microstate in held-out "
            f"{parts['likelihood']['held_out'].iloc[0]}; it should lie right of the ring, a model "
            "with no memory."
        )
    return Chart(
        "Coverage, locality and likelihood",
        reading + data.limit(MOST_LISTED),
        draw=partial(_draw_by_condition, parts),
        numbers=pd.concat([table.assign(part=name) for name, table in parts.items()]),
    )


def _draw_by_condition(parts: dict[str, pd.DataFrame]) -> Figure:
    columns: list[tuple[pd.DataFrame, str, str, str]] = [
        (parts["coverage"], "share", "Coverage", "cells with a snippet"),
        (parts["locality"], "ratio", "Locality", "step over spread"),
    ]
    if "likelihood" in parts:
        columns += [
            (rows, "log_likelihood", f"Likelihood, lag {lag}", "log-likelihood per step")
            for lag, rows in parts["likelihood"].groupby("lag_frames")
            if rows["log_likelihood"].notna().any()
        ]
    labels = style.labels_of(parts["coverage"])
    figure, axes = style.panels(
        len(columns), 0.24 * len(labels) + 0.15, left_in=style.margin_for(labels), gap_in=0.4
    )
    for ax, (rows, value, title, unit) in zip(axes, columns, strict=True):
        places = rows["label"].cat.codes
        style.dots(ax, places, rows[value], rows["low"], rows["high"])
        if "memoryless" in rows:
            ax.plot(rows["memoryless"], places, "o", color=style.MUTED, markerfacecolor="white")
            ax.margins(x=0.12)
        style.name_rows(ax, labels, show=ax is axes[0])
        ax.set(title=title, xlabel=unit)
    axes[0].set(xlim=(0, 1), xticks=[0, 0.5, 1])
    axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    axes[1].set_xlim(0, max(1.5, axes[1].get_xlim()[1]))
    return figure


def _sweep(data: ReportData) -> Chart | None:
    table = data.table("sweep")
    if table.empty:
        return None
    return Chart(
        "Sweep over snippet length",
        "Longer snippets are worth their cost where conditions separate more than in both nulls: "
        "time shuffled within tracks, and the paper's, which shuffles cells within wells. "
        f"Bands are 95% intervals, scored on held-out {table['held_out'].iloc[0]}; the vertical "
        "line is the recommended length.",
        draw=partial(_draw_sweep, table),
        numbers=table,
    )


def _draw_sweep(table: pd.DataFrame) -> Figure:
    scored = table.dropna(subset="value")
    measures = [measure for measure in _SWEEP_MEASURES if measure in set(scored["measure"])]
    grid = [(n, measure) for n in table["dimensions"].unique() for measure in measures]
    legend: dict[str, Any] = {
        name: style.key(colour, linestyle=dashes) for name, colour, dashes in _SWEEP_DATA.values()
    }
    figure, axes = style.panels(len(grid), 1.8, columns=len(measures), gap_in=0.72, legend=legend)
    lengths = np.unique(table["length"])
    for ax, (dimensions, measure) in zip(axes, grid, strict=True):
        rows = table[(table["dimensions"] == dimensions) & (table["measure"] == measure)]
        for arm, line in rows.sort_values("length").groupby("data"):
            _, colour, dashes = _SWEEP_DATA[arm]
            style.band(ax, np.log2(line["length"]), line, "value", colour, ls=dashes, marker=".")
        for best in table.loc[table["recommended"], "length"].unique():
            ax.axvline(np.log2(best), color=style.FAINT, linewidth=0.8, zorder=0)
        ax.set_xticks(np.log2(lengths), map(str, lengths))
        ax.set(title=f"{dimensions}-D map", xlabel="snippet length (frames)")
        ax.set_ylabel(_SWEEP_MEASURES[measure])
    return figure
