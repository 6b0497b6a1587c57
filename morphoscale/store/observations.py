"""A field's movie as the tracker sees it, with the memo that spares it the frames seen before.

A memo vouches for nothing. If it is lost, the frames are only read again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import pandas as pd

from morphoscale import __version__
from morphoscale.arrays import Image, Labels
from morphoscale.errors import DamagedFileError
from morphoscale.store.field import FieldStore
from morphoscale.store.location import Location
from morphoscale.store.parquet import parquet_bytes, read_arrow
from morphoscale.track.memo import Memo
from morphoscale.track.scans import Scan, observe_scans
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch


@contextmanager
def observed(
    field: FieldStore, masks: str, scales: TrackScales, settings: TrackSettings
) -> Iterator[Stretch]:
    """The movie with its "outlines" or "labels". What is found of it inside is kept too."""
    own = _read(file := field.memo_file(masks))
    # Labels are their outlines wherever mending has changed nothing.
    shared = _read(field.memo_file("outlines")) if masks == "labels" else {}
    memo, read_masks = Memo(own | shared).about(__version__), field.arrays[masks].reader()
    with field.image_reader() as read_image:

        def read(frame: int) -> tuple[Image, Labels]:
            return read_image(frame), read_masks(frame)

        scans = (
            Scan(record.digest, record.content, partial(read, t)) if record.status == "ok" else None
            for t, record in enumerate(field.frame_records(masks))
        )
        movie = observe_scans(scans, scales, settings, memo)
    yield movie
    used = {key: packed for key, packed in memo.used.items() if key not in shared}
    if used.keys() != own.keys():
        table = pd.DataFrame({"key": list(used), "packed": list(used.values())})
        file.write_bytes(parquet_bytes(table, {}), sync=False)


def _read(file: Location) -> dict[str, bytes]:
    with suppress(DamagedFileError):
        table = read_arrow(file)
        return dict(zip(table["key"].to_pylist(), table["packed"].to_pylist(), strict=True))
    return {}
