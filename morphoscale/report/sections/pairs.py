"""A value for each pair of conditions, as a heat map."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from morphoscale.report import alt, style
from morphoscale.report.data import ReportData

_LEAST_CELL_IN = 0.42


def leading_pairs(data: ReportData, table: pd.DataFrame, most: int) -> pd.DataFrame:
    """The rows in which both conditions lead, with their `label_a` and `label_b`."""
    shown = data.conditions.head(most).drop(columns="name")
    for side in ("_a", "_b"):
        table = table.merge(shown.add_suffix(side), on=[f"condition{side}", f"dose{side}"])
    return table


def pair_matrix(data: ReportData, table: pd.DataFrame, value: str, most: int) -> pd.DataFrame:
    """A symmetric table by label, NaN for pairs that have no row. Strata are averaged."""
    labels = list(data.conditions["label"].head(most))
    pairs = leading_pairs(data, table, most)
    matrix = pairs.groupby(["label_a", "label_b"])[value].mean().unstack()
    matrix = matrix.reindex(index=labels, columns=labels)
    return matrix.fillna(matrix.T)


def pair_range(matrix: pd.DataFrame) -> str:
    """In words, and without the diagonal."""
    rows, columns = np.triu_indices(len(matrix), 1)
    names = alt.joined(matrix.index[rows], matrix.columns[columns], by=" with ")
    return alt.extremes(names, matrix.to_numpy(float)[rows, columns], "{:z.2f}".format)


def draw_pairs(matrix: pd.DataFrame, title: str) -> Figure:
    """Colour runs from 0 to 1."""
    count, labels = len(matrix), list(matrix.index)
    left = style.margin_for(labels)
    level = left * (count + 1) < style.PANEL_IN
    figure, (ax,) = style.panels(
        1,
        0.34 * count,
        widest_in=count * max(left * level, _LEAST_CELL_IN),
        left_in=left,
        is_wide=count * _LEAST_CELL_IN > style.PANEL_IN - left,
        below_in=0.35 if level else 0.2 + left / 2,
    )
    values, edges = matrix.to_numpy(float), np.arange(count + 1) - 0.5
    ax.pcolormesh(edges, edges, values, cmap=style.RAMP, vmin=0, vmax=1, ec="white", lw=1.5)
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        colour = style.ink_on(to_hex(style.RAMP(value)))
        ax.text(column, row, f"{value:z.2f}", color=colour, ha="center", va="center_baseline")
    style.name_rows(ax, labels)
    ax.grid(False)
    angle, end = (0, "center") if level else (30, "right")
    ax.set_xticks(range(count), labels, color=style.INK, rotation=angle, ha=end)
    ax.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)
    ax.set_title(title, weight="normal", color=style.MUTED)
    return figure
