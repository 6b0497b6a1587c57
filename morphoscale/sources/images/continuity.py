"""Checking that what only names or page order made into a movie looks like one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from statistics import median
from typing import Any

from pydantic import TypeAdapter

from morphoscale.errors import InputError
from morphoscale.sources.findings import remembered
from morphoscale.sources.images.inventory import Plane
from morphoscale.sources.images.likeness import ALIKE, UNLIKE, detail, likeness
from morphoscale.sources.images.planes import PlaneReader, spread

OVERRIDE = "--set input.check_content=false"

_MOVIES, _FRAMES, _PIXELS = 3, 48, 2**26
"""The sample: the first frames of a few movies, and no more pixels than this in each."""
_LONGEST_ROUND, _CLEARLY = 12, 0.2
_STEADY = 0.7
"""Only a movie whose frames are usually this alike is refused for a cut."""
_JUMP, _KEPT_OVER_JUMP = 0.25, 0.7
"""The share of the frame by which a stage may jump, and the share of the likeness that remains."""

_Alike = Callable[..., float]
"""The `likeness` of two planes, perhaps with its `reach`."""

_FLAG, _NUMBER = TypeAdapter(bool), TypeAdapter(float)


def check_movies(movies: Iterable[Mapping[int, Plane]]) -> tuple[list[str], list[str]]:
    """Problems and notes. Cells may change much between frames, so a movie is refused only if
    its own frames show how alike they can be."""
    for planes in spread(list(movies), _MOVIES):
        # A file that cannot be read is reported when its frame is used.
        with PlaneReader() as reader, suppress(InputError):
            faults, doubts = _check(*_sample(list(planes.values()), reader))
            if faults or doubts:
                return faults, doubts
    return [], []


def _sample(planes: Sequence[Plane], reader: PlaneReader) -> tuple[list[Plane], _Alike]:
    """The first frames that show anything, and how to compare them."""
    small: Callable[[Plane], Any] = cache(
        lambda plane: detail(reader.image(plane), with_texture=True)
    )
    has_detail = remembered(lambda plane: small(plane) is not None, _FLAG, "detail")
    frames, (height, width) = [], planes[0].shape
    for plane in planes[: min(_FRAMES, _PIXELS // (height * width))]:
        with suppress(InputError):
            frames += [plane] * has_detail(plane)

    def alike(first: Plane, second: Plane, *reach: float) -> float:
        return likeness(small(first), small(second), *reach)

    return frames, remembered(alike, _NUMBER, "likeness")


def _check(frames: Sequence[Plane], alike: _Alike) -> tuple[list[str], list[str]]:
    steps = list(map(alike, frames, frames[1:]))
    if len(steps) < 3:
        return [], []
    if fault := _rounds(frames, alike, steps) or _cut(frames, alike, steps, _STEADY):
        return [
            f"{fault} Put each place and channel in a folder or stack of its own. "
            f"If this is one movie, add {OVERRIDE}."
        ], []
    if doubt := _cut(frames, alike, steps, ALIKE):
        return [], [f"{doubt} If so, make two movies of it."]
    if max(steps) < UNLIKE:
        return [], [
            f"The frames from {frames[0].name} on do not look alike, so tracks will mean "
            "little. If they are separate pictures, add --set input.stills=true."
        ]
    return [], []


def _rounds(frames: Sequence[Plane], alike: _Alike, steps: Sequence[float]) -> str:
    """No frame is like the next, but most are like a later one: the stage went round places."""
    best = max(steps)
    for lag in range(2, min(_LONGEST_ROUND, len(frames) // 2) + 1) if best < ALIKE else ():
        if median(map(alike, frames, frames[lag:])) > max(2 * best, best + _CLEARLY):
            first, second, again = (frames[i].name for i in (0, 1, lag))
            return (
                f"{first} looks like {again}, but not like {second}, which follows it. "
                f"These seem to be {lag} places or channels in turn."
            )
    return ""


def _cut(frames: Sequence[Plane], alike: _Alike, steps: Sequence[float], least: float) -> str:
    """Two alike frames, then two alike frames that no shift makes like the first two."""
    for index, ((before, step), (_, after)) in enumerate(pairwise(pairwise(steps)), 1):
        if step < UNLIKE and (level := min(before, after, median(steps))) > least:
            pairs = ((index, index + 1), (index - 1, index + 2))
            if max(alike(frames[a], frames[b], _JUMP) for a, b in pairs) < _KEPT_OVER_JUMP * level:
                return (
                    f"The movie seems to change to another place between "
                    f"{frames[index].name} and {frames[index + 1].name}."
                )
    return ""
