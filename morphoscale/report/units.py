"""A figure's numbers, in the figure's units. It draws from the same table that the reader saves."""

from typing import NamedTuple

import pandas as pd


class Unit(NamedTuple):
    factor: float
    """From pixels, frames or fractions."""
    name: str

    def convert(self, table: pd.DataFrame, *same: str, **renamed: str) -> pd.DataFrame:
        """With the columns `same` in this unit, and each of `renamed` made from the one named."""
        table = table.rename(columns={old: new for new, old in renamed.items()})
        return table.assign(**{name: table[name] * self.factor for name in (*same, *renamed)})

    def head(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """With this unit in the headings of columns that are in it."""
        return table.rename(columns={name: f"{name} ({self.name})" for name in columns})


PERCENT = Unit(100, "%")
BOUNDS = ("low", "high")


def in_percent(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """For a figure whose axis shows these fractions as percentages."""
    return PERCENT.head(PERCENT.convert(table, *columns), *columns)
