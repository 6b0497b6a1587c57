"""What a plate map's further columns say: strata, vehicles, and whether its wells are real."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from morphoscale.design.roles import find_condition
from morphoscale.design.wells import well_position
from morphoscale.errors import InputError
from morphoscale.keys import UNMAPPED
from morphoscale.screen.places import Places
from morphoscale.wording import some

OWN_COLUMNS = ("plate", "well", "condition", "dose", "dose_unit", "excluded")

_VEHICLE = ("vehicle", "control", "solvent")
_LAST_COLUMN = 12


def further_columns(wells: pd.DataFrame) -> list[str]:
    return [name for name in wells if name not in OWN_COLUMNS]


def require_column(wells: pd.DataFrame, name: str, option: str) -> str:
    """The column of that name, whatever its case and spacing."""
    offered = ["plate", *further_columns(wells)]
    if found := [column for column in offered if _plain(column) == _plain(name)]:
        return name if name in found else found[0]
    raise InputError(
        f'{option}: the plate map has no column "{name}". It has: {some(offered, 20)}.'
    )


def require_values(wells: pd.DataFrame, columns: Iterable[str], option: str) -> None:
    for name in columns:
        if len(blank := wells.loc[wells[name] == "", "well"]):
            raise InputError(f'{option}: "{name}" is blank for {some(blank)}. Fill it in.')


def joined_columns(wells: pd.DataFrame) -> list[str]:
    """The columns that the map's reader has put at the end of the condition, as in "DMSO, WT"."""
    for name in further_columns(wells):
        if len(ending := wells[wells[name] != ""]) and _ends_with(ending, name).all():
            return [*joined_columns(without_joined(wells, [name]).drop(columns=name)), name]
    return []


def without_joined(wells: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The wells, with these columns' values taken off the end of their conditions."""
    for name in reversed(columns):
        pairs = zip(wells["condition"], wells[name], strict=True)
        wells = wells.assign(condition=[whole.removesuffix(f", {end}") for whole, end in pairs])
    return wells


def vehicles(wells: pd.DataFrame) -> dict[str, str]:
    """Each condition's own control, if a column gives one."""
    for name in (name for name in further_columns(wells) if _plain(name) in _VEHICLE):
        found = {text: find_condition(wells, text) for text in set(wells[name]) - {""}}
        pairs = wells[["condition"]].assign(own=wells[name].map(found)).dropna().drop_duplicates()
        if len(pairs) and pairs["condition"].is_unique:
            return {c: own for c, own in pairs.itertuples(index=False) if c != own}
    return {}


def places_of(wells: pd.DataFrame, rows: pd.Index) -> Places | None:
    """Where these `rows` of all the imaged `wells` lie. None if the wells' names are made up."""
    at = pd.DataFrame(
        [well_position(well) or (np.nan, np.nan) for well in wells["well"]], wells.index
    )
    # Samples with no plate are numbered along rows, from A01 to past a 96-well plate's end.
    is_numbered = "sample" in wells and at.min().max() == 0 and at[1].max() >= _LAST_COLUMN
    if at.isna().any(axis=None) or is_numbered or {"source_file", "source_well"} & {*wells}:
        return None
    at -= at.groupby(wells["plate"]).transform("min")
    size = at.groupby(wells["plate"]).transform("max") + 1
    ranks = wells["dose"].groupby(wells["condition"]).rank(method="dense").fillna(1)
    plates = pd.Series(pd.factorize(wells["plate"])[0], wells.index)
    return Places(*(v[rows].to_numpy(int) for v in (plates, at[0], at[1], size[0], size[1], ranks)))


def _ends_with(wells: pd.DataFrame, name: str) -> "pd.Series[bool]":
    pairs = zip(wells["condition"], wells[name], strict=True)
    return pd.Series(
        [whole in ("", UNMAPPED) or whole.endswith(f", {end}") for whole, end in pairs]
    )


def _plain(header: str) -> str:
    return "".join(filter(str.isalnum, header.casefold()))
