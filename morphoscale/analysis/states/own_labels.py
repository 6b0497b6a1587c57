"""How the states line up with a reporter's level, or with a label that came with the table."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.arrays import Floats
from morphoscale.dynamics.density import ratio
from morphoscale.keys import FieldKey

MOST_VALUES = 20
"""A column with more is a level if it holds numbers, and is otherwise left out."""


def label_tables(tables: CellTables, names: Sequence[str]) -> dict[str, pd.DataFrame]:
    """`state_labels` for the columns that sort cells into kinds, and `state_levels` for others."""
    labels, levels = [], []
    fields = list(tables.map(partial(_sum_field, names), ["state", *names])) if names else []
    for name, parts in zip(names, zip(*fields, strict=True), strict=bool(fields)):
        counts, sums = zip(*parts, strict=True)
        if all(part is not None for part in counts):
            table = pd.concat(counts).groupby(["state", "value"]).sum()
            if 0 < len(table.index.unique("value")) <= MOST_VALUES:
                labels.append(_labels(name, table.unstack(fill_value=0)))
                continue
        if all(part is not None for part in sums):
            levels.append(_levels(name, pd.concat(sums).groupby("state").sum()))
    found = {"state_labels": labels, "state_levels": levels}
    return {name: pd.concat(parts, ignore_index=True) for name, parts in found.items() if parts}


def _sum_field(
    names: Sequence[str], _: FieldKey, table: pd.DataFrame
) -> list[tuple[pd.Series | None, pd.DataFrame | None]]:
    table = table[table["state"] > 0].reindex(columns=["state", *names])
    found = []
    for name in names:
        cells = table[["state"]].assign(value=table[name]).dropna()
        cells = cells[cells["value"] != ""]
        counts = sums = None
        if cells["value"].nunique() <= MOST_VALUES:
            counts = cells.groupby(["state", "value"], observed=True).size()
        if pd.api.types.is_numeric_dtype(cells["value"]):
            level = cells["value"].astype(float)
            sums = (
                cells[["state"]].assign(n=1, total=level, squares=level**2).groupby("state").sum()
            )
        found.append((counts, sums))
    return found


def _labels(name: str, counts: pd.DataFrame) -> pd.DataFrame:
    table = counts.stack().rename("n_cells").reset_index()
    table.insert(0, "column", name)
    return table.assign(
        value=[f"{v:g}" if isinstance(v, float) else str(v) for v in table["value"]],
        share=table["n_cells"] / table.groupby("state")["n_cells"].transform("sum"),
        adjusted_rand_index=adjusted_rand_index(counts.to_numpy(float)),
    )


def _levels(name: str, sums: pd.DataFrame) -> pd.DataFrame:
    n, total, squares = sums.to_numpy(float).T
    mean, common = total / n, total.sum() ** 2 / max(n.sum(), 1)
    return pd.DataFrame(
        {
            "column": name,
            "state": sums.index,
            "n_cells": sums["n"].to_numpy(),
            "mean": mean,
            "sd": np.sqrt(np.maximum(squares / n - mean**2, 0)),
            "variance_explained": float(ratio(total @ mean - common, squares.sum() - common)),
        }
    )


def adjusted_rand_index(counts: Floats) -> float:
    """Of a contingency table (Hubert and Arabie 1985): 0 by chance, 1 for the same grouping."""
    both, rows, columns, n = (
        np.sum(sizes * (sizes - 1) / 2)
        for sizes in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    chance = rows * columns / max(n, 1)
    most = (rows + columns) / 2
    return float((both - chance) / (most - chance)) if most > chance else np.nan
