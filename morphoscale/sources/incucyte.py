"""Incucyte exports and raw archives."""

import re
from collections.abc import Sequence
from datetime import datetime

from morphoscale.errors import InputError
from morphoscale.sources.files import File
from morphoscale.sources.free_text import split_labels
from morphoscale.sources.shots import Shot
from morphoscale.sources.wells import parse_well

_EXPORT = re.compile(
    r"(?:(?P<prefix>.*)[_ -])?(?P<well>[A-Z]{1,2}\d{1,2})_(?P<field>\d{1,3})_"
    r"(?P<time>(?:\d{4}y\d\dm)?\d{1,4}d_?\d\dh\d\dm(?:\d\ds)?)(?P<suffix>.*)\.\w+",
    re.IGNORECASE,
)
_COPY = re.compile(r"( - copy| copy( \d+)?| ?\(\d+\))+$", re.IGNORECASE)
_RAW = re.compile(
    r"(?P<well>[A-Z]{1,2}\d{1,2})[-_](?P<field>\d{1,3})[-_](?P<channel>Ph?|BF|Ch?\d)\.tiff?",
    re.IGNORECASE,
)
_SCAN_DATA = re.compile(r"(?:^|/)(\d\d)(\d\d)/(\d\d)/(\d\d)(\d\d)/[^/]+/[^/]+$")


def export_shots(images: Sequence[File], files: Sequence[File]) -> list[Shot]:
    """`<prefix>_B2_1_01d23h34m.tif` and `<prefix>_B2_1_2024y03m09d_14h30m.tif`."""
    found = [
        (file, match, well)
        for file in images
        if (match := _EXPORT.fullmatch(file.name)) and (well := parse_well(match["well"]))
    ]
    labels = [(f.folder, m["prefix"] or "", _COPY.sub("", m["suffix"])) for f, m, _ in found]
    meaning = split_labels(zip(labels, (well for *_, well in found), strict=True))
    hours: dict[str, float] = {}
    shots = []
    for (file, match, well), label in zip(found, labels, strict=True):
        time = match["time"].lower()
        if time not in hours:
            hours[time] = _export_hours(file, time)
        plate, channel = meaning[label]
        field = int(match["field"])
        shots.append(Shot(file, plate, well, field, channel, hours=hours[time], moment=time))
    return shots


def _export_hours(file: File, time: str) -> float:
    numbers = [int(number) for number in re.findall(r"\d+", time)]
    if "y" in time:
        return calendar_hours(file, numbers)
    return sum(n * hours for n, hours in zip(numbers, (24, 1, 1 / 60, 1 / 3600), strict=False))


def calendar_hours(file: File, numbers: Sequence[int]) -> float:
    """Hours on the calendar, from a year, month, day, hour, minute and perhaps second."""
    try:
        return (datetime(*numbers[:6]) - datetime.min).total_seconds() / 3600  # type: ignore[arg-type]
    except ValueError as error:
        raise InputError(f"{file.path}: its name holds no valid date ({error}).") from None
