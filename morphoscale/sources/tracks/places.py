"""Giving the rows of a tracked table their plate, well and field, and reading its conditions."""

import pandas as pd

from morphoscale.design.wells import MAX_COLUMNS, MAX_ROWS, natural_order, parse_well, well_name
from morphoscale.errors import InputError
from morphoscale.sources.plate_maps.layouts import Record
from morphoscale.sources.plate_maps.treatments import tabulate
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.columns import Loaded

PLACE_COLUMNS = ("plate", "well", "field", "condition", "dose")


def read_places(
    path: str, places: pd.DataFrame, loaded: Loaded, settings: InputSettings
) -> tuple[pd.DataFrame, pd.DataFrame | None, list[str]]:
    """The key of each distinct place, the plate map that the places make, and notes.

    `places` holds whichever of `PLACE_COLUMNS` the table has, indexed by the first row of each.
    """
    keys = pd.DataFrame({"plate": places.get("plate", "1")}, index=places.index)
    values = places.filter(["condition", "dose"])
    notes = []
    wells = places["well"].map(parse_well) if "well" in places else None
    if wells is not None and wells.notna().all():
        keys["well"] = wells
    elif wells is not None:
        keys["well"] = _invent_wells(path, places["well"], keys["plate"])
        values = values.assign(source_well=places["well"])
        notes.append("The table's wells are not named like B02, so they are numbered from A01.")
    else:
        treatments = _treatments(path, values, loaded, settings)
        keys["well"] = _invent_wells(path, treatments, keys["plate"])
        notes.append("The table has no wells, so each plate and condition is one well.")
    keys["field"] = _fields(places["field"], keys) if "field" in places else 1
    if "condition" not in values:
        return keys, None, notes
    records = [
        Record(loaded.where(index), plate, well, row)
        for index, plate, well, row in zip(
            keys.index, keys["plate"], keys["well"], values.to_dict("records"), strict=True
        )
    ]
    return keys, tabulate(path, records, settings, loaded.semicolons), notes


def _treatments(
    path: str, values: pd.DataFrame, loaded: Loaded, settings: InputSettings
) -> pd.Series:
    """Each place's condition and dose as one text, the same for 10 uM and 0.01 mM."""
    if "condition" not in values:
        return pd.Series("", index=values.index)
    rows = zip(values.index, values.to_dict("records"), strict=True)
    records = [Record(loaded.where(index), str(index), "A01", row) for index, row in rows]
    table = tabulate(path, records, settings, loaded.semicolons)
    texts = [f"{name} {dose}" for name, dose in zip(table["condition"], table["dose"], strict=True)]
    return pd.Series(texts, index=table["plate"].astype(int)).loc[values.index]


def _invent_wells(path: str, names: pd.Series, plates: pd.Series) -> pd.Series:
    """A well for each name on each plate, from A01 in the order of the names."""
    ranks = names.groupby(plates).transform(_rank)
    if ranks.max() >= MAX_ROWS * MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_ROWS * MAX_COLUMNS:,} wells on one plate.")
    width = 12 if ranks.max() < 96 else MAX_COLUMNS
    return ranks.map(lambda rank: well_name(*divmod(int(rank), width)))


def _fields(names: pd.Series, keys: pd.DataFrame) -> pd.Series:
    """Fields keep their numbers, counted from 1. Names are numbered within their well."""
    if names.str.fullmatch(r"\d{1,6}").all():
        numbers = names.astype(int)
        return numbers + int(numbers.min() == 0)
    return names.groupby([keys["plate"], keys["well"]]).transform(_rank).astype(int) + 1


def _rank(names: pd.Series) -> pd.Series:
    return names.map({name: i for i, name in enumerate(sorted(set(names), key=natural_order))})
