"""Loading the columns of a tracked table from CSV or Parquet, under their standard names."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from morphoscale.errors import InputError
from morphoscale.sources.files import open_file, read_bytes
from morphoscale.sources.sheets import decimal_mark, decode, find_header, header_key, is_total
from morphoscale.sources.tracks.settings import TableSettings, TrackColumn
from morphoscale.wording import some

MAX_TEXT_BYTES = 2**32
MAX_ROWS = 200_000_000
REQUIRED = ("track", "frame", "x", "y")

# The names that TrackMate's spot tables, trackpy, laptrack and scikit-image use.
_ALIASES = {
    "track": ("trackid", "particle"),
    "x": ("positionx", "centroidx"),
    "y": ("positiony", "centroidy"),
    "parent": ("parenttrackid", "parenttrack"),
}
_UNIT = re.compile(r"\s*[(\[].*[)\]]$")


class Loaded(NamedTuple):
    """A table's columns, still as text if the file was text."""

    cells: pd.DataFrame
    """Under the standard names."""
    features: pd.DataFrame
    where: Callable[[int], str]
    """The file and row of an index, for messages."""
    notes: list[str]
    semicolons: bool = False
    decimal: str | None = None
    pixel_size_um: float | None = None
    interval_min: float | None = None


def load_csv(path: str, settings: TableSettings) -> Loaded:
    text = decode(read_unpacked(path))

    def score(cells: list[str]) -> float:
        found = sum(_find(role, cells, settings) is not None for role in REQUIRED)
        return found + 0.5 * (len(set(cells) - {""}) >= len(REQUIRED))

    header = find_header(path, text, score)
    roles, features, notes = _choose(path, header.cells, settings)
    width = len(header.cells)
    try:
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=header.delimiter,
            skiprows=header.row,
            names=range(width + 1),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}") from None

    def where(index: int) -> str:
        return f"{path}, row {header.row + index + 1}"

    if (overflow := table[width].str.strip() != "").any():
        raise InputError(
            f"{where(overflow.idxmax())} has more cells than the header. "
            "Put quotes around a value with a comma."
        )
    used = {at: table[at].str.strip() for at in {*roles.values(), *features.values()}}
    cells = pd.DataFrame({role: used[at] for role, at in roles.items()})
    # Headers (TrackMate writes four), empty rows and remarks have no digit in any of these.
    keep = cells["x"].str.match(r".{0,2}\d") | cells["y"].str.match(r".{0,2}\d")
    keep |= cells["frame"].str.fullmatch(r"[\d.,]+")
    keep &= cells.index > 0
    if keep.any():
        last = keep[::-1].idxmax()
        keep[last] = not is_total(table.loc[last])
    # The positions show the decimal mark for every column.
    sample = cells.loc[keep, ["x", "y"]].head(1000)
    decimal = decimal_mark(pd.concat([sample["x"], sample["y"]]))
    measured = pd.DataFrame({name: used[at] for name, at in features.items()}, index=cells.index)
    return Loaded(cells[keep], measured[keep], where, notes, header.delimiter == ";", decimal)


def load_parquet(path: str, settings: TableSettings) -> Loaded:
    try:
        with open_file(path) as stream:
            source = pq.ParquetFile(stream)
            check_rows(path, source.metadata.num_rows)
            names = source.schema_arrow.names
            roles, features, notes = _choose(path, names, settings)
            table = source.read([names[at] for at in {*roles.values(), *features.values()}])
        numeric = {"frame", "x", "y"}
        cells = {role: _column(table[names[at]], role in numeric) for role, at in roles.items()}
        measured = {name: _column(table[names[at]], True) for name, at in features.items()}
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    return Loaded(
        pd.DataFrame(cells),
        pd.DataFrame(measured, index=range(len(table))),
        lambda index: f"{path}, row {index + 1}",
        notes,
    )


def read_unpacked(path: str) -> bytes:
    """A file's content, unpacked if it is `.gz`."""
    content = read_bytes(path, MAX_TEXT_BYTES)
    if not path.lower().endswith(".gz"):
        return content
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            # Seeking unpacks without keeping anything, so an oversized file costs no memory.
            if stream.seek(MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_TEXT_BYTES >> 30} GB. Use Parquet.")
        return gzip.decompress(content)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be unpacked: {error}.") from None


def check_rows(path: str, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{path} has {count:,} rows; the limit is {MAX_ROWS:,}.")


def choose_features(path: str, names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """The place of each feature among the columns."""
    places = {name: _place(name, names) for name in wanted}
    if missing := [name for name, at in places.items() if at is None]:
        raise InputError(
            f"{path} has no column {some(missing)}, which table.features names. "
            f"It has: {some(filter(None, names), 40)}."
        )
    return {name: at for name, at in places.items() if at is not None}


def unused_note(unused: Sequence[str]) -> list[str]:
    if not unused:
        return []
    return [
        f"Unused columns: {some(unused, 40)}. Name those that describe a cell in table.features."
    ]


def _choose(
    path: str, names: Sequence[str], settings: TableSettings
) -> tuple[dict[str, int], dict[str, int], list[str]]:
    """The places of the standard columns and of the features, and a note on the rest."""
    roles: dict[str, int] = {}
    for role in get_args(TrackColumn):
        at = _find(role, names, settings)
        if at is None and (role in REQUIRED or role in settings.columns):
            raise InputError(
                f'{path} has no column "{settings.columns.get(role, role)}". It has: '
                f"{some(filter(None, names), 40)}. Name the right one with "
                f"--set table.columns.{role}=NAME."
            )
        if at is not None:
            roles[role] = at
    features = choose_features(path, names, settings.features)
    used = {*roles.values(), *features.values()}
    if twice := [names[at] for at in used if names.count(names[at]) > 1]:
        raise InputError(f'{path} has two columns named "{twice[0]}". Rename or remove one.')
    unused = [name for at, name in enumerate(names) if name and at not in used]
    return roles, features, unused_note(unused)


def _find(role: str, names: Sequence[str], settings: TableSettings) -> int | None:
    mapped = {str(key): name for key, name in settings.columns.items()}
    if role in mapped:
        return _place(mapped[role], names)
    # A column that was given another role does not also keep the one that its name suggests.
    taken = {_place(name, names) for name in mapped.values()}
    places = (_place(name, names) for name in (role, *_ALIASES.get(role, ())))
    return next((at for at in places if at is not None and at not in taken), None)


def _place(wanted: str, names: Sequence[str]) -> int | None:
    """Where a column is: by its exact name, or else in any spelling and with a unit after it."""
    if wanted in names:
        return names.index(wanted)
    keys = [header_key(_UNIT.sub("", name)) for name in names]
    return keys.index(header_key(wanted)) if header_key(wanted) in keys else None


def _column(values: pa.ChunkedArray, numeric: bool) -> pd.Series:
    if numeric and (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return values.to_pandas().astype(np.float64)
    return values.cast(pa.string()).fill_null("").to_pandas().astype(str).str.strip()
