"""Zeiss CZI files, through `czifile`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
from czifile import CziFile, SegmentNotFoundError

from morphoscale.arrays import Image
from morphoscale.design.wells import parse_well
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.stored_image import (
    Read,
    StoredImage,
    channel_names,
    check_axes,
    pixel_size_um,
)
from morphoscale.sources.images.vendors.companions import iso_hours

_DIMENSIONS = "Metadata/Information/Image/Dimensions"


def describe(file: File) -> list[StoredImage]:
    """Each full-resolution block is one image, so the tiles of a mosaic are fields."""
    with _open(file.path) as source:
        blocks = [
            (number, entry, dict(zip(entry.axes, entry.start, strict=True)))
            for number, entry in enumerate(source.subblock_directory)
            if entry.shape == entry.stored_shape
        ]
        starts = defaultdict(set)
        for _, _, start in blocks:
            for axis in start.keys() - set("YX0"):
                starts[axis].add(start[axis])
        size = dict(zip(blocks[0][1].axes, blocks[0][1].shape, strict=True))
        sizes = {axis: len(values) for axis, values in starts.items()}
        check_axes(file.path, sizes | {"Y": size["Y"], "X": size["X"]}, "STCZYX")
        xml = fromstring(source.metadata())
        stated = [c.get("Name", "") for c in xml.iterfind(f"{_DIMENSIONS}/Channels/Channel")]
        names = channel_names(stated, max(starts["C"], default=0) + 1)
        wells = {
            int(scene.get("Index", 0)): parse_well(shape.get("Name", ""))
            for scene in xml.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene")
            for shape in scene.iterfind("Shape")
        }
        width_m = float(xml.findtext("Metadata/Scaling/Items/Distance[@Id='X']/Value") or 0)
        first_frame = min(starts["T"], default=0)
        images: list[StoredImage] = []
        for number, entry, start in blocks:
            field = f"#{start.get('S', 0) + 1}.{(entry.mosaic_index or 0) + 1}"
            images.append(
                StoredImage(
                    file,
                    well=wells.get(start.get("S", 0)) or "",
                    field=field,
                    channel=names[start.get("C", 0)],
                    z=start.get("Z", 0),
                    frame=start.get("T", 0) - first_frame,
                    hours=_hours(entry) if not images or field == images[0].field else None,
                    pixel_size_um=pixel_size_um(width_m, "m"),
                    at=(number,),
                    shape=entry.shape[-3:-1],
                    dtype=np.dtype(entry.dtype).base.name,
                    is_rgb=entry.shape[-1] > 1,
                )
            )
    return images


@contextmanager
def open_reader(path: str) -> Iterator[Read]:
    with _open(path) as source:

        def read(at: tuple[int, ...]) -> Image:
            entry = source.subblock_directory[at[0]]
            with _as_value_error():
                pixels: Image = entry.data_segment().data().reshape(entry.shape[-3:])
            return pixels[..., 0] if pixels.shape[-1] == 1 else pixels

        yield read


@contextmanager
def _open(path: str) -> Iterator[Any]:
    with _as_value_error(), open_file(path) as stream, CziFile(stream, multifile=False) as source:
        yield source


@contextmanager
def _as_value_error() -> Iterator[None]:
    """czifile has its own exception for a file that is cut short."""
    try:
        yield
    except SegmentNotFoundError as error:
        raise ValueError(error) from error


def _hours(entry: Any) -> float | None:
    tags = (entry.data_segment().metadata() or {}).get("Tags") or {}
    return iso_hours(tags.get("AcquisitionTime"))
