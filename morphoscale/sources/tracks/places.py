"""Giving the rows of a tracked table their plate, well and field, and reading its conditions."""

from collections.abc import Sequence

import pandas as pd

from morphoscale.design.wells import (
    MAX_COLUMNS,
    MAX_ROWS,
    join_well,
    natural_order,
    parse_well,
    well_name,
)
from morphoscale.errors import InputError
from morphoscale.keys import FIELD, WELL, FieldKey
from morphoscale.sources.plate_maps.layouts import Record
from morphoscale.sources.plate_maps.treatments import tabulate
from morphoscale.sources.plate_maps.vocabulary import is_plain, role_of
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import header_key
from morphoscale.sources.tracks.rows import Place
from morphoscale.wording import some


def read_places(
    path: str, places: Sequence[Place], settings: InputSettings
) -> tuple[list[FieldKey], pd.DataFrame | None, list[str]]:
    """The field of each place, the plate map that the places make, and notes."""
    given = _identifiers(places)
    design = pd.DataFrame([place.design for place in places], given.index, dtype=str).fillna("")
    if not set(map(header_key, settings.condition_columns)) <= set(map(header_key, design)):
        settings = settings.model_copy(update={"condition_columns": ()})  # they are a plate map's
    if "file" in given and given["file"].nunique() > 1:
        design["source_file"] = given["file"]
    replicates = [n for n in design if n == "source_file" or role_of(n) == "replicate"]
    keys = pd.DataFrame({"plate": given.get("plate", "1")}, index=given.index)
    notes = []
    if "well" not in given:
        treatments = _treatments(path, places, design, settings)
        names = pd.concat([treatments, design[replicates]], axis=1).agg(" ".join, axis=1)
        keys["well"] = _invent_wells(path, names, keys["plate"])
        parts = some(["plate", "condition", "dose", *replicates]).replace("source_file", "file")
        notes.append(f"The table has no wells, so a well is made of rows with the same {parts}.")
    elif (wells := given["well"].map(parse_well)).notna().all():
        keys["well"] = wells
    else:
        keys["well"] = _invent_wells(path, given["well"], keys["plate"])
        design["source_well"] = given["well"]
        notes.append("The table's wells are not named like B02, so they are numbered from A01.")
    keys["field"] = _fields(given["field"], keys) if "field" in given else 1
    repeats = _varying(design[replicates], keys[FIELD])
    if repeats and ("plate" not in given or repeats == ["source_file"]):
        named = pd.concat([given.filter(["plate"]), design[repeats]], axis=1)
        keys["plate"] = named.agg(" ".join, axis=1).str.strip()
        notes.append(f"Wells recur under another {some(repeats)}, so each is a plate.")
    if "well" in given:
        design = design.drop(columns="source_file", errors="ignore")
    design, design_notes = _of_wells(design, keys, settings)
    fields = [FieldKey(*row) for row in keys.itertuples(index=False)]
    if not _has_conditions(design, settings):
        if design.columns.empty:
            return fields, None, notes + design_notes
        design["condition"] = "all"
    return fields, _tabulate(path, places, keys, design, settings), notes + design_notes


def _identifiers(places: Sequence[Place]) -> pd.DataFrame:
    given = pd.DataFrame([place.key for place in places], range(len(places)), dtype=str).fillna("")
    for name in given.columns.drop("file", errors="ignore"):
        if (blank := given[name] == "").any():
            place = places[blank.idxmax()]
            raise InputError(
                f"{place.origin.where(place.first_row)}: the {name} is blank. "
                "Fill it in on every row."
            )
        # Whole numbers that passed through floats are saved as 3.0.
        if given[name].str.endswith((".0", ",0")).all():
            given[name] = given[name].str[:-2]
    if "movie" in given:
        given["field"] = given["movie"] + " " + given.get("field", "")
    if "row" in given:
        pairs = zip(given["row"], given["column"], strict=True)
        given["well"] = [join_well(row, column) or f"{row} {column}" for row, column in pairs]
    return given


def _varying(values: pd.DataFrame, keys: pd.DataFrame) -> list[str]:
    """The columns that have several values under one key."""
    by = [keys[name] for name in keys]
    return [name for name in values if values[name].groupby(by).nunique().max() > 1]


def _of_wells(
    design: pd.DataFrame, keys: pd.DataFrame, settings: InputSettings
) -> tuple[pd.DataFrame, list[str]]:
    """Without the columns that differ within a well. A treatment that does is to be refused."""
    asked = set(map(header_key, settings.condition_columns))
    unused = [
        name
        for name in _varying(design, keys[WELL])
        if header_key(name) not in asked and (not is_plain(name) or role_of(name) == "exclude")
    ]
    note = f"Unused columns, which differ within a well: {some(unused)}."
    return design.drop(columns=unused), [note] if unused else []


def _has_conditions(design: pd.DataFrame, settings: InputSettings) -> bool:
    roles = {role_of(name) for name in design}
    return bool(settings.condition_columns or roles & {"treatment", "dose", "factor"})


def _tabulate(
    path: str,
    places: Sequence[Place],
    keys: pd.DataFrame,
    design: pd.DataFrame,
    settings: InputSettings,
) -> pd.DataFrame:
    rows = zip(places, keys["plate"], keys["well"], design.to_dict("records"), strict=True)
    records = [Record(place.origin.where(place.first_row), *rest) for place, *rest in rows]
    return tabulate(path, records, settings, places[0].origin.semicolons)


def _treatments(
    path: str, places: Sequence[Place], design: pd.DataFrame, settings: InputSettings
) -> pd.Series:
    """Each place's condition and dose as one text, the same for 10 uM and 0.01 mM."""
    if not _has_conditions(design, settings):
        return pd.Series("", index=design.index)
    apart = pd.DataFrame({"plate": design.index.astype(str), "well": "A01"})
    table = _tabulate(path, places, apart, design, settings)
    texts = [f"{name} {dose}" for name, dose in zip(table["condition"], table["dose"], strict=True)]
    return pd.Series(texts, index=table["plate"].astype(int)).loc[design.index]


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
