"""The user's corrections, counted by condition: mending one side more can make a difference."""

import pandas as pd

from morphoscale.keys import TREATMENT, WELL
from morphoscale.report.blocks import Cell, Table
from morphoscale.report.data import ReportData

_KINDS = {
    **dict.fromkeys(("delete", "add", "merge", "split"), "Masks"),
    **dict.fromkeys(("link", "unlink"), "Links"),
    **{"divide": "Divisions", "death": "Deaths", "exclude": "Exclusions"},
}
"""Those that change a condition's results."""
_LAPSED = "No longer apply"


def applied_corrections(data: ReportData) -> pd.DataFrame:
    """plate and well of each."""
    table = _of_wells(data)
    return table.loc[table["column"] != _LAPSED, WELL]


def corrections(data: ReportData) -> Table | None:
    if (table := _of_wells(data)).empty:
        return None
    counts = pd.crosstab(table["name"], table["column"])
    columns = [name for name in dict.fromkeys([*_KINDS.values(), _LAPSED]) if name in counts]
    # The control is listed even with none, since that is the imbalance to look for.
    wells = data.wells[
        data.wells["name"].isin(counts.index) | data.wells["condition"].eq(data.control)
    ]
    sizes = wells.groupby([*TREATMENT, "name"], dropna=False).size().reset_index(name="Wells")
    numbers = sizes.join(counts[columns].reindex(sizes["name"], fill_value=0), on="name")
    return Table(
        "Corrections by condition",
        "Correcting some conditions more than others can make a difference, or hide one. "
        "results/corrections.csv lists each, and says why if it no longer applies.",
        columns=["Condition", "Wells", *columns],
        rows=[
            [Cell(name), *(Cell(f"{count:,}", count) for count in row)]
            for name, *row in numbers[["name", "Wells", *columns]].itertuples(index=False)
        ],
        numbers=numbers.drop(columns="name"),
    )


def _of_wells(data: ReportData) -> pd.DataFrame:
    if (table := data.table("corrections")).empty:
        return pd.DataFrame(columns=[*WELL, "name", "column"])
    table = table[table["kind"].isin(_KINDS)]
    column = table["kind"].map(_KINDS).where(table["applied"], _LAPSED)
    return table[WELL].assign(column=column).merge(data.wells[[*WELL, "name"]])
