"""A `Memo` in the run folder. It vouches for nothing, so it is neither synced nor required."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.parquet as pq

from morphoscale import __version__
from morphoscale.errors import DamagedFileError
from morphoscale.memo import Memo
from morphoscale.store.location import Location
from morphoscale.store.parquet import read_arrow


def read_memo(file: Location) -> Memo:
    """It recalls nothing that another release made."""
    known = {}
    with suppress(DamagedFileError):
        table = read_arrow(file)
        known = dict(zip(table["key"].to_pylist(), table["packed"].to_pylist(), strict=True))
    return Memo(known, key=__version__)


def write_memo(file: Location, memo: Memo, besides: Collection[str] = ()) -> None:
    """Keep what was used of a memo that was read from this file, `besides` what another keeps."""
    used = {key: packed for key, packed in memo.used.items() if key not in besides}
    if used != memo.known:
        table = pa.table({"key": [*used], "packed": [*used.values()]})
        buffer = pa.BufferOutputStream()
        # The entries are unique, and compressed where that pays.
        plain = {"use_dictionary": False, "write_statistics": False, "compression": "none"}
        pq.write_table(table, buffer, write_page_checksum=True, **plain)
        file.write_bytes(memoryview(buffer.getvalue()), sync=False)


@contextmanager
def kept_memo(file: Location) -> Iterator[Memo]:
    yield (memo := read_memo(file))
    write_memo(file, memo)
