"""Tables as people save them: any delimiter, any spelling of a header, either decimal mark."""

import csv
import io
import json
import re
import shlex
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from morphoscale.errors import InputError

Rows: TypeAlias = list[list[str]]

DELIMITERS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_WORKBOOK_BYTES = 2**28
MAX_SHEET_CELLS = 5_000_000
BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "\u2013", "\u2014"})
"""What people write for no value, in lower case. It applies to numbers, never to names."""

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PLAIN = {0x200B: None} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""Drops the zero-width space, and makes full-width letters and digits ASCII."""
_THOUSANDS = r"[+-]?[1-9]\d{0,2}"
_SPACES = " \u00a0\u202f\u2019'"
TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
"""pandas 3's own type for text, in which a blank matches no pattern. pandas 2 needs telling."""
_DOUBTFUL = rf"{_THOUSANDS}[.,]\d{{3}}"


class Header(NamedTuple):
    """Where a delimited table starts."""

    delimiter: str
    row: int
    """Counted from 0."""
    cells: list[str]


def encoding_of(content: bytes, path: str) -> str:
    """The first that fits of the encodings that Excel and editors write."""
    fitting = from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf)
    if not fitting:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8.")
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)


def decode(content: bytes, path: str = "A text file") -> str:
    return content.decode(encoding_of(content, path)).removeprefix("\ufeff")


def set_option(name: str, value: str | list[str]) -> str:
    """A setting as it is typed in a shell, for a message to offer."""
    plain = isinstance(value, str) and value.isidentifier()
    return "--set " + shlex.quote(
        f"{name}={value if plain else json.dumps(value, ensure_ascii=False)}"
    )


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: kinds of space, accent and width."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN).split())


def is_total(cells: Iterable[str]) -> bool:
    """Whether a table's last row only sums up the others."""
    return next(filter(None, cells), "").casefold().rstrip(":") in _TOTALS


def header_key(name: str) -> str:
    """`Well ID`, `well_id` and `Metadata_WellID` are all `wellid`."""
    return re.sub(r"^metadata(?=.)", "", re.sub(r"[\W_]+", "", name.casefold()))


def split_rows(path: str, text: str, delimiter: str) -> Iterator[list[str]]:
    """Each row's cells, tidied."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield list(map(tidy, row))
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}. Check its quotes.") from None


def find_header(
    path: str, text: str, score: Callable[[list[str]], float], delimiters: str = DELIMITERS
) -> Header:
    """The first of the opening rows that looks most like a header, under any delimiter."""
    candidates = [
        Header(delimiter, number, cells)
        for delimiter in delimiters
        for number, cells in enumerate(islice(split_rows(path, text[: 2**17], delimiter), 100))
        # Spaces part only the columns of a row that nothing else does.
        if any(cells) and not (delimiter == " " and re.search("[ ,;|]", "".join(cells)))
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    return max(candidates, key=lambda h: (score(h.cells), -h.row, len(h.cells)))


def read_workbook(path: str, content: bytes) -> dict[str, Rows]:
    """Each sheet as text. A merged range repeats its value, and a hidden sheet is empty."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MB.")
        workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, ParseError, ValueError) as error:
        raise InputError(f"{path} is not an xlsx workbook ({error}). Save it as one.") from None
    sheets: dict[str, Rows] = {}
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            sheets[sheet.title] = []
            continue
        if sheet.max_row * sheet.max_column > MAX_SHEET_CELLS:
            raise InputError(f"{path}, sheet {sheet.title}: over {MAX_SHEET_CELLS:,} cells.")
        rows = [[_cell_text(c.value, c.number_format) for c in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:
            for row, column in merged.cells:
                rows[row - 1][column - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        sheets[sheet.title] = rows
    return sheets


def _cell_text(value: object, number_format: str) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else tidy(str(value))
    if "%" in number_format:
        return f"{value * 100:.12g}%"
    if set(number_format) == {"0"} and value == int(value):  # a barcode shown with its zeros
        return f"{int(value):0{len(number_format)}d}"
    return f"{value:.15g}"


def parse_numbers(
    texts: pd.Series, decimal: str | None, semicolons: bool, where: Callable[[int], str]
) -> pd.Series:
    """A column of text as floats, NaN where it is blank. `where` words an index for messages.

    1,250 and 1.250 may be decimals or thousands. `decimal` settles that, or else the column's
    other values. Failing both, a point is a decimal mark unless the file has semicolons.
    """
    if not semicolons and decimal != ",":
        try:
            return texts.astype("float64[pyarrow]").astype(np.float64)
        except ValueError:
            pass
    plain = texts.astype(TEXT).str.replace("\u2212", "-").mask(texts.str.lower().isin(BLANKS))
    spaced = plain.str.fullmatch(rf"{_THOUSANDS}([{_SPACES}]\d{{3}})+([.,]\d*)?")
    plain = plain.mask(spaced, plain.str.replace(r"[^\d.,+-]", "", regex=True))
    doubtful = plain.str.fullmatch(_DOUBTFUL)
    mark = decimal or decimal_mark(plain)
    unsettled = doubtful & (semicolons | plain.str.contains(",", regex=False))
    if mark is None and unsettled.any():
        index = unsettled.idxmax()
        raise InputError(
            f'{where(index)}: "{texts[index]}" could be a decimal or thousands. '
            "Name the decimal mark: --set 'input.decimal=,' or --set 'input.decimal=.'"
        )
    comma = _has_decimal(plain, ",").mask(doubtful, mark == ",") | _is_grouped(plain, ".", 2)
    for is_comma, separator in ((comma, "."), (~comma, ",")):
        grouped = is_comma & _is_grouped(plain, separator, 1)
        plain = plain.mask(grouped, plain.str.replace(separator, "", regex=False))
    numbers = pd.to_numeric(plain.str.replace(",", ".", regex=False), errors="coerce")
    if (bad := numbers.isna() & plain.notna()).any():
        raise InputError(f'{where(bad.idxmax())}: "{texts[bad.idxmax()]}" is not a number.')
    return numbers.astype(np.float64)


def decimal_mark(texts: pd.Series) -> str | None:
    """The decimal mark of these numbers, if those that leave no doubt agree on one."""
    sure = texts[~texts.str.fullmatch(_DOUBTFUL)]
    marks = [mark for mark in ".," if _has_decimal(sure, mark).any()]
    return marks[0] if len(marks) == 1 else None


def _has_decimal(texts: pd.Series, mark: str) -> pd.Series:
    return texts.str.fullmatch(rf"[^{mark}]*[{mark}]\d*([eE][+-]?\d+)?")


def _is_grouped(texts: pd.Series, separator: str, at_least: int) -> pd.Series:
    decimal = "," if separator == "." else "."
    return texts.str.fullmatch(
        rf"{_THOUSANDS}([{separator}]\d{{3}}){{{at_least},}}([{decimal}]\d*)?"
    )
