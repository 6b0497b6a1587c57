"""The sweep over snippet length."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from morphoscale.report import style
from morphoscale.report.blocks import Chart
from morphoscale.report.data import ReportData
from morphoscale.wording import some

_MEASURES = {
    "overlap": "overlap between conditions",
    "separation": "separation (baseline less overlap)",
    "locality": "locality ratio",
    "log_likelihood": "held-out log-likelihood per step",
}
_DATA: dict[str, tuple[str, str, str]] = {
    "observed": ("observed", style.ACCENT, "-"),
    "track_shuffle": ("time shuffled within tracks", style.MUTED, "--"),
    "paper_null": ("the paper's null", style.FAINT, ":"),
}


def sweep(data: ReportData) -> Chart | None:
    table = data.table("sweep")
    if table.empty:
        return None
    return Chart(
        "Sweep over snippet length",
        "Longer snippets are worth their cost where conditions separate more than in both nulls: "
        "time shuffled within tracks, and the paper's, which shuffles cells within wells. "
        f"Bands are 95% intervals, scored on held-out {table['held_out'].iloc[0]}; the vertical "
        "line is the recommended length.",
        shows="Curves of each measure against the length. Recommended, in frames: "
        + (some(table.loc[table["recommended"], "length"].unique()) or "none"),
        draw=partial(_draw_sweep, table),
        numbers=table,
    )


def _draw_sweep(table: pd.DataFrame) -> Figure:
    scored = table.dropna(subset="value")
    measures = [measure for measure in _MEASURES if measure in set(scored["measure"])]
    grid = [(n, measure) for n in table["dimensions"].unique() for measure in measures]
    legend: dict[str, Any] = {
        name: style.key(colour, linestyle=dashes) for name, colour, dashes in _DATA.values()
    }
    figure, axes = style.panels(len(grid), 1.8, columns=len(measures), gap_in=0.72, legend=legend)
    lengths = np.unique(table["length"])
    for ax, (dimensions, measure) in zip(axes, grid, strict=True):
        rows = table[(table["dimensions"] == dimensions) & (table["measure"] == measure)]
        for arm, line in rows.sort_values("length").groupby("data"):
            _, colour, dashes = _DATA[arm]
            style.band(ax, np.log2(line["length"]), line, "value", colour, ls=dashes, marker=".")
        for best in table.loc[table["recommended"], "length"].unique():
            ax.axvline(np.log2(best), color=style.FAINT, linewidth=0.8, zorder=0)
        ax.set_xticks(np.log2(lengths), map(str, lengths))
        ax.set(title=f"{dimensions}-D map", xlabel="snippet length (frames)")
        ax.set_ylabel(_MEASURES[measure])
    return figure
