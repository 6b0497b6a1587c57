"""Each condition on the map: density, flow, change over time, overlap and single cells."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart, Gallery, Section, present
from morphoscale.report.data import ALL, ReportData
from morphoscale.report.sections.atlas import POSITION, Backdrop, peak
from morphoscale.report.sections.pairs import draw_pairs, leading_pairs, pair_matrix, pair_range
from morphoscale.wording import some

MOST_COMPARED = 12


def maps(data: ReportData) -> Section:
    if not data.states:
        return Section("Maps", [])
    backdrop = Backdrop.of(data)
    blocks = present(
        _flow(data, backdrop),
        _windows(data, backdrop),
        _overlap(data),
        _trajectories(data, backdrop),
        _filmstrips(data),
    )
    return Section("Maps", blocks)


def _flow(data: ReportData, backdrop: Backdrop) -> Chart | None:
    density, flow = data.rows("density"), data.rows("flow")
    if density.empty:
        return None
    totals = density.groupby(
        ["condition", "dose", "label", *POSITION], dropna=False, observed=True, as_index=False
    )["count"].sum()
    return Chart(
        "Density and flow",
        "Colour shows where each condition's snippets lie. Each arrow is the mean next step of the "
        "snippets that start there. Panels share one scale, and the longest arrows are capped."
        + data.limit(),
        shows="Each condition's snippets on the map. Most lie, for "
        + _commonest(data, backdrop, totals, totals["label"]),
        draw=partial(_draw_flow, backdrop, totals, flow),
        numbers=pd.concat([totals.assign(part="density"), flow.assign(part="flow")]),
    )


def _commonest(data: ReportData, backdrop: Backdrop, density: pd.DataFrame, panels: Any) -> str:
    """In words: for each panel, the state whose part of the map holds most of its snippets."""
    rows = density.assign(panel=list(panels), state=backdrop.states_at(density))
    counts = rows.groupby(["panel", "state"], sort=False, as_index=False)["count"].sum()
    shares = counts["count"] / counts.groupby("panel")["count"].transform("sum")
    return alt.largest(counts["panel"], counts["state"].map(data.states), shares, words.percent)


def _draw_flow(backdrop: Backdrop, density: pd.DataFrame, flow: pd.DataFrame) -> Figure:
    count = len(style.labels_of(density))
    columns = {1: 1, 2: 2, 3: 3, 4: 2, 5: 3, 6: 3}.get(count, 4)
    height = {1: 3.7, 2: 3.3, 3: 2.5, 4: 2.0}[columns]
    figure, axes = style.panels(
        count, height, columns=columns, left_in=0.3, gap_in=0.2, below_in=0.25
    )
    if len(flow):
        sizes = np.hypot(*(flow[["move_1", "move_2"]].to_numpy() / backdrop.span).T)
        # Most arrows are then short beside the map. A few that leap across it are capped.
        usual = np.quantile(sizes, 0.85) or 1.0
        flow = flow.assign(gain=0.055 / np.maximum(sizes, usual))
    for ax, rows in style.by_condition(density, axes, "UMAP 1", "UMAP 2"):
        backdrop.paint(ax, backdrop.density(rows), peak(backdrop.everything), 0.75)
        if len(flow) and len(arrows := flow[flow["label"] == ax.get_title("left")]):
            moves = arrows[["move_1", "move_2"]].mul(arrows["gain"], axis=0).to_numpy().T
            scale: dict[str, Any] = {
                "angles": "xy",
                "scale_units": "xy",
                "scale": 1,
                "minlength": 0.5,
            }
            ax.quiver(
                *arrows[POSITION].to_numpy().T,
                *moves,
                color=style.INK,
                width=0.014 / height,
                headwidth=4,
                **scale,
            )
    return figure


def _windows(data: ReportData, backdrop: Backdrop) -> Chart | None:
    density, windows = data.rows("density"), data.table("density_windows")
    if density.empty or len(windows) < 2:
        return None
    titles = {
        window.window: f"{_span(window.start_h, window.end_h)} h"
        if data.manifest.interval_min
        else f"frames {_span(window.first_frame, window.last_frame)}"
        for window in windows.itertuples()
    }
    return Chart(
        "Density over time",
        "Each condition has a map for each period. Colour that moves shows a population changing."
        + data.limit(),
        shows="The map in each period. Most snippets lie, for "
        + _commonest(
            data, backdrop, density, alt.joined(density["label"], density["window"].map(titles))
        ),
        draw=partial(_draw_windows, backdrop, density, titles),
        numbers=density.merge(windows.drop(columns=["bin_1", "bin_2"]), on="window"),
        folded=len(data.conditions) > 4,
    )


def _span(start: float, end: float) -> str:
    return " to ".join(dict.fromkeys(words.number(value, 4) for value in (start, end)))


def _draw_windows(backdrop: Backdrop, density: pd.DataFrame, titles: dict[int, str]) -> Figure:
    count, top = len(style.labels_of(density)) * len(titles), peak(backdrop.everything)
    figure, axes = style.panels(
        count, 1.5, columns=len(titles), widest_in=2.1, left_in=0.3, gap_in=0.15, below_in=0.25
    )
    panels = iter(axes)
    for label, rows in density.groupby("label", observed=False):
        for window, title in titles.items():
            backdrop.paint(
                ax := next(panels), backdrop.density(rows[rows["window"] == window]), top
            )
            ax.set(title=label if window == min(titles) else "", xlabel=title)
    return figure


def _overlap(data: ReportData) -> Chart | None:
    table = data.table("overlap")
    if table.empty or len(data.conditions) < 2:
        return None
    pairs = leading_pairs(data, table, MOST_COMPARED)
    matrix = pair_matrix(data, table, "overlap_halves", MOST_COMPARED)
    return Chart(
        "Overlap between conditions",
        "The share of two conditions' densities that coincides, from half of each one's "
        f"{' or '.join(pairs['halves'].unique())}. The diagonal is the baseline, a condition "
        "against itself: only values well below it show a difference." + data.limit(MOST_COMPARED),
        shows=f"A matrix of overlaps, {pair_range(matrix)}",
        draw=partial(draw_pairs, matrix, "overlap coefficient"),
        numbers=pairs.drop(columns=["label_a", "label_b"]),
    )


def _trajectories(data: ReportData, backdrop: Backdrop) -> Chart | None:
    if not (cells := data.trajectories):
        return None
    return Chart(
        "Single cells on the map",
        "Each line is one cell, from the ring to the square, and each dot has the colour of its "
        "state then. Cells that changed state were preferred, so these are not typical.",
        shows="Paths on the map, from state to state: "
        + some(" to ".join(cell["state"].iloc[[0, -1]].astype(str)) for cell in cells),
        draw=partial(_draw_trajectories, backdrop, cells),
        numbers=pd.concat(cells).drop(columns=["name", "place"]),
    )


def _draw_trajectories(backdrop: Backdrop, cells: list[pd.DataFrame]) -> Figure:
    figure, axes = style.panels(
        len(cells), 2.0, widest_in=2.6, left_in=0.3, gap_in=0.2, below_in=0.25
    )
    for number, (ax, cell) in enumerate(zip(axes, cells, strict=True), 1):
        backdrop.paint_all(ax, 0.25)
        x, y = cell[POSITION].to_numpy().T
        ax.plot(x, y, color=style.MUTED, linewidth=0.7)
        ax.scatter(x, y, 14, cell["state"].map(style.state_colour), zorder=3, linewidths=0)
        for end, marker in ((0, "o"), (-1, "s")):
            ax.plot(x[end], y[end], marker, color=style.INK, mfc="none", markersize=8, zorder=4)
        name = cell["name"].iloc[0]
        ax.set_title(f"cell {number}" if name == ALL else f"{number}. {words.label(name)}")
        ax.set_ylabel("UMAP 2" if number == 1 else "")
    return figure


def _filmstrips(data: ReportData) -> Gallery | None:
    if not (pictures := data.pictures.trajectories):
        return None
    if not data.has_images:
        reading = "The path of each cell above, in the colours of its states."
        return Gallery(
            "The same cells in the dish",
            reading,
            pictures=pictures,
            shows="One cell's path",
            columns=4,
        )
    reading = "Evenly spaced frames of each cell above, outlined in the colour of its state then."
    return Gallery(
        "The same cells in the movie",
        reading,
        pictures=pictures,
        shows="One cell over time",
        columns=1,
    )
