"""A (t, c, y, x) Zarr array with one shard and one completion record for each block of frames."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any, Literal, Protocol

from morphoscale.arrays import Image, Ints
from morphoscale.errors import DamagedFileError
from morphoscale.store.location import Location
from morphoscale.store.shard import WHOLE, Place, ShardFormat, Window

Status = Literal["ok", "missing", "unreadable", "excluded"]


@dataclass(frozen=True)
class FrameRecord:
    """What became of one frame, and the digest of what it was made from."""

    digest: str = ""
    status: Status = "ok"
    problem: str = ""
    checksums: tuple[int, ...] = ()
    mask_trust: float | None = None
    """Of a network's labels, in the frames that are checked."""
    corrections: str = ""
    """Of labels: the digest of the corrections that they hold."""
    difference: str = ""
    """And what those changed, compressed, so that they can be undone."""
    movie: str = ""
    """Of mended labels: the digest of the whole movie from which they were last planned."""
    mending: str = ""
    """And that of the outlines and the edits that they were made from."""

    @property
    def content(self) -> str:
        """Tells apart the frames that have one `digest`, as mended or corrected ones do."""
        return f"{self.status} {' '.join(map(str, self.checksums))}"


Chunks = dict[Place, bytes]
Written = tuple[int, FrameRecord, Image | None]
"""A frame's number, its record, and its (c, y, x) pixels if it has any."""


class FrameReader(Protocol):
    def __call__(self, frame: int, window: Window = WHOLE, /) -> Image: ...


@dataclass(frozen=True)
class FrameArray:
    location: Location
    records: Location
    """Block b's record is at this path plus "-b.json"."""
    shape: tuple[int, int, int, int]
    dtype: str
    block_frames: int

    def reader(self, channel: int = 0) -> FrameReader:
        """A function from frame number to (y, x) plane. It raises if the plane is not whole."""
        index_of, record_of = cache(self._read_index), cache(self.read_record)

        def read(frame: int, window: Window = WHOLE, /) -> Image:
            block = frame // self.block_frames
            return self._read_plane(frame, record_of(block), index_of(block), channel, window)[1]

        return read

    def read_frame(self, frame: int) -> tuple[FrameRecord, Image]:
        """A frame's record, and the first channel's plane that it vouches for."""
        block = frame // self.block_frames
        record = self.read_record(block)
        return self._read_plane(frame, record, self._read_index(block), 0, WHOLE)

    def read_chunks(self, block: int, frames: Mapping[int, FrameRecord]) -> dict[int, Chunks]:
        """The compressed chunks of each of these frames, checked against its record."""
        with self._reading(block):
            stored = self.format.split(self.shard(block).read_bytes())
        by_place = {t: dict(of) for t, of in groupby(stored.items(), lambda item: item[0][0])}
        chunks = {frame: by_place.get(frame % self.block_frames, {}) for frame in frames}
        for frame, entry in frames.items():
            if entry.checksums and self.format.checksums(chunks[frame]) != tuple(entry.checksums):
                raise DamagedFileError(self.shard(block).url)
        return chunks

    def read_record(self, block: int) -> dict[int, FrameRecord]:
        """The frames of a block that were completed."""
        file = self.record(block)
        with file.vouched(AttributeError, KeyError, TypeError, ValueError):
            content = json.loads(file.read_bytes())
            frames = content["frames"] if content["geometry"] == self._geometry else {}
            return {int(frame): FrameRecord(**entry) for frame, entry in frames.items()}

    def finished(self, block: int) -> dict[int, FrameRecord]:
        """The same, but none if the record or the shard is missing or cut short."""
        with suppress(DamagedFileError):
            record = self.read_record(block)
            self._read_index(block)
            return record
        return {}

    def verify(self, block: int) -> None:
        """Read a whole shard, and raise unless it is as its record says."""
        record = self.read_record(block)
        if record:
            self.read_chunks(block, record)

    def write_metadata(self) -> None:
        """Create the array, or give it its new length. Shards and records are left alone."""
        (self.location / "zarr.json").ensure(self.format.metadata(self.shape[0]), sync=False)

    def write_block(
        self,
        block: int,
        digests: Mapping[int, str],
        new: Iterable[tuple[int, FrameRecord, Image | Chunks | None]],
        *,
        again: Collection[int] = (),
    ) -> None:
        """Put a block's stale frames, and those to write `again`, into its shard. Keep the others.

        The shard is assembled in memory and committed once, so that two copies of a task
        (one on a worker that was given up for dead) cannot lose each other's frames.
        """
        before = self.finished(block)
        kept = {t: old for t, old in before.items() if digests.get(t) == old.digest}
        kept = {frame: old for frame, old in kept.items() if frame not in again}
        if len(kept) == len(digests) == len(before):
            return  # Dask reruns a finished task when the worker that held its result dies
        record, frames = dict(kept), self.read_chunks(block, kept) if kept else {}
        for frame, entry, pixels in new:
            compressed = pixels if isinstance(pixels, dict) else self._compress(frame, pixels)
            checksums = self.format.checksums(compressed)
            record[frame] = replace(entry, digest=digests[frame], checksums=checksums)
            frames[frame] = compressed
        chunks = {place: chunk for each in frames.values() for place, chunk in each.items()}
        if self.record(block).exists():
            # A kill after the next lines must not leave an old record over new pixels.
            self._write_record(block, kept, sync=True)
        self.shard(block).write_bytes(self.format.join(chunks))
        # A record that a power cut takes only costs its block again.
        self._write_record(block, record, sync=False)

    def mark(self, block: int, movie: str) -> None:
        """Record that a block's frames are as this `movie` would have them."""
        marked = {t: replace(entry, movie=movie) for t, entry in self.read_record(block).items()}
        self._write_record(block, marked, sync=False)

    def shard(self, block: int) -> Location:
        return self.location / f"c.{block}.0.0.0"

    def record(self, block: int) -> Location:
        return Location(f"{self.records}-{block}.json")

    @property
    def format(self) -> ShardFormat:
        return ShardFormat(self.block_frames, self.shape[1], self.shape[2:], self.dtype)

    @property
    def _geometry(self) -> list[Any]:
        """A shard is only of use while these stay the same."""
        return [*self.shape[1:], self.dtype, self.block_frames]

    def _compress(self, frame: int, pixels: Image | None) -> Chunks:
        return {} if pixels is None else self.format.compress(frame % self.block_frames, pixels)

    def _reading(self, block: int) -> AbstractContextManager[None]:
        return self.shard(block).vouched(RuntimeError, ValueError)

    def _read_index(self, block: int) -> Ints:
        with self._reading(block):
            return self.format.read_index(self.shard(block))

    def _read_plane(
        self,
        frame: int,
        record: Mapping[int, FrameRecord],
        index: Ints,
        channel: int,
        window: Window,
    ) -> tuple[FrameRecord, Image]:
        block, place = divmod(frame, self.block_frames)
        if frame not in record:
            raise DamagedFileError(self.record(block).url, "incomplete")
        where = self.shard(block), index, place, channel, window
        with self._reading(block):
            return record[frame], self.format.read_plane(*where, record[frame].checksums)

    def _write_record(self, block: int, record: Mapping[int, FrameRecord], *, sync: bool) -> None:
        frames = {frame: asdict(record[frame]) for frame in sorted(record)}
        self.record(block).write_json({"geometry": self._geometry, "frames": frames}, sync=sync)
