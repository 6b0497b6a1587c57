"""The shapes that a plate map comes in, each turned into one record for each well."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from morphoscale.design.wells import join_well, parse_well
from morphoscale.errors import InputError
from morphoscale.sources.plate_maps.vocabulary import COLUMN, PLATE, ROW, WELL, role_of
from morphoscale.sources.sheets import Rows, header_key, is_total

UNNAMED = "condition"
"""What a grid with no name holds."""

_PLATE_NAME = re.compile(r"(?i)\bplate[\s_:#-]*([^\W_]*\d[^\W_]*|[a-z](?![^\W_]))")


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


def split_plate(title: str) -> tuple[str, str]:
    """`Plate 2: dose` is the plate `2` and the name `dose`."""
    if re.fullmatch(r"(?i)plate[\s_:#]*\S*\d\S*", title) and not role_of(title):
        return re.sub(r"(?i)^plate[\s:#]+", "", title), ""
    match = _PLATE_NAME.search(title)
    rest = _PLATE_NAME.sub("", title).strip(" _:,-")
    return (match[1], rest) if match and (role_of(rest) or not rest) else ("", title)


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
    if at[PLATE] is None and "barcode" in keys and _names_plates(rows[start + 1 :], keys):
        at[PLATE] = keys.index("barcode")
    # A column of values under no header is kept too, so that it is seen.
    names = [
        name if key else f"column {i + 1}"
        for i, (name, key) in enumerate(zip(header, keys, strict=True))
    ]
    others = [i for i in range(len(keys)) if i not in at.values()]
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
        yield Record(
            where,
            plate.removesuffix(".0"),
            parsed,
            {names[i]: padded[i] for i in others if keys[i] or padded[i]},
        )


def _names_plates(rows: Rows, keys: list[str]) -> bool:
    """A barcode is the plate's if a well recurs under another one, or if there is only one."""
    places = [i for i, key in enumerate(keys) if key in (*WELL, *ROW, *COLUMN)]
    whole = [cells for cells in rows if len(cells) > max(*places, keys.index("barcode"))]
    pairs = {(tuple(cells[i] for i in places), cells[keys.index("barcode")]) for cells in whole}
    wells, barcodes = {well for well, _ in pairs}, {code for _, code in pairs if code}
    return len(barcodes) == 1 or len(wells) < len(pairs)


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
            plates, names = zip(*map(split_plate, (cells[corner], above)), strict=True)
            plate = next(filter(None, plates), plate)
            # The corner may say "Row", and the line above may be the file's title.
            given = [*filter(None, (*names, title)), UNNAMED]
            name = next(filter(role_of, given[:-1]), given[0])
            above = ""
        elif any(cells):
            # A line such as "Operator: MK" names nothing below it.
            first = next(filter(None, cells))
            is_remark = role_of(first) == "remark" and (":" in first or sum(map(bool, cells)) > 1)
            above = above if is_remark else first
    return list(records.values())
