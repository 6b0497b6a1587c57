"""Zarr 3's shards, written and read a plane at a time.

A shard is its compressed chunks in a row, then an index of their offsets and lengths, then the
index's CRC-32C. zarr-python reads these files too. The stages go round it because it copies every
plane several times, which takes three times as long as the codec.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr.codecs import BloscCodec, ZstdCodec
from zarr.storage import MemoryStore

from morphoscale.arrays import Image, Ints
from morphoscale.store.location import Location
from morphoscale.store.sifting import blosc_pieces, sift, zstd_pieces

Place = tuple[int, int, int, int]
"""Of a chunk in its shard: frame, channel, and the row and column of its tile."""

Window = tuple[slice, slice]
WHOLE: Window = np.s_[:, :]

_WHOLE_FRAME_PX = 4096
_TILE_PX = 2048
_SMALL_SHARE = 0.5
_ABSENT = np.iinfo(np.uint64).max
_INDEX_TYPE = np.dtype("<u8")
_CHECKSUM = numcodecs.CRC32C(location="end")
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class ShardFormat:
    """The shards of one (t, c, y, x) array. Each holds `frames` whole frames."""

    frames: int
    channels: int
    shape: tuple[int, int]
    dtype: str

    @cache  # noqa: B019 - a run has a few formats, and thousands of fields
    def metadata(self, n_frames: int) -> bytes:
        """The zarr.json of an array of such shards."""
        files: dict[str, Any] = {}
        zarr.create_array(
            MemoryStore(files),
            shape=(n_frames, self.channels, *self.shape),
            dtype=self.dtype,
            chunks=(1, 1, *self.tile),
            shards=np.multiply(self._grid, (1, 1, *self.tile)).tolist(),
            compressors=ZstdCodec(level=1) if self._is_labels else BloscCodec(cname="lz4"),
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=("t", "c", "y", "x"),
        )
        return bytes(files["zarr.json"].to_bytes())

    def compress(self, frame: int, pixels: Image) -> dict[Place, bytes]:
        """The chunks of one frame's (c, y, x) pixels, or (y, x) if there is one channel."""
        chunks = {}
        for channel, plane in enumerate(pixels.reshape(self.channels, *self.shape)):
            for tile, window in self._windows():
                part = plane[window]
                if part.shape != self.tile:
                    part = np.pad(part, [(0, n) for n in np.subtract(self.tile, part.shape)])
                stored = np.ascontiguousarray(part, self._stored_type)
                chunks[frame, channel, *tile] = self._codec.encode(stored)
        return chunks

    def join(self, chunks: Mapping[Place, bytes]) -> bytes:
        """The shard that holds these chunks. The others read as zeros."""
        index, offset = np.full((*self._grid, 2), _ABSENT, _INDEX_TYPE), 0
        places = sorted(chunks)
        for place in places:
            index[place] = offset, len(chunks[place])
            offset += len(chunks[place])
        return b"".join([*(chunks[place] for place in places), _CHECKSUM.encode(index)])

    def checksums(self, chunks: Mapping[Place, bytes]) -> tuple[int, ...]:
        """Of one frame's chunks, for its record. The codecs would not notice every flipped bit."""
        return tuple(_CHECKSUM.checksum(chunks[place]) for place in sorted(chunks))

    def split(self, shard: bytes) -> dict[Place, bytes]:
        """The chunks of a shard, still compressed."""
        index = self._parse_index(shard[-self._index_bytes :])
        spans = {place: index[place].tolist() for place in product(*map(range, self._grid))}
        return {
            (t, c, y, x): shard[start : start + length]
            for (t, c, y, x), (start, length) in spans.items()
            if start != _ABSENT
        }

    def read_index(self, file: Location) -> Ints:
        return self._parse_index(file.read_bytes(-self._index_bytes))

    def read_plane(
        self,
        file: Location,
        index: Ints,
        frame: int,
        channel: int,
        window: Window = WHOLE,
        checksums: Sequence[int] = (),
    ) -> Image:
        """A window, which may have steps, of one (y, x) plane. Only its tiles are read."""
        (top, bottom, down), (left, right, across) = map(slice.indices, window, self.shape)
        share = (bottom - top) * (right - left) / (down * across * math.prod(self.shape))
        height, width = self.tile
        rows = range(top // height, -(-bottom // height))
        columns = range(left // width, -(-right // width))
        tiles = np.empty((len(rows), len(columns), height, width), self._stored_type)
        for y, x in product(rows, columns):
            tile = tiles[y - rows.start, x - columns.start]
            start, length = index[frame, channel, y, x].tolist()
            if start == _ABSENT:
                tile[:] = 0
                continue
            chunk = file.read_bytes(start, start + length)
            place = (channel * self._grid[2] + y) * self._grid[3] + x
            if checksums and _CHECKSUM.checksum(chunk) != checksums[place]:
                raise ValueError("a chunk differs from the one that was written")
            if self.tile == self.shape and 0 < share <= _SMALL_SHARE:
                pieces = zstd_pieces(chunk) if self._is_labels else blosc_pieces(chunk)
                row = np.dtype((self._stored_type, (width,)))
                return sift(pieces, row, range(top, bottom, down), window[1])
            self._codec.decode(chunk, out=tile)
        joined = tiles.swapaxes(1, 2).reshape(len(rows) * height, len(columns) * width)
        return joined[top % height :, left % width :][
            : bottom - top : down, : right - left : across
        ]

    def _parse_index(self, content: bytes) -> Ints:
        return np.frombuffer(_CHECKSUM.decode(content), _INDEX_TYPE).reshape(*self._grid, 2)

    def _windows(self) -> Iterator[tuple[tuple[int, int], tuple[slice, slice]]]:
        height, width = self.tile
        for y, x in product(*map(range, self._grid[2:])):
            yield (y, x), np.s_[y * height : (y + 1) * height, x * width : (x + 1) * width]

    @property
    def tile(self) -> tuple[int, int]:
        height, width = (side if side <= _WHOLE_FRAME_PX else _TILE_PX for side in self.shape)
        return height, width

    @property
    def _grid(self) -> Place:
        rows, columns = (-(-side // step) for side, step in zip(self.shape, self.tile, strict=True))
        return self.frames, self.channels, rows, columns

    @property
    def _index_bytes(self) -> int:
        return int(np.prod(self._grid)) * 2 * _INDEX_TYPE.itemsize + _CHECKSUM_BYTES

    @property
    def _stored_type(self) -> np.dtype[Any]:
        return np.dtype(self.dtype).newbyteorder("<")

    @property
    def _is_labels(self) -> bool:
        return self.dtype == "uint32"

    @property
    def _codec(self) -> Any:
        # Labels shrink fifty-fold. Camera noise hardly does, so images get the fastest codec.
        if self._is_labels:
            return numcodecs.Zstd(level=1)
        return numcodecs.Blosc("lz4", shuffle=numcodecs.Blosc.AUTOSHUFFLE)
