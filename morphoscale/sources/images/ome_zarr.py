"""OME-Zarr images and plates, versions 0.4 and 0.5."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from morphoscale.arrays import Image
from morphoscale.design.wells import join_well
from morphoscale.errors import InputError
from morphoscale.paths import is_remote
from morphoscale.sources.files import ZARR_MARKERS, File, entries
from morphoscale.sources.images.stored_image import (
    Read,
    StoredImage,
    channel_names,
    check_axes,
    minutes,
    pixel_size_um,
)

_LETTERS = {"time": "T", "channel": "C"}


def describe(file: File, masks: bool) -> list[StoredImage]:
    """Every plane at full resolution. With `masks`, an image's labels stand in for it."""
    attributes = _attributes(file.path)
    if "plate" in attributes:
        return list(_plate_images(file, attributes["plate"], masks))
    if "well" in attributes or "bioformats2raw.layout" in attributes:
        folders = [name for name, stamp in entries(file.path) if stamp is None and name.isdecimal()]
        return [
            image._replace(field=f"#{int(name) + 1}")
            for name in folders
            for image in _multiscale_images(_child(file, name), masks)
        ]
    return list(_multiscale_images(file, masks))


@contextmanager
def open_reader(path: str, masks: bool) -> Iterator[Read]:
    array = zarr.open_array(_store(path), mode="r")

    def read(at: tuple[int, ...]) -> Image:
        pixels = np.asarray(array[at])
        # Zarr gives its fill value for a chunk that is not there.
        if not masks and np.all(pixels == (array.fill_value or 0)):
            raise ValueError("it was never written")
        return pixels

    yield read


def _store(path: str) -> str | Path:
    return path if is_remote(path) else Path(path)


def _attributes(path: str) -> dict[str, Any]:
    node = zarr.open(store=_store(path), mode="r")
    attributes: dict[str, Any] = node.attrs.asdict()
    return dict(attributes.get("ome", attributes))


def _child(file: File, name: str) -> File:
    return file._replace(path=f"{file.path}/{name}", relative=f"{file.relative}/{name}")


def _plate_images(file: File, plate: dict[str, Any], masks: bool) -> Iterator[StoredImage]:
    for entry in plate["wells"]:
        folder = _child(file, entry["path"])
        well = join_well(*entry["path"].split("/"))
        if well is None:
            raise InputError(
                f"{folder.path}: {entry['path']} is not a row and a column of a plate."
            )
        names = [listed["path"] for listed in _attributes(folder.path)["well"]["images"]]
        for position, name in enumerate(names, 1):
            # Writers number fields from 0 or from 1. A gap in the numbers is kept.
            numbered = all(map(str.isdecimal, names))
            field = int(name) + ("0" in names) if numbered else position
            for image in _multiscale_images(_child(folder, name), masks):
                yield image._replace(plate=plate.get("name") or "", well=well, field=field)


def _multiscale_images(file: File, masks: bool) -> Iterator[StoredImage]:
    if masks and ("labels", None) in entries(file.path):
        names = _attributes(f"{file.path}/labels")["labels"]
        if len(names) != 1:
            raise InputError(
                f"{file.path} has the label images {names}. Give --masks the path of one of them."
            )
        file = _child(file, f"labels/{names[0]}")
    attributes = _attributes(file.path)
    if "multiscales" not in attributes:
        raise InputError(
            f"{file.path} is Zarr, but neither an OME-Zarr image nor a plate. "
            "Give the folder whose metadata lists `multiscales` or `plate`."
        )
    multiscale = attributes["multiscales"][0]
    level = _child(file, multiscale["datasets"][0]["path"])
    array, axes = zarr.open_array(_store(level.path), mode="r"), multiscale["axes"]
    letters = [_LETTERS.get(axis.get("type"), axis["name"].upper()) for axis in axes]
    sizes = dict(zip(letters, array.shape, strict=True))
    check_axes(file.path, sizes, "TCZYX")
    if letters[-2:] != ["Y", "X"]:
        raise InputError(
            f"{file.path} has the axes {', '.join(letters)}. The last must be y and x."
        )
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


def _scale(multiscale: dict[str, Any]) -> list[float]:
    scale = np.ones(len(multiscale["axes"]))
    for owner in (multiscale["datasets"][0], multiscale):
        for transform in owner.get("coordinateTransformations") or ():
            scale *= transform.get("scale", 1)
    return [float(size) for size in scale]


def _block_stamps(path: str) -> dict[tuple[int, ...], str]:
    """A digest of the chunk files at each position of the chunk grid, y and x aside."""
    blocks = defaultdict(list)
    for key, stamp in _chunk_files(path, ""):
        if re.fullmatch(r"(c[./])?\d+([./]\d+)+", key):
            blocks[tuple(map(int, re.findall(r"\d+", key)[:-2]))].append(f"{key} {stamp}")
    return {
        block: hashlib.blake2b("\n".join(files).encode(), digest_size=8).hexdigest()
        for block, files in blocks.items()
    }


def _chunk_files(folder: str, below: str) -> Iterator[tuple[str, str]]:
    for name, stamp in entries(folder):
        if stamp is None:
            yield from _chunk_files(f"{folder}/{name}", f"{below}{name}/")
        elif name not in ZARR_MARKERS:
            yield below + name, stamp
