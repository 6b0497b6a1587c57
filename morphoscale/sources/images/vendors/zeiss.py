"""Zeiss CZI files, through `czifile`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
from czifile import CziFile, SegmentNotFoundError
from imagecodecs import lzw_decode, zstd_decode

from morphoscale.arrays import Image
from morphoscale.design.wells import parse_well
from morphoscale.errors import InputError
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
        if modes := {entry.compression for _, entry, _ in blocks} - {
            *_KNOWN_TO_CZIFILE,
            *_DECODERS,
        }:
            raise InputError(
                f"{file.path} is compressed in a way that cannot be read (mode {min(modes)}). "
                "Save it from ZEN uncompressed, or with zstd."
            )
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
                pixels = _decode(entry)
            return pixels[..., 0] if pixels.shape[-1] == 1 else pixels

        yield read


def _decode(entry: Any) -> Image:
    """A block as (y, x, samples). czifile has no zstd, and its LZW fails under NumPy 2."""
    segment, shape = entry.data_segment(), entry.shape[-3:]
    if entry.compression not in _DECODERS:
        return np.asarray(segment.data()).reshape(shape)
    content = _DECODERS[entry.compression](segment.data(raw=True))
    pixels = np.frombuffer(content, np.dtype(entry.dtype).base).reshape(shape)
    return pixels[..., 2::-1].copy()  # colour is stored as BGR


def _zstd1(content: bytes) -> bytes:
    """A header of its own length, whose one flag says that all low bytes precede the high ones."""
    header, plain = content[: content[0]], bytes(zstd_decode(content[content[0] :]))
    if len(header) >= 3 and header[1] == 1 and header[2] & 1:
        return np.frombuffer(plain, np.uint8).reshape(2, -1).T.tobytes()
    return plain


_DECODERS: dict[int, Callable[[bytes], Any]] = {2: lzw_decode, 5: zstd_decode, 6: _zstd1}
_KNOWN_TO_CZIFILE = {0, 1, 4}  # none, JPEG and JPEG XR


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
