"""A (t, c, y, x) Zarr array with one shard and one completion record for each block of frames."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import zarr
from zarr.buffer import default_buffer_prototype
from zarr.codecs import BloscCodec, ZstdCodec
from zarr.storage import FsspecStore, LocalStore, MemoryStore

from morphoscale.arrays import Image
from morphoscale.store.location import Location

Status = Literal["ok", "missing", "unreadable"]

_WHOLE_FRAME_PX = 4096
_TILE_PX = 2048
_BATCH_BYTES = 64 * 2**20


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
        files: dict[str, Any] = {}
        self._in_memory(files, self.shape[0])
        (self.location / "zarr.json").write_bytes(files["zarr.json"].to_bytes())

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
        shard = self.location / f"c.{block}.0.0.0"
        files: dict[str, Any] = {}
        array = self._in_memory(files, self.block_frames)
        if record:
            files["c.0.0.0.0"] = default_buffer_prototype().buffer.from_bytes(shard.read_bytes())
        kept = dict(record)
        for batch in self._batches(new):
            start = batch[0][0] - block * self.block_frames
            stack = np.zeros((len(batch), *self.shape[1:]), self.dtype)
            for plane, (frame, entry, pixels) in zip(stack, batch, strict=True):
                record[frame] = entry
                if pixels is not None:
                    plane[...] = pixels
            array[start : start + len(batch)] = stack
        if "c.0.0.0.0" in files:
            # A kill after the next two lines must not leave an old record over new pixels.
            self._write_record(block, kept)
            shard.write_bytes(memoryview(files["c.0.0.0.0"].as_numpy_array()))
        self._write_record(block, record)

    def _batches(self, frames: Iterable[Written]) -> Iterator[list[Written]]:
        """Runs of consecutive frames: each write to a shard copies the whole of it."""
        most = max(1, _BATCH_BYTES // (np.prod(self.shape[1:]) * np.dtype(self.dtype).itemsize))
        batch: list[Written] = []
        for written in frames:
            if batch and written[0] != batch[-1][0] + 1:
                yield batch
                batch = []
            batch.append(written)
            if len(batch) == most:
                yield batch
                batch = []
        if batch:
            yield batch

    def _in_memory(self, files: dict[str, Any], n_frames: int) -> "zarr.Array[Any]":
        _, channels, height, width = self.shape
        tile = [side if side <= _WHOLE_FRAME_PX else _TILE_PX for side in (height, width)]
        padded = [-(-side // step) * step for side, step in zip((height, width), tile, strict=True)]
        # Labels shrink fifty-fold. Camera noise hardly does, so images get the fastest codec.
        is_labels = self.dtype == "uint32"
        return zarr.create_array(
            MemoryStore(files),
            shape=(n_frames, channels, height, width),
            dtype=self.dtype,
            chunks=(1, 1, *tile),
            shards=(self.block_frames, channels, *padded),
            compressors=ZstdCodec(level=1) if is_labels else BloscCodec(cname="lz4", clevel=5),
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=("t", "c", "y", "x"),
            config={"write_empty_chunks": True},
        )

    @property
    def _geometry(self) -> list[Any]:
        """A shard is only of use while these stay the same."""
        return [*self.shape[1:], self.dtype, self.block_frames]

    def _record(self, block: int) -> Location:
        return Location(f"{self.records}-{block}.json")

    def _write_record(self, block: int, record: Mapping[int, FrameRecord]) -> None:
        frames = {frame: asdict(record[frame]) for frame in sorted(record)}
        self._record(block).write_json({"geometry": self._geometry, "frames": frames})
