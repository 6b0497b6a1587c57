"""ImageXpress (MetaXpress) folders, as acquired or as exported."""

import re
from collections.abc import Sequence

from morphoscale.design.wells import parse_well
from morphoscale.sources.files import File, read_bytes
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.images.vendors.companions import nearest, on_plates, with_planned_end
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import decode, split_rows

# The GUID follows with no separator, so it is anchored at the end and the digits take what is left.
_NAME = re.compile(
    r"(?P<name>.*)_(?P<well>[A-Z]{1,2}\d\d)(?:_s(?P<site>\d+))?(?:_w(?P<wave>\d+))?"
    r"(?P<guid>(?i:[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}))?\.(?i:tiff?|png)"
)
_FOLDER = re.compile(r"(?P<plate>.*?)(?:/?TimePoint_(?P<time>\d+))?(?:/?ZStep_(?P<z>\d+))?", re.I)
_MAX_HTD_BYTES = 2**24


def imagexpress_images(
    image_files: Sequence[File], files: Sequence[File], settings: InputSettings
) -> list[StoredImage]:
    """`TimePoint_<t>/[ZStep_<z>/]<name>_C07_s1_w1<GUID>.tif`; site, wave and GUID are optional."""
    htd_of = nearest((file for file in files if file.suffix == ".htd"), _read_htd)
    found = []
    for file in image_files:
        name, folder = _NAME.fullmatch(file.name), _FOLDER.fullmatch(file.folder)
        if not (name and folder and (well := parse_well(name["well"]))):
            continue
        htd = htd_of(file.folder) or {}
        if folder["time"] or htd or name["guid"]:
            wave = name["wave"] or "1"
            channel = htd.get(f"WaveName{wave}") or (f"w{wave}" if name["wave"] else "")
            frame = max(0, int(folder["time"] or 1) - 1)
            site, z = int(name["site"] or 1), int(folder["z"] or 0)
            image = StoredImage(
                file, name["name"], well, site, channel, z, frame, moment=str(frame)
            )
            found.append((image, folder["plate"]))
    images = _projection_or_stack(on_plates(found), settings)
    counts = ((htd_of(image.file.folder) or {}).get("TimePoints", "") for image in images)
    return with_planned_end(images, [int(count) if count.isdecimal() else 0 for count in counts])


def _projection_or_stack(images: list[StoredImage], settings: InputSettings) -> list[StoredImage]:
    """`ZStep_0` is the instrument's own projection. It serves unless `input.z` asks otherwise."""
    wants_stack = settings.z is not None
    available = {image.channel for image in images if bool(image.z) == wants_stack}
    return [s for s in images if bool(s.z) == wants_stack or s.channel not in available]


def _read_htd(file: File) -> dict[str, str]:
    rows = split_rows(file.path, decode(read_bytes(file.path, _MAX_HTD_BYTES)), ",")
    values = {row[0]: row[1] for row in rows if len(row) > 1}
    waves = [value for key, value in values.items() if key.startswith("WaveName")]
    # One filter may be used twice, at two exposures; then the waves keep their numbers.
    return {k: v for k, v in values.items() if not k.startswith("WaveName") or waves.count(v) == 1}
