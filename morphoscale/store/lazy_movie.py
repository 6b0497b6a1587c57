"""A field's images and labels as lazy (t, y, x) Dask arrays."""

from contextlib import suppress
from functools import partial

import dask.array as da
import numpy as np
from dask_image.ndinterp import affine_transform

from morphoscale.arrays import Image
from morphoscale.errors import UnreadableImageError
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameArray


def images(field: FieldStore, channel: str) -> da.Array:
    layout, dtype = field.layout, field.layout.dtype_of(channel)
    if not layout.source:
        stored: da.Array = _from_store(field.images, layout.channels.index(channel)).astype(dtype)
        return stored
    chunks = ((1,) * layout.n_frames, layout.shape[:1], layout.shape[1:])
    read = partial(_read_in_place, field, channel)
    movie: da.Array = da.map_blocks(read, chunks=chunks, meta=np.empty((0, 0, 0), dtype))
    return movie


def labels(field: FieldStore) -> da.Array:
    return _from_store(field.labels, 0)


def without_drift(movie: da.Array, field: FieldStore, *, order: int) -> da.Array:
    """The movie in frame 0's coordinates. `order` is the interpolation's: 0 keeps labels whole."""
    record = field.group_record("links")["frames"]
    drift = np.nan_to_num(np.column_stack([record["drift_y"], record["drift_x"]]))
    frames = [
        affine_transform(frame, np.eye(2), -shift, order=order, output_chunks=frame.chunksize)
        for frame, shift in zip(movie, drift, strict=True)
    ]
    registered: da.Array = da.stack(frames)
    return registered


def _from_store(frames: FrameArray, channel: int) -> da.Array:
    array = frames.open()
    movie: da.Array = da.from_array(array, chunks=array.chunks, name=False)[:, channel]
    return movie


def _read_in_place(field: FieldStore, channel: str, block_id: tuple[int, ...]) -> Image:
    layout, frame = field.layout, block_id[0]
    if layout.source and frame in layout.source.planes.get(channel, {}):
        with field.image_reader(channel) as read, suppress(UnreadableImageError):
            return read(frame)[np.newaxis]
    return np.zeros((1, *layout.shape), layout.dtype_of(channel))
