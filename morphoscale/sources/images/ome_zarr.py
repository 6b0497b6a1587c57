"""OME-Zarr images, versions 0.4 and 0.5."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import zarr
from zarr.errors import ContainsArrayError, GroupNotFoundError

from morphoscale.arrays import Bools, Image
from morphoscale.errors import InputError
from morphoscale.paths import is_remote
from morphoscale.sources.files import File, entries, stamps_below
from morphoscale.sources.images.stored_image import (
    Read,
    StoredImage,
    channel_names,
    check_axes,
    minutes,
    pixel_size_um,
)

_LETTERS = {"time": "T", "channel": "C"}
_CHUNK_KEY = re.compile(r"(c[./])?\d+([./]\d+)+")
_LIT_SHARE = 0.9


class Node(NamedTuple):
    """A group or an array. Knowing its format saves asking the store for both formats' files."""

    file: File
    zarr_format: Literal[2, 3]

    def child(self, name: str) -> "Node":
        path, relative = f"{self.file.path}/{name}", f"{self.file.relative}/{name}"
        return self._replace(file=self.file._replace(path=path, relative=relative))

    def attributes(self) -> dict[str, Any]:
        store = _store(self.file.path)
        try:
            group = zarr.open_group(
                store, mode="r", zarr_format=self.zarr_format, use_consolidated=False
            )
        except (ContainsArrayError, GroupNotFoundError):
            return zarr.open_array(store, mode="r").attrs.asdict()
        attributes: dict[str, Any] = group.attrs.asdict()
        return dict(attributes.get("ome", attributes))


def multiscale_images(node: Node, masks: bool) -> Iterator[StoredImage]:
    """Every plane at full resolution. With `masks`, an image's labels stand in for it."""
    if masks and ("labels", None) in entries(node.file.path):
        names = node.child("labels").attributes()["labels"]
        if len(names) != 1:
            raise InputError(
                f"{node.file.path} has the label images {names}. "
                "Give --masks the path of one of them."
            )
        node = node.child(f"labels/{names[0]}")
    path, attributes = node.file.path, node.attributes()
    if "multiscales" not in attributes:
        raise InputError(
            f"{path} is Zarr, but neither an OME-Zarr image nor a plate. "
            "Give the folder whose metadata lists `multiscales` or `plate`."
        )
    multiscale = attributes["multiscales"][0]
    level, axes = node.child(multiscale["datasets"][0]["path"]).file, multiscale["axes"]
    array = zarr.open_array(_store(level.path), mode="r", zarr_format=node.zarr_format)
    letters = [_LETTERS.get(axis.get("type"), axis["name"].upper()) for axis in axes]
    sizes = dict(zip(letters, array.shape, strict=True))
    check_axes(path, sizes, "TCZYX")
    if letters[-2:] != ["Y", "X"]:
        raise InputError(f"{path} has the axes {', '.join(letters)}. The last must be y and x.")
    steps = zip(letters, _scale(multiscale), axes, strict=True)
    step = {letter: (size, axis.get("unit")) for letter, size, axis in steps}
    channels = (attributes.get("omero") or {}).get("channels", ())
    names = channel_names([channel.get("label") or "" for channel in channels], sizes.get("C", 1))
    base = StoredImage(
        level,
        shape=(array.shape[-2], array.shape[-1]),
        dtype=array.dtype.name,
        pixel_size_um=pixel_size_um(*step["X"]),
        interval_min=minutes(*step["T"]) if "T" in step else None,
    )
    stamps, block = _block_stamps(level.path), (array.shards or array.chunks)[:-2]
    for index in np.ndindex(array.shape[:-2]):
        at = dict(zip(letters, index, strict=False))
        # Zarr stores no chunk that is all background: a missed scan, or a mask with no cells.
        stamp = stamps.get(tuple(i // n for i, n in zip(index, block, strict=True)))
        yield base._replace(
            file=level._replace(stamp=stamp or ("empty" if masks else "")),
            at=index,
            frame=at.get("T", 0),
            z=at.get("Z", 0),
            channel=names[at.get("C", 0)],
        )


@contextmanager
def open_reader(path: str, masks: bool) -> Iterator[Read]:
    array = zarr.open_array(_store(path), mode="r")

    def read(at: tuple[int, ...]) -> Image:
        pixels = np.asarray(array[at])
        if not masks:
            _check_written(array, at, pixels)
        return pixels

    yield read


def _check_written(array: "zarr.Array[Any]", at: tuple[int, ...], pixels: Image) -> None:
    """Zarr gives its fill value for a chunk that is not there, and stores none that is all fill.

    So a blank tile may be meant: the corner of a mosaic, or the margin that registration left.
    It is lost if the image runs right up to its edge and another frame has it.
    """
    lit = _is_lit(array, pixels)
    if not lit.any():
        raise ValueError("it was never written")
    if not at:
        return
    last = array.shape[0] - 1
    others = sorted({0, max(at[0] - 1, 0), min(at[0] + 1, last), last} - {at[0]})
    (height, width), (n_rows, n_columns) = array.chunks[-2:], pixels.shape
    for top, left in product(range(0, n_rows, height), range(0, n_columns, width)):
        rows, columns = slice(top, top + height), slice(left, left + width)
        if lit[rows, columns].any():
            continue
        sides = [lit[y, columns] for y in (top - 1, rows.stop) if 0 <= y < n_rows]
        sides += [lit[rows, x] for x in (left - 1, columns.stop) if 0 <= x < n_columns]
        tile: tuple[int | slice, ...] = (*at[1:], rows, columns)
        tiles = (np.asarray(array[(other, *tile)]) for other in others)
        if any(side.mean() > _LIT_SHARE for side in sides) and any(
            _is_lit(array, tile).mean() > _LIT_SHARE for tile in tiles
        ):
            raise ValueError(f"its tile at y {top}, x {left} was never written")


def _is_lit(array: "zarr.Array[Any]", pixels: Image) -> Bools:
    fill = array.fill_value or 0
    return np.asarray(~np.isnan(pixels) if np.isnan(fill) else pixels != fill)


def _store(path: str) -> str | Path:
    return path if is_remote(path) else Path(path)


def _scale(multiscale: dict[str, Any]) -> list[float]:
    scale = np.ones(len(multiscale["axes"]))
    for owner in (multiscale["datasets"][0], multiscale):
        for transform in owner.get("coordinateTransformations") or ():
            scale *= transform.get("scale", 1)
    return [float(size) for size in scale]


def _block_stamps(path: str) -> dict[tuple[int, ...], str]:
    """A digest of the chunk files at each position of the chunk grid, y and x aside."""
    blocks = defaultdict(list)
    for key, stamp in stamps_below(path):
        if _CHUNK_KEY.fullmatch(key):
            blocks[tuple(map(int, re.findall(r"\d+", key)[:-2]))].append(f"{key} {stamp}")
    return {
        block: hashlib.blake2b("\n".join(files).encode(), digest_size=8).hexdigest()
        for block, files in blocks.items()
    }
