"""Parquet files with checksums, which carry their completion record in their footer."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from morphoscale.store.location import Location

_FOOTER_KEY = b"morphoscale"
_SYMPTOMS = (pa.ArrowException, OSError, KeyError, TypeError, ValueError)


def as_arrow(table: pd.DataFrame) -> pa.Table:
    """`Table.from_pandas` spends most of a small table's time on metadata that is not kept."""
    return pa.table({str(name): pa.array(column) for name, column in table.items()})


def parquet_bytes(table: pd.DataFrame | pa.Table, record: Mapping[str, Any]) -> memoryview:
    arrow = as_arrow(table) if isinstance(table, pd.DataFrame) else table
    arrow = arrow.replace_schema_metadata({_FOOTER_KEY: json.dumps(record)})
    # Measurements seldom repeat: a dictionary or compression would mostly cost time.
    repeating = [column.name for column in arrow.schema if not pa.types.is_floating(column.type)]
    buffer = pa.BufferOutputStream()
    pq.write_table(
        arrow,
        buffer,
        compression=dict.fromkeys(repeating, "snappy"),
        use_dictionary=repeating,
        write_statistics=repeating,
        write_page_checksum=True,
    )
    return memoryview(buffer.getvalue())


def read_parquet(file: Location, columns: Collection[str] | None = None) -> pd.DataFrame:
    return read_arrow(file, columns).to_pandas(use_threads=False)


def read_arrow(file: Location, columns: Collection[str] | None = None) -> pa.Table:
    """The file's rows, with those of `columns` that it has."""
    with _opened(file) as stream:
        parquet = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
        names = [name for name in parquet.schema_arrow.names if columns is None or name in columns]
        return parquet.read(names, use_threads=False)


def read_record(file: Location) -> dict[str, Any]:
    with _opened(file) as stream:
        return dict(json.loads(pq.read_metadata(stream).metadata[_FOOTER_KEY]))


def read_types(file: Location) -> pd.Series:
    """The type of each column, without reading any."""
    with _opened(file) as stream:
        return pq.read_schema(stream).empty_table().to_pandas(use_threads=False).dtypes


@contextmanager
def _opened(file: Location) -> Iterator[Any]:
    """Arrow reads its own files without calling back into Python for each column."""
    with file.vouched(*_SYMPTOMS), pa.OSFile(file.url) if file.is_local else file.open() as stream:
        yield stream
