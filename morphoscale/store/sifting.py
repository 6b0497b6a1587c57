"""A small part of a large plane, without ever holding the plane: it may be 64 MB."""

import struct
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numcodecs
import numpy as np
import pyarrow as pa

from morphoscale.arrays import Image

_PIECE_BYTES = 2**20
_BLOSC_HEADER = struct.Struct("<4B3i")
"""Two versions, flags and the item size; then the sizes of the content, a block and the chunk."""
_BLOSC_IS_PLAIN = 0x2


def sift(pieces: Iterable[bytes], row: np.dtype[Any], rows: range, columns: slice) -> Image:
    """These rows and columns of a plane whose bytes come in pieces. `row` is one row's type."""
    parts, rest, start = [], b"", 0
    for piece in pieces:
        content = rest + piece
        band = np.frombuffer(content, row, len(content) // row.itemsize)
        first = max(rows.start - start, (rows.start - start) % rows.step)
        parts.append(band[first : rows.stop - start : rows.step, columns].copy())
        rest, start = content[band.nbytes :], start + len(band)
        if start >= rows.stop:
            return np.concatenate(parts)
    raise ValueError("a chunk is cut short")


def zstd_pieces(chunk: bytes) -> Iterator[bytes]:
    with pa.CompressedInputStream(pa.BufferReader(chunk), "zstd") as stream:
        yield from iter(partial(stream.read, _PIECE_BYTES), b"")


def blosc_pieces(chunk: bytes) -> Iterator[bytes]:
    """Blosc compresses blocks one by one, so a few of them under a new header are a chunk too."""
    *kind, size, block, _ = _BLOSC_HEADER.unpack_from(chunk)
    if kind[2] & _BLOSC_IS_PLAIN:
        starts_at = range(_BLOSC_HEADER.size, len(chunk), _PIECE_BYTES)
        yield from (chunk[at : at + _PIECE_BYTES] for at in starts_at)
        return
    starts = np.frombuffer(chunk, "<i4", -(-size // block), _BLOSC_HEADER.size)
    # Several threads write blocks in the order in which they finish.
    ordered = np.append(np.sort(starts), len(chunk))
    ends = ordered[np.searchsorted(ordered, starts, "right")]
    # Two blocks at least, because a short last one is only read as such after a whole one.
    count = max(len(starts) // max(_PIECE_BYTES // block, 2), 1)
    for own in np.array_split(np.arange(len(starts)), count):
        low, high, before = starts[own].min(), ends[own].max(), _BLOSC_HEADER.size + 4 * len(own)
        sizes = min(len(own) * block, size - own[0] * block), block, before + high - low
        index = (starts[own] - low + before).astype("<i4").tobytes()
        yield numcodecs.Blosc().decode(_BLOSC_HEADER.pack(*kind, *sizes) + index + chunk[low:high])
