"""Incucyte exports and raw archives."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise

from morphoscale.design.wells import natural_order, parse_well
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.free_text import split_labels
from morphoscale.sources.images.stored_image import StoredImage, pixel_size_um
from morphoscale.sources.images.timeline import calendar_hours, date_hours, frames_of_numbers
from morphoscale.sources.images.vendors.companions import on_plates
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import decode

_TIME = r"(?:\d{4}y\d\dm)?\d{1,4}d_?\d\dh\d\dm(?:\d\ds)?"
_EXPORT = re.compile(
    r"(?:(?P<prefix>.*)[_ -])?(?P<well>[A-Z]{1,2}\d{1,2})_(?P<field>\d{1,3})_"
    rf"(?P<time>{_TIME})(?P<suffix>.*)\.\w+",
    re.IGNORECASE,
)
_COPY = re.compile(r"( - copy| copy( \d+)?| ?\(\d+\))+$", re.IGNORECASE)
_RAW = re.compile(
    r"(?P<well>[A-Z]{1,2}\d{1,2})[-_](?P<field>\d{1,3})[-_](?P<channel>Ph?|BF|Ch?\d)\.(tiff?|png)",
    re.IGNORECASE,
)
_SCAN_DATA = re.compile(r"/(\d\d)([01]\d)/([0-3]\d)/([0-2]\d)([0-5]\d)/[^/]+/[^/]+$")
_MAX_LOG_BYTES = 2**24


def export_images(
    image_files: Sequence[File], _: Sequence[File], __: InputSettings
) -> list[StoredImage]:
    """`<prefix>_B2_1_01d23h34m.tif` and `<prefix>_B2_1_2024y03m09d_14h30m.tif`."""
    found = [
        (file, match, well)
        for file in image_files
        if (match := _EXPORT.fullmatch(file.name)) and (well := parse_well(match["well"]))
    ]
    labels = [(f.folder, m["prefix"] or "", _COPY.sub("", m["suffix"])) for f, m, _ in found]
    meaning = split_labels(zip(labels, (well for *_, well in found), strict=True))
    hours: dict[str, float] = {}
    images = []
    for (file, match, well), label in zip(found, labels, strict=True):
        time = match["time"].lower()
        if time not in hours:
            hours[time] = _stamp_hours(file, time)
        plate, channel = meaning[label]
        images.append(
            StoredImage(
                file,
                plate,
                well,
                int(match["field"]),
                channel,
                hours=hours[time],
                moment=time,
                is_elapsed="y" not in time,
            )
        )
    return images


def raw_images(
    image_files: Sequence[File], files: Sequence[File], _: InputSettings
) -> list[StoredImage]:
    """`ScanData/YYMM/DD/HHMM/<vessel>/A1-1-Ph.tif`, and `<time>/<vessel>/B2_1_Ph.tif`."""
    found = [
        (file, match, well)
        for file in image_files
        if (match := _RAW.fullmatch(file.name)) and (well := parse_well(match["well"]))
    ]
    # Without a phase image or a folder for each scan, such names are not an archive's.
    if not any(file.folder and m["channel"].upper()[0] != "C" for file, m, _ in found):
        return []
    times = _scan_times({file.folder: file for file, *_ in found})
    logs = [file for file in files if file.name.lower() == "diag.zip"]
    size_of = cache(lambda vessel: _logged_pixel_size(logs, vessel))
    images = []
    for file, match, well in found:
        vessel, scan = _split_folder(file.folder)
        frame, hours = times[file.folder]
        image = StoredImage(
            file, vessel, well, int(match["field"]), match["channel"], 0, frame, hours, scan
        )
        images.append((image._replace(pixel_size_um=size_of(vessel)), ""))
    return on_plates(images)


def _stamp_hours(file: File, time: str) -> float:
    numbers = [int(number) for number in re.findall(r"\d+", time)]
    if "y" in time:
        return calendar_hours(file.path, numbers)
    return sum(n * hours for n, hours in zip(numbers, (24, 1, 1 / 60, 1 / 3600), strict=False))


def _split_folder(folder: str) -> tuple[str, str]:
    """The vessel, and the folders above it that name the scan."""
    above, _, last = folder.rpartition("/")
    return (last, above) if above else ("", last)


def _scan_times(examples: dict[str, File]) -> dict[str, tuple[int | None, float | None]]:
    """Each folder's time if all their names hold one, or else its frame by their order."""
    hours = {folder: _folder_hours(file) for folder, file in examples.items()}
    if None not in hours.values():
        return {folder: (None, time) for folder, time in hours.items()}
    scans = {folder: _split_folder(folder)[1] for folder in examples}
    names = sorted(set(scans.values()), key=natural_order)
    numbers = [int(re.findall(r"\d+", f"0 {name}")[-1]) for name in names]
    gaps = [after - before for before, after in pairwise(numbers)]
    if (
        all(re.search(r"(^|/)([01]\d|2[0-3])[0-5]\d$", n) for n in names)
        and min(gaps, default=0) > 1
    ):
        clock = {name: n // 100 + n % 100 / 60 for name, n in zip(names, numbers, strict=True)}
        return {folder: (None, clock[scan]) for folder, scan in scans.items()}
    numbers = numbers if min(gaps, default=1) > 0 else list(range(len(names)))
    frames = dict(zip(names, frames_of_numbers(numbers).values(), strict=True))
    return {folder: (frames[scan], None) for folder, scan in scans.items()}


def _folder_hours(file: File) -> float | None:
    # The whole path, since the input may be a folder inside the archive.
    if match := _SCAN_DATA.search(file.path):
        year, *rest = map(int, match.groups())
        return calendar_hours(file.path, [2000 + year, *rest])
    if match := re.search(_TIME, file.folder):
        return _stamp_hours(file, match[0])
    return date_hours(file.path, _split_folder(file.folder)[1])


def _logged_pixel_size(logs: Sequence[File], vessel: str) -> float | None:
    """`Diag.log` gives each vessel's objective, and each objective's resolution."""
    own = [file for file in logs if vessel in file.folder.split("/")]
    for file in (own or logs)[:1]:
        with (
            suppress(zipfile.BadZipFile, KeyError),
            open_file(file.path) as stream,
            zipfile.ZipFile(stream) as archive,
            archive.open("Diag.log") as member,
        ):
            log = decode(member.read(_MAX_LOG_BYTES))
            objective = re.search(rf"ExpID={re.escape(vessel)}\b.*\bMag=(\d+x)", log)
            section = log.partition(f"{objective[1]}:")[2] if objective else ""
            if size := re.search(r"Image Resolution:\s+(\d+\.?\d*)\s+microns", section):
                return pixel_size_um(float(size[1]), "um")
    return None
