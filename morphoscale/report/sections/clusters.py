"""UPSIDE's clusters: their map, their cells, and the learned features that set them apart."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from scipy.cluster import hierarchy

from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Block, Cell, Chart, Gallery, Section, Table, present
from morphoscale.report.data import MOST_SHOWN, ReportData
from morphoscale.report.sections import cluster_style as look
from morphoscale.report.sections.pairs import pair_range
from morphoscale.report.units import in_percent
from morphoscale.wording import counted

MOST_TYPES = 20


def clusters(data: ReportData) -> Section:
    if (table := data.table("clusters")).empty:
        return Section("Clusters", [])
    real, shapes, textures = _galleries(data)
    blocks = present(
        _map(data),
        _table(_described(data, table)),
        real,
        *_make_up(data),
        _clustergram(data),
        shapes,
        textures,
        _correlations(data),
    )
    intro = (
        "Two networks learned a code for each cell's shape and texture, and the codes form "
        f"{counted(len(table), 'cluster')}, as in UPSIDE. A cluster is a look in one frame. "
        "Louvain also cuts a continuum into pieces, so neighbours need not be distinct states."
    )
    return Section("Clusters", blocks, intro=intro)


def _described(data: ReportData, table: pd.DataFrame) -> pd.DataFrame:
    """With its three descriptors last, each headed in words."""
    unit = data.unit(length=2)
    table = unit.convert(table, area="area_px").rename(columns={"edge_strength": "edge strength"})
    last = ["area", "eccentricity", "edge strength"]
    return unit.head(table[[*table.columns.drop(last), *last]], "area")


def _map(data: ReportData) -> Chart:
    cells, table = (
        _described(data, look.thinned(data.table("cluster_cells"))),
        data.table("clusters"),
    )
    return Chart(
        "The map of the codes",
        "A UMAP with a dot for each sampled cell. Cells that look alike lie together, but the gaps "
        "between islands mean little. Edge strength is the steepest gradient within a cell.",
        shows="Cells coloured by cluster, area, eccentricity and edge strength. The clusters hold "
        + alt.listed(look.names(table["cluster"]), table["share"], words.percent),
        draw=partial(_draw_map, cells, table),
        numbers=cells,
    )


def _draw_map(cells: pd.DataFrame, table: pd.DataFrame) -> Figure:
    figure, (first, *others) = look.map_panels(4, columns=2)
    look.scatter(first, cells, cells["cluster"].map(look.cluster_colour))
    look.number_clusters(first, table)
    first.set_title("cluster")
    for ax, column in zip(others, cells.columns[-3:], strict=True):
        look.scatter_values(ax, cells, cells[column])
        ax.set_title(column)
    return figure


def _table(table: pd.DataFrame) -> Table:
    rows = [
        [
            Cell(f"C{row['cluster']}", remark=f"joins {joins}" if "," in joins else ""),
            Cell(f"{row['n_cells']:,}", row["n_cells"]),
            Cell(words.percent(row["share"]), row["share"], bar=(0, row["share"], row["share"])),
            *(Cell(words.number(row[column]), row[column]) for column in table.columns[-3:]),
        ]
        for row, joins in zip(table.to_dict("records"), table["communities"], strict=True)
    ]
    return Table(
        "The clusters",
        "Counts are of whole, live cells in every frame. The rest are medians of the sample.",
        columns=["Cluster", "Cells", "Share", *map(words.upper, table.columns[-3:])],
        rows=rows,
        numbers=table,
    )


def _galleries(data: ReportData) -> list[Gallery | None]:
    drawn, reach = data.pictures.clusters, f"{data.settings.louvain.decode_sd:g}"
    galleries = [
        Gallery(
            "Real cells of each cluster",
            "Drawn at random, turned so that the long axis is upright, and all at one scale.",
            pictures=drawn.cells,
            shows="Real cells of one cluster",
            columns=1,
        ),
        Gallery(
            "Shape features, decoded",
            "Above is what the mask network draws for the cluster's mean code, and then for the "
            f"mean of all cells (the orange outline) with one feature pushed by {reach} standard "
            "deviations, the way the cluster differs. Below each is a real cell of the cluster "
            "that shows it. Few cells lie that far out, so believe the real ones.",
            pictures=drawn.shapes,
            shows="Decoded shapes above real cells",
        ),
        Gallery(
            "Texture features, decoded",
            f"Each group of correlated features is lowered (left) and raised (right) by {reach} "
            "standard deviations. Above is the difference from the mean texture, red for brighter "
            "and blue for darker. Below are real cells from the two ends.",
            pictures=drawn.textures,
            shows="Decoded textures above real cells",
            columns=4,
        ),
    ]
    return [gallery if gallery.pictures else None for gallery in galleries]


def _make_up(data: ReportData) -> list[Block]:
    table = data.table("cluster_make_up")
    if not 2 <= table["type"].nunique() <= MOST_TYPES:
        return []
    cells = look.thinned(data.table("cluster_cells"))[["type", "cluster", *look.POSITION]]
    types, names = list(table["type"].unique()[:MOST_SHOWN]), look.names(table["cluster"])
    return [
        Chart(
            "Make-up of each cluster",
            "The share of each type in a cluster, as if every type had equally many cells.",
            shows="Stacked bars. The commonest type is, in "
            + alt.largest(names, table["type"], table["share_of_cluster"], words.percent),
            draw=partial(_draw_make_up, table),
            numbers=in_percent(table, "share_of_cluster"),
        ),
        Chart(
            "Each type on the map",
            f"Its sampled cells, in the colours of their clusters. At most {MOST_SHOWN} are shown.",
            shows="A map for each type. The cluster that it fills most is, for "
            + alt.largest(table["type"], names, table["share_of_cluster"], words.percent),
            draw=partial(_draw_types, cells, types),
            numbers=cells,
        ),
    ]


def _draw_make_up(table: pd.DataFrame) -> Figure:
    shares = table.pivot(index="cluster", columns="type", values="share_of_cluster").fillna(0)
    colours = [style.state_colour(place + 1) for place in range(shares.shape[1])]
    keys = {words.label(n): Patch(color=c) for n, c in zip(shares, colours, strict=True)}
    figure, (ax,) = style.panels(1, 1.8, widest_in=0.7 * len(shares) + 1, legend=keys)
    names, below = [f"C{number}" for number in shares.index], shares.cumsum(axis=1) - shares
    for name, colour in zip(shares, colours, strict=True):
        ax.bar(range(len(names)), shares[name], bottom=below[name], color=colour)
    ax.set_xticks(range(len(names)), names)
    ax.set(ylim=(0, 1), ylabel="share of the cluster")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _draw_types(cells: pd.DataFrame, types: list[str]) -> Figure:
    figure, axes = look.map_panels(len(types))
    for ax, name in zip(axes, types, strict=True):
        own = cells["type"] == name
        ordered = pd.concat([cells[~own], cells[own]])
        colours = ordered["cluster"].map(look.cluster_colour).where(own, style.RULE)
        look.scatter(ax, ordered, colours)
        ax.set_title(words.label(name))
    return figure


def _clustergram(data: ReportData) -> Chart | None:
    table = data.table("cluster_features")
    if table["cluster"].nunique() < 2 or table["feature"].nunique() < 2:
        return None
    z = table.pivot(index="cluster", columns="feature", values="z")
    return Chart(
        "Clustergram",
        "Each cluster's mean of the most variable mask (m) and texture (t) features, in standard "
        "deviations from the mean of all cells. Clusters that join early in the tree are the ones "
        "to consider merging.",
        shows="A heat map. The highest feature is, in "
        + alt.largest(look.names(table["cluster"]), table["feature"], table["z"], words.number),
        draw=partial(_draw_clustergram, z),
        numbers=table,
    )


def _draw_clustergram(z: pd.DataFrame) -> Figure:
    height = 0.22 * len(z) + 0.3
    figure, (ax,) = style.panels(1, height, widest_in=7.8, left_in=0.9, below_in=0.45, is_wide=True)
    rows = _draw_tree(ax.inset_axes((-0.11, 0, 0.06, 1)), z.to_numpy(), upright=False)
    columns = _draw_tree(ax.inset_axes((0, 1, 1, 0.27 / height)), z.to_numpy().T, upright=True)
    z, reach = z.iloc[rows, columns], z.abs().max(axis=None)
    look.colour_bar(ax, ax.pcolormesh(z, cmap=look.DIVERGING, vmin=-reach, vmax=reach))
    ax.set_yticks(np.arange(len(z)) + 0.5, [f"C{number}" for number in z.index], color=style.INK)
    _name_features(ax, list(z.columns))
    return figure


def _draw_tree(ax: Axes, points: Any, *, upright: bool) -> list[int]:
    """Average linkage. Returns the order of the leaves."""
    tree = hierarchy.dendrogram(hierarchy.linkage(points, "average"), no_plot=True)
    along, up = np.transpose(tree["icoord"]), np.transpose(tree["dcoord"])
    ax.plot(*((along, up) if upright else (-up, along)), color=style.MUTED, linewidth=0.7)
    ax.set(**{"xlim" if upright else "ylim": (0, 10 * len(points))})
    ax.set_axis_off()
    return list(tree["leaves"])


def _name_features(ax: Axes, features: list[str]) -> None:
    short = [name[0] + name.rpartition("_")[2] for name in features]
    ax.set_xticks(np.arange(len(short)) + 0.5, short, rotation=90, size=6.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _correlations(data: ReportData) -> Chart | None:
    table, features = data.table("code_correlations"), data.table("cluster_features")
    if table.empty:
        return None
    order = features.drop_duplicates("feature").sort_values("group", kind="stable")
    matrix = table.pivot(index="feature_a", columns="feature_b", values="r")
    matrices = {kind: matrix.loc[own, own] for kind, own in order.groupby("kind")["feature"]}
    return Chart(
        "Correlations between features",
        "Texture features are in the order of their groups.",
        shows=f"Matrices of correlations, {pair_range(matrix)}",
        draw=partial(_draw_correlations, matrices),
        numbers=table,
        folded=True,
    )


def _draw_correlations(matrices: dict[str, pd.DataFrame]) -> Figure:
    figure, axes = style.panels(len(matrices), 3.6, widest_in=3.6, gap_in=1.1)
    for ax, (kind, matrix) in zip(axes, matrices.items(), strict=True):
        picture = ax.pcolormesh(matrix, cmap=look.DIVERGING, vmin=-1, vmax=1, rasterized=True)
        look.colour_bar(ax, picture)
        _name_features(ax, list(matrix.columns))
        ax.set_yticks(ax.get_xticks(), [t.get_text() for t in ax.get_xticklabels()], size=6.5)
        ax.set(title=kind, ylim=(len(matrix), 0))
    return figure
