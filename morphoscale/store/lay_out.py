"""The shape of each field's part of the run folder, which is set before any task writes there."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np

from morphoscale.errors import DamagedFileError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.inventory import Inventory
from morphoscale.sources.tracks.read import TrackTable
from morphoscale.store import ome
from morphoscale.store.field import FieldStore, plate_location
from morphoscale.store.layout import Layout

_SHARD_BYTES = 512 * 2**20
"""A shard is put together in memory, so this bounds a task's."""


def lay_out(
    fields: Sequence[FieldStore],
    source: Inventory | TrackTable,
    block_frames: int,
    mapper: Callable[..., Iterable[Any]] = map,
) -> bool:
    """Write the fields' layouts and their plates' metadata. True if any layout has changed."""

    def of_field(field: FieldStore) -> bool:
        before, in_block = None, block_frames
        with suppress(DamagedFileError):
            before = field.layout
            # Another block size would discard finished frames, and change no result.
            if any(array.record(0).exists() for array in field.arrays.values()):
                in_block = before.block_frames
        field.lay_out(plan_layout(source, field.key, in_block))
        return field.layout != before

    changed = list(mapper(of_field, fields))
    if fields and isinstance(source, Inventory):
        for plate, keys in groupby(sorted(source.movies), lambda key: key.plate):
            ome.write_plate(plate_location(fields[0].root, plate), plate, keys)
    return any(changed)


def plan_layout(source: Inventory | TrackTable, key: FieldKey, block_frames: int) -> Layout:
    times_h = tuple(None if math.isnan(time) else time for time in source.times_h[key.plate])
    if isinstance(source, TrackTable):
        return Layout(times_h, block_frames=len(times_h), interval_min=source.interval_min)
    movie = source.movies[key]
    dtypes = tuple(
        next((plane.dtype for plane in movie.planes.get(channel, {}).values()), movie.dtype)
        for channel in source.channels
    )
    frame_bytes = math.prod(movie.shape) * np.result_type(*dtypes).itemsize * len(dtypes)
    return Layout(
        times_h=times_h,
        block_frames=max(1, min(block_frames, _SHARD_BYTES // frame_bytes)),
        shape=movie.shape,
        dtypes=dtypes,
        channels=source.channels,
        channel=source.channel,
        pixel_size_um=source.pixel_size_um,
        interval_min=source.interval_min,
        source=movie if movie.in_place else None,
    )
