"""TIFF files: what their pages are, and reading one. A page that is not all there is an error.

tifffile's own series are not used, since they fill missing pages and files with zeros.
"""

import json
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, SAMPLEFORMAT, TiffFile, TiffPage

from morphoscale.arrays import Image
from morphoscale.errors import InputError
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.stored_image import (
    MAX_PIXELS,
    StoredImage,
    check_axes,
    minutes,
    pixel_size_um,
)

# tifffile logs what is wrong with a damaged file, without its name. Our own error says both.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_UNITS: dict[int, str] = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}
_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}


@contextmanager
def open_tiff(path: str) -> Iterator[TiffFile]:
    with open_file(path) as stream, TiffFile(stream) as tiff:
        yield tiff


def first_page(file: File, tiff: TiffFile) -> StoredImage:
    """The first image's size, type and calibration."""
    page = tiff.pages.first
    imagej = tiff.imagej_metadata or {}
    unit = imagej.get("unit", _UNITS.get(page.resolutionunit))
    per_unit = page.resolution[0]
    image = StoredImage(
        file,
        at=(0,),
        shape=(page.imagelength, page.imagewidth),
        dtype=np.dtype(page.dtype).name,
        samples=page.samplesperpixel,
        is_rgb=page.samplesperpixel > 2 and page.photometric != PHOTOMETRIC.MINISBLACK,
        pixel_size_um=pixel_size_um(1 / per_unit, unit) if per_unit else None,
        interval_min=minutes(imagej.get("finterval"), imagej.get("tunit", "s")) or None,
    )
    return _with_metaseries(image, (tiff.metaseries_metadata or {}).get("PlaneInfo", {}))


def stack_images(file: File, tiff: TiffFile, axes: str | None, wants_z: bool) -> list[StoredImage]:
    """Every image of an ImageJ, tifffile or plain stack. `axes` overrides the file's own."""
    first = first_page(file, tiff)
    letters, sizes = _stated_axes(tiff, wants_z) or ("Q", (_count_pages(file, tiff),))
    letters = "".join(letter for letter, size in zip(letters, sizes, strict=True) if size > 1)
    sizes = tuple(size for size in sizes if size > 1)
    if axes and len(axes) == len(sizes):
        letters = axes
    assumed = letters.count("Q") == 1 and "T" not in letters
    letters = letters.replace("Q", "T") if assumed else letters
    if not set(letters) <= set("TCZ") or len(set(letters)) < len(letters):
        raise InputError(
            f"{file.path} has the shape {(*sizes, *first.shape)}, but does not say which axis is "
            "time. Name those before y and x from T, C and Z, as in --set input.axes=TC."
        )
    check_axes(file.path, dict(zip(f"{letters}YX", (*sizes, *first.shape), strict=True)), "TCZYX")
    images = []
    for page, index in enumerate(np.ndindex(sizes)):
        at = dict(zip(letters, index, strict=True))
        for sample in _channel_samples(tiff.pages.first, first.is_rgb):
            channel = at.get("C", sample)
            images.append(
                first._replace(
                    at=(page,),
                    sample=sample,
                    frame=at.get("T", 0),
                    z=at.get("Z", 0),
                    channel="" if channel is None else str(channel + 1),
                    hours=None if sizes else first.hours,
                    time_is_assumed=assumed,
                )
            )
    return images


def read_page(tiff: TiffFile, number: int) -> Image:
    """One page as (y, x) or (y, x, samples)."""
    first = tiff.pages.first
    size = tiff.filehandle.size
    if number and len(tiff.pages) == 1 and first.is_final and _stated_axes(tiff):
        # Past 4 GB, or when cut short, such a stack has one header and the pixels in a row.
        page, start = first, first.dataoffsets[0] + number * first.nbytes
        if start + first.nbytes > size:
            raise EOFError("the file is cut short")
        tiff.filehandle.seek(start)
        dtype = np.dtype(first.dtype).newbyteorder(tiff.byteorder)
        pixels = tiff.filehandle.read_array(dtype, first.size).reshape(first.shape)
    else:
        page = tiff.pages[number].aspage()
        segments = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        if not segments or any(not count or start + count > size for start, count in segments):
            raise EOFError("the file is cut short")
        if page.ndim < 2 or not 0 < page.size <= MAX_PIXELS:
            raise ValueError(f"its header gives the size {page.shape}")
        pixels = page.asarray(maxworkers=1)
    return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels


def _stated_axes(tiff: TiffFile, wants_z: bool = False) -> tuple[str, tuple[int, ...]] | None:
    """The axes across pages that the description announces. Q is one of unknown meaning."""
    page = tiff.pages.first
    if imagej := tiff.imagej_metadata:
        sizes = tuple(int(imagej.get(name, 1)) for name in ("frames", "slices", "channels"))
        if math.prod(sizes) == 1:
            return ("Q", (int(imagej["images"]),)) if imagej.get("images", 1) > 1 else None
        # ImageJ calls the images of any plain stack slices. Real ones have a spacing, but so has a
        # movie that lost its axes, which still has its frame interval.
        is_z = "spacing" in imagej and (wants_z or not imagej.get("finterval"))
        return "TZC" if sizes[0] > 1 or is_z else "TQC", sizes
    if (description := page.shaped_description or "").startswith("{"):
        shaped = json.loads(description)
        shape = shaped["shape"][:-1] if shaped["shape"][-1] == 1 else shaped["shape"]
        sizes = tuple(shape[: len(shape) - page.ndim])
        letters = shaped.get("axes", "Q" * len(sizes))[: len(sizes)].upper().replace("I", "Q")
        return (letters, sizes) if math.prod(sizes) > 1 else None
    return None


def _count_pages(file: File, tiff: TiffFile) -> int:
    """The pages of a plain stack, without the smaller copies that instruments append."""
    first = tiff.pages.first
    pages = [page.aspage() for page in tiff.pages]
    while len(pages) > 1 and (pages[-1].is_reduced or pages[-1].size * 3 <= first.size):
        pages.pop()
    for number, page in enumerate(pages):
        if page.shape != first.shape:
            raise InputError(
                f"{file.path} has mixed frame sizes: page 1 is {first.shape} and page "
                f"{number + 1} is {page.shape}. Every frame must have the same size."
            )
    return len(pages)


def _channel_samples(page: TiffPage, is_rgb: bool) -> list[int | None]:
    # ilastik marks the second of its float channels as alpha.
    has_alpha = _ALPHA.intersection(page.extrasamples) and page.sampleformat != SAMPLEFORMAT.IEEEFP
    if is_rgb or has_alpha or page.samplesperpixel == 1:
        return [None]
    return list(range(page.samplesperpixel))


def _with_metaseries(image: StoredImage, plane: dict[str, Any]) -> StoredImage:
    """MetaXpress keeps the calibration and the time in each image."""
    if plane.get("spatial-calibration-state", True) and "spatial-calibration-x" in plane:
        unit = plane.get("spatial-calibration-units", "um")
        image = image._replace(pixel_size_um=pixel_size_um(plane["spatial-calibration-x"], unit))
    if taken := plane.get("acquisition-time-local"):
        image = image._replace(hours=(taken - taken.min).total_seconds() / 3600)
    return image
