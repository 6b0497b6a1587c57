"""What the states stand on: a continuum's axes, the user's own labels, and the dull causes."""

from collections.abc import Iterator

import pandas as pd

from morphoscale.report import words
from morphoscale.report.blocks import Cell, Table
from morphoscale.report.data import ReportData

MOST_COLUMNS = 6
"""Of the user's that get a table each."""


def state_evidence(data: ReportData) -> Iterator[Table]:
    if data.is_continuum:
        yield _axes(data.table("state_axes"))
    if len(labels := data.table("state_labels")):
        for name, rows in list(labels.groupby("column", sort=False))[:MOST_COLUMNS]:
            yield _labels(data, name, rows)
    if len(levels := data.table("state_levels")):
        yield _levels(data, levels)
    if len(checks := data.table("state_checks")):
        yield _checks(data, checks)


def _axes(table: pd.DataFrame) -> Table:
    return Table(
        "Axes of the continuum",
        "The main ways in which cells differ. The last column is the part of an axis that lineages "
        "keep throughout the movie; the rest is change within them.",
        columns=["Axis", "Along it, cells have", "Share of all variance", "Between lineages"],
        rows=[
            [Cell(str(axis)), Cell(description), _share(variance), _share(lasting)]
            for axis, description, variance, lasting in table.itertuples(index=False)
        ],
        numbers=table,
    )


def _labels(data: ReportData, name: str, table: pd.DataFrame) -> Table:
    shares = table.pivot(index="state", columns="value", values="share")
    return Table(
        f'States and "{name}"',
        "Each row divides a state's cells by this label. The adjusted Rand index is "
        f"{table['adjusted_rand_index'].iloc[0]:z.2f}: 1 would be the same grouping, and 0 chance.",
        columns=["State", *shares.columns],
        rows=[[Cell(data.states[state]), *map(_share, row)] for state, row in shares.iterrows()],
        numbers=table,
    )


def _levels(data: ReportData, table: pd.DataFrame) -> Table:
    def row(name: str, rows: pd.DataFrame) -> list[Cell]:
        levels = rows.set_index("state").reindex(list(data.states))
        means = [
            Cell(words.number(mean), mean, remark=f"sd {words.number(sd, 2)}")
            for mean, sd in zip(levels["mean"], levels["sd"], strict=True)
        ]
        return [Cell(name), *means, _share(rows["variance_explained"].iloc[0])]

    return Table(
        "Reporters by state",
        "The mean level in each state's cells, and the share of its variance that they explain.",
        columns=["Level", *data.states.values(), "Variance explained"],
        rows=[row(name, rows) for name, rows in table.groupby("column", sort=False)],
        numbers=table,
    )


def _checks(data: ReportData, table: pd.DataFrame) -> Table:
    def row(cause: str, rows: pd.DataFrame) -> list[Cell]:
        found = rows.set_index("state").reindex(list(data.states))
        shares = [
            Cell(words.percent(round(share, 2)), share, "warn" if explains else "")
            for share, explains in zip(found["explained"], found["explains"].eq(True), strict=True)
        ]
        limit = rows["limit"].iloc[0]
        return [Cell(cause), *shares, Cell(words.percent(limit), limit, "quiet")]

    return Table(
        "What else could explain a state",
        "How much of being in a state each cause accounts for. Above the limit, the state may be "
        "an artefact.",
        columns=["Cause", *data.states.values(), "Limit"],
        rows=[row(cause, rows) for cause, rows in table.groupby("cause", sort=False)],
        numbers=table,
        folded=not table["explains"].any(),
    )


def _share(share: float) -> Cell:
    return Cell(words.percent(share), share, bar=None if pd.isna(share) else (0, share, share))
