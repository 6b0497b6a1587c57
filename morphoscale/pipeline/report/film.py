"""Windows of one field's frames, drawn with their outlines."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from morphoscale.arrays import Image, Labels
from morphoscale.report import pictures
from morphoscale.store.field import FieldStore

_SAMPLE_PX = 1024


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
    def middle(cls, shape: tuple[int, int], longest: int) -> Self:
        height, width = (min(side, longest) for side in shape)
        return cls((shape[0] - height) // 2, (shape[1] - width) // 2, height, width)


@dataclass(frozen=True)
class Film:
    read: Callable[[int, Window], tuple[Image, Labels]]
    limits: tuple[float, float]
    """One contrast for the whole field, so that a cell that brightens is seen to."""

    def draw(
        self, frame: int, window: Window, colours: Mapping[int, str], width_px: int
    ) -> pictures.Canvas:
        return pictures.outlined(*self.read(frame, window), colours, self.limits, width_px)


@contextmanager
def open_film(field: FieldStore, frame: int) -> Iterator[Film]:
    """The contrast is set on `frame`. Only the tiles under a window are read from the store."""
    layout, labels = field.layout, field.labels.open()
    stored = None if layout.source else field.images.open()
    with field.image_reader() as read_whole:

        def read(frame: int, window: Window) -> tuple[Image, Labels]:
            (rows, above), (columns, beside) = (
                _clip(window[axis], window[axis + 2], layout.shape[axis]) for axis in (0, 1)
            )
            if stored is None:
                image = read_whole(frame)[rows, columns]
            else:
                image = np.asarray(
                    stored[frame, layout.channels.index(layout.channel), rows, columns]
                )
            padding = above, beside
            padded = np.pad(image, padding, constant_values=np.median(image))
            return padded, np.pad(np.asarray(labels[frame, 0, rows, columns]), padding)

        yield Film(
            read, pictures.grey_limits(read(frame, Window.middle(layout.shape, _SAMPLE_PX))[0])
        )


def _clip(start: int, size: int, limit: int) -> tuple[slice, tuple[int, int]]:
    """The part of a range that lies in the image, and how much is lost at either end."""
    first, last = max(start, 0), min(start + size, limit)
    return slice(first, last), (first - start, start + size - last)
