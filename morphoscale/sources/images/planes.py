"""Reading the pixels of a `Plane`."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self, TypeVar

import numpy as np

from morphoscale.arrays import Image, Labels
from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.paths import suffix_of
from morphoscale.sources.images.damage import decoding
from morphoscale.sources.images.formats import LOSSY, open_reader
from morphoscale.sources.images.inventory import Plane, Slice
from morphoscale.sources.images.label_images import pieces_of
from morphoscale.sources.images.stored_image import Read

_PROJECTIONS = {"max": np.maximum, "min": np.minimum, "mean": np.add}
# A grey image saved as RGB may carry JPEG noise, and a coloured scale bar or time stamp.
_GREY_TOLERANCE, _LOSSY_TOLERANCE, _MAX_COLOURED_SHARE = 2, 12, 0.02

Item = TypeVar("Item")


class PlaneReader:
    """Reads planes, keeping the last file open so that a stack is opened once. One per thread.

    Both methods raise `UnreadableImageError` for a damaged or vanished file, which costs its frame,
    and a plain `InputError` for one that does not belong with the others.
    """

    def __init__(self) -> None:
        self._files = ExitStack()
        self._open: dict[tuple[str, bool], Read] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def image(self, plane: Plane) -> Image:
        """The plane as (y, x), in its own dtype and free of NaN."""
        first, *others = plane.slices
        pixels = self._grey(plane, first)
        if plane.projection:
            total = pixels.astype(np.float64)
            for part in others:
                _PROJECTIONS[plane.projection](total, self._grey(plane, part), out=total)
            divisor = len(plane.slices) if plane.projection == "mean" else 1
            pixels = _as_type(total / divisor, plane.dtype)
        return _finite(plane, pixels) if pixels.dtype.kind == "f" else pixels

    def labels(self, plane: Plane) -> Labels:
        """The plane as a label image: the labels that it has, or its pieces if it has classes."""
        labels = self._whole_numbers(plane)
        if plane.cell_values:
            return pieces_of(np.isin(labels, plane.cell_values))
        if plane.background:
            labels[labels == plane.background] = 0
        return labels

    def _whole_numbers(self, plane: Plane) -> Labels:
        pixels = self._read(plane, plane.slices[0], masks=True)
        if pixels.ndim == 3:
            if np.any(pixels[..., :3] != pixels[..., :1]):
                raise InputError(
                    f"{plane.name} is a colour picture, not a mask. "
                    "Save masks as label images: 0 for background and a whole number per cell."
                )
            pixels = pixels[..., 0]
        with np.errstate(invalid="ignore"):
            labels = pixels.astype(np.uint32)
        if not np.can_cast(pixels.dtype, np.uint32) and not np.array_equal(labels, pixels):
            raise InputError(
                f"{plane.name} is not a mask: it holds the value {pixels[labels != pixels][0]}. "
                "Labels are whole numbers from 0 (background) to 4,294,967,295."
            )
        return labels

    def _grey(self, plane: Plane, part: Slice) -> Image:
        pixels = self._read(plane, part, masks=False)
        pixels = pixels.astype(np.uint8) if pixels.dtype.kind == "b" else pixels
        if pixels.dtype.name != plane.dtype:
            raise InputError(
                f"{plane.name} is {pixels.dtype.name}, but the other images are {plane.dtype}. "
                "Export every frame with the same bit depth."
            )
        grey = pixels if pixels.ndim == 2 else _collapse_colour(plane, pixels)
        return np.ascontiguousarray(grey, dtype=plane.dtype)

    def _read(self, plane: Plane, part: Slice, masks: bool) -> Image:
        with decoding(plane.name):
            if (part.path, masks) not in self._open:
                self._close()
                self._open[part.path, masks] = self._files.enter_context(
                    open_reader(part.path, masks)
                )
            pixels = self._open[part.path, masks](part.at)
            if pixels.ndim not in (2, 3):
                raise ValueError("it holds no 2-D image")
        if pixels.shape[:2] != plane.shape:
            raise InputError(
                f"Mixed frame sizes: {plane.name} is {size_text(pixels.shape)}, but the images "
                f"of its movie are {size_text(plane.shape)}. Remove it or export it again."
            )
        return pixels if part.sample is None else pixels[..., part.sample]

    def _close(self) -> None:
        self._open.clear()
        self._files.close()


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """A sample of at most `count` items, evenly from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items)), dtype=int)]


def size_text(shape: tuple[int, ...]) -> str:
    """Height by width, as `simulate --size` takes them."""
    return f"{shape[0]}x{shape[1]} px"


def _collapse_colour(plane: Plane, pixels: Image) -> Image:
    if pixels.shape[2] < 3:  # grey and alpha
        return pixels[..., 0]
    red, green, blue = (pixels[..., i] for i in range(3))
    if plane.colour == "mean":
        return _as_type(pixels[..., :3].mean(axis=2), plane.dtype)
    brightest = np.maximum(np.maximum(red, green), blue)
    if plane.colour:
        return {"red": red, "green": green, "blue": blue, "max": brightest}[plane.colour]
    chroma = brightest - np.minimum(np.minimum(red, green), blue)
    tolerance = _LOSSY_TOLERANCE if suffix_of(plane.slices[0].path) in LOSSY else _GREY_TOLERANCE
    if np.mean(chroma > (tolerance if pixels.dtype.kind != "f" else 0)) > _MAX_COLOURED_SHARE:
        raise InputError(
            f"{plane.name} is in real colour. Say which part holds the cells: "
            "--set input.colour=mean (or red, green, blue or max)."
        )
    return green


def _as_type(values: Image, dtype: str) -> Image:
    return (values if np.dtype(dtype).kind == "f" else np.rint(values)).astype(dtype)


def _finite(plane: Plane, pixels: Image) -> Image:
    """Registration and stitching leave NaN at the borders; it becomes the median level."""
    finite = np.isfinite(pixels)
    if finite.all():
        return pixels
    if not finite.any():
        raise UnreadableImageError(f"{plane.name} cannot be read: it holds only NaN.")
    return np.where(finite, pixels, np.median(pixels[finite]))
