"""Stacks to which a microscope appends. Their files change, and their earlier frames do not."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from zlib import crc32

import numpy as np
from pydantic import TypeAdapter

from morphoscale.arrays import Image
from morphoscale.errors import UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.sources.findings import revised
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.planes import PlaneReader

Series = dict[int, Plane]
Read = Callable[[PlaneReader, Plane], Image]


class _Stack(NamedTuple):
    """As it was last seen."""

    stamps: dict[int, str]
    first_stamps: dict[int, str]
    """Each frame's when it arrived."""
    checksum: int | None
    """Of the first and the last frame's pixels."""


_STACK: TypeAdapter[_Stack | None] = TypeAdapter(_Stack | None)


def keep_stamps(
    inventory: Inventory, masks: Mapping[FieldKey, Series], *, watching: bool
) -> tuple[Inventory, dict[FieldKey, Series]]:
    """Give the frames of each stack the stamps that they had when a watch first saw them."""

    def kept(series: Series, read: Read, *name: object) -> Series:
        stack = revised(partial(_follow, series, read, watching), _STACK, "stack", *name)
        stamps = stack.first_stamps if stack else {}
        return series | {frame: replace(series[frame], stamp=stamps[frame]) for frame in stamps}

    movies = {
        key: replace(
            movie,
            planes={
                name: kept(s, PlaneReader.image, key, name) for name, s in movie.planes.items()
            },
        )
        for key, movie in inventory.movies.items()
        if not movie.in_place  # Its chunks have stamps of their own.
    }
    kept_masks = {key: kept(series, PlaneReader.labels, key) for key, series in masks.items()}
    return replace(inventory, movies=inventory.movies | movies), kept_masks


def _follow(series: Series, read: Read, watching: bool, before: _Stack | None) -> _Stack | None:
    """Outside a watch, a file that has changed may have been edited, and all of it is new."""
    stamps = {frame: plane.stamp for frame, plane in series.items()}
    if before and before.stamps == stamps:
        return before
    if not watching or len({plane.slices[0].path for plane in series.values()}) == len(series):
        return None
    first_stamps = dict(stamps)
    if before and before.stamps.keys() < stamps.keys() and before.checksum is not None:
        grown = {series[frame].slices[0].path for frame in stamps.keys() - before.stamps.keys()}
        is_same = _checksum(read, series, before.stamps) == before.checksum
        for frame, stamp in before.stamps.items():
            if stamps[frame] == stamp or (is_same and series[frame].slices[0].path in grown):
                first_stamps[frame] = before.first_stamps[frame]
    return _Stack(stamps, first_stamps, _checksum(read, series, stamps))


def _checksum(read: Read, series: Series, frames: Collection[int]) -> int | None:
    with PlaneReader() as reader, suppress(UnreadableImageError):
        return crc32(np.stack([read(reader, series[end(frames)]) for end in (min, max)]).data)
    return None
