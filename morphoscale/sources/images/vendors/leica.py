"""Leica LIF files, through `liffile`."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np
from liffile import LifFile, LifImage, LifImageABC

from morphoscale.arrays import Image
from morphoscale.design.wells import join_well
from morphoscale.errors import InputError
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.stored_image import (
    Read,
    StoredImage,
    channel_names,
    check_axes,
    pixel_size_um,
)
from morphoscale.wording import some

_INDEXED = "MTCZ"
_WELL_FOLDERS = re.compile(r"(?:^|/)([A-Z])/(\d{1,2})(?:/|$)")
# LAS X saves a stitched, cleared or cropped copy beside its original, under a longer name.
_COPY = re.compile(
    r"[ _](merged|merging|lng|icc|svcc|lvcc|processed|crop|resize|decon)[\w ]*$", re.IGNORECASE
)
_LENGTH_TOLERANCE = 0.25


def describe(file: File) -> list[StoredImage]:
    """The file's 2-D images. The tiles of a mosaic are fields. Other scans in a project of
    time-lapse ones, and copies of a series, are left out with a note."""
    found: dict[int, list[StoredImage]] = {}
    left_out: dict[int, str] = {}
    with open_file(file.path) as stream, LifFile(stream) as source:
        paths = [series.path for series in source.images]
        for number, series in enumerate(source.images):
            try:
                found[number] = _series_images(file, number, series)
            except InputError as reason:
                left_out[number] = str(reason)
            except ValueError:  # liffile's word for channels that differ in depth
                left_out[number] = f"{file.path}, scene {series.name}, has no one bit depth."
    if not found:
        raise InputError("\n".join(list(left_out.values())[:3]) or f"{file.path} holds no images.")
    reasons = dict.fromkeys(left_out, "not a 2-D movie of one bit depth")
    if movies := {number for number, images in found.items() if images[-1].frame}:
        reasons |= dict.fromkeys(found.keys() - movies, "a single time point")
    originals = {paths[number] for number in found.keys() - reasons.keys()}
    for number in found:
        if (copy := _COPY.search(paths[number])) and paths[number][: copy.start()] in originals:
            reasons[number] = "a copy of another"
    listed = some(f"{paths[number]} ({reasons[number]})" for number in sorted(reasons))
    note = f"Left out of {file.relative}: {listed}." if reasons else ""
    return [
        i._replace(note=note) for n, images in found.items() if n not in reasons for i in images
    ]


@contextmanager
def open_reader(path: str) -> Iterator[Read]:
    with open_file(path) as stream, LifFile(stream) as source:

        def read(at: tuple[int, ...]) -> Image:
            series = cast(LifImage, source.images[at[0]])
            index = {
                axis: i for axis, i in zip(_INDEXED, at[1:], strict=True) if axis in series.sizes
            }
            return series.frame(out=None, **index)

        yield read


def _series_images(file: File, number: int, series: LifImageABC) -> list[StoredImage]:
    sizes, coords = series.sizes, series.coords
    name = f"{file.path}, scene {series.name},"
    check_axes(name, sizes, f"{_INDEXED}YXS")
    if not "".join(sizes).removesuffix("S").endswith("YX"):
        raise InputError(f"{name} is not a 2-D movie: it was scanned in planes of x and z.")
    folders = _WELL_FOLDERS.search(series.path)
    base = StoredImage(
        file,
        well=(join_well(folders[1], folders[2]) or "") if folders else "",
        shape=(sizes["Y"], sizes["X"]),
        dtype=series.dtype.name,
        is_rgb="S" in sizes,
        pixel_size_um=pixel_size_um(float(np.diff(coords["X"])[0]), "m") if "X" in coords else None,
    )
    names = channel_names([], sizes.get("C", 1))
    hours = _hours(series)
    return [
        base._replace(
            field=f"#{number + 1}.{tile + 1}",
            channel=names[c],
            z=z,
            frame=t,
            hours=hours[t] if hours else None,
            at=(number, tile, t, c, z),
        )
        for tile, t, c, z in np.ndindex(*(sizes.get(axis, 1) for axis in _INDEXED))
    ]


def _hours(series: LifImageABC) -> list[float]:
    """When each frame began. liffile's `coords` only spread the total length evenly."""
    even = np.asarray(series.coords.get("T", ()), float) / 3600
    stamps = series.timestamps
    if len(even) and stamps is not None and len(stamps) and len(stamps) % len(even) == 0:
        # There is a stamp for each plane, and a frame's planes are taken together.
        starts = np.sort(stamps)[:: len(stamps) // len(even)]
        hours = (starts - starts[0]) / np.timedelta64(1, "h")
        if math.isclose(hours[-1], even[-1] - even[0], rel_tol=_LENGTH_TOLERANCE):
            return list(map(float, hours))
    return list(map(float, even))
