"""A (t, c, y, x) Zarr array with one shard and one completion record for each block of frames."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal

import zarr
from zarr.storage import FsspecStore, LocalStore

from morphoscale.arrays import Image
from morphoscale.store.location import Location
from morphoscale.store.shard import ShardFormat

Status = Literal["ok", "missing", "unreadable"]


@dataclass(frozen=True)
class FrameRecord:
    """What became of one frame, and the digest of what it was made from."""

    digest: str
    status: Status = "ok"
    problem: str = ""


Written = tuple[int, FrameRecord, Image | None]
"""A frame's number, its record, and its (c, y, x) pixels if it has any."""


@dataclass(frozen=True)
class FrameArray:
    location: Location
    records: Location
    """Block b's record is at this path plus "-b.json"."""
    shape: tuple[int, int, int, int]
    dtype: str
    block_frames: int

    def open(self) -> "zarr.Array[Any]":
        store = (
            LocalStore(self.location.url, read_only=True)
            if self.location.is_local
            else FsspecStore.from_url(self.location.url, read_only=True)
        )
        return zarr.open_array(store, mode="r", zarr_format=3)

    def reader(self, channel: int = 0) -> Callable[[int], Image]:
        """A function from frame number to (y, x) plane, for blocks that have been written."""
        index_of = cache(lambda block: self._format.read_index(self._shard(block)))

        def read(frame: int) -> Image:
            block, place = divmod(frame, self.block_frames)
            return self._format.read_plane(self._shard(block), index_of(block), place, channel)

        return read

    def read_record(self, block: int) -> dict[int, FrameRecord]:
        """The frames of a block that are complete."""
        content = self._record(block).read_json() or {}
        if content.get("geometry") != self._geometry:
            return {}
        return {int(frame): FrameRecord(**entry) for frame, entry in content["frames"].items()}

    def stale_frames(self, block: int, digests: Mapping[int, str]) -> list[int]:
        """Those of the frames that have not been made from the inputs in `digests`."""
        done = {frame: entry.digest for frame, entry in self.read_record(block).items()}
        return [frame for frame, wanted in digests.items() if done.get(frame) != wanted]

    def write_metadata(self) -> None:
        """Create the array, or give it its new length. Shards and records are left alone."""
        (self.location / "zarr.json").write_bytes(self._format.metadata(self.shape[0]))

    def write_block(self, block: int, digests: Mapping[int, str], new: Iterable[Written]) -> None:
        """Put the stale frames of a block into its shard, and keep those that are current.

        The shard is assembled in memory and committed once, so that two copies of a task
        (one on a worker that was given up for dead) cannot lose each other's frames.
        """
        record = {
            frame: entry
            for frame, entry in self.read_record(block).items()
            if digests.get(frame) == entry.digest
        }
        if len(record) == len(digests):
            return  # Dask reruns a finished task when the worker that held its result dies
        shard, first, kept = self._shard(block), block * self.block_frames, dict(record)
        old = self._format.split(shard.read_bytes()) if kept else {}
        chunks = {place: chunk for place, chunk in old.items() if first + place[0] in kept}
        for frame, entry, pixels in new:
            record[frame] = entry
            if pixels is not None:
                chunks |= self._format.compress(frame - first, pixels)
        # A kill after the next two lines must not leave an old record over new pixels.
        self._write_record(block, kept)
        shard.write_bytes(self._format.join(chunks))
        self._write_record(block, record)

    def _shard(self, block: int) -> Location:
        return self.location / f"c.{block}.0.0.0"

    @property
    def _format(self) -> ShardFormat:
        return ShardFormat(self.block_frames, self.shape[1], self.shape[2:], self.dtype)

    @property
    def _geometry(self) -> list[Any]:
        """A shard is only of use while these stay the same."""
        return [*self.shape[1:], self.dtype, self.block_frames]

    def _record(self, block: int) -> Location:
        return Location(f"{self.records}-{block}.json")

    def _write_record(self, block: int, record: Mapping[int, FrameRecord]) -> None:
        frames = {frame: asdict(record[frame]) for frame in sorted(record)}
        self._record(block).write_json({"geometry": self._geometry, "frames": frames})
