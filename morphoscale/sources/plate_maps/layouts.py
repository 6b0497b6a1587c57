"""The shapes that a plate map comes in, each turned into one record for each well."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from morphoscale.design.wells import join_well, parse_well
from morphoscale.errors import InputError
from morphoscale.sources.sheets import Rows, header_key, is_total

WELL = ("well", "wellposition", "wellname", "wellid", "wells")
ROW, COLUMN = ("row", "wellrow"), ("column", "col", "wellcol", "wellcolumn")
PLATE = ("plate", "plateid", "platename", "barcode", "platebarcode", "assayplatebarcode")
CONDITION = ("condition", "conditions", "treatment", "compound", "drug", "perturbation")


class Record(NamedTuple):
    """What a map says about one well."""

    where: str
    """The file and row, for messages."""
    plate: str
    well: str
    values: dict[str, str]


def looks_like_header(cells: list[str]) -> int:
    """How sure it is that a row heads a long table or a grid. 0 if it does neither."""
    keys = list(map(header_key, cells))
    if len(set(keys) - {""}) < 2:
        return 0
    is_long = _find(keys, WELL) is not None or None not in (_find(keys, ROW), _find(keys, COLUMN))
    return 2 if is_long else int(_grid_start(cells) is not None)


def sheet_records(source: str, rows: Rows, title: str = "") -> list[Record]:
    """The wells of a long table or of grids. `title` names a grid that has no name of its own."""
    for number, cells in enumerate(rows):
        if looks_like_header(cells) == 2:
            return list(_long_records(source, rows, number))
    return _grid_records(source, rows, title)


def _find(keys: list[str], names: tuple[str, ...]) -> int | None:
    return next((keys.index(name) for name in names if name in keys), None)


def _long_records(source: str, rows: Rows, start: int) -> Iterator[Record]:
    header = rows[start]
    keys = list(map(header_key, header))
    if twice := [
        name for name, key in zip(header, keys, strict=True) if key and keys.count(key) > 1
    ]:
        raise InputError(f'{source} has two columns named "{twice[0]}". Rename or remove one.')
    at = {names: _find(keys, names) for names in (WELL, ROW, COLUMN, PLATE)}
    others = [i for i, key in enumerate(keys) if key and i not in at.values()]
    for number, cells in enumerate(rows[start + 1 :], start + 2):
        where, padded = f"{source}, row {number}", cells + [""] * len(header)
        well, row, column, plate = ("" if i is None else padded[i] for i in at.values())
        parsed = parse_well(well) if well else join_well(row, column.removesuffix(".0"))
        is_remark = not parsed and (len(set(cells) - {""}) < 2 or is_total(cells))
        if is_remark or cells == header:
            continue
        if not parsed:
            raise InputError(f'{where}: "{well or row + column}" is not a well such as B02.')
        if any(cells[len(header) :]):
            raise InputError(
                f"{where} has more cells than the header. Put quotes around a value with a comma."
            )
        if at[PLATE] is not None and not plate and any(padded[i] for i in others):
            raise InputError(f"{where}: the plate is blank. Fill it in on every row.")
        yield Record(where, plate, parsed, {header[i]: padded[i] for i in others})


def _grid_start(cells: list[str]) -> int | None:
    """The place of the first of a grid's column numbers: 1, 2, 3 and so on, after the corner."""
    numbers = [(i, int(c)) for i, c in enumerate(cells) if c.isdecimal() and len(c) < 4 and i]
    steady = len({number - i for i, number in numbers}) == 1
    return numbers[0][0] if len(numbers) > 1 and steady else None


def _grid_records(source: str, rows: Rows, title: str) -> list[Record]:
    records: dict[tuple[str, str], Record] = {}
    header: list[str] = []
    corner, name, plate, above = 0, "", "", ""
    for number, cells in enumerate(rows, 1):
        letter = cells[corner] if header and len(cells) > corner else ""
        if re.fullmatch("[A-Za-z]|[Aa][A-Za-z]", letter):
            for column, value in zip(header[corner + 1 :], cells[corner + 1 :], strict=False):
                if value and (well := join_well(letter, column)):
                    empty = Record(f"{source}, well {well}", plate, well, {})
                    if (
                        records.setdefault((plate, well), empty).values.setdefault(name, value)
                        != value
                    ):
                        raise InputError(
                            f'{source}, row {number}: a second grid is named "{name}". Head each '
                            "grid with what it shows, or with its plate, as in Plate 2."
                        )
        elif (start := _grid_start(cells)) is not None:
            header, corner = cells, start - 1
            texts = [cells[corner], above]
            plates = [text for text in texts if re.fullmatch(r"(?i)plate[\s_:#]*\S*\d\S*", text)]
            plate = re.sub(r"(?i)^plate[\s:#]+", "", plates[0]) if plates else plate
            name = next(
                (text for text in texts if text and text not in plates), title or "condition"
            )
            above = ""
        elif any(cells):
            above = next(filter(None, cells))
    return list(records.values())
