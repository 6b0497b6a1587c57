"""Movies as arrays: reading one, and cutting any into blocks of whole frames."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.graph_manipulation import clone
from dask.tokenize import tokenize
from numcodecs import Zstd
from numpy.typing import NDArray

from morphoscale.arrays import Image
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
from morphoscale.paths import absolute
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.sources.images.scan import scan
from morphoscale.sources.settings import InputSettings

Movie: TypeAlias = NDArray[Any] | da.Array
"""(t, y, x)."""

_CODEC = Zstd(level=1)
_BLOCK_PX = 2**23
_MOST_BLOCK_FRAMES = 32


def read_movie(
    path: str | os.PathLike[str],
    well: str | None = None,
    field: int | None = None,
    *,
    plate: str | None = None,
    channel: str | None = None,
    **input_settings: Any,
) -> da.Array:
    """One movie of any input that a run takes, as a lazy (t, y, x) array.

    `well`, `field` and `plate` are needed as far as the input has several. The channel is by
    default the label-free one. A missed scan is zeros, and an unreadable file raises when it is
    reached. Other keywords are `input.*` settings, such as `z="max"`.
    """
    inventory = scan(absolute(path), InputSettings.of({**input_settings, "channel": channel}))
    wanted = plate and str(plate), well and (parse_well(well) or well), field
    keys = [
        k for k in inventory.movies if all(w in (None, v) for w, v in zip(wanted, k, strict=True))
    ]
    if len(keys) != 1:
        found = "; ".join(map(str, (keys or list(inventory.movies))[:4]))
        problem = f"has {len(keys)} such movies" if keys else "has no such movie"
        raise InputError(f"{path} {problem}. Choose by well, field and plate, as in: {found}.")
    movie, n_frames = inventory.movies[keys[0]], len(inventory.times_h[keys[0].plate])
    planes, step = movie.planes[inventory.channel], _block_frames(movie.shape)
    read = partial(_read_block, movie.shape, movie.dtype)
    blocks = [
        [planes.get(t) for t in range(n_frames)[at : at + step]] for at in range(0, n_frames, step)
    ]
    name = f"read_movie-{tokenize(blocks)}"
    graph = {(name, at, 0, 0): (partial(read, block),) for at, block in enumerate(blocks)}
    chunks = (tuple(map(len, blocks)), movie.shape[:1], movie.shape[1:])
    return da.Array(graph, name, chunks, meta=np.empty((0, 0, 0), movie.dtype))


def as_movies(movie: Any, labels: Any = None) -> tuple[Any, Any]:
    """Both checked, and both in blocks of whole frames if either is lazy."""
    arrays = [
        each if hasattr(each, "shape") else np.asarray(each)
        for each in (movie, labels)[: 1 + (labels is not None)]
    ]
    if len(shape := arrays[0].shape) != 3 or not all(shape):
        raise InputError(
            f"A movie has the axes (t, y, x), and this has shape {shape}. For one frame, give "
            "image[None]."
        )
    if arrays[-1].shape != shape:
        raise InputError(f"The movie has shape {shape}, and its labels {arrays[-1].shape}.")
    if any(isinstance(each, da.Array) for each in arrays):
        chunks = _block_frames(shape[1:]), -1, -1
        arrays = [da.asarray(each).rechunk(chunks, method="tasks") for each in arrays]
    return arrays[0], arrays[1] if labels is not None else None


def blocks_of(movie: da.Array, labels: da.Array) -> Iterator[tuple[int, Delayed, Delayed]]:
    """Each block's first frame, its images, and its labels as an iterable of frames.

    Dask may finish one use of a movie before it starts the next, and holds what they share until
    then. So each use reads the images for itself, and the labels are shared compressed.
    """
    images, masks = (a.to_delayed(optimize_graph=False).ravel() for a in (clone(movie), labels))
    packed = map(delayed(_PackedFrames, pure=True), masks)
    return zip(np.cumsum([0, *movie.chunks[0]]).tolist(), images, packed, strict=False)


class _PackedFrames:
    def __init__(self, block: Image) -> None:
        self._frames = [_CODEC.encode(np.ascontiguousarray(frame)) for frame in block]
        self._shape, self._dtype = block.shape[1:], block.dtype

    def __iter__(self) -> Iterator[Image]:
        for frame in self._frames:
            yield _CODEC.decode(frame, out=np.empty(self._shape, self._dtype))


def _block_frames(shape: Sequence[int]) -> int:
    return int(np.clip(_BLOCK_PX // np.prod(shape), 1, _MOST_BLOCK_FRAMES))


def _read_block(shape: tuple[int, int], dtype: str, planes: Sequence[Plane | None]) -> Image:
    with RetryingReader() as reader:
        return np.stack([reader.image(p) if p else np.zeros(shape, dtype) for p in planes])
