"""A `Memo` in the run folder. It vouches for nothing, so it is neither synced nor required."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from morphoscale.errors import DamagedFileError
from morphoscale.store.location import Location
from morphoscale.store.parquet import parquet_bytes, read_arrow


def read_memo(file: Location) -> dict[str, bytes]:
    with suppress(DamagedFileError):
        table = read_arrow(file)
        return dict(zip(table["key"].to_pylist(), table["packed"].to_pylist(), strict=True))
    return {}


def write_memo(file: Location, used: Mapping[str, bytes], known: Mapping[str, bytes]) -> None:
    """Keep what was `used`, unless that is what was `known`."""
    if used.keys() != known.keys():
        table = pd.DataFrame({"key": list(used), "packed": list(used.values())})
        file.write_bytes(parquet_bytes(table, {}), sync=False)
