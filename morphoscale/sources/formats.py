"""One way to describe and to read every kind of image file."""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError

import numpy as np
import PIL.Image

from morphoscale.arrays import Image
from morphoscale.errors import UnreadableImageError
from morphoscale.sources.files import File, open_file, read_bytes, suffix_of
from morphoscale.sources.ome_xml import MAX_XML_BYTES, ome_shots
from morphoscale.sources.ome_zarr import open_array, zarr_shots
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.shots import Shot
from morphoscale.sources.tiff import open_tiff, read_page, stack_shots

TIFF = frozenset({".tif", ".tiff", ".tf8", ".btf"})
PICTURES = frozenset({".png", ".jpg", ".jpeg", ".bmp"})
CONTAINERS = frozenset({".ome"})

# What decoders raise on damaged bytes. A failing disk or network is not among them.
_DAMAGE = (
    ArithmeticError,
    EOFError,
    LookupError,
    ParseError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)
_PICTURE_DTYPES = {"1": "bool", "I;16": "uint16", "I": "int32", "F": "float32"}


def is_image(file: File) -> bool:
    return file.is_zarr or file.suffix in TIFF | PICTURES | CONTAINERS


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn a decoder's complaint into an `UnreadableImageError`.

    Other failures pass, so that a dropped connection is retried and does not cost a frame.
    """
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # Pillow reports damage as a bare OSError, which has no error number.
        plain = type(error) in (OSError, PIL.UnidentifiedImageError) and not error.args[1:]
        if isinstance(error, OSError) and not (plain or isinstance(error, FileNotFoundError)):
            raise
        raise UnreadableImageError(f"{name} cannot be read: {error}.") from error


def describe(file: File, settings: InputSettings, masks: bool) -> list[Shot]:
    """The images in a file, from its header alone."""
    with decoding(file.path):
        if file.is_zarr:
            return zarr_shots(file, masks)
        if file.suffix in PICTURES:
            return [_picture_shot(file)]
        if file.suffix == ".ome":
            return ome_shots(file, read_bytes(file.path, MAX_XML_BYTES))
        with open_tiff(file.path) as tiff:
            is_ome = tiff.is_ome and not settings.axes
            shots = ome_shots(file, tiff.pages.first.description) if is_ome else []
            return shots or stack_shots(file, tiff, settings.axes)


@contextmanager
def open_reader(path: str, masks: bool) -> Iterator[Callable[[tuple[int, ...]], Image]]:
    """A function from a `Slice.at` to its pixels, as (y, x) or (y, x, samples)."""
    suffix = suffix_of(path)
    if suffix in TIFF:
        with open_tiff(path) as tiff:
            yield lambda at: read_page(tiff, at[0])
    elif suffix in PICTURES:
        with open_file(path) as stream, PIL.Image.open(stream) as picture:
            # A palette holds an image's grey levels, but only a mask's display colours.
            apply_palette = picture.mode == "P" and not masks
            yield lambda _: np.array(picture.convert("RGBA") if apply_palette else picture)
    else:
        array = open_array(path)

        def read_written(at: tuple[int, ...]) -> Image:
            pixels = np.asarray(array[at])
            if not masks and np.all(pixels == (array.fill_value or 0)):
                raise ValueError("it was never written")
            return pixels

        yield read_written


def _picture_shot(file: File) -> Shot:
    with open_file(file.path) as stream, PIL.Image.open(stream) as picture:
        return Shot(
            file,
            frame=0,
            shape=(picture.height, picture.width),
            dtype=_PICTURE_DTYPES.get(picture.mode, "uint8"),
            is_rgb=picture.mode in ("RGB", "RGBA", "P"),
        )
