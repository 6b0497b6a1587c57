"""Well names. `A1`, `a01` and `r01c01` are all the well `A01`."""

import re
from functools import lru_cache
from string import ascii_uppercase

from morphoscale.keys import FieldKey

MAX_ROWS, MAX_COLUMNS = 48, 72
"""A 3456-well plate, the largest standard one."""

_LETTERED = re.compile(r"([A-Z]{1,2})[\s_:/-]?0*(\d{1,2})")
_NUMBERED = re.compile(r"R(\d{1,3})[_-]?C(\d{1,3})")


def row_letters(row: int) -> str:
    """Rows count from 0: A to Z, then AA."""
    return ("A" if row >= 26 else "") + ascii_uppercase[row % 26]


def well_name(row: int, column: int) -> str:
    """The name of the well at a row and a column that count from 0."""
    return f"{row_letters(row)}{column + 1:02d}"


@lru_cache(maxsize=8192)
def well_position(text: str) -> tuple[int, int] | None:
    """A well's (row, column) from 0, or None if the text names no well."""
    text = text.strip().upper()
    if match := _NUMBERED.fullmatch(text):
        row = int(match[1]) - 1
    elif match := _LETTERED.fullmatch(text):
        first, last = (ascii_uppercase.index(match[1][i]) for i in (0, -1))
        row = last if len(match[1]) == 1 else 26 * (first + 1) + last
    else:
        return None
    column = int(match[2]) - 1
    return (row, column) if 0 <= row < MAX_ROWS and 0 <= column < MAX_COLUMNS else None


@lru_cache(maxsize=8192)
def parse_well(text: str) -> str | None:
    """The standard spelling of a well, or None if the text names no well."""
    position = well_position(text)
    return well_name(*position) if position else None


def join_well(row: str, column: str) -> str | None:
    """The well of a row (letters, or a number from 1) and a column."""
    return parse_well(f"R{row}C{column}" if row.isdecimal() else f"{row}{column}")


def natural_order(text: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts `plate2` before `plate10`."""
    parts = re.split(r"(\d+)", text.casefold())
    return tuple(int(part) if i % 2 else part for i, part in enumerate(parts)), text


def plate_order(key: FieldKey) -> tuple[object, ...]:
    """A sort key: by plate, row, column and field."""
    return natural_order(key.plate), well_position(key.well), key.field
