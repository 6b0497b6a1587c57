"""Leica LIF files, through `liffile`."""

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

_INDEXED = "MTCZ"
_WELL_FOLDERS = re.compile(r"(?:^|/)([A-Z])/(\d{1,2})(?:/|$)")


def describe(file: File) -> list[StoredImage]:
    """The file's 2-D images. A project often holds other scans too, which are passed over if it
    has time-lapse ones. The tiles of a mosaic are fields."""
    with open_file(file.path) as stream, LifFile(stream) as source:
        images, reasons = [], []
        for number, series in enumerate(source.images):
            try:
                images += _series_images(file, number, series)
            except InputError as reason:
                reasons.append(str(reason))
    if not images:
        raise InputError("\n".join(reasons[:3]) or f"{file.path} holds no images.")
    movies = {image.at[0] for image in images if image.frame}
    return [image for image in images if image.at[0] in movies] or images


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
    return [
        base._replace(
            field=f"#{number + 1}.{tile + 1}",
            channel=names[c],
            z=z,
            frame=t,
            hours=float(coords["T"][t]) / 3600 if "T" in coords else None,
            at=(number, tile, t, c, z),
        )
        for tile, t, c, z in np.ndindex(*(sizes.get(axis, 1) for axis in _INDEXED))
    ]
