"""Joining a plate map to the wells that were imaged."""

from collections.abc import Iterable

import pandas as pd

from morphoscale.design.wells import natural_order, plate_order
from morphoscale.errors import InputError
from morphoscale.keys import UNMAPPED, FieldKey
from morphoscale.sources.sheets import header_key
from morphoscale.wording import counted, some


def assign_conditions(
    keys: Iterable[FieldKey], plate_map: pd.DataFrame | None
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each imaged well with the map's columns, and notes on the map and the match.

    With no map every well is "all". An imaged well that the map leaves out is "unmapped".
    """
    imaged = dict.fromkeys(key[:2] for key in sorted(keys, key=plate_order))
    wells = pd.DataFrame(list(imaged), columns=["plate", "well"], dtype=str)
    if plate_map is None:
        return wells.assign(condition="all", dose=float("nan"), dose_unit="", excluded=""), []
    mapped, notes = match_plates(plate_map, list(wells["plate"].unique()))
    table = wells.merge(mapped, how="left", on=["plate", "well"])
    texts = [name for name in table.columns if name != "dose"]
    table[texts] = table[texts].fillna("")
    unmapped = table["condition"] == ""
    if unmapped.all():
        raise InputError(
            f"The plate map has none of the imaged wells. It has {_wells(mapped)}; "
            f"the images have {_wells(wells)}."
        )
    if unmapped.any():
        notes.append(f"Imaged, but with no condition in the plate map: {_wells(table[unmapped])}.")
    absent = [pair not in imaged for pair in zip(mapped["plate"], mapped["well"], strict=True)]
    if len(idle := mapped[pd.Series(absent, mapped.index) & (mapped["condition"] != "")]):
        notes.append(f"In the plate map, but not imaged: {_wells(idle)}.")
    table.loc[unmapped, "condition"] = UNMAPPED
    return table, [*plate_map.attrs.get("notes", ()), *notes]


def match_plates(plate_map: pd.DataFrame, plates: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The map with the images' plate names, and notes on those that it spells otherwise."""
    named = sorted(plate_map["plate"].unique(), key=natural_order)
    if named == [""]:
        return pd.concat([plate_map.assign(plate=p) for p in plates], ignore_index=True), []
    renamed: dict[str, str] = {}
    for name in named:
        alike = [plate for plate in plates if _plate_key(plate) == _plate_key(name)]
        only = plates if len(plates) == len(named) == 1 else alike
        if name not in plates and len(only) == 1 and only[0] not in [*named, *renamed.values()]:
            renamed[name] = only[0]
    notes = [f"The plate map's plate {old} is taken to be {new}." for old, new in renamed.items()]
    return plate_map.replace({"plate": renamed}), notes


def _plate_key(name: str) -> str:
    """Spreadsheets strip a barcode's zeros, and `Plate 1` is also `1`."""
    return header_key(name.removesuffix(".0")).removeprefix("plate").lstrip("0")


def _wells(table: pd.DataFrame) -> str:
    plates = [
        f"{some(on['well'], 12)} on plate {p}" for p, on in table.groupby("plate", sort=False)
    ]
    return f"{counted(len(table), 'well')} ({'; '.join(plates[:4])}{'; more' * (len(plates) > 4)})"
