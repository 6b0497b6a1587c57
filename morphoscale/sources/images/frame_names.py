"""What each number means in the names of a series of files: time, place, channel or z."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.images.timeline import DATE, date_hours
from morphoscale.wording import some

DIGITS = re.compile(r"(\d+)")
PATTERN_HINT = (
    "Give a folder with one movie, or describe the names, as in "
    "--set input.pattern='(?P<well>[A-P]\\d+)_t(?P<frame>\\d+)'."
)


def _tag(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})[_ -]?$", re.IGNORECASE)


_CHANNEL, _Z = _tag("c|ch|channel|w"), _tag("z")
_TIME = _tag("t|tp|time|timepoint|frame")
_PLACE = _tag("pos|position|xy|site|field|fov|well|scene|series|stage|point|tile")
# On their own these may be anything, such as f for frame.
_PLACE_BESIDE_TIME = _tag("s|p|f|m")
_PERIOD = _tag("day|hour|t|tp|time|timepoint|scan|part|cycle")
_TIME_UNIT = re.compile(r"(d|h|hrs?|m|min|s|sec)(?![a-z])", re.IGNORECASE)


class FrameName(NamedTuple):
    file: File
    time: float
    """Its number in time, or hours on the calendar."""
    is_dated: bool
    channel: str
    z: int
    place: tuple[int, ...]
    """The numbers that its name calls a position."""
    group: tuple[int, ...]
    """Other numbers that part it from files of the same time. They may be a position."""


def stem_of(file: File) -> str:
    return file.relative.rpartition(".")[0]


def read_names(named: Mapping[File, str]) -> list[FrameName]:
    """Files with their stems, which differ only in their numbers."""
    files, stems = list(named), list(named.values())
    hours = _dates(files)
    undated = [DATE.sub("", stem) for stem in stems] if hours else []
    found = _read(files, undated, hours) if hours else None
    if found := found or _read(files, stems, None):
        return found
    raise InputError(
        f"More than one number changes in these names, and it is not clear which is time: "
        f"{some(file.path for file in files)}. {PATTERN_HINT}"
    )


def _dates(files: Sequence[File]) -> list[float] | None:
    if not DATE.search(files[0].relative):
        return None
    dated = [h for file in files if (h := date_hours(file.path, file.relative)) is not None]
    minutes = sorted({round(60 * hours) % 1440 for hours in dated})
    # After a date, 0001, 0002 and so on count frames, not minutes past midnight.
    is_counter = minutes[:2] in ([0, 1], [1, 2]) and max(dated) - min(dated) < 1
    return dated if len(dated) == len(files) and len(set(dated)) > 1 and not is_counter else None


def _read(
    files: Sequence[File], stems: Sequence[str], hours: Sequence[float] | None
) -> list[FrameName] | None:
    parts = [DIGITS.split(stem) for stem in stems]
    if len({len(part) for part in parts}) > 1:
        return None
    text = parts[0]
    numbers = {i: [int(part[i]) for part in parts] for i in range(1, len(text), 2)}
    varying = [i for i in numbers if len(set(numbers[i])) > 1]

    def tagged(tag: re.Pattern[str], among: Sequence[int]) -> list[int]:
        return [i for i in among if tag.search(text[i - 1])]

    def distinct(*columns: Sequence[object]) -> bool:
        others = (numbers[i] for i in (*channel, *z))
        return len(set(zip(*columns, *others, strict=True))) == len(files)

    # A lone number is time, whatever letter stands before it.
    several = varying if len(varying) + bool(hours) > 1 else []
    channel, z = tagged(_CHANNEL, several)[:1], tagged(_Z, several)[:1]
    free = [i for i in varying if i not in (*channel, *z)]
    repeated = [i for i in free if i in several and not distinct(numbers[i])]
    steady = [i for i in numbers if i in repeated or i not in varying]
    has_time = hours or tagged(_TIME, free)
    place = sorted(tagged(_PLACE, steady) + tagged(_PLACE_BESIDE_TIME, steady if has_time else []))
    free, places = [i for i in free if i not in place], [numbers[i] for i in place]
    times: Sequence[float] = hours or [0] * len(files)
    if not hours and free:
        telling = [i for i in free if distinct(numbers[i], *places)]
        finest = max(reversed(free), key=lambda i: len(set(numbers[i])))
        stated = [i for i in tagged(_TIME, free) if i in telling or not telling]
        clock = (stated or telling or [finest])[0]
        times, free = numbers[clock], [i for i in free if i != clock]
    periods = [i for i in free if _PERIOD.search(text[i - 1]) or _TIME_UNIT.match(text[i + 1])]
    group = [i for i in free if i in repeated and i not in periods]
    if distinct(times, *places):
        group = [i for i in group if _take_turns(numbers[i], times)]
    # Files that differ in no number are duplicates, and are reported as such.
    is_unique = len(set(map(stem_of, files))) == len(files)
    if is_unique and not distinct(times, *places, *(numbers[i] for i in group)):
        return None
    return [
        FrameName(
            file,
            times[row],
            bool(hours),
            "".join(parts[row][i] for i in channel),
            sum(numbers[i][row] for i in z),
            tuple(numbers[i][row] for i in place),
            tuple(numbers[i][row] for i in group),
        )
        for row, file in enumerate(files)
    ]


def _take_turns(numbers: Sequence[int], times: Sequence[float]) -> bool:
    """Whether values come back in time, as positions do under a counter that runs through all."""
    in_order = [number for _, number in sorted(zip(times, numbers, strict=True))]
    return sum(1 for _ in groupby(in_order)) >= 2 * len(set(numbers))
