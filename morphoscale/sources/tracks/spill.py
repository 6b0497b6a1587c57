"""Tables kept on disk under a key, so that only one field is in memory at a time."""

import threading
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from tempfile import SpooledTemporaryFile, gettempdir

import pandas as pd
import pyarrow as pa

from morphoscale.errors import MorphoscaleError
from morphoscale.keys import FieldKey
from morphoscale.sources.sheets import TEXT

_IN_MEMORY_BYTES = 2**25


class Spill:
    """The file has no name, so the system removes it however the process ends."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._parts: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def add(self, key: Hashable, rows: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
        try:
            with self._lock:
                self._parts[key].append((self._file.seek(0, 2), self._file.write(sink.getvalue())))
                self._file.flush()
        except OSError as error:
            raise MorphoscaleError(
                f"The table cannot be sorted in {gettempdir()}: {error.strerror}. Set TMPDIR to "
                "a folder with more room."
            ) from None

    def read(self, keys: Iterable[Hashable], columns: list[str] | None = None) -> pd.DataFrame:
        """All that was added under these keys."""
        parts = [self._part(*part) for key in keys for part in self._parts[key]]
        rows = pa.concat_tables(parts, promote_options="default")
        types = {pa.large_string(): TEXT, pa.string(): TEXT}
        return rows.select(columns or rows.column_names).to_pandas(types_mapper=types.get)

    def _part(self, start: int, size: int) -> pa.Table:
        with self._lock:
            self._file.seek(start)
            return pa.ipc.open_stream(self._file.read(size)).read_all()


def to_arrow(rows: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(rows, preserve_index=False, nthreads=1).replace_schema_metadata()


class SpilledFields(Mapping[FieldKey, pd.DataFrame]):
    """Each field's cells, read from the disk when they are asked for."""

    def __init__(self) -> None:
        self._spill = Spill()
        self._keys: dict[FieldKey, None] = {}

    def add(self, key: FieldKey, cells: pd.DataFrame) -> None:
        self._spill.add(key, to_arrow(cells))
        self._keys[key] = None

    def __getitem__(self, key: FieldKey) -> pd.DataFrame:
        if key not in self._keys:
            raise KeyError(key)
        return self._spill.read([key])

    def __iter__(self) -> Iterator[FieldKey]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
