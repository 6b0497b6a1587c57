"""The record that every reader produces: one stored image, and what is known about it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from morphoscale.arrays import Image
from morphoscale.errors import InputError
from morphoscale.sources.files import File

Read: TypeAlias = Callable[[tuple[int, ...]], Image]
"""An open file: from a place in it to the pixels there."""

MAX_FRAMES = 100_000
MAX_IMAGES = 5_000_000
MAX_PIXELS = 2**31

_MICROMETRES = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    **dict.fromkeys(("nm", "nanometer"), 1e-3),
    **dict.fromkeys(("mm", "millimeter"), 1e3),
    **dict.fromkeys(("cm", "centimeter"), 1e4),
    **dict.fromkeys(("m", "meter"), 1e6),
    "inch": 25_400.0,
}
_MINUTES = {
    **dict.fromkeys(("ms", "msec", "millisecond"), 1 / 60_000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("min", "minute", "minutes"), 1.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 60.0),
    **dict.fromkeys(("d", "day", "days"), 1440.0),
}
# Screen and print resolutions (72 to 1200 dpi) all come out above this; microscopes stay below.
_MAX_PIXEL_SIZE_UM = 20.0


class StoredImage(NamedTuple):
    """A name fills in some of this, and the file's header the rest."""

    file: File
    plate: str = ""
    well: str = ""
    field: int | str = ""
    """Its number, or else a position's name; those are numbered in order within their well."""
    channel: str = ""
    z: int = 0
    frame: int | None = None
    hours: float | None = None
    """When it was taken, on any clock that its plate shares."""
    moment: str = ""
    """Its time as its name gives it. Empty for the images of a stack."""
    is_elapsed: bool = False
    """`hours` counts from the experiment's first scan."""
    interval_min: float | None = None
    pixel_size_um: float | None = None
    at: tuple[int, ...] = ()
    sample: int | None = None
    shape: tuple[int, int] = (0, 0)
    dtype: str = ""
    samples: int = 1
    """The number of values that each pixel has."""
    is_rgb: bool = False
    time_is_assumed: bool = False
    """The stack did not say what its axis is, and it was taken for time."""
    note: str = ""
    """What the user should know about how its file was read."""


def pixel_size_um(size: float | None, unit: str | None) -> float | None:
    """A pixel's width in micrometres, or None unless it is one that a microscope could have."""
    size_um = (size or 0.0) * _MICROMETRES.get(str(unit).lower(), 0.0)
    return size_um if 0 < size_um < _MAX_PIXEL_SIZE_UM else None


def minutes(duration: float | None, unit: str | None) -> float | None:
    """A duration in minutes, or None if it or its unit is unknown."""
    factor = _MINUTES.get(str(unit).lower())
    return None if duration is None or factor is None else duration * factor


def channel_names(stated: Sequence[str], count: int) -> list[str]:
    """The stated names if they tell the channels apart, or else numbers from 1."""
    if len(set(stated) - {""}) == len(stated) == count:
        return list(stated)
    return [str(number + 1) for number in range(count)] if count > 1 else [""]


def check_axes(name: str, sizes: Mapping[str, int], known: str) -> None:
    """Refuse what is not planes of y and x along known axes, or is more of them than is real."""
    axes = {axis: size for axis, size in sizes.items() if size > 1}
    if not {"Y", "X"} <= set(axes) <= set(known):
        shape = ", ".join(f"{axis} {size}" for axis, size in axes.items())
        raise InputError(f"{name} is not a 2-D movie: its axes are {shape}.")
    if axes.get("T", 1) > MAX_FRAMES:
        raise InputError(f"{name} announces {axes['T']:,} frames; the limit is {MAX_FRAMES:,}.")
    if (count := math.prod(size for axis, size in axes.items() if axis not in "YX")) > MAX_IMAGES:
        raise InputError(f"{name} announces {count:,} images; the limit is {MAX_IMAGES:,}.")
