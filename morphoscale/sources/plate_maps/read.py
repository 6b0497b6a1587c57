"""Reading a plate map into one table, whatever its format."""

import posixpath
import re
from collections.abc import Sequence

import pandas as pd

from morphoscale.design.wells import plate_order
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.paths import absolute, suffix_of
from morphoscale.sources.files import read_bytes, stamp_of
from morphoscale.sources.plate_maps.doses import is_unit, parse_doses
from morphoscale.sources.plate_maps.incucyte import incucyte_records
from morphoscale.sources.plate_maps.layouts import (
    CONDITION,
    Record,
    looks_like_header,
    sheet_records,
)
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import (
    Rows,
    decode,
    find_header,
    header_key,
    read_workbook,
    split_rows,
)
from morphoscale.wording import some

MAX_MAP_BYTES = 2**26
COLUMNS = ("plate", "well", "condition", "dose", "dose_unit", "excluded")

_DOSE_HEADER = re.compile(r"(?:metadata.)?(?:dose|concentration|conc)(?:[\W_]+(.*?)[)\]]?)?", re.I)
_UNIT = ("doseunit", "doseunits", "unit", "units", "concentrationunit", "concentrationunits")
_BARCODE_LIST = ("assayplatebarcode", "platemapname")
_NO, _YES = {"", "no", "n", "false", "0", "0.0", "-"}, {"yes", "y", "true", "1", "1.0", "x"}


def read_plate_map(path: str, settings: InputSettings | None = None) -> pd.DataFrame:
    """A row for each well of a long or grid CSV, an xlsx workbook or an Incucyte `.PlateMap`.

    The columns are `COLUMNS`, then the map's others as text. `plate` is empty in a map that
    serves every plate, and `dose` is NaN where there is none.
    """
    path = absolute(path)
    records, semicolons = _read_records(path)
    if not records:
        raise InputError(
            f"{path} lists no wells. A plate map has the columns well and condition, or is a grid "
            "with 1, 2, 3 across and A, B, C down."
        )
    return tabulate(path, records, settings or InputSettings(), semicolons)


def tabulate(
    path: str, records: Sequence[Record], settings: InputSettings, semicolons: bool
) -> pd.DataFrame:
    """The records as the table that `read_plate_map` describes."""
    given = pd.DataFrame([record.values for record in records], dtype=str).fillna("")
    blank = pd.Series("", index=given.index, dtype=str)
    keys = {header_key(name): name for name in given.columns}
    unit_column = next((keys[key] for key in _UNIT if key in keys), None)
    dose_column, header_unit = _dose_column([name for name in given if name != unit_column])
    exclude_column = keys.get("excluded") or keys.get("exclude")
    free = [name for name in given if name not in (dose_column, unit_column, exclude_column)]
    parts = _condition_columns(path, free, settings)
    condition = given[parts].apply(lambda row: ", ".join(filter(None, row)), axis=1).astype(str)
    _check_spelling(condition, records)
    dose, unit = parse_doses(
        given.get(dose_column, blank),
        given.get(unit_column, blank).replace("", header_unit),
        condition,
        (settings.decimal, semicolons),
        lambda index: records[index].where,
    )
    table = pd.DataFrame({"plate": [r.plate for r in records], "well": [r.well for r in records]})
    table["condition"] = condition.mask((condition == "") & (dose == 0), "untreated")
    table["dose"], table["dose_unit"] = dose, unit
    table["excluded"] = given.get(exclude_column, blank).map(_reason).astype(str)
    kept = [
        n for n in free if [n] != parts and header_key(n) not in COLUMNS and given[n].ne("").any()
    ]
    return _without_repeats(pd.concat([table, given[kept]], axis=1), records)


def _read_records(path: str) -> tuple[list[Record], bool]:
    """The records, and whether the file has semicolons."""
    content, suffix = read_bytes(path, MAX_MAP_BYTES), suffix_of(path)
    if suffix == ".platemap":
        return incucyte_records(path, content), False
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _workbook_records(path, read_workbook(path, content)), False
    rows, semicolons = _csv_rows(path, content)
    if set(_BARCODE_LIST) <= set(map(header_key, rows[0])):
        return _barcode_records(path, rows), semicolons
    return sheet_records(path, rows), semicolons


def _csv_rows(path: str, content: bytes) -> tuple[Rows, bool]:
    text = decode(content)
    delimiter = find_header(path, text, looks_like_header).delimiter
    return list(split_rows(path, text, delimiter)), delimiter == ";"


def _workbook_records(path: str, sheets: dict[str, Rows]) -> list[Record]:
    """Sheets are plates, unless each shows another variable of one plate."""
    found = {}
    for title, rows in sheets.items():
        is_variable = header_key(title) in CONDITION or _DOSE_HEADER.fullmatch(title)
        if records := sheet_records(f"{path}, sheet {title}", rows, title if is_variable else ""):
            found[title] = records
    variables = [
        name for records in found.values() for name in {n for r in records for n in r.values}
    ]
    if len(variables) > len(set(variables)):
        return [r._replace(plate=r.plate or title) for title in found for r in found[title]]
    if len(found) == 1:
        return found.popitem()[1]
    merged: dict[tuple[str, str], Record] = {}
    for record in (record for records in found.values() for record in records):
        merged.setdefault(record[1:3], record).values.update(record.values)
    return list(merged.values())


def _barcode_records(path: str, rows: Rows) -> list[Record]:
    """pycytominer's list of plates, each with the name of a map beside it or in `platemap/`."""
    keys, folder = list(map(header_key, rows[0])), posixpath.dirname(path)
    records = []
    for cells in filter(any, rows[1:]):
        barcode, name = ((cells + [""] * len(keys))[keys.index(key)] for key in _BARCODE_LIST)
        places = (
            f"{folder}/{sub}{name}{end}" for sub in ("", "platemap/") for end in (".csv", ".txt")
        )
        if not (found := next(filter(stamp_of, places), None)):
            raise InputError(f"{path} names the map {name}, but there is no {name}.csv beside it.")
        sheet, _ = _csv_rows(found, read_bytes(found, MAX_MAP_BYTES))
        records += [record._replace(plate=barcode) for record in sheet_records(found, sheet)]
    return records


def _dose_column(names: Sequence[str]) -> tuple[str | None, str]:
    """The column of doses, and the unit in its header, as in `Dose (uM)`."""
    matches = [(name, match[1] or "") for name in names if (match := _DOSE_HEADER.fullmatch(name))]
    usable = [
        (name, unit.replace("_", "/"))
        for name, unit in matches
        if not unit or is_unit(unit.replace("_", "/")) or name.endswith((")", "]"))
    ]
    usable.sort(key=lambda found: "dose" not in found[0].lower())
    return usable[0] if usable else (None, "")


def _condition_columns(path: str, names: list[str], settings: InputSettings) -> list[str]:
    keys = {header_key(name): name for name in names}
    asked = list(map(header_key, settings.condition_columns))
    usual = ["condition"] if "condition" in keys else [key for key in CONDITION if key in keys]
    found = asked or usual or list(keys)
    if set(found) <= set(keys) and (asked or len(found) == 1):
        return [keys[key] for key in found]
    wanted = " and ".join(settings.condition_columns) or "condition"
    raise InputError(
        f"{path} has no column {wanted}; beside the well it has: {some(names, 12) or 'none'}. Add "
        "one, or name those that make it, as in --set 'input.condition_columns=[\"gene\"]'."
    )


def _check_spelling(conditions: pd.Series, records: Sequence[Record]) -> None:
    """DMSO and dmso are surely one condition, but Aa and aa are not, so neither is assumed."""
    first = conditions.groupby(conditions.str.casefold()).transform("first")
    if (odd := conditions != first).any():
        index = odd.idxmax()
        raise InputError(
            f'{records[index].where}: the condition "{conditions[index]}" differs from '
            f'"{first[index]}" only in case. Spell them alike, or name them apart.'
        )


def _reason(text: str) -> str:
    return (
        "" if text.lower() in _NO else "excluded in the plate map" if text.lower() in _YES else text
    )


def _without_repeats(table: pd.DataFrame, records: Sequence[Record]) -> pd.DataFrame:
    table = table[~table.duplicated(list(COLUMNS))]
    if (again := table.duplicated(["plate", "well"])).any():
        second = again.idxmax()
        first = next(i for i in table.index if records[i][1:3] == records[second][1:3])
        said = (some(filter(None, records[i].values.values())) for i in (second, first))
        raise InputError(
            f"{records[second].where}: well {records[second].well} is listed again, as "
            f'"{next(said)}", but {records[first].where} has "{next(said)}". Correct one, or add '
            "a plate column if they are on different plates."
        )
    order = sorted(
        table.index, key=lambda i: plate_order(FieldKey(records[i].plate, records[i].well, 1))
    )
    return table.loc[order].reset_index(drop=True)
