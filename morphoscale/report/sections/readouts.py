"""The everyday numbers: a table of them, each well over its cells, and their responses to dose."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphoscale.keys import TREATMENT, WELL
from morphoscale.readouts.catalogue import MARKER, in_words
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Cell, Chart, Section, Statement, Statements, Table, present
from morphoscale.report.data import ReportData
from morphoscale.report.sections.readout_curves import (
    growth,
    movement,
    responses,
    survival,
    title_of,
)
from morphoscale.report.sections.readout_tracks import from_origin, lineage_trees
from morphoscale.screen.pvalues import LEVEL
from morphoscale.wording import quoted

MOST_ROWS, MOST_PANELS = 200, 9
LEADING = (
    *("speed", "persistence_time", "directedness", "area"),
    *("doubling_time", "cycle_time", "division_rate", "death_rate"),
)
_ONE_WELL = " With one well it is over that well's lineages, and does not show how wells differ."


def readouts(data: ReportData) -> Section:
    table = data.rows("readouts", MOST_ROWS)
    if table.empty or not data.table("frames")["n_cells"].any():
        return Section("Readouts", [])
    known = table.dropna(subset="value")["readout"].unique()
    names = [name for name in LEADING if name in known] + [n for n in known if n.startswith(MARKER)]
    blocks = present(
        _numbers(data, table, names or list(known)),
        _wells_over_cells(data, names[:MOST_PANELS]),
        *(chart(data) for chart in (growth, movement, from_origin, survival, lineage_trees)),
        responses(data),
        _reasons(data, table),
    )
    kinds = set(table["interval_over"]) - {""}
    over = f" over {' or '.join(sorted(units))}" if (units := kinds - {"lineages"}) else ""
    intro = f"Speed, growth, division and death, each with a 95% interval{over}."
    intro += _ONE_WELL * ("lineages" in kinds)
    return Section("Readouts", blocks, intro=intro)


def _numbers(data: ReportData, table: pd.DataFrame, names: list[str]) -> Table:
    rows = {(row.label, row.readout): row for row in table.itertuples()}
    conditions = data.conditions.merge(table.drop_duplicates("label")[[*TREATMENT, "n_wells"]])
    marked = " A marked value differs from the control at a false discovery rate of 5%."
    return Table(
        "Speed, growth and death",
        "Speed and persistence have the noise of the positions taken out. Rates are for each "
        f"cell.{marked if table['q_value'].notna().any() else ''}{data.limit(MOST_ROWS)}",
        columns=["Condition", "Wells", *(title_of(table, name) for name in names)],
        rows=[
            [Cell(each.name), Cell(str(each.n_wells), each.n_wells)]
            + [_cell(rows[each.label, name]) for name in names]
            for each in conditions.itertuples()
        ],
        numbers=table,
    )


def _cell(row: Any) -> Cell:
    differs = row.q_value <= LEVEL and not row.reason
    remark = "" if np.isnan(row.low) else f"{words.number(row.low)} to {words.number(row.high)}"
    return Cell(words.number(row.value), row.value, "hit" if differs else "", remark)


def _wells_over_cells(data: ReportData, names: list[str]) -> Chart | None:
    if not names:
        return None
    conditions, wells = (data.rows(name) for name in ("readouts", "well_readouts"))
    conditions, wells = (table[table["readout"].isin(names)] for table in (conditions, wells))
    tracks = data.rows("example_tracks")
    single = tracks[tracks["sample"]] if len(tracks) else tracks
    single = single.reindex(columns=[*TREATMENT, "label", *WELL, "speed", "area"])
    single = single.melt([*TREATMENT, "label", *WELL], var_name="readout").dropna(subset="value")
    single = single.merge(conditions[["readout", "unit"]].drop_duplicates())
    parts = {"condition": conditions, "well": wells, "track": single}
    numbers = pd.concat(table.assign(of=name) for name, table in parts.items() if len(table))
    ranges = (
        f"{title_of(rows, name)} {alt.extremes(rows['label'], rows['value'])}"
        for name, rows in conditions.groupby("readout", sort=False)
    )
    return Chart(
        "Each well, over its cells",
        "A dot is a well, and the bar is the condition's value with its interval. The grey points "
        f"behind speed and area are a sample of single tracks.{data.limit()}",
        shows=f"Dot plots of {'; '.join(ranges)}.",
        draw=partial(_draw_wells, conditions, wells, single, names),
        numbers=numbers[["of", *TREATMENT, *WELL, "readout", "unit", "value", "low", "high"]],
    )


def _draw_wells(
    conditions: pd.DataFrame, wells: pd.DataFrame, tracks: pd.DataFrame, names: list[str]
) -> Figure:
    labels = style.labels_of(conditions)
    height, left = max(0.34 * len(labels), 0.7), style.margin_for(labels)
    figure, axes = style.panels(len(names), height, left_in=left, gap_in=0.35, below_in=0.3)
    for ax, name in zip(axes, names, strict=True):
        rows, own, cells = (each[each["readout"] == name] for each in (conditions, wells, tracks))
        highest = 1.2 * np.fmax(own["value"].max(), rows["value"].max())
        if len(cells):
            _strip(ax, cells, 0.36, s=4, color=style.FAINT, alpha=0.5)
            highest = np.fmax(highest, cells["value"].quantile(0.98))
        _strip(ax, own, 0.2, s=20, color=style.ACCENT, alpha=0.8, zorder=3, clip_on=False)
        places, high = rows["label"].cat.codes, rows["high"].clip(upper=highest)
        ax.hlines(places, rows["low"], high, style.INK, linewidth=1, zorder=4)
        ax.vlines(rows["value"], places - 0.32, places + 0.32, style.INK, linewidth=1.8, zorder=4)
        style.name_rows(ax, labels, show=ax.get_position().x0 == axes[0].get_position().x0)
        ax.set(title=title_of(conditions, name), xlim=(0, highest or 1))
        ax.locator_params(axis="x", nbins=3)
    return figure


def _strip(ax: Axes, rows: pd.DataFrame, reach: float, **look: Any) -> None:
    """Each condition's values, spread evenly across its row."""
    own = rows.groupby("label", observed=True)["value"]
    spread = 2 * (own.cumcount() + 0.5) / own.transform("size") - 1
    ax.scatter(rows["value"], rows["label"].cat.codes + reach * spread, linewidths=0, **look)


def _reasons(data: ReportData, table: pd.DataFrame) -> Statements | None:
    empty = table[table["reason"] != ""]
    items = []
    for reason, rows in empty.groupby("reason", sort=False):
        names = list(dict.fromkeys(data.names(rows)))
        where = "" if len(names) == table["label"].nunique() else f"For {quoted(names)}: "
        heading = ", ".join(map(in_words, rows["readout"].unique()))
        sentence = f"{where}{reason}."
        items.append(Statement(words.upper(heading), words.upper(sentence), "quiet"))
    return Statements("Why some numbers are missing", items=items, folded=True) if items else None
