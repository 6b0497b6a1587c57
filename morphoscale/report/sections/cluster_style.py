"""The look that the sections on clusters and markers share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from morphoscale.report import style
from morphoscale.report.data import ReportData

POSITION = ["code_umap_1", "code_umap_2"]
MOST_POINTS = 6000
DIVERGING = "RdBu_r"
_COLOURS = [to_hex(colormaps["tab20"](i)) for i in (*range(0, 20, 2), *range(1, 20, 2))]


def cluster_colour(cluster: int) -> str:
    return _COLOURS[(cluster - 1) % len(_COLOURS)]


def names(clusters: Iterable[int]) -> list[str]:
    return [f"C{number}" for number in clusters]


def thinned(table: pd.DataFrame) -> pd.DataFrame:
    """Few enough rows to draw, in random order, so that no well's dots cover the others'."""
    return table.sample(min(len(table), MOST_POINTS), random_state=0) if len(table) else table


def map_cells(data: ReportData) -> pd.DataFrame:
    return thinned(data.table("cluster_cells"))[["cluster", *POSITION]]


def map_panels(count: int, columns: int = 4) -> tuple[Figure, list[Axes]]:
    """Frames for maps, with room for a colour bar beside each."""
    side = 2.7 if min(count, columns) < 4 else 1.75
    figure, axes = style.panels(
        count, side, columns=columns, widest_in=1.4 * side, left_in=0.1, gap_in=0.7, below_in=0.05
    )
    figure.set_dpi(130)
    for ax in axes:
        # The last colour bar needs its room too.
        ax.set_position(ax.get_position().shrunk(0.92, 1))
        as_map(ax)
    return figure, axes


def as_map(ax: Axes) -> None:
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=style.RULE)


def scatter(ax: Axes, cells: pd.DataFrame, colours: Any, **look: Any) -> ScalarMappable:
    size = float(np.clip(12_000 / max(len(cells), 1), 2.5, 14))
    x, y = cells[POSITION].to_numpy().T
    return ax.scatter(x, y, size, colours, linewidths=0, rasterized=True, **look)


def scatter_values(ax: Axes, cells: pd.DataFrame, values: pd.Series) -> None:
    """A few extreme cells must not take the whole scale."""
    low, high = values.quantile([0.02, 0.98])
    colour_bar(ax, scatter(ax, cells, values, cmap="viridis", vmin=low, vmax=high))


def number_clusters(ax: Axes, clusters: pd.DataFrame, size: float = 15) -> None:
    for number, x, y in clusters[["cluster", *POSITION]].itertuples(index=False):
        style.badge(ax, x, y, number, cluster_colour(number), size)


def colour_bar(ax: Axes, colours: ScalarMappable) -> None:
    bar = ax.figure.colorbar(colours, ax.inset_axes((1.03, 0.1, 0.03, 0.8)), ticks=MaxNLocator(4))
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelsize=8)


def violins(ax: Axes, cells: pd.DataFrame, column: str) -> None:
    """One for each cluster, with its median and quartiles. The top 0.5% of cells are cut off."""
    top = cells[column].quantile(0.995)
    groups = cells.dropna(subset=column).groupby("cluster")[column]
    for place, (number, values) in enumerate(groups):
        if (shown := values[values <= top]).nunique() > 1:
            bodies: Any = ax.violinplot(shown, [place], widths=0.85, showextrema=False)["bodies"]
            bodies[0].set(facecolor=cluster_colour(number), alpha=0.8)
        ax.vlines(place, *values.quantile([0.25, 0.75]), color=style.INK, linewidth=2)
        ax.plot(place, values.median(), "o", color="white", mec=style.INK, markersize=4)
    ax.set_xticks(range(len(groups)), [str(number) for number, _ in groups])
    ax.set(xlabel="cluster", xlim=(-0.6, len(groups) - 0.4), ylim=(0, 1.05 * top or 1))
