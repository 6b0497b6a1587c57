"""A set of pixels of one frame, small enough to keep in a text file."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, model_validator

from morphoscale.arrays import Bools
from morphoscale.errors import InputError

Box = tuple[slice, slice]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
"""(y, x) in pixels, whose centres are at whole numbers."""


class Region(BaseModel, frozen=True, extra="forbid"):
    top: NonNegativeInt
    left: NonNegativeInt
    height: PositiveInt
    width: PositiveInt
    runs: str = Field(pattern=r"^[0-9]{1,10}( [1-9][0-9]{0,9})+$")
    """The box's pixels in reading order: how many are outside, then inside, then outside..."""

    @classmethod
    def of(cls, inside: Bools, top: int = 0, left: int = 0) -> Self:
        """The true pixels of a frame, or of the part of one that starts at (top, left)."""
        rows, columns = (np.flatnonzero(np.any(inside, axis)) for axis in (1, 0))
        if not len(rows):
            raise InputError("The outline holds no pixel of the image.")
        inside = np.asarray(inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], bool)
        changes = np.flatnonzero(np.diff(inside.ravel(), prepend=False))
        return cls(
            top=top + rows[0],
            left=left + columns[0],
            height=inside.shape[0],
            width=inside.shape[1],
            runs=" ".join(map(str, np.diff([0, *changes, inside.size]))),
        )

    @classmethod
    def within(cls, polygon: Sequence[Point], shape: tuple[int, ...]) -> Self:
        """The pixels of a frame that are in a polygon or on its edge."""
        corners = np.rint(polygon).astype(int)
        top, left = corners.min(axis=0).clip(0, shape).tolist()
        bottom, right = (corners.max(axis=0) + 1).clip(0, shape).tolist()
        return cls.of(drawn(polygon, np.s_[top:bottom, left:right], filled=True), top, left)

    @property
    def box(self) -> Box:
        return np.s_[self.top : self.top + self.height, self.left : self.left + self.width]

    @property
    def inside(self) -> Bools:
        """For each pixel of the `box`."""
        lengths = self._lengths
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(self.height, self.width)

    @property
    def area_px(self) -> int:
        return sum(self._lengths[1::2])

    @property
    def centre(self) -> Point:
        y, x = np.argwhere(self.inside).mean(axis=0).tolist()
        return self.top + y, self.left + x

    @property
    def _lengths(self) -> list[int]:
        return list(map(int, self.runs.split()))

    @model_validator(mode="after")
    def _check_runs(self) -> Self:
        if sum(self._lengths) != self.height * self.width:
            raise ValueError("the runs do not add up to height times width")
        return self


def drawn(points: Sequence[Point], box: Box, *, filled: bool = False) -> Bools:
    """The pixels of a box that are on a line through the points, or within it if `filled`."""
    rows, columns = box
    picture = Image.new("L", (columns.stop - columns.start, rows.stop - rows.start))
    path = [(round(x) - columns.start, round(y) - rows.start) for y, x in points]
    if filled:
        ImageDraw.Draw(picture).polygon(path, fill=1)
    else:
        ImageDraw.Draw(picture).line(path, fill=1)
    return np.asarray(picture) > 0


def enclosing(*boxes: Box) -> Box:
    rows, columns = (
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )
    return rows, columns
