"""Reading a plate map into one table, whatever its format."""

import posixpath

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.paths import absolute, suffix_of
from morphoscale.sources.files import read_bytes, stamp_of
from morphoscale.sources.plate_maps.incucyte import incucyte_records
from morphoscale.sources.plate_maps.layouts import Record, looks_like_header, sheet_records
from morphoscale.sources.plate_maps.treatments import tabulate
from morphoscale.sources.plate_maps.workbooks import workbook_records
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import (
    WORKBOOKS,
    Rows,
    decode,
    find_header,
    header_key,
    read_workbook,
    split_rows,
)

MAX_MAP_BYTES = 2**26

_BARCODE_LIST = ("assayplatebarcode", "platemapname")


def read_plate_map(path: str, settings: InputSettings | None = None) -> pd.DataFrame:
    """A row for each well of a long or grid CSV, an xlsx workbook or an Incucyte `.PlateMap`.

    The columns are `treatments.COLUMNS`, then the map's others as text. `plate` is empty in a map
    that serves every plate, and `dose` is NaN where there is none. `attrs["notes"]` says what was
    not used, and what was taken for a factor.
    """
    path = absolute(path)
    content, semicolons, notes = read_bytes(path, MAX_MAP_BYTES), False, list[str]()
    if suffix_of(path) == ".platemap":
        records = incucyte_records(path, content)
    elif suffix_of(path) in WORKBOOKS:
        records, notes = workbook_records(path, read_workbook(path, content))
    else:
        rows, semicolons = _csv_rows(path, content)
        is_list = set(_BARCODE_LIST) <= set(map(header_key, rows[0]))
        records = _barcode_records(path, rows) if is_list else sheet_records(path, rows)
    if not records:
        raise InputError(
            f"{path} lists no wells. A plate map has the columns well and condition, or is a grid "
            "with 1, 2, 3 across and A, B, C down."
        )
    table = tabulate(path, records, settings or InputSettings(), semicolons)
    table.attrs["notes"] += notes
    return table


def _csv_rows(path: str, content: bytes) -> tuple[Rows, bool]:
    text = decode(content, path)
    delimiter = find_header(path, text, looks_like_header).delimiter
    return list(split_rows(path, text, delimiter)), delimiter == ";"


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
