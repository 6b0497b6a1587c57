"""A field's images and labels as lazy (t, y, x) Dask arrays."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask_image.ndinterp import affine_transform

from morphoscale.arrays import Image
from morphoscale.errors import UnreadableImageError
from morphoscale.store.field import FieldStore
from morphoscale.store.shard import Window


def images(field: FieldStore, channel: str) -> da.Array:
    layout = field.layout
    tile = layout.shape if layout.source else field.images.format.tile
    return _lazy(field, partial(_read_image, field, channel), tile, layout.dtype_of(channel))


def labels(field: FieldStore) -> da.Array:
    return _lazy(field, partial(_read_labels, field), field.labels.format.tile, "uint32")


def without_drift(movie: da.Array, field: FieldStore, *, order: int) -> da.Array:
    """The movie in frame 0's coordinates. `order` is the interpolation's: 0 keeps labels whole."""
    record = field.group_records("links")[0]["frames"]
    drift = np.nan_to_num(np.column_stack([record["drift_y"], record["drift_x"]]))
    frames = [
        affine_transform(frame, np.eye(2), -shift, order=order, output_chunks=frame.chunksize)
        for frame, shift in zip(movie, drift, strict=True)
    ]
    registered: da.Array = da.stack(frames)
    return registered


def _lazy(
    field: FieldStore, read: Callable[[int, Window], Image], tile: tuple[int, int], dtype: str
) -> da.Array:
    """Not through zarr-python, which would read a lost shard as zeros."""
    chunks = da.core.normalize_chunks((1, *tile), (field.layout.n_frames, *field.layout.shape))
    movie: da.Array = da.map_blocks(
        partial(_read_chunk, read), chunks=chunks, meta=np.empty((0, 0, 0), dtype)
    )
    return movie


def _read_chunk(read: Callable[[int, Window], Image], block_info: dict[Any, Any]) -> Image:
    (frame, _), rows, columns = block_info[None]["array-location"]
    return read(frame, (slice(*rows), slice(*columns)))[np.newaxis]


def _read_labels(field: FieldStore, frame: int, window: Window) -> Image:
    return field.label_reader()(frame, window)


def _read_image(field: FieldStore, channel: str, frame: int, window: Window) -> Image:
    layout = field.layout
    if not layout.source or frame in layout.source.planes.get(channel, {}):
        with field.image_reader(channel) as read, suppress(UnreadableImageError):
            return read(frame, window)
    return np.zeros(layout.shape, layout.dtype_of(channel))
