"""The clusters over time: fractions and their tests, transitions, flow and speed."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Cell, Chart, Section, Table, present
from morphoscale.report.data import ReportData
from morphoscale.report.sections import cluster_style as look
from morphoscale.report.sections.shares import shares_over_time
from morphoscale.report.units import BOUNDS, in_percent
from morphoscale.screen.pvalues import LEVEL
from morphoscale.wording import some

MOST_ROWS = 400
LEAST_STEPS = 10
"""From a cluster, for its row of a matrix to be drawn."""
_MOST_NUMBERED = 14


def cluster_dynamics(data: ReportData) -> Section:
    parts = _fractions, _tests, _transitions, _intervals, _differences, _flow, _speeds
    several = len(data.table("clusters")) > 1
    return Section("Cluster dynamics", present(*(part(data) for part in parts if several)))


def _fractions(data: ReportData) -> Chart | None:
    names = {number: f"C{number}" for number in data.table("clusters")["cluster"]}
    return shares_over_time(
        data, "cluster_fractions", "cluster", "cells", names, look.cluster_colour
    )


def _tests(data: ReportData) -> Table | None:
    if (table := data.rows("cluster_tests")).empty:
        return None
    rows = [
        [
            Cell(name),
            Cell(f"C{row.cluster}"),
            Cell(words.percent(row.control), row.control),
            Cell(words.percent(row.share), row.share),
            Cell(
                words.number(100 * row.difference, 2),
                row.difference,
                remark=words.interval(100 * row.low, 100 * row.high),
            ),
            Cell(words.p_value(row.q_value), row.q_value, "hit" if row.q_value <= LEVEL else ""),
            Cell(words.p_value(row.chi_square_p), row.chi_square_p),
        ]
        for name, row in zip(data.names(table), table.itertuples(), strict=True)
    ]
    return Table(
        "Cluster shares in the last frame",
        "Go by q, the false discovery rate of a test between wells, which needs replicate wells. "
        "The paper's chi-square takes every cell for a replicate, so it also calls chance "
        "differences between wells significant." + data.limit(),
        columns=[
            "Condition",
            "Cluster",
            "Control",
            "Treated",
            "Difference (points)",
            "q, by well",
            "p, chi-square",
        ],
        rows=rows,
        numbers=table,
    )


def _transitions(data: ReportData) -> Chart | None:
    table = data.rows("cluster_transitions")
    if table.empty or (seen := table[table["n"] >= LEAST_STEPS]).empty:
        return None
    cells = seen.assign(value=seen["probability"], marked=False)
    return Chart(
        "Transition matrices",
        f"Of the linked cells in a row's cluster, the percentage in each column's "
        f"{data.duration(1)} later. Rows with under {LEAST_STEPS} links are blank. Much of the "
        "traffic between similar clusters is flicker at their border." + data.limit(),
        shows=f"Matrices whose largest entry is, in {_largest(cells)}",
        draw=partial(_draw_matrices, cells, list(data.table("clusters")["cluster"]), 0, 1),
        numbers=in_percent(table, "probability", *BOUNDS),
    )


def _differences(data: ReportData) -> Chart | None:
    table = data.rows("cluster_differences")
    if table.empty or (seen := table.dropna(subset="difference")).empty:
        return None
    cells = seen.assign(
        label=seen["label"].cat.remove_unused_categories(),
        value=seen["difference"],
        marked=seen["q_value"] <= LEVEL,
    )
    reach, numbers = seen["difference"].abs().max() or 1, data.table("clusters")["cluster"]
    return Chart(
        "Differences from the control's matrix",
        "In percentage points, red for more often. A frame marks a false discovery rate of at "
        "most 5%, in a test between wells." + data.limit(),
        shows=f"Matrices whose largest rise is, in {_largest(cells)}",
        draw=partial(_draw_matrices, cells, list(numbers), -reach, reach),
        numbers=in_percent(table, "difference"),
    )


def _largest(cells: pd.DataFrame) -> str:
    moves = alt.joined(
        look.names(cells["from_cluster"]), look.names(cells["to_cluster"]), by=" to "
    )
    return alt.largest(cells["label"], moves, cells["value"], words.percent)


def _draw_matrices(table: pd.DataFrame, numbers: list[int], low: float, high: float) -> Figure:
    count, n_panels = len(numbers), len(style.labels_of(table))
    side = float(np.clip((0.24 if n_panels > 2 else 0.36) * count, 1.7, 3.6))
    figure, axes = style.panels(n_panels, side, columns=int(9.3 / (side + 0.6)), widest_in=side)
    colours = look.DIVERGING if low else style.RAMP
    for ax, rows in style.by_condition(table, axes, "to cluster", "from cluster"):
        y, x = (np.searchsorted(numbers, rows[end]) for end in ("from_cluster", "to_cluster"))
        matrix, marked = np.full((count, count), np.nan), rows["marked"].to_numpy()
        matrix[y, x] = rows["value"]
        picture = ax.imshow(matrix, colours, Normalize(low, high), interpolation="none")
        for corner in zip(x[marked] - 0.5, y[marked] - 0.5, strict=True):
            ax.add_artist(Rectangle(corner, 1, 1, fill=False, linewidth=1.3, clip_on=False))
        for row, column in np.argwhere(np.abs(matrix) >= 0.005) if count <= _MOST_NUMBERED else []:
            value = matrix[row, column]
            ink = style.ink_on(to_hex(tuple(picture.to_rgba(np.array([value]))[0])))
            text = f"{100 * value:.0f}"
            ax.text(column, row, text, color=ink, size=7.5, ha="center", va="center_baseline")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(range(count), map(str, numbers), size=7.5)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    return figure


def _intervals(data: ReportData) -> Table | None:
    table = data.rows("cluster_transitions")
    if table.empty or table["low"].isna().all():
        return None
    shown = table.nlargest(MOST_ROWS, "count").sort_index()
    rows = [
        [
            Cell(name),
            Cell(f"C{row.from_cluster}"),
            Cell(f"C{row.to_cluster}"),
            Cell(words.number(row.probability, 2), row.probability),
            Cell(words.interval(row.low, row.high), row.low),
        ]
        for name, row in zip(data.names(shown), shown.itertuples(), strict=True)
    ]
    return Table(
        "Transition probabilities with intervals",
        f"For one frame, with 95% intervals over wells. At most {MOST_ROWS} are listed.",
        columns=["Condition", "From", "To", "Probability", "95% interval"],
        rows=rows,
        numbers=table,
        folded=True,
    )


def _flow(data: ReportData) -> Chart | None:
    if (table := data.rows("cluster_flow")).empty:
        return None
    return Chart(
        "Flow on the map of the codes",
        "Each arrow is the mean next step of the cells that start there. Panels share one scale, "
        "and the longest arrows are capped. Noise alone draws arrows towards the middle of an "
        "island." + data.limit(),
        shows=f"Arrows over the clusters' cells, in a map for {some(style.labels_of(table))}",
        draw=partial(_draw_flow, table, look.map_cells(data)),
        numbers=table,
    )


def _draw_flow(table: pd.DataFrame, cells: pd.DataFrame) -> Figure:
    figure, axes = look.map_panels(count := len(style.labels_of(table)), 2 if count < 5 else 4)
    span = np.ptp(cells[look.POSITION].to_numpy(), axis=0).clip(min=1e-6)
    sizes = np.hypot(*(table[["move_1", "move_2"]].to_numpy() / span).T)
    table = table.assign(gain=0.06 / np.maximum(sizes, np.quantile(sizes, 0.8) or 1))
    for ax, rows in style.by_condition(table, axes):
        look.scatter(ax, cells, cells["cluster"].map(look.cluster_colour), alpha=0.3)
        moves = rows[["move_1", "move_2"]].mul(rows["gain"], axis=0).to_numpy().T
        starts = rows[look.POSITION].to_numpy().T
        ax.quiver(
            *starts, *moves, color=style.INK, angles="xy", scale_units="xy", scale=1, width=0.004
        )
    return figure


def _speeds(data: ReportData) -> Chart | None:
    table, steps = data.pooled("cluster_speeds"), data.table("cluster_steps")
    if len(table) < 2 or steps["step_px"].nunique() < 2 or steps["eccentricity"].nunique() < 2:
        return None
    unit = data.unit(length=1, time=-1)
    table, steps = (
        unit.convert(table, *BOUNDS, speed="step_px"),
        unit.convert(steps, speed="step_px"),
    )
    by_cluster, by_cell = (each["speed"].corr(each["eccentricity"]) for each in (table, steps))
    return Chart(
        "Speed and eccentricity",
        "The step to the next frame, by the cluster that a cell starts "
        f"in. Speed and eccentricity have a correlation of {words.number(by_cluster, 2)} over the "
        f"{len(table)} cluster means, and {words.number(by_cell, 2)} over {len(steps):,} steps.",
        shows=f"Mean speeds ({unit.name}) "
        + alt.extremes(look.names(table["cluster"]), table["speed"]),
        draw=partial(_draw_speeds, table, steps, f"speed ({unit.name})"),
        numbers=unit.head(
            pd.concat([table.assign(of="cluster"), steps.assign(of="step")]), "speed", *BOUNDS
        ),
    )


def _draw_speeds(table: pd.DataFrame, steps: pd.DataFrame, title: str) -> Figure:
    figure, (spread, means) = style.panels(2, 2.2, gap_in=0.8)
    look.violins(spread, steps, "speed")
    spread.set_ylabel(title)
    means.vlines(table["eccentricity"], table["low"], table["high"], style.MUTED)
    for row in table.itertuples():
        colour = look.cluster_colour(row.cluster)
        style.badge(means, row.eccentricity, row.speed, row.cluster, colour)
    means.margins(0.1)
    means.set(xlabel="mean eccentricity", ylabel=f"mean {title}")
    return figure
