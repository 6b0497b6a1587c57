"""The tests behind the verdicts."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart, Section, Statements, present
from morphoscale.report.data import ReportData
from morphoscale.report.sections.sweep import sweep
from morphoscale.report.sections.verdicts import check_alerts, verdicts
from morphoscale.report.units import BOUNDS, in_percent

MOST_LISTED = 24
_COUNT_READINGS = {
    "state_counts": "above 0, states foretell held-out cells better than memory alone. The filled "
    "dot is the number in use.",
    "spectrum": "a gap after the filled dots supports that many states.",
}


def checks(data: ReportData) -> Section:
    parts = _time_scales, _chapman_kolmogorov, _by_condition, sweep
    if not data.states:
        return Section("Checks", [])
    judged = Statements("Can the results be trusted?", items=verdicts(data))
    blocks = present(judged, *(part(data) for part in parts))
    return Section("Checks", blocks, alerts=check_alerts(data), folded=True)


def _timed(data: ReportData, table: pd.DataFrame) -> pd.DataFrame:
    """With any `lag_frames` and `timescale_frames` as `lag` and `timescale`, in the run's unit."""
    timed = {name.removesuffix("_frames"): name for name in table if name.endswith("_frames")}
    return data.unit(time=1).convert(table, **timed)


def _time_scales(data: ReportData) -> Chart:
    memory, timescales = (_timed(data, data.pooled(name)) for name in ("memory", "timescales"))
    # The table's interval is of the excess over the null, and the figure's of what was observed.
    memory = memory.assign(**{bound: memory[bound] + memory["shuffled"] for bound in BOUNDS})
    unit, longest = data.unit(time=1), words.number(timescales["timescale"].max(), 2)
    observed, shuffled = (words.number(memory[c].iloc[0], 2) for c in ("observed", "shuffled"))
    name = "state_counts" if "gain" in data.table("state_counts") else "spectrum"
    parts = {"memory": memory, "timescales": timescales, name: data.table(name)}
    return Chart(
        "Memory, timescales and the number of states",
        "First: cells have dynamics if they resemble their recent past more than shuffled time "
        "would make them. Second: a Markov model holds where the lines level off above the grey "
        f"zone. Third: {_COUNT_READINGS[name]} All wells are pooled.",
        shows=f"At the shortest lag, features have a correlation of {observed}, against "
        f"{shuffled} with time shuffled. The longest timescale is {longest} {unit.name}",
        draw=partial(_draw_time_scales, memory, timescales, parts[name], unit.name),
        numbers=unit.head(_stacked(parts), "lag", "timescale"),
    )


def _stacked(parts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table.assign(part=name) for name, table in parts.items()])


def _draw_time_scales(
    memory: pd.DataFrame, timescales: pd.DataFrame, counts: pd.DataFrame, unit: str
) -> Figure:
    figure, axes = style.panels(3, 2.0, gap_in=0.8)
    titles = [
        ("Memory against the null", f"lag ({unit})", "correlation of features"),
        ("Implied timescales", f"lag ({unit})", f"timescale ({unit})"),
        ("States against memory alone", "number of states", "held-out gain (nats a step)")
        if "gain" in counts
        else ("Spectrum", "number", "eigenvalue"),
    ]
    tables = memory.dropna(subset="observed"), timescales, counts.dropna()
    draws = _draw_memory, _draw_timescales, _draw_gains if "gain" in counts else _draw_spectrum
    for ax, (title, x, y), table, draw in zip(axes, titles, tables, draws, strict=True):
        ax.set(title=title, xlabel=x, ylabel=y)
        ax.locator_params("x", integer=unit != "h" or table is tables[-1])
        if len(table):
            draw(ax, table)
        else:
            ax.set(xticks=[], yticks=[])
            middle = {"ha": "center", "color": style.MUTED}
            ax.text(0.5, 0.5, "too few cells or states", middle, transform=ax.transAxes)
    return figure


def _draw_memory(ax: Axes, memory: pd.DataFrame) -> None:
    lags, null = memory["lag"], memory["shuffled"]
    style.band(ax, lags, memory, "observed", style.ACCENT, marker="o", label="observed")
    ax.plot(lags, null, "o--", color=style.MUTED, markerfacecolor="white", label="time shuffled")
    # Never so close that noise looks like a difference.
    ax.set_ylim(min(ax.get_ylim()[0], -0.1), max(1.15 * ax.get_ylim()[1], 0.3))
    ax.legend(loc="upper right", borderaxespad=0)


def _draw_timescales(ax: Axes, table: pd.DataFrame) -> None:
    finite = table.replace(np.inf, np.nan)
    for process, line in finite.groupby("process"):
        colour = style.RAMP(max(1.2 - 0.25 * process, 0.3))
        ax.plot(line["lag"], line["timescale"], "o-", color=colour)
    longest = table["lag"].max() * 1.05
    ax.set(
        xlim=(0, longest), ylim=(0, np.fmax(finite["timescale"].max(), table["lag"].min()) * 1.15)
    )
    ax.fill([0, longest, longest], [0, 0, longest], color=style.RULE, linewidth=0, zorder=0)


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
    table, unit = _timed(data, table), data.unit(time=1)
    return Chart(
        "Chapman-Kolmogorov test",
        "Lines are what the shortest lag predicts, and dots what was seen, with 95% intervals over "
        "wells. They agree if a cell's future depends only on its present state. A cross marks a "
        "disagreement." + data.limit(),
        shows=f"Of {len(table)} predictions, {table['agrees'].sum()} agree with what was seen",
        draw=partial(_draw_chapman_kolmogorov, table, data.states, unit.name),
        numbers=unit.head(table, "lag"),
    )


def _draw_chapman_kolmogorov(table: pd.DataFrame, states: Mapping[int, str], unit: str) -> Figure:
    legend = style.state_keys({s: name for s, name in states.items() if s in set(table["state"])})
    figure, axes = style.panels(len(style.labels_of(table)), 1.6, legend=legend)
    for ax, rows in style.by_condition(table, axes, f"lag ({unit})", "chance of the same state"):
        for state, line in rows.groupby("state"):
            colour, lags, wrong = style.state_colour(state), line["lag"], ~line["agrees"]
            ax.plot(lags, line["predicted"], color=colour, linewidth=1.1)
            ax.vlines(lags, line["low"], line["high"], colour, alpha=0.45)
            ax.plot(lags[~wrong], line["observed"][~wrong], "o", color=colour)
            ax.plot(lags[wrong], line["observed"][wrong], "X", color=colour, markersize=8)
        ax.set(ylim=(0, 1.04), xlim=(0, None))
    return figure


def _by_condition(data: ReportData) -> Chart | None:
    names = "coverage", "locality", "likelihood"
    parts = {
        name: _timed(data, rows) for name in names if len(rows := data.rows(name, MOST_LISTED))
    }
    if not parts:
        return None
    coverage, locality, unit = parts["coverage"], parts["locality"], data.unit(time=1)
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
        shows=f"Coverage {alt.extremes(coverage['label'], coverage['share'], words.percent)}; "
        f"locality {alt.extremes(locality['label'], locality['ratio'])}",
        draw=partial(_draw_by_condition, parts, unit.name),
        numbers=unit.head(
            _stacked(parts | {"coverage": in_percent(coverage, "share", *BOUNDS)}), "lag"
        ),
    )


def _draw_by_condition(parts: dict[str, pd.DataFrame], time_unit: str) -> Figure:
    columns: list[tuple[pd.DataFrame, str, str, str]] = [
        (parts["coverage"], "share", "Coverage", "cells with a snippet"),
        (parts["locality"], "ratio", "Locality", "step over spread"),
    ]
    if "likelihood" in parts:
        columns += [
            (
                rows,
                "log_likelihood",
                f"Likelihood, lag {lag:.3g} {time_unit}",
                "log-likelihood per step",
            )
            for lag, rows in parts["likelihood"].groupby("lag")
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
