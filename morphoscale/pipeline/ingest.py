"""The `ingest` stage: the user's image files become an OME-Zarr plate, a block at a time."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from morphoscale.engine.task import Task
from morphoscale.errors import UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.sources.images.inventory import Inventory, Movie, Plane
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import FrameRecord, Status, Written
from morphoscale.store.layout import Layout

_SHARD_BYTES = 512 * 2**20
"""A shard is put together in memory, so this bounds a task's."""


def plan_layout(inventory: Inventory, key: FieldKey, block_frames: int) -> Layout:
    movie = inventory.movies[key]
    dtypes = tuple(
        next((plane.dtype for plane in movie.planes.get(channel, {}).values()), movie.dtype)
        for channel in inventory.channels
    )
    frame_bytes = math.prod(movie.shape) * np.result_type(*dtypes).itemsize * len(dtypes)
    return Layout(
        times_h=known_times(inventory.times_h[key.plate]),
        block_frames=max(1, min(block_frames, _SHARD_BYTES // frame_bytes)),
        shape=movie.shape,
        dtypes=dtypes,
        channels=inventory.channels,
        channel=inventory.channel,
        pixel_size_um=inventory.pixel_size_um,
        interval_min=inventory.interval_min,
        source=movie if movie.in_place else None,
    )


def known_times(times_h: tuple[float, ...]) -> tuple[float | None, ...]:
    return tuple(None if math.isnan(time) else time for time in times_h)


def stamp(planes: Mapping[int, Plane], frame: int) -> str | None:
    """What identifies a frame's content; None for a missed scan."""
    return planes[frame].stamp if frame in planes else None


def ingest_task(field: FieldStore, block: int, movie: Movie) -> Task | None:
    """The task that brings a block of images up to date, if it needs one."""
    if movie.in_place:
        return None
    layout = field.layout
    series = {channel: movie.planes.get(channel, {}) for channel in layout.channels}
    digests = {
        frame: digest(layout.channel, [(name, stamp(s, frame)) for name, s in series.items()])
        for frame in layout.frames_of(block)
    }
    planes = {
        frame: {channel: s[frame] for channel, s in series.items() if frame in s}
        for frame in field.images.stale_frames(block, digests)
    }
    if not planes:
        return None
    return Task("ingest", partial(_ingest, field, block, digests, planes), len(planes), "frames")


def _ingest(
    field: FieldStore, block: int, digests: dict[int, str], planes: dict[int, dict[str, Plane]]
) -> None:
    def frames() -> Iterator[Written]:
        with PlaneReader() as reader:
            for frame, channels in planes.items():
                yield _read_frame(reader, field.layout, frame, digests[frame], channels)

    field.images.write_block(block, digests, frames())


def _read_frame(
    reader: PlaneReader, layout: Layout, frame: int, digest: str, planes: dict[str, Plane]
) -> Written:
    """A frame's status is its label-free channel's. Another channel's fault is only listed."""
    pixels = np.zeros((len(layout.channels), *layout.shape), layout.stored_dtype)
    problems = {}
    for channel, plane in planes.items():
        try:
            pixels[layout.channels.index(channel)] = reader.image(plane)
        except UnreadableImageError as error:
            problems[channel] = str(error)
    problem = " ".join(problems.values())
    if layout.channel not in planes:
        return frame, FrameRecord(digest, "missing", problem), pixels
    status: Status = "unreadable" if layout.channel in problems else "ok"
    return frame, FrameRecord(digest, status, problem), pixels
