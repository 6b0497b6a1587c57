"""One way to describe and to read every kind of image file.

ND2, CZI and LIF are read by `nd2`, `czifile` and `liffile`, all BSD-licensed, and not by bioio: its
CZI plugin is GPL, and its LIF plugin presents a wavelength sweep as one image.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from types import ModuleType

import numpy as np
import PIL.Image

from morphoscale.errors import InputError
from morphoscale.paths import suffix_of
from morphoscale.sources.files import File, open_file, read_bytes
from morphoscale.sources.images import ome_plates, ome_zarr, rois
from morphoscale.sources.images.damage import decoding
from morphoscale.sources.images.ome_xml import MAX_XML_BYTES, ome_images
from morphoscale.sources.images.stored_image import Read, StoredImage
from morphoscale.sources.images.tiff import open_tiff, read_page, stack_images
from morphoscale.sources.settings import InputSettings

TIFF = frozenset({".tif", ".tiff", ".tf8", ".btf"})
PICTURES = frozenset({".png", ".jpg", ".jpeg", ".bmp"})
VIDEOS = frozenset({".avi", ".mp4", ".m4v", ".mov", ".mkv"})
LOSSY = VIDEOS | {".jpg", ".jpeg"}

# The formats whose libraries are optional: the module that reads each, and the extra it needs.
_OPTIONAL = {
    ".nd2": ("vendors.nikon", "formats"),
    ".lif": ("vendors.leica", "formats"),
    ".czi": ("vendors.zeiss", "formats"),
    **dict.fromkeys(VIDEOS, ("video", "video")),
}
_SUFFIXES = TIFF | PICTURES | {".ome", *_OPTIONAL}
_PICTURE_DTYPES = {"1": "bool", "I;16": "uint16", "I": "int32", "F": "float32"}


def is_image(file: File) -> bool:
    """Whether a file can be read as images. MetaXpress's thumbnails are not wanted."""
    return file.is_zarr or (file.suffix in _SUFFIXES and "_thumb" not in file.name.lower())


def describe(file: File, settings: InputSettings, masks: bool) -> list[StoredImage]:
    """The images in a file, from its header alone."""
    with decoding(file.path):
        images = _described(file, settings, masks)
    if settings.axes == "T" and _is_one_z_stack(images):
        return [image._replace(frame=image.z, z=0, hours=None) for image in images]
    return images


def _described(file: File, settings: InputSettings, masks: bool) -> list[StoredImage]:
    if file.is_zarr:
        return ome_plates.describe(file, masks, settings.acquisition)
    if file.suffix in PICTURES:
        return [_picture_image(file)]
    if file.suffix in _OPTIONAL:
        return list(_optional_reader(file.path).describe(file))
    if file.suffix == ".ome":
        return ome_images(file, read_bytes(file.path, MAX_XML_BYTES))
    with open_tiff(file.path) as tiff:
        images = ome_images(file, tiff.pages.first.description) if tiff.is_ome else []
        if images and (not settings.axes or (settings.axes == "T" and _is_one_z_stack(images))):
            return images
        return stack_images(file, tiff, settings.axes, wants_z=settings.z is not None)


def _is_one_z_stack(images: Sequence[StoredImage]) -> bool:
    return any(image.z for image in images) and not any(image.frame for image in images)


def open_reader(path: str, masks: bool) -> AbstractContextManager[Read]:
    """A function from a `Slice.at` to its pixels, as (y, x) or (y, x, samples)."""
    suffix = suffix_of(path)
    if suffix in TIFF:
        return _open_tiff(path)
    if suffix in PICTURES:
        return _open_picture(path, masks)
    if suffix == rois.SUFFIX:
        return rois.open_reader(path)
    if suffix in _OPTIONAL:
        reader: AbstractContextManager[Read] = _optional_reader(path).open_reader(path)
        return reader
    return ome_zarr.open_reader(path, masks)


def _optional_reader(path: str) -> ModuleType:
    module, extra = _OPTIONAL[suffix_of(path)]
    try:
        return import_module(f"morphoscale.sources.images.{module}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reading {path} needs {error.name}: pip install 'morphoscale[{extra}]'"
        ) from None


@contextmanager
def _open_tiff(path: str) -> Iterator[Read]:
    with open_tiff(path) as tiff:
        yield lambda at: read_page(tiff, at[0])


@contextmanager
def _open_picture(path: str, masks: bool) -> Iterator[Read]:
    with open_file(path) as stream, PIL.Image.open(stream) as picture:
        # A palette holds an image's grey levels, but only a mask's display colours.
        apply_palette = picture.mode == "P" and not masks
        yield lambda _: np.array(picture.convert("RGBA") if apply_palette else picture)


def _picture_image(file: File) -> StoredImage:
    with open_file(file.path) as stream, PIL.Image.open(stream) as picture:
        return StoredImage(
            file,
            frame=0,
            shape=(picture.height, picture.width),
            dtype=_PICTURE_DTYPES.get(picture.mode, "uint8"),
            samples=len(picture.getbands()),
            is_rgb=picture.mode in ("RGB", "RGBA", "P"),
        )
