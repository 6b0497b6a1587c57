"""Opening delimited text, Parquet and workbooks, to be read a chunk at a time."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice, takewhile
from typing import BinaryIO, TypeAlias, cast

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from morphoscale.errors import InputError
from morphoscale.sources.files import open_file, read_bytes
from morphoscale.sources.sheets import (
    DELIMITERS,
    MAX_WORKBOOK_BYTES,
    TEXT,
    Header,
    encoding_of,
    find_header,
    read_workbook,
    split_rows,
)
from morphoscale.sources.tracks.table import CHUNK_CELLS, HEAD_ROWS, Table, as_text, table_of
from morphoscale.sources.tracks.units import is_known, name_and_unit

MAX_ROWS = 1_000_000_000

Score: TypeAlias = Callable[[Sequence[str]], float]
"""How much a row looks like the header."""
Opener: TypeAlias = Callable[[], AbstractContextManager[BinaryIO]]

_BLOCK_BYTES = 2**20
_HEAD_CHARACTERS = 2**18
_NUMBER = re.compile(r"[+-]?\d[\d.,eE+-]*")
_NOT_ASCII = bytes(range(128, 256))


@contextmanager
def open_unpacked(path: str) -> Iterator[BinaryIO]:
    """A file's content, unpacked if it is `.gz`. A failure to read it becomes an `InputError`."""
    try:
        with open_file(path) as stream:
            is_packed = path.lower().endswith(".gz")
            yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if is_packed else stream
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (EOFError, OSError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} mixes two encodings. Save it as UTF-8.") from None


def check_rows(path: str, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows. Run fewer plates at once.")


def open_text(path: str, score: Score) -> Table:
    return _delimited(path, partial(open_unpacked, path), score, DELIMITERS + " ")


def open_workbook(path: str, score: Score) -> dict[str, Table]:
    """The table of each sheet. One that is empty or hidden has no columns."""

    def sheet(title: str, rows: list[list[str]]) -> Table:
        if not any(map(any, rows)):
            return table_of(f"{path}, sheet {title}", pd.DataFrame())
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        content = text.getvalue().encode()
        return _delimited(f"{path}, sheet {title}", lambda: io.BytesIO(content), score, ",")

    sheets = read_workbook(path, read_bytes(path, MAX_WORKBOOK_BYTES))
    return {title: sheet(title, rows) for title, rows in sheets.items()}


def open_parquet(path: str) -> Table:
    def batches(wanted: list[int], n_rows: int) -> Iterator[pd.DataFrame]:
        with open_unpacked(path) as stream:
            source, start = pq.ParquetFile(stream, buffer_size=_BLOCK_BYTES, pre_buffer=False), 1
            for batch in source.iter_batches(n_rows, columns=[names[at] for at in wanted]):
                columns = {at: _from_arrow(batch[names[at]]) for at in wanted}
                yield pd.DataFrame(columns).set_axis(pd.RangeIndex(start, start + len(batch)))
                start += len(batch)

    def chunks(numbers: set[int], texts: set[int]) -> Iterator[pd.DataFrame]:
        return batches(sorted(numbers | texts), CHUNK_CELLS // len(numbers | texts))

    with open_unpacked(path) as stream:
        source = pq.ParquetFile(stream)
        check_rows(path, source.metadata.num_rows)
        names = source.schema_arrow.names
    everything = list(range(len(names)))
    head = next(batches(everything, HEAD_ROWS), pd.DataFrame(columns=everything, dtype=str))
    return Table(path, names, head.apply(as_text), chunks)


def _from_arrow(values: pa.Array) -> pd.Series:
    if pa.types.is_floating(values.type) or (
        pa.types.is_integer(values.type) and not values.null_count
    ):
        return values.to_pandas()
    if pa.types.is_nested(values.type) or pa.types.is_binary(values.type):
        return pd.Series("(not a value)", range(len(values)), dtype=TEXT)
    return pd.Series(values.cast(pa.large_string()), dtype=TEXT)


def _delimited(path: str, opened: Opener, score: Score, delimiters: str) -> Table:
    with opened() as stream:
        blocks = iter(partial(stream.read, _BLOCK_BYTES), b"")
        telling = next((block for block in blocks if not block.isascii()), b"")
        # The next block finishes this one's last character, but may itself end inside one.
        encoding = encoding_of(telling + next(blocks, b"").rstrip(_NOT_ASCII), path)
    with opened() as stream, io.TextIOWrapper(stream, encoding, newline="") as reader:
        text = (reader.read(_HEAD_CHARACTERS) + reader.readline(_BLOCK_BYTES)).removeprefix(
            "\ufeff"
        )
    header = find_header(path, text, lambda row: _has_words(row) and 1 + score(row), delimiters)
    rows = list(islice(split_rows(path, text, header.delimiter), header.row + 1, HEAD_ROWS))
    names, n_headers = _names(header, rows)
    rows = [row for row in rows[n_headers:] if sum(map(bool, row)) > 2]
    padded = [(row + [""] * len(names))[: len(names)] for row in rows]
    head = pd.DataFrame(padded, columns=range(len(names)), dtype=TEXT)
    start = header.row + 1 + n_headers
    chunks = partial(_text_chunks, path, opened, encoding, header.delimiter, start, len(names))
    return Table(path, names, head, chunks, semicolons=header.delimiter == ";")


def _has_words(row: list[str]) -> bool:
    return sum(cell[:1].isalpha() for cell in row) > 2


def _names(header: Header, rows: list[list[str]]) -> tuple[list[str], int]:
    """The headers with the units that stand below them, and the number of further header rows."""
    names = header.cells[header.cells[0] == "#" and header.delimiter == " " :]
    further = list(takewhile(lambda row: not any(map(_NUMBER.fullmatch, row)), rows[:10]))
    for row in further:
        # TrackMate's further headers repeat "Frame", which is no unit there.
        are_units = sum(bool(cell) and is_known(cell) for cell in row) > sum(map(bool, row)) / 2
        for at, cell in enumerate(row[: len(names)]):
            is_unit = re.fullmatch(r"[(\[].*[)\]]", cell) or (are_units and cell)
            if is_unit and not name_and_unit(names[at])[1]:
                names[at] = f"{names[at]} ({cell.strip('()[]')})"
    return names, len(further)


def _text_chunks(
    path: str,
    opened: Opener,
    encoding: str,
    delimiter: str,
    start: int,
    width: int,
    numbers: set[int],
    texts: set[int],
) -> Iterator[pd.DataFrame]:
    try:
        with (
            opened() as stream,
            pd.read_csv(
                stream,
                encoding=encoding,
                sep=delimiter,
                skiprows=start,
                names=range(width + 1),
                dtype=dict.fromkeys([*texts, width], TEXT),
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=CHUNK_CELLS // width,
            ) as reader,
        ):
            for chunk in reader:
                if not isinstance(chunk.index, pd.RangeIndex):  # pandas took surplus cells for one
                    raise InputError(f"{path}, row {start + 1} has more cells than the header.")
                chunk.index += start + 1
                if (overflow := as_text(chunk[width]) != "").any():
                    raise InputError(
                        f"{path}, row {overflow.idxmax()} has more cells than the header. "
                        "Put quotes around a value with a comma."
                    )
                yield chunk[sorted(numbers | texts)]
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}") from None
