"""Checking that what only names or page order made into a movie looks like one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import median

from morphoscale.arrays import Floats
from morphoscale.errors import InputError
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

_Frames = Sequence[tuple[Plane, Floats]]


def check_movies(movies: Iterable[Mapping[int, Plane]]) -> tuple[list[str], list[str]]:
    """Problems and notes. Cells may change much between frames, so a movie is refused only if
    its own frames show how alike they can be."""
    for planes in spread(list(movies), _MOVIES):
        frames = _read(list(planes.values()))
        steps = _steps(frames, 1)
        if len(steps) < 3:
            continue
        if fault := _rounds(frames, steps) or _cut(frames, steps, _STEADY):
            return [
                f"{fault} Put each place and channel in a folder or stack of its own. "
                f"If this is one movie, add {OVERRIDE}."
            ], []
        if doubt := _cut(frames, steps, ALIKE):
            return [], [f"{doubt} If so, make two movies of it."]
        if max(steps) < UNLIKE:
            return [], [
                f"The frames from {frames[0][0].name} on do not look alike, so tracks will mean "
                "little. If they are separate pictures, add --set input.stills=true."
            ]
    return [], []


def _read(planes: Sequence[Plane]) -> _Frames:
    height, width = planes[0].shape
    frames = []
    with PlaneReader() as reader:
        for plane in planes[: min(_FRAMES, _PIXELS // (height * width))]:
            with suppress(InputError):  # reported when the frame is used
                if (small := detail(reader.image(plane), with_texture=True)) is not None:
                    frames.append((plane, small))
    return frames


def _steps(frames: _Frames, lag: int) -> list[float]:
    return [likeness(a, b) for (_, a), (_, b) in zip(frames, frames[lag:], strict=False)]


def _rounds(frames: _Frames, steps: Sequence[float]) -> str:
    """No frame is like the next, but most are like a later one: the stage went round places."""
    best = max(steps)
    for lag in range(2, min(_LONGEST_ROUND, len(frames) // 2) + 1) if best < ALIKE else ():
        if median(_steps(frames, lag)) > max(2 * best, best + _CLEARLY):
            first, second, again = (frames[i][0].name for i in (0, 1, lag))
            return (
                f"{first} looks like {again}, but not like {second}, which follows it. "
                f"These seem to be {lag} places or channels in turn."
            )
    return ""


def _cut(frames: _Frames, steps: Sequence[float], alike: float) -> str:
    """Two alike frames, then two alike frames that no shift makes like the first two."""
    for index, ((before, step), (_, after)) in enumerate(pairwise(pairwise(steps)), 1):
        if step < UNLIKE and (level := min(before, after, median(steps))) > alike:
            pairs = ((index, index + 1), (index - 1, index + 2))
            if (
                max(likeness(frames[a][1], frames[b][1], _JUMP) for a, b in pairs)
                < _KEPT_OVER_JUMP * level
            ):
                return (
                    f"The movie seems to change to another place between "
                    f"{frames[index][0].name} and {frames[index + 1][0].name}."
                )
    return ""
