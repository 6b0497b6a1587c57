"""What was computed, from files that corrections may have changed since.

Labels and tables are corrected in place, so that every reader of the folder sees the same. What
that replaces is kept: for a frame as a difference in its record, and for a table as a copy.
"""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numcodecs
import numpy as np
import pandas as pd

from morphoscale.arrays import Labels
from morphoscale.corrections.correction import Correction, of_kinds
from morphoscale.errors import DamagedFileError
from morphoscale.store.digest import combine
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.frame_array import FrameRecord
from morphoscale.store.location import Location
from morphoscale.store.parquet import read_parquet, read_record

APPLIED = "corrections"
"""The entry of a table's record that holds the `digest_of` the corrections in it."""

_CODEC = numcodecs.Zstd(level=1, checksum=True)


def digest_of(corrections: Iterable[Correction], kinds: Collection[str]) -> str:
    """Of those `of_kinds`. Empty if there are none."""
    ids = [each.id for each in of_kinds(corrections, kinds)]
    return combine(ids) if ids else ""


def difference(corrected: Labels, computed: Labels) -> str:
    """It overwrites `computed`."""
    changed = np.bitwise_xor(corrected, computed, out=computed)
    return b64encode(_CODEC.encode(np.asarray(changed, "<u4"))).decode() if changed.any() else ""


def labels(field: FieldStore, frame: int, record: FrameRecord, stored: Labels) -> Labels:
    """`stored` itself, with its corrections taken out."""
    if not record.difference:
        return stored
    with field.labels.record(frame // field.layout.block_frames).vouched(RuntimeError, ValueError):
        changed = np.frombuffer(_CODEC.decode(b64decode(record.difference)), "<u4")
        stored ^= changed.reshape(stored.shape)
        return stored


def table(
    field: FieldStore, name: str, columns: Collection[str] | None = None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows and the record of a group that has one file."""
    file, copy = files(field, name)
    if APPLIED not in (record := read_record(file)):
        rows = read_parquet(file, columns)
        if APPLIED in read_record(file):
            raise DamagedFileError(file.url, "being replaced")
        return rows, record
    with suppress(DamagedFileError):
        if (original := read_record(copy))["digest"] == record["digest"]:
            return read_parquet(copy, columns), original
    # Only making the table anew brings its copy back.
    raise DamagedFileError(file.url)


def files(field: FieldStore, name: str) -> tuple[Location, Location]:
    """A group's file, and its uncorrected copy."""
    copy = field.root / "records" / f"{field.stem}.uncorrected-{name}.parquet"
    return field.group_files(Group(name))[0], copy
