"""Windows of one field's frames, drawn with their outlines."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.report import pictures
from morphoscale.store.field import FieldStore

_SAMPLE_PX = 1024
_WHOLE_PX = 2048
"""Of a larger frame, only the tiles under a window are read."""


class Window(NamedTuple):
    """In the image's pixels. It may reach beyond the image."""

    top: int
    left: int
    height: int
    width: int

    @classmethod
    def around(cls, y: float, x: float, side: int) -> Self:
        return cls(round(y - side / 2), round(x - side / 2), side, side)

    @classmethod
    def middle(cls, shape: tuple[int, int], widest: int, aspect: float = 1) -> Self:
        width = min(shape[1], max(widest, 1))
        height = min(shape[0], math.ceil(width * aspect))
        return cls((shape[0] - height) // 2, (shape[1] - width) // 2, height, width)


@dataclass(frozen=True)
class Film:
    read: Callable[[int, Window], tuple[Image, Labels]]
    limits: tuple[float, float]
    """One contrast for the whole field, so that a cell that brightens is seen to."""

    def draw(
        self,
        frame: int,
        window: Window,
        colours: Mapping[int, str],
        width_px: int,
        trails: Iterable[Floats],
    ) -> pictures.Canvas:
        """`trails` are (n, 2) positions in the image."""
        canvas = pictures.outlined(*self.read(frame, window), colours, self.limits, width_px)
        corner, scale = np.array(window[:2]) - 0.5, width_px / window.width
        paths = [((trail - corner) * scale, pictures.TRACK) for trail in trails]
        pictures.draw_paths(canvas, paths, dot_px=1.5)
        return canvas


@contextmanager
def open_film(
    field: FieldStore, frame: int, limits: tuple[float, float] | None = None
) -> Iterator[Film]:
    """Unless given, the contrast is set on `frame`. Draw frame by frame, and each is read once."""
    layout, read_labels = field.layout, field.label_reader()
    with field.image_reader() as read_image:
        whole = lru_cache(1)(lambda frame: (read_image(frame), read_labels(frame)))

        def part(frame: int, rows: slice, columns: slice) -> tuple[Image, Labels]:
            if layout.source or max(layout.shape) <= _WHOLE_PX:
                image, outlines = whole(frame)
                return image[rows, columns], outlines[rows, columns]
            return read_image(frame, (rows, columns)), read_labels(frame, (rows, columns))

        def read(frame: int, window: Window) -> tuple[Image, Labels]:
            rows, above = _clip(window.top, window.height, layout.shape[0])
            columns, beside = _clip(window.left, window.width, layout.shape[1])
            image, outlines = part(frame, rows, columns)
            if image.shape == window[2:]:
                return image, outlines
            padded = np.pad(image, (above, beside), constant_values=np.median(image))
            return padded, np.pad(outlines, (above, beside))

        sample = Window.middle(layout.shape, _SAMPLE_PX)
        yield Film(read, limits or pictures.grey_limits(read(frame, sample)[0]))


def _clip(start: int, size: int, limit: int) -> tuple[slice, tuple[int, int]]:
    """The part of a range that lies in the image, and how much is lost at either end."""
    first, last = max(start, 0), min(start + size, limit)
    return slice(first, last), (first - start, start + size - last)
